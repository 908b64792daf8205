#include "core/tune/trial.h"

#include <headrace/copy.h>
#include <headrace/resource.h>

static bool holds_address(const char *bytes, size_t size) {
    uintptr_t word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word && hri_locate((void *)word).memory != HR_MEMORY_PAGEABLE) return true;
    }
    return false;
}

/* Whether a parameter can lead the kernel to write memory that is no array of the call. */
static bool may_write_unseen(const hri_command *command, uint32_t index, const hr_arg *arg) {
    const hri_signature *signature = command->function->signature;
    const hri_parameter *parameter = &signature->parameters[index];
    const char *bytes = (char *)command->op.kernel.parameters + command->function->offsets[index];
    const bool follows = !signature->is_traced || signature->follows_addresses;
    if (arg->kind == HR_ARG_TENSOR_MAP) return false;
    if (arg->kind == HR_ARG_TENSOR || arg->kind == HR_ARG_BUFFER) {
        const hr_dtype dtype = parameter->dtype.bits || arg->kind == HR_ARG_BUFFER
                                   ? parameter->dtype
                                   : arg->as.tensor->dtype;
        const bool may_be_table =
            dtype.bits == 64 ? dtype.code != HR_FLOAT : !parameter->element_size;
        return follows && (parameter->element_may_point || (signature->is_traced && may_be_table));
    }
    if (parameter->kind != HRI_PARAMETER_POINTER)
        return (follows || parameter->kind != HRI_PARAMETER_SCALAR) &&
               holds_address(bytes, parameter->size);
    return *(void *const *)(const void *)bytes &&
           (hri_is_written(parameter) || (follows && parameter->element_may_point));
}

static hr_status refuse_unseen(const hri_trial *trial, const hri_command *command) {
    const hri_function *function = command->function;
    const char *name = command->op.kernel.name;
    for (uint32_t i = 0; i < trial->given.count; i++) {
        const char *parameter = function->signature->parameters[i].name;
        if (may_write_unseen(command, i, &trial->given.items[i]))
            return hri_fail(HR_ERROR_INVALID,
                            "%s may write through an address in argument %u, `%s`, and that memory "
                            "cannot be copied for a trial; pass each array as an argument",
                            name, i + 1, parameter ? parameter : "");
    }
    for (size_t i = 0; i < function->variables.count; i++)
        if (function->variables.items[i].is_written)
            return hri_fail(HR_ERROR_INVALID,
                            "%s may write the variable `%s`, which cannot be copied for a trial; "
                            "pass an array in its place",
                            name,
                            i < function->signature->variables.count
                                ? function->signature->variables.items[i].lowered_name
                                : "");
    for (size_t i = command->operand_count - command->hidden_count;
         function->may_sample && i < command->operand_count; i++)
        if (command->operands[i].is_written)
            return hri_fail(HR_ERROR_INVALID,
                            "%s may write a surface, which cannot be copied for a trial; have it "
                            "write an array",
                            name);
    return HR_OK;
}

static hr_status note_arrays(void *data, const hri_command *command) {
    hri_trial *trial = data;
    const hr_status status = refuse_unseen(trial, command);
    trial->is_refused = status != HR_OK;
    HRI_TRY(status);
    for (size_t i = 0; i < command->operand_count - command->hidden_count; i++) {
        const hri_operand *operand = &command->operands[i];
        size_t at = 0;
        while (at < trial->arrays.count && trial->arrays.items[at].parameter != operand->parameter)
            at++;
        if (operand->begin == operand->end) continue;
        const hr_dtype declared =
            command->function->signature->parameters[operand->parameter].dtype;
        if (at == trial->arrays.count)
            HRI_TRY(HRI_PUSH(&trial->arrays,
                             (hri_trial_array){operand->parameter, operand->begin, operand->end,
                                               declared.bits || !operand->tensor
                                                   ? declared
                                                   : operand->tensor->dtype,
                                               .region = SIZE_MAX}));
        trial->arrays.items[at].is_written |= operand->is_written;
    }
    return HR_OK;
}

hr_status hri_trial_admit(hri_trial *trial, hr_kernel *kernel, const hr_launch_config *config) {
    HRI_REQUIRE(kernel);
    const hri_route route = {trial->stream->device, .keep = note_arrays, .data = trial};
    return hri_launch_command(&route, kernel, config, trial->given);
}

/* The trial's stream waits for the array once, and then nothing orders it. */
static hr_status take_over(hri_trial *trial, hri_trial_array *array, hr_arg *arg) {
    hr_extent extent = {.count = (int64_t)(array->end - array->begin)};
    if (hr_arg_array(arg)) HRI_TRY(hr_tensor_measure(arg->as.tensor, &extent));
    hri_operand operand = hr_arg_array(arg) ? hri_tensor_operand(arg->as.tensor, &extent, false)
                                            : hri_buffer_operand(arg->as.buffer, false);
    operand.ordering = HRI_ORDER_ALWAYS;
    HRI_TRY(hri_submit(trial->stream, &(hri_command){.operands = &operand, .operand_count = 1}));
    trial->bytes += (uint64_t)extent.count *
                    (uint64_t)(operand.tensor ? hri_element_bits(operand.tensor) : 8) / 8;
    if (!hr_arg_array(arg)) return HR_OK;
    array->tensor = *arg->as.tensor;
    array->tensor.producer_stream = NULL;
    array->tensor.flags |= HR_TENSOR_ORDERED;
    arg->as.tensor = &array->tensor;
    return HR_OK;
}

