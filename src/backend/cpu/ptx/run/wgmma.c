/* wgmma. Each warp makes 16 rows of the result.
 *
 * In a block that is stirred or checked, a product is computed when it is waited for. Compilers
 * move its result from register to register before that, so until then the result is tickets: NaNs
 * that name the product. The wait finds each ticket, wherever it has got to, and redeems it. */
#include <string.h>

#include "backend/cpu/ptx/run/async.h"

enum { MOST_PENDING = 384, NUMBERS = 512, MOST_REGISTERS = PTX_MOST_COLUMNS / 2 };

typedef struct ptx_product {
    const ptx_instruction *at;
    uint32_t warp, group, number;
    uint64_t descriptors[2];
    bool adds;
    u32 a[4][PTX_WARP];
    u32 sums[][PTX_WARP];
} ptx_product;

static u32 ticket(uint32_t number, uint32_t index, uint32_t lane) {
    return UINT32_C(0x7fe00000) | number << 12 | index << 5 | lane;
}

/* The register of the product that a value is the ticket for, or -1. */
static int index_of(const ptx_product *product, u32 value, uint32_t lane) {
    const uint32_t index = value >> 5 & (MOST_REGISTERS - 1);
    return value == ticket(product->number, index, lane) && index < product->at->list.outputs
               ? (int)index
               : -1;
}

/* A matrix in shared memory, whose outer axis is M or N. */
typedef struct matrix {
    uint32_t start, leading, stride, phase;
    uint32_t width;              /* of its swizzle, or 0 */
    uint32_t first, count, size; /* the part of the outer axis that is used; an element's bytes */
    bool is_transposed;          /* the outer axis is the contiguous one */
} matrix;

static matrix matrix_of(const ptx_product *product, ptx_role role) {
    const ptx_product_form *form = &product->at->list.product;
    const uint64_t bits = product->descriptors[role];
    return (matrix){(bits & 0x3fff) << 4,
                    (bits >> 16 & 0x3fff) << 4,
                    (bits >> 32 & 0x3fff) << 4,
                    bits >> 49 & 7,
                    bits >> 62 ? 256u >> (bits >> 62) : 0,
                    role == PTX_A ? product->warp % PTX_WARPGROUP * 16 : 0,
                    role == PTX_A ? 16 : form->n_eighths * 8u,
                    ptx_element_bits(form->types[role]) / 8,
                    form->transposes >> role & 1};
}

/* A matrix is read in pieces of 16 bytes, twice as many as its `count`. */
typedef struct piece {
    uint32_t address, outer, depth; /* of its first element */
} piece;

static piece piece_of(const matrix *m, uint32_t number) {
    const uint32_t pitch = m->width ? m->width : 16;
    piece found = {0, number / 2, number % 2 * 16 / m->size};
    if (m->is_transposed) {
        found = (piece){0, number / 16 * 8, number % 16};
        const uint32_t bytes = (m->first + found.outer) * m->size;
        found.address = bytes % pitch + bytes / pitch * (m->width ? m->leading : m->stride) +
                        found.depth % 8 * pitch +
                        found.depth / 8 * (m->width ? m->stride : m->leading);
    } else {
        const uint32_t row = m->first + found.outer;
        found.address =
            row % 8 * pitch + row / 8 * m->stride + number % 2 * (m->width ? 16 : m->leading);
    }
    const uint32_t shift = m->phase << 7;
    found.address = ptx_swizzled(m->start + found.address - shift, m->width) + shift;
    return found;
}

static void unpack(const ptx_block *block, const ptx_product *product, ptx_role role,
                   float *dense) {
    const ptx_product_form *form = &product->at->list.product;
    const matrix m = matrix_of(product, role);
    const size_t by_outer = role == PTX_A ? form->k : 1, by_depth = role == PTX_A ? 1 : m.count;
    const size_t step = m.is_transposed ? by_outer : by_depth, parts = 4 / m.size;
    u32 words[2 * PTX_MOST_COLUMNS][4];
    uint32_t starts[2 * PTX_MOST_COLUMNS];
    float values[2 * PTX_MOST_COLUMNS][4];
    for (uint32_t i = 0; i < 2 * m.count; i++) {
        const piece each = piece_of(&m, i);
        memcpy(words[i], ptx_shared_memory(block, each.address), 16);
        starts[i] = (uint32_t)(each.outer * by_outer + each.depth * by_depth);
    }
    for (unsigned part = 0; part < parts; part++) {
        block->lanes->widen((float *)values, (const u32 *)words, (size_t)8 * m.count,
                            form->types[role], part);
        for (uint32_t i = 0; i < 2 * m.count; i++)
            for (size_t word = 0; word < 4; word++)
                dense[starts[i] + (word * parts + part) * step] = values[i][word];
    }
}

