/* The optional checks on shared memory. */
#include "trial.h"

#define WRITE_OWN "st.shared.u32 [%d1], %i;"
#define READ_PARTNER(distance) \
    "xor.b32 %r1, %t, " #distance "; mad.wide.u32 %d2, %r1, 4, s; ld.shared.u32 %r0, [%d2];"
#define CHECKED(lines)                                                                       \
    .declarations = ".shared .align 16 .u32 s[64];", .launch.is_checked = true, .blocks = 3, \
    .body = "mad.wide.u32 %d1, %t, 4, s;" lines

TEST(a_missing_barrier_is_reported_with_both_threads) {
    expect_fault(
        "thread (0, 0, 0): race on shared memory: this thread reads byte 128 of the shared "
        "variable `s`, which thread (32, 0, 0) wrote, with no __syncthreads() between",
        CHECKED(WRITE_OWN READ_PARTNER(32)));
    expect_fault("which thread (32, 0, 0) read",
                 CHECKED(WRITE_OWN "bar.sync 0;" READ_PARTNER(32) "st.shared.u32 [%d1], 999;"));
    expect_fault("which thread (0, 0, 0) wrote", CHECKED("st.shared.u32 [s], %t;"));
    expect_fault("or __syncwarp()", CHECKED(WRITE_OWN READ_PARTNER(1)));
}

TEST(a_warps_barrier_orders_only_the_lanes_in_its_mask) {
    run((trial){CHECKED(WRITE_OWN "bar.warp.sync -1;" READ_PARTNER(1))});
    expect_results(192, i ^ 1);
    run((trial){CHECKED(WRITE_OWN "shfl.sync.idx.b32 %r2, %t, 0, 31, -1;" READ_PARTNER(16))});
    expect_fault("race", CHECKED(WRITE_OWN "bar.warp.sync -1;" READ_PARTNER(32)));
#define BY_HALVES "and.b32 %r2, %t, 16; shl.b32 %r2, 0xffff, %r2; bar.warp.sync %r2;"
    run((trial){CHECKED(WRITE_OWN BY_HALVES READ_PARTNER(8))});
    expect_fault("race", CHECKED(WRITE_OWN BY_HALVES READ_PARTNER(16)));
}

TEST(order_passes_along_a_chain_of_barriers) {
    run((trial){CHECKED(WRITE_OWN BY_HALVES "and.b32 %r2, %t, 1; shl.b32 %r2, 0x55555555, %r2;"
                                            "bar.warp.sync %r2;" READ_PARTNER(17))});
    expect_results(192, i ^ 17);
}

TEST(atomics_volatiles_locks_and_equal_stores_are_no_race) {
    run((trial){CHECKED("st.shared.u32 [s], 0; bar.sync 0; atom.shared.add.u32 %r0, [s], 1;")});
    run((trial){CHECKED("st.volatile.shared.u32 [%d1], %t; ld.volatile.shared.u32 %r0, [s];")});
    run((trial){CHECKED(
        "st.shared.v2.u32 [s], {0, 0}; bar.sync 0;"
        "spin: atom.shared.cas.b32 %r1, [s], 0, 1; setp.ne.u32 %p0, %r1, 0; @%p0 bra spin;"
        "ld.shared.u32 %r1, [s+4]; add.u32 %r1, %r1, 1; st.shared.u32 [s+4], %r1;"
        "membar.cta; atom.shared.exch.b32 %r1, [s], 0; bar.sync 0; ld.shared.u32 %r0, [s+4];")});
    expect_results(192, 64);
}

TEST(a_read_of_what_nothing_wrote_is_reported) {
    expect_fault("nothing wrote: byte 0 of the shared variable `s`", CHECKED(READ_PARTNER(0)));
    expect_fault("nothing wrote", CHECKED("red.shared.add.u32 [s], 1;"));
    expect_fault("block (2, 0, 0), thread (0, 0, 0): read of shared memory that nothing wrote",
                 CHECKED("setp.lt.u32 %p0, %ctaid.x, 2; @%p0 " WRITE_OWN READ_PARTNER(0)));
}

TEST(cub_may_read_what_it_will_ignore) {
    assert_ok(attempt(
        (trial){CHECKED("\n.loc 1 1 1\n" READ_PARTNER(0)),
                .other_units = ".file 1 \"/headrace/cccl/cub/block/block_merge_sort.cuh\""}));
}

TEST(a_vector_may_take_in_padding) {
    run((trial){CHECKED(
        "st.shared.u32 [s+4], 3; bar.sync 0; ld.shared.v4.u32 {%r1, %r0, %r2, %r3}, [s];")});
    expect_results(192, 3);
}

TEST(the_checks_are_off_unless_asked_for) {
    run((trial){.declarations = ".shared .u32 s[64];",
                .body = "mad.wide.u32 %d1, %t, 4, s;" WRITE_OWN READ_PARTNER(1)});
    expect_results(64, i ^ 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_barrier_is_reported_with_both_threads),
        cmocka_unit_test(a_warps_barrier_orders_only_the_lanes_in_its_mask),
        cmocka_unit_test(order_passes_along_a_chain_of_barriers),
        cmocka_unit_test(atomics_volatiles_locks_and_equal_stores_are_no_race),
        cmocka_unit_test(a_read_of_what_nothing_wrote_is_reported),
        cmocka_unit_test(cub_may_read_what_it_will_ignore),
        cmocka_unit_test(a_vector_may_take_in_padding),
        cmocka_unit_test(the_checks_are_off_unless_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
