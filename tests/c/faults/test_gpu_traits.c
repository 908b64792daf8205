/* What only a GPU and its driver do, acted out on the CPU device by changing its back end. */
#include "core/kernel/module.h"
#include "injector.h"

static hri_backend plain;
static hri_stream_slots streams;
static hri_graph_slots graphs;

static const void *_Atomic pretender; /* the stream that is in `pretended_capture` */
static _Atomic uint64_t pretended_capture;
static hr_owner held_by_capture;
static void *broken_graph;
static atomic_int allocations, captured, reaper_touches, records, waits, kernels, updates,
    instantiations, overlapped;

static void note_touch(const void *native) {
    reaper_touches += native == HR_STREAM_LEGACY && hri_is_reaping;
}

static hr_status get_capture(void *handle, void *native, uint64_t *capture) {
    note_touch(native);
    *capture = pretended_capture;
    return native == pretender ? HR_OK : plain.stream->capture(handle, native, capture);
}

static hr_status capture_hold(void *handle, void *native, hr_owner owner) {
    (void)handle, (void)native;
    held_by_capture = owner;
    return HR_OK;
}

static hr_status submit(void *handle, void *native, const hri_operation *operation) {
    note_touch(native);
    allocations += operation->kind == HR_NODE_ALLOCATE;
    records += operation->kind == HR_NODE_RECORD;
    waits += operation->kind == HR_NODE_WAIT;
    kernels += operation->kind == HR_NODE_KERNEL;
    captured += native == pretender;
    return native == pretender ? HR_OK : plain.stream->submit(handle, native, operation);
}

static hr_status sync_stream(void *handle, void *native, uint64_t timeout) {
    note_touch(native);
    return plain.stream->sync(handle, native, timeout);
}

static hr_status end_capture(void *handle, void *native) {
    const bool is_broken = atomic_exchange(&pretender, NULL) == native;
    HRI_TRY(plain.graph->end_capture(handle, native));
    /* The driver frees the graph of a broken capture. */
    if (is_broken) plain.graph->destroy(handle, broken_graph);
    return is_broken ? hri_fail(HR_ERROR_DEVICE, "the capture was invalidated") : HR_OK;
}

static hr_status describe(void *handle, void *node, hri_operation *operation) {
    (void)handle, (void)node;
    *operation = (hri_operation){HR_NODE_KERNEL, .kernel = {.name = "theirs"}};
    return HR_OK;
}

static hr_status update_node(void *handle, void *executable, hri_node_place place,
                             const hri_operation *step) {
    updates++;
    return plain.graph->update_node(handle, executable, place, step);
}

static int programmatic_edges;

static hr_status overlap(void *handle, void *graph, hri_handle_span from, void *const *to,
                         bool overlaps) {
    (void)handle, (void)graph, (void)to;
    programmatic_edges += overlaps ? (int)from.count : -(int)from.count;
    return HR_OK;
}

static hr_status instantiate(void *handle, void *graph, unsigned flags, void **executable,
                             void **culprit) {
    instantiations++;
    overlapped = programmatic_edges;
    return plain.graph->instantiate(handle, graph, flags, executable, culprit);
}

static int act_as_a_gpu(void **state) {
    hr_set_checking(false); /* the check has launches and buffers of its own */
    if (!plain.stream) {
        plain = device->backend;
        streams = *plain.stream;
        graphs = *plain.graph;
        streams.capture = get_capture;
        streams.capture_hold = capture_hold;
        streams.submit = submit;
        streams.sync = sync_stream;
        graphs.end_capture = end_capture;
        graphs.describe = describe;
        graphs.update_node = update_node;
        graphs.overlap = overlap;
        graphs.instantiate = instantiate;
        device->backend.stream = &streams;
        device->backend.graph = &graphs;
        device->backend.traits =
            (hri_traits){.free_blocks = true, .reuses_blocks = true, .gains_by_graphs = true};
    }
    return set_up(state);
}

static void a_block_is_reused_on_its_own_stream_alone(void **state) {
    (void)state;
    hr_stream *other;
    hr_resource *resource;
    hr_memory_counts counts;
    OK(hr_stream_create(device, NULL, &other));
    OK(hr_resource_default(device, HR_MEMORY_DEVICE, &resource));
    allocations = 0;
    for (int i = 0; i < 3; i++) {
        hr_buffer *x = make_floats(100, (float)i);
        assert_floats(x, (float)i);
        hr_buffer_release(x);
    }
    assert_int_equal(allocations, 1);
    OK(hr_resource_get_counts(resource, &counts));
    assert_int_equal(counts.used, 0);
    hr_buffer *elsewhere;
    OK(hr_buffer_allocate(other, 400, NULL, &elsewhere));
    assert_int_equal(allocations, 2);
    hr_buffer_release(elsewhere);
    OK(hr_resource_trim(resource, 0));
    hr_buffer_release(make_floats(100, 0));
    assert_int_equal(allocations, 3);
    hr_stream_release(other);
}

