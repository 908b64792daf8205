/* Adding work to an open capture. */
#include "core/graph/capture.h"
#include "core/graph/memory.h"

hri_capture *hri_captures;

hri_capture *hri_find_capture(const hr_stream *stream, uint64_t id) {
    hri_capture *found = hri_captures;
    while (found && (found->open.id != id || !hri_same_kind(found->origin->device, stream->device)))
        found = found->next;
    return found;
}

static hr_status find_own(hr_stream *stream, hri_capture **found) {
    uint64_t id = 0;
    HRI_TRY(hri_stream_capture(stream, &id));
    *found = hri_find_capture(stream, id);
    if (*found) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "%s",
                    id == HRI_CAPTURE_BLOCKED
                        ? "the stream's graph capture has failed; end it"
                        : "the stream is not building a graph of Headrace's; begin that first");
}

static hr_status read_serial(hr_stream *stream, uint64_t *serial) {
    uint64_t id = 0;
    HRI_TRY(hri_stream_capture(stream, &id));
    const hri_capture *found = hri_find_capture(stream, id);
    if (found) *serial = found->graph->family->serial;
    return HR_OK;
}

/* Whether the work's operands are all that it can affect. */
static bool is_plain(const hri_family *family, const hri_work *work) {
    const int kind = work->command.op.kind;
    if (work->command.op.is_opaque || work->launched.count) return false;
    for (size_t i = 0; family->conditions.count && i < hri_work_parameter_count(work); i++) {
        uint64_t handle;
        if (hri_work_handle(work, i, &handle) &&
            hri_map_find(&family->by_condition, &handle, sizeof handle))
            return false;
    }
    return (kind >= HR_NODE_KERNEL && kind <= HR_NODE_FILL) || kind == HR_NODE_ALLOCATE ||
           kind == HR_NODE_FREE;
}

static hr_status inference_of(hri_capture *self, const hr_stream *stream,
                              hri_inference **inference) {
    hri_strand *strand;
    HRI_TRY(hri_strand_of(self, stream, &strand));
    if (!strand->inference) HRI_TRY(hri_inference_create(&strand->inference));
    *inference = strand->inference;
    return HR_OK;
}

/* Between our calls the frontier is all leaves, so that another library's work follows them all. */
static hr_status add_inferred(hri_capture *self, hr_stream *stream, hri_work *work,
                              hri_handle_span frontier, hr_node **node) {
    hri_inference *inference;
    hri_handle_span after;
    HRI_TRY(inference_of(self, stream, &inference));
    HRI_TRY(hri_infer(inference, frontier, &work->command, &after));
    HRI_TRY(HRI_CALL(stream->device, graph->set_frontier, stream->native, after));
    const hr_status status = hri_graph_add(self->graph, work, after, stream, node);
    if (status == HR_OK) hri_inference_note(inference, &work->command, (*node)->native);
    const hr_status restored = HRI_CALL(stream->device, graph->set_frontier, stream->native,
                                        hri_inference_leaves(inference));
    /* Later work would not wait for all that it must. */
    if (restored != HR_OK) self->graph->family->native->is_lost = true;
    return status != HR_OK ? status : restored;
}

static hr_status add(hri_capture *self, hr_stream *stream, hri_work *work, hr_node **node) {
    hri_family *family = self->graph->family;
    hri_handle_span frontier = {0};
    const bool infers = self->options.infer_dependencies && is_plain(family, work);
    if (stream->device != family->device)
        return hri_fail(HR_ERROR_UNSUPPORTED, "a graph of %s cannot hold work for %s",
                        family->device->label, stream->device->label);
    HRI_TRY(hri_check_not_freed(family, work));
    HRI_TRY(hri_order_forks(self, stream, work));
    /* It may overlap only the call before it, but would overlap all that it is found to follow. */
    if (self->options.infer_dependencies && work->command.op.kind == HR_NODE_KERNEL)
        work->command.op.kernel.is_programmatic = false;
    if (infers || !hri_is_submitted(stream->device, work))
        HRI_TRY(HRI_CALL(stream->device, graph->frontier, stream->native, &frontier));
    HRI_TRY(infers ? add_inferred(self, stream, work, frontier, node)
                   : hri_graph_add(self->graph, work, frontier, stream, node));
    (*node)->stream = stream->native;
    if (work->command.op.kind == HR_NODE_ALLOCATE)
        work->operands[0].buffer->allocation->stream = hr_stream_retain(stream);
    return HR_OK;
}

static hr_status add_command(hr_stream *stream, uint64_t id, const hri_command *command,
                             bool *is_ours) {
    hri_capture *self = hri_find_capture(stream, id);
    hri_work *work;
    hr_node *node;
    *is_ours = self != NULL;
    if (!self) return HR_OK;
    HRI_TRY(hri_work_from_command(command, &work));
    const hr_status status =
        command->op.kind == HR_NODE_EMPTY
            ? hri_retain_all(&self->graph->family->attached, (hri_handle_span){(void **)&work, 1})
            : add(self, stream, work, &node);
    hri_release(work);
    return status;
}

static hr_status take(hr_stream *stream, uint64_t id, const hri_command *command, bool *is_ours) {
    return HRI_GRAPH_LOCKED(add_command(stream, id, command, is_ours));
}

typedef struct addition {
    hr_stream *stream;
    bool frees_itself;
    hr_node *node;
    hr_buffer *allocated; /* a reference, if it frees itself */
} addition;

static hr_status add_given(hri_work *work, void *data) {
    addition *self = data;
    hri_capture *found;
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

static hr_status allocate(hr_stream *stream, size_t size, hr_buffer **buffer) {
    addition self = {stream, .frees_itself = true};
    HRI_TRY(hri_with_work(stream->device, HR_WORK(HR_NODE_ALLOCATE, .allocation_size = size), NULL,
                          add_given, &self));
    *buffer = self.allocated;
    return HR_OK;
}

const hri_sink hri_capture_sink = {take, allocate};

hr_status hr_buffer_deallocate(hr_buffer *buffer, hr_stream *given) {
    HRI_REQUIRE(buffer);
    const hri_lineage *known = hri_lineage_of(buffer);
    if (!known || buffer != &buffer->allocation->whole)
        return given ? hr_buffer_record_use(buffer, given) : HR_OK;
    hr_stream *stream = given ? given : buffer->allocation->stream;
    uint64_t family = 0;
    if (stream && hri_sink_of(stream)) (void)HRI_GRAPH_LOCKED(read_serial(stream, &family));
    if (family && (given || (family == known->allocator && !known->freer)))
        return hr_capture_add(stream, HR_WORK(HR_NODE_FREE, .buffer = buffer), NULL);
    return given ? hri_free_now(buffer, given) : HR_OK;
}
