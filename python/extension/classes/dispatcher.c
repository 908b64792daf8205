/* The base of a tuned kernel. It remembers the choice for each kind of call, and asks its
 * subclass's _choose(args, stream, exact, sizes) about a new one. */
#include "classes/classes.h"

enum { MOST_CHOICES = 4096, SMALL_KEY = 128 };

typedef struct dispatcher {
    hrpy_kernel model; /* any candidate, for its parameters */
    PyObject *choices; /* by key: a Kernel, a LaunchConfig, and what the subclass adds */
    PyObject *last;    /* the last call's choice */
    uint64_t shaping;  /* a bit for each argument that the launch's shape may depend on */
} dispatcher;

/* Words past `room` are only counted. */
typedef struct key {
    uint64_t *words;
    size_t count, room;
} key;

static inline void put(key *self, uint64_t word) {
    if (self->count < self->room) self->words[self->count] = word;
    self->count++;
}

static inline uint64_t word_of(hr_dtype dtype) {
    return (uint64_t)dtype.code << 24 | (uint64_t)dtype.bits << 16 | dtype.lanes;
}

static void put_argument(key *self, const hr_arg *arg, bool counts_floats) {
    enum { WIDEST_ACCESS = 16 };
    const hr_tensor *tensor = arg->as.tensor;
    const bool is_float = arg->dtype.code == HR_FLOAT || arg->dtype.code == HR_BFLOAT ||
                          arg->dtype.code == HR_COMPLEX;
    if (hr_arg_array(arg)) {
        put(self, word_of(tensor->dtype) << 16 | (uint64_t)tensor->rank << 8 |
                      (uintptr_t)tensor->data % WIDEST_ACCESS);
        put(self, (uintptr_t)tensor->device);
        for (int axis = 0; axis < tensor->rank; axis++) {
            put(self, (uint64_t)tensor->shape[axis]);
            put(self, (uint64_t)tensor->strides[axis]);
        }
        return;
    }
    put(self, (uint64_t)arg->kind << 56 | word_of(arg->dtype));
    if (arg->kind == HR_ARG_BUFFER) {
        put(self, hr_buffer_size(arg->as.buffer));
        put(self, (uintptr_t)hr_buffer_device(arg->as.buffer) ^
                      (uintptr_t)hr_buffer_native(arg->as.buffer) % WIDEST_ACCESS);
    } else if (arg->kind == HR_ARG_LIST) {
        for (size_t i = 0; i < arg->as.list.count; i++)
            put_argument(self, &arg->as.list.items[i], counts_floats);
    } else if (arg->kind == HR_ARG_BYTES) {
        for (size_t at = 0; at < arg->as.bytes.size; at += sizeof(uint64_t)) {
            uint64_t word = 0;
            const size_t left = arg->as.bytes.size - at;
            memcpy(&word, (const char *)arg->as.bytes.data + at, left < 8 ? left : 8);
            put(self, word);
        }
    } else if (counts_floats || !is_float) {
        put(self, arg->as.bits[0]);
        put(self, arg->as.bits[1]);
    }
}

static void put_all(key *self, const hrpy_arguments *arguments, uint64_t shaping) {
    bool tells_device = false;
    for (size_t i = 0; i < arguments->count; i++) {
        const hr_arg *arg = &arguments->items[i];
        const hr_tensor *tensor = arg->as.tensor;
        const bool counts_floats = i >= 64 || shaping >> i & 1;
        put_argument(self, arg, counts_floats);
        tells_device |= arg->kind == HR_ARG_BUFFER || (hr_arg_array(arg) && tensor->device);
        /* A host array of no axes may stand for its value. */
        if (arg->kind == HR_ARG_TENSOR && tensor && !tensor->rank &&
            tensor->memory == HR_MEMORY_PAGEABLE) {
            const hr_arg value = hr_arg_scalar(tensor->dtype, tensor->data);
            put_argument(self, &value, counts_floats);
        }
    }
    put(self,
        arguments->stream && !tells_device ? (uintptr_t)hr_stream_device(arguments->stream) : 0);
}

static PyObject *key_of(const hrpy_arguments *arguments, uint64_t shaping) {
    uint64_t words[SMALL_KEY];
    key small = {words, 0, SMALL_KEY};
    put_all(&small, arguments, shaping);
    PyObject *bytes = PyBytes_FromStringAndSize(small.count <= SMALL_KEY ? (char *)words : NULL,
                                                (Py_ssize_t)(small.count * sizeof *words));
    if (bytes && small.count > SMALL_KEY)
        put_all(&(key){(uint64_t *)(void *)PyBytes_AS_STRING(bytes), 0, small.count}, arguments,
                shaping);
    return bytes;
}

