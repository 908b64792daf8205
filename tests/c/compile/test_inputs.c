/* What needs no compiler: declarations, mangled names, options, foreign code, and cache files. */
#include <fcntl.h>
#include <unistd.h>

#include "compile/cache/cache.h"
#include "compile/image/image.h"
#include "compile/tools/search.h"
#include "support.h"

static const char ptx[] = "// .entry in_comment\n.version 7.0\n.target sm_80\n.address_size 64\n"
                          ".extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);\n"
                          ".extern .shared .align 16 .b8 dynamic[];\n"
                          ".visible .global .attribute(.managed) .align 4 .u32 _ZN1n5countE = 1;\n"
                          ".visible .entry _ZN1n4fillEPf(.param .u64 .ptr .global .align 4 p) { "
                          "ld.global.u32 %r, [p]; }\n"
                          ".visible .entry plain() { ret; }\n";

static const char *parsed(const char *declaration) {
    hri_signature *signature = NULL;
    assert_ok(hri_signature_parse(declaration, &signature));
    return summary(keep(signature));
}

static void a_declaration_gives_a_signature(void **state) {
    (void)state;
    const char *expected = "float=scalar:float32; const float*=pointer:float32";
    assert_string_equal(parsed("float a, const float *x"), expected);
    assert_string_equal(parsed("(const float, float const x[])"), expected);
    assert_string_equal(parsed("extern \"C\" __global__ void __launch_bounds__(8) n::k(float a,\n"
                               "const float *const __restrict__ x /* in */);"),
                        expected);
    assert_string_equal(parsed(""), "");
    assert_string_equal(parsed("k(void)"), "");
    assert_string_equal(parsed("long unsigned int long, std::size_t, int8_t *, char *, void **"),
                        "unsigned long long=scalar:uint64; unsigned long=scalar:uint64; "
                        "signed char*=pointer:int8; char*=pointer; void**=pointer:uint64");
    assert_string_equal(parsed("half, float4, struct P p, struct P *, thrust::complex<float>, "
                               "hr::tensor<const int, 3>"),
                        "half=scalar:float16; float4=struct:16/16; P=struct:0/1; P*=pointer; "
                        "thrust::complex<float>=scalar:complex64; "
                        "hr::tensor<const int, 3>=span:int32");
}

static void a_bad_declaration_is_refused(void **state) {
    (void)state;
    static const char *const bad[] = {"flaot *x",       "int a b",    "int,",
                                      "(int",           "void x",     "long double",
                                      "int &x",         "short char", "int x[2][3]",
                                      "void (*f)(int)", "const *x",   "hr::tensor<int, 17>"};
    hri_signature *signature = NULL;
    for (size_t i = 0; i < HRI_COUNT(bad); i++)
        if (hri_signature_parse(bad[i], &signature) != HR_ERROR_INVALID) fail_msg("%s", bad[i]);
    assert_int_equal(hri_signature_parse("int n, flaot x", &signature), HR_ERROR_INVALID);
    assert_contains(hr_error_message(), "`flaot x`");
    hri_text many = {0};
    for (int i = 0; i < HRI_MAX_PARAMETERS; i++)
        hri_text_add(&many, "int,");
    hri_text_add(&many, "int");
    assert_int_equal(hri_signature_parse(many.data, &signature), HR_ERROR_UNSUPPORTED);
    hri_text_free(&many);
}

static const char *inferred(const char *name, size_t count, const uint32_t *sizes) {
    hri_signature *signature = NULL;
    assert_ok(hri_signature_infer(name, sizes, count, &signature));
    return summary(keep(signature));
}

