/* Finding the memory that an address belongs to. */
#include <fcntl.h>
#include <unistd.h>

#include "backend/cpu/ptx/run/block.h"

/* No page is smaller, and an aligned access lies within one. */
enum { SMALLEST_PAGE = 4096 };

/* Arrays may overlap, so one that allows the access is preferred. */
static const ptx_region *find_known(const ptx_run *run, const ptx_access *access) {
    const ptx_region *found = NULL;
    for (uint32_t i = PTX_FIRST_REGION; i < run->region_count; i++) {
        const ptx_region *region = &run->regions[i];
        if (!ptx_holds(region, access->address)) continue;
        found = region;
        if (ptx_holds(region, access->address + access->size - 1) &&
            (access->verb == PTX_READ || !region->is_read_only))
            break;
    }
    return found;
}

/* Reads lines of the form "BEGIN-END rw..", a character at a time. */
typedef struct maps_reader {
    uint64_t bounds[2];
    unsigned field;
    bool is_readable;
} maps_reader;

static bool read_character(maps_reader *reader, char c, uint64_t address, ptx_region *mapping) {
    if (c == '\n') {
        *reader = (maps_reader){0};
    } else if (reader->field < 2 && c != '-' && c != ' ') {
        uint64_t *bound = &reader->bounds[reader->field];
        *bound = *bound << 4 | (uint64_t)(c <= '9' ? c - '0' : c - 'a' + 10);
    } else if (++reader->field == 3) {
        reader->is_readable = c == 'r';
    } else if (reader->field == 4) {
        *mapping =
            (ptx_region){.begin = reader->bounds[0],
                         .size = reader->is_readable ? reader->bounds[1] - reader->bounds[0] : 0,
                         .is_read_only = c != 'w'};
        return ptx_holds(mapping, address);
    }
    return false;
}

/* Asks the kernel, since a signal handler of ours could not share the process with the host's. */
static bool find_mapping(uint64_t address, ptx_region *mapping) {
    if (ptx_holds(mapping, address)) return true;
    const int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    maps_reader reader = {0};
    char text[4096];
    bool is_found = false;
    for (ssize_t size = 1; size > 0 && !is_found;) {
        size = read(file, text, sizeof text);
        for (ssize_t i = 0; i < size && !is_found; i++)
            is_found = read_character(&reader, text[i], address, mapping);
    }
    close(file);
    return is_found;
}

/* A variable that the kernel never names, but holds a pointer to. */
static bool find_variable(const hri_ptx_module *module, uint64_t address, ptx_region *region) {
    for (uint32_t i = 1; i < module->symbols.count; i++) {
        const ptx_symbol *symbol = &module->symbols.items[i];
        if (!symbol->memory || address - (uintptr_t)symbol->memory > symbol->size) continue;
        *region = (ptx_region){.begin = (uintptr_t)symbol->memory,
                               .size = symbol->size,
                               .kind = PTX_REGION_VARIABLE,
                               .space = PTX_GLOBAL,
                               .is_read_only = symbol->space == PTX_CONSTANT,
                               .index = i};
        return true;
    }
    return false;
}

static bool find_elsewhere(ptx_block *block, uint64_t address, ptx_region *region) {
    const ptx_run *run = block->run;
    uintptr_t begin = 0, end = 0;
    const hri_ptx_residence residence =
        run->launch->locate ? run->launch->locate(address, &begin, &end) : HRI_PTX_FOREIGN;
    *region = (ptx_region){.begin = begin,
                           .size = end - begin,
                           .kind = PTX_REGION_ALLOCATION,
                           .space = PTX_GLOBAL,
                           .is_freed = residence == HRI_PTX_FREED};
    if (residence != HRI_PTX_FOREIGN) return residence != HRI_PTX_BETWEEN;
    if (find_variable(run->kernel->module, address, region)) return true;
    if (!run->launch->is_opaque && !run->kernel->has_wide_variable) return false;
    if (!find_mapping(address, &block->mapping)) return false;

    /* The rest of the mapping may be the device's, so only this page is vouched for. */
    *region = (ptx_region){.begin = address - address % SMALLEST_PAGE,
                           .size = SMALLEST_PAGE,
                           .kind = PTX_REGION_HOST_PAGE,
                           .space = PTX_GLOBAL,
                           .is_read_only = block->mapping.is_read_only};
    return true;
}

/* The region at an address, of those that are not the launch's own. */
static bool find_other(ptx_block *block, uint64_t address, ptx_region *region) {
    for (int i = 0; i < PTX_RECENT_REGIONS; i++) {
        if (!ptx_holds(&block->recent[i], address)) continue;
        *region = block->recent[i];
        return true;
    }
    if (hri_ptx_find_in_heap(address, region)) return region->size;
    if (!find_elsewhere(block, address, region)) return false;
    block->recent[block->next_recent++ % PTX_RECENT_REGIONS] = *region;
    return true;
}

/* An anchor at the very end of a region may belong to it, or to the next. If the arguments can hide
 * pointers, an anchor within one may have been made from the whole allocation. */
static bool find_anchored(ptx_block *block, const ptx_access *access, ptx_region *region) {
    const ptx_run *run = block->run;
    const uint64_t anchor = access->origin - PTX_ANCHOR;
    const bool may_be_hidden = run->launch->is_opaque || run->kernel->has_wide_variable;
    const ptx_region *home = NULL;
    for (uint32_t i = PTX_FIRST_REGION; i < run->region_count; i++) {
        const ptx_region *each = &run->regions[i];
        if (!each->size || anchor - each->begin > each->size) continue;
        if (!home || ptx_holds(each, anchor)) home = each;
        if (!ptx_holds(each, access->address)) continue;
        if (access->verb != PTX_READ && each->is_read_only) return false;
        *region = *each;
        return true;
    }
    if (!home || (may_be_hidden && home->space == PTX_GLOBAL)) {
        const bool is_end = access->address < anchor && find_other(block, anchor - 1, region) &&
                            ptx_holds(region, access->address);
        const bool is_found = is_end || find_other(block, anchor, region);
        if (is_found && region->kind != PTX_REGION_HOST_PAGE &&
            (!home || region->size > home->size))
            return true;
        /* The host's memory has no known bounds, and the array may go on below the argument. */
        if (!home || is_end || !ptx_holds(home, anchor)) return false;
    }
    *region = *home;
    return true;
}

bool hri_ptx_find_region(ptx_block *block, const ptx_access *access, ptx_region *region) {
    if (access->origin > PTX_ANCHOR && find_anchored(block, access, region)) return true;
    const ptx_region *known = ptx_is_region(access->origin) ? &block->run->regions[access->origin]
                                                            : find_known(block->run, access);
    if (known) *region = *known;
    return known || find_other(block, access->address, region);
}

bool hri_ptx_run_is_in_space(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *result = hri_ptx_open_result(block, at);
    PTX_EACH_THREAD (block, thread) {
        const uint64_t address = ptx_get(ptx_source(block, at, 0), thread);
        ptx_region region;
        ptx_set(result, thread,
                at->space == PTX_PARAMETER
                    ? ptx_holds(&block->run->regions[PTX_PARAMETERS_ORIGIN], address)
                    : find_variable(block->run->kernel->module, address, &region) &&
                          region.is_read_only);
    }
    return true;
}
