/* What all files of the extension share. The extension is a client of the public C API alone.
 *
 * A function that gives an int gives 0, or -1 with an exception set. */
#ifndef HRPY_BASE_BASE_H
#define HRPY_BASE_BASE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <structmember.h>

#include <headrace/headrace.h>

#define HRPY_COUNT(array) (sizeof(array) / sizeof((array)[0]))
/* The driver's part of a launch empties the processor's first caches. These keep the code of our
 * part together, and the rare cases out of it, so that it refills few lines.
 */
#define HRPY_HOT __attribute__((hot))
#define HRPY_APART __attribute__((noinline))
#define HRPY_METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define HRPY_FAST (METH_FASTCALL | METH_KEYWORDS)
#define HRPY_TYPE_FLAGS (Py_TPFLAGS_DEFAULT | Py_TPFLAGS_IMMUTABLETYPE)
#define HRPY_SEALED_TYPE_FLAGS (HRPY_TYPE_FLAGS | Py_TPFLAGS_DISALLOW_INSTANTIATION)

/* A read-only attribute, which the file's `get` function gives for the number `which`. */
#define HRPY_GET(name, which, doc) {name, (getter)get, NULL, doc, (void *)(which)}
#define HRPY_WEAK_MEMBER(type) \
    {"__weaklistoffset__", T_PYSSIZET, offsetof(type, weak), READONLY, NULL}

// clang-format off
/* X(the name in hrpy, and in hrpy_NAME_spec) */
#define HRPY_TYPES(X) \
    X(device) \
    X(stream) \
    X(event) \
    X(buffer) \
    X(resource) \
    X(code) \
    X(kernel) \
    X(dispatcher) \
    X(config) \
    X(view) \
    X(waiter) \
    X(knot)

/* X(an attribute's name, interned) */
#define HRPY_NAMES(X) \
    X(__cuda_array_interface__) \
    X(__cuda_stream__) \
    X(is_neg) \
    X(untyped_storage) \
    X(_as_argument) \
    X(requires_grad) \
    X(torch) \
    X(_initialized) \
    X(is_conj) \
    X(shape) \
    X(strides) \
    X(typestr) \
    X(ptr) \
    X(device_id) \
    X(data) \
    X(stream) \
    X(mask) \
    X(threads) \
    X(grid) \
    X(block) \
    X(allocate) \
    X(dtype) \
    X(__array_interface__) \
    X(context) \
    X(done) \
    X(set_result) \
    X(call_soon) \
    X(create_future)
// clang-format on

/* The module serves one interpreter, as the devices and the release queue are the process's. */
typedef struct hrpy_state {
#define X(name) PyTypeObject *name;
    HRPY_TYPES(X)
#undef X
    struct {
#define X(name) PyObject *name;
        HRPY_NAMES(X)
#undef X
    } names;
    PyObject *compile_error, *device_error, *race_error;
    vectorcallfunc call_kernel;
} hrpy_state;

extern hrpy_state hrpy;
extern _Thread_local bool hrpy_is_in_host_function;

/* gil.c, errors.c and origin.c: calling the library without the GIL. */

PyThreadState *hrpy_unlock(void);

/* Tells the race check which line is calling. */
void hrpy_note_origin(void);

static inline PyThreadState *hrpy_unlock_for_call(void) {
    if (hr_is_checking()) hrpy_note_origin();
    return hrpy_unlock();
}

/* Takes the GIL back, raises for `status`, and drops the references that the call has let go. */
int hrpy_relock(PyThreadState *thread, hr_status status);

/* Evaluates an hr_status expression, which must touch no Python object, without the GIL. */
#define HRPY_CALL(expression)                                \
    __extension__({                                          \
        PyThreadState *hrpy_thread = hrpy_unlock_for_call(); \
        hrpy_relock(hrpy_thread, (expression));              \
    })

/* The same, followed by releases. Those can overwrite the thread's message, so after a failure they
 * come once it has been read. */
#define HRPY_CALL_THEN(expression, releases)                           \
    __extension__({                                                    \
        PyThreadState *hrpy_caller = hrpy_unlock_for_call();           \
        const hr_status hrpy_status = (expression);                    \
        if (hrpy_status == HR_OK) {                                    \
            releases;                                                  \
        }                                                              \
        const int hrpy_result = hrpy_relock(hrpy_caller, hrpy_status); \
        if (hrpy_status != HR_OK) HRPY_UNLOCKED(releases);             \
        hrpy_result;                                                   \
    })

/* The same for a statement that cannot fail, such as a release. It keeps a pending exception. */
#define HRPY_UNLOCKED(statement)                    \
    do {                                            \
        PyThreadState *hrpy_thread = hrpy_unlock(); \
        statement;                                  \
        hrpy_relock(hrpy_thread, HR_OK);            \
    } while (0)

/* Raises for the status of a call that cannot block, and so was made with the GIL. */
int hrpy_check(hr_status status);

/* Puts "context: " before the pending exception's message, and keeps its type. Gives -1. */
int hrpy_add_context(const char *format, ...);

