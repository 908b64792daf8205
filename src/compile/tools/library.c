#include "compile/tools/library.h"

#include <dlfcn.h>
#include <string.h>

#include "base/alloc.h"

hr_status hri_library_load(const char *path, const hri_library_function *functions, size_t count,
                           void *table) {
    void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return hri_fail(HR_ERROR_UNAVAILABLE,
                        "cannot load %s: %s. Reinstall it, or run `pip install "
                        "\"headrace[cu13]\"`, or [cu12] for a CUDA 12 driver",
                        path, dlerror());
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, functions[i].name);
        if (!function)
            return hri_fail(HR_ERROR_UNAVAILABLE, "%s has no %s; install CUDA 12.4 or later", path,
                            functions[i].name);
        memcpy((char *)table + functions[i].offset, &function, sizeof function);
    }
    return HR_OK;
}

hr_status hri_library_fetch(const hri_library_result *result, void *handle, bool is_text,
                            hri_text *out) {
    size_t size = 0;
    int code = result->size(handle, &size);
    char *bytes = hri_alloc(size + 1, 1);
    if (!bytes) return HR_ERROR_OUT_OF_MEMORY;
    if (!code && size) code = result->copy(handle, bytes);
    hri_text_append(out, bytes, is_text ? strlen(bytes) : size);
    free(bytes);
    if (code)
        return hri_fail_native(HR_ERROR_COMPILE, code,
                               "the compiler's output is missing (error %d)", code);
    return out->status;
}