static void compute(const ptx_block *block, const ptx_product *product, u32 *const *sums) {
    float a[16 * 32], b[32 * PTX_MOST_COLUMNS];
    const u32 *const words[] = {product->a[0], product->a[1], product->a[2], product->a[3]};
    if (product->at->list.inputs)
        hri_ptx_unpack_a(block, &product->at->list.product, words, a);
    else
        unpack(block, product, PTX_A, a);
    unpack(block, product, PTX_B, b);
    hri_ptx_accumulate(block, &product->at->list.product, a, b,
                       product->adds ? (const u32 *const *)sums : NULL, sums);
}

/* Checks the pieces that a product reads, and marks them as being read; or with `ends`, no longer.
 */
static bool visit_pieces(ptx_block *block, const ptx_product *product, bool ends) {
    const uint32_t thread = product->warp * PTX_WARP;
    for (ptx_role role = product->at->list.inputs ? PTX_B : PTX_A; role <= PTX_B; role++) {
        const matrix m = matrix_of(product, role);
        for (uint32_t i = 0; i < 2 * m.count; i++) {
            const ptx_span span = {product->at, thread, piece_of(&m, i).address, 16, false};
            if (span.address < PTX_SHARED_START ||
                span.address - PTX_SHARED_START + 16 > block->run->shared_size)
                return hri_ptx_fault(block, product->at, thread,
                                     "out-of-bounds read by wgmma: the descriptor of %c leads to "
                                     "byte %lld of shared memory, "
                                     "which has %zu bytes",
                                     "AB"[role], (long long)span.address - PTX_SHARED_START,
                                     block->run->shared_size);
            if (ends) hri_ptx_end_span(block, span);
            if (!ends && block->races && !hri_ptx_begin_span(block, span, true)) return false;
        }
    }
    return true;
}

static void redeem(const ptx_product *product, u32 *lanes) {
    for (uint32_t lane = 0; lane < PTX_WARP; lane++) {
        const int index = index_of(product, lanes[lane], lane);
        if (index >= 0) lanes[lane] = product->sums[index][lane];
        if (index < 0 && !lane) return;
    }
}

static void redeem_all(ptx_block *block, const ptx_product *product, size_t first_later) {
    const ptx_run *run = block->run;
    for (size_t i = 0; i < run->kernel->values.count; i++) {
        const ptx_register *reg = &block->registers[i];
        if (reg->is_set && reg->width == 4 && reg->step && !reg->slope)
            redeem(product, (u32 *)ptx_warp_of(reg, product->warp));
    }
    for (size_t i = first_later; i < block->products.count; i++) {
        ptx_product *later = block->products.items[i];
        for (unsigned k = 0; later->warp == product->warp && k < later->at->list.outputs; k++)
            redeem(product, later->sums[k]);
    }
    for (uint32_t lane = 0; lane < PTX_WARP; lane++) {
        u32 *words = (u32 *)(block->local + (product->warp * PTX_WARP + lane) * run->local_stride);
        for (size_t i = 0; i < run->kernel->stack_start / 4; i++) {
            const int index = index_of(product, words[i], lane);
            if (index >= 0) words[i] = product->sums[index][lane];
        }
    }
}

/* Lands the products of some warps, but for each one's latest `left` groups; or with -1, all. */
static void land(ptx_block *block, uint32_t warps, int64_t left) {
    size_t kept = 0;
    for (size_t i = 0; i < block->products.count; i++) {
        ptx_product *product = block->products.items[i];
        if (!(warps >> product->warp & 1) ||
            block->product_groups[product->warp] - product->group <= left) {
            block->products.items[kept++] = product;
            continue;
        }
        u32 *sums[MOST_REGISTERS];
        for (unsigned k = 0; k < product->at->list.outputs; k++)
            sums[k] = product->sums[k];
        compute(block, product, sums);
        redeem_all(block, product, i + 1);
        if (block->races) visit_pieces(block, product, true);
        free(product);
    }
    block->products.count = kept;
}

