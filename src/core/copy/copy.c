/* Checking a copy, and choosing how it is done. */
#include <headrace/copy.h>

#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "core/copy/plan.h"
#include "core/stream/captures.h"

/* Below this width, the driver's copy of rows is slower than a kernel. */
enum { NARROWEST_ROW = 512 };

static hr_status check_pair(const hr_tensor *const tensors[2], const hr_extent extents[2]) {
    const hr_tensor *target = tensors[HRI_TARGET], *source = tensors[HRI_SOURCE];
    if (!hri_dtype_equal(target->dtype, source->dtype) ||
        hri_element_bits(target) != hri_element_bits(source))
        return hri_fail(HR_ERROR_TYPE, "cannot copy %s to %s: a copy does not convert",
                        hr_dtype_name(source->dtype).text, hr_dtype_name(target->dtype).text);
    if (target->rank != source->rank ||
        memcmp(target->shape, source->shape, (size_t)target->rank * sizeof(int64_t)) != 0)
        return hri_fail(HR_ERROR_INVALID, "cannot copy shape %s to shape %s: they must be equal",
                        hri_name_tuple(source->shape, source->rank).text,
                        hri_name_tuple(target->shape, target->rank).text);
    if (target->flags & HR_TENSOR_READ_ONLY)
        return hri_fail(HR_ERROR_INVALID, "the target of the copy is read-only");
    if (hri_tensors_overlap(target, &extents[0], source, &extents[1]))
        return hri_fail(HR_ERROR_INVALID,
                        "the source and the target of the copy overlap; go through a third array");
    return HR_OK;
}

/* The plan follows the target, so each axis must step over all that the faster ones cover. */
static hr_status check_target(const hri_copy_plan *plan, const hr_tensor *target) {
    int64_t covered = (int64_t)plan->run;
    for (int i = plan->rank - 1; i >= 0; i--) {
        const hri_copy_axis *axis = &plan->axes[i];
        if (axis->strides[HRI_TARGET] < covered)
            return hri_fail(HR_ERROR_INVALID,
                            "the target of the copy, with shape %s and strides %s, is broadcast or "
                            "overlaps itself; copy to an array that holds each element once",
                            hri_name_tuple(target->shape, target->rank).text,
                            hri_name_tuple(target->strides, target->rank).text);
        covered += (axis->length - 1) * axis->strides[HRI_TARGET];
    }
    return HR_OK;
}

static hr_status plan_copy(hri_copy *copy, const hr_tensor *const tensors[2],
                           const hr_extent extents[2]) {
    const int64_t bits = hri_element_bits(tensors[0]);
    hri_copy_plan *plan = &copy->plan;
    if (extents[0].is_contiguous && extents[1].is_contiguous) {
        const hr_buffer *home = tensors[HRI_TARGET]->buffer;
        if (bits * extents[0].count % 8 && home &&
            extents[0].end != (uintptr_t)home->address + home->size)
            return hri_fail(HR_ERROR_INVALID,
                            "the target of the copy ends inside a byte that it shares");
        plan->rank = 0;
        plan->run = plan->size = extents[0].end - extents[0].begin;
        plan->data[0] = tensors[0]->data;
        plan->data[1] = tensors[1]->data;
        return HR_OK;
    }
    if (bits % 8)
        return hri_fail(HR_ERROR_INVALID,
                        "packed %s arrays can be copied only if both are contiguous",
                        hr_dtype_name(tensors[0]->dtype).text);
    hri_plan_copy(tensors, HRI_TARGET, plan);
    return check_target(plan, tensors[HRI_TARGET]);
}

/* Whether the driver's copy of rows and slices can do it. */
static bool to_command(const hri_copy_plan *plan, hri_copy_command *command) {
    const int rank = plan->rank;
    if (rank > 2) return false;
    *command = (hri_copy_command){plan->data[0], plan->data[1], plan->run, .rows = 1, .slices = 1};
    size_t *const pitches[2] = {command->target_pitches, command->source_pitches};
    if (rank > 0) command->rows = (size_t)plan->axes[rank - 1].length;
    if (rank > 1) command->slices = (size_t)plan->axes[0].length;
    for (int side = 0; side < 2 && rank > 0; side++) {
        const int64_t row = plan->axes[rank - 1].strides[side], slice = plan->axes[0].strides[side];
        if (row < (int64_t)plan->run || row > INT32_MAX) return false;
        if (rank > 1 &&
            (slice % row || slice / row < (int64_t)command->rows || slice / row > INT32_MAX))
            return false;
        pitches[side][0] = (size_t)row;
        pitches[side][1] = (size_t)slice;
    }
    return true;
}

