/* The one way by which a command reaches a stream. */
#include <alloca.h>

#include "base/alloc.h"
#include "core/lifetime/faults.h"
#include "core/lifetime/reaper.h"
#include "core/order/claims.h"
#include "core/order/hidden.h"
#include "core/order/loans.h"
#include "core/order/order.h"
#include "core/stream/captures.h"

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

/* The objects follow the retiree, up to a NULL. */
static void let_go(void *retiree) {
    for (void **held = (void **)((hri_retiree *)retiree + 1); *held; held++)
        hri_release(*held);
    free(retiree);
}

static void release_later(void *retiree) {
    hri_retire_later(retiree);
}

/* Another library's graph holds what the command uses, for as long as it or a launch of it lives.
 * The driver lets go on a thread where nothing may call it. */
static hr_status hold_in_capture(hr_stream *stream, const hri_command *command) {
    const size_t count = (size_t)command->operand_count + command->kept_count;
    hri_retiree *self = hri_alloc(1, sizeof *self + (count + 1) * sizeof(void *));
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    *self = (hri_retiree){.finish = let_go, .data = self};
    void **held = (void **)(self + 1);
    for (size_t i = 0; i < command->kept_count; i++)
        *held++ = hri_retain(command->kept[i].object);
    for (size_t i = 0; i < command->operand_count; i++)
        if (command->operands[i].buffer) *held++ = hri_retain(command->operands[i].buffer);
    return stream->device->backend.stream->capture_hold(stream->device->handle, stream->native,
                                                        (hr_owner){release_later, self});
}

static HRI_APART hr_status submit_captured(hr_stream *stream, hri_command *command,
                                           uint64_t capture) {
    if (command->op.kind >= HRI_GRAPH_LAUNCH)
        return hri_fail(HR_ERROR_STATE, "%s",
                        command->op.kind == HRI_GRAPH_FREE
                            ? "freeing graph memory cannot be captured in another library's graph"
                            : "a graph cannot be launched or uploaded during a capture; embed its "
                              "definition as a child");
    if (capture == HRI_CAPTURE_BLOCKED)
        return hri_fail(HR_ERROR_STATE,
                        "the stream can take no work: its graph capture has failed, or it is the "
                        "default stream and a blocking stream is capturing; end that capture");
    const hri_sink *sink = hri_sink_of_capture(stream->device, capture);
    bool is_taken = false;
    if (sink) HRI_TRY(sink->take(stream, capture, command, &is_taken));
    if (is_taken) return HR_OK;
    if (command->op.blocks)
        return hri_fail(HR_ERROR_STATE,
                        "pageable host memory cannot be used in a graph capture, as the call would "
                        "have to wait for it; use device or pinned memory");
    HRI_TRY(hold_in_capture(stream, command));
    return hri_submit_internal(stream->device, stream->native, hri_operation_of(command));
}

static hr_status look_at(const hri_operand *operand, bool is_kernel, hri_needs *needs,
                         hri_use **use) {
    hri_allocation *allocation = operand->buffer->allocation;
    const hri_touch touch = hri_touch_of(operand, is_kernel);
    bool is_sole;
    /* Cleared before the other uses are read, so that a stream which is stamping one sees that. */
    allocation->usage.sole = NULL;
    HRI_TRY(hri_claims_settle(allocation, &touch, NULL));
    *use = hri_usage_claim(&allocation->usage, needs->waiter);
    if (!*use) return HR_ERROR_OUT_OF_MEMORY;
    HRI_TRY(hri_hazards_find(allocation, &touch, needs, &is_sole));
    if (is_sole &&
        (!allocation->ready || hri_timeline_follows(needs->waiter, allocation->ready->point)))
        allocation->usage.sole = *use;
    return HR_OK;
}

/* Finds the uses that `uses` lacks, and makes the stream wait for what the command conflicts with.
 */
static HRI_APART hr_status order(hr_stream *stream, hri_timeline *timeline,
                                 const hri_command *command, hri_use **uses) {
    hri_needs needs = {.waiter = timeline};
    hri_finish_at_exit(stream->device);
    hr_status status = HR_OK;
    for (size_t i = 0; i < command->operand_count && status == HR_OK; i++) {
        const hri_operand *operand = &command->operands[i];
        needs.may_spin |= operand->ordering == HRI_ORDER_VOLATILE;
        if (!operand->buffer || uses[i]) continue;
        hri_allocation *allocation = operand->buffer->allocation;
        status = hri_check_present(allocation);
        if (status == HR_OK)
            status =
                HRI_LOCKED(&allocation->usage.lock,
                           look_at(operand, command->op.kind == HR_NODE_KERNEL, &needs, &uses[i]));
    }
    HRI_TRY(hri_needs_meet(&needs, stream, status));
    /* The waits so far often cover the allocations too. */
    for (size_t i = 0; i < command->operand_count; i++)
        if (uses[i])
            HRI_TRY(
                hri_follow_fence(stream, timeline, command->operands[i].buffer->allocation->ready));
    return HR_OK;
}

