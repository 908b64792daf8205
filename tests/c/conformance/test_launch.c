/* Launching from C: HR_ARGS, shapes, and the choice of a stream. */
#include "support.h"

#define ONE_THREAD HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(1))

static void the_main_job_works(void **state) {
    (void)state;
    const size_t n = 1000;
    hr_buffer *x = make_floats(n, 1), *y = make_floats(n, 1);
    OK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(n)), HR_ARGS(2.0f, x, y, n)));
    OK(hr_launch(NULL, saxpy, HR_LAUNCH(.grid = HR_DIM(8), .block = HR_DIM(125)),
                 HR_ARGS(3, x, y, (short)n)));
    OK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(n, 0)), HR_ARGS(2.0, x, y, n)));
    assert_floats(y, 6);
    assert_string_equal(hr_kernel_signature(saxpy), "saxpy(float, const float*, float*, int)");
    hr_buffer_release(x);
    hr_buffer_release(y);
}

static void sizes_without_hr_dim_are_refused(void **state) {
    (void)state;
    const hr_dim bare = {.sizes = {2, 2}};
    const hr_launch_config *configs[] = {
        HR_LAUNCH(.threads = bare),
        HR_LAUNCH(.grid = bare, .threads = HR_DIM(1)),
        HR_LAUNCH(.block = bare, .threads = HR_DIM(1)),
        HR_LAUNCH(.threads = HR_DIM(1), .cluster = bare),
    };
    assert_int_equal(offsetof(hr_dim, sizes), 0); /* where `.grid = 2` puts its number */
    for (size_t i = 0; i < sizeof configs / sizeof configs[0]; i++)
        REFUSED(HR_ERROR_INVALID, "sizes need HR_DIM",
                hr_launch(stream, fill, configs[i], HR_ARGS((void *)NULL, 1, 0)));
}

static void scalars_and_raw_pointers_are_checked(void **state) {
    (void)state;
    hr_buffer *y = make_floats(4, 1), *none = NULL;
    float *floats = hr_buffer_native(y);
    const float *constant = floats;
    double *doubles = hr_buffer_native(y);
    REFUSED(HR_ERROR_TYPE, "saxpy argument 2, `x`, is const float*, got a pointer to float64",
            hr_launch(stream, saxpy, ONE_THREAD, HR_ARGS(2.0f, doubles, y, 1)));
    REFUSED(HR_ERROR_INVALID, "saxpy argument 3, `y`, is float*, got a const pointer",
            hr_launch(stream, saxpy, ONE_THREAD, HR_ARGS(2.0f, y, constant, 1)));
    REFUSED(HR_ERROR_RANGE, "saxpy argument 4, `n`, is int, got 4294967295",
            hr_launch(stream, saxpy, ONE_THREAD, HR_ARGS(2.0f, y, y, UINT32_MAX)));
    REFUSED(HR_ERROR_TYPE, "saxpy argument 4, `n`, is int, got the float32 1",
            hr_launch(stream, saxpy, ONE_THREAD, HR_ARGS(2.0f, y, y, 1.0f)));
    REFUSED(HR_ERROR_INVALID, "argument 2, `x`, is const float*, got a NULL hr_buffer",
            hr_launch(stream, saxpy, ONE_THREAD, HR_ARGS(2.0f, none, y, 1)));
    REFUSED(HR_ERROR_TYPE, "takes 4 arguments, got 0",
            hr_launch(stream, saxpy, ONE_THREAD, HR_NO_ARGS));
    assert_floats(y, 1);
    OK(hr_launch(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(4)),
                 HR_ARGS(2.0f, constant, floats, 4)));
    assert_floats(y, 3);
    hr_buffer_release(y);
}