static hr_status submit(const hri_copy *copy, const hri_copy_command *parameters, bool blocks) {
    hri_command command = {.op = {parameters ? HR_NODE_COPY : HR_NODE_EMPTY, .blocks = blocks},
                           .operands = copy->operands,
                           .operand_count = 2};
    if (parameters) command.op.copy = *parameters;
    return hri_send(copy->route, &command);
}

/* Whether the stream's device sees it as no more than host memory. */
static bool is_plain_host(const hr_device *device, hri_place place) {
    return place.memory == HR_MEMORY_PAGEABLE || !place.device ||
           !hri_same_kind(place.device, device);
}

static hr_status copy_on_device(const hri_copy *copy) {
    const hr_device *device = copy->route->device;
    const bool reaches =
        hri_can_reach(device, copy->places[0]) && hri_can_reach(device, copy->places[1]);
    hri_copy_command command;
    /* In an executable graph, the driver's copy of rows could never be moved to another array. */
    if (to_command(&copy->plan, &command) &&
        (!copy->plan.rank || !reaches ||
         (copy->plan.run >= NARROWEST_ROW && !hri_sink_of(copy->route->stream))))
        return submit(copy, &command, false);
    if (reaches) return hri_copy_by_kernel(copy);
    return hri_fail(HR_ERROR_UNSUPPORTED,
                    "a copy between GPUs takes only contiguous rows; make the "
                    "array contiguous on its own GPU first");
}

/* A tensor in new device memory, with its axes in the order, and the directions, of `model`. */
static hr_status allocate_like(hr_stream *stream, const hr_tensor *model, hr_tensor *twin) {
    HRI_TRY(hr_tensor_allocate(twin, stream, NULL,
                               hr_dtype_make(HR_OPAQUE, 8, (unsigned)hri_element_bits(model) / 8),
                               model->rank, model->shape));
    twin->dtype = model->dtype;
    twin->flags = model->flags & HR_TENSOR_PADDED;
    for (int axis = 0; axis < model->rank; axis++) {
        const uint64_t key = (uint64_t)llabs(model->shape[axis] > 1 ? model->strides[axis] : 1) - 1;
        int64_t stride = 1;
        for (int other = 0; other < model->rank; other++) {
            const uint64_t rival =
                (uint64_t)llabs(model->shape[other] > 1 ? model->strides[other] : 1) - 1;
            if (rival < key || (rival == key && other > axis)) stride *= model->shape[other];
        }
        if (model->strides[axis] < 0)
            twin->data = (char *)twin->data +
                         (model->shape[axis] - 1) * stride * (hri_element_bits(model) / 8);
        twin->strides[axis] = model->strides[axis] < 0 ? -stride : stride;
    }
    return HR_OK;
}

/* The host walks its own memory in order, and the device does the rearranging. */
static hr_status copy_through_twin(hr_stream *stream, const hr_tensor *const tensors[2],
                                   int host_side) {
    hr_tensor twin;
    HRI_TRY(allocate_like(stream, tensors[host_side], &twin));
    hr_status status = hr_tensor_copy(stream, &twin, tensors[HRI_SOURCE]);
    if (status == HR_OK) status = hr_tensor_copy(stream, tensors[HRI_TARGET], &twin);
    if (status == HR_OK && host_side == HRI_SOURCE) status = hr_stream_sync(stream, HR_FOREVER);
    hr_buffer_release(twin.buffer);
    return status;
}

static hr_status refuse_captured_host_copy(hr_stream *stream) {
    return hri_stream_refuse_capture(stream, "a copy to or from pageable host memory");
}

