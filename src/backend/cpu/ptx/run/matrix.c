/* A warp's matrix instructions. A product is computed whole, from dense copies of its fragments.
 *
 * In every fragment, lane 4g + t holds pieces of tiles that have 8 rows. A piece lies in row g, and
 * is the t-th of that row. B counts as transposed for this. */
#include <string.h>

#include "backend/cpu/ptx/ir/numbers.h"
#include "backend/cpu/ptx/run/async.h"

enum { GROUPS = 8, MEMBERS = 4, MOST_ROWS = 32 };

/* Element j of lane 4g + t is at start + g * by_group + t * by_member. */
typedef struct place {
    size_t start, by_group, by_member;
} place;

static unsigned in_a_word(unsigned type) {
    const unsigned bits = ptx_element_bits(type);
    return bits < 32 ? 32 / bits : 1;
}

static unsigned rows_of(const ptx_product_form *form, ptx_role role) {
    return role == PTX_B ? form->k : form->m;
}

static unsigned columns_of(const ptx_product_form *form, ptx_role role) {
    return role == PTX_A ? form->k : form->n_eighths * 8u;
}

static unsigned elements_of(const ptx_product_form *form, ptx_role role) {
    return rows_of(form, role) * columns_of(form, role) / PTX_WARP;
}

/* For a matrix whose rows and columns are so far apart. */
static inline place place_of(const ptx_product_form *form, ptx_role role, unsigned j, size_t row,
                             size_t column) {
    const size_t length = role >= PTX_C ? 2 : in_a_word(form->types[role]);
    const size_t piece = j / length, width = MEMBERS * length;
    if (role == PTX_B) {
        const size_t tiles = form->k / width;
        return (place){(piece % tiles * width + j % length) * row + piece / tiles * GROUPS * column,
                       column, length * row};
    }
    const size_t tiles = form->m / GROUPS;
    return (place){piece % tiles * GROUPS * row + (piece / tiles * width + j % length) * column,
                   row, length * column};
}

// NOLINTBEGIN(bugprone-macro-parentheses): it declares its arguments
#define EACH_LANE(where, lane, offset)                                                        \
    for (size_t g = 0; g < GROUPS; g++)                                                       \
        for (size_t t = 0, lane = g * MEMBERS, offset = (where).start + g * (where).by_group; \
             t < MEMBERS; t++, lane++, offset += (where).by_member)
// NOLINTEND(bugprone-macro-parentheses)

static void unpack(const ptx_block *block, const ptx_product_form *form, ptx_role role,
                   const u32 *const *words, float *dense) {
    const unsigned type = form->types[role], count = in_a_word(type);
    for (unsigned j = 0; j < elements_of(form, role); j++) {
        float lanes[PTX_WARP];
        const place where = place_of(form, role, j, columns_of(form, role), 1);
        block->lanes->widen(lanes, words[j / count], PTX_WARP, type, j % count);
        EACH_LANE(where, lane, offset)
        dense[offset] = lanes[lane];
    }
}

void hri_ptx_unpack_a(const ptx_block *block, const ptx_product_form *form, const u32 *const *words,
                      float *a) {
    unpack(block, form, PTX_A, words, a);
}

/* A sum of products of small integers is exact as a float. */
static void add_integers(const ptx_product_form *form, const float *products, const u32 *c,
                         u32 *d) {
    for (size_t lane = 0; lane < PTX_WARP; lane++) {
        const s64 sum = (s64)products[lane] + (c ? (s32)c[lane] : 0);
        d[lane] = (u32)(!form->saturates  ? sum
                        : sum > INT32_MAX ? INT32_MAX
                        : sum < INT32_MIN ? INT32_MIN
                                          : sum);
    }
}

