/* Building graphs, by capture and node by node, and running them. */
#include <stdatomic.h>

#include "support.h"

enum { N = 256 };

static const char source[] =
    "__global__ void count_down(cudaGraphConditionalHandle more, float *left) {\n"
    "    cudaGraphSetConditional(more, --*left > 0);\n"
    "}\n";

#define SAXPY(a, x, y)                                                                  \
    HR_WORK(HR_NODE_KERNEL, .kernel = saxpy, .config = HR_LAUNCH(.threads = HR_DIM(N)), \
            .args = HR_ARGS(a, x, y, N))

static hr_graph *new_graph(void) {
    hr_graph *graph;
    OK(hr_graph_create(device, &graph));
    return graph;
}

static hr_node *add(hr_graph *graph, const hr_work *work, hr_node *after) {
    hr_node *node;
    OK(hr_graph_add(graph, work, &after, after != NULL, &node));
    return node;
}

static hr_executable *instantiate(hr_graph *graph) {
    hr_executable *executable;
    OK(hr_graph_instantiate(graph, NULL, &executable));
    return executable;
}

/* Launches it, and releases it while it runs. */
static void run(hr_graph *graph, int times) {
    hr_executable *executable = instantiate(graph);
    hr_graph_release(graph);
    for (int i = 0; i < times; i++)
        OK(hr_executable_launch(executable, stream));
    hr_executable_release(executable);
}

static hr_tensor floats_of(hr_buffer *buffer) {
    hr_tensor tensor;
    OK(hr_tensor_from_buffer(&tensor, buffer, HR_DTYPE(HR_FLOAT, 32), 1, &(int64_t){N}, NULL));
    return tensor;
}

static void expect(hr_buffer *buffer, float value) {
    assert_floats(buffer, value);
    hr_buffer_release(buffer);
}

static void captured_work_runs_only_when_launched(void **state) {
    (void)state;
    hr_buffer *x = make_floats(N, 1), *y = make_floats(N, 0), *z = make_floats(N, 0);
    hr_graph *graph = new_graph();
    hr_stream *side;
    OK(hr_stream_create(device, NULL, &side));
    OK(hr_graph_begin_capture(graph, stream, NULL));
    OK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(N)), HR_ARGS(2.0f, x, y, N)));
    OK(hr_stream_wait_stream(side, stream));
    OK(hr_buffer_copy(side, z, y));
    hr_buffer_release(x);
    REFUSED(HR_ERROR_STATE, "cannot be captured", hr_stream_sync(side, HR_FOREVER));
    REFUSED(HR_ERROR_STATE, "being captured", hr_device_sync(device, HR_FOREVER));
    OK(hr_graph_end_capture(graph));
    OK(hr_stream_sync(side, HR_FOREVER));
    hr_stream_release(side);
    assert_floats(y, 0);
    run(graph, 3);
    expect(y, 6);
    expect(z, 6);
}

static void edges_order_nodes_and_a_cycle_is_refused(void **state) {
    (void)state;
    hr_buffer *x = make_floats(N, 1), *y = make_floats(N, 1);
    hr_graph *graph = new_graph(), *other = new_graph();
    hr_node *second = add(graph, SAXPY(10.0f, y, x), NULL);
    hr_node *first = add(graph, SAXPY(2.0f, x, y), NULL);
    hr_node *last = add(graph, HR_WORK(HR_NODE_EMPTY), second), *found;
    hr_node *stranger = add(other, HR_WORK(HR_NODE_EMPTY), NULL);
    size_t count;
    OK(hr_node_connect(first, second));
    REFUSED(HR_ERROR_INVALID, "node 1 (kernel saxpy) would make a cycle",
            hr_node_connect(last, first));
    REFUSED(HR_ERROR_INVALID, "cycle", hr_node_connect(last, last));
    REFUSED(HR_ERROR_INVALID, "another graph", hr_node_connect(stranger, first));
    OK(hr_node_get_predecessors(second, &found, 1, &count));
    assert_true(count == 1 && found == first);
    OK(hr_node_remove(last));
    assert_false(hr_node_is_valid(last));
    OK(hr_graph_get_nodes(graph, NULL, 0, &count));
    assert_int_equal(count, 2);
    hr_graph_release(other);
    run(graph, 1);
    expect(x, 31);
    expect(y, 3);
}

