/* Module: the handle behind ObjectCode. */
#include "classes/classes.h"

static void dealloc(hrpy_code *self) {
    HRPY_UNLOCKED(hr_module_release(self->handle));
    hrpy_free((PyObject *)self);
}

/* The texts of a tuple, which must outlive them. Free the result with PyMem_Free. */
static const char **texts_of(PyObject *tuple, const char *what) {
    const char **texts =
        (const char **)PyMem_Calloc((size_t)PyTuple_GET_SIZE(tuple) + 1, sizeof *texts);
    if (!texts) PyErr_NoMemory();
    for (Py_ssize_t i = 0; texts && i < PyTuple_GET_SIZE(tuple); i++) {
        texts[i] = hrpy_to_text(PyTuple_GET_ITEM(tuple, i), what);
        if (texts[i]) continue;
        PyMem_Free((void *)texts);
        texts = NULL;
    }
    return texts;
}

/* Options come as one tuple: a name, its value, a name, and so on. That is an array of hr_option.
 */
_Static_assert(sizeof(hr_option) == 2 * sizeof(const char *), "an option is two strings");

static PyObject *compile(PyObject *unused, PyObject *args) {
    (void)unused;
    PyObject *text, *pairs, *expressions;
    int kind, is_path = 0;
    hr_device *device;
    if (!PyArg_ParseTuple(args, "OiO!O!|p", &text, &kind, &PyTuple_Type, &pairs, &PyTuple_Type,
                          &expressions, &is_path))
        return NULL;
    const char *source = hrpy_to_text(text, is_path ? "the path" : "the source");
    if (!source || hrpy_to_device(NULL, &device) < 0) return NULL;
    const char **options = texts_of(pairs, "an option");
    const char **names = options ? texts_of(expressions, "a name expression") : NULL;
    const hr_compile_options all = {sizeof all,
                                    (hr_code_kind)kind,
                                    (const hr_option *)options,
                                    (size_t)PyTuple_GET_SIZE(pairs) / 2,
                                    names,
                                    (size_t)PyTuple_GET_SIZE(expressions)};
    hr_module *module = NULL;
    const int result =
        names ? HRPY_CALL((is_path ? hr_compile_file : hr_compile)(device, source, &all, &module))
              : -1;
    PyMem_Free((void *)options);
    PyMem_Free((void *)names);
    return hrpy_code_from(result, module);
}

static PyObject *link_code(PyObject *unused, PyObject *args) {
    (void)unused;
    PyObject *objects, *pairs;
    int kind;
    hr_device *device;
    if (!PyArg_ParseTuple(args, "O!iO!", &PyTuple_Type, &objects, &kind, &PyTuple_Type, &pairs) ||
        hrpy_to_device(NULL, &device) < 0)
        return NULL;
    const size_t count = (size_t)PyTuple_GET_SIZE(objects);
    for (size_t i = 0; i < count; i++)
        if (!Py_IS_TYPE(PyTuple_GET_ITEM(objects, i), hrpy.code))
            return PyErr_Format(PyExc_TypeError, "input %zu of the link is not object code", i + 1);
    hr_module *module = NULL, **inputs = (hr_module **)PyMem_Calloc(count + 1, sizeof *inputs);
    if (!inputs) return PyErr_NoMemory();
    for (size_t i = 0; i < count; i++)
        inputs[i] = ((hrpy_code *)PyTuple_GET_ITEM(objects, i))->handle;
    const char **options = texts_of(pairs, "an option");
    const hr_link_options all = {sizeof all, (hr_code_kind)kind, (const hr_option *)options,
                                 (size_t)PyTuple_GET_SIZE(pairs) / 2};
    const int result = options ? HRPY_CALL(hr_link(device, inputs, count, &all, &module)) : -1;
    PyMem_Free((void *)options);
    PyMem_Free((void *)inputs);
    return hrpy_code_from(result, module);
}

