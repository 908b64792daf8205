/* Reading arguments, and making small values. */
#include "base/base.h"

static int count_names(const hrpy_parameters *parameters) {
    int count = 0;
    while (count < (int)HRPY_COUNT(parameters->names) && parameters->names[count])
        count++;
    return count;
}

static int take_positional(const hrpy_parameters *parameters, PyObject *const *args,
                           Py_ssize_t count, PyObject **values) {
    if (count > parameters->positional) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %d positional arguments, got %zd",
                     parameters->function, parameters->positional, count);
        return -1;
    }
    for (int i = count_names(parameters) - 1; i >= 0; i--)
        values[i] = i < count ? args[i] : NULL;
    return 0;
}

static int refuse_keyword(const hrpy_parameters *parameters, const char *name) {
    PyObject *known = hrpy_text(parameters->names[0]);
    for (int i = 1; known && i < count_names(parameters); i++)
        Py_SETREF(known, PyUnicode_FromFormat("%U, %s", known, parameters->names[i]));
    if (known)
        PyErr_Format(PyExc_TypeError, "%s() has no keyword '%s'; it has %U", parameters->function,
                     name, known);
    Py_XDECREF(known);
    return -1;
}

static int take_keyword(const hrpy_parameters *parameters, PyObject *key, PyObject *value,
                        PyObject **values) {
    const char *name =
        PyUnicode_IS_COMPACT_ASCII(key) ? PyUnicode_DATA(key) : PyUnicode_AsUTF8(key);
    if (!name) return -1;
    for (size_t i = 0; i < HRPY_COUNT(parameters->names) && parameters->names[i]; i++) {
        if (parameters->names[i][0] != name[0] || strcmp(parameters->names[i], name) != 0) continue;
        if (values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() got '%s' twice", parameters->function, name);
            return -1;
        }
        values[i] = value;
        return 0;
    }
    return refuse_keyword(parameters, name);
}

static int finish(const hrpy_parameters *parameters, PyObject **values) {
    for (int i = 0, count = count_names(parameters); i < count; i++) {
        if (i < parameters->required && !values[i]) {
            PyErr_Format(PyExc_TypeError, "%s() needs the argument '%s'", parameters->function,
                         parameters->names[i]);
            return -1;
        }
        if (i >= parameters->required && values[i] == Py_None) values[i] = NULL;
    }
    return 0;
}

int hrpy_parse(const hrpy_parameters *parameters, PyObject *const *args, Py_ssize_t count,
               PyObject *keywords, PyObject **values) {
    if (take_positional(parameters, args, count, values) < 0) return -1;
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++)
        if (take_keyword(parameters, PyTuple_GET_ITEM(keywords, i), args[count + i], values) < 0)
            return -1;
    return finish(parameters, values);
}

int hrpy_parse_tuple(const hrpy_parameters *parameters, PyObject *args, PyObject *keywords,
                     PyObject **values) {
    if (take_positional(parameters, PySequence_Fast_ITEMS(args), PyTuple_GET_SIZE(args), values) <
        0)
        return -1;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &key, &value);)
        if (take_keyword(parameters, key, value, values) < 0) return -1;
    return finish(parameters, values);
}

static int need_integer(PyObject *object, const char *what) {
    if (PyIndex_Check(object) && !PyBool_Check(object)) return 0;
    PyErr_Format(PyExc_TypeError, "%s must be an integer, not %s", what, Py_TYPE(object)->tp_name);
    return -1;
}

int hrpy_to_int64(PyObject *object, const char *what, int64_t *value) {
    int overflow;
    if (!PyLong_CheckExact(object) && need_integer(object, what) < 0) return -1;
    *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow) PyErr_Format(PyExc_OverflowError, "%s does not fit in 64 bits", what);
    return *value == -1 && PyErr_Occurred() ? -1 : 0;
}

int hrpy_to_size(PyObject *object, const char *what, size_t *value) {
    int64_t number;
    if (hrpy_to_int64(object, what, &number) < 0) return -1;
    *value = (size_t)number;
    if (number >= 0) return 0;
    PyErr_Format(PyExc_ValueError, "%s must not be negative, and is %lld", what, (long long)number);
    return -1;
}

