#include <alloca.h>

#include "base/dtype.h"
#include "core/buffer/buffer.h"
#include "core/kernel/pack.h"
#include "core/order/hidden.h"
#include "core/texture/texture.h"

enum { MOST_STACKED_VARIABLES = 64 };

static bool is_declared(const hri_command *command, uint32_t parameter) {
    for (size_t i = 0; i < command->operand_count - command->hidden_count; i++)
        if (command->operands[i].parameter == parameter) return true;
    return false;
}

/* A kernel may reach any byte of an allocation that it has an address in. */
static hr_status add_found(hri_hidden *hidden, hri_command *command, uint32_t index) {
    const hri_parameter *parameter = &command->function->signature->parameters[index];
    const char *bytes = (char *)command->op.kernel.parameters + command->function->offsets[index];
    uintptr_t word;
    for (size_t at = 0; at + sizeof word <= parameter->size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        hri_allocation *found = hri_addresses_find(word, word + 1);
        if (!found) continue;
        hri_operand operand = hri_buffer_operand(
            &found->whole, parameter->kind == HRI_PARAMETER_STRUCT || hri_is_written(parameter));
        if (parameter->element_is_volatile) operand.ordering = HRI_ORDER_VOLATILE;
        command->op.is_opaque = true;
        HRI_TRY(hri_hidden_add(hidden, command, operand));
    }
    return HR_OK;
}

/* A handle is looked for in each word of the parameters. A kernel that may load its handles from
 * memory is taken to use every texture and surface of its device. */
static hr_status add_textures(hri_hidden *hidden, hri_command *command) {
    const hri_function *function = command->function;
    const uint32_t before = command->hidden_count;
    bool may_load = function->variables.count;
    for (size_t i = 0; i < function->signature->count; i++) {
        const hri_parameter *parameter = &function->signature->parameters[i];
        const char *bytes = (char *)command->op.kernel.parameters + function->offsets[i];
        const bool is_array =
            parameter->kind == HRI_PARAMETER_POINTER || parameter->kind == HRI_PARAMETER_SPAN;
        may_load |= is_array && (!parameter->dtype.bits ||
                                 hri_dtype_equal(parameter->dtype, HR_DTYPE(HR_UINT, 64)));
        uint64_t word;
        for (size_t at = 0; !is_array && at + sizeof word <= parameter->size; at += sizeof word) {
            memcpy(&word, bytes + at, sizeof word);
            HRI_TRY(hri_textures_add(function->device, &word, hidden, command));
        }
    }
    if (!function->is_known_to_sample || (!may_load && command->hidden_count > before))
        return HR_OK;
    return hri_textures_add(function->device, NULL, hidden, command);
}

static HRI_APART hr_status send_with_hidden(const hri_route *route, hri_command command) {
    const hri_function *function = command.function;
    hri_hidden hidden = {0};
    hr_status status = HR_OK;
    while (command.hidden_count < function->variables.count && status == HR_OK) {
        const hri_operand variable = function->variables.items[command.hidden_count];
        hri_retain(variable.buffer);
        status = hri_hidden_add(&hidden, &command, variable);
    }
    for (uint32_t i = 0;
         command.may_hide_addresses && i < function->signature->count && status == HR_OK; i++)
        if (!is_declared(&command, i)) status = add_found(&hidden, &command, i);
    if (status == HR_OK && function->may_sample) status = add_textures(&hidden, &command);
    if (status == HR_OK) status = hri_send(route, &command);
    hri_hidden_free(&hidden);
    return status;
}

static HRI_ALWAYS_INLINE hr_status launch(const hri_route *route, hr_kernel *kernel,
                                          const hr_launch_config *config, hr_args args) {
    hri_function *function;
    if (HRI_UNLIKELY(kernel->template)) HRI_TRY(hri_kernel_deduce(kernel, args, &kernel));
    HRI_TRY(hri_kernel_on(kernel, route->device, &function));
    const bool is_checked = hri_checks() && !kernel->module->is_internal;
    if (is_checked) HRI_TRY(hri_choose_checked(kernel, config, &function));

    const bool has_few_variables = function->variables.count <= MOST_STACKED_VARIABLES;
    /* Both sizes are within the limits that a kernel was checked against when it was found. */
    hri_operand *operands = alloca(
        (function->signature->count + (has_few_variables ? function->variables.count : 0) + 1) *
        sizeof *operands);
    const hri_kept code = {function->module, &function->module->usage};
    hri_command command = {
        .op = {HR_NODE_KERNEL,
               .kernel = {.name = kernel->name,
                          .parameters = alloca(function->parameters_size + 1),
                          .parameters_size = function->parameters_size},
               .is_opaque = function->is_opaque, .is_checked = is_checked},
        .kept = &code,
        .kept_count = 1,
        .label = function->label,
        .source = kernel,
        .function = function,
    };
    HRI_TRY(hri_pack(kernel, function, args, operands, &command));
    if (is_checked) hri_add_checks(kernel, &command, operands);
    for (; has_few_variables && command.hidden_count < function->variables.count;
         command.hidden_count++)
        operands[command.operand_count++] = function->variables.items[command.hidden_count];
    hr_status status = hri_shape_launch(function, config, &command.op.kernel);
    if (status == HR_OK && command.op.kernel.grid[0])
        status = HRI_UNLIKELY(command.may_hide_addresses || !has_few_variables ||
                              (function->may_sample && hri_texture_count))
                     ? send_with_hidden(route, command)
                     : hri_send(route, &command);
    /* A call that waited reports a fault of any kernel before it, which names itself. */
    if (HRI_LIKELY(status == HR_OK) ||
        ((command.op.blocks || command.has_bare_host_memory) && status == HR_ERROR_DEVICE))
        return status;
    return hri_fail_within(hri_explain_fault(route->device, status), "launching %s", kernel->name);
}

hr_status hri_launch_command(const hri_route *route, hr_kernel *kernel,
                             const hr_launch_config *config, hr_args args) {
    return launch(route, kernel, config, args);
}

HRI_HOT hr_status hr_launch(hr_stream *stream, hr_kernel *kernel, const hr_launch_config *config,
                            hr_args args) {
    HRI_REQUIRE(kernel);
    hr_stream room;
    if (!stream) HRI_TRY(hri_choose_stream(args, &room, &stream));
    const hri_route route = hri_route_to(stream);
    return launch(&route, kernel, config, args);
}

static hr_status drop(void *data, const hri_command *command) {
    (void)data, (void)command;
    return HR_OK;
}

hr_status hr_launch_check(hr_device *device, hr_kernel *kernel, const hr_launch_config *config,
                          hr_args args) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(kernel);
    return hri_launch_command(&(hri_route){device, .keep = drop}, kernel, config, args);
}