static HRI_APART void note(const hri_operand *operand, bool is_kernel, hri_use *use,
                           uint64_t serial) {
    hri_allocation *allocation = operand->buffer->allocation;
    const hri_touch touch = hri_touch_of(operand, is_kernel);
    hri_take(&allocation->usage.lock);
    hri_hazards_note(allocation, use, &touch, serial);
    (void)hri_claims_settle(allocation, &touch, NULL);
    hri_drop(&allocation->usage.lock);
}

/* A patched kernel waits only for the one before it, which is enough unless that did not wait. */
static HRI_ALWAYS_INLINE void choose_overlap(hri_timeline *timeline, hri_kernel_command *kernel) {
    const bool was_loose = atomic_load_explicit(&timeline->ends_loosely, memory_order_relaxed);
    atomic_store_explicit(&timeline->ends_loosely,
                          kernel->is_programmatic && (was_loose || !kernel->may_overlap),
                          memory_order_relaxed);
    kernel->is_programmatic |= kernel->may_overlap && !was_loose;
}

/* Another library may use its own memory between two calls, and ours on a stream that it can reach.
 * The host may be polling what a volatile parameter points to. */
static HRI_APART bool can_wait_in_batch(const hr_stream *stream, const hri_command *command) {
    const bool is_private = !stream->is_reachable;
    if (command->op.blocks || command->has_bare_host_memory || !hri_batch_takes(&command->op) ||
        (command->op.is_opaque && !is_private))
        return false;
    for (size_t i = 0; i < command->operand_count; i++) {
        const hri_operand *operand = &command->operands[i];
        if (!operand->buffer || operand->ordering == HRI_ORDER_VOLATILE) return false;
        const hri_allocation *allocation = operand->buffer->allocation;
        const bool is_foreign = !allocation->resource && operand->parameter != HRI_HIDDEN;
        if (is_foreign && operand->ordering != HRI_ORDER_BY_USER) return false;
        if ((is_foreign || allocation->is_exported) && !is_private) return false;
    }
    return true;
}

static HRI_ALWAYS_INLINE hr_status submit_live(hr_stream *stream, hri_command *command) {
    hri_timeline *timeline;
    HRI_TRY(hri_stream_timeline(stream, &timeline));
    hri_batch *batch = hri_open_batch(stream);
    if (HRI_UNLIKELY(batch) && !can_wait_in_batch(stream, command)) batch = NULL;
    if (HRI_LIKELY(!batch)) HRI_TRY(hri_timeline_pace(timeline));

    /* All that can fail comes before the command is queued. */
    const hri_operand *operands = command->operands;
    const size_t operand_count = command->operand_count;
    hri_use **uses =
        (hri_use **)alloca((3 * operand_count + command->kept_count + 1) * sizeof *uses);
    _Atomic uint64_t **stamps = (_Atomic uint64_t **)(uses + operand_count);
    size_t count = 0;
    for (size_t i = 0; i < command->kept_count; i++) {
        hri_use *use = hri_usage_find(command->kept[i].usage, timeline);
        if (HRI_UNLIKELY(!use)) {
            HRI_TRY(hri_usage_add(command->kept[i].usage, timeline, &use));
            hri_finish_at_exit(stream->device);
        }
        stamps[count++] = &use->serial;
    }
    bool needs_order = false;
    for (size_t i = 0; i < operand_count; i++) {
        needs_order |= operands[i].ordering == HRI_ORDER_VOLATILE;
        uses[i] = NULL;
        if (!operands[i].buffer) continue;
        hri_allocation *allocation = operands[i].buffer->allocation;
        hri_use *use = atomic_load_explicit(&allocation->usage.sole, memory_order_acquire);
        if (HRI_UNLIKELY(!use || use->timeline != timeline)) {
            needs_order = true;
            continue;
        }
        uses[i] = use;
        stamps[count++] = &use->serial;
        if (HRI_LIKELY(hri_is_whole(&operands[i], allocation)))
            stamps[count++] = &use->whole[operands[i].is_written];
    }
    if (HRI_UNLIKELY(needs_order)) HRI_TRY(order(stream, timeline, command, uses));

    if (command->op.kind == HR_NODE_KERNEL) choose_overlap(timeline, &command->op.kernel);

    /* A graph's launch that fails may have been queued in part. */
    const hr_status status =
        HRI_UNLIKELY(batch)
            ? hri_batch_add(batch, hri_operation_of(command),
                            command->kept_count ? command->kept->object : NULL)
            : hri_submit_internal(stream->device, stream->native, hri_operation_of(command));
    if (HRI_UNLIKELY(status != HR_OK) && command->op.kind != HRI_GRAPH_LAUNCH) return status;
    const uint64_t serial = HRI_LIKELY(stream->timeline)
                                ? hri_timeline_stamp(timeline, stamps, count)
                                : hri_timeline_advance_borrowed(timeline, stream->native);
    if (command->label) hri_note_launch(timeline, command->label, serial);
    for (size_t i = 0; !stream->timeline && i < count; i++)
        hri_atomic_raise(stamps[i], serial);

    /* The stamps suffice for a whole allocation that no other stream has looked at meanwhile. */
    for (size_t i = 0; i < operand_count; i++) {
        if (!uses[i]) continue;
        const hri_allocation *allocation = operands[i].buffer->allocation;
        if (HRI_UNLIKELY(needs_order || allocation->usage.sole != uses[i] ||
                         !hri_is_whole(&operands[i], allocation)))
            note(&operands[i], command->op.kind == HR_NODE_KERNEL, uses[i], serial);
    }
    return status;
}

