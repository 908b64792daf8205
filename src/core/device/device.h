/* A device, and calling its back end. */
#ifndef HRI_CORE_DEVICE_H
#define HRI_CORE_DEVICE_H

#include <pthread.h>

#include <headrace/device.h>

#include "backend/backend.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/object.h"
#include "base/process.h"

struct hr_device {
    hri_backend backend;
    void *handle;
    int index;
    atomic_int arch; /* the CPU device's can change, and its shared memory with it */
    bool is_cpu;
    atomic_bool finishes_at_exit;
    hri_error last_fault;        /* that hr_finish has seen */
    _Atomic uint64_t told_fault; /* the mark of the last that reached a caller, or 0 */
    hri_device_facts facts;
    char label[16]; /* "cuda:0", for messages */
    char uuid[40];

    struct {
        int block[3], grid[3];
        atomic_int shared_memory;
        int multiprocessors, reaches_pageable, cooperates;
    } limits;

    _Atomic(hr_stream *) default_stream; /* set up on first use */
    _Atomic(hr_stream *) service_stream; /* the library's own, made on first use */
    _Atomic(hr_resource *) resources[HR_MEMORY_DEVICE + 1]; /* the default ones, likewise */
    struct hri_copy_kernels *_Atomic copy_kernels;
    _Atomic(hr_kernel *) compare_kernel;
    struct hri_bounds_report *_Atomic bounds_report;
    struct hri_staging *_Atomic staging;

    hri_lock timeline_lock;
    hri_link timelines;

    atomic_uint open_batches;
    hri_link batches;

    hri_lock fence_lock;
    struct hri_fence *spare_fences[2]; /* plain, and sleepable */
};

/* Calls a slot that gives an hr_status: HRI_CALL(device, stream->sync, native, timeout). */
#define HRI_CALL(owner, slot, ...)                 \
    (hri_check_process() != HR_OK ? HR_ERROR_STATE \
                                  : (owner)->backend.slot((owner)->handle, __VA_ARGS__))

/* Some memory's kind, and its device unless it is pageable. */
typedef struct hri_place {
    hr_memory_kind memory;
    hr_device *device;
} hri_place;

/* "device memory of cuda:0", for messages. */
typedef struct hri_place_name {
    char text[48];
} hri_place_name;

hri_place_name hri_name_place(hri_place place);

/* Whether kernels on `device` can use such memory. */
static inline bool hri_can_reach(const hr_device *device, hri_place place) {
    if (place.device == device) return true;
    if (place.memory == HR_MEMORY_DEVICE) return false;
    /* To a GPU, what the CPU device calls pinned or managed is plain host memory. */
    const bool is_plain =
        place.memory == HR_MEMORY_PAGEABLE || (place.device && place.device->is_cpu);
    return !is_plain || device->limits.reaches_pageable;
}

/* Whether a stream of one can wait for an event of the other. */
static inline bool hri_same_kind(const hr_device *a, const hr_device *b) {
    return a->is_cpu == b->is_cpu;
}

/* Refuses a feature, such as "clusters", on a device before Hopper. */
hr_status hri_require_hopper(const hr_device *device, const char *feature);

/* The device's place in a table of all devices. */
enum { HRI_DEVICE_SLOTS = HRI_MAX_DEVICES + 1 };
static inline int hri_device_slot(const hr_device *device) {
    return device->is_cpu ? HRI_MAX_DEVICES : device->index;
}

/* Asks the back ends that are running, and starts none. */
hri_place hri_locate(const void *address);

bool hri_is_unmapped(uintptr_t address);

/* Whether an address is so low that it may be a count or an offset, and nothing is there. */
static inline bool hri_is_no_memory(uintptr_t address) {
    return HRI_UNLIKELY(address >> 40 == 0) && hri_is_unmapped(address);
}

/* As hri_locate, for bytes from `begin` up to `end`. Memory that is pinned only in part is
 * pageable. */
hri_place hri_locate_range(uintptr_t begin, uintptr_t end);

/* How the host shares its own memory with other processes. */
const hri_ipc_slots *hri_host_ipc(void);

/* The open device in a slot; or NULL. */
hr_device *hri_device_in_slot(int slot);

/* The device of a native stream that is not a default one. */
hr_status hri_device_of_stream(void *native, hr_device **device);

hr_status hri_device_of_gpu(int index, hr_device **device);

/* On the CPU device a fault stays until a sync of its stream ends it, so one that an event has
 * reported is known by its message. */
enum { HRI_FAULT_ENDED = 1 };
uint64_t hri_fault_mark(const char *message);

#endif
