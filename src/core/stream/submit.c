/* The one way by which a command reaches a stream. */
#include <alloca.h>

#include "base/alloc.h"
#include "core/graph/capture.h"
#include "core/kernel/module.h"
#include "core/memory/buffer.h"
#include "core/stream/stream.h"

/* Whether operand `index` is the first that needs a handshake with its producer. */
static inline bool brings_producer(const hr_stream *stream, const hri_operand *operands,
                                   size_t index) {
    const hr_tensor *tensor = operands[index].tensor;
    if (!tensor || !tensor->producer_stream || (tensor->flags & HR_TENSOR_ORDERED) ||
        !tensor->device || hri_stream_is(stream, tensor->device, tensor->producer_stream))
        return false;
    for (size_t i = 0; i < index; i++) {
        const hr_tensor *other = operands[i].tensor;
        if (other && !(other->flags & HR_TENSOR_ORDERED) && other->device == tensor->device &&
            other->producer_stream == tensor->producer_stream)
            return false;
    }
    return true;
}

static HRI_APART hr_status shake_hands(hr_stream *stream, const hri_command *command,
                                       hr_status (*half)(hr_stream *stream, hr_stream *producer)) {
    for (size_t i = 0; i < command->operand_count; i++) {
        if (!brings_producer(stream, command->operands, i)) continue;
        const hr_tensor *tensor = command->operands[i].tensor;
        hr_stream room;
        HRI_TRY(half(stream, hri_stream_of(tensor->device, tensor->producer_stream, &room)));
    }
    return HR_OK;
}

/* What a captured command keeps alive, for as long as its graph or a launch of it lives. */
typedef struct held {
    hri_retiree retiree;
    size_t count;
    void *objects[];
} held;

static void let_go(void *data) {
    held *self = data;
    for (size_t i = 0; i < self->count; i++)
        hri_release(self->objects[i]);
    free(self);
}

static void let_go_later(void *data) {
    hri_retire_later(&((held *)data)->retiree);
}

static HRI_APART hr_status submit_captured(hr_stream *stream, const hri_command *command,
                                           uint64_t capture) {
    if (capture == HRI_CAPTURE_BLOCKED)
        return hri_fail(HR_ERROR_STATE,
                        "the stream can take no work: its graph capture has failed, or it is the "
                        "default stream and a blocking stream is capturing; end that capture");
    bool is_ours;
    HRI_TRY(hri_capture_command(stream, capture, command, &is_ours));
    if (is_ours) return HR_OK;
    if (command->blocks)
        return hri_fail(HR_ERROR_STATE,
                        "pageable host memory cannot be used in a graph capture, as the call would "
                        "have to wait for it; use device or pinned memory");
    held *self = hri_alloc(1, sizeof *self + (command->operand_count + 1) * sizeof(void *));
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    self->retiree = (hri_retiree){.finish = let_go, .data = self};
    self->objects[self->count++] = hri_retain(command->module);
    for (size_t i = 0; i < command->operand_count; i++)
        self->objects[self->count++] = hri_retain(command->operands[i].buffer);
    const hr_owner owner = {let_go_later, self};
    HRI_TRY(stream->device->backend.stream->capture_hold(stream->device->handle, stream->native,
                                                         owner));
    return HRI_CALL(stream->device, stream->submit, stream->native, command);
}

static HRI_ALWAYS_INLINE hr_status submit_live(hr_stream *stream, const hri_command *command) {
    hri_timeline *timeline;
    HRI_TRY(hri_stream_timeline(stream, &timeline));

    /* All that can fail comes before the command is queued. */
    _Atomic uint64_t **marks =
        (_Atomic uint64_t **)alloca((command->operand_count + 1) * sizeof *marks);
    size_t count = 0;
    hri_use *use;
    if (command->module) {
        use = hri_usage_find(&command->module->usage, timeline);
        if (HRI_UNLIKELY(!use)) HRI_TRY(hri_usage_add(&command->module->usage, timeline, &use));
        marks[count++] = &use->serial;
    }
    for (size_t i = 0; i < command->operand_count; i++) {
        if (!command->operands[i].buffer) continue;
        HRI_TRY(hri_buffer_use(command->operands[i].buffer, stream, timeline, &use));
        marks[count++] = &use->serial;
    }

    HRI_TRY(HRI_CALL(stream->device, stream->submit, stream->native, command));
    if (HRI_LIKELY(stream->timeline)) {
        hri_timeline_stamp(timeline, marks, count);
        return HR_OK;
    }
    const uint64_t serial = hri_timeline_advance_borrowed(timeline, stream->native);
    for (size_t i = 0; i < count; i++)
        hri_atomic_raise(marks[i], serial);
    return HR_OK;
}

/* The command uses the caller's memory, so it must be over on return, come what may. */
static HRI_APART hr_status finish(hr_stream *stream) {
    const hr_status status = hr_stream_sync(stream, HR_FOREVER);
    if (status == HR_OK) return HR_OK;
    hri_error error;
    hri_error_save(&error, status);
    stream->device->backend.stream->abandon(stream->device->handle, stream->native);
    if (hri_checks()) hri_race_give_up(stream);
    return hri_error_raise(&error);
}

HRI_HOT hr_status hri_submit(hr_stream *stream, const hri_command *command) {
    if (HRI_UNLIKELY(stream->noted)) return hri_note_command(command, stream->noted);
    bool has_producers = false;
    for (size_t i = 0; i < command->operand_count && !has_producers; i++)
        has_producers = brings_producer(stream, command->operands, i);
    if (HRI_UNLIKELY(has_producers)) HRI_TRY(shake_hands(stream, command, hri_stream_follow));

    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (hri_checks() && !capture) HRI_TRY(hri_race_admit(stream, command));
    const hr_status queued = HRI_UNLIKELY(capture) ? submit_captured(stream, command, capture)
                                                   : submit_live(stream, command);
    if (HRI_UNLIKELY(queued != HR_OK)) {
        if (hri_checks() && !capture) hri_race_give_up(stream);
        return queued;
    }

    const hr_status status = has_producers ? shake_hands(stream, command, hri_stream_lead) : HR_OK;
    /* A producer that could not be made to wait must not run ahead either. */
    if (HRI_UNLIKELY(!capture && (command->blocks || status != HR_OK))) return finish(stream);
    return status;
}
