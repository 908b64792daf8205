#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "core/stream/stream.h"
#include "injector.h"

static _Thread_local struct {
    fault chosen;
    long seen;
    int repeats;
    bool is_armed, has_struck;
} here;

void arm(fault chosen) {
    here = (__typeof__(here)){.chosen = chosen, .is_armed = true};
}

bool disarm(void) {
    here.is_armed = false;
    return here.has_struck;
}

static bool strikes(fault_kind kind) {
    if (!here.is_armed || here.chosen.kind != kind || here.seen++ < here.chosen.number)
        return false;
    here.is_armed = here.chosen.lasts;
    return here.has_struck = true;
}

static char last_failure[400];

void assert_value(float value, float expected) {
    if (value == expected) return;
    disarm();
    fail_msg("%g is not %g, with fault %ld; the last failure was %s", value, expected,
             here.chosen.number, last_failure);
}

bool must_repeat(hr_status status, const char *call, const char *file, int line) {
    if (status == HR_OK) return false;
    const bool is_heap = here.chosen.kind == FAULT_ALLOCATION;
    if (here.has_struck && here.repeats++ <= here.chosen.lasts &&
        status == (is_heap ? HR_ERROR_OUT_OF_MEMORY : HR_ERROR_DEVICE) &&
        strstr(hr_error_message(), is_heap ? "memory" : "injected")) {
        here.is_armed &= here.repeats < 2;
        snprintf(last_failure, sizeof last_failure, "%s: %s", call, hr_error_message());
        return true;
    }
    disarm();
    print_error("with %s fault %ld:\n", here.chosen.lasts ? "lasting" : "passing",
                here.chosen.number);
    fail_call(call, status, "the fault's own error", file, line);
}

/* The linker sends the library's allocations here. */
#define WRAP(type, name, parameters, arguments, failure)                        \
    type __real_##name parameters;                                              \
    type __wrap_##name parameters;                                              \
    type __wrap_##name parameters {                                             \
        return strikes(FAULT_ALLOCATION) ? (failure) : __real_##name arguments; \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(int, posix_memalign, (void **out, size_t alignment, size_t size), (out, alignment, size), 1)

/* X(table, slot, how many objects it makes, parameters, arguments) */
#define FALLIBLE_SLOTS(X)                                                                         \
    X(device, property, 0, (void *d, int a, int *b), (d, a, b))                                   \
    X(device, sync, 0, (void *d, uint64_t a), (d, a))                                             \
    X(stream, create, 1, (void *d, int a, bool b, void **c), (d, a, b, c))                        \
    X(stream, priority_range, 0, (void *d, int *a), (d, a))                                       \
    X(stream, identify, 0, (void *d, void *a, uint64_t *b), (d, a, b))                            \
    X(stream, capture, 0, (void *d, void *a, uint64_t *b), (d, a, b))                             \
    X(stream, submit, (b->kind == HR_NODE_ALLOCATE) - (b->kind == HR_NODE_FREE),                  \
      (void *d, void *a, const hri_operation *b), (d, a, b))                                      \
    X(stream, sync, 0, (void *d, void *a, uint64_t b), (d, a, b))                                 \
    X(event, create, 0, (void *d, bool a, void **b), (d, a, b))                                   \
    X(event, elapsed, 0, (void *d, void *a, void *b, double *c), (d, a, b, c))                    \
    X(memory, allocate, 1, (void *d, hr_memory_kind a, size_t b, void **c), (d, a, b, c))         \
    X(memory, capacity, 0, (void *d, size_t *a, size_t *b), (d, a, b))                            \
    X(memory, pin, 1, (void *d, void *a, size_t b), (d, a, b))                                    \
    X(memory, advise, 0, (void *d, void *a, size_t b, hr_advice c, hr_location e),                \
      (d, a, b, c, e))                                                                            \
    X(memory, pool_create, 1, (void *d, size_t a, void **b), (d, a, b))                           \
    X(memory, pool_count, 0, (void *d, void *a, hr_memory_counts *b), (d, a, b))                  \
    X(memory, pool_trim, 0, (void *d, void *a, size_t b), (d, a, b))                              \
    X(graph, create, 1, (void *d, void **a), (d, a))                                              \
    X(graph, add, 0,                                                                              \
      (void *d, void *a, hri_handle_span b, const hri_operation *c, void **e, void **f),          \
      (d, a, b, c, e, f))                                                                         \
    X(graph, nodes, 0, (void *d, void *a, hri_handles *b), (d, a, b))                             \
    X(graph, neighbours, 0, (void *d, void *a, bool b, hri_handles *c), (d, a, b, c))             \
    X(graph, begin_capture, 0, (void *d, void *a, void *b, hri_handle_span c, hr_capture_mode e), \
      (d, a, b, c, e))                                                                            \
    X(graph, frontier, 0, (void *d, void *a, hri_handle_span *b), (d, a, b))                      \
    X(graph, instantiate, 1, (void *d, void *a, unsigned b, void **c, void **e), (d, a, b, c, e)) \
    X(graph, update, 0, (void *d, void *a, void *b, void **c), (d, a, b, c))                      \
    X(graph, update_node, 0, (void *d, void *a, hri_node_place b, const hri_operation *c),        \
      (d, a, b, c))                                                                               \
    X(graph, launch, 0, (void *d, void *a, void *b), (d, a, b))                                   \
    X(code, load, 1, (void *d, const char *a, size_t b, void **c), (d, a, b, c))                  \
    X(code, global, 0, (void *d, void *a, const char *b, void **c, size_t *e), (d, a, b, c, e))   \
    X(code, function, 0, (void *d, void *a, const char *b, void **c), (d, a, b, c))               \
    X(code, parameter, 0, (void *d, void *a, size_t b, size_t *c, size_t *e), (d, a, b, c, e))    \
    X(code, get_attribute, 0, (void *d, void *a, int b, int *c), (d, a, b, c))                    \
    X(code, set_attribute, 0, (void *d, void *a, int b, int c), (d, a, b, c))

