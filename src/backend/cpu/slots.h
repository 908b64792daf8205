/* What the files of the CPU back end share. There is one CPU device, so its state is static. */
#ifndef HRI_CPU_SLOTS_H
#define HRI_CPU_SLOTS_H

#include "backend/backend.h"
#include "backend/cpu/ptx/ptx.h"

extern const hri_stream_slots hri_cpu_stream_slots;
extern const hri_event_slots hri_cpu_event_slots;
extern const hri_memory_slots hri_cpu_memory_slots;
extern const hri_code_slots hri_cpu_code_slots;
extern const hri_graph_slots hri_cpu_graph_slots;
extern const hri_ipc_slots hri_cpu_ipc_slots;
extern const hri_virtual_slots hri_cpu_virtual_slots;
extern const hri_context_slots hri_cpu_context_slots;
extern const hri_descriptor_slots hri_cpu_descriptor_slots;

extern atomic_size_t hri_cpu_limits[HR_LIMIT_HEAP_SIZE + 1];
extern uint64_t hri_cpu_seed;

int hri_cpu_property(int number);

hr_status hri_cpu_submit(void *device, void *stream, const hri_operation *operation);

/* `arrays` has room for each operand. The launch points at them, and into the operation. */
void hri_cpu_describe_launch(const hri_operation *operation, hri_ptx_array *arrays,
                             hri_ptx_launch *launch);

/* Does a copy, a fill or a host call. */
void hri_cpu_run_plain(const hri_operation *operation);

/* `pool` is NULL for memory of no pool. */
hr_status hri_cpu_allocate(void *pool, hr_memory_kind kind, size_t size, void **address);
hr_status hri_cpu_check_room(size_t size);
void hri_cpu_note_prefetch(void *address, hr_location location);
void hri_cpu_free(void *address);
hri_ptx_residence hri_cpu_residence(uintptr_t address, uintptr_t *begin, uintptr_t *end);

/* Makes memory that lies elsewhere count as the device's, and ends that. */
hr_status hri_cpu_list(void *address, size_t size, hr_memory_kind kind);
void hri_cpu_unlist(void *address);

bool hri_cpu_find_texture(uint64_t handle, hri_texture *texture);
const hri_ptx_kernel *hri_cpu_kernel(void *function);

#endif
