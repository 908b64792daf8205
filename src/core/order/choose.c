/* Choosing the stream for a call that names none. */
#include "core/order/order.h"

HRI_HOT hr_status hri_choose_stream(hr_args args, hr_stream *room, hr_stream **stream) {
    hr_device *device = NULL;
    for (size_t i = 0; args.items && i < args.count; i++) {
        const hr_arg *arg = &args.items[i];
        const hr_tensor *tensor = hr_arg_array(arg);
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
    *stream = hri_default_stream(device);
    return HR_OK;
}

hr_status hr_stream_for(hr_args args, hr_stream **stream) {
    HRI_REQUIRE(stream);
    hr_stream room = {0}, *chosen = NULL;
    HRI_TRY(hri_choose_stream(args, &room, &chosen));
    if (chosen == &room) return hr_stream_wrap(room.device, room.native, NULL, stream);
    *stream = hr_stream_retain(chosen);
    return HR_OK;
}

hr_status hr_stream_for_copy(hr_arg target, hr_arg source, hr_stream **stream) {
    const bool is_from_device =
        source.kind == HR_ARG_TENSOR
            ? source.as.tensor && source.as.tensor->memory == HR_MEMORY_DEVICE
            : source.kind == HR_ARG_BUFFER && source.as.buffer &&
                  hr_buffer_memory(source.as.buffer) == HR_MEMORY_DEVICE;
    const hr_arg both[2] = {is_from_device ? source : target, is_from_device ? target : source};
    return hr_stream_for(hr_args_make(both, 2), stream);
}

hr_status hr_stream_for_upload(hr_device *device, const hr_tensor *source, hr_stream **stream) {
    HRI_REQUIRE(device);
    HRI_TRY(hr_stream_for(HR_ARGS(source), stream));
    if ((*stream)->device == device) return HR_OK;
    hr_stream_release(*stream);
    *stream = hr_stream_retain(hri_default_stream(device));
    return HR_OK;
}