static hr_buffer *wrap_counted(atomic_int *releases) {
    static float floats[8];
    hr_buffer *buffer;
    const hr_wrap_options options = {
        sizeof options, HR_MEMORY_DEVICE, device, NULL, {count_release, releases}};
    OK(hr_buffer_wrap(floats, sizeof floats, &options, &buffer));
    return buffer;
}

static void another_librarys_graph_holds_what_it_captures(void **state) {
    (void)state;
    static atomic_int releases;
    hr_buffer *x = wrap_counted(&releases);
    pretended_capture = UINT64_C(1) << 40;
    pretender = hr_stream_native(stream);
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(8)), HR_ARGS(x, 1.0f, 8)));
    pretender = NULL;
    assert_int_equal(captured, 1);
    hr_buffer_release(x);
    OK(hr_device_sync(device, HR_FOREVER));
    assert_int_equal(releases, 0);
    held_by_capture.release(held_by_capture.data);
    assert_true(eventually(&releases, 1));
}

static void another_librarys_node_is_listed_and_cannot_change(void **state) {
    (void)state;
    static const hri_operation nothing;
    hr_graph *graph;
    hr_node *node = NULL;
    void *native, *added;
    size_t count;
    hr_node_info info = {.size = sizeof info};
    OK(hr_graph_create(device, &graph));
    OK(hr_graph_native(graph, &native));
    OK(plain.graph->add(device->handle, native, (hri_handle_span){0}, &nothing, &added, NULL));
    OK(hr_graph_get_nodes(graph, &node, 1, &count));
    OK(hr_node_describe(node, &info));
    assert_true(info.is_foreign);
    assert_string_equal(info.name, "theirs");
    REFUSED(HR_ERROR_INVALID, "another library",
            hr_node_update(node, HR_WORK(HR_NODE_EMPTY, .pattern = 0)));
    hr_graph_release(graph);
}

static void a_broken_capture_loses_its_graph_and_frees_its_stream(void **state) {
    (void)state;
    hr_graph *graph;
    hr_executable *executable;
    hr_buffer *x = make_floats(8, 1);
    OK(hr_graph_create(device, &graph));
    OK(hr_graph_native(graph, &broken_graph));
    OK(hr_graph_begin_capture(graph, stream, NULL));
    pretended_capture = HRI_CAPTURE_BLOCKED;
    pretender = hr_stream_native(stream);
    REFUSED(HR_ERROR_STATE, "has failed", hr_buffer_fill(stream, x, "", 1));
    REFUSED(HR_ERROR_STATE, "lost", hr_graph_end_capture(graph));
    REFUSED(HR_ERROR_STATE, "lost", hr_graph_instantiate(graph, NULL, &executable));
    assert_floats(x, 1);
    hr_graph_release(graph);
    hr_buffer_release(x);
}

/* Its last release comes in a host function, and so is left to the reaper. */
static void the_reaper_waits_for_the_legacy_stream_and_never_touches_it(void **state) {
    (void)state;
    static atomic_int releases;
    hr_stream *legacy = hr_device_default_stream(device);
    hr_buffer *x = wrap_counted(&releases), *pooled, *managed;
    hr_resource *resource;
    OK(hr_resource_default(device, HR_MEMORY_MANAGED, &resource));
    OK(hr_buffer_allocate(legacy, 64, NULL, &pooled));
    OK(hr_buffer_allocate(stream, 64, resource, &managed));
    stall(legacy);
    OK(hr_buffer_fill(legacy, x, "", 1));
    hr_buffer_release(managed);
    OK(hr_launch_host(stream, hri_release, x, NULL));
    OK(hr_launch_host(stream, hri_release, pooled, NULL));
    OK(hr_stream_sync(stream, HR_FOREVER));
    hri_sleep(100 * HRI_MILLISECOND);
    assert_int_equal(releases, 0);
    resume();
    assert_true(eventually(&releases, 1));
    hri_sleep(100 * HRI_MILLISECOND);
    assert_int_equal(reaper_touches, 0);
}

#define AS_A_GPU(function) cmocka_unit_test_setup_teardown(function, act_as_a_gpu, tear_down)

static void set_on(hr_stream *where, hr_buffer *buffer) {
    OK(hr_launch(where, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(buffer, 1, 4)));
}

