/* Running a few lines of PTX as a kernel. */
#ifndef TESTS_PTX_TRIAL_H
#define TESTS_PTX_TRIAL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "backend/cpu/ptx/ptx.h"

#define HEADER ".version 7.5\n.target sm_80\n.address_size 64\n"

enum { RESULTS = 16384 };

typedef struct argument {
    void *data;
    size_t size; /* 0 passes a bare address */
    bool is_read_only;
} argument;

/* The body has the registers %p0-7, %h0-7, %r0-15 and %d0-15. %t is the thread's index in its
 * block, %i its index in the grid, and %a and %b the arguments. What is left in %r0, which starts
 * at 0, goes to results[%i], whose address is %out. */
typedef struct trial {
    const char *declarations, *body;
    const char *other_units;
    uint32_t blocks, threads; /* 1 and 64 by default */
    argument a, b;
    uint32_t *results;     /* the shared array by default */
    hri_ptx_launch launch; /* the rest of the launch */
} trial;

extern uint32_t results[RESULTS];

hr_status attempt(trial t);
void run(trial t);

/* Fails unless the trial gives `status`, with a message that holds `words`. */
void expect_failure(trial t, hr_status status, const char *words);
void expect_message(const char *words);

#define expect_fault(words, ...) expect_failure((trial){__VA_ARGS__}, HR_ERROR_DEVICE, words)

#define assert_ok(call)                                          \
    do {                                                         \
        if ((call) != HR_OK) fail_msg("%s", hr_error_message()); \
    } while (0)

/* Checks results[i] against an expression in `i`. */
#define expect_results(count, expression)                                                       \
    do {                                                                                        \
        for (uint32_t i = 0; i < (count); i++)                                                  \
            if (results[i] != (uint32_t)(expression))                                           \
                fail_msg("result %u is 0x%x, not 0x%x", i, results[i], (uint32_t)(expression)); \
    } while (0)

/* Runs `instructions` on %d1, %d2 and %d3, whose low parts are also in %r1-3 and %h1-3, for each of
 * `count` rows of {result, first, second, third}. The result is whichever of %d0, %r0, %h0 or %p0
 * they set. */
void evaluate(const char *instructions, uint64_t (*rows)[4], uint32_t count);

/* Runs `check` with each width of vector that the processor has. */
void for_each_vector_width(void (*check)(void));

/* A repeatable sequence. */
uint64_t next_random(uint64_t *state);

#define ARRAY(array) {(array), sizeof(array), false}
#define TEST(name) static void name(__attribute__((unused)) void **state)

#endif