static PyObject *load(PyObject *unused, PyObject *args) {
    (void)unused;
    const char *code;
    Py_ssize_t size;
    hr_load_options options = {.size = sizeof options};
    hr_device *device;
    hr_module *module = NULL;
    if (!PyArg_ParseTuple(args, "y#is", &code, &size, &options.kind, &options.name) ||
        hrpy_to_device(NULL, &device) < 0)
        return NULL;
    const int result = HRPY_CALL(hr_module_load(device, code, (size_t)size, &options, &module));
    return hrpy_code_from(result, module);
}

/* `parts` has a name and some bytes for each input. */
static PyObject *compile_nvvm(PyObject *unused, PyObject *args) {
    (void)unused;
    PyObject *parts, *pairs;
    int kind;
    hr_device *device;
    hr_module *module = NULL;
    if (!PyArg_ParseTuple(args, "O!iO!", &PyTuple_Type, &parts, &kind, &PyTuple_Type, &pairs) ||
        hrpy_to_device(NULL, &device) < 0)
        return NULL;
    const size_t count = (size_t)PyTuple_GET_SIZE(parts);
    hr_nvvm_input *inputs = PyMem_Calloc(count + 1, sizeof *inputs);
    const char **options = inputs ? texts_of(pairs, "an option") : (const char **)PyErr_NoMemory();
    bool is_read = options;
    for (size_t i = 0; is_read && i < count; i++)
        is_read = PyArg_ParseTuple(PyTuple_GET_ITEM(parts, i), "sy#", &inputs[i].name,
                                   &inputs[i].code, &inputs[i].size);
    const hr_compile_options all = {sizeof all, (hr_code_kind)kind,
                                    .options = (const hr_option *)options,
                                    .option_count = (size_t)PyTuple_GET_SIZE(pairs) / 2};
    const int result =
        is_read ? HRPY_CALL(hr_compile_nvvm(device, inputs, count, &all, &module)) : -1;
    PyMem_Free((void *)options);
    PyMem_Free(inputs);
    return hrpy_code_from(result, module);
}

static PyObject *as_flags(PyObject *unused, PyObject *args) {
    (void)unused;
    PyObject *pairs, *bytes = NULL;
    const char *tool;
    char *flags = NULL;
    size_t size = 0;
    const char **options = PyArg_ParseTuple(args, "O!s", &PyTuple_Type, &pairs, &tool)
                               ? texts_of(pairs, "an option")
                               : NULL;
    if (options && hrpy_check(hr_options_as_flags((const hr_option *)options,
                                                  (size_t)PyTuple_GET_SIZE(pairs) / 2, tool, &flags,
                                                  &size)) == 0)
        bytes = PyBytes_FromStringAndSize(flags, (Py_ssize_t)size);
    free(flags);
    PyMem_Free((void *)options);
    return bytes;
}

