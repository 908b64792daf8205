/* The interpreter's main loop. */
#include "backend/cpu/ptx/run/async.h"
#include "backend/cpu/ptx/run/origins.h"
#include <fenv.h>

/* A block whose threads have all given way this often is taken to be waiting for something else. */
enum { RESTS_BEFORE_STALLING = 128, RESTS_IN_A_CLUSTER = 4 };
enum { STEPS_AFTER_A_FAULT = 1024 };

static bool run_listed(ptx_block *block, const ptx_instruction *at) {
    static ptx_handler *const by_kind[] = {hri_ptx_run_matrix, hri_ptx_run_wgmma,
                                           hri_ptx_run_bulk_copy, hri_ptx_run_texture};
    for (unsigned i = 0; i < at->list.inputs; i++)
        ptx_make_readable(block, ptx_input(block, at, i));
    for (unsigned i = 0; i < at->list.outputs; i++)
        hri_ptx_open(block, ptx_listed(block, at, i), PTX_NO_ORIGIN);
    return by_kind[at->kind - PTX_MATRIX](block, at);
}

static ptx_handler *const handlers[] = {
    [PTX_LOAD] = hri_ptx_run_load,
    [PTX_STORE] = hri_ptx_run_store,
    [PTX_ATOMIC] = hri_ptx_run_atomic,
    [PTX_FENCE] = hri_ptx_run_fence,
    [PTX_COMMIT_COPIES] = hri_ptx_run_commit,
    [PTX_AWAIT_COPIES] = hri_ptx_run_await,
    [PTX_CHECK_INDEX] = hri_ptx_run_check_index,
    [PTX_MISALIGNED] = hri_ptx_run_misaligned,
    [PTX_CLOCK] = hri_ptx_run_clock,
    [PTX_ACTIVE_MASK] = hri_ptx_run_active_mask,
    [PTX_IS_IN_SPACE] = hri_ptx_run_is_in_space,
    [PTX_HOST_MATH] = hri_ptx_run_host_math,
    [PTX_PRINTF] = hri_ptx_run_printf,
    [PTX_ASSERT] = hri_ptx_run_assert,
    [PTX_MALLOC] = hri_ptx_run_malloc,
    [PTX_FREE] = hri_ptx_run_free,
    [PTX_SET_CONDITION] = hri_ptx_run_graph_call,
    [PTX_LAUNCH_GRAPH] = hri_ptx_run_graph_call,
    [PTX_MBARRIER] = hri_ptx_run_mbarrier,
    [PTX_CLUSTER_ARRIVE] = hri_ptx_run_cluster_arrive,
    [PTX_GROUP] = hri_ptx_run_group,
    [PTX_MATRIX] = run_listed,
    [PTX_WGMMA] = run_listed,
    [PTX_BULK_COPY] = run_listed,
    [PTX_TEXTURE] = run_listed,
    [PTX_ENTER] = hri_ptx_run_enter,
    [PTX_LEAVE] = hri_ptx_run_leave,
    [PTX_JUMP] = hri_ptx_run_jump,
    [PTX_BRANCH] = hri_ptx_run_branch,
    [PTX_CALL] = hri_ptx_run_call,
    [PTX_COLLECTIVE] = hri_ptx_run_collective,
    [PTX_BARRIER] = hri_ptx_run_barrier,
    [PTX_GRID_BARRIER] = hri_ptx_run_grid_barrier,
    [PTX_SLEEP] = hri_ptx_run_sleep,
    [PTX_TEST_PHASE] = hri_ptx_run_test_phase,
    [PTX_RETURN] = hri_ptx_run_return,
    [PTX_EXIT] = hri_ptx_run_exit,
    [PTX_TRAP] = hri_ptx_run_trap,
};

static inline uint64_t origin_of(ptx_block *block, const ptx_instruction *at, uint64_t a,
                                 uint64_t b, uint64_t c) {
    const ptx_register *result = &block->registers[at->result];
    uint64_t origin = a | b | c;
    if (origin)
        origin = a == PTX_MIXED_ORIGIN || b == PTX_MIXED_ORIGIN || c == PTX_MIXED_ORIGIN
                     ? PTX_MIXED_ORIGIN
                     : ptx_origin_of(hri_ptx_operations[at->operation].origin_rule, a, b, c);
    return HRI_UNLIKELY(
               origin == PTX_MIXED_ORIGIN ||
               (!ptx_may_overwrite(block, result) && result->origin != origin && at->makes_address))
               ? hri_ptx_mix_origins(block, at)
               : origin;
}

static HRI_ALWAYS_INLINE void compute(ptx_block *block, const ptx_instruction *at) {
    ptx_register *a = ptx_source(block, at, 0), *b = ptx_source(block, at, 1),
                 *c = ptx_source(block, at, 2);
    ptx_register *result = &block->registers[at->result];
    ptx_loop *const loop = block->lanes->operations[at->operation];
    const uint64_t origin = origin_of(block, at, a->origin, b->origin, c->origin);
    if (a->slope | b->slope | c->slope) {
        if (hri_ptx_compute_sloped(block, at, origin)) return;
        ptx_make_readable(block, a);
        ptx_make_readable(block, b);
        ptx_make_readable(block, c);
    }
    if (!ptx_may_overwrite(block, result)) {
        loop(block->scratch, a, b, c, block->first, block->end);
        hri_ptx_open(block, at->result, origin);
        block->lanes->blend(result->column, block->scratch, result->width, block->active.warps,
                            block->first, block->end);
    } else if (a->step | b->step | c->step) {
        loop(result->column, a, b, c, block->first, block->end);
        ptx_overwritten(result, false, origin);
    } else {
        loop(result->single, a, b, c, 0, 1);
        ptx_overwritten(result, true, origin);
    }
}

