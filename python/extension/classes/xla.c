/* Kernels inside XLA's programs. While JAX traces, a call is checked and written down as a plan,
 * which the program carries. The handler launches it on XLA's buffers, with no Python. */
#include "classes/classes.h"

#include <stdatomic.h>
#include <stdio.h>

#include "classes/xla.h"

/* A placeholder's address holds its place among XLA's operands, or if it is writable, results. */
enum { PLACE_SHIFT = 44 };

/* The arguments follow it, and then what they point to. A pointer is an offset from the start. */
typedef struct plan {
    uint64_t kernel;
    hr_launch_config config;
    uint64_t count;
    hr_arg items[];
} plan;

/* XLA does not tell when a program ends, so these stay. */
typedef struct known_kernel {
    uint64_t key;
    hr_kernel *kernel;
    struct known_kernel *next;
} known_kernel;

static _Atomic(known_kernel *) kernels;

static hr_kernel *find_kernel(uint64_t key) {
    const known_kernel *each = kernels;
    while (each && each->key != key)
        each = each->next;
    return each ? each->kernel : NULL;
}

static int keep_kernel(uint64_t key, hr_kernel *kernel) {
    if (find_kernel(key)) return 0;
    known_kernel *added = malloc(sizeof *added);
    if (!added) return PyErr_NoMemory(), -1;
    *added = (known_kernel){key, hr_kernel_retain(kernel), kernels};
    kernels = added;
    return 0;
}

static size_t size_behind(const hr_arg *arg) {
    return arg->kind == HR_ARG_TENSOR  ? sizeof(hr_tensor)
           : arg->kind == HR_ARG_LIST  ? arg->as.list.count * sizeof(hr_arg)
           : arg->kind == HR_ARG_BYTES ? arg->as.bytes.size
                                       : 0;
}

static size_t in_words(size_t size) {
    return (size + 7) / 8 * 8;
}

static PyObject *write_plan(uint64_t key, const hr_launch_config *config, hr_args args) {
    size_t at = sizeof(plan) + args.count * sizeof(hr_arg), size = at;
    for (size_t i = 0; i < args.count; i++)
        size += in_words(size_behind(&args.items[i]));
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)size);
    if (!bytes) return NULL;
    char *start = memset(PyBytes_AS_STRING(bytes), 0, size);
    plan *made = (plan *)(void *)start;
    *made = (plan){key, *config, args.count};
    for (size_t i = 0; i < args.count; i++) {
        const hr_arg *arg = &args.items[i];
        made->items[i] = *arg;
        if (!size_behind(arg)) continue;
        if (arg->kind == HR_ARG_TENSOR) {
            hr_tensor *tensor = (hr_tensor *)(void *)(start + at);
            hrpy_copy_tensor(tensor, arg->as.tensor);
            tensor->device = NULL;
        } else {
            memcpy(start + at, arg->as.pointer, size_behind(arg));
        }
        made->items[i].as.pointer = (void *)at;
        at += in_words(size_behind(arg));
    }
    return bytes;
}

static PyObject *make_plan(PyObject *module, PyObject *args) {
    (void)module;
    hrpy_kernel *kernel;
    unsigned long long key;
    hrpy_config *config;
    hrpy_device *device;
    PyObject *objects, *result = NULL;
    hrpy_arguments arguments;
    if (!PyArg_ParseTuple(args, "O!KO!O!O!", hrpy.kernel, &kernel, &key, hrpy.config, &config,
                          hrpy.device, &device, &PyTuple_Type, &objects) ||
        hrpy_arguments_begin(&arguments, hr_kernel_name(kernel->handle), kernel->handle,
                             &PyTuple_GET_ITEM(objects, 0), (size_t)Py_SIZE(objects), NULL) < 0)
        return NULL;
    const hr_args given = hr_args_make(arguments.items, arguments.count);
    int status = HRPY_CALL(hr_launch_check(device->handle, kernel->handle, &config->config, given));
    for (size_t i = 0; status == 0 && i < given.count; i++) {
        if (!hr_arg_array(&given.items[i]) || Py_IS_TYPE(PyTuple_GET_ITEM(objects, i), hrpy.view))
            continue;
        PyErr_SetString(PyExc_TypeError, "a value must be a number, a tuple or a record here");
        status = hrpy_blame_argument(hr_kernel_name(kernel->handle), kernel->handle, i);
    }
    if (status == 0 && keep_kernel(key, kernel->handle) == 0)
        result = write_plan(key, &config->config, given);
    HRPY_UNLOCKED(hrpy_arguments_release(&arguments));
    hrpy_arguments_end(&arguments);
    return result;
}

