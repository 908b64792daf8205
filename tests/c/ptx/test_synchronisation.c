/* Warp operations, barriers, and threads that wait for each other through memory. */
#include "trial.h"

#define IF_BELOW(bound) "setp.lt.u32 %p0, %t, " #bound ";"
#define SLOTS ".shared .u32 s[1024];"
#define OWN_SLOT "mad.wide.u32 %d1, %t, 4, s;"

static void check_shuffles(void) {
    run((trial){.body = "shfl.sync.down.b32 %r0, %t, 3, 31, -1;", .threads = 256});
    expect_results(256, i % 32 < 29 ? i + 3 : i);
    run((trial){.body = "shfl.sync.up.b32 %r0|%p0, %t, 2, 0x1800, -1; @!%p0 mov.b32 %r0, 999;"});
    expect_results(64, i % 8 >= 2 ? i - 2 : 999);
    run((trial){.body = "mov.b32 %r0, %t; shfl.sync.bfly.b32 %r0, %r0, 5, 31, -1;"});
    expect_results(64, i ^ 5);
    run((trial){.body = "div.u32 %r1, %t, 3; shfl.sync.idx.b32 %r0, %t, %r1, 0x101f, -1;"});
    expect_results(64, i / 16 * 16 + i / 3 % 16);
    run((trial){.body = "shfl.sync.down.b32 %r0, %t, 1, 31, -1;", .threads = 40});
    expect_results(39, i == 31 ? i : i + 1);
}

TEST(shuffles_read_within_their_segments) {
    for_each_vector_width(check_shuffles);
}

TEST(votes_matches_and_reductions_cover_their_mask) {
    run((trial){.body = IF_BELOW(35) "vote.sync.ballot.b32 %r0, !%p0, -1;", .threads = 40});
    expect_results(40, i < 32 ? 0 : 0xf8);
    run((trial){
        .body = IF_BELOW(
            35) "vote.sync.all.pred %p1, %p0, -1; vote.sync.any.pred %p2, %p0, -1;"
                "vote.sync.uni.pred %p3, %p0, -1;"
                "@%p1 add.u32 %r0, %r0, 1; @%p2 add.u32 %r0, %r0, 2; @%p3 add.u32 %r0, %r0, 4;",
        .threads = 96});
    expect_results(96, i < 32 ? 7 : i < 64 ? 2 : 4);
    run((trial){.body =
                    "and.b32 %r1, %t, 3; mov.b64 %d1, {0, %r1}; match.any.sync.b64 %r0, %d1, -1;"});
    expect_results(64, 0x11111111u << i % 4);
    run((trial){.body = "div.u32 %r1, %t, 40; match.all.sync.b32 %r0|%p0, %r1, -1; @!%p0 add.u32 "
                        "%r0, %r0, 5;"});
    expect_results(64, i < 32 ? UINT32_MAX : 5);
    run((trial){
        .body = "and.b32 %r1, %t, 16; shl.b32 %r1, 0xffff, %r1; redux.sync.add.u32 %r0, %t, %r1;"});
    expect_results(64, i / 16 * 256 + 120);
    run((trial){.body = "sub.u32 %r1, %t, 5; redux.sync.min.s32 %r0, %r1, -1;"});
    expect_results(64, i / 32 * 32 - 5);
}

TEST(a_warp_operation_waits_for_lanes_at_another_instruction) {
    run((trial){.body = "and.b32 %r1, %t, 1; setp.eq.u32 %p0, %r1, 0; @%p0 bra even;"
                        "add.u32 %r2, %t, 100; shfl.sync.bfly.b32 %r0, %r2, 1, 31, -1; bra done;"
                        "even: shfl.sync.bfly.b32 %r3, %t, 1, 31, -1; mov.b32 %r0, %r3; done:"});
    expect_results(64, (i ^ 1) + (i % 2 ? 0 : 100));
}

TEST(threads_that_have_exited_are_not_waited_for) {
    run((trial){.body = IF_BELOW(40) "@%p0 bra stay; st.u32 [%out], 7; ret;"
                                     "stay: vote.sync.ballot.b32 %r0, %p0, -1; bar.sync 0;",
                .threads = 128});
    expect_results(128, i < 32 ? UINT32_MAX : i < 40 ? 0xff : 7);
    run((trial){
        .body = IF_BELOW(
            40) "@!%p0 bra leave; vote.sync.ballot.b32 %r0, %p0, -1;"
                "bar.red.popc.u32 %r0, 0, %p0; bra done; leave: st.u32 [%out], 7; ret; done:",
        .threads = 128});
    expect_results(128, i < 40 ? 40 : 7);
}

