/* Instantiating a graph, and the lifetime of the result. */
#include "core/graph/executable.h"

#include <headrace/event.h>

static void finish(void *data) {
    hr_executable *self = data;
    self->uses->is_over = true;
    hri_release(self->uses);
    hri_release(self->origin);
    hri_release(self->source);
    hri_outline_free(&self->outline);
    hri_map_free(&self->places);
    hri_release_all(&self->attached);
    hri_release_all(&self->fences);
    hri_release(self->check.last_launch.before);
    free(self->check.acts);
    free(self->effects.items);
    free((void *)self->records.items);
    free(self);
}

static void destroy(void *data) {
    hr_executable *self = data;
    if (self->flags & HR_EXECUTABLE_DEVICE_LAUNCH) (void)hri_set_launchable(self, NULL);
    if (self->native) {
        self->device->backend.graph->destroy_executable(self->device->handle, self->native);
        self->origin->executables--;
    }
    self->retiree = (hri_retiree){&self->uses->usage, finish, self, false, .stalls = NULL};
    hri_retire(&self->retiree);
}

hr_status hri_executable_adopt(hr_executable *self, const hri_work *work) {
    if (work->launched.count) self->followed_to = 0;
    for (size_t i = 0; i < work->command.operand_count; i++) {
        const hr_buffer *buffer = work->operands[i].buffer;
        bool is_new = false;
        if (!buffer) continue;
        hri_fence *ready = buffer->allocation->ready;
        HRI_TRY(HRI_RESERVE(&self->fences, self->fences.count + 1));
        HRI_TRY(hri_usage_share(&buffer->allocation->usage, self->uses, &is_new));
        if (is_new && ready && hri_fence_sync(ready, 0) == HR_ERROR_TIMEOUT)
            self->fences.items[self->fences.count++] = hri_retain(ready);
    }
    return HR_OK;
}

hr_status hri_executable_admit(const hr_executable *self, const hri_work *work) {
    const hri_operation *step = &work->command.op;
    if (!(self->flags & HR_EXECUTABLE_DEVICE_LAUNCH) || step->kind == HR_NODE_CHILD ||
        (step->kind >= HR_NODE_KERNEL && step->kind <= HR_NODE_FILL && !step->is_pageable[0] &&
         !step->is_pageable[1]))
        return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "a graph for device launch can hold only kernels, children, "
                                      "and copies and fills of device or pinned memory");
}

hr_status hri_check_finished(const hr_graph *graph) {
    HRI_TRY(hri_check_graph(graph));
    if (graph->parent)
        return hri_fail(HR_ERROR_INVALID, "this is the body of a node; use the graph that has it");
    if (!graph->family->captures) return HR_OK;
    return hri_fail(HR_ERROR_STATE,
                    "the graph, or a body in it, is still being captured; end that first");
}

hr_status hri_blame(const hri_outline *outline, const void *culprit, hr_status status) {
    for (size_t i = 0; status != HR_OK && i < outline->entries.count; i++)
        if (outline->entries.items[i].node->native == culprit)
            hri_prefix_error("%s", hri_name_entry(&outline->entries.items[i]).text);
    return status;
}

/* An allocation and a free of the same memory leave no effect. */
static hr_status note_effect(hr_executable *self, const hri_entry *entry) {
    hri_allocation *allocation = entry->work->operands[0].buffer->allocation;
    for (size_t i = self->effects.count; entry->work->command.op.kind == HR_NODE_FREE && i--;) {
        if (self->effects.items[i].allocation != allocation) continue;
        self->effects.items[i] = self->effects.items[--self->effects.count];
        return HR_OK;
    }
    return HRI_PUSH(&self->effects, (hri_memory_effect){allocation, entry});
}

