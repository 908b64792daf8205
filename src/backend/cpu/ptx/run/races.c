/* Races on shared and global memory.
 *
 * Most reads of shared memory lie between two barriers with no write. So reads are only listed,
 * an instruction at a time, and enter the cells if a write does come. */
#include <string.h>

#include "backend/cpu/ptx/run/checks.h"

enum { LIST_BYTES = 512 << 10 };

/* The addresses follow it: those of one warp, or of all if `step` is not 0. */
typedef struct listed_read {
    const ptx_instruction *at;
    uint64_t time, slope;
    uint32_t step;
    ptx_threads threads;
    u64 addresses[];
} listed_read;

struct ptx_reads {
    size_t used;
    uint64_t since; /* the barrier after which they came */
    char bytes[LIST_BYTES];
};

bool hri_ptx_begin_checks(ptx_block *block) {
    const ptx_run *run = block->run;
    const size_t cells = run->shared_size / run->kernel->grains[1] + 1;
    const size_t claims = run->kernel->is_asynchronous ? run->shared_size / 16 + 1 : 0;
    block->races =
        hri_alloc(1, sizeof(ptx_races) + cells * sizeof(ptx_cell) + claims * sizeof(ptx_claim));
    if (!block->races || !run->shared_size) return block->races;
    if (claims) block->races->claims = (ptx_claim *)&block->races->shared[cells];
    block->reads = hri_alloc_aligned(sizeof *block->reads, 64);
    if (block->reads) block->reads->used = block->reads->since = 0;
    return block->reads;
}

static ptx_cell *shared_cell(const ptx_block *block, uint64_t address) {
    const int shift = __builtin_ctz(block->run->kernel->grains[1]);
    return &block->races->shared[(address - PTX_SHARED_WINDOW - PTX_SHARED_START) >> shift];
}

static ptx_touch touch_of(const ptx_block *block, const ptx_instruction *at, uint64_t time) {
    return (ptx_touch){.time = time,
                       .grid_phase = block->run->grid_phase & 127,
                       .is_strong = at->is_strong,
                       .is_guess = at->is_guess,
                       .at = (uint32_t)(at - block->code),
                       .block = (uint32_t)block->number};
}

/* Keeps the latest read, and one by a thread that is as far from that one as can be. */
static inline void remember_read(ptx_touch reads[2], ptx_touch read, uint64_t last_barrier) {
    const bool keeps_older =
        reads[1].time >= last_barrier &&
        (reads[1].block != read.block ||
         (reads[0].block == read.block && reads[1].thread / PTX_WARP != read.thread / PTX_WARP));
    if (!keeps_older && (reads[0].thread != read.thread || reads[0].block != read.block))
        reads[1] = reads[0];
    reads[0] = read;
}

static size_t size_of(const ptx_block *block, uint32_t step) {
    return sizeof(listed_read) + (size_t)(step ? block->warps : 1) * PTX_WARP * sizeof(u64);
}

static void enter_reads(ptx_block *block) {
    ptx_reads *list = block->reads;
    const uint32_t grain = block->run->kernel->grains[1];
    for (size_t done = 0; list->since == block->races->last_barrier && done < list->used;) {
        const listed_read *read = (const listed_read *)(list->bytes + done);
        ptx_touch own = touch_of(block, read->at, read->time);
        for (uint32_t warp = 0; warp < block->warps; warp++)
            PTX_EACH_LANE (read->threads.warps[warp], 0, lane) {
                const uint64_t address = read->addresses[warp * read->step + lane] +
                                         warp * read->slope + read->at->offset;
                if (address != ptx_with_rank(address, 0)) continue;
                ptx_cell *cells = shared_cell(block, address);
                own.thread = (warp * PTX_WARP + lane) & 1023;
                for (uint32_t i = 0; i * grain < read->at->size; i++)
                    remember_read(cells[i].reads, own, list->since);
            }
        done += size_of(block, read->step);
    }
    list->used = 0;
    list->since = block->races->last_barrier;
}

