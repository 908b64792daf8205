/* Integer arithmetic. */
#include "backend/cpu/ptx/parse/emit.h"

/* An operand whose high bits matter. */
static uint32_t exact_source(ptx_parser *parser, unsigned operand, ptx_type type) {
    return hri_ptx_extend(parser, hri_ptx_source(parser, operand, type), type, width_of(type));
}

/* Brings a 64-bit value into the range of `to`. */
uint32_t hri_ptx_clamp(ptx_parser *parser, uint32_t wide, bool is_signed, ptx_type to) {
    const bool to_signed = to.family == TYPE_SIGNED;
    const uint64_t highest = ptx_low_bits(to.bits - (unsigned)to_signed);
    if (is_signed) wide = with_number(parser, OP_MAX_S64, wide, to_signed ? ~highest : 0);
    return with_number(parser, is_signed && to_signed ? OP_MIN_S64 : OP_MIN_U64, wide, highest);
}

static uint32_t saturated(ptx_parser *parser, unsigned operation, uint32_t a, uint32_t b,
                          ptx_type type) {
    require(parser, type.family == TYPE_SIGNED && type.bits == 32);
    const uint32_t wide_a = unary(parser, OP_WIDEN_S32, a), wide_b = unary(parser, OP_WIDEN_S32, b);
    return hri_ptx_clamp(parser, binary(parser, operation + OP_WIDER, wide_a, wide_b), true, type);
}

/* Whether `result`, which is a + b or a - b, carried or borrowed. */
static uint32_t carried(ptx_parser *parser, unsigned operation, uint32_t a, uint32_t result,
                        ptx_type type) {
    const unsigned less = sized(OP_LESS_U32, type);
    return operation == OP_ADD_32 ? binary(parser, less, result, a)
                                  : binary(parser, less, a, result);
}

/* a + b or a - b, with whatever the modifiers ask. */
static uint32_t sum(ptx_parser *parser, unsigned operation, uint32_t a, uint32_t b, ptx_type type,
                    bool takes_carry) {
    if (has(parser, "sat")) return saturated(parser, operation, a, b, type);
    const uint32_t plain = binary(parser, sized(operation, type), a, b);
    const uint32_t result =
        takes_carry ? binary(parser, sized(operation, type), plain, parser->carry) : plain;
    if (has(parser, "cc")) {
        require(parser, type.bits >= 32);
        const uint32_t first = carried(parser, operation, a, plain, type);
        const uint32_t second = carried(parser, operation, plain, result, type);
        hri_ptx_move(parser, parser->carry, binary(parser, OP_OR_32, first, second));
    }
    return result;
}

/* clang puts all of a function's local variables in one array. It finds each by adding the
 * variable's offset to a register of one of these names, which it does for no other reason. */
static uint32_t confined(ptx_parser *parser, uint32_t address) {
    const ptx_term base = hri_ptx_term(parser, 1, 0), offset = hri_ptx_term(parser, 2, 0);
    if (hri_ptx_word_index(base.token.name, "%SP %SPL") < 0 || offset.kind != TERM_NUMBER ||
        offset.token.bits >= PTX_MAX_LOCAL_BYTES)
        return address;
    hri_ptx_check(&parser->lexer,
                  HRI_PUSH(&parser->function->variable_starts, (uint32_t)offset.token.bits));
    const ptx_value variable = {PTX_FRAME, 8, .index = 1, .bits = offset.token.bits};
    return binary(parser, OP_CONFINE, address, hri_ptx_fixed(parser, variable));
}

static void add(ptx_parser *parser, unsigned operation, bool takes_carry) {
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t a = hri_ptx_source(parser, 1, type), b = hri_ptx_source(parser, 2, type);
    const uint32_t result = sum(parser, operation, a, b, type, takes_carry);
    hri_ptx_assign(parser, type.bits == 64 ? confined(parser, result) : result, type);
}

void hri_ptx_add(ptx_parser *parser, unsigned variant) {
    add(parser, variant, false);
}

void hri_ptx_add_carry(ptx_parser *parser, unsigned variant) {
    add(parser, variant, true);
}

enum { LOW_HALF, HIGH_HALF, BOTH_HALVES };

static uint32_t product(ptx_parser *parser, ptx_type type, int half) {
    const unsigned is_signed = type.family == TYPE_SIGNED;
    const uint32_t a = exact_source(parser, 1, type), b = exact_source(parser, 2, type);
    if (half == LOW_HALF) return binary(parser, sized(OP_MULTIPLY_32, type), a, b);
    if (type.bits == 64) return binary(parser, OP_MULTIPLY_HIGH_U64 + is_signed, a, b);
    if (type.bits == 32)
        return binary(parser,
                      (half == HIGH_HALF ? OP_MULTIPLY_HIGH_U32 : OP_MULTIPLY_WIDE_U32) + is_signed,
                      a, b);
    const uint32_t whole = binary(parser, OP_MULTIPLY_32, a, b);
    return half == HIGH_HALF ? with_number(parser, OP_SHIFT_RIGHT_U32, whole, type.bits) : whole;
}

