/* Streams as Python objects. */
#include "handles/handles.h"

void hrpy_release_stream(hr_stream *stream) {
    if (stream) HRPY_UNLOCKED(hr_stream_release(stream));
}

PyObject *hrpy_stream_object(hr_stream *stream) {
    hrpy_stream *self = (hrpy_stream *)PyType_GenericAlloc(hrpy.stream, 0);
    if (!self) {
        hrpy_release_stream(stream);
        return NULL;
    }
    self->handle = stream;
    self->native = stream ? (void *)hr_stream_id(stream) : NULL;
    return (PyObject *)self;
}

void hrpy_stream_close(PyObject *object, const char *why) {
    hrpy_stream *self = (hrpy_stream *)object;
    hr_stream *handle = self->handle;
    if (!handle) return;
    self->handle = NULL;
    self->why_closed = why;
    hrpy_release_stream(handle);
}

HRPY_APART int hrpy_wrap_stream(hr_device *device, void *native, PyObject *keeper,
                                hr_stream **stream) {
    hr_owner owner = {0};
    if ((uintptr_t)native > (uintptr_t)HR_STREAM_PER_THREAD) device = NULL;
    if (keeper && hrpy_owner_of(keeper, &owner) < 0) return -1;
    if (HRPY_CALL(hr_stream_wrap(device, native, &owner, stream)) == 0) return 0;
    hrpy_owner_cancel(&owner);
    return -1;
}

static HRPY_APART int from_protocol(PyObject *object, hr_device *device, hr_stream **stream) {
    PyObject *method = PyObject_GetAttr(object, hrpy.names.__cuda_stream__);
    if (!method) {
        if (PyErr_ExceptionMatches(PyExc_AttributeError))
            PyErr_Format(PyExc_TypeError,
                         "a stream must be a Stream or have __cuda_stream__, and this is %s%s",
                         Py_TYPE(object)->tp_name,
                         PyLong_Check(object) ? "; use Stream.from_handle" : "");
        return -1;
    }
    PyObject *pair = PyCallable_Check(method) ? PyObject_CallNoArgs(method) : Py_NewRef(method);
    Py_DECREF(method);
    if (!pair) return -1;
    int64_t items[2] = {0};
    int count;
    int result = hrpy_to_integers(pair, "the result of __cuda_stream__", 2, items, &count);
    if (result == 0 && (count != 2 || items[0] != 0 || items[1] < 0)) {
        PyErr_Format(PyExc_ValueError, "__cuda_stream__ must give (0, handle), and gave %R", pair);
        result = -1;
    }
    Py_DECREF(pair);
    return result < 0 ? -1 : hrpy_wrap_stream(device, (void *)(uintptr_t)items[1], object, stream);
}

HRPY_HOT int hrpy_convert_stream(PyObject *object, hr_device *device, hr_stream **stream) {
    const hrpy_stream *self =
        (hrpy_stream *)(Py_IS_TYPE(object, hrpy.stream) ? object : hrpy_builder_stream(object));
    if (!self) return from_protocol(object, device, stream);
    *stream = hr_stream_retain(self->handle);
    if (*stream) return 0;
    if (!self->why_closed) return hrpy_wrap_stream(device, self->native, NULL, stream);
    PyErr_SetString(PyExc_ValueError, self->why_closed);
    return -1;
}

HRPY_HOT int hrpy_to_stream(PyObject *object, hr_stream **stream) {
    return hrpy_convert_stream(object, NULL, stream);
}

HRPY_HOT int hrpy_to_stream_or_default(PyObject *object, hr_device *device, hr_stream **stream) {
    object = hrpy_given_or_enclosing(object);
    if (object) return hrpy_convert_stream(object, device, stream);
    if (!device && hrpy_to_device(NULL, &device) < 0) return -1;
    *stream = hr_stream_retain(hr_device_default_stream(device));
    return 0;
}

int hrpy_to_stream_or_handle(PyObject *object, hr_device *device, hr_stream **stream) {
    void *native;
    if (!PyLong_Check(object)) return hrpy_convert_stream(object, device, stream);
    return hrpy_to_address(object, "a stream's handle", &native) < 0
               ? -1
               : hrpy_wrap_stream(device, native, NULL, stream);
}

void *hrpy_stream_scope(PyObject *stream) {
    const hrpy_stream *self = (hrpy_stream *)stream;
    return self->has_waited ? NULL : self->native;
}