TEST(barriers_reduce_over_the_block) {
    run((trial){.body = IF_BELOW(70) "bar.red.popc.u32 %r0, 0, %p0; bar.red.and.pred %p1, 0, %p0;"
                                     "barrier.red.or.pred %p2, 0, !%p0;"
                                     "@%p1 add.u32 %r0, %r0, 1000; @%p2 add.u32 %r0, %r0, 100;",
                .threads = 100});
    expect_results(100, 170);
}

TEST(a_barrier_that_is_not_aligned_may_be_reached_at_two_places) {
    run((trial){.declarations = SLOTS,
                .launch.is_checked = true,
                .body = OWN_SLOT IF_BELOW(
                    10) "@%p0 bra low; st.shared.u32 [%d1], %t; barrier.sync 0; bra done;"
                        "low: barrier.sync 0; ld.shared.u32 %r0, [%d1+40]; done:"});
    expect_results(64, i < 10 ? i + 10 : 0);
}

TEST(named_barriers_let_one_warp_feed_another) {
    run((trial){
        .declarations = SLOTS,
        .threads = 96,
        .launch.is_checked = true,
        .body = OWN_SLOT
        "mov.b32 %r1, 0; setp.ge.u32 %p0, %t, 64; @%p0 ret;"
        "lap: add.u32 %r1, %r1, 1;" IF_BELOW(
            32) "@%p0 bra consume;"
                "st.shared.u32 [%d1], %r1; bar.arrive 1, 64; bar.sync 2, 64; bra next;"
                "consume: bar.sync 1, 64; ld.shared.u32 %r2, [%d1+128]; add.u32 %r0, %r0, %r2;"
                "bar.arrive 2, 64; next: setp.lt.u32 %p1, %r1, 4; @%p1 bra lap;"});
    expect_results(96, i < 32 ? 10 : 0);
}

TEST(a_barrier_that_not_all_threads_reach_is_a_fault) {
    expect_fault(
        "thread (16, 0, 0): a barrier that not all threads can reach: this thread went around",
        .body = IF_BELOW(16) "@%p0 bar.sync 0;");
    expect_fault("waits at another one", .body = IF_BELOW(32) "@%p0 bar.sync 0; bar.sync 0;");
    expect_fault(
        "went around",
        .body = "lap: bar.sync 0; add.u32 %r0, %r0, 16; setp.lt.u32 %p0, %r0, %t; @%p0 bra lap;");
    expect_fault("no other thread is left", .body = "bar.sync 1, 128;");
    expect_fault("there is no barrier 16", .body = "bar.sync 16;");
    expect_fault("not all threads of its mask can reach: thread (16, 0, 0) waits elsewhere",
                 .body = IF_BELOW(16) "@%p0 shfl.sync.idx.b32 %r0, %t, 0, 31, -1; bar.sync 0;");
}

TEST(a_thread_may_store_and_return_from_a_loop_that_has_a_barrier) {
    run((trial){
        .body = "lap: bar.sync 0; add.u32 %r0, %r0, 1; setp.gt.u32 %p0, %r0, %t; @%p0 bra leave;"
                "setp.lt.u32 %p0, %r0, 9; @%p0 bra lap; bra done; leave: st.u32 [%out], 77; ret; "
                "done:"});
    expect_results(64, i < 9 ? 77 : 9);
}

TEST(an_early_return_whose_store_the_compiler_merged_is_no_fault) {
    run((trial){.body =
                    ".loc 1 5 0\n" IF_BELOW(16) "@%p0 bar.red.popc.u32 %r0, 0, %p0;\n.loc 1 0 3"});
    expect_results(64, i < 16 ? 16 : 0);
    assert_ok(attempt((trial){.body = IF_BELOW(16) "@%p0 bar.sync 0;\n.loc 1 5 0"}));
}

TEST(a_lock_passes_among_the_threads_of_a_grid) {
    static uint32_t words[2];
    run((trial){.a = ARRAY(words),
                .blocks = 4,
                .threads = 100,
                .body = "spin: atom.acquire.gpu.cas.b32 %r1, [%a], 0, 1; setp.ne.u32 %p0, %r1, 0; "
                        "@%p0 bra spin;"
                        "ld.u32 %r1, [%a+4]; add.u32 %r1, %r1, 1; st.u32 [%a+4], %r1;"
                        "st.release.gpu.u32 [%a], 0;"});
    assert_int_equal(words[1], 400);
}

