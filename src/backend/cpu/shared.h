/* Memory that other processes can map: a file with no name, which they reach through /proc. It
 * leaves nothing behind, however its processes end. */
#ifndef HRI_CPU_SHARED_H
#define HRI_CPU_SHARED_H

#include "backend/backend.h"

typedef struct hri_cpu_shared {
    void *address;
    size_t size;
    int file;
} hri_cpu_shared;

/* The bytes are zeros at first. */
hr_status hri_cpu_shared_create(size_t size, hri_ipc_handle *handle, hri_cpu_shared *shared);
hr_status hri_cpu_shared_open(size_t size, const hri_ipc_handle *handle, hri_cpu_shared *shared);
void hri_cpu_shared_close(const hri_cpu_shared *shared);

#endif
