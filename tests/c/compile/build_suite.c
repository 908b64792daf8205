/* Logs, options, source files and links, under either compiler. */
#include <pthread.h>

#include "support.h"

#define RELOCATABLE {"relocatable_device_code", "true"}

static void an_error_shows_the_users_line_and_no_probe(void **state) {
    (void)state;
    static const char *const endings[] = {"{ nonsense; }", "{", "{} /* open", "{} template <int>"};
    for (size_t i = 0; i < HRI_COUNT(endings); i++) {
        char source[80] = "__global__ void a() {}\n\n__global__ void b() ";
        strncat(source, endings[i], 20);
        const char *message =
            refusal(REQUEST(source, .options = {{"name", "my \"k\".cu"}}), HR_ERROR_COMPILE);
        if (i == 0) assert_contains(message, target.is_cpu ? "my \"k\".cu:3:" : "my \"k\".cu(3)");
        assert_lacks(message, "__hr_");
    }
    const char *message = refusal(REQUEST("", .names = {"missing<int>"}), HR_ERROR_COMPILE);
    assert_contains(message, "missing");
    assert_lacks(message, "__hr_");
}

static void warnings_are_kept_and_show_no_probe(void **state) {
    (void)state;
    const char *source = "[[deprecated]] __global__ void old(int) {}\n"
                         "template <class T> __global__ void k(T *x) { *x = 1 / 0; }";
    const hri_image *image = build(REQUEST(source, .names = {"k<int>"}));
    assert_contains(image->log, "division by zero");
    assert_lacks(image->log, "__hr_");
    assert_signature(image, "old", "int=scalar:int32");
    assert_signature(image, "k<int>", "int*=pointer:int32");
    assert_string_equal(
        build(REQUEST(source, .options = {{"disable_warnings", "true"}}, .names = {"k<int>"}))->log,
        "");
}

static void source_works_as_editors_save_it(void **state) {
    (void)state;
    write_file("d\xc3\xa9j\xc3\xa0 vu/t\xc3\xaate.h",
               "\xef\xbb\xbf// \xe9\r\n#pragma once\r\n#include \"beside.h\"\r\nstruct Once {};");
    write_file("d\xc3\xa9j\xc3\xa0 vu/beside.h",
               "\xef\xbb\xbf#include \"./t\xc3\xaate.h\"\ntypedef short S;");
    const hri_image *image = build(
        REQUEST("\xef\xbb\xbf#include <t\xc3\xaate.h>\r\n// caf\xe9 \xe2\x86\x92 \\\r\n__global__ "
                "void no() {}\r\n"
                "__global__ void\r\nk(S) { printf(R\"(\" __global__ void x() {})\"); } // the end",
                .options = {{"include_path", "d\xc3\xa9j\xc3\xa0 vu"}}));
    assert_signature(image, "k", "short=scalar:int16");
    assert_int_equal(image->symbol_count, 1);
    assert_signature(build(REQUEST("// old Mac\r__global__ void k() {}\r")), "k", "");
}

static void preprocessor_options_take_effect(void **state) {
    (void)state;
    write_file("first.h", "#define FIRST 2\n");
    build(REQUEST("static_assert(N == 7 && FIRST == 2 && __cplusplus == 201402, \"\");\n"
                  "#ifdef GONE\n#error\n#endif\n"
                  "int one() { return 1; } __global__ void k(int *x) { *x = one(); }",
                  .options = {{"define_macro", "N=3 + 4"},
                              {"define_macro", "GONE"},
                              {"undefine_macro", "GONE"},
                              {"pre_include", "first.h"},
                              {"std", "c++14"},
                              {"device_as_default_execution_space", "true"}}));
    write_file("sub/near.h", "");
    const char *source = "#include \"near.h\"\nstatic_assert(__cplusplus == 201703);";
    build(REQUEST(source, .options = {{"name", "sub/k.cu"}}));
    assert_contains(
        refusal(REQUEST(source, .options = {{"name", "sub/k.cu"}, {"no_source_include", "true"}}),
                HR_ERROR_COMPILE),
        "include_path");
}

static void arithmetic_options_change_the_code(void **state) {
    (void)state;
    const char *source = "__global__ void k(float *x) { x[0] = x[1] * x[2] + x[3];"
                         "                              x[4] = x[5] / x[6]; x[7] = sqrtf(x[8]); }";
    const char *usual = build(REQUEST(source, .kind = HR_CODE_PTX))->code;
    assert_true(strstr(usual, "fma.rn.f32") && strstr(usual, "div.rn.f32") &&
                strstr(usual, "sqrt.rn.f32"));
    const char *changed =
        build(REQUEST(source, .options = {{"fma", "false"}, {"prec_div", "0"}, {"prec_sqrt", "0"}},
                      .kind = HR_CODE_PTX))
            ->code;
    assert_lacks(changed, "fma.");
    assert_lacks(changed, "div.rn");
    if (!target.is_cpu) assert_lacks(changed, "sqrt.rn");
    const char *fast =
        build(REQUEST(source, .options = {{"use_fast_math", "true"}}, .kind = HR_CODE_PTX))->code;
    assert_contains(fast, "fma.rn.ftz.f32");
    assert_lacks(fast, "div.rn");
}

