#include "backend/cpu/ptx/parse/emit.h"

static uint32_t new_value(ptx_parser *parser, ptx_value value) {
    ptx_values *values = &parser->function->values;
    if (values->count == PTX_MAX_INSTRUCTIONS)
        hri_ptx_malformed(&parser->lexer, "a function is over the limit of %d values",
                          PTX_MAX_INSTRUCTIONS);
    if (ptx_is_well(parser)) PTX_APPEND(parser, values, value);
    return ptx_is_well(parser) ? (uint32_t)values->count - 1 : 0;
}

ptx_value hri_ptx_value(const ptx_parser *parser, uint32_t value) {
    return ptx_is_well(parser) ? parser->function->values.items[value] : (ptx_value){.width = 8};
}

ptx_term hri_ptx_new_register(ptx_parser *parser, uint32_t size) {
    const ptx_value value = {.kind = PTX_REGISTER, .width = size > 4 ? 8 : 4};
    if (size > 8) size = 8;
    return (ptx_term){.kind = TERM_REGISTER, .index = new_value(parser, value), .size = size};
}

uint32_t hri_ptx_fixed(ptx_parser *parser, ptx_value value) {
    const uint64_t hash =
        (value.bits * 31 + value.index) * 251 + (uint64_t)value.kind * 16 + value.width;
    uint32_t *recent = &parser->recent[(hash * UINT64_C(0x9e3779b97f4a7c15)) >> 56];
    const ptx_value old = hri_ptx_value(parser, *recent);
    if (!*recent || old.kind != value.kind || old.width != value.width || old.size != value.size ||
        old.index != value.index || old.bits != value.bits)
        *recent = new_value(parser, value);
    return *recent;
}

uint32_t hri_ptx_number(ptx_parser *parser, uint64_t bits, unsigned width) {
    return hri_ptx_fixed(parser, (ptx_value){.kind = PTX_NUMBER,
                                             .width = (uint8_t)width,
                                             .bits = bits & ptx_low_bits(width * 8)});
}

uint32_t hri_ptx_transfer(ptx_parser *parser, uint32_t cell) {
    return hri_ptx_fixed(parser, (ptx_value){.kind = PTX_TRANSFER, .width = 8, .index = cell});
}

void hri_ptx_emit(ptx_parser *parser, ptx_instruction instruction) {
    ptx_instructions *code = &parser->function->code;
    if (code->count == PTX_MAX_INSTRUCTIONS)
        hri_ptx_malformed(&parser->lexer, "a function is over the limit of %d instructions",
                          PTX_MAX_INSTRUCTIONS);
    instruction.location = (uint32_t)parser->module->locations.count - 1;
    if (ptx_is_well(parser)) PTX_APPEND(parser, code, instruction);
}

uint32_t hri_ptx_emit_for_result(ptx_parser *parser, ptx_instruction instruction, unsigned width) {
    if (width) instruction.result = hri_ptx_new_register(parser, width).index;
    hri_ptx_emit(parser, instruction);
    return instruction.result;
}

void hri_ptx_place(ptx_parser *parser, uint32_t label) {
    if (ptx_is_well(parser)) parser->labels.items[label] = (uint32_t)parser->function->code.count;
}

uint32_t hri_ptx_end_block(ptx_parser *parser, ptx_instruction instruction, unsigned width) {
    instruction.next = hri_ptx_new_label(parser);
    const uint32_t result = hri_ptx_emit_for_result(parser, instruction, width);
    hri_ptx_place(parser, instruction.next);
    return result;
}

static uint32_t emit_operation(ptx_parser *parser, ptx_instruction instruction) {
    instruction.kind = PTX_COMPUTE;
    return hri_ptx_emit_for_result(parser, instruction,
                                   hri_ptx_operations[instruction.operation].result_width);
}

uint32_t hri_ptx_resize(ptx_parser *parser, uint32_t value, unsigned width) {
    const ptx_value old = hri_ptx_value(parser, value);
    if (!value || old.width == width) return value;
    if (old.kind == PTX_NUMBER) return hri_ptx_number(parser, old.bits, width);
    return emit_operation(
        parser,
        (ptx_instruction){.operation = width == 8 ? OP_WIDEN_U32 : OP_NARROW, .sources = {value}});
}

uint32_t hri_ptx_compute(ptx_parser *parser, unsigned operation, ptx_rounding rounding, uint32_t a,
                         uint32_t b, uint32_t c) {
    ptx_instruction instruction = {
        .operation = (uint16_t)operation, .mode = (uint8_t)rounding, .sources = {a, b, c}};
    for (int i = 0; i < 3; i++)
        instruction.sources[i] = hri_ptx_resize(parser, instruction.sources[i],
                                                hri_ptx_operations[operation].source_widths[i]);
    return emit_operation(parser, instruction);
}

void hri_ptx_move(ptx_parser *parser, uint32_t to, uint32_t from) {
    const unsigned width = hri_ptx_value(parser, to).width;
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_COMPUTE,
                                           .operation = width == 8 ? OP_MOVE_64 : OP_MOVE_32,
                                           .result = to,
                                           .sources = {hri_ptx_resize(parser, from, width)}});
}

uint32_t hri_ptx_extend(ptx_parser *parser, uint32_t value, ptx_type type, unsigned width) {
    const bool is_signed = type.family == TYPE_SIGNED;
    value = hri_ptx_resize(parser, value, width_of(type));
    if (type.bits < 32 && is_signed)
        value = with_number(parser, OP_SHIFT_RIGHT_S32,
                            with_number(parser, OP_SHIFT_LEFT_32, value, 32u - type.bits),
                            32u - type.bits);
    else if (type.bits < 32)
        value = with_number(parser, OP_AND_32, value, ptx_low_bits(type.bits));
    if (is_signed && type.bits <= 32 && width == 8) return unary(parser, OP_WIDEN_S32, value);
    return hri_ptx_resize(parser, value, width);
}
