/* A kernel's arguments by keyword. */
#include "queue/queue.h"

static bool is_setting(PyObject *key) {
    static const char *const names[] = {HRPY_CONFIG_NAMES, "stream"};
    for (size_t i = 0; i < HRPY_COUNT(names); i++)
        if (PyUnicode_CompareWithASCIIString(key, names[i]) == 0) return true;
    return false;
}

/* The one parameter of that name; `count` if there is none, or several. */
static size_t find_parameter(const hr_kernel *kernel, const char *name, size_t count) {
    size_t found = count;
    hr_parameter_info info;
    for (size_t i = 0; hr_kernel_describe_parameter(kernel, i, &info); i++) {
        if (!info.name || strcmp(info.name, name) != 0) continue;
        if (found < count) return count;
        found = i;
    }
    return found;
}

static PyObject *list_names(const hr_kernel *kernel) {
    PyObject *names = hrpy_text("");
    hr_parameter_info info;
    for (size_t i = 0; names && hr_kernel_describe_parameter(kernel, i, &info); i++)
        if (info.name) Py_SETREF(names, PyUnicode_FromFormat("%U%s, ", names, info.name));
    return names;
}

static int place(const hr_kernel *kernel, PyObject *key, size_t index, hrpy_call_plan *plan) {
    const char *name = PyUnicode_AsUTF8(key), *callee = hr_kernel_name(kernel);
    if (!name) return -1;
    const size_t slot = find_parameter(kernel, name, plan->count);
    if (slot < plan->count && plan->sources[slot] == SIZE_MAX) {
        plan->sources[slot] = index;
        return 0;
    }
    PyObject *names = slot == plan->count ? list_names(kernel) : NULL;
    if (names)
        PyErr_Format(PyExc_TypeError,
                     "%s() has no keyword '%s'; it has %Ugrid, cluster, block, shmem_size, "
                     "is_cooperative, programmatic_stream_serialization, threads, stream",
                     callee, name, names);
    else if (slot < plan->count)
        PyErr_Format(PyExc_TypeError, "%s() got '%s' twice", callee, name);
    Py_XDECREF(names);
    return -1;
}

static int refuse_missing(const hr_kernel *kernel, size_t index) {
    hr_parameter_info info;
    hr_kernel_describe_parameter(kernel, index, &info);
    PyObject *name = hrpy_text(info.name ? info.name : "");
    if (name)
        PyErr_Format(PyExc_TypeError, "%s argument %zu, `%s`, is missing%s", hr_kernel_name(kernel),
                     index + 1, info.name ? info.name : info.type,
                     is_setting(name) ? "; that keyword is the launch's own, so pass it by position"
                                      : "");
    Py_XDECREF(name);
    return -1;
}

static int fill(const hr_kernel *kernel, PyObject *keywords, hrpy_call_plan *plan) {
    for (size_t i = 0; i < plan->count; i++)
        plan->sources[i] = i < plan->positional ? i : SIZE_MAX;
    Py_ssize_t settings = 0;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *key = PyTuple_GET_ITEM(keywords, i);
        if (is_setting(key) && settings <= HRPY_CONFIG_FIELDS)
            plan->sources[plan->count + (size_t)settings++] = plan->positional + (size_t)i;
        else if (place(kernel, key, plan->positional + (size_t)i, plan) < 0)
            return -1;
    }
    for (size_t i = 0; i < plan->count && settings < PyTuple_GET_SIZE(keywords); i++)
        if (plan->sources[i] == SIZE_MAX) return refuse_missing(kernel, i);
    plan->settings = PyTuple_New(settings);
    for (Py_ssize_t i = 0; plan->settings && i < settings; i++) {
        const size_t index = plan->sources[plan->count + (size_t)i] - plan->positional;
        PyTuple_SET_ITEM(plan->settings, i, Py_NewRef(PyTuple_GET_ITEM(keywords, index)));
    }
    return plan->settings ? 0 : -1;
}

HRPY_APART int hrpy_blame_argument(const char *callee, const hr_kernel *kernel, size_t index) {
    hr_parameter_info info;
    if (kernel && hr_kernel_describe_parameter(kernel, index, &info) && info.name)
        return hrpy_add_context("%s argument %zu, `%s`", callee, index + 1, info.name);
    return hrpy_add_context("%s argument %zu", callee, index + 1);
}

void hrpy_call_plan_free(hrpy_call_plan *plan) {
    if (!plan) return;
    Py_XDECREF(plan->keywords);
    Py_XDECREF(plan->settings);
    PyMem_Free(plan);
}

hrpy_call_plan *hrpy_plan_call(const hr_kernel *kernel, size_t positional, PyObject *keywords) {
    size_t count = positional;
    bool has_arguments = false;
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(keywords); i++)
        has_arguments |= !is_setting(PyTuple_GET_ITEM(keywords, i));
    for (hr_parameter_info info;
         has_arguments && hr_kernel_describe_parameter(kernel, count, &info);)
        count++;
    hrpy_call_plan *plan =
        PyMem_Calloc(1, sizeof *plan + (count + HRPY_CONFIG_FIELDS + 1) * sizeof(size_t));
    if (!plan) return (hrpy_call_plan *)PyErr_NoMemory();
    *plan = (hrpy_call_plan){Py_NewRef(keywords), NULL, positional, count};
    if (fill(kernel, keywords, plan) == 0) return plan;
    hrpy_call_plan_free(plan);
    return NULL;
}
