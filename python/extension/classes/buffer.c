#include "classes/classes.h"

static int traverse(hrpy_buffer *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->ties.knots);
    Py_VISIT(self->resource);
    Py_VISIT(self->owner);
    Py_VISIT(self->deallocator);
    return 0;
}

static int clear(hrpy_buffer *self) {
    hr_buffer *handle = self->handle;
    self->handle = NULL;
    hrpy_release_buffer(handle);
    Py_CLEAR(self->resource);
    Py_CLEAR(self->owner);
    Py_CLEAR(self->deallocator);
    return 0;
}

static void dealloc(hrpy_buffer *self) {
    PyObject_GC_UnTrack(self);
    hrpy_ties_end(&self->ties);
    if (self->weak) PyObject_ClearWeakRefs((PyObject *)self);
    clear(self);
    hrpy_free((PyObject *)self);
}

/* References to a buffer and to `given`, or if that is NULL, to the stream that a launch would
 * take. */
static int with_stream(PyObject *object, PyObject *given, hr_buffer **buffer, hr_stream **stream) {
    if (hrpy_to_buffer(object, buffer) < 0) return -1;
    given = hrpy_given_or_enclosing(given);
    *stream = NULL;
    if ((given ? hrpy_to_stream_or_default(given, hr_buffer_device(*buffer), stream)
               : hrpy_follow_torch_capture("the call", stream)) == 0 &&
        (*stream || HRPY_CALL(hr_stream_for(HR_ARGS(*buffer), stream)) == 0))
        return 0;
    hrpy_release_buffer(*buffer);
    return -1;
}

#define CALL_WITH(buffer, stream, expression) \
    HRPY_CALL_THEN(expression, hr_buffer_release(buffer); hr_stream_release(stream))