static void a_mangled_name_gives_what_it_settles(void **state) {
    (void)state;
    assert_string_equal(inferred("_Z5saxpyfPKfPfS1_", 4, (uint32_t[]){4, 8, 8, 8}),
                        "float=scalar:float32; const float*=pointer:float32; "
                        "float*=pointer:float32; float*=pointer:float32");
    assert_string_equal(inferred("_ZN1n1kI6__halfJidEEEvPT_DpT0_", 3, (uint32_t[]){8, 4, 8}),
                        "half*=pointer:float16; int=scalar:int32; double=scalar:float64");
    assert_string_equal(inferred("_Z1k4Mode3BigPS0_", 3, (uint32_t[]){4, 24, 8}),
                        "Mode=untyped:4/1; Big=struct:24/1; Big*=pointer");
    assert_string_equal(inferred("plain", 1, (uint32_t[]){8}), "value of 8 bytes=untyped:8/1");
    assert_string_equal(inferred("_Z1kf", 1, (uint32_t[]){8}), "value of 8 bytes=untyped:8/1");
    assert_string_equal(inferred("_Z1kff", 1, (uint32_t[]){4}), "value of 4 bytes=untyped:4/1");
}

static void any_name_or_declaration_is_survived(void **state) {
    (void)state;
    static const char *const pieces[] = {
        "N", "E", "I",     "J",    "P", "K", "S_", "S0_", "S1_",    "T_", "T0_", "1a", "f",
        "v", "F", "A3_",   "Li3E", "L", "Z", "X",  "Dp",  "St",     "M",  "Ul",  "_",  "9",
        "(", ")", "const", "int",  " ", "*", ",",  "<",   "struct", ">",  "R\"", "/*", "::"};
    for (int round = 0; round < 20000; round++) {
        hri_text text = {0};
        hri_text_add(&text, round % 2 ? "_Z1kI" : "_Z1k");
        for (uint32_t left = random_below(14); left; left--)
            hri_text_add(&text, pieces[random_below(round % 4 ? 26 : HRI_COUNT(pieces))]);
        hri_signature *signature = NULL;
        assert_ok(
            hri_signature_infer(text.data, (uint32_t[]){8, 8}, 1 + round / 2 % 2, &signature));
        assert_int_equal(signature->parameters[0].size, 8);
        hri_release(signature);
        if (hri_signature_parse(text.data + 4, &signature) == HR_OK) hri_release(signature);
        hri_text_free(&text);
    }
}

static void a_deep_or_exponential_name_is_cut_short(void **state) {
    (void)state;
    hri_text deep = {0}, doubling = {0};
    hri_text_add(&deep, "_Z1k");
    for (int i = 0; i < 100000; i++)
        hri_text_add(&deep, "P");
    hri_text_add(&deep, "f");
    assert_contains(inferred(deep.data, 1, (uint32_t[]){8}), "untyped");
    /* a<a<..., X>, X>, where each X is a substitution for the argument before it. */
    const char *digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    hri_text_add(&doubling, "_Z1kP1aI");
    for (int i = 0; i < 35; i++)
        hri_text_add(&doubling, "S_I");
    hri_text_add(&doubling, "iE");
    for (int i = 0; i < 35; i++)
        hri_text_format(&doubling, "S%c_E", digits[i]);
    assert_contains(inferred(doubling.data, 1, (uint32_t[]){8}), "...=pointer");
    hri_text_free(&deep);
    hri_text_free(&doubling);
}

static void a_bad_option_is_refused_by_name(void **state) {
    (void)state;
    static const struct {
        hr_option option;
        hr_status status;
        const char *message;
    } cases[] = {
        {{"fast_math", "true"}, HR_ERROR_INVALID, "nearest is `use_fast_math`"},
        {{"lineinf0", "true"}, HR_ERROR_INVALID, "nearest is `lineinfo`"},
        {{"verbose", "true"}, HR_ERROR_INVALID, "an option of a link"},
        {{"ftz", "maybe"}, HR_ERROR_INVALID, "true or false"},
        {{"ftz", NULL}, HR_ERROR_INVALID, "NULL"},
        {{"max_register_count", "-1"}, HR_ERROR_INVALID, "whole number"},
        {{"arch", "hopper"}, HR_ERROR_INVALID, "sm_90"},
        {{"define_macro", "A\nB"}, HR_ERROR_INVALID, "one line"},
        {{"use_libdevice", "true"}, HR_ERROR_UNSUPPORTED, "NVVM"},
    };
    for (size_t i = 0; i < HRI_COUNT(cases); i++)
        assert_contains(refusal(REQUEST("", .options = {cases[i].option}), cases[i].status),
                        cases[i].message);
    refusal(REQUEST("", .options = {{"std", "c++17"}, {"std", "c++20"}}), HR_ERROR_INVALID);
    refusal(REQUEST("", .options = {{"link_time_optimization", "1"}}, .kind = HR_CODE_CUBIN),
            HR_ERROR_INVALID);
    refusal(REQUEST("", .kind = HR_CODE_FATBIN), HR_ERROR_INVALID);
    refusal(REQUEST("", .names = {" "}), HR_ERROR_INVALID);
    assert_contains(refusal(REQUEST("\xff\xfe_"), HR_ERROR_INVALID), "UTF-16");
}

