#include "classes/classes.h"

static PyObject *device_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)type;
    static const hrpy_parameters parameters = {"Device", 0, 1, {"device_id"}};
    PyObject *which;
    hr_device *device;
    if (hrpy_parse_tuple(&parameters, args, keywords, &which) < 0 ||
        hrpy_to_device(which, &device) < 0)
        return NULL;
    return hrpy_device_object(device);
}

static PyObject *get_all_devices(PyObject *type, PyObject *unused) {
    (void)unused;
    int count;
    if (HRPY_CALL(hr_device_count(&count)) < 0) return NULL;
    PyObject *all = PyTuple_New(count);
    for (int i = 0; all && i < count; i++) {
        PyObject *device = PyObject_CallFunction(type, "i", i);
        if (device)
            PyTuple_SET_ITEM(all, i, device);
        else
            Py_CLEAR(all);
    }
    return all;
}

static PyObject *choose(hrpy_device *self, PyObject *unused) {
    (void)unused;
    hrpy_knows_of_cpu |= hr_device_is_cpu(self->handle);
    return HRPY_CALL(hr_device_set_current(self->handle)) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *set_current(hrpy_device *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    static const hrpy_parameters parameters = {"set_current", 0, 1, {"ctx"}};
    PyObject *context;
    if (hrpy_parse(&parameters, args, count, keywords, &context) < 0) return NULL;
    return context || hrpy_uses_contexts
               ? hrpy_helper("_contexts", "set_current", "OO", self, context ? context : Py_None)
               : choose(self, NULL);
}

static PyObject *sync_device(hrpy_device *self, PyObject *unused) {
    (void)unused;
    return HRPY_CALL(hr_device_sync(self->handle, HR_FOREVER)) < 0 ? NULL : hrpy_finish_sync(NULL);
}

static PyObject *create_stream(hrpy_device *self, PyObject *const *args, Py_ssize_t count,
                               PyObject *keywords) {
    static const hrpy_parameters parameters = {"create_stream", 0, 2, {"obj", "options"}};
    PyObject *values[2];
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0) return NULL;
    return hrpy_stream_create(self->handle, values[0], values[1]);
}

static PyObject *create_event(hrpy_device *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
    static const hrpy_parameters parameters = {"create_event", 0, 1, {"options"}};
    PyObject *options;
    if (hrpy_parse(&parameters, args, count, keywords, &options) < 0) return NULL;
    return hrpy_event_create(self->handle, options);
}

static PyObject *get_memory_resource(hrpy_device *self, void *unused) {
    (void)unused;
    if (!self->resource) {
        PyObject *made = hrpy_helper("_memory", "DeviceMemoryResource", "O", self);
        if (!made) return NULL;
        Py_XSETREF(self->resource, made);
    }
    return Py_NewRef(self->resource);
}

static int set_memory_resource(hrpy_device *self, PyObject *resource, void *unused) {
    (void)unused;
    PyObject *checked =
        hrpy_helper("_memory", "check_resource", "O", resource ? resource : Py_None);
    if (!checked) return -1;
    Py_XSETREF(self->resource, checked);
    return 0;
}

static PyObject *get_default_stream(hrpy_device *self, void *unused) {
    (void)unused;
    if (!self->default_stream)
        self->default_stream =
            hrpy_stream_object(hr_stream_retain(hr_device_default_stream(self->handle)));
    return Py_XNewRef(self->default_stream);
}

static PyObject *allocate(hrpy_device *self, PyObject *const *args, Py_ssize_t count,
                          PyObject *keywords) {
    static const hrpy_parameters parameters = {"allocate", 1, 2, {"size", "stream"}};
    PyObject *values[2];
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0) return NULL;
    PyObject *resource = get_memory_resource(self, NULL);
    PyObject *buffer =
        resource ? hrpy_allocate(resource, values[0], values[1], self->handle) : NULL;
    Py_XDECREF(resource);
    return buffer;
}

static PyObject *can_access_peer(hrpy_device *self, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords) {
    static const hrpy_parameters parameters = {"can_access_peer", 1, 1, {"peer"}};
    PyObject *peer;
    if (hrpy_parse(&parameters, args, count, keywords, &peer) < 0) return NULL;
    hr_device *other;
    bool can;
    if (hrpy_to_device(peer, &other) < 0 ||
        HRPY_CALL(hr_device_can_access_peer(self->handle, other, &can)) < 0)
        return NULL;
    return PyBool_FromLong(can);
}