static PyObject *add_search_path(PyObject *unused, PyObject *folder) {
    (void)unused;
    PyObject *encoded;
    if (!PyUnicode_FSConverter(folder, (void *)&encoded)) return NULL;
    const int result = hrpy_check(hr_add_search_path(PyBytes_AS_STRING(encoded)));
    Py_DECREF(encoded);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *get_kernel(hrpy_code *self, PyObject *args) {
    const char *name, *signature;
    hr_kernel *kernel;
    if (!PyArg_ParseTuple(args, "sz", &name, &signature) ||
        HRPY_CALL(hr_module_get_kernel(self->handle, name, signature, &kernel)) < 0)
        return NULL;
    PyObject *object = hrpy_kernel_object(kernel);
    if (object) ((hrpy_kernel *)object)->module = Py_NewRef(self);
    return object;
}

static PyObject *reduce(hrpy_code *self, PyObject *unused) {
    (void)unused;
    const void *bytes;
    size_t size;
    if (HRPY_CALL(hr_module_save(self->handle, &bytes, &size)) < 0) return NULL;
    return hrpy_reduce_to("module", Py_BuildValue("(y#)", bytes, (Py_ssize_t)size));
}

static PyObject *get_global(hrpy_code *self, PyObject *args) {
    const char *name;
    PyObject *which;
    hr_device *device;
    hr_buffer *buffer;
    if (!PyArg_ParseTuple(args, "sO", &name, &which) || hrpy_to_device(which, &device) < 0 ||
        HRPY_CALL(hr_module_get_global(self->handle, device, name, &buffer)) < 0)
        return NULL;
    return hrpy_buffer_object(hrpy.buffer, buffer, NULL, NULL);
}

static PyObject *get_current_handle(hrpy_code *self, PyObject *unused) {
    (void)unused;
    hr_device *device;
    void *native;
    if (hrpy_to_device(NULL, &device) < 0 ||
        HRPY_CALL(hr_module_native(self->handle, device, &native)) < 0)
        return NULL;
    return PyLong_FromVoidPtr(native);
}

static PyObject *list_symbols(const hr_module *module) {
    PyObject *symbols = PyDict_New();
    const char *name, *lowered_name;
    for (size_t i = 0; symbols && hr_module_symbol(module, i, &name, &lowered_name); i++) {
        PyObject *key = hrpy_text(name), *value = key ? hrpy_text(lowered_name) : NULL;
        if (!value || PyDict_SetItem(symbols, key, value) < 0) Py_CLEAR(symbols);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return symbols;
}

enum { NAME, LOG, KIND, IS_FROM_CACHE, SYMBOLS, CODE, HANDLE };

static PyObject *get(hrpy_code *self, void *which) {
    const void *code;
    void *native;
    size_t size;
    switch ((intptr_t)which) {
    case NAME: return hrpy_text(hr_module_name(self->handle));
    case LOG: return hrpy_text(hr_module_log(self->handle));
    case KIND: return PyLong_FromLong(hr_module_kind(self->handle));
    case IS_FROM_CACHE: return PyBool_FromLong(hr_module_is_from_cache(self->handle));
    case SYMBOLS: return list_symbols(self->handle);
    case CODE:
        if (HRPY_CALL(hr_module_get_code(self->handle, &code, &size)) < 0) return NULL;
        return PyBytes_FromStringAndSize(code, (Py_ssize_t)size);
    default:
        return HRPY_CALL(hr_module_native_library(self->handle, NULL, &native)) < 0
                   ? NULL
                   : PyLong_FromVoidPtr(native);
    }
}

static PyGetSetDef attributes[] = {
    HRPY_GET("name", NAME, NULL),       HRPY_GET("log", LOG, NULL),
    HRPY_GET("kind", KIND, NULL),       HRPY_GET("is_from_cache", IS_FROM_CACHE, NULL),
    HRPY_GET("symbols", SYMBOLS, NULL), HRPY_GET("code", CODE, NULL),
    HRPY_GET("handle", HANDLE, NULL),   {0},
};

static PyMethodDef methods[] = {
    {"get_kernel", HRPY_METHOD(get_kernel), METH_VARARGS, NULL},
    {"__reduce__", HRPY_METHOD(reduce), METH_NOARGS, NULL},
    {"get_global", HRPY_METHOD(get_global), METH_VARARGS, NULL},
    {"get_current_handle", HRPY_METHOD(get_current_handle), METH_NOARGS, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {0},
};

PyType_Spec hrpy_code_spec = {"headrace._core.Module", sizeof(hrpy_code), 0, HRPY_SEALED_TYPE_FLAGS,
                              slots};

PyMethodDef hrpy_code_functions[] = {
    {"compile_nvvm", compile_nvvm, METH_VARARGS, NULL},
    {"as_flags", as_flags, METH_VARARGS, NULL},
    {"compile", compile, METH_VARARGS, NULL},
    {"link", link_code, METH_VARARGS, NULL},
    {"load", load, METH_VARARGS, NULL},
    {"add_search_path", add_search_path, METH_O, NULL},
    {0},
};
