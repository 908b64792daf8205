/* Floating-point arithmetic. Half and bfloat16 go through f32, which has enough more bits that
 * rounding twice gives what rounding once would. */
#include "backend/cpu/ptx/parse/emit.h"

static bool is_narrow(ptx_type type) {
    return type.bits == 16 || type.is_pair;
}

static uint64_t sign_bits(ptx_type type) {
    return type.is_pair ? 0x80008000 : UINT64_C(1) << (type.bits - 1);
}

/* Turns a subnormal into a zero of its sign. For a pair, it gives only the low half. */
uint32_t hri_ptx_flush(ptx_parser *parser, uint32_t value, ptx_type type) {
    if (type.bits == 64) return value;
    const uint32_t exponent = !is_narrow(type)             ? 0x7f800000
                              : type.family == TYPE_BFLOAT ? 0x7f80
                                                           : 0x7c00;
    return ternary(parser, OP_FLUSH, value, number(parser, exponent),
                   number(parser, is_narrow(type) ? 0x8000 : 0x80000000));
}

uint32_t hri_ptx_unpack(ptx_parser *parser, uint32_t value, ptx_type type, unsigned part,
                        bool flushes) {
    if (part) value = with_number(parser, OP_SHIFT_RIGHT_U32, value, 16);
    if (flushes) value = hri_ptx_flush(parser, value, type);
    if (!is_narrow(type)) return value;
    return type.family == TYPE_BFLOAT ? with_number(parser, OP_SHIFT_LEFT_32, value, 16)
                                      : unary(parser, OP_HALF_TO_F32, value);
}

/* An f32, or 0 if it is negative. A NaN stays. */
uint32_t hri_ptx_rectify(ptx_parser *parser, uint32_t value) {
    return ternary(parser, OP_SELECT_32, 0, value, binary(parser, OP_AT_MOST_F32, value, 0));
}

uint32_t hri_ptx_join(ptx_parser *parser, uint32_t low, uint32_t high) {
    const uint32_t raised = with_number(parser, OP_SHIFT_LEFT_32, high, 16);
    return binary(parser, OP_OR_32, with_number(parser, OP_AND_32, low, 0xffff), raised);
}

typedef struct float_form {
    ptx_type type;
    ptx_rounding rounding;
    bool flushes, saturates, rectifies, keeps_nan;
} float_form;

static float_form take_form(ptx_parser *parser) {
    const int rounding = hri_ptx_take(parser, "rn rz rm rp");
    const float_form form = {.type = hri_ptx_take_type(parser),
                             .rounding = rounding < 0 ? PTX_NEAREST : (ptx_rounding)rounding,
                             .flushes = has(parser, "ftz"),
                             .saturates = has(parser, "sat"),
                             .rectifies = has(parser, "relu"),
                             .keeps_nan = has(parser, "NaN")};
    require(parser, !is_narrow(form.type) || form.rounding == PTX_NEAREST);
    return form;
}

/* The twin, for the form's type, of an operation on f32. */
static unsigned for_form(unsigned operation, const float_form *form) {
    return operation + (form->type.bits == 64 ? OP_WIDER_FLOAT : 0);
}

static uint32_t finish(ptx_parser *parser, uint32_t value, const float_form *form) {
    if (form->saturates) value = unary(parser, for_form(OP_SATURATE_F32, form), value);
    if (form->rectifies) value = hri_ptx_rectify(parser, value);
    if (is_narrow(form->type))
        value = unary(parser, form->type.family == TYPE_BFLOAT ? OP_F32_TO_BFLOAT : OP_F32_TO_HALF,
                      value);
    return form->flushes ? hri_ptx_flush(parser, value, form->type) : value;
}

static unsigned source_count(unsigned operation) {
    if (operation == OP_FUSED_F32) return 3;
    return operation == OP_ROOT_F32 || operation >= OP_SINE ? 1 : 2;
}

static uint32_t compute_part(ptx_parser *parser, unsigned operation, const float_form *form,
                             unsigned part) {
    uint32_t in[3] = {0};
    for (unsigned i = 0; i < source_count(operation); i++)
        in[i] = hri_ptx_unpack(parser, hri_ptx_source(parser, i + 1, form->type), form->type, part,
                               form->flushes);
    if (operation == OP_FUSED_F32 && is_narrow(form->type)) operation = OP_FUSED_TO_ODD;
    uint32_t result =
        hri_ptx_compute(parser, for_form(operation, form), form->rounding, in[0], in[1], in[2]);
    if (form->keeps_nan)
        result = ternary(parser, OP_SELECT_32, result, number(parser, 0x7fffffff),
                         binary(parser, OP_ORDERED_F32, in[0], in[1]));
    return finish(parser, result, form);
}

