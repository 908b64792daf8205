/* The tensor cores' instructions. */
#include "backend/cpu/ptx/parse/emit.h"

/* Takes the modifier mMnNkK. */
static bool take_shape(ptx_parser *parser, ptx_product_form *form) {
    ptx_statement *statement = &parser->statement;
    for (unsigned i = 0; i < statement->modifier_count; i++) {
        char *at = (char *)statement->modifiers[i].text;
        unsigned long sizes[3] = {0};
        for (size_t k = 0; k < 3 && *at == "mnk"[k]; k++)
            sizes[k] = strtoul(at + 1, &at, 10);
        if (!sizes[0] || !sizes[1] || sizes[0] > 64 || sizes[1] > 256 || sizes[1] % 8 ||
            sizes[2] > 64)
            continue;
        statement->taken |= 1u << i;
        *form = (ptx_product_form){(uint8_t)sizes[0], (uint8_t)(sizes[1] / 8), (uint8_t)sizes[2],
                                   .role = 0};
        return true;
    }
    return require(parser, false);
}

/* PTX gives them in the order D, A, B, C. */
static bool take_types(ptx_parser *parser, ptx_product_form *form, size_t count) {
    static const ptx_role roles[] = {PTX_D, PTX_A, PTX_B, PTX_C};
    for (size_t i = 0; i < count; i++) {
        const int type = hri_ptx_take(parser, PTX_ELEMENTS);
        if (!require(parser, type >= 0)) return false;
        form->types[roles[i]] = (uint8_t)type;
    }
    if (count < 4) form->types[PTX_C] = form->types[PTX_D];
    form->saturates = has(parser, "satfinite");
    const uint8_t *types = form->types;
    const bool is_integer = types[PTX_A] >= PTX_S8;
    const unsigned bits = ptx_element_bits(types[PTX_A]);
    bool is_sound = bits == ptx_element_bits(types[PTX_B]) &&
                    is_integer == (types[PTX_B] >= PTX_S8) && types[PTX_A] != PTX_F32 &&
                    types[PTX_A] != PTX_S32;
    for (ptx_role role = PTX_C; role <= PTX_D; role++)
        is_sound &= is_integer   ? types[role] == PTX_S32
                    : bits == 64 ? types[role] == PTX_F64
                                 : types[role] == PTX_F32 || types[role] == PTX_F16;
    return require(parser, is_sound);
}

/* The registers that each lane has of a matrix of so many elements. */
static unsigned registers_for(unsigned elements, unsigned type) {
    const unsigned bits = ptx_element_bits(type);
    return elements * (bits < 32 ? bits : 32) / (32 * PTX_WARP);
}

static void require_count(ptx_parser *parser, unsigned operand, unsigned count) {
    if (hri_ptx_operand(parser, operand).count != count)
        hri_ptx_bad_operands(parser, "has the wrong number of registers");
}

static void require_width(ptx_parser *parser, const ptx_instruction *made, unsigned width) {
    for (unsigned i = 0; i < made->list.outputs && ptx_is_well(parser); i++)
        if (hri_ptx_value(parser, parser->function->lists.items[made->list.first + i]).width !=
            width)
            hri_ptx_bad_operands(parser, "has a register of the wrong width");
}

/* Each of the four operands has at least the registers that its matrix needs, and with `is_exact`
 * no more. */
static void emit_product(ptx_parser *parser, ptx_product_form form, bool is_exact) {
    const unsigned n = form.n_eighths * 8u,
                   elements[] = {form.m * form.k, form.k * n, form.m * n, form.m * n};
    const ptx_type type = form.types[PTX_A] == PTX_F64 ? B64 : B32;
    ptx_instruction product = {PTX_MATRIX, PTX_MULTIPLY, .list.product = form};
    hri_ptx_gather_warp(parser);
    if (!is_exact) require_count(parser, 0, 8);
    hri_ptx_list_outputs(parser, &product, 0);
    require_width(parser, &product, width_of(type));
    for (ptx_role role = PTX_A; role <= PTX_D; role++) {
        const unsigned operand = (role + 1) % 4,
                       count = registers_for(elements[role], form.types[role]);
        if (is_exact || hri_ptx_operand(parser, operand).count < count)
            require_count(parser, operand, count);
        for (unsigned i = 0; role != PTX_D && i < count; i++)
            hri_ptx_list_input(parser, &product,
                               hri_ptx_read(parser, hri_ptx_term(parser, operand, i), type));
    }
    hri_ptx_emit(parser, product);
}

