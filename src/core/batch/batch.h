/* A batch holds a stream's operations back, to send them together.
 *
 * It lies below all policy. An operation that it holds has been ordered and counted as if it had
 * been sent, and all that could tell the difference reaches the back end through hri_batches_send.
 */
#ifndef HRI_CORE_BATCH_BATCH_H
#define HRI_CORE_BATCH_BATCH_H

#include "core/batch/replay.h"

/* Counted. */
typedef struct hri_batch {
    hri_object object;
    hr_device *device;
    void *native;
    bool is_blocking;  /* so work on another stream may follow it with no call of ours */
    atomic_uint depth; /* how many times it has been begun and not ended */
    atomic_bool has_steps;
    hri_link link; /* among the device's open ones */

    hri_lock lock; /* over the rest */
    hri_recording recording;
    hri_replays replays;
} hri_batch;

hr_status hri_batch_create(hr_device *device, void *native, bool is_blocking, hri_batch **batch);
void hri_batch_begin(hri_batch *batch);

/* Sends what it holds, whether or not this is the outermost end. */
hr_status hri_batch_end(hri_batch *batch);

bool hri_batch_takes(const hri_operation *op);

/* `code` is a kernel's module, which is counted. */
hr_status hri_batch_add(hri_batch *batch, const hri_operation *op, void *code);

hr_status hri_batches_send_open(hr_device *device, const void *native);

/* Sends what must come before anything on a native stream or, with NULL, before any wait. */
static inline hr_status hri_batches_send(hr_device *device, const void *native) {
    return HRI_LIKELY(!atomic_load_explicit(&device->open_batches, memory_order_acquire))
               ? HR_OK
               : hri_batches_send_open(device, native);
}

/* Whether hri_batches_send would send anything. */
bool hri_batches_hold(hr_device *device, const void *native);

#endif
