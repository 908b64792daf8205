/* The cvt instruction. */
#include "backend/cpu/ptx/parse/emit.h"

typedef struct conversion {
    ptx_type to, from;
    ptx_rounding rounding;
    int integral; /* how to round to a whole number, or -1 */
    bool flushes, saturates, rectifies;
} conversion;

static uint32_t between_integers(ptx_parser *parser, const conversion *c, uint32_t value) {
    if (c->saturates)
        return hri_ptx_clamp(parser, hri_ptx_extend(parser, value, c->from, 8),
                             c->from.family == TYPE_SIGNED, c->to);
    return c->to.bits > c->from.bits ? hri_ptx_extend(parser, value, c->from, width_of(c->to))
                                     : value;
}

static uint32_t to_integer(ptx_parser *parser, const conversion *c, uint32_t value) {
    const bool is_signed = c->to.family == TYPE_SIGNED, is_double = c->from.bits == 64;
    if (is_signed && c->to.bits == 32 && !is_double) return unary(parser, OP_F32_TO_S32, value);
    if (!is_double) value = unary(parser, OP_F32_TO_F64, value);
    const uint32_t result =
        with_number(parser, is_signed ? OP_F64_TO_SIGNED : OP_F64_TO_UNSIGNED, value, c->to.bits);
    if (!is_double && c->to.bits < 64) return result;

    /* A NaN becomes 0 unless either side has 64 bits. Then it becomes the top bit alone. */
    return ternary(parser, OP_SELECT_64, result, number(parser, UINT64_C(1) << (c->to.bits - 1)),
                   binary(parser, OP_ORDERED_F64, value, value));
}

/* Rounds an f32 or an f64 to the target, or to one half of it. */
static uint32_t to_float(ptx_parser *parser, const conversion *c, uint32_t value, bool is_double) {
    const bool is_bfloat = c->to.family == TYPE_BFLOAT;
    if (c->saturates) value = unary(parser, is_double ? OP_SATURATE_F64 : OP_SATURATE_F32, value);
    if (c->rectifies && require(parser, !is_double)) value = hri_ptx_rectify(parser, value);
    if (c->to.bits == 64) return is_double ? value : unary(parser, OP_F32_TO_F64, value);
    if (c->to.bits == 32 && !c->to.is_pair) {
        if (is_double) value = hri_ptx_compute(parser, OP_F64_TO_F32, c->rounding, value, 0, 0);
        return c->flushes ? hri_ptx_flush(parser, value, c->to) : value;
    }
    if (!is_double && c->rounding == PTX_NEAREST)
        return unary(parser, is_bfloat ? OP_F32_TO_BFLOAT : OP_F32_TO_HALF, value);
    if (!is_double) value = unary(parser, OP_F32_TO_F64, value);
    return with_number(parser, is_bfloat ? OP_F64_TO_BFLOAT : OP_F64_TO_HALF, value, c->rounding);
}

/* Each half of the integer is exact as an f64, so only their sum rounds. */
static uint32_t sum_halves(ptx_parser *parser, const conversion *c, uint32_t value) {
    const uint32_t top = with_number(parser, OP_AND_64, value, ~(uint64_t)UINT32_MAX);
    const uint32_t high =
        unary(parser, c->from.family == TYPE_SIGNED ? OP_S64_TO_F64 : OP_U64_TO_F64, top);
    const uint32_t low = unary(parser, OP_U32_TO_F64, unary(parser, OP_NARROW, value));
    return hri_ptx_compute(parser, OP_ADD_F64, c->rounding, high, low, 0);
}

/* C's casts run only in the default rounding mode, which compilers assume as they expand them into
 * several steps. When rounding down, those would turn 0 into -0. */
static uint32_t from_integer(ptx_parser *parser, const conversion *c, uint32_t value) {
    const bool is_signed = c->from.family == TYPE_SIGNED, is_double = c->to.bits == 64;
    const bool is_directed = c->rounding != PTX_NEAREST;
    if (c->to.bits == 16 || (is_directed && !is_double)) {
        value = hri_ptx_extend(parser, value, c->from, 8);
        return to_float(parser, c, with_number(parser, OP_INTEGER_TO_ODD, value, is_signed), true);
    }
    value = hri_ptx_extend(parser, value, c->from, width_of(c->from));
    if (is_directed && c->from.bits == 64)
        return to_float(parser, c, sum_halves(parser, c, value), true);
    const unsigned operation = (c->from.bits == 64 ? OP_S64_TO_F32 : OP_S32_TO_F32) + !is_signed +
                               (is_double ? OP_WIDER_FLOAT : 0);
    return to_float(parser, c, unary(parser, operation, value), is_double);
}

static uint32_t convert_operand(ptx_parser *parser, const conversion *c, unsigned operand) {
    uint32_t value = hri_ptx_source(parser, operand, c->from);
    if (!is_floating(c->from))
        return (is_floating(c->to) ? from_integer : between_integers)(parser, c, value);

    const bool is_double = c->from.bits == 64;
    value = hri_ptx_unpack(parser, value, c->from, 0, c->flushes && c->from.bits == 32);
    const bool truncates_anyway = !is_floating(c->to) && c->integral == PTX_TOWARD_ZERO;
    if (c->integral >= 0 && !truncates_anyway)
        value =
            unary(parser, (is_double ? OP_ROUND_F64 : OP_ROUND_F32) + (unsigned)c->integral, value);
    return is_floating(c->to) ? to_float(parser, c, value, is_double)
                              : to_integer(parser, c, value);
}

/* tf32 is an f32 whose low 13 bits are zero. The only rounding before sm_90 is to nearest, with
 * ties away from zero. */
static void convert_to_tf32(ptx_parser *parser) {
    require(parser, has(parser, "rna"));
    const uint32_t a = hri_ptx_source(parser, 1, hri_ptx_take_type(parser));
    const uint32_t raised =
        ternary(parser, OP_SELECT_32, with_number(parser, OP_ADD_32, a, 0x1000),
                number(parser, 0x7fffffff), binary(parser, OP_ORDERED_F32, a, a));
    hri_ptx_assign(parser, with_number(parser, OP_AND_32, raised, 0xffffe000), B32);
}

void hri_ptx_convert(ptx_parser *parser, unsigned variant) {
    (void)variant;
    if (has(parser, "tf32")) {
        convert_to_tf32(parser);
        return;
    }
    conversion c = {.to = hri_ptx_take_type(parser)};
    c.from = hri_ptx_take_type(parser);
    const int rounding = hri_ptx_take(parser, "rn rz rm rp");
    c.rounding = rounding < 0 ? PTX_NEAREST : (ptx_rounding)rounding;
    c.integral = hri_ptx_take(parser, "rni rzi rmi rpi");
    c.flushes = has(parser, "ftz");
    c.saturates = has(parser, "sat");
    c.rectifies = has(parser, "relu");
    if (!require(parser,
                 !c.from.is_pair && (!c.to.is_pair || is_floating(c.from)) && !has(parser, "pack")))
        return;
    uint32_t result = convert_operand(parser, &c, 1);
    if (c.to.is_pair) result = hri_ptx_join(parser, convert_operand(parser, &c, 2), result);
    hri_ptx_assign(parser, result, c.to);
}
