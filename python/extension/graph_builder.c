/* Builders as streams, and making the module of graphs. */
#include "graph.h"

typedef struct builder_object {
    PyObject_HEAD
    PyObject *stream;
} builder_object;

Py_ssize_t hrpy_graphs_under_way;
PyTypeObject *hrpy_definition_type;
static PyTypeObject *builder_type;

/* A context variable. Its list has the builder until the block ends, even for a task that has
 * copied the context meanwhile. */
static PyObject *enclosing;

PyObject *hrpy_enclosing_builder(void) {
    PyObject *cell = NULL, *builder = NULL;
    if (PyContextVar_Get(enclosing, NULL, &cell) < 0) PyErr_Clear();
    if (cell && PyList_CheckExact(cell) && PyList_GET_SIZE(cell))
        builder = PyList_GET_ITEM(cell, 0);
    Py_XDECREF(cell);
    return builder;
}

PyObject *hrpy_builder_stream(PyObject *object) {
    if (!builder_type || !PyObject_TypeCheck(object, builder_type)) return NULL;
    PyObject *stream = ((builder_object *)object)->stream;
    return stream && Py_IS_TYPE(stream, hrpy.stream) ? stream : NULL;
}

PyObject *hrpy_create_graph_builder(PyObject *self, PyObject *args, PyObject *keywords) {
    static const hrpy_parameters parameters = {
        "create_graph_builder", 0, 0, {"infer_dependencies"}};
    PyObject *infers;
    if (hrpy_parse_tuple(&parameters, args, keywords, &infers) < 0) return NULL;
    return hrpy_helper("graph._builder", "create", "OO", self, infers ? infers : Py_False);
}

static void dealloc(builder_object *self) {
    Py_XDECREF(self->stream);
    hrpy_free((PyObject *)self);
}

static PyMemberDef members[] = {{"_stream", T_OBJECT, offsetof(builder_object, stream), 0, NULL},
                                {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)PyType_GenericNew},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_members, members},
    {0},
};

static PyType_Spec builder_spec = {"headrace.graph._native.Builder", sizeof(builder_object), 0,
                                   HRPY_TYPE_FLAGS | Py_TPFLAGS_BASETYPE, slots};

static PyObject *count_capture(PyObject *module, PyObject *has_begun) {
    (void)module;
    hrpy_graphs_under_way += has_begun == Py_True ? 1 : -1;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {{"count_capture", count_capture, METH_O, NULL}, {0}};

static PyObject *add_graphs(PyObject *core, PyObject *module) {
    (void)core;
    static PyTypeObject *executable_type;
    PyType_Spec *const specs[] = {&builder_spec, &hrpy_definition_spec, &hrpy_executable_spec};
    PyTypeObject **const types[] = {&builder_type, &hrpy_definition_type, &executable_type};
    PyMethodDef *const tables[] = {functions, hrpy_node_functions, hrpy_work_functions};
    for (size_t i = 0; i < HRPY_COUNT(specs); i++) {
        if (!*types[i]) *types[i] = (PyTypeObject *)PyType_FromSpec(specs[i]);
        if (!*types[i] || PyModule_AddType(module, *types[i]) < 0) return NULL;
    }
    for (size_t i = 0; i < HRPY_COUNT(tables); i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0) return NULL;
    if (!enclosing) enclosing = PyContextVar_New("headrace.graph.enclosing", NULL);
    if (PyModule_AddObjectRef(module, "enclosing", enclosing) < 0) return NULL;
    Py_RETURN_NONE;
}

PyMethodDef hrpy_graph_functions[] = {{"add_graphs", add_graphs, METH_O, NULL}, {0}};