void hri_ptx_accumulate(const ptx_block *block, const ptx_product_form *form, const float *a,
                        const float *b, const u32 *const *c, u32 *const *d) {
    const size_t n = columns_of(form, PTX_C);
    const unsigned in_c = in_a_word(form->types[PTX_C]);
    float products[16 * PTX_MOST_COLUMNS];
    u32 results[PTX_MOST_COLUMNS / 2][PTX_WARP];
    block->lanes->multiply(products, a, b, form->m, n, form->k);
    for (unsigned j = 0; j < elements_of(form, PTX_C); j++) {
        float own[PTX_WARP], earlier[PTX_WARP] = {0};
        const place where = place_of(form, PTX_C, j, n, 1);
        EACH_LANE(where, lane, offset)
        own[lane] = form->negates ? -products[offset] : products[offset];
        if (form->types[PTX_D] == PTX_S32) {
            add_integers(form, own, c ? c[j] : NULL, results[j]);
            continue;
        }
        if (c) block->lanes->widen(earlier, c[j / in_c], PTX_WARP, form->types[PTX_C], j % in_c);
        for (size_t lane = 0; lane < PTX_WARP; lane++)
            own[lane] = canonicalf(own[lane] + earlier[lane]);
        if (form->types[PTX_D] == PTX_F32) memcpy(results[j], own, sizeof own);
        for (size_t lane = 0; form->types[PTX_D] == PTX_F16 && lane < PTX_WARP; lane++)
            results[j / 2][lane] = j % 2 ? results[j / 2][lane] | narrow_to_half(own[lane]) << 16
                                         : narrow_to_half(own[lane]) & 0xffff;
    }
    for (unsigned i = 0; i < elements_of(form, PTX_C) / in_a_word(form->types[PTX_D]); i++)
        memcpy(d[i], results[i], sizeof results[i]);
}

static void multiply_doubles(const ptx_product_form *form, const u32 *const *const words[3],
                             u32 *const *d) {
    f64 dense[3][16 * 16];
    for (ptx_role role = PTX_A; role <= PTX_C; role++)
        for (unsigned j = 0; j < elements_of(form, role); j++) {
            const place where = place_of(form, role, j, 16, 1);
            EACH_LANE(where, lane, offset)
            dense[role][offset] = ((const f64 *)words[role][j])[lane];
        }
    for (unsigned j = 0; j < elements_of(form, PTX_C); j++) {
        const place where = place_of(form, PTX_C, j, 16, 1);
        EACH_LANE(where, lane, offset) {
            f64 sum = dense[PTX_C][offset];
            for (size_t i = 0; i < form->k; i++)
                sum = fma(dense[PTX_A][offset / 16 * 16 + i], dense[PTX_B][i * 16 + offset % 16],
                          sum);
            ((f64 *)d[j])[lane] = sum;
        }
    }
}

static void multiply(const ptx_block *block, const ptx_product_form *form, const u32 *const *inputs,
                     u32 *const *outputs) {
    const u32 *const *words[3] = {inputs};
    for (ptx_role role = PTX_A; role < PTX_C; role++)
        words[role + 1] = words[role] + elements_of(form, role) / in_a_word(form->types[role]);
    if (form->types[PTX_A] == PTX_F64) {
        multiply_doubles(form, words, outputs);
        return;
    }
    float a[MOST_ROWS * PTX_MOST_DEPTH], b[PTX_MOST_DEPTH * MOST_ROWS];
    unpack(block, form, PTX_A, words[PTX_A], a);
    unpack(block, form, PTX_B, words[PTX_B], b);
    hri_ptx_accumulate(block, form, a, b, words[PTX_C], outputs);
}

/* The memory of rows that a warp reads or writes, or NULL after a fault. */
static char *reach_rows(ptx_block *block, ptx_access access, uint32_t count, size_t pitch) {
    const uint32_t length = access.size;
    const uint64_t whole = (count - 1) * pitch + length;
    access.size = whole < UINT32_MAX ? (uint32_t)whole : UINT32_MAX;
    char *memory = hri_ptx_reach(block, &access);
    if (!memory || !block->races) return memory;
    access.size = length;
    for (uint32_t i = 0; i < count; i++, access.address += pitch)
        if (!hri_ptx_watch_row(block, &access)) return NULL;
    return memory;
}

// NOLINTBEGIN(clang-analyzer-core.*): the parser has checked that a form has all its words
#define MOVE_LANES(T)                                                \
    EACH_LANE(where, lane, offset) {                                 \
        __auto_type held = (T *)((char *)&words[word][lane] + byte); \
        if (loads)                                                   \
            *held = *(const T *)(memory + offset);                   \
        else                                                         \
            *(T *)(memory + offset) = *held;                         \
    }

