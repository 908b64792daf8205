/* Modules and functions, over the interpreter. */
#include <pthread.h>

#include "backend/attributes.h"
#include "backend/cpu/slots.h"
#include "base/alloc.h"
#include "base/lock.h"
#include "base/map.h"

typedef struct function {
    const hri_ptx_kernel *kernel;
    atomic_int dynamic_shared_limit;
} function;

typedef struct module {
    hri_ptx_module *ptx;
    hri_lock lock;
    hri_map functions; /* by the address of the interpreter's kernel */
} module;

const hri_ptx_kernel *hri_cpu_kernel(void *handle) {
    return ((function *)handle)->kernel;
}

static hr_status load(void *device, const char *code, size_t size, void **loaded) {
    (void)device;
    module *self = HRI_NEW(module);
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    const hr_status status = hri_ptx_load(code, size, &self->ptx);
    if (status != HR_OK) {
        free(self);
        return status;
    }
    self->lock.rank = HRI_RANK_BACKEND;
    *loaded = self;
    return HR_OK;
}

static void unload(void *device, void *loaded) {
    (void)device;
    module *self = loaded;
    for (size_t i = 0; i < self->functions.capacity; i++)
        free((function *)self->functions.entries[i].value);
    hri_map_free(&self->functions);
    hri_ptx_unload(self->ptx);
    free(self);
}

static hr_status get_global(void *device, void *loaded, const char *name, void **address,
                            size_t *size) {
    (void)device;
    return hri_ptx_find_global(((module *)loaded)->ptx, name, address, size);
}

static void bind_global(void *loaded, const char *name, void *address) {
    hri_ptx_bind_global(((module *)loaded)->ptx, name, address);
}

static hr_status find_or_add(module *self, const hri_ptx_kernel *kernel, void **handle) {
    const uintptr_t *known = hri_map_find(&self->functions, (const void *)&kernel, sizeof(void *));
    function *found = known ? (function *)*known : HRI_NEW(function);
    *handle = found;
    if (known || !found) return found ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
    *found = (function){kernel, hri_cpu_property(HRI_PROPERTY_max_shared_memory_per_block) -
                                    (int)hri_ptx_describe(kernel)->static_shared_size};
    const hr_status status = hri_map_set(&self->functions, (const void *)&found->kernel,
                                         sizeof(void *), (uintptr_t)found);
    if (status != HR_OK) free(found);
    return status;
}

static hr_status get_function(void *device, void *loaded, const char *name, void **handle) {
    (void)device;
    module *self = loaded;
    const hri_ptx_kernel *kernel;
    HRI_TRY(hri_ptx_find_kernel(self->ptx, name, &kernel));
    hri_take(&self->lock);
    const hr_status status = find_or_add(self, kernel, handle);
    hri_drop(&self->lock);
    return status;
}

static hr_status get_parameter(void *device, void *handle, size_t index, size_t *offset,
                               size_t *size) {
    (void)device;
    const hri_ptx_kernel_info *info = hri_ptx_describe(hri_cpu_kernel(handle));
    if (index >= info->parameter_count) return HR_ERROR_NOT_FOUND;
    *offset = info->parameter_offsets[index];
    *size = info->parameter_sizes[index];
    return HR_OK;
}

static int max_threads(const hri_ptx_kernel_info *info) {
    const int limit = hri_cpu_property(HRI_PROPERTY_max_threads_per_block);
    return info->max_threads && info->max_threads < (uint32_t)limit ? (int)info->max_threads
                                                                    : limit;
}

static hr_status get_attribute(void *device, void *handle, int number, int *value) {
    (void)device;
    function *self = handle;
    const hri_ptx_kernel_info *info = hri_ptx_describe(self->kernel);
    switch (number) {
    case HRI_ATTRIBUTE_max_threads_per_block: *value = max_threads(info); break;
    case HRI_ATTRIBUTE_shared_size_bytes: *value = (int)info->static_shared_size; break;
    case HRI_ATTRIBUTE_const_size_bytes: *value = (int)info->constant_size; break;
    case HRI_ATTRIBUTE_local_size_bytes: *value = (int)info->local_size; break;
    case HRI_ATTRIBUTE_max_dynamic_shared_size_bytes: *value = self->dynamic_shared_limit; break;
    case HRI_ATTRIBUTE_preferred_shared_memory_carveout: *value = -1; break;
    case HRI_ATTRIBUTE_ptx_version:
    case HRI_ATTRIBUTE_binary_version:
        *value = 10 * hri_cpu_property(HRI_PROPERTY_compute_capability_major);
        break;
    case HRI_ATTRIBUTE_required_cluster_width:
    case HRI_ATTRIBUTE_required_cluster_height:
    case HRI_ATTRIBUTE_required_cluster_depth:
        *value = (int)info->cluster[number - HRI_ATTRIBUTE_required_cluster_width];
        break;
    default: *value = 0; /* it has no registers or caches to count */
    }
    return HR_OK;
}