static void a_loop_runs_until_its_kernel_ends_it(void **state) {
    (void)state;
    hr_kernel *count_down = compile_kernel(source, "count_down");
    hr_buffer *x = make_floats(N, 1), *y = make_floats(N, 0), *left = make_floats(1, 5);
    hr_graph *graph = new_graph(), *child = new_graph();
    hr_condition *more;
    char *text;
    OK(hr_graph_create_condition(graph, &(uint32_t){1}, &more));
    hr_graph *body = hr_node_body(add(graph, HR_WORK(HR_NODE_WHILE, .condition = more), NULL), 0);
    add(child, SAXPY(1.0f, x, y), NULL);
    add(body,
        HR_WORK(HR_NODE_KERNEL, .kernel = count_down,
                .config = HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(1)),
                .args = HR_ARGS(hr_condition_native(more), left)),
        add(body, HR_WORK(HR_NODE_CHILD, .child = child), NULL));
    REFUSED(HR_ERROR_INVALID, "cannot hold an allocation",
            hr_graph_add(body, HR_WORK(HR_NODE_ALLOCATE, .allocation_size = 4), NULL, 0, NULL));
    REFUSED(HR_ERROR_INVALID, "node 0 (while): a child graph cannot hold a conditional",
            hr_graph_add(child, HR_WORK(HR_NODE_CHILD, .child = graph), NULL, 0, NULL));
    OK(hr_graph_print(graph, HR_GRAPH_OUTLINE, &text));
    assert_non_null(strstr(text, "3: count_down(condition 0, a3[1]) grid 1, block 1; after 1"));
    free(text);
    hr_graph_release(child);
    hr_kernel_release(count_down);
    hr_buffer_release(x);
    run(graph, 1);
    expect(y, 5);
    expect(left, 0);
}

static void owners_live_until_the_last_launch_is_done(void **state) {
    (void)state;
    static atomic_int calls, releases;
    calls = releases = 0;
    const hr_owner owner = {count_release, &releases};
    hr_graph *graph = new_graph();
    OK(hr_graph_attach(graph, &owner));
    add(graph, HR_WORK(HR_NODE_HOST, .function = count_release, .data = &calls, .owner = owner),
        NULL);
    hr_executable *executable = instantiate(graph);
    OK(hr_executable_upload(executable, stream));
    hr_graph_release(graph);
    stall(stream);
    OK(hr_executable_launch(executable, stream));
    hr_executable_release(executable);
    assert_int_equal(releases, 0);
    resume();
    assert_true(eventually(&releases, 2));
    assert_int_equal(calls, 1);
}

static void changes_affect_only_later_launches(void **state) {
    (void)state;
    hr_buffer *x = make_floats(N, 1), *y = make_floats(N, 0), *z = make_floats(N, 0);
    const hr_tensor before = floats_of(y), after = floats_of(z);
    hr_graph *graph = new_graph(), *other = new_graph();
    hr_node *node = add(graph, SAXPY(1.0f, x, y), NULL);
    add(other, SAXPY(100.0f, x, y), NULL);
    hr_executable *executable = instantiate(graph);
    delay(stream);
    OK(hr_executable_launch(executable, stream));
    OK(hr_executable_update_node(executable, node, SAXPY(10.0f, x, y)));
    OK(hr_executable_launch(executable, stream));
    OK(hr_executable_set_enabled(executable, node, false));
    OK(hr_executable_update(executable, other));
    OK(hr_executable_launch(executable, stream));
    OK(hr_executable_set_enabled(executable, node, true));
    add(other, HR_WORK(HR_NODE_EMPTY), NULL);
    REFUSED(HR_ERROR_INVALID, "topology", hr_executable_update(executable, other));
    REFUSED(HR_ERROR_INVALID, "node 0 (kernel saxpy): its kind",
            hr_executable_update_node(executable, node, HR_WORK(HR_NODE_FILL, .target = &after)));
    hr_graph_release(graph);
    hr_graph_release(other);
    hr_buffer_release(x);
    OK(hr_executable_launch(executable, stream));
    OK(hr_executable_rebind(executable, &before, &after));
    OK(hr_executable_launch(executable, stream));
    hr_executable_release(executable);
    expect(y, 111);
    expect(z, 100);
}

