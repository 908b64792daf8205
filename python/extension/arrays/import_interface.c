/* The protocols that count strides in bytes: __cuda_array_interface__, __array_interface__ and the
 * buffer protocol. */
#include "arrays/arrays.h"

#include <sys/mman.h>
#include <unistd.h>

typedef struct layout {
    void *data;
    hr_dtype dtype;
    uint32_t flags;
    int rank;
    bool has_strides;
    int64_t shape[HR_MAX_RANK], strides[HR_MAX_RANK];
} layout;

static int describe(layout *given, hr_tensor *tensor) {
    const int64_t item = (given->dtype.bits * given->dtype.lanes + 7) / 8;
    bool is_empty = false;
    for (int axis = 0; axis < given->rank; axis++)
        is_empty |= given->shape[axis] == 0;
    for (int axis = 0; given->has_strides && axis < given->rank; axis++) {
        if (given->strides[axis] % item && given->shape[axis] > 1 && !is_empty) {
            PyErr_Format(PyExc_ValueError,
                         "the stride of axis %d is %lld bytes, which is no multiple of the "
                         "item size, %lld; pass a copy",
                         axis, (long long)given->strides[axis], (long long)item);
            return -1;
        }
        given->strides[axis] /= item;
    }
    const hr_dtype stored = hrpy_stored_as(given->dtype, given->flags);
    if (HRPY_CALL(hr_tensor_init(tensor, given->data, stored, given->rank, given->shape,
                                 given->has_strides ? given->strides : NULL)) < 0)
        return -1;
    tensor->dtype = given->dtype;
    tensor->flags = given->flags;
    return 0;
}

/* The host may read the CPU device's memory at any time once it has an array of it. */
static int describe_host(layout *given, hr_tensor *tensor) {
    if (describe(given, tensor) < 0) return -1;
    if (tensor->memory == HR_MEMORY_DEVICE && hr_device_is_cpu(tensor->device)) {
        tensor->memory = HR_MEMORY_PAGEABLE;
        tensor->device = NULL;
    }
    return 0;
}

static int malformed(const char *key, const char *expected) {
    PyErr_Format(PyExc_ValueError, "the array interface's '%s' must be %s", key, expected);
    return -1;
}

/* Reading an entry can run the producer's code, which could drop the others: so these are
 * references. */
enum { SHAPE, STRIDES, TYPESTR, DATA, MASK, STREAM, ENTRIES };

static int read_entries(PyObject *const entries[ENTRIES], layout *out) {
    PyObject *data = entries[DATA];
    if (entries[MASK] && entries[MASK] != Py_None)
        return malformed("mask", "None: masked arrays cannot be passed");
    if (!entries[SHAPE] || !PySequence_Check(entries[SHAPE])) return malformed("shape", "a tuple");
    if (!entries[TYPESTR] || !PyUnicode_Check(entries[TYPESTR]))
        return malformed("typestr", "a string");
    if (!data || !PyTuple_Check(data) || PyTuple_GET_SIZE(data) != 2)
        return malformed("data", "(address, is read-only)");
    const char *typestr = hrpy_to_text(entries[TYPESTR], "typestr");
    if (!typestr || hrpy_dtype_from_typestr(typestr, &out->dtype) < 0 ||
        hrpy_to_integers(entries[SHAPE], "the array's shape", HR_MAX_RANK, out->shape, &out->rank) <
            0)
        return -1;
    out->data = NULL;
    if (PyTuple_GET_ITEM(data, 0) != Py_None &&
        hrpy_to_address(PyTuple_GET_ITEM(data, 0), "the array's address", &out->data) < 0)
        return -1;
    const int is_read_only = PyObject_IsTrue(PyTuple_GET_ITEM(data, 1));
    if (is_read_only < 0) return -1;
    out->flags = is_read_only ? HR_TENSOR_READ_ONLY : 0;
    out->has_strides = entries[STRIDES] && entries[STRIDES] != Py_None;
    int count = out->rank;
    if (out->has_strides && hrpy_to_integers(entries[STRIDES], "the array's strides", HR_MAX_RANK,
                                             out->strides, &count) < 0)
        return -1;
    return count == out->rank ? 0 : malformed("strides", "None, or as long as its shape");
}

/* `stream` is NULL for None; `knows_streams` is false before version 3, which has no such entry. */
static int read_interface(PyObject *interface, layout *out, void **stream, bool *knows_streams) {
    if (!PyDict_Check(interface)) {
        PyErr_Format(PyExc_TypeError, "an array interface must be a dict, not %s",
                     Py_TYPE(interface)->tp_name);
        return -1;
    }
    PyObject *const keys[ENTRIES] = {hrpy.names.shape, hrpy.names.strides, hrpy.names.typestr,
                                     hrpy.names.data,  hrpy.names.mask,    hrpy.names.stream};
    PyObject *entries[ENTRIES];
    for (int i = 0; i < ENTRIES; i++)
        entries[i] = Py_XNewRef(PyDict_GetItem(interface, keys[i]));
    int result = read_entries(entries, out);
    *stream = NULL;
    *knows_streams = entries[STREAM] != NULL;
    if (result == 0 && entries[STREAM] && entries[STREAM] != Py_None) {
        result = hrpy_to_address(entries[STREAM], "the array's stream", stream);
        if (result == 0 && !*stream)
            result = malformed("stream", "None, 1, 2 or a handle, and never 0");
    }
    for (int i = 0; i < ENTRIES; i++)
        Py_XDECREF(entries[i]);
    return result;
}

