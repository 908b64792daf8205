/* The CPU device's memory: heap blocks, listed by address so that the interpreter can tell an
 * allocation from its surroundings and from what has been freed. */
#include <pthread.h>
#include <search.h>
#include <sys/mman.h>
#include <unistd.h>

#include "backend/cpu/slots.h"
#include "base/alloc.h"
#include "base/object.h"

enum {
    MARGIN = 512, /* on both sides of an allocation; also its alignment */
    QUARANTINE_BLOCKS = 1024,
    LARGE_BLOCK = 64 * 1024 /* from this size, a block in quarantine gives its pages back */
};
#define QUARANTINE_BYTES ((size_t)1 << 30)

/* What a pool keeps is its blocks in quarantine. Counted: each block holds it. */
typedef struct pool {
    hri_object object;
    size_t max_size;
    hr_memory_counts counts;
} pool;

/* It lies in the lower margin, or apart from memory that was only listed. */
typedef struct block {
    uintptr_t first, last; /* with the margins */
    uintptr_t begin, end;
    hr_memory_kind kind;
    bool is_freed;
    pool *pool;
    hr_advice_state advice;
    struct block *next_freed;
} block;

static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
static void *tree;
static atomic_int live_pools;

/* Freed blocks, oldest first. Their addresses are not reused yet, so a late access is caught. */
static struct {
    block *oldest, **end;
    size_t count, bytes;
} quarantine = {.end = &quarantine.oldest};

static int compare(const void *left, const void *right) {
    const block *a = left, *b = right;
    return a->last < b->first ? -1 : a->first > b->last;
}

static block *find(uintptr_t address) {
    const block key = {.first = address, .last = address};
    block *const *node = (block *const *)tfind(&key, &tree, compare);
    return node ? *node : NULL;
}

static hr_status list_locked(block *added) {
    const size_t size = added->end - added->begin;
    pool *home = added->pool;
    if (home && home->max_size && home->counts.used + size > home->max_size)
        return hri_fail(HR_ERROR_OUT_OF_MEMORY, "the pool is full");
    block *const *node = (block *const *)tsearch(added, &tree, compare);
    if (!node) return hri_fail(HR_ERROR_OUT_OF_MEMORY, "out of host memory");
    if (*node != added) return hri_fail(HR_ERROR_STATE, "the memory is the device's already");
    if (!home) return HR_OK;
    hri_retain(home);
    hr_memory_counts *counts = &home->counts;
    counts->used += size;
    counts->reserved += size;
    if (counts->used > counts->used_peak) counts->used_peak = counts->used;
    if (counts->reserved > counts->reserved_peak) counts->reserved_peak = counts->reserved;
    return HR_OK;
}

/* Takes the block, whatever happens. */
static hr_status list(block *added) {
    pthread_rwlock_wrlock(&lock);
    const hr_status status = list_locked(added);
    pthread_rwlock_unlock(&lock);
    if (status != HR_OK) free(added);
    return status;
}

static hr_status capacity(void *device, size_t *available, size_t *total) {
    (void)device;
    static _Atomic size_t installed;
    if (!installed) installed = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    *available = *total = installed;
    return HR_OK;
}

/* The kernel would promise more than there is, and kill the process when it is touched. */
hr_status hri_cpu_check_room(size_t size) {
    size_t available, total;
    capacity(NULL, &available, &total);
    if (size <= total) return HR_OK;
    return hri_fail(HR_ERROR_OUT_OF_MEMORY, "the host has only %zu bytes", total);
}

hr_status hri_cpu_allocate(void *home, hr_memory_kind kind, size_t size, void **address) {
    HRI_TRY(hri_cpu_check_room(size));
    const size_t whole = size + 2 * (size_t)MARGIN;
    block *added = hri_alloc_aligned(whole, MARGIN);
    if (!added) return HR_ERROR_OUT_OF_MEMORY;
    const uintptr_t first = (uintptr_t)added, begin = first + MARGIN;
    *added = (block){first, first + whole - 1, begin, begin + size, kind, .pool = home};
    HRI_TRY(list(added));
    *address = (void *)begin;
    if (kind != HR_MEMORY_PINNED) hri_ptx_fill_fresh(*address, size);
    return HR_OK;
}

static void give_pages_back(const block *freed) {
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    const uintptr_t begin = (freed->begin + page - 1) / page * page, end = freed->end / page * page;
    if (end >= begin + LARGE_BLOCK) madvise((void *)begin, end - begin, MADV_DONTNEED);
}

static void evict(block **link) {
    block *evicted = *link;
    const size_t size = evicted->end - evicted->begin;
    *link = evicted->next_freed;
    if (!*link) quarantine.end = link;
    quarantine.count--;
    quarantine.bytes -= size;
    if (evicted->pool) evicted->pool->counts.reserved -= size;
    hri_release(evicted->pool);
    tdelete(evicted, &tree, compare);
    free(evicted);
}

void hri_cpu_free(void *address) {
    block *freed = (block *)((char *)address - MARGIN);
    const size_t size = freed->end - freed->begin;
    give_pages_back(freed);
    pthread_rwlock_wrlock(&lock);
    while (quarantine.oldest &&
           (quarantine.count >= QUARANTINE_BLOCKS || quarantine.bytes + size > QUARANTINE_BYTES))
        evict(&quarantine.oldest);
    freed->is_freed = true;
    if (freed->pool) freed->pool->counts.used -= size;
    *quarantine.end = freed;
    quarantine.end = &freed->next_freed;
    quarantine.count++;
    quarantine.bytes += size;
    pthread_rwlock_unlock(&lock);
}

