/* Taking arrays from other libraries, and handing ours to them. */
#include "core/lifetime/faults.h"
#include "core/order/claims.h"
#include "core/order/loans.h"
#include "core/order/order.h"

/* The stream waits for the work that conflicts with `operand`. */
static hr_status hand_over(const hri_operand *operand, hr_stream *stream, bool is_open_ended) {
    hr_buffer *buffer = operand->buffer;
    hri_allocation *allocation = buffer->allocation;
    bool is_capturing;
    if (!allocation->resource && allocation->stream)
        HRI_TRY(hri_stream_follow(stream, allocation->stream));
    HRI_TRY(hr_stream_is_capturing(stream, &is_capturing));
    if (is_capturing) return hr_buffer_record_use(buffer, stream);
    HRI_TRY(hri_check_present(allocation));
    HRI_TRY(hri_loans_follow(allocation, stream));
    HRI_TRY(hri_await_rivals(operand, stream));
    if (is_open_ended) HRI_TRY(hri_allocation_outlast(allocation, stream));
    if (hri_checks()) hri_race_hand_over(buffer, stream);
    return HR_OK;
}

/* A graph looks for borrowers only where its claims have been settled. */
static hr_status lend_out(const hri_operand *operand, hr_stream *stream) {
    HRI_TRY(hand_over(operand, stream, true));
    HRI_TRY(hri_loan_begin(operand->buffer->allocation, stream));
    return hri_claims_settle_all(operand->buffer->allocation);
}

hr_status hr_buffer_hand_over(hr_buffer *buffer, hr_stream *stream) {
    HRI_REQUIRE(buffer);
    HRI_REQUIRE(stream);
    const hri_operand operand = hri_buffer_operand(buffer, true);
    hri_note_exported(buffer);
    return lend_out(&operand, stream);
}

static hr_status operand_of(const hr_tensor *tensor, bool is_written, hri_operand *operand) {
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    *operand = hri_tensor_operand(tensor, &extent, is_written);
    return HR_OK;
}

hr_status hr_tensor_borrow(hr_tensor *tensor, hr_stream *stream) {
    HRI_REQUIRE(stream);
    hr_extent extent;
    hr_stream room;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    if (tensor->producer_stream)
        HRI_TRY(hri_stream_follow(stream,
                                  hri_stream_of(tensor->device, tensor->producer_stream, &room)));
    if (hri_checks()) hri_race_borrow(tensor, stream);
    tensor->flags |= HR_TENSOR_ORDERED;
    return HR_OK;
}

hr_status hr_tensor_give_back(const hr_tensor *tensor, hr_stream *stream) {
    hr_extent extent;
    bool is_capturing = false;
    HRI_TRY(hr_tensor_measure(tensor, &extent));
    if (tensor->producer_stream) {
        hr_stream room, *producer = hri_stream_of(tensor->device, tensor->producer_stream, &room);
        if (stream) HRI_TRY(hri_stream_lead(stream, producer));
        if (hri_checks()) hri_race_give_back(tensor, stream, producer);
        if (!tensor->buffer) return HR_OK;
        HRI_TRY(hr_stream_is_capturing(producer, &is_capturing));
        return is_capturing ? HR_OK : hri_buffer_hold_up(tensor->buffer, producer, stream);
    }
    if (hri_tensor_place(tensor, &extent).memory != HR_MEMORY_PAGEABLE) return HR_OK;
    /* Only a stream that can reach the memory can hold work on it that the buffer has not seen. */
    if (stream && stream->device->limits.reaches_pageable) {
        HRI_TRY(hr_stream_is_capturing(stream, &is_capturing));
        if (!is_capturing) HRI_TRY(hr_stream_sync(stream, HR_FOREVER));
    }
    return tensor->buffer ? hr_buffer_sync(tensor->buffer, HR_FOREVER) : HR_OK;
}

bool hr_tensor_needs_owner(const hr_tensor *tensor) {
    return tensor->memory != HR_MEMORY_PAGEABLE &&
           (!tensor->producer_stream || tensor->memory == HR_MEMORY_PINNED);
}

hr_status hr_tensor_lend(hr_tensor *tensor, hr_stream *stream) {
    HRI_REQUIRE(tensor);
    HRI_REQUIRE(tensor->buffer);
    const hr_stream *home = tensor->buffer->allocation->stream;
    if (home && home->device == tensor->device &&
        (!tensor->producer_stream || (tensor->flags & HR_TENSOR_ORDERED)))
        tensor->producer_stream = home->native;
    tensor->flags &= ~(uint32_t)HR_TENSOR_ORDERED;
    if (!stream) return HR_OK;
    hri_operand operand;
    HRI_TRY(operand_of(tensor, true, &operand));
    HRI_TRY(hand_over(&operand, stream, true));
    return hr_tensor_borrow(tensor, stream);
}

hr_status hr_tensor_hand_over(const hr_tensor *tensor, hr_stream *stream) {
    HRI_REQUIRE(tensor);
    hr_stream room;
    /* A tensor that is ordered has met its producer, whose stream may be gone by now. */
    if (tensor->producer_stream && tensor->device && !(tensor->flags & HR_TENSOR_ORDERED)) {
        hr_tensor borrowed = *tensor;
        HRI_TRY(stream
                    ? hr_tensor_borrow(&borrowed, stream)
                    : hr_stream_sync(hri_stream_of(tensor->device, tensor->producer_stream, &room),
                                     HR_FOREVER));
    }
    if (!tensor->buffer) return HR_OK;
    hri_operand operand;
    HRI_TRY(operand_of(tensor, !(tensor->flags & HR_TENSOR_READ_ONLY), &operand));
    hri_note_exported(tensor->buffer);
    if (stream) return lend_out(&operand, stream);
    HRI_TRY(hri_loans_follow(tensor->buffer->allocation, NULL));
    const hri_allocation *allocation = tensor->buffer->allocation;
    if (!allocation->resource && allocation->stream &&
        allocation->place.memory != HR_MEMORY_PAGEABLE)
        HRI_TRY(hr_stream_sync(allocation->stream, HR_FOREVER));
    const hr_status status = hri_await_rivals(&operand, NULL);
    if (hri_checks() && hri_has_ended(status)) hri_race_hand_over(tensor->buffer, NULL);
    return allocation->place.device ? hri_end_wait(allocation->place.device, status) : status;
}

hr_status hr_stream_for_read(const hr_tensor *tensor, hr_stream **stream) {
    bool is_capturing = false;
    hri_operand operand;
    HRI_TRY(operand_of(tensor, false, &operand));
    HRI_TRY(hr_stream_for(HR_ARGS(tensor), stream));
    hr_status status = tensor->buffer ? hand_over(&operand, *stream, false) : HR_OK;
    if (status == HR_OK) status = hr_stream_is_capturing(*stream, &is_capturing);
    if (status == HR_OK && !is_capturing) status = hr_stream_sync(*stream, HR_FOREVER);
    if (status != HR_OK) hr_stream_release(*stream);
    return status;
}
