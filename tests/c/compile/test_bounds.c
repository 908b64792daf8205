/* The pass that bounds a GPU's accesses. It is applied here to clang's PTX, which the interpreter
 * then runs with no bounds of its own. */
#include "backend/cpu/ptx/ptx.h"
#include "compile/image/bounds.h"
#include "support.h"

enum { LENGTH = 40, PARAMETERS = 4 };

/* The arrays `a`, `b` and `c` lie one after another, between two margins. */
static _Alignas(16) int memory[5][LENGTH];
static const char *gap;

/* Runs `body` in 32 threads, and gives the report; or "". */
static const char *run(const char *body, int n) {
    hri_text source = {0};
    hri_text_format(
        &source, "__global__ void k(int *a, int *b, int *c, int n) {\nint t = threadIdx.x;\n%s }",
        body);
    hri_image *image =
        build(REQUEST(source.data, .options = {{"name", "k.cu"}, {"no_cache", "true"}}));
    hri_text_free(&source);
    const char *name = kernel(image, "k")->lowered_name;
    assert_ok(hri_bounds_rewrite(image, "/headrace"));
    gap = hri_bounds_gap(image, name);

    hri_ptx_module *module;
    hri_ptx_launch launch = {
        .grid = {1, 1, 1}, .block = {32, 1, 1}, .dynamic_shared_size = 64, .is_opaque = true};
    assert_ok(hri_ptx_load(image->code, image->size, &module));
    assert_ok(hri_ptx_find_kernel(module, name, &launch.kernel));
    hri_bounds_report report = {0};
    uintptr_t words[PARAMETERS + 3 + 2 * PARAMETERS] = {
        [3] = (uintptr_t)n, (uintptr_t)&report, (uintptr_t)image->log, (uintptr_t)"k"};
    for (size_t i = 0; i < 3; i++) {
        words[i] = words[PARAMETERS + 3 + 2 * i] = (uintptr_t)memory[i + 1];
        words[PARAMETERS + 4 + 2 * i] = (uintptr_t)memory[i + 2];
    }
    for (int i = 0; i < 5 * LENGTH; i++)
        memory[i / LENGTH][i % LENGTH] = i;
    launch.parameters = words;
    assert_ok(hri_ptx_run(&launch));
    hri_ptx_unload(module);
    for (int i = 0; i < LENGTH; i++)
        assert_true(memory[0][i] == i && memory[4][i] == 4 * LENGTH + i);
    if (report.state != HRI_REPORT_READY) return "";
    hri_bounds_tell(&report);
    return hr_error_message();
}

static void an_overrun_is_skipped_and_reported(void **state) {
    (void)state;
    assert_string_equal(run("a[t + n] = -1;", 8), "");
    assert_string_equal(run("a[t + n] = -1;", 9),
                        "kernel `k` at k.cu:3, block (0, 0, 0), thread (31, 0, 0): out-of-bounds "
                        "write of 4 bytes at byte 160 of argument 1, which has 160 bytes");
    assert_true(memory[1][LENGTH - 1] == -1 && memory[2][0] == 2 * LENGTH && !gap);
    assert_contains(run("a[t] = b[t - n];", 1), "read of 4 bytes at byte -4 of argument 2");
    assert_true(memory[1][0] == 0 && memory[1][1] == 2 * LENGTH);
    assert_contains(run("atomicAdd(c + t * n, 1);", 2),
                    "atomic update of 4 bytes at byte 160 of argument 3");
}

static void the_report_names_the_bad_one_of_neighbouring_accesses(void **state) {
    (void)state;
    const char *const stencil =
        "const int *p = b + t + n; int sum = p[-1];\nsum += p[0];\nsum += p[2];\na[t] = sum;";
    assert_string_equal(run(stencil, 6), "");
    assert_contains(run(stencil, 7), "k.cu:5, block (0, 0, 0), thread (31, 0, 0)");
    assert_contains(run(stencil, 0), "k.cu:3, block (0, 0, 0), thread (0, 0, 0)");
}

static void a_misaligned_vector_is_skipped(void **state) {
    (void)state;
    const char *const copy = "int4 v = *(int4 *)(b + n); *a = v.x + v.y + v.z + v.w;";
    assert_string_equal(run(copy, 4), "");
    assert_contains(run(copy, 2), "misaligned read of 16 bytes at byte 8 of argument 2");
}

static void a_pointer_that_is_chosen_keeps_its_own_bounds(void **state) {
    (void)state;
    const char *const swaps =
        "for (int i = 0; i < n; i++) { a[t + 3 * i] = b[t]; int *old = a; a = b; b = old; }";
    assert_string_equal(run(swaps, 3), "");
    assert_contains(run(swaps, 4), "byte 160 of argument 2");
    assert_contains(run("(t & 1 ? a : c)[t + n] = 0;", 9), "byte 160 of argument 1");
    assert_null(gap);
    assert_string_equal(run("a[b - a + n] = 0;", 0), "");
}

static void variables_have_bounds(void **state) {
    (void)state;
    const char *const tile =
        "__shared__ int s[32], r[32]; s[t] = r[t] = t; __syncthreads(); a[t] = s[t + n] + r[t];";
    assert_string_equal(run(tile, 0), "");
    assert_int_equal(memory[1][5], 10);
    assert_contains(run(tile, 1), "byte 128 of the shared variable `s`, which has 128 bytes");
    assert_contains(run("extern __shared__ int s[]; s[t] = n;", 0),
                    "byte 64 of dynamic shared memory");
    assert_contains(
        run("int own[8]; for (int i = 0; i < n; i++) own[i] = b[i]; a[t] = own[t % 8];", 9),
        "byte 32 of local memory");
}

static void what_is_not_checked_is_listed(void **state) {
    (void)state;
    assert_string_equal(run("if (n) (*(int **)b)[t] = 0;", 0), "");
    assert_contains(gap, " at k.cu:3");
    assert_contains(run("(n > 99 ? *(int **)b : a)[t + n] = 0;", 9), "byte 160 of argument 1");
    assert_non_null(gap);
}

int main(void) {
    if (!choose_target(&cpu_target)) return SKIPPED;
    const struct CMUnitTest tests[] = {
        TEST(an_overrun_is_skipped_and_reported),
        TEST(the_report_names_the_bad_one_of_neighbouring_accesses),
        TEST(a_misaligned_vector_is_skipped),
        TEST(a_pointer_that_is_chosen_keeps_its_own_bounds),
        TEST(variables_have_bounds),
        TEST(what_is_not_checked_is_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
