/* CuPy's arrays as a call's arguments. Its __cuda_array_interface__ builds a dict and a typestr
 * each time, which for three arrays costs more than a launch. Its public attributes tell the same.
 */
#include "arrays/arrays.h"

static int read_integer(PyObject *object, PyObject *name, int64_t *value) {
    PyObject *number = PyObject_GetAttr(object, name);
    const int result = number ? hrpy_to_int64(number, "an attribute of the array", value) : -1;
    Py_XDECREF(number);
    return result;
}

static int read_axes(PyObject *object, PyObject *name, int64_t *values, int *count) {
    PyObject *tuple = PyObject_GetAttr(object, name);
    const int result =
        tuple ? hrpy_to_integers(tuple, "the array's axes", HR_MAX_RANK, values, count) : -1;
    Py_XDECREF(tuple);
    return result;
}

/* As the interface would name it. One call's arrays are on one device, and share the answer. */
static int find_stream(hrpy_importer *importer, int64_t index) {
    static PyObject *get_current_stream;
    static hr_device *devices[64];
    if (index < 0 || index >= (int64_t)HRPY_COUNT(devices)) return -1;
    if (importer->asked == &get_current_stream && importer->asked_device == devices[index])
        return 0;
    if (!devices[index]) {
        char name[16];
        snprintf(name, sizeof name, "cuda:%d", (int)index);
        if (HRPY_CALL(hr_device_open(name, &devices[index])) < 0) return -1;
    }
    if (!get_current_stream)
        get_current_stream = hrpy_helper("_protocols", "cupy_stream_getter", "");
    PyObject *number = get_current_stream ? PyLong_FromLongLong(index) : NULL;
    PyObject *stream = number ? PyObject_CallOneArg(get_current_stream, number) : NULL;
    int64_t handle = 0;
    const int result = stream ? read_integer(stream, hrpy.names.ptr, &handle) : -1;
    Py_XDECREF(stream);
    Py_XDECREF(number);
    if (result < 0) return -1;
    importer->asked = (const void *)&get_current_stream;
    importer->asked_device = devices[index];
    importer->current_stream = handle ? (void *)(uintptr_t)handle : HR_STREAM_LEGACY;
    return 0;
}

/* NumPy's dtypes of numbers are singletons, and arrays in a row often share one. */
static int read_dtype(PyObject *given, hr_tensor *tensor) {
    static struct {
        PyObject *object;
        hr_dtype dtype;
        uint32_t flags;
    } last;
    if (given == last.object) {
        tensor->dtype = last.dtype;
        tensor->flags = last.flags;
        return 0;
    }
    if (hrpy_to_dtype(given, &tensor->dtype, &tensor->flags) < 0) return -1;
    last.dtype = tensor->dtype;
    last.flags = tensor->flags;
    Py_XSETREF(last.object, Py_NewRef(given));
    return 0;
}

static int read_array(hrpy_importer *importer, PyObject *object, hr_tensor *tensor) {
    int64_t address = 0, index = 0;
    int stride_count;
    memset(tensor, 0, offsetof(hr_tensor, shape));
    PyObject *memory = PyObject_GetAttr(object, hrpy.names.data);
    PyObject *dtype = memory ? PyObject_GetAttr(object, hrpy.names.dtype) : NULL;
    const bool is_read = dtype && read_integer(memory, hrpy.names.ptr, &address) == 0 &&
                         read_integer(memory, hrpy.names.device_id, &index) == 0 &&
                         read_dtype(dtype, tensor) == 0;
    Py_XDECREF(memory);
    Py_XDECREF(dtype);
    if (!is_read || read_axes(object, hrpy.names.shape, tensor->shape, &tensor->rank) < 0 ||
        read_axes(object, hrpy.names.strides, tensor->strides, &stride_count) < 0 ||
        stride_count != tensor->rank || find_stream(importer, index) < 0)
        return -1;
    const int64_t item = hrpy_item_size(tensor);
    for (int axis = 0; axis < tensor->rank; axis++) {
        if (tensor->strides[axis] % item) return -1;
        tensor->strides[axis] /= item;
    }
    /* The kind of memory is left for the library to tell, which it does without the GIL. */
    tensor->data = (void *)(uintptr_t)address;
    tensor->device = importer->asked_device;
    tensor->producer_stream = importer->current_stream;
    return 0;
}

int hrpy_import_cupy(hrpy_importer *importer, PyObject *object, hrpy_array *array) {
    if (read_array(importer, object, &array->tensor) == 0) return 0;
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)) return -1;
    PyErr_Clear();
    return HRPY_NOT_THIS;
}
