/* Telling what a node is and does. */
#include "core/completion/host.h"
#include "core/graph/graph.h"

hr_graph *hr_node_graph(const hr_node *node) {
    return node->graph;
}

bool hr_node_is_valid(const hr_node *node) {
    return !node->is_removed && hr_graph_is_valid(node->graph);
}

void *hr_node_native(const hr_node *node) {
    return node->native;
}

hr_graph *hr_node_body(const hr_node *node, size_t index) {
    hr_graph *body = NULL;
    (void)HRI_GRAPH_LOCKED((body = index < node->body_count ? &node->bodies[index] : NULL, HR_OK));
    return body;
}

static void describe_kernel(const hri_command *command, hr_node_info *info) {
    const hri_kernel_command *kernel = &command->op.kernel;
    info->kernel = command->source;
    info->name = kernel->name;
    info->is_cooperative = kernel->is_cooperative;
    info->shmem_size = kernel->shmem_size;
    memcpy(info->grid, kernel->grid, sizeof info->grid);
    memcpy(info->block, kernel->block, sizeof info->block);
    memcpy(info->cluster, kernel->cluster, sizeof info->cluster);
}

static void describe_memory(const hri_work *work, hr_node_info *info) {
    const hri_command *command = &work->command;
    if (command->op.range_count > 0) info->target_buffer = work->operands[0].buffer;
    if (command->op.range_count > 1) info->source_buffer = work->operands[1].buffer;
    info->rows = info->kind == HR_NODE_FILL ? command->op.fill.rows : 1;
    info->slices = 1;
    if (info->kind == HR_NODE_COPY) {
        info->target = command->op.copy.target;
        info->source = command->op.copy.source;
        info->width = command->op.copy.width;
        info->rows = command->op.copy.rows;
        info->slices = command->op.copy.slices;
        info->target_pitch = command->op.copy.target_pitches[0];
    } else if (info->kind == HR_NODE_FILL) {
        info->target = command->op.fill.target;
        info->width = command->op.fill.count * command->op.fill.width;
        info->target_pitch = work->command.op.fill.pitch;
        info->pattern = command->op.fill.pattern;
        info->pattern_size = command->op.fill.width;
    } else if (info->target_buffer) {
        info->target = info->target_buffer->address;
        info->width = info->target_buffer->size;
    }
}

static hr_status describe(const hr_node *node, hr_node_info *info) {
    HRI_TRY(hri_check_node(node));
    const hri_work *work = node->work;
    const int kind = work->command.op.kind;
    *info = (hr_node_info){info->size, (hr_node_kind)kind, work->is_foreign, .event = work->event,
                           .condition = work->condition};
    if (kind == HR_NODE_KERNEL) describe_kernel(&work->command, info);
    if (kind == HR_NODE_COPY || kind == HR_NODE_FILL || kind == HR_NODE_ALLOCATE ||
        kind == HR_NODE_FREE)
        describe_memory(work, info);
    if (kind == HR_NODE_HOST) {
        info->function = work->command.op.host.function;
        info->data = work->command.op.host.data;
        hri_host_function_unwrap(&info->function, &info->data);
    }
    return HR_OK;
}

hr_status hr_node_describe(hr_node *node, hr_node_info *info) {
    HRI_REQUIRE(node);
    HRI_REQUIRE(info);
    if (info->size < sizeof *info)
        return hri_fail(HR_ERROR_INVALID, "set hr_node_info.size to sizeof(hr_node_info)");
    return HRI_GRAPH_LOCKED(describe(node, info));
}
