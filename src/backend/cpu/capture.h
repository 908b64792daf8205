/* Stream capture on the CPU device: which streams are in a capture, and where in its graph. */
#ifndef HRI_CPU_CAPTURE_H
#define HRI_CPU_CAPTURE_H

#include "backend/backend.h"

/* Slots, which take hri_cpu_lock. */
hr_status hri_cpu_get_capture(void *device, void *stream, uint64_t *capture);
hr_status hri_cpu_begin_capture(void *device, void *stream, void *graph, hri_handle_span after,
                                hr_capture_mode mode);
hr_status hri_cpu_end_capture(void *device, void *stream);
hr_status hri_cpu_frontier(void *device, void *stream, hri_handle_span *nodes);
hr_status hri_cpu_set_frontier(void *device, void *stream, hri_handle_span nodes);

/* The calls below need the lock. */

/* Takes an operation that concerns a capture, or refuses it. */
hr_status hri_cpu_capture_command(void *stream, const hri_operation *operation, bool *is_taken);

/* A stream or an event is in no capture any more. */
void hri_cpu_capture_forget(const void *handle);

#endif
