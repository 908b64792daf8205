/* CCCL's headers name instructions that it declares only for a clang that knows their version of
 * PTX. They are inline assembly, which any clang passes on. */
#pragma push_macro("_CCCL_CUDA_COMPILER")
#undef _CCCL_CUDA_COMPILER
#define _CCCL_CUDA_COMPILER(...) 0
#include_next <cuda/std/__cccl/ptx_isa.h>
#pragma pop_macro("_CCCL_CUDA_COMPILER")
