/* Telling the library the fields of NumPy's and ctypes' records, for it to check. */
#include "queue/queue.h"

enum { MOST_KNOWN = 256 };

/* Gives None, or a pair: bytes that hold an hr_record and its fields, and what holds their names.
 */
static PyObject *describe(PyObject *kind) {
    PyObject *answer = hrpy_helper("_records", "fields_of", "O", kind), *list;
    if (!answer || answer == Py_None) return answer;
    Py_ssize_t size;
    PyObject *room = NULL;
    if (PyArg_ParseTuple(answer, "nO!", &size, &PyList_Type, &list))
        room = PyBytes_FromStringAndSize(
            NULL, (Py_ssize_t)(sizeof(hr_record) + (size_t)Py_SIZE(list) * sizeof(hr_field)));
    if (room) {
        hr_record *record = (hr_record *)(void *)PyBytes_AS_STRING(room);
        hr_field *field = (hr_field *)(record + 1);
        *record = (hr_record){(size_t)size, field, (size_t)Py_SIZE(list)};
        for (Py_ssize_t i = 0; room && i < Py_SIZE(list); i++, field++)
            if (!PyArg_ParseTuple(PyList_GET_ITEM(list, i), "sn(bbH)n", &field->name,
                                  &field->offset, &field->dtype.code, &field->dtype.bits,
                                  &field->dtype.lanes, &field->count))
                Py_CLEAR(room);
    }
    PyObject *pair = room ? PyTuple_Pack(2, room, answer) : NULL;
    Py_XDECREF(room);
    Py_DECREF(answer);
    return pair;
}

/* The NumPy dtype of a record or of an array of them, or else the object's type. */
static PyObject *kind_of(PyObject *object) {
    if (Py_IS_TYPE(object, hrpy.view)) {
        const hrpy_view *view = (hrpy_view *)object;
        if (view->dtype) return Py_NewRef(view->dtype);
        if (view->source) return kind_of(view->source);
    }
    PyObject *dtype = PyObject_CheckBuffer(object) && !Py_IS_TYPE(Py_TYPE(object), &PyType_Type)
                          ? NULL
                          : PyObject_GetAttr(object, hrpy.names.dtype);
    PyErr_Clear();
    return dtype ? dtype : Py_NewRef(Py_TYPE(object));
}

int hrpy_check_record(hr_kernel *kernel, hr_args args, size_t index, PyObject *object) {
    static PyObject *known;
    if (PyBytes_Check(object)) return 0;
    if (!known) known = PyDict_New();
    if (!known) return -1;
    PyObject *kind = kind_of(object), *pair = Py_XNewRef(PyDict_GetItem(known, kind));
    if (!pair) {
        pair = describe(kind);
        if (PyDict_GET_SIZE(known) == MOST_KNOWN) PyDict_Clear(known);
        if (pair && PyDict_SetItem(known, kind, pair) < 0) PyErr_Clear();
    }
    Py_DECREF(kind);
    if (!pair) return hrpy_blame_argument(hr_kernel_name(kernel), kernel, index);
    const hr_record *record =
        pair == Py_None ? NULL : (hr_record *)(void *)PyBytes_AS_STRING(PyTuple_GET_ITEM(pair, 0));
    /* A view can have been given elements of another size than its source has. */
    const hr_arg *arg = &args.items[index];
    if (record && arg->kind == HR_ARG_TENSOR &&
        (int64_t)record->size != hrpy_item_size(arg->as.tensor))
        record = NULL;
    const int result = record ? HRPY_CALL(hr_kernel_check_record(kernel, args, index, record)) : 0;
    Py_DECREF(pair);
    return result;
}
