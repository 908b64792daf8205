/* The rule of order among the streams of one capture. An access here is owned by its stream and its
 * mode, and its tick is its node's place in the graph, from 1. */
#include "core/graph/capture.h"
#include <stdlib.h>

_Static_assert(HRI_MODES <= 8, "a mode fits in the low bits of a stream's handle");

static hr_status note_nodes(hri_capture *self) {
    for (; self->noted < self->graph->nodes.count; self->noted++) {
        const hr_node *node = self->graph->nodes.items[self->noted];
        for (size_t i = 0; node->stream && node->work && i < node->work->command.operand_count;
             i++) {
            const hri_touch touch = hri_touch_of(&node->work->operands[i],
                                                 node->work->command.op.kind == HR_NODE_KERNEL);
            const void *owner = (void *)((uintptr_t)node->stream << 3 | touch.mode);
            if (!hri_access_note(&self->trees[touch.is_written], &touch.footprint, owner,
                                 self->noted + 1))
                return HR_ERROR_OUT_OF_MEMORY;
        }
    }
    return HR_OK;
}

typedef struct rival_search {
    hri_search search;
    uintptr_t stream; /* the rival's, shifted as in an owner */
    unsigned mode;
    const hri_access *racing;
} rival_search;

static bool is_rival(const hri_access *access, const hri_search *search) {
    const rival_search *own = (const rival_search *)search;
    const uintptr_t owner = (uintptr_t)access->owner;
    return (owner & ~(uintptr_t)7) == own->stream &&
           hri_modes_conflict(own->mode & owner, own->racing, &access->footprint,
                              search->footprint);
}

/* The tick of the other stream's last node that the work conflicts with, if it is after `tick`. */
static uint64_t last_rival(const hri_capture *self, const void *other, const hri_work *work,
                           uint64_t tick) {
    for (size_t i = 0; i < work->command.operand_count; i++) {
        const hri_operand *operand = &work->operands[i];
        const hri_touch touch = hri_touch_of(operand, work->command.op.kind == HR_NODE_KERNEL);
        hri_allocation *allocation = operand->buffer ? operand->buffer->allocation : NULL;
        if (!touch.waits || operand->begin == operand->end) continue;
        if (allocation) hri_take(&allocation->usage.lock);
        rival_search rival = {{&touch.footprint, tick, is_rival, true},
                              (uintptr_t)other << 3,
                              touch.mode,
                              allocation && allocation->sharing ? allocation->sharing->racing
                                                                : NULL};
        for (int written = !touch.is_written; written < 2; written++)
            hri_access_find_newest(self->trees[written], &rival.search);
        if (allocation) hri_drop(&allocation->usage.lock);
        tick = rival.search.tick;
    }
    return tick;
}

/* Walks back from the nodes of `list`, no further than to the goal's age. */
static hr_status reaches(hri_handles *list, const hr_node *goal, bool *is_found) {
    hri_handles earlier = {0};
    hr_status status = HR_OK;
    *is_found = false;
    for (size_t at = 0; at < list->count && status == HR_OK && !*is_found; at++) {
        hr_node *node = list->items[at];
        *is_found = node == goal;
        if (node->number < goal->number && !node->work->is_foreign) continue;
        status = hri_node_neighbours(node, false, &earlier);
        for (size_t i = 0; i < earlier.count && status == HR_OK; i++) {
            hr_node *next = earlier.items[i];
            if (next->mark < list->count && list->items[next->mark] == next) continue;
            next->mark = list->count;
            status = HRI_PUSH(list, next);
        }
    }
    free((void *)earlier.items);
    return status;
}

/* An inferring stream is no chain, so all of its leaves are followed. */
static hr_status follow(hri_capture *self, hr_stream *stream, const hri_strand *other,
                        const hr_node *rival, hri_handles *list) {
    hri_handle_span frontier = {0};
    bool is_found;
    HRI_TRY(HRI_CALL(stream->device, graph->frontier, stream->native, &frontier));
    const hri_handle_span leaves =
        other->inference ? hri_inference_leaves(other->inference) : (hri_handle_span){0};
    HRI_TRY(hri_handles_assign(list, frontier));
    HRI_TRY(hri_find_nodes(self->graph, list));
    HRI_TRY(reaches(list, rival, &is_found));
    if (is_found && !other->inference) return HR_OK;
    HRI_TRY(HRI_CALL(stream->device, graph->frontier, stream->native, &frontier));
    HRI_TRY(hri_handles_assign(list, frontier));
    for (size_t i = 0; i < leaves.count + !is_found; i++) {
        void *added = i < leaves.count ? leaves.items[i] : rival->native;
        if (!hri_span_has(HRI_SPAN_OF(list), added)) HRI_TRY(HRI_PUSH(list, added));
    }
    return HRI_CALL(stream->device, graph->set_frontier, stream->native, HRI_SPAN_OF(list));
}

hr_status hri_strand_of(hri_capture *self, const hr_stream *stream, hri_strand **strand) {
    for (size_t i = 0; i < self->strands.count; i++) {
        *strand = &self->strands.items[i];
        if ((*strand)->stream == stream->native) return HR_OK;
    }
    HRI_TRY(HRI_PUSH(&self->strands, (hri_strand){.stream = stream->native}));
    *strand = &self->strands.items[self->strands.count - 1];
    return HR_OK;
}

hr_status hri_order_forks(hri_capture *self, hr_stream *stream, const hri_work *work) {
    hri_strand *own;
    HRI_TRY(hri_strand_of(self, stream, &own));
    if (self->strands.count == 1) return HR_OK;
    HRI_TRY(note_nodes(self));
    while (own->follows.count < self->strands.count)
        HRI_TRY(HRI_PUSH(&own->follows, 0));
    hri_handles list = {0};
    hr_status status = HR_OK;
    for (size_t i = 0; i < self->strands.count && status == HR_OK; i++) {
        const hri_strand *other = &self->strands.items[i];
        const uint64_t known = own->follows.items[i];
        const uint64_t tick = other == own ? known : last_rival(self, other->stream, work, known);
        if (tick > known)
            status = follow(self, stream, other, self->graph->nodes.items[tick - 1], &list);
        if (status == HR_OK) own->follows.items[i] = tick;
    }
    free((void *)list.items);
    return status;
}
