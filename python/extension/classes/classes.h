/* The classes: their methods and type specs. */
#ifndef HRPY_CLASSES_CLASSES_H
#define HRPY_CLASSES_CLASSES_H

#include "queue/queue.h"

#define X(name) extern PyType_Spec hrpy_##name##_spec;
HRPY_TYPES(X)
#undef X

PyObject *hrpy_stream_create(hr_device *device, PyObject *foreign, PyObject *options);
/* `green` is the capsule of a context, or None. */
PyObject *hrpy_stream_in(hr_device *device, PyObject *green, PyObject *options);
int hrpy_add_default_streams(PyObject *module);
PyObject *hrpy_event_create(hr_device *device, PyObject *options);
PyObject *hrpy_buffer_from_handle(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                  PyObject *keywords);

/* The module's functions, from the file of their subject. */
extern PyMethodDef hrpy_launch_functions[], hrpy_code_functions[], hrpy_memory_functions[],
    hrpy_array_functions[], hrpy_race_functions[], hrpy_ipc_functions[], hrpy_collector_functions[],
    hrpy_tuning_functions[], hrpy_xla_functions[], hrpy_descriptor_functions[],
    hrpy_context_functions[];

PyObject *hrpy_create_graph_builder(PyObject *self, PyObject *args, PyObject *keywords);

/* For the method tables of Device and Stream. */
#define HRPY_BUILDER_METHOD                                                                        \
    {"create_graph_builder", HRPY_METHOD(hrpy_create_graph_builder), METH_VARARGS | METH_KEYWORDS, \
     "create_graph_builder($self, /, *, infer_dependencies=False)\n--\n\nMake a GraphBuilder."}

/* Has add_graphs(module), which fills headrace.graph._native when that is first imported. */
extern PyMethodDef hrpy_graph_functions[];

extern PyType_Spec hrpy_definition_spec, hrpy_executable_spec;
extern PyMethodDef hrpy_node_functions[], hrpy_work_functions[];

#endif