/* Gives NULL with no exception if the object has no such attribute. */
static PyObject *optional_attribute(PyObject *object, PyObject *name) {
    PyObject *value = PyObject_GetAttr(object, name);
    if (!value && PyErr_ExceptionMatches(PyExc_AttributeError)) PyErr_Clear();
    return value;
}

/* bfloat16 and fp8 show as plain bytes in an interface, so only DLPack can tell them from a record.
 */
static void ask_dlpack_for_dtype(PyObject *object, const hrpy_type_facts *facts, layout *given) {
    hrpy_importer importer = {.is_unordered = true};
    hrpy_array array;
    hrpy_hold_init(&array.hold);
    if (hrpy_import_dlpack(&importer, object, facts, &array) != 0) {
        PyErr_Clear();
    } else if (hrpy_item_size(&array.tensor) == given->dtype.lanes) {
        given->dtype = array.tensor.dtype;
        given->flags |= array.tensor.flags & HR_TENSOR_PADDED;
    }
    hrpy_hold_end(&array.hold);
}

/* No running driver knows the address. The GPU's may not have been started, or it is host memory.
 */
static int place_unknown(hr_tensor *tensor) {
    hr_extent extent;
    hr_device *gpu;
    const hr_tensor given = *tensor;
    if (hrpy_check(hr_tensor_measure(tensor, &extent)) < 0) return -1;
    if (!extent.count) return 0;
    HRPY_UNLOCKED(if (hr_device_open("cuda", &gpu) == HR_OK)(void) hr_tensor_init(
        tensor, given.data, given.dtype, given.rank, given.shape, given.strides));
    tensor->flags = given.flags;
    const uintptr_t first = extent.begin - extent.begin % (uintptr_t)sysconf(_SC_PAGESIZE);
    if (tensor->memory != HR_MEMORY_PAGEABLE ||
        msync((void *)first, extent.end - first, MS_ASYNC) == 0)
        return 0;
    PyErr_Format(PyExc_ValueError,
                 "the array's address, %p, is no memory of a device or of the host", tensor->data);
    return -1;
}

int hrpy_import_cuda_interface(hrpy_importer *importer, PyObject *object,
                               const hrpy_type_facts *facts, hrpy_array *array) {
    PyObject *interface = optional_attribute(object, hrpy.names.__cuda_array_interface__);
    if (!interface) return PyErr_Occurred() ? -1 : HRPY_NOT_THIS;
    layout given;
    void *stream;
    bool knows_streams;
    hr_tensor *tensor = &array->tensor;
    int result = read_interface(interface, &given, &stream, &knows_streams);
    Py_DECREF(interface);
    if (result < 0) return -1;
    const bool has_dlpack = facts->flags & HRPY_HAS_DLPACK;
    if (!knows_streams && has_dlpack && importer->protocol == HRPY_ANY) {
        result = hrpy_import_dlpack(importer, object, facts, array);
        if (result == 0) tensor->flags |= given.flags;
        return result;
    }
    if (given.dtype.code == HR_OPAQUE && has_dlpack) ask_dlpack_for_dtype(object, facts, &given);
    if (describe(&given, tensor) < 0 ||
        (tensor->memory == HR_MEMORY_PAGEABLE && place_unknown(tensor) < 0))
        return -1;
    if (stream && !tensor->device && hrpy_to_device(NULL, &tensor->device) < 0) return -1;
    tensor->producer_stream = stream;
    return 0;
}

static int import_array_interface(PyObject *object, hrpy_array *array) {
    PyObject *interface = optional_attribute(object, hrpy.names.__array_interface__);
    if (!interface) return PyErr_Occurred() ? -1 : HRPY_NOT_THIS;
    layout given;
    void *stream;
    bool knows_streams;
    /* A typestr cannot name ml_dtypes' types, nor show an object within a record. */
    PyObject *dtype = optional_attribute(object, hrpy.names.dtype);
    PyObject *plain = PyErr_Occurred() ? NULL
                                       : hrpy_helper("_dtypes", "as_bytes", "OO", interface,
                                                     dtype ? dtype : Py_None);
    int result = plain ? read_interface(plain, &given, &stream, &knows_streams) : -1;
    if (result == 0 && plain != interface)
        result = hrpy_to_dtype(dtype, &given.dtype, &given.flags);
    Py_XDECREF(plain);
    Py_XDECREF(dtype);
    Py_DECREF(interface);
    return result < 0 ? -1 : describe_host(&given, &array->tensor);
}

int hrpy_import_host(PyObject *object, hrpy_array *array) {
    Py_buffer *buffer = &array->hold.buffer;
    if (!PyObject_CheckBuffer(object) || PyObject_GetBuffer(object, buffer, PyBUF_RECORDS_RO) < 0) {
        buffer->obj = NULL;
        if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return -1;
        PyErr_Clear();
        return import_array_interface(object, array);
    }
    layout given;
    if (buffer->ndim > HR_MAX_RANK) return malformed("shape", "of 64 axes at most");
    if (hrpy_dtype_from_format(buffer->format, buffer->itemsize, &given.dtype) < 0) return -1;
    given.data = buffer->buf;
    given.flags = buffer->readonly ? HR_TENSOR_READ_ONLY : 0;
    given.rank = buffer->ndim;
    given.has_strides = buffer->strides != NULL;
    for (int axis = 0; axis < given.rank; axis++) {
        given.shape[axis] = buffer->shape[axis];
        given.strides[axis] = given.has_strides ? buffer->strides[axis] : 0;
    }
    return describe_host(&given, &array->tensor);
}
