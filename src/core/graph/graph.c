/* Making graphs and nodes, finding nodes, and their lifetimes. */
#include "core/graph/graph.h"

#include "core/lifetime/keeper.h"
#include <stdio.h>
#include <string.h>

hri_lock hri_graph_lock = HRI_LOCK(GRAPHS);

static void destroy_native(void *self) {
    hri_native_graph *native = self;
    if (native->handle && !native->is_gone)
        native->device->backend.graph->destroy(native->device->handle, native->handle);
    free(native);
}

static void free_all(hri_handles *blocks) {
    for (size_t i = 0; i < blocks->count; i++)
        free(blocks->items[i]);
    free((void *)blocks->items);
}

static void destroy_contents(void *contents) {
    hri_family *family = (hri_family *)((char *)contents - offsetof(hri_family, contents));
    hri_release(family->era);
    family->era = NULL;
    for (size_t i = 0; i < family->root.nodes.count; i++)
        hri_node_drop_work(family->root.nodes.items[i]);
    free((void *)family->root.nodes.items);
    hri_release_all(&family->nodes);
    hri_release_all(&family->attached);
    free_all(&family->bodies);
    free_all(&family->conditions);
    hri_map_free(&family->by_handle);
    hri_map_free(&family->by_condition);
    free(family);
}

static void destroy_users(void *self) {
    hri_family *family = self;
    hri_release(family->native);
    hri_release(&family->contents);
}

hr_status hr_graph_create(hr_device *device, hr_graph **graph) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(graph);
    static _Atomic uint64_t last_serial;
    hri_family *family = HRI_NEW(hri_family);
    hri_native_graph *native = family ? HRI_NEW(hri_native_graph) : NULL;
    const hr_status status =
        native ? HRI_CALL(device, graph->create, &native->handle) : HR_ERROR_OUT_OF_MEMORY;
    if (status != HR_OK) {
        free(family);
        free(native);
        return status;
    }
    hri_object_init(native, destroy_native);
    hri_object_init(&family->users, destroy_users);
    hri_object_init(&family->contents, destroy_contents);
    family->device = native->device = device;
    family->native = native;
    family->serial = ++last_serial;
    family->root = (hr_graph){.family = family, .native = native->handle};
    *graph = &family->root;
    return HR_OK;
}

hr_graph *hr_graph_retain(hr_graph *graph) {
    if (graph) hri_retain(graph->family);
    return graph;
}

void hr_graph_release(hr_graph *graph) {
    if (graph) hri_release(graph->family);
}

hr_device *hr_graph_device(const hr_graph *graph) {
    return graph->family->device;
}

bool hr_graph_is_valid(const hr_graph *graph) {
    return !graph->is_removed && !graph->family->native->is_lost;
}

hr_status hri_check_graph(const hr_graph *graph) {
    if (hr_graph_is_valid(graph)) return HR_OK;
    return hri_fail(HR_ERROR_STATE, "%s",
                    graph->is_removed
                        ? "this graph was the body of a node that has been removed or "
                          "updated"
                        : "this graph was lost when building it failed; build it anew");
}

hr_status hri_check_node(const hr_node *node) {
    if (node->is_removed)
        return hri_fail(HR_ERROR_STATE, "node %zu has been removed", node->number);
    return hri_check_graph(node->graph);
}

/* The driver calls this on a thread of its own, where nothing may call the driver. */
static void release_contents_later(void *data) {
    hri_family *family = data;
    family->retiree = (hri_retiree){.finish = hri_release, .data = &family->contents};
    hri_retire_later(&family->retiree);
}

/* The driver's clone of a graph holds what the graph held at that moment. So an exposed graph holds
 * an era, which ends when a node loses its work. The era keeps that work and the next era, and the
 * graph holds the next in its place. With no clone, an era that has ended is freed. */
typedef struct hri_era {
    hri_object object;
    hri_retiree retiree;
    hri_work *work;
    struct hri_era *next;
} hri_era;

static void release_era_later(void *data) {
    hri_era *era = data;
    era->retiree = (hri_retiree){.finish = hri_release, .data = era};
    hri_retire_later(&era->retiree);
}

/* A long chain is followed in a loop. */
static void destroy_era(void *self) {
    for (hri_era *era = self, *next; era; era = next) {
        next = era->next;
        if (next && atomic_fetch_sub(&next->object.references, 1) != 1) next = NULL;
        hri_release(era->work);
        free(era);
    }
}

