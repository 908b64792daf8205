/* Devices as Python objects. */
#include "handles/handles.h"

/* Each lasts as long as its device does. */
static hrpy_device *devices;

/* Whether the user has been warned of the CPU device, or has chosen it. */
bool hrpy_knows_of_cpu;

bool hrpy_uses_contexts;

PyObject *hrpy_device_object(hr_device *handle) {
    hrpy_device *self = devices;
    while (self && self->handle != handle)
        self = self->next;
    if (!self) {
        self = (hrpy_device *)PyType_GenericAlloc(hrpy.device, 0);
        if (!self) return NULL;
        self->handle = handle;
        self->next = devices;
        devices = self;
    }
    return Py_NewRef(self);
}

static int warn_of_fallback(void) {
    const char *reason = hrpy_knows_of_cpu ? NULL : hr_device_fallback_reason();
    if (!reason) return 0;
    hrpy_knows_of_cpu = true;
    return PyErr_WarnFormat(PyExc_RuntimeWarning, 1,
                            "Headrace is using its CPU device, as %s. Set HEADRACE_DEVICE=cpu to "
                            "choose it without this warning.",
                            reason);
}

int hrpy_to_device(PyObject *object, hr_device **device) {
    char digits[24];
    const char *name = NULL;
    if (object && Py_IS_TYPE(object, hrpy.device)) {
        *device = ((hrpy_device *)object)->handle;
        return 0;
    }
    if (object && PyUnicode_Check(object)) {
        name = hrpy_to_text(object, "a device's name");
        if (!name) return -1;
    } else if (object && object != Py_None) {
        size_t index;
        if (hrpy_to_size(object, "a device's index", &index) < 0) return -1;
        snprintf(digits, sizeof digits, "%zu", index);
        name = digits;
    }
    if (HRPY_CALL(hr_device_open(name, device)) < 0) return -1;
    return hr_device_is_cpu(*device) && (!name || name[0] != 'c') ? warn_of_fallback() : 0;
}

int hrpy_read_device(PyObject *object, void *device) {
    return hrpy_to_device(object, (hr_device **)device) == 0;
}
