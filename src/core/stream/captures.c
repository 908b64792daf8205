#include "core/stream/captures.h"

static hri_lock lock = HRI_LOCK(LEAF);
static hri_link captures;
static atomic_size_t count;

void hri_captures_add(hri_open_capture *capture) {
    hri_take(&lock);
    hri_list_append(&captures, &capture->link);
    count++;
    hri_drop(&lock);
}

void hri_captures_remove(hri_open_capture *capture) {
    hri_take(&lock);
    hri_list_remove(&capture->link);
    count--;
    hri_drop(&lock);
}

const hri_sink *hri_sink_of_capture(const hr_device *device, uint64_t id) {
    const hri_sink *sink = NULL;
    hri_take(&lock);
    HRI_EACH(hri_open_capture, each, &captures, link) {
        if (each->id == id && hri_same_kind(each->device, device)) sink = each->sink;
    }
    hri_drop(&lock);
    return sink;
}

const hri_sink *hri_sink_of(hr_stream *stream) {
    uint64_t id = 0;
    if (!count || hri_stream_capture(stream, &id) != HR_OK || !id) return NULL;
    return hri_sink_of_capture(stream->device, id);
}

hr_status hri_refuse_open_captures(const hr_device *device) {
    const char *cure = NULL;
    HRI_TRY(hri_check_process());
    hri_take(&lock);
    HRI_EACH(hri_open_capture, each, &captures, link) {
        if (each->device == device)
            cure = each->is_stuck
                       ? "the driver cannot end a broken capture, so sync streams instead"
                       : "end the capture, or sync a stream that is not in it";
    }
    hri_drop(&lock);
    if (!cure) return HR_OK;
    return hri_fail(HR_ERROR_STATE,
                    "a device cannot be synced while a graph is being captured on it; %s", cure);
}
