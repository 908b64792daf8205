/* A sequence of launches from C, by the driver and by Headrace, for bench/wall.py. Each turn gives
 * every kernel's first parameter, an int, a new value, and waits until the work is done. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include <headrace/headrace.h>

enum { MOST_STEPS = 256, MOST_ARRAYS = 4, BLOCK = 256, OVERLAP_ATTRIBUTE = 6 };
typedef enum way { RAW, RAW_OVERLAPPED, RAW_GRAPH, RAW_KEPT_GRAPH, PLAIN, BATCH } way;

/* CUlaunchAttribute, CUlaunchConfig and CUDA_KERNEL_NODE_PARAMS_v1. */
typedef struct attribute {
    int64_t id, value[8];
} attribute;

typedef struct launch_config {
    unsigned sizes[7];
    void *stream;
    attribute *attributes;
    unsigned count;
} launch_config;

typedef struct node_parameters {
    void *function;
    unsigned sizes[7];
    void **parameters, **extra;
} node_parameters;

static struct step {
    hr_kernel *kernel;
    void *functions[2]; /* as NVRTC builds it, and patched */
    unsigned grid;
    hr_arg args[1 + MOST_ARRAYS];
    size_t count;
    void *addresses[MOST_ARRAYS], *parameters[1 + MOST_ARRAYS], *node;
} steps[MOST_STEPS];

static size_t step_count;
static int position;
static hr_module *modules[2];
static hr_stream *stream;
static hr_buffer *arrays[MOST_STEPS];
static void *native, *graphs[2];

static int (*launch)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                     void *, void **, void **);
static int (*launch_with)(const launch_config *, void *, void **, void **);
static int (*begin_capture)(void *, int), (*end_capture)(void *, void **);
static int (*get_frontier)(void *, int *, uint64_t *, void **, void ***, void **, size_t *);
static int (*instantiate)(void **, void *, unsigned long long), (*launch_graph)(void *, void *);
static int (*set_node)(void *, void *, const node_parameters *), (*synchronize)(void *);

static void check(int result) {
    if (!result) return;
    fprintf(stderr, "a call in the benchmark failed with %d: %s\n", result, hr_error_message());
    exit(1);
}

HR_API void wall_begin(const char *source) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    launch = dlsym(driver, "cuLaunchKernel");
    launch_with = dlsym(driver, "cuLaunchKernelEx");
    begin_capture = dlsym(driver, "cuStreamBeginCapture_v2");
    end_capture = dlsym(driver, "cuStreamEndCapture");
    get_frontier = dlsym(driver, "cuStreamGetCaptureInfo_v3");
    instantiate = dlsym(driver, "cuGraphInstantiateWithFlags");
    launch_graph = dlsym(driver, "cuGraphLaunch");
    set_node = dlsym(driver, "cuGraphExecKernelNodeSetParams");
    synchronize = dlsym(driver, "cuStreamSynchronize");
    hr_device *device;
    check(hr_device_open(NULL, &device));
    check(hr_device_set_current(device));
    check(hr_stream_create(device, NULL, &stream));
    native = hr_stream_native(stream);
    const hr_option plain = {"overlap_launches", "false"};
    const hr_compile_options options = {sizeof options, .options = &plain, .option_count = 1};
    check(hr_compile(device, source, &options, &modules[0]));
    check(hr_compile(device, source, NULL, &modules[1]));
    step_count = 0;
    graphs[0] = graphs[1] = NULL;
}

HR_API void wall_add_array(int number, const void *values, size_t size) {
    check(hr_buffer_allocate(stream, size, NULL, &arrays[number]));
    check(hr_buffer_write(stream, arrays[number], values, size));
}

HR_API void wall_add_step(const char *name, unsigned grid, const int *numbers, int count) {
    struct step *step = &steps[step_count++];
    *step = (struct step){.grid = grid, .count = 1 + (size_t)count, .parameters = {&position}};
    for (int i = 0; i < 2; i++) {
        check(hr_module_get_kernel(modules[i], name, NULL, &step->kernel));
        check(hr_kernel_native(step->kernel, NULL, &step->functions[i]));
    }
    for (int i = 0; i < count; i++) {
        step->args[1 + i] = HR_ARG(arrays[numbers[i]]);
        step->addresses[i] = hr_buffer_native(arrays[numbers[i]]);
        step->parameters[1 + i] = (void *)&step->addresses[i];
    }
}

static void launch_raw(struct step *step, bool overlaps) {
    static attribute overlap = {OVERLAP_ATTRIBUTE, {1}};
    check(overlaps ? launch_with(
                         &(launch_config){{step->grid, 1, 1, BLOCK, 1, 1, 0}, native, &overlap, 1},
                         step->functions[1], step->parameters, NULL)
                   : launch(step->functions[0], step->grid, 1, 1, BLOCK, 1, 1, 0, native,
                            step->parameters, NULL));
}

static void *graph_of(bool overlaps) {
    void *graph, **frontier, *edges;
    if (graphs[overlaps]) return graphs[overlaps];
    check(begin_capture(native, 2 /* relaxed */));
    for (struct step *step = steps; step < steps + step_count; step++) {
        launch_raw(step, overlaps);
        check(get_frontier(native, &(int){0}, NULL, NULL, &frontier, &edges, &(size_t){0}));
        if (overlaps) step->node = frontier[0];
    }
    check(end_capture(native, &graph));
    check(instantiate(&graphs[overlaps], graph, 0));
    return graphs[overlaps];
}

static void take_turn(way how) {
    void *graph =
        how == RAW_GRAPH || how == RAW_KEPT_GRAPH ? graph_of(how == RAW_KEPT_GRAPH) : NULL;
    if (how == BATCH) check(hr_stream_begin_batch(stream));
    for (struct step *step = steps; how != RAW_GRAPH && step < steps + step_count; step++) {
        if (how <= RAW_OVERLAPPED) {
            launch_raw(step, how == RAW_OVERLAPPED);
        } else if (graph) {
            check(set_node(graph, step->node,
                           &(node_parameters){step->functions[1],
                                              {step->grid, 1, 1, BLOCK, 1, 1, 0},
                                              step->parameters,
                                              NULL}));
        } else {
            step->args[0] = HR_ARG(position);
            check(hr_launch(stream, step->kernel,
                            HR_LAUNCH(.grid = HR_DIM(step->grid), .block = HR_DIM(BLOCK)),
                            hr_args_make(step->args, step->count)));
        }
    }
    if (how == BATCH) check(hr_stream_end_batch(stream));
    if (graph) check(launch_graph(graph, native));
}

HR_API double wall_turns(way how, int count) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (position = 0; position < count; position++)
        take_turn(how);
    check(synchronize(native));
    clock_gettime(CLOCK_MONOTONIC, &end);
    return (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
}
