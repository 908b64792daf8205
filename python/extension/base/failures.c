/* Host functions' exceptions that no one has heard of. All of this is under the GIL. */
#include "base/base.h"

/* A graph may fail at every launch while no one syncs. Past this many, exceptions are printed. */
enum { MOST_FAILURES = 1000 };

typedef struct failure {
    PyObject *error;
    hr_failure *place; /* NULL if it is not known, and then every wait hears of it */
    uint64_t number;
} failure;

static failure failures[MOST_FAILURES];
static size_t count;

void hrpy_keep_failure(PyObject *callable, uint64_t number) {
    if (count == MOST_FAILURES) {
        PyErr_WriteUnraisable(callable);
        return;
    }
    PyObject *error = hrpy_take_exception();
    failures[count++] = (failure){error, hr_host_function_fail(), number};
}

static PyObject *take(size_t index) {
    const failure found = failures[index];
    memmove(&failures[index], &failures[index + 1], (--count - index) * sizeof found);
    hr_failure_release(found.place);
    return found.error;
}

PyObject *hrpy_take_host_error(void *scope, hr_stream *stream, uint64_t most) {
    for (size_t i = 0; i < count; i++) {
        const hr_failure *place = failures[i].place;
        if (failures[i].number <= most && (!scope || !place || hr_failure_stream(place) == scope ||
                                           (stream && hr_failure_reaches_stream(place, stream))))
            return take(i);
    }
    return NULL;
}

int hrpy_raise_failure_behind(hr_stream *stream, hr_buffer *buffer) {
    for (size_t i = 0; i < count; i++) {
        const hr_failure *place = failures[i].place;
        if (place && !(stream && hr_failure_reaches_stream(place, stream)) &&
            !(buffer && hr_failure_reaches_buffer(place, buffer)))
            continue;
        hrpy_raise(take(i));
        return -1;
    }
    return 0;
}
