/* Views of views and of buffers: slices, transposes, other dtypes and new shapes. */
#include "arrays/arrays.h"

static int apply_index(hr_tensor *tensor, int *axis, PyObject *index) {
    if (index == Py_None) {
        if (tensor->rank == HR_MAX_RANK) {
            PyErr_Format(PyExc_IndexError, "an array has %d axes at most", HR_MAX_RANK);
            return -1;
        }
        for (int i = tensor->rank++; i > *axis; i--) {
            tensor->shape[i] = tensor->shape[i - 1];
            tensor->strides[i] = tensor->strides[i - 1];
        }
        tensor->shape[*axis] = 1;
        tensor->strides[(*axis)++] = 0;
        return 0;
    }
    const int64_t length = tensor->shape[*axis];
    if (PySlice_Check(index)) {
        Py_ssize_t start, stop, step;
        if (PySlice_Unpack(index, &start, &stop, &step) < 0) return -1;
        const Py_ssize_t count = PySlice_AdjustIndices(length, &start, &stop, step);
        return hrpy_check(hr_tensor_slice(tensor, (*axis)++, start, count, step));
    }
    int64_t at;
    if (hrpy_to_int64(index, "an index that is not a slice, None or ...", &at) < 0) return -1;
    if (at >= -length && at < length)
        return hrpy_check(hr_tensor_select(tensor, *axis, at < 0 ? at + length : at));
    PyErr_Format(PyExc_IndexError, "index %lld is outside an axis of length %lld", (long long)at,
                 (long long)length);
    return -1;
}

PyObject *hrpy_view_subscript(hrpy_view *self, PyObject *key) {
    PyObject *const *indices = PyTuple_Check(key) ? PySequence_Fast_ITEMS(key) : &key;
    const Py_ssize_t count = PyTuple_Check(key) ? PyTuple_GET_SIZE(key) : 1;
    Py_ssize_t unnamed = self->tensor.rank, ellipses = 0;
    for (Py_ssize_t i = 0; i < count; i++) {
        ellipses += indices[i] == Py_Ellipsis;
        unnamed -= indices[i] != Py_Ellipsis && indices[i] != Py_None;
    }
    if (unnamed < 0 || ellipses > 1)
        return PyErr_Format(PyExc_IndexError,
                            "a view of %d axes takes that many indices at most, and one ...",
                            self->tensor.rank);
    hrpy_view *part = hrpy_view_like(self);
    int axis = 0;
    for (Py_ssize_t i = 0; part && i < count; i++) {
        if (indices[i] == Py_Ellipsis)
            axis += (int)unnamed;
        else if (apply_index(&part->tensor, &axis, indices[i]) < 0)
            Py_CLEAR(part);
    }
    return (PyObject *)part;
}

/* `args` is NULL, or a tuple of nothing, of the axes, or of one sequence of them. */
PyObject *hrpy_view_transpose(hrpy_view *self, PyObject *args) {
    const int rank = self->tensor.rank;
    const bool is_given = args && PyTuple_GET_SIZE(args) > 0;
    int64_t given[HR_MAX_RANK];
    int axes[HR_MAX_RANK], count = rank;
    if (is_given && hrpy_to_integers(PyTuple_GET_SIZE(args) == 1 ? PyTuple_GET_ITEM(args, 0) : args,
                                     "an axis", HR_MAX_RANK, given, &count) < 0)
        return NULL;
    if (count != rank)
        return PyErr_Format(PyExc_ValueError, "a view of %d axes cannot be transposed by %d", rank,
                            count);
    for (int i = 0; is_given && i < rank; i++) {
        if (given[i] < -rank || given[i] >= rank)
            return PyErr_Format(PyExc_ValueError, "a view of %d axes has no axis %lld", rank,
                                (long long)given[i]);
        axes[i] = (int)(given[i] < 0 ? given[i] + rank : given[i]);
    }
    hrpy_view *turned = hrpy_view_like(self);
    if (turned && hrpy_check(hr_tensor_transpose(&turned->tensor, is_given ? axes : NULL)) < 0)
        Py_CLEAR(turned);
    return (PyObject *)turned;
}

/* The tensor has been laid out for hrpy_stored_as(wanted, flags). */
static int set_dtype(hrpy_view *view, PyObject *object, hr_dtype wanted, uint32_t flags) {
    view->tensor.dtype = wanted;
    view->tensor.flags = (view->tensor.flags & ~(uint32_t)HR_TENSOR_PADDED) | flags;
    Py_CLEAR(view->dtype);
    if (wanted.code != HR_OPAQUE || !object) return 0;
    view->dtype = hrpy_helper("_dtypes", "record", "O", object);
    return view->dtype ? 0 : -1;
}

/* A layout is any object with a shape and strides in elements. It must stay within the view's
 * bytes. */
