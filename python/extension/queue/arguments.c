/* Python objects, as the arguments of a launch or a copy. Only their own types matter here: it is
 * the library that holds them against the kernel's signature. */
#include "queue/queue.h"

enum { MOST_ARGUMENTS = 4096 };

static hr_arg number(hr_dtype dtype, const void *value) {
    hr_arg arg = hr_arg_scalar(dtype, value);
    arg.kind = HR_ARG_NUMBER;
    return arg;
}

/* Past 64 bits: as an int128 or a uint128, or if neither holds it, as the nearest double. */
static HRPY_APART int from_long_integer(PyObject *object, hr_arg *arg) {
    PyObject *answer = hrpy_helper("_protocols", "wide_integer", "O", object);
    hr_dtype dtype = {.lanes = 1};
    const char *bytes;
    Py_ssize_t size;
    const bool is_read =
        answer && PyArg_ParseTuple(answer, "bby#", &dtype.code, &dtype.bits, &bytes, &size);
    if (is_read) *arg = number(dtype, bytes);
    Py_XDECREF(answer);
    return is_read ? 0 : -1;
}

/* Gives HRPY_NOT_THIS for anything but the built-in numbers themselves, and None. */
static HRPY_HOT int from_builtin(PyObject *object, hr_arg *arg) {
    if (PyLong_CheckExact(object)) {
        int overflow;
        const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
        if (overflow) return from_long_integer(object, arg);
        *arg = number(HR_DTYPE(HR_INT, 64), &value);
    } else if (PyFloat_CheckExact(object)) {
        const double value = PyFloat_AS_DOUBLE(object);
        *arg = number(HR_DTYPE(HR_FLOAT, 64), &value);
    } else if (PyBool_Check(object)) {
        const bool value = object == Py_True;
        *arg = number(HR_DTYPE(HR_BOOL, 8), &value);
    } else if (PyComplex_CheckExact(object)) {
        const Py_complex value = PyComplex_AsCComplex(object);
        *arg = number(HR_DTYPE(HR_COMPLEX, 128), &value);
    } else if (object == Py_None) {
        *arg = hr_arg_pointer((hr_dtype){0}, NULL, false);
    } else {
        return HRPY_NOT_THIS;
    }
    return 0;
}

static HRPY_APART int from_bytes(PyObject *object, const hrpy_type_facts *facts, hrpy_hold *hold,
                                 hr_arg *arg) {
    Py_buffer *bytes = &hold->buffer;
    if (PyObject_GetBuffer(object, bytes, PyBUF_SIMPLE) < 0) {
        /* NumPy offers no buffer for a scalar of ml_dtypes, nor for a record with one inside. */
        bytes->obj = NULL;
        PyErr_Clear();
        hold->object = PyObject_CallMethod(object, "tobytes", NULL);
        if (!hold->object || PyObject_GetBuffer(hold->object, bytes, PyBUF_SIMPLE) < 0) return -1;
    }
    const void *pointer = NULL;
    const size_t needed = facts->sort == HRPY_POINTER ? sizeof pointer : facts->dtype.bits / 8u;
    if (facts->sort == HRPY_RECORD || (size_t)bytes->len != needed) {
        *arg = hr_arg_bytes(bytes->buf, (size_t)bytes->len);
    } else if (facts->sort == HRPY_SCALAR) {
        *arg = hr_arg_scalar(facts->dtype, bytes->buf);
    } else {
        memcpy((void *)&pointer, bytes->buf, sizeof pointer);
        *arg = hr_arg_pointer(facts->dtype, pointer, false);
    }
    return 0;
}

static int from_array(hrpy_importer *importer, PyObject *object, const hrpy_type_facts *facts,
                      hrpy_slot *slot, hr_arg *arg) {
    hr_tensor *tensor = &slot->array.tensor;
    const int result = hrpy_import(importer, object, facts, &slot->array);
    if (result < 0) return -1;
    *arg = hr_arg_tensor(tensor);
    slot->is_deferred = result == HRPY_NEEDS_STREAM;
    if (tensor->memory == HR_MEMORY_PINNED ||
        (tensor->memory == HR_MEMORY_MANAGED && !tensor->producer_stream &&
         !(facts->flags & HRPY_IS_IMMUTABLE)))
        tensor->flags |= HR_TENSOR_BARE;
    if (slot->is_deferred || !(hr_tensor_needs_owner(tensor) || hrpy_graphs_under_way)) return 0;
    if (hrpy_adopt(&slot->array, NULL) < 0) return -1;
    slot->held = tensor->buffer;
    return 0;
}

static int convert(hrpy_importer *importer, PyObject *object, hrpy_slot *slot, hr_arg *arg);

