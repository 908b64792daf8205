/* Copies, and the functions that make arrays: view, empty and to_device. */
#include "queue/queue.h"

int hrpy_copy(const char *callee, PyObject *target, PyObject *source, PyObject *stream,
              PyObject *given_blocking) {
    const int blocking = given_blocking ? PyObject_IsTrue(given_blocking) : -1;
    PyObject *const objects[2] = {target, source};
    hrpy_arguments arguments;
    if ((given_blocking && blocking < 0) ||
        hrpy_arguments_begin(&arguments, callee, NULL, objects, 2, stream) < 0)
        return -1;
    int result = -1;
    hr_tensor whole;
    const bool is_into_buffer =
        arguments.items[0].kind == HR_ARG_BUFFER && arguments.items[1].kind == HR_ARG_TENSOR;
    if (hrpy_arguments_write(&arguments, 0, target) < 0 ||
        (is_into_buffer &&
         hrpy_check(hr_tensor_from_buffer_like(&whole, arguments.items[0].as.buffer,
                                               arguments.items[1].as.tensor)) < 0)) {
        HRPY_UNLOCKED(hrpy_arguments_release(&arguments));
        hrpy_arguments_end(&arguments);
        return -1;
    }
    if (is_into_buffer) arguments.items[0] = hr_arg_tensor(&whole);
    if (arguments.items[0].kind == HR_ARG_TENSOR && arguments.items[1].kind == HR_ARG_TENSOR) {
        result = HRPY_CALL_THEN(hr_tensor_copy_until(arguments.stream, arguments.items[0].as.tensor,
                                                     arguments.items[1].as.tensor,
                                                     blocking < 0 ? HR_COPY_FREES_HOST
                                                     : blocking   ? HR_COPY_FINISHES
                                                                  : HR_COPY_QUEUES),
                                hrpy_arguments_release(&arguments));
    } else {
        PyErr_Format(PyExc_TypeError, "%s needs an array, not %s", callee,
                     Py_TYPE(objects[arguments.items[1].kind != HR_ARG_TENSOR])->tp_name);
        HRPY_UNLOCKED(hrpy_arguments_release(&arguments));
    }
    if (result == 0) result = hrpy_arguments_note_writes(&arguments);
    /* The host is about to read what it copied. */
    if (result == 0 && blocking && Py_IS_TYPE(source, hrpy.view) &&
        arguments.items[0].as.tensor->memory <= HR_MEMORY_PINNED)
        result = hrpy_raise_failure_behind(NULL, ((hrpy_view *)source)->tensor.buffer);
    hrpy_arguments_end(&arguments);
    return result;
}

static PyObject *copy_method(const char *name, PyObject *self, bool is_target,
                             PyObject *const *args, Py_ssize_t count, PyObject *keywords) {
    const hrpy_parameters parameters = {name, 1, 4, {"other", "stream", "allocator", "blocking"}};
    PyObject *values[4];
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0) return NULL;
    /* An allocator is only for scratch memory, which a copy takes from the device's pool. */
    if (hrpy_copy(name, is_target ? self : values[0], is_target ? values[0] : self, values[1],
                  values[3]) < 0)
        return NULL;
    Py_RETURN_NONE;
}

PyObject *hrpy_view_copy_from(PyObject *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords) {
    return copy_method("copy_from", self, true, args, count, keywords);
}

PyObject *hrpy_view_copy_to(PyObject *self, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords) {
    return copy_method("copy_to", self, false, args, count, keywords);
}

PyObject *hrpy_view_numpy(hrpy_view *self, PyObject *unused) {
    (void)unused;
    hr_stream *handle;
    PyObject *array =
        hrpy_view_check(self) < 0 ? NULL : hrpy_helper("_dtypes", "empty_like", "O", self);
    PyObject *stream = array && HRPY_CALL(hr_stream_for_read(&self->tensor, &handle)) == 0
                           ? hrpy_stream_object(handle)
                           : NULL;
    if (!stream || hrpy_copy("numpy", array, (PyObject *)self, stream, NULL) < 0) Py_CLEAR(array);
    Py_XDECREF(stream);
    return array;
}