static void only_another_arch_than_the_cpu_devices_names_a_gpu(void **state) {
    (void)state;
    hri_recipe *hopper = recipe_of(REQUEST("", .options = {{"arch", "compute_90"}}));
    assert_true(hri_recipe_names_gpu(hopper) && hri_recipe_names_gpu(link_of(hopper, NULL, NULL)));
    assert_false(hri_recipe_names_gpu(recipe_of(REQUEST("", .options = {{"arch", "sm_80"}}))));
    assert_false(hri_recipe_names_gpu(recipe_of(REQUEST(""))));
}

static void foreign_ptx_lists_its_symbols(void **state) {
    (void)state;
    const hri_image *image = build_recipe(recipe_of_code(ptx, sizeof ptx, HR_CODE_DEFAULT));
    assert_true(image->kind == HR_CODE_PTX && image->has_mutable_globals && !image->needs_link);
    assert_true(image->symbol_count == 3 && image->size == strlen(ptx));
    assert_string_equal(kernel(image, "fill")->lowered_name, "_ZN1n4fillEPf");
    hri_recipe *recipe = NULL;
    assert_int_equal(hri_recipe_from_code(ptx, sizeof ptx, HR_CODE_CUBIN, NULL, &recipe),
                     HR_ERROR_INVALID);
    assert_contains(hr_error_message(), "is PTX, but was given as a cubin");
    assert_int_equal(hri_recipe_from_code("int x;", 6, 0, NULL, &recipe), HR_ERROR_INVALID);
}

static void a_fatbin_is_listed_unless_compressed_and_refused_if_cut(void **state) {
    (void)state;
    struct {
        uint32_t header[4], entry[16];
        char text[sizeof ptx];
    } fatbin = {{0xba55ed50, 0x100001, 64 + sizeof ptx}, {0x1010001, 64, sizeof ptx}, ""};
    memcpy(fatbin.text, ptx, sizeof ptx);
    const size_t whole = 80 + sizeof ptx;
    hri_recipe *recipe = NULL;
    for (size_t size = 0; size < whole; size++)
        assert_int_equal(hri_recipe_from_code(&fatbin, size, 0, NULL, &recipe), HR_ERROR_INVALID);
    assert_int_equal(build_recipe(recipe_of_code(&fatbin, whole, HR_CODE_FATBIN))->symbol_count, 3);
    fatbin.entry[4] = 100;
    const hri_image *compressed = build_recipe(recipe_of_code(&fatbin, whole, HR_CODE_FATBIN));
    assert_true(compressed->symbol_count == 0 && compressed->has_mutable_globals);
}

/* An image with every part of the saved form. */
static hri_image *sample_image(void) {
    hri_image *image = build_recipe(recipe_of_code(ptx, sizeof ptx, HR_CODE_PTX));
    assert_ok(
        hri_signature_parse("hr::tensor<half, 2>, int *, bool", &image->symbols[2].signature));
    return image;
}

static void a_saved_image_survives_damage_even_under_a_good_seal(void **state) {
    (void)state;
    char *bytes = NULL;
    size_t size = 0;
    assert_ok(hri_image_save(sample_image(), &bytes, &size));
    hri_image *image = NULL;
    assert_ok(hri_image_restore(bytes, size, &image));
    assert_signature(keep(image), "plain",
                     "hr::tensor<half, 2>=span:float16; int*=pointer:int32; bool=scalar:bool");
    size_t refused = 0;
    for (int round = 0; round < 5000; round++) {
        hri_text damaged = {0};
        hri_text_append(&damaged, bytes,
                        size - sizeof(hri_digest) - (round % 8 ? 0 : 1 + round / 8 % 200));
        damaged.data[damaged.size - 1 - random_below(200)] = (char)random_below(256);
        hri_put_seal(&damaged);
        image = NULL;
        refused += hri_image_restore(damaged.data, damaged.size, &image) != HR_OK;
        hri_release(image);
        hri_text_free(&damaged);
    }
    assert_true(refused > 1000);
    free(bytes);
}

