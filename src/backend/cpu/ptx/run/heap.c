/* malloc and free in kernels. The heap is the process's, and lasts as long. Each power of two has
 * slots of its own, whose records lie where no kernel can reach them. */
#include "backend/cpu/ptx/run/block.h"

enum {
    SMALLEST_SHIFT = 5,
    LEAST_ROOM_SHIFT = 26, /* a class has at least 64 MiB of address space, taken when first used */
    LARGEST_SHIFT = 31,
    CLASSES = LARGEST_SHIFT - SMALLEST_SHIFT + 1,
    QUARANTINE_BYTES = 1 << 20, /* this much of a class stays freed before a slot is used again */
};

typedef struct slot {
    uint32_t size, next_freed;
    bool is_live;
} slot;

typedef struct size_class {
    char *memory;
    slot *slots;
    uint32_t capacity, used, freed_count, oldest_freed, newest_freed;
} size_class;

static size_class classes[CLASSES];
static uint64_t live_bytes;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_in_use;

static void lock_heap(void) {
    pthread_mutex_lock(&lock);
}

static void unlock_heap(void) {
    pthread_mutex_unlock(&lock);
}

static void start_using(void) {
    pthread_atfork(lock_heap, unlock_heap, unlock_heap);
    atomic_store(&is_in_use, true);
}

static uint64_t allocate(uint64_t size, uint64_t limit) {
    if (size > (1u << LARGEST_SHIFT) - 16 || live_bytes + ptx_round_up(size, 16) > limit) return 0;

    /* A slot has room to spare, so that an overrun does not land in the next. */
    unsigned shift = SMALLEST_SHIFT;
    while (size + 16 > 1u << shift)
        shift++;
    size_class *own = &classes[shift - SMALLEST_SHIFT];
    if (!own->capacity) {
        /* A slot may be little more than half full, and the limit may yet be raised. */
        const uint64_t room = limit == SIZE_MAX  ? 0
                              : limit < 1u << 28 ? 1u << 30
                              : limit < 1u << 30 ? 4 * limit
                                                 : 1ull << 32;
        own->capacity = (uint32_t)((room | 1u << LEAST_ROOM_SHIFT) >> shift);
    }
    const uint32_t capacity = own->capacity;
    if (!own->slots) own->slots = hri_alloc(capacity, sizeof *own->slots);
    if (own->slots && !own->memory) own->memory = hri_alloc_aligned((size_t)capacity << shift, 256);
    if (!own->slots || !own->memory || (own->used == capacity && !own->freed_count)) return 0;
    live_bytes += ptx_round_up(size, 16);

    uint32_t index;
    if (own->used == capacity || (uint64_t)own->freed_count << shift > QUARANTINE_BYTES) {
        index = own->oldest_freed;
        own->oldest_freed = own->slots[index].next_freed;
        own->freed_count--;
    } else {
        index = own->used++;
    }
    own->slots[index] = (slot){.size = (uint32_t)size, .is_live = true};
    return (uintptr_t)own->memory + ((uint64_t)index << shift);
}

/* The class that holds `address`, with its slot's index and first byte; or NULL. */
static size_class *find_slot(uint64_t address, uint32_t *index, uint64_t *begin) {
    for (unsigned i = 0; i < CLASSES; i++) {
        const uint64_t offset = address - (uintptr_t)classes[i].memory;
        if (!classes[i].memory || offset >> (i + SMALLEST_SHIFT) >= classes[i].capacity) continue;
        *index = (uint32_t)(offset >> (i + SMALLEST_SHIFT));
        *begin = address - (offset & ptx_low_bits(i + SMALLEST_SHIFT));
        return &classes[i];
    }
    return NULL;
}

/* Returns what is wrong, or NULL. */
static const char *release(uint64_t address) {
    uint32_t index;
    uint64_t begin;
    size_class *own = find_slot(address, &index, &begin);
    if (!own || address != begin || index >= own->used)
        return "did not come from malloc in a kernel";
    if (!own->slots[index].is_live) return "has already been freed";
    own->slots[index].is_live = false;
    live_bytes -= ptx_round_up(own->slots[index].size, 16);
    *(own->freed_count++ ? &own->slots[own->newest_freed].next_freed : &own->oldest_freed) = index;
    own->newest_freed = index;
    return NULL;
}

bool hri_ptx_find_in_heap(uint64_t address, ptx_region *region) {
    if (!atomic_load(&is_in_use)) return false;
    uint32_t index;
    uint64_t begin;
    lock_heap();
    const size_class *own = find_slot(address, &index, &begin);
    if (own)
        *region = (ptx_region){.begin = begin,
                               .size = own->slots[index].size,
                               .kind = PTX_REGION_HEAP,
                               .space = PTX_GLOBAL,
                               .is_freed = !own->slots[index].is_live};
    unlock_heap();
    return own;
}

static void use_heap(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_using);
    lock_heap();
}

bool hri_ptx_run_malloc(ptx_block *block, const ptx_instruction *at) {
    const ptx_register *result = hri_ptx_open_result(block, at);
    use_heap();
    PTX_EACH_THREAD (block, thread) {
        const uint64_t size = ptx_get(ptx_source(block, at, 0), thread);
        const uint64_t address = size ? allocate(size, block->run->limits[HR_LIMIT_HEAP_SIZE]) : 0;
        if (size && !address) atomic_store(&block->run->lacked_heap, true);
        if (address) hri_ptx_fill_fresh((void *)(uintptr_t)address, size);
        ptx_set(result, thread, address);
    }
    unlock_heap();
    return true;
}

bool hri_ptx_run_free(ptx_block *block, const ptx_instruction *at) {
    PTX_EACH_THREAD (block, thread) {
        const uint64_t address = ptx_get(ptx_source(block, at, 0), thread);
        use_heap();
        const char *problem = address ? release(address) : NULL;
        unlock_heap();
        if (problem)
            return hri_ptx_fault(block, at, thread, "free of 0x%llx, which %s",
                                 (unsigned long long)address, problem);
    }
    return true;
}
