/* The clock, the host's math functions, traps, and calls to graphs. */
#include <string.h>

#include "backend/cpu/ptx/run/block.h"
#include "base/os.h"

/* A cycle is a nanosecond. */
bool hri_ptx_run_clock(ptx_block *block, const ptx_instruction *at) {
    block->has_polled = true;
    hri_ptx_broadcast(block, at, hri_now());
    return true;
}

bool hri_ptx_run_trap(ptx_block *block, const ptx_instruction *at) {
    return hri_ptx_fault(block, at, ptx_first_thread(block), "the kernel ran a trap instruction");
}

bool hri_ptx_run_graph_call(ptx_block *block, const ptx_instruction *at) {
    const hri_ptx_launch *launch = block->run->launch;
    const bool launches = at->kind == PTX_LAUNCH_GRAPH;
    const char *name = launches ? "cudaGraphLaunch" : "cudaGraphSetConditional";
    if (launches ? !launch->launch_graph : !launch->set_condition)
        return hri_ptx_fault(block, at, ptx_first_thread(block),
                             "%s can only be called by a kernel in a graph", name);
    if (launches) hri_ptx_open_result(block, at);
    PTX_EACH_THREAD (block, thread) {
        const uint64_t handle = ptx_get(ptx_source(block, at, 0), thread),
                       operand = ptx_get(ptx_source(block, at, 1), thread);
        uint32_t result = 0;
        const hr_status status =
            launches ? launch->launch_graph(launch->graph_context, handle, operand, &result)
                     : launch->set_condition(launch->graph_context, handle, (uint32_t)operand);
        if (status != HR_OK)
            return hri_ptx_fault(block, at, thread, "%s: %s", name, hr_error_message());
        if (launches) ptx_set(&block->registers[at->result], thread, result);
    }
    return true;
}

/* Copies between the running threads' lanes of `reg` and a dense list. Returns their number. */
static size_t pack(const ptx_block *block, const ptx_register *reg, size_t size, char *dense,
                   bool unpacks) {
    size_t count = 0;
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        char *lanes = (char *)ptx_warp_of(reg, warp);
        for (uint32_t mask = block->active.warps[warp]; mask;) {
            const size_t run = mask == UINT32_MAX ? PTX_WARP : 1;
            char *own = lanes + (size_t)__builtin_ctz(mask) * size, *packed = dense + count * size;
            memcpy(unpacks ? own : packed, unpacks ? packed : own, run * size);
            count += run;
            mask = run == 1 ? mask & (mask - 1) : 0;
        }
    }
    return count;
}

bool hri_ptx_run_host_math(ptx_block *block, const ptx_instruction *at) {
    const hri_host_math *math = at->math;
    const size_t stride = (size_t)block->warps * PTX_WARP * sizeof(u64);
    const void *arguments[HRI_HOST_MATH_ARGUMENTS] = {0};
    size_t count = 0;
    for (int i = 0; i < HRI_HOST_MATH_ARGUMENTS && math->argument_sizes[i]; i++) {
        char *dense = block->scratch + (size_t)(i + 1) * stride;
        count = pack(block, ptx_source(block, at, i), math->argument_sizes[i], dense, false);
        arguments[i] = dense;
    }
    math->run(block->scratch, arguments, count);
    pack(block, hri_ptx_open_result(block, at), math->result_size, block->scratch, true);
    return true;
}
