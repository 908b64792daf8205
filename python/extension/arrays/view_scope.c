/* Borrowing an array as a view, and giving it back. */
#include "arrays/arrays.h"

static int borrow_own(hrpy_view *self, PyObject *object, PyObject *stream) {
    hr_tensor *tensor = &self->tensor;
    if (hrpy_own_tensor(object, tensor) < 0) return -1;
    if (Py_IS_TYPE(object, hrpy.view)) self->dtype = Py_XNewRef(((hrpy_view *)object)->dtype);
    if (stream && hrpy_to_stream_or_handle(stream, tensor->device, &self->consumer) < 0) return -1;
    return HRPY_CALL(hr_tensor_lend(tensor, self->consumer));
}

static hr_status adopt_on(hrpy_view *self, hr_device *device, void *native, hr_owner *owner) {
    hr_tensor *tensor = &self->tensor;
    if ((uintptr_t)native > (uintptr_t)HR_STREAM_PER_THREAD) device = NULL;
    hr_status status = hr_stream_wrap(device, native, NULL, &self->consumer);
    if (status == HR_OK) status = hr_tensor_adopt(tensor, self->consumer, owner);
    if (status != HR_OK) return status;
    owner->data = NULL;
    return hr_tensor_borrow(tensor, self->consumer);
}

/* The usual case of a stream's handle and a known producer, which lets go of the GIL only once. */
static int borrow_on_handle(hrpy_view *self, hrpy_array *array, hr_device *device,
                            PyObject *stream) {
    void *native;
    hr_owner owner;
    if (hrpy_to_address(stream, "a stream's handle", &native) < 0 ||
        hrpy_owner_from(&array->hold, &owner) < 0) {
        hrpy_hold_end(&array->hold);
        return -1;
    }
    hrpy_copy_tensor(&self->tensor, &array->tensor);
    const int result = HRPY_CALL(adopt_on(self, device, native, &owner));
    hrpy_owner_cancel(&owner);
    return result;
}

static int borrow_foreign(hrpy_view *self, PyObject *object, PyObject *stream,
                          hrpy_importer *importer) {
    hrpy_type_facts facts;
    hrpy_array array;
    if (hrpy_facts_of(Py_TYPE(object), &facts) < 0) return -1;
    int result = hrpy_import(importer, object, &facts, &array);
    if (result < 0) return -1;
    /* Which device a default stream's handle means is known only now. */
    const bool needs_stream = result == HRPY_NEEDS_STREAM;
    hr_device *device = array.tensor.memory >= HR_MEMORY_MANAGED ? array.tensor.device : NULL;
    if (stream && PyLong_CheckExact(stream) && !needs_stream && array.tensor.producer_stream)
        return borrow_on_handle(self, &array, device, stream);
    result = stream         ? hrpy_to_stream_or_handle(stream, device, &self->consumer)
             : needs_stream ? hrpy_to_stream_or_default(NULL, device, &self->consumer)
                            : 0;
    importer->stream = self->consumer;
    if (result == 0 && needs_stream) result = hrpy_import(importer, object, &facts, &array);
    if (result == 0) result = hrpy_adopt(&array, self->consumer);
    if (result == 0) hrpy_copy_tensor(&self->tensor, &array.tensor);
    hrpy_hold_end(&array.hold);
    return result;
}

PyObject *hrpy_view_of(PyObject *object, PyObject *stream, hrpy_protocol protocol) {
    int overflow;
    hrpy_importer importer = {.protocol = protocol};
    importer.is_unordered = stream && PyLong_CheckExact(stream) &&
                            PyLong_AsLongAndOverflow(stream, &overflow) == -1 && !overflow;
    if (importer.is_unordered) stream = NULL;
    hrpy_view *self = hrpy_view_new();
    if (!self) return NULL;
    hr_tensor *tensor = &self->tensor;
    self->source = Py_NewRef(object);
    self->is_borrowed = true;
    int result = hrpy_is_own(object) ? borrow_own(self, object, stream)
                                     : borrow_foreign(self, object, stream, &importer);
    /* With no stream named, each use orders the view, as it would the bare array. */
    if (result == 0 && stream && tensor->producer_stream && !(tensor->flags & HR_TENSOR_ORDERED))
        result = HRPY_CALL(hr_tensor_borrow(tensor, self->consumer));
    else if (stream || importer.is_unordered)
        tensor->flags |= HR_TENSOR_ORDERED;
    if (result < 0) Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *make_producer(const hrpy_view *root) {
    const hr_tensor *tensor = &root->tensor;
    hr_stream *stream =
        root->is_borrowed ? NULL : hr_stream_retain(hr_buffer_stream(tensor->buffer));
    if (tensor->producer_stream &&
        HRPY_CALL(hr_stream_wrap(tensor->device, tensor->producer_stream, NULL, &stream)) < 0)
        return NULL;
    if (stream) return hrpy_stream_object(stream);
    return tensor->memory == HR_MEMORY_PAGEABLE ? hrpy_helper("_protocols", "CallingThread", "")
                                                : Py_NewRef(Py_None);
}

PyObject *hrpy_view_producer(hrpy_view *self, void *unused) {
    (void)unused;
    hrpy_view *root = hrpy_root_of(self);
    if (hrpy_view_check(self) < 0) return NULL;
    if (!root->producer) {
        PyObject *made = make_producer(root);
        if (!made) return NULL;
        Py_XSETREF(root->producer, made);
    }
    return Py_NewRef(root->producer);
}

PyObject *hrpy_view_enter(hrpy_view *self, PyObject *unused) {
    (void)unused;
    return hrpy_view_check(self) < 0 ? NULL : Py_NewRef(self);
}

static void end_producer(PyObject *producer) {
    hr_stream *stream;
    if (!producer || !Py_IS_TYPE(producer, hrpy.stream) || hrpy_to_stream(producer, &stream) < 0) {
        PyErr_Clear(); /* the user may have closed it already */
        return;
    }
    if (hr_stream_is_borrowed(stream) || hr_stream_id(stream) == (uintptr_t)HR_STREAM_LEGACY)
        hrpy_stream_close(
            producer, "a producer's stream is valid only within its view's scope, which has ended");
    hrpy_release_stream(stream);
}

PyObject *hrpy_view_exit(hrpy_view *self, PyObject *unused) {
    (void)unused;
    hrpy_view *root = hrpy_root_of(self);
    if (!root->is_borrowed || root->has_ended) Py_RETURN_NONE;
    root->has_ended = true;
    end_producer(root->producer);
    if (!(root->tensor.flags & HR_TENSOR_ORDERED) || !root->consumer) Py_RETURN_NONE;
    return HRPY_CALL(hr_tensor_give_back(&root->tensor, root->consumer)) < 0 ? NULL
                                                                             : Py_NewRef(Py_None);
}
