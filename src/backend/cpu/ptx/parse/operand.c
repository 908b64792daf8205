/* The modifiers and operands of the statement being translated. */
#include "backend/cpu/ptx/parse/emit.h"

int hri_ptx_take(ptx_parser *parser, const char *words) {
    ptx_statement *statement = &parser->statement;
    for (unsigned i = 0; i < statement->modifier_count; i++) {
        if (statement->taken >> i & 1) continue;
        const int which = hri_ptx_word_index(statement->modifiers[i], words);
        if (which < 0) continue;
        statement->taken |= 1u << i;
        return which;
    }
    return -1;
}

ptx_type hri_ptx_take_type(ptx_parser *parser) {
    ptx_statement *statement = &parser->statement;
    ptx_type type = B32;
    for (unsigned i = 0; i < statement->modifier_count; i++) {
        if (statement->taken >> i & 1 || !hri_ptx_type_named(statement->modifiers[i], &type))
            continue;
        statement->taken |= 1u << i;
        return type;
    }
    require(parser, false);
    return type;
}

void hri_ptx_bad_operands(ptx_parser *parser, const char *problem) {
    if (!parser->statement.is_refused)
        hri_ptx_malformed(&parser->lexer, "`%.*s` %s", PTX_SHOW(parser->statement.spelling),
                          problem);
}

ptx_operand hri_ptx_operand(const ptx_parser *parser, unsigned operand) {
    return operand < parser->statement.operand_count ? parser->statement.operands[operand]
                                                     : (ptx_operand){0};
}

ptx_term hri_ptx_term(ptx_parser *parser, unsigned operand, unsigned part) {
    const ptx_operand found = hri_ptx_operand(parser, operand);
    parser->statement.read |= 1u << operand;
    if (part < found.count) return parser->statement.terms.items[found.first + part];
    hri_ptx_bad_operands(parser, "has too few operands");
    return (ptx_term){.kind = TERM_SINK};
}

static ptx_term single_term(ptx_parser *parser, unsigned operand) {
    if (hri_ptx_operand(parser, operand).count > 1 || hri_ptx_operand(parser, operand).shape == '[')
        hri_ptx_bad_operands(parser, "has an operand of the wrong form");
    return hri_ptx_term(parser, operand, 0);
}

static void misused(ptx_parser *parser, ptx_term term, const char *problem) {
    if (term.kind == TERM_UNKNOWN && !parser->statement.is_refused)
        hri_ptx_malformed(&parser->lexer, "`%.*s` is not declared", PTX_SHOW(term.token.name));
    hri_ptx_bad_operands(parser, problem);
}

static uint64_t number_bits(ptx_parser *parser, ptx_token token, ptx_type type) {
    if (type.family == TYPE_PREDICATE) return token.bits != 0;
    const bool is_whole_float = is_floating(type) && type.bits >= 32 && !type.is_pair;
    if (token.kind == TOKEN_INTEGER && !is_whole_float) return token.bits;
    require(parser, type.bits >= 32 && !type.is_pair);
    return hri_ptx_float_bits(token, type.bits);
}

/* A parameter of a device function has an address once it is copied to the frame. */
static uint32_t formal_offset(ptx_parser *parser, ptx_term term) {
    for (size_t i = 0; i < parser->formals.count; i++) {
        ptx_formal *formal = &parser->formals.items[i];
        if (formal->first != term.index || formal->is_result) continue;
        if (!formal->is_in_frame)
            formal->frame_offset =
                hri_ptx_reserve_frame(parser, ptx_round_up(formal->size, 8),
                                      formal->alignment > 8 ? formal->alignment : 8);
        formal->is_in_frame = true;
        return formal->frame_offset;
    }
    hri_ptx_refuse(parser, "the address of a call's argument or result");
    return 0;
}

/* Adds whatever is fixed to the term's offset. */
static uint32_t base_value(ptx_parser *parser, ptx_term *term, ptx_type type) {
    switch (term->kind) {
    case TERM_NUMBER:
        return hri_ptx_number(parser, number_bits(parser, term->token, type), width_of(type));
    case TERM_REGISTER:
    case TERM_VALUE: return term->index;
    case TERM_SYMBOL: {
        ptx_symbol *symbol = &parser->module->symbols.items[term->index];
        symbol->is_used = symbol->is_address_taken = true;
        return hri_ptx_fixed(parser,
                             (ptx_value){.kind = PTX_SYMBOL, .width = 8, .index = term->index});
    }
    case TERM_LOCAL: term->offset += term->index; return parser->frame;
    case TERM_CELLS: term->offset += formal_offset(parser, *term); return parser->frame;
    case TERM_KERNEL_PARAMETER:
        term->offset += parser->function->parameter_offsets.items[term->index];
        return hri_ptx_fixed(parser, (ptx_value){.kind = PTX_ARGUMENTS_ADDRESS, .width = 8});
    default: misused(parser, *term, "has an operand that is not a value"); return 0;
    }
}