/* A copy of the block around an address, or zeros. */
static block look_up(uintptr_t address) {
    pthread_rwlock_rdlock(&lock);
    const block *found = find(address);
    const block copy = found ? *found : (block){0};
    pthread_rwlock_unlock(&lock);
    return copy;
}

hri_ptx_residence hri_cpu_residence(uintptr_t address, uintptr_t *begin, uintptr_t *end) {
    const block found = look_up(address);
    if (!found.first) return HRI_PTX_FOREIGN;
    if (address < found.begin || address >= found.end) return HRI_PTX_BETWEEN;
    *begin = found.begin;
    *end = found.end;
    return found.is_freed ? HRI_PTX_FREED : HRI_PTX_LIVE;
}

static hr_memory_kind locate(const void *address, int *device_index) {
    const block found = look_up((uintptr_t)address);
    *device_index = 0;
    return found.first ? found.kind : HR_MEMORY_PAGEABLE;
}

static hr_status allocate(void *device, hr_memory_kind memory, size_t size, void **address) {
    (void)device;
    return hri_cpu_allocate(NULL, memory, size, address);
}

static void free_memory(void *device, hr_memory_kind memory, void *address) {
    (void)device, (void)memory;
    hri_cpu_free(address);
}

hr_status hri_cpu_list(void *address, size_t size, hr_memory_kind kind) {
    block *added = HRI_NEW(block);
    if (!added) return HR_ERROR_OUT_OF_MEMORY;
    const uintptr_t begin = (uintptr_t)address;
    *added = (block){begin, begin + size - 1, begin, begin + size, .kind = kind};
    return list(added);
}

void hri_cpu_unlist(void *address) {
    pthread_rwlock_wrlock(&lock);
    block *listed = find((uintptr_t)address);
    tdelete(listed, &tree, compare);
    pthread_rwlock_unlock(&lock);
    free(listed);
}

static hr_status pin(void *device, void *address, size_t size) {
    (void)device;
    return hri_cpu_list(address, size, HR_MEMORY_PINNED);
}

static void unpin(void *device, void *address) {
    (void)device;
    hri_cpu_unlist(address);
}

/* Advice changes nothing here. It is kept, for a whole allocation, so that it reads back. */
static hr_status advise(void *device, void *address, size_t size, hr_advice advice,
                        hr_location location) {
    (void)device, (void)size;
    const bool sets = advice % 2;
    pthread_rwlock_wrlock(&lock);
    block *found = find((uintptr_t)address);
    hr_advice_state ignored, *state = found ? &found->advice : &ignored;
    if (advice <= HR_ADVICE_UNSET_READ_MOSTLY)
        state->is_read_mostly = sets;
    else if (advice <= HR_ADVICE_UNSET_PREFERRED_LOCATION)
        state->preferred = sets ? location : (hr_location){0};
    else if (location.kind == HR_LOCATION_DEVICE)
        state->accessed_by_devices = sets;
    else
        state->is_accessed_by_host = sets;
    pthread_rwlock_unlock(&lock);
    return HR_OK;
}

void hri_cpu_note_prefetch(void *address, hr_location location) {
    pthread_rwlock_wrlock(&lock);
    block *found = find((uintptr_t)address);
    if (found) found->advice.last_prefetch = location;
    pthread_rwlock_unlock(&lock);
}

static hr_status get_advice(void *device, void *address, size_t size, hr_advice_state *state) {
    (void)device, (void)size;
    *state = look_up((uintptr_t)address).advice;
    return HR_OK;
}

static hr_status pool_create(void *device, size_t max_size, void **created) {
    (void)device;
    if (live_pools >= HRI_MAX_POOLS)
        return hri_fail(HR_ERROR_RANGE, "the device has %d pools", HRI_MAX_POOLS);
    pool *self = HRI_NEW(pool);
    if (!self) return HR_ERROR_OUT_OF_MEMORY;
    live_pools++;
    hri_object_init(self, free);
    self->max_size = max_size;
    *created = self;
    return HR_OK;
}

static hr_status pool_count(void *device, void *self, hr_memory_counts *counts) {
    (void)device;
    pthread_rwlock_rdlock(&lock);
    *counts = ((pool *)self)->counts;
    pthread_rwlock_unlock(&lock);
    return HR_OK;
}

static hr_status pool_trim(void *device, void *self, size_t keep) {
    (void)device;
    pthread_rwlock_wrlock(&lock);
    for (block **link = &quarantine.oldest; *link && ((pool *)self)->counts.reserved > keep;)
        if ((*link)->pool == self)
            evict(link);
        else
            link = &(*link)->next_freed;
    pthread_rwlock_unlock(&lock);
    return HR_OK;
}

static void pool_destroy(void *device, void *self) {
    pool_trim(device, self, 0);
    hri_release(self);
    live_pools--;
}

/* Freed memory waits in quarantine, so none is reused at once, and no sync gives any back. */
static hr_status pool_setting(void *device, void *self, hr_pool_setting setting, uint64_t *value) {
    (void)device, (void)self;
    *value = setting == HR_POOL_RELEASE_THRESHOLD ? QUARANTINE_BYTES : 0;
    return HR_OK;
}

const hri_memory_slots hri_cpu_memory_slots = {
    .locate = locate,
    .allocate = allocate,
    .free = free_memory,
    .capacity = capacity,
    .pin = pin,
    .unpin = unpin,
    .advise = advise,
    .get_advice = get_advice,
    .pool_create = pool_create,
    .pool_destroy = pool_destroy,
    .pool_count = pool_count,
    .pool_trim = pool_trim,
    .pool_setting = pool_setting,
};
