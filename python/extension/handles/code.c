/* Modules and kernels as Python objects. */
#include "handles/handles.h"

/* Takes the module, which is NULL if the call that was to make it has raised. */
PyObject *hrpy_code_from(int result, hr_module *module) {
    hrpy_code *self = result < 0 ? NULL : (hrpy_code *)PyType_GenericAlloc(hrpy.code, 0);
    if (self)
        self->handle = module;
    else
        HRPY_UNLOCKED(hr_module_release(module));
    return (PyObject *)self;
}

PyObject *hrpy_module_object(hr_module *module) {
    return hrpy_code_from(0, module);
}

PyObject *hrpy_kernel_object(hr_kernel *kernel) {
    hrpy_kernel *self = (hrpy_kernel *)PyType_GenericAlloc(hrpy.kernel, 0);
    if (!self) {
        HRPY_UNLOCKED(hr_kernel_release(kernel));
        return NULL;
    }
    self->vectorcall = hrpy.call_kernel;
    self->handle = kernel;
    return (PyObject *)self;
}
