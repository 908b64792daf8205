/* Launching with the check on, which runs a second build of the kernel. */
#include <stdarg.h>
#include <stdio.h>

#include "compile/bounds.h"
#include "core/buffer/buffer.h"
#include "core/kernel/module.h"
#include "core/order/hazards.h"

void hri_tell_gap(const hr_kernel *kernel, hri_function *function, const char *format, ...) {
    char reason[1024];
    va_list arguments;
    if (kernel->module->is_internal || atomic_exchange(&function->has_told_gap, true)) return;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fprintf(stderr, "headrace: kernel `%s` is not checked%s\n", kernel->name, reason);
}

static bool is_passing(hr_status status) {
    return status == HR_ERROR_OUT_OF_MEMORY || status == HR_ERROR_INTERRUPTED ||
           (status == HR_ERROR_DEVICE && strstr(hr_error_message(), HRI_CONTEXT_IS_LOST));
}

/* A part that cannot be built remembers why, so that each of its kernels need not try. */
static hr_status find_part(const hri_part *plain, hr_device *device, bool is_tight,
                           const hri_part **found) {
    hri_part *_Atomic *slot = &((hri_part *)plain)->checked[is_tight];
    *found = *slot;
    if (*found) return HR_OK;
    hri_part *part = HRI_NEW(hri_part), *first = NULL;
    if (!part) return HR_ERROR_OUT_OF_MEMORY;
    hr_status status = hri_recipe_for_check(plain->recipe, is_tight, &part->recipe);
    if (status == HR_OK) status = hri_build(part->recipe, device, true, &part->image);
    if (status != HR_OK && !is_passing(status)) {
        part->refusal = hri_copy_string(hr_error_message());
        status = part->refusal ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
    }
    if (status == HR_OK && atomic_compare_exchange_strong(slot, &first, part)) {
        *found = part;
        return HR_OK;
    }
    *found = first;
    hri_part_clear(part);
    free(part);
    return status;
}

static hr_status make_report(hr_device *device) {
    void *memory;
    hri_bounds_report *none = NULL;
    if (device->bounds_report) return HR_OK;
    HRI_TRY(HRI_CALL(device, memory->allocate, HR_MEMORY_PINNED, sizeof *none, &memory));
    memset(memory, 0, sizeof *none);
    if (!atomic_compare_exchange_strong(&device->bounds_report, &none, memory))
        device->backend.memory->free(device->handle, HR_MEMORY_PINNED, memory);
    return HR_OK;
}

static hr_status load(const hr_kernel *kernel, const hri_function *plain, bool is_tight,
                      hri_function **made) {
    hr_device *device = plain->device;
    const hri_part *part;
    hri_loaded_module *loaded;
    HRI_TRY(find_part(kernel->part, device, is_tight, &part));
    if (part->refusal) return hri_fail(HR_ERROR_UNSUPPORTED, "%s", part->refusal);
    HRI_TRY(hri_module_on(kernel->module, part, device, &loaded));
    HRI_TRY(hri_function_create(kernel, loaded, !device->is_cpu, made));
    /* A call means the same with the check on, whatever could be proven of this build. */
    hri_release((*made)->signature);
    (*made)->signature = hri_retain(plain->signature);
    (*made)->is_opaque = plain->is_opaque;
    if (device->is_cpu) return HR_OK;
    if (!(*made)->bounded)
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "its parameters are unknown, or leave no room for the bounds");
    HRI_TRY(make_report(device));
    return hri_label_of(loaded->image->log, &(*made)->legend);
}

static void tell_gaps(const hr_kernel *kernel, hri_function *checked) {
    const hri_image *image = checked->module->image;
    const char *lowered_name = NULL, *place = NULL;
    if (hri_module_resolve(image, hri_name_in_code(kernel), true, &(const hri_symbol *){NULL},
                           &lowered_name) == HR_OK)
        place = hri_bounds_gap(image, lowered_name);
    if (place)
        hri_tell_gap(kernel, checked,
                     " in full: the access or call%.*s is beyond the check, as is any pointer that "
                     "comes from memory or from a struct. The CPU device checks those",
                     (int)strcspn(place, "\n"), place);
}

