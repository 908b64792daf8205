/* The CPU device's events. */
#ifndef HRI_CPU_EVENT_H
#define HRI_CPU_EVENT_H

#include "backend/backend.h"
#include "backend/cpu/queue.h"

/* Both need hri_cpu_lock. */
hr_status hri_cpu_event_record(void *event, hri_cpu_queue *queue);
hr_status hri_cpu_event_hold_up(void *event, hri_cpu_queue *queue);

hr_status hri_cpu_event_create_shared(void *device, hri_ipc_handle *handle, void **event);
hr_status hri_cpu_event_open_shared(void *device, const hri_ipc_handle *handle, void **event);

#endif
