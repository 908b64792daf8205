/* Beginning and ending a capture. */
#include "core/graph/capture.h"

#include "core/graph/infer.h"
#include "core/graph/memory.h"

static hri_capture *capture_of(const hr_graph *graph) {
    hri_capture *found = hri_captures;
    while (found && found->graph != graph)
        found = found->next;
    return found;
}

/* The handles of the nodes that nothing follows. */
static hr_status find_leaves(const hr_graph *graph, hri_handles *leaves) {
    hr_device *device = graph->family->device;
    hri_handles later = {0};
    hr_status status = HRI_CALL(device, graph->nodes, graph->native, leaves);
    const size_t count = leaves->count;
    leaves->count = 0;
    for (size_t i = 0; i < count && status == HR_OK; i++) {
        status = HRI_CALL(device, graph->neighbours, leaves->items[i], true, &later);
        if (!later.count) leaves->items[leaves->count++] = leaves->items[i];
    }
    free((void *)later.items);
    return status;
}

static hr_status check_start(const hr_graph *graph, hr_stream *stream) {
    uint64_t id = 0;
    HRI_TRY(hri_check_graph(graph));
    if (stream->device != graph->family->device)
        return hri_fail(HR_ERROR_INVALID, "a graph of %s cannot capture a stream of %s",
                        graph->family->device->label, stream->device->label);
    if ((uintptr_t)stream->native <= (uintptr_t)HR_STREAM_PER_THREAD)
        return hri_fail(HR_ERROR_INVALID, "a default stream cannot be captured; create a stream");
    HRI_TRY(hri_stream_capture(stream, &id));
    if (id) return hri_fail(HR_ERROR_STATE, "the stream is being captured already");
    if (capture_of(graph))
        return hri_fail(HR_ERROR_STATE, "the graph is capturing a stream already");
    return hri_stream_cover(stream);
}

static hr_status begin(hr_graph *graph, hr_stream *stream, const hr_capture_options *options) {
    HRI_TRY(check_start(graph, stream));
    HRI_TRY(hri_end_overlaps(graph->family));
    hri_handles leaves = {0};
    hri_capture *self = HRI_NEW(hri_capture);
    hr_status status = self ? find_leaves(graph, &leaves) : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK)
        status = HRI_CALL(stream->device, graph->begin_capture, stream->native, graph->native,
                          HRI_SPAN_OF(&leaves), options->mode);
    free((void *)leaves.items);
    uint64_t id = 0;
    if (status == HR_OK) {
        status = hri_stream_capture(stream, &id);
        if (status != HR_OK) (void)HRI_CALL(stream->device, graph->end_capture, stream->native);
    }
    if (status != HR_OK) {
        free(self);
        return status;
    }
    *self = (hri_capture){.open = {.id = id, .device = stream->device, .sink = &hri_capture_sink},
                          .graph = hr_graph_retain(graph),
                          .origin = hr_stream_retain(stream),
                          .thread = pthread_self(),
                          .options = *options,
                          .next = hri_captures};
    hri_captures = self;
    hri_captures_add(&self->open);
    graph->family->captures++;
    return HR_OK;
}

hr_status hr_graph_begin_capture(hr_graph *graph, hr_stream *stream,
                                 const hr_capture_options *given) {
    HRI_REQUIRE(graph);
    HRI_REQUIRE(stream);
    hr_capture_options options;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_capture_options"));
    if ((unsigned)options.mode > HR_CAPTURE_GLOBAL)
        return hri_fail(HR_ERROR_INVALID, "%d is not an hr_capture_mode", (int)options.mode);
    return HRI_GRAPH_LOCKED(begin(graph, stream, &options));
}

/* Ending a broken capture makes the driver free its graph, even a body that a node still owns, and
 * it uses freed memory if it meets that graph again: through the node, or through a capture into
 * it. So a broken body ends after the captures around it, a broken capture around a broken one
 * never ends, and nothing touches a lost graph. */

static bool is_within(const hr_graph *graph, const hr_graph *outer) {
    while (graph->parent && graph->parent->graph != outer)
        graph = graph->parent->graph;
    return graph->parent != NULL;
}

