/* Streams: our own, the default ones, and those that other libraries lend. */
#ifndef HRI_CORE_STREAM_H
#define HRI_CORE_STREAM_H

#include <headrace/stream.h>

#include "base/lock.h"
#include "core/lifetime/timeline.h"

struct hr_stream {
    hri_object object;
    hr_device *device;
    void *native;           /* never NULL */
    hri_timeline *timeline; /* NULL if it is borrowed */
    hr_owner owner;
    hr_context *context; /* held: the green one that made it; or NULL */
    hri_link link;       /* in the table of our own streams */
    bool is_blocking;
    atomic_bool is_reachable;   /* another library can order its own work with it */
    _Atomic(hri_batch *) batch; /* held, from its first on; or NULL */

    /* For the race check. */
    atomic_bool is_lent;
    uint64_t track_key;
};

hr_stream *hri_set_up_default_stream(hr_device *device);

static inline hr_stream *hri_default_stream(hr_device *device) {
    hr_stream *stream = atomic_load_explicit(&device->default_stream, memory_order_acquire);
    return HRI_LIKELY(stream) ? stream : hri_set_up_default_stream(device);
}

/* Gives up the submitter's reference, and destroys the stream as soon as that is safe. */
void hri_timeline_close(hri_timeline *timeline);

/* The stream of ours that has this handle, with a reference; or NULL. */
hr_stream *hri_stream_retain_own(const void *native);

/* In a green context, unless `green`, its back end's handle, is NULL. */
hr_status hri_stream_create(hr_device *device, void *green, const hr_stream_options *options,
                            hr_stream **stream);

/* A stream for the library's own work. It belongs to the device. */
hr_status hri_service_stream(hr_device *device, hr_stream **stream);

/* A native stream as a handle, for the length of a call. It may live in `room`: never retain it. */
static inline hr_stream *hri_stream_of(hr_device *device, void *native, hr_stream *room) {
    if (!native || native == HR_STREAM_LEGACY) return hri_default_stream(device);
    *room = (hr_stream){.device = device, .native = native};
    return room;
}

static inline bool hri_stream_is(const hr_stream *stream, const hr_device *device,
                                 const void *native) {
    return stream->native == native && stream->device == device;
}

static inline hr_status hri_stream_capture(hr_stream *stream, uint64_t *capture) {
    return HRI_CALL(stream->device, stream->capture, stream->native, capture);
}

static inline hri_batch *hri_open_batch(const hr_stream *stream) {
    hri_batch *batch = atomic_load_explicit(&stream->batch, memory_order_acquire);
    return batch && atomic_load_explicit(&batch->depth, memory_order_relaxed) ? batch : NULL;
}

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

#endif
