/* A launch as it runs, and one of its blocks. */
#ifndef HRI_PTX_BLOCK_H
#define HRI_PTX_BLOCK_H

#include "backend/cpu/ptx/ir/lanes.h"
#include "backend/cpu/ptx/ir/module.h"

enum { PTX_OPENING_BLOCKS = 4, PTX_STIRRED_PHASES = 16 };

/* Each word of fresh memory. */
#define PTX_FRESH UINT32_C(0x7ffb7ffb)

typedef struct ptx_shadow ptx_shadow;

typedef struct ptx_run {
    const hri_ptx_launch *launch;
    const hri_ptx_kernel *kernel;
    const char *name;
    const ptx_lanes *lanes;
    ptx_region *regions; /* indexed by origin */
    uint32_t region_count;
    char *parameters;
    uint32_t threads, warps; /* in a block */
    uint64_t blocks;
    uint32_t cluster[3], cluster_size; /* a launch with no clusters has them of one block */
    uint64_t clusters;
    unsigned workers;
    size_t shared_size, local_stride;
    const atomic_bool *stop;

    atomic_bool has_failed;
    atomic_uint_fast64_t grid_phase; /* how often the grid's barrier has opened */
    pthread_mutex_t lock;            /* over the next three */
    uint64_t at_grid_barrier, finished;
    hri_error error;
    atomic_uint_fast64_t next_block;

    /* What the opening leaves for the workers. Those blocks that have not ended come first. */
    struct ptx_block *opened[PTX_OPENING_BLOCKS];
    size_t opened_count, unfinished_count;
    atomic_size_t adopted;
    bool is_opening;
    struct {
        const ptx_instruction *at;
        uint64_t thread;  /* in the grid */
    } fault;              /* that `error` tells of, during the opening */
    bool opens_with_last; /* the last block and the last of the opening have changed places */

    ptx_shadow *shadow; /* of global memory, if the launch is checked */

    size_t limits[HR_LIMIT_HEAP_SIZE + 1];
    uint64_t stack_bytes;    /* of each half of a thread's stack */
    atomic_size_t printed;   /* what a GPU's buffer would hold by now */
    atomic_bool lacked_heap; /* malloc has given NULL */
} ptx_run;

/* A set of a block's threads: a mask of lanes for each warp. */
typedef struct ptx_threads {
    uint32_t warps[PTX_MAX_WARPS];
} ptx_threads;

/* Threads that are ready to run from one address. */
typedef struct ptx_group {
    uint32_t address;
    bool is_resting; /* it gave way, and runs when nothing else can */
    ptx_threads threads;
} ptx_group;

typedef struct ptx_barrier {
    ptx_threads arrived, waiting;
    uint32_t expected; /* or 0 for the whole block */
    uint32_t trues, falses;
    const ptx_instruction *aligned; /* where threads wait, if all must come to the same place */
} ptx_barrier;

/* What a thread left when it stopped to wait. */
typedef struct ptx_waiter {
    const ptx_instruction *at;
    uint32_t members, operand, clamp;
    uint64_t value;
} ptx_waiter;

enum { PTX_RECENT_REGIONS = 4, PTX_MAX_UPDATES = 256 };

/* Atomic updates of one place, in order. They go to memory as a single update. */
typedef struct ptx_updates {
    const ptx_instruction *at;
    char *memory;
    uint64_t address;
    uint32_t count;
    uint16_t threads[PTX_MAX_UPDATES];
    uint64_t operands[PTX_MAX_UPDATES];
} ptx_updates;

typedef struct ptx_races ptx_races;
typedef struct ptx_reads ptx_reads;

/* A piece of an asynchronous copy that has not arrived. */
typedef struct ptx_copy {
    const ptx_instruction *at;
    char *memory;
    uint32_t value, thread, group;
} ptx_copy;