uint32_t hri_ptx_read(ptx_parser *parser, ptx_term term, ptx_type type) {
    if (term.kind == TERM_REGISTER && term.size < 8 && type.bits == 64)
        hri_ptx_bad_operands(parser, "has a register that is too narrow");
    uint32_t value = hri_ptx_resize(parser, base_value(parser, &term, type), width_of(type));
    if (term.offset) value = with_number(parser, sized(OP_ADD_32, type), value, term.offset);
    return term.is_negated ? with_number(parser, OP_XOR_32, value, 1) : value;
}

uint32_t hri_ptx_source(ptx_parser *parser, unsigned operand, ptx_type type) {
    return hri_ptx_read(parser, single_term(parser, operand), type);
}

/* Has the last instruction put its result straight into `to`, if it made `value` for this
 * statement. Only pure operations can overwrite an operand. */
static bool redirect(ptx_parser *parser, uint32_t value, uint32_t to) {
    if (!ptx_is_well(parser) || value < parser->statement.first_value) return false;
    ptx_instruction *last = &parser->function->code.items[parser->function->code.count - 1];
    if (last->result != value) return false;
    for (int i = 0; i < PTX_SOURCES; i++)
        if (last->sources[i] == to && last->kind != PTX_COMPUTE) return false;
    last->result = to;
    return true;
}

/* `value` must not be used again. */
void hri_ptx_write(ptx_parser *parser, ptx_term term, uint32_t value, ptx_type type) {
    if (term.kind == TERM_SINK) return;
    if (term.kind != TERM_REGISTER || term.offset || term.is_negated) {
        misused(parser, term, "writes to what is not a register");
        return;
    }
    if (term.size * 8 < type.bits)
        hri_ptx_bad_operands(parser, "has a register that is too narrow");
    const unsigned width = hri_ptx_value(parser, term.index).width;
    value = term.size * 8 > type.bits ? hri_ptx_extend(parser, value, type, width)
                                      : hri_ptx_resize(parser, value, width);
    if (!redirect(parser, value, term.index)) hri_ptx_move(parser, term.index, value);
}

void hri_ptx_assign(ptx_parser *parser, uint32_t value, ptx_type type) {
    hri_ptx_write(parser, single_term(parser, 0), value, type);
}

void hri_ptx_assign_pair(ptx_parser *parser, uint32_t value, uint32_t flag) {
    hri_ptx_write(parser, hri_ptx_term(parser, 0, 0), value, B32);
    if (hri_ptx_operand(parser, 0).count > 1)
        hri_ptx_write(parser, hri_ptx_term(parser, 0, 1), flag, PREDICATE);
}

static void add_to_list(ptx_parser *parser, ptx_instruction *instruction, uint32_t value) {
    ptx_indexes *lists = &parser->function->lists;
    const unsigned count = (unsigned)instruction->list.outputs + instruction->list.inputs;
    if (!count) instruction->list.first = (uint32_t)lists->count;
    if (count > 1024) hri_ptx_bad_operands(parser, "has too many operands");
    PTX_APPEND(parser, lists, value);
}

void hri_ptx_list_outputs(ptx_parser *parser, ptx_instruction *instruction, unsigned operand) {
    for (unsigned i = 0; i < hri_ptx_operand(parser, operand).count; i++) {
        ptx_term term = hri_ptx_term(parser, operand, i);
        if (term.kind == TERM_SINK) term = hri_ptx_new_register(parser, 4);
        if (term.kind != TERM_REGISTER) misused(parser, term, "writes to what is not a register");
        add_to_list(parser, instruction, term.kind == TERM_REGISTER ? term.index : 0);
        instruction->list.outputs++;
    }
}

void hri_ptx_list_input(ptx_parser *parser, ptx_instruction *instruction, uint32_t value) {
    add_to_list(parser, instruction, value);
    instruction->list.inputs++;
}

unsigned hri_ptx_list_inputs(ptx_parser *parser, ptx_instruction *instruction, unsigned operand,
                             unsigned first, ptx_type type) {
    const unsigned count = hri_ptx_operand(parser, operand).count;
    for (unsigned i = first; i < count; i++)
        hri_ptx_list_input(parser, instruction,
                           hri_ptx_read(parser, hri_ptx_term(parser, operand, i), type));
    return count > first ? count - first : 0;
}