static PyObject *record_use(PyObject *self, PyObject *given) {
    hr_buffer *buffer;
    hr_stream *stream;
    if (with_stream(self, given, &buffer, &stream) < 0 ||
        CALL_WITH(buffer, stream, hr_buffer_record_use(buffer, stream)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static int tell_deallocator(hrpy_buffer *self, PyObject *stream) {
    return stream && self->deallocator
               ? PyObject_SetAttr(self->deallocator, hrpy.names.stream, stream)
               : 0;
}

static PyObject *set_deallocation_stream(hrpy_buffer *self, PyObject *const *args, Py_ssize_t count,
                                         PyObject *keywords) {
    static const hrpy_parameters parameters = {"set_deallocation_stream", 1, 1, {"stream"}};
    PyObject *given;
    hr_buffer *buffer;
    hr_stream *stream;
    if (hrpy_parse(&parameters, args, count, keywords, &given) < 0 ||
        with_stream((PyObject *)self, given, &buffer, &stream) < 0 ||
        CALL_WITH(buffer, stream, hr_buffer_outlast(buffer, stream)) < 0 ||
        tell_deallocator(self, given) < 0)
        return NULL;
    Py_RETURN_NONE;
}

/* Graph memory is freed on the stream or, with none given, where it was allocated in a capture. */
static PyObject *close_on(hrpy_buffer *self, PyObject *given) {
    hr_buffer *buffer;
    hr_stream *stream = NULL;
    if (self->handle && (given || hrpy_graphs_under_way) &&
        ((given ? with_stream((PyObject *)self, given, &buffer, &stream)
                : hrpy_to_buffer((PyObject *)self, &buffer)) < 0 ||
         CALL_WITH(buffer, stream, hr_buffer_deallocate(buffer, stream)) < 0))
        return NULL;
    if (tell_deallocator(self, given) < 0) return NULL;
    clear(self);
    Py_RETURN_NONE;
}

static PyObject *close_buffer(hrpy_buffer *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
    static const hrpy_parameters parameters = {"close", 0, 1, {"stream"}};
    PyObject *stream;
    if (hrpy_parse(&parameters, args, count, keywords, &stream) < 0) return NULL;
    return close_on(self, stream);
}

static PyObject *enter(PyObject *self, PyObject *unused) {
    (void)unused;
    return hrpy_buffer_handle(self) ? Py_NewRef(self) : NULL;
}

static PyObject *leave(hrpy_buffer *self, PyObject *unused) {
    (void)unused;
    return close_on(self, NULL);
}

static hr_status copy_buffers(hr_stream **stream, hr_buffer *to, hr_buffer *from) {
    const hr_status status = *stream ? HR_OK : hr_stream_for_copy(HR_ARG(to), HR_ARG(from), stream);
    return status == HR_OK ? hr_buffer_copy(*stream, to, from) : status;
}

static int copy(PyObject *target, PyObject *source, PyObject *given) {
    hr_buffer *to = NULL, *from = NULL;
    hr_stream *stream = NULL;
    given = hrpy_given_or_enclosing(given);
    if (hrpy_to_buffer(source, &from) < 0 || hrpy_to_buffer(target, &to) < 0 ||
        (given ? hrpy_to_stream_or_default(given, hr_buffer_device(to), &stream)
               : hrpy_follow_torch_capture("the copy", &stream)) < 0) {
        HRPY_UNLOCKED(hr_buffer_release(from); hr_buffer_release(to));
        return -1;
    }
    return HRPY_CALL_THEN(copy_buffers(&stream, to, from), hr_buffer_release(to);
                          hr_buffer_release(from); hr_stream_release(stream));
}

/* Checks a copy's options before it, and afterwards does what they promise. */
static int heed_options(PyObject *options, PyObject *stream, PyObject *source) {
    PyObject *none = options ? hrpy_helper("_copies", "heed", "OOO", options,
                                           stream ? stream : Py_None, source ? source : Py_None)
                             : Py_NewRef(Py_None);
    Py_XDECREF(none);
    return none ? 0 : -1;
}

static PyObject *copy_from(PyObject *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    static const hrpy_parameters parameters = {"copy_from", 1, 2, {"src", "stream", "options"}};
    PyObject *values[3];
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        heed_options(values[2], NULL, NULL) < 0 ||
        (PyObject_TypeCheck(values[0], hrpy.buffer)
             ? copy(self, values[0], values[1])
             : hrpy_copy("copy_from", self, values[0], values[1], NULL)) < 0 ||
        heed_options(values[2], values[1], self) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *copy_to(hrpy_buffer *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const hrpy_parameters parameters = {"copy_to", 0, 2, {"dst", "stream", "options"}};
    PyObject *values[3];
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        heed_options(values[2], NULL, NULL) < 0 || !hrpy_buffer_handle((PyObject *)self))
        return NULL;
    PyObject *target = Py_XNewRef(values[0]);
    if (!target) {
        if (!self->resource)
            return PyErr_Format(PyExc_ValueError,
                                "this buffer has no memory resource to allocate from; give dst");
        PyObject *size = PyLong_FromSize_t(hr_buffer_size(self->handle)),
                 *resource = Py_NewRef(self->resource);
        target =
            size ? hrpy_allocate(resource, size, values[1], hr_buffer_device(self->handle)) : NULL;
        Py_XDECREF(size);
        Py_DECREF(resource);
    }
    if (target && (copy(target, (PyObject *)self, values[1]) < 0 ||
                   heed_options(values[2], values[1], (PyObject *)self) < 0))
        Py_CLEAR(target);
    return target;
}

static int read_pattern(PyObject *value, uint32_t *pattern, size_t *size) {
    if (PyLong_Check(value)) {
        const long byte = PyLong_AsLong(value);
        *pattern = (uint32_t)byte;
        *size = 1;
        if (byte >= 0 && byte < 256) return 0;
        PyErr_Format(PyExc_OverflowError,
                     "an integer fills with one byte, 0 to 255, not %R; pass 2 or 4 bytes for more",
                     value);
        return -1;
    }
    Py_buffer bytes;
    if (PyObject_GetBuffer(value, &bytes, PyBUF_SIMPLE) < 0)
        return hrpy_add_context("a fill takes an integer, or 1, 2 or 4 bytes");
    *size = (size_t)bytes.len;
    memcpy(pattern, bytes.buf, *size < sizeof *pattern ? *size : sizeof *pattern);
    PyBuffer_Release(&bytes);
    return 0;
}

static PyObject *fill(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    static const hrpy_parameters parameters = {"fill", 1, 2, {"value", "stream"}};
    PyObject *values[2];
    uint32_t pattern = 0;
    size_t size = 0;
    hr_buffer *buffer;
    hr_stream *stream;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        read_pattern(values[0], &pattern, &size) < 0 ||
        with_stream(self, values[1], &buffer, &stream) < 0 ||
        CALL_WITH(buffer, stream, hr_buffer_fill(stream, buffer, &pattern, size)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *prefetch(PyObject *self, PyObject *args) {
    hr_location location;
    PyObject *given;
    hr_buffer *buffer;
    hr_stream *stream;
    if (!PyArg_ParseTuple(args, "(ii)O", &location.kind, &location.index, &given) ||
        with_stream(self, given == Py_None ? NULL : given, &buffer, &stream) < 0 ||
        CALL_WITH(buffer, stream,
                  location.kind ? hr_buffer_prefetch(stream, buffer, location)
                                : hr_buffer_discard(stream, buffer)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *advise(PyObject *self, PyObject *args) {
    hr_advice advice;
    hr_location location;
    hr_buffer *buffer;
    if (!PyArg_ParseTuple(args, "i(ii)", &advice, &location.kind, &location.index) ||
        hrpy_to_buffer(self, &buffer) < 0 ||
        CALL_WITH(buffer, NULL, hr_buffer_advise(buffer, advice, location)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *sync_buffer(PyObject *self, PyObject *unused) {
    (void)unused;
    hr_buffer *buffer;
    if (hrpy_to_buffer(self, &buffer) < 0 ||
        CALL_WITH(buffer, NULL, hr_buffer_sync(buffer, HR_FOREVER)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *read_advice(PyObject *self, PyObject *unused) {
    (void)unused;
    hr_advice_state state;
    hr_buffer *buffer;
    if (hrpy_to_buffer(self, &buffer) < 0 ||
        CALL_WITH(buffer, NULL, hr_buffer_get_advice(buffer, &state)) < 0)
        return NULL;
    return Py_BuildValue("(ii)(ii)KII", state.preferred.kind, state.preferred.index,
                         state.last_prefetch.kind, state.last_prefetch.index,
                         (unsigned long long)state.accessed_by_devices, state.is_accessed_by_host,
                         state.is_read_mostly);
}

static PyObject *from_ipc_descriptor(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                     PyObject *keywords) {
    (void)type;
    static const hrpy_parameters parameters = {
        "from_ipc_descriptor", 2, 2, {"mr", "ipc_descriptor", "stream"}};
    PyObject *values[3];
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0) return NULL;
    return hrpy_helper("_ipc", "import_buffer", "OOO", values[0], values[1],
                       values[2] ? values[2] : Py_None);
}

static PyObject *reduce(PyObject *self, PyObject *unused) {
    (void)unused;
    return hrpy_helper("_ipc", "reduce_buffer", "O", self);
}

static PyObject *subscript(hrpy_buffer *self, PyObject *key) {
    Py_ssize_t start, stop, step;
    if (!PySlice_Check(key))
        return PyErr_Format(PyExc_TypeError,
                            "a buffer takes a slice of bytes, such as buffer[0:16]");
    if (PySlice_Unpack(key, &start, &stop, &step) < 0 || !hrpy_buffer_handle((PyObject *)self))
        return NULL;
    if (step != 1)
        return PyErr_Format(PyExc_ValueError,
                            "a slice of a buffer cannot have a step; make a view for that");
    const Py_ssize_t size =
        PySlice_AdjustIndices((Py_ssize_t)hr_buffer_size(self->handle), &start, &stop, step);
    hr_buffer *slice;
    if (hrpy_check(hr_buffer_slice(self->handle, (size_t)start, (size_t)size, &slice)) < 0)
        return NULL;
    return hrpy_buffer_object(Py_TYPE(self), slice, self->resource, self->owner);
}

enum {
    HANDLE,
    SIZE,
    DEVICE,
    DEVICE_ID,
    RESOURCE,
    OWNER,
    IS_CLOSED,
    IS_ON_DEVICE,
    IS_ON_HOST,
    IS_MAPPED,
    DESCRIPTOR,
    IS_MANAGED
};

static PyObject *get(hrpy_buffer *self, void *which) {
    if ((intptr_t)which == IS_CLOSED) return PyBool_FromLong(!self->handle);
    if ((intptr_t)which <= SIZE && !self->handle) return PyLong_FromLong(0);
    const hr_buffer *buffer = hrpy_buffer_handle((PyObject *)self);
    if (!buffer) return NULL;
    const hr_memory_kind memory = hr_buffer_memory(buffer);
    hr_device *device = hr_buffer_device(buffer);
    switch ((intptr_t)which) {
    case HANDLE: return PyLong_FromVoidPtr(hr_buffer_native(buffer));
    case SIZE: return PyLong_FromSize_t(hr_buffer_size(buffer));
    case DEVICE: return device ? hrpy_device_object(device) : Py_NewRef(Py_None);
    case DEVICE_ID:
        return PyLong_FromLong(device && memory >= HR_MEMORY_MANAGED ? hr_device_index(device)
                                                                     : -1);
    case RESOURCE: return Py_NewRef(self->resource ? self->resource : Py_None);
    case OWNER: return Py_NewRef(self->owner ? self->owner : Py_None);
    case IS_ON_DEVICE: return PyBool_FromLong(memory != HR_MEMORY_PAGEABLE);
    case IS_ON_HOST: return PyBool_FromLong(memory != HR_MEMORY_DEVICE);
    case IS_MAPPED: return PyBool_FromLong(hr_buffer_is_imported(buffer));
    case DESCRIPTOR: return hrpy_helper("_ipc", "describe_buffer", "O", self);
    default: return PyBool_FromLong(memory == HR_MEMORY_MANAGED);
    }
}

static PyObject *compare(hrpy_buffer *self, PyObject *object, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !PyObject_TypeCheck(object, hrpy.buffer))
        Py_RETURN_NOTIMPLEMENTED;
    const hr_buffer *own = self->handle, *other = ((hrpy_buffer *)object)->handle;
    const bool is_same = (PyObject *)self == object ||
                         (own && other && hr_buffer_native(own) == hr_buffer_native(other) &&
                          hr_buffer_size(own) == hr_buffer_size(other));
    return PyBool_FromLong(is_same == (operation == Py_EQ));
}

static Py_hash_t hash(hrpy_buffer *self) {
    return self->hash;
}

static PyObject *represent(hrpy_buffer *self) {
    if (!self->handle) return hrpy_text("<Buffer, closed>");
    return PyUnicode_FromFormat("<Buffer of %zu bytes at %p>", hr_buffer_size(self->handle),
                                hr_buffer_native(self->handle));
}

static PyGetSetDef attributes[] = {
    HRPY_GET("handle", HANDLE, "The address, as an integer; 0 once it is closed."),
    HRPY_GET("size", SIZE, "In bytes."),
    HRPY_GET("_device", DEVICE, NULL),
    HRPY_GET("device_id", DEVICE_ID, "The index of the memory's device, or -1 for host memory."),
    HRPY_GET("memory_resource", RESOURCE, "What allocated it, or None."),
    HRPY_GET("owner", OWNER, "The object whose memory it is, or None."),
    HRPY_GET("is_closed", IS_CLOSED, "Whether close() has been called."),
    HRPY_GET("is_device_accessible", IS_ON_DEVICE,
             "Whether it is device, managed or pinned memory."),
    HRPY_GET("is_host_accessible", IS_ON_HOST, "Whether memoryview() can see it."),
    HRPY_GET("is_managed", IS_MANAGED, "Whether it is managed memory."),
    HRPY_GET("is_mapped", IS_MAPPED, "Whether the memory is another process's."),
    HRPY_GET("ipc_descriptor", DESCRIPTOR,
             "What names it to other processes. This waits for nothing."),
    {"__cuda_array_interface__", hrpy_export_cuda_interface, NULL, NULL, NULL},
    {0},
};

static PyMethodDef methods[] = {
    {"from_handle", HRPY_METHOD(hrpy_buffer_from_handle), HRPY_FAST | METH_CLASS,
     "from_handle($type, /, ptr, size, mr=None, owner=None, *, stream=None)\n--\n\nWrap memory. "
     "`owner` is kept alive, or `mr.deallocate` is called, when all work on it is "
     "done."},
    {"from_ipc_descriptor", HRPY_METHOD(from_ipc_descriptor), HRPY_FAST | METH_CLASS,
     "from_ipc_descriptor($type, mr, ipc_descriptor, *, stream=None)\n--\n\n"
     "Map another process's buffer. `mr` may be None."},
    {"__reduce__", reduce, METH_NOARGS, NULL},
    {"close", HRPY_METHOD(close_buffer), HRPY_FAST,
     "close($self, /, stream=None)\n--\n\nLet go of the memory, which outlasts queued work, "
     "exports and what `stream` holds."},
    {"record_use", record_use, METH_O, "Keep the memory until what the stream holds now is done."},
    {"copy_from", HRPY_METHOD(copy_from), HRPY_FAST,
     "copy_from($self, /, src, stream=None, *, options=None)\n--\n\nQueue a copy from a buffer or "
     "an array of the same size."},
    {"copy_to", HRPY_METHOD(copy_to), HRPY_FAST,
     "copy_to($self, /, dst=None, stream=None, *, options=None)\n--\n\nQueue a copy to a buffer, a "
     "new one by default, and return that."},
    {"fill", HRPY_METHOD(fill), HRPY_FAST,
     "fill($self, /, value, stream=None)\n--\n\nQueue a fill with a byte, or with a pattern of 1, "
     "2 or 4 bytes."},
    {"set_deallocation_stream", HRPY_METHOD(set_deallocation_stream), HRPY_FAST,
     "set_deallocation_stream($self, /, stream)\n--\n\nKeep the memory until what the stream holds "
     "when the buffer is dropped is done."},
    {"_sync", sync_buffer, METH_NOARGS, NULL},
    {"_prefetch", prefetch, METH_VARARGS, NULL},
    {"_advise", advise, METH_VARARGS, NULL},
    {"_read_advice", read_advice, METH_NOARGS, NULL},
    {"__enter__", enter, METH_NOARGS, NULL},
    {"__exit__", HRPY_METHOD(leave), METH_VARARGS, NULL},
    {"__dlpack__", HRPY_METHOD(hrpy_export_dlpack), HRPY_FAST, NULL},
    {"__dlpack_device__", hrpy_export_dlpack_device, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {HRPY_WEAK_MEMBER(hrpy_buffer), {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "Bytes that a device can use. It may be dropped at any time: queued work keeps its memory."},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_traverse, (void *)traverse},
    {Py_tp_clear, (void *)clear},
    {Py_tp_repr, (void *)represent},
    {Py_mp_subscript, (void *)subscript},
    {Py_bf_getbuffer, (void *)hrpy_export_buffer},
    {Py_bf_releasebuffer, (void *)hrpy_release_export},
    {Py_tp_richcompare, (void *)compare},
    {Py_tp_hash, (void *)hash},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec hrpy_buffer_spec = {"headrace.Buffer", sizeof(hrpy_buffer), 0,
                                HRPY_SEALED_TYPE_FLAGS | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_BASETYPE,
                                slots};
