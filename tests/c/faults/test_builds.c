/* Faults in a compile, in the cache and in loading, and a disk that is full. */
#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "injector.h"

enum { SKIPPED = 77 };

/* Stands in for clang, and runs it once for each source, as a sweep compiles hundreds of times. */
static const char replayer[] = "#!/bin/sh\n"
                               "for word; do case $word in -cuid=*) saved=$0$word;; esac; done\n"
                               "[ -s \"$saved\" ] || clang \"$@\" > \"$saved\" || exit\n"
                               "exec cat \"$saved\"\n";

static const char source[] = "__device__ int total;\n"
                             "__global__ void set(float, int n) { total = n; }\n";

static bool was_from_cache;

static void build_and_run(void) {
    hr_module *module;
    hr_kernel *kernel;
    hr_buffer *total;
    int value = 0;
    STEP(hr_compile(device, source, NULL, &module));
    was_from_cache = hr_module_is_from_cache(module);
    STEP(hr_module_get_kernel(module, "set", NULL, &kernel));
    STEP(hr_module_get_global(module, NULL, "total", &total));
    hr_module_release(module);
    /* A fault must not leave a kernel that has lost its signature, in the cache or elsewhere. */
    assert_string_equal(hr_kernel_signature(kernel), "set(float, int)");
    STEP(hr_launch(stream, kernel, HR_LAUNCH(.threads = HR_DIM(1), .shmem_size = 50000),
                   HR_ARGS(0, 42)));
    hr_kernel_release(kernel);
    STEP(hr_buffer_read(stream, &value, total, sizeof value));
    hr_buffer_release(total);
    assert_int_equal(value, 42);
}

static int remove_path(const char *path, const struct stat *facts, int kind, struct FTW *place) {
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(const char *path) {
    nftw(path, remove_path, 8, FTW_DEPTH | FTW_PHYS);
}

static void build_into_an_empty_cache(void) {
    remove_tree("cache");
    build_and_run();
}

static void a_compile_survives(void **state) {
    (void)state;
    sweep(FAULT_ALLOCATION, build_into_an_empty_cache, 100);
    sweep(FAULT_BACKEND, build_and_run, 10);
}

static void a_cache_hit_survives(void **state) {
    (void)state;
    sweep(FAULT_ALLOCATION, build_and_run, 30);
    assert_true(was_from_cache);
}

static int count_file(const char *path, const struct stat *facts, int kind) {
    (void)path, (void)facts;
    return kind == FTW_F;
}

static size_t room = SIZE_MAX;

/* The linker sends the library's writes here. Only the cache's go to a file that has a name. */
ssize_t __real_write(int file, const void *bytes, size_t size);
ssize_t __wrap_write(int file, const void *bytes, size_t size);
ssize_t __wrap_write(int file, const void *bytes, size_t size) {
    struct stat facts;
    if (room == SIZE_MAX || fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode) || !facts.st_nlink)
        return __real_write(file, bytes, size);
    if (size > room) size = room;
    room -= size;
    errno = ENOSPC;
    return size ? __real_write(file, bytes, size) : -1;
}

static void a_full_disk_leaves_no_file_and_stops_no_compile(void **state) {
    (void)state;
    for (size_t left = 0; left < 600; left += 199) {
        room = left;
        build_into_an_empty_cache();
        assert_int_equal(room, 0);
        room = SIZE_MAX;
        assert_int_equal(ftw("cache", count_file, 8), 0);
    }
    build_and_run();
    build_and_run();
    assert_true(was_from_cache);
}

int main(void) {
    char folder[] = "/tmp/headrace-faults-XXXXXX", program[64];
    /* NOLINTNEXTLINE(bugprone-command-processor): the replayer finds clang as a shell does */
    if (system("command -v clang > /dev/null") != 0) return SKIPPED;
    if (!mkdtemp(folder) || chdir(folder) != 0) return 1;
    snprintf(program, sizeof program, "%s/replay", folder);
    FILE *script = fopen(program, "w");
    if (!script) return 1;
    fputs(replayer, script);
    if (fclose(script) != 0 || chmod(program, 0700) != 0) return 1;
    /* Each variable costs a compile one more allocation, and so the sweep two more compiles. */
    char *path = getenv("PATH");
    if (!path || clearenv() != 0 || setenv("PATH", path, 1) != 0) return 1;
    setenv("HEADRACE_CLANG", program, 1);
    setenv("HEADRACE_CACHE_DIR", "cache", 1);
    const struct CMUnitTest tests[] = {TEST(a_compile_survives), TEST(a_cache_hit_survives),
                                       TEST(a_full_disk_leaves_no_file_and_stops_no_compile)};
    const int failures = RUN_WITH_FAULTS(tests);
    remove_tree(folder);
    return failures;
}
