/* The conformance suite: each program runs its tests on every device present.
 *
 * With HEADRACE_TEST_GPU=1, a GPU must be there. */
#ifndef CONFORMANCE_SUPPORT_H
#define CONFORMANCE_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include <headrace/headrace.h>

/* The device under test, which is also current, and a stream of it that each test gets afresh. */
extern hr_device *device;
extern hr_stream *stream;

/* A failed check does not return, which these tell the static analyser. */
__attribute__((noreturn)) void fail_call(const char *call, hr_status status, const char *wanted,
                                         const char *file, int line);

#define OK(call)                                                                      \
    do {                                                                              \
        const hr_status checked = (call);                                             \
        if (checked != HR_OK) fail_call(#call, checked, "HR_OK", __FILE__, __LINE__); \
    } while (0)

/* The call fails with `status`, and its message holds `words`. */
#define REFUSED(status, words, call)                                                \
    do {                                                                            \
        const hr_status checked = (call);                                           \
        if (checked != (status) || !strstr(hr_error_message(), words))              \
            fail_call(#call, checked, #status " with: " words, __FILE__, __LINE__); \
    } while (0)

int set_up(void **state);
int tear_down(void **state);
#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

/* Runs the tests on each device, and gives main's result. */
int run_on_each_device(const struct CMUnitTest *tests, size_t count);
#define RUN_ON_EACH_DEVICE(tests) run_on_each_device(tests, sizeof(tests) / sizeof((tests)[0]))

/* Loaded for the device under test: saxpy(a, x, y, n) is y += a * x, fill(y, value, n) sets floats.
 */
extern hr_kernel *saxpy, *fill;

hr_kernel *compile_kernel(const char *source, const char *name);

/* A buffer of `count` floats that all hold `value`, once `stream` gets there. */
hr_buffer *make_floats(size_t count, float value);

/* Reads on `stream`, which orders it with no other. */
void assert_floats(hr_buffer *buffer, float value);

/* Keeps a stream busy for 30 ms, so that work which does not wait for it runs first. */
void delay(hr_stream *busy);

/* Holds a stream up until resume() or the test's end. One that blocks behind it is let go in 10 s.
 */
void stall(hr_stream *held);
void resume(void);

/* Skips the test under compute-sanitizer. */
void no_memcheck(const char *reason);

/* An owner's release that counts its calls in the atomic_int at `data`. */
void count_release(void *data);

/* Whether that count reaches `wanted` within 10 s, as the library's own thread may release it. */
bool eventually(const void *count, int wanted);

/* A seeded generator: a number below `limit`. */
uint32_t random_below(uint64_t *state, uint32_t limit);

#endif
