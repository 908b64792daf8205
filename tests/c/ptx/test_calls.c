/* Branches, calls, and what the interpreter provides to be called. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "trial.h"

#define HEAP                                                  \
    ".extern .func (.param .b64 r) malloc(.param .b64 size);" \
    ".extern .func free(.param .b64 pointer);"

TEST(threads_meet_again_after_a_branch_wherever_its_arms_lie) {
    run((trial){.body = "and.b32 %r1, %t, 3; bra start;"
                        "after: activemask.b32 %r0; bra done;"
                        "cold: sub.u32 %r1, %r1, 1;"
                        "start: setp.eq.u32 %p0, %r1, 0; @%p0 bra after; bra cold; done:"});
    expect_results(64, UINT32_MAX);
}

TEST(threads_that_continue_a_loop_early_wait_for_the_lap_to_end) {
    run((trial){.body =
                    "mov.b32 %r1, 0; mov.b32 %r0, -1; and.b32 %r2, %t, 1;"
                    "lap: activemask.b32 %r3; and.b32 %r0, %r0, %r3; add.u32 %r1, %r1, 1;"
                    "setp.gt.u32 %p0, %r1, 3; @%p0 bra done;"
                    "setp.eq.u32 %p0, %r2, 0; @%p0 bra lap; add.u32 %r4, %r1, 1; bra lap; done:"});
    expect_results(64, UINT32_MAX);
}

TEST(an_indexed_branch_takes_each_thread_to_its_own_target) {
    run((trial){.body = "targets: .branchtargets zero, one, two; rem.u32 %r1, %t, 3;"
                        "brx.idx %r1, targets;"
                        "zero: add.u32 %r0, %r0, 1; one: add.u32 %r0, %r0, 1; two:"});
    expect_results(64, 2 - i % 3);
}

TEST(inner_scopes_have_their_own_registers_and_labels) {
    run((trial){.body =
                    "{ .reg .b32 %r0; .reg.pred p; mov.b32 %r0, 9; bra over; trap; over: }"
                    "{ .reg .pred p; setp.lt.u32 p, %t, 3; @!p bra over; mov.b32 %r0, 5; over: }"});
    expect_results(64, i < 3 ? 5 : 0);
}

static const char sum_down[] =
    ".func (.reg .b32 sum) sum_down(.reg .b32 n) { .local .u32 own; .reg .pred p; .reg .b32 m;"
    "st.local.u32 [own], n; mov.b32 sum, 0; setp.eq.u32 p, n, 0; @p ret;"
    "sub.u32 m, n, 1; call (sum), sum_down, (m);"
    "ld.local.u32 m, [own]; add.u32 sum, sum, m; add.u32 sum, sum, n; }";

TEST(each_level_of_recursion_has_its_own_registers_and_locals) {
    run((trial){.declarations = sum_down,
                .body = "call (%r0), sum_down, (%i);",
                .blocks = 2,
                .threads = 200});
    expect_results(400, i * (i + 1));
}

TEST(endless_recursion_is_a_fault) {
    expect_fault("stack overflow", .declarations = sum_down, .body = "call (%r0), sum_down, (-1);");
}

static const char two_functions[] =
    ".func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; }"
    ".func (.reg .b32 y) next(.reg .b32 x) { add.u32 y, x, 1; }"
    ".func (.reg .b32 y) successor(.reg .b32 x); .alias successor, next;"
    ".global .u64 functions[2] = {twice, successor};";

TEST(threads_call_through_their_own_pointers) {
    run((trial){.declarations = two_functions,
                .body = "shape: .callprototype (.reg .b32 _) _ (.reg .b32 _);"
                        "and.b32 %r1, %t, 1; mad.wide.u32 %d1, %r1, 8, functions;"
                        "ld.global.u64 %d1, [%d1]; call (%r0), %d1, (%t), shape;"
                        "call (%r0), successor, (%r0);"});
    expect_results(64, (i % 2 ? i + 1 : 2 * i) + 1);
}

TEST(a_call_through_a_wild_pointer_is_a_fault) {
    expect_fault("not a device function", .declarations = two_functions,
                 .body = "mov.b64 %d1, 0; call (%r0), %d1, (%t), shape;");
}

TEST(a_struct_passes_by_value_and_may_be_indexed) {
    run((trial){
        .declarations =
            ".func (.param .b32 r) pick(.param .align 4 .b8 s[12], .param .b32 which) {"
            ".reg .b32 x; .reg .b64 at; ld.param.u32 x, [which]; mad.wide.u32 at, x, 2, s;"
            "ld.local.u16 x, [at]; st.param.b32 [r], x; }",
        .body = "{ .param .align 4 .b8 s[12]; .param .b32 which, r; rem.u32 %r1, %t, 6;"
                "st.param.v2.b16 [s], {0, 10}; st.param.b32 [s+8], 0x00320028;"
                "st.param.b16 [s+6], 30; st.param.b8 [s+4], 20; st.param.b8 [s+5], 0;"
                "st.param.b32 [which], %r1; call (r), pick, (s, which); ld.param.b32 %r0, [r]; }"});
    expect_results(64, i % 6 * 10);
}

typedef struct printed {
    char text[256];
} printed;

static printed print(const char *format, const void *arguments, size_t size, hr_status status) {
    FILE *capture = tmpfile();
    const int saved = dup(STDOUT_FILENO);
    printed out = {{0}};
    if (!capture || saved < 0) abort();
    fflush(stdout);
    dup2(fileno(capture), STDOUT_FILENO);
    const hr_status got = attempt((trial){
        .declarations = ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);",
        .body = "call (%r0), vprintf, (%a, %b);",
        .threads = 2,
        .a = {(void *)format, strlen(format) + 1, true},
        .b = {(void *)arguments, size, true}});
    dup2(saved, STDOUT_FILENO);
    close(saved);
    assert_true(pread(fileno(capture), out.text, sizeof out.text - 1, 0) >= 0);
    fclose(capture);
    assert_int_equal(got, status);
    return out;
}

TEST(printf_formats_each_threads_arguments) {
    static const char format[] = "%-4d|%+.2f|%hhu|%llx|%*c|%.2s|%%|%n\n";
    const struct {
        int whole;
        double real;
        int small;
        long long large;
        int width, letter;
        const char *string;
    } arguments = {-7, 1.005, 257, 0x123456789, 3, 'z', format};
    assert_string_equal(print(format, &arguments, sizeof arguments, HR_OK).text,
                        "-7  |+1.00|1|123456789|  z|%-|%|%n\n-7  |+1.00|1|123456789|  z|%-|%|%n\n");
    expect_results(2, 7);
}

TEST(printf_checks_what_it_reads) {
    const uint64_t wild = 8;
    assert_string_equal(print("%s", &wild, sizeof wild, HR_ERROR_DEVICE).text, "");
    expect_message("out-of-bounds read of 1 byte at address 0x8");
}

TEST(a_failed_assertion_gives_its_text) {
    expect_fault("thread (3, 0, 0): the assertion `x` failed (f:12)",
                 .declarations = ".extern .func __assertfail(.param .b64 a, .param .b64 b, "
                                 ".param .b32 c, .param .b64 d, .param .b64 e);"
                                 ".global .b8 text[2] = {120}, file[] = {102, 0};",
                 .body = "setp.eq.u32 %p0, %t, 3; @%p0 call __assertfail, (text, file, 12, 0, 1);");
    expect_fault("trap", .body = "trap;");
}

static hr_status add_to_total(void *total, uint64_t handle, uint32_t value) {
    if (!handle) return hri_fail(HR_ERROR_INVALID, "no such handle");
    *(uint64_t *)total += handle * value;
    return HR_OK;
}

static hr_status subtract(void *context, uint64_t graph, uint64_t stream, uint32_t *result) {
    (void)context;
    *result = (uint32_t)(graph - stream);
    return HR_OK;
}

TEST(calls_to_graphs_go_to_the_launchs_hooks) {
    const char *functions =
        ".extern .func cudaGraphSetConditional(.param .b64 h, .param .b32 v);"
        ".extern .func (.param .b32 r) cudaGraphLaunch(.param .b64 g, .param .b64 s);";
    uint64_t total = 0;
    const hri_ptx_launch hooks = {
        .set_condition = add_to_total, .launch_graph = subtract, .graph_context = &total};
    run((trial){
        .declarations = functions,
        .launch = hooks,
        .body = "call cudaGraphSetConditional, (2, %t); call (%r0), cudaGraphLaunch, (100, %t);"});
    assert_int_equal(total, 63 * 64);
    expect_results(64, 100 - i);
    expect_fault("cudaGraphSetConditional: no such handle", .declarations = functions,
                 .launch = hooks, .body = "call cudaGraphSetConditional, (0, 1);");
    expect_fault("only be called by a kernel in a graph", .declarations = functions,
                 .body = "call (%r0), cudaGraphLaunch, (1, 1);");
}

TEST(memory_from_malloc_outlives_the_kernel) {
    static uint64_t pointers[64];
    run((trial){.declarations = HEAP,
                .a = ARRAY(pointers),
                .body = "call (%d1), malloc, (40); st.u32 [%d1+36], %t;"
                        "mad.wide.u32 %d2, %t, 8, %a; st.u64 [%d2], %d1;"});
    run((trial){.declarations = HEAP,
                .a = ARRAY(pointers),
                .body = "mad.wide.u32 %d2, %t, 8, %a; ld.u64 %d1, [%d2]; ld.u32 %r0, [%d1+36];"
                        "call free, (%d1); call free, (0);"});
    expect_results(64, i);
}

TEST(freed_memory_is_used_again_and_too_much_gives_null) {
    run((trial){
        .declarations = HEAP,
        .threads = 1,
        .body = "again: call (%d1), malloc, (10000000); st.u8 [%d1], 1; call free, (%d1);"
                "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 50; @%p0 bra again;"
                "call (%d1), malloc, (0x100000000); cvt.u32.u64 %r1, %d1; add.u32 %r0, %r0, %r1;"});
    expect_results(1, 50);
}

TEST(misuse_of_the_heap_is_a_fault) {
    expect_fault("byte 40 of an allocation from malloc, which has 40 bytes", .declarations = HEAP,
                 .body = "call (%d1), malloc, (40); st.u32 [%d1+40], 1;");
    expect_fault(
        "use after free", .declarations = HEAP,
        .body = "call (%d1), malloc, (40); st.u32 [%d1], 1; call free, (%d1); ld.u32 %r0, [%d1];");
    expect_fault("already been freed", .declarations = HEAP,
                 .body = "call (%d1), malloc, (40); call free, (%d1); call free, (%d1);");
    expect_fault("did not come from malloc", .declarations = HEAP, .body = "call free, (%out);");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(threads_meet_again_after_a_branch_wherever_its_arms_lie),
        cmocka_unit_test(threads_that_continue_a_loop_early_wait_for_the_lap_to_end),
        cmocka_unit_test(an_indexed_branch_takes_each_thread_to_its_own_target),
        cmocka_unit_test(inner_scopes_have_their_own_registers_and_labels),
        cmocka_unit_test(each_level_of_recursion_has_its_own_registers_and_locals),
        cmocka_unit_test(endless_recursion_is_a_fault),
        cmocka_unit_test(threads_call_through_their_own_pointers),
        cmocka_unit_test(a_call_through_a_wild_pointer_is_a_fault),
        cmocka_unit_test(a_struct_passes_by_value_and_may_be_indexed),
        cmocka_unit_test(printf_formats_each_threads_arguments),
        cmocka_unit_test(printf_checks_what_it_reads),
        cmocka_unit_test(a_failed_assertion_gives_its_text),
        cmocka_unit_test(calls_to_graphs_go_to_the_launchs_hooks),
        cmocka_unit_test(memory_from_malloc_outlives_the_kernel),
        cmocka_unit_test(freed_memory_is_used_again_and_too_much_gives_null),
        cmocka_unit_test(misuse_of_the_heap_is_a_fault),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
