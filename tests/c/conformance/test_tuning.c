/* Timing and tuning from C. */
#include "support.h"

enum { N = 64 };

static void a_benchmark_leaves_its_arrays_as_they_were(void **state) {
    (void)state;
    hr_buffer *x = make_floats(N, 1), *y = make_floats(N, 3);
    hr_timing timing;
    OK(hr_benchmark(NULL, saxpy, HR_LAUNCH(.threads = HR_DIM(N)), HR_ARGS(2, x, y, N), &timing));
    assert_true(timing.median > 0 && timing.runs >= 5);
    assert_int_equal(timing.bytes, sizeof(float) * 2 * N);
    assert_floats(y, 3);
    REFUSED(HR_ERROR_INVALID, "cannot be copied",
            hr_benchmark(stream, saxpy, HR_LAUNCH(.threads = HR_DIM(N)),
                         HR_ARGS(2, x, hr_buffer_native(y), N), &timing));
    hr_buffer_release(x);
    hr_buffer_release(y);
}

static void only_a_candidate_of_the_largest_group_wins(void **state) {
    (void)state;
    hr_buffer *x = make_floats(N, 1), *y = make_floats(N, 3);
    const int blocks[] = {1, 2, 3, 4, 5, 2048, N, 2 * N};
    enum { COUNT = sizeof blocks / sizeof *blocks };
    hr_candidate *candidates = calloc(COUNT, sizeof *candidates);
    hr_launch_config configs[COUNT];
    if (!candidates) abort();
    for (size_t i = 0; i < COUNT; i++)
        configs[i] = *HR_LAUNCH(.grid = HR_DIM(1), .block = HR_DIM(blocks[i]));
    for (size_t i = 0; i < COUNT; i++)
        candidates[i] = (hr_candidate){saxpy, .config = &configs[i]};
    size_t winner;
    OK(hr_tune(stream, candidates, COUNT, HR_ARGS(2, x, y, N), NULL, &winner));
    assert_true(winner >= 6 && candidates[winner].time > 0);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(candidates[i].status == HR_OK, i >= 6);
        assert_int_equal(candidates[i].differs, i < 5);
    }
    assert_floats(y, 3);
    REFUSED(HR_ERROR_TYPE, "takes 4",
            hr_tune(stream, candidates, COUNT, HR_ARGS(x), NULL, &winner));
    free(candidates);
    hr_buffer_release(x);
    hr_buffer_release(y);
}

int main(void) {
    const struct CMUnitTest tests[] = {TEST(a_benchmark_leaves_its_arrays_as_they_were),
                                       TEST(only_a_candidate_of_the_largest_group_wins)};
    return RUN_ON_EACH_DEVICE(tests);
}
