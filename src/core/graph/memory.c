#include "core/graph/memory.h"

static void finish(void *data) {
    hri_allocation *allocation = data;
    hr_device *device = allocation->place.device;
    if (allocation->whole.address)
        device->backend.graph->forget(device->handle, allocation->whole.address,
                                      !allocation->is_absent);
    free(allocation->block);
    hri_allocation_free(allocation);
}

static void reclaim(hri_allocation *allocation) {
    hri_allocation_retire(allocation, finish,
                          !allocation->is_absent &&
                              allocation->place.device->backend.traits.free_blocks);
}

hri_lineage *hri_lineage_of(const hr_buffer *buffer) {
    return buffer && buffer->allocation->reclaim == reclaim ? buffer->allocation->block : NULL;
}

hr_status hri_make_allocation(hr_device *device, size_t size, hri_work **work) {
    hri_allocation *allocation;
    if (!size) return hri_fail(HR_ERROR_INVALID, "an allocation node needs at least one byte");
    if (size > PTRDIFF_MAX / 2)
        return hri_fail(HR_ERROR_OUT_OF_MEMORY, "no machine has %zu bytes", size);
    HRI_TRY(hri_allocation_create(NULL, (hri_place){HR_MEMORY_DEVICE, device}, &allocation));
    allocation->whole.size = size;
    allocation->is_absent = true;
    allocation->reclaim = reclaim;
    allocation->block = HRI_NEW(hri_lineage);
    const hr_status status = allocation->block
                                 ? hri_work_create(HR_NODE_ALLOCATE, &allocation->whole, work)
                                 : HR_ERROR_OUT_OF_MEMORY;
    hri_release(allocation);
    HRI_TRY(status);
    (*work)->command.op.allocate.size = size;
    (*work)->command.op.allocate.address = &(*work)->address;
    return HR_OK;
}

static hr_status check_whole(const hr_device *device, const hr_buffer *buffer) {
    if (buffer->allocation->place.device != device)
        return hri_fail(HR_ERROR_INVALID, "%s cannot be freed on %s",
                        hri_name_place(buffer->allocation->place).text, device->label);
    if (buffer->size == buffer->allocation->whole.size) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "a part of an allocation cannot be freed; free the whole");
}

hr_status hri_make_free(hr_device *device, hr_buffer *buffer, hri_work **work) {
    HRI_REQUIRE(buffer);
    if (!hri_lineage_of(buffer))
        return hri_fail(HR_ERROR_INVALID, "a free node takes only what a graph has allocated");
    HRI_TRY(check_whole(device, buffer));
    HRI_TRY(hri_work_create(HR_NODE_FREE, buffer, work));
    (*work)->command.op.free.address = buffer->address;
    return HR_OK;
}

hr_status hri_check_free(const hri_family *family, const hri_work *work) {
    const hri_lineage *known = hri_lineage_of(work->operands[0].buffer);
    if (known->freer != family->serial && known->freer != known->allocator) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "the memory at %p has a free node already",
                    work->command.op.free.address);
}

hr_status hri_check_not_freed(const hri_family *family, const hri_work *work) {
    for (size_t i = 0; family->has_memory_nodes && i < work->command.operand_count; i++) {
        const hri_lineage *known = hri_lineage_of(work->operands[i].buffer);
        if (known && known->freer == family->serial)
            return hri_fail(HR_ERROR_STATE, "the graph has freed the memory at %#lx already",
                            work->operands[i].begin);
    }
    return HR_OK;
}

void hri_note_memory_node(hri_family *family, hri_work *work) {
    if (work->command.op.kind != HR_NODE_ALLOCATE && work->command.op.kind != HR_NODE_FREE) return;
    hri_operand *operand = &work->operands[0];
    hri_lineage *known = operand->buffer->allocation->block;
    family->has_memory_nodes = true;
    if (work->command.op.kind == HR_NODE_FREE) {
        known->freer = family->serial;
        return;
    }
    known->allocator = family->serial;
    operand->buffer->address = work->address;
    operand->begin = (uintptr_t)work->address;
    operand->end = operand->begin + operand->buffer->size;
}

hr_status hri_free_now(hr_buffer *buffer, hr_stream *stream) {
    hri_allocation *allocation = buffer->allocation;
    if (allocation->is_absent) return HR_OK;
    HRI_TRY(check_whole(stream->device, buffer));
    HRI_TRY(hri_stream_refuse_capture(stream, "freeing graph memory in another library's graph"));
    HRI_TRY(hri_buffer_hold_up(buffer, stream, stream));
    if (hri_checks()) hri_race_hand_over(buffer, stream);
    allocation->usage.sole = NULL;
    if (atomic_exchange(&allocation->is_absent, true)) return HR_OK;
    return hri_submit(stream, &(hri_command){.op = {HRI_GRAPH_FREE, .free = {buffer->address}}});
}

hr_status hr_graph_memory_get_counts(hr_device *device, hr_memory_counts *counts) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(counts);
    return HRI_GRAPH_LOCKED(HRI_CALL(device, graph->count_memory, counts));
}

hr_status hr_graph_memory_trim(hr_device *device) {
    HRI_REQUIRE(device);
    HRI_TRY(hri_reaper_flush(finish));
    return HRI_GRAPH_LOCKED(device->backend.graph->trim_memory(device->handle));
}
