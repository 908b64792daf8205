/* Running a grid. A worker runs one block at a time, and takes on more only while those that it has
 * are waiting, as they may be for blocks that have not begun. Where a launch has clusters, a
 * cluster's first block stands here for all of it. */
#include <fenv.h>
#include <sched.h>
#include <string.h>

#include "backend/cpu/ptx/run/checks.h"
#include "backend/cpu/ptx/run/workers.h"
#include "base/os.h"

enum { MAX_BATCH_THREADS = 32768, BATCHES_PER_WORKER = 8 };
enum { STIRRED_BLOCKS = 2, OPENING_TURNS = 128, BASIC_BLOCKS_IN_A_TURN = 16 };

/* The system cannot sleep for much less. */
#define SHORTEST_SLEEP (50 * HRI_MICROSECOND)

typedef struct worker {
    ptx_run *run;
    HRI_VECTOR(ptx_block *) blocks; /* those that have begun come first */
    size_t begun;
    uint64_t next, end; /* the block numbers that it has claimed */
} worker;

static bool is_over(const ptx_run *run) {
    return atomic_load(&run->has_failed) || atomic_load(run->stop);
}

/* Batches shrink toward the end, so that the workers finish together. Blocks that may wait for
 * those before them are handed out one at a time. */
static uint64_t batch_size(const ptx_run *run, uint64_t left) {
    const uint64_t share = left / ((uint64_t)run->workers * BATCHES_PER_WORKER),
                   most = MAX_BATCH_THREADS / run->threads;
    if (!share || run->kernel->polls || run->launch->is_cooperative) return 1;
    return share < most ? share : most;
}

/* Takes over a block of the opening, or else makes one. It then stands after those that have begun.
 * Returns whether it has begun already. */
static bool add_block(worker *w, bool may_make) {
    ptx_run *run = w->run;
    const bool has_room = HRI_RESERVE(&w->blocks, w->blocks.count + 1) == HR_OK;
    const size_t place = has_room && run->adopted < run->opened_count ? run->adopted++ : SIZE_MAX;
    if (has_room && place >= run->opened_count && !may_make) return false;
    ptx_block *block = place < run->opened_count ? run->opened[place]
                       : has_room                ? hri_ptx_new_cluster(run)
                                                 : NULL;
    if (!block) {
        hri_ptx_fail_run(run, HR_ERROR_OUT_OF_MEMORY);
        return false;
    }
    w->blocks.items[w->blocks.count++] = block;
    w->blocks.items[w->blocks.count - 1] = w->blocks.items[w->begun];
    w->blocks.items[w->begun] = block;
    return place < run->unfinished_count;
}

static bool begin_block(worker *w) {
    ptx_run *run = w->run;
    if (w->begun * run->threads * run->cluster_size >= HRI_PTX_COOPERATIVE_THREADS) return false;
    if (run->adopted < run->unfinished_count && add_block(w, false)) {
        w->begun++;
        return true;
    }
    if (w->next == w->end && w->end < run->clusters) {
        const uint64_t batch = batch_size(run, run->clusters - w->end);
        w->next = atomic_fetch_add_explicit(&run->next_block, batch, memory_order_relaxed);
        w->end = w->next + batch;
    }
    if (w->next >= run->clusters) return false;
    if (w->begun == w->blocks.count) add_block(w, true);
    if (is_over(run)) return false;
    const bool is_swapped = run->opens_with_last && w->next == run->clusters - 1;
    hri_ptx_start_cluster(w->blocks.items[w->begun++],
                          is_swapped ? PTX_OPENING_BLOCKS - 1 : w->next);
    w->next++;
    return true;
}

/* Gives each block a turn. Returns the time at which one can next run: 0 if that is now. */
static uint64_t take_turns(worker *w) {
    uint64_t soonest = HRI_NEVER;
    for (size_t i = 0; i < w->begun;) {
        ptx_block *block = w->blocks.items[i];
        if (block->wake_time && hri_now() >= block->wake_time) block->wake_time = 0;
        if (block->wake_time || hri_ptx_resume_cluster(block) != PTX_FINISHED) {
            if (block->wake_time < soonest) soonest = block->wake_time;
            i++;
            continue;
        }
        w->blocks.items[i] = w->blocks.items[--w->begun];
        w->blocks.items[w->begun] = block;
    }
    return soonest;
}

static void pause_until(uint64_t time) {
    const uint64_t now = time ? hri_now() : 0;
    if (time > now + SHORTEST_SLEEP)
        hri_sleep(time - now);
    else if (!time)
        sched_yield();
}

static void commit_updates(const worker *w) {
    for (size_t i = 0; i < w->blocks.count; i++)
        hri_ptx_commit_updates(w->blocks.items[i]);
}

/* The first few blocks take short turns on one thread, so that the seed alone decides how they
 * interleave. The grid's last block is among them, unless it may wait for the others. */
