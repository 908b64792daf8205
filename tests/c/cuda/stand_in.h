/* A stand-in for the driver, behind the CUDA back end's table of entry points. It runs nothing: it
 * counts what it has handed out, and fails the call that it is told to. */
#ifndef CUDA_STAND_IN_H
#define CUDA_STAND_IN_H

#include "backend/cuda/driver.h"

#define INJECTED_ERROR CUDA_ERROR_ILLEGAL_ADDRESS
#define INJECTED_NAME "CUDA_ERROR_ILLEGAL_ADDRESS"

/* Every kernel has so many parameters, of 8 bytes each. */
enum { PARAMETERS = 3 };

typedef struct stand_in_state {
    long calls_to_fault; /* negative: none will fail */
    const char *failed;  /* the call that did, without its "cu"; or NULL */
    int objects;         /* made, and not yet destroyed */
    int contexts;        /* on the thread's stack */
    CUstreamCaptureMode mode;
    hr_owner held; /* by the user object, of which there is one at a time */
} stand_in_state;

extern stand_in_state stand_in;

void stand_in_install(void);

#endif
