/* Logic, shifts, bit fields and moves. */
#include "backend/cpu/ptx/parse/emit.h"

void hri_ptx_logic(ptx_parser *parser, unsigned variant) {
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t a = hri_ptx_source(parser, 1, type), b = hri_ptx_source(parser, 2, type);
    hri_ptx_assign(parser, binary(parser, sized(variant, type), a, b), type);
}

static uint32_t inverted(ptx_parser *parser, uint32_t value, ptx_type type) {
    return with_number(parser, sized(OP_XOR_32, type), value,
                       type.family == TYPE_PREDICATE ? 1 : UINT64_MAX);
}

/* The bits of `set` where `mask` has a one, and those of `clear` elsewhere. */
static uint32_t merged(ptx_parser *parser, uint32_t mask, uint32_t set, uint32_t clear,
                       ptx_type type) {
    const uint32_t differences = binary(parser, sized(OP_XOR_32, type), set, clear);
    const uint32_t changes = binary(parser, sized(OP_AND_32, type), differences, mask);
    return binary(parser, sized(OP_XOR_32, type), clear, changes);
}

void hri_ptx_not(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    hri_ptx_assign(parser, inverted(parser, hri_ptx_source(parser, 1, type), type), type);
}

/* The first source, zero-extended to 64 bits. */
static uint32_t wide_source(ptx_parser *parser, ptx_type type) {
    const ptx_type plain = {TYPE_BITS, type.bits, false};
    return hri_ptx_extend(parser, hri_ptx_source(parser, 1, type), plain, 8);
}

void hri_ptx_logical_not(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    hri_ptx_assign(parser, binary(parser, OP_EQUAL_64, wide_source(parser, type), 0), type);
}

void hri_ptx_truth_table(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const ptx_term table = hri_ptx_term(parser, 4, 0);
    if (table.kind != TERM_NUMBER) hri_ptx_bad_operands(parser, "needs a constant table");
    uint32_t rows[8];
    for (unsigned i = 0; i < 8; i++)
        rows[i] = number(parser, -(table.token.bits >> i & 1));
    for (size_t operand = 3, count = 4; count; operand--, count /= 2) {
        const uint32_t selector = hri_ptx_source(parser, (unsigned)operand, type);
        for (size_t i = 0; i < count; i++)
            rows[i] = merged(parser, selector, rows[2 * i + 1], rows[2 * i], type);
    }
    hri_ptx_assign(parser, rows[0], type);
}

/* Variant 1 shifts right. */
void hri_ptx_shift(ptx_parser *parser, unsigned variant) {
    const ptx_type type = hri_ptx_take_type(parser);
    uint32_t a = hri_ptx_source(parser, 1, type);
    if (variant) a = hri_ptx_extend(parser, a, type, width_of(type));
    const unsigned operation =
        variant ? typed(OP_SHIFT_RIGHT_U32, type) : sized(OP_SHIFT_LEFT_32, type);
    hri_ptx_assign(parser, binary(parser, operation, a, hri_ptx_source(parser, 2, B32)), type);
}

/* Whether a count of bits is clamped to 32, or else wraps. */
static bool take_clamp(ptx_parser *parser) {
    const int mode = hri_ptx_take(parser, "wrap clamp");
    require(parser, mode >= 0);
    return mode == 1;
}

static uint32_t bit_count(ptx_parser *parser, unsigned operand, bool clamps) {
    const uint32_t count = hri_ptx_source(parser, operand, B32);
    return with_number(parser, clamps ? OP_MIN_U32 : OP_AND_32, count, clamps ? 32 : 31);
}

void hri_ptx_funnel_shift(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const int direction = hri_ptx_take(parser, "l r");
    require(parser, direction >= 0 && hri_ptx_take_type(parser).bits == 32);
    const uint32_t count = bit_count(parser, 3, take_clamp(parser));
    const uint32_t rest = binary(parser, OP_SUBTRACT_32, number(parser, 32), count);
    const uint32_t low = binary(parser, OP_SHIFT_RIGHT_U32, hri_ptx_source(parser, 1, B32),
                                direction ? count : rest);
    const uint32_t high =
        binary(parser, OP_SHIFT_LEFT_32, hri_ptx_source(parser, 2, B32), direction ? rest : count);
    hri_ptx_assign(parser, binary(parser, OP_OR_32, low, high), B32);
}

