/* One instruction of PTX: its guard, modifiers and operands. */
#include <stdarg.h>
#include <stdio.h>

#include "backend/cpu/ptx/parse/emit.h"

void hri_ptx_refuse(ptx_parser *parser, const char *format, ...) {
    ptx_function *function = parser->function;
    parser->statement.is_refused = true;
    if (function->unsupported[0]) return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(function->unsupported, sizeof function->unsupported, format, arguments);
    va_end(arguments);
    function->unsupported_location = (uint32_t)parser->module->locations.count - 1;
}

bool hri_ptx_require_hopper(ptx_parser *parser, ptx_name feature) {
    if (parser->arch < 90)
        hri_ptx_refuse(parser, "`%.*s` as sm_80 (set HEADRACE_CPU_ARCH=sm_90a)",
                       feature.size < 60 ? feature.size : 60, feature.text);
    return parser->arch >= 90;
}

static uint32_t special(ptx_parser *parser, int which) {
    return hri_ptx_fixed(parser,
                         (ptx_value){.kind = PTX_SPECIAL, .width = 4, .index = (uint32_t)which});
}

/* Part `which` of the cluster's place, its number of clusters, the block's place in it, its size.
 */
static uint32_t cluster_part(ptx_parser *parser, int which, int axis) {
    const uint32_t size = special(parser, PTX_CLUSTER_SIZE + axis);
    if (which == 3) return size;
    return binary(parser, which == 2 ? OP_REMAINDER_U32 : OP_DIVIDE_U32,
                  special(parser, (which == 1 ? PTX_NCTAID : PTX_CTAID) + axis), size);
}

static int read_axis(ptx_lexer *lexer) {
    const int axis = hri_ptx_word_index(hri_ptx_expect(lexer, TOKEN_DOTTED).name, "x y z");
    if (axis < 0) hri_ptx_malformed(lexer, "expected `.x`, `.y` or `.z`");
    return axis < 0 ? 0 : axis;
}

uint32_t hri_ptx_cluster_special(ptx_parser *parser, ptx_name name) {
    const int which =
        hri_ptx_word_index(name, "%clusterid %nclusterid %cluster_ctaid %cluster_nctaid "
                                 "%cluster_ctarank %cluster_nctarank %is_explicit_cluster");
    if (which < 0) return 0;
    hri_ptx_require_hopper(parser, name);
    if (which < 4) return cluster_part(parser, which, read_axis(&parser->lexer));
    if (which == 6) return special(parser, PTX_HAS_CLUSTERS);
    uint32_t value = cluster_part(parser, which - 2, 2);
    for (int axis = 2; axis--;) {
        const uint32_t place = which == 4 ? cluster_part(parser, 2, axis) : 0;
        value = ternary(parser, OP_MULTIPLY_ADD_32, value, cluster_part(parser, 3, axis), place);
    }
    return value;
}

/* The value of a name that PTX itself defines, or 0. */
static uint32_t read_special(ptx_parser *parser, ptx_name name) {
    ptx_lexer *lexer = &parser->lexer;
    int which = hri_ptx_word_index(name, "%tid %ntid %ctaid %nctaid");
    if (which >= 0) return special(parser, PTX_TID + which * 3 + read_axis(lexer));
    which = hri_ptx_word_index(name, "%laneid %warpid %lanemask_eq %lanemask_lt %lanemask_le "
                                     "%lanemask_gt %lanemask_ge %dynamic_smem_size "
                                     "%total_smem_size");
    if (which >= 0) return special(parser, PTX_LANE_ID + which);

    static const uint32_t fixed[] = {PTX_WARP, PTX_MAX_WARPS, 0, 1, 0};
    which = hri_ptx_word_index(name, "WARP_SZ %nwarpid %smid %nsmid %gridid");
    if (which >= 0) return hri_ptx_number(parser, fixed[which], 8);

    which = hri_ptx_word_index(name, "%clock_hi %globaltimer_hi %clock %clock64 %globaltimer "
                                     "%globaltimer_lo");
    if (which < 0) return hri_ptx_cluster_special(parser, name);
    const uint32_t now = hri_ptx_emit_for_result(parser, (ptx_instruction){.kind = PTX_CLOCK}, 8);
    return which < 2 ? with_number(parser, OP_SHIFT_RIGHT_U64, now, 32) : now;
}

static ptx_term read_named(ptx_parser *parser) {
    const ptx_token token = hri_ptx_advance(&parser->lexer);
    const ptx_name name = token.name;
    ptx_term term =
        ptx_is(name, "_") ? (ptx_term){.kind = TERM_SINK} : hri_ptx_look_up(parser, name);
    term.token = token;
    if (term.kind == TERM_UNKNOWN) term.index = read_special(parser, name);
    if (term.kind == TERM_UNKNOWN && term.index) term.kind = TERM_VALUE;

    const bool is_unknown = term.kind == TERM_UNKNOWN && name.text[0] == '%';
    if (is_unknown && (strncmp(name.text, "%envreg", 7) == 0 || strncmp(name.text, "%pm", 3) == 0))
        hri_ptx_refuse(parser, "the special register `%.*s`", PTX_SHOW(name));
    if (hri_ptx_accept(&parser->lexer, TOKEN_DOTTED)) hri_ptx_refuse(parser, "a vector register");
    return term;
}