/* A fragment's words repeat until there are eight, as those of halves do on a GPU. */
static bool move_fragment(ptx_block *block, const ptx_instruction *at, uint32_t thread,
                          u32 *const *words) {
    const ptx_product_form *form = &at->list.product;
    const ptx_role role = form->role;
    const bool loads = at->mode == PTX_LOAD_FRAGMENT,
               by_columns = ptx_get(ptx_source(block, at, 2), thread);
    const uint32_t size = ptx_element_bits(form->types[role]) / 8, piece = size < 4 ? size : 4;
    const size_t pitch = ptx_get(ptx_source(block, at, 1), thread) * size;
    const unsigned extents[] = {rows_of(form, role), columns_of(form, role)};
    const ptx_register *addresses = ptx_source(block, at, 0);
    const ptx_access access = {at,
                               thread,
                               ptx_origin(addresses, thread),
                               ptx_get(addresses, thread),
                               extents[!by_columns] * size,
                               size,
                               loads ? PTX_READ : PTX_WRITE};
    char *memory = reach_rows(block, access, extents[by_columns], pitch);
    if (!memory) return false;
    const unsigned bytes = elements_of(form, role) * size;
    for (unsigned done = 0; done < bytes; done += piece) {
        place where =
            place_of(form, role, done / size, by_columns ? size : pitch, by_columns ? pitch : size);
        const unsigned word = done / 4, byte = done % 4;
        where.start += done % size;
        if (piece == 4) {
            MOVE_LANES(u32)
        } else if (piece == 2) {
            MOVE_LANES(uint16_t)
        } else {
            MOVE_LANES(uint8_t)
        }
    }
    for (unsigned word = bytes / 4; loads && word < 8; word++)
        memcpy(words[word], words[word - bytes / 4], PTX_WARP * sizeof(u32));
    return true;
}

/* The 32 words of a matrix of 8 by 8 halves are its rows, one after another. */
static void transpose(u32 *to, const u32 *from) {
    uint16_t halves[64];
    memcpy(halves, from, sizeof halves);
    for (size_t i = 0; i < 64; i++)
        ((uint16_t *)to)[i] = halves[i % 8 * 8 + i / 8];
}

static bool move_rows(ptx_block *block, const ptx_instruction *at, uint32_t thread,
                      u32 *const *words) {
    const bool loads = at->mode == PTX_LOAD_ROWS;
    const ptx_register *addresses = ptx_source(block, at, 0);
    for (unsigned i = 0; i < (loads ? at->list.outputs : at->list.inputs); i++) {
        u32 rows[PTX_WARP];
        memcpy(rows, words[i], sizeof rows);
        if (!loads && at->list.product.transposes) transpose(rows, rows);
        for (size_t row = 0; row < GROUPS; row++, thread++) {
            const ptx_access access = {
                at, thread, ptx_origin(addresses, thread), ptx_get(addresses, thread),
                16, 16,     loads ? PTX_READ : PTX_WRITE};
            char *memory = reach_rows(block, access, 1, 0), *own = (char *)&rows[row * MEMBERS];
            if (!memory) return false;
            memcpy(loads ? own : memory, loads ? memory : own, 16);
        }
        if (loads && at->list.product.transposes) transpose(rows, rows);
        if (loads) memcpy(words[i], rows, sizeof rows);
    }
    return true;
}

bool hri_ptx_require_warp(ptx_block *block, const ptx_instruction *at, uint32_t warp) {
    const uint32_t lanes = block->active.warps[warp];
    return lanes == UINT32_MAX ||
           hri_ptx_fault(block, at, warp * PTX_WARP + (uint32_t)__builtin_ctz(lanes),
                         "a matrix instruction needs all 32 lanes of the warp, and only the lanes "
                         "0x%08x reach it",
                         lanes);
}

bool hri_ptx_run_matrix(ptx_block *block, const ptx_instruction *at) {
    u32 *words[64];
    u32 *const *inputs = words + at->list.outputs;
    for (uint32_t warp = block->first; warp < block->end; warp++) {
        if (!block->active.warps[warp]) continue;
        if (!hri_ptx_require_warp(block, at, warp)) return false;
        for (unsigned i = 0; i < at->list.outputs + at->list.inputs && i < HRI_COUNT(words); i++)
            words[i] = (u32 *)ptx_warp_of(&block->registers[ptx_listed(block, at, i)], warp);
        if (at->mode == PTX_MULTIPLY)
            multiply(block, &at->list.product, (const u32 *const *)inputs, words);
        if (at->mode == PTX_TRANSPOSE) transpose(words[0], inputs[0]);
        if (at->mode == PTX_MULTIPLY || at->mode == PTX_TRANSPOSE) continue;
        if (!(at->mode <= PTX_STORE_FRAGMENT ? move_fragment : move_rows)(block, at,
                                                                          warp * PTX_WARP, words))
            return false;
        /* The lanes act as one, so none of them races with what another does next. */
        if (block->races) hri_ptx_order_lanes(block, warp, UINT32_MAX);
    }
    return true;
}
// NOLINTEND(clang-analyzer-core.*)
