/* A function: its header, the declarations in its body, and the code that enters and leaves it. */
#include "backend/cpu/ptx/parse/emit.h"

uint32_t hri_ptx_reserve_frame(ptx_parser *parser, uint64_t size, uint64_t alignment) {
    ptx_function *function = parser->function;
    const uint64_t offset = ptx_round_up(function->frame_size, alignment);
    if (offset + size > PTX_MAX_LOCAL_BYTES) {
        hri_ptx_refuse(parser, "over %d bytes of local memory for each thread",
                       PTX_MAX_LOCAL_BYTES);
        return 0;
    }
    function->frame_size = (uint32_t)(offset + size);
    if (alignment > function->frame_alignment) function->frame_alignment = (uint32_t)alignment;
    return (uint32_t)offset;
}

static bool check_parameter_bytes(ptx_parser *parser, uint64_t size) {
    if (size > PTX_MAX_PARAMETER_BYTES)
        hri_ptx_malformed(&parser->lexer, "parameters are over the limit of %d bytes",
                          PTX_MAX_PARAMETER_BYTES);
    return ptx_is_well(parser);
}

static ptx_term new_cells(ptx_parser *parser, uint64_t size) {
    if (!check_parameter_bytes(parser, size)) return (ptx_term){0};
    const ptx_term cells = {.kind = TERM_CELLS,
                            .index = (uint32_t)parser->function->values.count,
                            .size = (uint32_t)size};
    for (uint64_t offset = 0; offset < size; offset += 8)
        hri_ptx_new_register(parser, 8);
    return ptx_is_well(parser) ? cells : (ptx_term){0};
}

static void add_kernel_parameter(ptx_parser *parser, ptx_declaration declared) {
    ptx_function *function = parser->function;
    const uint64_t offset = ptx_round_up(function->parameter_bytes, declared.alignment);
    const uint32_t number = (uint32_t)function->parameter_sizes.count;
    if (!check_parameter_bytes(parser, offset + declared.size)) return;
    function->parameter_bytes = (uint32_t)(offset + declared.size);
    PTX_APPEND(parser, &function->parameter_offsets, (uint32_t)offset);
    PTX_APPEND(parser, &function->parameter_sizes, (uint32_t)declared.size);
    hri_ptx_bind(parser, declared.name, (ptx_term){.kind = TERM_KERNEL_PARAMETER, .index = number});
}

static void read_formal(ptx_parser *parser, bool is_result) {
    ptx_lexer *lexer = &parser->lexer;
    const bool is_register = !parser->function->is_entry && hri_ptx_accept_dotted(lexer, "reg");
    if (!is_register && !hri_ptx_accept_dotted(lexer, "param"))
        hri_ptx_malformed(lexer, "expected `.param`");
    const ptx_declaration declared = hri_ptx_read_declarator(parser, hri_ptx_read_element(parser));
    if (parser->function->is_entry) {
        add_kernel_parameter(parser, declared);
        return;
    }
    const ptx_term term = is_register ? hri_ptx_new_register(parser, declared.type.bits / 8)
                                      : new_cells(parser, declared.size);
    hri_ptx_bind(parser, declared.name, term);
    PTX_APPEND(parser, &parser->formals,
               (ptx_formal){.first = term.index,
                            .size = term.size,
                            .alignment = (uint32_t)declared.alignment,
                            .is_result = is_result});
}

static void read_formals(ptx_parser *parser, bool are_results) {
    ptx_lexer *lexer = &parser->lexer;
    if (!hri_ptx_accept(lexer, '(') || hri_ptx_accept(lexer, ')')) return;
    do
        read_formal(parser, are_results);
    while (hri_ptx_accept(lexer, ','));
    hri_ptx_expect(lexer, ')');
}

/* Reads the directives between a function's parameters and its body. */
static void read_tuning(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    while (lexer->token.kind == TOKEN_DOTTED) {
        const ptx_name name = hri_ptx_advance(lexer).name;
        uint64_t product = 1;
        if (ptx_is(name, "pragma")) hri_ptx_skip_past(lexer, ';');
        uint32_t counts[3] = {1, 1, 1};
        for (size_t i = 0; lexer->token.kind == TOKEN_INTEGER || hri_ptx_accept(lexer, ','); i++) {
            counts[i % 3] = (uint32_t)hri_ptx_expect_integer(lexer, UINT32_MAX, "a count");
            product *= counts[i % 3];
            if (product > PTX_MAX_THREADS) product = PTX_MAX_THREADS;
        }
        if (hri_ptx_word_index(name, "maxntid reqntid") >= 0)
            parser->function->max_threads = (uint32_t)product;
        if (ptx_is(name, "reqnctapercluster") && hri_ptx_require_hopper(parser, name))
            memcpy(parser->function->cluster, counts, sizeof counts);
    }
}

