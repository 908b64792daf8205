/* Conjugate gradient on a Poisson problem as one graph, whose while node tests for convergence on
 * the device. The result is checked against the solution that the problem was made from. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <headrace/headrace.h>

#define CHECK(call)                                      \
    do {                                                 \
        if ((call) != HR_OK) {                           \
            fprintf(stderr, "%s\n", hr_error_message()); \
            exit(1);                                     \
        }                                                \
    } while (0)

#define KERNELS(...) #__VA_ARGS__
static const char source[] =
#include "conjugate_gradient.cuh"
    ;

enum { SIDE = 32, N = SIDE * SIDE };
enum { TURNS, MOST_TURNS, GOAL, RR_PARTS = 8, STATE_SIZE = 520 };
enum { STARTS, COLUMNS, VALUES, X, P, Q, R, STATE, ARRAYS };

static int starts[N + 1], columns[5 * N];
static double values[5 * N], solution[N], b[N], x[N], state[STATE_SIZE];

static void make_problem(void) {
    for (int i = 0; i < N; i++)
        solution[i] = sin(i);
    for (int i = 0, count = 0; i < N; starts[++i] = count) {
        const int row[] = {i, i - SIDE, i + SIDE, i % SIDE ? i - 1 : -1,
                           (i + 1) % SIDE ? i + 1 : -1};
        for (int k = 0; k < 5; k++) {
            if (row[k] < 0 || row[k] >= N) continue;
            columns[count] = row[k];
            values[count] = k ? -1 : 4;
            b[i] += values[count++] * solution[row[k]];
        }
        state[RR_PARTS] += b[i] * b[i];
    }
    state[MOST_TURNS] = N;
    state[GOAL] = 1e-20 * state[RR_PARTS];
}

static hr_buffer *upload(hr_stream *stream, const void *data, size_t size) {
    hr_buffer *buffer;
    CHECK(hr_buffer_allocate(stream, size, NULL, &buffer));
    CHECK(hr_buffer_write(stream, buffer, data, size));
    return buffer;
}

/* The loop is added as a node, and its body is captured. */
static hr_graph *build(hr_device *device, hr_stream *stream, hr_buffer *const *at) {
    const hr_launch_config *shape = HR_LAUNCH(.block = HR_DIM(256), .threads = HR_DIM(N));
    hr_module *module;
    hr_kernel *multiply, *advance;
    hr_graph *graph;
    hr_condition *more;
    hr_node *loop;
    CHECK(hr_compile(device, source, NULL, &module));
    CHECK(hr_module_get_kernel(module, "multiply", NULL, &multiply));
    CHECK(hr_module_get_kernel(module, "advance", NULL, &advance));
    CHECK(hr_graph_create(device, &graph));
    CHECK(hr_graph_create_condition(graph, &(uint32_t){1}, &more));
    CHECK(hr_graph_add(graph, HR_WORK(HR_NODE_WHILE, .condition = more), NULL, 0, &loop));

    hr_graph *body = hr_node_body(loop, 0);
    CHECK(hr_graph_begin_capture(body, stream, NULL));
    CHECK(hr_launch(stream, multiply, shape,
                    HR_ARGS(N, at[STARTS], at[COLUMNS], at[VALUES], at[R], at[P], at[Q], at[STATE],
                            hr_condition_native(more))));
    CHECK(hr_launch(stream, advance, shape, HR_ARGS(N, at[Q], at[P], at[R], at[X], at[STATE])));
    CHECK(hr_graph_end_capture(body));

    hr_kernel_release(multiply);
    hr_kernel_release(advance);
    hr_module_release(module);
    return graph;
}

int main(void) {
    hr_device *device;
    hr_stream *stream;
    hr_executable *solver;
    char *outline;
    make_problem();
    CHECK(hr_device_open(NULL, &device));
    CHECK(hr_stream_create(device, NULL, &stream));
    hr_buffer *const arrays[ARRAYS] = {
        [STARTS] = upload(stream, starts, sizeof starts),
        [COLUMNS] = upload(stream, columns, sizeof columns),
        [VALUES] = upload(stream, values, sizeof values),
        [X] = upload(stream, x, sizeof x),
        [P] = upload(stream, x, sizeof x),
        [Q] = upload(stream, x, sizeof x),
        [R] = upload(stream, b, sizeof b),
        [STATE] = upload(stream, state, sizeof state),
    };
    hr_graph *graph = build(device, stream, arrays);
    CHECK(hr_graph_print(graph, HR_GRAPH_OUTLINE, &outline));
    CHECK(hr_graph_instantiate(graph, NULL, &solver));
    CHECK(hr_executable_launch(solver, stream));
    CHECK(hr_buffer_read(stream, x, arrays[X], sizeof x));
    CHECK(hr_buffer_read(stream, state, arrays[STATE], sizeof state));

    int wrong = 0;
    for (int i = 0; i < N; i++)
        wrong += !(fabs(x[i] - solution[i]) < 1e-6);
    printf("%s%d of %d unknowns are right after %g turns\n", outline, N - wrong, N, state[TURNS]);

    free(outline);
    hr_executable_release(solver);
    hr_graph_release(graph);
    for (int i = 0; i < ARRAYS; i++)
        hr_buffer_release(arrays[i]);
    hr_stream_release(stream);
    hr_device_release(device);
    return wrong != 0;
}
