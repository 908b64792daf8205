/* Resources as Python objects, and allocating from one. */
#include "handles/handles.h"

hr_resource *hrpy_resource_handle(hrpy_resource *self) {
    if (!self->handle) PyErr_SetString(PyExc_ValueError, "the memory resource has been closed");
    return self->handle;
}

PyObject *hrpy_allocate_built_in(hrpy_resource *self, PyObject *count, PyObject *given) {
    size_t size;
    hr_stream *stream;
    hr_buffer *buffer;
    if (hrpy_to_size(count, "size", &size) < 0 || !hrpy_resource_handle(self) ||
        hrpy_to_stream_or_default(given, hr_resource_device(self->handle), &stream) < 0)
        return NULL;
    hr_resource *resource = hr_resource_retain(hrpy_resource_handle(self));
    if (!resource) {
        hrpy_release_stream(stream);
        return NULL;
    }
    if (HRPY_CALL_THEN(hr_buffer_allocate(stream, size, resource, &buffer),
                       hr_resource_release(resource);
                       hr_stream_release(stream)) < 0)
        return NULL;
    return hrpy_buffer_object(self->buffer_type, buffer, (PyObject *)self, NULL);
}

PyObject *hrpy_allocate(PyObject *resource, PyObject *size, PyObject *stream, hr_device *device) {
    /* A subclass may have an allocate of its own. */
    PyObject *method = PyObject_TypeCheck(resource, hrpy.resource)
                           ? PyObject_GetAttr((PyObject *)Py_TYPE(resource), hrpy.names.allocate)
                           : NULL;
    const bool is_built_in = method && Py_IS_TYPE(method, &PyMethodDescr_Type);
    Py_XDECREF(method);
    if (is_built_in) return hrpy_allocate_built_in((hrpy_resource *)resource, size, stream);
    hr_stream *handle;
    if (PyErr_Occurred() || hrpy_to_stream_or_default(stream, device, &handle) < 0) return NULL;
    return hrpy_helper("_memory", "allocate_from", "OON", resource, size,
                       hrpy_stream_object(handle));
}
