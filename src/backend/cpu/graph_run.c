/* Launching a program. It is one task of the stream's queue, unless it has events: those are the
 * queue's to record and to wait for, so the nodes between them are a task each. */
#include <alloca.h>

#include "backend/cpu/event.h"
#include "backend/cpu/graph_program.h"

/* What a kernel passes to cudaGraphLaunch, what it gets back, and CUDA's limits. */
#define TAIL_LAUNCH (UINT64_C(1) << 56)
#define FIRE_AND_FORGET (UINT64_C(2) << 56)
#define AS_SIBLING (UINT64_C(3) << 56)

/* cudaGetCurrentGraphExec asks with no graph and no stream, and passes the answer back. */
enum { CURRENT_GRAPH = 2 };
enum { INVALID_VALUE = 1, MOST_FORKS = 120, MOST_TAILS = 255 };

/* One launch. Counted. */
typedef struct run {
    hri_object object;
    hri_cpu_program *program;
    hri_handles launched[2]; /* programs that its kernels have forked, and its tails */
    _Atomic uint32_t conditions[];
} run;

typedef struct task {
    run *run;
    size_t first, count;
    bool is_last;
} task;

static void release_all(hri_handles *programs) {
    for (size_t i = 0; i < programs->count; i++)
        hri_release(programs->items[i]);
    free((void *)programs->items);
}

static void free_run(void *data) {
    run *self = data;
    hri_release(self->program);
    release_all(&self->launched[0]);
    release_all(&self->launched[1]);
    free(self);
}

static hr_status begin_run(hri_cpu_program *program, run **begun) {
    run *self = hri_alloc(1, sizeof *self + program->conditions.count * sizeof(uint32_t));
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(self, free_run);
    self->program = hri_retain(program);
    for (size_t i = 0; i < program->conditions.count; i++)
        atomic_init(&self->conditions[i], program->conditions.items[i]);
    *begun = self;
    return HR_OK;
}

static hr_status set_condition(void *context, uint64_t handle, uint32_t value) {
    run *self = context;
    if (handle >> HRI_CPU_CONDITION_BITS != self->program->number ||
        (uint32_t)handle >= self->program->conditions.count)
        return hri_fail(HR_ERROR_DEVICE,
                        "cudaGraphSetConditional got %#lx, which is no condition of this graph",
                        handle);
    self->conditions[(uint32_t)handle] = value;
    return HR_OK;
}

static hr_status note_launch(run *self, uint64_t handle, uint64_t stream, uint32_t *result) {
    const bool is_tail = stream == TAIL_LAUNCH;
    hri_handles *list = &self->launched[is_tail];
    HRI_TRY(HRI_RESERVE(list, list->count + 1));
    const bool is_allowed = (is_tail || stream == FIRE_AND_FORGET || stream == AS_SIBLING) &&
                            list->count < (is_tail ? MOST_TAILS : MOST_FORKS);
    const bool is_self = handle == CURRENT_GRAPH && is_tail && self->program->is_for_device;
    hri_cpu_program *program = !is_allowed ? NULL
                               : is_self   ? hri_retain(self->program)
                                           : hri_cpu_program_for_kernel(handle);
    if (program)
        list->items[list->count++] = program;
    else
        *result = INVALID_VALUE;
    return HR_OK;
}

static hr_status launch_graph(void *context, uint64_t handle, uint64_t stream, uint32_t *result) {
    if (handle || stream) return HRI_CPU_LOCKED(note_launch(context, handle, stream, result));
    *result = ((run *)context)->program->is_for_device ? CURRENT_GRAPH : 0;
    return HR_OK;
}

static hr_status run_kernel(run *self, const hri_operation *operation, const atomic_bool *stop) {
    hri_ptx_launch launch;
    hri_cpu_describe_launch(operation, alloca((operation->range_count + 1) * sizeof(hri_ptx_array)),
                            &launch);
    launch.stop = stop;
    launch.set_condition = set_condition;
    launch.launch_graph = launch_graph;
    launch.graph_context = self;
    return hri_ptx_run(&launch);
}

static void run_fill(const hri_operation *step) {
    hri_operation row = *step;
    for (size_t i = 0; i < step->fill.rows; i++) {
        row.fill.target = (char *)step->fill.target + i * step->fill.pitch;
        hri_cpu_run_plain(&row);
    }
}

static hr_status run_item(run *self, const hri_cpu_item *item, const atomic_bool *stop);

static hr_status run_items(run *self, size_t first, size_t count, const atomic_bool *stop) {
    const hri_cpu_item *items = self->program->items.items;
    for (size_t at = first; !*stop; at = items[at].next, count--) {
        if (at == HRI_CPU_END || !count) return HR_OK;
        if (!items[at].is_disabled) HRI_TRY(run_item(self, &items[at], stop));
    }
    return HR_ERROR_INTERRUPTED;
}