static int lay_out(hr_tensor *tensor, PyObject *layout, hr_dtype dtype) {
    PyObject *fields = hrpy_helper("_protocols", "read_layout", "Oi", layout,
                                   dtype.bits * dtype.lanes / 8),
             *shape, *strides;
    Py_ssize_t offset = 0;
    hr_extent before, after;
    const bool is_read =
        fields && hrpy_check(hr_tensor_measure(tensor, &before)) == 0 &&
        PyArg_ParseTuple(fields, "OOn", &shape, &strides, &offset) &&
        hrpy_to_integers(shape, "shape", HR_MAX_RANK, tensor->shape, &tensor->rank) == 0 &&
        hrpy_to_integers(strides, "strides", HR_MAX_RANK, tensor->strides, &(int){0}) == 0;
    Py_XDECREF(fields);
    tensor->dtype = dtype;
    tensor->data = (void *)((uintptr_t)tensor->data + (uintptr_t)offset);
    if (!is_read || hrpy_check(hr_tensor_measure(tensor, &after)) < 0) return -1;
    if (!after.count || (after.begin >= before.begin && after.end <= before.end)) return 0;
    PyErr_SetString(PyExc_ValueError, "the layout reaches past the bytes of the view");
    return -1;
}

PyObject *hrpy_view_reinterpret(hrpy_view *self, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    static const hrpy_parameters parameters = {"view", 0, 2, {"layout", "dtype"}};
    PyObject *values[2];
    hr_dtype dtype;
    uint32_t flags = 0;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0) return NULL;
    if (values[1] && hrpy_to_dtype(values[1], &dtype, &flags) < 0) return NULL;
    hrpy_view *other = hrpy_view_like(self);
    if (other && values[0] &&
        lay_out(&other->tensor, values[0],
                values[1] ? hrpy_stored_as(dtype, flags) : other->tensor.dtype) < 0)
        Py_CLEAR(other);
    if (other && values[1] &&
        (hrpy_check(hr_tensor_reinterpret(&other->tensor, hrpy_stored_as(dtype, flags))) < 0 ||
         set_dtype(other, values[1], dtype, flags) < 0))
        Py_CLEAR(other);
    return (PyObject *)other;
}

PyObject *hrpy_view_over(PyObject *source, int rank, const int64_t *shape, const int64_t *strides,
                         PyObject *dtype_object, hr_dtype dtype, uint32_t flags) {
    hr_buffer *buffer;
    hr_tensor tensor;
    if (hrpy_to_buffer(source, &buffer) < 0) return NULL;
    hrpy_view *self = hrpy_check(hr_tensor_from_buffer(
                          &tensor, buffer, hrpy_stored_as(dtype, flags), rank, shape, strides)) < 0
                          ? NULL
                          : hrpy_view_new();
    if (!self) {
        hrpy_release_buffer(buffer);
        return NULL;
    }
    hrpy_copy_tensor(&self->tensor, &tensor);
    self->source = Py_NewRef(source);
    if (set_dtype(self, dtype_object, dtype, flags) < 0) Py_CLEAR(self);
    return (PyObject *)self;
}

PyObject *hrpy_view_from_buffer(PyObject *type, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords) {
    (void)type;
    static const hrpy_parameters parameters = {
        "from_buffer", 2, 3, {"buffer", "shape", "strides", "itemsize", "dtype", "is_readonly"}};
    enum { BUFFER, SHAPE, STRIDES, ITEM_SIZE, DTYPE, IS_READ_ONLY };
    PyObject *values[6];
    int64_t shape[HR_MAX_RANK], strides[HR_MAX_RANK];
    int rank, stride_count = 0;
    size_t item_size = 0;
    hr_dtype dtype;
    uint32_t flags = 0;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        hrpy_to_integers(values[SHAPE], "shape", HR_MAX_RANK, shape, &rank) < 0 ||
        (values[STRIDES] &&
         hrpy_to_integers(values[STRIDES], "strides", HR_MAX_RANK, strides, &stride_count) < 0) ||
        (values[ITEM_SIZE] && hrpy_to_size(values[ITEM_SIZE], "itemsize", &item_size) < 0) ||
        (values[DTYPE] && hrpy_to_dtype(values[DTYPE], &dtype, &flags) < 0))
        return NULL;
    if (values[STRIDES] && stride_count != rank)
        return PyErr_Format(PyExc_ValueError, "strides must be as long as shape");
    if (!values[DTYPE]) dtype = hr_dtype_make(HR_OPAQUE, 8, (unsigned)item_size);
    if ((!values[DTYPE] || values[ITEM_SIZE]) &&
        (!item_size || item_size != (dtype.bits * dtype.lanes + 7u) / 8))
        return PyErr_Format(
            PyExc_ValueError,
            "give a dtype, or an itemsize of 1 to 65535 bytes; if both, they must agree");
    const int is_read_only = values[IS_READ_ONLY] ? PyObject_IsTrue(values[IS_READ_ONLY]) : 0;
    if (is_read_only < 0) return NULL;
    return hrpy_view_over(values[BUFFER], rank, shape, values[STRIDES] ? strides : NULL,
                          values[DTYPE], dtype, flags | (is_read_only ? HR_TENSOR_READ_ONLY : 0));
}
