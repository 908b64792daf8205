/* A stream, the order between streams, and submitting commands. */
#ifndef HRI_CORE_STREAM_H
#define HRI_CORE_STREAM_H

#include <headrace/stream.h>

#include "base/lock.h"
#include "core/stream/mark.h"

struct hr_stream {
    hri_object object;
    hr_device *device;
    void *native;           /* never NULL */
    hri_timeline *timeline; /* NULL if it is borrowed */
    hr_owner owner;
    hr_stream *next_own;     /* in the table of our own streams */
    struct hri_work **noted; /* if set, this is no stream: a command only becomes work, here */
    hri_strand strand;
};

struct hr_event {
    hri_object object;
    hr_device *device;
    void *native;
    uint32_t flags;
    atomic_bool is_recorded;
    struct hri_share *share; /* if processes share it; it then has no mark */

    /* The next record moves the native event, so a wait for this one goes by a mark beside it. */
    hri_lock lock;
    uint64_t records;
    hri_mark mark;
    bool is_before_mark;      /* a graph records it, and the mark follows the whole launch */
    bool is_captured;         /* and so has no mark */
    _Atomic uint64_t capture; /* which one */
};

/* An event with no native one yet; or NULL. */
hr_event *hri_event_new(hr_device *device, uint32_t flags);

/* ipc/events.c: gives such an event a native one that processes can share; and refuses, for a
 * graph, an event that they do. */
hr_status hri_event_make_shared(hr_event *event);
hr_status hri_event_refuse_shared(const hr_event *event);

/* A graph that records the event is about to be launched, and has just been on `stream`.
 * `moment` is what the race check takes the record to cover. */
void hri_event_expect_record(hr_event *event);
hr_status hri_event_note_record(hr_event *event, hr_stream *stream, hri_moment moment);

hr_status hri_stream_create_default(hr_device *device, hr_stream **stream);

/* The stream of ours that has this handle, with a reference; or NULL. */
hr_stream *hri_stream_retain_own(const void *native);

/* A stream for the library's own work. It belongs to the device. */
hr_status hri_service_stream(hr_device *device, hr_stream **stream);

/* A native stream as a handle, for the length of a call. It may live in `room`: never retain it. */
static inline hr_stream *hri_stream_of(hr_device *device, void *native, hr_stream *room) {
    if (!native || native == HR_STREAM_LEGACY) return device->default_stream;
    *room = (hr_stream){.device = device, .native = native};
    return room;
}

static inline bool hri_stream_is(const hr_stream *stream, const hr_device *device,
                                 const void *native) {
    return stream->native == native && stream->device == device;
}

static inline hr_status hri_stream_capture(hr_stream *stream, uint64_t *capture) {
    *capture = HRI_CAPTURE_BLOCKED;
    if (HRI_UNLIKELY(stream->noted)) return HR_OK;
    return HRI_CALL(stream->device, stream->capture, stream->native, capture);
}

/* No fence can be recorded during a capture, so the work before one gets its own by this. */
hr_status hri_stream_cover(hr_stream *stream);

/* Refuses a capturing stream, saying that `action` ("a sync") cannot be captured. */
hr_status hri_stream_refuse_capture(hr_stream *stream, const char *action);

/* A borrowed stream's timeline belongs to the calling thread, until its next such call. The stream
 * must not be capturing. */
hr_status hri_borrowed_timeline(hr_stream *stream, hri_timeline **timeline);

static inline hr_status hri_stream_timeline(hr_stream *stream, hri_timeline **timeline) {
    *timeline = stream->timeline;
    return *timeline ? HR_OK : hri_borrowed_timeline(stream, timeline);
}

/* Counts the work that has just been queued. */
static inline uint64_t hri_stream_advance(hr_stream *stream, hri_timeline *timeline) {
    return stream->timeline ? hri_timeline_advance(timeline)
                            : hri_timeline_advance_borrowed(timeline, stream->native);
}

/* The two halves of a handshake with an array's producer. Unlike hr_stream_wait_stream, they leave
 * out a wait that would cross the edge of a capture, except that a producer that is capturing draws
 * the stream into its capture. */
hr_status hri_stream_follow(hr_stream *stream, hr_stream *producer);
hr_status hri_stream_lead(hr_stream *stream, hr_stream *producer);

/* Queues a command: orders it with its operands' producers, and keeps alive what it uses. */
hr_status hri_submit(hr_stream *stream, const hri_command *command);

#endif
