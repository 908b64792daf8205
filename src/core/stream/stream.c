#include "core/stream/stream.h"

#include "base/alloc.h"
#include "base/lock.h"
#include "base/wait.h"
#include "core/lifetime/reaper.h"

enum { BUCKETS = 251 };

/* Our own streams by native handle, so that a handle that comes back is known as ours. */
static hri_lock own_lock = HRI_LOCK(LEAF);
static hri_link own_streams[BUCKETS];

static hri_link *bucket_of(const void *native) {
    return &own_streams[(uintptr_t)native % BUCKETS];
}

hr_stream *hri_stream_retain_own(const void *native) {
    hr_stream *found = NULL;
    hri_take(&own_lock);
    HRI_EACH(hr_stream, each, bucket_of(native), link) {
        if (!found && each->native == native && hri_try_retain(each)) found = each;
    }
    hri_drop(&own_lock);
    return found;
}

static void end_stream_later(void *timeline) {
    (void)hri_timeline_end(timeline);
    hri_release(timeline);
}

void hri_timeline_close(hri_timeline *timeline) {
    const hr_status status = hri_timeline_end(timeline);
    atomic_store(&timeline->is_closed, true);
    /* A module may hold the timeline for ever, so a passing failure earns a second try. */
    timeline->retiree = (hri_retiree){NULL, end_stream_later, timeline, .blocks = true};
    if (status == HR_OK || status == HR_ERROR_STATE)
        hri_release(timeline);
    else
        hri_retire_later(&timeline->retiree);
}

static void destroy(void *self) {
    hr_stream *stream = self;
    while (!hri_is_forked && hri_open_batch(stream))
        (void)hri_batch_end(stream->batch);
    hri_release(stream->batch);
    if (stream->timeline) {
        hri_take(&own_lock);
        hri_list_remove(&stream->link);
        hri_drop(&own_lock);
        hri_timeline_close(stream->timeline);
    }
    if (stream->owner.release) stream->owner.release(stream->owner.data);
    hri_release(stream->context);
    free(stream);
}

