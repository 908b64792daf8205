/* An executable graph's handle. */
#include "classes/classes.h"

static PyObject *instantiate(PyTypeObject *type, PyObject *args) {
    hr_executable_options options = {.size = sizeof options};
    hr_graph *graph;
    if (!PyArg_ParseTuple(args, "O&I", hrpy_read_graph, &graph, &options.flags)) return NULL;
    hrpy_executable *self = (hrpy_executable *)type->tp_alloc(type, 0);
    if (self) hrpy_ties_begin(&self->ties, self);
    if (self && HRPY_CALL(hr_graph_instantiate(graph, &options, &self->handle)) < 0) Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *close_executable(hrpy_executable *self, PyObject *unused) {
    (void)unused;
    hr_executable *handle = self->calls ? NULL : self->handle;
    self->is_closed = true;
    if (handle) self->handle = NULL;
    if (handle) HRPY_UNLOCKED(hr_executable_release(handle));
    Py_RETURN_NONE;
}

static int traverse(hrpy_executable *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->ties.knots);
    return 0;
}

static void dealloc(hrpy_executable *self) {
    PyObject_GC_UnTrack(self);
    hrpy_ties_end(&self->ties);
    Py_DECREF(close_executable(self, NULL));
    hrpy_free((PyObject *)self);
}

static hr_status upload_with(hr_executable *executable, hr_stream *stream, void *const *currents) {
    (void)currents;
    return hr_executable_upload(executable, stream);
}

static inline PyObject *queue(hr_status (*call)(hr_executable *, hr_stream *, void *const *),
                              PyObject *object, PyObject *given) {
    hrpy_executable *self = (hrpy_executable *)object;
    hr_executable *executable = hrpy_executable_handle(object);
    hr_stream *stream;
    if (!executable) return NULL;
    self->calls++;
    const uint32_t libraries = hr_executable_libraries(executable);
    void *currents[HR_MAX_LIBRARIES] = {0};
    const bool is_queued =
        (!libraries ||
         hrpy_current_streams(libraries, hr_executable_device(executable), currents) == 0) &&
        hrpy_to_stream_or_default(given, hr_executable_device(executable), &stream) == 0 &&
        HRPY_CALL_THEN(call(executable, stream, libraries ? currents : NULL),
                       hr_stream_release(stream)) == 0;
    if (--self->calls == 0 && self->is_closed) Py_DECREF(close_executable(self, NULL));
    return is_queued ? Py_NewRef(Py_None) : NULL;
}

static HRPY_HOT PyObject *launch(PyObject *self, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords) {
    static const hrpy_parameters parameters = {"launch", 0, 1, {"stream"}};
    PyObject *stream;
    if (count == 1 && !keywords && args[0] != Py_None)
        stream = args[0];
    else if (hrpy_parse(&parameters, args, count, keywords, &stream) < 0)
        return NULL;
    return queue(hr_executable_launch_with, self, stream);
}

static PyObject *upload(PyObject *self, PyObject *const *args, Py_ssize_t count,
                        PyObject *keywords) {
    static const hrpy_parameters parameters = {"upload", 0, 1, {"stream"}};
    PyObject *stream;
    if (hrpy_parse(&parameters, args, count, keywords, &stream) < 0) return NULL;
    return queue(upload_with, self, stream);
}

static PyObject *update(PyObject *self, PyObject *given) {
    hr_executable *executable;
    hr_graph *graph;
    if (!hrpy_read_graph(given, (void *)&graph) || hrpy_to_executable(self, &executable) < 0 ||
        HRPY_CALL_THEN(hr_executable_update(executable, graph), hr_executable_release(executable)) <
            0)
        return NULL;
    Py_RETURN_NONE;
}

static PyObject *enabled(PyObject *self, PyObject *args) {
    hr_executable *executable;
    hr_node *node;
    int wanted = -1;
    bool is_enabled = false;
    if (!PyArg_ParseTuple(args, "O&|p", hrpy_read_handle, &node, &wanted) ||
        hrpy_to_executable(self, &executable) < 0 ||
        HRPY_CALL_THEN(wanted < 0 ? hr_executable_get_enabled(executable, node, &is_enabled)
                                  : hr_executable_set_enabled(executable, node, wanted),
                       hr_executable_release(executable)) < 0)
        return NULL;
    return PyBool_FromLong(wanted < 0 ? is_enabled : wanted);
}

enum { HANDLE, IS_CLOSED };

static PyObject *get(PyObject *self, void *which) {
    if ((intptr_t)which == IS_CLOSED) return PyBool_FromLong(((hrpy_executable *)self)->is_closed);
    const hr_executable *executable = hrpy_executable_handle(self);
    return executable ? PyLong_FromVoidPtr(hr_executable_native(executable)) : NULL;
}

static PyGetSetDef attributes[] = {
    HRPY_GET("handle", HANDLE, "The native handle, as an integer."),
    HRPY_GET("is_closed", IS_CLOSED, "Whether close() has been called."),
    {0},
};

static PyObject *adopt_subclass(PyObject *type, PyObject *unused);

static PyMethodDef methods[] = {
    {"launch", HRPY_METHOD(launch), HRPY_FAST,
     "launch($self, /, stream=None)\n--\n\nQueue the graph. It is ordered only with that stream."},
    {"upload", HRPY_METHOD(upload), HRPY_FAST,
     "upload($self, /, stream=None)\n--\n\nQueue the set-up that the first launch would do."},
    {"close", HRPY_METHOD(close_executable), METH_NOARGS,
     "close($self, /)\n--\n\nLet go of the graph. Its queued launches still run."},
    {"_instantiate", HRPY_METHOD(instantiate), METH_VARARGS | METH_CLASS, NULL},
    {"__init_subclass__", adopt_subclass, METH_NOARGS | METH_CLASS, NULL},
    {"_update", update, METH_O, NULL},
    {"_enabled", enabled, METH_VARARGS, NULL},
    {0},
};

/* The interpreter's quick way of calling a C method is only for the method's own exact type. */
static PyObject *adopt_subclass(PyObject *type, PyObject *unused) {
    (void)unused;
    PyObject *method = PyDescr_NewMethod((PyTypeObject *)type, &methods[0]);
    const int result = method ? PyObject_SetAttrString(type, methods[0].ml_name, method) : -1;
    Py_XDECREF(method);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static PyType_Slot slots[] = {
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_traverse, (void *)traverse},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_executable_spec = {
    "headrace.graph._native.Executable", sizeof(hrpy_executable), 0,
    HRPY_SEALED_TYPE_FLAGS | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC, slots};
