/* The CPU device's events. Both calls need hri_cpu_lock. */
#ifndef HRI_CPU_EVENT_H
#define HRI_CPU_EVENT_H

#include "backend/cpu/queue.h"

hr_status hri_cpu_event_record(void *event, hri_cpu_queue *queue);
hri_cpu_point hri_cpu_event_point(const void *event);

#endif
