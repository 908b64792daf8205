/* Virtual memory, by the system's own. */
#include "backend/cpu/slots.h"
#include <sys/mman.h>

#define PAGE ((size_t)2 << 20) /* a GPU's */

static hr_status page_size(void *device, const hr_virtual_options *options, size_t *size) {
    (void)device, (void)options;
    *size = PAGE;
    return HR_OK;
}

static hr_status reserve(void *device, const hr_virtual_options *options, size_t size,
                         void **address) {
    (void)device;
    const size_t alignment = options->alignment > PAGE ? options->alignment : PAGE;
    char *start = mmap(options->hint, size + alignment, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return hri_fail(HR_ERROR_OUT_OF_MEMORY, "the process has no range of %zu free addresses",
                        size);
    const size_t before = -(uintptr_t)start % alignment;
    if (before) munmap(start, before);
    munmap(start + before + size, alignment - before);
    *address = start + before;
    return HR_OK;
}

static void unreserve(void *device, void *address, size_t size) {
    (void)device;
    munmap(address, size);
}

static hr_status map(void *device, const hr_virtual_options *options, void *address, size_t size) {
    (void)device;
    HRI_TRY(hri_cpu_check_room(size));
    if (mprotect(address, size, PROT_READ | PROT_WRITE) != 0)
        return hri_fail(HR_ERROR_OUT_OF_MEMORY, "out of host memory");
    hri_ptx_fill_fresh(address, size);
    return hri_cpu_list(address, size,
                        options->location.kind ? HR_MEMORY_PINNED : HR_MEMORY_DEVICE);
}

static void unmap(void *device, void *address, size_t size) {
    (void)device, (void)size;
    hri_cpu_unlist(address);
}

const hri_virtual_slots hri_cpu_virtual_slots = {
    .page_size = page_size,
    .reserve = reserve,
    .unreserve = unreserve,
    .map = map,
    .unmap = unmap,
};