typedef struct ptx_block {
    ptx_run *run;
    const ptx_lanes *lanes;
    const ptx_instruction *code;
    ptx_register *registers;
    uint32_t warps;
    uint64_t number; /* in the grid */

    /* The threads that are running. None is outside the warps from `first` to before `end`. */
    ptx_threads active;
    uint32_t first, end, address;
    bool is_running;
    bool is_whole; /* they are all that have not exited */

    ptx_threads all, live;
    ptx_group *groups;
    uint32_t group_count;
    uint32_t earliest; /* the lowest address of a group that is not resting */

    /* The blocks of its cluster, by rank. The first owns the rest, and a worker sees only that. */
    struct ptx_block *peers[PTX_MAX_CLUSTER];
    bool has_ended;
    ptx_threads at_cluster_barrier, past_cluster_barrier;

    /* See phases.c. The last two are the cluster's, and the first block keeps them. */
    ptx_threads sleepers;
    const ptx_instruction *sleeping_at; /* the last test that failed, its thread and its mbarrier */
    uint32_t sleeper;
    const char *awaited;
    bool is_stuck;
    uint64_t changes;
    struct {
        uint64_t changes, since;
    } standstill;

    /* See stir.c. */
    bool is_stirred, has_yielded;
    uint32_t slice; /* the basic blocks left in its turn, or 0 once the opening is over */
    uint64_t random, draws;
    uint8_t warp_order[PTX_MAX_WARPS];
    uint16_t solos[PTX_STIRRED_PHASES]; /* how often a warp has run alone */

    bool has_polled; /* since the last jump back, it read what another thread may change */
    bool is_contended;
    uint32_t laps, rests;
    uint64_t wake_time;
    const ptx_instruction *poll; /* the last such read, with its thread and its address */
    uint32_t poller;
    uint64_t polled;
    struct {
        uint64_t address, value, since;
    } vigil; /* what the block has found unchanged at each stall */

    ptx_waiter *waiters;
    ptx_threads at_collective, at_grid_barrier;
    uint64_t awaited_phase; /* of the grid's barrier, or 0 */
    uint32_t barriers_in_use;
    ptx_barrier barriers[PTX_ALL_BARRIERS];

    /* While threads wait at an aligned barrier: the code after it, and those who ran that anyway.
     */
    const ptx_instruction *watched, *mapped;
    bool *is_join;
    uint32_t loop_end; /* the last instruction that can come back to that barrier, or 0 */
    ptx_threads joiners, bypassers;

    ptx_updates updates; /* may outlast the block that made them */
    char *shared, *local, *scratch;
    uint32_t *stack_tops;
    HRI_VECTOR(ptx_copy) copies;
    HRI_VECTOR(struct ptx_bulk) bulks;
    HRI_VECTOR(struct ptx_product *) products;
    uint32_t product_numbers[PTX_MAX_WARPS], product_groups[PTX_MAX_WARPS], *store_groups;
    uint32_t *commits; /* for each thread, the groups of copies that it has ended */

    /* These are for a launch that is checked. */
    ptx_races *races;
    ptx_reads *reads;
    uint32_t *undefined; /* for each register and warp, the lanes that have no defined value */
    const ptx_instruction *undefined_by; /* the shuffle that made the first of them, or NULL */
    const ptx_instruction *misaligned;
    uint32_t misaligned_thread;

    ptx_indexes per_block; /* the registers that each new block must reset or fill */
    ptx_region recent[PTX_RECENT_REGIONS];
    unsigned next_recent;
    ptx_region mapping; /* of the host, last found */
    char *memory;
} ptx_block;

/* Runs the statement that follows for each running thread. A `break` leaves only its warp. */
#define PTX_EACH_THREAD(block, thread)                                               \
    for (uint32_t each_warp = (block)->first; each_warp < (block)->end; each_warp++) \
        PTX_EACH_LANE ((block)->active.warps[each_warp], each_warp * PTX_WARP, thread)

