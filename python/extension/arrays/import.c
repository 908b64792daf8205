/* Choosing the protocol by which an array comes in: the cheapest that tells the producer's stream.
 */
#include "arrays/arrays.h"

static int try_protocols(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                         hrpy_array *array) {
    const hrpy_protocol only = importer->protocol;
    const bool may_dlpack = only == HRPY_ANY || only == HRPY_ONLY_DLPACK;
    const bool has_dlpack = may_dlpack && (facts->flags & HRPY_HAS_DLPACK);
    if (may_dlpack && facts->exchange) return hrpy_import_exchange(importer, object, facts, array);
    if (may_dlpack && PyCapsule_CheckExact(object)) return hrpy_import_capsule(object, array);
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

HRPY_HOT int hrpy_import(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                         hrpy_array *array) {
    static const char *const wanted[] = {
        [HRPY_ANY] = "DLPack, __cuda_array_interface__ or the buffer protocol",
        [HRPY_ONLY_DLPACK] = "DLPack",
        [HRPY_ONLY_CUDA_INTERFACE] = "__cuda_array_interface__",
        [HRPY_ONLY_HOST] = "__array_interface__ or the buffer protocol",
    };
    hrpy_hold_init(&array->hold);
    const int result = try_protocols(importer, object, facts, array);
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
