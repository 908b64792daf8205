/* Whichever allocation fails, the result is an error. AddressSanitizer checks that nothing leaks.
 */
#include <stdlib.h>

#include "trial.h"

/* The linker sends the library's calls here. */
static _Thread_local long countdown = -1;

#define WRAP(type, name, parameters, arguments, failure)          \
    type __real_##name parameters;                                \
    type __wrap_##name parameters;                                \
    type __wrap_##name parameters {                               \
        return countdown-- ? __real_##name arguments : (failure); \
    }

WRAP(void *, malloc, (size_t size), (size), NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL)
WRAP(int, posix_memalign, (void **out, size_t alignment, size_t size), (out, alignment, size), 1)

static const trial everything = {
    .declarations =
        ".extern .func (.param .b32 r) vprintf(.param .b64 f, .param .b64 a);"
        ".global .b8 format[] = {37, 115, 0}, nothing[1]; .const .u64 texts[1] = {nothing};"
        ".weak .func (.reg .b32 y) down(.reg .b32 x) { .reg .pred p; mov.b32 y, 3;"
        "setp.eq.u32 p, x, 0; @p ret; sub.u32 x, x, 1; call (y), down, (x); }"
        ".global .u64 pointer = down;",
    .body = ".shared .u32 s; .local .u32 x;\n.loc 1 2 3\n"
            "again: st.shared.u32 [s], 1; st.local.u32 [x], 1; bar.sync 0;"
            "ld.global.u64 %d1, [pointer]; call (%r0), %d1, (%t), shape;"
            "call (%r1), vprintf, (format, texts); setp.eq.u32 %p0, %r0, 9; @%p0 bra again;",
    .other_units = ".file 1 \"a.cu\"" HEADER ".visible .global .u32 v = 1;",
    .threads = 4,
    .launch.is_checked = true};

TEST(each_allocation_may_fail) {
    long failing = 0;
    for (;; failing++) {
        countdown = failing;
        const hr_status status = attempt(everything);
        const bool has_failed = countdown < 0;
        countdown = -1;
        assert_int_equal(status, has_failed ? HR_ERROR_OUT_OF_MEMORY : HR_OK);
        if (!has_failed) break;
    }
    assert_true(failing > 50);
    expect_results(4, 3);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
