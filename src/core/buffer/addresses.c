/* Finding an allocation by an address. Most are never looked for, so a new one only joins a list,
 * and the next search moves that list into the tree. */
#include "core/buffer/buffer.h"
#include <search.h>

static hri_lock lock = HRI_LOCK(LEAF);
static hri_link fresh;
static void *tree; /* no two of its allocations overlap */

_Atomic uintptr_t hri_lowest_address = UINTPTR_MAX, hri_highest_address;
atomic_size_t hri_exported_count;

static int compare(const void *left, const void *right) {
    const hr_buffer *a = left, *b = right;
    const uintptr_t a_begin = (uintptr_t)a->address, b_begin = (uintptr_t)b->address;
    return a_begin + a->size <= b_begin ? -1 : a_begin >= b_begin + b->size;
}

void hri_addresses_add(hri_allocation *allocation) {
    const uintptr_t begin = (uintptr_t)allocation->whole.address,
                    last = begin + allocation->whole.size - 1;
    if (!allocation->whole.size) return;
    hri_take(&lock);
    hri_list_append(&fresh, &allocation->link);
    if (begin < hri_lowest_address) hri_lowest_address = begin;
    if (last > hri_highest_address) hri_highest_address = last;
    hri_drop(&lock);
    allocation->is_listed = true;
}

void hri_addresses_add_wrapped(hri_allocation *allocation, bool may_list) {
    const uintptr_t begin = (uintptr_t)allocation->whole.address;
    allocation->alias = hri_addresses_find(begin, begin + allocation->whole.size);
    if (!allocation->alias && may_list) hri_addresses_add(allocation);
}

void hri_addresses_remove(hri_allocation *allocation) {
    if (allocation->is_exported) hri_exported_count--;
    if (!allocation->is_listed) return;
    hri_take(&lock);
    hri_list_remove(&allocation->link);
    if (allocation->is_indexed) tdelete(allocation, &tree, compare);
    hri_drop(&lock);
}

/* One that overlaps another is left out. One that there is no memory for stays in the list. */
static void index_fresh(void) {
    hri_link taken = {0};
    hri_list_move(&taken, &fresh);
    for (hri_link *link; (link = hri_list_take(&taken));) {
        hri_allocation *each = HRI_HOLDER(link, hri_allocation, link);
        void *const *node = (void *const *)tsearch(each, &tree, compare);
        each->is_indexed = node && *node == each;
        if (!node) hri_list_append(&fresh, link);
    }
}

static hri_allocation *find(uintptr_t begin, uintptr_t end) {
    const hr_buffer key = {.address = (char *)begin, .size = 1};
    index_fresh();
    hri_allocation *const *node = (hri_allocation *const *)tfind(&key, &tree, compare);
    if (!node || end - (uintptr_t)(*node)->whole.address > (*node)->whole.size) return NULL;
    return hri_try_retain(*node) ? *node : NULL;
}

hri_allocation *hri_addresses_find(uintptr_t begin, uintptr_t end) {
    return begin < end && hri_may_be_address(begin) ? HRI_LOCKED(&lock, find(begin, end)) : NULL;
}

void hri_note_exported(hr_buffer *buffer) {
    hri_allocation *allocation = buffer ? buffer->allocation : NULL;
    if (allocation && allocation->is_listed && !atomic_exchange(&allocation->is_exported, true))
        hri_exported_count++;
}
