/* Our own captures, as the rest of the core meets them. */
#ifndef HRI_CORE_CAPTURE_H
#define HRI_CORE_CAPTURE_H

#include "core/stream/stream.h"

extern atomic_size_t hri_open_captures;

/* If a stream is in a capture of ours, the serial number of its graph's family; else 0. */
uint64_t hri_family_under_way(hr_stream *stream);

static inline bool hri_is_building(hr_stream *stream) {
    return hri_family_under_way(stream) != 0;
}

/* Adds a command to the graph, if the back end's capture `id` is one of ours. */
hr_status hri_capture_command(hr_stream *stream, uint64_t id, const hri_command *command,
                              bool *is_ours);

/* Allocates by a node. Unless something frees the memory, the next launch does. */
hr_status hri_capture_allocate(hr_stream *stream, size_t size, hr_buffer **buffer);

/* Refuses a device-wide wait, which would break the device's captures. */
hr_status hri_refuse_open_captures(const hr_device *device);

/* Puts a command in the place that a stream's `noted` points at. */
hr_status hri_note_command(const hri_command *command, struct hri_work **noted);

#endif