/* The CPU device makes most of its checks without a second build. */
static hr_status find_checked(const hr_kernel *kernel, hri_function *plain, bool is_tight,
                              hri_function **found) {
    *found = plain->checked[is_tight];
    if (*found) return HR_OK;
    hri_function *made = NULL;
    const hr_status status = load(kernel, plain, is_tight, &made);
    if (status != HR_OK && made) hri_function_free(made);
    if (is_passing(status)) return status;
    if (status != HR_OK && !plain->device->is_cpu)
        hri_tell_gap(kernel, plain, " on the GPU: %s", hr_error_message());
    if (status != HR_OK) made = plain;
    if (atomic_compare_exchange_strong(&plain->checked[is_tight], found, made)) {
        *found = made;
        if (made->bounded) tell_gaps(kernel, made);
    } else if (made != plain) {
        hri_function_free(made);
    }
    return HR_OK;
}

/* The checks take registers, so a block or a cooperative grid may no longer fit. */
hr_status hri_choose_checked(const hr_kernel *kernel, const hr_launch_config *config,
                             hri_function **function) {
    hri_function *plain = *function;
    hri_kernel_command shape;
    if (kernel->module->is_internal) return HR_OK;
    for (int is_tight = 0; is_tight < 2; is_tight++) {
        HRI_TRY(find_checked(kernel, plain, is_tight, function));
        if (!config || *function == plain || hri_shape_launch(*function, config, &shape) == HR_OK ||
            hri_shape_launch(plain, config, &shape) != HR_OK)
            return HR_OK;
    }
    *function = plain;
    hri_tell_gap(kernel, plain,
                 " on the GPU: with the checks, a launch of this shape does not fit");
    return HR_OK;
}

/* A bare address is bounded by its allocation, if that is known. */
static void bound_address(const hr_kernel *kernel, hri_function *function, size_t index,
                          uintptr_t address, hri_bounds *bounds) {
    hri_allocation *found = address ? hri_addresses_find(address, address + 1) : NULL;
    if (!address) return;
    bounds->arrays[index].begin = found ? (uintptr_t)found->whole.address : 0;
    bounds->arrays[index].end =
        found ? bounds->arrays[index].begin + found->whole.size : INT64_MAX / 2;
    if (found)
        hri_release(&found->whole);
    else
        hri_tell_gap(kernel, function,
                     " in full: argument %zu is an address, which has no bounds; pass an array",
                     index + 1);
}

static uintptr_t pointer_in(const hri_command *command, size_t index) {
    const hri_function *function = command->function;
    const hri_span_layout *span = function->bounded->parameters[index].span;
    uintptr_t address;
    memcpy(&address,
           (char *)command->op.kernel.parameters + function->offsets[index] +
               (span ? span->pointer_offset : 0),
           sizeof address);
    return address;
}

void hri_add_checks(const hr_kernel *kernel, hri_command *command, hri_operand *operands) {
    hri_function *function = command->function;
    for (size_t i = 0; i < command->operand_count; i++)
        operands[i].may_race = operands[i].buffer && hri_has_races(operands[i].buffer->allocation);
    if (!function->bounded) return;
    hri_bounds *bounds =
        (hri_bounds *)((char *)command->op.kernel.parameters + function->bounds_offset);
    *bounds = (hri_bounds){function->device->bounds_report, function->legend->text,
                           function->label ? function->label->text : ""};
    const hri_operand *next = operands, *end = operands + command->operand_count;
    for (size_t i = 0; i < function->bounded->count; i++) {
        const hri_parameter_kind kind = function->bounded->parameters[i].kind;
        const hri_operand *own = next < end && next->parameter == i ? next++ : NULL;
        bounds->arrays[i].begin = own ? own->begin : 0;
        bounds->arrays[i].end = own ? own->end : 0;
        if (!own && (kind == HRI_PARAMETER_POINTER || kind == HRI_PARAMETER_SPAN))
            bound_address(kernel, function, i, pointer_in(command, i), bounds);
    }
}
