/* Buffers and events as descriptors, and back. headrace._ipc gives these their Python shape. */
#include "classes/classes.h"

static PyObject *bytes_of(int result, const hr_ipc_descriptor *descriptor) {
    return result < 0 ? NULL
                      : PyBytes_FromStringAndSize((const char *)descriptor, sizeof *descriptor);
}

static hr_status export_when_done(hr_buffer *buffer, bool waits, hr_ipc_descriptor *descriptor) {
    const hr_status status = hr_buffer_export_ipc(buffer, descriptor);
    return status == HR_OK && waits ? hr_buffer_sync(buffer, HR_FOREVER) : status;
}

static PyObject *export_buffer(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *object;
    int waits;
    hr_buffer *buffer;
    hr_ipc_descriptor descriptor;
    if (!PyArg_ParseTuple(args, "Op", &object, &waits) || hrpy_to_buffer(object, &buffer) < 0)
        return NULL;
    return bytes_of(
        HRPY_CALL_THEN(export_when_done(buffer, waits, &descriptor), hr_buffer_release(buffer)),
        &descriptor);
}

static PyObject *import_buffer(PyObject *module, PyObject *args) {
    (void)module;
    const char *descriptor;
    Py_ssize_t size;
    PyObject *given, *resource;
    hr_stream *stream = NULL;
    hr_buffer *buffer;
    if (!PyArg_ParseTuple(args, "y#OO", &descriptor, &size, &given, &resource) ||
        (given != Py_None && hrpy_to_stream(given, &stream) < 0) ||
        HRPY_CALL_THEN(hr_buffer_import_ipc(stream, descriptor, (size_t)size, &buffer),
                       hr_stream_release(stream)) < 0)
        return NULL;
    return hrpy_buffer_object(hrpy.buffer, buffer, resource == Py_None ? NULL : resource, NULL);
}

static PyObject *export_event(PyObject *module, PyObject *object) {
    (void)module;
    hr_event *event;
    hr_ipc_descriptor descriptor;
    if (hrpy_to_event(object, &event) < 0) return NULL;
    return bytes_of(
        HRPY_CALL_THEN(hr_event_export_ipc(event, &descriptor), hr_event_release(event)),
        &descriptor);
}

static PyObject *import_event(PyObject *module, PyObject *args) {
    (void)module;
    const char *descriptor;
    Py_ssize_t size;
    hr_event *event;
    if (!PyArg_ParseTuple(args, "y#", &descriptor, &size) ||
        HRPY_CALL(hr_event_import_ipc(descriptor, (size_t)size, &event)) < 0)
        return NULL;
    return hrpy_event_object(event);
}

PyMethodDef hrpy_ipc_functions[] = {
    {"export_buffer", export_buffer, METH_VARARGS, NULL},
    {"import_buffer", import_buffer, METH_VARARGS, NULL},
    {"export_event", export_event, METH_O, NULL},
    {"import_event", import_event, METH_VARARGS, NULL},
    {0},
};
