/* For native code that runs beside the Python package.
 *
 * The package has its own copy of the library, and its handles work only with that copy. This table
 * has that copy's functions:
 *
 *     const hr_python_api *api = PyCapsule_Import(HR_PYTHON_CAPSULE, 0);
 *
 * Check `version`. Fields are only appended, and `size` tells how many there are. */
#ifndef HEADRACE_PYTHON_H
#define HEADRACE_PYTHON_H

#include <headrace/headrace.h>

HR_BEGIN_DECLS

#define HR_PYTHON_CAPSULE "headrace._core._C_API"
#define HR_PYTHON_API_VERSION 1

typedef struct hr_python_api {
    uint32_t size, version;

    /* A reference to the handle of a PyObject. They need the GIL, and give 0, or -1 with an
     * exception set. */
    int (*to_kernel)(void *object, hr_kernel **kernel);
    int (*to_stream)(void *object, hr_stream **stream);

    /* The functions of these names, less `hr_`. Call them without the GIL. */
    void (*kernel_release)(hr_kernel *kernel);
    void (*stream_release)(hr_stream *stream);
    hr_status (*device_open)(const char *name, hr_device **device);
    hr_status (*stream_wrap)(hr_device *device, void *native, const hr_owner *owner,
                             hr_stream **stream);
    hr_status (*tensor_init)(hr_tensor *tensor, void *data, hr_dtype dtype, int rank,
                             const int64_t *shape, const int64_t *strides);
    hr_status (*launch)(hr_stream *stream, hr_kernel *kernel, const hr_launch_config *config,
                        hr_args args);
    const char *(*error_message)(void);
} hr_python_api;

HR_END_DECLS

#endif
