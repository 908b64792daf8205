/* host_launch: Python code on a device's thread. All state here but `running` is under the GIL. */
#include "queue/queue.h"

#include <stdatomic.h>
#include <unistd.h>

typedef struct host_call {
    PyObject *callable;
    uint64_t number;
} host_call;

static uint64_t call_count;
static atomic_int running;

uint64_t hrpy_host_count(void) {
    return call_count;
}

bool hrpy_begin_callback(void) {
    atomic_fetch_add(&running, 1);
    return !hrpy_is_shut_down();
}

void hrpy_end_callback(void) {
    atomic_fetch_sub(&running, 1);
}

/* A collection here could run any library's destructors, and their CUDA calls with them. */
static void call_without_collecting(const host_call *call) {
    static int depth, was_collecting;
    if (depth++ == 0) was_collecting = PyGC_Disable();
    PyObject *result = PyObject_CallNoArgs(call->callable);
    if (!result) hrpy_keep_failure(call->callable, call->number);
    Py_XDECREF(result);
    if (--depth == 0 && was_collecting) PyGC_Enable();
}

static void run(void *call) {
    if (hrpy_begin_callback()) {
        hrpy_is_in_host_function = true;
        const PyGILState_STATE state = PyGILState_Ensure();
        if (!hrpy_is_shut_down()) call_without_collecting(call);
        PyGILState_Release(state);
        hrpy_is_in_host_function = false;
    }
    hrpy_end_callback();
}

PyObject *hrpy_host_callable(void (*function)(void *data), void *data) {
    return function == run ? ((host_call *)data)->callable : NULL;
}

static bool raise_oldest(void *scope) {
    PyObject *error = hrpy_take_host_error(scope, NULL, call_count);
    if (error) hrpy_raise(error);
    return error != NULL;
}

PyObject *hrpy_finish_sync(void *scope) {
    return raise_oldest(scope) ? NULL : Py_NewRef(Py_None);
}

/* The wait is bounded, as a function may never return, and a fork leaves its thread behind. */
static void outwait_running(void) {
    for (int tries = 0; tries < 1000 && atomic_load(&running); tries++)
        usleep(1000);
}

void hrpy_stop_host_functions(void) {
    HRPY_UNLOCKED(outwait_running());
    while (raise_oldest(NULL))
        PyErr_WriteUnraisable(NULL);
}

int hrpy_refuse_coroutine(PyObject *fn) {
    if (PyMethod_Check(fn)) fn = PyMethod_GET_FUNCTION(fn);
    if (!PyFunction_Check(fn) ||
        !(((PyCodeObject *)PyFunction_GET_CODE(fn))->co_flags & CO_COROUTINE))
        return 0;
    PyErr_SetString(PyExc_TypeError,
                    "an async function would never run, as no event loop calls it; "
                    "pass a plain function, or await async_done() in a task");
    return -1;
}

int hrpy_to_host_function(PyObject *fn, PyObject *user_data, hrpy_host_function *host) {
    if (hrpy_is_shut_down()) {
        PyErr_SetString(PyExc_RuntimeError,
                        "Headrace has shut down, and runs no more host functions; register this "
                        "exit handler after importing it");
        return -1;
    }
    if (hrpy_refuse_coroutine(fn) < 0) return -1;
    PyObject *found = hrpy_helper("_host", "resolve", "OO", fn, user_data ? user_data : Py_None);
    if (!found) return -1;
    host->function = (void (*)(void *))PyLong_AsVoidPtr(PyTuple_GET_ITEM(found, 0));
    host->data = PyLong_AsVoidPtr(PyTuple_GET_ITEM(found, 1));
    if (!host->function) {
        const host_call call = {fn, ++call_count};
        PyObject *room = PyByteArray_FromStringAndSize((const char *)&call, sizeof call);
        host->function = run;
        host->data = room ? PyByteArray_AS_STRING(room) : NULL;
        Py_SETREF(found, Py_BuildValue("ON", fn, room));
    }
    const int result = found ? hrpy_owner_of(found, &host->owner) : -1;
    Py_XDECREF(found);
    return result;
}

static PyObject *host_launch(PyObject *module, PyObject *const *args, Py_ssize_t count,
                             PyObject *keywords) {
    (void)module;
    static const hrpy_parameters parameters = {"host_launch", 2, 2, {"stream", "fn", "user_data"}};
    PyObject *values[3];
    hr_stream *stream;
    hrpy_host_function host = {0};
    if (hrpy_parse(&parameters, args, count, keywords, values) < 0 ||
        hrpy_to_stream(values[0], &stream) < 0)
        return NULL;
    const bool is_queued =
        hrpy_to_host_function(values[1], values[2], &host) == 0 &&
        HRPY_CALL(hr_launch_host(stream, host.function, host.data, &host.owner)) == 0;
    if (!is_queued) hrpy_owner_cancel(&host.owner);
    hrpy_release_stream(stream);
    return is_queued ? Py_NewRef(Py_None) : NULL;
}

static void copy_on_host(void *data) {
    struct {
        void *target, *source;
        size_t size;
    } record;
    memcpy(&record, data, sizeof record);
    memmove(record.target, record.source, record.size);
}

static PyObject *host_copy_address(PyObject *module, PyObject *unused) {
    (void)module, (void)unused;
    return PyLong_FromVoidPtr((void *)copy_on_host);
}

PyMethodDef hrpy_host_functions[] = {
    {"host_copy_address", host_copy_address, METH_NOARGS, NULL},
    {"host_launch", HRPY_METHOD(host_launch), HRPY_FAST,
     "host_launch(stream, fn, *, user_data=None)\n--\n\nCall fn() in the stream's order, holding "
     "up its later work. It must not use a device.\nAn exception is raised by the next sync or "
     "await."},
    {0},
};
