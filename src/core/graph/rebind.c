/* Moving every use of one array to another. */
#include "base/dtype.h"
#include "compile/bounds.h"
#include "core/graph/executable.h"
#include "core/kernel/module.h"
#include <stdlib.h>

typedef struct array {
    const hr_tensor *tensor;
    hr_extent extent;
    hri_place place;
} array;

typedef struct rebinding {
    array before, after;
    uintptr_t shift;
    bool is_used, is_written;
    const hri_entry *rivals[2]; /* that use the new array already: any, and one that writes it */
} rebinding;

static bool overlaps(const array *self, const hri_operand *operand) {
    const hr_extent range = {.begin = operand->begin, .end = operand->end};
    return hri_tensors_overlap(self->tensor, &self->extent, operand->tensor, &range);
}

/* Whether each byte of an operand that overlaps the array is one of its own, as far as is plain. */
static bool contains(const array *self, const hri_operand *operand) {
    const hr_extent *whole = &self->extent;
    const int64_t bits = whole->count * hri_element_bits(self->tensor);
    hr_extent part;
    if (operand->begin < whole->begin || operand->end > whole->end) return false;
    bool is_dense = (uintptr_t)(bits + 7) / 8 == whole->end - whole->begin;
    for (int axis = 0; axis < self->tensor->rank; axis++)
        is_dense &= self->tensor->strides[axis] != 0 || self->tensor->shape[axis] == 1;
    return is_dense || (operand->begin == whole->begin && operand->end == whole->end &&
                        operand->tensor && hr_tensor_measure(operand->tensor, &part) == HR_OK &&
                        part.count * hri_element_bits(operand->tensor) == bits);
}

static void shift(const rebinding *self, void *pointer) {
    uintptr_t address;
    memcpy(&address, pointer, sizeof address);
    address += self->shift;
    memcpy(pointer, &address, sizeof address);
}

static hr_status move_operand(const rebinding *self, hri_work *work, size_t index) {
    hri_command *command = &work->command;
    hri_operand *operand = &work->operands[index];
    size_t alignment = 1;
    if (work->command.op.kind == HR_NODE_KERNEL) {
        const hri_parameter *parameter =
            &command->function->signature->parameters[operand->parameter];
        char *bytes =
            (char *)command->op.kernel.parameters + command->function->offsets[operand->parameter];
        const bool is_map = hri_takes_tensor_map(parameter);
        if (!is_map)
            shift(self, bytes + (parameter->span ? parameter->span->pointer_offset : 0));
        else if (self->shift % 16 == 0)
            HRI_TRY(HRI_CALL(command->function->device, descriptor->move_map, bytes,
                             (void *)(operand->begin + self->shift)));
        if (command->function->bounded) {
            hri_bounds *bounds = (hri_bounds *)((char *)command->op.kernel.parameters +
                                                command->function->bounds_offset);
            shift(self, &bounds->arrays[operand->parameter].begin);
            shift(self, &bounds->arrays[operand->parameter].end);
        }
        if (parameter->element_alignment) alignment = parameter->element_alignment;
        if (is_map) alignment = 16;
    } else if (work->command.op.kind == HR_NODE_FILL) {
        shift(self, (void *)&command->op.fill.target);
        alignment = command->op.fill.width;
    } else {
        shift(self, index ? (void *)&command->op.copy.source : (void *)&command->op.copy.target);
    }
    if (self->shift % alignment)
        return hri_fail(HR_ERROR_INVALID, "needs the new array aligned as the old is, to %zu bytes",
                        alignment);
    operand->begin += self->shift;
    operand->end += self->shift;
    operand->is_read_only = self->after.tensor->flags & HR_TENSOR_READ_ONLY;
    if (operand->tensor) shift(self, (void *)&operand->tensor->data);
    hri_release(operand->buffer);
    operand->buffer = hri_retain(self->after.tensor->buffer);
    HRI_TRY(hri_work_set_producer(work, index, hri_producer_of(self->after.tensor)));
    if (!operand->is_written || !operand->is_read_only) return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "writes the array, and the new one is read-only");
}

