/* Each allocation on the way to a graph's result fails in turn. The result is still right. */
#include "injector.h"

enum { COUNT = 16, SIZE = COUNT * sizeof(float) };

#define SHAPE HR_LAUNCH(.threads = HR_DIM(COUNT))
#define ADD(x, y) \
    HR_WORK(HR_NODE_KERNEL, .kernel = saxpy, .config = SHAPE, .args = HR_ARGS(1, x, y, COUNT))

static hr_graph *capture(hr_buffer *x, hr_buffer *y, hr_node **last) {
    const hr_capture_options options = {sizeof options, .infer_dependencies = 1};
    hr_graph *graph, *child;
    hr_buffer *scratch;
    hr_condition *condition;
    hr_node *branch;
    STEP(hr_graph_create(device, &graph));
    STEP(hr_graph_create(device, &child));
    STEP(hr_graph_add(child, ADD(x, y), NULL, 0, NULL));
    STEP(hr_graph_create_condition(graph, &(uint32_t){1}, &condition));
    STEP(hr_graph_begin_capture(graph, stream, &options));
    STEP(hr_buffer_allocate(stream, SIZE, NULL, &scratch));
    STEP(hr_launch(stream, fill, SHAPE, HR_ARGS(x, 1, COUNT)));
    STEP(hr_buffer_fill(stream, y, &(float){0}, sizeof(float)));
    STEP(hr_buffer_copy(stream, scratch, x));
    STEP(hr_capture_add(stream, ADD(scratch, y), NULL));
    STEP(hr_buffer_deallocate(scratch, stream));
    STEP(hr_capture_add(stream, HR_WORK(HR_NODE_CHILD, .child = child), NULL));
    STEP(hr_capture_add(stream, HR_WORK(HR_NODE_IF, .condition = condition), &branch));
    STEP(hr_graph_end_capture(graph));
    STEP(hr_graph_add(hr_node_body(branch, 0), ADD(x, y), NULL, 0, NULL));
    STEP(hr_graph_add(graph, ADD(x, y), NULL, 0, last));
    STEP(hr_node_connect(branch, *last));
    hr_buffer_release(scratch);
    hr_graph_release(child);
    return graph;
}

static void build_change_and_launch(void) {
    hr_buffer *x, *buffers[2];
    hr_tensor tensors[2];
    hr_executable *executable;
    hr_node *last;
    float values[COUNT];
    char *text;
    STEP(hr_buffer_allocate(stream, SIZE, NULL, &x));
    for (int i = 0; i < 2; i++) {
        STEP(hr_tensor_allocate(&tensors[i], stream, NULL, HR_DTYPE(HR_FLOAT, 32), 1,
                                &(int64_t){COUNT}));
        buffers[i] = tensors[i].buffer;
    }
    hr_graph *graph = capture(x, buffers[0], &last);
    STEP(hr_graph_print(graph, HR_GRAPH_DOT, &text));
    STEP(hr_graph_instantiate(graph, NULL, &executable));
    STEP(hr_executable_launch(executable, stream));
    STEP(hr_executable_update(executable, graph));
    STEP(hr_executable_update_node(executable, last, ADD(buffers[0], buffers[0])));
    STEP(hr_executable_rebind(executable, &tensors[0], &tensors[1]));
    STEP(hr_executable_launch(executable, stream));
    for (int i = 0; i < 2; i++) {
        STEP(hr_buffer_read(stream, values, buffers[i], SIZE));
        assert_true(values[0] == (i ? 6 : 4));
        hr_buffer_release(buffers[i]);
    }
    free(text);
    hr_buffer_release(x);
    hr_graph_release(graph);
    hr_executable_release(executable);
}

static void graphs_survive(void **state) {
    (void)state;
    sweep(FAULT_ALLOCATION, build_change_and_launch, 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(graphs_survive)};
    return RUN_WITH_FAULTS(tests);
}
