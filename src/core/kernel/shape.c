/* A launch's shape: from what the caller gave to a grid that the device takes. */
#include <inttypes.h>

#include "backend/attributes.h"
#include "core/kernel/module.h"

enum { PICKED_BLOCK = 256, WARP = 32, PORTABLE_CLUSTER = 8, LARGEST_CLUSTER = 16 };

static hr_status read_dim(const hr_dim *dim, const char *name, int64_t smallest, int64_t sizes[3]) {
    if (HRI_UNLIKELY(dim->rank < 0 || dim->rank > 3))
        return hri_fail(HR_ERROR_INVALID, "%s has 1 to 3 sizes, not %" PRId64, name, dim->rank);
    for (int i = 0; i < 3; i++) {
        sizes[i] = i < dim->rank ? dim->sizes[i] : 1;
        if (HRI_UNLIKELY(sizes[i] < smallest))
            return hri_fail(HR_ERROR_INVALID,
                            "%s.%c is %" PRId64 ", and must be %" PRId64 " or more", name, "xyz"[i],
                            sizes[i], smallest);
    }
    return HR_OK;
}

static inline bool lacks_rank(const hr_dim *dim) {
    return !dim->rank && dim->sizes[0];
}

/* The smallest power of two that covers `wanted`, but at most `most`, which is one too. */
static int64_t covering(int64_t wanted, int64_t most) {
    while (most > 1 && most / 2 >= wanted)
        most /= 2;
    return most;
}

/* Powers of two, and rows of a warp, as kernels commonly assume and as coalescing wants. */
static void pick_block(const hri_function *function, const int64_t threads[3], int64_t block[3]) {
    int64_t budget = PICKED_BLOCK;
    while (budget > function->max_threads)
        budget /= 2;
    if (threads[1] == 1 && threads[2] == 1) {
        block[0] = budget;
        block[1] = block[2] = 1;
        return;
    }
    const int64_t row = covering(threads[0], budget < WARP ? budget : WARP);
    block[1] = covering(threads[1], budget / row);
    const int64_t depth = budget / row / block[1], deepest = function->device->limits.block[2];
    block[2] = covering(threads[2], depth < deepest ? depth : deepest);
    block[0] = budget / block[1] / block[2];
}

static hr_status check_block(const hri_function *function, const int64_t block[3]) {
    for (int i = 0; i < 3; i++)
        if (HRI_UNLIKELY(block[i] > function->device->limits.block[i]))
            return hri_fail(HR_ERROR_INVALID, "block.%c is %" PRId64 ", and the limit is %d",
                            "xyz"[i], block[i], function->device->limits.block[i]);
    const int64_t threads = block[0] * block[1] * block[2];
    if (HRI_LIKELY(threads <= function->max_threads)) return HR_OK;
    return hri_fail(HR_ERROR_INVALID,
                    "a block of %" PRId64 " threads is past this kernel's limit of %d, which its "
                    "registers, its __launch_bounds__ or the device set",
                    threads, function->max_threads);
}

static hr_status check_cluster(hri_function *function, const int64_t cluster[3]) {
    hr_device *device = function->device;
    HRI_TRY(hri_require_hopper(device, "clusters"));
    const int *required = function->required_cluster;
    int64_t blocks = 1;
    for (int i = 0; i < 3; i++) {
        if (required[0] && cluster[i] != required[i])
            return hri_fail(HR_ERROR_INVALID,
                            "its __cluster_dims__ are (%d, %d, %d), and `cluster` "
                            "must be the same or absent",
                            required[0], required[1], required[2]);
        blocks *= cluster[i] <= LARGEST_CLUSTER ? cluster[i] : LARGEST_CLUSTER + 1;
    }
    if (blocks > LARGEST_CLUSTER)
        return hri_fail(HR_ERROR_INVALID, "a cluster has %d blocks at most", LARGEST_CLUSTER);
    if (blocks > PORTABLE_CLUSTER && !function->allows_large_clusters) {
        HRI_TRY(HRI_CALL(device, code->set_attribute, function->native,
                         HRI_ATTRIBUTE_non_portable_cluster_size_allowed, 1));
        function->allows_large_clusters = true;
    }
    return HR_OK;
}

/* The attribute is only a ceiling, and is shared by every handle of the kernel, so it is raised all
 * the way: then no thread can lower it under another. */
