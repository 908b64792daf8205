#include "classes/classes.h"

static void dealloc(hrpy_kernel *self) {
    if (self->weak) PyObject_ClearWeakRefs((PyObject *)self);
    HRPY_UNLOCKED(hr_kernel_release(self->handle));
    Py_XDECREF(self->module);
    hrpy_call_plan_free(self->plan);
    hrpy_free((PyObject *)self);
}

static PyObject *reduce(hrpy_kernel *self, PyObject *unused) {
    (void)unused;
    PyObject *module = self->module
                           ? Py_NewRef(self->module)
                           : hrpy_module_object(hr_module_retain(hr_kernel_module(self->handle)));
    return hrpy_reduce_to("kernel", Py_BuildValue("Nsz", module, hr_kernel_name(self->handle),
                                                  hr_kernel_declared_signature(self->handle)));
}

/* For "O&": a Device, or None for the one that the kernel was compiled for. */
static int optional_device(PyObject *object, void *device) {
    *(hr_device **)device = NULL;
    return object == Py_None || hrpy_to_device(object, (hr_device **)device) == 0;
}

static PyObject *read_attribute(hrpy_kernel *self, PyObject *args) {
    const char *name;
    hr_device *device;
    int value;
    if (!PyArg_ParseTuple(args, "sO&", &name, optional_device, &device) ||
        HRPY_CALL(hr_kernel_get_attribute(self->handle, device, name, &value)) < 0)
        return NULL;
    return PyLong_FromLong(value);
}

static PyObject *max_active_blocks(hrpy_kernel *self, PyObject *args) {
    int block_size, blocks;
    size_t shared;
    if (!PyArg_ParseTuple(args, "iO&", &block_size, hrpy_read_size, &shared) ||
        HRPY_CALL(hr_kernel_max_active_blocks(self->handle, NULL, block_size, shared, &blocks)) < 0)
        return NULL;
    return PyLong_FromLong(blocks);
}

static PyObject *best_block_size(hrpy_kernel *self, PyObject *args) {
    int limit, grid, block;
    size_t shared;
    if (!PyArg_ParseTuple(args, "O&i", hrpy_read_size, &shared, &limit) ||
        HRPY_CALL(hr_kernel_best_block_size(self->handle, NULL, shared, limit, &grid, &block)) < 0)
        return NULL;
    return Py_BuildValue("ii", grid, block);
}

static PyObject *best_block_size_by(hrpy_kernel *self, PyObject *args) {
    int limit, grid, block;
    size_t address;
    if (!PyArg_ParseTuple(args, "O&i", hrpy_read_size, &address, &limit) ||
        HRPY_CALL(hr_kernel_best_block_size_by(self->handle, NULL, (size_t (*)(int))address, limit,
                                               &grid, &block)) < 0)
        return NULL;
    return Py_BuildValue("ii", grid, block);
}

static PyObject *from_handle(PyObject *unused, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    (void)unused;
    static const hrpy_parameters parameters = {"from_handle", 1, 2, {"handle", "mod", "signature"}};
    PyObject *values[3];
    void *native;
    hr_device *device;
    hr_owner owner = {0};
    hr_kernel *kernel = NULL;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        hrpy_to_address(values[0], "a kernel's handle", &native) < 0)
        return NULL;
    PyObject *own = values[1] && !values[2] ? hrpy_helper("_kernel", "find_by_handle", "ON",
                                                          values[1], PyLong_FromVoidPtr(native))
                                            : Py_NewRef(Py_None);
    if (own != Py_None) return own;
    Py_DECREF(own);
    const char *signature = values[2] ? hrpy_to_text(values[2], "a signature") : NULL;
    if (PyErr_Occurred() || hrpy_to_device(NULL, &device) < 0 ||
        (values[1] && hrpy_owner_of(values[1], &owner) < 0))
        return NULL;
    if (HRPY_CALL(hr_kernel_wrap(device, native, signature, &owner, &kernel)) == 0)
        return hrpy_kernel_object(kernel);
    hrpy_owner_cancel(&owner);
    return NULL;
}

