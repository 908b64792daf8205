/* A cuda::barrier lives in shared memory, where nvcc runs no destructor, and clang takes none that
 * has a body. The header has `barrier()` twice: as the constructor, and then as the destructor,
 * whose body these macros give to a function that nothing calls. */
#include <cuda/std/__barrier/barrier.h>

// clang-format off
#define __HR_AFTER_BARRIER {} __device__ void __never_called()
#pragma push_macro("__HR_AFTER_BARRIER")
#undef __HR_AFTER_BARRIER
#define __HR_AFTER_BARRIER _Pragma("pop_macro(\"__HR_AFTER_BARRIER\")")
#define __HR_IF_EMPTY_() __HR_AFTER_BARRIER
#define __HR_IF_EMPTY_NOT()
#define barrier(...) barrier(__VA_ARGS__) __HR_IF_EMPTY_##__VA_OPT__(NOT)()
// clang-format on
#include_next <cuda/__barrier/barrier_block_scope.h>
#undef barrier
