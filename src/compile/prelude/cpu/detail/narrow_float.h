/* A 16-bit floating-point type and its pair. cuda_fp16.h and cuda_bf16.h each include this once,
 * after they define the macros that it takes back at its end:
 *
 *   __HR_ONE, __HR_PAIR, __HR_RAW, __HR_RAW_PAIR   the four types
 *   __HR_NAMED(before, after)                      a name with the type's word in the middle
 *   __HR_DOUBLED                                   the one name that has the word twice
 *   __HR_PTX_TYPE                                  the suffix of its instructions
 *   __HR_HAS_...                                   the implicit operations that are wanted
 */

#include "narrow_types.h"

#include "narrow_conversions.h"

#include "narrow_arithmetic.h"

#undef __HR_ONE
#undef __HR_PAIR
#undef __HR_RAW
#undef __HR_RAW_PAIR
#undef __HR_NAMED
#undef __HR_DOUBLED
#undef __HR_PTX_TYPE
#undef __HR_HAS_CONVERSIONS
#undef __HR_HAS_OPERATORS
#undef __HR_HAS_PAIR_OPERATORS