void hri_ptx_count_ones(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const uint32_t a = wide_source(parser, hri_ptx_take_type(parser));
    hri_ptx_assign(parser, unary(parser, OP_COUNT_ONES, a), B32);
}

static uint32_t from_top(ptx_parser *parser, uint32_t position, ptx_type type) {
    return binary(parser, OP_SUBTRACT_32, number(parser, type.bits - 1u), position);
}

void hri_ptx_leading_zeros(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t highest = unary(parser, OP_HIGHEST_ONE, wide_source(parser, type));
    hri_ptx_assign(parser, from_top(parser, highest, type), B32);
}

void hri_ptx_find_highest(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    uint32_t a = hri_ptx_extend(parser, hri_ptx_source(parser, 1, type), type, 8);
    if (type.family == TYPE_SIGNED)
        a = binary(parser, OP_XOR_64, a, with_number(parser, OP_SHIFT_RIGHT_S64, a, 63));
    uint32_t result = unary(parser, OP_HIGHEST_ONE, a);
    if (has(parser, "shiftamt")) {
        const uint32_t is_none = with_number(parser, OP_SHIFT_RIGHT_S32, result, 31);
        result = binary(parser, OP_OR_32, from_top(parser, result, type), is_none);
    }
    hri_ptx_assign(parser, result, B32);
}

void hri_ptx_find_nth(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t mask = hri_ptx_source(parser, 1, type), base = hri_ptx_source(parser, 2, B32);
    hri_ptx_assign(
        parser, ternary(parser, OP_FIND_NTH_ONE, mask, base, hri_ptx_source(parser, 3, B32)), B32);
}

void hri_ptx_reverse(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t reversed = unary(parser, OP_REVERSE, wide_source(parser, type));
    hri_ptx_assign(parser, with_number(parser, OP_SHIFT_RIGHT_U64, reversed, 64u - type.bits),
                   type);
}

static uint32_t low_ones(ptx_parser *parser, uint32_t count, ptx_type type) {
    const ptx_value known = hri_ptx_value(parser, count);
    if (known.kind == PTX_NUMBER) return number(parser, ptx_low_bits((unsigned)known.bits));
    return inverted(
        parser, binary(parser, sized(OP_SHIFT_LEFT_32, type), number(parser, UINT64_MAX), count),
        type);
}

/* The low `count` bits of `value`, extended by the sign of `type`. */
static uint32_t low_field(ptx_parser *parser, uint32_t value, uint32_t count, ptx_type type) {
    if (type.family != TYPE_SIGNED)
        return binary(parser, sized(OP_AND_32, type), value, low_ones(parser, count, type));
    const uint32_t kept = with_number(parser, OP_MIN_U32, count, type.bits);
    const uint32_t spare = binary(parser, OP_SUBTRACT_32, number(parser, type.bits), kept);
    const uint32_t raised = binary(parser, sized(OP_SHIFT_LEFT_32, type), value, spare);
    return binary(parser, sized(OP_SHIFT_RIGHT_S32, type), raised, spare);
}

/* A position or a length, of which only the low byte counts. */
static uint32_t byte_source(ptx_parser *parser, unsigned operand) {
    const uint32_t value = hri_ptx_source(parser, operand, B32);
    const ptx_value known = hri_ptx_value(parser, value);
    return known.kind == PTX_NUMBER ? number(parser, known.bits & 0xff)
                                    : with_number(parser, OP_AND_32, value, 0xff);
}

void hri_ptx_extract_field(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    require(parser, type.bits >= 32);
    const uint32_t a = hri_ptx_source(parser, 1, type);
    const uint32_t lowered =
        binary(parser, typed(OP_SHIFT_RIGHT_U32, type), a, byte_source(parser, 2));
    hri_ptx_assign(parser, low_field(parser, lowered, byte_source(parser, 3), type), type);
}