static void open_grid(ptx_run *run) {
    const uint32_t count =
        run->clusters < PTX_OPENING_BLOCKS ? (uint32_t)run->clusters : PTX_OPENING_BLOCKS;
    worker w = {run, .blocks.items = run->opened};
    uint8_t order[PTX_OPENING_BLOCKS];
    hri_ptx_draw_order(order, count, &(uint64_t){run->launch->seed}, run->launch->seed);
    run->opens_with_last = !run->kernel->polls && run->clusters > count;
    run->next_block = count;
    run->is_opening = true;
    for (; w.begun < count; w.begun++) {
        ptx_block *block = run->opened[w.begun] = hri_ptx_new_cluster(run);
        if (!block) {
            hri_ptx_fail_run(run, HR_ERROR_OUT_OF_MEMORY);
            break;
        }
        const uint32_t number = order[w.begun];
        hri_ptx_start_cluster(block, run->opens_with_last && number == count - 1 ? run->clusters - 1
                                                                                 : number);
        if (number < STIRRED_BLOCKS) hri_ptx_begin_stirring(block, number);
    }
    run->opened_count = w.blocks.count = w.begun;
    for (int turn = 0; turn < OPENING_TURNS && w.begun && !is_over(run); turn++) {
        for (size_t i = 0; count > 1 && i < w.begun; i++)
            run->opened[i]->slice = BASIC_BLOCKS_IN_A_TURN;
        take_turns(&w);
    }
    commit_updates(&w);
    for (size_t i = 0; i < run->opened_count; i++)
        run->opened[i]->slice = 0;
    run->unfinished_count = w.begun;
    run->is_opening = false;
    if (run->fault.at) run->has_failed = true;
}

static void work(void *data) {
    worker w = {.run = data};
    fenv_t callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    for (uint64_t soonest = 0; !is_over(w.run); soonest = take_turns(&w)) {
        const size_t waiting = w.begun;
        if (waiting) commit_updates(&w);
        while (w.begun <= waiting + waiting / 2 && begin_block(&w))
            continue;
        if (!w.begun) break;
        if (w.begun == waiting) pause_until(soonest);
    }
    commit_updates(&w);
    fesetenv(&callers);
    for (size_t i = 0; i < w.blocks.count; i++)
        hri_ptx_free_cluster(w.blocks.items[i]);
    free(w.blocks.items);
}

static hr_status measure_clusters(ptx_run *run) {
    const uint32_t *given =
        run->launch->cluster[0] ? run->launch->cluster : run->kernel->info.cluster;
    run->cluster_size = 1;
    for (int axis = 0; axis < 3; axis++) {
        run->cluster[axis] = given[axis] ? given[axis] : 1;
        if (run->cluster[axis] > PTX_MAX_CLUSTER / run->cluster_size ||
            run->launch->grid[axis] % run->cluster[axis])
            return hri_fail(HR_ERROR_INVALID,
                            "a cluster has at most %d blocks, and a grid is whole clusters",
                            PTX_MAX_CLUSTER);
        run->cluster_size *= run->cluster[axis];
    }
    run->clusters = run->blocks / run->cluster_size;
    return HR_OK;
}

static hr_status measure(ptx_run *run) {
    const hri_ptx_launch *launch = run->launch;
    uint64_t threads = 1;
    bool overflows = false;
    run->blocks = 1;
    for (int axis = 0; axis < 3; axis++) {
        overflows |= __builtin_mul_overflow(threads, launch->block[axis], &threads);
        overflows |= __builtin_mul_overflow(run->blocks, launch->grid[axis], &run->blocks);
    }
    if (overflows || !threads || threads > PTX_MAX_THREADS || run->blocks > INT64_MAX)
        return hri_fail(HR_ERROR_INVALID,
                        "a block has from 1 to %d threads, and a grid has under 2^63 blocks",
                        PTX_MAX_THREADS);
    if (launch->is_cooperative && run->blocks > HRI_PTX_COOPERATIVE_THREADS / threads)
        return hri_fail(HR_ERROR_INVALID,
                        "a cooperative launch on the CPU device has at most %d threads",
                        HRI_PTX_COOPERATIVE_THREADS);
    if (launch->dynamic_shared_size > PTX_MAX_SHARED_BYTES)
        return hri_fail(HR_ERROR_INVALID, "a block has at most %d bytes of dynamic shared memory",
                        PTX_MAX_SHARED_BYTES);
    const hri_ptx_kernel *kernel = run->kernel;
    HRI_TRY(measure_clusters(run));
    run->threads = (uint32_t)threads;
    run->warps = (run->threads + PTX_WARP - 1) / PTX_WARP;
    run->shared_size = kernel->regions.items[PTX_DYNAMIC_SHARED_ORIGIN].begin - PTX_SHARED_WINDOW -
                       PTX_SHARED_START + launch->dynamic_shared_size;

    for (size_t i = 0; i < HRI_COUNT(run->limits); i++)
        run->limits[i] = launch->limits             ? launch->limits[i]
                         : i == HR_LIMIT_STACK_SIZE ? 8192
                                                    : SIZE_MAX;
    const uint64_t stack = ptx_round_up(run->limits[HR_LIMIT_STACK_SIZE], 8) * kernel->stack_scale;
    run->stack_bytes = stack < PTX_MAX_STACK_BYTES ? stack : PTX_MAX_STACK_BYTES;

    /* An odd number of 16-byte units keeps the threads' copies on different sets of the cache. */
    run->local_stride = (kernel->stack_start + 2 * run->stack_bytes) | 16;
    return HR_OK;
}

