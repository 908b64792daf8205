/* From a user's hr_work to work. Launches and copies are built by the code that builds them for a
 * stream, so they are checked and planned in one place. */
#include <headrace/copy.h>

#include "core/completion/host.h"
#include "core/copy/plan.h"
#include "core/graph/memory.h"
#include "core/kernel/module.h"

static hr_status reshape_launch(const hri_work *previous, const hr_launch_config *config,
                                hri_work **work) {
    if (!previous || !previous->command.function)
        return hri_fail(HR_ERROR_INVALID, "a kernel node needs hr_work.kernel");
    hri_command command = previous->command;
    command.op.kernel = (hri_kernel_command){.name = command.op.kernel.name,
                                             .parameters = command.op.kernel.parameters,
                                             .parameters_size = command.op.kernel.parameters_size};
    HRI_TRY(hri_shape_launch(command.function, config, &command.op.kernel));
    if (!command.op.kernel.grid[0]) return HR_OK;
    HRI_TRY(hri_work_from_command(&command, work));
    return hri_work_inherit_producers(*work, previous);
}

static hr_status keep(void *data, const hri_command *command) {
    hri_work **work = (hri_work **)data;
    if (!*work) return hri_work_with_aliases(command, work);
    return hri_fail(HR_ERROR_UNSUPPORTED, "this copy takes several nodes; capture it instead");
}

static hr_status make_copy(const hri_route *route, const hr_work *given, hri_work **work) {
    HRI_TRY(hri_copy_command_to(route, given->target, given->source));
    const hr_tensor *const sides[2] = {given->target, given->source};
    for (size_t i = 0; *work && (*work)->command.op.kind == HR_NODE_COPY && i < 2; i++) {
        const hr_extent range = {.begin = (*work)->operands[i].begin,
                                 .end = (*work)->operands[i].end};
        (*work)->command.op.is_pageable[i] =
            hri_tensor_place(sides[i], &range).memory == HR_MEMORY_PAGEABLE;
    }
    return HR_OK;
}

static hr_status make_fill(hr_device *device, const hr_work *given, hri_work **work) {
    const hr_tensor *target = given->target;
    hr_extent extent;
    HRI_TRY(hr_tensor_measure(target, &extent));
    const int64_t bits = hri_element_bits(target), width = bits / 8;
    if ((bits != 8 && bits != 16 && bits != 32) || (uintptr_t)target->data % (size_t)width)
        return hri_fail(HR_ERROR_INVALID, "a fill needs aligned elements of 1, 2 or 4 bytes");
    if (given->pattern >> bits)
        return hri_fail(HR_ERROR_RANGE, "the pattern %#lx does not fit %ld bits", given->pattern,
                        bits);
    if (target->flags & HR_TENSOR_READ_ONLY)
        return hri_fail(HR_ERROR_INVALID, "the target of the fill is read-only");
    if (!extent.count) return HR_OK;
    if (!extent.is_contiguous &&
        (target->rank != 2 || (target->shape[1] > 1 && target->strides[1] != 1) ||
         target->strides[0] < target->shape[1]))
        return hri_fail(HR_ERROR_INVALID, "a fill needs contiguous memory, or contiguous rows that "
                                          "are no wider than their pitch");
    const hri_place place = hri_tensor_place(target, &extent);
    if (!hri_can_reach(device, place))
        return hri_fail(HR_ERROR_INVALID, "a graph of %s cannot fill %s", device->label,
                        hri_name_place(place).text);
    const bool has_rows = target->rank == 2 && target->strides[0] >= target->shape[1];
    const size_t rows = has_rows ? (size_t)target->shape[0] : 1;
    const hri_operand operand = hri_tensor_operand(target, &extent, true);
    const size_t pitch = rows > 1 ? (size_t)(target->strides[0] * width) : 0;
    const hri_command command = {
        .op = {HR_NODE_FILL,
               .fill = {target->data, (size_t)extent.count / rows, (uint32_t)given->pattern,
                        (uint32_t)width, rows, pitch},
               .blocks = place.memory == HR_MEMORY_PAGEABLE},
        .operands = &operand,
        .operand_count = 1};
    return hri_work_with_aliases(&command, work);
}

