/* The top level of PTX text, and the joining of its units. */
#include "backend/cpu/ptx/parse/emit.h"

enum { MAX_FILE_NUMBER = 1 << 16 };

/* The index, among the module's files, of the file whose number comes next. */
uint32_t hri_ptx_read_file_number(ptx_parser *parser) {
    const uint32_t index =
        parser->first_file +
        (uint32_t)hri_ptx_expect_integer(&parser->lexer, MAX_FILE_NUMBER, "a file's number");
    while (ptx_is_well(parser) && parser->module->files.count <= index)
        PTX_APPEND(parser, &parser->module->files, (ptx_name){0});
    return index;
}

/* Undoes a string's escapes, in the module's own copy of the text. */
static ptx_name unescape(ptx_parser *parser, ptx_name string) {
    char *text = parser->module->text + (string.text - parser->module->text);
    int size = 0;
    for (int i = 0; i < string.size; i++) {
        char c = text[i];
        if (c == '\\' && i + 3 < string.size && text[i + 1] >= '0' && text[i + 1] <= '3') {
            c = (char)((text[i + 1] & 7) << 6 | (text[i + 2] & 7) << 3 | (text[i + 3] & 7));
            i += 3;
        } else if (c == '\\' && i + 1 < string.size) {
            c = text[++i];
        }
        text[size++] = c;
    }
    return (ptx_name){text, size};
}

static void read_file(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    const uint32_t index = hri_ptx_read_file_number(parser);
    ptx_name path = hri_ptx_expect(lexer, TOKEN_STRING).name;
    if (lexer->token.kind == TOKEN_STRING) path = hri_ptx_advance(lexer).name;
    while (hri_ptx_accept(lexer, ','))
        hri_ptx_expect(lexer, TOKEN_INTEGER);
    if (path.size > 2 && strncmp(path.text, "./", 2) == 0)
        path = (ptx_name){path.text + 2, path.size - 2};
    if (ptx_is_well(parser)) parser->module->files.items[index] = unescape(parser, path);
}

static void read_alias(ptx_parser *parser) {
    uint32_t symbols[2];
    for (int i = 0; i < 2; i++) {
        const ptx_name name = hri_ptx_expect(&parser->lexer, TOKEN_WORD).name;
        symbols[i] = hri_ptx_declare(parser, name, PTX_CODE, LINK_PRIVATE);
        hri_ptx_expect(&parser->lexer, i ? ';' : ',');
    }
    ptx_symbol *all = parser->module->symbols.items;
    if (!all[symbols[1]].function)
        hri_ptx_malformed(&parser->lexer, "an alias must name a function that has been defined");
    if (hri_ptx_define(parser, symbols[0], LINK_WEAK)) all[symbols[0]].alias = symbols[1];
}

static void read_definition(ptx_parser *parser) {
    static const ptx_linkage linkages[] = {LINK_EXTERN, LINK_VISIBLE, LINK_WEAK, LINK_WEAK};
    ptx_lexer *lexer = &parser->lexer;
    const int which = hri_ptx_word_index(lexer->token.name, "extern visible weak common");
    const ptx_linkage linkage =
        which >= 0 && hri_ptx_accept(lexer, TOKEN_DOTTED) ? linkages[which] : LINK_PRIVATE;
    const bool is_entry = hri_ptx_accept_dotted(lexer, "entry");
    if (is_entry || hri_ptx_accept_dotted(lexer, "func"))
        hri_ptx_read_function(parser, linkage, is_entry);
    else if (!hri_ptx_read_variables(parser, linkage))
        hri_ptx_malformed(lexer, "expected a declaration, not `%.*s`", PTX_SHOW(lexer->token.name));
}

