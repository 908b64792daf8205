#include "completion.h"
#include "graph.h"

typedef struct stream_object {
    PyObject_HEAD
    hr_stream *handle; /* NULL once closed, and in a token */
    void *native;      /* a token stands for this default stream of whichever device is current */
    const char *why_closed;
    bool has_waited;
    PyObject *weak;
} stream_object;

void hrpy_release_stream(hr_stream *stream) {
    if (stream) HRPY_UNLOCKED(hr_stream_release(stream));
}

PyObject *hrpy_stream_object(hr_stream *stream) {
    stream_object *self = (stream_object *)PyType_GenericAlloc(hrpy.stream, 0);
    if (!self) {
        hrpy_release_stream(stream);
        return NULL;
    }
    self->handle = stream;
    self->native = stream ? hr_stream_native(stream) : NULL;
    return (PyObject *)self;
}

int hrpy_add_default_streams(PyObject *module) {
    const struct {
        const char *name;
        void *native;
    } tokens[] = {{"LEGACY_DEFAULT_STREAM", HR_STREAM_LEGACY},
                  {"PER_THREAD_DEFAULT_STREAM", HR_STREAM_PER_THREAD}};
    for (size_t i = 0; i < HRPY_COUNT(tokens); i++) {
        PyObject *token = hrpy_stream_object(NULL);
        if (token) ((stream_object *)token)->native = tokens[i].native;
        const int result = PyModule_AddObjectRef(module, tokens[i].name, token);
        Py_XDECREF(token);
        if (result < 0) return -1;
    }
    return 0;
}

void hrpy_stream_close(PyObject *object, const char *why) {
    stream_object *self = (stream_object *)object;
    hr_stream *handle = self->handle;
    if (!handle) return;
    self->handle = NULL;
    self->why_closed = why;
    hrpy_release_stream(handle);
}

static void dealloc(stream_object *self) {
    if (self->weak) PyObject_ClearWeakRefs((PyObject *)self);
    hrpy_release_stream(self->handle);
    hrpy_free((PyObject *)self);
}

static HRPY_APART int wrap(hr_device *device, void *native, PyObject *keeper, hr_stream **stream) {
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
    return result < 0 ? -1 : wrap(device, (void *)(uintptr_t)items[1], object, stream);
}

static HRPY_HOT int convert(PyObject *object, hr_device *device, hr_stream **stream) {
    const stream_object *self =
        (stream_object *)(Py_IS_TYPE(object, hrpy.stream) ? object : hrpy_builder_stream(object));
    if (!self) return from_protocol(object, device, stream);
    *stream = hr_stream_retain(self->handle);
    if (*stream) return 0;
    if (!self->why_closed) return wrap(device, self->native, NULL, stream);
    PyErr_SetString(PyExc_ValueError, self->why_closed);
    return -1;
}

HRPY_HOT int hrpy_to_stream(PyObject *object, hr_stream **stream) {
    return convert(object, NULL, stream);
}

HRPY_HOT int hrpy_to_stream_or_default(PyObject *object, hr_device *device, hr_stream **stream) {
    object = hrpy_given_or_enclosing(object);
    if (object) return convert(object, device, stream);
    if (!device && hrpy_to_device(NULL, &device) < 0) return -1;
    *stream = hr_stream_retain(hr_device_default_stream(device));
    return 0;
}

int hrpy_to_stream_or_handle(PyObject *object, hr_device *device, hr_stream **stream) {
    void *native;
    if (!PyLong_Check(object)) return convert(object, device, stream);
    return hrpy_to_address(object, "a stream's handle", &native) < 0
               ? -1
               : wrap(device, native, NULL, stream);
}

