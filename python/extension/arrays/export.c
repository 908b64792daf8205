/* Exports of a view or a Buffer. Each first orders the consumer behind all pending work on the
 * memory, and holds the memory by a reference of its own. */
#include "arrays/arrays.h"

static hr_status hand_over_to(const hr_tensor *tensor, void *native, hr_owner *keeper) {
    hr_stream *stream = NULL;
    hr_status status = native ? hr_stream_wrap((uintptr_t)native <= 2 ? tensor->device : NULL,
                                               native, keeper, &stream)
                              : HR_OK;
    if (status == HR_OK) keeper->data = NULL;
    if (status == HR_OK) status = hr_tensor_hand_over(tensor, stream);
    hr_stream_release(stream);
    return status;
}

/* To a native stream of the tensor's device or, if that is NULL, to the host. */
static int hand_over(const hr_tensor *tensor, void *native) {
    hr_owner keeper = {0};
    PyObject *object = (uintptr_t)native > 2 ? hrpy_helper("_protocols", "stream_keeper", "K",
                                                           (unsigned long long)(uintptr_t)native)
                                             : Py_NewRef(Py_None);
    int result = !object || (object != Py_None && hrpy_owner_of(object, &keeper) < 0)
                     ? -1
                     : HRPY_CALL(hand_over_to(tensor, native, &keeper));
    hrpy_owner_cancel(&keeper);
    Py_XDECREF(object);
    if (result == 0 && !native) result = hrpy_raise_failure_behind(NULL, tensor->buffer);
    return result;
}

/* PyGILState_Check says yes on every thread once a subinterpreter has existed. */
static bool holds_gil(void) {
    const PyThreadState *own = PyGILState_GetThisThreadState();
#if PY_VERSION_HEX >= 0x030D0000
    return own && own == PyThreadState_GetUnchecked();
#else
    return own && own == _PyThreadState_UncheckedGet();
#endif
}

/* The consumer may call a deleter on any thread, with the GIL or without, or after Python is gone.
 */
static void release_anywhere(DLManagedTensorVersioned *exported) {
    if (!hrpy_is_shut_down() && holds_gil())
        HRPY_UNLOCKED(exported->deleter(exported));
    else
        exported->deleter(exported);
}

typedef struct wrapper {
    union {
        DLManagedTensorVersioned versioned;
        DLManagedTensor legacy;
    };
    DLManagedTensorVersioned *exported;
} wrapper;

static void delete_wrapper(wrapper *self) {
    release_anywhere(self->exported);
    free(self);
}

static void delete_versioned(DLManagedTensorVersioned *managed) {
    delete_wrapper((wrapper *)managed);
}

static void delete_legacy(DLManagedTensor *managed) {
    delete_wrapper((wrapper *)managed);
}

static wrapper *wrap(const hr_tensor *tensor, DLDevice label, bool is_versioned) {
    wrapper *self = malloc(sizeof *self);
    if (!self) PyErr_NoMemory();
    if (!self || hrpy_check(hr_tensor_export(tensor, &self->exported)) < 0) {
        free(self);
        return NULL;
    }
    self->exported->dl_tensor.device = label;
    if (is_versioned) {
        self->versioned = *self->exported;
        self->versioned.deleter = delete_versioned;
    } else {
        self->legacy = (DLManagedTensor){self->exported->dl_tensor, NULL, delete_legacy};
    }
    return self;
}

static void destroy_capsule(PyObject *capsule) {
    static const char *const unconsumed[] = {"dltensor", "dltensor_versioned"};
    for (size_t i = 0; i < HRPY_COUNT(unconsumed); i++)
        if (PyCapsule_IsValid(capsule, unconsumed[i]))
            delete_wrapper(PyCapsule_GetPointer(capsule, unconsumed[i]));
}

static PyObject *refuse(const char *why) {
    PyErr_SetString(PyExc_BufferError, why);
    return NULL;
}

enum { STREAM, MAX_VERSION, DL_DEVICE, COPY };

/* Puts a copy in the tensor's place. */
static int copy_tensor(PyObject *self, bool is_for_host, hr_tensor *tensor) {
    PyObject *copy = hrpy_helper("_protocols", "copy_for_export", "Oi", self, is_for_host);
    hrpy_release_buffer(tensor->buffer);
    tensor->buffer = NULL;
    const int result = copy ? hrpy_own_tensor(copy, tensor) : -1;
    Py_XDECREF(copy);
    return result;
}

