#include "core/graph/work.h"

#include <string.h>

#include "core/kernel/module.h"
#include "core/order/hidden.h"

const char *hri_kind_name(int kind) {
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
    for (size_t i = 0; i < work->command.operand_count; i++) {
        hri_release(work->operands[i].buffer);
        free((void *)work->operands[i].tensor);
    }
    for (size_t i = 0; i < work->command.kept_count; i++)
        hri_release(work->command.kept[i].object);
    hri_release(work->command.source);
    hri_release(work->event);
    hri_release_all(&work->attached);
    hri_release_all(&work->launched);
    free(work->producers);
    free(work->foreign_name);
    free(work);
}

/* A tensor's owner keeps its stream alive, unless that was only a library's current one. */
hri_producer hri_producer_of(const hr_tensor *tensor) {
    if (!tensor->producer_stream || tensor->flags & HR_TENSOR_ORDERED ||
        (tensor->buffer && tensor->buffer->allocation->resource))
        return (hri_producer){0};
    const unsigned library = tensor->flags >> HR_TENSOR_LIBRARY_SHIFT;
    const bool lasts = (uintptr_t)tensor->producer_stream <= (uintptr_t)HR_STREAM_PER_THREAD ||
                       (tensor->buffer && tensor->buffer->allocation->owner.release);
    return (hri_producer){!library && lasts ? tensor->producer_stream : NULL, library};
}

hr_status hri_work_set_producer(hri_work *work, size_t operand, hri_producer producer) {
    if (!work->producers && !producer.stream && !producer.library) return HR_OK;
    if (operand >= work->command.op.range_count) return HR_OK;
    if (!work->producers)
        work->producers = hri_alloc(work->command.op.range_count, sizeof producer);
    if (!work->producers) return HR_ERROR_OUT_OF_MEMORY;
    work->producers[operand] = producer;
    return HR_OK;
}

static hr_status add_operand(hri_work *work, const hri_operand *given) {
    hri_operand *operand = &work->operands[work->command.operand_count++];
    hr_extent extent;
    *operand = *given;
    operand->tensor = NULL;
    hri_retain(operand->buffer);
    if (!given->tensor) return HR_OK;
    HRI_TRY(hr_tensor_measure(given->tensor, &extent));
    HRI_TRY(hri_work_set_producer(work, work->command.operand_count - 1,
                                  hri_producer_of(given->tensor)));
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
    const hri_function *function = work->command.function;
    return function ? function->signature->count : 0;
}

bool hri_work_handle(const hri_work *work, size_t parameter, uint64_t *handle) {
    const hri_command *command = &work->command;
    if (command->function->signature->parameters[parameter].size != sizeof *handle) return false;
    memcpy(handle, (char *)command->op.kernel.parameters + command->function->offsets[parameter],
           sizeof *handle);
    return true;
}

/* The executables that kernels may launch. They are not held. */
typedef struct launchable {
    hr_executable *executable;
    uint64_t handle;
} launchable;

static hri_lock launchable_lock = HRI_LOCK(LAUNCHABLE);
static HRI_VECTOR(launchable) launchables;
static atomic_bool has_launchables;

hr_status hri_set_launchable(hr_executable *executable, const void *handle) {
    hri_take(&launchable_lock);
    for (size_t i = 0; i < launchables.count; i++)
        if (launchables.items[i].executable == executable)
            launchables.items[i] = launchables.items[--launchables.count];
    const hr_status status =
        handle ? HRI_PUSH(&launchables, (launchable){executable, (uintptr_t)handle}) : HR_OK;
    has_launchables = launchables.count > 0;
    hri_drop(&launchable_lock);
    return status;
}

/* Has a kernel's work hold the executables whose handles it is given. */
static hr_status find_launched(hri_work *work) {
    for (size_t i = 0; i < hri_work_parameter_count(work); i++) {
        uint64_t handle;
        for (size_t j = 0; j < launchables.count && hri_work_handle(work, i, &handle); j++) {
            const launchable each = launchables.items[j];
            if (each.handle != handle) continue;
            HRI_TRY(HRI_RESERVE(&work->launched, work->launched.count + 1));
            if (hri_try_retain(each.executable))
                work->launched.items[work->launched.count++] = each.executable;
        }
    }
    return HR_OK;
}

hr_status hri_work_from_command(const hri_command *command, hri_work **made) {
    const hri_operation *op = &command->op;
    if (op->kind > HR_NODE_OTHER)
        return hri_fail(HR_ERROR_STATE, "a graph has no node for this work; queue it outside");
    if (op->blocks && op->kind != HR_NODE_KERNEL)
        return hri_fail(HR_ERROR_STATE,
                        "a graph cannot fill pageable host memory; use device or pinned memory");
    const size_t size = op->kind == HR_NODE_KERNEL ? op->kernel.parameters_size : 0;
    hri_work *work = hri_alloc(1, sizeof *work + command->operand_count * sizeof(hri_operand) +
                                      command->kept_count * sizeof(hri_kept) + size);
    if (!work) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(work, destroy);
    work->command = *command;
    work->origin = hri_race_origin();
    hri_command *own = &work->command;
    hri_kept *kept = (hri_kept *)(work->operands + command->operand_count);
    for (size_t i = 0; i < command->kept_count; i++)
        kept[i] = (hri_kept){hri_retain(command->kept[i].object), command->kept[i].usage};
    hri_retain(own->source);
    own->kept = kept;
    own->operands = work->operands;
    hri_operation_of(own);
    own->operand_count = 0;
    own->op.blocks = false;
    if (op->kind == HR_NODE_KERNEL) own->op.kernel.parameters = kept + command->kept_count;
    if (size) memcpy(own->op.kernel.parameters, op->kernel.parameters, size);
    hr_status status = HR_OK;
    for (size_t i = 0; i < command->operand_count && status == HR_OK; i++)
        status = add_operand(work, &command->operands[i]);
    if (status == HR_OK && has_launchables)
        status = HRI_LOCKED(&launchable_lock, find_launched(work));
    if (status == HR_OK)
        *made = work;
    else
        hri_release(work);
    return status;
}

hr_status hri_work_with_aliases(const hri_command *given, hri_work **work) {
    hri_command command = *given;
    hri_hidden hidden = {0};
    hr_status status = hri_hidden_add_aliases(&hidden, &command);
    if (status == HR_OK) status = hri_work_from_command(&command, work);
    hri_hidden_free(&hidden);
    return status;
}

hr_status hri_work_inherit_producers(hri_work *work, const hri_work *model) {
    for (size_t i = 0; model->producers && i < model->command.op.range_count; i++)
        HRI_TRY(hri_work_set_producer(work, i, model->producers[i]));
    return HR_OK;
}

hr_status hri_work_create(int kind, hr_buffer *buffer, hri_work **work) {
    hri_operand operand = buffer ? hri_buffer_operand(buffer, true) : (hri_operand){0};
    if (!operand.begin) operand.end = 0;
    const hri_command command = {
        .op = {.kind = kind}, .operands = &operand, .operand_count = buffer != NULL};
    return hri_work_from_command(&command, work);
}
