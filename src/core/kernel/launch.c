#include <alloca.h>

#include "core/kernel/pack.h"
#include "core/memory/buffer.h"

/* The stream may be one that lives in `room`. */
static HRI_HOT hr_status choose_stream(hr_args args, hr_stream *room, hr_stream **stream) {
    hr_device *device = NULL;
    for (size_t i = 0; args.items && i < args.count; i++) {
        const hr_arg *arg = &args.items[i];
        const hr_tensor *tensor = arg->kind == HR_ARG_TENSOR ? arg->as.tensor : NULL;
        const hr_buffer *buffer = tensor                       ? tensor->buffer
                                  : arg->kind == HR_ARG_BUFFER ? arg->as.buffer
                                                               : NULL;
        *stream = buffer ? buffer->allocation->stream : NULL;
        /* A borrowed tensor is ready on its buffer's stream, and any other on its producer's. */
        if (tensor && tensor->producer_stream && tensor->device &&
            !(*stream && (tensor->flags & HR_TENSOR_ORDERED)))
            *stream = hri_stream_of(tensor->device, tensor->producer_stream, room);
        if (*stream) return HR_OK;
        const hri_place place = tensor   ? (hri_place){tensor->memory, tensor->device}
                                : buffer ? buffer->allocation->place
                                         : (hri_place){0};
        if (!device && place.memory == HR_MEMORY_DEVICE) device = place.device;
    }
    if (!device) HRI_TRY(hr_device_open(NULL, &device));
    *stream = device->default_stream;
    return HR_OK;
}

hr_status hr_stream_for(hr_args args, hr_stream **stream) {
    HRI_REQUIRE(stream);
    hr_stream room, *chosen;
    HRI_TRY(choose_stream(args, &room, &chosen));
    if (chosen == &room) return hr_stream_wrap(room.device, room.native, NULL, stream);
    *stream = hr_stream_retain(chosen);
    return HR_OK;
}

HRI_HOT hr_status hr_launch(hr_stream *stream, hr_kernel *kernel, const hr_launch_config *config,
                            hr_args args) {
    HRI_REQUIRE(kernel);
    hr_stream room;
    hri_function *function;
    if (!stream) HRI_TRY(choose_stream(args, &room, &stream));
    if (HRI_UNLIKELY(kernel->template)) HRI_TRY(hri_kernel_deduce(kernel, args, &kernel));
    HRI_TRY(hri_kernel_on(kernel, stream->device, &function));

    /* Both sizes are within the limits that a kernel was checked against when it was found. */
    hri_operand *operands = alloca((function->signature->count + 1) * sizeof *operands);
    hri_command command = {
        HRI_COMMAND_KERNEL,
        .kernel = {.name = kernel->name,
                   .parameters = alloca(function->parameters_size + 1),
                   .parameters_size = function->parameters_size},
        .module = function->module,
        .source = kernel,
        .function = function,
        .is_opaque = function->module->image->has_mutable_globals,
        .is_checked = hri_checks(),
    };
    HRI_TRY(hri_pack(kernel, function, args, operands, &command));
    hr_status status = hri_shape_launch(function, config, &command.kernel);
    if (status == HR_OK && command.kernel.grid[0]) status = hri_submit(stream, &command);
    /* A call that waited reports a fault of any kernel before it, which names itself. */
    if (HRI_LIKELY(status == HR_OK) || (command.blocks && status == HR_ERROR_DEVICE)) return status;
    return hri_fail_within(status, "launching %s", kernel->name);
}
