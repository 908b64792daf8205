/* Views as Python objects. */
#include "handles/handles.h"

/* A view has room for every axis, which makes it too large for the allocators' quick paths. */
static hrpy_view *spares[16];

static size_t spare_count;

hrpy_view *hrpy_view_new(void) {
    hrpy_view *self = spare_count
                          ? (hrpy_view *)PyObject_Init((PyObject *)spares[--spare_count], hrpy.view)
                          : PyObject_GC_New(hrpy_view, hrpy.view);
    if (!self) return NULL;
    memset(&self->root, 0, offsetof(hrpy_view, tensor.shape) - offsetof(hrpy_view, root));
    hrpy_ties_begin(&self->ties, self);
    PyObject_GC_Track(self);
    return self;
}

hrpy_view *hrpy_view_like(hrpy_view *model) {
    hrpy_view *self = hrpy_view_check(model) < 0 ? NULL : hrpy_view_new();
    if (!self) return NULL;
    hrpy_copy_tensor(&self->tensor, &model->tensor);
    hr_buffer_retain(self->tensor.buffer);
    self->root = (hrpy_view *)Py_NewRef(hrpy_root_of(model));
    self->source = Py_XNewRef(model->source);
    self->dtype = Py_XNewRef(model->dtype);
    return self;
}

HRPY_HOT int hrpy_view_check(hrpy_view *view) {
    if (!hrpy_root_of(view)->has_ended) return 0;
    PyErr_SetString(
        PyExc_ValueError,
        "the view's scope has ended, and the array has gone back to its producer; make a new view");
    return -1;
}

int hrpy_own_tensor(PyObject *object, hr_tensor *tensor) {
    if (Py_IS_TYPE(object, hrpy.view)) {
        if (hrpy_view_check((hrpy_view *)object) < 0) return -1;
        hrpy_copy_tensor(tensor, &((hrpy_view *)object)->tensor);
        hr_buffer_retain(tensor->buffer);
        return 0;
    }
    hr_buffer *buffer;
    if (hrpy_to_buffer(object, &buffer) < 0) return -1;
    const int64_t size = (int64_t)hr_buffer_size(buffer);
    if (hrpy_check(hr_tensor_from_buffer(tensor, buffer, HR_DTYPE(HR_UINT, 8), 1, &size, NULL)) ==
        0)
        return 0;
    tensor->buffer = NULL;
    hrpy_release_buffer(buffer);
    return -1;
}

void hrpy_view_free(hrpy_view *self) {
    if (spare_count == HRPY_COUNT(spares)) {
        hrpy_free((PyObject *)self);
        return;
    }
    spares[spare_count++] = self;
    Py_DECREF(hrpy.view);
}
