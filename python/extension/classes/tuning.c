/* <headrace/tune.h>, for _timing.py and _tuning.py. */
#include "classes/classes.h"

static PyObject *timing_result(int result, const hr_timing *timing, hr_device *device) {
    if (result < 0) return NULL;
    return Py_BuildValue("ddKKN", timing->median, timing->spread, (unsigned long long)timing->runs,
                         (unsigned long long)timing->bytes, hrpy_device_object(device));
}

/* As hrpy_arguments_begin, from a tuple, and with the stream chosen. */
static int begin(hrpy_arguments *arguments, hrpy_kernel *kernel, PyObject *objects,
                 PyObject *stream) {
    if (hrpy_arguments_begin(arguments, hr_kernel_name(kernel->handle), kernel->handle,
                             &PyTuple_GET_ITEM(objects, 0), (size_t)Py_SIZE(objects),
                             stream == Py_None ? NULL : stream) < 0)
        return -1;
    if (arguments->stream ||
        HRPY_CALL(hr_stream_for(hr_args_make(arguments->items, arguments->count),
                                &arguments->stream)) == 0)
        return 0;
    HRPY_UNLOCKED(hrpy_arguments_release(arguments));
    hrpy_arguments_end(arguments);
    return -1;
}

static PyObject *benchmark_kernel(PyObject *module, PyObject *args) {
    (void)module;
    hrpy_kernel *kernel;
    hrpy_config *given;
    PyObject *objects, *stream;
    hrpy_arguments arguments;
    hr_timing timing = {0};
    if (!PyArg_ParseTuple(args, "O!O!O!O", hrpy.kernel, &kernel, hrpy.config, &given, &PyTuple_Type,
                          &objects, &stream) ||
        begin(&arguments, kernel, objects, stream) < 0)
        return NULL;
    const hr_launch_config config = given->config;
    hr_device *device = hr_stream_device(arguments.stream);
    const int result =
        HRPY_CALL_THEN(hr_benchmark(arguments.stream, kernel->handle, &config,
                                    hr_args_make(arguments.items, arguments.count), &timing),
                       hrpy_arguments_release(&arguments));
    hrpy_arguments_end(&arguments);
    return timing_result(result, &timing, device);
}

static PyObject *benchmark_graph(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *graph, *given;
    hr_stream *stream;
    hr_timing timing = {0};
    if (!PyArg_ParseTuple(args, "OO", &graph, &given)) return NULL;
    hr_executable *executable = hrpy_executable_handle(graph);
    hr_device *device = executable ? hr_executable_device(executable) : NULL;
    if (!device) return NULL;
    hr_executable_retain(executable);
    int result = hrpy_to_stream_or_default(given == Py_None ? NULL : given, device, &stream);
    if (result == 0)
        result = HRPY_CALL_THEN(hr_benchmark_executable(stream, executable, &timing),
                                hr_stream_release(stream));
    HRPY_UNLOCKED(hr_executable_release(executable));
    return timing_result(result, &timing, device);
}

typedef struct timed_function {
    PyObject *function, *error;
} timed_function;

static hr_status call_function(void *data) {
    timed_function *self = data;
    const PyGILState_STATE state = PyGILState_Ensure();
    PyObject *result = PyObject_CallNoArgs(self->function);
    if (!result) self->error = hrpy_take_exception();
    Py_XDECREF(result);
    PyGILState_Release(state);
    return result ? HR_OK : HR_ERROR_INVALID;
}

static PyObject *benchmark_function(PyObject *module, PyObject *function) {
    (void)module;
    hr_device *device = NULL;
    hr_timing timing = {0};
    if (hrpy_to_device(NULL, &device) < 0) return NULL;
    timed_function timed = {function, NULL};
    const int result = HRPY_CALL(hr_benchmark_function(device, call_function, &timed, &timing));
    if (!timed.error) return timing_result(result, &timing, device);
    PyErr_Clear();
    return hrpy_raise(timed.error);
}

static int read_candidates(PyObject *pairs, hr_candidate *candidates) {
    for (Py_ssize_t i = 0; i < Py_SIZE(pairs); i++) {
        hrpy_kernel *kernel;
        hrpy_config *config;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(pairs, i), "O!O!", hrpy.kernel, &kernel, hrpy.config,
                              &config))
            return -1;
        candidates[i] = (hr_candidate){kernel->handle, .config = &config->config};
    }
    return 0;
}

static PyObject *list_outcomes(const hr_candidate *candidates, Py_ssize_t count) {
    PyObject *list = PyList_New(0);
    for (const hr_candidate *each = candidates; list && each < candidates + count; each++) {
        PyObject *item = Py_BuildValue("dNi", each->time, hrpy_text(each->message), each->differs);
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

/* Gives the stream's device, the winner, and each candidate's time, message and whether it differs.
 */
static PyObject *tune(PyObject *module, PyObject *args) {
    (void)module;
    hrpy_kernel *model;
    PyObject *pairs, *objects, *stream, *result = NULL;
    hr_tune_options options = {.size = sizeof options};
    if (!PyArg_ParseTuple(args, "O!O!O!O(Idd)", hrpy.kernel, &model, &PyTuple_Type, &pairs,
                          &PyTuple_Type, &objects, &stream, &options.flags, &options.rtol,
                          &options.atol))
        return NULL;
    const size_t count = (size_t)Py_SIZE(pairs);
    hr_candidate *candidates = PyMem_Calloc(count, sizeof *candidates);
    if (!candidates) return PyErr_NoMemory();
    hrpy_arguments arguments;
    if (read_candidates(pairs, candidates) == 0 && begin(&arguments, model, objects, stream) == 0) {
        hr_device *device = hr_stream_device(arguments.stream);
        size_t winner = 0;
        if (HRPY_CALL_THEN(hr_tune(arguments.stream, candidates, count,
                                   hr_args_make(arguments.items, arguments.count), &options,
                                   &winner),
                           hrpy_arguments_release(&arguments)) == 0)
            result = Py_BuildValue("NnN", hrpy_device_object(device), (Py_ssize_t)winner,
                                   list_outcomes(candidates, Py_SIZE(pairs)));
        hrpy_arguments_end(&arguments);
    }
    PyMem_Free(candidates);
    return result;
}

static PyObject *cache_folder(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    char *path;
    if (HRPY_CALL(hr_cache_folder(&path)) < 0) return NULL;
    PyObject *result = PyUnicode_DecodeFSDefault(path);
    free(path);
    return result;
}

PyMethodDef hrpy_tuning_functions[] = {
    {"benchmark_kernel", benchmark_kernel, METH_VARARGS, NULL},
    {"benchmark_graph", benchmark_graph, METH_VARARGS, NULL},
    {"benchmark_function", benchmark_function, METH_O, NULL},
    {"tune", tune, METH_VARARGS, NULL},
    {"cache_folder", cache_folder, METH_NOARGS, NULL},
    {0},
};
