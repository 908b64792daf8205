/* Where buffers come from: the built-in resources, a user's, and memory that exists already. */
#include "classes/classes.h"

static hr_status open_resource(hr_device *device, const hr_resource_options *options,
                               bool is_shared, hr_resource **resource) {
    if (!is_shared) return hr_resource_create(device, options, resource);
    const hr_status status = hr_resource_default(device, options->memory, resource);
    if (status == HR_OK) hr_resource_retain(*resource);
    return status;
}

static PyObject *close_resource(hrpy_resource *self, PyObject *unused) {
    (void)unused;
    hr_resource *handle = self->handle;
    self->handle = NULL;
    if (handle) HRPY_UNLOCKED(hr_resource_release(handle));
    Py_RETURN_NONE;
}

static PyObject *open_method(hrpy_resource *self, PyObject *args) {
    hr_resource_options options = {.size = sizeof options};
    PyObject *which, *limit;
    PyTypeObject *buffer_type;
    int is_shared;
    size_t max_size;
    hr_device *device;
    hr_resource *handle;
    if (!PyArg_ParseTuple(args, "OipO(ii)O!|k", &which, &options.memory, &is_shared, &limit,
                          &options.location.kind, &options.location.index, &PyType_Type,
                          &buffer_type, &options.flags) ||
        hrpy_to_size(limit, "max_size", &max_size) < 0 || hrpy_to_device(which, &device) < 0)
        return NULL;
    if (!PyType_IsSubtype(buffer_type, hrpy.buffer))
        return PyErr_Format(PyExc_TypeError, "%R is not a Buffer type", buffer_type);
    options.max_size = max_size;
    if (HRPY_CALL(open_resource(device, &options, is_shared, &handle)) < 0) return NULL;
    PyObject *none = close_resource(self, NULL);
    self->handle = handle;
    Py_XSETREF(self->buffer_type, (PyTypeObject *)Py_NewRef(buffer_type));
    return none;
}

static void dealloc(hrpy_resource *self) {
    Py_DECREF(close_resource(self, NULL));
    Py_XDECREF(self->buffer_type);
    hrpy_free((PyObject *)self);
}

static PyObject *allocate(hrpy_resource *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    static const hrpy_parameters parameters = {"allocate", 1, 2, {"size", "stream"}};
    PyObject *values[2];
    return hrpy_parse(&parameters, args, count, keywords, values) < 0
               ? NULL
               : hrpy_allocate_built_in(self, values[0], values[1]);
}

