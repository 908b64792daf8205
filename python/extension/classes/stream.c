#include "classes/classes.h"

int hrpy_add_default_streams(PyObject *module) {
    const struct {
        const char *name;
        void *native;
    } tokens[] = {{"LEGACY_DEFAULT_STREAM", HR_STREAM_LEGACY},
                  {"PER_THREAD_DEFAULT_STREAM", HR_STREAM_PER_THREAD}};
    for (size_t i = 0; i < HRPY_COUNT(tokens); i++) {
        PyObject *token = hrpy_stream_object(NULL);
        if (token) ((hrpy_stream *)token)->native = tokens[i].native;
        const int result = PyModule_AddObjectRef(module, tokens[i].name, token);
        Py_XDECREF(token);
        if (result < 0) return -1;
    }
    return 0;
}

static void dealloc(hrpy_stream *self) {
    if (self->weak) PyObject_ClearWeakRefs((PyObject *)self);
    hrpy_release_stream(self->handle);
    hrpy_free((PyObject *)self);
}

PyObject *hrpy_stream_create(hr_device *device, PyObject *foreign, PyObject *given) {
    hr_stream *stream;
    if (foreign && given) {
        PyErr_SetString(PyExc_ValueError,
                        "a stream that exists cannot take options; give obj or options");
        return NULL;
    }
    if (foreign) {
        if (hrpy_convert_stream(foreign, device, &stream) < 0) return NULL;
        if (hr_stream_device(stream) == device) return hrpy_stream_object(stream);
        hrpy_release_stream(stream);
        return PyErr_Format(PyExc_ValueError, "%R belongs to another device", foreign);
    }
    PyObject *green = hrpy_uses_contexts ? hrpy_helper("_contexts", "current_green", "N",
                                                       hrpy_device_object(device))
                                         : Py_NewRef(Py_None);
    PyObject *made = green ? hrpy_stream_in(device, green, given) : NULL;
    Py_XDECREF(green);
    return made;
}

PyObject *hrpy_stream_in(hr_device *device, PyObject *green, PyObject *given) {
    hr_stream *stream;
    hr_context *context = green == Py_None ? NULL : PyCapsule_GetPointer(green, "hr_context");
    if (PyErr_Occurred()) return NULL;
    hr_stream_options options = {.size = sizeof options};
    if (given) {
        PyObject *fields = hrpy_helper("_options", "stream_fields", "O", given);
        const bool is_read =
            fields && PyArg_ParseTuple(fields, "iI", &options.priority, &options.blocking);
        Py_XDECREF(fields);
        if (!is_read) return NULL;
    }
    return HRPY_CALL(context ? hr_context_create_stream(context, &options, &stream)
                             : hr_stream_create(device, &options, &stream)) < 0
               ? NULL
               : hrpy_stream_object(stream);
}

static PyObject *from_handle(PyObject *unused, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    static const hrpy_parameters parameters = {"from_handle", 1, 1, {"handle"}};
    PyObject *handle;
    if (hrpy_parse(&parameters, args, count, keywords, &handle) < 0) return NULL;
    (void)unused;
    void *native;
    hr_stream *stream;
    if (hrpy_to_address(handle, "a stream's handle", &native) < 0 ||
        hrpy_wrap_stream(NULL, native, NULL, &stream) < 0)
        return NULL;
    return hrpy_stream_object(stream);
}

static PyObject *close_stream(hrpy_stream *self, PyObject *unused) {
    (void)unused;
    /* The default stream is shared by all who ask for it, so no one can close it. */
    if (self->native != HR_STREAM_LEGACY)
        hrpy_stream_close((PyObject *)self, "the stream has been closed");
    Py_RETURN_NONE;
}

static PyObject *sync_stream(PyObject *self, PyObject *unused) {
    (void)unused;
    hr_stream *stream;
    if (hrpy_to_stream(self, &stream) < 0 ||
        HRPY_CALL_THEN(hr_stream_sync(stream, HR_FOREVER), hr_stream_release(stream)) < 0)
        return NULL;
    stream = ((hrpy_stream *)self)->handle;
    return stream && hrpy_raise_failure_behind(stream, NULL) < 0 ? NULL : Py_NewRef(Py_None);
}

static bool is_peers_event(PyObject *object) {
    const char *name = Py_TYPE(object)->tp_name;
    return strncmp(name, "cuda.", strlen("cuda.")) == 0 && strstr(name, "vent");
}

static int use_peers_event(PyObject *self, PyObject *event, hr_status (*use)(hr_stream *, void *)) {
    PyObject *handle = hrpy_helper("_peers", "handle_of", "O", event);
    void *native = NULL;
    hr_stream *stream = NULL;
    const bool is_read = handle && hrpy_to_address(handle, "an event's handle", &native) == 0 &&
                         hrpy_to_stream(self, &stream) == 0;
    Py_XDECREF(handle);
    return is_read ? HRPY_CALL_THEN(use(stream, native), hr_stream_release(stream)) : -1;
}