static hr_status copy_with_host(hri_copy *copy, const hr_tensor *const tensors[2], int host_side) {
    hr_stream *stream = copy->route->stream;
    hri_copy_plan *plan = &copy->plan;
    if (!stream)
        return hri_fail(
            HR_ERROR_STATE,
            "a node cannot copy pageable host memory in this layout; use device or pinned memory");
    HRI_TRY(refuse_captured_host_copy(stream));
    /* The memory may belong to the other kind of device, whose work this stream does not order. */
    for (int side = 0; side < 2; side++)
        if (tensors[side]->buffer && copy->places[side].device &&
            is_plain_host(stream->device, copy->places[side]))
            HRI_TRY(hr_buffer_sync(tensors[side]->buffer, HR_FOREVER));

    const hri_place other = copy->places[!host_side];
    if (is_plain_host(stream->device, other) || other.memory == HR_MEMORY_PINNED) {
        HRI_TRY(submit(copy, NULL, true));
        hri_plan_run(plan, 0, plan->size, (char *[2]){NULL, NULL});
        return HR_OK;
    }
    hri_copy_command command;
    if (!plan->rank && plan->size < HRI_STAGED_COPY && to_command(plan, &command))
        return submit(copy, &command, true);
    if (plan->rank) hri_plan_copy(tensors, host_side, plan);
    if (!hri_plan_is_dense(plan, !host_side)) return copy_through_twin(stream, tensors, host_side);
    HRI_TRY(submit(copy, NULL, true));
    return hri_copy_staged(stream->device, plan, host_side);
}

hr_status hri_copy_command_to(const hri_route *route, const hr_tensor *target,
                              const hr_tensor *source) {
    const hr_tensor *const tensors[2] = {target, source};
    hr_extent extents[2];
    hri_copy copy;
    copy.route = route;
    for (int side = 0; side < 2; side++) {
        HRI_TRY(hr_tensor_measure(tensors[side], &extents[side]));
        copy.places[side] = hri_tensor_place(tensors[side], &extents[side]);
        copy.operands[side] = hri_tensor_operand(tensors[side], &extents[side], side == HRI_TARGET);
    }
    HRI_TRY(check_pair(tensors, extents));
    if (!extents[0].count) return HR_OK;
    HRI_TRY(plan_copy(&copy, tensors, extents));
    for (int side = 0; side < 2; side++)
        if (route->device->is_cpu && !hri_can_reach(route->device, copy.places[side]))
            return hri_fail(HR_ERROR_INVALID,
                            "a stream of the CPU device cannot copy %s; use one of that GPU",
                            hri_name_place(copy.places[side]).text);
    /* A node that is asked for by name is the driver's copy, if there is one. */
    hri_copy_command command;
    if (!route->stream && to_command(&copy.plan, &command)) return submit(&copy, &command, false);
    for (int side = 0; side < 2; side++)
        if (is_plain_host(route->device, copy.places[side]))
            return copy_with_host(&copy, tensors, side);
    return copy_on_device(&copy);
}

static bool is_bare(const hr_tensor *tensor) {
    return hri_is_bare(tensor, tensor->memory ? tensor->memory : hri_locate(tensor->data).memory);
}

hr_status hr_tensor_copy(hr_stream *stream, const hr_tensor *target, const hr_tensor *source) {
    HRI_REQUIRE(stream);
    const hri_route route = hri_route_to(stream);
    HRI_TRY(hri_copy_command_to(&route, target, source));
    return is_bare(target) || is_bare(source) ? hri_sync_unless_captured(stream) : HR_OK;
}

hr_status hr_tensor_copy_until(hr_stream *given, const hr_tensor *target, const hr_tensor *source,
                               hr_copy_end end) {
    hr_stream *stream = hr_stream_retain(given);
    if (!given) HRI_TRY(hr_stream_for_copy(hr_arg_tensor(target), hr_arg_tensor(source), &stream));
    const hri_route route = hri_route_to(stream);
    hr_status status = hri_copy_command_to(&route, target, source);
    if (status == HR_OK && end == HR_COPY_FINISHES) status = hr_stream_sync(stream, HR_FOREVER);
    if (status == HR_OK && end == HR_COPY_FREES_HOST &&
        (target->memory == HR_MEMORY_PINNED || source->memory == HR_MEMORY_PINNED ||
         is_bare(target) || is_bare(source)))
        status = hri_sync_unless_captured(stream);
    hr_stream_release(stream);
    return status;
}

