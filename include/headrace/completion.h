/* Learning that work is done without blocking on it, and running host code in a stream. */
#ifndef HEADRACE_COMPLETION_H
#define HEADRACE_COMPLETION_H

#include <headrace/buffer.h>
#include <headrace/types.h>

HR_BEGIN_DECLS

/* A completion queue takes waits for streams and events, of any devices, and gives each back once,
 * when its work is done. A wait holds up no stream and disturbs no capture. Those for one stream
 * come back in the order of its work, unless several threads use one borrowed stream. */
typedef struct hr_completion_queue hr_completion_queue;

typedef struct hr_completion {
    uint64_t tag;
    hr_status status; /* HR_OK, or HR_ERROR_DEVICE after a fault */
    uint32_t reserved;
} hr_completion;

HR_API hr_status hr_completion_queue_create(hr_completion_queue **queue);
HR_API hr_completion_queue *hr_completion_queue_retain(hr_completion_queue *queue);

/* The last release closes the descriptor and drops the waits. Their work still runs. */
HR_API void hr_completion_queue_release(hr_completion_queue *queue);

/* For poll, epoll or libuv: readable while there is a completion to take. Never read or close it.
 */
HR_API int hr_completion_queue_descriptor(const hr_completion_queue *queue);

/* Adds a wait for the work that the stream holds now, or for what the event has recorded now,
 * whatever is queued or recorded later. The stream or event may be released at once, and a borrowed
 * stream destroyed. HR_ERROR_STATE for a stream that is capturing, or an event recorded on one.
 *
 * A fault reaches every wait for work behind it. On the CPU device it also stays on its stream,
 * until that stream or the device is synced. */
HR_API hr_status hr_completion_queue_add_stream(hr_completion_queue *queue, hr_stream *stream,
                                                uint64_t tag);
HR_API hr_status hr_completion_queue_add_event(hr_completion_queue *queue, hr_event *event,
                                               uint64_t tag);

/* Blocks until there is a completion, and takes up to `capacity`. If there is none in time, `count`
 * is 0 and the status is still HR_OK. A failed completion is always the last one taken, and
 * hr_error_message() then tells its cause. An interrupt ends this call, and stops no work. */
HR_API hr_status hr_completion_queue_take(hr_completion_queue *queue, uint64_t timeout,
                                          hr_completion *completions, size_t capacity,
                                          size_t *count);

/* A loop that has just queued short work hears of it soonest by calling hr_completion_queue_take on
 * each of its turns. While `is_polled`, the library's thread leaves that to the caller, and the
 * descriptor may stay silent. Turn it off before sleeping on the descriptor. It starts off. */
HR_API void hr_completion_queue_set_polled(hr_completion_queue *queue, bool is_polled);

/* Blocks until one of the streams has done the work that it holds now, and gives its index. That is
 * then as a sync of this stream: if it has faulted, the call fails, and `index` is set as well. */
HR_API hr_status hr_stream_sync_any(hr_stream *const *streams, size_t count, uint64_t timeout,
                                    size_t *index);

/* Queues `function(data)`. It runs on one of the device's threads when the stream's earlier work is
 * done, and holds up the later work until it returns. After a fault it is skipped. In a capture it
 * becomes a node of the graph.
 *
 * CUDA allows no call from such a function. On both devices, a call of Headrace's that needs a
 * device gives HR_ERROR_STATE there, and a release takes effect after the function has returned.
 *
 * `owner`, which may be NULL, is released once the function has run or been skipped, or once its
 * graph is gone. */
HR_API hr_status hr_launch_host(hr_stream *stream, void (*function)(void *data), void *data,
                                const hr_owner *owner);

/* A host function's failure. Headrace only tracks which work depends on it; the caller keeps the
 * error itself, and releases the failure once that has been reported. */
typedef struct hr_failure hr_failure;

/* Call it inside a host function that has failed. It gives NULL the second time, and in a graph
 * that another library launched. */
HR_API hr_failure *hr_host_function_fail(void);
HR_API void hr_failure_release(hr_failure *failure);

/* The native stream that the function, or its graph, was queued on. */
HR_API void *hr_failure_stream(const hr_failure *failure);

/* Whether a stream's work, or a write to a buffer, comes after the function in the order of work.
 */
HR_API bool hr_failure_reaches_stream(const hr_failure *failure, hr_stream *stream);
HR_API bool hr_failure_reaches_buffer(const hr_failure *failure, hr_buffer *buffer);

HR_END_DECLS

#endif