int hrpy_to_address(PyObject *object, const char *what, void **address) {
    size_t number;
    /* The handles of cuda.bindings have __int__, and no __index__. */
    const bool is_handle =
        strncmp(Py_TYPE(object)->tp_name, "cuda.bindings.", strlen("cuda.bindings.")) == 0;
    PyObject *plain = is_handle ? PyNumber_Long(object) : Py_NewRef(object);
    const int result = plain ? hrpy_to_size(plain, what, &number) : -1;
    Py_XDECREF(plain);
    if (result < 0) return -1;
    *address = (void *)number;
    return 0;
}

int hrpy_to_integers(PyObject *object, const char *what, int most, int64_t *values, int *count) {
    *count = 1;
    if (PyLong_CheckExact(object) || !PySequence_Check(object))
        return hrpy_to_int64(object, what, values);
    PyObject *items = PySequence_Tuple(object);
    if (!items) return -1;
    int result = 0;
    if (PyTuple_GET_SIZE(items) > most) {
        PyErr_Format(PyExc_ValueError, "%s has at most %d items, not %zd", what, most,
                     PyTuple_GET_SIZE(items));
        result = -1;
    }
    for (*count = 0; result == 0 && *count < PyTuple_GET_SIZE(items); ++*count)
        result = hrpy_to_int64(PyTuple_GET_ITEM(items, *count), what, &values[*count]);
    Py_DECREF(items);
    return result;
}

/* The product wraps only for the stride of an axis that is never stepped along. */
PyObject *hrpy_tuple_of(const int64_t *values, int count, int64_t factor) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *item = PyLong_FromLongLong((int64_t)((uint64_t)values[i] * (uint64_t)factor));
        if (item)
            PyTuple_SET_ITEM(tuple, i, item);
        else
            Py_CLEAR(tuple);
    }
    return tuple;
}

const char *hrpy_to_text(PyObject *object, const char *what) {
    Py_ssize_t size = 0;
    const char *text = NULL;
    if (PyBytes_Check(object)) {
        text = PyBytes_AS_STRING(object);
        size = PyBytes_GET_SIZE(object);
    } else if (PyUnicode_Check(object)) {
        text = PyUnicode_AsUTF8AndSize(object, &size);
    } else {
        PyErr_Format(PyExc_TypeError, "%s must be str or bytes, not %s", what,
                     Py_TYPE(object)->tp_name);
    }
    if (!text || strlen(text) == (size_t)size) return text;
    PyErr_Format(PyExc_ValueError, "%s holds a NUL character; if it is UTF-16, save it as UTF-8",
                 what);
    return NULL;
}

PyObject *hrpy_text(const char *text) {
    return PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
}

PyObject *hrpy_helper(const char *module, const char *function, const char *format, ...) {
    char name[64], tuple_format[32];
    snprintf(name, sizeof name, "headrace.%s", module);
    snprintf(tuple_format, sizeof tuple_format, "(%s)", format);
    va_list list;
    va_start(list, format);
    PyObject *arguments = Py_VaBuildValue(tuple_format, list);
    va_end(list);
    PyObject *imported = arguments ? PyImport_ImportModule(name) : NULL;
    PyObject *callable = imported ? PyObject_GetAttrString(imported, function) : NULL;
    PyObject *result = callable ? PyObject_Call(callable, arguments, NULL) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(imported);
    Py_XDECREF(arguments);
    return result;
}

void hrpy_free(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    type->tp_free(self);
    Py_DECREF(type);
}

PyObject *hrpy_reduce_to(const char *function, PyObject *arguments) {
    PyObject *module = arguments ? PyImport_ImportModule("headrace._pickles") : NULL;
    PyObject *maker = module ? PyObject_GetAttrString(module, function) : NULL;
    PyObject *pair = maker ? PyTuple_Pack(2, maker, arguments) : NULL;
    Py_XDECREF(maker);
    Py_XDECREF(module);
    Py_XDECREF(arguments);
    return pair;
}

PyObject *hrpy_forward(const char *module, const char *function, PyObject *self, PyObject *args,
                       PyObject *keywords) {
    return hrpy_helper("_calls", "forward", "ssOOO", module, function, self, args,
                       keywords ? keywords : Py_None);
}

int hrpy_read_size(PyObject *object, void *size) {
    return hrpy_to_size(object, "a size", size) == 0;
}

int hrpy_read_flag(PyObject *object, void *flag) {
    const int truth = PyObject_IsTrue(object);
    *(bool *)flag = truth > 0;
    return truth >= 0;
}
