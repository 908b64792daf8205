/* Streams: queues of work that runs in order.
 *
 * A call that queues work does not wait for it, unless it says so; but like the driver's own calls
 * it blocks while the stream's queue is full. */
#ifndef HEADRACE_STREAM_H
#define HEADRACE_STREAM_H

#include <headrace/types.h>

HR_BEGIN_DECLS

/* The native handles of CUDA's two default streams. NULL also means the legacy one. */
#define HR_STREAM_LEGACY ((void *)1)
#define HR_STREAM_PER_THREAD ((void *)2)

typedef struct hr_stream_options {
    uint32_t size;     /* sizeof(hr_stream_options) */
    int32_t priority;  /* 0 is the lowest, and a negative number is higher */
    uint32_t blocking; /* nonzero: ordered with the legacy default stream, both ways */
} hr_stream_options;

HR_API hr_status hr_stream_create(hr_device *device, const hr_stream_options *options,
                                  hr_stream **stream);

/* Borrows another library's stream, which must be alive whenever the result is passed to a call.
 * It may be destroyed with work pending: releasing never touches it. With `device` NULL, the device
 * is the stream's own, or the current one for a default stream. `owner` may be NULL. The handle of
 * one of Headrace's own streams gives that stream. */
HR_API hr_status hr_stream_wrap(hr_device *device, void *native, const hr_owner *owner,
                                hr_stream **stream);

HR_API hr_stream *hr_stream_retain(hr_stream *stream);
HR_API void hr_stream_release(hr_stream *stream); /* queued work still runs */

/* A CUstream on a GPU. From then on, other code counts as able to use the stream. The second call
 * gives the same number only to compare. */
HR_API void *hr_stream_native(const hr_stream *stream);
HR_API uintptr_t hr_stream_id(const hr_stream *stream);

HR_API hr_device *hr_stream_device(const hr_stream *stream);
HR_API bool hr_stream_is_borrowed(const hr_stream *stream);

/* Fills the fields of `options`, whose size the caller sets. */
HR_API hr_status hr_stream_get_options(hr_stream *stream, hr_stream_options *options);

/* Whether work queued now would be captured in a graph, by any library. */
HR_API hr_status hr_stream_is_capturing(hr_stream *stream, bool *is_capturing);

/* Later work on `stream` waits for what the event last recorded, or for what `other` holds now.
 * Between a GPU and the CPU device it is the calling thread that waits. */
HR_API hr_status hr_stream_wait_event(hr_stream *stream, hr_event *event);
HR_API hr_status hr_stream_wait_stream(hr_stream *stream, hr_stream *other);

/* The same wait, and a record, for another library's CUevent. */
HR_API hr_status hr_stream_wait_native_event(hr_stream *stream, void *event);
HR_API hr_status hr_stream_record_native_event(hr_stream *stream, void *event);

/* Between these calls, the stream's launches, copies and fills are checked and recorded. They go to
 * the device together, and a sequence that repeats goes as one graph. The results are those with no
 * batch: any call that could observe the work first sends what is recorded. Batches may nest.
 * docs/batches.md tells which calls are sent at once. */
HR_API hr_status hr_stream_begin_batch(hr_stream *stream);
HR_API hr_status hr_stream_end_batch(hr_stream *stream);

/* Blocks until the queued work is done, and reports a kernel's fault. On a GPU a fault ends the
 * process's use of the device. On the CPU device the stream skips its work from the fault until
 * this call has reported it, and then works again. */
HR_API hr_status hr_stream_sync(hr_stream *stream, uint64_t timeout);

HR_END_DECLS

#endif
