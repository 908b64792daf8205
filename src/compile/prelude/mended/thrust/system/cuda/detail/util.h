/* CCCL's header of this name mentions a host function in a template that kernels never use. NVRTC
 * does not look it up, and clang does. */
namespace cub {
template <class __Stream> cudaError_t SyncStream(const __Stream &);
}

#include_next <thrust/system/cuda/detail/util.h>