/* The load then checks the bounds, so a read that is out of them is never entered. */
static void list_read(ptx_block *block, const ptx_instruction *at) {
    ptx_reads *list = block->reads;
    const ptx_register *reg = ptx_source(block, at, 0);
    const uint32_t step = reg->step && !reg->slope ? PTX_WARP : 0;
    const size_t size = size_of(block, step);
    if (list->since != block->races->last_barrier || list->used + size > LIST_BYTES)
        enter_reads(block);
    listed_read *read = (listed_read *)(list->bytes + list->used);
    *read = (listed_read){at, block->races->now, reg->slope, step, block->active};
    memcpy(read->addresses, step ? reg->column : reg->single, size - sizeof *read);
    list->used += size;
}

static HRI_APART bool report(ptx_block *block, ptx_access access, const ptx_touch *earlier) {
    const ptx_instruction *at = access.at;
    const uint32_t thread = access.thread;
    const ptx_instruction *theirs = &block->code[earlier->at];
    const ptx_phrase target = hri_ptx_name_target(block, &access),
                     other = hri_ptx_name_thread(block, earlier->thread),
                     place = hri_ptx_name_place(block, theirs, earlier->thread);
    const char *does = access.verb == PTX_READ ? "reads" : "writes";
    const char *did = ptx_only_reads(theirs) ? "read" : "wrote";
    if (earlier->is_under_way)
        return hri_ptx_fault(
            block, at, thread,
            "race with an asynchronous copy: this thread %s %s, to which thread %s "
            "began a copy%s that it has not waited for",
            does, target.text, other.text, place.text);
    if (earlier->block != (uint32_t)block->number)
        return hri_ptx_fault(
            block, at, thread,
            "race on global memory: this thread %s %s, which thread %s of block %s "
            "%s%s; blocks run in any order, so use atomics, or a fence and a flag",
            does, target.text, other.text, hri_ptx_name_block(block->run, earlier->block).text, did,
            place.text);
    return hri_ptx_fault(block, at, thread,
                         "race on %s memory: this thread %s %s, which thread %s %s%s, with no "
                         "__syncthreads()%s between",
                         ptx_is_shared(access.address) ? "shared" : "global", does, target.text,
                         other.text, did, place.text,
                         earlier->thread / PTX_WARP == thread / PTX_WARP ? " or __syncwarp()" : "");
}

/* Of one instruction's accesses to one space. */
typedef struct watcher {
    ptx_block *block;
    const ptx_instruction *at;
    ptx_touch own;
    uint64_t born, settled; /* before the first, a touch is no longer about this memory; before
                               the second, it is ordered before all that comes */
} watcher;

static inline bool conflicts(const watcher *w, const ptx_touch *earlier) {
    const ptx_touch *own = &w->own;
    if (HRI_UNLIKELY(earlier->is_under_way))
        return earlier->time >= w->born && !(own->is_under_way && own->thread == earlier->thread);
    if (earlier->time < w->settled) return false;
    if (earlier->is_strong ? own->is_strong || own->is_guess : earlier->is_guess && own->is_strong)
        return false;
    return !hri_ptx_is_ordered(w->block, earlier, own);
}

/* Gives the touch that this one races with, or NULL. */
static inline const ptx_touch *enter(const watcher *w, ptx_cell *cell, uint32_t value) {
    const ptx_instruction *at = w->at;
    /* Storing what is already there changes nothing, as when many threads raise one flag. */
    if (at->kind == PTX_STORE && cell->value == value && cell->write.time >= w->born &&
        !at->is_late && !cell->write.is_under_way &&
        w->block->code[cell->write.at].kind == PTX_STORE)
        return NULL;
    if (conflicts(w, &cell->write)) return &cell->write;
    if (ptx_only_reads(at)) {
        remember_read(cell->reads, w->own, w->settled);
        return NULL;
    }
    for (int k = 0; k < 2; k++)
        if (conflicts(w, &cell->reads[k])) return &cell->reads[k];
    /* Later atomic updates race with a plain write too, so it is kept among the reads. */
    if (at->is_strong && !cell->write.is_strong && cell->write.time >= w->settled)
        cell->reads[1] = cell->write;
    cell->write = w->own;
    cell->value = value;
    return NULL;
}