static hr_status make(hr_device *device, void *native, bool is_own, hr_stream **made) {
    hr_stream *stream = HRI_NEW(hr_stream);
    if (!stream || (is_own && hri_timeline_create(device, native, &stream->timeline) != HR_OK)) {
        free(stream);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_object_init(stream, destroy);
    stream->device = device;
    stream->native = native;
    *made = stream;
    return HR_OK;
}

/* The device's reference is never released. */
hr_stream *hri_set_up_default_stream(hr_device *device) {
    static hr_stream streams[HRI_DEVICE_SLOTS];
    hr_stream *stream = &streams[hri_device_slot(device)];
    hri_timeline *timeline = hri_default_timeline(device);
    hri_take(&own_lock);
    if (!stream->device) {
        *stream = (hr_stream){.device = device,
                              .native = HR_STREAM_LEGACY,
                              .timeline = timeline,
                              .is_reachable = true};
        hri_object_init(stream, destroy);
        device->default_stream = stream;
    }
    hri_drop(&own_lock);
    return stream;
}

hr_stream *hr_device_default_stream(hr_device *device) {
    return hri_default_stream(device);
}

hr_status hri_stream_create(hr_device *device, void *green, const hr_stream_options *given,
                            hr_stream **created) {
    hr_stream_options options;
    int highest = 0;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_stream_options"));
    if (options.priority) HRI_TRY(HRI_CALL(device, stream->priority_range, &highest));
    if (options.priority > 0 || options.priority < highest)
        return hri_fail(HR_ERROR_INVALID, "priority %d is out of range; %s has %d (highest) to 0",
                        options.priority, device->label, highest);
    void *native = NULL;
    hr_stream *stream;
    if (green && options.blocking)
        return hri_fail(HR_ERROR_INVALID, "a green context's stream cannot be a blocking one");
    HRI_TRY(
        green ? HRI_CALL(device, context->create_stream, green, options.priority, &native)
              : HRI_CALL(device, stream->create, options.priority, options.blocking != 0, &native));
    if (make(device, native, true, &stream) != HR_OK) {
        device->backend.stream->destroy(device->handle, native);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    stream->is_reachable = stream->is_blocking = options.blocking != 0;
    hri_take(&own_lock);
    hri_list_append(bucket_of(native), &stream->link);
    *created = stream;
    hri_drop(&own_lock);
    return HR_OK;
}

hr_status hr_stream_create(hr_device *device, const hr_stream_options *options,
                           hr_stream **stream) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(stream);
    return hri_stream_create(device, NULL, options, stream);
}

hr_status hri_service_stream(hr_device *device, hr_stream **stream) {
    *stream = atomic_load(&device->service_stream);
    if (*stream) return HR_OK;
    hr_stream *created;
    HRI_TRY(hr_stream_create(device, NULL, &created));
    if (atomic_compare_exchange_strong(&device->service_stream, stream, created))
        *stream = created;
    else
        hr_stream_release(created);
    return HR_OK;
}

hr_status hr_stream_wrap(hr_device *device, void *native, const hr_owner *owner,
                         hr_stream **wrapped) {
    HRI_REQUIRE(wrapped);
    HRI_TRY(hri_check_process());
    const bool is_default = (uintptr_t)native <= (uintptr_t)HR_STREAM_PER_THREAD;
    if (is_default && !device) HRI_TRY(hr_device_open(NULL, &device));
    hr_stream *stream = NULL;
    hr_device *actual = device;
    if (!is_default)
        stream = hri_stream_retain_own(native);
    else if (native != HR_STREAM_PER_THREAD)
        stream = hri_retain(hri_default_stream(device));
    if (stream)
        actual = stream->device;
    else if (!is_default)
        HRI_TRY(hri_device_of_stream(native, &actual));
    if (device && device != actual) {
        hr_stream_release(stream);
        return hri_fail(HR_ERROR_INVALID, "stream %p belongs to %s, not to %s", native,
                        actual->label, device->label);
    }
    if (!stream) {
        HRI_TRY(make(actual, native, false, &stream));
        if (owner) stream->owner = *owner;
    } else if (owner && owner->release) {
        owner->release(owner->data);
    }
    *wrapped = stream;
    return HR_OK;
}

HRI_HOT hr_stream *hr_stream_retain(hr_stream *stream) {
    return hri_retain(stream);
}

HRI_HOT void hr_stream_release(hr_stream *stream) {
    hri_release(stream);
}

void *hr_stream_native(const hr_stream *stream) {
    ((hr_stream *)stream)->is_reachable = true;
    if (hri_open_batch(stream)) (void)hri_batches_send(stream->device, stream->native);
    return stream->native;
}

uintptr_t hr_stream_id(const hr_stream *stream) {
    return (uintptr_t)stream->native;
}

/* A borrowed stream records an event with each operation, so it holds none back. */
hr_status hr_stream_begin_batch(hr_stream *stream) {
    HRI_REQUIRE(stream);
    HRI_TRY(hri_check_process());
    if (!stream->timeline) return HR_OK;
    hri_batch *known = stream->batch, *made;
    if (!known) {
        HRI_TRY(hri_batch_create(stream->device, stream->native,
                                 stream->is_blocking || stream->native == HR_STREAM_LEGACY, &made));
        if (!atomic_compare_exchange_strong(&stream->batch, &known, made)) hri_release(made);
    }
    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (!capture) HRI_TRY(hri_timeline_pace(stream->timeline));
    hri_batch_begin(stream->batch);
    return HR_OK;
}

hr_status hr_stream_end_batch(hr_stream *stream) {
    HRI_REQUIRE(stream);
    HRI_TRY(hri_check_process());
    if (!stream->timeline) return HR_OK;
    return stream->batch ? hri_batch_end(stream->batch)
                         : hri_fail(HR_ERROR_STATE, "the stream has no batch to end");
}

hr_device *hr_stream_device(const hr_stream *stream) {
    return stream->device;
}

bool hr_stream_is_borrowed(const hr_stream *stream) {
    return !stream->timeline;
}

hr_status hr_stream_get_options(hr_stream *stream, hr_stream_options *options) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(options);
    if (options->size < sizeof *options)
        return hri_fail(HR_ERROR_INVALID,
                        "set hr_stream_options.size to sizeof(hr_stream_options)");
    int priority = 0;
    bool is_blocking = false;
    HRI_TRY(HRI_CALL(stream->device, stream->describe, stream->native, &priority, &is_blocking));
    options->priority = priority;
    options->blocking = is_blocking;
    return HR_OK;
}

hr_status hr_stream_is_capturing(hr_stream *stream, bool *is_capturing) {
    HRI_REQUIRE(stream);
    HRI_REQUIRE(is_capturing);
    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    *is_capturing = capture != 0;
    return HR_OK;
}

hr_status hri_stream_refuse_capture(hr_stream *stream, const char *action) {
    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (!capture) return HR_OK;
    return hri_fail(HR_ERROR_STATE,
                    "%s cannot be captured in a graph; do it before the capture or after it",
                    action);
}
