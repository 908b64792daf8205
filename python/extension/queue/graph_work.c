/* Work, as (kind, arrays, detail), and the four places where it can be put. */
#include "queue/queue.h"

/* Which of these are set says what is to be done. The stream and the executable are references. */
typedef struct destination {
    hr_graph *graph;
    hr_node **after;
    size_t count;
    hr_stream *stream;
    hr_executable *executable;
    hr_node *node; /* to update, or that was added */
} destination;

static hr_status put_unlocked(destination *to, const hr_work *work) {
    if (to->graph) return hr_graph_add(to->graph, work, to->after, to->count, &to->node);
    if (to->stream) return hr_capture_add(to->stream, work, &to->node);
    if (to->executable) return hr_executable_update_node(to->executable, to->node, work);
    return hr_node_update(to->node, work);
}

static int read_kernel(PyObject *detail, hr_work *work) {
    PyObject *kernel, *config;
    if (!PyArg_ParseTuple(detail, "OO", &config, &kernel)) return -1;
    if (!PyObject_TypeCheck(config, hrpy.config) ||
        (kernel != Py_Ellipsis && !Py_IS_TYPE(kernel, hrpy.kernel))) {
        PyErr_SetString(PyExc_TypeError, "a kernel node takes a LaunchConfig, a Kernel, and then "
                                         "the kernel's arguments");
        return -1;
    }
    work->config = &((hrpy_config *)config)->config;
    work->kernel = kernel == Py_Ellipsis ? NULL : ((hrpy_kernel *)kernel)->handle;
    return 0;
}

static int read_host(PyObject *detail, hr_work *work) {
    PyObject *function, *data;
    hrpy_host_function host;
    if (!PyArg_ParseTuple(detail, "OO", &function, &data) ||
        hrpy_to_host_function(function, data == Py_None ? NULL : data, &host) < 0)
        return -1;
    work->function = host.function;
    work->data = host.data;
    work->owner = host.owner;
    return 0;
}

/* The work takes references to an event and a buffer, and has an owner to cancel. */
static int read_detail(PyObject *detail, hr_work *work) {
    switch (work->kind) {
    case HR_NODE_EMPTY:
    case HR_NODE_COPY: return 0;
    case HR_NODE_KERNEL: return read_kernel(detail, work);
    case HR_NODE_FILL: return hrpy_to_size(detail, "value", &work->pattern);
    case HR_NODE_HOST: return read_host(detail, work);
    case HR_NODE_RECORD:
    case HR_NODE_WAIT: return hrpy_to_event(detail, &work->event);
    case HR_NODE_CHILD: return hrpy_read_graph(detail, (void *)&work->child) - 1;
    case HR_NODE_ALLOCATE: return hrpy_to_size(detail, "size", &work->allocation_size);
    case HR_NODE_FREE: return hrpy_to_buffer(detail, &work->buffer);
    default:
        return PyArg_ParseTuple(detail, "O&k", hrpy_read_handle, &work->condition,
                                &work->branch_count) -
               1;
    }
}

/* Unless it fails, the arguments are released and ended as any others are. */
static int read_arrays(hrpy_arguments *arguments, const char *callee, hr_kernel *kernel,
                       PyObject *objects) {
    PyObject *const *items = &PyTuple_GET_ITEM(objects, 0);
    hrpy_graphs_under_way++;
    const int result = hrpy_arguments_begin(arguments, callee, kernel, items,
                                            (size_t)PyTuple_GET_SIZE(objects), NULL);
    hrpy_graphs_under_way--;
    for (size_t i = 0; result == 0 && !kernel && i < arguments->count; i++) {
        if (arguments->items[i].kind == HR_ARG_TENSOR) continue;
        PyErr_Format(PyExc_TypeError, "%s needs an array, not %s", callee,
                     Py_TYPE(items[i])->tp_name);
        HRPY_UNLOCKED(hrpy_arguments_release(arguments));
        hrpy_arguments_end(arguments);
        return -1;
    }
    return result;
}

