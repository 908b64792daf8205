/* Making executables, and changing them. */
#include "backend/cpu/graph_program.h"

#include <string.h>

static hri_handles device_executables;

static void free_program(void *self) {
    hri_cpu_program *program = self;
    free(program->items.items);
    free(program->starts.items);
    free(program->conditions.items);
    free(program);
}

/* Of the nodes that are ready, the one added last runs first, so that a missing edge shows. */
static hr_status put_in_order(hri_cpu_program *program, const hri_cpu_graph *graph, size_t *link,
                              hri_handles *ready) {
    for (hri_cpu_node *each = graph->first; each; each = each->next) {
        each->waiting = each->neighbours[0].count;
        if (!each->waiting) HRI_TRY(HRI_PUSH(ready, each));
    }
    while (ready->count) {
        const hri_cpu_node *node = ready->items[--ready->count];
        *link = node->index;
        link = &program->items.items[node->index].next;
        for (size_t i = 0; i < node->neighbours[1].count; i++) {
            hri_cpu_node *later = node->neighbours[1].items[i];
            if (--later->waiting == 0) HRI_TRY(HRI_PUSH(ready, later));
        }
    }
    *link = HRI_CPU_END;
    return HR_OK;
}

static hr_status lay_out(hri_cpu_program *program, const hri_cpu_graph *graph, size_t start,
                         hri_handles *ready) {
    for (hri_cpu_node *each = graph->first; each; each = each->next) {
        const size_t bodies = program->starts.count;
        each->index = program->items.count;
        program->has_events |=
            each->step->kind == HR_NODE_RECORD || each->step->kind == HR_NODE_WAIT;
        HRI_TRY(HRI_PUSH(&program->items, (hri_cpu_item){each->step, .bodies = bodies}));
        HRI_TRY(HRI_RESERVE(&program->starts, bodies + each->bodies.count));
        program->starts.count += each->bodies.count;
        for (size_t i = 0; i < each->bodies.count; i++)
            HRI_TRY(lay_out(program, each->bodies.items[i], bodies + i, ready));
    }
    return put_in_order(program, graph, &program->starts.items[start], ready);
}

#define COPY(to, from)                                                    \
    (HRI_RESERVE(to, (from)->count + 1) != HR_OK ? HR_ERROR_OUT_OF_MEMORY \
     : ((to)->count = (from)->count) == 0                                 \
         ? HR_OK                                                          \
         : (memcpy((to)->items, (from)->items, (from)->count * sizeof *(to)->items), HR_OK))

static hr_status fill_from_graph(hri_cpu_program *program, const hri_cpu_graph *graph) {
    hri_handles ready = {0};
    program->number = graph->number;
    HRI_TRY(COPY(&program->conditions, &graph->conditions));
    HRI_TRY(HRI_PUSH(&program->starts, HRI_CPU_END));
    const hr_status status = lay_out(program, graph, 0, &ready);
    free((void *)ready.items);
    return status;
}

static hr_status fill_from_program(hri_cpu_program *program, const hri_cpu_program *model) {
    program->number = model->number;
    program->has_events = model->has_events;
    HRI_TRY(COPY(&program->conditions, &model->conditions));
    HRI_TRY(COPY(&program->starts, &model->starts));
    return COPY(&program->items, &model->items);
}

static hri_cpu_program *new_program(void) {
    hri_cpu_program *program = HRI_NEW(hri_cpu_program);
    if (program) hri_object_init(program, free_program);
    return program;
}

static hr_status keep_if_filled(hri_cpu_program *program, hr_status status,
                                hri_cpu_program **made) {
    if (status == HR_OK)
        *made = program;
    else
        hri_release(program);
    return status;
}

static hr_status make(const hri_cpu_graph *graph, hri_cpu_program **made) {
    hri_cpu_program *program = new_program();
    if (!program) return HR_ERROR_OUT_OF_MEMORY;
    return keep_if_filled(program, fill_from_graph(program, graph), made);
}