static ptx_position read_position(ptx_parser *parser) {
    ptx_position position = {.file = hri_ptx_read_file_number(parser)};
    position.line = (uint32_t)hri_ptx_expect(&parser->lexer, TOKEN_INTEGER).bits;
    position.column = (uint32_t)hri_ptx_expect(&parser->lexer, TOKEN_INTEGER).bits;
    return position;
}

static void read_location(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    ptx_location location = {.at = read_position(parser)};
    while (hri_ptx_accept(lexer, ',')) {
        if (ptx_is(hri_ptx_expect(lexer, TOKEN_WORD).name, "inlined_at")) {
            location.inlined_at = read_position(parser);
        } else {
            hri_ptx_advance(lexer);
            if (lexer->token.kind == '+') hri_ptx_read_constant(lexer);
        }
    }
    PTX_APPEND(parser, &parser->module->locations, location);
}

static ptx_term declare_register(ptx_parser *parser, ptx_declaration declared) {
    ptx_lexer *lexer = &parser->lexer;
    const uint32_t size = declared.type.bits / 8;
    if (declared.size != size) hri_ptx_refuse(parser, "a vector register");
    if (!hri_ptx_accept(lexer, '<')) return hri_ptx_new_register(parser, size);
    const uint64_t count = hri_ptx_expect_integer(lexer, UINT32_MAX, "a count of registers");
    hri_ptx_expect(lexer, '>');
    return (ptx_term){.kind = TERM_FAMILY, .index = size, .size = (uint32_t)count};
}

static ptx_term declare_local(ptx_parser *parser, ptx_declaration declared) {
    return (ptx_term){.kind = TERM_LOCAL,
                      .index = hri_ptx_reserve_frame(parser, declared.size, declared.alignment)};
}

static ptx_term declare_cells(ptx_parser *parser, ptx_declaration declared) {
    return new_cells(parser, declared.size);
}

static void read_directive(ptx_parser *parser) {
    static ptx_term (*const declare[])(ptx_parser *, ptx_declaration) = {
        declare_register, declare_local, declare_cells};
    ptx_lexer *lexer = &parser->lexer;
    if (hri_ptx_read_variables(parser, LINK_PRIVATE)) return;
    const ptx_name name = hri_ptx_advance(lexer).name;
    const int which = hri_ptx_word_index(name, "reg local param");
    if (which >= 0) {
        const ptx_declaration element = hri_ptx_read_element(parser);
        do {
            const ptx_declaration declared = hri_ptx_read_declarator(parser, element);
            ptx_term term = declare[which](parser, declared);
            term.is_predicate = declared.type.family == TYPE_PREDICATE;
            hri_ptx_bind(parser, declared.name, term);
        } while (hri_ptx_accept(lexer, ','));
        hri_ptx_expect(lexer, ';');
    } else if (ptx_is(name, "loc")) {
        read_location(parser);
    } else if (ptx_is(name, "pragma")) {
        hri_ptx_skip_past(lexer, ';');
    } else if (!ptx_is(name, "extern") || !hri_ptx_read_variables(parser, LINK_EXTERN)) {
        hri_ptx_malformed(lexer, "`.%.*s` cannot stand in a function", PTX_SHOW(name));
    }
}

/* Reads what follows `name:`. */
static void read_labelled(ptx_parser *parser, ptx_name name) {
    ptx_lexer *lexer = &parser->lexer;
    ptx_term term = {.kind = TERM_LABEL, .index = (uint32_t)parser->function->code.count};
    if (hri_ptx_accept_dotted(lexer, "callprototype") ||
        hri_ptx_accept_dotted(lexer, "calltargets")) {
        hri_ptx_skip_past(lexer, ';');
        return;
    }
    if (hri_ptx_accept_dotted(lexer, "branchtargets")) {
        term = (ptx_term){.kind = TERM_TARGETS, .index = (uint32_t)parser->labels.count};
        do {
            hri_ptx_named_label(parser, hri_ptx_expect(lexer, TOKEN_WORD).name);
            term.size++;
        } while (hri_ptx_accept(lexer, ','));
        hri_ptx_expect(lexer, ';');
    }
    hri_ptx_bind(parser, name, term);
}

/* The scope of the parameters is that of the body too, and closes with it. */
static void read_body(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    while (parser->depth && ptx_is_well(parser)) {
        if (hri_ptx_accept(lexer, '{')) {
            hri_ptx_open_scope(parser);
        } else if (hri_ptx_accept(lexer, '}')) {
            hri_ptx_close_scope(parser);
        } else if (lexer->token.kind == TOKEN_DOTTED) {
            read_directive(parser);
        } else if (lexer->token.kind == '@') {
            hri_ptx_read_instruction(parser, (ptx_name){0});
        } else if (!hri_ptx_accept(lexer, ';')) {
            const ptx_name name = hri_ptx_expect(lexer, TOKEN_WORD).name;
            if (hri_ptx_accept(lexer, ':'))
                read_labelled(parser, name);
            else
                hri_ptx_read_instruction(parser, name);
        }
    }
    if (parser->uses.count)
        hri_ptx_malformed(lexer, "the label `%.*s` is not defined",
                          PTX_SHOW(parser->uses.items[0].name));
}

