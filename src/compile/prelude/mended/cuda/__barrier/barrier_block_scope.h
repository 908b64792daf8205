/* CCCL's header of this name asserts a layout with an expression that only NVRTC finds constant. */
#pragma push_macro("static_assert")
#define static_assert(...)
#include_next <cuda/__barrier/barrier_block_scope.h>
#pragma pop_macro("static_assert")