static hr_status bytes_of(hr_buffer *buffer, size_t size, hr_tensor *tensor) {
    HRI_REQUIRE(buffer);
    if (size > buffer->size)
        return hri_fail(HR_ERROR_INVALID, "a copy of %zu bytes does not fit a buffer of %zu", size,
                        buffer->size);
    return hr_tensor_from_buffer(tensor, buffer, HR_DTYPE(HR_UINT, 8), 1, &(int64_t){(int64_t)size},
                                 NULL);
}

static bool is_own(const hr_device *device, hri_place place) {
    return place.device == device && place.memory != HR_MEMORY_PAGEABLE;
}

static bool is_upload(const hr_device *device, hri_place to, hri_place from) {
    return to.device == device && to.memory == HR_MEMORY_DEVICE && !from.device &&
           from.memory == HR_MEMORY_PAGEABLE;
}

hr_status hr_buffer_copy(hr_stream *stream, hr_buffer *target, hr_buffer *source) {
    HRI_REQUIRE(target);
    HRI_REQUIRE(source);
    if (target->size != source->size)
        return hri_fail(HR_ERROR_INVALID,
                        "cannot copy a buffer of %zu bytes to one of %zu; slice the larger",
                        source->size, target->size);
    HRI_REQUIRE(stream);
    /* Two ranges that the driver can copy need no plan. Anything doubtful takes the long way. */
    const uintptr_t ends[2] = {(uintptr_t)target->address, (uintptr_t)source->address};
    const size_t size = target->size;
    const hri_place to_place = target->allocation->place, from_place = source->allocation->place;
    const bool blocks =
        size < HRI_STAGED_COPY && (is_upload(stream->device, to_place, from_place) ||
                                   is_upload(stream->device, from_place, to_place));
    if (size &&
        (blocks || (is_own(stream->device, to_place) && is_own(stream->device, from_place))) &&
        (ends[0] + size <= ends[1] || ends[1] + size <= ends[0])) {
        if (blocks) HRI_TRY(refuse_captured_host_copy(stream));
        const hri_operand operands[2] = {hri_buffer_operand(target, true),
                                         hri_buffer_operand(source, false)};
        hri_command command = {
            .op = {HR_NODE_COPY,
                   .copy = {target->address, source->address, size, .rows = 1, .slices = 1},
                   .blocks = blocks},
            .operands = operands,
            .operand_count = 2};
        return hri_submit(stream, &command);
    }
    hr_tensor to, from;
    HRI_TRY(bytes_of(target, target->size, &to));
    HRI_TRY(bytes_of(source, source->size, &from));
    return hr_tensor_copy(stream, &to, &from);
}

static hr_status copy_with_pointer(hr_stream *stream, hr_buffer *buffer, const void *pointer,
                                   size_t size, int pointer_side) {
    hr_tensor sides[2];
    hr_tensor *host = &sides[pointer_side];
    HRI_TRY(bytes_of(buffer, size, &sides[!pointer_side]));
    HRI_TRY(hr_tensor_init(host, (void *)pointer, HR_DTYPE(HR_UINT, 8), 1,
                           &(int64_t){(int64_t)size}, NULL));
    HRI_REQUIRE(stream);
    if (host->memory != HR_MEMORY_PAGEABLE)
        HRI_TRY(hri_stream_refuse_capture(stream, "a blocking copy"));
    HRI_TRY(hr_tensor_copy(stream, &sides[HRI_TARGET], &sides[HRI_SOURCE]));
    return host->memory == HR_MEMORY_PAGEABLE ? HR_OK : hr_stream_sync(stream, HR_FOREVER);
}

hr_status hr_buffer_write(hr_stream *stream, hr_buffer *target, const void *source, size_t size) {
    return copy_with_pointer(stream, target, source, size, HRI_SOURCE);
}

hr_status hr_buffer_read(hr_stream *stream, void *target, hr_buffer *source, size_t size) {
    return copy_with_pointer(stream, source, target, size, HRI_TARGET);
}
