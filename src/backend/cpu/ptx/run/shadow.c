/* The history of global memory during one launch, in pages that its workers share. */
#include <sched.h>

#include "backend/cpu/ptx/run/checks.h"

enum { TABLE_BITS = 16, MOST_RELEASES = 1 << 16 };
#define MOST_BYTES ((size_t)512 << 20)

struct ptx_shadow {
    size_t page_bytes, release_count;
    atomic_size_t used;
    ptx_page *_Atomic pages;
    ptx_page *_Atomic table[1 << TABLE_BITS];
    ptx_releases releases[];
};

_Static_assert(MOST_BYTES / (PTX_SHADOW_PAGE / 4 * sizeof(ptx_cell)) < (1 << TABLE_BITS) * 3 / 4,
               "the table never fills");

ptx_shadow *hri_ptx_new_shadow(const ptx_run *run) {
    const size_t count = !run->kernel->polls           ? 0
                         : run->blocks < MOST_RELEASES ? run->blocks
                                                       : MOST_RELEASES;
    ptx_shadow *shadow = hri_alloc(1, sizeof *shadow + count * sizeof(ptx_releases));
    if (!shadow) return NULL;
    shadow->page_bytes =
        sizeof(ptx_page) + PTX_SHADOW_PAGE / run->kernel->grains[0] * sizeof(ptx_cell);
    shadow->release_count = count;
    return shadow;
}

void hri_ptx_free_shadow(ptx_shadow *shadow) {
    for (ptx_page *next, *page = shadow ? shadow->pages : NULL; page; page = next) {
        next = page->next;
        free(page);
    }
    free(shadow);
}

static ptx_page *new_page(ptx_run *run, uint64_t number) {
    ptx_shadow *shadow = run->shadow;
    if (shadow->used >= MOST_BYTES) return NULL;
    ptx_page *page = hri_alloc(1, shadow->page_bytes);
    if (!page) {
        hri_ptx_fail_run(run, HR_ERROR_OUT_OF_MEMORY);
        return NULL;
    }
    shadow->used += shadow->page_bytes;
    page->number = number;
    page->next = atomic_exchange(&shadow->pages, page);
    return page;
}

ptx_page *hri_ptx_hold_page(ptx_run *run, uint64_t number) {
    ptx_shadow *shadow = run->shadow;
    ptx_page *page = NULL;
    for (size_t slot = number * UINT64_C(0x9e3779b97f4a7c15) >> (64 - TABLE_BITS);
         !page || page->number != number; slot = (slot + 1) % (1 << TABLE_BITS)) {
        page = shadow->table[slot];
        if (page) continue;
        ptx_page *made = new_page(run, number);
        if (!made) return NULL;
        if (atomic_compare_exchange_strong(&shadow->table[slot], &page, made)) page = made;
    }
    while (atomic_flag_test_and_set_explicit(&page->is_held, memory_order_acquire))
        sched_yield();
    return page;
}

ptx_releases *hri_ptx_releases_of(ptx_shadow *shadow, uint64_t block) {
    return shadow->release_count ? &shadow->releases[block % shadow->release_count] : NULL;
}