PyObject *hrpy_stream_create(hr_device *device, PyObject *foreign, PyObject *given) {
    hr_stream *stream;
    if (foreign && given) {
        PyErr_SetString(PyExc_ValueError,
                        "a stream that exists cannot take options; give obj or options");
        return NULL;
    }
    if (foreign) {
        if (convert(foreign, device, &stream) < 0) return NULL;
        if (hr_stream_device(stream) == device) return hrpy_stream_object(stream);
        hrpy_release_stream(stream);
        return PyErr_Format(PyExc_ValueError, "%R belongs to another device", foreign);
    }
    hr_stream_options options = {.size = sizeof options};
    if (given) {
        PyObject *fields = hrpy_helper("_options", "stream_fields", "O", given);
        const bool is_read =
            fields && PyArg_ParseTuple(fields, "iI", &options.priority, &options.blocking);
        Py_XDECREF(fields);
        if (!is_read) return NULL;
    }
    return HRPY_CALL(hr_stream_create(device, &options, &stream)) < 0 ? NULL
                                                                      : hrpy_stream_object(stream);
}

static PyObject *from_handle(PyObject *unused, PyObject *handle) {
    (void)unused;
    void *native;
    hr_stream *stream;
    if (hrpy_to_address(handle, "a stream's handle", &native) < 0 ||
        wrap(NULL, native, NULL, &stream) < 0)
        return NULL;
    return hrpy_stream_object(stream);
}

static PyObject *close_stream(stream_object *self, PyObject *unused) {
    (void)unused;
    /* The default stream is shared by all who ask for it, so no one can close it. */
    if (self->native != HR_STREAM_LEGACY)
        hrpy_stream_close((PyObject *)self, "the stream has been closed");
    Py_RETURN_NONE;
}

void *hrpy_stream_scope(PyObject *stream) {
    const stream_object *self = (stream_object *)stream;
    return self->has_waited ? NULL : self->native;
}

static PyObject *sync_stream(PyObject *self, PyObject *unused) {
    (void)unused;
    hr_stream *stream;
    if (hrpy_to_stream(self, &stream) < 0 ||
        HRPY_CALL_THEN(hr_stream_sync(stream, HR_FOREVER), hr_stream_release(stream)) < 0)
        return NULL;
    return hrpy_finish_sync(hrpy_stream_scope(self));
}

static PyObject *wait_for(PyObject *self, PyObject *target) {
    hr_stream *stream, *other = NULL;
    hr_event *event = NULL;
    if (hrpy_to_stream(self, &stream) < 0) return NULL;
    ((stream_object *)self)->has_waited = true;
    int result = Py_IS_TYPE(target, hrpy.event) ? hrpy_to_event(target, &event)
                                                : convert(target, hr_stream_device(stream), &other);
    if (result == 0)
        result = HRPY_CALL(event ? hr_stream_wait_event(stream, event)
                                 : hr_stream_wait_stream(stream, other));
    HRPY_UNLOCKED(hr_event_release(event); hr_stream_release(other); hr_stream_release(stream));
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *record(PyObject *self, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    static const hrpy_parameters parameters = {"record", 0, 2, {"event", "options"}};
    PyObject *values[2];
    hr_stream *stream;
    hr_event *event = NULL;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0) return NULL;
    if (values[0] && values[1])
        return PyErr_Format(PyExc_ValueError,
                            "an event that exists cannot take options; give event or options");
    if (hrpy_to_stream(self, &stream) < 0) return NULL;
    PyObject *result =
        values[0] ? Py_NewRef(values[0]) : hrpy_event_create(hr_stream_device(stream), values[1]);
    if (!result || hrpy_to_event(result, &event) < 0 ||
        HRPY_CALL(hr_event_record(event, stream)) < 0)
        Py_CLEAR(result);
    if (result) *hrpy_event_scope(result) = hrpy_stream_scope(self);
    HRPY_UNLOCKED(hr_event_release(event); hr_stream_release(stream));
    return result;
}

static hr_status poll_stream(hr_stream *stream, bool *is_done) {
    const hr_status status = hr_stream_sync(stream, 0);
    *is_done = status == HR_OK;
    return status == HR_ERROR_TIMEOUT ? HR_OK : status;
}

