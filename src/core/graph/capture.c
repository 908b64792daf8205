#include "core/graph/capture.h"

#include "core/graph/infer.h"
#include "core/graph/memory.h"

/* A stream in a capture that infers. */
typedef struct strand {
    const void *stream;
    hri_inference *inference;
} strand;

typedef enum stage {
    OPEN,
    PUT_OFF, /* its user has ended it, and the driver is yet to */
    STUCK,   /* the driver can never end it, nor destroy its stream, which would end it */
} stage;

typedef struct capture {
    uint64_t id;
    hr_graph *graph;   /* held */
    hr_stream *origin; /* held */
    pthread_t thread;
    hr_capture_options options;
    HRI_VECTOR(strand) strands;
    stage stage;
    struct capture *next;
} capture;

static capture *captures;
atomic_size_t hri_open_captures;

static capture *find(const hr_stream *stream, uint64_t id) {
    capture *found = captures;
    while (found && (found->id != id || found->origin->device->is_cpu != stream->device->is_cpu))
        found = found->next;
    return found;
}

static capture *capture_of(const hr_graph *graph) {
    capture *found = captures;
    while (found && found->graph != graph)
        found = found->next;
    return found;
}

static hr_status find_own(hr_stream *stream, capture **found) {
    uint64_t id = 0;
    HRI_TRY(hri_stream_capture(stream, &id));
    *found = find(stream, id);
    if (*found) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "%s",
                    id == HRI_CAPTURE_BLOCKED
                        ? "the stream's graph capture has failed; end it"
                        : "the stream is not building a graph of Headrace's; begin that first");
}

static hr_status read_serial(hr_stream *stream, uint64_t *serial) {
    uint64_t id = 0;
    HRI_TRY(hri_stream_capture(stream, &id));
    const capture *found = find(stream, id);
    if (found) *serial = found->graph->family->serial;
    return HR_OK;
}

uint64_t hri_family_under_way(hr_stream *stream) {
    uint64_t serial = 0;
    if (hri_open_captures) (void)HRI_GRAPH_LOCKED(read_serial(stream, &serial));
    return serial;
}

static hr_status refuse_open(const hr_device *device) {
    for (const capture *each = captures; each; each = each->next)
        if (each->origin->device == device)
            return hri_fail(HR_ERROR_STATE,
                            "a device cannot be synced while a graph is being captured on it; %s",
                            each->stage == STUCK
                                ? "the driver cannot end a broken capture, so sync streams instead"
                                : "end the capture, or sync a stream that is not in it");
    return HR_OK;
}

hr_status hri_refuse_open_captures(const hr_device *device) {
    return hri_open_captures ? HRI_GRAPH_LOCKED(refuse_open(device)) : HR_OK;
}