static PyObject *make_capsule(PyObject *self, hr_tensor *tensor, PyObject *const values[4]) {
    int64_t version[2] = {0}, wanted[2] = {0}, handle = 0;
    int count;
    DLDevice label = hr_tensor_dlpack_device(tensor);
    const int wants_copy = values[COPY] ? PyObject_IsTrue(values[COPY]) : 0;
    if (wants_copy < 0 ||
        (values[MAX_VERSION] &&
         hrpy_to_integers(values[MAX_VERSION], "max_version", 2, version, &count) < 0) ||
        (values[DL_DEVICE] &&
         hrpy_to_integers(values[DL_DEVICE], "dl_device", 2, wanted, &count) < 0) ||
        (values[STREAM] && hrpy_to_int64(values[STREAM], "stream", &handle) < 0))
        return NULL;
    const bool is_for_host = values[DL_DEVICE] && wanted[0] == kDLCPU;
    const bool is_copied = wants_copy || (is_for_host && label.device_type == kDLCUDA);
    if (is_copied && values[COPY] && !wants_copy)
        return refuse("the host cannot have device memory without a copy");
    if (is_for_host) label = (DLDevice){kDLCPU, 0};
    if (values[DL_DEVICE] && (wanted[0] != label.device_type || wanted[1] != label.device_id))
        return refuse("an export can move the array only to the CPU; use to_device()");
    if (is_copied && copy_tensor(self, is_for_host, tensor) < 0) return NULL;
    if (is_copied && label.device_type != kDLCPU) label = hr_tensor_dlpack_device(tensor);
    const bool is_versioned = version[0] >= 1;
    if (!is_versioned && (tensor->flags & (HR_TENSOR_READ_ONLY | HR_TENSOR_PADDED)))
        return refuse("a legacy DLPack capsule cannot say that an array is read-only or padded; "
                      "ask with max_version=(1, 0)");
    if (values[STREAM] && (handle == 0 || handle < -1))
        return PyErr_Format(PyExc_ValueError, "stream must be None, -1, 1, 2 or a handle, not %lld",
                            (long long)handle);
    /* Only device memory is sure to be read by a stream. The rest may be read by the host at once.
     */
    void *native = label.device_type == kDLCUDA && !handle ? HR_STREAM_LEGACY
                   : label.device_type == kDLCPU || label.device_type == kDLCUDAHost
                       ? NULL
                       : (void *)(uintptr_t)handle;
    if (handle != -1 && hand_over(tensor, native) < 0) return NULL;
    wrapper *wrapped = wrap(tensor, label, is_versioned);
    if (wrapped && is_versioned && is_copied)
        wrapped->versioned.flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
    PyObject *capsule =
        wrapped ? PyCapsule_New(wrapped, is_versioned ? "dltensor_versioned" : "dltensor",
                                destroy_capsule)
                : NULL;
    if (wrapped && !capsule) delete_wrapper(wrapped);
    return capsule;
}

PyObject *hrpy_export_dlpack(PyObject *self, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    static const hrpy_parameters parameters = {
        "__dlpack__", 0, 0, {"stream", "max_version", "dl_device", "copy"}};
    PyObject *values[4];
    hr_tensor tensor;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        hrpy_own_tensor(self, &tensor) < 0)
        return NULL;
    PyObject *capsule = make_capsule(self, &tensor, values);
    hrpy_release_buffer(tensor.buffer);
    return capsule;
}

PyObject *hrpy_export_dlpack_device(PyObject *self, PyObject *unused) {
    (void)unused;
    hr_tensor tensor;
    if (hrpy_own_tensor(self, &tensor) < 0) return NULL;
    const DLDevice label = hr_tensor_dlpack_device(&tensor);
    hrpy_release_buffer(tensor.buffer);
    return Py_BuildValue("ii", (int)label.device_type, (int)label.device_id);
}

/* The consumer's stream is not known, so the default stream is ordered, and named for it to follow.
 */
PyObject *hrpy_export_cuda_interface(PyObject *self, void *unused) {
    (void)unused;
    hr_tensor tensor;
    hr_extent extent;
    if (hrpy_own_tensor(self, &tensor) < 0) return NULL;
    const int64_t item = hrpy_item_size(&tensor);
    PyObject *interface = NULL;
    if (hr_tensor_dlpack_device(&tensor).device_type == kDLCPU || !item)
        PyErr_SetString(PyExc_AttributeError,
                        "only whole-byte elements in a GPU's reach have __cuda_array_interface__");
    else if (hrpy_check(hr_tensor_measure(&tensor, &extent)) == 0 &&
             hand_over(&tensor, HR_STREAM_LEGACY) == 0)
        interface = Py_BuildValue(
            "{sNsNsNs(NN)sisi}", "shape", hrpy_tuple_of(tensor.shape, tensor.rank, 1), "strides",
            hrpy_tuple_of(tensor.strides, tensor.rank, item), "typestr",
            hrpy_typestr_of(tensor.dtype), "data",
            PyLong_FromVoidPtr(extent.count ? tensor.data : NULL),
            PyBool_FromLong(tensor.flags & HR_TENSOR_READ_ONLY), "stream", 1, "version", 3);
    hrpy_release_buffer(tensor.buffer);
    return interface;
}