static PyObject *make_placeholder(PyObject *module, PyObject *args) {
    (void)module;
    hrpy_device *device;
    PyObject *shape, *strides, *dtype;
    unsigned long long place;
    int is_written, rank;
    if (!PyArg_ParseTuple(args, "O!OOOKp", hrpy.device, &device, &shape, &strides, &dtype, &place,
                          &is_written))
        return NULL;
    hrpy_view *view = hrpy_view_new();
    if (!view) return NULL;
    hr_tensor *tensor = &view->tensor;
    tensor->data = (void *)((place + 1) << PLACE_SHIFT);
    tensor->memory = HR_MEMORY_DEVICE;
    tensor->device = device->handle;
    tensor->flags = is_written ? 0 : HR_TENSOR_READ_ONLY;
    if (hrpy_to_integers(shape, "shape", HR_MAX_RANK, tensor->shape, &tensor->rank) < 0 ||
        hrpy_to_integers(strides, "strides", HR_MAX_RANK, tensor->strides, &rank) < 0 ||
        hrpy_to_dtype(dtype, &tensor->dtype, &tensor->flags) < 0)
        Py_CLEAR(view);
    return (PyObject *)view;
}

static void *fail(const xla_frame *frame, const char *message) {
    return frame->api->make_error(
        &(xla_error_request){XLA_HEAD(xla_error_request), message, XLA_INTERNAL_ERROR});
}

/* On the host the arrays are pageable memory, so the launch returns when the kernel has run. */
static void *launch(const xla_frame *frame, hr_stream *stream, plan *call) {
    hr_device *device = hr_stream_device(stream);
    for (hr_arg *arg = call->items; arg < call->items + call->count; arg++) {
        if (size_behind(arg)) arg->as.pointer = (char *)call + (size_t)arg->as.pointer;
        if (arg->kind != HR_ARG_TENSOR) continue;
        hr_tensor *tensor = (hr_tensor *)arg->as.tensor;
        const xla_buffers *all =
            tensor->flags & HR_TENSOR_READ_ONLY ? &frame->operands : &frame->results;
        tensor->data = all->items[((uintptr_t)tensor->data >> PLACE_SHIFT) - 1]->data;
        if (hr_device_is_cpu(device))
            tensor->memory = HR_MEMORY_PAGEABLE;
        else
            tensor->device = device;
    }
    hr_kernel *kernel = find_kernel(call->kernel);
    if (!kernel)
        return fail(frame,
                    "this process has not traced the kernel; call its headrace.jax.op first");
    hr_status status =
        hr_launch(stream, kernel, &call->config, hr_args_make(call->items, call->count));
    if (status == HR_OK && hr_device_is_cpu(device)) status = hr_stream_sync(stream, HR_FOREVER);
    return status == HR_OK ? NULL : fail(frame, hr_error_message());
}

static void *handle(const xla_frame *frame, const char *device_name, void *native) {
    const xla_array *words = frame->attributes.items[0];
    hr_device *device;
    hr_stream *stream;
    if (hr_device_open(device_name, &device) != HR_OK ||
        hr_stream_wrap(device, native, NULL, &stream) != HR_OK)
        return fail(frame, hr_error_message());
    void *call = malloc(words->count * sizeof(uint64_t));
    void *error =
        call ? launch(frame, stream, memcpy(call, words->data, words->count * sizeof(uint64_t)))
             : fail(frame, "out of host memory");
    free(call);
    hr_stream_release(stream);
    return error;
}

static bool answers_question(const xla_frame *frame, uint32_t traits) {
    const xla_question *question = frame->head.question;
    if (!question || question->type != XLA_ASKS_METADATA) return false;
    const int minor = frame->api->version.minor;
    question->metadata->version = (xla_version){
        XLA_HEAD(xla_version), 0, minor < XLA_NEWEST_MINOR ? minor : XLA_NEWEST_MINOR};
    question->metadata->traits = traits;
    return true;
}

static void *handle_on_host(const xla_frame *frame) {
    return answers_question(frame, 0) ? NULL : handle(frame, "cpu", HR_STREAM_PER_THREAD);
}

static void *handle_on_gpu(const xla_frame *frame) {
    if (answers_question(frame, XLA_CAN_BE_CAPTURED)) return NULL;
    xla_context_request stream = {XLA_HEAD(xla_context_request), frame->context, {NULL}},
                        device = stream;
    void *error = frame->api->get_stream(&stream);
    if (!error) error = frame->api->get_ordinal(&device);
    if (error) return error;
    char name[24];
    snprintf(name, sizeof name, "cuda:%d", device.ordinal);
    return handle(frame, name, stream.stream);
}

static PyObject *get_handler(PyObject *module, PyObject *is_for_gpu) {
    (void)module;
    return PyCapsule_New(is_for_gpu == Py_True ? (void *)handle_on_gpu : (void *)handle_on_host,
                         NULL, NULL);
}

PyMethodDef hrpy_xla_functions[] = {
    {"xla_plan", make_plan, METH_VARARGS, NULL},
    {"xla_placeholder", make_placeholder, METH_VARARGS, NULL},
    {"xla_handler", get_handler, METH_O, NULL},
    {0},
};