enum { HANDLE, DEVICE, IS_CLOSED, IS_DONE, IS_NONBLOCKING, PRIORITY };

static PyObject *get(stream_object *self, void *closure) {
    const intptr_t which = (intptr_t)closure;
    if (which == IS_CLOSED) return PyBool_FromLong(self->why_closed != NULL);
    if (which == HANDLE && !self->why_closed) {
        hr_check_lend_stream(self->handle);
        return PyLong_FromVoidPtr(self->native);
    }
    hr_stream *stream;
    if (hrpy_to_stream((PyObject *)self, &stream) < 0) return NULL;
    hr_device *device = hr_stream_device(stream);
    hr_stream_options options = {.size = sizeof options};
    bool is_done = false;
    if (HRPY_CALL_THEN(which == DEVICE    ? HR_OK
                       : which == IS_DONE ? poll_stream(stream, &is_done)
                                          : hr_stream_get_options(stream, &options),
                       hr_stream_release(stream)) < 0)
        return NULL;
    if (which == DEVICE) return hrpy_device_object(device);
    if (which == PRIORITY) return PyLong_FromLong(options.priority);
    return PyBool_FromLong(which == IS_DONE ? is_done : !options.blocking);
}

static PyObject *cuda_stream(stream_object *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("iN", 0, get(self, (void *)HANDLE));
}

static PyObject *compare(stream_object *self, PyObject *object, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !Py_IS_TYPE(object, hrpy.stream))
        Py_RETURN_NOTIMPLEMENTED;
    const stream_object *other = (stream_object *)object;
    const bool is_same =
        self == other || (self->native == other->native && self->handle && other->handle &&
                          hr_stream_device(self->handle) == hr_stream_device(other->handle));
    return PyBool_FromLong(is_same == (operation == Py_EQ));
}

static Py_hash_t hash(stream_object *self) {
    return (Py_hash_t)((uintptr_t)self->native >> 4);
}

static PyObject *represent(stream_object *self) {
    return PyUnicode_FromFormat("<Stream %p%s>", self->native, self->why_closed ? ", closed" : "");
}

static PyGetSetDef attributes[] = {
    HRPY_GET("handle", HANDLE, "The native handle, as an integer."),
    HRPY_GET("device", DEVICE, "The stream's device."),
    HRPY_GET("is_closed", IS_CLOSED, "Whether close() has been called."),
    HRPY_GET("is_done", IS_DONE, "Whether all queued work has finished. It does not block."),
    HRPY_GET("is_nonblocking", IS_NONBLOCKING,
             "Whether it runs apart from the legacy default stream."),
    HRPY_GET("priority", PRIORITY, "0 is the lowest, and a negative number is higher."),
    {0},
};

static PyMethodDef methods[] = {
    {"from_handle", from_handle, METH_O | METH_STATIC,
     "Borrow a native stream, which the caller keeps alive."},
    {"close", HRPY_METHOD(close_stream), METH_NOARGS,
     "Let go of the stream. Its queued work still runs."},
    {"sync", sync_stream, METH_NOARGS, "Wait for the queued work, and raise if a kernel faulted."},
    HRPY_COMPLETION_METHODS,
    {"wait", wait_for, METH_O,
     "Make later work wait for an event, or for what another stream holds now."},
    {"record", HRPY_METHOD(record), HRPY_FAST,
     "Record an event, a new one by default, and return it."},
    HRPY_BUILDER_METHOD,
    {"__cuda_stream__", HRPY_METHOD(cuda_stream), METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {HRPY_WEAK_MEMBER(stream_object), {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "A queue of work that runs in order. Device.create_stream() makes one."},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_repr, (void *)represent},
    {Py_tp_richcompare, (void *)compare},
    {Py_tp_hash, (void *)hash},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec hrpy_stream_spec = {"headrace.Stream", sizeof(stream_object), 0, HRPY_SEALED_TYPE_FLAGS,
                                slots};
