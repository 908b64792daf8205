#include "core/graph/work.h"

#include <string.h>

#include "core/graph/launchable.h"
#include "core/kernel/module.h"

const char *hri_kind_name(hr_node_kind kind) {
    static const char *const names[] = {"empty",  "kernel",  "copy",  "fill",     "callback",
                                        "record", "wait",    "child", "allocate", "free",
                                        "if",     "if-else", "while", "switch",   "other"};
    return names[kind];
}

void hri_release_all(hri_handles *objects) {
    for (size_t i = 0; i < objects->count; i++)
        hri_release(objects->items[i]);
    free((void *)objects->items);
    *objects = (hri_handles){0};
}

hr_status hri_retain_all(hri_handles *objects, hri_handle_span added) {
    HRI_TRY(HRI_RESERVE(objects, objects->count + added.count));
    for (size_t i = 0; i < added.count; i++)
        objects->items[objects->count++] = hri_retain(added.items[i]);
    return HR_OK;
}

static void destroy(void *self) {
    hri_work *work = self;
    for (size_t i = 0; i < work->step.command.operand_count; i++) {
        hri_release(work->operands[i].buffer);
        free((void *)work->operands[i].tensor);
    }
    hri_release(work->step.command.source);
    hri_release(work->event);
    hri_release_all(&work->attached);
    hri_release_all(&work->launched);
    free(work->foreign_name);
    free(work);
}

static hr_status add_operand(hri_work *work, const hri_operand *given) {
    hri_operand *operand = &work->operands[work->step.command.operand_count++];
    hr_extent extent;
    *operand = *given;
    operand->tensor = NULL;
    hri_retain(operand->buffer);
    if (!given->tensor) return HR_OK;
    HRI_TRY(hr_tensor_measure(given->tensor, &extent));
    if (extent.is_contiguous) return HR_OK;
    hr_tensor *layout = HRI_NEW(hr_tensor);
    if (!layout) return HR_ERROR_OUT_OF_MEMORY;
    const size_t axes = (size_t)given->tensor->rank * sizeof(int64_t);
    memcpy(layout, given->tensor, offsetof(hr_tensor, shape) + axes);
    memcpy(layout->strides, given->tensor->strides, axes);
    layout->producer_stream = layout->buffer = NULL;
    operand->tensor = layout;
    return HR_OK;
}

size_t hri_work_parameter_count(const hri_work *work) {
    const hri_function *function = work->step.command.function;
    return function ? function->signature->count : 0;
}

bool hri_work_handle(const hri_work *work, size_t parameter, uint64_t *handle) {
    const hri_command *command = &work->step.command;
    if (command->function->signature->parameters[parameter].size != sizeof *handle) return false;
    memcpy(handle, (char *)command->kernel.parameters + command->function->offsets[parameter],
           sizeof *handle);
    return true;
}

hr_status hri_work_from_command(const hri_command *command, hri_work **made) {
    static const hr_node_kind kinds[HRI_COMMAND_WAIT + 1] = {[HRI_COMMAND_KERNEL] = HR_NODE_KERNEL,
                                                             [HRI_COMMAND_COPY] = HR_NODE_COPY,
                                                             [HRI_COMMAND_FILL] = HR_NODE_FILL,
                                                             [HRI_COMMAND_HOST] = HR_NODE_HOST};
    if (command->kind != HRI_COMMAND_NOTHING && !kinds[command->kind])
        return hri_fail(HR_ERROR_STATE, "a graph has no node for this work; queue it outside");
    if (command->blocks && command->kind != HRI_COMMAND_KERNEL)
        return hri_fail(HR_ERROR_STATE,
                        "a graph cannot fill pageable host memory; use device or pinned memory");
    const size_t size = command->kind == HRI_COMMAND_KERNEL ? command->kernel.parameters_size : 0;
    hri_work *work =
        hri_alloc(1, sizeof *work + command->operand_count * sizeof(hri_operand) + size);
    if (!work) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(work, destroy);
    work->step = (hri_step){kinds[command->kind], *command, .rows = 1};
    work->origin = hri_race_origin();
    hri_command *own = &work->step.command;
    hri_retain(own->source);
    own->operands = work->operands;
    own->operand_count = 0;
    own->blocks = false;
    if (command->kind == HRI_COMMAND_KERNEL)
        own->kernel.parameters =
            memcpy(work->operands + command->operand_count, command->kernel.parameters, size);
    hr_status status = HR_OK;
    for (size_t i = 0; i < command->operand_count && status == HR_OK; i++)
        status = add_operand(work, &command->operands[i]);
    if (status == HR_OK) status = hri_find_launched(work);
    if (status == HR_OK)
        *made = work;
    else
        hri_release(work);
    return status;
}

hr_status hri_work_create(hr_node_kind kind, hr_buffer *buffer, hri_work **work) {
    const uintptr_t begin = buffer ? (uintptr_t)buffer->address : 0;
    const hri_operand operand = {begin, begin + (begin ? buffer->size : 0), .buffer = buffer,
                                 .is_written = true};
    const hri_command command = {HRI_COMMAND_NOTHING, .operands = &operand,
                                 .operand_count = buffer != NULL};
    HRI_TRY(hri_work_from_command(&command, work));
    (*work)->step.kind = kind;
    return HR_OK;
}

hr_status hri_work_copy(const hri_work *model, hri_work **work) {
    HRI_TRY(hri_work_from_command(&model->step.command, work));
    const hri_command command = (*work)->step.command;
    (*work)->step = model->step;
    (*work)->step.command = command;
    return HR_OK;
}
