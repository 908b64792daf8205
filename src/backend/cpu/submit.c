/* Commands, as tasks of a queue. */
#include <stdlib.h>
#include <string.h>

#include "backend/cpu/capture.h"
#include "backend/cpu/event.h"
#include "backend/cpu/slots.h"

/* The launch's arrays follow it, and then its parameters and its name. */
static hr_status run_kernel(void *payload, const atomic_bool *stop) {
    hri_ptx_launch *launch = payload;
    launch->stop = stop;
    return stop ? hri_ptx_run(launch) : HR_OK;
}

void hri_cpu_describe_launch(const hri_operation *operation, hri_ptx_array *arrays,
                             hri_ptx_launch *launch) {
    const hri_kernel_command *kernel = &operation->kernel;
    for (size_t i = 0; i < operation->range_count; i++) {
        const hri_range range = hri_range_at(operation, i);
        arrays[i] = (hri_ptx_array){range.begin,        range.end,        range.parameter,
                                    range.is_read_only, range.is_written, range.may_race};
    }
    *launch = (hri_ptx_launch){
        .kernel = hri_cpu_kernel(kernel->function),
        .name = kernel->name,
        .dynamic_shared_size = kernel->shmem_size,
        .is_cooperative = kernel->is_cooperative,
        .parameters = kernel->parameters,
        .arrays = arrays,
        .array_count = operation->range_count,
        .is_opaque = operation->is_opaque,
        .limits = hri_cpu_limits,
        .locate = hri_cpu_residence,
        .find_texture = hri_cpu_find_texture,
        .is_checked = operation->is_checked,
        .seed = hri_cpu_seed,
    };
    memcpy(launch->grid, kernel->grid, sizeof launch->grid);
    memcpy(launch->cluster, kernel->cluster, sizeof launch->cluster);
    memcpy(launch->block, kernel->block, sizeof launch->block);
}

static void copy(const hri_copy_command *copy) {
    const size_t *to = copy->target_pitches, *from = copy->source_pitches;
    for (size_t slice = 0; slice < copy->slices; slice++)
        for (size_t row = 0; row < copy->rows; row++)
            memcpy((char *)copy->target + slice * to[1] + row * to[0],
                   (const char *)copy->source + slice * from[1] + row * from[0], copy->width);
}

static void fill(char *target, size_t count, uint32_t pattern, size_t width) {
    const size_t size = count * width;
    memcpy(target, &pattern, width);
    for (size_t done = width; done < size; done *= 2)
        memcpy(target + done, target, done < size - done ? done : size - done);
}

void hri_cpu_run_plain(const hri_operation *operation) {
    if (operation->kind == HR_NODE_HOST) operation->host.function(operation->host.data);
    if (operation->kind == HR_NODE_COPY) copy(&operation->copy);
    if (operation->kind == HR_NODE_FILL)
        fill(operation->fill.target, operation->fill.count, operation->fill.pattern,
             operation->fill.width);
}

/* These operations point at nothing of their caller's, so the task is a copy of the operation. */
static hr_status run_plain(void *payload, const atomic_bool *stop) {
    const hri_operation *operation = payload;
    if (operation->kind == HR_NODE_FREE) hri_cpu_free(operation->free.address);
    if (stop) hri_cpu_run_plain(operation);
    return HR_OK;
}

static bool writes(hri_cpu_task_fn *run, const void *payload, uintptr_t address) {
    const hri_ptx_launch *launch = payload;
    for (size_t i = 0; run == run_kernel && i < launch->array_count; i++)
        if (launch->arrays[i].is_written && launch->arrays[i].begin <= address &&
            address < launch->arrays[i].end)
            return true;
    const hri_operation *plain = payload;
    if (run != run_plain) return false;
    if (plain->kind == HR_NODE_COPY)
        return address - (uintptr_t)plain->copy.target < plain->copy.width;
    return plain->kind == HR_NODE_FILL &&
           address - (uintptr_t)plain->fill.target < plain->fill.count * plain->fill.width;
}

/* The host may yet write any memory but the device's own. */
static bool holds_up_writer(const hri_ptx_launch *launch, uintptr_t address) {
    int index;
    return hri_cpu_memory_slots.locate((void *)address, &index) == HR_MEMORY_DEVICE &&
           HRI_LOCKED(&hri_cpu_lock, hri_cpu_holds_up(launch, writes, address));
}

static hr_status push_kernel(hri_cpu_queue *queue, const hri_operation *operation) {
    enum { PARAMETER_ALIGNMENT = 16 };
    const hri_kernel_command *kernel = &operation->kernel;
    const size_t name_size = strlen(kernel->name) + 1;
    size_t head_size = sizeof(hri_ptx_launch) + operation->range_count * sizeof(hri_ptx_array);
    head_size += -head_size % PARAMETER_ALIGNMENT;
    void *payload;
    HRI_TRY(hri_cpu_queue_push(queue, run_kernel, head_size + kernel->parameters_size + name_size,
                               &payload));
    hri_ptx_launch *launch = payload;
    hri_ptx_array *arrays = (hri_ptx_array *)(launch + 1);
    char *parameters = (char *)payload + head_size;
    hri_cpu_describe_launch(operation, arrays, launch);
    launch->holds_up_writer = holds_up_writer;
    launch->name = memcpy(parameters + kernel->parameters_size, kernel->name, name_size);
    launch->parameters = memcpy(parameters, kernel->parameters, kernel->parameters_size);
    return HR_OK;
}

static hr_status submit_locked(void *stream, const hri_operation *operation) {
    hri_cpu_queue *queue;
    void *payload;
    bool is_taken;
    HRI_TRY(hri_cpu_queue_of(stream, &queue));
    HRI_TRY(hri_cpu_capture_command(stream, operation, &is_taken));
    if (is_taken) return HR_OK;
    switch (operation->kind) {
    case HR_NODE_EMPTY: return HR_OK;
    case HR_NODE_KERNEL: return push_kernel(queue, operation);
    case HR_NODE_RECORD: return hri_cpu_event_record(operation->event, queue);
    case HR_NODE_WAIT: return hri_cpu_event_hold_up(operation->event, queue);
    case HR_NODE_ALLOCATE:
        return hri_cpu_allocate(operation->allocate.pool, HR_MEMORY_DEVICE,
                                operation->allocate.size, operation->allocate.address);
    case HRI_PREFETCH:
        if (operation->prefetch.location.kind)
            hri_cpu_note_prefetch(operation->prefetch.address, operation->prefetch.location);
        return HR_OK;
    case HR_NODE_HOST:
    case HR_NODE_COPY:
    case HR_NODE_FILL:
    case HR_NODE_FREE:
        HRI_TRY(hri_cpu_queue_push(queue, run_plain, sizeof *operation, &payload));
        *(hri_operation *)payload = *operation;
        return HR_OK;
    default: return hri_fail(HR_ERROR_INVALID, "a stream takes no such work");
    }
}

hr_status hri_cpu_submit(void *device, void *stream, const hri_operation *operation) {
    (void)device;
    return HRI_CPU_LOCKED(submit_locked(stream, operation));
}
