/* The table of our own open captures. Work for a stream in one goes to that capture's sink. */
#ifndef HRI_CORE_STREAM_CAPTURES_H
#define HRI_CORE_STREAM_CAPTURES_H

#include "core/stream/command.h"

typedef struct hri_sink {
    /* Clears `is_taken` if capture `id` has ended meanwhile. */
    hr_status (*take)(hr_stream *stream, uint64_t id, const hri_command *command, bool *is_taken);
    /* Allocates by a node. Unless something frees the memory, the next launch does. */
    hr_status (*allocate)(hr_stream *stream, size_t size, hr_buffer **buffer);
} hri_sink;

typedef struct hri_open_capture {
    hri_link link;
    uint64_t id; /* the back end's */
    const hr_device *device;
    const hri_sink *sink;
    atomic_bool is_stuck; /* the driver can never end it, nor destroy its stream */
} hri_open_capture;

void hri_captures_add(hri_open_capture *capture);
void hri_captures_remove(hri_open_capture *capture);

/* NULL unless the capture, or the one that the stream is in, is ours. */
const hri_sink *hri_sink_of_capture(const hr_device *device, uint64_t id);
const hri_sink *hri_sink_of(hr_stream *stream);

/* Refuses a device-wide wait, which would break the device's captures. */
hr_status hri_refuse_open_captures(const hr_device *device);

#endif