static void read_term(ptx_parser *parser, ptx_operand *operand) {
    ptx_lexer *lexer = &parser->lexer;
    const bool is_negated = hri_ptx_accept(lexer, '!');
    ptx_term term = {.kind = TERM_NUMBER};
    if (lexer->token.kind == TOKEN_WORD) {
        term = read_named(parser);
        if (lexer->token.kind == '+' || lexer->token.kind == '-')
            term.offset = hri_ptx_read_constant(lexer).bits;
    } else {
        term.token = hri_ptx_read_constant(lexer);
    }
    term.is_negated = is_negated;
    PTX_APPEND(parser, &parser->statement.terms, term);
    operand->count += ptx_is_well(parser);
}

static ptx_operand read_operand(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    ptx_operand operand = {.first = (uint32_t)parser->statement.terms.count};
    const int mark = lexer->token.kind;
    if (mark == '{' || mark == '[' || (mark == '(' && ptx_is(parser->statement.opcode, "call"))) {
        const int close = mark == '(' ? ')' : mark + 2;
        operand.shape = hri_ptx_advance(lexer).kind;
        if (lexer->token.kind != close) {
            /* The coordinates within an address join its other terms. */
            bool is_within = false;
            do {
                is_within |= mark == '[' && hri_ptx_accept(lexer, '{');
                read_term(parser, &operand);
                is_within &= !(is_within && hri_ptx_accept(lexer, '}'));
            } while (hri_ptx_accept(lexer, ','));
        }
        hri_ptx_expect(lexer, close);
        return operand;
    }
    read_term(parser, &operand);
    if (hri_ptx_accept(lexer, '|')) {
        operand.shape = '|';
        read_term(parser, &operand);
    }
    return operand;
}

static void read_operands(ptx_parser *parser) {
    ptx_statement *statement = &parser->statement;
    ptx_lexer *lexer = &parser->lexer;
    if (lexer->token.kind == ';') return;
    do {
        if (statement->operand_count == PTX_MAX_OPERANDS)
            hri_ptx_malformed(lexer, "an instruction has too many operands");
        else
            statement->operands[statement->operand_count++] = read_operand(parser);
    } while (hri_ptx_accept(lexer, ','));
}

static void read_modifiers(ptx_parser *parser, ptx_name opcode) {
    ptx_statement *statement = &parser->statement;
    statement->opcode = statement->spelling = opcode;
    while (parser->lexer.token.kind == TOKEN_DOTTED) {
        const ptx_name name = hri_ptx_advance(&parser->lexer).name;
        statement->spelling.size = (int)(name.text + name.size - opcode.text);
        if (statement->modifier_count == PTX_MAX_MODIFIERS)
            hri_ptx_malformed(&parser->lexer, "an instruction has too many modifiers");
        else
            statement->modifiers[statement->modifier_count++] = name;
    }
}

/* Branches around what follows, to the label that it returns. */
static uint32_t read_guard(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    hri_ptx_expect(lexer, '@');
    const bool is_negated = hri_ptx_accept(lexer, '!');
    const ptx_name name = hri_ptx_expect(lexer, TOKEN_WORD).name;
    const ptx_term guard = hri_ptx_look_up(parser, name);
    if (guard.kind != TERM_REGISTER || !guard.is_predicate || guard.size != 4)
        hri_ptx_malformed(lexer, "the guard `%.*s` is not a predicate", PTX_SHOW(name));
    const uint32_t run = hri_ptx_new_label(parser), skip = hri_ptx_new_label(parser);
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_BRANCH,
                                           .sources = {guard.index},
                                           .target = is_negated ? skip : run,
                                           .next = is_negated ? run : skip});
    hri_ptx_place(parser, run);
    return skip;
}

/* An empty `opcode` means that a guard comes first. */
void hri_ptx_read_instruction(ptx_parser *parser, ptx_name opcode) {
    ptx_statement *statement = &parser->statement;
    ptx_lexer *lexer = &parser->lexer;
    statement->modifier_count = statement->operand_count = statement->taken = statement->read = 0;
    statement->terms.count = 0;
    statement->is_refused = false;

    const uint32_t skip = opcode.size ? 0 : read_guard(parser);
    read_modifiers(parser, opcode.size ? opcode : hri_ptx_expect(lexer, TOKEN_WORD).name);
    const ptx_opcode *known = ptx_is_well(parser) ? hri_ptx_find_opcode(parser) : NULL;
    if (known) {
        read_operands(parser);
        statement->first_value = (uint32_t)parser->function->values.count;
        if (ptx_is_well(parser) && lexer->token.kind == ';') hri_ptx_translate(parser, known);
        hri_ptx_expect(lexer, ';');
    } else {
        hri_ptx_skip_past(lexer, ';');
    }
    if (skip) hri_ptx_place(parser, skip);
}
