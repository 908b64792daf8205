/* Finding and opening devices. */
#include <stdio.h>
#include <string.h>

#include "backend/attributes.h"
#include "base/alloc.h"
#include "base/lock.h"
#include "core/device/device.h"
#include "core/device/nvtx.h"
#include <headrace/check.h>
#include <sys/mman.h>
#include <unistd.h>

static hri_lock open_lock = HRI_LOCK(DEVICES);
static _Atomic(hr_device *) cpu, gpus[HRI_MAX_DEVICES];
static _Thread_local hr_device *chosen; /* by hr_device_set_current */

static struct {
    pthread_once_t once;
    bool is_cpu;
    hri_error error;
    char fallback_reason[sizeof((hri_error){0}.message)];
} default_kind = {.once = PTHREAD_ONCE_INIT};

#ifdef HRI_HAS_CUDA
static const hri_backend *const cuda = &hri_cuda_backend;
#else
static const hri_backend *const cuda = NULL;
#endif

static hr_status count_gpus(int *count) {
    HRI_TRY(hri_check_process());
    hri_watch_for_fork();
    if (cuda) return cuda->device->count(count);
    return hri_fail(HR_ERROR_UNAVAILABLE,
                    "this Headrace was built without CUDA's headers, and has only the CPU device");
}

static hr_status choose_default_kind(void) {
    const char *forced = getenv("HEADRACE_DEVICE");
    int count;
    if (forced && *forced) {
        default_kind.is_cpu = strcmp(forced, "cpu") == 0;
        if (default_kind.is_cpu) return HR_OK;
        if (strcmp(forced, "cuda") == 0) return count_gpus(&count);
        return hri_fail(HR_ERROR_INVALID, "HEADRACE_DEVICE is \"%s\"; set it to cpu or cuda",
                        forced);
    }
    const hr_status status = count_gpus(&count);
    if (status != HR_ERROR_UNAVAILABLE) return status;
    default_kind.is_cpu = true;
    snprintf(default_kind.fallback_reason, sizeof default_kind.fallback_reason, "%s",
             hr_error_message());
    return HR_OK;
}

static void choose_once(void) {
    hri_error_save(&default_kind.error, choose_default_kind());
}

static hr_status settle_default_kind(void) {
    pthread_once(&default_kind.once, choose_once);
    return hri_error_raise(&default_kind.error);
}

static hr_status read_cpu_arch(const char *text, int *arch) {
    *arch = !strcmp(text, "sm_80")                              ? 80
            : !strcmp(text, "sm_90a") || !strcmp(text, "sm_90") ? 90
                                                                : 0;
    if (*arch) return HR_OK;
    return hri_fail(HR_ERROR_INVALID,
                    "the CPU device cannot stand for `%.32s`; choose sm_80 or sm_90a", text);
}

static hr_status read_arch(hr_device *device) {
    int major = 0, minor = 0, shared_memory = 0;
    HRI_TRY(HRI_CALL(device, device->property, HRI_PROPERTY_compute_capability_major, &major));
    HRI_TRY(HRI_CALL(device, device->property, HRI_PROPERTY_compute_capability_minor, &minor));
    HRI_TRY(HRI_CALL(device, device->property, HRI_PROPERTY_max_shared_memory_per_block_optin,
                     &shared_memory));
    device->arch = 10 * major + minor;
    device->limits.shared_memory = shared_memory;
    return HR_OK;
}

static hr_status read_limits(hr_device *device) {
    const struct {
        hri_property number;
        int *value;
    } wanted[] = {
        {HRI_PROPERTY_max_block_dim_x, &device->limits.block[0]},
        {HRI_PROPERTY_max_block_dim_y, &device->limits.block[1]},
        {HRI_PROPERTY_max_block_dim_z, &device->limits.block[2]},
        {HRI_PROPERTY_max_grid_dim_x, &device->limits.grid[0]},
        {HRI_PROPERTY_max_grid_dim_y, &device->limits.grid[1]},
        {HRI_PROPERTY_max_grid_dim_z, &device->limits.grid[2]},
        {HRI_PROPERTY_multiprocessor_count, &device->limits.multiprocessors},
        {HRI_PROPERTY_pageable_memory_access, &device->limits.reaches_pageable},
        {HRI_PROPERTY_cooperative_launch, &device->limits.cooperates},
    };
    for (size_t i = 0; i < HRI_COUNT(wanted); i++)
        HRI_TRY(HRI_CALL(device, device->property, (int)wanted[i].number, wanted[i].value));
    return read_arch(device);
}

