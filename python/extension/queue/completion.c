/* async_done() and on_done(). A waiter is a completion queue with the Python objects of its waits.
 * Each event loop has one, which only the loop holds, and the thread of on_done has another. */
#include "queue/queue.h"

#include <time.h>

/* A loop polls for itself for so long after a new wait, and spins for so long on each turn. */
enum { POLLING_NANOSECONDS = 100000, SPIN_NANOSECONDS = 10000, BATCH = 256 };

/* Its address is its tag. */
typedef struct wait {
    PyObject *subject; /* the stream or event */
    PyObject *target;  /* a future, or a function */
    void *scope;
    uint64_t host_count;
    struct wait *next, **link;
} wait;

typedef struct waiter {
    PyObject_HEAD
    hr_completion_queue *queue;
    wait *waits;
    PyObject *loop;              /* NULL for on_done */
    PyObject *context;           /* an empty one to poll in, so that no task's is copied or kept */
    bool is_scheduled;           /* the loop is going to poll */
    bool has_news;               /* there has been a new wait since it last did */
    uint64_t polling_until;      /* on the monotonic clock */
    struct waiter *next, **link; /* among those of loops */
} waiter;

#define LINK(head, item)                                      \
    do {                                                      \
        (item)->next = (head);                                \
        (item)->link = &(head);                               \
        if ((item)->next) (item)->next->link = &(item)->next; \
        (head) = (item);                                      \
    } while (0)

#define UNLINK(item)                                         \
    do {                                                     \
        *(item)->link = (item)->next;                        \
        if ((item)->next) (item)->next->link = (item)->link; \
    } while (0)

static waiter *loop_waiters, *thread_waiter;
static PyObject *get_running_loop, *context_keyword;

static uint64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void free_wait(wait *self) {
    Py_DECREF(self->subject);
    Py_DECREF(self->target);
    PyMem_Free(self);
}

static int traverse(waiter *self, visitproc visit, void *arg) {
    for (const wait *each = self->waits; each; each = each->next) {
        Py_VISIT(each->subject);
        Py_VISIT(each->target);
    }
    Py_VISIT(self->loop);
    Py_VISIT(self->context);
    Py_VISIT(Py_TYPE(self));
    return 0;
}

static int clear(waiter *self) {
    hr_completion_queue *queue = self->queue;
    self->queue = NULL;
    if (self->link) UNLINK(self);
    self->link = NULL;
    if (queue) HRPY_UNLOCKED(hr_completion_queue_release(queue));
    for (wait *next, *each = self->waits; each; each = next) {
        next = self->waits = each->next;
        free_wait(each);
    }
    Py_CLEAR(self->loop);
    Py_CLEAR(self->context);
    return 0;
}

static void dealloc(waiter *self) {
    PyObject_GC_UnTrack(self);
    clear(self);
    hrpy_free((PyObject *)self);
}

/* `start` is the function of _completion.py that has the waiter called when its descriptor is. */
static waiter *make_waiter(PyObject *loop, const char *start) {
    waiter *self = (waiter *)PyType_GenericAlloc(hrpy.waiter, 0);
    if (!self) return NULL;
    self->loop = Py_XNewRef(loop);
    self->context = PyContext_New();
    PyObject *result = NULL;
    if (self->context && HRPY_CALL(hr_completion_queue_create(&self->queue)) == 0)
        result =
            hrpy_helper("_completion", start, "iOO", hr_completion_queue_descriptor(self->queue),
                        self, loop ? loop : Py_None);
    if (!result) Py_CLEAR(self);
    Py_XDECREF(result);
    return self;
}

