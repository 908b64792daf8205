/* A graph's handle, and its nodes. */
#include "classes/classes.h"

static PyObject *none_unless(int result) {
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

/* Takes the reference, whatever happens. */
static PyObject *wrap(PyTypeObject *type, hr_graph *graph) {
    hrpy_definition *self = (hrpy_definition *)type->tp_alloc(type, 0);
    if (self) hrpy_ties_begin(&self->ties, self);
    if (self)
        self->handle = graph;
    else
        HRPY_UNLOCKED(hr_graph_release(graph));
    return (PyObject *)self;
}

static PyObject *create(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    static const hrpy_parameters parameters = {"GraphDefinition", 0, 1, {"device"}};
    PyObject *given;
    hr_device *device;
    hr_graph *graph;
    if (hrpy_parse_tuple(&parameters, args, keywords, &given) < 0 ||
        hrpy_to_device(given, &device) < 0 || HRPY_CALL(hr_graph_create(device, &graph)) < 0)
        return NULL;
    return wrap(type, graph);
}

static int traverse(hrpy_definition *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->ties.knots);
    return 0;
}

static void dealloc(hrpy_definition *self) {
    PyObject_GC_UnTrack(self);
    hrpy_ties_end(&self->ties);
    HRPY_UNLOCKED(hr_graph_release(self->handle));
    hrpy_free((PyObject *)self);
}

static PyObject *body(hrpy_definition *self, PyObject *args) {
    hr_node *node;
    Py_ssize_t index;
    hr_graph *found;
    if (!PyArg_ParseTuple(args, "O&n", hrpy_read_handle, &node, &index)) return NULL;
    HRPY_UNLOCKED(found = hr_graph_retain(hr_node_body(node, (size_t)index)));
    return found ? wrap(Py_TYPE(self), found) : Py_NewRef(Py_None);
}

static hr_status list(hr_graph *graph, hr_node *node, bool are_later, hr_node **nodes,
                      size_t capacity, size_t *count) {
    if (!node) return hr_graph_get_nodes(graph, nodes, capacity, count);
    return (are_later ? hr_node_get_successors : hr_node_get_predecessors)(node, nodes, capacity,
                                                                           count);
}

static PyObject *list_nodes(hrpy_definition *self, PyObject *args) {
    hr_node *node = NULL, **nodes = NULL;
    int are_later = 0;
    size_t capacity = 0, count = 0;
    if (!PyArg_ParseTuple(args, "|O&p", hrpy_read_handle, &node, &are_later)) return NULL;
    int result;
    while ((result = HRPY_CALL(list(self->handle, node, are_later, nodes, capacity, &count))) ==
               0 &&
           count > capacity) {
        PyMem_Free((void *)nodes);
        capacity = count;
        nodes = (hr_node **)PyMem_Calloc(capacity, sizeof *nodes);
        if (!nodes) return PyErr_NoMemory();
    }
    PyObject *found = result < 0 ? NULL : PyList_New((Py_ssize_t)count);
    for (size_t i = 0; found && i < count && i < capacity; i++)
        if (PyList_SetItem(found, (Py_ssize_t)i, PyLong_FromVoidPtr(nodes[i])) < 0 ||
            PyErr_Occurred())
            Py_CLEAR(found);
    PyMem_Free((void *)nodes);
    return found;
}

static PyObject *create_condition(hrpy_definition *self, PyObject *given) {
    const uint32_t initial = given == Py_None ? 0 : (uint32_t)PyLong_AsUnsignedLong(given);
    hr_condition *condition;
    if (PyErr_Occurred() || HRPY_CALL(hr_graph_create_condition(
                                self->handle, given == Py_None ? NULL : &initial, &condition)) < 0)
        return NULL;
    return PyLong_FromVoidPtr(condition);
}

