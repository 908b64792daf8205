#include <alloca.h>

#include "core/buffer/buffer.h"
#include "core/kernel/pack.h"

static HRI_ALWAYS_INLINE hr_status launch(const hri_route *route, hr_kernel *kernel,
                                          const hr_launch_config *config, hr_args args) {
    hri_function *function;
    if (HRI_UNLIKELY(kernel->template)) HRI_TRY(hri_kernel_deduce(kernel, args, &kernel));
    HRI_TRY(hri_kernel_on(kernel, route->device, &function));

    /* Both sizes are within the limits that a kernel was checked against when it was found. */
    hri_operand *operands = alloca((function->signature->count + 1) * sizeof *operands);
    const hri_kept code = {function->module, &function->module->usage};
    hri_command command = {
        .op = {HR_NODE_KERNEL,
               .kernel = {.name = kernel->name,
                          .parameters = alloca(function->parameters_size + 1),
                          .parameters_size = function->parameters_size},
               .is_opaque = function->module->image->has_mutable_globals,
               .is_checked = hri_checks()},
        .kept = &code,
        .kept_count = 1,
        .source = kernel,
        .function = function,
    };
    HRI_TRY(hri_pack(kernel, function, args, operands, &command));
    hr_status status = hri_shape_launch(function, config, &command.op.kernel);
    if (status == HR_OK && command.op.kernel.grid[0]) status = hri_send(route, &command);
    /* A call that waited reports a fault of any kernel before it, which names itself. */
    if (HRI_LIKELY(status == HR_OK) || (command.op.blocks && status == HR_ERROR_DEVICE))
        return status;
    return hri_fail_within(status, "launching %s", kernel->name);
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