static waiter *waiter_of_running_loop(void) {
    if (!context_keyword) context_keyword = Py_BuildValue("(O)", hrpy.names.context);
    if (context_keyword && !get_running_loop)
        get_running_loop = hrpy_helper("_completion", "loop_finder", "");
    PyObject *loop = get_running_loop ? PyObject_CallNoArgs(get_running_loop) : NULL;
    if (!loop) return NULL;
    waiter *found = loop_waiters;
    while (found && found->loop != loop)
        found = found->next;
    if (found) {
        Py_INCREF(found);
    } else if (loop == Py_None) {
        PyErr_SetString(PyExc_RuntimeError, "async_done() needs a running event loop; call it in a "
                                            "coroutine, or use on_done() or sync()");
    } else {
        found = make_waiter(loop, "watch_from_loop");
        if (found) LINK(loop_waiters, found);
    }
    Py_DECREF(loop);
    return found;
}

static hr_status add_to(hr_completion_queue *queue, hr_stream *stream, hr_event *event, wait *tag) {
    return event ? hr_completion_queue_add_event(queue, event, (uintptr_t)tag)
                 : hr_completion_queue_add_stream(queue, stream, (uintptr_t)tag);
}

static int add_wait(waiter *self, PyObject *subject, PyObject *target) {
    const bool is_event = Py_IS_TYPE(subject, hrpy.event);
    hr_stream *stream = NULL;
    hr_event *event = NULL;
    wait *added = PyMem_Malloc(sizeof *added);
    if (!added) {
        PyErr_NoMemory();
        return -1;
    }
    *added = (wait){.subject = Py_NewRef(subject),
                    .target = Py_NewRef(target),
                    .scope = is_event ? *hrpy_event_scope(subject) : hrpy_stream_scope(subject),
                    .host_count = hrpy_host_count()};
    /* Once it is in the queue it is no longer this thread's, even if a signal makes the call fail.
     */
    LINK(self->waits, added);
    hr_status status = HR_ERROR_INVALID;
    int result = is_event ? hrpy_to_event(subject, &event) : hrpy_to_stream(subject, &stream);
    if (result == 0)
        result = HRPY_CALL_THEN(status = add_to(self->queue, stream, event, added),
                                hr_stream_release(stream);
                                hr_event_release(event));
    if (status != HR_OK) {
        UNLINK(added);
        free_wait(added);
    }
    return result;
}

static PyObject *error_for(const wait *done, PyObject *fault) {
    hr_stream *stream =
        Py_IS_TYPE(done->subject, hrpy.stream) ? ((hrpy_stream *)done->subject)->handle : NULL;
    return fault ? Py_NewRef(fault)
                 : hrpy_take_host_error(stream ? (void *)hr_stream_id(stream) : done->scope, stream,
                                        done->host_count);
}

static int resolve(const wait *done, PyObject *fault) {
    PyObject *result = PyObject_CallMethodNoArgs(done->target, hrpy.names.done);
    if (result == Py_False) {
        PyObject *error = error_for(done, fault);
        Py_SETREF(result, error ? hrpy_helper("_completion", "fail", "ON", done->target, error)
                                : PyObject_CallMethodOneArg(done->target, hrpy.names.set_result,
                                                            done->subject));
    }
    Py_XDECREF(result);
    return result ? 0 : -1;
}

static int call_back(const wait *done, PyObject *fault) {
    if (hrpy_begin_callback()) {
        PyObject *error = error_for(done, fault);
        PyObject *result = PyObject_CallFunctionObjArgs(done->target, done->subject,
                                                        error ? error : Py_None, NULL);
        if (!result) PyErr_WriteUnraisable(done->target);
        Py_XDECREF(result);
        Py_XDECREF(error);
    }
    hrpy_end_callback();
    return 0;
}

/* Takes a batch, and tells each wait. An exception, such as Ctrl-C, is kept in `raised`, so that it
 * loses none of the others. */