/* Moves the results out to the transfer cells, or the parameters in from them. */
static void transfer_formals(ptx_parser *parser, bool are_results) {
    uint32_t cell = 1;
    for (size_t i = 0; i < parser->formals.count; i++) {
        const ptx_formal formal = parser->formals.items[i];
        if (formal.is_result != are_results) continue;
        for (uint32_t offset = 0; offset < formal.size; offset += 8) {
            const uint32_t own = formal.first + offset / 8;
            const uint32_t shared = hri_ptx_transfer(parser, cell++);
            hri_ptx_move(parser, are_results ? shared : own, are_results ? own : shared);
            if (formal.is_in_frame)
                hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_STORE,
                                                       .space = PTX_LOCAL,
                                                       .size = 8,
                                                       .span = 8,
                                                       .sources = {parser->frame, own},
                                                       .offset = PTX_LOCAL_WINDOW +
                                                                 formal.frame_offset + offset});
        }
    }
}

static void emit_epilogue(ptx_parser *parser) {
    hri_ptx_place(parser, parser->epilogue);
    if (parser->function->is_entry) {
        hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_EXIT});
        return;
    }
    const uint32_t back = hri_ptx_transfer(parser, 0);
    transfer_formals(parser, true);
    hri_ptx_move(parser, back, parser->return_address);
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_LEAVE});
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_RETURN, .sources = {back}});
}

/* The prologue is made last, since only the body tells which parameters need an address. */
static void translate_body(ptx_parser *parser) {
    const uint32_t prologue = hri_ptx_new_label(parser), body = hri_ptx_new_label(parser);
    parser->epilogue = hri_ptx_new_label(parser);
    parser->return_address = hri_ptx_new_register(parser, 8).index;
    parser->carry = hri_ptx_new_register(parser, 4).index;
    parser->frame = hri_ptx_fixed(parser, (ptx_value){.kind = PTX_FRAME, .width = 8});
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_JUMP, .next = prologue});
    hri_ptx_place(parser, body);
    read_body(parser);
    emit_epilogue(parser);

    hri_ptx_place(parser, prologue);
    if (!parser->function->is_entry) {
        hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_ENTER});
        hri_ptx_move(parser, parser->return_address, hri_ptx_transfer(parser, 0));
        transfer_formals(parser, false);
    }
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_JUMP, .next = body});
    if (ptx_is_well(parser))
        hri_ptx_check(&parser->lexer, hri_ptx_arrange(parser->function, parser->labels.items));
}

/* The function's name belongs to the unit's scope, while its results are already in its own. */
static uint32_t declare_function(ptx_parser *parser, ptx_linkage linkage) {
    const ptx_name name = hri_ptx_expect(&parser->lexer, TOKEN_WORD).name;
    parser->depth--;
    const uint32_t symbol = hri_ptx_declare(parser, name, PTX_CODE, linkage);
    parser->depth++;
    return symbol;
}

void hri_ptx_read_function(ptx_parser *parser, ptx_linkage linkage, bool is_entry) {
    ptx_function *function = HRI_NEW(ptx_function);
    if (!function) {
        hri_ptx_check(&parser->lexer, HR_ERROR_OUT_OF_MEMORY);
        return;
    }
    *function = (ptx_function){.is_entry = is_entry, .frame_alignment = 16};
    parser->function = function;
    parser->labels.count = parser->formals.count = 0;
    memset(parser->recent, 0, sizeof parser->recent);
    PTX_APPEND(parser, &function->values, (ptx_value){.kind = PTX_NUMBER, .width = 8});
    PTX_APPEND(parser, &parser->module->locations, (ptx_location){.starts_function = true});

    hri_ptx_open_scope(parser);
    if (!is_entry) read_formals(parser, true);
    const uint32_t index = declare_function(parser, linkage);
    read_formals(parser, false);
    read_tuning(parser);
    if (!hri_ptx_accept(&parser->lexer, ';') && hri_ptx_expect(&parser->lexer, '{').kind == '{') {
        translate_body(parser);
        if (hri_ptx_define(parser, index, linkage)) {
            ptx_symbol *symbol = &parser->module->symbols.items[index];
            ptx_function *replaced = symbol->function;
            symbol->function = function;
            symbol->alias = 0;
            function = replaced;
        }
    }
    while (parser->depth)
        hri_ptx_close_scope(parser);
    parser->function = NULL;
    hri_ptx_free_function(function);
}