static hr_status take_entries(hr_executable *self) {
    bool has_effect = false;
    for (size_t i = 0; i < self->outline.entries.count; i++) {
        const hri_entry *entry = &self->outline.entries.items[i];
        const int kind = entry->work->command.op.kind;
        const bool is_memory = kind == HR_NODE_ALLOCATE || kind == HR_NODE_FREE;
        if ((is_memory || entry->work->condition) && self->origin->executables)
            return hri_fail(HR_ERROR_STATE,
                            "because of %s, CUDA allows this graph one executable at a time; "
                            "close the other first",
                            hri_name_entry(entry).text);
        if (hri_executable_admit(self, entry->work) != HR_OK)
            return hri_fail_within(HR_ERROR_INVALID, "%s", hri_name_entry(entry).text);
        HRI_TRY(hri_executable_adopt(self, entry->work));
        if (is_memory && !entry->work->is_foreign) HRI_TRY(note_effect(self, entry));
        if (kind == HR_NODE_RECORD && entry->work->event) HRI_TRY(HRI_PUSH(&self->records, entry));
        has_effect |= kind != HR_NODE_CHILD;
    }
    for (size_t i = 0; i < self->effects.count; i++)
        if (self->effects.items[i].entry->work->frees_itself)
            self->flags |= HR_EXECUTABLE_AUTO_FREE;
    if (has_effect || !(self->flags & HR_EXECUTABLE_DEVICE_LAUNCH)) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "a graph for device launch needs a kernel, copy or fill");
}

static hr_status instantiate(hr_executable *self, hr_graph *graph) {
    const hri_family *family = graph->family;
    void *culprit = NULL, *native = NULL;
    HRI_TRY(hri_check_finished(graph));
    for (size_t i = 0; i < family->conditions.count; i++) {
        const hr_condition *condition = family->conditions.items[i];
        if (!condition->is_taken && !condition->graph->is_removed)
            return hri_fail(HR_ERROR_INVALID,
                            "condition %zu has no conditional node, which CUDA requires", i);
    }
    HRI_TRY(hri_outline_take(graph, &self->outline));
    HRI_TRY(take_entries(self));
    HRI_TRY(hri_retain_all(&self->attached, HRI_SPAN_OF(&family->attached)));
    const hr_status status =
        HRI_CALL(self->device, graph->instantiate, graph->native, self->flags, &native, &culprit);
    HRI_TRY(hri_blame(&self->outline, culprit, status));
    self->native = native;
    self->origin->executables++;
    return self->flags & HR_EXECUTABLE_DEVICE_LAUNCH ? hri_set_launchable(self, native) : HR_OK;
}

hr_status hr_graph_instantiate(hr_graph *graph, const hr_executable_options *given,
                               hr_executable **executable) {
    HRI_REQUIRE(graph);
    HRI_REQUIRE(executable);
    const uint32_t rivals = HR_EXECUTABLE_AUTO_FREE | HR_EXECUTABLE_DEVICE_LAUNCH;
    hr_executable_options options;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_executable_options"));
    if (options.flags & ~(rivals | HR_EXECUTABLE_NODE_PRIORITY))
        return hri_fail(HR_ERROR_INVALID, "0x%x is not a set of HR_EXECUTABLE_ flags",
                        options.flags);
    if ((options.flags & rivals) == rivals)
        return hri_fail(HR_ERROR_INVALID, "a graph for device launch cannot also free on launch");
    hr_executable *self = HRI_NEW(hr_executable);
    if (!self || hri_shared_usage_create(&self->uses) != HR_OK) {
        free(self);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    hri_object_init(self, destroy);
    self->lock.rank = HRI_RANK_EXECUTABLE;
    self->device = graph->family->device;
    self->flags = options.flags;
    self->followed_to = UINT64_MAX;
    self->origin = hri_retain(graph->family->native);
    const hr_status status = HRI_GRAPH_LOCKED(instantiate(self, graph));
    if (status == HR_OK)
        *executable = self;
    else
        hri_release(self);
    return status;
}

hr_executable *hr_executable_retain(hr_executable *executable) {
    return hri_retain(executable);
}

void hr_executable_release(hr_executable *executable) {
    hri_release(executable);
}

void *hr_executable_native(const hr_executable *executable) {
    return executable->native;
}

HRI_HOT hr_device *hr_executable_device(const hr_executable *executable) {
    return executable->device;
}
