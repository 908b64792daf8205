/* What nvcc gives a file with no #include: some of the host's library, and the runtime API. */
#pragma once

#if !__has_include(<cmath>)
#error __hr_needs_cxx_library
#include <cmath> /* which ends the compile */
#endif

/* CCCL takes this for the version of the toolkit that clang was given. */
#define CUDA_VERSION CUDART_VERSION

/* clang would let kernels call the library's constexpr math functions, whose bodies are the host's,
 * unless it has seen ours under the same names. */
#include "../../library/headrace/math_names.h"

#include <assert.h>
#include <cmath>
#include <cstdlib>
#include <ctype.h>
#include <limits.h>
#include <math.h>
#include <new>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utility>

namespace std {
template <class __X, class __Y>
__device__ typename enable_if<is_arithmetic<__X>::value && is_arithmetic<__Y>::value, double>::type
pow(__X __x, __Y __y) {
    return ::pow(double(__x), double(__y));
}
} // namespace std
using std::pow;

/* CUDA's own math functions, which host code may call too. */
#define __HR_FOR_THE_HOST(__name) \
    double __name(double);        \
    float __name(float);          \
    float __name##f(float);

__HR_FOR_THE_HOST(rsqrt)
__HR_FOR_THE_HOST(rcbrt)
__HR_FOR_THE_HOST(erfinv)
__HR_FOR_THE_HOST(erfcinv)
__HR_FOR_THE_HOST(erfcx)
__HR_FOR_THE_HOST(normcdf)
__HR_FOR_THE_HOST(normcdfinv)

/* Host code can use all of the types in the headers from here on, such as __half. */
#undef __HR_INLINE
#define __HR_INLINE __inline__ __device__ __host__ __attribute__((__always_inline__, __nodebug__))
#undef __HR_ANYWHERE
#define __HR_ANYWHERE __HR_INLINE

/* A function whose arguments are not checked here. */
#define __HR_LOOSE(__Result, __name) template <class... __A> __Result __name(const __A &...);

#include "runtime_types.h"

#include "runtime_calls.h"
#include "runtime_textures.h"