/* Two are equal if they are the same code, and check calls in the same way. */
static PyObject *compare(hrpy_kernel *self, PyObject *object, int operation) {
    if ((operation != Py_EQ && operation != Py_NE) || !Py_IS_TYPE(object, hrpy.kernel))
        Py_RETURN_NOTIMPLEMENTED;
    const hr_kernel *other = ((hrpy_kernel *)object)->handle;
    const bool is_same = hr_kernel_module(self->handle) == hr_kernel_module(other) &&
                         strcmp(hr_kernel_signature(self->handle), hr_kernel_signature(other)) == 0;
    return PyBool_FromLong(is_same == (operation == Py_EQ));
}

static Py_hash_t hash(hrpy_kernel *self) {
    uintptr_t mixed = (uintptr_t)hr_kernel_module(self->handle);
    for (const char *at = hr_kernel_name(self->handle); *at; at++)
        mixed = mixed * 31 + (unsigned char)*at;
    return (Py_hash_t)(mixed >> 1);
}

static PyObject *available_shmem(hrpy_kernel *self, PyObject *args) {
    int blocks, block_size;
    size_t shared;
    if (!PyArg_ParseTuple(args, "ii", &blocks, &block_size) ||
        HRPY_CALL(hr_kernel_available_shmem(self->handle, NULL, blocks, block_size, &shared)) < 0)
        return NULL;
    return PyLong_FromSize_t(shared);
}

static PyObject *ask_of_clusters(hrpy_kernel *self, PyObject *args) {
    hrpy_config *given;
    hr_device *device;
    int wants_count, answer;
    if (!PyArg_ParseTuple(args, "O!O&p", hrpy.config, &given, optional_device, &device,
                          &wants_count))
        return NULL;
    const hr_launch_config config = given->config;
    if (HRPY_CALL((wants_count ? hr_kernel_max_active_clusters : hr_kernel_max_cluster_size)(
            self->handle, device, &config, &answer)) < 0)
        return NULL;
    return PyLong_FromLong(answer);
}