static PyObject *read_property(hrpy_device *self, PyObject *key) {
    const char *name = hrpy_to_text(key, "a property's name");
    int value;
    bool is_flag = false;
    if (!name || HRPY_CALL(hr_device_get_property(self->handle, name, &value)) < 0) return NULL;
    for (size_t i = 0; strcmp(hr_device_property_name(i, &is_flag), name) != 0; i++) {
    }
    return is_flag ? PyBool_FromLong(value) : PyLong_FromLong(value);
}

static PyObject *list_properties(PyObject *self, PyObject *unused) {
    (void)self, (void)unused;
    PyObject *names = PyList_New(0);
    for (size_t i = 0; names && hr_device_property_name(i, NULL); i++) {
        PyObject *text = hrpy_text(hr_device_property_name(i, NULL));
        if (!text || PyList_Append(names, text) < 0) Py_CLEAR(names);
        Py_XDECREF(text);
    }
    return names;
}

static PyObject *read_limit(hrpy_device *self, PyObject *args) {
    int limit;
    size_t bytes;
    if (!PyArg_ParseTuple(args, "i", &limit) ||
        HRPY_CALL(hr_device_get_limit(self->handle, (hr_limit)limit, &bytes)) < 0)
        return NULL;
    return PyLong_FromSize_t(bytes);
}