TEST(atomics_give_each_thread_its_own_turn) {
    static uint32_t counter[1];
    static bool is_taken[RESULTS];
    run((trial){.a = ARRAY(counter), .blocks = RESULTS / 64, .body = "atom.add.u32 %r0, [%a], 1;"});
    for (int i = 0; i < RESULTS; i++) {
        assert_true(results[i] < RESULTS && !is_taken[results[i]]);
        is_taken[results[i] % RESULTS] = true;
    }
}

TEST(atomics_that_end_their_blocks_all_take_effect) {
    static uint32_t totals[3];
    run((trial){
        .a = ARRAY(totals), .blocks = 999, .threads = 100, .body = "red.add.u32 [%a], %t; ret;"});
    assert_int_equal(totals[0], 999 * 4950);
    run((trial){.a = ARRAY(totals),
                .blocks = 999,
                .threads = 3,
                .body = "div.u32 %r1, %ctaid.x, 500; mad.wide.u32 %d1, %r1, 4, %a; red.add.u32 "
                        "[%d1+4], 1; ret;"});
    assert_int_equal(totals[1], 1500);
    assert_int_equal(totals[2], 1497);
}

TEST(a_block_may_wait_for_one_that_has_not_begun) {
    static uint32_t counter[1];
    run((trial){.a = ARRAY(counter),
                .blocks = 12,
                .threads = 32,
                .body = "red.add.u32 [%a], 1; spin: ld.volatile.u32 %r0, [%a];"
                        "setp.lt.u32 %p0, %r0, 384; @%p0 bra spin;"});
    expect_results(384, 384);
}

#define GRID_SYNC ".extern .func __hr_grid_sync();"

TEST(a_cooperative_grid_meets_at_its_barrier) {
    static uint32_t counter[1];
    run((trial){.declarations = GRID_SYNC,
                .a = ARRAY(counter),
                .blocks = 128,
                .threads = 128,
                .launch.is_cooperative = true,
                .body = "setp.eq.u32 %p0, %ctaid.x, 127; @%p0 ret; mov.b32 %r2, 0;"
                        "lap: red.add.u32 [%a], 1; call __hr_grid_sync, (); ld.u32 %r1, [%a];"
                        "add.u32 %r0, %r0, %r1; call __hr_grid_sync;"
                        "add.u32 %r2, %r2, 1; setp.lt.u32 %p0, %r2, 3; @%p0 bra lap;"});
    expect_results(127 * 128, 6 * 127 * 128);
}

TEST(a_grid_barrier_needs_a_cooperative_launch_that_fits) {
    expect_fault("needs a cooperative launch", .declarations = GRID_SYNC,
                 .body = "call __hr_grid_sync;");
    expect_failure((trial){.body = "", .blocks = 257, .launch.is_cooperative = true},
                   HR_ERROR_INVALID, "at most 16384 threads");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shuffles_read_within_their_segments),
        cmocka_unit_test(votes_matches_and_reductions_cover_their_mask),
        cmocka_unit_test(a_warp_operation_waits_for_lanes_at_another_instruction),
        cmocka_unit_test(threads_that_have_exited_are_not_waited_for),
        cmocka_unit_test(barriers_reduce_over_the_block),
        cmocka_unit_test(a_barrier_that_is_not_aligned_may_be_reached_at_two_places),
        cmocka_unit_test(named_barriers_let_one_warp_feed_another),
        cmocka_unit_test(a_barrier_that_not_all_threads_reach_is_a_fault),
        cmocka_unit_test(a_thread_may_store_and_return_from_a_loop_that_has_a_barrier),
        cmocka_unit_test(an_early_return_whose_store_the_compiler_merged_is_no_fault),
        cmocka_unit_test(a_lock_passes_among_the_threads_of_a_grid),
        cmocka_unit_test(atomics_give_each_thread_its_own_turn),
        cmocka_unit_test(atomics_that_end_their_blocks_all_take_effect),
        cmocka_unit_test(a_block_may_wait_for_one_that_has_not_begun),
        cmocka_unit_test(a_cooperative_grid_meets_at_its_barrier),
        cmocka_unit_test(a_grid_barrier_needs_a_cooperative_launch_that_fits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
