/* Statuses as exceptions. */
#include "base/base.h"

static PyObject *exception_for(hr_status status) {
    switch (status) {
    case HR_ERROR_INVALID: return PyExc_ValueError;
    case HR_ERROR_TYPE: return PyExc_TypeError;
    case HR_ERROR_RANGE: return PyExc_OverflowError;
    case HR_ERROR_NOT_FOUND: return PyExc_LookupError;
    case HR_ERROR_OUT_OF_MEMORY: return PyExc_MemoryError;
    case HR_ERROR_UNSUPPORTED: return PyExc_NotImplementedError;
    case HR_ERROR_COMPILE: return hrpy.compile_error;
    case HR_ERROR_DEVICE: return hrpy.device_error;
    case HR_ERROR_RACE: return hrpy.race_error;
    case HR_ERROR_TIMEOUT: return PyExc_TimeoutError;
    default: return PyExc_RuntimeError;
    }
}

HRPY_APART int hrpy_check(hr_status status) {
    if (status == HR_OK) return 0;
    PyObject *message = hrpy_text(hr_error_message());
    if (message) PyErr_SetObject(exception_for(status), message);
    Py_XDECREF(message);
    return -1;
}

int hrpy_add_context(const char *format, ...) {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) return -1;
    PyObject *type, *cause, *traceback;
    PyErr_Fetch(&type, &cause, &traceback);
    PyErr_NormalizeException(&type, &cause, &traceback);
    if (traceback) PyException_SetTraceback(cause, traceback);
    va_list arguments;
    va_start(arguments, format);
    PyObject *context = PyUnicode_FromFormatV(format, arguments);
    va_end(arguments);
    PyObject *error =
        context ? hrpy_helper("_protocols", "with_context", "OO", cause, context) : NULL;
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(context);
    Py_XDECREF(type);
    Py_XDECREF(cause);
    Py_XDECREF(traceback);
    return -1;
}

PyObject *hrpy_take_exception(void) {
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    Py_XDECREF(type);
    Py_XDECREF(traceback);
    return error;
}

PyObject *hrpy_raise(PyObject *error) {
    PyErr_Restore(Py_NewRef(Py_TYPE(error)), error, PyException_GetTraceback(error));
    return NULL;
}