static void a_saved_link_survives_damage_even_under_a_good_seal(void **state) {
    (void)state;
    const hr_option option = {"define_macro", "N=4"};
    const hr_compile_options options = {
        sizeof options, HR_CODE_LTOIR, &option, 1, (const char *[]){"k<int>"}, 1};
    hri_recipe *inputs[2] = {recipe_of_code(ptx, sizeof ptx, HR_CODE_PTX)}, *recipe = NULL;
    char *bytes = NULL, *again = NULL;
    size_t size = 0, size_again = 0, refused = 0;
    assert_ok(
        hri_recipe_from_source("template <class> __global__ void k() {}", &options, &inputs[1]));
    keep(inputs[1]);
    assert_ok(hri_recipe_from_link(inputs, 2, NULL, &recipe));
    assert_ok(hri_recipe_save(keep(recipe), &bytes, &size));
    assert_ok(hri_recipe_save(recipe_of_code(bytes, size, 0), &again, &size_again));
    assert_int_equal(size_again, size);
    assert_memory_equal(again, bytes, size);
    for (size_t cut = 0; cut < size; cut++)
        assert_int_not_equal(hri_recipe_from_code(bytes, cut, 0, NULL, &recipe), HR_OK);
    for (int round = 0; round < 5000; round++) {
        hri_text damaged = {0};
        hri_text_append(&damaged, bytes, size - sizeof(hri_digest));
        const size_t at = round % 2 ? random_below(40) : damaged.size - 1 - random_below(90);
        damaged.data[at] = (char)random_below(round % 3 ? 256 : 4);
        hri_put_seal(&damaged);
        recipe = NULL;
        refused += hri_recipe_from_code(damaged.data, damaged.size, 0, NULL, &recipe) != HR_OK;
        hri_release(recipe);
        hri_text_free(&damaged);
    }
    assert_true(refused > 1000);
    free(bytes);
    free(again);
}

static const hri_digest key = {{1, 0}};
#define ENTRY "cache/code-0/00000000000000010000000000000000"

static bool is_cached(void) {
    return keep(hri_cache_load(key, NULL));
}

static void any_damage_to_an_entry_is_a_miss(void **state) {
    (void)state;
    hri_cache_store(key, NULL, sample_image());
    assert_true(is_cached());
    const int file = open(ENTRY, O_RDWR);
    if (file < 0) {
        fail_msg("no entry was written");
        return;
    }
    const off_t size = lseek(file, 0, SEEK_END);
    for (off_t at = 0; at < size; at++) {
        uint8_t byte = 0;
        assert_int_equal(pread(file, &byte, 1, at), 1);
        assert_int_equal(pwrite(file, &(uint8_t){byte ^ (1u << at % 8)}, 1, at), 1);
        assert_false(is_cached());
        assert_int_equal(pwrite(file, &byte, 1, at), 1);
    }
    assert_true(is_cached());
    for (off_t left = size - 1; left >= 0; left--)
        assert_true(ftruncate(file, left) == 0 && !is_cached());
    close(file);
}

static void plant(const char *path, off_t size, time_t written) {
    write_file(path, "");
    assert_int_equal(truncate(path, size), 0);
    assert_int_equal(utimensat(AT_FDCWD, path, (struct timespec[]){{written, 0}, {written, 0}}, 0),
                     0);
}

