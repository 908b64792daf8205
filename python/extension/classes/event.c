#include "classes/classes.h"

PyObject *hrpy_event_create(hr_device *device, PyObject *given) {
    hr_event_options options = {.size = sizeof options};
    if (given) {
        PyObject *flags = hrpy_helper("_options", "event_flags", "O", given);
        if (!flags) return NULL;
        options.flags = (uint32_t)PyLong_AsLong(flags);
        Py_DECREF(flags);
    }
    hr_event *event;
    return HRPY_CALL(hr_event_create(device, &options, &event)) < 0 ? NULL
                                                                    : hrpy_event_object(event);
}

static PyObject *close_event(hrpy_event *self, PyObject *unused) {
    (void)unused;
    hr_event *handle = self->handle;
    self->handle = NULL;
    if (handle) HRPY_UNLOCKED(hr_event_release(handle));
    Py_RETURN_NONE;
}

static void dealloc(hrpy_event *self) {
    if (self->weak) PyObject_ClearWeakRefs((PyObject *)self);
    Py_DECREF(close_event(self, NULL));
    hrpy_free((PyObject *)self);
}

static PyObject *sync_event(PyObject *self, PyObject *unused) {
    (void)unused;
    hr_event *event;
    if (hrpy_to_event(self, &event) < 0 ||
        HRPY_CALL_THEN(hr_event_sync(event, HR_FOREVER), hr_event_release(event)) < 0)
        return NULL;
    return hrpy_finish_sync(*hrpy_event_scope(self));
}

static PyObject *subtract(PyObject *later, PyObject *earlier) {
    if (!Py_IS_TYPE(later, hrpy.event) || !Py_IS_TYPE(earlier, hrpy.event))
        Py_RETURN_NOTIMPLEMENTED;
    if (!hrpy_event_handle(later) || !hrpy_event_handle(earlier)) return NULL;
    hr_event *start = hr_event_retain(hrpy_event_handle(earlier)),
             *end = hr_event_retain(hrpy_event_handle(later));
    double milliseconds;
    if (HRPY_CALL_THEN(hr_event_elapsed(start, end, &milliseconds), hr_event_release(start);
                       hr_event_release(end)) < 0)
        return NULL;
    return PyFloat_FromDouble(milliseconds);
}

static hr_status poll_event(hr_event *event, bool *is_done) {
    const hr_status status = hr_event_sync(event, 0);
    *is_done = status == HR_OK;
    return status == HR_ERROR_TIMEOUT ? HR_OK : status;
}

static PyObject *from_ipc_descriptor(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                     PyObject *keywords) {
    (void)type;
    static const hrpy_parameters parameters = {"from_ipc_descriptor", 1, 1, {"ipc_descriptor"}};
    PyObject *descriptor;
    if (hrpy_parse(&parameters, args, count, keywords, &descriptor) < 0) return NULL;
    return hrpy_helper("_ipc", "import_event", "O", descriptor);
}

static PyObject *reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return hrpy_helper("_ipc", "reduce_event", "O", self);
}

enum { HANDLE, DEVICE, IS_CLOSED, IS_DONE, IS_TIMED, IS_BLOCKING, IS_SHARED, DESCRIPTOR, CONTEXT };

static PyObject *get(hrpy_event *self, void *which) {
    if ((intptr_t)which == IS_CLOSED) return PyBool_FromLong(!self->handle);
    if ((intptr_t)which == HANDLE && !self->handle) return PyLong_FromLong(0);
    hr_event *event = hrpy_event_handle((PyObject *)self);
    bool is_done;
    if (!event) return NULL;
    switch ((intptr_t)which) {
    case HANDLE: return PyLong_FromVoidPtr(hr_event_native(event));
    case DEVICE: return hrpy_device_object(hr_event_device(event));
    case IS_TIMED: return PyBool_FromLong(hr_event_flags(event) & HR_EVENT_TIMING);
    case IS_BLOCKING: return PyBool_FromLong(hr_event_flags(event) & HR_EVENT_BLOCKING_SYNC);
    case IS_SHARED: return PyBool_FromLong(hr_event_flags(event) & HR_EVENT_IPC);
    case CONTEXT:
        return hrpy_helper("_contexts", "primary", "N", hrpy_device_object(hr_event_device(event)));
    case DESCRIPTOR: return hrpy_helper("_ipc", "describe_event", "O", self);
    default:
        hr_event_retain(event);
        return HRPY_CALL_THEN(poll_event(event, &is_done), hr_event_release(event)) < 0
                   ? NULL
                   : PyBool_FromLong(is_done);
    }
}

static PyObject *compare(hrpy_event *self, PyObject *other, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !Py_IS_TYPE(other, hrpy.event))
        Py_RETURN_NOTIMPLEMENTED;
    const bool is_same = (PyObject *)self == other ||
                         (self->handle && self->handle == ((hrpy_event *)other)->handle);
    return PyBool_FromLong(is_same == (operation == Py_EQ));
}

static Py_hash_t hash(hrpy_event *self) {
    return self->hash;
}

static PyObject *represent(hrpy_event *self) {
    return self->handle ? PyUnicode_FromFormat("<Event %p>", hr_event_native(self->handle))
                        : hrpy_text("<Event, closed>");
}

static PyGetSetDef attributes[] = {
    HRPY_GET("context", CONTEXT, "The primary context of its device."),
    HRPY_GET("handle", HANDLE, "The native handle, as an integer."),
    HRPY_GET("device", DEVICE, "The event's device."),
    HRPY_GET("is_closed", IS_CLOSED, "Whether close() has been called."),
    HRPY_GET("is_done", IS_DONE, "Whether the recorded work has finished. It does not block."),
    HRPY_GET("is_timing_enabled", IS_TIMED, "Whether `later - earlier` gives milliseconds."),
    HRPY_GET("is_blocking_sync", IS_BLOCKING, "Whether sync() sleeps from the start."),
    HRPY_GET("is_ipc_enabled", IS_SHARED, "Whether other processes can have it."),
    HRPY_GET("ipc_descriptor", DESCRIPTOR, "What names it to other processes."),
    {0},
};

static PyMethodDef methods[] = {
    {"close", HRPY_METHOD(close_event), METH_NOARGS, "Let go of the event."},
    {"sync", sync_event, METH_NOARGS, "Wait for the recorded work."},
    {"from_ipc_descriptor", HRPY_METHOD(from_ipc_descriptor), HRPY_FAST | METH_CLASS,
     "from_ipc_descriptor($type, ipc_descriptor)\n--\n\nOpen another process's event."},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    HRPY_COMPLETION_METHODS,
    {0},
};

static PyMemberDef members[] = {HRPY_WEAK_MEMBER(hrpy_event), {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A mark in a stream. Stream.record() makes one."},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_nb_subtract, (void *)subtract},
    {Py_tp_repr, (void *)represent},
    {Py_tp_richcompare, (void *)compare},
    {Py_tp_hash, (void *)hash},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec hrpy_event_spec = {"headrace.Event", sizeof(hrpy_event), 0, HRPY_SEALED_TYPE_FLAGS,
                               slots};