/* Reads alone make no race. */
static bool is_watched(const hri_ptx_launch *launch, const hri_ptx_array *array) {
    for (size_t i = 0; launch->is_checked && !array->may_race && i < launch->array_count; i++) {
        const hri_ptx_array *other = &launch->arrays[i];
        if (other->is_written && other->begin < array->end && array->begin < other->end)
            return true;
    }
    return false;
}

static ptx_region region_of(const hri_ptx_launch *launch, const hri_ptx_array *array) {
    uintptr_t begin, end;
    return (ptx_region){.begin = array->begin,
                        .size = array->end - array->begin,
                        .kind = PTX_REGION_ARGUMENT,
                        .space = PTX_GLOBAL,
                        .is_read_only = array->is_read_only,
                        .is_freed = array->end > array->begin && launch->locate &&
                                    launch->locate(array->begin, &begin, &end) == HRI_PTX_FREED,
                        .is_unwatched = !is_watched(launch, array),
                        .index = array->parameter};
}

/* The parameters are copied, so that they are as aligned as any of them can ask. */
static hr_status find_regions(ptx_run *run) {
    const hri_ptx_launch *launch = run->launch;
    const hri_ptx_kernel *kernel = run->kernel;
    const size_t fixed = kernel->regions.count, room = ptx_round_up(kernel->parameter_bytes + 8, 8);
    run->region_count = (uint32_t)(fixed + launch->array_count);
    run->parameters = hri_alloc_aligned(room + run->region_count * sizeof(ptx_region), 256);
    if (!run->parameters) return HR_ERROR_OUT_OF_MEMORY;
    memset(run->parameters, 0, room);
    if (kernel->parameter_bytes)
        memcpy(run->parameters, launch->parameters, kernel->parameter_bytes);

    run->regions = (ptx_region *)(run->parameters + room);
    memcpy(run->regions, kernel->regions.items, fixed * sizeof(ptx_region));
    run->regions[PTX_DYNAMIC_SHARED_ORIGIN].size = launch->dynamic_shared_size;
    run->regions[PTX_STACK_ORIGIN].size = run->stack_bytes;
    run->regions[PTX_PARAMETERS_ORIGIN] = (ptx_region){.begin = (uintptr_t)run->parameters,
                                                       .size = kernel->parameter_bytes,
                                                       .kind = PTX_REGION_PARAMETERS,
                                                       .space = PTX_GLOBAL,
                                                       .is_read_only = true};
    for (size_t i = 0; i < launch->array_count; i++)
        run->regions[fixed + i] = region_of(launch, &launch->arrays[i]);
    return HR_OK;
}

/* A launch that is checked needs no opening, as it finds races whatever the order. Clusters
 * stir themselves. */
static void run_blocks(ptx_run *run) {
    if (run->launch->is_checked) {
        run->shadow = hri_ptx_new_shadow(run);
        if (!run->shadow) hri_ptx_fail_run(run, HR_ERROR_OUT_OF_MEMORY);
    } else if (run->cluster_size == 1) {
        fenv_t callers;
        fegetenv(&callers);
        fesetenv(FE_DFL_ENV);
        open_grid(run);
        fesetenv(&callers);
    }
    const uint64_t left = run->clusters - run->opened_count + run->unfinished_count;
    const unsigned cores = left > 1 ? hri_core_count() : 1;
    run->workers = cores < left ? cores : (unsigned)left;
    if (left && !is_over(run)) hri_ptx_share_work(work, run, run->workers - 1);
    for (size_t i = run->adopted; i < run->opened_count; i++)
        hri_ptx_free_cluster(run->opened[i]);
    hri_ptx_free_shadow(run->shadow);
}

hr_status hri_ptx_run(const hri_ptx_launch *launch) {
    ptx_run run = {.launch = launch, .kernel = launch->kernel, .lanes = hri_ptx_choose_lanes()};
    static const atomic_bool never;
    run.stop = launch->stop ? launch->stop : &never;
    run.name = launch->name ? launch->name : run.kernel->info.name;
    HRI_TRY(measure(&run));
    if (!run.blocks) return HR_OK;
    HRI_TRY(find_regions(&run));

    pthread_mutex_init(&run.lock, NULL);
    run_blocks(&run);
    pthread_mutex_destroy(&run.lock);
    free(run.parameters);
    if (run.error.status == HR_OK && atomic_load(run.stop))
        return hri_fail(HR_ERROR_INTERRUPTED, "kernel `%s` was stopped", run.name);
    return hri_error_raise(&run.error);
}
