/* The handles, and what all of them share.
 *
 * Handles are counted. A call that makes one returns one reference, which hr_*_release gives up;
 * release accepts NULL and never waits for the device. A child holds its parent, and queued work
 * holds what it uses, so handles may be released in any order and at any time. Every call is
 * thread-safe, works whatever CUDA context is current, and leaves that context current.
 *
 * An options struct starts with its size, and zero in any other field is the default. NULL stands
 * for all defaults. */
#ifndef HEADRACE_TYPES_H
#define HEADRACE_TYPES_H

#include <headrace/status.h>

HR_BEGIN_DECLS

typedef struct hr_device hr_device;
typedef struct hr_stream hr_stream;
typedef struct hr_event hr_event;
typedef struct hr_buffer hr_buffer;
typedef struct hr_resource hr_resource;
typedef struct hr_module hr_module;
typedef struct hr_kernel hr_kernel;

/* Timeouts are in nanoseconds. Zero only asks. */
#define HR_FOREVER UINT64_MAX

/* What keeps something foreign alive. `release(data)` is called once, on any thread, when neither a
 * handle nor queued work needs it. If the call that took the owner fails, it is not called. */
typedef struct hr_owner {
    void (*release)(void *data);
    void *data;
} hr_owner;

typedef enum hr_memory_kind {
    HR_MEMORY_UNKNOWN = 0,  /* to be told from the address */
    HR_MEMORY_PAGEABLE = 1, /* ordinary host memory */
    HR_MEMORY_PINNED = 2,
    HR_MEMORY_MANAGED = 3,
    HR_MEMORY_DEVICE = 4
} hr_memory_kind;

/* Every blocking wait calls `check` on the waiting thread about 20 times a second. If it returns
 * true, the wait ends with HR_ERROR_INTERRUPTED and the work goes on. Only a command on the CPU
 * device that uses the caller's pageable memory is stopped too. One check serves the process; NULL
 * removes it. */
HR_API void hr_set_interrupt_check(bool (*check)(void));

HR_END_DECLS

#endif
