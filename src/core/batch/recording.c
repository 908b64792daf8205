#include "core/batch/recording.h"

static size_t aligned(size_t size) {
    return (size + 15) & ~(size_t)15;
}

static uintptr_t identity_of(const hri_step *step) {
    const hri_kernel_command *kernel = &step->op.kernel;
    if (step->op.kind != HR_NODE_KERNEL) return (uintptr_t)step->op.kind;
    return (uintptr_t)kernel->function + kernel->is_programmatic;
}

static void point(hri_step *step, char *data) {
    hri_operation *op = &step->op;
    op->ranges = NULL;
    if (op->kind != HR_NODE_KERNEL) return;
    op->kernel.parameters = data + step->offset;
    op->ranges = data + step->offset + aligned(op->kernel.parameters_size);
    op->kernel.name = (const char *)op->ranges + op->range_count * sizeof(hri_range);
}

HRI_HOT hr_status hri_recording_add(hri_recording *self, const hri_operation *op, void *code,
                                    bool needs_ranges) {
    const bool is_kernel = op->kind == HR_NODE_KERNEL;
    const uint32_t ranges = is_kernel && needs_ranges ? op->range_count : 0;
    const size_t name_size = is_kernel ? strlen(op->kernel.name) + 1 : 0;
    const size_t size =
        is_kernel
            ? aligned(aligned(op->kernel.parameters_size) + ranges * sizeof(hri_range) + name_size)
            : 0;
    HRI_TRY(HRI_RESERVE(&self->steps, self->steps.count + 1));
    HRI_TRY(HRI_RESERVE(&self->data, self->data.count + size + 1));
    hri_step *step = &self->steps.items[self->steps.count++];
    *step = (hri_step){*op, code, self->data.count, size};
    step->op.range_count = ranges;
    step->op.range_size = sizeof(hri_range);
    self->data.count += size;
    self->hash = (self->hash ^ identity_of(step)) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    if (!is_kernel) return HR_OK;
    point(step, self->data.items);
    memset(step->op.kernel.parameters, 0, size);
    memcpy(step->op.kernel.parameters, op->kernel.parameters, op->kernel.parameters_size);
    for (size_t i = 0; step->op.ranges && i < ranges; i++)
        ((hri_range *)step->op.ranges)[i] = hri_range_at(op, i);
    memcpy((char *)step->op.kernel.name, op->kernel.name, name_size);
    return HR_OK;
}

void hri_recording_close(hri_recording *self) {
    for (size_t i = 0; i < self->steps.count; i++)
        point(&self->steps.items[i], self->data.items);
}

void hri_recording_free(hri_recording *self) {
    free(self->steps.items);
    free(self->data.items);
    *self = (hri_recording){0};
}

bool hri_recordings_match(const hri_recording *a, const hri_recording *b) {
    bool is_same = a->hash == b->hash && a->steps.count == b->steps.count;
    for (size_t i = 0; is_same && i < a->steps.count; i++)
        is_same = identity_of(&a->steps.items[i]) == identity_of(&b->steps.items[i]) &&
                  a->steps.items[i].size == b->steps.items[i].size;
    return is_same;
}

static bool are_equal(const hri_operation *a, const hri_operation *b, size_t size) {
    if (a->kind == HR_NODE_COPY)
        return a->copy.target == b->copy.target && a->copy.source == b->copy.source &&
               a->copy.width == b->copy.width;
    if (a->kind == HR_NODE_FILL)
        return a->fill.target == b->fill.target && a->fill.count == b->fill.count &&
               a->fill.pattern == b->fill.pattern && a->fill.width == b->fill.width;
    const hri_kernel_command *x = &a->kernel, *y = &b->kernel;
    return !memcmp(x->grid, y->grid, sizeof x->grid) &&
           !memcmp(x->block, y->block, sizeof x->block) && x->shmem_size == y->shmem_size &&
           a->is_checked == b->is_checked && a->is_opaque == b->is_opaque &&
           !memcmp(x->parameters, y->parameters, size);
}

HRI_HOT bool hri_recording_take_step(hri_recording *self, const hri_recording *from, size_t index) {
    hri_step *own = &self->steps.items[index];
    const hri_step *other = &from->steps.items[index];
    if (are_equal(&own->op, &other->op, own->size)) return false;
    own->op = other->op;
    memcpy(self->data.items + own->offset, from->data.items + other->offset, own->size);
    point(own, self->data.items);
    return true;
}