/* The variant is the operation on f32. An approximate one gets the exact result. */
void hri_ptx_arithmetic(ptx_parser *parser, unsigned variant) {
    const float_form form = take_form(parser);
    if (hri_ptx_take(parser, "approx full") == 0 && variant == OP_DIVIDE_F32)
        variant = OP_DIVIDE_ROUGHLY;
    const bool has_twin = variant < OP_ADD_F64 && !form.keeps_nan && !form.rectifies;
    if (!require(parser, form.type.bits < 64 || has_twin)) return;
    uint32_t result = compute_part(parser, variant, &form, 0);
    if (form.type.is_pair)
        result = hri_ptx_join(parser, result, compute_part(parser, variant, &form, 1));
    hri_ptx_assign(parser, result, form.type);
}

/* Variant 1 takes the square root first, in double so that the two steps round as one. */
void hri_ptx_reciprocal(ptx_parser *parser, unsigned variant) {
    const float_form form = take_form(parser);
    const bool is_single = form.type.bits == 32;
    has(parser, "approx");
    require(parser, !is_narrow(form.type));
    uint32_t a =
        hri_ptx_unpack(parser, hri_ptx_source(parser, 1, form.type), form.type, 0, form.flushes);
    if (variant) {
        a = unary(parser, OP_ROOT_F64, is_single ? unary(parser, OP_F32_TO_F64, a) : a);
        a = binary(parser, OP_DIVIDE_F64, number(parser, 0x3ff0000000000000), a);
        if (is_single) a = unary(parser, OP_F64_TO_F32, a);
    } else {
        const uint32_t one = number(parser, is_single ? 0x3f800000 : 0x3ff0000000000000);
        a = hri_ptx_compute(parser, for_form(OP_DIVIDE_F32, &form), form.rounding, one, a, 0);
    }
    hri_ptx_assign(parser, finish(parser, a, &form), form.type);
}

/* The variant flips the sign (xor) or clears it (and). */
void hri_ptx_float_sign(ptx_parser *parser, unsigned variant) {
    const ptx_type type = hri_ptx_take_type(parser);
    uint32_t a = hri_ptx_source(parser, 1, type);
    if (has(parser, "ftz")) {
        const uint32_t high = with_number(parser, OP_SHIFT_RIGHT_U32, a, 16);
        a = hri_ptx_flush(parser, a, type);
        if (type.is_pair) a = hri_ptx_join(parser, a, hri_ptx_flush(parser, high, type));
    }
    const uint64_t mask = variant == OP_XOR_32 ? sign_bits(type) : ~sign_bits(type);
    hri_ptx_assign(parser, with_number(parser, sized(variant, type), a, mask), type);
}

static uint32_t masked_source(ptx_parser *parser, unsigned operand, ptx_type type, uint64_t mask) {
    return with_number(parser, sized(OP_AND_32, type), hri_ptx_source(parser, operand, type), mask);
}

void hri_ptx_copy_sign(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t sign = masked_source(parser, 1, type, sign_bits(type));
    const uint32_t magnitude = masked_source(parser, 2, type, ~sign_bits(type));
    hri_ptx_assign(parser, binary(parser, sized(OP_OR_32, type), sign, magnitude), type);
}

void hri_ptx_classify(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const int which = hri_ptx_take(parser, "finite infinite number notanumber subnormal normal");
    if (!require(parser, which >= 0 && !is_narrow(type))) return;
    const uint64_t normal = UINT64_C(1) << (type.bits == 64 ? 52 : 23);
    const uint64_t end = sign_bits(type), infinity = end - normal;

    /* Each class is a range of magnitudes, except that zero counts as normal. */
    const uint64_t ranges[][2] = {{0, infinity},     {infinity, infinity + 1},
                                  {0, infinity + 1}, {infinity + 1, end},
                                  {1, normal},       {normal, infinity}};
    const uint32_t magnitude = masked_source(parser, 1, type, end - 1);
    const uint32_t above =
        with_number(parser, sized(OP_SUBTRACT_32, type), magnitude, ranges[which][0]);
    uint32_t result =
        with_number(parser, sized(OP_LESS_U32, type), above, ranges[which][1] - ranges[which][0]);
    if (ranges[which][0] == normal)
        result = binary(parser, OP_OR_32, result,
                        binary(parser, sized(OP_EQUAL_32, type), magnitude, 0));
    hri_ptx_assign(parser, result, PREDICATE);
}
