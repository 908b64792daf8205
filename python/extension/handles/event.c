/* Events as Python objects. */
#include "handles/handles.h"

PyObject *hrpy_event_object(hr_event *event) {
    hrpy_event *self = (hrpy_event *)PyType_GenericAlloc(hrpy.event, 0);
    if (!self) {
        HRPY_UNLOCKED(hr_event_release(event));
        return NULL;
    }
    self->handle = event;
    self->hash = (Py_hash_t)((uintptr_t)event >> 4);
    return (PyObject *)self;
}

hr_event *hrpy_event_handle(PyObject *object) {
    if (!Py_IS_TYPE(object, hrpy.event))
        PyErr_Format(PyExc_TypeError, "an Event is needed, not %s", Py_TYPE(object)->tp_name);
    else if (!((hrpy_event *)object)->handle)
        PyErr_SetString(PyExc_ValueError, "the event has been closed");
    else
        return ((hrpy_event *)object)->handle;
    return NULL;
}

int hrpy_to_event(PyObject *object, hr_event **event) {
    *event = hr_event_retain(hrpy_event_handle(object));
    return *event ? 0 : -1;
}

void **hrpy_event_scope(PyObject *event) {
    return &((hrpy_event *)event)->scope;
}