hr_status hri_note_command(const hri_command *command, hri_work **noted) {
    if (!*noted) return hri_work_from_command(command, noted);
    return hri_fail(HR_ERROR_UNSUPPORTED, "this copy takes several nodes; capture it instead");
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
    hri_handles leaves = {0};
    capture *self = HRI_NEW(capture);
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
    *self = (capture){.id = id,
                      .graph = hr_graph_retain(graph),
                      .origin = hr_stream_retain(stream),
                      .thread = pthread_self(),
                      .options = *options,
                      .next = captures};
    captures = self;
    hri_open_captures++;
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

static bool is_broken(const capture *self) {
    uint64_t id = 0;
    return hri_stream_capture(self->origin, &id) == HR_OK && id != self->id;
}

static void lose_graph(const capture *self) {
    self->graph->family->native->is_lost = self->graph->family->native->is_gone = true;
}

static void find_stuck(const hri_family *family) {
    for (const capture *inner = captures; inner; inner = inner->next) {
        if (inner->graph->family != family || !inner->graph->parent || !is_broken(inner)) continue;
        lose_graph(inner);
        for (capture *outer = captures; outer; outer = outer->next)
            if (is_within(inner->graph, outer->graph) && is_broken(outer)) outer->stage = STUCK;
    }
}

static bool is_due(const capture *self) {
    if (self->stage != PUT_OFF) return false;
    if (!is_broken(self)) return true;
    lose_graph(self);
    for (const capture *each = captures; each; each = each->next)
        if (is_within(each->graph, self->graph) ||
            (each->stage != STUCK && is_within(self->graph, each->graph)))
            return false;
    return true;
}

/* The driver fails a capture that has a fork which has not come back, so all are joined here. */
static void end_native(const capture *self) {
    hr_stream *origin = self->origin;
    hri_handles leaves = {0};
    if (!is_broken(self) && find_leaves(self->graph, &leaves) == HR_OK)
        (void)HRI_CALL(origin->device, graph->set_frontier, origin->native, HRI_SPAN_OF(&leaves));
    free((void *)leaves.items);
    if (HRI_CALL(origin->device, graph->end_capture, origin->native) == HR_OK) return;
    lose_graph(self);
    for (capture *each = captures; each; each = each->next)
        if (is_within(each->graph, self->graph)) each->stage = STUCK;
}

static void close_capture(capture **link) {
    capture *self = *link;
    end_native(self);
    *link = self->next;
    hri_open_captures--;
    self->graph->family->captures--;
    for (size_t i = 0; i < self->strands.count; i++)
        hri_inference_free(self->strands.items[i].inference);
    free(self->strands.items);
    hr_stream_release(self->origin);
    hr_graph_release(self->graph);
    free(self);
}

static hr_status report_lost(const hri_native_graph *native) {
    const capture *stuck = captures;
    while (stuck && (stuck->stage != STUCK || stuck->graph->family->native != native))
        stuck = stuck->next;
    return hri_fail(HR_ERROR_STATE,
                    "the capture was broken by a call that a capture does not allow, "
                    "such as another library's sync, and the graph is lost%s",
                    stuck ? "; the stream that captures around the broken body is lost too" : "");
}

static hr_status end(hr_graph *graph) {
    capture *self = capture_of(graph);
    if (!self || self->stage == PUT_OFF)
        return hri_fail(HR_ERROR_STATE, "the graph is not being captured");
    if (self->options.mode != HR_CAPTURE_RELAXED && !pthread_equal(self->thread, pthread_self()))
        return hri_fail(HR_ERROR_STATE,
                        "only the thread that began a capture can end it, unless it is relaxed");
    hri_native_graph *native = hri_retain(graph->family->native);
    if (self->stage == OPEN) self->stage = PUT_OFF;
    find_stuck(graph->family);
    for (capture **link = &captures; *link;) {
        const bool ends = is_due(*link);
        if (ends) close_capture(link);
        link = ends ? &captures : &(*link)->next;
    }
    const hr_status status = native->is_lost ? report_lost(native) : HR_OK;
    hri_release(native);
    return status;
}

hr_status hr_graph_end_capture(hr_graph *graph) {
    HRI_REQUIRE(graph);
    return HRI_GRAPH_LOCKED(end(graph));
}

/* Whether the work's operands are all that it can affect. */
static bool is_plain(const hri_family *family, const hri_work *work) {
    const hr_node_kind kind = work->step.kind;
    if (work->step.command.is_opaque || work->launched.count) return false;
    for (size_t i = 0; family->conditions.count && i < hri_work_parameter_count(work); i++) {
        uint64_t handle;
        if (hri_work_handle(work, i, &handle) &&
            hri_map_find(&family->by_condition, &handle, sizeof handle))
            return false;
    }
    return (kind >= HR_NODE_KERNEL && kind <= HR_NODE_FILL) || kind == HR_NODE_ALLOCATE ||
           kind == HR_NODE_FREE;
}

static hr_status inference_of(capture *self, const hr_stream *stream, hri_inference **inference) {
    for (size_t i = 0; i < self->strands.count; i++) {
        *inference = self->strands.items[i].inference;
        if (self->strands.items[i].stream == stream->native) return HR_OK;
    }
    HRI_TRY(HRI_RESERVE(&self->strands, self->strands.count + 1));
    HRI_TRY(hri_inference_create(inference));
    return HRI_PUSH(&self->strands, (strand){stream->native, *inference});
}

/* Between our calls the frontier is all leaves, so that another library's work follows them all. */
static hr_status add_inferred(capture *self, hr_stream *stream, hri_work *work,
                              hri_handle_span frontier, hr_node **node) {
    hri_inference *inference;
    hri_handle_span after;
    HRI_TRY(inference_of(self, stream, &inference));
    HRI_TRY(hri_infer(inference, frontier, &work->step.command, &after));
    HRI_TRY(HRI_CALL(stream->device, graph->set_frontier, stream->native, after));
    const hr_status status = hri_graph_add(self->graph, work, after, stream, node);
    if (status == HR_OK) hri_inference_note(inference, &work->step.command, (*node)->native);
    const hr_status restored = HRI_CALL(stream->device, graph->set_frontier, stream->native,
                                        hri_inference_leaves(inference));
    /* Later work would not wait for all that it must. */
    if (restored != HR_OK) self->graph->family->native->is_lost = true;
    return status != HR_OK ? status : restored;
}

static hr_status add(capture *self, hr_stream *stream, hri_work *work, hr_node **node) {
    hri_family *family = self->graph->family;
    hri_handle_span frontier = {0};
    const bool infers = self->options.infer_dependencies && is_plain(family, work);
    if (stream->device != family->device)
        return hri_fail(HR_ERROR_UNSUPPORTED, "a graph of %s cannot hold work for %s",
                        family->device->label, stream->device->label);
    HRI_TRY(hri_check_not_freed(family, work));
    /* It may overlap only the call before it, but would overlap all that it is found to follow. */
    if (self->options.infer_dependencies && work->step.kind == HR_NODE_KERNEL)
        work->step.command.kernel.is_programmatic = false;
    if (infers || !hri_is_submitted(stream->device, work))
        HRI_TRY(HRI_CALL(stream->device, graph->frontier, stream->native, &frontier));
    HRI_TRY(infers ? add_inferred(self, stream, work, frontier, node)
                   : hri_graph_add(self->graph, work, frontier, stream, node));
    if (work->step.kind == HR_NODE_ALLOCATE)
        work->operands[0].buffer->allocation->stream = hr_stream_retain(stream);
    return HR_OK;
}

static hr_status add_command(hr_stream *stream, uint64_t id, const hri_command *command,
                             bool *is_ours) {
    capture *self = find(stream, id);
    hri_work *work;
    hr_node *node;
    *is_ours = self != NULL;
    if (!self) return HR_OK;
    HRI_TRY(hri_work_from_command(command, &work));
    const hr_status status =
        command->kind == HRI_COMMAND_NOTHING
            ? hri_retain_all(&self->graph->family->attached, (hri_handle_span){(void **)&work, 1})
            : add(self, stream, work, &node);
    hri_release(work);
    return status;
}

hr_status hri_capture_command(hr_stream *stream, uint64_t id, const hri_command *command,
                              bool *is_ours) {
    *is_ours = false;
    return hri_open_captures ? HRI_GRAPH_LOCKED(add_command(stream, id, command, is_ours)) : HR_OK;
}

typedef struct addition {
    hr_stream *stream;
    bool frees_itself;
    hr_node *node;
    hr_buffer *allocated; /* a reference, if it frees itself */
} addition;

static hr_status add_given(hri_work *work, void *data) {
    addition *self = data;
    capture *found;
    HRI_TRY(find_own(self->stream, &found));
    work->frees_itself = self->frees_itself;
    HRI_TRY(add(found, self->stream, work, &self->node));
    if (self->frees_itself) self->allocated = hr_buffer_retain(work->operands[0].buffer);
    return HR_OK;
}

hr_status hr_capture_add(hr_stream *stream, const hr_work *work, hr_node **node) {
    HRI_REQUIRE(stream);
    addition self = {.stream = stream};
    HRI_TRY(hri_with_work(stream->device, work, NULL, add_given, &self));
    if (node) *node = self.node;
    return HR_OK;
}

hr_status hri_capture_allocate(hr_stream *stream, size_t size, hr_buffer **buffer) {
    addition self = {stream, .frees_itself = true};
    HRI_TRY(hri_with_work(stream->device, HR_WORK(HR_NODE_ALLOCATE, .allocation_size = size), NULL,
                          add_given, &self));
    *buffer = self.allocated;
    return HR_OK;
}
