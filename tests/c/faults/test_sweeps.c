/* Each allocation and each back-end call of a job fails in turn. The job still gets its answer. */
#include <stdatomic.h>

#include <headrace/interop.h>

#include "injector.h"

enum { COUNT = 16, SIZE = COUNT * sizeof(float) };

static hr_status launch_fill(hr_stream *on, hr_arg target, float value) {
    return hr_launch(on, fill, HR_LAUNCH(.threads = HR_DIM(COUNT)), HR_ARGS(target, value, COUNT));
}

static void expect(hr_stream *on, hr_buffer *buffer, float value) {
    float values[COUNT];
    STEP(hr_buffer_read(on, values, buffer, SIZE));
    for (int i = 0; i < COUNT; i++)
        assert_value(values[i], value);
}

static void launch_across_streams(void) {
    enum { STREAMS = 5 }; /* more than a buffer has room for at first */
    hr_stream *streams[STREAMS], *borrowed;
    hr_buffer *x, *y, *slice;
    hr_event *events[2];
    hr_tensor foreign;
    double time;
    for (int i = 0; i < STREAMS; i++)
        STEP(hr_stream_create(device,
                              &(hr_stream_options){sizeof(hr_stream_options), -(i % 2), i == 2},
                              &streams[i]));
    STEP(hr_stream_wrap(device, HR_STREAM_PER_THREAD, NULL, &borrowed));
    STEP(hr_buffer_allocate(streams[0], SIZE, NULL, &x));
    STEP(hr_buffer_allocate(borrowed, SIZE, NULL, &y));
    STEP(hr_buffer_slice(y, 0, SIZE, &slice));
    STEP(launch_fill(streams[0], HR_ARG(x), 1));
    STEP(launch_fill(streams[0], HR_ARG(y), 0));
    /* A launch that fails is not queued, or the sum would show it. */
    for (int i = 1; i < STREAMS; i++) {
        STEP(hr_stream_wait_stream(streams[i], streams[i - 1]));
        STEP(hr_launch(streams[i], saxpy, HR_LAUNCH(.threads = HR_DIM(COUNT)),
                       HR_ARGS(1, x, slice, COUNT)));
    }
    for (int i = 0; i < 2; i++) {
        STEP(hr_event_create(device, &(hr_event_options){sizeof(hr_event_options), HR_EVENT_TIMING},
                             &events[i]));
        STEP(hr_event_record(events[i], streams[STREAMS - 1]));
    }
    STEP(hr_stream_wait_event(borrowed, events[1]));
    expect(borrowed, y, STREAMS - 1);
    STEP(hr_event_elapsed(events[0], events[1], &time));

    OK(hr_tensor_from_buffer(&foreign, x, HR_DTYPE(HR_FLOAT, 32), 1, (int64_t[]){COUNT}, NULL));
    foreign.producer_stream = hr_stream_native(streams[1]);
    STEP(launch_fill(streams[2], HR_ARG(&foreign), 7));
    expect(streams[1], x, 7);
    STEP(hr_buffer_hand_over(x, streams[3]));
    STEP(launch_fill(streams[4], HR_ARG(y), 0));

    hr_buffer_release(x);
    hr_buffer_release(y);
    hr_buffer_release(slice);
    hr_event_release(events[0]);
    hr_event_release(events[1]);
    hr_stream_release(borrowed);
    for (int i = 0; i < STREAMS; i++)
        hr_stream_release(streams[i]);
}

