/* Builders as streams, and making the module of graphs. */
#include "classes/classes.h"

PyObject *hrpy_create_graph_builder(PyObject *self, PyObject *args, PyObject *keywords) {
    static const hrpy_parameters parameters = {
        "create_graph_builder", 0, 0, {"infer_dependencies"}};
    PyObject *infers;
    if (hrpy_parse_tuple(&parameters, args, keywords, &infers) < 0) return NULL;
    return hrpy_helper("graph._builder", "create", "OO", self, infers ? infers : Py_False);
}

static void dealloc(hrpy_builder *self) {
    Py_XDECREF(self->stream);
    hrpy_free((PyObject *)self);
}

static PyMemberDef members[] = {{"_stream", T_OBJECT, offsetof(hrpy_builder, stream), 0, NULL},
                                {0}};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)PyType_GenericNew},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_members, members},
    {0},
};

static PyType_Spec builder_spec = {"headrace.graph._native.Builder", sizeof(hrpy_builder), 0,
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
    PyTypeObject **const types[] = {&hrpy_builder_type, &hrpy_definition_type, &executable_type};
    PyMethodDef *const tables[] = {functions, hrpy_node_functions, hrpy_work_functions};
    for (size_t i = 0; i < HRPY_COUNT(specs); i++) {
        if (!*types[i]) *types[i] = (PyTypeObject *)PyType_FromSpec(specs[i]);
        if (!*types[i] || PyModule_AddType(module, *types[i]) < 0) return NULL;
    }
    for (size_t i = 0; i < HRPY_COUNT(tables); i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0) return NULL;
    Py_RETURN_NONE;
}

PyMethodDef hrpy_graph_functions[] = {{"add_graphs", add_graphs, METH_O, NULL}, {0}};
