/* Statuses and error messages.
 *
 * Every call that can fail returns an hr_status and, on failure, leaves its outputs and its objects
 * as they were. The library never aborts, and prints only what a kernel prints. */
#ifndef HEADRACE_STATUS_H
#define HEADRACE_STATUS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define HR_API __attribute__((visibility("default")))

#ifdef __cplusplus
#define HR_BEGIN_DECLS extern "C" {
#define HR_END_DECLS }
#else
#define HR_BEGIN_DECLS
#define HR_END_DECLS
#endif

HR_BEGIN_DECLS

typedef enum hr_status {
    HR_OK = 0,
    HR_ERROR_INVALID = 1,       /* a value that the call does not take */
    HR_ERROR_TYPE = 2,          /* an argument of the wrong type, dtype or count */
    HR_ERROR_RANGE = 3,         /* a number that does not fit */
    HR_ERROR_NOT_FOUND = 4,     /* no kernel, global or property has that name */
    HR_ERROR_OUT_OF_MEMORY = 5, /* on the host or on the device */
    HR_ERROR_UNSUPPORTED = 6,   /* this device, driver or compiler lacks the feature */
    HR_ERROR_UNAVAILABLE = 7,   /* a driver, library or compiler is not installed */
    HR_ERROR_STATE = 8,         /* not now: during a capture, say, or after a fork */
    HR_ERROR_COMPILE = 9,       /* the message holds the compiler's or the linker's log */
    HR_ERROR_DEVICE = 10,       /* the driver failed, or a kernel faulted */
    HR_ERROR_TIMEOUT = 11,      /* the work is not done yet */
    HR_ERROR_INTERRUPTED = 12,  /* the interrupt check (hr_set_interrupt_check) ended a wait */
    HR_ERROR_RACE = 13          /* the race check (<headrace/check.h>) refused a command */
} hr_status;

/* The enumerator's name, such as "HR_ERROR_TYPE". The string is static. */
HR_API const char *hr_status_name(hr_status status);

/* Why this thread's last failed call failed. Never NULL; valid until the thread's next call. */
HR_API const char *hr_error_message(void);

/* The driver's or the compiler's own code for this thread's last failure, or 0. */
HR_API int hr_error_native_code(void);

HR_END_DECLS

#endif
