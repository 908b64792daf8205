/* StridedMemoryView: the type, and what it tells. */
#include "classes/classes.h"

static int traverse(hrpy_view *self, visitproc visit, void *arg) {
    Py_VISIT(Py_TYPE(self));
    Py_VISIT(self->ties.knots);
    Py_VISIT(self->root);
    Py_VISIT(self->source);
    return 0;
}

static int clear(hrpy_view *self) {
    Py_CLEAR(self->source);
    return 0;
}

static void dealloc(hrpy_view *self) {
    PyObject_GC_UnTrack(self);
    hrpy_ties_end(&self->ties);
    if (self->weak) PyObject_ClearWeakRefs((PyObject *)self);
    HRPY_UNLOCKED(hr_buffer_release(self->tensor.buffer); hr_stream_release(self->consumer));
    Py_XDECREF(self->root);
    Py_XDECREF(self->source);
    Py_XDECREF(self->dtype);
    Py_XDECREF(self->producer);
    hrpy_view_free(self);
}

static const hrpy_parameters constructor = {"StridedMemoryView", 1, 2, {"obj", "stream_ptr"}};

static PyObject *view_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    (void)type;
    PyObject *values[2];
    return hrpy_parse_tuple(&constructor, args, keywords, values) < 0
               ? NULL
               : hrpy_view_of(values[0], values[1], HRPY_ANY);
}

#define CONSTRUCTOR(name, protocol)                                                   \
    static PyObject *name(PyObject *type, PyObject *const *args, Py_ssize_t count,    \
                          PyObject *keywords) {                                       \
        (void)type;                                                                   \
        PyObject *values[2];                                                          \
        if (hrpy_parse(&constructor, args, count, keywords, values) < 0) return NULL; \
        return hrpy_view_of(values[0], values[1], protocol);                          \
    }

CONSTRUCTOR(from_any_interface, HRPY_ANY)
CONSTRUCTOR(from_dlpack, HRPY_ONLY_DLPACK)
CONSTRUCTOR(from_cuda_array_interface, HRPY_ONLY_CUDA_INTERFACE)
CONSTRUCTOR(from_array_interface, HRPY_ONLY_HOST)

static PyObject *get_dtype(hrpy_view *self) {
    const hr_tensor *tensor = &self->tensor;
    if (!self->dtype) {
        PyObject *dtype =
            hrpy_helper("_dtypes", "to_numpy", "sLO", hr_dtype_name(tensor->dtype).text,
                        (long long)hrpy_item_size(tensor), self->source ? self->source : Py_None);
        Py_XSETREF(self->dtype, dtype);
    }
    return Py_XNewRef(self->dtype);
}

enum {
    PTR,
    SHAPE,
    STRIDES,
    NDIM,
    SIZE,
    NBYTES,
    DTYPE,
    DEVICE_ID,
    IS_ON_DEVICE,
    READ_ONLY,
    SOURCE,
    TRANSPOSED
};

static PyObject *get(hrpy_view *self, void *which) {
    const hr_tensor *tensor = &self->tensor;
    hr_extent extent;
    switch ((intptr_t)which) {
    case PTR: return PyLong_FromVoidPtr(tensor->data);
    case SHAPE: return hrpy_tuple_of(tensor->shape, tensor->rank, 1);
    case STRIDES: return hrpy_tuple_of(tensor->strides, tensor->rank, 1);
    case NDIM: return PyLong_FromLong(tensor->rank);
    case DTYPE: return get_dtype(self);
    case DEVICE_ID:
        return PyLong_FromLong(tensor->device && tensor->memory >= HR_MEMORY_MANAGED
                                   ? hr_device_index(tensor->device)
                                   : -1);
    case IS_ON_DEVICE: return PyBool_FromLong(tensor->memory != HR_MEMORY_PAGEABLE);
    case READ_ONLY: return PyBool_FromLong(tensor->flags & HR_TENSOR_READ_ONLY);
    case SOURCE: return Py_NewRef(self->source ? self->source : Py_None);
    case TRANSPOSED: return hrpy_view_transpose(self, NULL);
    default:
        if (hrpy_check(hr_tensor_measure(tensor, &extent)) < 0) return NULL;
        if ((intptr_t)which == SIZE) return PyLong_FromLongLong(extent.count);
        const double bits = hrpy_item_size(tensor) ? 8.0 * (double)hrpy_item_size(tensor)
                                                   : tensor->dtype.bits * tensor->dtype.lanes;
        return PyLong_FromDouble(ceil((double)extent.count * bits / 8));
    }
}

