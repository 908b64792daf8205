/* The CPU device's compiler. */
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compile/tools/search.h"
#include "support.h"

static const request simple = {.source = "__global__ void k(int) {}"};

/* Sets a variable, and gives its old value for `restore`. */
static char *replace(const char *name, const char *value) {
    const char *old = getenv(name);
    char *copy = hri_copy_string(old ? old : "");
    setenv(name, value, 1);
    return copy;
}

static void restore(const char *name, char *old) {
    setenv(name, old, 1);
    free(old);
}

static void write_program(const char *path, const char *script) {
    write_file(path, script);
    assert_int_equal(chmod(path, 0700), 0);
}

static void code_for_another_arch_is_ptx_for_sm_80(void **state) {
    (void)state;
    const hri_image *image = build(REQUEST(simple.source, .options = {{"arch", "sm_89"}}));
    assert_true(image->is_for_cpu && image->kind == HR_CODE_CUBIN);
    assert_contains(image->code, ".target sm_80");
    assert_contains(image->code, "default_program");
    assert_true(build_recipe(recipe_of_code(image->code, image->size, HR_CODE_PTX))->is_for_cpu);
}

static void an_option_that_would_do_nothing_is_refused(void **state) {
    (void)state;
    assert_contains(refusal(REQUEST("", .options = {{"diag_error", "177"}}), HR_ERROR_UNSUPPORTED),
                    "diag_error");
    build(REQUEST("", .options = {{"max_register_count", "32"}, {"lineinfo", "true"}}));
    const hr_link_options options = {sizeof options, 0, &(hr_option){"ftz", "true"}, 1};
    hri_image *image = NULL;
    assert_int_equal(hri_recipe_build(link_of(recipe_of(&simple), NULL, &options), &target, &image),
                     HR_ERROR_UNSUPPORTED);
}

static void a_launch_from_the_device_is_explained(void **state) {
    (void)state;
    assert_contains(
        refusal(REQUEST("__global__ void c() {} __global__ void k() { c<<<1, 1>>>(); }"),
                HR_ERROR_COMPILE),
        "no dynamic parallelism");
}

static void no_toolkit_or_host_header_is_in_reach(void **state) {
    (void)state;
    write_file("leak/leaked.h", "");
    char *old = replace("CPATH", "leak");
    build(REQUEST("#if __has_include(<leaked.h>) || __has_include(<cublas_v2.h>) ||"
                  "    __has_include(<unistd.h>) || __has_include(<iostream>)\n#error\n#endif"));
    restore("CPATH", old);
}

static void a_missing_compiler_says_what_to_install(void **state) {
    (void)state;
    char *path = replace("PATH", "bin"), *chosen = replace("HEADRACE_CLANG", "");
    char *environment = replace("VIRTUAL_ENV", "");
    assert_contains(refusal(&simple, HR_ERROR_UNAVAILABLE), "headrace[cpu]");
    write_program("bin/clang-15", "#!/bin/sh\necho 'error: unknown argument' >&2; exit 1\n");
    assert_contains(refusal(&simple, HR_ERROR_UNAVAILABLE), "bin/clang-15 is too old");
    setenv("HEADRACE_CLANG", "nowhere", 1);
    assert_contains(refusal(&simple, HR_ERROR_UNAVAILABLE), "HEADRACE_CLANG is `nowhere`");
    restore("VIRTUAL_ENV", environment);
    restore("PATH", path);
    restore("HEADRACE_CLANG", chosen);
}

/* A stand-in for the wheel's program, which counts its runs and calls the real compiler. */
static void zig_is_the_fallback_and_runs_once_then_never(void **state) {
    (void)state;
    hri_clang_program real = {0};
    assert_true(hri_find_clang(&real));
    hri_path script;
    hri_path_format(&script, "#!/bin/sh\necho $1 >>runs\n%s\nexec '%s' \"$@\"\n",
                    real.is_zig ? "" : "shift", real.path.text);
    assert_int_equal(mkdir("site", 0700), 0);
    write_program("site/ziglang/zig", script.text);
    write_program("bin/clang", "#!/bin/sh\necho 'error: unknown argument' >&2; exit 1\n");
    assert_ok(hr_add_search_path("site"));
    char *path = replace("PATH", "bin"), *chosen = replace("HEADRACE_CLANG", "");
    const request several = {
        .source = "namespace n { extern \"C\" __global__ void a(int) {} }\n"
                  "template <class T> __global__ void b(T) {} __global__ void max(float) {}",
        .names = {"b<int>"}};
    assert_signature(build(&several), "n::a", "int=scalar:int32");
    assert_true(build(&several)->is_from_cache);
    restore("PATH", path);
    restore("HEADRACE_CLANG", chosen);
    hri_text runs = {0};
    assert_true(hri_file_read_path("runs", 100, &runs, &(struct stat){0}));
    assert_string_equal(runs.data, "clang\n");
    hri_text_free(&runs);
}

static void a_program_that_ignores_its_children_can_compile(void **state) {
    (void)state;
    assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    assert_signature(build(&simple), "k", "int=scalar:int32");
    refusal(REQUEST("nonsense"), HR_ERROR_COMPILE);
    assert_true(signal(SIGCHLD, SIG_DFL) != SIG_ERR);
}

int main(void) {
    if (!choose_target(&cpu_target)) return SKIPPED;
    const struct CMUnitTest tests[] = {
        TEST(code_for_another_arch_is_ptx_for_sm_80),
        TEST(an_option_that_would_do_nothing_is_refused),
        TEST(a_launch_from_the_device_is_explained),
        TEST(no_toolkit_or_host_header_is_in_reach),
        TEST(a_missing_compiler_says_what_to_install),
        TEST(zig_is_the_fallback_and_runs_once_then_never),
        TEST(a_program_that_ignores_its_children_can_compile),
    };
    int failures = cmocka_run_group_tests_name("clang", tests, NULL, NULL);
    failures += run_signature_suite() + run_build_suite() + run_cache_suite();
    return failures != 0;
}
