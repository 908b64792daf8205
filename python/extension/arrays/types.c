/* What each Python type is to a kernel. _protocols.py decides, and a small cache remembers. */
#include "arrays/arrays.h"

enum { CACHED_TYPES = 127 };

static struct {
    PyTypeObject *type; /* held, so that its address is not reused */
    hrpy_type_facts facts;
} cache[CACHED_TYPES];

/* A producer may offer a chain of tables, from its newest version down. */
static const DLPackExchangeAPI *usable_exchange(PyObject *capsule) {
    if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api")) return NULL;
    const DLPackExchangeAPIHeader *header = PyCapsule_GetPointer(capsule, "dlpack_exchange_api");
    while (header && header->version.major != DLPACK_MAJOR_VERSION)
        header = header->prev_api;
    const DLPackExchangeAPI *api = (const DLPackExchangeAPI *)header;
    return api && api->managed_tensor_from_py_object_no_sync && api->current_work_stream ? api
                                                                                         : NULL;
}

HRPY_HOT int hrpy_facts_of(PyTypeObject *type, hrpy_type_facts *facts) {
    const size_t at = (uintptr_t)type / sizeof(void *) % CACHED_TYPES;
    if (cache[at].type == type) {
        *facts = cache[at].facts;
        return 0;
    }
    PyObject *answer = hrpy_helper("_protocols", "classify", "O", type), *capsule;
    if (!answer) return -1;
    const bool is_read =
        PyArg_ParseTuple(answer, "iI(bbH)O(IIK)", &facts->sort, &facts->flags, &facts->dtype.code,
                         &facts->dtype.bits, &facts->dtype.lanes, &capsule,
                         &facts->marks_offsets[0], &facts->marks_offsets[1], &facts->marks);
    if (is_read) facts->exchange = usable_exchange(capsule);
    Py_DECREF(answer);
    if (!is_read) return -1;
    cache[at].facts = *facts;
    Py_XSETREF(cache[at].type, (PyTypeObject *)Py_NewRef(type));
    return 0;
}
