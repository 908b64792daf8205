#include "core/batch/batch.h"

enum { MOST_STEPS = 4096 };

static hri_lock list_lock = HRI_LOCK(LEAF);

static void destroy(void *data) {
    hri_batch *self = data;
    if (!hri_is_forked) hri_replays_free(&self->replays, self->device);
    hri_recording_free(&self->recording);
    free(self);
}

hr_status hri_batch_create(hr_device *device, void *native, bool is_blocking, hri_batch **batch) {
    hri_batch *self = *batch = HRI_NEW(hri_batch);
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(self, destroy);
    self->device = device;
    self->native = native;
    self->is_blocking = is_blocking;
    self->lock.rank = HRI_RANK_BATCH;
    return HR_OK;
}

static hr_status send_steps(hri_batch *self) {
    hr_device *device = self->device;
    uint64_t capture = 0;
    HRI_TRY(HRI_CALL(device, stream->capture, self->native, &capture));
    if (capture)
        return hri_fail(HR_ERROR_STATE, "another library began a graph capture inside a batch, and "
                                        "the batch's calls are lost; end the batch first");
    hri_recording_close(&self->recording);
    void *executable = hri_replays_prepare(&self->replays, device, &self->recording);
    if (executable) return HRI_CALL(device, graph->launch, executable, self->native);
    for (size_t i = 0; i < self->recording.steps.count; i++)
        HRI_TRY(HRI_CALL(device, stream->submit, self->native, &self->recording.steps.items[i].op));
    return HR_OK;
}

/* Others wait for the lock for as long as `has_steps` is set, so none gets ahead of the steps. */
static hr_status send(hri_batch *self) {
    if (!self->recording.steps.count) return HR_OK;
    const hr_status status = send_steps(self);
    self->recording.steps.count = self->recording.data.count = self->recording.hash = 0;
    self->has_steps = false;
    return status == HR_OK ? HR_OK : hri_fail_within(status, "sending a batch");
}

void hri_batch_begin(hri_batch *self) {
    hri_take(&self->lock);
    if (!self->depth++) {
        hri_take(&list_lock);
        hri_list_append(&self->device->batches, &self->link);
        self->device->open_batches++;
        hri_drop(&list_lock);
    }
    hri_drop(&self->lock);
}

static hr_status end(hri_batch *self) {
    if (!self->depth) return hri_fail(HR_ERROR_STATE, "the stream has no batch to end");
    const hr_status status = send(self);
    if (--self->depth) return status;
    hri_take(&list_lock);
    hri_list_remove(&self->link);
    self->device->open_batches--;
    hri_drop(&list_lock);
    return status;
}

hr_status hri_batch_end(hri_batch *self) {
    return HRI_LOCKED(&self->lock, end(self));
}

bool hri_batch_takes(const hri_operation *op) {
    const hri_kernel_command *kernel = &op->kernel;
    if (op->kind == HR_NODE_COPY) return hri_is_flat(&op->copy);
    return op->kind == HR_NODE_FILL ||
           (op->kind == HR_NODE_KERNEL && !hri_is_special(kernel) && !kernel->is_programmatic);
}

static hr_status add(hri_batch *self, const hri_operation *op, void *code) {
    HRI_TRY(hri_recording_add(&self->recording, op, code, self->device->is_cpu));
    hri_operation *added = &self->recording.steps.items[self->recording.steps.count - 1].op;
    if (op->kind == HR_NODE_FILL) added->fill.rows = 1;
    atomic_store_explicit(&self->has_steps, true, memory_order_release);
    return self->depth && self->recording.steps.count < MOST_STEPS ? HR_OK : send(self);
}

/* Two streams that wait for each other unasked cannot both hold work back. */
HRI_HOT hr_status hri_batch_add(hri_batch *self, const hri_operation *op, void *code) {
    if (self->is_blocking && !self->has_steps)
        HRI_TRY(hri_batches_send(self->device, self->native));
    return HRI_LOCKED(&self->lock, add(self, op, code));
}

/* The lowest one above `last`, so that a busy stream is not met twice. */
static hri_batch *retain_next(hr_device *device, const void *native, uintptr_t last) {
    hri_batch *found = NULL;
    HRI_EACH(hri_batch, each, &device->batches, link) {
        if (each->has_steps && (!native || each->native == native || each->is_blocking) &&
            (uintptr_t)each > last && (!found || (uintptr_t)each < (uintptr_t)found))
            found = each;
    }
    return hri_retain(found);
}

hr_status hri_batches_send_open(hr_device *device, const void *native) {
    HRI_TRY(hri_check_process());
    hr_status status = HR_OK;
    for (uintptr_t last = 0; status == HR_OK;) {
        hri_batch *next = HRI_LOCKED(&list_lock, retain_next(device, native, last));
        if (!next) break;
        status = HRI_LOCKED(&next->lock, send(next));
        last = (uintptr_t)next;
        hri_release(next);
    }
    return status;
}

bool hri_batches_hold(hr_device *device, const void *native) {
    hri_batch *found =
        device->open_batches ? HRI_LOCKED(&list_lock, retain_next(device, native, 0)) : NULL;
    hri_release(found);
    return found != NULL;
}