static bool is_broken(const hri_capture *self) {
    uint64_t id = 0;
    return hri_stream_capture(self->origin, &id) == HR_OK && id != self->open.id;
}

static void lose_graph(const hri_capture *self) {
    self->graph->family->native->is_lost = self->graph->family->native->is_gone = true;
}

static void find_stuck(const hri_family *family) {
    for (const hri_capture *inner = hri_captures; inner; inner = inner->next) {
        if (inner->graph->family != family || !inner->graph->parent || !is_broken(inner)) continue;
        lose_graph(inner);
        for (hri_capture *outer = hri_captures; outer; outer = outer->next)
            if (is_within(inner->graph, outer->graph) && is_broken(outer))
                outer->open.is_stuck = true;
    }
}

static bool is_due(const hri_capture *self) {
    if (!self->is_put_off || self->open.is_stuck) return false;
    if (!is_broken(self)) return true;
    lose_graph(self);
    for (const hri_capture *each = hri_captures; each; each = each->next)
        if (is_within(each->graph, self->graph) ||
            (!each->open.is_stuck && is_within(self->graph, each->graph)))
            return false;
    return true;
}

/* The driver fails a capture that has a fork which has not come back, so all are joined here. */
static void end_native(const hri_capture *self) {
    hr_stream *origin = self->origin;
    hri_handles leaves = {0};
    if (!is_broken(self) && find_leaves(self->graph, &leaves) == HR_OK)
        (void)HRI_CALL(origin->device, graph->set_frontier, origin->native, HRI_SPAN_OF(&leaves));
    free((void *)leaves.items);
    if (HRI_CALL(origin->device, graph->end_capture, origin->native) == HR_OK) return;
    lose_graph(self);
    for (hri_capture *each = hri_captures; each; each = each->next)
        if (is_within(each->graph, self->graph)) each->open.is_stuck = true;
}

static void close_capture(hri_capture **link) {
    hri_capture *self = *link;
    end_native(self);
    *link = self->next;
    hri_captures_remove(&self->open);
    self->graph->family->captures--;
    for (size_t i = 0; i < self->strands.count; i++) {
        if (self->strands.items[i].inference) hri_inference_free(self->strands.items[i].inference);
        free(self->strands.items[i].follows.items);
    }
    free(self->strands.items);
    hri_access_clear(self->trees[0]);
    hri_access_clear(self->trees[1]);
    hr_stream_release(self->origin);
    hr_graph_release(self->graph);
    free(self);
}

static hr_status report_lost(const hri_native_graph *native) {
    const hri_capture *stuck = hri_captures;
    while (stuck && (!stuck->open.is_stuck || stuck->graph->family->native != native))
        stuck = stuck->next;
    return hri_fail(HR_ERROR_STATE,
                    "the capture was broken by a call that a capture does not allow, "
                    "such as another library's sync, and the graph is lost%s",
                    stuck ? "; the stream that captures around the broken body is lost too" : "");
}

static hr_status end(hr_graph *graph) {
    hri_capture *self = capture_of(graph);
    if (!self || (self->is_put_off && !self->open.is_stuck))
        return hri_fail(HR_ERROR_STATE, "the graph is not being captured");
    if (self->options.mode != HR_CAPTURE_RELAXED && !pthread_equal(self->thread, pthread_self()))
        return hri_fail(HR_ERROR_STATE,
                        "only the thread that began a capture can end it, unless it is relaxed");
    hri_native_graph *native = hri_retain(graph->family->native);
    self->is_put_off = true;
    find_stuck(graph->family);
    for (hri_capture **link = &hri_captures; *link;) {
        const bool ends = is_due(*link);
        if (ends) close_capture(link);
        link = ends ? &hri_captures : &(*link)->next;
    }
    const hr_status status = native->is_lost ? report_lost(native) : HR_OK;
    hri_release(native);
    return status;
}

hr_status hr_graph_end_capture(hr_graph *graph) {
    HRI_REQUIRE(graph);
    return HRI_GRAPH_LOCKED(end(graph));
}