static void a_graph_allocates_and_frees(void **state) {
    (void)state;
    hr_buffer *y = make_floats(N, 0), *scratch, *result;
    hr_graph *graph = new_graph();
    OK(hr_graph_begin_capture(graph, stream, NULL));
    OK(hr_buffer_allocate(stream, N * sizeof(float), NULL, &scratch));
    OK(hr_buffer_allocate(stream, N * sizeof(float), NULL, &result));
    OK(hr_buffer_fill(stream, scratch, &(float){3}, sizeof(float)));
    OK(hr_capture_add(stream, SAXPY(1.0f, scratch, y), NULL));
    OK(hr_buffer_deallocate(scratch, stream));
    REFUSED(HR_ERROR_STATE, "has freed", hr_buffer_copy(stream, y, scratch));
    OK(hr_buffer_copy(stream, result, y));
    OK(hr_graph_end_capture(graph));
    REFUSED(HR_ERROR_STATE, "a graph's memory", hr_buffer_copy(stream, y, result));
    hr_buffer_release(scratch);
    run(graph, 2);
    expect(result, 6);
    expect(y, 6);
}

/* Each step adds one stretch of the array to another, so any lost order changes the sums. */
static void inferred_programs_match_their_sequential_result(void **state) {
    (void)state;
    enum { ROUNDS = 12, STEPS = 150 };
    const hr_capture_options options = {sizeof options, .infer_dependencies = 1};
    uint64_t seed = 5;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        float expected[N], got[N];
        hr_buffer *whole = make_floats(N, 1), *from, *to;
        hr_graph *graph = new_graph();
        for (int i = 0; i < N; i++)
            expected[i] = 1;
        OK(hr_graph_begin_capture(graph, stream, &options));
        for (int step = 0; step < STEPS; step++) {
            const size_t size = 1 + random_below(&seed, step % 25 ? 1 + round : N / 2 - 1);
            const size_t a = random_below(&seed, (uint32_t)(N - size));
            const size_t b = random_below(&seed, (uint32_t)(N - size));
            if (a < b + size && b < a + size) continue;
            OK(hr_buffer_slice(whole, a * sizeof(float), size * sizeof(float), &from));
            OK(hr_buffer_slice(whole, b * sizeof(float), size * sizeof(float), &to));
            OK(step % 5 ? hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(size)),
                                    HR_ARGS(1.0f, from, to, size))
                        : hr_buffer_copy(stream, to, from));
            for (size_t i = 0; i < size; i++)
                expected[b + i] = expected[a + i] + (step % 5 ? expected[b + i] : 0);
            hr_buffer_release(from);
            hr_buffer_release(to);
        }
        OK(hr_graph_end_capture(graph));
        run(graph, 1);
        OK(hr_buffer_read(stream, got, whole, sizeof got));
        assert_memory_equal(got, expected, sizeof got);
        hr_buffer_release(whole);
    }
}

static void event_nodes_order_a_graph_with_other_streams(void **state) {
    (void)state;
    hr_buffer *x = make_floats(N, 1), *y = make_floats(N, 0), *z = make_floats(N, 0);
    hr_stream *side;
    hr_event *ready, *done;
    OK(hr_stream_create(device, NULL, &side));
    OK(hr_event_create(device, NULL, &ready));
    OK(hr_event_create(device, NULL, &done));
    OK(hr_stream_sync(stream, HR_FOREVER));
    hr_graph *graph = new_graph();
    hr_node *wait = add(graph, HR_WORK(HR_NODE_WAIT, .event = ready), NULL);
    add(graph, HR_WORK(HR_NODE_RECORD, .event = done), add(graph, SAXPY(1.0f, x, y), wait));
    delay(side);
    OK(hr_buffer_fill(side, x, &(float){7}, sizeof(float)));
    OK(hr_event_record(ready, side));
    run(graph, 1);
    OK(hr_stream_wait_event(side, done));
    OK(hr_buffer_copy(side, z, y));
    OK(hr_stream_sync(side, HR_FOREVER));
    hr_event_release(ready);
    hr_event_release(done);
    hr_stream_release(side);
    expect(x, 7);
    expect(y, 7);
    expect(z, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(captured_work_runs_only_when_launched),
        TEST(edges_order_nodes_and_a_cycle_is_refused),
        TEST(a_loop_runs_until_its_kernel_ends_it),
        TEST(owners_live_until_the_last_launch_is_done),
        TEST(changes_affect_only_later_launches),
        TEST(a_graph_allocates_and_frees),
        TEST(inferred_programs_match_their_sequential_result),
        TEST(event_nodes_order_a_graph_with_other_streams),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