static hr_status make_event(hr_device *device, const hr_work *given, hri_work **work) {
    HRI_REQUIRE(given->event);
    HRI_TRY(hri_event_refuse_shared(given->event));
    const hr_device *home = given->event->device;
    if (given->kind == HR_NODE_RECORD ? home != device : !hri_same_kind(home, device))
        return hri_fail(HR_ERROR_INVALID, "a graph of %s cannot use an event of %s", device->label,
                        home->label);
    HRI_TRY(hri_work_create(given->kind, NULL, work));
    (*work)->event = hri_retain(given->event);
    (*work)->command.op.event = given->event->native;
    return HR_OK;
}

static hr_status make_child(hr_device *device, hr_graph *child, hri_work **work) {
    HRI_REQUIRE(child);
    if (hr_graph_device(child) != device)
        return hri_fail(HR_ERROR_INVALID, "a graph of %s cannot hold a child of %s", device->label,
                        hr_graph_device(child)->label);
    HRI_TRY(hri_work_create(HR_NODE_CHILD, NULL, work));
    (*work)->child = child;
    (*work)->command.op.child = child->native;
    (*work)->command.op.body_count = 1;
    return HR_OK;
}

static hr_status make_conditional(const hr_work *given, hri_work **work) {
    HRI_REQUIRE(given->condition);
    const uint64_t count =
        given->kind == HR_NODE_SWITCH ? given->branch_count : 1u + (given->kind == HR_NODE_IF_ELSE);
    if (count < 1 || count > HR_MAX_BRANCHES)
        return hri_fail(HR_ERROR_INVALID, "a switch has 1 to %d branches, not %lu", HR_MAX_BRANCHES,
                        count);
    HRI_TRY(hri_work_create(given->kind, NULL, work));
    (*work)->condition = given->condition;
    (*work)->command.op.condition = given->condition->native;
    (*work)->command.op.body_count = (uint32_t)count;
    return HR_OK;
}

/* Leaves `work` NULL if there is nothing to do. */
static hr_status make(hr_device *device, const hr_work *given, const hri_work *previous,
                      hri_work **work) {
    const hri_route route = {device, NULL, keep, (void *)work};
    switch (given->kind) {
    case HR_NODE_EMPTY: return HR_OK;
    case HR_NODE_KERNEL:
        if (!given->kernel) return reshape_launch(previous, given->config, work);
        return hri_launch_command(&route, given->kernel, given->config, given->args);
    case HR_NODE_COPY: return make_copy(&route, given, work);
    case HR_NODE_FILL: return make_fill(device, given, work);
    case HR_NODE_RECORD:
    case HR_NODE_WAIT: return make_event(device, given, work);
    case HR_NODE_CHILD: return make_child(device, given->child, work);
    case HR_NODE_ALLOCATE: return hri_make_allocation(device, given->allocation_size, work);
    case HR_NODE_FREE: return hri_make_free(device, given->buffer, work);
    case HR_NODE_IF:
    case HR_NODE_IF_ELSE:
    case HR_NODE_WHILE:
    case HR_NODE_SWITCH: return make_conditional(given, work);
    default: return hri_fail(HR_ERROR_INVALID, "%d is no kind of node to add", (int)given->kind);
    }
}

typedef struct user {
    hr_status (*use)(hri_work *work, void *data);
    void *data;
} user;

/* Takes the work, which is NULL if there is nothing to do. */
static hr_status hand_in(const user *self, hri_work *work, hr_status status) {
    if (status == HR_OK && !work) status = hri_work_create(HR_NODE_EMPTY, NULL, &work);
    if (status == HR_OK) status = HRI_GRAPH_LOCKED(self->use(work, self->data));
    hri_release(work);
    return status;
}

static hr_status hand_in_command(void *self, hri_command *command) {
    hri_work *work = NULL;
    const hr_status status = hri_work_from_command(command, &work);
    return hand_in(self, work, status);
}

hr_status hri_with_work(hr_device *device, const hr_work *described, const hri_work *previous,
                        hr_status (*use)(hri_work *work, void *data), void *data) {
    hr_work given;
    hri_work *work = NULL;
    user self = {use, data};
    HRI_TRY(hri_check_process());
    HRI_TRY(hri_read_options(&given, sizeof given, described, "hr_work"));
    if (given.kind == HR_NODE_HOST) {
        HRI_REQUIRE(given.function);
        return hri_host_command(NULL, given.function, given.data, &given.owner, hand_in_command,
                                &self);
    }
    const hr_status status = make(device, &given, previous, &work);
    return hand_in(&self, work, status);
}