static hr_status move(hri_trial_array *array, const hri_trial_region *region, hr_arg *arg) {
    array->offset = region->offset + (array->begin - region->begin);
    if (arg->kind == HR_ARG_BUFFER) {
        HRI_TRY(
            hr_buffer_slice(region->copy, array->offset, array->end - array->begin, &array->slice));
        arg->as.buffer = array->slice;
        return HR_OK;
    }
    hr_tensor *tensor = &array->tensor;
    tensor->data =
        (char *)region->copy->address + array->offset + ((uintptr_t)tensor->data - array->begin);
    tensor->buffer = region->copy;
    tensor->memory = hr_buffer_memory(region->copy);
    tensor->device = hr_buffer_device(region->copy);
    tensor->flags &= HR_TENSOR_PADDED | HR_TENSOR_READ_ONLY;
    return HR_OK;
}

/* `arrays` are those that overlap in a chain, from the lowest. */
static hr_status add_region(hri_trial *trial, hri_trial_array *arrays, size_t count,
                            uintptr_t end) {
    enum { ALIGNMENT = 256 };
    hri_trial_region region = {arrays->begin, end, HRI_GUARD_SIZE + arrays->begin % ALIGNMENT,
                               NULL};
    const hr_memory_kind memory = hri_locate_range(region.begin, end).memory;
    hr_resource *resource = NULL;
    if (memory == HR_MEMORY_PINNED || memory == HR_MEMORY_MANAGED)
        HRI_TRY(hr_resource_default(trial->stream->device, memory, &resource));
    HRI_TRY(HRI_RESERVE(&trial->regions, trial->regions.count + 1));
    HRI_TRY(hr_buffer_allocate(trial->stream, region.offset + (end - region.begin) + HRI_GUARD_SIZE,
                               resource, &region.copy));
    trial->regions.items[trial->regions.count++] = region;
    for (size_t i = 0; i < count; i++) {
        arrays[i].region = trial->regions.count - 1;
        HRI_TRY(move(&arrays[i], &region, (hr_arg *)&trial->args.items[arrays[i].parameter]));
    }
    return hr_buffer_fill(trial->stream, region.copy, &(uint8_t){HRI_GUARD_BYTE}, 1);
}

static int by_address(const void *left, const void *right) {
    const uintptr_t a = ((const hri_trial_array *)left)->begin,
                    b = ((const hri_trial_array *)right)->begin;
    return (a > b) - (a < b);
}

hr_status hri_trial_begin(hri_trial *trial) {
    hr_arg *items = hri_alloc(trial->given.count, sizeof *items);
    if (!items) return HR_ERROR_OUT_OF_MEMORY;
    trial->args = hr_args_make(items, trial->given.count);
    for (size_t i = 0; i < trial->given.count; i++)
        items[i] = trial->given.items[i];
    hri_trial_array *arrays = trial->arrays.items;
    const size_t count = trial->arrays.count;
    if (count) qsort(arrays, count, sizeof *arrays, by_address);
    for (size_t first = 0, next = 0; first < count; first = next) {
        uintptr_t end = arrays[first].end;
        bool is_written = false;
        for (; next < count && arrays[next].begin < end; next++) {
            HRI_TRY(take_over(trial, &arrays[next], &items[arrays[next].parameter]));
            is_written |= arrays[next].is_written;
            if (arrays[next].end > end) end = arrays[next].end;
        }
        if (is_written) HRI_TRY(add_region(trial, &arrays[first], next - first, end));
    }
    return HR_OK;
}

hr_status hri_trial_reset(const hri_trial *trial) {
    for (size_t i = 0; i < trial->regions.count; i++) {
        const hri_trial_region *region = &trial->regions.items[i];
        const int64_t size = (int64_t)(region->end - region->begin);
        hr_tensor source, target;
        HRI_TRY(
            hr_tensor_init(&source, (void *)region->begin, HR_DTYPE(HR_UINT, 8), 1, &size, NULL));
        HRI_TRY(hr_tensor_from_buffer(&target, region->copy, source.dtype, 1, &size, NULL));
        target.data = (char *)target.data + region->offset;
        source.flags |= HR_TENSOR_ORDERED;
        HRI_TRY(hr_tensor_copy(trial->stream, &target, &source));
    }
    return HR_OK;
}

static void release_all(void *data) {
    const hri_trial *trial = data;
    /* After an interrupt, queued work may still read the caller's arrays. */
    if (trial->args.items)
        trial->stream->device->backend.stream->abandon(trial->stream->device->handle,
                                                       trial->stream->native);
    for (size_t i = 0; i < trial->arrays.count; i++)
        hr_buffer_release(trial->arrays.items[i].slice);
    for (size_t i = 0; i < trial->regions.count; i++)
        hr_buffer_release(trial->regions.items[i].copy);
}

void hri_trial_free(hri_trial *trial) {
    hri_keeping_message(release_all, trial);
    free(trial->arrays.items);
    free(trial->regions.items);
    free((void *)trial->args.items);
}