void hri_ptx_multiply_matrices(ptx_parser *parser, unsigned variant) {
    (void)variant;
    ptx_product_form form;
    if (!take_shape(parser, &form) || !take_types(parser, &form, 4)) return;
    const unsigned bits = ptx_element_bits(form.types[PTX_A]),
                   depth = form.k * (bits < 32 ? bits : 32);
    if (bits == 64 && form.m == 16) hri_ptx_require_hopper(parser, parser->statement.spelling);
    if (require(parser, has(parser, "sync") && has(parser, "aligned") && has(parser, "row") &&
                            has(parser, "col") && (form.m == 8 || form.m == 16) &&
                            form.n_eighths == 1 &&
                            (depth == 128 || depth == 256 || (depth == 512 && bits == 64))))
        emit_product(parser, form, true);
}

static unsigned constant_at(ptx_parser *parser, unsigned operand, unsigned part) {
    const ptx_term term = hri_ptx_term(parser, operand, part);
    if (term.kind != TERM_NUMBER) hri_ptx_bad_operands(parser, "needs a constant");
    return (unsigned)term.token.bits;
}

/* What our mma.h is made of. Each fragment is eight words, and the last operand is the form:
 *
 *     __hr_wmma.mma d, a, b, c, {m, n, k, a's type, c's type, d's type, saturates}
 *     __hr_wmma.load x, [address], stride, is_column_major, {m, n, k, type, role}
 *
 * A store has the operands of a load. */
void hri_ptx_fragment(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const int mode = hri_ptx_take(parser, "mma load store");
    unsigned given[7] = {0};
    for (unsigned i = 0; i < (mode ? 5u : 7u); i++)
        given[i] = constant_at(parser, 4, i);
    const unsigned m = given[0], n = given[1], k = given[2], type = given[3];
    bool is_sound = mode >= 0 && type <= PTX_S32 && given[4] <= (mode ? PTX_C : PTX_S32) &&
                    given[5] <= PTX_S32 &&
                    (type == PTX_F64 ? mode && m == 8 && n == 8 && k == 4
                                     : m % 8 == 0 && n % 8 == 0 && m <= 32 && n <= 32 &&
                                           m * n == 256 && (k == 16 || (k == 8 && m == 16)));
    is_sound =
        is_sound && ptx_element_bits(type) >= 8 &&
        (mode && given[4] == PTX_C ? true
                                   : type == PTX_F64 || (ptx_element_bits(type) == 32) == (k == 8));
    if (!require(parser,
                 is_sound &&
                     (mode || (ptx_element_bits(given[4]) % 48 >= 16 && given[4] != PTX_F64 &&
                               ptx_element_bits(given[5]) >= 16 && given[5] != PTX_F64))))
        return;
    ptx_product_form form = {
        (uint8_t)m,
        (uint8_t)(n / 8),
        (uint8_t)k,
        {(uint8_t)type, (uint8_t)type, (uint8_t)(mode ? type : given[4]), (uint8_t)given[5]},
        .role = mode ? given[4] & 3 : 0,
        .saturates = given[6] != 0};
    if (!mode) {
        emit_product(parser, form, false);
        return;
    }
    hri_ptx_gather_warp(parser);
    ptx_instruction move = {PTX_MATRIX, (uint8_t)(PTX_MULTIPLY + mode), .list.product = form};
    move.sources[0] = hri_ptx_address(parser, PTX_GENERIC, 1);
    move.sources[1] = hri_ptx_source(parser, 2, B32);
    move.sources[2] = hri_ptx_source(parser, 3, B32);
    require_count(parser, 0, 8);
    if (move.mode == PTX_LOAD_FRAGMENT)
        hri_ptx_list_outputs(parser, &move, 0);
    else
        hri_ptx_list_inputs(parser, &move, 0, 0, B32);
    require_width(parser, &move, 4);
    hri_ptx_emit(parser, move);
}

