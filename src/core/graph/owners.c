/* Walking from a handle to its owners. A reference has an equal share of what its object holds. A
 * lock that is taken means that the object is in use, so it is passed over. */
#include "core/completion/host.h"
#include "core/graph/executable.h"
#include "core/lifetime/keeper.h"
#include <headrace/owners.h>

typedef struct visitor {
    hr_owner_visitor *visit;
    void *data;
} visitor;

static double share_of(void *object, double share) {
    return share / (double)atomic_load(&((hri_object *)object)->references);
}

static bool is_idle(hri_usage *usage) {
    if (!hri_try_take(&usage->lock)) return false;
    bool is_quiet = hri_usage_is_quiet(usage, NULL);
    HRI_EACH_USE(use, usage) {
        is_quiet &=
            !use->is_open_ended || hri_timeline_has_passed(use->timeline, use->timeline->submitted);
    }
    hri_drop(&usage->lock);
    return is_quiet;
}

static void visit_buffer(const visitor *v, hr_buffer *buffer, double share) {
    hri_allocation *allocation = buffer->allocation;
    if (!allocation->owner.release || !is_idle(&allocation->usage)) return;
    share = share_of(buffer, share);
    v->visit(&allocation->owner, buffer == &allocation->whole ? share : share_of(allocation, share),
             v->data);
}

static void visit_attached(const visitor *v, const hri_handles *attached, double share);

static void visit_work(const visitor *v, hri_work *work, double share) {
    const hri_command *command = &work->command;
    share = share_of(work, share);
    for (size_t i = 0; i < command->operand_count; i++)
        if (command->operands[i].buffer) visit_buffer(v, command->operands[i].buffer, share);
    if (command->op.kind == HR_NODE_HOST && command->kept_count)
        v->visit(hri_host_call_owner(command->op.host.data), share_of(command->op.host.data, share),
                 v->data);
    visit_attached(v, &work->attached, share);
}

static void visit_attached(const visitor *v, const hri_handles *attached, double share) {
    for (size_t i = 0; i < attached->count; i++) {
        hri_keeper *keeper = attached->items[i];
        if (hri_is_keeper(keeper))
            v->visit(&keeper->owner, share_of(keeper, share), v->data);
        else
            visit_work(v, attached->items[i], share);
    }
}

void hr_buffer_visit_owners(hr_buffer *buffer, hr_owner_visitor *visit, void *data) {
    if (buffer && !hri_is_forked) visit_buffer(&(visitor){visit, data}, buffer, 1);
}

/* A node holds its work only for as long as its family lives, whoever holds the node. */
void hr_graph_visit_owners(hr_graph *graph, hr_owner_visitor *visit, void *data) {
    const visitor v = {visit, data};
    if (!graph || hri_is_forked || !hri_try_take(&hri_graph_lock)) return;
    hri_family *family = graph->family;
    const double share = share_of(&family->contents, share_of(&family->users, 1));
    for (size_t i = 0; i < family->nodes.count; i++) {
        const hr_node *node = family->nodes.items[i];
        if (node->work) visit_work(&v, node->work, share);
    }
    visit_attached(&v, &family->attached, share);
    hri_drop(&hri_graph_lock);
}

void hr_executable_visit_owners(hr_executable *executable, hr_owner_visitor *visit, void *data) {
    const visitor v = {visit, data};
    if (!executable || hri_is_forked || !hri_try_take(&executable->lock)) return;
    const double share = share_of(executable, 1);
    if (is_idle(&executable->usage)) {
        for (size_t i = 0; i < executable->outline.entries.count; i++)
            visit_work(&v, executable->outline.entries.items[i].work, share);
        visit_attached(&v, &executable->attached, share);
    }
    hri_drop(&executable->lock);
}