static PyObject *attach(hrpy_definition *self, PyObject *object) {
    hr_owner owner;
    if (hrpy_owner_of(object, &owner) < 0) return NULL;
    const int result = HRPY_CALL(hr_graph_attach(self->handle, &owner));
    if (result < 0) hrpy_owner_cancel(&owner);
    return none_unless(result);
}

static PyObject *print(hrpy_definition *self, PyObject *is_dot) {
    char *text;
    if (HRPY_CALL(hr_graph_print(self->handle, is_dot == Py_True ? HR_GRAPH_DOT : HR_GRAPH_OUTLINE,
                                 &text)) < 0)
        return NULL;
    PyObject *result = hrpy_text(text);
    free(text);
    return result;
}

static PyObject *print_native(hrpy_definition *self, PyObject *args) {
    const char *path;
    unsigned flags;
    if (!PyArg_ParseTuple(args, "yI", &path, &flags)) return NULL;
    return none_unless(HRPY_CALL(hr_graph_print_native(self->handle, path, flags)));
}

static PyObject *begin_capture(hrpy_definition *self, PyObject *args) {
    hr_capture_options options = {.size = sizeof options};
    PyObject *given;
    hr_stream *stream;
    if (!PyArg_ParseTuple(args, "Oip", &given, &options.mode, &options.infer_dependencies) ||
        hrpy_to_stream(given, &stream) < 0)
        return NULL;
    return none_unless(HRPY_CALL_THEN(hr_graph_begin_capture(self->handle, stream, &options),
                                      hr_stream_release(stream)));
}

static PyObject *end_capture(hrpy_definition *self, PyObject *unused) {
    (void)unused;
    return none_unless(HRPY_CALL(hr_graph_end_capture(self->handle)));
}

enum { HANDLE, ADDRESS, DEVICE, IS_VALID };

static PyObject *get(hrpy_definition *self, void *which) {
    void *native;
    switch ((intptr_t)which) {
    case ADDRESS: return PyLong_FromVoidPtr(self->handle);
    case DEVICE: return hrpy_device_object(hr_graph_device(self->handle));
    case IS_VALID: return PyBool_FromLong(hr_graph_is_valid(self->handle));
    default:
        return HRPY_CALL(hr_graph_native(self->handle, &native)) < 0 ? NULL
                                                                     : PyLong_FromVoidPtr(native);
    }
}

static PyGetSetDef attributes[] = {
    HRPY_GET("handle", HANDLE, "The native handle, as an integer."),
    HRPY_GET("_address", ADDRESS, NULL),
    HRPY_GET("device", DEVICE, "The device that it is for."),
    HRPY_GET("is_valid", IS_VALID, "False for a removed node's body, and after a broken capture."),
    {0},
};

static PyMethodDef methods[] = {
    {"attach", HRPY_METHOD(attach), METH_O,
     "attach($self, owner, /)\n--\n\nKeep an object alive as long as the graph, its executables "
     "and their launches."},
    {"_body", HRPY_METHOD(body), METH_VARARGS, NULL},
    {"_list", HRPY_METHOD(list_nodes), METH_VARARGS, NULL},
    {"_create_condition", HRPY_METHOD(create_condition), METH_O, NULL},
    {"_print", HRPY_METHOD(print), METH_O, NULL},
    {"_print_native", HRPY_METHOD(print_native), METH_VARARGS, NULL},
    {"_begin_capture", HRPY_METHOD(begin_capture), METH_VARARGS, NULL},
    {"_end_capture", HRPY_METHOD(end_capture), METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)create},        {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_traverse, (void *)traverse}, {Py_tp_getset, attributes},
    {Py_tp_methods, methods},           {0},
};

PyType_Spec hrpy_definition_spec = {"headrace.graph._native.Definition", sizeof(hrpy_definition), 0,
                                    HRPY_TYPE_FLAGS | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC,
                                    slots};

static PyObject *buffer_or_none(hr_buffer *buffer, PyObject *resource) {
    return buffer ? hrpy_buffer_object(hrpy.buffer, hr_buffer_retain(buffer), resource, NULL)
                  : Py_NewRef(Py_None);
}