static void order_costs_one_wait_and_none_where_the_user_has_made_one(void **state) {
    (void)state;
    hr_stream *other;
    hr_event *event;
    hr_buffer *x = make_floats(4, 0), *y = make_floats(4, 0);
    OK(hr_stream_create(device, NULL, &other));
    OK(hr_event_create(device, NULL, &event));
    stall(stream);
    records = waits = 0;
    set_on(stream, x);
    set_on(stream, y);
    assert_int_equal(records + waits, 0);
    for (int i = 0; i < 3; i++)
        OK(hr_launch(other, saxpy, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(1, x, y, 4)));
    assert_int_equal(records, 1);
    assert_int_equal(waits, 1);
    hr_stream *const both[] = {other, stream};
    for (int i = 0; i < 6; i++) {
        OK(hr_event_record(event, both[i % 2]));
        OK(hr_stream_wait_event(both[1 - i % 2], event));
        records = waits = 0;
        set_on(both[1 - i % 2], y);
        assert_int_equal(records + waits, 0);
    }
    resume();
    hr_event_release(event);
    hr_stream_release(other);
    hr_buffer_release(x);
    hr_buffer_release(y);
}

/* The CPU device's graphs point at their operations, so each turn must end before the next. */
static void a_batch_that_repeats_is_one_graph_with_only_its_changes_set(void **state) {
    (void)state;
    hr_buffer *x = make_floats(4, 1), *y = make_floats(4, 0);
    instantiations = 0;
    for (int turn = 1; turn <= 5; turn++) {
        kernels = updates = 0;
        OK(hr_stream_begin_batch(stream));
        OK(hr_buffer_fill(stream, y, &(float){0}, sizeof(float)));
        for (int i = 0; i < 6; i++)
            OK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(4)),
                         HR_ARGS(i < 2 ? turn : 10, x, y, 4)));
        assert_int_equal(kernels, 0);
        OK(hr_stream_end_batch(stream));
        assert_floats(y, (float)(40 + 2 * turn));
        assert_int_equal(kernels, turn < 3 ? 6 : 0);
        assert_int_equal(updates, turn > 3 ? 2 : 0);
    }
    assert_int_equal(instantiations, 1);
    REFUSED(HR_ERROR_STATE, "no batch", hr_stream_end_batch(stream));
    hr_buffer_release(x);
    hr_buffer_release(y);
}

static void an_unsafe_change_takes_the_overlap_out_of_an_executable(void **state) {
    (void)state;
    hr_kernel *patched =
        compile_kernel("__global__ void add(float *y) { y[threadIdx.x] += 1; }", "add");
    hr_buffer *y = make_floats(4, 0);
    const hr_launch_config *shape = HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(4));
    patched->functions->may_overlap = true;
    for (int change = 0; change < 4; change++) {
        hr_graph *graph;
        hr_node *nodes[3];
        hr_executable *executable;
        const hr_work *add =
            HR_WORK(HR_NODE_KERNEL, .kernel = patched, .config = shape, .args = HR_ARGS(y));
        OK(hr_graph_create(device, &graph));
        for (size_t i = 0; i < 3; i++)
            OK(hr_graph_add(graph, add, i ? &nodes[i - 1] : NULL, i > 0, &nodes[i]));
        OK(hr_graph_instantiate(graph, NULL, &executable));
        OK(hr_executable_update_node(executable, nodes[2], add));
        assert_int_equal(overlapped, 2);
        assert_int_equal(programmatic_edges, 0);
        if (change == 0)
            OK(hr_executable_update_node(executable, nodes[1],
                                         HR_WORK(HR_NODE_KERNEL, .kernel = fill, .config = shape,
                                                 .args = HR_ARGS(y, 2, 4))));
        if (change == 1) OK(hr_executable_set_enabled(executable, nodes[1], false));
        if (change == 2) OK(hr_node_remove(nodes[1]));
        if (change == 3) assert_non_null(hr_executable_native(executable));
        assert_int_equal(overlapped, 0);
        OK(hr_buffer_fill(stream, y, &(float){0}, sizeof(float)));
        OK(hr_executable_launch(executable, stream));
        assert_floats(y, change == 1 ? 2 : 3);
        hr_executable_release(executable);
        hr_graph_release(graph);
    }
    hr_buffer_release(y);
    hr_kernel_release(patched);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        AS_A_GPU(order_costs_one_wait_and_none_where_the_user_has_made_one),
        AS_A_GPU(an_unsafe_change_takes_the_overlap_out_of_an_executable),
        AS_A_GPU(a_batch_that_repeats_is_one_graph_with_only_its_changes_set),
        AS_A_GPU(a_block_is_reused_on_its_own_stream_alone),
        AS_A_GPU(another_librarys_graph_holds_what_it_captures),
        AS_A_GPU(another_librarys_node_is_listed_and_cannot_change),
        AS_A_GPU(a_broken_capture_loses_its_graph_and_frees_its_stream),
        AS_A_GPU(the_reaper_waits_for_the_legacy_stream_and_never_touches_it)};
    return RUN_WITH_FAULTS(tests);
}