static void copy_through_each_memory(void) {
    static const hr_memory_kind kinds[] = {HR_MEMORY_DEVICE, HR_MEMORY_PINNED, HR_MEMORY_MANAGED};
    static float registered[COUNT];
    float host[COUNT], back[COUNT];
    hr_tensor last, next;
    for (int i = 0; i < COUNT; i++)
        host[i] = (float)i;
    const hr_dtype dtype = HR_DTYPE(HR_FLOAT, 32);
    const int64_t shape[] = {4, 4};
    OK(hr_tensor_init(&last, host, dtype, 2, shape, NULL));
    for (size_t i = 0; i < 4; i++, last = next) {
        hr_resource *resource = NULL;
        hr_buffer *buffer;
        if (i < 3) {
            STEP(hr_resource_create(
                device, &(hr_resource_options){sizeof(hr_resource_options), .memory = kinds[i]},
                &resource));
            STEP(hr_buffer_allocate(stream, SIZE, resource, &buffer));
            STEP(hr_resource_trim(resource, 0));
        } else {
            STEP(hr_buffer_register(device, registered, SIZE, NULL, &buffer));
        }
        hr_resource_release(resource);
        STEP(hr_buffer_fill(stream, buffer, "", 1));
        OK(hr_tensor_from_buffer(&next, buffer, dtype, 2, shape, NULL));
        OK(hr_tensor_transpose(&last, NULL));
        STEP(hr_tensor_copy(stream, &next, &last));
        hr_buffer_release(last.buffer);
    }
    DLManagedTensorVersioned *exported;
    STEP(hr_tensor_export(&last, &exported));
    hr_buffer_release(last.buffer);
    STEP(hr_tensor_import(&last, exported));
    STEP(hr_buffer_read(stream, back, last.buffer, SIZE));
    hr_buffer_release(last.buffer);
    assert_memory_equal(back, host, SIZE);
}

static void stage_a_strided_copy(void) {
    float host[2 * COUNT];
    hr_tensor strided, dense;
    for (int i = 0; i < 2 * COUNT; i++)
        host[i] = i % 2 ? 0 : 3;
    OK(hr_tensor_init(&strided, host, HR_DTYPE(HR_FLOAT, 32), 1, (int64_t[]){COUNT},
                      (int64_t[]){2}));
    STEP(hr_tensor_allocate(&dense, stream, NULL, strided.dtype, 1, strided.shape));
    STEP(hr_tensor_copy(stream, &dense, &strided));
    expect(stream, dense.buffer, 3);
    hr_buffer_release(dense.buffer);
}

static void await_work(void) {
    static atomic_int calls, releases;
    hr_completion_queue *queue;
    hr_stream *other;
    hr_event *event;
    hr_completion done[2];
    size_t taken = 0, count, first;
    calls = releases = 0;
    STEP(hr_completion_queue_create(&queue));
    STEP(hr_stream_create(device, NULL, &other));
    STEP(hr_event_create(device, NULL, &event));
    STEP(hr_launch_host(other, count_release, &calls, &(hr_owner){count_release, &releases}));
    STEP(hr_event_record(event, other));
    STEP(hr_completion_queue_add_event(queue, event, 1));
    STEP(hr_completion_queue_add_stream(queue, other, 2));
    STEP(hr_stream_sync_any(&other, 1, HR_FOREVER, &first));
    hr_stream_release(other);
    hr_event_release(event);
    for (; taken < 2; taken += count)
        STEP(hr_completion_queue_take(queue, HR_FOREVER, done + taken, 2 - taken, &count));
    hr_completion_queue_release(queue);
    assert_true(done[0].tag == 1 && done[1].tag == 2 && !done[0].status && !done[1].status);
    assert_int_equal(calls, 1);
    assert_true(eventually(&releases, 1));
}

/* A graph is lost if its copy of a child cannot be listed, so each attempt makes a new one. */
static hr_status embed(hr_graph *child, hr_graph **outer) {
    hr_status status = hr_graph_create(device, outer);
    if (status != HR_OK) return status;
    status = hr_graph_add(*outer, HR_WORK(HR_NODE_CHILD, .child = child), NULL, 0, NULL);
    if (status != HR_OK) hr_graph_release(*outer);
    return status;
}

static void replay_a_graph(void) {
    const hr_capture_options options = {sizeof options, .infer_dependencies = true};
    hr_graph *graph, *outer;
    hr_executable *executable;
    hr_buffer *x, *y;
    hr_tensor before, after;
    char *text;
    STEP(hr_buffer_allocate(stream, SIZE, NULL, &x));
    STEP(hr_buffer_allocate(stream, SIZE, NULL, &y));
    STEP(hr_graph_create(device, &graph));
    STEP(hr_graph_begin_capture(graph, stream, &options));
    STEP(launch_fill(stream, HR_ARG(x), 1));
    STEP(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(COUNT)), HR_ARGS(2, x, x, COUNT)));
    STEP(hr_graph_end_capture(graph));
    STEP(embed(graph, &outer));
    STEP(hr_graph_print(outer, HR_GRAPH_DOT, &text));
    free(text);
    STEP(hr_graph_instantiate(outer, NULL, &executable));
    STEP(hr_executable_update(executable, outer));
    hr_graph_release(graph);
    hr_graph_release(outer);
    STEP(hr_executable_launch(executable, stream));
    OK(hr_tensor_from_buffer(&before, x, HR_DTYPE(HR_FLOAT, 32), 1, (int64_t[]){COUNT}, NULL));
    OK(hr_tensor_from_buffer(&after, y, before.dtype, 1, before.shape, NULL));
    STEP(hr_executable_rebind(executable, &before, &after));
    STEP(hr_executable_launch(executable, stream));
    hr_executable_release(executable);
    expect(stream, x, 3);
    expect(stream, y, 3);
    hr_buffer_release(x);
    hr_buffer_release(y);
}

