/* In CCCL 2, the header of this name uses a trait of the host's library without including it. */
#include <cuda/std/type_traits>

#if CCCL_MAJOR_VERSION < 3
namespace std {
using cuda::std::is_pointer;
}
#endif

#include_next <cub/thread/thread_store.cuh>