/* Work that is not opaque hides only aliases, which are found again once it has moved. */
static hr_status copy_declared(const hri_work *work, hri_work **copy) {
    hri_command command = work->command;
    command.operand_count -= command.hidden_count;
    command.hidden_count = 0;
    HRI_TRY(hri_work_from_command(&command, copy));
    return hri_work_inherit_producers(*copy, work);
}

static hr_status add_moved(hri_change *change, size_t index, const hri_work *moved) {
    hri_work *whole;
    HRI_TRY(hri_work_with_aliases(&moved->command, &whole));
    hr_status status = hri_work_inherit_producers(whole, moved);
    if (status == HR_OK) status = hri_change_add(change, index, whole);
    hri_release(whole);
    return status;
}

/* Sets `moved` if the entry uses the old array. A refusal's message follows the node's name. */
static hr_status move_entry(rebinding *self, const hri_entry *entry, hri_work **moved) {
    const hri_work *work = entry->work;
    const int kind = work->command.op.kind;
    if (work->is_foreign
            ? kind != HR_NODE_EMPTY
            : work->command.op.is_opaque &&
                  (kind != HR_NODE_HOST || self->before.place.memory != HR_MEMORY_DEVICE))
        return hri_fail(HR_ERROR_INVALID, "is opaque, and could hide a use of the old array: %s",
                        work->is_foreign ? "another library added it"
                        : kind == HR_NODE_HOST
                            ? "the host can reach that memory"
                            : "it takes an integer address, a struct or an "
                              "array that may hold pointers, or its module has globals");
    for (size_t i = 0; i < work->command.op.range_count; i++) {
        const hri_operand *operand = &work->operands[i];
        if (!overlaps(&self->before, operand)) {
            if (!overlaps(&self->after, operand)) continue;
            self->rivals[0] = self->rivals[operand->is_written] = entry;
            continue;
        }
        if (kind > HR_NODE_FILL) return hri_fail(HR_ERROR_INVALID, "owns the old array");
        if (!contains(&self->before, operand))
            return hri_fail(HR_ERROR_INVALID, "uses memory that only partly matches the old array; "
                                              "rebind the whole array that both are part of");
        if (!*moved) HRI_TRY(copy_declared(work, moved));
        HRI_TRY(move_operand(self, *moved, i));
        self->is_used = true;
        self->is_written |= operand->is_written;
    }
    return HR_OK;
}

typedef struct entry_search {
    hri_search search;
    HRI_VECTOR(size_t) found;
    hr_status status;
} entry_search;

static bool note_entry(const hri_access *access, const hri_search *search) {
    entry_search *self = (entry_search *)search;
    if (self->status == HR_OK) self->status = HRI_PUSH(&self->found, (size_t)access->owner);
    return false;
}

static int compare_indices(const void *a, const void *b) {
    return (*(const size_t *)a > *(const size_t *)b) - (*(const size_t *)a < *(const size_t *)b);
}

/* Lists the entries near either array, in order, and some twice. If one is opaque, it lists all. */
static hr_status find_entries(const rebinding *self, hr_executable *executable,
                              entry_search *search) {
    const hri_outline *outline = &executable->outline;
    if (!executable->is_indexed) {
        hri_access_clear(executable->operands);
        executable->operands = NULL;
        executable->opaque_count = executable->host_count = 0;
        executable->is_indexed = true;
        for (size_t i = 0; i < outline->entries.count; i++)
            hri_executable_index(executable, i, outline->entries.items[i].work, true);
        if (!executable->is_indexed) return HR_ERROR_OUT_OF_MEMORY;
    }
    if (executable->opaque_count ||
        (executable->host_count && self->before.place.memory != HR_MEMORY_DEVICE)) {
        for (size_t i = 0; i < outline->entries.count; i++)
            HRI_TRY(HRI_PUSH(&search->found, i));
        return HR_OK;
    }
    for (const array *each = &self->before; each;
         each = each == &self->before ? &self->after : NULL) {
        const hri_footprint bytes = {.begin = each->extent.begin, .end = each->extent.end};
        search->search = (hri_search){&bytes, 0, note_entry, true};
        (void)hri_access_find(executable->operands, &search->search);
    }
    search->search.footprint = NULL;
    if (search->found.count)
        qsort(search->found.items, search->found.count, sizeof(size_t), compare_indices);
    return search->status;
}