static PyObject *allocate_view(int rank, const int64_t *shape, PyObject *dtype_object,
                               hr_dtype dtype, uint32_t flags, PyObject *stream,
                               PyObject *given_resource) {
    /* Measured at an address of no meaning, as the size is needed before there is one. */
    hr_tensor probe = {.data = (void *)1, .dtype = dtype, .rank = rank, .flags = flags};
    hr_extent extent;
    uint64_t dense = 1;
    for (int axis = rank - 1; axis >= 0; dense *= (uint64_t)shape[axis--]) {
        probe.shape[axis] = shape[axis];
        probe.strides[axis] = (int64_t)dense;
    }
    if (hrpy_check(hr_tensor_measure(&probe, &extent)) < 0) return NULL;
    PyObject *resource = Py_XNewRef(given_resource);
    if (!resource) {
        hr_stream *handle;
        if (hrpy_to_stream_or_default(stream, NULL, &handle) < 0) return NULL;
        PyObject *device = hrpy_device_object(hr_stream_device(handle));
        hrpy_release_stream(handle);
        resource = device ? PyObject_GetAttrString(device, "memory_resource") : NULL;
        Py_XDECREF(device);
    }
    PyObject *size = resource ? PyLong_FromSize_t(extent.end - extent.begin) : NULL;
    PyObject *buffer = size ? hrpy_allocate(resource, size, stream, NULL) : NULL;
    PyObject *view =
        buffer ? hrpy_view_over(buffer, rank, shape, NULL, dtype_object, dtype, flags) : NULL;
    Py_XDECREF(buffer);
    Py_XDECREF(size);
    Py_XDECREF(resource);
    return view;
}

static PyObject *allocate_given(const char *name, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords, PyObject **stream) {
    const hrpy_parameters parameters = {name, 2, 2, {"shape", "dtype", "stream", "resource"}};
    PyObject *values[4];
    int64_t shape[HR_MAX_RANK];
    int rank;
    hr_dtype dtype;
    uint32_t flags = 0;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        hrpy_to_integers(values[0], "shape", HR_MAX_RANK, shape, &rank) < 0 ||
        hrpy_to_dtype(values[1], &dtype, &flags) < 0)
        return NULL;
    *stream = values[2];
    return allocate_view(rank, shape, values[1], dtype, flags, values[2], values[3]);
}

static PyObject *empty(PyObject *module, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
    (void)module;
    return allocate_given("empty", args, count, keywords, &(PyObject *){NULL});
}

static PyObject *stream_for_upload(const hr_tensor *source) {
    hr_device *device;
    hr_stream *stream;
    if (hrpy_to_device(NULL, &device) < 0 ||
        HRPY_CALL(hr_stream_for_upload(device, source, &stream)) < 0)
        return NULL;
    return hrpy_stream_object(stream);
}

/* Pinned memory is cleared on return, as the host may look at once. */
static hr_status clear(const hr_tensor *tensor, hr_stream *stream) {
    hr_tensor bytes;
    const int64_t size = (int64_t)hr_buffer_size(tensor->buffer);
    const hr_status status =
        hr_tensor_from_buffer(&bytes, tensor->buffer, HR_DTYPE(HR_UINT, 8), 1, &size, NULL);
    bytes.flags |= HR_TENSOR_BARE;
    return status == HR_OK ? hr_tensor_fill(stream, &bytes, HR_ARG(0)) : status;
}

static PyObject *zeros(PyObject *module, PyObject *const *args, Py_ssize_t count,
                       PyObject *keywords) {
    (void)module;
    PyObject *given = NULL;
    hr_stream *stream = NULL;
    hrpy_view *made = (hrpy_view *)allocate_given("zeros", args, count, keywords, &given);
    if (!made) return NULL;
    given = hrpy_given_or_enclosing(given);
    if ((given ? hrpy_to_stream(given, &stream) : hrpy_follow_torch_capture("zeros", &stream)) <
            0 ||
        HRPY_CALL_THEN(clear(&made->tensor, stream), hr_stream_release(stream)) < 0)
        Py_CLEAR(made);
    return (PyObject *)made;
}