#define ENDING_SLOTS(X)                                              \
    X(stream, destroy, (void *d, void *a), (d, a))                   \
    X(memory, free, (void *d, hr_memory_kind a, void *b), (d, a, b)) \
    X(memory, unpin, (void *d, void *a), (d, a))                     \
    X(memory, pool_destroy, (void *d, void *a), (d, a))              \
    X(graph, destroy, (void *d, void *a), (d, a))                    \
    X(graph, destroy_executable, (void *d, void *a), (d, a))         \
    X(code, unload, (void *d, void *a), (d, a))

static atomic_int live_objects;

#define X(table, slot, made, parameters, arguments)                                         \
    static hr_status table##_##slot parameters {                                            \
        if (strikes(FAULT_BACKEND)) return hri_fail(HR_ERROR_DEVICE, "injected in " #slot); \
        HRI_TRY(hri_cpu_backend.table->slot arguments);                                     \
        live_objects += (made);                                                             \
        return HR_OK;                                                                       \
    }
FALLIBLE_SLOTS(X)
#undef X

#define X(table, slot, parameters, arguments)  \
    static void table##_##slot parameters {    \
        hri_cpu_backend.table->slot arguments; \
        live_objects--;                        \
    }
ENDING_SLOTS(X)
#undef X

static void swap_tables(hri_backend *backend) {
    static struct {
        hri_device_slots device;
        hri_stream_slots stream;
        hri_event_slots event;
        hri_memory_slots memory;
        hri_code_slots code;
        hri_graph_slots graph;
    } tables;
    tables = (__typeof__(tables)){*backend->device, *backend->stream, *backend->event,
                                  *backend->memory, *backend->code,   *backend->graph};
#define X(table, slot, ...)             \
    tables.table.slot = table##_##slot; \
    backend->table = &tables.table;
    FALLIBLE_SLOTS(X)
    ENDING_SLOTS(X)
#undef X
}

/* Gives the library's thread time for what it has yet to release. */
static int settled_count(void) {
    OK(hr_device_sync(device, HR_FOREVER));
    usleep(50000);
    return live_objects;
}

void sweep(fault_kind kind, void (*job)(void), long least) {
    /* The first run makes what the device keeps for good. */
    hr_stream *service;
    OK(hri_service_stream(device, &service));
    arm((fault){kind, false, LONG_MAX});
    job();
    const int kept = settled_count();
    for (int lasts = 0; lasts < 2; lasts++) {
        long number = 0;
        for (bool has_struck = true; has_struck; number++) {
            arm((fault){kind, lasts, number});
            job();
            has_struck = disarm();
            OK(hr_device_sync(device, HR_FOREVER));
        }
        assert_in_range(number, least, LONG_MAX);
        if (!eventually(&live_objects, kept))
            fail_msg("%s faults left %d objects", lasts ? "lasting" : "passing",
                     live_objects - kept);
    }
}

int run_with_faults(const struct CMUnitTest *tests, size_t count) {
    setenv("HEADRACE_DEVICE", "cpu", 1);
    if (hr_device_open("cpu", &device) != HR_OK) return 1;
    swap_tables(&device->backend);
    return run_on_each_device(tests, count);
}