/* In the order of _nodes.Facts. */
static PyObject *describe(PyObject *module, PyObject *args) {
    (void)module;
    hr_node_info it = {.size = sizeof it};
    hr_node *node;
    PyObject *resource = NULL;
    if (!PyArg_ParseTuple(args, "O&|O", hrpy_read_handle, &node, &resource) ||
        HRPY_CALL(hr_node_describe(node, &it)) < 0)
        return NULL;
    PyObject *callable = hrpy_host_callable(it.function, it.data);
    return Py_BuildValue(
        "i(III)(III)(III)IIN kkNN kkkkII ONk", it.kind, it.grid[0], it.grid[1], it.grid[2],
        it.block[0], it.block[1], it.block[2], it.cluster[0], it.cluster[1], it.cluster[2],
        it.shmem_size, it.is_cooperative,
        it.kernel ? hrpy_kernel_object(hr_kernel_retain(it.kernel)) : Py_NewRef(Py_None),
        (uintptr_t)it.target, (uintptr_t)it.source, buffer_or_none(it.target_buffer, resource),
        buffer_or_none(it.source_buffer, NULL), it.width, it.rows, it.slices, it.target_pitch,
        it.pattern, it.pattern_size, callable ? callable : Py_None,
        it.event ? hrpy_event_object(hr_event_retain(it.event)) : Py_NewRef(Py_None),
        (uintptr_t)it.condition);
}

static PyObject *link_nodes(PyObject *module, PyObject *args) {
    (void)module;
    hr_node *from, *to;
    int is_linked;
    if (!PyArg_ParseTuple(args, "O&O&p", hrpy_read_handle, &from, hrpy_read_handle, &to,
                          &is_linked))
        return NULL;
    return none_unless(HRPY_CALL((is_linked ? hr_node_connect : hr_node_disconnect)(from, to)));
}

static PyObject *remove_node(PyObject *module, PyObject *given) {
    (void)module;
    hr_node *node;
    return hrpy_read_handle(given, (void *)&node) ? none_unless(HRPY_CALL(hr_node_remove(node)))
                                                  : NULL;
}

static PyObject *node_handle(PyObject *module, PyObject *given) {
    (void)module;
    hr_node *node;
    if (!hrpy_read_handle(given, (void *)&node)) return NULL;
    return PyLong_FromVoidPtr(hr_node_is_valid(node) ? hr_node_native(node) : NULL);
}

static PyObject *condition_handle(PyObject *module, PyObject *given) {
    (void)module;
    hr_condition *condition;
    if (!hrpy_read_handle(given, (void *)&condition)) return NULL;
    return PyLong_FromUnsignedLong(hr_condition_native(condition));
}

static PyObject *count_memory(PyObject *module, PyObject *given) {
    (void)module;
    hr_device *device;
    hr_memory_counts counts;
    if (hrpy_to_device(given, &device) < 0 ||
        HRPY_CALL(hr_graph_memory_get_counts(device, &counts)) < 0)
        return NULL;
    return Py_BuildValue("kkkk", counts.used, counts.used_peak, counts.reserved,
                         counts.reserved_peak);
}

static PyObject *trim_memory(PyObject *module, PyObject *given) {
    (void)module;
    hr_device *device;
    if (hrpy_to_device(given, &device) < 0) return NULL;
    return none_unless(HRPY_CALL(hr_graph_memory_trim(device)));
}

PyMethodDef hrpy_node_functions[] = {
    {"describe", describe, METH_VARARGS, NULL},
    {"link", link_nodes, METH_VARARGS, NULL},
    {"remove", remove_node, METH_O, NULL},
    {"node_handle", node_handle, METH_O, NULL},
    {"condition_handle", condition_handle, METH_O, NULL},
    {"count_memory", count_memory, METH_O, NULL},
    {"trim_memory", trim_memory, METH_O, NULL},
    {0},
};
