/* Instantiating a graph, and the lifetime of the result. */
#include "core/graph/executable.h"

#include <headrace/event.h>

static void finish(void *data) {
    hr_executable *self = data;
    for (size_t i = 0; i < self->claimed; i++)
        hri_claims_drop(&self->claims, &self->outline.entries.items[i].work->command);
    hri_executable_disown(self, &self->followed);
    free(self->producers.items);
    hri_access_clear(self->operands);
    hri_claims_destroy(&self->claims);
    hri_usage_destroy(&self->usage);
    hri_release(self->origin);
    hri_release(self->source);
    hri_outline_free(&self->outline);
    hri_map_free(&self->places);
    hri_release_all(&self->attached);
    hri_release(self->check.last_launch.before);
    free(self->check.acts);
    free(self->effects.items);
    free((void *)self->records.items);
    free((void *)self->host_calls.items);
    free(self);
}

static void destroy(void *data) {
    hr_executable *self = data;
    if (self->flags & HR_EXECUTABLE_DEVICE_LAUNCH) (void)hri_set_launchable(self, NULL);
    hri_forget_overlap(self);
    if (self->native) {
        self->device->backend.graph->destroy_executable(self->device->handle, self->native);
        self->origin->executables--;
    }
    self->retiree = (hri_retiree){&self->usage, finish, self, false, .stalls = NULL};
    hri_retire(&self->retiree);
}

/* There is room for all that are added. */
static void count_producers(hr_executable *self, const hri_work *work, bool is_added) {
    for (size_t i = 0; work->producers && i < work->command.op.range_count; i++) {
        const hri_producer producer = work->producers[i];
        if (producer.library) self->libraries |= 1u << producer.library;
        if (!producer.stream) continue;
        size_t at = 0;
        while (at < self->producers.count && self->producers.items[at].native != producer.stream)
            at++;
        struct hri_producer_stream *found = &self->producers.items[at];
        if (at == self->producers.count) *found = (struct hri_producer_stream){producer.stream, 0};
        self->producers.count += at == self->producers.count;
        found->holders += is_added ? 1 : SIZE_MAX;
        if (!found->holders) *found = self->producers.items[--self->producers.count];
    }
}

hr_status hri_executable_adopt(hr_executable *self, const hri_work *work) {
    if (work->launched.count) self->followed_to = 0;
    if (work->producers)
        HRI_TRY(
            HRI_RESERVE(&self->producers, self->producers.count + work->command.op.range_count));
    HRI_TRY(hri_claims_add(&self->claims, &work->command));
    count_producers(self, work, true);
    return HR_OK;
}

void hri_executable_abandon(hr_executable *self, const hri_work *work) {
    hri_claims_drop(&self->claims, &work->command);
    count_producers(self, work, false);
}

void hri_executable_index(hr_executable *self, size_t index, const hri_work *work, bool is_added) {
    const hri_operation *op = &work->command.op;
    if (!self->is_indexed) return;
    if (work->is_foreign ? op->kind != HR_NODE_EMPTY : op->is_opaque)
        *(op->kind == HR_NODE_HOST && !work->is_foreign ? &self->host_count
                                                        : &self->opaque_count) +=
            is_added ? 1 : SIZE_MAX;
    for (size_t i = 0; i < op->range_count && self->is_indexed; i++) {
        const hri_footprint bytes = {.begin = work->operands[i].begin,
                                     .end = work->operands[i].end};
        hri_access *access = hri_access_note(&self->operands, &bytes, (void *)index, 1);
        self->is_indexed = access != NULL;
        if (access) access->holders += is_added ? 1 : SIZE_MAX;
        if (access && !access->holders) hri_access_remove(access);
    }
}

void hri_executable_disown(hr_executable *self, hri_handles *works) {
    for (size_t i = 0; i < works->count; i++)
        hri_executable_abandon(self, works->items[i]);
    hri_release_all(works);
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
        self->claimed++;
        if (is_memory && !entry->work->is_foreign) HRI_TRY(note_effect(self, entry));
        if (kind == HR_NODE_RECORD && entry->work->event) HRI_TRY(HRI_PUSH(&self->records, entry));
        if (kind == HR_NODE_HOST && !entry->work->is_foreign)
            HRI_TRY(HRI_PUSH(&self->host_calls, entry));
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
    HRI_TRY(hri_instantiate_overlapped(self, family));
    if (self->native) return HR_OK;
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
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    hri_usage_init(&self->usage);
    hri_claims_init(&self->claims);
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
    hr_executable *self = (hr_executable *)executable;
    if (!self->is_overlapped) return self->native;
    const hr_status status = HRI_GRAPH_LOCKED(HRI_LOCKED(&self->lock, hri_end_overlap(self)));
    return status == HR_OK ? self->native : NULL;
}

HRI_HOT hr_device *hr_executable_device(const hr_executable *executable) {
    return executable->device;
}

uint32_t hr_executable_libraries(const hr_executable *executable) {
    return executable->libraries;
}
