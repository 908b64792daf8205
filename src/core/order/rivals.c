/* Waiting for the work on a buffer. */
#include "core/order/claims.h"
#include "core/order/order.h"

static hr_status hold_up(hri_fence *fence, void *data) {
    hr_stream *stream = data;
    if (stream->timeline) return hri_follow_fence(stream, stream->timeline, fence);
    return hri_fence_hold_up(fence, stream->device, stream->native);
}

hr_status hri_buffer_hold_up(hr_buffer *buffer, hr_stream *stream, const hr_stream *skipped) {
    HRI_TRY(hri_claims_settle_all(buffer->allocation));
    return hri_usage_visit(&buffer->allocation->usage, skipped ? skipped->timeline : NULL, hold_up,
                           stream);
}

hr_status hri_await_rivals(const hri_operand *operand, hr_stream *stream) {
    hri_allocation *allocation = operand->buffer->allocation;
    hri_touch touch = hri_touch_of(operand, false);
    hri_needs needs = {0};
    touch.waits = true;
    HRI_TRY(stream ? hri_stream_timeline(stream, &needs.waiter) : hri_check_process());
    hri_take(&allocation->usage.lock);
    hr_status status = hri_claims_settle(allocation, &touch, NULL);
    if (status == HR_OK) status = hri_hazards_find(allocation, &touch, &needs, &(bool){false});
    hri_drop(&allocation->usage.lock);
    HRI_TRY(hri_needs_meet(&needs, stream, status));
    if (allocation->alias) {
        hri_operand within = *operand;
        within.buffer = &allocation->alias->whole;
        HRI_TRY(hri_await_rivals(&within, stream));
    }
    if (stream) return hri_follow_fence(stream, needs.waiter, allocation->ready);
    return allocation->ready && !hri_point_is_done(allocation->ready->point)
               ? hri_fence_sync(allocation->ready, HR_FOREVER)
               : HR_OK;
}
