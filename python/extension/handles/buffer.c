/* Buffers as Python objects. */
#include "handles/handles.h"

void hrpy_release_buffer(hr_buffer *buffer) {
    if (buffer) HRPY_UNLOCKED(hr_buffer_release(buffer));
}

PyObject *hrpy_buffer_object(PyTypeObject *type, hr_buffer *buffer, PyObject *resource,
                             PyObject *owner) {
    hrpy_buffer *self = (hrpy_buffer *)PyType_GenericAlloc(type, 0);
    if (!self) {
        hrpy_release_buffer(buffer);
        return NULL;
    }
    hrpy_ties_begin(&self->ties, self);
    self->handle = buffer;
    self->hash = (Py_hash_t)((uintptr_t)hr_buffer_native(buffer) >> 4);
    self->resource = Py_XNewRef(resource);
    self->owner = Py_XNewRef(owner);
    return (PyObject *)self;
}

hr_buffer *hrpy_buffer_handle(PyObject *object) {
    if (!PyObject_TypeCheck(object, hrpy.buffer))
        PyErr_Format(PyExc_TypeError, "a Buffer is needed, not %s", Py_TYPE(object)->tp_name);
    else if (!((hrpy_buffer *)object)->handle)
        PyErr_SetString(PyExc_ValueError, "the buffer has been closed");
    else
        return ((hrpy_buffer *)object)->handle;
    return NULL;
}

int hrpy_to_buffer(PyObject *object, hr_buffer **buffer) {
    PyObject *own = PyObject_TypeCheck(object, hrpy.buffer)
                        ? Py_NewRef(object)
                        : hrpy_helper("_peers", "own", "O", object);
    *buffer = own ? hr_buffer_retain(hrpy_buffer_handle(own)) : NULL;
    Py_XDECREF(own);
    return *buffer ? 0 : -1;
}
