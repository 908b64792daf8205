/* Facts about element types. */
#ifndef HRI_BASE_DTYPE_H
#define HRI_BASE_DTYPE_H

#include <headrace/dtype.h>

static inline bool hri_dtype_equal(hr_dtype a, hr_dtype b) {
    return a.code == b.code && a.bits == b.bits && a.lanes == b.lanes;
}

static inline bool hri_dtype_is_integer(hr_dtype dtype) {
    return dtype.code == HR_INT || dtype.code == HR_UINT;
}

/* Refuses an unknown code, and a width that the code cannot have. */
hr_status hri_dtype_check_rare(hr_dtype dtype);

static inline hr_status hri_dtype_check(hr_dtype dtype) {
    return dtype.code <= HR_COMPLEX && dtype.bits && dtype.lanes ? HR_OK
                                                                 : hri_dtype_check_rare(dtype);
}

#endif