static void read_item(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    if (hri_ptx_accept_dotted(lexer, "version")) {
        hri_ptx_expect(lexer, TOKEN_DOUBLE);
        hri_ptx_close_scope(parser);
        parser->first_file = (uint32_t)parser->module->files.count;
    } else if (hri_ptx_accept_dotted(lexer, "target")) {
        do {
            const ptx_name name = hri_ptx_expect(lexer, TOKEN_WORD).name;
            if (name.size > 3 && name.text[2] == '_')
                parser->arch = (unsigned)strtoul(name.text + 3, NULL, 10);
        } while (hri_ptx_accept(lexer, ','));
    } else if (hri_ptx_accept_dotted(lexer, "address_size")) {
        if (hri_ptx_expect(lexer, TOKEN_INTEGER).bits != 64)
            hri_ptx_malformed(lexer, "the CPU device needs `.address_size 64`");
    } else if (hri_ptx_accept_dotted(lexer, "file")) {
        read_file(parser);
    } else if (hri_ptx_accept_dotted(lexer, "section")) {
        hri_ptx_skip_past(lexer, '}');
    } else if (hri_ptx_accept_dotted(lexer, "pragma")) {
        hri_ptx_skip_past(lexer, ';');
    } else if (hri_ptx_accept_dotted(lexer, "alias")) {
        read_alias(parser);
    } else {
        read_definition(parser);
    }
}

static hr_status check_defined(const hri_ptx_module *module) {
    for (size_t i = 1; i < module->symbols.count; i++) {
        const ptx_symbol *symbol = &module->symbols.items[i];
        if (symbol->is_used && !symbol->is_defined && !symbol->is_dynamic)
            return hri_fail(HR_ERROR_COMPILE,
                            "`%.*s` is used but never defined: link the code that defines it",
                            PTX_SHOW(symbol->name));
    }
    return HR_OK;
}

static void relocate(const ptx_parser *parser) {
    const ptx_symbol *symbols = parser->module->symbols.items;
    for (size_t i = 0; i < parser->relocations.count; i++) {
        const ptx_relocation *relocation = &parser->relocations.items[i];
        if (!relocation->size) continue;
        const ptx_symbol *target = &symbols[relocation->symbol];
        const uint64_t address = target->space == PTX_CODE
                                     ? PTX_FUNCTION_WINDOW + relocation->symbol
                                     : (uintptr_t)target->memory;
        const uint64_t bits = (address + relocation->addend) >> relocation->shift;
        memcpy(symbols[relocation->variable].memory + relocation->offset, &bits, relocation->size);
    }
}

static hr_status check_author(const char *text, size_t size) {
    static const char mark[] = "// Generated by NVIDIA NVVM Compiler";
    if (!memmem(text, size, mark, sizeof mark - 1)) return HR_OK;
    return hri_fail(HR_ERROR_UNSUPPORTED,
                    "this PTX came from NVIDIA's compiler (nvcc or NVRTC), which NVIDIA licenses "
                    "for systems with its GPUs, so the CPU device does not run it: compile the "
                    "CUDA source for the CPU device, which uses clang, or load the PTX on a GPU");
}

static void read_units(ptx_parser *parser) {
    hri_ptx_module *module = parser->module;
    ptx_lexer *lexer = &parser->lexer;
    PTX_APPEND(parser, &module->symbols, (ptx_symbol){0});
    PTX_APPEND(parser, &module->files, (ptx_name){0});
    hri_ptx_check(lexer, hri_ptx_index_opcodes(&parser->opcodes));
    if (strncmp(lexer->cursor, "\xef\xbb\xbf", 3) == 0) lexer->cursor += 3;
    hri_ptx_advance(lexer);
    if (lexer->token.kind != TOKEN_DOTTED || !ptx_is(lexer->token.name, "version"))
        hri_ptx_malformed(lexer, "PTX starts with `.version`");
    while (lexer->token.kind != TOKEN_END)
        read_item(parser);
    if (ptx_is_well(parser) && hri_ptx_check(lexer, check_defined(module))) relocate(parser);
}

hr_status hri_ptx_parse(hri_ptx_module *module, size_t size) {
    const char *text = module->text;
    HRI_TRY(check_author(text, size));
    ptx_parser *parser = HRI_NEW(ptx_parser);
    if (!parser) return HR_ERROR_OUT_OF_MEMORY;
    parser->module = module;
    parser->lexer = (ptx_lexer){text, text, text + size, {.name = {text, 0}}, HR_OK};
    read_units(parser);

    const hr_status status = parser->lexer.status;
    hri_ptx_close_scope(parser);
    hri_map_free(&parser->opcodes);
    free(parser->relocations.items);
    free(parser->bindings.items);
    free(parser->statement.terms.items);
    free(parser->labels.items);
    free(parser->uses.items);
    free(parser->formals.items);
    free(parser);
    return status;
}
