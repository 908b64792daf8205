/* NVRTC and nvJitLink. Nothing is run, so this needs no GPU. */
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compile/options/settings.h"
#include "compile/tools/search.h"
#include "support.h"

/* NVIDIA's libraries keep memory and use locks that the sanitizers cannot follow. */
const char *__lsan_default_suppressions(void);
HR_API const char *__lsan_default_suppressions(void) {
    return "leak:libnvrtc\nleak:libnvJitLink\n";
}

const char *__tsan_default_suppressions(void);
HR_API const char *__tsan_default_suppressions(void) {
    return "called_from_lib:libnvrtc.so\ncalled_from_lib:libnvJitLink.so\n";
}

static const request simple = {.source = "__global__ void k(int *x) { *x = __CUDA_ARCH__; }"};

static void the_arch_is_the_options_or_else_the_devices(void **state) {
    (void)state;
    assert_memory_equal(build(&simple)->code, "\177ELF", 4);
    assert_contains(build(REQUEST(simple.source, .kind = HR_CODE_PTX))->code, ".target sm_90");
    assert_contains(
        build(REQUEST(simple.source, .options = {{"arch", "sm_90a"}}, .kind = HR_CODE_PTX))->code,
        ".target sm_90a");
    assert_contains(refusal(REQUEST("", .options = {{"arch", "sm_99"}}), HR_ERROR_INVALID),
                    "sm_99");
    hri_image *image = NULL;
    assert_int_equal(hri_recipe_build(recipe_of(&simple), &(hri_target){0}, &image),
                     HR_ERROR_INVALID);
    assert_contains(hr_error_message(), "`arch`");
}

static void cudas_own_headers_need_no_set_up(void **state) {
    (void)state;
    const hri_image *image = build(REQUEST("#include <cooperative_groups.h>\n#include "
                                           "<cuComplex.h>\n#include <cub/warp/warp_reduce.cuh>\n"
                                           "__global__ void k(cuComplex, cuDoubleComplex *) { "
                                           "cooperative_groups::this_grid().sync(); }"));
    assert_signature(image, "k", "float2=struct:8/8; double2*=pointer:float64x2");
    assert_false(image->needs_link);
}

static void its_output_is_refused_by_the_cpu_device(void **state) {
    (void)state;
    const hri_image *ptx = build(REQUEST(simple.source, .kind = HR_CODE_PTX));
    hri_recipe *given = recipe_of_code(ptx->code, ptx->size + 1, HR_CODE_PTX);
    hri_image *image = NULL;
    assert_int_equal(hri_recipe_build(given, &cpu_target, &image), HR_ERROR_UNSUPPORTED);
    assert_contains(hr_error_message(), "licenses");
    assert_int_equal(hri_recipe_build(link_of(given, NULL, NULL), &cpu_target, &image),
                     HR_ERROR_UNSUPPORTED);
}

static void a_cubin_cut_anywhere_is_refused(void **state) {
    (void)state;
    const hri_image *image = build(&simple);
    hri_recipe *recipe = NULL;
    for (size_t size = 0; size < image->size; size++)
        assert_int_equal(hri_recipe_from_code(image->code, size, HR_CODE_CUBIN, NULL, &recipe),
                         HR_ERROR_INVALID);
    for (int round = 0; round < 3000; round++) {
        char *damaged = hri_copy_bytes(image->code, image->size);
        for (int i = 0; i < 8; i++)
            damaged[random_below((uint32_t)image->size)] = (char)random_below(256);
        const hr_status status = hri_recipe_from_code(damaged, image->size, 0, NULL, &recipe);
        free(damaged);
        assert_true(status == HR_OK || status == HR_ERROR_INVALID);
        if (status == HR_OK) hri_release(recipe);
    }
}

static void links_are_cached_and_can_give_ptx(void **state) {
    (void)state;
    hri_recipe *input = recipe_of(REQUEST(simple.source, .kind = HR_CODE_LTOIR));
    const hr_link_options to_ptx = {sizeof to_ptx, HR_CODE_PTX, &(hr_option){"ftz", "true"}, 1};
    const hri_image *first = build_recipe(link_of(input, NULL, &to_ptx));
    const hri_image *second = build_recipe(link_of(input, NULL, &to_ptx));
    assert_true(!first->is_from_cache && second->is_from_cache);
    assert_contains(second->code, ".entry _Z1kPi");
    assert_signature(second, "k", "int*=pointer:int32");
    assert_false(build_recipe(link_of(input, NULL, NULL))->is_from_cache);
    hri_image *image = NULL;
    assert_int_equal(hri_recipe_build(link_of(recipe_of(&simple), NULL, &to_ptx), &target, &image),
                     HR_ERROR_INVALID);
}

