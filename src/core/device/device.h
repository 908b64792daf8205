/* A device, and calling its back end. */
#ifndef HRI_CORE_DEVICE_H
#define HRI_CORE_DEVICE_H

#include <pthread.h>

#include <headrace/device.h>

#include "backend/backend.h"
#include "base/lock.h"
#include "base/process.h"
#include "core/race/race.h"

struct hr_device {
    hri_backend backend;
    void *handle;
    int index, arch;
    bool is_cpu;
    hri_device_facts facts;
    char label[16]; /* "cuda:0", for messages */
    char uuid[40];

    struct {
        int block[3], grid[3];
        int shared_memory, multiprocessors;
        int reaches_pageable, cooperates, has_clusters;
    } limits;

    hr_stream *default_stream;
    _Atomic(hr_stream *) service_stream; /* the library's own, made on first use */
    _Atomic(hr_resource *) resources[HR_MEMORY_DEVICE + 1]; /* the default ones, likewise */
    struct hri_copy_kernels *_Atomic copy_kernels;
    struct hri_staging *_Atomic staging;

    hri_lock timeline_lock;
    struct hri_timeline *timelines;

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

/* Asks the back ends that are running, and starts none. */
hri_place hri_locate(const void *address);

/* The same for bytes from `begin` up to `end`. Memory that is pinned only in part is pageable. */
hri_place hri_locate_range(uintptr_t begin, uintptr_t end);

/* The device of a native stream that is not a default one. */
hr_status hri_device_of_stream(void *native, hr_device **device);

hr_status hri_device_of_gpu(int index, hr_device **device);

#endif
