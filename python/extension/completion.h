/* Python code that runs when work is done. */
#ifndef HRPY_COMPLETION_H
#define HRPY_COMPLETION_H

#include "common.h"

/* host.c */

typedef struct hrpy_host_function {
    void (*function)(void *data);
    void *data;
    hr_owner owner; /* cancel it if the call that was to take it fails */
} hrpy_host_function;

/* From a callable, or from a ctypes function and its `user_data`, which may be NULL. `scope` is the
 * native stream that is to hear of an exception, or NULL for any, as in a graph. */
int hrpy_to_host_function(PyObject *fn, PyObject *user_data, void *scope, hrpy_host_function *host);

/* The callable that was given, borrowed, if this is such a function; or NULL, with no exception. */
PyObject *hrpy_host_callable(void (*function)(void *data), void *data);

/* The number of host functions so far, which tells a wait those that came before it. */
uint64_t hrpy_host_count(void);

/* Removes and gives the oldest exception of the first `count` host functions that a wait on `scope`
 * hears of; or NULL. A NULL scope hears of all. */
PyObject *hrpy_take_host_error(void *scope, uint64_t count);

/* The end of a sync: gives None, or raises such an exception. */
PyObject *hrpy_finish_sync(void *scope);

bool hrpy_is_in_host_function(void);

/* Refuses an `async def` function, as calling one runs none of it. */
int hrpy_refuse_coroutine(PyObject *fn);

/* Around a callback on a thread of ours, which must be skipped if the first gives false. */
bool hrpy_begin_callback(void);
void hrpy_end_callback(void);

/* Moves the pending exception out, and back. hrpy_raise gives NULL. */
PyObject *hrpy_take_exception(void);
PyObject *hrpy_raise(PyObject *error);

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

/* stream.c and event.c */

/* Whose host functions a wait for this Stream hears of: its own, or all once it has waited. */
void *hrpy_stream_scope(PyObject *stream);
void **hrpy_event_scope(PyObject *event);

extern PyMethodDef hrpy_host_functions[];

#endif
