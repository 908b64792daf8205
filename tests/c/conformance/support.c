#include "support.h"

#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

hr_device *device;
hr_stream *stream;
hr_kernel *saxpy, *fill;

static hr_kernel *hold;
static hr_buffer *flag;
static atomic_bool is_stalled;

static const char shared_source[] =
    "__device__ unsigned long long now() {\n"
    "    unsigned long long time;\n"
    "    asm volatile(\"mov.u64 %0, %%globaltimer;\" : \"=l\"(time));\n"
    "    return time;\n"
    "}\n"
    "__global__ void hold(const volatile int *flag, unsigned long long nanoseconds) {\n"
    "    for (unsigned long long start = now(); !(flag && *flag) && now() - start < nanoseconds;)\n"
    "        __nanosleep(20000);\n"
    "}\n"
    "__global__ void saxpy(float a, const float *x, float *y, int n) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] += a * x[i];\n"
    "}\n"
    "__global__ void fill(float *y, float value, int n) {\n"
    "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < n) y[i] = value;\n"
    "}\n";

void fail_call(const char *call, hr_status status, const char *wanted, const char *file, int line) {
    print_error("%s\n  gave %s: %s\n  and not %s\n", call, hr_status_name(status),
                status == HR_OK ? "" : hr_error_message(), wanted);
    _fail(file, line);
    abort();
}

hr_kernel *compile_kernel(const char *source, const char *name) {
    hr_module *module;
    hr_kernel *kernel;
    OK(hr_compile(device, source, NULL, &module));
    OK(hr_module_get_kernel(module, name, NULL, &kernel));
    hr_module_release(module);
    return kernel;
}

int set_up(void **state) {
    (void)state;
    if (!hold) {
        hold = compile_kernel(shared_source, "hold");
        saxpy = compile_kernel(shared_source, "saxpy");
        fill = compile_kernel(shared_source, "fill");
    }
    hr_resource *pinned;
    OK(hr_stream_create(device, NULL, &stream));
    OK(hr_resource_default(device, HR_MEMORY_PINNED, &pinned));
    OK(hr_buffer_allocate(stream, sizeof(int), pinned, &flag));
    return 0;
}

int tear_down(void **state) {
    (void)state;
    if (is_stalled) resume();
    OK(hr_device_sync(device, HR_FOREVER));
    hr_buffer_release(flag);
    hr_stream_release(stream);
    return 0;
}

static int run_on(const char *name, const struct CMUnitTest *tests, size_t count, int *devices) {
    hr_module *probe = NULL;
    hr_status status = hr_device_open(name, &device);
    if (status == HR_OK) status = hr_device_set_current(device);
    if (status == HR_OK) status = hr_compile(device, shared_source, NULL, &probe);
    hr_module_release(probe);
    if (status != HR_OK) {
        printf("No tests on %s: %s\n", name, hr_error_message());
        const char *needs_gpu = getenv("HEADRACE_TEST_GPU");
        return status != HR_ERROR_UNAVAILABLE || (needs_gpu && strcmp(name, "cuda") == 0);
    }
    ++*devices;
    printf("Tests on %s\n", hr_device_name(device));
    const int failures = _cmocka_run_group_tests(name, tests, count, NULL, NULL);
    hr_kernel_release(hold);
    hr_kernel_release(saxpy);
    hr_kernel_release(fill);
    hold = NULL;
    return failures;
}

int run_on_each_device(const struct CMUnitTest *tests, size_t count) {
    /* Streams that share a hardware queue wait for each other, which a stall would make a failure.
     */
    setenv("CUDA_DEVICE_MAX_CONNECTIONS", "32", 0);
    const char *only = getenv("HEADRACE_DEVICE");
    int devices = 0, failures = 0;
    if (!only || strcmp(only, "cpu") != 0) failures += run_on("cuda", tests, count, &devices);
    if (!only || strcmp(only, "cuda") != 0) failures += run_on("cpu", tests, count, &devices);
    return failures || !devices;
}

hr_buffer *make_floats(size_t count, float value) {
    hr_buffer *buffer;
    OK(hr_buffer_allocate(stream, count * sizeof value, NULL, &buffer));
    OK(hr_buffer_fill(stream, buffer, &value, sizeof value));
    return buffer;
}

void assert_floats(hr_buffer *buffer, float value) {
    const size_t size = hr_buffer_size(buffer);
    float *values = test_malloc(size);
    OK(hr_buffer_read(stream, values, buffer, size));
    for (size_t i = 0; i < size / sizeof value; i++)
        if (values[i] != value) fail_msg("element %zu is %g, not %g", i, values[i], value);
    test_free(values);
}

static void hold_up(hr_stream *held, hr_arg until, int64_t nanoseconds) {
    OK(hr_launch(held, hold, HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(1)),
                 HR_ARGS(until, nanoseconds)));
}

void delay(hr_stream *busy) {
    hold_up(busy, HR_ARG(NULL), 30000000);
}

void stall(hr_stream *held) {
    if (!atomic_exchange(&is_stalled, true)) atomic_store((atomic_int *)hr_buffer_native(flag), 0);
    hold_up(held, HR_ARG(flag), 10000000000);
}

void resume(void) {
    is_stalled = false; /* first: the work that goes on may stall again, from another thread */
    atomic_store((atomic_int *)hr_buffer_native(flag), 1);
}

void no_memcheck(const char *reason) {
    if (!getenv("HEADRACE_TEST_MEMCHECK")) return;
    print_message("Left out, as %s\n", reason);
    skip();
}

void count_release(void *data) {
    atomic_fetch_add((atomic_int *)data, 1);
}

bool eventually(const void *count, int wanted) {
    for (int tries = 0; tries < 10000 && atomic_load((const atomic_int *)count) != wanted; tries++)
        usleep(1000);
    return atomic_load((const atomic_int *)count) == wanted;
}

uint32_t random_below(uint64_t *state, uint32_t limit) {
    *state = *state * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)((*state >> 32) * limit >> 32);
}