static int put_with_arrays(destination *to, hr_work *work, PyObject *objects) {
    hrpy_arguments arguments;
    const char *callee = work->kernel                 ? hr_kernel_name(work->kernel)
                         : work->kind == HR_NODE_COPY ? "memcpy"
                                                      : "memset";
    if (read_arrays(&arguments, callee, work->kernel, objects) < 0) return -1;
    work->args = hr_args_make(arguments.items, arguments.count);
    if (arguments.count > 0) work->target = arguments.items[0].as.tensor;
    if (arguments.count > 1) work->source = arguments.items[1].as.tensor;
    const int result = HRPY_CALL_THEN(put_unlocked(to, work), hrpy_arguments_release(&arguments));
    hrpy_arguments_end(&arguments);
    return result;
}

/* Gives the node, and lets go of the destination. */
static PyObject *put(destination *to, PyObject *given) {
    hr_work work = {.size = sizeof work};
    PyObject *objects, *detail;
    const bool is_put =
        PyArg_ParseTuple(given, "iO!O", &work.kind, &PyTuple_Type, &objects, &detail) &&
        read_detail(detail, &work) == 0 && put_with_arrays(to, &work, objects) == 0;
    if (!is_put) hrpy_owner_cancel(&work.owner);
    if (work.event || work.buffer || to->stream || to->executable)
        HRPY_UNLOCKED(hr_event_release(work.event); hr_buffer_release(work.buffer);
                      hr_stream_release(to->stream); hr_executable_release(to->executable));
    return is_put ? PyLong_FromVoidPtr(to->node) : NULL;
}

static PyObject *add(PyObject *module, PyObject *args) {
    (void)module;
    destination to = {0};
    PyObject *after, *work;
    if (!PyArg_ParseTuple(args, "O&O!O", hrpy_read_graph, &to.graph, &PyList_Type, &after, &work))
        return NULL;
    to.count = (size_t)PyList_GET_SIZE(after);
    to.after = (hr_node **)PyMem_Calloc(to.count, sizeof *to.after);
    if (!to.after) return PyErr_NoMemory();
    bool is_read = true;
    for (size_t i = 0; i < to.count && is_read; i++)
        is_read = hrpy_read_handle(PyList_GET_ITEM(after, i), (void *)&to.after[i]);
    PyObject *node = is_read ? put(&to, work) : NULL;
    PyMem_Free((void *)to.after);
    return node;
}

static PyObject *capture(PyObject *module, PyObject *args) {
    (void)module;
    destination to = {0};
    PyObject *stream, *work;
    if (!PyArg_ParseTuple(args, "OO", &stream, &work) ||
        hrpy_to_stream_or_default(stream == Py_None ? NULL : stream, NULL, &to.stream) < 0)
        return NULL;
    return put(&to, work);
}

static PyObject *update(PyObject *module, PyObject *args) {
    (void)module;
    destination to = {0};
    PyObject *work, *executable = NULL;
    if (!PyArg_ParseTuple(args, "O&O|O", hrpy_read_handle, &to.node, &work, &executable) ||
        (executable && hrpy_to_executable(executable, &to.executable) < 0))
        return NULL;
    return put(&to, work);
}

static PyObject *rebind(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *given, *pair;
    hr_executable *executable;
    hrpy_arguments arguments;
    if (!PyArg_ParseTuple(args, "OO!", &given, &PyTuple_Type, &pair) ||
        hrpy_to_executable(given, &executable) < 0)
        return NULL;
    int result = read_arrays(&arguments, "rebind", NULL, pair);
    if (result == 0) {
        result = HRPY_CALL_THEN(hr_executable_rebind(executable, arguments.items[0].as.tensor,
                                                     arguments.items[1].as.tensor),
                                hrpy_arguments_release(&arguments));
        hrpy_arguments_end(&arguments);
    }
    HRPY_UNLOCKED(hr_executable_release(executable));
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

PyMethodDef hrpy_work_functions[] = {
    {"add", add, METH_VARARGS, NULL},
    {"capture", capture, METH_VARARGS, NULL},
    {"update", update, METH_VARARGS, NULL},
    {"rebind", rebind, METH_VARARGS, NULL},
    {0},
};
