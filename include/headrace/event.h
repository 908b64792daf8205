/* Events: marks in a stream, to wait for and to time. */
#ifndef HEADRACE_EVENT_H
#define HEADRACE_EVENT_H

#include <headrace/types.h>

HR_BEGIN_DECLS

enum {
    HR_EVENT_TIMING = 1,        /* hr_event_elapsed works */
    HR_EVENT_BLOCKING_SYNC = 2, /* hr_event_sync sleeps from the start, and does not spin */
    HR_EVENT_IPC = 4            /* for <headrace/ipc.h>; not with timing */
};

typedef struct hr_event_options {
    uint32_t size;  /* sizeof(hr_event_options) */
    uint32_t flags; /* HR_EVENT_* */
} hr_event_options;

HR_API hr_status hr_event_create(hr_device *device, const hr_event_options *options,
                                 hr_event **event);
HR_API hr_event *hr_event_retain(hr_event *event);
HR_API void hr_event_release(hr_event *event);

HR_API void *hr_event_native(const hr_event *event); /* a CUevent on a GPU */
HR_API hr_device *hr_event_device(const hr_event *event);
HR_API uint32_t hr_event_flags(const hr_event *event);

/* Marks the work that `stream`, of the same device, holds now. It replaces the last mark. */
HR_API hr_status hr_event_record(hr_event *event, hr_stream *stream);

/* Blocks until the marked work is done. An event that was never recorded is done. */
HR_API hr_status hr_event_sync(hr_event *event, uint64_t timeout);

/* The time between two timing events, which must both be recorded and done. */
HR_API hr_status hr_event_elapsed(hr_event *start, hr_event *end, double *milliseconds);

HR_END_DECLS

#endif