static PyObject *wait_for(PyObject *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    static const hrpy_parameters parameters = {"wait", 1, 1, {"event_or_stream"}};
    PyObject *target;
    if (hrpy_parse(&parameters, args, count, keywords, &target) < 0) return NULL;
    if (is_peers_event(target))
        return use_peers_event(self, target, hr_stream_wait_native_event) < 0 ? NULL
                                                                              : Py_NewRef(Py_None);
    hr_stream *stream, *other = NULL;
    hr_event *event = NULL;
    if (hrpy_to_stream(self, &stream) < 0) return NULL;
    ((hrpy_stream *)self)->has_waited = true;
    int result = Py_IS_TYPE(target, hrpy.event)
                     ? hrpy_to_event(target, &event)
                     : hrpy_convert_stream(target, hr_stream_device(stream), &other);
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
    if (values[0] && is_peers_event(values[0]))
        return use_peers_event(self, values[0], hr_stream_record_native_event) < 0
                   ? NULL
                   : Py_NewRef(values[0]);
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

static PyObject *batch(PyObject *self, PyObject *unused) {
    (void)unused;
    return hrpy_helper("_batch", "Batch", "O", self);
}

/* The batch has its own Stream, so that closing the user's leaves it able to end. */
static PyObject *begin_batch(PyObject *self, PyObject *unused) {
    (void)unused;
    hr_stream *stream;
    PyObject *own = hrpy_to_stream(self, &stream) < 0 ? NULL : hrpy_stream_object(stream);
    if (own && HRPY_CALL(hr_stream_begin_batch(stream)) < 0) Py_CLEAR(own);
    hrpy_batches_under_way += own != NULL;
    return own;
}

static PyObject *end_batch(hrpy_stream *self, PyObject *unused) {
    (void)unused;
    hrpy_batches_under_way--;
    return HRPY_CALL(hr_stream_end_batch(self->handle)) < 0 ? NULL : Py_NewRef(Py_None);
}

enum { HANDLE, DEVICE, IS_CLOSED, IS_DONE, IS_NONBLOCKING, PRIORITY, CONTEXT, RESOURCES, CLASS };

static PyObject *get(hrpy_stream *self, void *closure) {
    const intptr_t which = (intptr_t)closure;
    if (which == IS_CLOSED) return PyBool_FromLong(self->why_closed != NULL);
    if (which == CONTEXT || which == RESOURCES)
        return hrpy_helper("_contexts", which == CONTEXT ? "of_stream" : "resources_of_stream", "O",
                           self);
    if (which == CLASS) return hrpy_helper("_peers", "class_of_stream", "");
    if (which == HANDLE && self->why_closed) return PyLong_FromLong(0);
    if (which == HANDLE) {
        hr_stream *lent = hr_stream_retain(self->handle);
        hr_check_lend_stream(lent);
        if (lent) HRPY_UNLOCKED(hr_stream_native(lent); hr_stream_release(lent));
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

static PyObject *cuda_stream(hrpy_stream *self, PyObject *unused) {
    (void)unused;
    if (self->why_closed) return PyErr_Format(PyExc_ValueError, "%s", self->why_closed);
    return Py_BuildValue("iN", 0, get(self, (void *)HANDLE));
}

static PyObject *compare(hrpy_stream *self, PyObject *object, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !Py_IS_TYPE(object, hrpy.stream))
        Py_RETURN_NOTIMPLEMENTED;
    const hrpy_stream *other = (hrpy_stream *)object;
    const bool is_same =
        self == other || (self->native == other->native && self->handle && other->handle &&
                          hr_stream_device(self->handle) == hr_stream_device(other->handle));
    return PyBool_FromLong(is_same == (operation == Py_EQ));
}

static Py_hash_t hash(hrpy_stream *self) {
    return (Py_hash_t)((uintptr_t)self->native >> 4);
}

static PyObject *represent(hrpy_stream *self) {
    return PyUnicode_FromFormat("<Stream %p%s>", self->native, self->why_closed ? ", closed" : "");
}

static PyGetSetDef attributes[] = {
    HRPY_GET("context", CONTEXT,
             "The green context that made it, or else its device's primary one."),
    HRPY_GET("resources", RESOURCES, "Those of its context."),
    HRPY_GET("__class__", CLASS, NULL),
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
    {"from_handle", HRPY_METHOD(from_handle), HRPY_FAST | METH_STATIC,
     "from_handle(handle)\n--\n\nBorrow a native stream, which the caller keeps alive."},
    {"close", HRPY_METHOD(close_stream), METH_NOARGS,
     "Let go of the stream. Its queued work still runs."},
    {"sync", sync_stream, METH_NOARGS, "Wait for the queued work, and raise if a kernel faulted."},
    HRPY_COMPLETION_METHODS,
    {"wait", HRPY_METHOD(wait_for), HRPY_FAST,
     "wait($self, /, event_or_stream)\n--\n\nMake later work wait for an event, or for what "
     "another stream holds now."},
    {"record", HRPY_METHOD(record), HRPY_FAST,
     "record($self, /, event=None, options=None)\n--\n\nRecord an event, a new one by default, and "
     "return it."},
    HRPY_BUILDER_METHOD,
    {"batch", batch, METH_NOARGS,
     "batch($self, /)\n--\n\nA `with` block whose calls go to the device together. It is the "
     "stream of those that name none."},
    {"_begin_batch", begin_batch, METH_NOARGS, NULL},
    {"_end_batch", HRPY_METHOD(end_batch), METH_NOARGS, NULL},
    {"__cuda_stream__", HRPY_METHOD(cuda_stream), METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {HRPY_WEAK_MEMBER(hrpy_stream), {0}};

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

PyType_Spec hrpy_stream_spec = {"headrace.Stream", sizeof(hrpy_stream), 0, HRPY_SEALED_TYPE_FLAGS,
                                slots};
