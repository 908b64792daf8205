/* launch(stream, config, kernel, *args) and kernel(*args, ...). */
#include "queue/queue.h"

/* CuPy's kernels take their arguments in a tuple, which comes last. */
static HRPY_APART PyObject *explain_tuple(hr_kernel *kernel, PyObject *const *objects,
                                          size_t count) {
    if (!count || !PyTuple_CheckExact(objects[count - 1]) ||
        !PyErr_ExceptionMatches(PyExc_TypeError))
        return NULL;
    PyErr_Clear();
    return PyErr_Format(
        PyExc_TypeError,
        "%s argument %zu is a tuple; pass the arguments one by one and the shape by "
        "keyword, as in kernel(x, y, grid=4, block=256)",
        hr_kernel_name(kernel), count);
}

HRPY_HOT PyObject *hrpy_launch(hrpy_arguments *arguments, hr_kernel *kernel,
                               const hr_launch_config *config) {
    int result = HRPY_CALL_THEN(hr_launch(arguments->stream, kernel, config,
                                          hr_args_make(arguments->items, arguments->count)),
                                hrpy_arguments_release(arguments));
    if (result == 0) result = hrpy_arguments_note_writes(arguments);
    hrpy_arguments_end(arguments);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static HRPY_HOT PyObject *run(hrpy_kernel *self, PyObject *stream, const hr_launch_config *config,
                              PyObject *const *objects, size_t count) {
    hr_kernel *kernel = self->handle;
    hrpy_arguments arguments;
    if (hrpy_arguments_begin(&arguments, hr_kernel_name(kernel), kernel, objects, count, stream) <
        0)
        return explain_tuple(kernel, objects, count);
    return hrpy_launch(&arguments, kernel, config);
}

/* Most calls name a stream, and sizes that are plain integers. False leaves the rest, right or
 * wrong, to call_by_plan and read_keywords. */
static bool read_plain_keywords(PyObject *const *values, PyObject *keywords,
                                hr_launch_config *config, PyObject **stream) {
    *config = (hr_launch_config){.size = sizeof *config};
    *stream = NULL;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        const PyObject *key = PyTuple_GET_ITEM(keywords, i);
        hr_dim *dim = key == hrpy.names.threads ? &config->threads
                      : key == hrpy.names.grid  ? &config->grid
                      : key == hrpy.names.block ? &config->block
                                                : NULL;
        int overflow;
        if (dim && PyLong_CheckExact(values[i]))
            *dim = HR_DIM(PyLong_AsLongLongAndOverflow(values[i], &overflow));
        else if (key == hrpy.names.stream)
            *stream = values[i] == Py_None ? NULL : values[i];
        else
            return false;
        if (dim && dim->sizes[0] < 0) return false;
    }
    return true;
}

static HRPY_APART int read_keywords(PyObject *const *given, PyObject *keywords,
                                    hr_launch_config *config, PyObject **stream) {
    static const hrpy_parameters parameters = {"kernel", 0, 0, {HRPY_CONFIG_NAMES, "stream"}};
    PyObject *values[HRPY_CONFIG_FIELDS + 1];
    if (hrpy_parse(&parameters, given, 0, keywords, values) < 0) return -1;
    *stream = values[HRPY_CONFIG_FIELDS];
    return hrpy_read_config(values, config);
}

static bool are_same(PyObject *keywords, PyObject *others) {
    return keywords == others ||
           (Py_SIZE(keywords) == Py_SIZE(others) &&
            !memcmp((void *)&PyTuple_GET_ITEM(keywords, 0), (void *)&PyTuple_GET_ITEM(others, 0),
                    (size_t)Py_SIZE(others) * sizeof(PyObject *)));
}

/* The plan is kept, as a loop makes the same call again. */
static HRPY_APART PyObject *call_by_plan(hrpy_kernel *self, PyObject *const *args,
                                         size_t positional, PyObject *keywords,
                                         hrpy_runner *runner) {
    hrpy_call_plan *plan = self->plan;
    if (!plan || !are_same(plan->keywords, keywords) || plan->positional != positional) {
        plan = hrpy_plan_call(self->handle, positional, keywords);
        if (!plan) return NULL;
        hrpy_call_plan_free(self->plan);
        self->plan = plan;
    }
    /* Another thread may replace the plan once any Python code runs. */
    PyObject *room[32], *settings = Py_NewRef(plan->settings), *stream, *result = NULL;
    const size_t count = plan->count, total = count + (size_t)PyTuple_GET_SIZE(settings);
    PyObject **sorted =
        total <= HRPY_COUNT(room) ? room : (PyObject **)PyMem_Malloc(total * sizeof(PyObject *));
    for (size_t i = 0; sorted && i < total; i++)
        sorted[i] = args[plan->sources[i]];
    hr_launch_config config;
    if (!sorted)
        PyErr_NoMemory();
    else if (read_plain_keywords(sorted + count, settings, &config, &stream) ||
             read_keywords(sorted + count, settings, &config, &stream) == 0)
        result = runner(self, stream, &config, sorted, count);
    if (sorted != room) PyMem_Free((void *)sorted);
    Py_DECREF(settings);
    return result;
}

HRPY_HOT PyObject *hrpy_call_by(hrpy_runner *runner, PyObject *callee, PyObject *const *args,
                                size_t flagged_count, PyObject *keywords) {
    const size_t count = (size_t)PyVectorcall_NARGS(flagged_count);
    PyObject *stream;
    hr_launch_config config;
    if (!read_plain_keywords(count ? args + count : args, keywords, &config, &stream))
        return call_by_plan((hrpy_kernel *)callee, args, count, keywords, runner);
    return runner((hrpy_kernel *)callee, stream, &config, args, count);
}

HRPY_HOT PyObject *hrpy_call_kernel(PyObject *kernel, PyObject *const *args, size_t flagged_count,
                                    PyObject *keywords) {
    return hrpy_call_by(run, kernel, args, flagged_count, keywords);
}

/* With keywords, or with cuda.core's objects. */
static HRPY_APART PyObject *launch_otherwise(PyObject *const *args, Py_ssize_t count,
                                             PyObject *keywords) {
    PyObject *function = hrpy_helper("_peers", "launcher", "");
    PyObject *result =
        function ? PyObject_Vectorcall(function, args, (size_t)count, keywords) : NULL;
    Py_XDECREF(function);
    return result;
}

static HRPY_HOT PyObject *launch(PyObject *module, PyObject *const *args, Py_ssize_t count,
                                 PyObject *keywords) {
    (void)module;
    if (keywords || count < 3 || !PyObject_TypeCheck(args[1], hrpy.config) ||
        !Py_IS_TYPE(args[2], hrpy.kernel))
        return launch_otherwise(args, count, keywords);
    const hr_launch_config config = ((hrpy_config *)args[1])->config;
    return run((hrpy_kernel *)args[2], args[0] == Py_None ? NULL : args[0], &config, args + 3,
               (size_t)count - 3);
}

PyMethodDef hrpy_launch_functions[] = {
    {"launch", HRPY_METHOD(launch), HRPY_FAST,
     "launch(stream, config, kernel, *kernel_args)\n--\n\nCheck the arguments against the "
     "kernel's signature, and queue it."},
    {0},
};
