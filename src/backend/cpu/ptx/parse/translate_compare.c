/* Comparison and selection. */
#include "backend/cpu/ptx/parse/emit.h"

typedef struct comparison {
    const char *name;
    unsigned for_integers, for_floats; /* 0 where there is none */
    bool swaps, inverts;
} comparison;

static const comparison comparisons[] = {
    {"eq", OP_EQUAL_32, OP_EQUAL_F32, false, false},
    {"ne", OP_UNEQUAL_32, OP_DIFFERENT_F32, false, false},
    {"lt lo", OP_LESS_U32, OP_LESS_F32, false, false},
    {"le ls", OP_AT_MOST_U32, OP_AT_MOST_F32, false, false},
    {"gt hi", OP_LESS_U32, OP_LESS_F32, true, false},
    {"ge hs", OP_AT_MOST_U32, OP_AT_MOST_F32, true, false},
    {"equ", 0, OP_DIFFERENT_F32, false, true},
    {"neu", 0, OP_EQUAL_F32, false, true},
    {"ltu", 0, OP_AT_MOST_F32, true, true},
    {"leu", 0, OP_LESS_F32, true, true},
    {"gtu", 0, OP_AT_MOST_F32, false, true},
    {"geu", 0, OP_LESS_F32, false, true},
    {"num", 0, OP_ORDERED_F32, false, false},
    {"nan", 0, OP_ORDERED_F32, false, true},
};

typedef struct test {
    const comparison *how;
    ptx_type type;
    bool flushes;
    int logic; /* and, or or xor with the fourth operand; or -1 */
} test;

static test take_test(ptx_parser *parser) {
    test taken = {.how = comparisons, .type = hri_ptx_take_type(parser)};
    taken.flushes = has(parser, "ftz");
    taken.logic = hri_ptx_take(parser, "and or xor");
    for (size_t i = 0; i < HRI_COUNT(comparisons); i++) {
        if (!has(parser, comparisons[i].name)) continue;
        taken.how = &comparisons[i];
        require(parser, is_floating(taken.type) || taken.how->for_integers);
        return taken;
    }
    require(parser, false);
    return taken;
}

static uint32_t compare(ptx_parser *parser, const test *taken, unsigned part) {
    const ptx_type type = taken->type;
    const comparison *how = taken->how;
    uint32_t in[2];
    for (unsigned i = 0; i < 2; i++) {
        const uint32_t value = hri_ptx_source(parser, i + 1, type);
        in[i] = is_floating(type) ? hri_ptx_unpack(parser, value, type, part, taken->flushes)
                                  : hri_ptx_extend(parser, value, type, width_of(type));
    }
    const unsigned operation = is_floating(type)
                                   ? how->for_floats + (type.bits == 64 ? OP_WIDER_FLOAT : 0)
                               : how->for_integers >= OP_LESS_U32 ? typed(how->for_integers, type)
                                                                  : sized(how->for_integers, type);
    const uint32_t result = binary(parser, operation, in[how->swaps], in[!how->swaps]);
    return how->inverts ? with_number(parser, OP_XOR_32, result, 1) : result;
}

static uint32_t combine(ptx_parser *parser, const test *taken, uint32_t result) {
    if (taken->logic < 0) return result;
    return binary(parser, OP_AND_32 + (unsigned)taken->logic, result,
                  hri_ptx_source(parser, 3, PREDICATE));
}

void hri_ptx_set_predicate(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const test taken = take_test(parser);
    const uint32_t first = compare(parser, &taken, 0);
    uint32_t second = 0;
    if (hri_ptx_operand(parser, 0).count > 1)
        second = combine(parser, &taken,
                         taken.type.is_pair ? compare(parser, &taken, 1)
                                            : with_number(parser, OP_XOR_32, first, 1));
    hri_ptx_assign_pair(parser, combine(parser, &taken, first), second);
}

void hri_ptx_set(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const test taken = take_test(parser);
    const uint32_t truth = number(parser, !is_floating(type)                ? UINT32_MAX
                                          : type.family == TYPE_BFLOAT      ? 0x3f80
                                          : type.bits == 16 || type.is_pair ? 0x3c00
                                                                            : 0x3f800000);
    require(parser, type.bits <= 32);
    uint32_t parts[2] = {0};
    for (unsigned part = 0; part <= taken.type.is_pair; part++)
        parts[part] = ternary(parser, OP_SELECT_32, truth, 0,
                              combine(parser, &taken, compare(parser, &taken, part)));
    hri_ptx_assign(parser, taken.type.is_pair ? hri_ptx_join(parser, parts[0], parts[1]) : parts[0],
                   type);
}

static void assign_choice(ptx_parser *parser, ptx_type type, uint32_t condition) {
    const uint32_t a = hri_ptx_source(parser, 1, type), b = hri_ptx_source(parser, 2, type);
    hri_ptx_assign(parser, ternary(parser, sized(OP_SELECT_32, type), a, b, condition), type);
}

void hri_ptx_select(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    assign_choice(parser, type, hri_ptx_source(parser, 3, PREDICATE));
}

void hri_ptx_select_by_sign(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser), tested = hri_ptx_take_type(parser);
    uint32_t c = hri_ptx_source(parser, 3, tested);
    if (has(parser, "ftz")) c = hri_ptx_flush(parser, c, tested);
    assign_choice(parser, type,
                  binary(parser, is_floating(tested) ? OP_AT_MOST_F32 : OP_AT_MOST_S32, 0, c));
}
