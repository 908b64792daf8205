/* The heap. Every allocation of the library goes through here, and is returned with free(). On
 * failure each function sets the thread's message, so the caller only returns
 * HR_ERROR_OUT_OF_MEMORY. */
#ifndef HRI_BASE_ALLOC_H
#define HRI_BASE_ALLOC_H

#include <stdlib.h>

#include "base/status.h"

/* `count` zeroed items. Zero items give a valid pointer. */
__attribute__((malloc)) void *hri_alloc(size_t count, size_t size);

/* Uninitialised bytes. `alignment` is a power of two. */
__attribute__((malloc)) void *hri_alloc_aligned(size_t size, size_t alignment);

/* A copy of `size` bytes, with a NUL after them. */
__attribute__((malloc)) char *hri_copy_bytes(const void *bytes, size_t size);
__attribute__((malloc)) char *hri_copy_string(const char *string);

#define HRI_NEW(type) ((type *)hri_alloc(1, sizeof(type)))

/* A growable array. Zero is empty; free `items` when done. */
#define HRI_VECTOR(type)        \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Makes room for `wanted` items in the array whose pointer is at `items`. */
hr_status hri_reserve(void *items, size_t *capacity, size_t wanted, size_t item_size);

#define HRI_RESERVE(vector, wanted) \
    hri_reserve(&(vector)->items, &(vector)->capacity, wanted, sizeof(__typeof__(*(vector)->items)))

/* Appends a value, and gives an hr_status. */
// NOLINTBEGIN(bugprone-assignment-in-if-condition,bugprone-inc-dec-in-conditions)
#define HRI_PUSH(vector, ...)                          \
    (HRI_RESERVE(vector, (vector)->count + 1) != HR_OK \
         ? HR_ERROR_OUT_OF_MEMORY                      \
         : ((vector)->items[(vector)->count++] = (__VA_ARGS__), HR_OK))
// NOLINTEND(bugprone-assignment-in-if-condition,bugprone-inc-dec-in-conditions)

#endif
