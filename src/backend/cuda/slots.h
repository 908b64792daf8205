/* What the files of the CUDA back end share. */
#ifndef HRI_CUDA_SLOTS_H
#define HRI_CUDA_SLOTS_H

#include "backend/cuda/driver.h"
#include "base/limits.h"

extern const hri_stream_slots hri_cuda_stream_slots;
extern const hri_event_slots hri_cuda_event_slots;
extern const hri_memory_slots hri_cuda_memory_slots;
extern const hri_code_slots hri_cuda_code_slots;
extern const hri_graph_slots hri_cuda_graph_slots;
extern const hri_ipc_slots hri_cuda_ipc_slots;
extern const hri_virtual_slots hri_cuda_virtual_slots;
extern const hri_context_slots hri_cuda_context_slots;
extern const hri_descriptor_slots hri_cuda_descriptor_slots;

hr_status hri_cuda_submit(void *device, void *stream, const hri_operation *operation);

hr_status hri_cuda_pool_create(void *device, size_t max_size, void **pool);
void hri_cuda_pool_destroy(void *device, void *pool);
hr_status hri_cuda_pool_count(void *device, void *pool, hr_memory_counts *counts);
hr_status hri_cuda_pool_trim(void *device, void *pool, size_t keep);

hr_status hri_cuda_pool_setting(void *device, void *pool, hr_pool_setting setting, uint64_t *value);
hr_status hri_cuda_pool_share(void *device, void *pool, void *peer, bool is_allowed);

/* Must come before any work on a thread's default stream. */
hr_status hri_cuda_allow_thread_exit(hri_cuda_device *device);

/* Makes a graph own something, which is released even if this fails. */
hr_status hri_cuda_hold(void *device, void *graph, hr_owner owner);

/* Waits for all that `stream` holds, or with `stream` NULL, for the whole context. */
hr_status hri_cuda_wait_for_all(hri_cuda_device *device, CUstream stream, uint64_t timeout);

/* hr_location_kind and hr_advice have the driver's numbers. */
static inline CUmemLocation hri_cuda_location(hr_location location) {
    return (CUmemLocation){.type = (CUmemLocationType)location.kind, .id = location.index};
}

CUDA_MEMCPY3D hri_cuda_copy_parameters(const hri_copy_command *copy);

/* The address of each parameter, as the driver takes no packed ones for a cooperative node. */
hr_status hri_cuda_point_at_each(const hri_kernel_command *kernel, void *each[HRI_MAX_PARAMETERS]);

enum { HRI_CUDA_LAUNCH_ATTRIBUTES = 5 };

CUlaunchConfig hri_cuda_launch_config(const hri_kernel_command *kernel, CUstream stream,
                                      CUlaunchAttribute attributes[HRI_CUDA_LAUNCH_ATTRIBUTES]);

#endif