static size_t deliver(waiter *self, uint64_t timeout, PyObject **raised) {
    hr_completion batch[BATCH];
    size_t count = 0;
    PyThreadState *thread = hrpy_unlock();
    hr_status status = hr_completion_queue_take(self->queue, timeout, batch, BATCH, &count);
    if (count) status = batch[count - 1].status;
    PyObject *fault = hrpy_relock(thread, status) < 0 ? hrpy_take_exception() : NULL;
    if (!count) {
        *raised = fault;
        return 0;
    }
    for (size_t i = 0; i < count; i++) {
        wait *done = (wait *)(uintptr_t)batch[i].tag;
        UNLINK(done);
        if ((self->loop ? resolve : call_back)(done, batch[i].status == HR_OK ? NULL : fault) < 0)
            Py_XSETREF(*raised, hrpy_take_exception());
        free_wait(done);
    }
    Py_XDECREF(fault);
    return count;
}

/* Has the loop poll on its next turn; or if `is_wanted` is false, sleep on the descriptor. */
static int schedule(waiter *self, bool is_wanted, bool is_polled) {
    PyObject *arguments[] = {self->loop, (PyObject *)self, self->context};
    PyObject *handle =
        is_wanted ? PyObject_VectorcallMethod(hrpy.names.call_soon, arguments, 2, context_keyword)
                  : NULL;
    self->is_scheduled = handle != NULL;
    Py_XDECREF(handle);
    if (is_polled != self->is_scheduled)
        HRPY_UNLOCKED(hr_completion_queue_set_polled(self->queue, self->is_scheduled));
    return is_wanted && !handle ? -1 : 0;
}

/* With no argument it is a turn of polling, and with one the descriptor is readable. */
static PyObject *call(waiter *self, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    const bool is_turn = PyTuple_GET_SIZE(arguments) == 0;
    PyObject *raised = NULL;
    if (!self->queue || (self->is_scheduled && !is_turn)) Py_RETURN_NONE;
    if (self->has_news) self->polling_until = now() + POLLING_NANOSECONDS;
    self->has_news = false;
    const size_t count = self->waits ? deliver(self, is_turn ? SPIN_NANOSECONDS : 0, &raised) : 0;
    /* The tasks that wake run before that turn, which so can find their next work done. */
    const bool goes_on = count || (self->waits && (self->has_news || now() < self->polling_until));
    if (self->loop && schedule(self, goes_on && !raised, is_turn) < 0) return NULL;
    if (!raised) Py_RETURN_NONE;
    return hrpy_raise(raised);
}

PyObject *hrpy_async_done(PyObject *subject, PyObject *unused) {
    (void)unused;
    waiter *self = waiter_of_running_loop();
    if (!self) return NULL;
    PyObject *future = PyObject_CallMethodNoArgs(self->loop, hrpy.names.create_future);
    self->has_news = true;
    if (future && ((!self->is_scheduled && schedule(self, true, false) < 0) ||
                   add_wait(self, subject, future) < 0))
        Py_CLEAR(future);
    Py_DECREF(self);
    return future;
}

PyObject *hrpy_on_done(PyObject *subject, PyObject *function) {
    if (!PyCallable_Check(function))
        return PyErr_Format(PyExc_TypeError,
                            "on_done() takes a function, fn(subject, error), not %s",
                            Py_TYPE(function)->tp_name);
    if (hrpy_refuse_coroutine(function) < 0) return NULL;
    if (!thread_waiter) {
        /* Making it lets other threads run, so two may. The first to finish is used. */
        waiter *made = make_waiter(NULL, "watch_from_thread");
        if (!made) return NULL;
        if (!thread_waiter) thread_waiter = made;
    }
    return add_wait(thread_waiter, subject, function) < 0 ? NULL : Py_NewRef(Py_None);
}

static PyType_Slot slots[] = {
    {Py_tp_doc, "The pending waits of one event loop."},
    {Py_tp_dealloc, (void *)dealloc},
    {Py_tp_traverse, (void *)traverse},
    {Py_tp_clear, (void *)clear},
    {Py_tp_call, (void *)call},
    {0},
};

PyType_Spec hrpy_waiter_spec = {"headrace._core._Waiter", sizeof(waiter), 0,
                                HRPY_SEALED_TYPE_FLAGS | Py_TPFLAGS_HAVE_GC, slots};
