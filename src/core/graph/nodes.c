/* Adding, updating and removing nodes. */
#include "core/graph/memory.h"
#include "core/graph/outline.h"

static hr_status list_copy(hr_node *parent, const hri_outline *model, size_t first, size_t end);

/* The driver copies a graph's nodes in their order. */
static hr_status list_copied_nodes(hr_graph *body, const hri_handles *handles,
                                   const hri_outline *model, size_t at, size_t end) {
    for (size_t i = 0; i < handles->count && at < end; i++) {
        const hri_entry *entry = &model->entries.items[at];
        hr_node *node;
        HRI_TRY(hri_node_create(body, entry->work, &node));
        hri_node_list(node, handles->items[i]);
        if (entry->work->command.op.body_count) HRI_TRY(list_copy(node, model, at + 1, entry->end));
        at = entry->end;
    }
    return HR_OK;
}

/* Gives the copy that a child node has made the work of the entries from `first` up to `end`. */
static hr_status list_copy(hr_node *parent, const hri_outline *model, size_t first, size_t end) {
    hr_device *device = parent->graph->family->device;
    hri_handles handles = {0};
    HRI_TRY(hri_node_create_bodies(parent, 1));
    hr_graph *body = parent->bodies;
    hr_status status = HRI_CALL(device, graph->child, parent->native, &body->native);
    if (status == HR_OK) status = HRI_CALL(device, graph->nodes, body->native, &handles);
    if (status == HR_OK) status = list_copied_nodes(body, &handles, model, first, end);
    free((void *)handles.items);
    return status;
}

/* A copy that cannot be listed would run work that nothing keeps alive, so its node must go. */
static hr_status list_child(hr_node *node, const hri_outline *child, bool is_new) {
    hri_family *family = node->graph->family;
    const hr_status status = list_copy(node, child, 0, child->entries.count);
    if (status == HR_OK) return HR_OK;
    if (!is_new || HRI_CALL(family->device, graph->remove, node->native) != HR_OK) {
        family->native->is_lost = true;
        return status;
    }
    node->is_removed = true;
    hri_node_drop_work(node);
    return status;
}

static hr_status check_condition(const hr_graph *graph, const hr_condition *condition) {
    const hr_graph *home = graph;
    while (home != condition->graph && home->parent)
        home = home->parent->graph;
    if (home != condition->graph)
        return hri_fail(HR_ERROR_INVALID,
                        "the condition belongs to another graph; create one in this graph");
    if (condition->is_taken)
        return hri_fail(HR_ERROR_INVALID, "the condition has a conditional node already, and CUDA "
                                          "allows only one; create another");
    return HR_OK;
}

static hr_status check_work(const hr_graph *graph, hri_work *work, hri_outline *child) {
    HRI_TRY(hri_check_graph(graph));
    HRI_TRY(hri_check_placement(work, graph->is_in_conditional, graph->is_in_child));
    if (work->command.op.body_count && graph->depth == HR_MAX_GRAPH_DEPTH)
        return hri_fail(HR_ERROR_INVALID, "graphs nest at most %d deep", HR_MAX_GRAPH_DEPTH);
    if (work->condition) return check_condition(graph, work->condition);
    if (work->command.op.kind == HR_NODE_FREE) return hri_check_free(graph->family, work);
    return work->command.op.kind == HR_NODE_CHILD ? hri_outline_child(graph, work, child) : HR_OK;
}

static hr_status submit(hr_stream *stream, const hri_work *work, void **native) {
    hri_handle_span frontier;
    HRI_TRY(hri_submit_internal(stream->device, stream->native, &work->command.op));
    HRI_TRY(HRI_CALL(stream->device, graph->frontier, stream->native, &frontier));
    if (frontier.count != 1) return hri_fail(HR_ERROR_DEVICE, "the driver captured no node");
    *native = frontier.items[0];
    return HR_OK;
}

static hr_status add_native(hr_node *node, hri_handle_span after, void **native) {
    const hri_operation *step = &node->work->command.op;
    const size_t count = node->work->condition ? step->body_count : 0;
    void **bodies = NULL;
    if (count) {
        HRI_TRY(hri_node_create_bodies(node, count));
        bodies = (void **)hri_alloc(count, sizeof *bodies);
        if (!bodies) return HR_ERROR_OUT_OF_MEMORY;
    }
    const hr_status status = HRI_CALL(node->graph->family->device, graph->add, node->graph->native,
                                      after, step, native, bodies);
    for (size_t i = 0; i < count; i++)
        node->bodies[i].native = bodies[i];
    free((void *)bodies);
    return status;
}

static hr_status add_checked(hr_graph *graph, hri_work *work, hri_handle_span after,
                             hr_stream *through, const hri_outline *child, hr_node **added) {
    hr_device *device = graph->family->device;
    const bool submits = through && hri_is_submitted(device, work);
    hr_node *node;
    void *native = NULL;
    HRI_TRY(hri_end_overlaps(graph->family));
    HRI_TRY(hri_node_create(graph, work, &node));
    const hr_status status =
        submits ? submit(through, work, &native) : add_native(node, after, &native);
    if (status != HR_OK) {
        hri_release(node);
        return status;
    }
    hri_node_list(node, native);
    if (work->command.op.kind == HR_NODE_CHILD) HRI_TRY(list_child(node, child, true));
    if (work->condition) work->condition->is_taken = true;
    hri_note_memory_node(graph->family, work);
    *added = node;
    if (!through || submits) return HR_OK;
    const hr_status moved =
        HRI_CALL(device, graph->set_frontier, through->native, (hri_handle_span){&native, 1});
    /* The node would run although its call failed, and nothing would follow it. */
    if (moved != HR_OK) graph->family->native->is_lost = true;
    return moved;
}