static PyObject *list_parameters(const hr_kernel *kernel) {
    PyObject *list = PyList_New(0);
    size_t offset, size;
    for (size_t i = 0; list && hr_kernel_parameter(kernel, i, &offset, &size); i++) {
        PyObject *item =
            hrpy_helper("_kernel", "ParamInfo", "nn", (Py_ssize_t)offset, (Py_ssize_t)size);
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

static PyObject *describe_parameters(const hr_kernel *kernel) {
    PyObject *list = PyList_New(0);
    hr_parameter_info info;
    for (size_t i = 0; list && hr_kernel_describe_parameter(kernel, i, &info); i++) {
        const hr_dtype_label lane = hr_dtype_name(HR_DTYPE(info.dtype.code, info.dtype.bits));
        PyObject *item =
            hrpy_helper("_kernel", "describe_parameter", "zszii", info.name, info.type,
                        info.dtype.bits ? lane.text : NULL, info.access, info.is_written);
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    if (list) Py_SETREF(list, PyList_AsTuple(list));
    return list;
}

static PyObject *parameters_for(hrpy_kernel *self, PyObject *const *objects, Py_ssize_t count) {
    hrpy_arguments arguments;
    hr_kernel *instance = NULL;
    if (hrpy_arguments_begin(&arguments, hr_kernel_name(self->handle), self->handle, objects,
                             (size_t)count, NULL) < 0)
        return NULL;
    const int result = HRPY_CALL(hr_kernel_instance(
        self->handle, hr_args_make(arguments.items, arguments.count), &instance));
    hrpy_arguments_end(&arguments);
    return result < 0 ? NULL : describe_parameters(instance);
}

/* The module's digest; its address if it has variables, and else 0; and whether it has state. */
static PyObject *identify(hrpy_kernel *self) {
    hr_module *module = hr_kernel_module(self->handle);
    hr_module_identity identity;
    if (HRPY_CALL(hr_module_identify(module, &identity)) < 0) return NULL;
    return Py_BuildValue("sNN", identity.digest,
                         PyLong_FromVoidPtr(identity.has_variables ? module : NULL),
                         PyBool_FromLong(identity.has_state));
}

enum {
    NAME,
    SIGNATURE,
    COUNT,
    LAYOUT,
    PARAMETERS,
    ATTRIBUTES,
    OCCUPANCY,
    IDENTITY,
    IS_TEMPLATE,
    TORCH_OP,
    HANDLE
};

static PyObject *get(hrpy_kernel *self, void *which) {
    size_t count = 0;
    void *native;
    switch ((intptr_t)which) {
    case NAME: return hrpy_text(hr_kernel_name(self->handle));
    case SIGNATURE: return hrpy_text(hr_kernel_signature(self->handle));
    case COUNT:
        while (hr_kernel_describe_parameter(self->handle, count, &(hr_parameter_info){0}))
            count++;
        return PyLong_FromSize_t(count);
    case LAYOUT: return list_parameters(self->handle);
    case PARAMETERS: return describe_parameters(self->handle);
    case ATTRIBUTES: return hrpy_helper("_kernel", "KernelAttributes", "O", self);
    case OCCUPANCY: return hrpy_helper("_kernel", "KernelOccupancy", "O", self);
    case TORCH_OP: return hrpy_helper("torch", "op", "O", self);
    case IS_TEMPLATE: return PyBool_FromLong(hr_kernel_is_template(self->handle));
    case IDENTITY: return identify(self);
    default:
        return HRPY_CALL(hr_kernel_native_kernel(self->handle, NULL, &native)) < 0
                   ? NULL
                   : PyLong_FromVoidPtr(native);
    }
}

static PyObject *represent(hrpy_kernel *self) {
    return PyUnicode_FromFormat("<Kernel %s>", hr_kernel_signature(self->handle));
}

static PyGetSetDef attributes[] = {
    HRPY_GET("name", NAME, "The name that it was asked for by."),
    HRPY_GET("signature", SIGNATURE, "Its declaration: 'saxpy(float, const float*, float*, int)'."),
    HRPY_GET("num_arguments", COUNT, "How many arguments it takes."),
    HRPY_GET("parameters", PARAMETERS, "The name, type, dtype and access of each parameter."),
    HRPY_GET("arguments_info", LAYOUT, "The offset and size of each parameter."),
    HRPY_GET("attributes", ATTRIBUTES, "What it needs of the device, such as .num_regs."),
    HRPY_GET("occupancy", OCCUPANCY, "How well a launch of it fills the device."),
    HRPY_GET("_identity", IDENTITY, NULL),
    HRPY_GET("_is_template", IS_TEMPLATE, NULL),
    HRPY_GET("_torch_op", TORCH_OP, NULL),
    HRPY_GET("handle", HANDLE, "The CUkernel, as an integer."),
    {0},
};

static PyMethodDef methods[] = {
    {"__reduce__", HRPY_METHOD(reduce), METH_NOARGS, NULL},
    {"_parameters_for", HRPY_METHOD(parameters_for), METH_FASTCALL, NULL},
    {"_read_attribute", HRPY_METHOD(read_attribute), METH_VARARGS, NULL},
    {"_max_active_blocks", HRPY_METHOD(max_active_blocks), METH_VARARGS, NULL},
    {"_best_block_size", HRPY_METHOD(best_block_size), METH_VARARGS, NULL},
    {"_best_block_size_by", HRPY_METHOD(best_block_size_by), METH_VARARGS, NULL},
    {"from_handle", HRPY_METHOD(from_handle), HRPY_FAST | METH_STATIC,
     "from_handle(handle, mod=None, *, signature=None)\n--\n\nBorrow a CUkernel. `mod` is kept "
     "alive with it, and `signature` declares its parameters."},
    {"_available_shmem", HRPY_METHOD(available_shmem), METH_VARARGS, NULL},
    {"_ask_of_clusters", HRPY_METHOD(ask_of_clusters), METH_VARARGS, NULL},
    {0},
};

static PyMemberDef members[] = {
    HRPY_WEAK_MEMBER(hrpy_kernel),
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(hrpy_kernel, vectorcall), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_doc,
     "A kernel. Call it as `kernel(*args, threads=n)` or `kernel(*args, grid=, block=)`, with "
     "stream= "
     "and any other setting of LaunchConfig. An argument can also be passed by its name."},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_call, (void *)PyVectorcall_Call},
    {Py_tp_repr, (void *)represent},
    {Py_tp_richcompare, (void *)compare},
    {Py_tp_hash, (void *)hash},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec hrpy_kernel_spec = {"headrace.Kernel", sizeof(hrpy_kernel), 0,
                                HRPY_SEALED_TYPE_FLAGS | Py_TPFLAGS_HAVE_VECTORCALL, slots};