static hr_status begin_era(hri_family *family) {
    hri_era *era = HRI_NEW(hri_era), *last = family->era;
    if (!era) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(era, destroy_era);
    if (last) last->next = hri_retain(era);
    family->era = era;
    const hr_status status =
        HRI_CALL(family->device, graph->hold_instead, family->root.native,
                 (hr_owner){release_era_later, hri_retain(era)}, &family->era_handle);
    hri_release(last);
    return status;
}

/* With no memory for a new era, the next work that is lost is never released. */
void hri_retire_work(hri_family *family, hri_work *work) {
    if (!family->era || !work || family->native->is_lost) {
        hri_release(work);
        return;
    }
    if (!family->era->work) family->era->work = work;
    (void)begin_era(family);
}

static hr_status expose(hr_graph *graph) {
    hri_family *family = graph->family;
    HRI_TRY(hri_check_graph(graph));
    if (family->is_exposed || !family->device->backend.graph->hold) return HR_OK;
    HRI_TRY(hri_end_overlaps(family));
    if (family->device->backend.graph->hold_instead) HRI_TRY(begin_era(family));
    family->is_exposed = true;
    hri_retain(&family->contents);
    return HRI_CALL(family->device, graph->hold, family->root.native,
                    (hr_owner){release_contents_later, family});
}

hr_status hr_graph_native(hr_graph *graph, void **native) {
    HRI_REQUIRE(graph);
    HRI_REQUIRE(native);
    HRI_TRY(HRI_GRAPH_LOCKED(expose(graph)));
    *native = graph->native;
    return HR_OK;
}

static hr_status attach(hr_graph *graph, const hr_owner *owner) {
    hri_handles *attached = &graph->family->attached;
    HRI_TRY(hri_check_graph(graph));
    HRI_TRY(HRI_RESERVE(attached, attached->count + 1));
    hri_keeper *keeper = hri_keeper_new(sizeof *keeper);
    if (!keeper) return HR_ERROR_OUT_OF_MEMORY;
    keeper->owner = *owner;
    return HRI_PUSH(attached, keeper);
}

hr_status hr_graph_attach(hr_graph *graph, const hr_owner *owner) {
    HRI_REQUIRE(graph);
    HRI_REQUIRE(owner);
    return HRI_GRAPH_LOCKED(attach(graph, owner));
}

static hr_status create_condition(hr_graph *graph, const uint32_t *initial, hr_condition **made) {
    hri_family *family = graph->family;
    HRI_TRY(hri_check_graph(graph));
    if (graph->is_in_child)
        return hri_fail(HR_ERROR_INVALID, "a child graph can hold no conditional, so no condition");
    HRI_TRY(HRI_RESERVE(&family->conditions, family->conditions.count + 1));
    hr_condition *condition = HRI_NEW(hr_condition);
    if (!condition) return HR_ERROR_OUT_OF_MEMORY;
    condition->graph = graph;
    hr_status status = HRI_CALL(family->device, graph->create_condition, graph->native, initial,
                                &condition->native);
    if (status == HR_OK)
        status = hri_map_set(&family->by_condition, &condition->native, sizeof condition->native,
                             family->conditions.count);
    if (status == HR_OK)
        *made = family->conditions.items[family->conditions.count++] = condition;
    else
        free(condition);
    return status;
}

hr_status hr_graph_create_condition(hr_graph *graph, const uint32_t *initial,
                                    hr_condition **condition) {
    HRI_REQUIRE(graph);
    HRI_REQUIRE(condition);
    return HRI_GRAPH_LOCKED(create_condition(graph, initial, condition));
}

uint64_t hr_condition_native(const hr_condition *condition) {
    return condition->native;
}

static void destroy_node(void *self) {
    hri_release(((hr_node *)self)->work);
    free(self);
}

hr_status hri_node_create(hr_graph *graph, hri_work *work, hr_node **created) {
    HRI_TRY(HRI_RESERVE(&graph->nodes, graph->nodes.count + 1));
    HRI_TRY(HRI_RESERVE(&graph->family->nodes, graph->family->nodes.count + 1));
    hr_node *node = HRI_NEW(hr_node);
    if (!node) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(node, destroy_node);
    node->graph = graph;
    node->work = hri_retain(work);
    *created = node;
    return HR_OK;
}