hr_status hri_graph_add(hr_graph *graph, hri_work *work, hri_handle_span after, hr_stream *through,
                        hr_node **node) {
    hri_outline child = {0};
    hr_status status = check_work(graph, work, &child);
    if (status == HR_OK) status = add_checked(graph, work, after, through, &child, node);
    hri_outline_free(&child);
    return status;
}

typedef struct addition {
    hr_graph *graph;
    hr_node *const *after;
    size_t count;
    hr_node *node;
} addition;

static hr_status to_handles(const addition *self, hri_handles *handles) {
    for (size_t i = 0; i < self->count; i++) {
        hr_node *node = self->after[i];
        HRI_REQUIRE(node);
        HRI_TRY(hri_check_node(node));
        if (node->graph != self->graph)
            return hri_fail(HR_ERROR_INVALID,
                            "%s is in another graph or body, and an edge cannot leave its own",
                            hri_name_node(node, node->work).text);
        if (node->mark < handles->count && handles->items[node->mark] == node->native) continue;
        node->mark = handles->count;
        HRI_TRY(HRI_PUSH(handles, node->native));
    }
    return HR_OK;
}

static hr_status add_after(hri_work *work, void *data) {
    addition *self = data;
    hri_handles after = {0};
    hr_status status = to_handles(self, &after);
    if (status == HR_OK)
        status = hri_graph_add(self->graph, work, HRI_SPAN_OF(&after), NULL, &self->node);
    free((void *)after.items);
    return status;
}

hr_status hr_graph_add(hr_graph *graph, const hr_work *work, hr_node *const *after, size_t count,
                       hr_node **node) {
    HRI_REQUIRE(graph);
    if (count) HRI_REQUIRE(after);
    addition self = {graph, after, count, NULL};
    HRI_TRY(hri_with_work(graph->family->device, work, NULL, add_after, &self));
    if (node) *node = self.node;
    return HR_OK;
}

hr_status hri_check_replacement(const hri_work *before, const hri_work *after) {
    const int kind = before->command.op.kind;
    const hri_kernel_command *old = &before->command.op.kernel, *new = &after->command.op.kernel;
    if (before->is_foreign) return hri_fail(HR_ERROR_INVALID, "it is another library's");
    if (kind >= HR_NODE_ALLOCATE)
        return hri_fail(HR_ERROR_INVALID, "CUDA cannot change a node of that kind");
    if (kind != after->command.op.kind)
        return hri_fail(HR_ERROR_INVALID, "its kind cannot change to %s%s",
                        hri_kind_name(after->command.op.kind),
                        after->command.op.kind ? "" : "; to have it do nothing, disable it");
    if (kind == HR_NODE_KERNEL && (old->is_cooperative != new->is_cooperative ||
                                   memcmp(old->cluster, new->cluster, sizeof old->cluster) != 0))
        return hri_fail(HR_ERROR_INVALID,
                        "its cluster cannot change, nor whether it is cooperative");
    return HR_OK;
}

static hr_status replace(hr_node *node, hri_work *work, hri_outline *child) {
    hri_work *previous = node->work;
    HRI_TRY(hri_check_replacement(previous, work));
    HRI_TRY(check_work(node->graph, work, child));
    if (node->body_count && node->graph->family->captures)
        return hri_fail(HR_ERROR_STATE, "its graph is being captured; end that first");
    HRI_TRY(HRI_CALL(node->graph->family->device, graph->set, node->native, &work->command.op));
    node->work = hri_retain(work);
    if (node->body_count) {
        node->is_removed = true;
        hri_node_drop_bodies(node);
        node->is_removed = false;
    }
    hri_retire_work(node->graph->family, previous);
    return work->command.op.kind == HR_NODE_CHILD ? list_child(node, child, false) : HR_OK;
}

static hr_status update(hri_work *work, void *data) {
    hr_node *node = data;
    hri_outline child = {0};
    HRI_TRY(hri_check_node(node));
    const hr_status status = replace(node, work, &child);
    hri_outline_free(&child);
    if (status == HR_OK) return HR_OK;
    return hri_fail_within(status, "cannot update %s", hri_name_node(node, node->work).text);
}

static hr_status retain_work(const hr_node *node, hri_work **work) {
    HRI_TRY(hri_check_node(node));
    *work = hri_retain(node->work);
    return HR_OK;
}

hr_status hr_node_update(hr_node *node, const hr_work *work) {
    HRI_REQUIRE(node);
    hri_work *previous;
    HRI_TRY(HRI_GRAPH_LOCKED(retain_work(node, &previous)));
    const hr_status status =
        hri_with_work(node->graph->family->device, work, previous, update, node);
    hri_release(previous);
    return status;
}
