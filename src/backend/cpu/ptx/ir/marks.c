/* Facts about instructions that the checks need, and that are too slow to find while running. */
#include "backend/cpu/ptx/ir/module.h"
#include "backend/cpu/ptx/ir/operations.h"

enum { MOST_ROUNDS = 8 };

typedef struct facts {
    uint8_t writes; /* counted up to 2 */
    bool is_fixed, reaches_address;
} facts;

/* A bit for each source that can hand its origin to the result, or that is an address. */
static unsigned pointer_sources(const ptx_instruction *at, bool makes_address) {
    if (at->size) return 1;
    if (at->kind != PTX_COMPUTE || !makes_address) return 0;
    switch (hri_ptx_operations[at->operation].origin_rule) {
    case ORIGIN_NONE:
    case ORIGIN_SCALED: return 0;
    case ORIGIN_ADDEND: return 4;
    default: return 3;
    }
}

static void find_addresses(const ptx_function *function, facts *values) {
    bool has_changed = true;
    for (int round = 0; has_changed && round < MOST_ROUNDS; round++) {
        has_changed = false;
        for (size_t i = function->code.count; i--;) {
            ptx_instruction *at = &function->code.items[i];
            at->makes_address =
                at->result && (values[at->result].reaches_address ||
                               function->values.items[at->result].kind == PTX_TRANSFER);
            const unsigned sources = pointer_sources(at, at->makes_address);
            for (int k = 0; k < PTX_SOURCES; k++) {
                facts *source = &values[at->sources[k]];
                if (!(sources >> k & 1) || source->reaches_address) continue;
                source->reaches_address = has_changed = true;
            }
        }
    }
}

static void find_indexed(const ptx_function *function, facts *values) {
    for (size_t i = 0; i < function->values.count; i++) {
        const ptx_value_kind kind = function->values.items[i].kind;
        values[i].is_fixed = kind == PTX_NUMBER || kind == PTX_FRAME;
    }
    for (size_t i = 0; i < function->code.count; i++) {
        facts *result = &values[function->code.items[i].result];
        result->writes += result->writes < 2;
    }
    for (size_t i = 0; i < function->code.count; i++) {
        ptx_instruction *at = &function->code.items[i];
        bool is_fixed = true;
        for (int k = 0; k < PTX_SOURCES; k++)
            is_fixed &= values[at->sources[k]].is_fixed;
        at->is_indexed = !is_fixed;
        if (at->kind == PTX_COMPUTE && at->result)
            values[at->result].is_fixed = is_fixed && values[at->result].writes == 1;
    }
}

hr_status hri_ptx_mark_addresses(ptx_function *function) {
    facts *values = hri_alloc(function->values.count, sizeof *values);
    if (!values) return HR_ERROR_OUT_OF_MEMORY;
    find_addresses(function, values);
    find_indexed(function, values);
    free(values);
    return HR_OK;
}

/* Code looks before it swaps, raises or lowers a value. It has no reason to before it adds. */
static bool confirms(const ptx_instruction *at) {
    return at->kind == PTX_ATOMIC && at->mode != PTX_ATOMIC_ADD &&
           at->mode != PTX_ATOMIC_INCREMENT && at->mode != PTX_ATOMIC_DECREMENT &&
           at->mode < PTX_ATOMIC_ADD_FLOAT;
}

static void note_grain(hri_ptx_kernel *kernel, const ptx_instruction *at) {
    for (int is_shared = 0; is_shared < 2; is_shared++)
        if ((at->space == PTX_GENERIC || at->space == (is_shared ? PTX_SHARED : PTX_GLOBAL)) &&
            at->size < kernel->grains[is_shared])
            kernel->grains[is_shared] = at->size;
}

void hri_ptx_mark_accesses(hri_ptx_kernel *kernel) {
    ptx_instruction *code = kernel->code.items;
    uint16_t phase = 0;
    kernel->grains[0] = kernel->grains[1] = 4;
    for (size_t i = 0, start = 0; i < kernel->code.count; i++) {
        ptx_instruction *at = &code[i];
        at->phase = phase;
        phase += at->kind == PTX_BARRIER && !at->sources[1]; /* one with a count is not for all */
        if (at->size && at->space != PTX_LOCAL) {
            code[start].is_sharing |= at->kind != PTX_LOAD || at->space != PTX_GLOBAL;
            note_grain(kernel, at);
        }
        code[start].is_sharing |=
            at->kind == PTX_MBARRIER || (at->kind == PTX_MATRIX && at->sources[0]);
        if (ptx_ends_block(at->kind)) start = i + 1;
    }
    bool is_confirmed = false;
    for (size_t i = kernel->code.count; i--;) {
        is_confirmed = confirms(&code[i]) || (is_confirmed && code[i].kind != PTX_BARRIER);
        code[i].is_guess = is_confirmed && code[i].kind == PTX_LOAD;
    }
}