/* The numbers of a vector. Their hr_args live in a bytearray that the slot holds. */
static HRPY_APART int from_sequence(hrpy_importer *importer, PyObject *object, hrpy_slot *slot,
                                    hr_arg *arg) {
    enum { LONGEST = 16 };
    hr_parameter_info info;
    if (!importer->kernel ||
        !hr_kernel_describe_parameter(importer->kernel, importer->index, &info) || info.access ||
        info.dtype.lanes < 2 || Py_SIZE(object) > LONGEST)
        return HRPY_NOT_THIS;
    PyObject *items = PySequence_Tuple(object);
    const Py_ssize_t count = items ? PyTuple_GET_SIZE(items) : 0;
    PyObject *room =
        items ? PyByteArray_FromStringAndSize(NULL, (count + 1) * (Py_ssize_t)sizeof *arg) : NULL;
    hr_arg *numbers = room ? (hr_arg *)(void *)PyByteArray_AS_STRING(room) : NULL;
    int result = room ? 0 : -1;
    for (Py_ssize_t i = 0; i < count && result == 0; i++) {
        PyObject *item = PyTuple_GET_ITEM(items, i);
        hrpy_type_facts facts;
        result = hrpy_facts_of(Py_TYPE(item), &facts);
        if (result < 0) break;
        const bool is_number = facts.sort == HRPY_NUMBER || facts.sort == HRPY_SCALAR;
        result = is_number ? convert(importer, item, slot, &numbers[i]) : HRPY_NOT_THIS;
        hrpy_hold_end(&slot->array.hold);
    }
    Py_XDECREF(items);
    if (result != 0) Py_CLEAR(room);
    slot->array.hold.object = room;
    *arg = hr_arg_list(hr_args_make(numbers, (size_t)count));
    return result;
}

static HRPY_APART int from_stand_in(hrpy_importer *importer, PyObject *object, hrpy_sort sort,
                                    hrpy_slot *slot, hr_arg *arg) {
    Py_XSETREF(slot->pair, sort == HRPY_PEERS ? hrpy_helper("_peers", "as_argument", "O", object)
                                              : PyObject_GetAttr(object, hrpy.names._as_argument));
    if (!slot->pair || convert(importer, PyTuple_GET_ITEM(slot->pair, 0), slot, arg) < 0) return -1;
    PyObject *map = PyTuple_GET_ITEM(slot->pair, 1);
    if (map == Py_None) return 0;
    arg->kind = HR_ARG_TENSOR_MAP;
    arg->as.mapped.map = (const hr_tensor_map *)(void *)PyBytes_AS_STRING(map);
    return 0;
}

static int convert(hrpy_importer *importer, PyObject *object, hrpy_slot *slot, hr_arg *arg) {
    if (Py_IS_TYPE(object, hrpy.view)) {
        *arg = hr_arg_tensor(&((hrpy_view *)object)->tensor);
        return hrpy_view_check((hrpy_view *)object);
    }
    int result = from_builtin(object, arg);
    if (result != HRPY_NOT_THIS) return result;
    if (PyTuple_Check(object) || PyList_Check(object)) {
        result = from_sequence(importer, object, slot, arg);
        if (result != HRPY_NOT_THIS) return result;
    }
    hrpy_type_facts facts = {.sort = HRPY_BUFFER};
    if (!Py_IS_TYPE(object, hrpy.buffer) && hrpy_facts_of(Py_TYPE(object), &facts) < 0) return -1;
    if (facts.sort == HRPY_ARRAY) return from_array(importer, object, &facts, slot, arg);
    if (facts.sort == HRPY_BUFFER) {
        result = hrpy_to_buffer(object, &slot->held);
        *arg = hr_arg_buffer(slot->held);
        return result;
    }
    if (facts.sort >= HRPY_STAND_IN) return from_stand_in(importer, object, facts.sort, slot, arg);
    if (facts.sort != HRPY_NUMBER) return from_bytes(object, &facts, &slot->array.hold, arg);
    PyObject *plain = hrpy_helper("_protocols", "plain_number", "O", object);
    result = plain ? from_builtin(plain, arg) : -1;
    Py_XDECREF(plain);
    return result;
}

HRPY_HOT int hrpy_arguments_write(hrpy_arguments *self, size_t index, PyObject *object) {
    PyObject *tensor = self->slots[index].written = hrpy_torch_tensor(object);
    self->has_writes |= tensor != NULL;
    return tensor ? hrpy_check_write(tensor) : 0;
}

HRPY_HOT int hrpy_arguments_note_writes(const hrpy_arguments *self) {
    for (size_t i = 0; self->has_writes && i < self->count; i++)
        if (self->slots[i].written && hrpy_note_write(self->slots[i].written) < 0) return -1;
    return 0;
}

static bool may_be_torchs(const hr_arg *arg, PyObject *object) {
    return hr_arg_array(arg) &&
           (!Py_IS_TYPE(object, hrpy.view) || hrpy_root_of((hrpy_view *)object)->is_borrowed);
}

/* Only an instance has code, from which to know what it writes. */
static inline int find_writes(hrpy_arguments *self, const char *callee, hr_kernel *kernel,
                              PyObject *const *objects) {
    hr_kernel *instance = NULL;
    for (size_t i = 0; kernel && i < self->count; i++) {
        hr_parameter_info info;
        PyObject *object =
            self->slots[i].pair ? PyTuple_GET_ITEM(self->slots[i].pair, 0) : objects[i];
        if (!may_be_torchs(&self->items[i], object)) continue;
        if (!instance && !hr_kernel_is_template(kernel)) instance = kernel;
        if (!instance && !hrpy_torch_tensor(object)) continue;
        if (!instance && HRPY_CALL(hr_kernel_instance(
                             kernel, hr_args_make(self->items, self->count), &instance)) < 0)
            return -1;
        if (hr_kernel_describe_parameter(instance, i, &info) && info.is_written &&
            hrpy_arguments_write(self, i, object) < 0)
            return hrpy_blame_argument(callee, kernel, i);
    }
    return 0;
}

