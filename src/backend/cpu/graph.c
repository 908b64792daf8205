/* Nodes and edges, and graph memory. */
#include "backend/cpu/graph.h"

#include <string.h>

#include "backend/cpu/capture.h"

static void destroy(void *device, void *self);

static void free_node(hri_cpu_node *node) {
    for (size_t i = 0; i < node->bodies.count; i++)
        destroy(NULL, node->bodies.items[i]);
    free((void *)node->bodies.items);
    free((void *)node->neighbours[0].items);
    free((void *)node->neighbours[1].items);
    free(node);
}

static void destroy(void *device, void *self) {
    (void)device;
    hri_cpu_graph *graph = self;
    for (hri_cpu_node *next, *each = graph->first; each; each = next) {
        next = each->next;
        free_node(each);
    }
    free(graph->conditions.items);
    free(graph);
}

static hr_status create(void *device, void **created) {
    (void)device;
    static _Atomic uint32_t last_number;
    hri_cpu_graph *graph = HRI_NEW(hri_cpu_graph);
    if (!graph) return HR_ERROR_OUT_OF_MEMORY;
    graph->root = graph;
    graph->number = ++last_number;
    *created = graph;
    return HR_OK;
}

static void drop(hri_handles *list, const void *node) {
    size_t at = list->count - 1;
    while (list->items[at] != node)
        at--;
    memmove((void *)&list->items[at], (void *)&list->items[at + 1],
            (--list->count - at) * sizeof(void *));
}

static hr_status link_nodes(void *device, void *from, void *to, void *graph, bool is_linked) {
    (void)device, (void)graph;
    hri_handles *later = &((hri_cpu_node *)from)->neighbours[1];
    hri_handles *earlier = &((hri_cpu_node *)to)->neighbours[0];
    if (!is_linked) {
        drop(later, to);
        drop(earlier, from);
        return HR_OK;
    }
    HRI_TRY(HRI_RESERVE(later, later->count + 1));
    HRI_TRY(HRI_PUSH(earlier, from));
    return HRI_PUSH(later, to);
}

static hr_status remove_node(void *device, void *self) {
    (void)device;
    hri_cpu_node *node = self;
    for (int side = 0; side < 2; side++)
        for (size_t i = 0; i < node->neighbours[side].count; i++)
            drop(&((hri_cpu_node *)node->neighbours[side].items[i])->neighbours[!side], node);
    *(node->previous ? &node->previous->next : &node->graph->first) = node->next;
    *(node->next ? &node->next->previous : &node->graph->last) = node->previous;
    free_node(node);
    return HR_OK;
}

static hr_status append(hri_cpu_graph *graph, const hri_operation *step, hri_cpu_node **added) {
    hri_cpu_node *node = HRI_NEW(hri_cpu_node);
    if (!node) return HR_ERROR_OUT_OF_MEMORY;
    *node = (hri_cpu_node){graph, .previous = graph->last, .step = step};
    *(graph->last ? &graph->last->next : &graph->first) = node;
    *added = graph->last = node;
    return HR_OK;
}

static hr_status add_body(hri_cpu_node *node, hri_cpu_graph *model);

static hr_status copy_nodes(hri_cpu_graph *graph, hri_cpu_graph *model, hri_handles *twins) {
    for (hri_cpu_node *twin, *each = model->first; each; each = each->next) {
        each->index = twins->count;
        HRI_TRY(append(graph, each->step, &twin));
        HRI_TRY(HRI_PUSH(twins, twin));
        if (each->bodies.count) HRI_TRY(add_body(twin, each->bodies.items[0]));
    }
    for (hri_cpu_node *each = model->first; each; each = each->next) {
        for (size_t i = 0; i < each->neighbours[0].count; i++) {
            const hri_cpu_node *from = each->neighbours[0].items[i];
            HRI_TRY(link_nodes(NULL, twins->items[from->index], twins->items[each->index], graph,
                               true));
        }
    }
    return HR_OK;
}

/* The body is empty, or a copy of `model`. */
static hr_status add_body(hri_cpu_node *node, hri_cpu_graph *model) {
    hri_cpu_graph *body = HRI_NEW(hri_cpu_graph);
    if (!body) return HR_ERROR_OUT_OF_MEMORY;
    body->root = node->graph->root;
    hri_handles twins = {0};
    hr_status status = model ? copy_nodes(body, model, &twins) : HR_OK;
    free((void *)twins.items);
    if (status == HR_OK) status = HRI_PUSH(&node->bodies, body);
    if (status != HR_OK) destroy(NULL, body);
    return status;
}