static inline bool enter_all(watcher *w, ptx_cell *cells, uint32_t thread, uint32_t grain) {
    const uint64_t stored = ptx_get(ptx_source(w->block, w->at, 1), thread);
    w->own.thread = thread & 1023;
    for (uint32_t done = 0; done < w->at->size; done += grain) {
        const ptx_touch *rival =
            enter(w, cells++, (uint32_t)(stored >> (8 * done & 63) & ptx_low_bits(8 * grain)));
        if (HRI_UNLIKELY(rival))
            return report(w->block, hri_ptx_access_of(w->block, w->at, thread), rival);
    }
    return true;
}

/* A freed allocation's address is used again, and the heap's lock orders that. */
static bool is_watched(const ptx_region *region) {
    return region->space != PTX_LOCAL && !region->is_unwatched && !region->is_read_only &&
           region->kind != PTX_REGION_HEAP;
}

static bool check_claims(ptx_block *block, ptx_access access) {
    const uint32_t first = (uint32_t)access.address - PTX_SHARED_START;
    for (uint32_t i = first / 16; i * 16 < first + access.size; i++) {
        const ptx_claim *claim = &block->races->claims[i];
        const ptx_instruction *theirs = claim->writers                              ? claim->writer
                                        : claim->readers && access.verb != PTX_READ ? claim->reader
                                                                                    : NULL;
        if (!theirs) continue;
        if (i * 16 > first) access.address += i * 16 - first;
        return hri_ptx_fault(block, access.at, access.thread,
                             "race with an asynchronous %s: this thread %s %s, which the %s%s may "
                             "still be %s; wait for that first",
                             theirs->kind == PTX_WGMMA ? "product" : "copy",
                             access.verb == PTX_READ ? "reads" : "writes",
                             hri_ptx_name_target(block, &access).text,
                             theirs->kind == PTX_WGMMA ? "wgmma" : "bulk copy",
                             hri_ptx_name_place(block, theirs, access.thread).text,
                             claim->writers ? "writing" : "reading");
    }
    return true;
}

static bool watch_each(ptx_block *block, const ptx_instruction *at) {
    ptx_races *races = block->races;
    const ptx_register *addresses = ptx_source(block, at, 0);
    const uint8_t *grains = block->run->kernel->grains;
    watcher global = {block, at, touch_of(block, at, races->now), 1, 1};
    watcher shared = {block, at, global.own, races->block_start, races->last_barrier};
    shared.own.is_under_way = at->is_late;
    ptx_region region = {0};
    ptx_page *page = NULL;
    bool is_sound = true;
    PTX_EACH_THREAD (block, thread) {
        const uint64_t address = ptx_get_address(addresses, thread) + at->offset;
        if (!ptx_holds(&region, address)) {
            const ptx_access access = hri_ptx_access_of(block, at, thread);
            if (!hri_ptx_find_region(block, &access, &region)) region.size = 0;
            if (region.size && region.space == PTX_SHARED && at->kind != PTX_LOAD) {
                enter_reads(block);
                races->last_shared_write = races->now;
            }
        }
        if (!is_sound || !ptx_holds(&region, address) || address & (at->size - 1u) ||
            !ptx_holds(&region, address + at->size - 1) || !is_watched(&region))
            continue;
        if (region.space == PTX_SHARED) {
            is_sound =
                (!races->claims || check_claims(block, hri_ptx_access_of(block, at, thread))) &&
                enter_all(&shared, shared_cell(block, address), thread, grains[1]);
            continue;
        }
        if (!page || page->number != address / PTX_SHADOW_PAGE) {
            if (page) atomic_flag_clear_explicit(&page->is_held, memory_order_release);
            page = hri_ptx_hold_page(block->run, address / PTX_SHADOW_PAGE);
        }
        if (page)
            is_sound = enter_all(
                &global, &page->cells[address % PTX_SHADOW_PAGE >> __builtin_ctz(grains[0])],
                thread, grains[0]);
    }
    if (page) atomic_flag_clear_explicit(&page->is_held, memory_order_release);
    return is_sound;
}