/* A call with no stream goes into PyTorch's capture. So does one with a tensor, through its
 * producer. */
static int join_torch_capture(hrpy_arguments *self, const char *callee) {
    bool is_first = true;
    for (size_t i = 0; i < self->count; i++) {
        const hr_tensor *tensor = hr_arg_array(&self->items[i]);
        if (tensor && tensor->flags >> HR_TENSOR_LIBRARY_SHIFT == HRPY_TORCH &&
            tensor == &self->slots[i].array.tensor && (self->stream || is_first))
            return 0;
        is_first &= !tensor && self->items[i].kind != HR_ARG_BUFFER;
    }
    return hrpy_follow_torch_capture(callee, &self->stream);
}

static bool is_record(const hr_arg *arg) {
    return arg->kind == HR_ARG_BYTES ||
           (arg->kind == HR_ARG_TENSOR && arg->as.tensor->dtype.code == HR_OPAQUE);
}

/* A plain DLPack producer must be told the stream, which the other arguments may decide. */
static int convert_all(hrpy_arguments *self, const char *callee, hr_kernel *kernel,
                       PyObject *const *objects, size_t count) {
    hrpy_importer importer = {
        .stream = self->stream, .is_for_launch = !hrpy_graphs_under_way, .kernel = kernel};
    bool has_deferred = false, has_records = false;
    for (size_t i = 0; i < count; i++) {
        hrpy_slot *slot = &self->slots[self->count++];
        importer.index = i;
        slot->held = NULL;
        slot->written = slot->pair = NULL;
        slot->is_deferred = false;
        hrpy_hold_init(&slot->array.hold);
        if (convert(&importer, objects[i], slot, &self->items[i]) < 0)
            return hrpy_blame_argument(callee, kernel, i);
        has_deferred |= slot->is_deferred;
        has_records |= !slot->is_deferred && is_record(&self->items[i]);
    }
    if (!hrpy_graphs_under_way && join_torch_capture(self, callee) < 0) return -1;
    if (!has_deferred && !has_records) return find_writes(self, callee, kernel, objects);
    if (has_deferred && !self->stream &&
        HRPY_CALL(hr_stream_for(hr_args_make(self->items, count), &self->stream)) < 0)
        return -1;
    importer.stream = self->stream;
    for (size_t i = 0; i < count; i++)
        if (self->slots[i].is_deferred &&
            convert(&importer, objects[i], &self->slots[i], &self->items[i]) < 0)
            return hrpy_blame_argument(callee, kernel, i);
    for (size_t i = 0; kernel && i < count; i++)
        if (is_record(&self->items[i]) &&
            hrpy_check_record(kernel, hr_args_make(self->items, count), i, objects[i]) < 0)
            return -1;
    return find_writes(self, callee, kernel, objects);
}

HRPY_HOT int hrpy_arguments_begin(hrpy_arguments *self, const char *callee, hr_kernel *kernel,
                                  PyObject *const *objects, size_t count, PyObject *stream) {
    self->stream = NULL;
    self->count = 0;
    self->has_writes = false;
    self->items = self->inline_items;
    self->slots = self->inline_slots;
    if (count > MOST_ARGUMENTS) {
        PyErr_Format(PyExc_TypeError, "%s got %zu arguments, more than any kernel takes", callee,
                     count);
        return -1;
    }
    if (count > HRPY_INLINE_ARGUMENTS) {
        self->slots = PyMem_Malloc(count * (sizeof *self->slots + sizeof *self->items));
        if (!self->slots) {
            PyErr_NoMemory();
            return -1;
        }
        self->items = (hr_arg *)(self->slots + count);
    }
    stream = hrpy_given_or_enclosing(stream);
    if ((!stream || hrpy_to_stream(stream, &self->stream) == 0) &&
        convert_all(self, callee, kernel, objects, count) == 0)
        return 0;
    HRPY_UNLOCKED(hrpy_arguments_release(self));
    hrpy_arguments_end(self);
    return -1;
}

HRPY_HOT void hrpy_arguments_release(hrpy_arguments *self) {
    for (size_t i = 0; i < self->count; i++)
        if (self->slots[i].held) hr_buffer_release(self->slots[i].held);
    hr_stream_release(self->stream);
}

HRPY_HOT void hrpy_arguments_end(hrpy_arguments *self) {
    for (size_t i = 0; i < self->count; i++) {
        hrpy_hold *hold = &self->slots[i].array.hold;
        if (hold->object || hold->buffer.obj) hrpy_hold_end(hold);
        Py_XDECREF(self->slots[i].pair);
    }
    if (self->slots != self->inline_slots) PyMem_Free(self->slots);
}
