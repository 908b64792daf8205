/* Math that kernels reach through calls to extern functions named __hr_NAME. */
#ifndef HRI_PTX_HOST_MATH_H
#define HRI_PTX_HOST_MATH_H

#include <stddef.h>
#include <stdint.h>

enum { HRI_HOST_MATH_ARGUMENTS = 4 };

/* A pure function of scalars, with one result. Every size is 4 or 8 bytes. */
typedef struct hri_host_math {
    const char *name; /* without the __hr_ */
    uint8_t result_size;
    uint8_t argument_sizes[HRI_HOST_MATH_ARGUMENTS]; /* 0 after the last */

    /* result[i] = f(arguments[0][i], arguments[1][i], ...) for each i below `count`. The columns
     * are dense, hold only the threads that made the call, and do not overlap. Any thread may call
     * it, always in the default floating-point environment, which it must leave as it was. */
    void (*run)(void *result, const void *const *arguments, size_t count);
} hri_host_math;

/* The function called `name`, which has `size` characters, no __hr_ and no NUL; or NULL. */
const hri_host_math *hri_host_math_find(const char *name, size_t size);

#endif
