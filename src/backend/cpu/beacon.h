/* A beacon: what stands behind an event that processes share. Counted. */
#ifndef HRI_CPU_BEACON_H
#define HRI_CPU_BEACON_H

#include "backend/backend.h"
#include "backend/cpu/queue.h"

typedef struct hri_cpu_beacon hri_cpu_beacon;

hr_status hri_cpu_beacon_create(hri_ipc_handle *handle, hri_cpu_beacon **beacon);
hr_status hri_cpu_beacon_open(const hri_ipc_handle *handle, hri_cpu_beacon **beacon);

/* These two need hri_cpu_lock, and the third must not have it. */
hr_status hri_cpu_beacon_record(hri_cpu_beacon *beacon, hri_cpu_queue *queue);
hr_status hri_cpu_beacon_hold_up(hri_cpu_beacon *beacon, hri_cpu_queue *queue);
hr_status hri_cpu_beacon_sync(hri_cpu_beacon *beacon, uint64_t timeout);

#endif