static void structs_halves_and_tensors_pass(void **state) {
    (void)state;
    hr_kernel *kernel =
        compile_kernel("#include <cuda_fp16.h>\n#include <headrace/tensor.cuh>\n"
                       "struct mixed { char tag; double value; };\n"
                       "__global__ void sum(mixed m, half h, bool b, hr::tensor<float, 2> out) {\n"
                       "    out(threadIdx.x, threadIdx.y) = m.tag + m.value + float(h) + b;\n"
                       "}\n",
                       "sum");
    const struct {
        char tag;
        double value;
    } mixed = {100, 20};
    const uint16_t two = 0x4000;
    hr_tensor out;
    OK(hr_tensor_allocate(&out, stream, NULL, HR_DTYPE(HR_FLOAT, 32), 2, (int64_t[]){2, 3}));
    OK(hr_tensor_transpose(&out, NULL));
    OK(hr_tensor_slice(&out, 0, 2, 3, -1));
    OK(hr_launch(
        stream, kernel, HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(3, 2)),
        HR_ARGS(HR_STRUCT(mixed), hr_arg_scalar(HR_DTYPE(HR_FLOAT, 16), &two), (bool)true, &out)));
    assert_floats(out.buffer, 123);
    REFUSED(HR_ERROR_TYPE, "got 2 bytes for its 16",
            hr_launch(stream, kernel, ONE_THREAD, HR_ARGS(HR_STRUCT(two), 2, 1, &out)));
    REFUSED(HR_ERROR_INVALID, "not C-contiguous",
            hr_launch(stream, fill, ONE_THREAD, HR_ARGS(&out, 1, 1)));
    out.shape[0] = 4;
    REFUSED(HR_ERROR_INVALID, "within its buffer",
            hr_launch(stream, fill, ONE_THREAD, HR_ARGS(&out, 1, 1)));
    hr_buffer_release(out.buffer);
    hr_kernel_release(kernel);
}

static void a_tensor_is_ordered_with_its_producer(void **state) {
    (void)state;
    hr_stream *worker;
    hr_buffer *y = make_floats(8, 0);
    hr_tensor foreign;
    OK(hr_stream_create(device, NULL, &worker));
    OK(hr_tensor_init(&foreign, hr_buffer_native(y), HR_DTYPE(HR_FLOAT, 32), 1, (int64_t[]){8},
                      NULL));
    foreign.producer_stream = hr_stream_native(stream);
    for (int slow = 0; slow < 2; slow++) {
        delay(slow ? worker : stream);
        OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(8)), HR_ARGS(y, 1, 8)));
        OK(hr_launch(worker, saxpy, HR_LAUNCH(.threads = HR_DIM(8)),
                     HR_ARGS(2, &foreign, &foreign, 8)));
        assert_floats(y, 3);
    }
    hr_stream *chosen;
    OK(hr_stream_for(HR_ARGS(1, &foreign), &chosen));
    assert_ptr_equal(chosen, stream);
    hr_stream_release(chosen);
    hr_stream_release(worker);
    hr_buffer_release(y);
}

static void a_config_of_another_version_is_read_by_its_size(void **state) {
    (void)state;
    hr_buffer *y = make_floats(4, 0);
    struct {
        hr_launch_config config;
        uint64_t future;
    } newer = {{sizeof newer, .threads = HR_DIM(4)}, 0};
    OK(hr_launch(stream, fill, &newer.config, HR_ARGS(y, 1, 4)));
    assert_floats(y, 1);
    newer.future = 1;
    REFUSED(HR_ERROR_UNSUPPORTED, "upgrade",
            hr_launch(stream, fill, &newer.config, HR_ARGS(y, 1, 4)));
    newer.config.size = 0;
    REFUSED(HR_ERROR_INVALID, "sizeof(hr_launch_config)",
            hr_launch(stream, fill, &newer.config, HR_ARGS(y, 1, 4)));
    REFUSED(HR_ERROR_INVALID, "`kernel` is NULL", hr_launch(stream, NULL, ONE_THREAD, HR_NO_ARGS));
    hr_buffer_release(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(the_main_job_works),
        TEST(sizes_without_hr_dim_are_refused),
        TEST(scalars_and_raw_pointers_are_checked),
        TEST(structs_halves_and_tensors_pass),
        TEST(a_tensor_is_ordered_with_its_producer),
        TEST(a_config_of_another_version_is_read_by_its_size),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
