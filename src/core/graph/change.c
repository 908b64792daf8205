/* Changing an executable. */
#include "core/graph/executable.h"

typedef struct swap {
    size_t index;
    hri_work *work;
} swap;

/* It holds what is new until the change is taken, and from then on what is old. */
struct hri_change {
    hri_object object;
    hr_executable *executable;
    HRI_VECTOR(swap) swaps;
    bool is_whole; /* the two below are swapped too */
    hri_handles attached;
    hri_native_graph *source;
    hri_usage launches; /* so far */
    hri_retiree retiree;
};

static void free_change(void *data) {
    hri_change *change = data;
    for (size_t i = 0; i < change->swaps.count; i++)
        hri_release(change->swaps.items[i].work);
    free(change->swaps.items);
    hri_release_all(&change->attached);
    hri_release(change->source);
    hri_usage_destroy(&change->launches);
    free(change);
}

static void retire(void *change) {
    hri_retire(&((hri_change *)change)->retiree);
}

hr_status hri_change_begin(hr_executable *executable, hri_change **begun) {
    hri_change *change = HRI_NEW(hri_change);
    if (!change) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(change, retire);
    change->executable = executable;
    hri_usage_init(&change->launches);
    hri_take(&executable->lock);
    const hr_status status = hri_usage_copy(&change->launches, &executable->usage);
    if (status == HR_OK)
        *begun = change;
    else
        hri_change_end(change, status);
    return status;
}

/* What CUDA can change in a graph, but not in an executable. */
static hr_status check_executable_step(const hri_operation *old, const hri_operation *new) {
    if (old->kind == HR_NODE_COPY && (!hri_is_flat(&old->copy) || !hri_is_flat(&new->copy)) &&
        memcmp(&old->copy, &new->copy, offsetof(hri_copy_command, is_to_array)) != 0)
        return hri_fail(HR_ERROR_INVALID, "CUDA cannot change a copy of rows in an executable "
                                          "graph; instantiate the graph anew");
    if (memcmp(old->is_pageable, new->is_pageable, sizeof old->is_pageable) != 0)
        return hri_fail(HR_ERROR_INVALID, "its kinds of memory cannot change");
    if (old->kind == HR_NODE_FILL && (old->fill.rows > 1 || new->fill.rows > 1) &&
        (old->fill.rows != new->fill.rows || old->fill.pitch != new->fill.pitch ||
         old->fill.count != new->fill.count || old->fill.width != new->fill.width))
        return hri_fail(HR_ERROR_INVALID, "a fill of rows cannot change its shape");
    return HR_OK;
}

static hr_status check_swap(const hri_change *change, const hri_work *before,
                            const hri_work *after) {
    const int kind = before->command.op.kind;
    /* The driver matches these when it takes a whole graph. */
    if (kind == after->command.op.kind &&
        before->command.op.body_count == after->command.op.body_count &&
        (before->is_foreign ? after->is_foreign : change->is_whole && before->condition))
        return HR_OK;
    HRI_TRY(hri_check_replacement(before, after));
    if (after->is_foreign) return hri_fail(HR_ERROR_INVALID, "its match is another library's");
    HRI_TRY(check_executable_step(&before->command.op, &after->command.op));
    return hri_executable_admit(change->executable, after);
}

static hr_status refuse(const hri_entry *entry, hr_status status) {
    return hri_fail_within(status, "cannot update %s", hri_name_entry(entry).text);
}

hr_status hri_change_add(hri_change *change, size_t index, hri_work *work) {
    const hri_entry *entry = &change->executable->outline.entries.items[index];
    const hr_status status = entry->work == work ? HR_OK : check_swap(change, entry->work, work);
    if (status != HR_OK) return refuse(entry, status);
    HRI_TRY(HRI_RESERVE(&change->swaps, change->swaps.count + 1));
    HRI_TRY(hri_executable_adopt(change->executable, work));
    return HRI_PUSH(&change->swaps, (swap){index, hri_retain(work)});
}

static hr_status check_present(const hr_executable *self, const hri_entry *entry) {
    if (!entry->node->is_removed && !self->origin->is_lost) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "it has been removed from the graph that was instantiated, by "
                                    "whose nodes CUDA goes; instantiate the graph anew");
}

static hr_status send(hr_executable *self, size_t index, const hri_work *work) {
    const hri_entry *entry = &self->outline.entries.items[index];
    HRI_TRY(check_present(self, entry));
    return HRI_CALL(self->device, graph->update_node, self->native,
                    (hri_node_place){entry->node->native, index}, &work->command.op);
}

