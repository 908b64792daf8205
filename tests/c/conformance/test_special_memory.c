/* Tensor maps, textures, virtual memory and green contexts, from C. */
#include "support.h"

static void a_tensor_map_is_an_argument(void **state) {
    (void)state;
    if (hr_device_is_cpu(device)) OK(hr_device_open("cpu:sm_90a", &device));
    if (hr_device_arch(device) < 90) skip();
    hr_kernel *add = compile_kernel(
        "#include <cuda.h>\n"
        "__global__ void add(const __grid_constant__ CUtensorMap map) {"
        "  __shared__ alignas(128) float box[4]; for (float &each : box) each = 2;"
        "  asm volatile(\"fence.proxy.async; "
        "cp.reduce.async.bulk.tensor.1d.global.shared::cta.add.bulk_group\""
        "    \" [%0, {%1}], [%2]; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\""
        "    :: \"l\"(&map), \"r\"(4 * blockIdx.x), \"r\"(int(__cvta_generic_to_shared(box))) : "
        "\"memory\"); }",
        "add");
    hr_buffer *x = make_floats(8, 1);
    hr_tensor tensor;
    hr_tensor_map map;
    OK(hr_tensor_from_buffer(&tensor, x, HR_DTYPE(HR_FLOAT, 32), 1, &(int64_t){8}, NULL));
    hr_tensor_map_options options = {sizeof options, .box = {3}};
    REFUSED(HR_ERROR_INVALID, "multiple of 16", hr_tensor_map_make(NULL, &tensor, &options, &map));
    options.box[0] = 4;
    OK(hr_tensor_map_make(NULL, &tensor, &options, &map));
    OK(hr_launch(stream, add, HR_LAUNCH(.grid = HR_DIM(2), .block = HR_DIM(1)), HR_ARGS(&map)));
    assert_floats(x, 3);
    hr_buffer_release(x);
    hr_kernel_release(add);
    if (hr_device_is_cpu(device)) OK(hr_device_open("cpu:sm_80", &device));
}

static void a_launch_keeps_a_texture_and_its_array(void **state) {
    (void)state;
    hr_kernel *sample = compile_kernel(
        "__global__ void sample(cudaTextureObject_t t, float *y) { *y = tex1D<float>(t, 1); }",
        "sample");
    hr_buffer *y = make_floats(1, 0);
    hr_opaque_array *array;
    hr_texture *texture;
    hr_tensor values;
    float row[] = {2, 4};
    OK(hr_opaque_array_create(device,
                              &(hr_opaque_array_options){sizeof(hr_opaque_array_options),
                                                         HR_DTYPE(HR_FLOAT, 32), .width = 2},
                              &array));
    OK(hr_tensor_init(&values, row, HR_DTYPE(HR_FLOAT, 32), 1, &(int64_t){2}, NULL));
    OK(hr_opaque_array_write(stream, array, &values));
    OK(hr_texture_create(device, &(hr_texture_source){sizeof(hr_texture_source), .array = array},
                         &(hr_texture_options){sizeof(hr_texture_options), .is_linear = true},
                         &texture));
    delay(stream);
    OK(hr_launch(stream, sample, HR_LAUNCH(.threads = HR_DIM(1), .block = HR_DIM(1)),
                 HR_ARGS(hr_texture_handle(texture), y)));
    hr_texture_release(texture);
    hr_opaque_array_release(array);
    assert_floats(y, 3);
    hr_buffer_release(y);
    hr_kernel_release(sample);
}

static void a_virtual_buffer_grows_where_it_is(void **state) {
    (void)state;
    hr_buffer *first, *grown, *start;
    OK(hr_buffer_allocate_virtual(device, 1, NULL, &first));
    OK(hr_launch(stream, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(first, 7, 4)));
    OK(hr_buffer_grow(first, hr_buffer_size(first) + 1, &grown));
    assert_ptr_equal(hr_buffer_native(grown), hr_buffer_native(first));
    assert_int_equal(hr_buffer_size(grown), 2 * hr_buffer_size(first));
    REFUSED(HR_ERROR_OUT_OF_MEMORY, "can grow to", hr_buffer_grow(grown, SIZE_MAX, &start));
    hr_buffer_release(first);
    OK(hr_buffer_slice(grown, 0, 16, &start));
    assert_floats(start, 7);
    hr_buffer_release(start);
    hr_buffer_release(grown);
}

static void a_green_context_outlasts_its_streams_work(void **state) {
    (void)state;
    hr_sms all, groups[2], rest;
    hr_context *context;
    hr_stream *green;
    hr_buffer *y = make_floats(4, 0);
    OK(hr_device_get_sms(device, &all));
    REFUSED(HR_ERROR_INVALID, "do not give 2 groups",
            hr_sms_split(&all, all.count, groups, 2, NULL));
    OK(hr_sms_split(&all, 1, groups, 2, &rest));
    assert_int_equal(groups[0].count + groups[1].count + rest.count, all.count);
    OK(hr_context_create(&groups[1], NULL, &context));
    OK(hr_context_create_stream(context, NULL, &green));
    assert_ptr_equal(hr_stream_context(green), context);
    hr_context_release(context);
    delay(green);
    OK(hr_launch(green, fill, HR_LAUNCH(.threads = HR_DIM(4)), HR_ARGS(y, 7, 4)));
    hr_stream_release(green);
    assert_floats(y, 7);
    hr_buffer_release(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_tensor_map_is_an_argument), TEST(a_launch_keeps_a_texture_and_its_array),
        TEST(a_virtual_buffer_grows_where_it_is), TEST(a_green_context_outlasts_its_streams_work)};
    return RUN_ON_EACH_DEVICE(tests);
}