static hr_status run_body(run *self, const hri_cpu_item *item, size_t index,
                          const atomic_bool *stop) {
    if (index >= item->step->body_count) return HR_OK;
    return run_items(self, self->program->starts.items[item->bodies + index], SIZE_MAX, stop);
}

static hr_status run_item(run *self, const hri_cpu_item *item, const atomic_bool *stop) {
    const hri_operation *step = item->step;
    const _Atomic uint32_t *condition = &self->conditions[(uint32_t)step->condition];
    switch (step->kind) {
    case HR_NODE_KERNEL: return run_kernel(self, step, stop);
    case HR_NODE_COPY:
    case HR_NODE_HOST: hri_cpu_run_plain(step); return HR_OK;
    case HR_NODE_FILL: run_fill(step); return HR_OK;
    case HR_NODE_CHILD: return run_body(self, item, 0, stop);
    case HR_NODE_IF:
    case HR_NODE_IF_ELSE: return run_body(self, item, *condition == 0, stop);
    case HR_NODE_SWITCH: return run_body(self, item, *condition, stop);
    case HR_NODE_WHILE:
        while (*condition)
            HRI_TRY(run_body(self, item, 0, stop));
        return HR_OK;
    default: return HR_OK;
    }
}

/* Moves what a run has launched to a stack, with its forks on top of its tails. */
static hr_status stack_launches(run *self, hri_handles *stack) {
    for (int is_tail = 1; is_tail >= 0; is_tail--)
        for (hri_handles *list = &self->launched[is_tail]; list->count; list->count--)
            HRI_TRY(HRI_PUSH(stack, list->items[list->count - 1]));
    return HR_OK;
}

static hr_status run_launched(run *first, const atomic_bool *stop) {
    hri_handles stack = {0};
    hr_status status = stack_launches(first, &stack);
    while (status == HR_OK && stack.count) {
        hri_cpu_program *program = stack.items[--stack.count];
        run *self = NULL;
        status = begin_run(program, &self);
        if (status == HR_OK) status = run_items(self, program->starts.items[0], SIZE_MAX, stop);
        if (status == HR_OK) status = stack_launches(self, &stack);
        hri_release(self);
        hri_release(program);
    }
    release_all(&stack);
    return status;
}

static hr_status run_task(void *payload, const atomic_bool *stop) {
    const task *self = payload;
    hr_status status = stop ? run_items(self->run, self->first, self->count, stop) : HR_OK;
    if (stop && status == HR_OK && self->is_last) status = run_launched(self->run, stop);
    hri_release(self->run);
    return status;
}

static hr_status push_task(hri_cpu_queue *queue, task pushed) {
    void *payload;
    if (!pushed.count && !pushed.is_last) return HR_OK;
    HRI_TRY(hri_cpu_queue_push(queue, run_task, sizeof pushed, &payload));
    *(task *)payload = pushed;
    hri_retain(pushed.run);
    return HR_OK;
}

static hr_status push_items(hri_cpu_queue *queue, run *self, size_t first, bool is_outermost) {
    const hri_cpu_program *program = self->program;
    task pending = {self, first, .count = program->has_events ? 0 : SIZE_MAX};
    for (size_t at = first; at != HRI_CPU_END && program->has_events;) {
        const hri_cpu_item *item = &program->items.items[at];
        const hr_node_kind kind = item->step->kind;
        at = item->next;
        if (kind != HR_NODE_RECORD && kind != HR_NODE_WAIT && kind != HR_NODE_CHILD) {
            pending.count++;
            continue;
        }
        HRI_TRY(push_task(queue, pending));
        pending = (task){self, at, .count = 0};
        void *event = item->step->event;
        HRI_TRY(kind == HR_NODE_RECORD ? hri_cpu_event_record(event, queue)
                : kind == HR_NODE_WAIT
                    ? hri_cpu_event_hold_up(event, queue)
                    : push_items(queue, self, program->starts.items[item->bodies], false));
    }
    pending.is_last = is_outermost;
    return push_task(queue, pending);
}

static hr_status launch_locked(hri_cpu_executable *executable, void *stream) {
    hri_cpu_queue *queue;
    hri_cpu_point end;
    run *self;
    HRI_TRY(hri_cpu_queue_of(stream, &queue));
    HRI_TRY(hri_cpu_queue_push_wait(queue, executable->last_launch));
    HRI_TRY(begin_run(executable->program, &self));
    executable->is_uploaded = true;
    const hr_status status = push_items(queue, self, self->program->starts.items[0], true);
    hri_release(self);
    HRI_TRY(status);
    HRI_TRY(hri_cpu_queue_end(queue, &end));
    hri_retain(end.queue);
    hri_release(executable->last_launch.queue);
    executable->last_launch = end;
    return HR_OK;
}

hr_status hri_cpu_launch(void *device, void *executable, void *stream) {
    (void)device;
    return HRI_CPU_LOCKED(launch_locked(executable, stream));
}