typedef struct exported_buffer {
    hr_buffer *buffer;
    char format[16];
    Py_ssize_t axes[]; /* the shape, then the strides */
} exported_buffer;

static const char *why_no_buffer(const hr_tensor *tensor, int flags) {
    if (tensor->memory == HR_MEMORY_DEVICE)
        return "the host cannot see device memory; use numpy(), or pinned or managed memory";
    if ((flags & PyBUF_WRITABLE) && (tensor->flags & HR_TENSOR_READ_ONLY))
        return "the array is read-only";
    if (!hrpy_format_of(tensor->dtype) &&
        (tensor->dtype.code != HR_OPAQUE || !hrpy_item_size(tensor)))
        return "the buffer protocol cannot name this dtype; use DLPack or numpy()";
    return NULL;
}

static bool has_wanted_order(const Py_buffer *buffer, int flags) {
    if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES ||
        (flags & PyBUF_C_CONTIGUOUS) == PyBUF_C_CONTIGUOUS)
        return PyBuffer_IsContiguous(buffer, 'C');
    if ((flags & PyBUF_F_CONTIGUOUS) == PyBUF_F_CONTIGUOUS)
        return PyBuffer_IsContiguous(buffer, 'F');
    return (flags & PyBUF_ANY_CONTIGUOUS) != PyBUF_ANY_CONTIGUOUS ||
           PyBuffer_IsContiguous(buffer, 'A');
}

static int fill_buffer(hr_tensor *tensor, exported_buffer *kept, Py_buffer *buffer, int flags) {
    const Py_ssize_t item = hrpy_item_size(tensor);
    const char *format = hrpy_format_of(tensor->dtype), *why = why_no_buffer(tensor, flags);
    if (format)
        snprintf(kept->format, sizeof kept->format, "%s", format);
    else
        snprintf(kept->format, sizeof kept->format, "%dx", (int)item);
    size_t size = (size_t)item;
    for (int axis = 0; axis < tensor->rank; axis++) {
        kept->axes[axis] = tensor->shape[axis];
        kept->axes[tensor->rank + axis] =
            (Py_ssize_t)((size_t)tensor->strides[axis] * (size_t)item);
        size *= (size_t)tensor->shape[axis];
    }
    *buffer = (Py_buffer){.buf = tensor->data ? tensor->data : kept,
                          .len = (Py_ssize_t)size,
                          .itemsize = item,
                          .readonly = (tensor->flags & HR_TENSOR_READ_ONLY) != 0,
                          .ndim = tensor->rank,
                          .format = flags & PyBUF_FORMAT ? kept->format : NULL,
                          .shape = kept->axes,
                          .strides = kept->axes + tensor->rank,
                          .internal = kept};
    if (!why && !has_wanted_order(buffer, flags))
        why = "the array is not contiguous in the way that was asked for";
    if (why) PyErr_SetString(PyExc_BufferError, why);
    if ((flags & PyBUF_STRIDES) != PyBUF_STRIDES) buffer->strides = NULL;
    if (!(flags & PyBUF_ND)) {
        buffer->shape = NULL;
        buffer->ndim = 1;
    }
    return why ? -1 : hand_over(tensor, NULL);
}

int hrpy_export_buffer(PyObject *self, Py_buffer *buffer, int flags) {
    hr_tensor tensor;
    buffer->obj = NULL;
    if (hrpy_own_tensor(self, &tensor) < 0) return -1;
    exported_buffer *kept =
        PyMem_Malloc(sizeof *kept + 2 * (size_t)tensor.rank * sizeof(Py_ssize_t));
    if (!kept) PyErr_NoMemory();
    if (!kept || fill_buffer(&tensor, kept, buffer, flags) < 0) {
        PyMem_Free(kept);
        hrpy_release_buffer(tensor.buffer);
        return -1;
    }
    kept->buffer = tensor.buffer;
    buffer->obj = Py_NewRef(self);
    return 0;
}

void hrpy_release_export(PyObject *self, Py_buffer *buffer) {
    (void)self;
    exported_buffer *kept = buffer->internal;
    hrpy_release_buffer(kept->buffer);
    PyMem_Free(kept);
}

int hrpy_export_managed(PyObject *self, DLManagedTensorVersioned **managed) {
    hr_tensor tensor;
    if (hrpy_own_tensor(self, &tensor) < 0) return -1;
    const DLDevice label = hr_tensor_dlpack_device(&tensor);
    wrapper *wrapped =
        hand_over(&tensor, label.device_type == kDLCUDA ? HR_STREAM_LEGACY : NULL) < 0
            ? NULL
            : wrap(&tensor, label, true);
    hrpy_release_buffer(tensor.buffer);
    if (wrapped) *managed = &wrapped->versioned;
    return wrapped ? 0 : -1;
}
