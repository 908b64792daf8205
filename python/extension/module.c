/* headrace._core: making the module. */
#include "classes/classes.h"
#include <headrace/python.h>

static PyObject *finish(PyObject *module, PyObject *is_in_haste) {
    (void)module;
    const int result = HRPY_CALL(hr_finish(is_in_haste == Py_True));
    PyErr_Clear();
    return PyBool_FromLong(result == 0);
}

static PyObject *shut_down(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    hrpy_shut_down();
    hrpy_stop_host_functions();
    Py_RETURN_NONE;
}

static PyObject *diagnose(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    char *text;
    bool is_ready;
    if (HRPY_CALL(hr_diagnose(&text, &is_ready)) < 0) return NULL;
    PyObject *result = Py_BuildValue("NO", hrpy_text(text), is_ready ? Py_True : Py_False);
    free(text);
    return result;
}

static PyObject *dtype_from_name(PyObject *module, PyObject *name) {
    (void)module;
    hr_dtype dtype;
    const char *text = PyUnicode_AsUTF8(name);
    if (!text) return NULL;
    if (hr_dtype_parse(text, &dtype) != HR_OK) Py_RETURN_NONE;
    return Py_BuildValue("iii", dtype.code, dtype.bits, dtype.lanes);
}

/* It leaves the type's slot as it is, so only a reader of the attribute sees the change. */
static PyObject *show_call(PyObject *module, PyObject *args) {
    (void)module;
    PyTypeObject *type;
    PyObject *function;
    if (!PyArg_ParseTuple(args, "O!O", &PyType_Type, &type, &function) ||
        PyDict_SetItemString(type->tp_dict, "__call__", function) < 0)
        return NULL;
    PyType_Modified(type);
    Py_RETURN_NONE;
}

static int to_kernel(void *object, hr_kernel **kernel) {
    if (Py_IS_TYPE(object, hrpy.kernel)) {
        *kernel = hr_kernel_retain(((hrpy_kernel *)object)->handle);
        return 0;
    }
    PyErr_Format(PyExc_TypeError, "a Kernel is needed, not %s", Py_TYPE(object)->tp_name);
    return -1;
}

static int to_stream(void *object, hr_stream **stream) {
    return hrpy_to_stream(object, stream);
}

static int add_c_api(PyObject *module) {
    static hr_python_api api = {sizeof api,     HR_PYTHON_API_VERSION, to_kernel,
                                to_stream,      hr_kernel_release,     hr_stream_release,
                                hr_device_open, hr_stream_wrap,        hr_tensor_init,
                                hr_launch,      hr_error_message};
    PyObject *capsule = PyCapsule_New(&api, HR_PYTHON_CAPSULE, NULL);
    const int result = PyModule_AddObjectRef(module, "_C_API", capsule);
    Py_XDECREF(capsule);
    return result;
}

static PyMethodDef functions[] = {
    {"diagnose", diagnose, METH_NOARGS, "What is installed, and whether kernels can be compiled."},
    {"dtype_from_name", dtype_from_name, METH_O, "The code, bits and lanes of a dtype, or None."},
    {"show_call", show_call, METH_VARARGS, "Set the __call__ that a tracer of Python finds."},
    {"finish", finish, METH_O, "Wait for all queued work, and tell whether none was dropped."},
    {"shut_down", shut_down, METH_NOARGS, "Called at exit, while the interpreter is still whole."},
    {0},
};

static int add_exception(PyObject *module, const char *name, const char *doc, PyObject **slot) {
    *slot = PyErr_NewExceptionWithDoc(name, doc, PyExc_RuntimeError, NULL);
    return *slot ? PyModule_AddObjectRef(module, strchr(name, '.') + 1, *slot) : -1;
}

static int fill(PyObject *module) {
    if (hrpy.device) {
        PyErr_SetString(PyExc_ImportError,
                        "headrace can be loaded once in a process, by one interpreter");
        return -1;
    }
    const struct {
        PyType_Spec *spec;
        PyTypeObject **type;
    } types[] = {
#define X(name) {&hrpy_##name##_spec, &hrpy.name},
        HRPY_TYPES(X)
#undef X
    };
    const struct {
        const char *text;
        PyObject **name;
    } names[] = {
#define X(name) {#name, &hrpy.names.name},
        HRPY_NAMES(X)
#undef X
    };
    PyMethodDef *const tables[] = {
        hrpy_launch_functions, hrpy_code_functions, hrpy_memory_functions,
        hrpy_array_functions,  hrpy_host_functions, hrpy_race_functions,
        hrpy_graph_functions,  hrpy_ipc_functions,  hrpy_collector_functions,
        hrpy_tuning_functions, hrpy_xla_functions,  hrpy_descriptor_functions,
        hrpy_context_functions};
    for (size_t i = 0; i < HRPY_COUNT(names); i++) {
        *names[i].name = PyUnicode_InternFromString(names[i].text);
        if (!*names[i].name) return -1;
    }
    for (size_t i = 0; i < HRPY_COUNT(types); i++) {
        *types[i].type = (PyTypeObject *)PyType_FromModuleAndSpec(module, types[i].spec, NULL);
        if (!*types[i].type || PyModule_AddType(module, *types[i].type) < 0) return -1;
    }
    for (size_t i = 0; i < HRPY_COUNT(tables); i++)
        if (PyModule_AddFunctions(module, tables[i]) < 0) return -1;
    hrpy_enclosing = PyContextVar_New("headrace.enclosing", NULL);
    if (PyModule_AddObjectRef(module, "enclosing", hrpy_enclosing) < 0) return -1;
    hrpy.call_kernel = hrpy_call_kernel;
    hr_set_interrupt_check(hrpy_check_signals);
    if (add_exception(module, "headrace.CompileError",
                      "A compile or a link failed. The message holds the log.",
                      &hrpy.compile_error) < 0 ||
        add_exception(module, "headrace.DeviceError", "The driver failed, or a kernel faulted.",
                      &hrpy.device_error) < 0 ||
        add_exception(module, "headrace.RaceError",
                      "The race check found two commands with no order between them.",
                      &hrpy.race_error) < 0 ||
        add_c_api(module) < 0 || hrpy_add_default_streams(module) < 0 ||
        hrpy_add_exchange_api(hrpy.view) < 0)
        return -1;
    return PyModule_AddStringConstant(module, "__version__", HEADRACE_VERSION);
}

static PyModuleDef_Slot slots[] = {
    {Py_mod_exec, (void *)fill},
#ifdef Py_mod_multiple_interpreters
    {Py_mod_multiple_interpreters, Py_MOD_MULTIPLE_INTERPRETERS_NOT_SUPPORTED},
#endif
    {0},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "headrace._core",
    .m_doc = "Headrace's C library, as Python objects. Import what you need from headrace.",
    .m_methods = functions,
    .m_slots = slots,
};

PyMODINIT_FUNC PyInit__core(void) {
    return PyModuleDef_Init(&definition);
}
