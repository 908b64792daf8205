/* Builders, definitions and executables as Python objects. */
#include "handles/handles.h"

Py_ssize_t hrpy_graphs_under_way, hrpy_batches_under_way;

PyTypeObject *hrpy_definition_type;

PyTypeObject *hrpy_builder_type;

/* A context variable. Its list has the builder until the block ends, even for a task that has
 * copied the context meanwhile. */
PyObject *hrpy_enclosing;

PyObject *hrpy_enclosing_builder(void) {
    PyObject *cell = NULL, *builder = NULL;
    if (PyContextVar_Get(hrpy_enclosing, NULL, &cell) < 0) PyErr_Clear();
    if (cell && PyList_CheckExact(cell) && PyList_GET_SIZE(cell))
        builder = PyList_GET_ITEM(cell, 0);
    Py_XDECREF(cell);
    return builder;
}

PyObject *hrpy_builder_stream(PyObject *object) {
    if (!hrpy_builder_type || !PyObject_TypeCheck(object, hrpy_builder_type)) return NULL;
    PyObject *stream = ((hrpy_builder *)object)->stream;
    return stream && Py_IS_TYPE(stream, hrpy.stream) ? stream : NULL;
}

int hrpy_read_handle(PyObject *object, void *handle) {
    return hrpy_to_address(object, "a handle", (void **)handle) == 0;
}

int hrpy_read_graph(PyObject *object, void *graph) {
    const bool is_graph = PyObject_TypeCheck(object, hrpy_definition_type);
    if (is_graph)
        *(hr_graph **)graph = ((hrpy_definition *)object)->handle;
    else
        PyErr_Format(PyExc_TypeError, "a GraphDefinition is needed, not %s",
                     Py_TYPE(object)->tp_name);
    return is_graph;
}

hr_executable *hrpy_executable_handle(PyObject *object) {
    const hrpy_executable *self = (hrpy_executable *)object;
    if (!self->is_closed) return self->handle;
    PyErr_SetString(PyExc_ValueError, "the graph has been closed");
    return NULL;
}

int hrpy_to_executable(PyObject *object, hr_executable **executable) {
    *executable = hr_executable_retain(hrpy_executable_handle(object));
    return *executable ? 0 : -1;
}

hrpy_ties *hrpy_handles;
