/* Loading NVIDIA's compiler libraries. */
#ifndef HRI_COMPILE_TOOLS_LIBRARY_H
#define HRI_COMPILE_TOOLS_LIBRARY_H

#include "base/text.h"

typedef struct hri_library_function {
    const char *name;
    size_t offset; /* of its pointer in the caller's table */
} hri_library_function;

/* Fills `table`. The library stays loaded, so loading it again is cheap. */
hr_status hri_library_load(const char *path, const hri_library_function *functions, size_t count,
                           void *table);

/* Both libraries give each result through a pair of calls, which return 0 on success. */
typedef struct hri_library_result {
    int (*size)(void *handle, size_t *size);
    int (*copy)(void *handle, char *bytes);
} hri_library_result;

/* Appends the result; for text, only up to its NUL. */
hr_status hri_library_fetch(const hri_library_result *result, void *handle, bool is_text,
                            hri_text *out);

#endif
