/* A kernel that polls for a write which is queued behind that very kernel waits for ever. */
#include "backend/cpu/ptx/run/block.h"
#include "base/os.h"

#define PATIENCE (3 * HRI_SECOND)

bool hri_ptx_check_vigil(ptx_block *block) {
    const hri_ptx_launch *launch = block->run->launch;
    const uint64_t address = block->polled;
    uintptr_t begin, end;
    if (!address || !launch->holds_up_writer ||
        launch->locate(address, &begin, &end) != HRI_PTX_LIVE)
        return true;
    const uint64_t now = hri_now(),
                   value = hri_ptx_peek((const char *)(uintptr_t)address, block->poll->size);
    block->polled = 0;
    if (address == block->vigil.address && value == block->vigil.value) {
        if (now - block->vigil.since < PATIENCE) return true;
        if (launch->holds_up_writer(launch, address))
            return hri_ptx_fault(
                block, block->poll, block->poller,
                "the kernel polls memory that later work would write, but that work is ordered "
                "after it, so both would wait for ever; set the flag from a kernel, and make the "
                "parameter volatile in both kernels or call allow_races on the array");
    }
    block->vigil.address = address;
    block->vigil.value = value;
    block->vigil.since = now;
    return true;
}