static hr_status make_copy(const hri_cpu_program *model, hri_cpu_program **made) {
    hri_cpu_program *program = new_program();
    if (!program) return HR_ERROR_OUT_OF_MEMORY;
    return keep_if_filled(program, fill_from_program(program, model), made);
}

hr_status hri_cpu_instantiate(void *device, void *graph, unsigned flags, void **executable,
                              void **culprit) {
    (void)culprit;
    hri_cpu_executable *self = HRI_NEW(hri_cpu_executable);
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    hr_status status = make(graph, &self->program);
    if (status == HR_OK && (flags & HR_EXECUTABLE_DEVICE_LAUNCH)) {
        self->program->is_for_device = true;
        status = HRI_CPU_LOCKED(HRI_PUSH(&device_executables, self));
    }
    if (status == HR_OK)
        *executable = self;
    else
        hri_cpu_destroy_executable(device, self);
    return status;
}

void hri_cpu_destroy_executable(void *device, void *executable) {
    (void)device;
    hri_cpu_executable *self = executable;
    hri_take(&hri_cpu_lock);
    for (size_t i = 0; i < device_executables.count; i++)
        if (device_executables.items[i] == self)
            device_executables.items[i] = device_executables.items[--device_executables.count];
    hri_release(self->last_launch.queue);
    hri_drop(&hri_cpu_lock);
    hri_release(self->program);
    free(self);
}

hri_cpu_program *hri_cpu_program_for_kernel(uint64_t handle) {
    const hri_cpu_executable *self = (hri_cpu_executable *)(uintptr_t)handle;
    if (!hri_span_has(HRI_SPAN_OF(&device_executables), self) || !self->is_uploaded) return NULL;
    return hri_retain(self->program);
}

hr_status hri_cpu_upload(void *device, void *executable, void *stream) {
    (void)device, (void)stream;
    return HRI_CPU_LOCKED((((hri_cpu_executable *)executable)->is_uploaded = true, HR_OK));
}

static hr_status replace(hri_cpu_executable *self, hri_cpu_program *program) {
    for (size_t i = 0; i < program->items.count; i++)
        program->items.items[i].is_disabled = self->program->items.items[i].is_disabled;
    program->is_for_device = self->program->is_for_device;
    hri_release(self->program);
    self->program = program;
    return HR_OK;
}

hr_status hri_cpu_update(void *device, void *executable, void *graph, void **culprit) {
    (void)device, (void)culprit;
    hri_cpu_program *program;
    HRI_TRY(make(graph, &program));
    return HRI_CPU_LOCKED(replace(executable, program));
}

/* A launch that is queued keeps the program as it was. */
static hr_status open_item(hri_cpu_executable *self, size_t index, hri_cpu_item **item) {
    if (hri_is_shared(self->program)) {
        hri_cpu_program *copy;
        HRI_TRY(make_copy(self->program, &copy));
        replace(self, copy);
    }
    *item = &self->program->items.items[index];
    return HR_OK;
}

static hr_status set_step(hri_cpu_executable *self, size_t index, const hri_operation *step,
                          const hri_cpu_program *child) {
    hri_cpu_item *item;
    HRI_TRY(open_item(self, index, &item));
    item->step = step;
    for (size_t i = 0; child && i < child->items.count; i++)
        item[i + 1].step = child->items.items[i].step;
    return HR_OK;
}

hr_status hri_cpu_update_node(void *device, void *executable, hri_node_place place,
                              const hri_operation *step) {
    (void)device;
    hri_cpu_program *child = NULL;
    if (step->kind == HR_NODE_CHILD) HRI_TRY(make(step->child, &child));
    const hr_status status = HRI_CPU_LOCKED(set_step(executable, place.index, step, child));
    hri_release(child);
    return status;
}

static hr_status set_enabled(hri_cpu_executable *self, size_t index, bool is_enabled) {
    hri_cpu_item *item;
    HRI_TRY(open_item(self, index, &item));
    item->is_disabled = !is_enabled;
    return HR_OK;
}

hr_status hri_cpu_enable(void *device, void *executable, hri_node_place place, bool is_enabled) {
    (void)device;
    return HRI_CPU_LOCKED(set_enabled(executable, place.index, is_enabled));
}
