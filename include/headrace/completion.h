/* Learning that work is done without blocking on it, and running host code in a stream. */
#ifndef HEADRACE_COMPLETION_H
#define HEADRACE_COMPLETION_H

#include <headrace/types.h>

HR_BEGIN_DECLS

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

HR_END_DECLS

#endif