static PyObject *write_limit(hrpy_device *self, PyObject *args) {
    int limit;
    PyObject *size;
    size_t bytes;
    if (!PyArg_ParseTuple(args, "iO", &limit, &size) || hrpy_to_size(size, "a limit", &bytes) < 0 ||
        HRPY_CALL(hr_device_set_limit(self->handle, (hr_limit)limit, bytes)) < 0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *name_to_open(const hrpy_device *self) {
    if (hr_device_is_cpu(self->handle)) return hrpy_text("cpu");
    return PyUnicode_FromFormat("cuda:%d", hr_device_index(self->handle));
}

static PyObject *reduce(hrpy_device *self, PyObject *unused) {
    (void)unused;
    return Py_BuildValue("O(N)", hrpy.device, name_to_open(self));
}

static PyObject *represent(hrpy_device *self) {
    PyObject *name = name_to_open(self);
    PyObject *text =
        name ? PyUnicode_FromFormat("<Device %U (%s)>", name, hr_device_name(self->handle)) : NULL;
    Py_XDECREF(name);
    return text;
}

static PyObject *get_index(hrpy_device *self) {
    return PyLong_FromLong(hr_device_index(self->handle));
}

enum {
    INDEX,
    IS_CPU,
    NAME,
    UUID,
    PCI_BUS_ID,
    ARCH,
    CAPABILITY,
    LIMITS,
    CONTEXT,
    RESOURCES,
    DRIVER,
    PROPERTIES
};

static PyObject *get(hrpy_device *self, void *which) {
    const int arch = hr_device_arch(self->handle);
    switch ((intptr_t)which) {
    case INDEX: return get_index(self);
    case IS_CPU: return PyBool_FromLong(hr_device_is_cpu(self->handle));
    case NAME: return hrpy_text(hr_device_name(self->handle));
    case UUID: return hrpy_text(hr_device_uuid(self->handle));
    case PCI_BUS_ID: return hrpy_text(hr_device_pci_bus_id(self->handle));
    case ARCH: return PyUnicode_FromFormat("%d", arch);
    case CAPABILITY:
        return hrpy_helper("_properties", "ComputeCapability", "ii", arch / 10, arch % 10);
    case CONTEXT: return hrpy_helper("_contexts", "current", "O", self);
    case RESOURCES: return hrpy_helper("_contexts", "resources_of_device", "O", self);
    case DRIVER: return PyLong_FromLong(hr_device_driver_version(self->handle));
    case LIMITS: return hrpy_helper("_properties", "DeviceLimits", "O", self);
    default: return hrpy_helper("_properties", "DeviceProperties", "O", self);
    }
}

static PyGetSetDef attributes[] = {
    HRPY_GET("context", CONTEXT,
             "The thread's current context on it: a green one, or else the primary one."),
    HRPY_GET("resources", RESOURCES, "Its SMs and work queues, of which green contexts are made."),
    HRPY_GET("_driver_version", DRIVER, NULL),
    HRPY_GET("device_id", INDEX, "The device's index among its kind."),
    HRPY_GET("is_cpu", IS_CPU, "Whether this is the CPU device."),
    HRPY_GET("name", NAME, "The product's name."),
    HRPY_GET("uuid", UUID, "The device's UUID."),
    HRPY_GET("pci_bus_id", PCI_BUS_ID, "The device's PCI address."),
    HRPY_GET("arch", ARCH, "'90' for sm_90."),
    HRPY_GET("compute_capability", CAPABILITY, "The architecture, as (major, minor)."),
    HRPY_GET("properties", PROPERTIES, "The driver's attributes, such as .warp_size."),
    HRPY_GET("limits", LIMITS,
             "The .stack_size, .heap_size and .printf_size of kernels, which can be set."),
    {"default_stream", (getter)get_default_stream, NULL, "CUDA's legacy default stream.", NULL},
    {"memory_resource", (getter)get_memory_resource, (setter)set_memory_resource,
     "What allocate() and empty() use.", NULL},
    {0},
};

HRPY_IN_PYTHON("_contexts", create_context)
HRPY_IN_PYTHON("texture", create_opaque_array)
HRPY_IN_PYTHON("texture", create_mipmapped_array)
HRPY_IN_PYTHON("texture", create_texture_object)
HRPY_IN_PYTHON("texture", create_surface_object)

static PyMethodDef methods[] = {
    HRPY_FORWARDED(create_opaque_array, "create_opaque_array($self, /, options)\n--\n\nMake an "
                                        "OpaqueArray, for textures and surfaces."),
    HRPY_FORWARDED(create_mipmapped_array,
                   "create_mipmapped_array($self, /, options)\n--\n\nMake a MipmappedArray."),
    HRPY_FORWARDED(
        create_texture_object,
        "create_texture_object($self, /, *, resource, options=None)\n--\n\nMake a TextureObject."),
    HRPY_FORWARDED(create_surface_object,
                   "create_surface_object($self, /, *, resource)\n--\n\nMake a SurfaceObject."),
    {"get_all_devices", get_all_devices, METH_NOARGS | METH_CLASS,
     "Every device of the default kind."},
    {"_choose", HRPY_METHOD(choose), METH_NOARGS, NULL},
    {"set_current", HRPY_METHOD(set_current), HRPY_FAST,
     "set_current($self, /, ctx=None)\n--\n\nMake this the thread's current device. Given one of "
     "its contexts, also make that current, and return the one that was."},
    HRPY_FORWARDED(create_context, "create_context($self, /, options=None)\n--\n\nMake a green "
                                   "context, whose streams have their own SMs."),
    {"sync", HRPY_METHOD(sync_device), METH_NOARGS, "Wait for all work on the device."},
    {"create_stream", HRPY_METHOD(create_stream), HRPY_FAST,
     "create_stream($self, /, obj=None, options=None)\n--\n\nMake a stream, or borrow one that has "
     "__cuda_stream__."},
    HRPY_BUILDER_METHOD,
    {"create_event", HRPY_METHOD(create_event), HRPY_FAST,
     "create_event($self, /, options=None)\n--\n\nMake an event."},
    {"allocate", HRPY_METHOD(allocate), HRPY_FAST,
     "allocate($self, /, size, stream=None)\n--\n\nAllocate a Buffer from memory_resource."},
    {"can_access_peer", HRPY_METHOD(can_access_peer), HRPY_FAST,
     "can_access_peer($self, /, peer)\n--\n\nWhether this GPU could map the other's memory."},
    {"_read_property", HRPY_METHOD(read_property), METH_O, NULL},
    {"_read_limit", HRPY_METHOD(read_limit), METH_VARARGS, NULL},
    {"_write_limit", HRPY_METHOD(write_limit), METH_VARARGS, NULL},
    {"_list_properties", list_properties, METH_NOARGS, NULL},
    {"__reduce__", HRPY_METHOD(reduce), METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {HRPY_WEAK_MEMBER(hrpy_device), {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "Device(device_id=None)\n--\n\nA GPU, or the CPU device: the current one, or by "
                "index, or 'cpu' or 'cuda:N'."},
    {Py_tp_new, (void *)device_new},
    {Py_tp_repr, (void *)represent},
    {Py_nb_int, (void *)get_index},
    {Py_tp_members, members},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_device_spec = {"headrace.Device", sizeof(hrpy_device), 0, HRPY_TYPE_FLAGS, slots};