/* Moves the pending exception out, and back. hrpy_raise gives NULL. */
PyObject *hrpy_take_exception(void);
PyObject *hrpy_raise(PyObject *error);

bool hrpy_check_signals(void);

/* Whether this thread is within HRPY_CALL, and so will look at the release queue when it ends. */
bool hrpy_is_unlocked(void);

/* Holds: Python objects that the library keeps alive. */

/* All zeros holds nothing. */
typedef struct hrpy_hold {
    PyObject *object;
    PyObject *storage;  /* of a PyTorch tensor */
    PyObject *callback; /* called with no arguments when the hold ends */
    Py_buffer buffer;   /* if its `obj` is set */
    void *managed;      /* a DLPack tensor, which `delete_managed` ends */
    void (*delete_managed)(void *managed);
} hrpy_hold;

static inline void hrpy_hold_init(hrpy_hold *hold) {
    hold->object = hold->storage = hold->callback = hold->buffer.obj = NULL;
    hold->managed = NULL;
}

void hrpy_hold_end(hrpy_hold *hold);

/* Moves a hold into an owner, whose release works on any thread and never takes the GIL. If the
 * call that was to take the owner fails, hrpy_owner_cancel ends the hold without its callback. */
int hrpy_owner_from(hrpy_hold *hold, hr_owner *owner);
int hrpy_owner_of(PyObject *object, hr_owner *owner);
void hrpy_owner_cancel(hr_owner *owner);

/* What such an owner has; NULL for any other owner. */
typedef struct hrpy_held {
    hrpy_hold hold;
    struct hrpy_held *next;
    struct hrpy_held **knot; /* what points here during a collection, and is cleared at the end */
} hrpy_held;

hrpy_held *hrpy_held_by(const hr_owner *owner);

/* Ends the holds that have been released. */
void hrpy_drain(void);

/* From here on the interpreter may be gone, and what is released is left to the OS. */
void hrpy_shut_down(void);
bool hrpy_is_shut_down(void);

/* failures.c: host functions' exceptions. */

/* Keeps the pending exception, inside the host function of that number. */
void hrpy_keep_failure(PyObject *callable, uint64_t number);

/* Removes and gives the oldest exception of the first `most` host functions that a wait hears of;
 * or NULL. It hears of those on the native stream `scope`, of all if that is NULL, and of those
 * that `stream`, which may be NULL, depends on. */
PyObject *hrpy_take_host_error(void *scope, hr_stream *stream, uint64_t most);

/* Raises the oldest that a stream or a buffer depends on. Either may be NULL. */
int hrpy_raise_failure_behind(hr_stream *stream, hr_buffer *buffer);

/* parse.c: arguments. */

typedef struct hrpy_parameters {
    const char *function;
    int required, positional; /* the first so many must be given, and may be given by position */
    const char *names[10];
} hrpy_parameters;

/* Sets `values` to borrowed references, with NULL for each that is absent or an optional None. */
int hrpy_parse(const hrpy_parameters *parameters, PyObject *const *args, Py_ssize_t count,
               PyObject *keywords, PyObject **values);

/* The same for tp_new and tp_init. */
int hrpy_parse_tuple(const hrpy_parameters *parameters, PyObject *args, PyObject *keywords,
                     PyObject **values);

int hrpy_to_int64(PyObject *object, const char *what, int64_t *value);
int hrpy_to_size(PyObject *object, const char *what, size_t *value);
int hrpy_to_address(PyObject *object, const char *what, void **address);

/* For the O& format: a size_t, and a bool. */
int hrpy_read_size(PyObject *object, void *size);
int hrpy_read_flag(PyObject *object, void *flag);

/* An integer, or a sequence of at most `most`. */
int hrpy_to_integers(PyObject *object, const char *what, int most, int64_t *values, int *count);
PyObject *hrpy_tuple_of(const int64_t *values, int count, int64_t factor);

/* UTF-8 that holds no NUL, from str or bytes. It lives as long as `object`. */
const char *hrpy_to_text(PyObject *object, const char *what);
PyObject *hrpy_text(const char *text);

/* Calls headrace.<module>.<function>, which holds what is cold and reads better in Python. */
PyObject *hrpy_helper(const char *module, const char *function, const char *format, ...);

/* Defines a method that calls headrace.<module>.<name> with its object and all its arguments. */
PyObject *hrpy_forward(const char *module, const char *function, PyObject *self, PyObject *args,
                       PyObject *keywords);
#define HRPY_IN_PYTHON(module, name)                                            \
    static PyObject *name(PyObject *self, PyObject *args, PyObject *keywords) { \
        return hrpy_forward(module, #name, self, args, keywords);               \
    }
#define HRPY_FORWARDED(name, doc) {#name, HRPY_METHOD(name), METH_VARARGS | METH_KEYWORDS, doc}

/* The result of a __reduce__ that calls headrace._pickles.<function>. It takes `arguments`. */
PyObject *hrpy_reduce_to(const char *function, PyObject *arguments);

/* The end of a tp_dealloc. */
void hrpy_free(PyObject *self);

#endif
