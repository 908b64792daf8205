/* Green contexts and shares of SMs. _contexts.py has the classes. */
#include "classes/classes.h"

static void release_context(void *handle) {
    hr_context_release(handle);
}

static const hrpy_kind kind = {"hr_context", release_context};

static PyObject *describe_sms(const hr_sms *sms) {
    return Py_BuildValue("y#nIII", sms, (Py_ssize_t)sizeof *sms,
                         (Py_ssize_t)offsetof(hr_sms, native), sms->count, sms->least_count,
                         sms->alignment);
}

static int read_sms(PyObject *bytes, void *sms) {
    const bool is_sms = PyBytes_Check(bytes) && PyBytes_GET_SIZE(bytes) == sizeof(hr_sms);
    if (is_sms)
        memcpy(sms, PyBytes_AS_STRING(bytes), sizeof(hr_sms));
    else
        PyErr_SetString(PyExc_TypeError, "the bytes of an hr_sms are needed");
    return is_sms;
}

static PyObject *device_sms(PyObject *module, PyObject *object) {
    (void)module;
    hr_device *device;
    hr_sms sms;
    return hrpy_to_device(object, &device) < 0 || HRPY_CALL(hr_device_get_sms(device, &sms)) < 0
               ? NULL
               : describe_sms(&sms);
}

/* The groups, and then the rest. */
static PyObject *split_sms(PyObject *module, PyObject *args) {
    (void)module;
    hr_sms whole;
    int count;
    unsigned char group_count;
    if (!PyArg_ParseTuple(args, "O&ib", read_sms, &whole, &count, &group_count)) return NULL;
    hr_sms *groups = PyMem_Calloc(group_count + 1u, sizeof *groups);
    if (!groups) return PyErr_NoMemory();
    PyObject *list = HRPY_CALL(hr_sms_split(&whole, (uint32_t)count, groups, group_count,
                                            &groups[group_count])) < 0
                         ? NULL
                         : PyList_New(0);
    for (size_t i = 0; list && i <= group_count; i++) {
        PyObject *item = describe_sms(&groups[i]);
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    PyMem_Free(groups);
    return list;
}

/* Takes the reference. */
static PyObject *describe_context(hr_context *context) {
    PyObject *native = PyLong_FromVoidPtr(hr_context_native(context)),
             *sms = describe_sms(hr_context_sms(context));
    return Py_BuildValue("NNN", hrpy_capsule(&kind, 0, context), native, sms);
}

static PyObject *create_context(PyObject *module, PyObject *args) {
    (void)module;
    hr_sms sms;
    hr_context_options options = {.size = sizeof options};
    hr_context *context = NULL;
    if (!PyArg_ParseTuple(args, "O&IO&", read_sms, &sms, &options.busy_streams, hrpy_read_flag,
                          &options.has_own_queues) ||
        HRPY_CALL(hr_context_create(&sms, &options, &context)) < 0)
        return NULL;
    return describe_context(context);
}

static PyObject *stream_context(PyObject *module, PyObject *object) {
    (void)module;
    hr_stream *stream;
    if (hrpy_to_stream(object, &stream) < 0) return NULL;
    hr_context *context = hr_context_retain(hr_stream_context(stream));
    hrpy_release_stream(stream);
    return context ? describe_context(context) : Py_NewRef(Py_None);
}

static PyObject *context_stream(PyObject *module, PyObject *args) {
    (void)module;
    PyObject *capsule, *options;
    return PyArg_ParseTuple(args, "O!O", &PyCapsule_Type, &capsule, &options)
               ? hrpy_stream_in(NULL, capsule, options == Py_None ? NULL : options)
               : NULL;
}

static PyObject *enter_context(PyObject *module, PyObject *capsule) {
    (void)module;
    hr_context *context = PyCapsule_GetPointer(capsule, kind.name);
    if (!context || HRPY_CALL(hr_context_set_current(context)) < 0) return NULL;
    hrpy_uses_contexts = true;
    Py_RETURN_NONE;
}

static PyObject *primary_context(PyObject *module, PyObject *object) {
    (void)module;
    hr_device *device;
    void *native;
    return hrpy_to_device(object, &device) < 0 || HRPY_CALL(hr_device_native(device, &native)) < 0
               ? NULL
               : PyLong_FromVoidPtr(native);
}

PyMethodDef hrpy_context_functions[] = {
    {"device_sms", device_sms, METH_O, NULL},
    {"split_sms", split_sms, METH_VARARGS, NULL},
    {"create_context", create_context, METH_VARARGS, NULL},
    {"stream_context", stream_context, METH_O, NULL},
    {"context_stream", context_stream, METH_VARARGS, NULL},
    {"enter_context", enter_context, METH_O, NULL},
    {"primary_context", primary_context, METH_O, NULL},
    {0},
};
