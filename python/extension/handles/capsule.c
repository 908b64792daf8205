#include "handles/handles.h"

static void destroy(PyObject *capsule) {
    const hrpy_kind *kind = PyCapsule_GetContext(capsule);
    void *handle = PyCapsule_GetPointer(capsule, kind->name);
    HRPY_UNLOCKED(kind->release(handle));
}

PyObject *hrpy_capsule(const hrpy_kind *kind, int result, void *handle) {
    if (result < 0) return NULL;
    PyObject *capsule = PyCapsule_New(handle, kind->name, destroy);
    if (capsule)
        PyCapsule_SetContext(capsule, (void *)kind);
    else
        HRPY_UNLOCKED(kind->release(handle));
    return capsule;
}
