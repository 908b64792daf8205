/* What CUDA C++ has with no #include, for clang. Every compile for the CPU device starts with this
 * file, so what it reaches must be quick to parse. Every name that is not CUDA's own starts with
 * two underscores.
 *
 * The names and overloads are those of NVRTC, so that a call picks the same function on both
 * devices. */
#pragma once
#pragma clang system_header

#include "builtin/language.h"

#include "builtin/identity.h"
#include "builtin/vector_types.h"

#include "builtin/atomics.h"
#include "builtin/clusters.h"
#include "builtin/float_intrinsics.h"
#include "builtin/integer_intrinsics.h"
#include "builtin/math_builtins.h"
#include "builtin/math_library.h"
#include "builtin/memory.h"
#include "builtin/runtime.h"
#include "builtin/simd_intrinsics.h"
#include "builtin/textures.h"
#include "builtin/threads.h"
#include "builtin/warp.h"

#ifdef __HR_HAS_HOST_CODE
#include "../host/detail/implicit.h"
#endif

#ifdef __HR_CHECKS
/* The checked build adds the calls of this. */
extern "C" __device__ void __hr_misaligned();
extern "C" __device__ __attribute__((always_inline, used)) inline void
__hr_check_alignment(const void *__address, unsigned __alignment) {
    if ((unsigned long long)__address & (__alignment - 1)) __hr_misaligned();
}
#endif
