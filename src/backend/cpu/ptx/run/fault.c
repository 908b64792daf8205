/* The messages of faults. */
#include <stdarg.h>
#include <stdio.h>

#include "backend/cpu/ptx/run/block.h"

void hri_ptx_fail_run(ptx_run *run, hr_status status) {
    pthread_mutex_lock(&run->lock);
    if (run->error.status == HR_OK) hri_error_save(&run->error, status);
    atomic_store(&run->has_failed, true);
    pthread_mutex_unlock(&run->lock);
}

static HRI_PRINTF(1) ptx_phrase phrase(const char *format, ...) {
    ptx_phrase made;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    return made;
}

ptx_phrase hri_ptx_name_thread(const ptx_block *block, uint32_t thread) {
    const uint32_t *extents = block->run->launch->block;
    return phrase("(%u, %u, %u)", thread % extents[0], thread / extents[0] % extents[1],
                  thread / extents[0] / extents[1]);
}

ptx_phrase hri_ptx_name_block(const ptx_run *run, uint64_t number) {
    const uint32_t *grid = run->launch->grid;
    return phrase("(%u, %u, %u)", (unsigned)(number % grid[0]),
                  (unsigned)(number / grid[0] % grid[1]), (unsigned)(number / grid[0] / grid[1]));
}

/* The call that brought a thread to the function that holds `at`; or NULL. */
static const ptx_instruction *caller_of(const ptx_block *block, const ptx_instruction *at,
                                        uint32_t thread) {
    const hri_ptx_kernel *kernel = block->run->kernel;
    if (at >= &block->code[kernel->start]) return NULL;
    while (at->kind != PTX_ENTER)
        at--;
    const uint64_t next = ptx_get(&block->registers[at[1].result], thread);
    for (size_t i = 0; i < kernel->code.count; i++)
        if (block->code[i].kind == PTX_CALL && block->code[i].next == next) return &block->code[i];
    return NULL;
}

ptx_phrase hri_ptx_name_place(const ptx_block *block, const ptx_instruction *at, uint32_t thread) {
    const hri_ptx_module *module = block->run->kernel->module;
    ptx_phrase own, outer;
    if (hri_ptx_describe_location(module, at->location, own.text, sizeof own.text)) return own;
    for (int depth = 0; depth < PTX_MAX_NESTING; depth++) {
        at = caller_of(block, at, thread);
        if (!at) break;
        if (hri_ptx_describe_location(module, at->location, outer.text, sizeof outer.text))
            return outer;
    }
    return own;
}

/* The other warps of the opening go on for a while, so that the report can name the first thread
 * that has this fault, whatever their order. That is where an overrun begins. */
static void keep_earliest(ptx_run *run, const ptx_instruction *at, uint64_t thread) {
    if (run->error.status != HR_OK && (at != run->fault.at || thread >= run->fault.thread)) return;
    hri_error_save(&run->error, HR_ERROR_DEVICE);
    run->fault.at = at;
    run->fault.thread = thread;
}

bool hri_ptx_fault(ptx_block *block, const ptx_instruction *at, uint32_t thread, const char *format,
                   ...) {
    char reason[sizeof block->run->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    hri_set_error(0, "kernel `%.200s`%s, block %s, thread %s: %s%s", block->run->name,
                  hri_ptx_name_place(block, at, thread).text,
                  hri_ptx_name_block(block->run, block->number).text,
                  hri_ptx_name_thread(block, thread).text, reason,
                  atomic_load(&block->run->lacked_heap)
                      ? ". Before this, malloc gave NULL; raise the device's limits.heap_size"
                      : "");
    if (block->run->is_opening)
        keep_earliest(block->run, at, block->number * PTX_MAX_THREADS + thread);
    else
        hri_ptx_fail_run(block->run, HR_ERROR_DEVICE);
    return false;
}

static ptx_phrase name_region(const ptx_block *block, const ptx_region *region) {
    static const char *const names[] = {[PTX_REGION_DYNAMIC_SHARED] = "dynamic shared memory",
                                        [PTX_REGION_FRAME] = "local memory",
                                        [PTX_REGION_PARAMETERS] = "the kernel's parameters",
                                        [PTX_REGION_ALLOCATION] = "an allocation",
                                        [PTX_REGION_HEAP] = "an allocation from malloc",
                                        [PTX_REGION_HOST_PAGE] = "a page of host memory"};
    if (region->kind == PTX_REGION_ARGUMENT) return phrase("argument %u", region->index + 1);
    if (region->kind != PTX_REGION_VARIABLE) return phrase("%s", names[region->kind]);
    const ptx_symbol *symbol = &block->run->kernel->module->symbols.items[region->index];
    const ptx_name name = hri_ptx_source_name(symbol->name);
    return phrase("the %s variable `%.*s`",
                  symbol->space == PTX_SHARED     ? "shared"
                  : symbol->space == PTX_CONSTANT ? "constant"
                                                  : "device",
                  PTX_SHOW(name));
}

ptx_phrase hri_ptx_name_address(const ptx_block *block, uint64_t address,
                                const ptx_region *region) {
    return phrase("byte %lld of %s", (long long)(address - region->begin),
                  name_region(block, region).text);
}

ptx_phrase hri_ptx_name_target(ptx_block *block, const ptx_access *access) {
    ptx_region region = {0};
    hri_ptx_find_region(block, access, &region);
    return hri_ptx_name_address(block, access->address, &region);
}

static bool stray_fault(ptx_block *block, const ptx_access *access, const char *what) {
    const uint64_t address = access->address;
    const bool is_shared = (address + (1u << 31)) >> 40 == PTX_SHARED_WINDOW >> 40;
    if (is_shared || (address + (1u << 31)) >> 40 == PTX_LOCAL_WINDOW >> 40)
        return hri_ptx_fault(block, access->at, access->thread,
                             "out-of-bounds %s in %s memory, outside every variable", what,
                             is_shared ? "shared" : "local");
    return hri_ptx_fault(
        block, access->at, access->thread, "out-of-bounds %s at address 0x%llx, %s", what,
        (unsigned long long)address,
        address < 4096 ? "through a null pointer"
                       : "which is in no array or allocation that the kernel can reach");
}

bool hri_ptx_access_fault(ptx_block *block, const ptx_access *access, const ptx_region *region) {
    static const char *const verbs[] = {"read", "write", "atomic update"};
    const uint32_t size = access->at->size ? access->alignment : access->size;
    const ptx_phrase what =
        phrase("%s of %u byte%s", verbs[access->verb], size, size == 1 ? "" : "s");
    if (!region) return stray_fault(block, access, what.text);
    const ptx_phrase where = hri_ptx_name_address(block, access->address, region);
    const ptx_instruction *at = access->at;
    if (region->is_freed)
        return hri_ptx_fault(block, at, access->thread, "use after free: %s at %s", what.text,
                             where.text);
    if (region->size < access->size ||
        access->address - region->begin > region->size - access->size)
        return hri_ptx_fault(block, at, access->thread,
                             "out-of-bounds %s at %s, which has %llu bytes", what.text, where.text,
                             (unsigned long long)region->size);
    if (access->address % access->alignment)
        return hri_ptx_fault(block, at, access->thread,
                             "misaligned %s at %s (address 0x%llx, which must be a multiple of %u)",
                             what.text, where.text,
                             (unsigned long long)(access->address - ptx_window(region->space)),
                             access->alignment);
    return hri_ptx_fault(block, at, access->thread, "%s at %s, which is %s", what.text, where.text,
                         region->is_read_only && access->verb != PTX_READ
                             ? "read-only"
                             : "not in the instruction's address space");
}
