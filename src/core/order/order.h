/* Every choice of stream, every wait, and the one way onto a stream. */
#ifndef HRI_CORE_ORDER_ORDER_H
#define HRI_CORE_ORDER_ORDER_H

#include "core/buffer/buffer.h"
#include "core/race/race.h"
#include "core/stream/command.h"

/* Queues a command, or captures it. It orders the command with other streams' work, and keeps alive
 * what it uses. */
hr_status hri_submit(hr_stream *stream, hri_command *command);

/* Where built commands go: to a stream, or with none, to a function that keeps them. */
typedef struct hri_route {
    hr_device *device;
    hr_stream *stream;
    hr_status (*keep)(void *data, const hri_command *command);
    void *data;
} hri_route;

static inline hri_route hri_route_to(hr_stream *stream) {
    return (hri_route){stream->device, .stream = stream};
}

static inline hr_status hri_send(const hri_route *route, hri_command *command) {
    return route->stream ? hri_submit(route->stream, command) : route->keep(route->data, command);
}

/* Makes a stream wait for all pending uses of an allocation, but for those on `skipped`, which may
 * be NULL. */
hr_status hri_buffer_hold_up(hr_buffer *buffer, hr_stream *stream, const hr_stream *skipped);

/* Makes a stream that is not capturing, or with NULL the host, wait for the pending work that an
 * operand conflicts with, however that was ordered. */
hr_status hri_await_rivals(const hri_operand *operand, hr_stream *stream);

hr_status hri_sync_unless_captured(hr_stream *stream);

/* Has hr_finish called at exit. Call it after the device's first work, so that it comes before the
 * driver's own end. */
void hri_finish_at_exit(hr_device *device);

/* As hr_stream_for, with no reference. The stream may be one that lives in `room`. */
hr_status hri_choose_stream(hr_args args, hr_stream *room, hr_stream **stream);

/* No fence can be recorded during a capture, so the work before one gets its own by this. */
hr_status hri_stream_cover(hr_stream *stream);

/* The two halves of a handshake with an array's producer. Unlike hr_stream_wait_stream, they leave
 * out a wait that would cross the edge of a capture, except that a producer that is capturing draws
 * the stream into its capture. */
hr_status hri_stream_follow(hr_stream *stream, hr_stream *producer);
hr_status hri_stream_lead(hr_stream *stream, hr_stream *producer);

/* For a wait that a user asks for: refuses one that a capture rules out, and readies `stream` to
 * join the capture of `other`. */
hr_status hri_prepare_wait(hr_stream *stream, hr_stream *other, bool *is_captured);

#endif
