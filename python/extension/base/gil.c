/* Calling the library without the GIL. Any call that
 * reaches a driver can block, and another thread may need the GIL to end what it is blocked on. */
#include "base/base.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>

static _Thread_local struct {
    PyThreadState *unlocked;
    bool is_interrupted;
} here;

HRPY_HOT PyThreadState *hrpy_unlock(void) {
    here.unlocked = PyEval_SaveThread();
    return here.unlocked;
}

bool hrpy_is_unlocked(void) {
    return here.unlocked != NULL;
}

HRPY_HOT int hrpy_relock(PyThreadState *thread, hr_status status) {
    const bool is_interrupted = here.is_interrupted;
    here.unlocked = NULL;
    here.is_interrupted = false;
    PyEval_RestoreThread(thread);
    const int result = is_interrupted ? -1 : status == HR_OK ? 0 : hrpy_check(status);
    hrpy_drain();
    return result;
}

bool hrpy_check_signals(void) {
    PyThreadState *thread = here.unlocked;
    if (!thread || here.is_interrupted || hrpy_is_shut_down()) return here.is_interrupted;
    here.unlocked = NULL;
    PyEval_RestoreThread(thread);
    const bool is_interrupted = !PyErr_Occurred() && PyErr_CheckSignals() < 0;
    here.unlocked = PyEval_SaveThread();
    here.is_interrupted = is_interrupted;
    return is_interrupted;
}

/* The library lets go of a Python object on any thread, where taking the GIL could deadlock. So it
 * only pushes the hold on a list, which is drained after each call and by a pending call. */

static _Atomic(hrpy_held *) released;
static pthread_mutex_t interpreter_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_shut_down;

HRPY_HOT void hrpy_hold_end(hrpy_hold *hold) {
    if (hold->callback || hold->managed) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        if (hold->managed) hold->delete_managed(hold->managed);
        PyObject *result = hold->callback ? PyObject_CallNoArgs(hold->callback) : NULL;
        if (PyErr_Occurred()) PyErr_WriteUnraisable(hold->callback);
        Py_XDECREF(result);
        Py_XDECREF(hold->callback);
        PyErr_Restore(type, value, traceback);
    }
    if (hold->buffer.obj) PyBuffer_Release(&hold->buffer);
    Py_XDECREF(hold->object);
    Py_XDECREF(hold->storage);
    hrpy_hold_init(hold);
}

HRPY_HOT void hrpy_drain(void) {
    if (!atomic_load_explicit(&released, memory_order_relaxed) || hrpy_is_in_host_function) return;
    for (hrpy_held *next, *each = atomic_exchange(&released, NULL); each; each = next) {
        next = each->next;
        if (each->knot) *each->knot = NULL;
        hrpy_hold_end(&each->hold);
        PyMem_Free(each);
    }
}

static int drain_pending(void *unused) {
    (void)unused;
    hrpy_drain();
    return 0;
}

static void release(void *data) {
    hrpy_held *self = data, *head = atomic_load(&released);
    do {
        self->next = head;
    } while (!atomic_compare_exchange_weak(&released, &head, self));
    if (head || hrpy_is_unlocked()) return;
    pthread_mutex_lock(&interpreter_lock);
    if (!is_shut_down) Py_AddPendingCall(drain_pending, NULL);
    pthread_mutex_unlock(&interpreter_lock);
}

int hrpy_owner_from(hrpy_hold *hold, hr_owner *owner) {
    hrpy_held *self = PyMem_Malloc(sizeof *self);
    if (!self) {
        PyErr_NoMemory();
        return -1;
    }
    *self = (hrpy_held){.hold = *hold};
    hrpy_hold_init(hold);
    *owner = (hr_owner){release, self};
    return 0;
}

hrpy_held *hrpy_held_by(const hr_owner *owner) {
    return owner->release == release ? owner->data : NULL;
}

int hrpy_owner_of(PyObject *object, hr_owner *owner) {
    hrpy_hold hold = {.object = Py_NewRef(object)};
    const int result = hrpy_owner_from(&hold, owner);
    hrpy_hold_end(&hold);
    return result;
}

void hrpy_owner_cancel(hr_owner *owner) {
    hrpy_held *self = owner->data;
    if (!self) return;
    Py_CLEAR(self->hold.callback);
    hrpy_hold_end(&self->hold);
    PyMem_Free(self);
    owner->data = NULL;
}

void hrpy_shut_down(void) {
    hrpy_drain();
    is_shut_down = true;
    /* A release that saw the interpreter alive is through after this. In the child of a fork the
     * lock may have no holder left, so the wait is bounded. */
    struct timespec limit;
    clock_gettime(CLOCK_REALTIME, &limit);
    limit.tv_sec++;
    if (pthread_mutex_timedlock(&interpreter_lock, &limit) == 0)
        pthread_mutex_unlock(&interpreter_lock);
}

bool hrpy_is_shut_down(void) {
    return is_shut_down;
}
