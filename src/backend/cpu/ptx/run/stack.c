/* The frames of recursive functions. A thread's stack has two halves that grow in step: one for its
 * local variables, and one, which no pointer can reach, for saved registers. */
#include "backend/cpu/ptx/run/block.h"

static uint64_t frame_bytes(const ptx_block *block, const ptx_instruction *at) {
    return (uint64_t)ptx_gpu_frame_bytes(at) * block->run->kernel->stack_scale;
}

static u64 *saved_registers(const ptx_block *block, uint32_t thread) {
    const ptx_run *run = block->run;
    return (u64 *)(block->local + thread * run->local_stride + run->kernel->stack_start +
                   run->stack_bytes + block->stack_tops[thread]);
}

bool hri_ptx_run_enter(ptx_block *block, const ptx_instruction *at) {
    if (!at->frame.count) return true;
    const uint64_t size = frame_bytes(block, at);
    ptx_register *registers = &block->registers[at->frame.first];
    for (uint32_t i = 0; i < at->frame.count; i++)
        ptx_make_readable(block, &registers[i]);
    hri_ptx_open(block, at->frame.first, PTX_STACK_ORIGIN);
    PTX_EACH_THREAD (block, thread) {
        const uint32_t top = block->stack_tops[thread];
        if (top + size > block->run->stack_bytes)
            return hri_ptx_fault(block, at, thread,
                                 "stack overflow: on a GPU these recursive calls would need over "
                                 "%zu bytes for each thread; raise the device's limits.stack_size",
                                 block->run->limits[HR_LIMIT_STACK_SIZE]);
        u64 *saved = saved_registers(block, thread);
        for (uint32_t i = 0; i < at->frame.count; i++)
            saved[i] = ptx_get(&registers[i], thread);
        ptx_set(registers, thread,
                ptx_round_up(block->run->kernel->stack_start + top, at->frame.alignment));
        block->stack_tops[thread] += (uint32_t)size;
    }
    return true;
}

bool hri_ptx_run_leave(ptx_block *block, const ptx_instruction *at) {
    if (!at->frame.count) return true;
    const uint64_t size = frame_bytes(block, at);
    const ptx_register *registers = &block->registers[at->frame.first];
    for (uint32_t i = 0; i < at->frame.count; i++)
        hri_ptx_open(block, at->frame.first + i, i ? PTX_UNKNOWN_ORIGIN : PTX_STACK_ORIGIN);
    PTX_EACH_THREAD (block, thread) {
        block->stack_tops[thread] -= (uint32_t)size;
        const u64 *saved = saved_registers(block, thread);
        for (uint32_t i = 0; i < at->frame.count; i++)
            ptx_set(&registers[i], thread, saved[i]);
    }
    return true;
}
