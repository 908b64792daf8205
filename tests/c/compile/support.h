/* Helpers for the compile layer's tests, and the suites that run under both compilers. */
#ifndef TESTS_COMPILE_SUPPORT_H
#define TESTS_COMPILE_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/alloc.h"
#include "compile/compile.h"

enum { SKIPPED = 77 };

extern const hri_target cpu_target, gpu_target;

/* The one that the helpers build for. */
extern hri_target target;

typedef struct request {
    const char *source;
    hr_option options[6]; /* up to the first with no name */
    const char *names[4]; /* up to the first NULL */
    hr_code_kind kind;
} request;

#define REQUEST(...) (&(request){.source = __VA_ARGS__})

hr_status try_recipe(const request *asked, hri_recipe **recipe);
hr_status try_build(const request *asked, hri_image **image);

/* These must succeed. What they give is released when the test ends. */
hri_recipe *recipe_of(const request *asked);
hri_image *build_recipe(hri_recipe *recipe);
hri_image *build(const request *asked);
hri_recipe *link_of(hri_recipe *first, hri_recipe *second, const hr_link_options *options);
hri_recipe *recipe_of_code(const void *code, size_t size, hr_code_kind kind);
const hri_symbol *kernel(const hri_image *image, const char *name);
void *keep(void *object);

/* The request must fail so. Gives the message. */
const char *refusal(const request *asked, hr_status expected);

/* Such as "const float*=pointer:float32; P=struct:16/8". Valid until the next call. */
const char *summary(const hri_signature *signature);

/* In the test's own folder, which is the current one and is removed afterwards. */
void write_file(const char *path, const char *text);

uint32_t random_below(uint32_t limit);

#define assert_ok(call)                                                     \
    do {                                                                    \
        if ((call) != HR_OK) fail_msg("%s: %s", #call, hr_error_message()); \
    } while (0)

void check_contains(const char *text, const char *part, bool expected);
#define assert_contains(text, part) check_contains(text, part, true)
#define assert_lacks(text, part) check_contains(text, part, false)

#define assert_signature(image, name, expected) \
    assert_string_equal(summary(kernel(image, name)->signature), expected)

int enter_test(void **state);
int leave_test(void **state);
#define TEST(name) cmocka_unit_test_setup_teardown(name, enter_test, leave_test)

/* Sets `target`, and says whether its compiler is installed. */
bool choose_target(const hri_target *chosen);

/* Each returns the number of failures. */
int run_signature_suite(void);
int run_build_suite(void);
int run_cache_suite(void);

#endif
