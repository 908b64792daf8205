/* Grids, workers, time and stopping. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/os.h"
#include "trial.h"

#define SPIN_ON_FLAG                                                                             \
    "st.volatile.u32 [%a+4], 1; spin: ld.volatile.u32 %r0, [%a]; setp.eq.u32 %p0, %r0, 0; @%p0 " \
    "bra spin;"

TEST(every_thread_of_a_grid_in_three_dimensions_runs_once) {
    static uint32_t visits[4 * 3 * 5 * 7 * 2 * 3];
    run((trial){.a = ARRAY(visits),
                .blocks = 4,
                .threads = 7,
                .launch = {.grid = {0, 3, 5}, .block = {0, 2, 3}},
                .body =
                    "mad.lo.u32 %r1, %ctaid.z, %nctaid.y, %ctaid.y; mad.lo.u32 %r1, %r1, "
                    "%nctaid.x, %ctaid.x;"
                    "mad.lo.u32 %r1, %r1, %ntid.z, %tid.z; mad.lo.u32 %r1, %r1, %ntid.y, %tid.y;"
                    "mad.lo.u32 %r1, %r1, %ntid.x, %tid.x; mad.wide.u32 %d1, %r1, 4, %a;"
                    "red.add.u32 [%d1], %nctaid.z;"});
    for (size_t i = 0; i < HRI_COUNT(visits); i++)
        assert_int_equal(visits[i], 5);
}

TEST(a_thread_knows_its_lane_and_warp) {
    run((trial){.body = "mad.lo.u32 %r0, %warpid, 32, %laneid;", .threads = 200});
    expect_results(200, i);
    run((trial){.body = "xor.b32 %r0, %lanemask_lt, %lanemask_gt; xor.b32 %r0, %r0, %lanemask_eq;"
                        "and.b32 %r1, %lanemask_le, %lanemask_ge; and.b32 %r0, %r0, %r1;"});
    expect_results(64, 1u << i % 32);
}

TEST(a_block_over_the_limits_is_refused) {
    expect_failure((trial){.body = "", .threads = 1025}, HR_ERROR_INVALID, "1024 threads");
    expect_failure((trial){.body = "", .launch.dynamic_shared_size = 2 << 20}, HR_ERROR_INVALID,
                   "dynamic shared");
}

static long peak_kibibytes(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

TEST(memory_does_not_grow_with_the_grid) {
    run((trial){.body = "ret;", .blocks = 100});
    const long before = peak_kibibytes();
    run((trial){.body = "ret;", .blocks = 200000});
    assert_true(peak_kibibytes() - before < 4096);
}

TEST(a_kernel_can_wait_on_the_clock) {
    const uint64_t start = hri_now();
    run((trial){.body = "add.u64 %d1, %globaltimer, 3000000; spin: nanosleep.u32 200000;"
                        "setp.lt.u64 %p0, %globaltimer, %d1; @%p0 bra spin;"
                        "add.u64 %d1, %clock64, 2000000; more: setp.lt.u64 %p0, %clock64, %d1; "
                        "@%p0 bra more;"});
    assert_true(hri_now() - start >= 5 * HRI_MILLISECOND);
}

typedef struct background {
    trial trial;
    atomic_uint flags[2]; /* to go on, and that it has begun */
    atomic_bool stop;
    uint32_t results[RESULTS];
    hr_status status;
    pthread_t thread;
} background;

static void *run_background(void *data) {
    background *job = data;
    job->status = attempt(job->trial);
    return NULL;
}

static void start_background(background *job, const char *body) {
    job->trial = (trial){.body = body,
                         .blocks = 8,
                         .a = ARRAY(job->flags),
                         .results = job->results,
                         .launch.stop = &job->stop};
    assert_ok(hri_thread_start(&job->thread, "background", run_background, job));
    while (!atomic_load(&job->flags[1]))
        hri_sleep(HRI_MILLISECOND);
}

TEST(a_kernel_that_spins_holds_up_no_other_launch) {
    static background job;
    start_background(&job, SPIN_ON_FLAG);
    run((trial){.body = "mov.b32 %r0, %i;", .blocks = 100});
    expect_results(6400, i);
    run((trial){.body = "st.volatile.u32 [%a], 7;", .a = ARRAY(job.flags)});
    pthread_join(job.thread, NULL);
    assert_int_equal(job.status, HR_OK);
    assert_int_equal(job.results[511], 7);
}

TEST(an_endless_kernel_stops_when_told) {
    static const char *const bodies[] = {
        SPIN_ON_FLAG, "st.volatile.u32 [%a+4], 1; forever: bra forever;",
        ("setp.eq.u32 %p0, %ctaid.x, 0; @!%p0 bra wait; red.add.u32 [%a+4], 1; ret; wait: "
         "nanosleep.u32 9000; bra wait;")};
    static background jobs[HRI_COUNT(bodies)];
    for (size_t i = 0; i < HRI_COUNT(bodies); i++) {
        start_background(&jobs[i], bodies[i]);
        atomic_store(&jobs[i].stop, true);
        pthread_join(jobs[i].thread, NULL);
        assert_int_equal(jobs[i].status, HR_ERROR_INTERRUPTED);
    }
}

TEST(a_fault_ends_the_blocks_that_wait_for_its_own) {
    static uint32_t flags[2];
    expect_fault("block (5, 0, 0)", .a = ARRAY(flags), .blocks = 6,
                 .body = "setp.eq.u32 %p0, %ctaid.x, 5; @%p0 trap;" SPIN_ON_FLAG);
}

/* ThreadSanitizer forbids starting a thread in the child of a process that has some. */
const char *__tsan_default_options(void);
__attribute__((visibility("default"))) const char *__tsan_default_options(void) {
    return "die_after_fork=0";
}

TEST(a_forked_child_can_launch) {
    const trial count = {.body = "mov.b32 %r0, %i;", .blocks = 100};
    run(count);
    const pid_t child = fork();
    if (!child) {
        alarm(20);
        _exit(attempt(count) != HR_OK || results[6399] != 6399);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_thread_of_a_grid_in_three_dimensions_runs_once),
        cmocka_unit_test(a_thread_knows_its_lane_and_warp),
        cmocka_unit_test(a_block_over_the_limits_is_refused),
        cmocka_unit_test(memory_does_not_grow_with_the_grid),
        cmocka_unit_test(a_kernel_can_wait_on_the_clock),
        cmocka_unit_test(a_kernel_that_spins_holds_up_no_other_launch),
        cmocka_unit_test(an_endless_kernel_stops_when_told),
        cmocka_unit_test(a_fault_ends_the_blocks_that_wait_for_its_own),
        cmocka_unit_test(a_forked_child_can_launch),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