/* NumPy comes here when the buffer protocol has refused, and would otherwise make an array of
 * views. */
static PyObject *as_array(hrpy_view *self, PyObject *args, PyObject *keywords) {
    (void)args;
    return hrpy_helper("_dtypes", "as_array", "OiO", self, self->tensor.memory != HR_MEMORY_DEVICE,
                       keywords ? keywords : Py_None);
}

static Py_ssize_t length(hrpy_view *self) {
    if (self->tensor.rank) return (Py_ssize_t)self->tensor.shape[0];
    PyErr_SetString(PyExc_TypeError, "a view of no axes has no length");
    return -1;
}

/* By Python's defaults, `if flag[0]` and `flag[0] == 0` would answer without reading the element.
 */
static int refuse_value(PyObject *self) {
    (void)self;
    PyErr_SetString(PyExc_TypeError, "a view has no value to test or compare; read its elements "
                                     "with .numpy(), or test `is None`");
    return -1;
}

static PyObject *compare(PyObject *self, PyObject *other, int operation) {
    (void)operation;
    if (!PyLong_Check(other) && !PyFloat_Check(other) && !PyComplex_Check(other))
        Py_RETURN_NOTIMPLEMENTED;
    refuse_value(self);
    return NULL;
}

static Py_hash_t hash(PyObject *self) {
    return PyBaseObject_Type.tp_hash(self);
}

static PyObject *represent(hrpy_view *self) {
    static const char *const kinds[] = {"unknown", "host", "pinned", "managed", "device"};
    const hr_tensor *tensor = &self->tensor;
    PyObject *shape = get(self, (void *)SHAPE),
             *strides = shape ? get(self, (void *)STRIDES) : NULL;
    PyObject *text = strides
                         ? PyUnicode_FromFormat(
                               "<StridedMemoryView %s, shape %R, strides %R, %s%s memory at %p>",
                               hr_dtype_name(tensor->dtype).text, shape, strides,
                               tensor->flags & HR_TENSOR_READ_ONLY ? "read-only " : "",
                               kinds[tensor->memory], tensor->data)
                         : NULL;
    Py_XDECREF(shape);
    Py_XDECREF(strides);
    return text;
}

static PyGetSetDef attributes[] = {
    HRPY_GET("ptr", PTR, "The address of the element whose indices are all zero."),
    HRPY_GET("shape", SHAPE, "The length of each axis."),
    HRPY_GET("strides", STRIDES, "The step along each axis, in elements."),
    HRPY_GET("ndim", NDIM, "The number of axes."),
    HRPY_GET("size", SIZE, "The number of elements."),
    HRPY_GET("nbytes", NBYTES, "The bytes that a contiguous copy would take."),
    HRPY_GET("dtype", DTYPE, "A NumPy dtype; from ml_dtypes for bfloat16 and narrower floats."),
    HRPY_GET("device_id", DEVICE_ID, "The index of the memory's device, or -1 for host memory."),
    HRPY_GET("is_device_accessible", IS_ON_DEVICE,
             "Whether it is device, managed or pinned memory."),
    HRPY_GET("readonly", READ_ONLY, "Whether writing to it is refused."),
    HRPY_GET("exporting_obj", SOURCE, "The array or Buffer whose memory this is."),
    HRPY_GET("T", TRANSPOSED, "The view with its axes reversed."),
    {"producer_stream", (getter)hrpy_view_producer, NULL,
     "The stream of the array's library, or None if it does not tell.", NULL},
    {"__cuda_array_interface__", hrpy_export_cuda_interface, NULL, NULL, NULL},
    {0},
};

HRPY_IN_PYTHON("_tensor_map", as_tensor_map)

