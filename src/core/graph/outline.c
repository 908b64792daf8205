#include "core/graph/outline.h"

static hr_status add_graph(hr_graph *graph, int depth, size_t branch, hri_outline *outline);

static hr_status add_entries(const hri_handles *nodes, int depth, size_t branch,
                             hri_outline *outline) {
    HRI_TRY(HRI_RESERVE(&outline->entries, outline->entries.count + nodes->count));
    for (size_t i = 0; i < nodes->count; i++) {
        hr_node *node = nodes->items[i];
        node->mark = outline->entries.count;
        HRI_TRY(HRI_PUSH(&outline->entries,
                         (hri_entry){node, node->work, .branch = branch, .depth = depth}));
        hri_retain(node);
        hri_retain(node->work);
        for (size_t body = 0; body < node->body_count; body++)
            HRI_TRY(add_graph(&node->bodies[body], depth + 1, body, outline));
        outline->entries.items[node->mark].end = outline->entries.count;
    }
    return HR_OK;
}

static hr_status add_edges(const hri_handles *nodes, hri_handles *earlier, hri_outline *outline) {
    for (size_t i = 0; i < nodes->count; i++) {
        hr_node *node = nodes->items[i];
        hri_entry *entry = &outline->entries.items[node->mark];
        HRI_TRY(hri_node_neighbours(node, false, earlier));
        entry->first_edge = outline->edges.count;
        entry->edge_count = earlier->count;
        for (size_t j = 0; j < earlier->count; j++)
            HRI_TRY(HRI_PUSH(&outline->edges, ((hr_node *)earlier->items[j])->mark));
    }
    return HR_OK;
}

static hr_status add_graph(hr_graph *graph, int depth, size_t branch, hri_outline *outline) {
    hri_handles nodes = {0}, earlier = {0};
    hr_status status = hri_graph_nodes(graph, &nodes);
    if (status == HR_OK) status = add_entries(&nodes, depth, branch, outline);
    if (status == HR_OK) status = add_edges(&nodes, &earlier, outline);
    free((void *)nodes.items);
    free((void *)earlier.items);
    return status;
}

hr_status hri_outline_take(hr_graph *graph, hri_outline *outline) {
    return add_graph(graph, 0, 0, outline);
}

void hri_outline_free(hri_outline *outline) {
    for (size_t i = 0; i < outline->entries.count; i++) {
        hri_release(outline->entries.items[i].node);
        hri_release(outline->entries.items[i].work);
    }
    free(outline->entries.items);
    free(outline->edges.items);
}

hr_status hri_check_placement(const hri_work *work, bool is_in_conditional, bool is_in_child) {
    const int kind = work->command.op.kind;
    const bool is_memory = kind == HR_NODE_ALLOCATE || kind == HR_NODE_FREE;
    if (is_in_conditional && (is_memory || (kind >= HR_NODE_HOST && kind <= HR_NODE_WAIT)))
        return hri_fail(HR_ERROR_INVALID,
                        "a conditional's body cannot hold %s: CUDA allows only kernels, copies, "
                        "fills, children and conditionals there; put it before or after",
                        kind == HR_NODE_ALLOCATE ? "an allocation"
                        : kind == HR_NODE_FREE   ? "a free"
                        : kind == HR_NODE_HOST   ? "a host callback"
                                                 : "an event node");
    if (is_in_conditional && (work->command.op.is_pageable[0] || work->command.op.is_pageable[1]))
        return hri_fail(HR_ERROR_INVALID, "a conditional's body cannot copy pageable host memory; "
                                          "use device or pinned memory");
    if (is_in_child && (is_memory || work->condition))
        return hri_fail(HR_ERROR_INVALID,
                        "a child graph cannot hold %s, as CUDA cannot copy one; build it in the "
                        "outer graph",
                        is_memory ? "an allocation or a free" : "a conditional");
    return HR_OK;
}

hr_status hri_outline_child(const hr_graph *graph, hri_work *work, hri_outline *outline) {
    const hri_family *family = work->child->family;
    if (family == graph->family)
        return hri_fail(HR_ERROR_INVALID, "a graph cannot hold itself, or a part of itself");
    if (family->captures)
        return hri_fail(HR_ERROR_STATE, "the child graph is still being captured; end that first");
    HRI_TRY(hri_outline_take(work->child, outline));
    for (size_t i = 0; i < outline->entries.count; i++) {
        const hri_entry *entry = &outline->entries.items[i];
        if (graph->depth + entry->depth >= HR_MAX_GRAPH_DEPTH)
            return hri_fail(HR_ERROR_INVALID, "graphs nest at most %d deep", HR_MAX_GRAPH_DEPTH);
        if (hri_check_placement(entry->work, graph->is_in_conditional, true) != HR_OK)
            return hri_fail_within(HR_ERROR_INVALID, "the child's %s", hri_name_entry(entry).text);
    }
    return hri_retain_all(&work->attached, HRI_SPAN_OF(&family->attached));
}