hr_status hri_allow_shared_memory(hri_function *function, uint64_t size) {
    if (HRI_LIKELY(size <= (uint64_t)function->dynamic_shared_limit)) return HR_OK;
    const int limit = function->device->limits.shared_memory - function->static_shared;
    if (size > (uint64_t)limit)
        return hri_fail(HR_ERROR_INVALID,
                        "%" PRIu64
                        " bytes of dynamic shared memory are past the limit of %d: a block "
                        "on %s has %d, and the kernel's own variables take %d",
                        size, limit, function->device->label,
                        function->device->limits.shared_memory, function->static_shared);
    HRI_TRY(HRI_CALL(function->device, code->set_attribute, function->native,
                     HRI_ATTRIBUTE_max_dynamic_shared_size_bytes, limit));
    function->dynamic_shared_limit = limit;
    return HR_OK;
}

static hr_status check_cooperative(const hri_function *function, const hri_kernel_command *launch) {
    hr_device *device = function->device;
    if (!device->limits.cooperates)
        return hri_fail(HR_ERROR_UNSUPPORTED, "%s has no cooperative launch", device->label);
    hri_kernel_command flat = *launch;
    int answer[2] = {0};
    flat.block[0] *= flat.block[1] * flat.block[2];
    HRI_TRY(HRI_CALL(device, code->occupancy, HRI_ACTIVE_BLOCKS, &flat, answer));
    const uint64_t blocks = (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2];
    const uint64_t limit = (uint64_t)answer[0] * (uint64_t)device->limits.multiprocessors;
    if (blocks <= limit) return HR_OK;
    return hri_fail(HR_ERROR_INVALID,
                    "a cooperative grid of %" PRIu64 " blocks is past the %" PRIu64
                    " of this size that %s can run at once",
                    blocks, limit, device->label);
}

static hr_status read_flags(const hri_function *function, uint32_t flags,
                            hri_kernel_command *launch) {
    const uint32_t policy = flags / HR_LAUNCH_SPREAD % 4;
    if (flags & 0xf0 || flags >> 8 > 101 || policy == 3)
        return hri_fail(HR_ERROR_INVALID, "0x%x is not a set of HR_LAUNCH_ flags", flags);
    launch->priority = (uint8_t)(flags >> 8);
    launch->cluster_policy = function->device->arch >= 90 ? (uint8_t)policy : 0;
    launch->is_cooperative = flags & HR_LAUNCH_COOPERATIVE;
    /* It only permits an overlap, so a device that has none is right to run the kernels in turn. */
    launch->is_programmatic = (flags & HR_LAUNCH_PROGRAMMATIC) && function->device->arch >= 90;
    return launch->is_cooperative ? check_cooperative(function, launch) : HR_OK;
}

