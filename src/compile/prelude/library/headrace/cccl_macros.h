/* Under NVRTC, CCCL defines the macros of C's headers too, and warns if they are defined already.
 * So it goes first. */
#pragma once

#if !defined(__clang_major__) && __cplusplus >= 201703L
#if __has_include(<cuda/std/cstdint>)
#include <cuda/std/cfloat>
#include <cuda/std/climits>
#include <cuda/std/cstdint>
#endif
#endif
