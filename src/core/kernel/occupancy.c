/* What the device says of a kernel: attributes and occupancy. */
#include <string.h>

#include "backend/attributes.h"
#include "core/kernel/module.h"

static hr_status function_on(hr_kernel *kernel, hr_device *device, hri_function **function) {
    HRI_REQUIRE(kernel);
    if (!device) device = kernel->first ? kernel->first->device : kernel->module->device;
    return hri_kernel_on(kernel, device, function);
}

static hr_status get_native(hr_kernel *kernel, hr_device *device, size_t which, void **native) {
    HRI_REQUIRE(native);
    hri_function *function;
    void *both[2] = {0};
    HRI_TRY(function_on(kernel, device, &function));
    HRI_TRY(HRI_CALL(function->device, code->natives, function->module->native, function->native,
                     both));
    *native = both[which];
    return HR_OK;
}

hr_status hr_kernel_native(hr_kernel *kernel, hr_device *device, void **native) {
    return get_native(kernel, device, 0, native);
}

hr_status hr_kernel_native_kernel(hr_kernel *kernel, hr_device *device, void **native) {
    return get_native(kernel, device, 1, native);
}

hr_status hr_kernel_get_attribute(hr_kernel *kernel, hr_device *device, const char *name,
                                  int *value) {
    static const struct {
        const char *name;
        int number;
    } attributes[] = {
#define X(name, number) {#name, number},
        HRI_KERNEL_ATTRIBUTES(X)
#undef X
    };
    HRI_REQUIRE(name);
    HRI_REQUIRE(value);
    hri_function *function;
    HRI_TRY(function_on(kernel, device, &function));
    for (size_t i = 0; i < HRI_COUNT(attributes); i++)
        if (strcmp(attributes[i].name, name) == 0)
            return HRI_CALL(function->device, code->get_attribute, function->native,
                            attributes[i].number, value);
    return hri_fail(HR_ERROR_NOT_FOUND, "no kernel attribute is called \"%s\"", name);
}

static hr_status ask(hr_kernel *kernel, hr_device *device, hri_occupancy_question question,
                     int blocks, int block_size, size_t shmem_size, int answer[2]) {
    hri_function *function;
    HRI_TRY(function_on(kernel, device, &function));
    const int smallest_block = question == HRI_BEST_BLOCK ? 0 : 1;
    if (blocks < 1 || block_size < smallest_block || block_size > function->device->limits.block[0])
        return hri_fail(HR_ERROR_INVALID, "%d blocks of %d threads make no launch of %s", blocks,
                        block_size, kernel->name);
    HRI_TRY(hri_allow_shared_memory(function, shmem_size));
    const hri_kernel_command launch = {.function = function->native,
                                       .grid = {(uint32_t)blocks, 1, 1},
                                       .block = {(uint32_t)block_size, 1, 1},
                                       .shmem_size = (uint32_t)shmem_size};
    return HRI_CALL(function->device, code->occupancy, question, &launch, answer);
}

hr_status hr_kernel_max_active_blocks(hr_kernel *kernel, hr_device *device, int block_size,
                                      size_t shmem_size, int *blocks) {
    HRI_REQUIRE(blocks);
    int answer[2] = {0};
    HRI_TRY(ask(kernel, device, HRI_ACTIVE_BLOCKS, 1, block_size, shmem_size, answer));
    *blocks = answer[0];
    return HR_OK;
}

hr_status hr_kernel_best_block_size(hr_kernel *kernel, hr_device *device, size_t shmem_size,
                                    int limit, int *grid_size, int *block_size) {
    HRI_REQUIRE(grid_size);
    HRI_REQUIRE(block_size);
    int answer[2] = {0};
    HRI_TRY(ask(kernel, device, HRI_BEST_BLOCK, 1, limit, shmem_size, answer));
    *grid_size = answer[0];
    *block_size = answer[1];
    return HR_OK;
}

/* Of the sizes that put the most threads on a multiprocessor, it takes the largest. */
hr_status hr_kernel_best_block_size_by(hr_kernel *kernel, hr_device *device,
                                       size_t (*shmem_size)(int block_size), int limit,
                                       int *grid_size, int *block_size) {
    HRI_REQUIRE(shmem_size);
    HRI_REQUIRE(grid_size);
    HRI_REQUIRE(block_size);
    hri_function *function;
    HRI_TRY(function_on(kernel, device, &function));
    if (limit <= 0 || limit > function->max_threads) limit = function->max_threads;
    *grid_size = *block_size = 0;
    for (int size = limit, most = 0; size > 0; size = (size - 1) / 32 * 32) {
        const size_t bytes = shmem_size(size);
        int blocks = 0;
        if (bytes <= (size_t)(function->device->limits.shared_memory - function->static_shared))
            HRI_TRY(hr_kernel_max_active_blocks(kernel, device, size, bytes, &blocks));
        if (blocks * size <= most) continue;
        most = blocks * size;
        *block_size = size;
        *grid_size = blocks * function->device->limits.multiprocessors;
    }
    return HR_OK;
}

hr_status hr_kernel_available_shmem(hr_kernel *kernel, hr_device *device, int blocks,
                                    int block_size, size_t *shmem_size) {
    HRI_REQUIRE(shmem_size);
    int answer[2] = {0};
    HRI_TRY(ask(kernel, device, HRI_AVAILABLE_SHMEM, blocks, block_size, 0, answer));
    *shmem_size = (size_t)answer[0];
    return HR_OK;
}

static hr_status ask_of_clusters(hr_kernel *kernel, hr_device *device,
                                 hri_occupancy_question question, const hr_launch_config *config,
                                 int *result) {
    HRI_REQUIRE(result);
    hri_function *function;
    hri_kernel_command launch = {0};
    int answer[2] = {0};
    HRI_TRY(function_on(kernel, device, &function));
    HRI_TRY(hri_shape_launch(function, config, &launch));
    HRI_TRY(HRI_CALL(function->device, code->occupancy, question, &launch, answer));
    *result = answer[0];
    return HR_OK;
}

hr_status hr_kernel_max_cluster_size(hr_kernel *kernel, hr_device *device,
                                     const hr_launch_config *config, int *blocks) {
    return ask_of_clusters(kernel, device, HRI_CLUSTER_SIZE, config, blocks);
}

hr_status hr_kernel_max_active_clusters(hr_kernel *kernel, hr_device *device,
                                        const hr_launch_config *config, int *clusters) {
    return ask_of_clusters(kernel, device, HRI_ACTIVE_CLUSTERS, config, clusters);
}