void hri_node_list(hr_node *node, void *native) {
    hri_handles *all = &node->graph->family->nodes, *near = &node->graph->nodes;
    node->native = native;
    node->number = all->count;
    all->items[all->count++] = near->items[near->count++] = node;
}

hr_status hri_node_create_bodies(hr_node *node, size_t count) {
    const hr_graph *outer = node->graph;
    hri_family *family = outer->family;
    const bool is_child = node->work->command.op.kind == HR_NODE_CHILD;
    HRI_TRY(HRI_RESERVE(&family->bodies, family->bodies.count + 1));
    hr_graph *bodies = hri_alloc(count, sizeof *bodies);
    if (!bodies) return HR_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < count; i++)
        bodies[i] = (hr_graph){family, .parent = node, .depth = outer->depth + 1,
                               .is_in_conditional = outer->is_in_conditional || !is_child,
                               .is_in_child = outer->is_in_child || is_child};
    family->bodies.items[family->bodies.count++] = node->bodies = bodies;
    node->body_count = count;
    return HR_OK;
}

void hri_node_drop_bodies(hr_node *node) {
    for (; node->body_count; node->body_count--) {
        hr_graph *body = &node->bodies[node->body_count - 1];
        body->is_removed = true;
        for (size_t i = 0; i < body->nodes.count; i++) {
            hr_node *inner = body->nodes.items[i];
            if (node->is_removed) inner->is_removed = true;
            hri_node_drop_work(inner);
        }
        free((void *)body->nodes.items);
        body->nodes = (hri_handles){0};
    }
}

void hri_node_drop_work(hr_node *node) {
    hri_work *work = node->work;
    hri_node_drop_bodies(node);
    if (work && work->condition) work->condition->is_taken = false;
    node->work = NULL;
    hri_retire_work(node->graph->family, work);
}

static hr_status describe_foreign(hr_device *device, void *handle, hri_work *work) {
    hri_command *command = &work->command;
    HRI_TRY(HRI_CALL(device, graph->describe, handle, &work->command.op));
    work->is_foreign = command->op.is_opaque = true;
    if (work->command.op.kind != HR_NODE_KERNEL) return HR_OK;
    work->foreign_name =
        hri_copy_string(command->op.kernel.name ? command->op.kernel.name : "unnamed");
    command->op.kernel.name = work->foreign_name;
    return work->foreign_name ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

static hr_status add_foreign(hr_graph *graph, void *handle, hr_node **node) {
    hr_device *device = graph->family->device;
    hri_work *work;
    HRI_TRY(hri_work_create(HR_NODE_OTHER, NULL, &work));
    hr_status status = describe_foreign(device, handle, work);
    if (status == HR_OK) status = hri_node_create(graph, work, node);
    if (status == HR_OK) hri_node_list(*node, handle);
    hri_release(work);
    return status;
}

hr_status hri_find_nodes(hr_graph *graph, hri_handles *handles) {
    hri_family *family = graph->family;
    for (size_t i = 0; i < handles->count; i++) {
        for (; family->indexed < family->nodes.count; family->indexed++) {
            hr_node *node = family->nodes.items[family->indexed];
            HRI_TRY(hri_map_set(&family->by_handle, (void *)&node->native, sizeof node->native,
                                (uintptr_t)node));
        }
        const uintptr_t *found =
            hri_map_find(&family->by_handle, (void *)&handles->items[i], sizeof(void *));
        hr_node *node = found ? (hr_node *)*found : NULL;
        /* A removed node's handle may have been given out again. */
        if (!node || !node->work) HRI_TRY(add_foreign(graph, handles->items[i], &node));
        handles->items[i] = node;
    }
    return HR_OK;
}

hr_status hri_graph_nodes(hr_graph *graph, hri_handles *nodes) {
    HRI_TRY(hri_check_graph(graph));
    HRI_TRY(HRI_CALL(graph->family->device, graph->nodes, graph->native, nodes));
    return hri_find_nodes(graph, nodes);
}

hri_node_name hri_name_node(const hr_node *node, const hri_work *work) {
    const bool is_kernel = work->command.op.kind == HR_NODE_KERNEL;
    hri_node_name name;
    snprintf(name.text, sizeof name.text, "node %zu (%s%s%.100s)", node->number,
             hri_kind_name(work->command.op.kind), is_kernel ? " " : "",
             is_kernel ? work->command.op.kernel.name : "");
    return name;
}