static hr_status move_all(rebinding *self, const hri_outline *outline, const entry_search *search,
                          hri_change *change) {
    for (size_t at = 0; at < search->found.count; at++) {
        const size_t i = search->found.items[at];
        if (at && i == search->found.items[at - 1]) continue;
        const hri_entry *entry = &outline->entries.items[i];
        hri_work *moved = NULL;
        hr_status status = move_entry(self, entry, &moved);
        if (status != HR_OK)
            hri_set_error(0, "cannot rebind: %s %s", hri_name_entry(entry).text,
                          hr_error_message());
        else if (moved)
            status = add_moved(change, i, moved);
        hri_release(moved);
        HRI_TRY(status);
    }
    const hri_entry *rival = self->rivals[!self->is_written];
    if (!self->is_used)
        return hri_fail(HR_ERROR_INVALID, "cannot rebind: the graph does not use the old array");
    if (rival)
        return hri_fail(HR_ERROR_INVALID,
                        "cannot rebind: %s uses the new array already, and the graph's edges were "
                        "made for two arrays; to swap two, go through a third",
                        hri_name_entry(rival).text);
    return hri_change_send(change, SIZE_MAX);
}

static hr_status rebind(hr_executable *executable, rebinding *self) {
    hri_change *change;
    HRI_TRY(hri_change_begin(executable, &change));
    entry_search search = {0};
    hr_status status = find_entries(self, executable, &search);
    if (status == HR_OK) status = move_all(self, &executable->outline, &search, change);
    free(search.found.items);
    return hri_change_end(change, status);
}

static hr_status check_alike(const hr_device *device, const array *before, const array *after) {
    const hr_tensor *old = before->tensor, *new = after->tensor;
    if (!hri_dtype_equal(old->dtype, new->dtype) || hri_element_bits(old) != hri_element_bits(new))
        return hri_fail(HR_ERROR_TYPE, "cannot rebind an array of %s to one of %s",
                        hr_dtype_name(old->dtype).text, hr_dtype_name(new->dtype).text);
    bool is_alike = old->rank == new->rank;
    for (int axis = 0; is_alike && axis < old->rank; axis++)
        is_alike = old->shape[axis] == new->shape[axis] &&
                   (old->shape[axis] < 2 || old->strides[axis] == new->strides[axis]);
    if (!is_alike)
        return hri_fail(HR_ERROR_INVALID,
                        "cannot rebind shape %s and strides %s to shape %s and strides %s: the "
                        "layout must be the same",
                        hri_name_tuple(old->shape, old->rank).text,
                        hri_name_tuple(old->strides, old->rank).text,
                        hri_name_tuple(new->shape, new->rank).text,
                        hri_name_tuple(new->strides, new->rank).text);
    if (!before->extent.count ||
        (before->place.memory == after->place.memory && hri_can_reach(device, after->place)))
        return HR_OK;
    return hri_fail(HR_ERROR_INVALID, "cannot rebind %s to %s in a graph of %s",
                    hri_name_place(before->place).text, hri_name_place(after->place).text,
                    device->label);
}

static hr_status measure(const hr_tensor *tensor, array *self) {
    HRI_TRY(hr_tensor_measure(tensor, &self->extent));
    self->tensor = tensor;
    self->place = hri_tensor_place(tensor, &self->extent);
    return HR_OK;
}

hr_status hr_executable_rebind(hr_executable *executable, const hr_tensor *before,
                               const hr_tensor *after) {
    HRI_REQUIRE(executable);
    rebinding self = {0};
    HRI_TRY(measure(before, &self.before));
    HRI_TRY(measure(after, &self.after));
    HRI_TRY(check_alike(executable->device, &self.before, &self.after));
    self.shift = self.after.extent.begin - self.before.extent.begin;
    return self.before.extent.count ? HRI_GRAPH_LOCKED(rebind(executable, &self)) : HR_OK;
}
