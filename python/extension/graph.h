/* Graphs. headrace.graph has the classes; these are their handles, and the calls that must be fast.
 * A node or a condition is passed as its address, by an object that holds its graph. */
#ifndef HRPY_GRAPH_H
#define HRPY_GRAPH_H

#include "common.h"

/* graph_builder.c: what the rest of the extension needs to know. */

/* How many captures and calls are building a graph now. While there is one, any array that is an
 * argument is kept alive through a buffer, as its graph may be launched at any time. */
extern Py_ssize_t hrpy_graphs_under_way;

/* The builder of the enclosing `with` block, borrowed, or NULL. */
PyObject *hrpy_enclosing_builder(void);

/* A call's stream: the one given, else the enclosing builder, else NULL. */
static inline PyObject *hrpy_given_or_enclosing(PyObject *given) {
    return given || !hrpy_graphs_under_way ? given : hrpy_enclosing_builder();
}

/* The Stream of a GraphBuilder, borrowed; NULL, with no exception, for any other object. */
PyObject *hrpy_builder_stream(PyObject *object);

PyObject *hrpy_create_graph_builder(PyObject *self, PyObject *args, PyObject *keywords);

/* For the method tables of Device and Stream. */
#define HRPY_BUILDER_METHOD                                                                        \
    {"create_graph_builder", HRPY_METHOD(hrpy_create_graph_builder), METH_VARARGS | METH_KEYWORDS, \
     "create_graph_builder($self, /, *, infer_dependencies=False)\n--\n\nMake a GraphBuilder."}

/* Has add_graphs(module), which fills headrace.graph._native when that is first imported. */
extern PyMethodDef hrpy_graph_functions[];

/* What the graph files share. */

typedef struct hrpy_definition {
    PyObject_HEAD
    hr_graph *handle;
} hrpy_definition;

extern PyTypeObject *hrpy_definition_type;
extern PyType_Spec hrpy_definition_spec, hrpy_executable_spec;
extern PyMethodDef hrpy_node_functions[], hrpy_work_functions[];

/* For the O& format: any handle from its address, and the graph of a Definition. */
int hrpy_read_handle(PyObject *object, void *handle);
int hrpy_read_graph(PyObject *object, void *graph);

int hrpy_to_executable(PyObject *object, hr_executable **executable); /* a reference */

#endif