hr_status hri_change_send(hri_change *change, size_t count) {
    hr_executable *self = change->executable;
    const hri_entry *entries = self->outline.entries.items;
    const swap *swaps = change->swaps.items;
    for (size_t i = 0; self->is_overlapped && i < change->swaps.count; i++)
        if (entries[swaps[i].index].overlaps && !swaps[i].work->command.op.kernel.may_overlap)
            HRI_TRY(hri_end_overlap(self));
    for (size_t sent = 0; sent < count && sent < change->swaps.count; sent++) {
        const bool is_empty = swaps[sent].work->command.op.kind == HR_NODE_EMPTY;
        const hr_status status = is_empty ? HR_OK : send(self, swaps[sent].index, swaps[sent].work);
        if (status == HR_OK) continue;
        hri_error error;
        hri_error_save(&error, refuse(&entries[swaps[sent].index], status));
        while (sent--)
            (void)send(self, swaps[sent].index, entries[swaps[sent].index].work);
        return hri_error_raise(&error);
    }
    return HR_OK;
}

#define EXCHANGE(a, b)                \
    do {                              \
        const __auto_type kept = (a); \
        (a) = (b);                    \
        (b) = kept;                   \
    } while (0)

/* Gives whether anything that was replaced has been launched. */
static bool take(hri_change *change) {
    hr_executable *self = change->executable;
    bool is_launched = false;
    hri_note_change(self);
    for (size_t i = 0; i < change->swaps.count; i++) {
        hri_entry *entry = &self->outline.entries.items[change->swaps.items[i].index];
        hri_executable_index(self, change->swaps.items[i].index, entry->work, false);
        EXCHANGE(entry->work, change->swaps.items[i].work);
        hri_executable_index(self, change->swaps.items[i].index, entry->work, true);
        is_launched |= entry->since != self->launches;
        entry->since = self->launches;
    }
    if (!change->is_whole) return is_launched;
    EXCHANGE(self->attached, change->attached);
    EXCHANGE(self->source, change->source);
    is_launched |= self->attached_since != self->launches;
    self->attached_since = self->launches;
    return is_launched;
}

hr_status hri_change_end(hri_change *change, hr_status status) {
    const bool must_wait = status == HR_OK && take(change);
    for (size_t i = 0; i < change->swaps.count; i++)
        hri_executable_abandon(change->executable, change->swaps.items[i].work);
    hri_drop(&change->executable->lock);
    change->retiree = (hri_retiree){must_wait ? &change->launches : NULL, free_change, change,
                                    false, .stalls = NULL};
    hri_release(change);
    return status;
}

static bool has_same_place(const hri_outline *own, size_t first, const hri_outline *other,
                           size_t index) {
    const hri_entry *a = &own->entries.items[first + index], *b = &other->entries.items[index];
    bool is_same =
        a->end == first + b->end && a->branch == b->branch && a->edge_count == b->edge_count;
    for (size_t i = 0; is_same && i < a->edge_count; i++)
        is_same =
            own->edges.items[a->first_edge + i] == first + other->edges.items[b->first_edge + i];
    return is_same;
}

/* Notes an outline's work for the entries from `first` up to `end`, which must match it. */
static hr_status add_outline(hri_change *change, size_t first, size_t end,
                             const hri_outline *other) {
    const hri_outline *own = &change->executable->outline;
    if (other->entries.count != end - first)
        return hri_fail(HR_ERROR_INVALID,
                        "cannot update a graph of %zu nodes from one of %zu: the topology must be "
                        "the same; instantiate it anew",
                        end - first, other->entries.count);
    for (size_t i = 0; i < other->entries.count; i++) {
        if (!has_same_place(own, first, other, i))
            return refuse(&own->entries.items[first + i],
                          hri_fail(HR_ERROR_INVALID,
                                   "its edges or bodies differ, and the topology must be the same, "
                                   "built in the same order; instantiate the graph anew"));
        HRI_TRY(hri_change_add(change, first + i, other->entries.items[i].work));
    }
    return HR_OK;
}

static hr_status send_whole(hri_change *change, hr_graph *graph, hri_outline *outline) {
    hr_executable *self = change->executable;
    void *culprit = NULL;
    change->is_whole = true;
    change->source = hri_retain(graph->family->native);
    HRI_TRY(hri_retain_all(&change->attached, HRI_SPAN_OF(&graph->family->attached)));
    HRI_TRY(hri_outline_take(graph, outline));
    HRI_TRY(add_outline(change, 0, self->outline.entries.count, outline));
    if (self->is_overlapped) return hri_change_send(change, SIZE_MAX);
    const hr_status status =
        HRI_CALL(self->device, graph->update, self->native, graph->native, &culprit);
    return hri_blame(outline, culprit, status);
}