/* The dtype and the shape of each array. */
static PyObject *sizes_of(const hrpy_arguments *arguments) {
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < arguments->count; i++) {
        const hr_arg *arg = &arguments->items[i];
        const hr_tensor *tensor = arg->as.tensor;
        if (!hr_arg_array(arg) && arg->kind != HR_ARG_BUFFER) continue;
        PyObject *item = arg->kind == HR_ARG_BUFFER
                             ? Py_BuildValue("s(n)", "", (Py_ssize_t)hr_buffer_size(arg->as.buffer))
                             : Py_BuildValue("sN", hr_dtype_name(tensor->dtype).text,
                                             hrpy_tuple_of(tensor->shape, tensor->rank, 1));
        if (!item || PyList_Append(list, item) < 0) Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

/* Ends the arguments. `exact` leaves out the floats, so a new one alone needs no new comparison. */
static HRPY_APART PyObject *choose(dispatcher *self, hrpy_arguments *arguments,
                                   PyObject *const *objects, PyObject *stream) {
    PyObject *all = PyTuple_New((Py_ssize_t)arguments->count), *exact = key_of(arguments, 0),
             *sizes = sizes_of(arguments), *choice = NULL;
    for (size_t i = 0; all && i < arguments->count; i++)
        PyTuple_SET_ITEM(all, i, Py_NewRef(objects[i]));
    HRPY_UNLOCKED(hrpy_arguments_release(arguments));
    hrpy_arguments_end(arguments);
    if (all && exact && sizes)
        choice = PyObject_CallMethod((PyObject *)self, "_choose", "OOOO", all,
                                     stream ? stream : Py_None, exact, sizes);
    Py_XDECREF(all);
    Py_XDECREF(exact);
    Py_XDECREF(sizes);
    PyObject *kernel, *config, *rest;
    if (choice &&
        !PyArg_ParseTuple(choice, "O!O!O", hrpy.kernel, &kernel, hrpy.config, &config, &rest))
        Py_CLEAR(choice);
    return choice;
}

/* Unless this fails, the arguments have begun. */
static HRPY_HOT PyObject *find_choice(dispatcher *self, hrpy_arguments *arguments,
                                      PyObject *const *objects, size_t count, PyObject *stream) {
    hr_kernel *model = self->model.handle;
    if (hrpy_arguments_begin(arguments, hr_kernel_name(model), model, objects, count, stream) < 0)
        return NULL;
    PyObject *known = key_of(arguments, self->shaping);
    PyObject *choice = known ? Py_XNewRef(PyDict_GetItem(self->choices, known)) : NULL;
    if (!choice) {
        PyErr_Clear();
        choice = choose(self, arguments, objects, stream);
        if (PyDict_GET_SIZE(self->choices) == MOST_CHOICES) PyDict_Clear(self->choices);
        if (choice && ((known && PyDict_SetItem(self->choices, known, choice) < 0) ||
                       hrpy_arguments_begin(arguments, hr_kernel_name(model), model, objects, count,
                                            stream) < 0))
            Py_CLEAR(choice);
    }
    Py_XDECREF(known);
    if (choice) Py_XSETREF(self->last, Py_NewRef(choice));
    return choice;
}

static HRPY_HOT PyObject *run(hrpy_kernel *self, PyObject *stream, const hr_launch_config *config,
                              PyObject *const *objects, size_t count) {
    if (config->grid.rank || config->block.rank || config->threads.rank || config->cluster.rank ||
        config->shmem_size || config->flags)
        return PyErr_Format(PyExc_TypeError,
                            "a tuned kernel gets its shape from the `launch` that "
                            "autotune was given; pass only its arguments and stream=");
    hrpy_arguments arguments;
    PyObject *choice = find_choice((dispatcher *)self, &arguments, objects, count, stream);
    if (!choice) return NULL;
    PyObject *result = hrpy_launch(&arguments, ((hrpy_kernel *)PyTuple_GET_ITEM(choice, 0))->handle,
                                   &((hrpy_config *)PyTuple_GET_ITEM(choice, 1))->config);
    Py_DECREF(choice);
    return result;
}

static HRPY_HOT PyObject *call(PyObject *self, PyObject *const *args, size_t count,
                               PyObject *keywords) {
    return hrpy_call_by(run, self, args, count, keywords);
}

static PyObject *choice_for(dispatcher *self, PyObject *const *objects, Py_ssize_t count) {
    hrpy_arguments arguments;
    PyObject *choice = find_choice(self, &arguments, objects, (size_t)count, NULL);
    if (!choice) return NULL;
    HRPY_UNLOCKED(hrpy_arguments_release(&arguments));
    hrpy_arguments_end(&arguments);
    return choice;
}

static PyObject *dispatcher_new(PyTypeObject *type, PyObject *args, PyObject *keywords) {
    hrpy_kernel *model;
    unsigned long long shaping;
    (void)keywords;
    if (!PyArg_ParseTuple(args, "O!K", hrpy.kernel, &model, &shaping)) return NULL;
    dispatcher *self = (dispatcher *)type->tp_alloc(type, 0);
    if (!self) return NULL;
    self->model.vectorcall = call;
    self->model.handle = hr_kernel_retain(model->handle);
    self->shaping = shaping;
    self->choices = PyDict_New();
    if (!self->choices) Py_CLEAR(self);
    return (PyObject *)self;
}

/* A choice never refers to its dispatcher, so the collector need not see these. */
static void dealloc(dispatcher *self) {
    HRPY_UNLOCKED(hr_kernel_release(self->model.handle));
    hrpy_call_plan_free(self->model.plan);
    Py_XDECREF(self->choices);
    Py_XDECREF(self->last);
    hrpy_free((PyObject *)self);
}

static PyMethodDef methods[] = {{"_choice_for", HRPY_METHOD(choice_for), METH_FASTCALL, NULL}, {0}};

static PyMemberDef members[] = {
    {"_last", T_OBJECT, offsetof(dispatcher, last), READONLY, NULL},
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(hrpy_kernel, vectorcall), READONLY, NULL},
    {0},
};

static PyType_Slot slots[] = {
    {Py_tp_new, (void *)dispatcher_new},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_call, (void *)PyVectorcall_Call},
    {Py_tp_methods, methods},
    {Py_tp_members, members},
    {0},
};

PyType_Spec hrpy_dispatcher_spec = {
    "headrace._core.Dispatcher", sizeof(dispatcher), 0,
    HRPY_TYPE_FLAGS | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_VECTORCALL, slots};