void hri_ptx_move_rows(ptx_parser *parser, unsigned variant) {
    ptx_instruction move = {PTX_MATRIX, (uint8_t)variant, .result = 0};
    if (!require(parser, has(parser, "sync") && has(parser, "aligned") && has(parser, "m8n8") &&
                             has(parser, "b16")))
        return;
    move.list.product.transposes = has(parser, "trans");
    const int which = variant == PTX_TRANSPOSE ? 0 : hri_ptx_take(parser, "x1 x2 x4");
    if (!require(parser, which >= 0)) return;
    hri_ptx_gather_warp(parser);
    if (variant != PTX_TRANSPOSE)
        move.sources[0] =
            hri_ptx_address(parser, hri_ptx_take_space(parser), variant == PTX_LOAD_ROWS);
    if (variant != PTX_STORE_ROWS) hri_ptx_list_outputs(parser, &move, 0);
    if (variant != PTX_LOAD_ROWS) hri_ptx_list_inputs(parser, &move, 1, 0, B32);
    for (unsigned i = variant == PTX_STORE_ROWS; i < 1u + (variant != PTX_LOAD_ROWS); i++)
        require_count(parser, i, 1u << which);
    require_width(parser, &move, 4);
    hri_ptx_emit(parser, move);
}

/* Floats may be negated, and those of 16 bits transposed. A in registers cannot be transposed. */
static void take_immediates(ptx_parser *parser, ptx_product_form *form, bool has_registers) {
    unsigned next = 4;
    for (int i = 0; i < 2 && form->types[PTX_A] < PTX_S8; i++)
        form->negates ^= constant_at(parser, next++, 0) != 1;
    for (unsigned i = has_registers; i < 2 && ptx_element_bits(form->types[PTX_A]) == 16; i++)
        form->transposes |= (constant_at(parser, next++, 0) & 1) << i;
}

/* The four warps act as one: each instruction first waits for them all. */
void hri_ptx_warpgroup(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const int which = hri_ptx_take(parser, "fence commit_group wait_group mma_async");
    if (!require(parser, which >= 0 && has(parser, "sync") && has(parser, "aligned")) || !which)
        return;
    if (which > 1) hri_ptx_gather_warpgroup(parser);
    if (which < 3) {
        hri_ptx_emit(parser, (ptx_instruction){
                                 PTX_GROUP, which == 1 ? PTX_COMMIT_PRODUCTS : PTX_AWAIT_PRODUCTS,
                                 .sources = {which == 2 ? hri_ptx_source(parser, 0, B32) : 0}});
        return;
    }
    ptx_instruction product = {.kind = PTX_WGMMA};
    ptx_product_form *form = &product.list.product;
    if (!take_shape(parser, form) || !take_types(parser, form, 3)) return;
    const unsigned bits = ptx_element_bits(form->types[PTX_A]);
    if (!require(parser, form->m == 64 && form->k * bits == 256 && bits >= 8 && bits < 64)) return;
    const bool has_registers = hri_ptx_operand(parser, 1).shape == '{';
    form->m = 16;
    require_count(parser, 0, registers_for(16 * 8u * form->n_eighths, form->types[PTX_D]));
    hri_ptx_list_outputs(parser, &product, 0);
    require_width(parser, &product, 4);
    if (has_registers) {
        require_count(parser, 1, 4);
        hri_ptx_list_inputs(parser, &product, 1, 0, B32);
    } else {
        product.sources[0] = hri_ptx_source(parser, 1, B64);
    }
    product.sources[1] = hri_ptx_source(parser, 2, B64);
    product.sources[2] = hri_ptx_source(parser, 3, PREDICATE);
    take_immediates(parser, form, has_registers);
    hri_ptx_emit(parser, product);
}
