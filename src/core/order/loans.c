#include "core/order/loans.h"

#include "core/order/hazards.h"
#include "core/order/order.h"

static hr_status add(hri_allocation *allocation, hr_stream *borrower) {
    allocation->handovers++;
    for (size_t i = 0; i < allocation->borrowers.count; i++)
        if (hri_stream_is(allocation->borrowers.items[i], borrower->device, borrower->native))
            return HR_OK;
    HRI_TRY(HRI_PUSH(&allocation->borrowers, borrower));
    hri_retain(borrower);
    allocation->is_lent = true;
    return HR_OK;
}

hr_status hri_loan_begin(hri_allocation *allocation, hr_stream *borrower) {
    if (!borrower->timeline && !borrower->owner.release) return HR_OK;
    return HRI_LOCKED(&allocation->usage.lock, add(allocation, borrower));
}

static hr_stream *retain_borrower(const hri_allocation *allocation, size_t index) {
    return index < allocation->borrowers.count ? hri_retain(allocation->borrowers.items[index])
                                               : NULL;
}

static bool is_over(const hri_allocation *allocation) {
    return !allocation->exports && !allocation->handovers;
}

/* Each stream's work so far is a write to the whole. */
static hr_status end_loan(hri_allocation *allocation, hr_stream *borrower) {
    hri_timeline *timeline;
    HRI_TRY(hri_stream_timeline(borrower, &timeline));
    const uint64_t serial = hri_stream_advance(borrower, timeline);
    const hri_operand whole = hri_buffer_operand(&allocation->whole, true);
    const hri_touch touch = hri_touch_of(&whole, false);
    hri_take(&allocation->usage.lock);
    allocation->usage.sole = NULL;
    hri_use *use = hri_usage_claim(&allocation->usage, timeline);
    if (use) hri_hazards_note(allocation, use, &touch, serial);
    for (size_t i = 0; use && is_over(allocation) && i < allocation->borrowers.count; i++) {
        if (allocation->borrowers.items[i] != borrower) continue;
        allocation->borrowers.items[i] = allocation->borrowers.items[--allocation->borrowers.count];
        hri_release(borrower);
    }
    allocation->is_lent = allocation->borrowers.count > 0;
    hri_drop(&allocation->usage.lock);
    return use ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

static hr_status meet(hri_allocation *allocation, hr_stream *borrower, hr_stream *stream,
                      bool leads) {
    bool is_capturing;
    HRI_TRY(hr_stream_is_capturing(borrower, &is_capturing));
    if (is_capturing) return HR_OK;
    if (is_over(allocation)) return leads ? HR_OK : end_loan(allocation, borrower);
    if (leads) return hri_stream_lead(stream, borrower);
    if (stream) return hri_stream_follow(stream, borrower);
    hri_fence *fence;
    HRI_TRY(hri_fence_record(borrower->device, borrower->native, &fence));
    const hr_status status = hri_fence_sync(fence, HR_FOREVER);
    hri_release(fence);
    return status;
}

/* From the last, as one that ends gives its place to that. */
static hr_status meet_all(hri_allocation *allocation, hr_stream *stream, bool leads) {
    hri_lock *lock = &allocation->usage.lock;
    hr_status status = HR_OK;
    for (size_t i = allocation->is_lent ? HRI_LOCKED(lock, allocation->borrowers.count) : 0;
         status == HR_OK && i--;) {
        hr_stream *borrower = HRI_LOCKED(lock, retain_borrower(allocation, i));
        if (borrower) status = meet(allocation, borrower, stream, leads);
        hri_release(borrower);
    }
    return status;
}

hr_status hri_loans_follow(hri_allocation *allocation, hr_stream *stream) {
    return meet_all(allocation, stream, false);
}

hr_status hri_loans_lead(hri_allocation *allocation, hr_stream *stream) {
    return meet_all(allocation, stream, true);
}