static const char caller[] =
    "__device__ float twice(float); extern __device__ int bias;\n"
    "#define MAKE(name) extern \"C\" __global__ void name(double) {}\n"
    "MAKE(made) static __global__ void hidden(short) {}"
    "template <class T> __global__ void k(T *x) { *x = twice(*x) + bias; }";
static const char callee[] =
    "__device__ int bias; __device__ float twice(float x) { return 2 * x; }";

static void a_link_keeps_names_and_signatures(void **state) {
    (void)state;
    static const hr_code_kind kinds[] = {HR_CODE_CUBIN, HR_CODE_PTX, HR_CODE_LTOIR};
    for (size_t i = 0; i < HRI_COUNT(kinds); i++) {
        hri_recipe *first = recipe_of(
            REQUEST(caller, .options = {RELOCATABLE}, .names = {"k<int>"}, .kind = kinds[i]));
        hri_recipe *second = recipe_of(REQUEST(callee, .options = {RELOCATABLE}, .kind = kinds[i]));
        assert_true(build_recipe(first)->needs_link);
        const hri_image *image = build_recipe(link_of(first, second, NULL));
        assert_true(image->kind == HR_CODE_CUBIN && !image->needs_link &&
                    image->has_mutable_globals);
        assert_signature(image, "k<int>", "int*=pointer:int32");
        assert_signature(image, "made", "double=scalar:float64");
        assert_signature(image, "hidden", "short=scalar:int16");
        const hri_symbol *bias = NULL;
        assert_ok(hri_image_find(image, "bias", false, &bias));
    }
}

static void an_undefined_function_is_named(void **state) {
    (void)state;
    const char *source = "__device__ int lost(int); __global__ void k(int *x) { *x = lost(1); }";
    assert_contains(refusal(REQUEST(source), HR_ERROR_COMPILE), "lost");
    hri_image *image = NULL;
    hri_recipe *alone = link_of(recipe_of(REQUEST(source, .options = {RELOCATABLE})), NULL, NULL);
    assert_int_equal(hri_recipe_build(alone, &target, &image), HR_ERROR_COMPILE);
    /* CUDA 12.4's linker prints the name, and leaves it out of its log. */
    const char *major = getenv("HEADRACE_CUDA_MAJOR");
    const bool is_cuda_12 = major && strcmp(major, "12") == 0;
    if (!is_cuda_12 || !strstr(hr_error_message(), "no input defines"))
        assert_contains(hr_error_message(), "lost");
}

static void saved_code_loads_again(void **state) {
    (void)state;
    hri_recipe *recipe = recipe_of(REQUEST("namespace n { __global__ void k(float *) {} }"));
    const hri_image *image = build_recipe(recipe);
    const hri_image *bare = build_recipe(recipe_of_code(image->code, image->size, HR_CODE_CUBIN));
    assert_string_equal(kernel(bare, "k")->lowered_name, "_ZN1n1kEPf");
    assert_signature(bare, "n::k", "(none)");

    char *bytes = NULL;
    size_t size = 0;
    assert_ok(hri_recipe_save(recipe, &bytes, &size));
    hri_recipe *saved = recipe_of_code(bytes, size, HR_CODE_DEFAULT);
    free(bytes);
    assert_signature(build_recipe(saved), "k", "float*=pointer:float32");
    assert_false(build_recipe(saved)->is_from_cache);
    hri_image *wrong = NULL;
    assert_int_equal(hri_recipe_build(recipe_of_code(image->code, image->size, HR_CODE_CUBIN),
                                      target.is_cpu ? &gpu_target : &cpu_target, &wrong),
                     HR_ERROR_UNSUPPORTED);
}

static void *build_in_thread(void *recipe) {
    hri_image *image = NULL;
    return hri_recipe_build(recipe, &target, &image) == HR_OK ? image : NULL;
}

static void threads_build_one_recipe_at_once(void **state) {
    (void)state;
    hri_recipe *recipe = recipe_of(REQUEST("__global__ void k(int) {}"));
    pthread_t threads[4];
    for (size_t i = 0; i < HRI_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, build_in_thread, recipe), 0);
    for (size_t i = 0; i < HRI_COUNT(threads); i++) {
        void *image = NULL;
        pthread_join(threads[i], &image);
        assert_non_null(keep(image));
        assert_signature(image, "k", "int=scalar:int32");
    }
}

int run_build_suite(void) {
    const struct CMUnitTest tests[] = {
        TEST(an_error_shows_the_users_line_and_no_probe),
        TEST(warnings_are_kept_and_show_no_probe),
        TEST(source_works_as_editors_save_it),
        TEST(preprocessor_options_take_effect),
        TEST(arithmetic_options_change_the_code),
        TEST(a_link_keeps_names_and_signatures),
        TEST(an_undefined_function_is_named),
        TEST(saved_code_loads_again),
        TEST(threads_build_one_recipe_at_once),
    };
    return cmocka_run_group_tests_name("builds", tests, NULL, NULL);
}