/* Graph memory is there from its node's creation on, and has a pool only to be counted. */
static hr_status get_pool(void **pool) {
    static void *shared;
    if (!shared) HRI_TRY(hri_cpu_memory_slots.pool_create(NULL, 0, &shared));
    *pool = shared;
    return HR_OK;
}

static hr_status complete(hri_cpu_node *node, hri_handle_span after, void **bodies) {
    const hri_operation *step = node->step;
    for (size_t i = 0; i < step->body_count; i++) {
        HRI_TRY(add_body(node, step->child));
        if (step->kind != HR_NODE_CHILD) bodies[i] = node->bodies.items[i];
    }
    for (size_t i = 0; i < after.count; i++)
        HRI_TRY(link_nodes(NULL, after.items[i], node, node->graph, true));
    if (step->kind != HR_NODE_ALLOCATE) return HR_OK;
    void *pool;
    HRI_TRY(get_pool(&pool));
    return hri_cpu_allocate(pool, HR_MEMORY_DEVICE, step->allocate.size, step->allocate.address);
}

static hr_status add(void *device, void *graph, hri_handle_span after, const hri_operation *step,
                     void **added, void **bodies) {
    hri_cpu_node *node;
    HRI_TRY(append(graph, step, &node));
    const hr_status status = complete(node, after, bodies);
    if (status == HR_OK)
        *added = node;
    else
        remove_node(device, node);
    return status;
}

static hr_status set(void *device, void *self, const hri_operation *step) {
    hri_cpu_node *node = self;
    if (step->kind == HR_NODE_CHILD) {
        HRI_TRY(add_body(node, step->child));
        destroy(device, node->bodies.items[0]);
        node->bodies.items[0] = node->bodies.items[--node->bodies.count];
    }
    node->step = step;
    return HR_OK;
}

static hr_status get_child(void *device, void *node, void **graph) {
    (void)device;
    *graph = ((hri_cpu_node *)node)->bodies.items[0];
    return HR_OK;
}

static hr_status create_condition(void *device, void *graph, const uint32_t *initial,
                                  uint64_t *condition) {
    (void)device;
    hri_cpu_graph *root = ((hri_cpu_graph *)graph)->root;
    *condition = (uint64_t)root->number << HRI_CPU_CONDITION_BITS | root->conditions.count;
    return HRI_PUSH(&root->conditions, initial ? *initial : 0);
}

static hr_status get_nodes(void *device, void *graph, hri_handles *nodes) {
    (void)device;
    nodes->count = 0;
    for (hri_cpu_node *each = ((hri_cpu_graph *)graph)->first; each; each = each->next)
        HRI_TRY(HRI_PUSH(nodes, each));
    return HR_OK;
}

static hr_status get_neighbours(void *device, void *node, bool are_later, hri_handles *nodes) {
    (void)device;
    const hri_handles *list = &((hri_cpu_node *)node)->neighbours[are_later];
    return hri_handles_assign(nodes, HRI_SPAN_OF(list));
}

static hr_status free_memory(void *device, void *stream, void *address) {
    (void)device, (void)stream, (void)address;
    return HR_OK;
}

static void forget(void *device, void *address, bool is_allocated) {
    (void)device, (void)is_allocated;
    hri_cpu_free(address);
}

static hr_status count_memory(void *device, hr_memory_counts *counts) {
    void *pool;
    HRI_TRY(get_pool(&pool));
    return hri_cpu_memory_slots.pool_count(device, pool, counts);
}

static hr_status trim_memory(void *device) {
    void *pool;
    HRI_TRY(get_pool(&pool));
    return hri_cpu_memory_slots.pool_trim(device, pool, 0);
}

const hri_graph_slots hri_cpu_graph_slots = {
    .create = create,
    .destroy = destroy,
    .add = add,
    .set = set,
    .child = get_child,
    .remove = remove_node,
    .link = link_nodes,
    .create_condition = create_condition,
    .nodes = get_nodes,
    .neighbours = get_neighbours,
    .begin_capture = hri_cpu_begin_capture,
    .end_capture = hri_cpu_end_capture,
    .frontier = hri_cpu_frontier,
    .set_frontier = hri_cpu_set_frontier,
    .instantiate = hri_cpu_instantiate,
    .update = hri_cpu_update,
    .update_node = hri_cpu_update_node,
    .enable = hri_cpu_enable,
    .upload = hri_cpu_upload,
    .launch = hri_cpu_launch,
    .destroy_executable = hri_cpu_destroy_executable,
    .free = free_memory,
    .forget = forget,
    .count_memory = count_memory,
    .trim_memory = trim_memory,
};