static hr_status set_attribute(void *device, void *handle, int number, int value) {
    (void)device;
    if (number == HRI_ATTRIBUTE_non_portable_cluster_size_allowed) return HR_OK;
    if (number != HRI_ATTRIBUTE_max_dynamic_shared_size_bytes)
        return hri_fail(HR_ERROR_UNSUPPORTED, "the CPU device cannot set attribute %d", number);
    ((function *)handle)->dynamic_shared_limit = value;
    return HR_OK;
}

static int smaller(int a, int b) {
    return a < b ? a : b;
}

/* What one block takes of a multiprocessor's shared memory, besides the dynamic part. */
static int fixed_shared(const hri_ptx_kernel_info *info) {
    return (int)info->static_shared_size +
           hri_cpu_property(HRI_PROPERTY_reserved_shared_memory_per_block);
}

static int active_blocks(const hri_ptx_kernel_info *info, int threads, uint32_t shmem_size) {
    if (threads > max_threads(info)) return 0;
    const int by_threads =
        hri_cpu_property(HRI_PROPERTY_max_threads_per_multiprocessor) / ((threads + 31) / 32 * 32);
    const int by_shared = hri_cpu_property(HRI_PROPERTY_max_shared_memory_per_multiprocessor) /
                          (fixed_shared(info) + (int)shmem_size);
    return smaller(smaller(by_threads, by_shared),
                   hri_cpu_property(HRI_PROPERTY_max_blocks_per_multiprocessor));
}

static hr_status occupancy(void *device, hri_occupancy_question question,
                           const hri_kernel_command *launch, int answer[2]) {
    (void)device;
    function *self = launch->function;
    const hri_ptx_kernel_info *info = hri_ptx_describe(self->kernel);
    const int threads = (int)launch->block[0];
    if (question == HRI_ACTIVE_BLOCKS) {
        answer[0] = active_blocks(info, threads, launch->shmem_size);
    } else if (question == HRI_BEST_BLOCK) {
        answer[1] = threads ? smaller(threads, max_threads(info)) : max_threads(info);
        answer[0] = active_blocks(info, answer[1], launch->shmem_size) *
                    hri_cpu_property(HRI_PROPERTY_multiprocessor_count);
    } else if (question == HRI_AVAILABLE_SHMEM) {
        const int share = hri_cpu_property(HRI_PROPERTY_max_shared_memory_per_multiprocessor) /
                          (int)launch->grid[0];
        answer[0] = smaller(share > fixed_shared(info) ? share - fixed_shared(info) : 0,
                            self->dynamic_shared_limit);
    } else if (hri_cpu_arch < 90) {
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "the CPU device has no clusters as sm_80; set HEADRACE_CPU_ARCH=sm_90a");
    } else {
        const int places = hri_cpu_property(HRI_PROPERTY_multiprocessor_count);
        const uint32_t *cluster = launch->cluster[0] ? launch->cluster : info->cluster;
        const int size = cluster[0] ? (int)(cluster[0] * cluster[1] * cluster[2]) : 1;
        const int blocks = active_blocks(info, threads * (int)(launch->block[1] * launch->block[2]),
                                         launch->shmem_size);
        answer[0] = question == HRI_CLUSTER_SIZE ? (blocks ? places : 0)
                                                 : (blocks * places + size - 1) / size;
    }
    return HR_OK;
}

static hr_status get_natives(void *device, void *loaded, void *handle, void *natives[2]) {
    (void)device;
    natives[0] = natives[1] = handle ? handle : loaded;
    return HR_OK;
}

const hri_code_slots hri_cpu_code_slots = {
    .load = load,
    .unload = unload,
    .global = get_global,
    .bind = bind_global,
    .function = get_function,
    .parameter = get_parameter,
    .get_attribute = get_attribute,
    .set_attribute = set_attribute,
    .occupancy = occupancy,
    .natives = get_natives,
};
