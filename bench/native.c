/* Loops in C, of the raw driver and of Headrace, on the same kernel, stream and memory. Each takes
 * a count, and gives the seconds that the loop took. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <headrace/headrace.h>

enum { ELEMENTS = 256, LARGEST_COPY = 1 << 20 };

static int (*launch_kernel)(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                            unsigned, void *, void **, void **);
static int (*copy_async)(void *, const void *, size_t, void *);
static int (*synchronize)(void *);

static hr_stream *stream;
static hr_kernel *saxpy;
static hr_buffer *x, *y, *out, *pinned, *pageable;
static void *function;

static void check(int result) {
    if (!result) return;
    fprintf(stderr, "a call in the benchmark failed with %d: %s\n", result, hr_error_message());
    exit(1);
}

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

HR_API void set_up(const char *source) {
    static char host[LARGEST_COPY];
    hr_device *device;
    hr_module *module;
    hr_resource *resource;
    check(hr_device_open(NULL, &device));
    check(hr_device_set_current(device));
    check(hr_stream_create(device, NULL, &stream));
    check(hr_compile(device, source, NULL, &module));
    check(hr_module_get_kernel(module, "saxpy", NULL, &saxpy));
    check(hr_kernel_native(saxpy, device, &function));
    check(hr_buffer_allocate(stream, LARGEST_COPY, NULL, &x));
    check(hr_buffer_allocate(stream, LARGEST_COPY, NULL, &y));
    check(hr_buffer_allocate(stream, LARGEST_COPY, NULL, &out));
    check(hr_resource_default(device, HR_MEMORY_PINNED, &resource));
    check(hr_buffer_allocate(stream, LARGEST_COPY, resource, &pinned));
    check(hr_buffer_wrap(memset(host, 1, sizeof host), sizeof host, NULL, &pageable));
    hr_module_release(module);
    if (hr_device_is_cpu(device)) return;
    void *driver = dlopen("libcuda.so.1", RTLD_NOW);
    launch_kernel = dlsym(driver, "cuLaunchKernel");
    copy_async = dlsym(driver, "cuMemcpyAsync");
    synchronize = dlsym(driver, "cuStreamSynchronize");
}

HR_API void wait_for_stream(void) {
    check(hr_stream_sync(stream, HR_FOREVER));
}

HR_API double raw_launches(long count) {
    float a = 2;
    int n = ELEMENTS;
    void *arrays[] = {hr_buffer_native(x), hr_buffer_native(y), hr_buffer_native(out)};
    void *parameters[] = {&a, (void *)&arrays[0], (void *)&arrays[1], (void *)&arrays[2], &n};
    void *native = hr_stream_native(stream);
    const double start = now();
    for (long i = 0; i < count; i++)
        check(launch_kernel(function, 1, 1, 1, ELEMENTS, 1, 1, 0, native, parameters, NULL));
    return now() - start;
}

/* Captures so many launches and instantiates them. */
HR_API double raw_capture(long count) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW), *native = hr_stream_native(stream);
    int (*begin)(void *, int) = dlsym(driver, "cuStreamBeginCapture_v2");
    int (*end)(void *, void **) = dlsym(driver, "cuStreamEndCapture");
    int (*instantiate)(void **, void *, unsigned long long) =
        dlsym(driver, "cuGraphInstantiateWithFlags");
    int (*destroy_graph)(void *) = dlsym(driver, "cuGraphDestroy");
    int (*destroy_executable)(void *) = dlsym(driver, "cuGraphExecDestroy");
    void *graph, *executable;
    const double start = now();
    check(begin(native, 2 /* relaxed */));
    raw_launches(count);
    check(end(native, &graph));
    check(instantiate(&executable, graph, 0));
    const double seconds = now() - start;
    check(destroy_executable(executable));
    check(destroy_graph(graph));
    return seconds;
}

HR_API double launches(long count) {
    const double start = now();
    for (long i = 0; i < count; i++)
        check(hr_launch(stream, saxpy, HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(ELEMENTS)),
                        HR_ARGS(2.0f, x, y, out, ELEMENTS)));
    return now() - start;
}

/* Sides are 0 for device, 1 for pinned and 2 for pageable memory. Both loops end with the copies
 * done; one with pageable memory, which Headrace finishes in the call, waits for each. */
HR_API double copies(long count, size_t size, int target_side, int source_side, bool is_raw) {
    hr_buffer *const targets[] = {out, pinned, pageable}, *const sources[] = {x, pinned, pageable};
    hr_buffer *target, *source;
    check(hr_buffer_slice(targets[target_side], 0, size, &target));
    check(hr_buffer_slice(sources[source_side], 0, size, &source));
    void *native = hr_stream_native(stream), *to = hr_buffer_native(target),
         *from = hr_buffer_native(source);
    const double start = now();
    for (long i = 0; i < count; i++) {
        check(is_raw ? copy_async(to, from, size, native)
                     : (int)hr_buffer_copy(stream, target, source));
        if (is_raw && (target_side == 2 || source_side == 2)) check(synchronize(native));
    }
    check(synchronize(native));
    const double seconds = now() - start;
    hr_buffer_release(target);
    hr_buffer_release(source);
    return seconds;
}
