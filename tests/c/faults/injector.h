/* Making the calling thread's Nth allocation, or Nth call of the CPU back end, fail. The core is
 * the same on every device, so these tests run on that one alone. */
#ifndef FAULTS_INJECTOR_H
#define FAULTS_INJECTOR_H

#include "../conformance/support.h"

typedef enum fault_kind { FAULT_ALLOCATION, FAULT_BACKEND } fault_kind;

typedef struct fault {
    fault_kind kind;
    bool lasts; /* every later one fails too, until a step has failed twice */
    long number;
} fault;

void arm(fault chosen);

/* Tells whether the fault struck. */
bool disarm(void);

/* Whether a step must be made again. Fails the test unless the fault explains the status. */
bool must_repeat(hr_status status, const char *call, const char *file, int line);

/* A failure names the fault. */
void assert_value(float value, float expected);

/* A call that succeeds, or else fails cleanly and succeeds once the fault is gone. */
#define STEP(call) \
    do {           \
    } while (must_repeat(call, #call, __FILE__, __LINE__))

/* Runs a job with each fault of a kind in turn, passing and lasting, and checks after each that no
 * stream, module, pool or memory of the back end's is left. There must be `least` faults. */
void sweep(fault_kind kind, void (*job)(void), long least);

/* Opens the CPU device with the back end that can fail, and runs the tests there. */
int run_with_faults(const struct CMUnitTest *tests, size_t count);
#define RUN_WITH_FAULTS(tests) run_with_faults(tests, sizeof(tests) / sizeof((tests)[0]))

#endif
