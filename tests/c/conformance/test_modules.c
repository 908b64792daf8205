/* Compiling, linking and loading, each checked by a launch. */
#include <stdio.h>
#include <unistd.h>

#include "support.h"

static hr_module *compile(const char *source, hr_code_kind kind, hr_option option,
                          const char *expression) {
    const hr_compile_options options = {sizeof options,      kind,        &option,
                                        option.name != NULL, &expression, expression != NULL};
    hr_module *module;
    OK(hr_compile(device, source, &options, &module));
    return module;
}

/* Calls kernel(x, 3) on floats of 2, and releases the module. */
static void check_kernel(hr_module *module, const char *name, const char *signature,
                         float expected) {
    hr_kernel *kernel;
    OK(hr_module_get_kernel(module, name, signature, &kernel));
    hr_module_release(module);
    hr_buffer *x = make_floats(8, 2);
    OK(hr_launch(stream, kernel, HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(8)), HR_ARGS(x, 3)));
    assert_floats(x, expected);
    hr_buffer_release(x);
    hr_kernel_release(kernel);
}

static void a_template_compiles_with_options_and_is_cached(void **state) {
    (void)state;
    const char *source =
        "template <class T> __global__ void k(T *x, T a) { x[threadIdx.x] += N * a; }";
    const hr_option macro = {"define_macro", "N=10"};
    check_kernel(compile(source, HR_CODE_DEFAULT, macro, "k<float>"), "k<float>", NULL, 32);
    hr_module *again = compile(source, HR_CODE_DEFAULT, macro, "k<float>");
    assert_true(hr_module_is_from_cache(again));
    check_kernel(again, "k<float>", NULL, 32);
}

static void a_file_gives_instances_by_name_and_by_its_arguments(void **state) {
    (void)state;
    char path[] = "/tmp/headrace-test-XXXXXX";
    static const char text[] =
        "#include <sys/time.h>\n"
        "template <class T> __global__ void k(T *x, const T step) { x[threadIdx.x] += step; }\n"
        "int main() { k<double><<<1, 1>>>(nullptr, 0); }\n";
    const int file = mkstemp(path);
    if (file < 0) abort();
    assert_int_equal(write(file, text, sizeof text - 1), sizeof text - 1);
    close(file);
    hr_module *module, *none;
    OK(hr_compile_file(device, path, NULL, &module));
    assert_int_equal(remove(path), 0);
    REFUSED(HR_ERROR_NOT_FOUND, "headrace-test", hr_compile_file(device, path, NULL, &none));

    hr_kernel *kernel;
    hr_parameter_info info;
    OK(hr_module_get_kernel(module, "k", NULL, &kernel));
    assert_true(hr_kernel_describe_parameter(kernel, 0, &info));
    assert_string_equal(info.name, "x");
    assert_int_equal(info.access, HR_ACCESS_WRITE);
    assert_false(hr_kernel_describe_parameter(kernel, 2, &info));
    hr_buffer *x = make_floats(8, 2);
    float *typed = hr_buffer_native(x);
    OK(hr_launch(stream, kernel, HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(8)),
                 HR_ARGS(typed, 1)));
    assert_floats(x, 3);
    hr_buffer_release(x);
    hr_kernel_release(kernel);
    check_kernel(module, "k<float>", NULL, 5);
}

static void mistakes_are_refused_by_name(void **state) {
    (void)state;
    hr_module *module;
    hr_kernel *kernel;
    REFUSED(HR_ERROR_COMPILE, "oops",
            hr_compile(device, "__global__ void k() { oops; }", NULL, &module));
    const hr_compile_options misspelt = {sizeof misspelt, .options = &(hr_option){"fzt", "true"},
                                         .option_count = 1};
    REFUSED(HR_ERROR_INVALID, "fzt", hr_compile(device, "", &misspelt, &module));
    REFUSED(HR_ERROR_INVALID, "not device code", hr_module_load(device, "hello", 5, NULL, &module));
    OK(hr_compile(device, "__global__ void present() {}", NULL, &module));
    REFUSED(HR_ERROR_NOT_FOUND, "present", hr_module_get_kernel(module, "absent", NULL, &kernel));
    hr_module_release(module);
}

static void units_link_and_keep_their_signatures(void **state) {
    (void)state;
    const hr_option relocatable = {"relocatable_device_code", "true"};
    const hr_code_kind kinds[] = {HR_CODE_CUBIN, HR_CODE_LTOIR};
    for (size_t i = 0; i < 2; i++) {
        hr_module *linked,
            *units[] = {compile("__device__ float times(float, float);"
                                "extern \"C\" __global__ void k(float *x, float a) { "
                                "x[threadIdx.x] = times(x[threadIdx.x], a); }",
                                kinds[i], relocatable, NULL),
                        compile("__device__ float times(float x, float a) { return x * a; }",
                                kinds[i], relocatable, NULL)};
        REFUSED(HR_ERROR_COMPILE, "times", hr_link(device, units, 1, NULL, &linked));
        OK(hr_link(device, units, 2, NULL, &linked));
        hr_module_release(units[0]);
        hr_module_release(units[1]);
        check_kernel(linked, "k", NULL, 6);
    }
}

static void saved_code_loads_with_a_mangled_name_or_a_declaration(void **state) {
    (void)state;
    const hr_code_kind kinds[] = {HR_CODE_CUBIN, HR_CODE_PTX};
    for (size_t i = 0; i < 2; i++) {
        hr_module *loaded,
            *module = compile(
                "extern \"C\" __global__ void plain(float *x, float a) { x[threadIdx.x] += a; }"
                "__global__ void mangled(float *x, float a) { x[threadIdx.x] -= a; }",
                kinds[i], (hr_option){0}, NULL);
        const void *code;
        size_t size;
        OK(hr_module_get_code(module, &code, &size));
        OK(hr_module_load(device, code, size, NULL, &loaded));
        hr_module_release(module);
        check_kernel(hr_module_retain(loaded), "plain", "float *x, float a", 5);
        check_kernel(loaded, "mangled", NULL, -1);
    }
}

static void a_global_is_a_buffer_that_kernels_see(void **state) {
    (void)state;
    hr_module *module =
        compile("namespace n { __constant__ float bias[2]; }"
                "__global__ void k(float *x, int) { x[threadIdx.x] += n::bias[1]; }",
                HR_CODE_DEFAULT, (hr_option){0}, NULL);
    hr_buffer *bias;
    OK(hr_module_get_global(module, NULL, "n::bias", &bias));
    assert_int_equal(hr_buffer_size(bias), 2 * sizeof(float));
    OK(hr_buffer_write(stream, bias, (float[]){0, 40}, 2 * sizeof(float)));
    check_kernel(module, "k", NULL, 42);
    hr_buffer_release(bias);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_template_compiles_with_options_and_is_cached),
        TEST(a_file_gives_instances_by_name_and_by_its_arguments),
        TEST(mistakes_are_refused_by_name),
        TEST(units_link_and_keep_their_signatures),
        TEST(saved_code_loads_with_a_mangled_name_or_a_declaration),
        TEST(a_global_is_a_buffer_that_kernels_see),
    };
    return RUN_ON_EACH_DEVICE(tests);
}