static PyMethodDef methods[] = {
    HRPY_FORWARDED(as_tensor_map,
                   "as_tensor_map($self, /, box_dim=None, *, options=None, element_strides=None, "
                   "data_type=None, interleave=None, swizzle=None, l2_promotion=None, "
                   "oob_fill=None)\n--\n\nMake a TensorMapDescriptor, by which a kernel copies "
                   "boxes of this array."),
    {"from_any_interface", HRPY_METHOD(from_any_interface), HRPY_FAST | METH_CLASS,
     "from_any_interface($type, /, obj, stream_ptr=None)\n--\n\nView an array by its best "
     "protocol."},
    {"from_dlpack", HRPY_METHOD(from_dlpack), HRPY_FAST | METH_CLASS,
     "from_dlpack($type, /, obj, stream_ptr=None)\n--\n\nView an array, or a capsule, by DLPack."},
    {"from_cuda_array_interface", HRPY_METHOD(from_cuda_array_interface), HRPY_FAST | METH_CLASS,
     "from_cuda_array_interface($type, /, obj, stream_ptr=None)\n--\n\nView an array by "
     "__cuda_array_interface__."},
    {"from_array_interface", HRPY_METHOD(from_array_interface), HRPY_FAST | METH_CLASS,
     "from_array_interface($type, /, obj)\n--\n\nView a host array."},
    {"from_buffer", HRPY_METHOD(hrpy_view_from_buffer), HRPY_FAST | METH_CLASS,
     "from_buffer($type, /, buffer, shape, strides=None, *, itemsize=None, dtype=None, "
     "is_readonly=False)\n--\n\nGive a Buffer a shape, strides and a dtype."},
    {"view", HRPY_METHOD(hrpy_view_reinterpret), HRPY_FAST,
     "view($self, /, layout=None, dtype=None)\n--\n\nThe same bytes, read as another dtype."},
    {"transpose", HRPY_METHOD(hrpy_view_transpose), METH_VARARGS,
     "The view with its axes in this order, or reversed."},
    {"copy_from", HRPY_METHOD(hrpy_view_copy_from), HRPY_FAST,
     "copy_from($self, /, other, stream=None, allocator=None, blocking=None)\n--\n\nCopy from any "
     "array of the same shape and dtype."},
    {"copy_to", HRPY_METHOD(hrpy_view_copy_to), HRPY_FAST,
     "copy_to($self, /, other, stream=None, allocator=None, blocking=None)\n--\n\nCopy to any "
     "array of the same shape and dtype."},
    {"fill", HRPY_METHOD(hrpy_view_fill), HRPY_FAST,
     "fill($self, /, value, stream=None)\n--\n\nQueue the setting of every element to a number or "
     "a record."},
    {"numpy", HRPY_METHOD(hrpy_view_numpy), METH_NOARGS,
     "Wait for pending work on the view, and copy it to a new NumPy array."},
    {"__array__", HRPY_METHOD(as_array), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__enter__", HRPY_METHOD(hrpy_view_enter), METH_NOARGS, NULL},
    {"__exit__", HRPY_METHOD(hrpy_view_exit), METH_VARARGS, NULL},
    {"__dlpack__", HRPY_METHOD(hrpy_export_dlpack), HRPY_FAST, NULL},
    {"__dlpack_device__", hrpy_export_dlpack_device, METH_NOARGS, NULL},
    {0},
};

static PyMemberDef members[] = {HRPY_WEAK_MEMBER(hrpy_view), {0}};

static PyType_Slot slots[] = {
    {Py_tp_doc, "StridedMemoryView(obj, stream_ptr=None)\n--\n\nAny library's array, with no copy. "
                "See headrace.view."},
    {Py_tp_new, (void *)view_new},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_traverse, (void *)traverse},
    {Py_tp_clear, (void *)clear},
    {Py_tp_repr, (void *)represent},
    {Py_nb_bool, (void *)refuse_value},
    {Py_tp_richcompare, (void *)compare},
    {Py_tp_hash, (void *)hash},
    {Py_mp_length, (void *)length},
    {Py_mp_subscript, (void *)hrpy_view_subscript},
    {Py_bf_getbuffer, (void *)hrpy_export_buffer},
    {Py_bf_releasebuffer, (void *)hrpy_release_export},
    {Py_tp_getset, attributes},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec hrpy_view_spec = {"headrace.StridedMemoryView", sizeof(hrpy_view), 0,
                              HRPY_TYPE_FLAGS | Py_TPFLAGS_HAVE_GC, slots};
