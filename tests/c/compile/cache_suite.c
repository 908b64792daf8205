/* The disk cache, in front of either compiler. */
#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "support.h"

static const request plain = {
    .source = "template <class T> __global__ void k(T *x) { *x = 1 / 0; }", .names = {"k<int>"}};

static size_t count_entries(void) {
    glob_t found = {0};
    glob("cache/*/*", 0, NULL, &found);
    size_t count = 0;
    for (size_t i = 0; i < found.gl_pathc; i++)
        count += !strchr(found.gl_pathv[i], '.');
    globfree(&found);
    return count;
}

static void a_hit_gives_all_that_the_compile_gave(void **state) {
    (void)state;
    const hri_image *first = build(&plain), *second = build(&plain);
    assert_true(!first->is_from_cache && second->is_from_cache);
    assert_int_equal(second->size, first->size);
    assert_memory_equal(second->code, first->code, first->size);
    assert_contains(second->log, "division by zero");
    assert_signature(second, "k<int>", "int*=pointer:int32");

    assert_false(build(REQUEST(plain.source, .names = {"k<long>"}))->is_from_cache);
    assert_false(
        build(REQUEST(plain.source, .names = {"k<int>"}, .kind = HR_CODE_PTX))->is_from_cache);
    assert_false(build(REQUEST(plain.source, .options = {{"ftz", "true"}}, .names = {"k<int>"}))
                     ->is_from_cache);
}

static void a_changed_or_shadowing_header_is_noticed(void **state) {
    (void)state;
    const request asked = {.source = "#include <outer.h>\n__global__ void k(T) {}",
                           .options = {{"include_path", "early"}, {"include_path", "late"}}};
    write_file("late/outer.h", "#include \"../late/inner.h\"\n");
    write_file("late/inner.h", "#if __has_include(<extra/t.h>)\ntypedef char T;\n#else\n"
                               "#include <type.h>\n#endif\n");
    write_file("late/type.h", "typedef long T;");
    assert_signature(build(&asked), "k", "long=scalar:int64");
    assert_true(build(&asked)->is_from_cache);
    write_file("late/type.h", "typedef bool T;");
    assert_signature(build(&asked), "k", "bool=scalar:bool");
    write_file("late/type.h", "typedef bool T;");
    assert_true(build(&asked)->is_from_cache);
    write_file("early/type.h", "typedef int T;");
    assert_signature(build(&asked), "k", "int=scalar:int32");
    write_file("early/extra/t.h", "");
    assert_signature(build(&asked), "k", "char=scalar:int8");
    assert_int_equal(remove("late/outer.h"), 0);
    refusal(&asked, HR_ERROR_COMPILE);
}

static void what_cannot_be_replayed_is_not_cached(void **state) {
    (void)state;
    write_file("named.h", "");
    refusal(REQUEST("nonsense"), HR_ERROR_COMPILE);
    build(REQUEST("__device__ char built[] = __TIME__;"));
    build(REQUEST("#include NAME\n", .options = {{"define_macro", "NAME=\"named.h\""}}));
    build(REQUEST("", .options = {{"no_cache", "true"}}));
    assert_int_equal(count_entries(), 0);
}

static void an_unusable_folder_does_not_stop_a_compile(void **state) {
    (void)state;
    write_file("cache", "a plain file");
    assert_false(build(&plain)->is_from_cache);
    setenv("HEADRACE_CACHE_DIR", "/proc/self", 1); /* read-only, even for root */
    assert_false(build(&plain)->is_from_cache);
    unsetenv("HEADRACE_CACHE_DIR");
    unsetenv("XDG_CACHE_HOME");
    unsetenv("HOME");
    assert_false(build(&plain)->is_from_cache);
    setenv("HOME", "home", 1);
    assert_false(build(&plain)->is_from_cache);
    assert_true(build(&plain)->is_from_cache);
    assert_int_equal(access("home/.cache/headrace", F_OK), 0);
    unsetenv("HOME");
}

static void racing_and_killed_processes_leave_one_good_entry(void **state) {
    (void)state;
    pid_t children[32];
    for (size_t i = 0; i < HRI_COUNT(children); i++) {
        children[i] = fork();
        assert_true(children[i] >= 0);
        if (children[i]) continue;
        hri_image *image = NULL;
        _exit(try_build(&plain, &image) != HR_OK || !image->symbols[0].signature);
    }
    for (size_t i = 0; i < HRI_COUNT(children); i += 2) {
        hri_sleep(random_below(40) * HRI_MILLISECOND);
        kill(children[i], SIGKILL);
    }
    for (size_t i = 0; i < HRI_COUNT(children); i++) {
        int outcome = 0;
        assert_int_equal(waitpid(children[i], &outcome, 0), children[i]);
        assert_true(outcome == 0 || (i % 2 == 0 && WIFSIGNALED(outcome)));
    }
    assert_int_equal(count_entries(), 1);
    assert_true(build(&plain)->is_from_cache);
}

int run_cache_suite(void) {
    const struct CMUnitTest tests[] = {
        TEST(a_hit_gives_all_that_the_compile_gave),
        TEST(a_changed_or_shadowing_header_is_noticed),
        TEST(what_cannot_be_replayed_is_not_cached),
        TEST(an_unusable_folder_does_not_stop_a_compile),
        TEST(racing_and_killed_processes_leave_one_good_entry),
    };
    return cmocka_run_group_tests_name("cache", tests, NULL, NULL);
}
