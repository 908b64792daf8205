/* DLPack: the C exchange API, __dlpack__, and its two kinds of capsule. */
#include "arrays/arrays.h"

/* Once a GPU is open, a tensor labelled as its memory is described with no call of the driver. */
static int describe(hr_tensor *tensor, const DLTensor *source, uint64_t flags) {
    static uint64_t open_gpus;
    const bool is_on_gpu =
        source->device.device_type == kDLCUDA && (uint32_t)source->device.device_id < 64;
    const uint64_t gpu = is_on_gpu ? UINT64_C(1) << source->device.device_id : 0;
    if (open_gpus & gpu) return hrpy_check(hr_tensor_from_dlpack(tensor, source, flags));
    if (HRPY_CALL(hr_tensor_from_dlpack(tensor, source, flags)) < 0) return -1;
    open_gpus |= gpu;
    return 0;
}

static void delete_versioned(void *data) {
    DLManagedTensorVersioned *managed = data;
    if (managed->deleter) managed->deleter(managed);
}

static void delete_legacy(void *data) {
    DLManagedTensor *managed = data;
    if (managed->deleter) managed->deleter(managed);
}

/* The hold owns the tensor from the start, so that a failure ends it exactly once. */
static int take_versioned(DLManagedTensorVersioned *managed, hrpy_array *array) {
    array->hold.managed = managed;
    array->hold.delete_managed = delete_versioned;
    if (managed->version.major == DLPACK_MAJOR_VERSION)
        return describe(&array->tensor, &managed->dl_tensor, managed->flags);
    PyErr_Format(PyExc_BufferError, "the array is DLPack %u.%u, and only 1.x can be read",
                 managed->version.major, managed->version.minor);
    return -1;
}

int hrpy_import_capsule(PyObject *capsule, hrpy_array *array) {
    if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
        DLManagedTensorVersioned *managed = PyCapsule_GetPointer(capsule, "dltensor_versioned");
        PyCapsule_SetName(capsule, "used_dltensor_versioned");
        return take_versioned(managed, array);
    }
    if (PyCapsule_IsValid(capsule, "dltensor")) {
        DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
        PyCapsule_SetName(capsule, "used_dltensor");
        array->hold.managed = managed;
        array->hold.delete_managed = delete_legacy;
        return describe(&array->tensor, &managed->dl_tensor, 0);
    }
    if (PyCapsule_IsValid(capsule, "used_dltensor") ||
        PyCapsule_IsValid(capsule, "used_dltensor_versioned"))
        PyErr_SetString(PyExc_BufferError,
                        "this DLPack capsule has been consumed; ask the array for a new one");
    else
        PyErr_Format(PyExc_BufferError, "%R is not a DLPack capsule", capsule);
    return -1;
}

/* PyTorch's fast export leaves out that a tensor's values are to be read negated or conjugated. */
static int refuse_lazy(PyObject *object, PyObject *question, const char *what, const char *cure) {
    PyObject *answer = PyObject_CallMethodNoArgs(object, question);
    const bool is_plain = answer == Py_False;
    if (answer && !is_plain)
        PyErr_Format(
            PyExc_ValueError,
            "the tensor is lazily %s, so its memory does not hold its values; pass tensor.%s()",
            what, cure);
    Py_XDECREF(answer);
    return is_plain ? 0 : -1;
}

static int check_lazy(PyObject *object, const hrpy_type_facts *facts, const hr_tensor *tensor) {
    if (!(facts->flags & HRPY_IS_LAZY)) return 0;
    if (facts->marks) {
        const char *inside = *(const char *const *)((const char *)object + facts->marks_offsets[0]);
        if (!(*(const uint64_t *)(inside + facts->marks_offsets[1]) & facts->marks)) return 0;
    }
    if (tensor->dtype.code == HR_COMPLEX &&
        refuse_lazy(object, hrpy.names.is_conj, "conjugated", "resolve_conj") < 0)
        return -1;
    return refuse_lazy(object, hrpy.names.is_neg, "negated", "resolve_neg");
}

static int producer_failed(void) {
    if (!PyErr_Occurred())
        PyErr_SetString(PyExc_BufferError,
                        "the array's DLPack exchange API failed, and gave no reason");
    return -1;
}