static hr_status set_up(hr_device *self) {
    const char *arch = self->is_cpu ? getenv("HEADRACE_CPU_ARCH") : NULL;
    int number = hri_cpu_arch;
    if (arch && *arch && read_cpu_arch(arch, &number) != HR_OK)
        return hri_fail_within(HR_ERROR_INVALID, "HEADRACE_CPU_ARCH");
    hri_cpu_arch = number;
    HRI_TRY(hri_nvtx_attach(self));
    HRI_TRY(self->backend.device->open(self->index, &self->facts, &self->handle));
    HRI_TRY(read_limits(self));
    snprintf(self->label, sizeof self->label, self->is_cpu ? "cpu" : "cuda:%d", self->index);
    char *digits = self->uuid;
    for (int i = 0; i < 16; i++)
        digits += snprintf(digits, 4, i >= 4 && i <= 10 && i % 2 == 0 ? "-%02x" : "%02x",
                           self->facts.uuid[i]);
    self->timeline_lock.rank = HRI_RANK_TIMELINES;
    self->fence_lock.rank = HRI_RANK_LEAF;
    return HR_OK;
}

static hr_status open_slot(_Atomic(hr_device *) *slot, const hri_backend *backend, int index,
                           hr_device **device) {
    HRI_TRY(hri_check_process());
    *device = atomic_load_explicit(slot, memory_order_acquire);
    if (*device) return HR_OK;
    hri_watch_for_fork();
    (void)hr_is_checking(); /* reads HEADRACE_CHECK */
    hr_status status = HR_OK;
    hri_take(&open_lock);
    hr_device *opened = atomic_load(slot);
    if (!opened) {
        opened = HRI_NEW(hr_device);
        if (opened) *opened = (hr_device){*backend, .index = index, .is_cpu = slot == &cpu};
        status = opened ? set_up(opened) : HR_ERROR_OUT_OF_MEMORY;
        if (status == HR_OK)
            atomic_store(slot, opened);
        else
            free(opened);
    }
    hri_drop(&open_lock);
    if (status == HR_OK) *device = opened;
    return status;
}

const hri_ipc_slots *hri_host_ipc(void) {
    return hri_cpu_backend.ipc;
}

static hr_status open_cpu(hr_device **device) {
    return open_slot(&cpu, &hri_cpu_backend, 0, device);
}

static hr_status open_cpu_as(const char *arch, hr_device **device) {
    int number;
    HRI_TRY(read_cpu_arch(arch, &number));
    HRI_TRY(open_cpu(device));
    if (number == hri_cpu_arch) return HR_OK;
    hri_take(&open_lock);
    hri_cpu_arch = number;
    const hr_status status = read_arch(*device);
    hri_drop(&open_lock);
    return status;
}

hr_status hri_device_of_gpu(int index, hr_device **device) {
    if (index < 0 || index >= HRI_MAX_DEVICES || !atomic_load(&gpus[index])) {
        int count = 0;
        HRI_TRY(count_gpus(&count));
        if (index < 0 || index >= count || index >= HRI_MAX_DEVICES)
            return hri_fail(HR_ERROR_INVALID, "there is no GPU %d; the GPUs are 0 to %d", index,
                            count - 1);
    }
    return open_slot(&gpus[index], cuda, index, device);
}

static bool parse_index(const char *text, int *index) {
    const size_t digits = strspn(text, "0123456789");
    if (!digits || digits > 9 || text[digits]) return false;
    *index = (int)strtol(text, NULL, 10);
    return true;
}

static hr_status open_current(hr_device **device) {
    if (!chosen) HRI_TRY(settle_default_kind());
    if (chosen ? chosen->is_cpu : default_kind.is_cpu) return open_cpu(device);
    /* Among GPUs the current context decides, so another library's choice is followed. */
    return hri_device_of_gpu(cuda->device->current_index(), device);
}

