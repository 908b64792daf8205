/* Overlapping the kernels of an executable.
 *
 * A graph's own edges are always ordinary. Those that can be are made programmatic just while it is
 * instantiated. CUDA cannot change an executable's edges, so before any change that would make them
 * unsafe, the executable is instantiated again without them. That needs the graph as it was, so it
 * also happens before the graph's structure changes, and before other code gets a handle. */
#include "core/graph/executable.h"

static hri_lock list_lock = HRI_LOCK(LEAF);

/* Whether every node can be set again from its work, and every edge removed. */
static bool is_simple(const hr_executable *self) {
    for (size_t i = 0; i < self->outline.entries.count; i++) {
        const hri_work *work = self->outline.entries.items[i].work;
        const hri_operation *op = &work->command.op;
        if (work->is_foreign || work->launched.count || op->kind > HR_NODE_FILL ||
            (op->kind == HR_NODE_KERNEL && op->kernel.is_programmatic) ||
            (op->kind == HR_NODE_COPY && (op->copy.rows > 1 || op->copy.slices > 1)))
            return false;
    }
    return !self->flags;
}

/* Only a link of a chain changes, so that the order of no node's edges does. */
static hr_status find_links(hr_executable *self, hri_handles *from, hri_handles *to) {
    const hri_outline *outline = &self->outline;
    size_t *followers = hri_alloc(outline->entries.count, sizeof *followers);
    hr_status status =
        followers ? HRI_RESERVE(from, outline->entries.count) : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK) status = HRI_RESERVE(to, outline->entries.count);
    for (size_t i = 0; status == HR_OK && i < outline->edges.count; i++)
        followers[outline->edges.items[i]]++;
    for (size_t i = 0; status == HR_OK && i < outline->entries.count; i++) {
        hri_entry *entry = &outline->entries.items[i];
        const hri_operation *op = &entry->work->command.op;
        if (entry->edge_count != 1 || op->kind != HR_NODE_KERNEL || !op->kernel.may_overlap)
            continue;
        const size_t before = outline->edges.items[entry->first_edge];
        const hri_operation *earlier = &outline->entries.items[before].work->command.op;
        if (followers[before] != 1 || earlier->kind != HR_NODE_KERNEL ||
            earlier->kernel.is_cooperative)
            continue;
        entry->overlaps = true;
        from->items[from->count++] = outline->entries.items[before].node->native;
        to->items[to->count++] = entry->node->native;
    }
    free(followers);
    return status;
}

static hr_status instantiate_with(hr_executable *self, hri_handle_span from, void *const *to) {
    hri_native_graph *origin = self->origin;
    void *culprit = NULL, *native = NULL;
    hr_status status = HRI_CALL(self->device, graph->overlap, origin->handle, from, to, true);
    if (status == HR_OK) {
        if (HRI_CALL(self->device, graph->instantiate, origin->handle, 0, &native, &culprit) ==
            HR_OK)
            self->native = native;
        status = HRI_CALL(self->device, graph->overlap, origin->handle, from, to, false);
    }
    /* The graph may lack the edges now. */
    if (status != HR_OK) origin->is_lost = true;
    if (!self->native) return status;
    origin->executables++;
    self->is_overlapped = true;
    hri_take(&list_lock);
    hri_list_append(&origin->overlapped, &self->link);
    hri_drop(&list_lock);
    return status;
}

hr_status hri_instantiate_overlapped(hr_executable *self, const hri_family *family) {
    if (!self->device->backend.graph->overlap || family->is_exposed || !is_simple(self))
        return HR_OK;
    hri_handles from = {0}, to = {0};
    hr_status status = find_links(self, &from, &to);
    if (status == HR_OK && from.count)
        status = instantiate_with(self, HRI_SPAN_OF(&from), to.items);
    free((void *)from.items);
    free((void *)to.items);
    return status;
}

void hri_forget_overlap(hr_executable *self) {
    hri_take(&list_lock);
    if (self->is_overlapped) hri_list_remove(&self->link);
    self->is_overlapped = false;
    hri_drop(&list_lock);
}

hr_status hri_end_overlap(hr_executable *self) {
    hri_assert_held(HRI_RANK_EXECUTABLE);
    if (!self->is_overlapped) return HR_OK;
    hr_device *device = self->device;
    void *culprit = NULL, *native = NULL;
    if (self->origin->is_lost) return hri_fail(HR_ERROR_STATE, "its graph has been lost");
    HRI_TRY(HRI_CALL(device, graph->instantiate, self->origin->handle, 0, &native, &culprit));
    hr_status status = HR_OK;
    for (size_t i = 0; i < self->outline.entries.count && status == HR_OK; i++) {
        const hri_entry *entry = &self->outline.entries.items[i];
        if (entry->work->command.op.kind != HR_NODE_EMPTY)
            status = HRI_CALL(device, graph->update_node, native,
                              (hri_node_place){entry->node->native, i}, &entry->work->command.op);
    }
    device->backend.graph->destroy_executable(device->handle,
                                              status == HR_OK ? self->native : native);
    HRI_TRY(status);
    self->native = native;
    self->is_new_to_device = true;
    hri_forget_overlap(self);
    return HR_OK;
}

static hr_executable *retain_first(hri_native_graph *graph) {
    HRI_EACH(hr_executable, each, &graph->overlapped, link) {
        if (hri_try_retain(each)) return each;
    }
    return NULL;
}

hr_status hri_end_overlaps(hri_family *family) {
    hr_status status = HR_OK;
    while (status == HR_OK && family->native->executables) {
        hr_executable *first = HRI_LOCKED(&list_lock, retain_first(family->native));
        if (!first) break;
        status = HRI_LOCKED(&first->lock, hri_end_overlap(first));
        hri_release(first);
    }
    return status;
}