void hri_ptx_insert_field(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const unsigned shift = sized(OP_SHIFT_LEFT_32, type);
    const uint32_t position = byte_source(parser, 3);
    const uint32_t mask =
        binary(parser, shift, low_ones(parser, byte_source(parser, 4), type), position);
    const uint32_t field = binary(parser, shift, hri_ptx_source(parser, 1, type), position);
    hri_ptx_assign(parser, merged(parser, mask, field, hri_ptx_source(parser, 2, type), type),
                   type);
}

void hri_ptx_field_mask(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const bool clamps = take_clamp(parser);
    const uint32_t ones = low_ones(parser, bit_count(parser, 2, clamps), B32);
    hri_ptx_assign(parser, binary(parser, OP_SHIFT_LEFT_32, ones, bit_count(parser, 1, clamps)),
                   type);
}

void hri_ptx_extend_field(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t count = bit_count(parser, 2, take_clamp(parser));
    hri_ptx_assign(parser, low_field(parser, hri_ptx_source(parser, 1, type), count, type), type);
}

void hri_ptx_permute(ptx_parser *parser, unsigned variant) {
    /* For each mode, the plain selectors that the four values of its own selector stand for. */
    static const uint64_t selectors[] = {0x6543543243213210, 0x0123701267015670,
                                         0x3333222211110000, 0x3333322232113210,
                                         0x3210221011100000, 0x3232101032321010};
    (void)variant;
    require(parser, hri_ptx_take_type(parser).bits == 32);
    const int mode = hri_ptx_take(parser, "f4e b4e rc8 ecl ecr rc16");
    const uint32_t a = hri_ptx_source(parser, 1, B32), b = hri_ptx_source(parser, 2, B32);
    uint32_t selector = hri_ptx_source(parser, 3, B32);
    if (mode >= 0) {
        const uint32_t shift =
            with_number(parser, OP_SHIFT_LEFT_32, with_number(parser, OP_AND_32, selector, 3), 4);
        selector = binary(parser, OP_SHIFT_RIGHT_U64, number(parser, selectors[mode]), shift);
    }
    hri_ptx_assign(parser, ternary(parser, OP_PERMUTE, a, b, selector), B32);
}

static uint32_t packed(ptx_parser *parser, ptx_type type, ptx_type part) {
    uint32_t whole = 0;
    for (unsigned i = 0; i * part.bits < type.bits; i++) {
        uint32_t piece = hri_ptx_read(parser, hri_ptx_term(parser, 1, i), part);
        piece = hri_ptx_extend(parser, piece, part, width_of(type));
        if (i)
            piece =
                with_number(parser, sized(OP_SHIFT_LEFT_32, type), piece, (uint64_t)i * part.bits);
        whole = i ? binary(parser, sized(OP_OR_32, type), whole, piece) : piece;
    }
    return whole;
}

void hri_ptx_copy(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t outputs = hri_ptx_operand(parser, 0).count;
    const uint32_t parts = outputs > 1 ? outputs : hri_ptx_operand(parser, 1).count;
    if (parts < 2) {
        hri_ptx_assign(parser, hri_ptx_source(parser, 1, type), type);
        return;
    }
    if (!require(parser, (parts == 2 || parts == 4) && type.bits >= 8 * parts)) return;
    const ptx_type part = {TYPE_BITS, (uint8_t)(type.bits / parts), false};
    if (outputs < 2) {
        hri_ptx_assign(parser, packed(parser, type, part), type);
        return;
    }
    const uint32_t whole = hri_ptx_source(parser, 1, type);
    for (unsigned i = 0; i < parts; i++) {
        const uint32_t piece =
            with_number(parser, sized(OP_SHIFT_RIGHT_U32, type), whole, (uint64_t)i * part.bits);
        hri_ptx_write(parser, hri_ptx_term(parser, 0, i), piece, part);
    }
}