static void the_cap_removes_the_oldest_entries_and_nothing_foreign(void **state) {
    (void)state;
    const char *oldest = "cache/code-0/aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa";
    const char *newer = "cache/code-0/11111111111111111111111111111111";
    assert_int_equal(mkdir("cache", 0700), 0);
    plant(oldest, HRI_CACHE_SHARD_SIZE / 2, 1000);
    plant(newer, HRI_CACHE_SHARD_SIZE / 2, 2000);
    plant(ENTRY ".killed", 1, 1000);
    plant("cache/code-0/thesis.tex", HRI_CACHE_SHARD_SIZE, 1);
    hri_cache_store(key, NULL, sample_image());
    assert_true(is_cached());
    assert_true(access(oldest, F_OK) != 0 && access(ENTRY ".killed", F_OK) != 0);
    assert_true(access(newer, F_OK) == 0 && access("cache/code-0/thesis.tex", F_OK) == 0);
}

static void plant_tree(const char *root, const char *const *names, size_t count) {
    for (size_t i = 0; i < count; i++) {
        hri_path path;
        hri_path_format(&path, "%s/%s", root, names[i]);
        for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
            *slash = '\0';
            mkdir(path.text, 0700);
        }
        write_file(path.text, "not a library");
    }
}

#define WHEELS "venv/lib/python3.12/site-packages"

static void the_wheels_for_the_drivers_version_are_chosen(void **state) {
    (void)state;
    static const char *const partial[] = {"cuda_nvrtc/lib/libnvrtc.so.12"};
    static const char *const whole[] = {
        "cuda_nvrtc/lib/libnvrtc.so.12",      "nvjitlink/lib/libnvJitLink.so.12",
        "cuda_runtime/include/cuda_fp16.h",   "cuda_cccl/include/cuda/std/version",
        "cuda_nvcc/include/crt/mma.h",        "cu13/lib/libnvrtc.so.13",
        "cu13/lib/libnvJitLink.so.13",        "cu13/include/cuda_fp16.h",
        "cu13/include/cccl/cuda/std/version", "cu13/include/crt/mma.h"};
    assert_ok(hr_add_search_path("partial"));
    setenv("VIRTUAL_ENV", "venv", 1);
    plant_tree(WHEELS, (const char *[]){"other.py"}, 1);
    hri_toolkit toolkit;
    const hri_target old = {.arch = 90, .driver_version = 12040};
    if (hri_toolkit_find(&old, HRI_TOOLKIT_NVRTC, &toolkit) != HR_OK) {
        assert_contains(hr_error_message(), "headrace[cu12]");
        assert_contains(hr_error_message(), WHEELS "/nvidia/cuda_nvrtc/lib");
    }
    plant_tree("partial/nvidia", partial, HRI_COUNT(partial));
    plant_tree(WHEELS "/nvidia", whole, HRI_COUNT(whole));
    assert_ok(hri_toolkit_find(&old, HRI_TOOLKIT_NVRTC, &toolkit));
    assert_true(toolkit.major == 12 && strcmp(toolkit.root.text, WHEELS) == 0);
    assert_ok(hri_toolkit_find(&(hri_target){.arch = 70}, HRI_TOOLKIT_NVRTC, &toolkit));
    assert_int_equal(toolkit.major, 12);
    assert_contains(refusal(REQUEST(""), HR_ERROR_UNAVAILABLE),
                    "cannot load " WHEELS "/nvidia/cu13/lib/libnvrtc.so.13");
}

int main(void) {
    target = gpu_target;
    const struct CMUnitTest tests[] = {
        TEST(a_declaration_gives_a_signature),
        TEST(a_bad_declaration_is_refused),
        TEST(a_mangled_name_gives_what_it_settles),
        TEST(any_name_or_declaration_is_survived),
        TEST(a_deep_or_exponential_name_is_cut_short),
        TEST(a_bad_option_is_refused_by_name),
        TEST(only_another_arch_than_the_cpu_devices_names_a_gpu),
        TEST(foreign_ptx_lists_its_symbols),
        TEST(a_fatbin_is_listed_unless_compressed_and_refused_if_cut),
        TEST(a_saved_image_survives_damage_even_under_a_good_seal),
        TEST(a_saved_link_survives_damage_even_under_a_good_seal),
        TEST(any_damage_to_an_entry_is_a_miss),
        TEST(the_cap_removes_the_oldest_entries_and_nothing_foreign),
        TEST(the_wheels_for_the_drivers_version_are_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
