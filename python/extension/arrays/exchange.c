/* DLPack's C exchange API, as StridedMemoryView offers it to other libraries. */
#include "arrays/arrays.h"

static hr_status allocate_like(const DLTensor *prototype, DLManagedTensorVersioned **out) {
    char name[24] = "cpu";
    hr_device *device;
    hr_tensor tensor;
    if (prototype->device.device_type != kDLCPU)
        snprintf(name, sizeof name,
                 prototype->device.device_type == kDLCUDA ? "cuda:%d" : "device type %d",
                 prototype->device.device_type == kDLCUDA ? prototype->device.device_id
                                                          : (int)prototype->device.device_type);
    hr_status status = hr_device_open(name, &device);
    if (status != HR_OK) return status;
    const hr_dtype dtype = {prototype->dtype.code, prototype->dtype.bits, prototype->dtype.lanes};
    status = hr_tensor_allocate(&tensor, hr_device_default_stream(device), NULL, dtype,
                                prototype->ndim, prototype->shape);
    if (status != HR_OK) return status;
    status = hr_tensor_export(&tensor, out);
    hr_buffer_release(tensor.buffer);
    return status;
}

static int allocate(DLTensor *prototype, DLManagedTensorVersioned **out, void *context,
                    void (*set_error)(void *context, const char *kind, const char *message)) {
    const hr_status status = allocate_like(prototype, out);
    if (status == HR_OK) return 0;
    set_error(context, status == HR_ERROR_OUT_OF_MEMORY ? "MemoryError" : "RuntimeError",
              hr_error_message());
    return -1;
}

static int from_object(void *object, DLManagedTensorVersioned **out) {
    return hrpy_export_managed(object, out);
}

static int to_object(DLManagedTensorVersioned *managed, void **out) {
    PyObject *capsule = PyCapsule_New(managed, "dltensor_versioned", NULL);
    *out = capsule ? hrpy_view_of(capsule, NULL, HRPY_ONLY_DLPACK) : NULL;
    if ((!capsule || PyCapsule_IsValid(capsule, "dltensor_versioned")) && managed->deleter)
        managed->deleter(managed);
    Py_XDECREF(capsule);
    return *out ? 0 : -1;
}

static int current_work_stream(DLDeviceType type, int32_t index, void **stream) {
    (void)type, (void)index;
    *stream = NULL;
    return 0;
}

int hrpy_add_exchange_api(PyTypeObject *type) {
    /* The optional call that gives a bare DLTensor is left out, as it would lose the read-only
     * flag. */
    static DLPackExchangeAPI api = {
        .header.version = {DLPACK_MAJOR_VERSION, DLPACK_MINOR_VERSION},
        .managed_tensor_allocator = allocate,
        .managed_tensor_from_py_object_no_sync = from_object,
        .managed_tensor_to_py_object_no_sync = to_object,
        .current_work_stream = current_work_stream,
    };
    PyObject *capsule = PyCapsule_New(&api, "dlpack_exchange_api", NULL);
    const int result =
        capsule ? PyDict_SetItemString(type->tp_dict, "__dlpack_c_exchange_api__", capsule) : -1;
    Py_XDECREF(capsule);
    PyType_Modified(type);
    return result;
}
