/* Atomic updates. Every scope is the system's. */
#include "backend/cpu/ptx/ir/numbers.h"
#include "backend/cpu/ptx/run/checks.h"

static u32 add_halves(u32 a, u32 b, bool is_bfloat) {
    return is_bfloat ? narrow_to_bfloat(bits_of_f32(as_f32(a << 16) + as_f32(b << 16)))
                     : narrow_to_half(widen_half(a) + widen_half(b));
}

static s64 with_sign(u64 value, unsigned size) {
    return (s64)(value << (64 - 8 * size)) >> (64 - 8 * size);
}

uint64_t hri_ptx_combine(ptx_atomic mode, unsigned size, uint64_t old, uint64_t operand) {
    const bool is_bfloat = mode == PTX_ATOMIC_ADD_BFLOAT;
    switch (mode) {
    case PTX_ATOMIC_ADD: return old + operand;
    case PTX_ATOMIC_AND: return old & operand;
    case PTX_ATOMIC_OR: return old | operand;
    case PTX_ATOMIC_XOR: return old ^ operand;
    case PTX_ATOMIC_INCREMENT: return old >= operand ? 0 : old + 1;
    case PTX_ATOMIC_DECREMENT: return !old || old > operand ? operand : old - 1;
    case PTX_ATOMIC_MIN: return old < operand ? old : operand;
    case PTX_ATOMIC_MAX: return old > operand ? old : operand;
    case PTX_ATOMIC_SIGNED_MIN:
        return with_sign(old, size) < with_sign(operand, size) ? old : operand;
    case PTX_ATOMIC_SIGNED_MAX:
        return with_sign(old, size) > with_sign(operand, size) ? old : operand;
    case PTX_ATOMIC_ADD_FLOAT:
        return size == 8 ? bits_of_f64(as_f64(old) + as_f64(operand))
                         : bits_of_f32(canonicalf(as_f32((u32)old) + as_f32((u32)operand)));
    case PTX_ATOMIC_ADD_HALF:
    case PTX_ATOMIC_ADD_BFLOAT:
        return add_halves((u32)old, (u32)operand, is_bfloat) |
               add_halves((u32)old >> 16, (u32)operand >> 16, is_bfloat) << 16;
    default: return operand;
    }
}

static u64 flushed(u64 single) {
    return single & 0x7f800000 ? single : single & 0x80000000;
}

static u64 updated(const ptx_block *block, const ptx_updates *updates, uint32_t i, u64 old) {
    const ptx_instruction *at = updates->at;
    const u64 kept = ptx_low_bits(8u * at->size), operand = updates->operands[i] & kept;
    if (at->mode == PTX_ATOMIC_COMPARE_SWAP)
        return old == operand ? ptx_get(ptx_source(block, at, 2), updates->threads[i]) & kept : old;

    /* PTX has single-precision addition flush subnormals in global memory, but not in shared. */
    if (at->mode == PTX_ATOMIC_ADD_FLOAT && at->size == 4 &&
        updates->address == (uintptr_t)updates->memory)
        return flushed(hri_ptx_combine(at->mode, 4, flushed(old), flushed(operand)));
    return hri_ptx_combine(at->mode, at->size, old, operand) & kept;
}

bool hri_ptx_compare_and_swap(char *memory, unsigned size, u64 old, u64 value) {
    if (size == 2)
        return __sync_bool_compare_and_swap((uint16_t *)memory, (uint16_t)old, (uint16_t)value);
    if (size == 4) return __sync_bool_compare_and_swap((u32 *)memory, (u32)old, (u32)value);
    return __sync_bool_compare_and_swap((u64 *)memory, old, value);
}

void hri_ptx_commit_updates(ptx_block *block) {
    ptx_updates *updates = &block->updates;
    const ptx_instruction *at = updates->at;
    const bool is_global = updates->address == (uintptr_t)updates->memory;
    while (updates->count) {
        const u64 old = hri_ptx_peek(updates->memory, at->size);
        u64 value = old;
        for (uint32_t i = 0; i < updates->count; i++) {
            if (at->result) ptx_set(&block->registers[at->result], updates->threads[i], value);
            value = updated(block, updates, i, value);
        }
        if (!is_global) hri_ptx_poke(updates->memory, at->size, value);
        if (!is_global || hri_ptx_compare_and_swap(updates->memory, at->size, old, value))
            updates->count = 0;
    }
}

/* Nothing can tell when the last act of a block takes effect, if the kernel never polls. Letting it
 * join those of later blocks keeps the cores from fighting over a grid's total. */
static bool may_defer(const ptx_block *block, const ptx_instruction *at) {
    const hri_ptx_kernel *kernel = block->run->kernel;
    const ptx_instruction *next = at[1].kind == PTX_JUMP ? &block->code[at[1].next] : &at[1];
    return next->kind == PTX_EXIT && block->is_whole && !block->races && !block->run->is_opening &&
           block->run->cluster_size == 1 && !kernel->polls && !kernel->info.syncs_grid &&
           at->mode != PTX_ATOMIC_COMPARE_SWAP &&
           block->updates.address == (uintptr_t)block->updates.memory;
}

bool hri_ptx_run_atomic(ptx_block *block, const ptx_instruction *at) {
    ptx_updates *updates = &block->updates;
    if (at->result) hri_ptx_note_poll(block, at);
    if (block->races && !hri_ptx_watch(block, at)) return false;
    if (at->result) hri_ptx_open_result(block, at);
    bool is_checked = false;
    PTX_EACH_THREAD (block, thread) {
        const ptx_access access = hri_ptx_access_of(block, at, thread);
        const bool is_private = access.address >> 32 == PTX_LOCAL_WINDOW >> 32;
        char *memory =
            is_checked && access.address == updates->address && !is_private && !block->races
                ? updates->memory
                : hri_ptx_reach(block, &access);
        if (!memory) return false;
        if (block->races && at->mode != PTX_ATOMIC_EXCHANGE &&
            !hri_ptx_check_written(block, &access))
            return false;
        is_checked = true;
        if (memory != updates->memory || at != updates->at || updates->count == PTX_MAX_UPDATES)
            hri_ptx_commit_updates(block);
        updates->at = at;
        updates->memory = memory;
        updates->address = access.address;
        updates->threads[updates->count] = (uint16_t)thread;
        updates->operands[updates->count++] = ptx_get(ptx_source(block, at, 1), thread);
    }
    if (!may_defer(block, at)) hri_ptx_commit_updates(block);
    return true;
}
