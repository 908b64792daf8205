/* The main job from C: compile a kernel, launch it, and check the result. */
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

static const char source[] = "__global__ void saxpy(float a, const float *x, float *y, int n) {\n"
                             "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                             "    if (i < n) y[i] += a * x[i];\n"
                             "}\n";

int main(void) {
    enum { n = 1000 };
    static float values[n];
    const float one = 1.0f;
    for (int i = 0; i < n; i++)
        values[i] = (float)i;

    hr_device *device;
    hr_stream *stream;
    hr_module *module;
    hr_kernel *saxpy;
    hr_buffer *x, *y;
    CHECK(hr_device_open(NULL, &device));
    CHECK(hr_stream_create(device, NULL, &stream));
    CHECK(hr_compile(device, source, NULL, &module));
    CHECK(hr_module_get_kernel(module, "saxpy", NULL, &saxpy));
    CHECK(hr_buffer_allocate(stream, n * sizeof(float), NULL, &x));
    CHECK(hr_buffer_allocate(stream, n * sizeof(float), NULL, &y));
    CHECK(hr_buffer_write(stream, x, values, sizeof values));
    CHECK(hr_buffer_fill(stream, y, &one, sizeof one));

    CHECK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(n)), HR_ARGS(2.0f, x, y, n)));
    CHECK(hr_stream_sync(stream, HR_FOREVER));

    CHECK(hr_buffer_read(stream, values, y, sizeof values));
    int wrong = 0;
    for (int i = 0; i < n; i++)
        wrong += values[i] != 2.0f * (float)i + 1.0f;
    printf("C, on %s: %d of %d results are right\n", hr_device_name(device), n - wrong, n);

    hr_buffer_release(x);
    hr_buffer_release(y);
    hr_kernel_release(saxpy);
    hr_module_release(module);
    hr_stream_release(stream);
    hr_device_release(device);
    return wrong != 0;
}