hr_status hr_device_open(const char *name, hr_device **device) {
    HRI_REQUIRE(device);
    int index = 0;
    if (!name) return open_current(device);
    if (strcmp(name, "cpu") == 0) return open_cpu(device);
    if (strncmp(name, "cpu:sm", 6) == 0) return open_cpu_as(name + 4, device);
    if (strcmp(name, "cuda") == 0 ||
        (strncmp(name, "cuda:", 5) == 0 && parse_index(name + 5, &index)))
        return hri_device_of_gpu(index, device);
    if (!parse_index(name, &index))
        return hri_fail(HR_ERROR_INVALID,
                        "no device is called \"%s\"; use \"cpu\", \"cuda\", \"cuda:N\" or an index",
                        name);
    HRI_TRY(settle_default_kind());
    if (!default_kind.is_cpu) return hri_device_of_gpu(index, device);
    if (index == 0) return open_cpu(device);
    return hri_fail(HR_ERROR_INVALID, "there is no device %d; the CPU device, 0, is the only one",
                    index);
}

void hr_device_release(hr_device *device) {
    (void)device;
}

hr_status hr_device_count(int *count) {
    HRI_REQUIRE(count);
    HRI_TRY(settle_default_kind());
    return default_kind.is_cpu ? hri_cpu_backend.device->count(count) : count_gpus(count);
}

const char *hr_device_fallback_reason(void) {
    return settle_default_kind() == HR_OK && *default_kind.fallback_reason
               ? default_kind.fallback_reason
               : NULL;
}

hr_status hr_device_set_current(hr_device *device) {
    HRI_REQUIRE(device);
    HRI_TRY(hri_check_process());
    HRI_TRY(device->backend.device->set_current(device->handle));
    chosen = device;
    return HR_OK;
}

hri_place hri_locate(const void *address) {
    hri_place place = {HR_MEMORY_PAGEABLE, NULL};
    int index = 0;
    if (atomic_load_explicit(&hri_is_forked, memory_order_relaxed)) return place;
    if (cuda) place.memory = cuda->memory->locate(address, &index);
    if (place.memory != HR_MEMORY_PAGEABLE) {
        /* Host memory may belong to no GPU in particular. */
        if (hri_device_of_gpu(index < 0 ? 0 : index, &place.device) != HR_OK) place.device = NULL;
    } else if (atomic_load_explicit(&cpu, memory_order_acquire)) {
        place.memory = hri_cpu_backend.memory->locate(address, &index);
        if (place.memory != HR_MEMORY_PAGEABLE) place.device = cpu;
    }
    return place;
}

hri_place hri_locate_range(uintptr_t begin, uintptr_t end) {
    const hri_place pageable = {HR_MEMORY_PAGEABLE, NULL};
    const hri_place place = begin < end ? hri_locate((void *)begin) : pageable;
    if (place.memory != HR_MEMORY_PINNED) return place;
    return hri_locate((void *)(end - 1)).memory == HR_MEMORY_PINNED ? place : pageable;
}

hr_status hri_device_of_stream(void *native, hr_device **device) {
    int index = 0;
    HRI_TRY(hri_check_process());
    if (atomic_load(&cpu) && hri_cpu_backend.stream->find_device(native, &index) == HR_OK)
        return open_cpu(device);
    if (count_gpus(&index) != HR_OK)
        return hri_fail_within(HR_ERROR_INVALID, "%p is not a live stream of the CPU device",
                               native);
    HRI_TRY(cuda->stream->find_device(native, &index));
    return hri_device_of_gpu(index, device);
}

hr_device *hri_device_in_slot(int slot) {
    return slot == HRI_MAX_DEVICES ? cpu : gpus[slot];
}

bool hri_is_unmapped(uintptr_t address) {
    if (hri_locate((void *)address).memory != HR_MEMORY_PAGEABLE) return false;
    return msync((void *)(address & -(uintptr_t)sysconf(_SC_PAGESIZE)), 1, MS_ASYNC) != 0;
}
