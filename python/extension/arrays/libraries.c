/* PyTorch and CuPy, beyond their arrays: their current streams, and autograd. */
#include "arrays/arrays.h"

static struct {
    PyTypeObject *tensor;
    PyObject *cuda_names, *is_grad_enabled, *increment_version;
    const DLPackExchangeAPI *exchange;
    bool has_gpu;
} torch;

/* Leaves `torch.tensor` NULL until PyTorch has been imported. */
static HRPY_APART int find_torch(void) {
    PyObject *found = hrpy_helper("_torch", "hooks", ""), *tensor;
    hrpy_type_facts facts;
    if (found == Py_None) Py_DECREF(found);
    if (!found || found == Py_None) return found ? 0 : -1;
    /* `found` is kept for good, and holds the rest. */
    if (!PyArg_ParseTuple(found, "OOOO", &tensor, &torch.cuda_names, &torch.is_grad_enabled,
                          &torch.increment_version) ||
        hrpy_facts_of((PyTypeObject *)tensor, &facts) < 0)
        return -1;
    torch.exchange = facts.exchange;
    torch.tensor = (PyTypeObject *)tensor;
    return 0;
}

static int torch_stream(hr_device *device, void **native) {
    if (torch.exchange)
        return torch.exchange->current_work_stream(kDLCUDA, hr_device_index(device), native) ? -1
                                                                                             : 0;
    PyObject *handle = hrpy_helper("_torch", "current_stream", "i", hr_device_index(device));
    const int result = handle ? hrpy_to_address(handle, "PyTorch's stream", native) : -1;
    Py_XDECREF(handle);
    return result;
}

int hrpy_current_streams(uint32_t libraries, hr_device *device, void *currents[HR_MAX_LIBRARIES]) {
    if (hr_device_is_cpu(device)) return 0;
    if (libraries >> HRPY_TORCH & 1 &&
        ((!torch.tensor && find_torch() < 0) || torch_stream(device, &currents[HRPY_TORCH]) < 0))
        return -1;
    if (!(libraries >> HRPY_CUPY & 1)) return 0;
    PyObject *handle = hrpy_helper("_protocols", "cupy_stream", "i", hr_device_index(device));
    const int result = handle ? hrpy_to_address(handle, "CuPy's stream", &currents[HRPY_CUPY]) : -1;
    Py_XDECREF(handle);
    return result;
}

static hr_status wrap_if_capturing(void *native, hr_stream **stream) {
    bool is_capturing = false;
    hr_status status = hr_stream_wrap(NULL, native, NULL, stream);
    if (status != HR_OK) return status;
    status = hr_stream_is_capturing(*stream, &is_capturing);
    if (is_capturing && status == HR_OK) return HR_OK;
    hr_stream_release(*stream);
    *stream = NULL;
    return status;
}

/* The default stream cannot capture. -1 is PyTorch's current device. */
static int find_capture(hr_stream **stream) {
    *stream = NULL;
    if (!torch.tensor && PyDict_GetItem(PyImport_GetModuleDict(), hrpy.names.torch) &&
        find_torch() < 0)
        return -1;
    if (torch.tensor && !torch.has_gpu)
        torch.has_gpu = PyDict_GetItem(torch.cuda_names, hrpy.names._initialized) == Py_True;
    void *native = NULL;
    if (!torch.has_gpu || !torch.exchange) return 0;
    if (torch.exchange->current_work_stream(kDLCUDA, -1, &native) != 0) return -1;
    return (uintptr_t)native <= (uintptr_t)HR_STREAM_PER_THREAD
               ? 0
               : HRPY_CALL(wrap_if_capturing(native, stream));
}

HRPY_HOT int hrpy_follow_torch_capture(const char *callee, hr_stream **stream) {
    hr_stream *capturing;
    bool is_captured = false;
    if (find_capture(&capturing) < 0) return -1;
    if (!capturing) return 0;
    if (!*stream) {
        *stream = capturing;
        return 0;
    }
    if (HRPY_CALL_THEN(hr_stream_is_capturing(*stream, &is_captured),
                       hr_stream_release(capturing)) < 0)
        return -1;
    if (!is_captured)
        PyErr_Format(PyExc_RuntimeError,
                     "%s would run once, outside the graph that PyTorch is capturing; leave the "
                     "stream out, or do it before the capture",
                     callee);
    return is_captured ? 0 : -1;
}

HRPY_HOT PyObject *hrpy_torch_tensor(PyObject *argument) {
    while (argument && Py_IS_TYPE(argument, hrpy.view)) {
        const hrpy_view *root = hrpy_root_of((hrpy_view *)argument);
        argument = root->is_borrowed ? root->source : NULL;
    }
    if (!argument) return NULL;
    if (!torch.tensor && PyDict_GetItem(PyImport_GetModuleDict(), hrpy.names.torch) &&
        find_torch() < 0)
        PyErr_Clear();
    return torch.tensor && PyObject_TypeCheck(argument, torch.tensor) ? argument : NULL;
}

HRPY_HOT int hrpy_check_write(PyObject *tensor) {
    PyObject *answer = PyObject_GetAttr(tensor, hrpy.names.requires_grad);
    if (answer == Py_True) Py_SETREF(answer, PyObject_CallNoArgs(torch.is_grad_enabled));
    const bool is_free = answer == Py_False;
    if (answer && !is_free)
        PyErr_SetString(PyExc_ValueError,
                        "the tensor requires grad, and autograd would not see it written. If it is "
                        "only read, declare the parameter const; if not, write it inside an "
                        "autograd.Function, or under torch.no_grad()");
    Py_XDECREF(answer);
    return is_free ? 0 : -1;
}

HRPY_HOT int hrpy_note_write(PyObject *tensor) {
    PyObject *one = PyTuple_Pack(1, tensor),
             *result = one ? PyObject_CallOneArg(torch.increment_version, one) : NULL;
    Py_XDECREF(one);
    Py_XDECREF(result);
    return result ? 0 : -1;
}