HRPY_HOT int hrpy_import_exchange(hrpy_importer *importer, PyObject *object,
                                  const hrpy_type_facts *facts, hrpy_array *array) {
    const DLPackExchangeAPI *api = facts->exchange;
    hr_tensor *tensor = &array->tensor;
    /* The quick call has no flags, which only a library without read-only arrays can do without. */
    if ((facts->flags & HRPY_IS_LAZY) && api->dltensor_from_py_object_no_sync) {
        DLTensor source;
        if (api->dltensor_from_py_object_no_sync(object, &source) != 0) return producer_failed();
        if (describe(tensor, &source, 0) < 0) return -1;
    } else {
        DLManagedTensorVersioned *managed = NULL;
        if (api->managed_tensor_from_py_object_no_sync(object, &managed) != 0 || !managed)
            return producer_failed();
        if (take_versioned(managed, array) < 0) return -1;
    }
    if (check_lazy(object, facts, tensor) < 0) return -1;
    if (tensor->memory != HR_MEMORY_DEVICE && tensor->memory != HR_MEMORY_MANAGED) return 0;
    if (importer->asked != api || importer->asked_device != tensor->device) {
        const DLDevice label = hr_tensor_dlpack_device(tensor);
        if (label.device_type == kDLCPU) return 0;
        if (api->current_work_stream(kDLCUDA, label.device_id, &importer->current_stream) != 0)
            return producer_failed();
        importer->asked = api;
        importer->asked_device = tensor->device;
    }
    tensor->producer_stream =
        importer->current_stream ? importer->current_stream : HR_STREAM_LEGACY;
    return 0;
}

static int read_label(PyObject *object, DLDevice *label) {
    PyObject *pair = PyObject_CallMethod(object, "__dlpack_device__", NULL);
    if (!pair) return -1;
    int64_t items[2] = {0};
    int count;
    const int result = hrpy_to_integers(pair, "the result of __dlpack_device__", 2, items, &count);
    Py_DECREF(pair);
    *label = (DLDevice){(DLDeviceType)items[0], (int32_t)items[1]};
    return result;
}

/* What __dlpack__ takes as `stream`: None where the protocol has no stream to give. */
static PyObject *stream_argument(const hrpy_importer *importer, const hrpy_type_facts *facts) {
    bool has_no_wait = importer->is_unordered;
    hr_stream *stream = importer->stream;
    if (!has_no_wait && HRPY_CALL(hr_stream_is_capturing(stream, &has_no_wait)) < 0) return NULL;
    /* JAX would take -1 for a handle. Given None, it waits on the host until the array is ready. */
    if (has_no_wait)
        return facts->flags & HRPY_IS_IMMUTABLE ? Py_NewRef(Py_None) : PyLong_FromLong(-1);
    /* The producer only makes the stream wait. */
    return hr_device_is_cpu(hr_stream_device(stream)) ? Py_NewRef(Py_None)
                                                      : PyLong_FromSize_t(hr_stream_id(stream));
}

int hrpy_import_dlpack(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                       hrpy_array *array) {
    DLDevice label;
    if (read_label(object, &label) < 0) return -1;
    const bool has_streams = label.device_type == kDLCUDA || label.device_type == kDLCUDAManaged;
    if (has_streams && !importer->stream && !importer->is_unordered) {
        int64_t length = 0;
        const DLTensor empty = {NULL, label, 1, {HR_UINT, 8, 1}, &length, NULL, 0};
        return describe(&array->tensor, &empty, 0) < 0 ? -1 : HRPY_NEEDS_STREAM;
    }
    PyObject *stream = has_streams ? stream_argument(importer, facts) : Py_NewRef(Py_None);
    PyObject *capsule =
        stream ? hrpy_helper("_protocols", "ask_for_capsule", "OO", object, stream) : NULL;
    Py_XDECREF(stream);
    if (!capsule) return -1;
    const int result = hrpy_import_capsule(capsule, array);
    Py_DECREF(capsule);
    if (result < 0) return -1;
    if (facts->flags & HRPY_IS_IMMUTABLE) array->tensor.flags |= HR_TENSOR_READ_ONLY;
    return check_lazy(object, facts, &array->tensor);
}