/* The other warps of a warpgroup have come as far, and one may speak for all from here on. */
bool hri_ptx_await_products(ptx_block *block, const ptx_instruction *at) {
    uint32_t warps = 0;
    for (uint32_t warp = block->first; warp < block->end; warp++)
        if (block->active.warps[warp]) warps |= 0xfu << warp / PTX_WARPGROUP * PTX_WARPGROUP;
    land(block, warps, (int64_t)ptx_get(ptx_source(block, at, 0), ptx_first_thread(block)));
    return true;
}

static bool put_off(ptx_block *block, const ptx_product *product, u32 *const *sums) {
    const unsigned count = product->at->list.outputs;
    ptx_product *kept = hri_alloc(1, sizeof *kept + count * sizeof kept->sums[0]);
    if (!kept || HRI_PUSH(&block->products, kept) != HR_OK) {
        free(kept);
        hri_ptx_fail_run(block->run, HR_ERROR_OUT_OF_MEMORY);
        return false;
    }
    *kept = *product;
    kept->number = block->product_numbers[kept->warp]++ % NUMBERS;
    for (unsigned k = 0; k < count; k++)
        for (uint32_t lane = 0; lane < PTX_WARP; lane++) {
            // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): each output has its sums
            kept->sums[k][lane] = sums[k][lane];
            sums[k][lane] = ticket(kept->number, k, lane);
        }
    return true;
}

bool hri_ptx_run_wgmma(ptx_block *block, const ptx_instruction *at) {
    if (block->products.count > MOST_PENDING) land(block, UINT32_MAX, -1);
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        if (!block->active.warps[warp]) continue;
        const uint32_t thread = warp * PTX_WARP;
        const ptx_register *const sources[] = {ptx_source(block, at, 0), ptx_source(block, at, 1),
                                               ptx_source(block, at, 2)};
        ptx_product product = {at,
                               warp,
                               block->product_groups[warp],
                               0,
                               {ptx_get(sources[0], thread), ptx_get(sources[1], thread)},
                               .adds = ptx_get(sources[2], thread)};
        u32 *sums[MOST_REGISTERS];
        for (unsigned k = 0; k < at->list.inputs; k++)
            memcpy(product.a[k], ptx_warp_of(ptx_input(block, at, k), warp), sizeof product.a[k]);
        for (unsigned k = 0; k < at->list.outputs; k++)
            sums[k] = (u32 *)ptx_warp_of(ptx_output(block, at, k), warp);
        if (!hri_ptx_require_warp(block, at, warp) || !visit_pieces(block, &product, false))
            return false;
        if (!ptx_is_late(block))
            compute(block, &product, sums);
        else if (!put_off(block, &product, sums))
            return false;
    }
    return true;
}

static bool check_value(ptx_block *block, const ptx_instruction *at, const ptx_register *reg) {
    if (reg->width != 4 || !reg->step || reg->slope) return true;
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        if (!block->active.warps[warp]) continue;
        const uint32_t lane = (uint32_t)__builtin_ctz(block->active.warps[warp]),
                       thread = warp * PTX_WARP + lane;
        const u32 value = (u32)ptx_get(reg, thread);
        for (size_t i = 0; value >> 21 == ticket(0, 0, 0) >> 21 && i < block->products.count; i++) {
            const ptx_product *product = block->products.items[i];
            if (product->warp == warp && index_of(product, value, lane) >= 0)
                return hri_ptx_fault(
                    block, at, thread,
                    "race with an asynchronous product: this thread uses the result of a wgmma%s "
                    "before its wgmma.wait_group",
                    hri_ptx_name_place(block, product->at, thread).text);
        }
    }
    return true;
}

bool hri_ptx_check_early_use(ptx_block *block, const ptx_instruction *at) {
    if (at->kind == PTX_COMPUTE && (at->operation == OP_MOVE_32 || at->operation == OP_SELECT_32))
        return true;
    if (at->kind == PTX_STORE &&
        hri_ptx_access_of(block, at, ptx_first_thread(block)).address >> 32 ==
            PTX_LOCAL_WINDOW >> 32)
        return true;
    for (int k = 0; k < PTX_SOURCES; k++)
        if (!check_value(block, at, ptx_source(block, at, k))) return false;
    for (unsigned k = 0; ptx_has_list(at->kind) && k < at->list.inputs; k++)
        if (!check_value(block, at, ptx_input(block, at, k))) return false;
    return true;
}

void hri_ptx_drop_products(ptx_block *block) {
    while (block->products.count)
        free(block->products.items[--block->products.count]);
}