/* The command uses the caller's memory, so it must be over on return, come what may. */
static HRI_APART hr_status finish(hr_stream *stream, const hri_command *command) {
    const hr_status status = hr_stream_sync(stream, HR_FOREVER);
    if (status == HR_OK || command->op.kind == HR_NODE_EMPTY) return status;
    hri_error error;
    hri_error_save(&error, status);
    stream->device->backend.stream->abandon(stream->device->handle, stream->native);
    if (hri_checks()) hri_race_give_up(stream);
    return hri_error_raise(&error);
}

/* Kernels that talk to each other must not be put in a row through a borrower. */
static HRI_APART hr_status meet_borrowers(hr_stream *stream, const hri_command *command,
                                          hr_status (*half)(hri_allocation *, hr_stream *)) {
    for (size_t i = 0; i < command->operand_count; i++) {
        const hri_operand *operand = &command->operands[i];
        if (operand->buffer && operand->ordering == HRI_ORDER_ALWAYS &&
            !(command->op.kind == HR_NODE_KERNEL && hri_has_races(operand->buffer->allocation)))
            HRI_TRY(half(operand->buffer->allocation, stream));
    }
    return HR_OK;
}

static HRI_APART hr_status submit_with_aliases(hr_stream *stream, hri_command command) {
    hri_hidden hidden = {0};
    command.has_aliases_added = true;
    hr_status status = hri_hidden_add_aliases(&hidden, &command);
    if (status == HR_OK) status = hri_submit(stream, &command);
    hri_hidden_free(&hidden);
    return status;
}

HRI_HOT hr_status hri_submit(hr_stream *stream, hri_command *command) {
    /* These use no memory, and in a capture the back end turns them into edges. */
    if (HRI_UNLIKELY(command->op.kind == HR_NODE_RECORD || command->op.kind == HR_NODE_WAIT))
        return hri_submit_internal(stream->device, stream->native, &command->op);
    bool has_producers = false, may_alias = false, has_loans = false;
    for (size_t i = 0; i < command->operand_count; i++) {
        has_producers = has_producers || brings_producer(stream, command->operands, i);
        may_alias |= hri_may_alias(&command->operands[i]);
        const hr_buffer *buffer = command->operands[i].buffer;
        has_loans |=
            buffer && atomic_load_explicit(&buffer->allocation->is_lent, memory_order_relaxed);
    }
    if (HRI_UNLIKELY(may_alias && !command->has_aliases_added))
        return submit_with_aliases(stream, *command);
    if (HRI_UNLIKELY(has_producers)) HRI_TRY(shake_hands(stream, command, hri_stream_follow));
    if (HRI_UNLIKELY(has_loans)) HRI_TRY(meet_borrowers(stream, command, hri_loans_follow));

    uint64_t capture = 0;
    HRI_TRY(hri_stream_capture(stream, &capture));
    if (hri_checks() && !capture && (command->op.kind < HR_NODE_RECORD || command->operand_count))
        HRI_TRY(hri_race_admit(stream, command));
    const hr_status queued = HRI_UNLIKELY(capture) ? submit_captured(stream, command, capture)
                                                   : submit_live(stream, command);
    if (HRI_UNLIKELY(queued != HR_OK)) {
        if (hri_checks() && !capture) hri_race_give_up(stream);
        return queued;
    }

    hr_status status = has_producers ? shake_hands(stream, command, hri_stream_lead) : HR_OK;
    if (HRI_UNLIKELY(has_loans && status == HR_OK))
        status = meet_borrowers(stream, command, hri_loans_lead);
    /* A producer that could not be made to wait must not run ahead either. */
    if (HRI_UNLIKELY(!capture &&
                     (command->op.blocks || command->has_bare_host_memory || status != HR_OK)))
        return finish(stream, command);
    return status;
}

hr_status hr_buffer_record_use(hr_buffer *buffer, hr_stream *stream) {
    HRI_REQUIRE(buffer);
    HRI_REQUIRE(stream);
    hri_operand operand = hri_buffer_operand(buffer, true);
    operand.ordering = HRI_ORDER_UNSEEN;
    return hri_submit(stream, &(hri_command){.operands = &operand, .operand_count = 1});
}