/* Variant 0 is mul, 1 is mad and 2 is madc. */
void hri_ptx_multiply(ptx_parser *parser, unsigned variant) {
    const ptx_type type = hri_ptx_take_type(parser);
    const int half = hri_ptx_take(parser, "lo hi wide");
    if (!require(parser, half >= 0 && (half != BOTH_HALVES || type.bits < 64))) return;
    if (ptx_is(hri_ptx_term(parser, 0, 0).token.name, PTX_INDEX_MARK)) {
        ptx_instruction check = {.kind = PTX_CHECK_INDEX};
        for (unsigned i = 0; i < 3; i++)
            check.sources[i] = hri_ptx_source(parser, i + 1, B64);
        hri_ptx_emit(parser, check);
        return;
    }
    ptx_type result_type = type;
    if (half == BOTH_HALVES) result_type.bits *= 2;
    uint32_t result;
    if (variant == 1 && half == LOW_HALF && parser->statement.modifier_count == 2) {
        const uint32_t a = hri_ptx_source(parser, 1, type), b = hri_ptx_source(parser, 2, type);
        result =
            ternary(parser, sized(OP_MULTIPLY_ADD_32, type), a, b, hri_ptx_source(parser, 3, type));
    } else {
        result = product(parser, type, half);
        if (variant)
            result = sum(parser, OP_ADD_32, result, hri_ptx_source(parser, 3, result_type),
                         result_type, variant == 2);
    }
    hri_ptx_assign(parser, result, result_type);
}

/* Variant 1 adds. */
void hri_ptx_multiply_24(ptx_parser *parser, unsigned variant) {
    const ptx_type type = hri_ptx_take_type(parser), narrow = {type.family, 24, false};
    const int half = hri_ptx_take(parser, "lo hi");
    require(parser, half >= 0 && type.bits == 32);
    const uint32_t a = hri_ptx_extend(parser, hri_ptx_source(parser, 1, type), narrow, 8);
    const uint32_t b = hri_ptx_extend(parser, hri_ptx_source(parser, 2, type), narrow, 8);
    uint32_t result = binary(parser, OP_MULTIPLY_64, a, b);
    if (half == HIGH_HALF) result = with_number(parser, OP_SHIFT_RIGHT_U64, result, 16);
    if (variant)
        result = sum(parser, OP_ADD_32, result, hri_ptx_source(parser, 3, type), type, false);
    hri_ptx_assign(parser, result, type);
}

static void assign_exact(ptx_parser *parser, unsigned operation, ptx_type type) {
    const uint32_t a = exact_source(parser, 1, type), b = exact_source(parser, 2, type);
    hri_ptx_assign(parser, binary(parser, operation, a, b), type);
}

/* Variant 1 gives the remainder. */
void hri_ptx_divide(ptx_parser *parser, unsigned variant) {
    static const unsigned operations[2][2] = {{OP_DIVIDE_U32, OP_DIVIDE_U64},
                                              {OP_REMAINDER_U32, OP_REMAINDER_U64}};
    const ptx_type type = hri_ptx_take_type(parser);
    assign_exact(parser, operations[variant][type.bits == 64] + (type.family == TYPE_SIGNED), type);
}

void hri_ptx_extreme(ptx_parser *parser, unsigned variant) {
    const ptx_type type = hri_ptx_take_type(parser);
    assign_exact(parser, typed(variant, type), type);
}

void hri_ptx_negate(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t a = hri_ptx_source(parser, 1, type);
    hri_ptx_assign(parser, binary(parser, sized(OP_SUBTRACT_32, type), 0, a), type);
}

void hri_ptx_absolute(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t a = exact_source(parser, 1, type);
    const uint32_t negated = binary(parser, sized(OP_SUBTRACT_32, type), 0, a);
    hri_ptx_assign(parser, binary(parser, sized(OP_MAX_S32, type), a, negated), type);
}

void hri_ptx_absolute_difference(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t a = exact_source(parser, 1, type), b = exact_source(parser, 2, type);
    const uint32_t larger = binary(parser, typed(OP_MAX_U32, type), a, b);
    const uint32_t smaller = binary(parser, typed(OP_MIN_U32, type), a, b);
    const uint32_t gap = binary(parser, sized(OP_SUBTRACT_32, type), larger, smaller);
    hri_ptx_assign(
        parser, binary(parser, sized(OP_ADD_32, type), gap, hri_ptx_source(parser, 3, type)), type);
}

static uint32_t element(ptx_parser *parser, uint32_t packed, ptx_type type, unsigned index) {
    const uint32_t low =
        with_number(parser, OP_SHIFT_RIGHT_U32, packed, (uint64_t)index * type.bits);
    return hri_ptx_extend(parser, low, type, 4);
}

/* The variant is the number of products. */
void hri_ptx_dot_product(ptx_parser *parser, unsigned variant) {
    ptx_type a_type = hri_ptx_take_type(parser), b_type = hri_ptx_take_type(parser);
    const unsigned first = variant == 2 && hri_ptx_take(parser, "lo hi") == HIGH_HALF ? 2 : 0;
    const uint32_t a = hri_ptx_source(parser, 1, B32), b = hri_ptx_source(parser, 2, B32);
    uint32_t total = hri_ptx_source(parser, 3, B32);
    a_type.bits = (uint8_t)(32 / variant);
    b_type.bits = 8;
    for (unsigned i = 0; i < variant; i++) {
        const uint32_t left = element(parser, a, a_type, i);
        total =
            ternary(parser, OP_MULTIPLY_ADD_32, left, element(parser, b, b_type, first + i), total);
    }
    hri_ptx_assign(parser, total, B32);
}