static HRI_APART hr_status shape_any(hri_function *function, const hr_launch_config *config,
                                     hri_kernel_command *launch) {
    if (!config) return hri_fail(HR_ERROR_INVALID, "`config` is NULL; make one with HR_LAUNCH");
    hr_launch_config copy;
    if (HRI_UNLIKELY(config->size != sizeof *config)) {
        HRI_TRY(hri_read_options(&copy, sizeof copy, config, "hr_launch_config"));
        config = &copy;
    }
    if (HRI_UNLIKELY(lacks_rank(&config->grid) || lacks_rank(&config->block) ||
                     lacks_rank(&config->threads) || lacks_rank(&config->cluster)))
        return hri_fail(HR_ERROR_INVALID, "sizes need HR_DIM, as in `.block = HR_DIM(32, 8)`");
    const bool has_threads = config->threads.rank, has_cluster = config->cluster.rank;
    if (HRI_UNLIKELY(has_threads ? config->grid.rank : !config->grid.rank || !config->block.rank))
        return hri_fail(HR_ERROR_INVALID, "give both grid and block, or else threads and no grid");

    int64_t grid[3], block[3], cluster[3] = {1, 1, 1};
    HRI_TRY(read_dim(has_threads ? &config->threads : &config->grid,
                     has_threads ? "threads" : "grid", 0, grid));
    if (config->block.rank)
        HRI_TRY(read_dim(&config->block, "block", 1, block));
    else
        pick_block(function, grid, block);
    HRI_TRY(check_block(function, block));
    if (HRI_UNLIKELY(has_cluster)) {
        HRI_TRY(read_dim(&config->cluster, "cluster", 1, cluster));
        HRI_TRY(check_cluster(function, cluster));
    } else if (HRI_UNLIKELY(has_threads && function->required_cluster[0])) {
        for (int i = 0; i < 3; i++)
            cluster[i] = function->required_cluster[i];
    }
    HRI_TRY(hri_allow_shared_memory(function, config->shmem_size));

    const bool is_empty = !grid[0] || !grid[1] || !grid[2];
    for (int i = 0; i < 3; i++) {
        if (has_threads && grid[i] > 1) grid[i] = (grid[i] - 1) / (block[i] * cluster[i]) + 1;
        const int limit = function->device->limits.grid[i];
        if (HRI_UNLIKELY(!is_empty && (grid[i] > limit || grid[i] * cluster[i] > limit)))
            return hri_fail(HR_ERROR_INVALID,
                            "grid.%c comes to %" PRId64 "%s, and the limit is %d blocks", "xyz"[i],
                            grid[i], has_cluster ? " clusters" : "", limit);
        const int required = function->required_cluster[i];
        if (HRI_UNLIKELY(required && !is_empty && grid[i] * cluster[i] % required))
            return hri_fail(HR_ERROR_INVALID,
                            "grid.%c is %" PRId64
                            " blocks, which is no multiple of the %d in its __cluster_dims__",
                            "xyz"[i], grid[i], required);
        launch->grid[i] = is_empty ? 0 : (uint32_t)(grid[i] * cluster[i]);
        launch->block[i] = (uint32_t)block[i];
        launch->cluster[i] = has_cluster ? (uint32_t)cluster[i] : 0;
    }
    launch->function = function->native;
    launch->shmem_size = (uint32_t)config->shmem_size;
    launch->is_cooperative = launch->is_programmatic = false;
    launch->may_overlap = function->may_overlap && !has_cluster &&
                          !(config->flags & ~(uint32_t)HR_LAUNCH_PROGRAMMATIC);
    return HRI_UNLIKELY(config->flags) ? read_flags(function, config->flags, launch) : HR_OK;
}

static HRI_ALWAYS_INLINE int64_t is_given(const hr_dim *dim) {
    return dim->rank | dim->sizes[0];
}

/* Most launches have one axis and no options. False leaves the rest, right or wrong, to shape_any.
 */
static HRI_ALWAYS_INLINE bool shape_line(const hri_function *function,
                                         const hr_launch_config *config,
                                         hri_kernel_command *launch) {
    if (HRI_UNLIKELY(!config || config->size != sizeof *config ||
                     (config->flags | is_given(&config->cluster) | function->required_cluster[0]) ||
                     config->shmem_size > (uint64_t)function->dynamic_shared_limit))
        return false;
    uint64_t grid = (uint64_t)config->grid.sizes[0], block = (uint64_t)config->block.sizes[0];
    if (config->threads.rank == 1 && !(is_given(&config->grid) | is_given(&config->block))) {
        block = PICKED_BLOCK;
        grid = ((uint64_t)config->threads.sizes[0] - 1) / PICKED_BLOCK + 1;
    } else if (HRI_UNLIKELY(config->grid.rank != 1 || config->block.rank != 1 ||
                            is_given(&config->threads))) {
        return false;
    }
    /* A size of 0 or less wraps, and so is past its limit. */
    if (HRI_UNLIKELY(grid - 1 >= (uint64_t)function->device->limits.grid[0] ||
                     block - 1 >= (uint64_t)function->max_threads))
        return false;
    launch->function = function->native;
    launch->grid[0] = (uint32_t)grid;
    launch->block[0] = (uint32_t)block;
    launch->grid[1] = launch->grid[2] = launch->block[1] = launch->block[2] = 1;
    launch->cluster[0] = launch->cluster[1] = launch->cluster[2] = 0;
    launch->shmem_size = (uint32_t)config->shmem_size;
    launch->is_cooperative = launch->is_programmatic = false;
    launch->may_overlap = function->may_overlap;
    return true;
}

HRI_HOT hr_status hri_shape_launch(hri_function *function, const hr_launch_config *config,
                                   hri_kernel_command *launch) {
    return shape_line(function, config, launch) ? HR_OK : shape_any(function, config, launch);
}