static hr_status fill_with(hr_stream *stream, const hr_tensor *target, hr_arg value) {
    const hr_tensor *held = value.kind == HR_ARG_TENSOR ? value.as.tensor : NULL;
    /* A NumPy array of no axes is its value. */
    if (held && !held->rank && held->memory == HR_MEMORY_PAGEABLE && held->dtype.bits % 8 == 0)
        value = held->dtype.code == HR_OPAQUE
                    ? hr_arg_bytes(held->data, (size_t)hrpy_item_size(held))
                    : hr_arg_scalar(held->dtype, held->data);
    return hr_tensor_fill(stream, target, value);
}

PyObject *hrpy_view_fill(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords) {
    static const hrpy_parameters parameters = {"fill", 1, 2, {"value", "stream"}};
    PyObject *values[2];
    hrpy_arguments arguments;
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        hrpy_arguments_begin(&arguments, "fill", NULL, (PyObject *[]){values[0], self}, 2,
                             values[1]) < 0)
        return NULL;
    int result = hrpy_arguments_write(&arguments, 1, self);
    if (result < 0)
        HRPY_UNLOCKED(hrpy_arguments_release(&arguments));
    else
        result = HRPY_CALL_THEN(
            fill_with(arguments.stream, arguments.items[1].as.tensor, arguments.items[0]),
            hrpy_arguments_release(&arguments));
    if (result == 0) result = hrpy_arguments_note_writes(&arguments);
    hrpy_arguments_end(&arguments);
    return result < 0 ? NULL : Py_NewRef(Py_None);
}

static PyObject *to_device(PyObject *module, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords) {
    (void)module;
    static const hrpy_parameters parameters = {"to_device", 1, 1, {"obj", "stream", "blocking"}};
    PyObject *values[3];
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0) return NULL;
    values[1] = hrpy_given_or_enclosing(values[1]);
    hrpy_view *source =
        (hrpy_view *)(Py_IS_TYPE(values[0], hrpy.view) ? Py_NewRef(values[0])
                                                       : hrpy_view_of(values[0], NULL, HRPY_ANY));
    if (!source) return NULL;
    const hr_tensor *tensor = &source->tensor;
    PyObject *record = tensor->dtype.code == HR_OPAQUE
                           ? PyObject_GetAttr((PyObject *)source, hrpy.names.dtype)
                           : NULL;
    PyObject *stream = PyErr_Occurred() ? NULL
                       : values[1]      ? Py_NewRef(values[1])
                                        : stream_for_upload(tensor);
    PyObject *target = stream ? allocate_view(tensor->rank, tensor->shape, record, tensor->dtype,
                                              tensor->flags & HR_TENSOR_PADDED, stream, NULL)
                              : NULL;
    /* An array that tells no stream was ordered on the default one, and is asked again for this. */
    if (target && hrpy_copy("to_device", target, source->consumer ? values[0] : (PyObject *)source,
                            stream, values[2]) < 0)
        Py_CLEAR(target);
    Py_XDECREF(stream);
    Py_XDECREF(record);
    Py_DECREF(source);
    return target;
}

static PyObject *view(PyObject *module, PyObject *const *args, Py_ssize_t count,
                      PyObject *keywords) {
    (void)module;
    static const hrpy_parameters parameters = {"view", 1, 2, {"obj", "stream"}};
    PyObject *values[2];
    return hrpy_parse(&parameters, args, count, keywords, values) < 0
               ? NULL
               : hrpy_view_of(values[0], values[1], HRPY_ANY);
}

PyMethodDef hrpy_array_functions[] = {
    {"view", HRPY_METHOD(view), HRPY_FAST,
     "view(obj, stream=None)\n--\n\nView any array with no copy. `stream` waits for the array's "
     "producer now, and the producer "
     "waits for it at the end of a `with` block. With no stream, each use is ordered both ways."},
    {"empty", HRPY_METHOD(empty), HRPY_FAST,
     "empty(shape, dtype, *, stream=None, resource=None)\n--\n\nAllocate an array in C order, not "
     "initialised."},
    {"zeros", HRPY_METHOD(zeros), HRPY_FAST,
     "zeros(shape, dtype, *, stream=None, resource=None)\n--\n\nAllocate an array in C order, with "
     "every bit clear."},
    {"to_device", HRPY_METHOD(to_device), HRPY_FAST,
     "to_device(obj, *, stream=None, blocking=None)\n--\n\nCopy any array to a new one, in C "
     "order, on the stream's device."},
    {0},
};
