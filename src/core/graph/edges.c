/* Reading and changing a graph's structure. */
#include "core/graph/graph.h"

hr_status hri_node_neighbours(hr_node *node, bool are_later, hri_handles *nodes) {
    HRI_TRY(hri_check_node(node));
    HRI_TRY(
        HRI_CALL(node->graph->family->device, graph->neighbours, node->native, are_later, nodes));
    return hri_find_nodes(node->graph, nodes);
}

/* The nodes of `graph` or, if that is NULL, the neighbours of `node`. */
static hr_status hand_out(hr_graph *graph, hr_node *node, bool are_later, hr_node **nodes,
                          size_t capacity, size_t *count) {
    HRI_REQUIRE(count);
    if (capacity) HRI_REQUIRE(nodes);
    hri_handles found = {0};
    const hr_status status = HRI_GRAPH_LOCKED(graph ? hri_graph_nodes(graph, &found)
                                                    : hri_node_neighbours(node, are_later, &found));
    for (size_t i = 0; status == HR_OK && i < found.count && i < capacity; i++)
        nodes[i] = found.items[i];
    if (status == HR_OK) *count = found.count;
    free((void *)found.items);
    return status;
}

hr_status hr_graph_get_nodes(hr_graph *graph, hr_node **nodes, size_t capacity, size_t *count) {
    HRI_REQUIRE(graph);
    return hand_out(graph, NULL, false, nodes, capacity, count);
}

hr_status hr_node_get_predecessors(hr_node *node, hr_node **nodes, size_t capacity, size_t *count) {
    HRI_REQUIRE(node);
    return hand_out(NULL, node, false, nodes, capacity, count);
}

hr_status hr_node_get_successors(hr_node *node, hr_node **nodes, size_t capacity, size_t *count) {
    HRI_REQUIRE(node);
    return hand_out(NULL, node, true, nodes, capacity, count);
}

/* Searches from both ends in turn, and so costs no more than twice the smaller side. */
static hr_status find_path(hr_node *start, hr_node *goal, hri_handles sides[2], hri_handles *next,
                           bool *is_found) {
    hr_node *const ends[2] = {goal, start};
    for (int side = 0; side < 2; side++) {
        ends[side]->mark = 0;
        HRI_TRY(HRI_PUSH(&sides[side], ends[side]));
    }
    *is_found = start == goal;
    for (size_t at = 0; !*is_found && at < sides[0].count && at < sides[1].count; at++) {
        for (int side = 0; side < 2; side++) {
            hri_handles *own = &sides[side], *other = &sides[!side];
            HRI_TRY(hri_node_neighbours(own->items[at], side, next));
            for (size_t i = 0; i < next->count && !*is_found; i++) {
                hr_node *node = next->items[i];
                *is_found = node->mark < other->count && other->items[node->mark] == node;
                if (node->mark < own->count && own->items[node->mark] == node) continue;
                node->mark = own->count;
                HRI_TRY(HRI_PUSH(own, node));
            }
        }
    }
    return HR_OK;
}

static hr_status refuse_cycle(hr_node *from, hr_node *to) {
    hri_handles sides[2] = {0}, next = {0};
    bool is_found = false;
    const hr_status status = find_path(to, from, sides, &next, &is_found);
    free((void *)sides[0].items);
    free((void *)sides[1].items);
    free((void *)next.items);
    if (status != HR_OK || !is_found) return status;
    return hri_fail(HR_ERROR_INVALID, "an edge from %s to %s would make a cycle",
                    hri_name_node(from, from->work).text, hri_name_node(to, to->work).text);
}

static hr_status check_removal(const hr_node *node) {
    const hri_family *family = node->graph->family;
    if (!family->captures && !(family->has_memory_nodes && !node->graph->parent)) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "%s and its edges cannot be removed: %s",
                    hri_name_node(node, node->work).text,
                    family->captures ? "its graph is being captured; end that first"
                                     : "CUDA forbids it in a graph that allocates or frees");
}

static hr_status link_nodes(hr_node *from, hr_node *to, bool is_linked) {
    HRI_TRY(hri_check_node(from));
    HRI_TRY(hri_check_node(to));
    if (from->graph != to->graph)
        return hri_fail(HR_ERROR_INVALID, "%s is in another graph or body than %s",
                        hri_name_node(from, from->work).text, hri_name_node(to, to->work).text);
    hr_device *device = to->graph->family->device;
    hri_handles earlier = {0};
    const hr_status status = HRI_CALL(device, graph->neighbours, to->native, false, &earlier);
    const bool was_linked = hri_span_has(HRI_SPAN_OF(&earlier), from->native);
    free((void *)earlier.items);
    if (status != HR_OK || was_linked == is_linked) return status;
    HRI_TRY(is_linked ? refuse_cycle(from, to) : check_removal(to));
    HRI_TRY(hri_end_overlaps(to->graph->family));
    return HRI_CALL(device, graph->link, from->native, to->native, to->graph->native, is_linked);
}

hr_status hr_node_connect(hr_node *from, hr_node *to) {
    HRI_REQUIRE(from);
    HRI_REQUIRE(to);
    return HRI_GRAPH_LOCKED(link_nodes(from, to, true));
}

hr_status hr_node_disconnect(hr_node *from, hr_node *to) {
    HRI_REQUIRE(from);
    HRI_REQUIRE(to);
    return HRI_GRAPH_LOCKED(link_nodes(from, to, false));
}

static hr_status remove_node(hr_node *node) {
    if (node->is_removed) return HR_OK;
    HRI_TRY(hri_check_node(node));
    HRI_TRY(check_removal(node));
    HRI_TRY(hri_end_overlaps(node->graph->family));
    HRI_TRY(HRI_CALL(node->graph->family->device, graph->remove, node->native));
    node->is_removed = true;
    hri_node_drop_work(node);
    return HR_OK;
}

hr_status hr_node_remove(hr_node *node) {
    HRI_REQUIRE(node);
    return HRI_GRAPH_LOCKED(remove_node(node));
}