bool hri_ptx_watch(ptx_block *block, const ptx_instruction *at) {
    const uint64_t origin = ptx_source(block, at, 0)->origin;
    if (at->is_strong && at->kind != PTX_LOAD) hri_ptx_note_signal(block);
    if (!ptx_is_region(origin)) return watch_each(block, at);
    const ptx_region *region = &block->run->regions[origin];
    if (!is_watched(region) || !region->size) return true;
    if (region->space != PTX_SHARED || at->kind != PTX_LOAD || block->copies.count ||
        block->bulks.count || block->races->last_shared_write >= block->races->last_barrier)
        return watch_each(block, at);
    list_read(block, at);
    return true;
}

void hri_ptx_note_arrival(ptx_block *block, const ptx_copy *copy) {
    const uint32_t grain = block->run->kernel->grains[1];
    ptx_cell *cells = &block->races->shared[(size_t)(copy->memory - block->shared) / grain];
    block->races->last_shared_write = block->races->now;
    for (uint32_t i = 0; i * grain < copy->at->size; i++) {
        cells[i].write.is_under_way = false;
        cells[i].write.time = block->races->now & ptx_low_bits(44);
    }
}

/* With `records` false, it only looks for rivals. */
static bool watch_range(ptx_block *block, ptx_access access, bool records) {
    ptx_races *races = block->races;
    const uint32_t grain = block->run->kernel->grains[1];
    watcher w = {block, access.at, touch_of(block, access.at, races->now), races->block_start,
                 races->last_barrier};
    w.own.thread = access.thread & 1023;
    if (races->claims && !check_claims(block, access)) return false;
    if (access.verb != PTX_READ) {
        enter_reads(block);
        races->last_shared_write = races->now;
    }
    ptx_cell *cell = shared_cell(block, access.address);
    for (uint32_t done = 0; done < access.size; done += grain, access.address += grain, cell++) {
        const ptx_touch *rival = records                       ? enter(&w, cell, 0)
                                 : conflicts(&w, &cell->write) ? &cell->write
                                                               : NULL;
        for (int k = 0; !records && access.verb != PTX_READ && k < 2; k++)
            if (conflicts(&w, &cell->reads[k])) rival = &cell->reads[k];
        if (rival) return report(block, access, rival);
    }
    return true;
}

bool hri_ptx_watch_row(ptx_block *block, const ptx_access *access) {
    const bool is_own =
        ptx_is_shared(access->address) && access->address == ptx_with_rank(access->address, 0);
    return !is_own || watch_range(block, *access, true);
}

static ptx_claim *claims_of(const ptx_block *block, ptx_span span) {
    return &block->races->claims[(span.address - PTX_SHARED_START) / 16];
}

bool hri_ptx_begin_span(ptx_block *block, ptx_span span, bool is_own) {
    const ptx_access access = {span.at,
                               span.thread,
                               PTX_NO_ORIGIN,
                               PTX_SHARED_WINDOW + span.address,
                               span.size,
                               16,
                               span.writes ? PTX_WRITE : PTX_READ};
    if (!(is_own ? watch_range(block, access, false) : check_claims(block, access))) return false;
    ptx_claim *claim = claims_of(block, span);
    for (uint32_t done = 0; done < span.size; done += 16, claim++) {
        *(span.writes ? &claim->writer : &claim->reader) = span.at;
        ++*(span.writes ? &claim->writers : &claim->readers);
    }
    return true;
}

void hri_ptx_end_span(ptx_block *block, ptx_span span) {
    ptx_claim *claim = claims_of(block, span);
    for (uint32_t done = 0; done < span.size; done += 16, claim++)
        --*(span.writes ? &claim->writers : &claim->readers);
    if (!span.writes) return;
    ptx_cell *cell = shared_cell(block, PTX_SHARED_WINDOW + span.address);
    ptx_touch own = touch_of(block, span.at, block->races->now);
    own.thread = span.thread & 1023;
    enter_reads(block);
    for (uint32_t done = 0; done < span.size; done += block->run->kernel->grains[1])
        *cell++ = (ptx_cell){.write = own};
    block->races->last_shared_write = block->races->now;
    hri_ptx_note_release(block, span.thread);
}