/* The same for the lanes of `mask`, counted from `base`. */
#define PTX_EACH_LANE(mask, base, lane)                                                 \
    for (uint32_t lane##_left = (mask), lane;                                           \
         lane##_left && ((lane) = (base) + (uint32_t)__builtin_ctz(lane##_left), true); \
         lane##_left &= lane##_left - 1)

static inline const void *ptx_warp_of(const ptx_register *reg, uint32_t warp) {
    return reg->data + (size_t)warp * reg->step;
}

static inline uint64_t ptx_get(const ptx_register *reg, uint32_t thread) {
    const void *lanes = ptx_warp_of(reg, thread / PTX_WARP);
    return reg->width == 8 ? ((const u64 *)lanes)[thread % PTX_WARP]
                           : ((const u32 *)lanes)[thread % PTX_WARP];
}

/* The register must have been opened. */
static inline void ptx_set(const ptx_register *reg, uint32_t thread, uint64_t value) {
    if (reg->width == 8)
        ((u64 *)reg->column)[thread] = value;
    else
        ((u32 *)reg->column)[thread] = (u32)value;
}

static inline ptx_register *ptx_source(const ptx_block *block, const ptx_instruction *at,
                                       int which) {
    return &block->registers[at->sources[which]];
}

static inline uint32_t ptx_first_thread(const ptx_block *block) {
    return block->first * PTX_WARP + (uint32_t)__builtin_ctz(block->active.warps[block->first]);
}

static inline uint64_t ptx_origin(const ptx_register *reg, uint32_t thread) {
    return reg->origin == PTX_MIXED_ORIGIN ? reg->origins[thread] : reg->origin;
}

/* An operand in an instruction's list, whose outputs come first. */
static inline uint32_t ptx_listed(const ptx_block *block, const ptx_instruction *at,
                                  unsigned index) {
    return block->run->kernel->lists.items[at->list.first + index];
}

static inline ptx_register *ptx_input(const ptx_block *block, const ptx_instruction *at,
                                      unsigned index) {
    return &block->registers[ptx_listed(block, at, at->list.outputs + index)];
}

/* The outputs have been opened before a handler runs. */
static inline ptx_register *ptx_output(const ptx_block *block, const ptx_instruction *at,
                                       unsigned index) {
    return &block->registers[ptx_listed(block, at, index)];
}

/* Whether what is asynchronous takes effect as late as it may. */
static inline bool ptx_is_late(const ptx_block *block) {
    return block->is_stirred || block->races;
}

/* The register may be pending. */
static inline uint64_t ptx_get_address(const ptx_register *reg, uint32_t thread) {
    return reg->slope
               ? ((const u64 *)reg->single)[thread % PTX_WARP] + thread / PTX_WARP * reg->slope
               : ptx_get(reg, thread);
}

/* Whether the running threads may write every lane of a register. */
static inline bool ptx_may_overwrite(const ptx_block *block, const ptx_register *reg) {
    return block->is_whole || !reg->is_set;
}

/* Records that the register's value is now all in `single`, or all in `column`. */
static inline void ptx_overwritten(ptx_register *reg, bool is_single, uint64_t origin) {
    reg->data = is_single ? reg->single : reg->column;
    reg->step = is_single ? 0 : reg->width * PTX_WARP;
    reg->origin = origin;
    reg->slope = 0;
    reg->is_pending = false;
    reg->is_set = !reg->is_temporary;
}

/* Each runs one instruction for the running threads, and returns false after a fault. */
typedef bool ptx_handler(ptx_block *block, const ptx_instruction *at);

/* block.c */
ptx_block *hri_ptx_new_block(ptx_run *run);
void hri_ptx_free_block(ptx_block *block); /* takes NULL */
void hri_ptx_start_block(ptx_block *block, uint64_t number);

/* Makes the register's column ready for writes to some lanes, keeping the rest. */
ptx_register *hri_ptx_open(ptx_block *block, uint32_t index, uint64_t origin);

/* The same for a write by all the running threads, which may spare it the work. */
ptx_register *hri_ptx_open_result(ptx_block *block, const ptx_instruction *at);

/* Gives every running thread the same result. */
void hri_ptx_broadcast(ptx_block *block, const ptx_instruction *at, uint64_t value);

/* slope.c */
enum { PTX_WARPS_WORTH_A_SLOPE = 4 };

/* Runs a pure operation that has an operand with a slope. Returns false if it needs the columns. */
bool hri_ptx_compute_sloped(ptx_block *block, const ptx_instruction *at, uint64_t origin);
void hri_ptx_fill_column(const ptx_block *block, ptx_register *reg);

/* Comes before any reading of a register's lanes. A handler's sources have had it, except for the
 * address of a load or a store. */
static inline void ptx_make_readable(const ptx_block *block, ptx_register *reg) {
    if (reg->is_pending) hri_ptx_fill_column(block, reg);
}

/* execute.c */
typedef enum ptx_outcome { PTX_FINISHED, PTX_STALLED, PTX_FAILED } ptx_outcome;

/* Runs the block until it ends, or seems to be waiting for another block or for the host. */
ptx_outcome hri_ptx_resume(ptx_block *block);

/* schedule.c */
ptx_handler hri_ptx_run_jump, hri_ptx_run_branch, hri_ptx_run_call, hri_ptx_run_return,
    hri_ptx_run_sleep, hri_ptx_run_exit;

/* Makes the earliest group run. Returns false if there is none. */
bool hri_ptx_pick_group(ptx_block *block);
bool hri_ptx_wake_resting(ptx_block *block);

/* Makes the running threads a group, which goes on from `address` later. */
void hri_ptx_suspend(ptx_block *block, uint32_t address, bool is_resting);

/* Leaves the running threads waiting at `at`, and adds them to `waiting`. */
void hri_ptx_wait(ptx_block *block, const ptx_instruction *at, ptx_threads *waiting);

/* Lets lanes of a warp go on from where each waits, and takes them out of `waiting`. */
void hri_ptx_release(ptx_block *block, ptx_threads *waiting, uint32_t warp, uint32_t lanes);

/* cluster.c. Each takes or gives a cluster's first block. */
ptx_block *hri_ptx_new_cluster(ptx_run *run);
void hri_ptx_free_cluster(ptx_block *first);
void hri_ptx_start_cluster(ptx_block *first, uint64_t number);
ptx_outcome hri_ptx_resume_cluster(ptx_block *first);

/* matrix.c and texture.c */
ptx_handler hri_ptx_run_matrix, hri_ptx_run_texture;

/* stir.c */
void hri_ptx_draw_order(uint8_t *order, uint32_t count, uint64_t *random, uint64_t turn);
void hri_ptx_begin_stirring(ptx_block *block, uint64_t turn);
void hri_ptx_stir(ptx_block *block);

/* Whether warps are still to run alone from an address. */
bool hri_ptx_wants_solo(const ptx_block *block, uint32_t address);

/* The group of the one warp that is to run next; or NULL, for the earliest group. */
ptx_group *hri_ptx_pick_solo(ptx_block *block);

/* copies.c */
ptx_handler hri_ptx_run_late_store, hri_ptx_run_commit, hri_ptx_run_await;
void hri_ptx_land_copies(ptx_block *block, uint32_t thread, uint32_t last_group);

/* barrier.c */
ptx_handler hri_ptx_run_barrier, hri_ptx_run_grid_barrier;
void hri_ptx_settle_barriers(ptx_block *block);
void hri_ptx_note_bypass(ptx_block *block);
void hri_ptx_check_exit(ptx_block *block, const ptx_threads *leaving);

/* Whether all of the block's threads are at the grid's barrier. If that is open, they go on. */
bool hri_ptx_settle_grid_barrier(ptx_block *block);
void hri_ptx_leave_grid(ptx_run *run);
void hri_ptx_report_deadlock(ptx_block *block);

/* vigil.c: for a block that has stalled. Returns false after a fault. */
bool hri_ptx_check_vigil(ptx_block *block);

/* collective.c */
ptx_handler hri_ptx_run_collective, hri_ptx_run_active_mask;
void hri_ptx_settle_collectives(ptx_block *block);

/* access.c */
ptx_handler hri_ptx_run_load, hri_ptx_run_store, hri_ptx_run_fence, hri_ptx_run_check_index,
    hri_ptx_run_misaligned;

typedef enum ptx_verb { PTX_READ, PTX_WRITE, PTX_UPDATE } ptx_verb;

/* One thread's access to memory. */
typedef struct ptx_access {
    const ptx_instruction *at;
    uint32_t thread;
    uint64_t origin, address; /* generic */
    uint32_t size, alignment;
    ptx_verb verb;
} ptx_access;

ptx_access hri_ptx_access_of(const ptx_block *block, const ptx_instruction *at, uint32_t thread);

/* The host's address for the start of a region; for local memory, that of thread 0. */
char *hri_ptx_memory_of(const ptx_block *block, const ptx_region *region);

/* The host's address for a sound access; or NULL after a fault. */
char *hri_ptx_reach(ptx_block *block, const ptx_access *access);

/* The block whose shared memory an address is in, with the mark of its rank taken off the address;
 * or for any other address, `block`. */
ptx_block *hri_ptx_owner_of(ptx_block *block, uint64_t *address);

/* Read and write a kernel's memory, at an address that has been checked. */
uint64_t hri_ptx_peek(const char *memory, unsigned size);
void hri_ptx_poke(char *memory, unsigned size, uint64_t value);

/* Reads through a generic address, for a service. */
bool hri_ptx_fetch(ptx_block *block, const ptx_instruction *at, uint32_t thread, uint64_t address,
                   uint32_t size, uint64_t *value);

/* region.c */
ptx_handler hri_ptx_run_is_in_space;

static inline bool ptx_holds(const ptx_region *region, uint64_t address) {
    return address - region->begin < region->size;
}

/* The region that an access must lie in. Returns false if there is none. */
bool hri_ptx_find_region(ptx_block *block, const ptx_access *access, ptx_region *region);

/* atomic.c */
ptx_handler hri_ptx_run_atomic;
bool hri_ptx_compare_and_swap(char *memory, unsigned size, uint64_t old, uint64_t value);
void hri_ptx_commit_updates(ptx_block *block);
uint64_t hri_ptx_combine(ptx_atomic mode, unsigned size, uint64_t old, uint64_t operand);

/* services.c, print.c, heap.c and stack.c */
ptx_handler hri_ptx_run_clock, hri_ptx_run_host_math, hri_ptx_run_trap, hri_ptx_run_graph_call,
    hri_ptx_run_printf, hri_ptx_run_assert, hri_ptx_run_malloc, hri_ptx_run_free, hri_ptx_run_enter,
    hri_ptx_run_leave;

/* Whether an address is the device heap's. If no allocation is there, the region is empty. */
bool hri_ptx_find_in_heap(uint64_t address, ptx_region *region);

/* fault.c */

/* Keeps the calling thread's error as the launch's, unless it has one, and stops every block. */
void hri_ptx_fail_run(ptx_run *run, hr_status status);

/* Each returns false. */
bool hri_ptx_fault(ptx_block *block, const ptx_instruction *at, uint32_t thread, const char *format,
                   ...) HRI_PRINTF(4) __attribute__((cold));
bool hri_ptx_access_fault(ptx_block *block, const ptx_access *access, const ptx_region *region)
    __attribute__((cold));

typedef struct ptx_phrase {
    char text[512];
} ptx_phrase;

/* "(x, y, z)", " at FILE:LINE", and "byte N of REGION". */
ptx_phrase hri_ptx_name_thread(const ptx_block *block, uint32_t thread);
ptx_phrase hri_ptx_name_block(const ptx_run *run, uint64_t number);
ptx_phrase hri_ptx_name_target(ptx_block *block, const ptx_access *access);
ptx_phrase hri_ptx_name_place(const ptx_block *block, const ptx_instruction *at, uint32_t thread);
ptx_phrase hri_ptx_name_address(const ptx_block *block, uint64_t address, const ptx_region *region);

#endif