static hr_status update_whole(hr_executable *self, hr_graph *graph) {
    hri_outline outline = {0};
    hri_change *change;
    HRI_TRY(hri_check_finished(graph));
    if (graph->family->device != self->device)
        return hri_fail(HR_ERROR_INVALID, "a graph of %s cannot be updated from one of %s",
                        self->device->label, graph->family->device->label);
    HRI_TRY(hri_change_begin(self, &change));
    const hr_status status = hri_change_end(change, send_whole(change, graph, &outline));
    hri_outline_free(&outline);
    return status;
}

hr_status hr_executable_update(hr_executable *executable, hr_graph *graph) {
    HRI_REQUIRE(executable);
    HRI_REQUIRE(graph);
    return HRI_GRAPH_LOCKED(update_whole(executable, graph));
}

typedef struct target {
    hr_executable *executable;
    hr_node *node;
    size_t index;
    hri_entry *entry;
} target;

static hr_status find_entry(target *self) {
    hri_map *places = &self->executable->places;
    const hri_outline *outline = &self->executable->outline;
    HRI_TRY(hri_check_node(self->node));
    for (size_t i = places->count; i < outline->entries.count; i++)
        HRI_TRY(hri_map_set(places, (void *)&outline->entries.items[i].node, sizeof(void *), i));
    const uintptr_t *found = hri_map_find(places, (void *)&self->node, sizeof(void *));
    if (!found)
        return hri_fail(HR_ERROR_INVALID,
                        "%s is of another graph, or was added after this one was instantiated",
                        hri_name_node(self->node, self->node->work).text);
    self->index = *found;
    self->entry = &outline->entries.items[*found];
    return HR_OK;
}

static hr_status send_one(hri_change *change, const target *self, hri_work *work,
                          hri_outline *child) {
    const hr_graph *graph = self->node->graph;
    HRI_TRY(hri_check_placement(work, graph->is_in_conditional, graph->is_in_child));
    HRI_TRY(hri_change_add(change, self->index, work));
    if (work->command.op.kind == HR_NODE_CHILD) {
        HRI_TRY(hri_outline_child(graph, work, child));
        HRI_TRY(add_outline(change, self->index + 1, self->entry->end, child));
    }
    return hri_change_send(change, 1);
}

static hr_status update_one(hri_work *work, void *data) {
    const target *self = data;
    hri_outline child = {0};
    hri_change *change;
    HRI_TRY(hri_change_begin(self->executable, &change));
    const hr_status status = hri_change_end(change, send_one(change, self, work, &child));
    hri_outline_free(&child);
    return status;
}

static hr_status retain_work(target *self, hri_work **work) {
    HRI_TRY(find_entry(self));
    *work = hri_retain(self->entry->work);
    return HR_OK;
}

hr_status hr_executable_update_node(hr_executable *executable, hr_node *node, const hr_work *work) {
    HRI_REQUIRE(executable);
    HRI_REQUIRE(node);
    target self = {.executable = executable, .node = node};
    hri_work *previous;
    HRI_TRY(HRI_GRAPH_LOCKED(retain_work(&self, &previous)));
    const hr_status status = hri_with_work(executable->device, work, previous, update_one, &self);
    hri_release(previous);
    return status;
}

static hr_status access_enabled(hr_executable *executable, hr_node *node, bool sets,
                                bool *is_enabled) {
    target self = {.executable = executable, .node = node};
    HRI_TRY(find_entry(&self));
    const int kind = self.entry->work->command.op.kind;
    hr_status status = HR_OK;
    if (sets && (kind < HR_NODE_KERNEL || kind > HR_NODE_FILL))
        return hri_fail(HR_ERROR_INVALID, "%s cannot be disabled; only a kernel, copy or fill can",
                        hri_name_entry(self.entry).text);
    if (sets) {
        hri_take(&executable->lock);
        if (!*is_enabled) status = hri_end_overlap(executable);
        if (status == HR_OK)
            status = HRI_CALL(executable->device, graph->enable, executable->native,
                              (hri_node_place){node->native, self.index}, *is_enabled);
        if (status == HR_OK) self.entry->is_disabled = !*is_enabled;
        hri_note_change(executable);
        hri_drop(&executable->lock);
    }
    *is_enabled = !self.entry->is_disabled;
    return status;
}

hr_status hr_executable_set_enabled(hr_executable *executable, hr_node *node, bool is_enabled) {
    HRI_REQUIRE(executable);
    HRI_REQUIRE(node);
    return HRI_GRAPH_LOCKED(access_enabled(executable, node, true, &is_enabled));
}

hr_status hr_executable_get_enabled(hr_executable *executable, hr_node *node, bool *is_enabled) {
    HRI_REQUIRE(executable);
    HRI_REQUIRE(node);
    HRI_REQUIRE(is_enabled);
    return HRI_GRAPH_LOCKED(access_enabled(executable, node, false, is_enabled));
}