static void a_launch_from_the_device_links_with_its_runtime(void **state) {
    (void)state;
    hri_recipe *input = recipe_of(
        REQUEST("__global__ void child() {} __global__ void parent() { child<<<1, 1>>>(); }",
                .options = {{"relocatable_device_code", "true"}}));
    assert_true(build_recipe(input)->needs_link);
    hri_toolkit toolkit;
    hri_path runtime;
    assert_ok(hri_toolkit_find(&gpu_target, HRI_TOOLKIT_LINKER, &toolkit));
    hri_toolkit_path(&toolkit, HRI_TOOLKIT_DEVICE_RUNTIME, &runtime);
    if (access(runtime.text, R_OK) != 0) {
        hri_image *none = NULL;
        assert_int_equal(hri_recipe_build(link_of(input, NULL, NULL), &gpu_target, &none),
                         HR_ERROR_COMPILE);
        assert_contains(hr_error_message(), "from CUDA 12.9 on");
        return;
    }
    const hri_image *image = build_recipe(link_of(input, NULL, NULL));
    assert_false(image->needs_link);
    assert_signature(image, "parent", "");
}

static void every_switch_and_boolean_is_a_flag_that_its_tool_knows(void **state) {
    (void)state;
    static const char *const newer[] = {"numba_debug",
                                        "device_float128",
                                        "incremental",
                                        "pch",
                                        "pch_verbose",
                                        "pch_messages",
                                        "instantiate_templates_in_pch"};
    hr_option compiling[64], linking[64];
    hr_compile_options compile = {sizeof compile, HR_CODE_LTOIR, compiling, 0, NULL, 0};
    hr_link_options link = {sizeof link, HR_CODE_PTX, linking, 0};
    for (size_t i = 0; i < hri_option_rule_count; i++) {
        const hri_option_rule *rule = &hri_option_rules[i];
        bool is_left_out = rule->type > HRI_OPTION_BOOLEAN || rule->refusal ||
                           strcmp(rule->name, "extensible_whole_program") == 0;
        for (size_t j = 0; j < HRI_COUNT(newer); j++)
            is_left_out |= strcmp(rule->name, newer[j]) == 0;
        if (is_left_out) continue;
        if (rule->nvrtc) compiling[compile.option_count++] = (hr_option){rule->name, "true"};
        if (rule->linker) linking[link.option_count++] = (hr_option){rule->name, "true"};
    }
    hri_recipe *recipe = NULL;
    assert_ok(hri_recipe_from_source(simple.source, &compile, &recipe));
    assert_signature(build_recipe(keep(recipe)), "k", "int*=pointer:int32");
    assert_contains(build_recipe(link_of(recipe, NULL, &link))->code, ".version");
    assert_contains(build(REQUEST(simple.source, .options = {{"ptxas_options", "-v"},
                                                             {"max_register_count", "32"},
                                                             {"split_compile", "1"}}))
                        ->log,
                    "registers");
}

static bool is_nvrtc_loaded(void) {
    hri_toolkit toolkit;
    hri_path path;
    if (hri_toolkit_find(&gpu_target, HRI_TOOLKIT_NVRTC, &toolkit) != HR_OK) return false;
    hri_toolkit_path(&toolkit, HRI_TOOLKIT_NVRTC, &path);
    return dlopen(path.text, RTLD_NOW | RTLD_NOLOAD);
}

static int load_from_cache(void) {
    hri_image *image = NULL;
    target = gpu_target;
    const bool is_hit = try_build(&simple, &image) == HR_OK && image->is_from_cache;
    hri_release(image);
    return !is_hit || is_nvrtc_loaded();
}

static void a_new_process_hits_the_cache_without_loading_nvrtc(void **state) {
    (void)state;
    build(&simple);
    assert_true(is_nvrtc_loaded());
    const pid_t child = fork();
    if (!child) _exit(execl("/proc/self/exe", "test", "from-cache", NULL));
    int outcome = 1;
    assert_int_equal(waitpid(child, &outcome, 0), child);
    assert_int_equal(outcome, 0);
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "from-cache") == 0) return load_from_cache();
    if (!choose_target(&gpu_target)) return SKIPPED;
    const struct CMUnitTest tests[] = {
        TEST(the_arch_is_the_options_or_else_the_devices),
        TEST(cudas_own_headers_need_no_set_up),
        TEST(its_output_is_refused_by_the_cpu_device),
        TEST(a_cubin_cut_anywhere_is_refused),
        TEST(links_are_cached_and_can_give_ptx),
        TEST(a_launch_from_the_device_links_with_its_runtime),
        TEST(every_switch_and_boolean_is_a_flag_that_its_tool_knows),
        TEST(a_new_process_hits_the_cache_without_loading_nvrtc),
    };
    int failures = cmocka_run_group_tests_name("nvrtc", tests, NULL, NULL);
    failures += run_signature_suite() + run_build_suite() + run_cache_suite();
    return failures != 0;
}