static void share_and_save(void) {
    const hr_resource_options options = {sizeof options, .flags = HR_RESOURCE_IPC};
    hr_resource *resource;
    hr_buffer *buffer, *imported;
    hr_event *event;
    hr_module *module, *again;
    hr_ipc_descriptor descriptor;
    const void *saved;
    size_t size;
    STEP(hr_resource_create(device, &options, &resource));
    STEP(hr_buffer_allocate(stream, SIZE, resource, &buffer));
    STEP(hr_event_create(device, &(hr_event_options){sizeof(hr_event_options), HR_EVENT_IPC},
                         &event));
    STEP(hr_buffer_export_ipc(buffer, &descriptor));
    STEP(hr_buffer_import_ipc(stream, &descriptor, sizeof descriptor, &imported));
    STEP(launch_fill(stream, HR_ARG(buffer), 3));
    STEP(hr_event_record(event, stream));
    STEP(hr_stream_wait_event(hr_device_default_stream(device), event));
    expect(hr_device_default_stream(device), imported, 3);
    STEP(hr_module_save(hr_kernel_module(fill), &saved, &size));
    STEP(hr_module_load(device, saved, size, NULL, &module));
    STEP(hr_module_save(module, &saved, &size));
    STEP(hr_module_load(device, saved, size, NULL, &again));
    hr_module_release(module);
    hr_module_release(again);
    hr_event_release(event);
    hr_buffer_release(imported);
    hr_buffer_release(buffer);
    hr_resource_release(resource);
}

static hr_buffer *survivors[256];
static size_t survivor_count;

static void drop_a_stream_before_its_buffer(void) {
    hr_stream *brief;
    assert_in_range(survivor_count, 0, sizeof survivors / sizeof(void *) - 1);
    hr_buffer **buffer = &survivors[survivor_count++];
    STEP(hr_buffer_wrap(NULL, 0, NULL, buffer));
    STEP(hr_stream_create(device, NULL, &brief));
    STEP(hr_buffer_record_use(*buffer, brief));
    hr_stream_release(brief);
}

static void sweep_both_kinds(void (*job)(void), long least) {
    const bool was_checking = hr_is_checking();
    hr_set_checking(true); /* which adds its own allocations to the rest */
    sweep(FAULT_ALLOCATION, job, least);
    hr_set_checking(was_checking);
    sweep(FAULT_BACKEND, job, least);
}

static void launches_survive(void **state) {
    (void)state;
    sweep_both_kinds(launch_across_streams, 20);
}

static void copies_survive(void **state) {
    (void)state;
    sweep_both_kinds(copy_through_each_memory, 10);
    sweep_both_kinds(stage_a_strided_copy, 2);
}

static void awaits_survive(void **state) {
    (void)state;
    sweep_both_kinds(await_work, 8);
}

static void graphs_survive(void **state) {
    (void)state;
    sweep_both_kinds(replay_a_graph, 20);
}

static void a_stream_is_destroyed_though_its_last_fence_fails(void **state) {
    (void)state;
    sweep(FAULT_BACKEND, drop_a_stream_before_its_buffer, 2);
    while (survivor_count)
        hr_buffer_release(survivors[--survivor_count]);
}

static void sharing_survives(void **state) {
    (void)state;
    sweep_both_kinds(share_and_save, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(launches_survive), TEST(copies_survive),
        TEST(awaits_survive),   TEST(graphs_survive),
        TEST(sharing_survives), TEST(a_stream_is_destroyed_though_its_last_fence_fails)};
    return RUN_WITH_FAULTS(tests);
}
