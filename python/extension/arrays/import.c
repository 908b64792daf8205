/* Choosing the protocol by which an array comes in: the cheapest that tells the producer's stream.
 */
#include "arrays/arrays.h"

/* Such a buffer does not tell XLA's stream. Unless the caller names one, the call waits for the
 * whole device before its work, and for that work afterwards. */
static int import_from_callback(const hrpy_importer *importer, PyObject *object,
                                hrpy_array *array) {
    PyObject *is_writable = PyObject_GetAttrString(object, "writeable");
    PyObject *capsule = is_writable ? PyObject_CallMethod(object, "__dlpack__", NULL) : NULL;
    int result = capsule ? hrpy_import_capsule(capsule, array) : -1;
    hr_tensor *tensor = &array->tensor;
    if (result == 0 && is_writable == Py_False) tensor->flags |= HR_TENSOR_READ_ONLY;
    if (result == 0 && tensor->device && !importer->stream && !importer->is_unordered) {
        tensor->flags |= HR_TENSOR_BARE;
        result = HRPY_CALL(hr_device_sync(tensor->device, HR_FOREVER));
    }
    Py_XDECREF(is_writable);
    Py_XDECREF(capsule);
    return result;
}

static int try_protocols(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                         hrpy_array *array) {
    const hrpy_protocol only = importer->protocol;
    const bool may_dlpack = only == HRPY_ANY || only == HRPY_ONLY_DLPACK;
    const bool has_dlpack = may_dlpack && (facts->flags & HRPY_HAS_DLPACK);
    if (may_dlpack && facts->exchange) return hrpy_import_exchange(importer, object, facts, array);
    if (may_dlpack && PyCapsule_CheckExact(object)) return hrpy_import_capsule(object, array);
    if (facts->flags & HRPY_IS_OF_CALLBACK) return import_from_callback(importer, object, array);
    if (has_dlpack && (facts->flags & HRPY_IS_IMMUTABLE))
        return hrpy_import_dlpack(importer, object, facts, array);
    if (importer->is_for_launch && (facts->flags & HRPY_IS_CUPY)) {
        const int result = hrpy_import_cupy(importer, object, array);
        if (result != HRPY_NOT_THIS) return result;
    }
    if (only == HRPY_ONLY_CUDA_INTERFACE ||
        (only == HRPY_ANY && (facts->flags & HRPY_MAY_HAVE_INTERFACE))) {
        const int result = hrpy_import_cuda_interface(importer, object, facts, array);
        if (result != HRPY_NOT_THIS || only != HRPY_ANY) return result;
    }
    if (only != HRPY_ONLY_DLPACK) {
        const int result = hrpy_import_host(object, array);
        if (result != HRPY_NOT_THIS) return result;
    }
    return has_dlpack ? hrpy_import_dlpack(importer, object, facts, array) : HRPY_NOT_THIS;
}

/* A tensor can be given other storage, so what outlasts the call keeps the storage itself. Numba
 * puts work on an array with no stream on the default one. */
static int note_library(const hrpy_importer *importer, PyObject *object,
                        const hrpy_type_facts *facts, hrpy_array *array) {
    hr_tensor *tensor = &array->tensor;
    if (facts->flags & HRPY_IS_NUMBA) {
        if (!tensor->producer_stream && tensor->memory >= HR_MEMORY_MANAGED && tensor->device)
            tensor->producer_stream = HR_STREAM_LEGACY;
        return 0;
    }
    const bool is_torch = facts->flags & HRPY_IS_LAZY;
    if (tensor->producer_stream)
        tensor->flags |= HR_TENSOR_LIBRARY(is_torch ? HRPY_TORCH : HRPY_CUPY);
    if (!is_torch || (importer->is_for_launch && tensor->memory != HR_MEMORY_PINNED)) return 0;
    array->hold.storage = PyObject_CallMethodNoArgs(object, hrpy.names.untyped_storage);
    if (array->hold.storage || !PyErr_ExceptionMatches(PyExc_AttributeError))
        return array->hold.storage ? 0 : -1;
    PyErr_Clear();
    return 0;
}

HRPY_HOT int hrpy_import(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                         hrpy_array *array) {
    static const char *const wanted[] = {
        [HRPY_ANY] = "DLPack, __cuda_array_interface__ or the buffer protocol",
        [HRPY_ONLY_DLPACK] = "DLPack",
        [HRPY_ONLY_CUDA_INTERFACE] = "__cuda_array_interface__",
        [HRPY_ONLY_HOST] = "__array_interface__ or the buffer protocol",
    };
    hrpy_hold_init(&array->hold);
    if (facts->flags & HRPY_IS_MASKED) {
        PyErr_SetString(PyExc_TypeError, "a masked array cannot be passed, as its mask would be "
                                         "lost; pass array.filled(value), or array.data");
        return -1;
    }
    int result = try_protocols(importer, object, facts, array);
    if (result == 0 && facts->flags & (HRPY_IS_LAZY | HRPY_IS_CUPY | HRPY_IS_NUMBA))
        result = note_library(importer, object, facts, array);
    if (result == 0) {
        if (!array->hold.object) array->hold.object = Py_NewRef(object);
        return 0;
    }
    hrpy_hold_end(&array->hold);
    if (result != HRPY_NOT_THIS) return result;
    PyErr_Format(PyExc_TypeError, "a %s is no array: it does not offer %s%s",
                 Py_TYPE(object)->tp_name, wanted[importer->protocol],
                 PyList_Check(object) ? "; make one with numpy.array(items, dtype)" : "");
    return -1;
}

int hrpy_adopt(hrpy_array *array, hr_stream *stream) {
    hr_owner owner;
    if (hrpy_owner_from(&array->hold, &owner) < 0) return -1;
    /* The tensor has its place, so this asks no driver. */
    if (hrpy_check(hr_tensor_adopt(&array->tensor, stream, &owner)) == 0) return 0;
    hrpy_owner_cancel(&owner);
    return -1;
}
