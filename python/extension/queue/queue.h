/* Calls that queue work, and Python code that runs when work is done. */
#ifndef HRPY_QUEUE_QUEUE_H
#define HRPY_QUEUE_QUEUE_H

#include "arrays/arrays.h"

/* keywords.c and config.c */

hrpy_call_plan *hrpy_plan_call(const hr_kernel *kernel, size_t positional, PyObject *keywords);
void hrpy_call_plan_free(hrpy_call_plan *plan);

/* The names of a launch's settings, in the order that hrpy_read_config takes their values. */
#define HRPY_CONFIG_NAMES                                       \
    "grid", "cluster", "block", "shmem_size", "is_cooperative", \
        "programmatic_stream_serialization", "threads"
enum { HRPY_CONFIG_FIELDS = 7 };

int hrpy_read_config(PyObject *const values[HRPY_CONFIG_FIELDS], hr_launch_config *config);

/* launch.c */

PyObject *hrpy_call_kernel(PyObject *kernel, PyObject *const *args, size_t count,
                           PyObject *keywords);

/* The same for any callee that starts as a kernel does. `runner` gets the arguments in order. */
typedef PyObject *hrpy_runner(hrpy_kernel *callee, PyObject *stream, const hr_launch_config *config,
                              PyObject *const *objects, size_t count);
PyObject *hrpy_call_by(hrpy_runner *runner, PyObject *callee, PyObject *const *args, size_t count,
                       PyObject *keywords);

/* Launches, and ends the arguments. */
struct hrpy_arguments;
PyObject *hrpy_launch(struct hrpy_arguments *arguments, hr_kernel *kernel,
                      const hr_launch_config *config);

/* arguments.c: the arguments of one launch or copy. */

typedef struct hrpy_slot {
    hr_buffer *held;   /* a reference, for the length of the call */
    PyObject *written; /* a PyTorch tensor, borrowed; or NULL */
    PyObject *pair;    /* held: as HRPY_STAND_IN describes; or NULL */
    bool is_deferred;
    hrpy_array array;
} hrpy_slot;

enum { HRPY_INLINE_ARGUMENTS = 12 };

typedef struct hrpy_arguments {
    hr_stream *stream; /* a reference; NULL leaves the choice to the library */
    size_t count;
    bool has_writes;
    hr_arg *items;
    hrpy_slot *slots;
    hr_arg inline_items[HRPY_INLINE_ARGUMENTS];
    hrpy_slot inline_slots[HRPY_INLINE_ARGUMENTS];
} hrpy_arguments;

/* Says in the exception which argument it is about. Gives -1. */
int hrpy_blame_argument(const char *callee, const hr_kernel *kernel, size_t index);

/* records.c: checks the fields of `object`, which gave argument `index`, if it has any. */
int hrpy_check_record(hr_kernel *kernel, hr_args args, size_t index, PyObject *object);

/* Converts `objects` for work on `stream`, which may be NULL. Errors name `callee` and the
 * position, and the parameter if there is a `kernel`. Unless this fails, hrpy_arguments_release,
 * which needs no GIL, and then hrpy_arguments_end follow. */
int hrpy_arguments_begin(hrpy_arguments *self, const char *callee, hr_kernel *kernel,
                         PyObject *const *objects, size_t count, PyObject *stream);

/* After the work has been queued, and before the end: tells autograd of what it writes. */
int hrpy_arguments_note_writes(const hrpy_arguments *self);

/* Marks argument `index` as one that is written. With a kernel, its signature has done that. */
int hrpy_arguments_write(hrpy_arguments *self, size_t index, PyObject *object);
void hrpy_arguments_release(hrpy_arguments *self);
void hrpy_arguments_end(hrpy_arguments *self);

/* view_copy.c */

/* Copies an array to an array or a buffer. `stream` and `blocking` may be NULL. */
int hrpy_copy(const char *callee, PyObject *target, PyObject *source, PyObject *stream,
              PyObject *blocking);

PyObject *hrpy_view_copy_from(PyObject *self, PyObject *const *args, Py_ssize_t count,
                              PyObject *keywords);
PyObject *hrpy_view_copy_to(PyObject *self, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords);
PyObject *hrpy_view_fill(PyObject *self, PyObject *const *args, Py_ssize_t count,
                         PyObject *keywords);
PyObject *hrpy_view_numpy(hrpy_view *self, PyObject *unused);

/* host.c */

typedef struct hrpy_host_function {
    void (*function)(void *data);
    void *data;
    hr_owner owner; /* cancel it if the call that was to take it fails */
} hrpy_host_function;

/* From a callable, or from a ctypes function and its `user_data`, which may be NULL. */
int hrpy_to_host_function(PyObject *fn, PyObject *user_data, hrpy_host_function *host);

/* The callable that was given, borrowed, if this is such a function; or NULL, with no exception. */
PyObject *hrpy_host_callable(void (*function)(void *data), void *data);

/* The number of host functions so far, which tells a wait those that came before it. */
uint64_t hrpy_host_count(void);

/* The end of a sync: gives None, or raises such an exception. */
PyObject *hrpy_finish_sync(void *scope);

/* Refuses an `async def` function, as calling one runs none of it. */
int hrpy_refuse_coroutine(PyObject *fn);

/* Around a callback on a thread of ours, which must be skipped if the first gives false. */
bool hrpy_begin_callback(void);
void hrpy_end_callback(void);

/* After hrpy_shut_down: lets running functions return, and prints what no one has heard of. */
void hrpy_stop_host_functions(void);

/* completion.c */

PyObject *hrpy_async_done(PyObject *subject, PyObject *unused);
PyObject *hrpy_on_done(PyObject *subject, PyObject *function);

/* For the method tables of Stream and Event. */
#define HRPY_COMPLETION_METHODS                                                                  \
    {"async_done", hrpy_async_done, METH_NOARGS,                                                 \
     "async_done($self, /)\n--\n\nAn asyncio.Future that gives this object once the work that "  \
     "it stands for now is done.\nCancelling it stops only the wait."},                          \
        {"on_done", hrpy_on_done, METH_O,                                                        \
         "on_done($self, fn, /)\n--\n\nCall fn(self, error) on Headrace's thread once the work " \
         "that "                                                                                 \
         "it stands for now is done.\nIt holds up no stream. `error` is None or an exception."}

extern PyMethodDef hrpy_host_functions[];

#endif