static __attribute__((noinline)) void compute_rounded(ptx_block *block, const ptx_instruction *at) {
    static const int modes[] = {
        [PTX_TOWARD_ZERO] = FE_TOWARDZERO, [PTX_DOWN] = FE_DOWNWARD, [PTX_UP] = FE_UPWARD};
    fesetround(modes[at->mode]);
    compute(block, at);
    fesetround(FE_TONEAREST);
}

/* Another block's load then comes between this one's load and its store. */
static bool yields_before(ptx_block *block, const ptx_instruction *at) {
    block->has_yielded =
        !block->has_yielded && block->slice && at->kind == PTX_STORE && at->space <= PTX_GLOBAL;
    if (!block->has_yielded) return false;
    block->address = (uint32_t)(at - block->code);
    block->slice = 1;
    return true;
}

static HRI_ALWAYS_INLINE bool run_basic_block(ptx_block *block, bool is_wary) {
    if (HRI_UNLIKELY(block->watched)) hri_ptx_note_bypass(block);
    for (const ptx_instruction *at = &block->code[block->address];; at++) {
        if (is_wary && yields_before(block, at)) return true;
        if (is_wary && block->undefined_by && !hri_ptx_follow_undefined(block, at)) return false;
        if (is_wary && block->races && block->products.count && !hri_ptx_check_early_use(block, at))
            return false;
        if (at->kind != PTX_COMPUTE) {
            for (int i = at->kind <= PTX_STORE; i < PTX_SOURCES; i++)
                ptx_make_readable(block, ptx_source(block, at, i));
            if (!handlers[at->kind](block, at)) return false;
            if (ptx_ends_block(at->kind)) return true;
        } else if (HRI_LIKELY(at->mode == PTX_NEAREST)) {
            compute(block, at);
        } else {
            compute_rounded(block, at);
        }
    }
}

static HRI_APART bool run_warily(ptx_block *block) {
    return run_basic_block(block, true);
}

static bool has_live_threads(const ptx_block *block) {
    uint32_t any = 0;
    for (uint32_t warp = 0; warp < block->warps; warp++)
        any |= block->live.warps[warp];
    return any;
}

/* Finds threads to run when none is ready. Returns false, with the reason, if there are none. */
static bool unblock(ptx_block *block, ptx_outcome *outcome) {
    *outcome = PTX_FINISHED;
    if (!has_live_threads(block)) {
        if (!block->misaligned) return false;
        *outcome = PTX_FAILED;
        return hri_ptx_fault(block, block->misaligned, block->misaligned_thread,
                             "misaligned access: the pointer is not aligned as its type must be");
    }

    /* Threads that have exited since the others arrived are no longer waited for. */
    hri_ptx_settle_collectives(block);
    hri_ptx_settle_barriers(block);
    const bool is_at_grid_barrier = hri_ptx_settle_grid_barrier(block);
    if (block->earliest != UINT32_MAX) return true;

    *outcome = PTX_STALLED;
    if (hri_ptx_wake_resting(block)) {
        const uint32_t patience =
            block->run->cluster_size > 1 ? RESTS_IN_A_CLUSTER : RESTS_BEFORE_STALLING;
        if (++block->rests % patience && !block->wake_time) return true;
        hri_ptx_note_stall(block);
        return false;
    }
    block->is_stuck = false;
    if (is_at_grid_barrier) return false;
    hri_ptx_report_deadlock(block);
    *outcome = PTX_FAILED;
    return false;
}

ptx_outcome hri_ptx_resume(ptx_block *block) {
    const ptx_run *run = block->run;
    for (;;) {
        if (atomic_load_explicit(run->stop, memory_order_relaxed) ||
            atomic_load_explicit(&run->has_failed, memory_order_relaxed))
            return PTX_FAILED;
        ptx_outcome outcome;
        if (HRI_UNLIKELY(block->is_stirred) && block->is_running && block->end - block->first > 1 &&
            !block->has_yielded && hri_ptx_wants_solo(block, block->address))
            hri_ptx_suspend(block, block->address, false);
        if (block->is_running || hri_ptx_pick_group(block)) {
            const bool is_wary =
                HRI_UNLIKELY(block->slice || block->has_yielded || block->undefined_by ||
                             (block->races && run->kernel->is_asynchronous));
            if (!(is_wary ? run_warily(block) : run_basic_block(block, false))) {
                if (!run->is_opening) return PTX_FAILED;
                hri_ptx_run_exit(block, NULL);
            }
            if (HRI_UNLIKELY(run->fault.at) && !block->slice) block->slice = STEPS_AFTER_A_FAULT;
            // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): && orders them
            if (block->slice && !--block->slice) {
                block->is_stuck = false;
                return PTX_STALLED;
            }
        } else if (!unblock(block, &outcome)) {
            return outcome != PTX_STALLED || hri_ptx_check_vigil(block) ? outcome : PTX_FAILED;
        }
    }
}