static PyObject *trim(hrpy_resource *self, PyObject *const *args, Py_ssize_t count,
                      PyObject *keywords) {
    static const hrpy_parameters parameters = {"trim", 0, 1, {"keep", "min_bytes_to_keep"}};
    PyObject *given[2];
    size_t keep = 0;
    if (hrpy_parse(&parameters, args, count, keywords, given) < 0 ||
        ((given[0] || given[1]) && hrpy_to_size(given[given[1] != NULL], "keep", &keep) < 0))
        return NULL;
    hr_resource *resource = hr_resource_retain(hrpy_resource_handle(self));
    if (!resource ||
        HRPY_CALL_THEN(hr_resource_trim(resource, keep), hr_resource_release(resource)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *read_setting(hrpy_resource *self, PyObject *args) {
    int setting;
    uint64_t value = 0;
    hr_resource *resource = PyArg_ParseTuple(args, "i", &setting)
                                ? hr_resource_retain(hrpy_resource_handle(self))
                                : NULL;
    if (!resource ||
        HRPY_CALL_THEN(hr_resource_get_setting(resource, (hr_pool_setting)setting, &value),
                       hr_resource_release(resource)) < 0)
        return NULL;
    return PyLong_FromUnsignedLongLong(value);
}

static PyObject *set_peer_access(hrpy_resource *self, PyObject *args) {
    hr_device *peer;
    bool is_allowed;
    hr_resource *resource =
        PyArg_ParseTuple(args, "O&O&", hrpy_read_device, &peer, hrpy_read_flag, &is_allowed)
            ? hr_resource_retain(hrpy_resource_handle(self))
            : NULL;
    if (!resource || HRPY_CALL_THEN(hr_resource_set_peer_access(resource, peer, is_allowed),
                                    hr_resource_release(resource)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

enum { HANDLE, DEVICE, IS_CLOSED, IS_STREAM_ORDERED, PEERS, COUNTS };

static PyObject *get(hrpy_resource *self, void *which) {
    if ((intptr_t)which == IS_CLOSED) return PyBool_FromLong(!self->handle);
    if ((intptr_t)which == HANDLE && !self->handle) return PyLong_FromLong(0);
    hr_resource *resource = hrpy_resource_handle(self);
    hr_memory_counts counts;
    if (!resource) return NULL;
    switch ((intptr_t)which) {
    case HANDLE: return PyLong_FromVoidPtr(hr_resource_native(resource));
    case DEVICE: return hrpy_device_object(hr_resource_device(resource));
    case PEERS: return PyLong_FromUnsignedLongLong(hr_resource_peers(resource));
    case IS_STREAM_ORDERED: return PyBool_FromLong(hr_resource_is_stream_ordered(resource));
    default:
        hr_resource_retain(resource);
        if (HRPY_CALL_THEN(hr_resource_get_counts(resource, &counts),
                           hr_resource_release(resource)) < 0)
            return NULL;
        return Py_BuildValue("kkkk", counts.used, counts.used_peak, counts.reserved,
                             counts.reserved_peak);
    }
}

static PyGetSetDef attributes[] = {
    HRPY_GET("_peers", PEERS, NULL),
    HRPY_GET("handle", HANDLE,
             "The CUmemoryPool as an integer, or 0 if it is no pool of the driver's."),
    HRPY_GET("_device", DEVICE, NULL),
    HRPY_GET("is_closed", IS_CLOSED, "Whether close() has been called."),
    HRPY_GET(
        "is_stream_ordered", IS_STREAM_ORDERED,
        "Whether it is a device pool. False where the device has none, and allocation blocks."),
    HRPY_GET("_counts", COUNTS, NULL),
    {0},
};

static PyMethodDef methods[] = {
    {"_read_setting", HRPY_METHOD(read_setting), METH_VARARGS, NULL},
    {"_set_peer_access", HRPY_METHOD(set_peer_access), METH_VARARGS, NULL},
    {"_open", HRPY_METHOD(open_method), METH_VARARGS, NULL},
    {"allocate", HRPY_METHOD(allocate), HRPY_FAST,
     "allocate($self, /, size, stream=None)\n--\n\nAllocate a Buffer, in the order of `stream`."},
    {"trim", HRPY_METHOD(trim), HRPY_FAST,
     "trim($self, /, keep=0, *, min_bytes_to_keep=None)\n--\n\nWait for pending frees, and give "
     "unused memory back, down to `keep` bytes."},
    {"close", HRPY_METHOD(close_resource), METH_NOARGS,
     "Let go of the resource. Its buffers stay valid."},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)PyType_GenericNew},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_resource_spec = {"headrace._core.Resource", sizeof(hrpy_resource), 0,
                                  HRPY_TYPE_FLAGS | Py_TPFLAGS_BASETYPE, slots};

PyObject *hrpy_buffer_from_handle(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                  PyObject *keywords) {
    static const hrpy_parameters parameters = {
        "from_handle", 2, 4, {"ptr", "size", "mr", "owner", "stream"}};
    enum { PTR, SIZE, RESOURCE, OWNER, STREAM };
    PyObject *values[5];
    void *address;
    size_t size;
    hr_device *device;
    hr_wrap_options options = {.size = sizeof options};
    /* Opening the current device starts the driver that can say what the address is. */
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        hrpy_to_address(values[PTR], "ptr", &address) < 0 ||
        hrpy_to_size(values[SIZE], "size", &size) < 0 || hrpy_to_device(NULL, &device) < 0)
        return NULL;
    if (values[RESOURCE] && values[OWNER])
        return PyErr_Format(PyExc_ValueError, "memory has an mr or an owner, not both");
    hrpy_hold hold = {.object = Py_XNewRef(values[OWNER])};
    if (values[RESOURCE])
        hold.callback = hrpy_helper("_memory", "Deallocator", "ONOO", values[RESOURCE],
                                    PyLong_FromVoidPtr(address), values[SIZE],
                                    values[STREAM] ? values[STREAM] : Py_None);
    PyObject *deallocator = Py_XNewRef(hold.callback);
    hr_buffer *buffer = NULL;
    if (PyErr_Occurred() ||
        (values[STREAM] && hrpy_to_stream(values[STREAM], &options.stream) < 0) ||
        hrpy_owner_from(&hold, &options.owner) < 0 ||
        HRPY_CALL(hr_buffer_wrap(address, size, &options, &buffer)) < 0)
        hrpy_owner_cancel(&options.owner);
    Py_CLEAR(hold.callback);
    hrpy_hold_end(&hold);
    hrpy_release_stream(options.stream);
    PyObject *made =
        buffer ? hrpy_buffer_object((PyTypeObject *)type, buffer, values[RESOURCE], values[OWNER])
               : NULL;
    if (made)
        ((hrpy_buffer *)made)->deallocator = deallocator;
    else
        Py_XDECREF(deallocator);
    return made;
}

static PyObject *register_array(PyObject *module, PyObject *object) {
    (void)module;
    hrpy_importer importer = {.is_unordered = true};
    hrpy_type_facts facts;
    hrpy_array array;
    hr_extent extent;
    hr_device *device;
    hr_owner owner = {0};
    hr_buffer *buffer = NULL;
    if (hrpy_to_device(NULL, &device) < 0 || hrpy_facts_of(Py_TYPE(object), &facts) < 0 ||
        hrpy_import(&importer, object, &facts, &array) < 0)
        return NULL;
    const hr_tensor *tensor = &array.tensor;
    if (hrpy_check(hr_tensor_measure(tensor, &extent)) == 0) {
        if (tensor->memory >= HR_MEMORY_MANAGED || (tensor->flags & HR_TENSOR_READ_ONLY) ||
            !extent.is_contiguous)
            PyErr_SetString(PyExc_ValueError,
                            "only a writable, C-contiguous array in host memory can be registered");
        else if (hrpy_owner_from(&array.hold, &owner) == 0 &&
                 HRPY_CALL(hr_buffer_register(device, (void *)extent.begin,
                                              extent.end - extent.begin, &owner, &buffer)) < 0)
            hrpy_owner_cancel(&owner);
    }
    hrpy_hold_end(&array.hold);
    return buffer ? hrpy_buffer_object(hrpy.buffer, buffer, NULL, object) : NULL;
}

/* With `earlier`, it grows that. */
static PyObject *allocate_virtual(PyObject *module, PyObject *args) {
    (void)module;
    hr_virtual_options o = {.size = sizeof o};
    PyTypeObject *type;
    PyObject *resource, *earlier;
    hr_device *device;
    hr_buffer *buffer = NULL, *old = NULL;
    size_t size;
    if (!PyArg_ParseTuple(args, "O!OOO&O&(ii)O&O&O&KO&O&", &PyType_Type, &type, &resource, &earlier,
                          hrpy_read_device, &device, hrpy_read_size, &size, &o.location.kind,
                          &o.location.index, hrpy_read_flag, &o.is_for_rdma, hrpy_read_flag,
                          &o.is_read_only, hrpy_read_flag, &o.is_read_only_to_peers, &o.peers,
                          hrpy_read_size, &o.alignment, hrpy_read_size, &o.hint) ||
        (earlier != Py_None && hrpy_to_buffer(earlier, &old) < 0) ||
        HRPY_CALL_THEN(old ? hr_buffer_grow(old, size, &buffer)
                           : hr_buffer_allocate_virtual(device, size, &o, &buffer),
                       hr_buffer_release(old)) < 0)
        return NULL;
    return hrpy_buffer_object(type, buffer, resource, NULL);
}

PyMethodDef hrpy_memory_functions[] = {
    {"allocate_virtual", allocate_virtual, METH_VARARGS, NULL},
    {"register", register_array, METH_O,
     "register(host_array, /)\n--\n\nPin an array's memory where it is, for as long as the "
     "returned Buffer lives."},
    {0},
};
