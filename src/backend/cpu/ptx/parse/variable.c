/* Types, symbols, and variables with their initial values. */
#include "backend/cpu/ptx/parse/parser.h"

#define MAX_VARIABLE_BYTES (UINT64_C(1) << 36)

static const struct {
    const char *name;
    ptx_type type;
} types[] = {
    {"b32", {TYPE_BITS, 32, false}},       {"b64", {TYPE_BITS, 64, false}},
    {"u32", {TYPE_UNSIGNED, 32, false}},   {"u64", {TYPE_UNSIGNED, 64, false}},
    {"s32", {TYPE_SIGNED, 32, false}},     {"s64", {TYPE_SIGNED, 64, false}},
    {"f32", {TYPE_FLOAT, 32, false}},      {"f64", {TYPE_FLOAT, 64, false}},
    {"b16", {TYPE_BITS, 16, false}},       {"b8", {TYPE_BITS, 8, false}},
    {"u16", {TYPE_UNSIGNED, 16, false}},   {"u8", {TYPE_UNSIGNED, 8, false}},
    {"s16", {TYPE_SIGNED, 16, false}},     {"s8", {TYPE_SIGNED, 8, false}},
    {"f16", {TYPE_FLOAT, 16, false}},      {"f16x2", {TYPE_FLOAT, 32, true}},
    {"bf16", {TYPE_BFLOAT, 16, false}},    {"bf16x2", {TYPE_BFLOAT, 32, true}},
    {"pred", {TYPE_PREDICATE, 32, false}},
};

bool hri_ptx_type_named(ptx_name name, ptx_type *type) {
    for (size_t i = 0; i < HRI_COUNT(types); i++) {
        if (!ptx_is(name, types[i].name)) continue;
        *type = types[i].type;
        return true;
    }
    return false;
}

static uint64_t read_alignment(ptx_lexer *lexer) {
    const uint64_t alignment = hri_ptx_expect_integer(lexer, PTX_MAX_ALIGNMENT, "an alignment");
    if (!alignment || (alignment & (alignment - 1)))
        hri_ptx_malformed(lexer, "an alignment must be a power of two");
    return alignment;
}

/* Reads what comes between a declaration's space and its name. */
ptx_declaration hri_ptx_read_element(ptx_parser *parser) {
    ptx_lexer *lexer = &parser->lexer;
    ptx_declaration element = {0};
    uint64_t lanes = 1;
    bool is_pointer = false;
    while (lexer->token.kind == TOKEN_DOTTED) {
        const ptx_name name = hri_ptx_advance(lexer).name;
        if (ptx_is(name, "align")) {
            const uint64_t alignment = read_alignment(lexer);
            if (!is_pointer) element.alignment = alignment;
        } else if (ptx_is(name, "attribute")) {
            hri_ptx_skip_past(lexer, ')');
        } else if (hri_ptx_word_index(name, "ptr global shared local const") >= 0) {
            is_pointer = true;
        } else if (hri_ptx_word_index(name, "v2 v4") >= 0) {
            lanes = (uint64_t)(name.text[1] - '0');
        } else if (hri_ptx_word_index(name, "texref samplerref surfref b128") >= 0) {
            /* Every instruction that could use one of these is refused. */
            element.type = (ptx_type){.family = TYPE_BITS, .bits = name.text[0] == 'b' ? 128 : 64};
        } else if (!hri_ptx_type_named(name, &element.type)) {
            hri_ptx_malformed(lexer, "`.%.*s` is not a type", PTX_SHOW(name));
        }
    }
    if (!element.type.bits) hri_ptx_malformed(lexer, "a declaration has no type");
    element.size = element.type.bits ? lanes * element.type.bits / 8 : 1;
    if (!element.alignment) element.alignment = element.size;
    return element;
}

/* Reads a name, and the extents after it. */
ptx_declaration hri_ptx_read_declarator(ptx_parser *parser, ptx_declaration element) {
    ptx_lexer *lexer = &parser->lexer;
    element.name = hri_ptx_expect(lexer, TOKEN_WORD).name;
    while (hri_ptx_accept(lexer, '[')) {
        if (lexer->token.kind == ']')
            element.is_unsized = true;
        else
            element.size *= hri_ptx_expect_integer(
                lexer, MAX_VARIABLE_BYTES / (element.size ? element.size : 1), "an array's length");
        hri_ptx_expect(lexer, ']');
    }
    return element;
}

uint32_t hri_ptx_declare(ptx_parser *parser, ptx_name name, ptx_space space, ptx_linkage linkage) {
    hri_ptx_module *module = parser->module;
    const size_t size = (size_t)name.size;
    const ptx_term known = parser->depth ? (ptx_term){0} : hri_ptx_look_up(parser, name);
    const uintptr_t *exported =
        linkage == LINK_PRIVATE ? NULL : hri_map_find(&module->exported, name.text, size);
    uint32_t symbol = known.kind == TERM_SYMBOL ? known.index : exported ? (uint32_t)*exported : 0;
    if (!symbol) {
        symbol = (uint32_t)module->symbols.count;
        PTX_APPEND(parser, &module->symbols, (ptx_symbol){.name = name, .space = space});
        if (!ptx_is_well(parser)) return 0;
        if (linkage != LINK_PRIVATE)
            hri_ptx_check(&parser->lexer, hri_map_set(&module->exported, name.text, size, symbol));
    }
    if (module->symbols.items[symbol].space != space)
        hri_ptx_malformed(&parser->lexer, "`%.*s` is declared as two kinds of thing",
                          PTX_SHOW(name));
    if (known.kind != TERM_SYMBOL)
        hri_ptx_bind(parser, name, (ptx_term){.kind = TERM_SYMBOL, .index = symbol});
    return ptx_is_well(parser) ? symbol : 0;
}

/* Whether a new definition is the one to keep. The caller frees any that it replaces. */
bool hri_ptx_define(ptx_parser *parser, uint32_t symbol, ptx_linkage linkage) {
    ptx_symbol *old = &parser->module->symbols.items[symbol];
    if (!ptx_is_well(parser) || (old->is_defined && linkage == LINK_WEAK)) return false;
    if (old->is_defined && !old->is_weak)
        return hri_ptx_check(&parser->lexer, hri_fail(HR_ERROR_COMPILE, "`%.*s` is defined twice",
                                                      PTX_SHOW(old->name)));
    old->is_defined = true;
    old->is_weak = linkage == LINK_WEAK;
    return true;
}

/* Reads `name`, or `generic(name)`, with any offset. */
static void read_address(ptx_parser *parser, ptx_relocation *relocation) {
    ptx_lexer *lexer = &parser->lexer;
    ptx_name name = hri_ptx_expect(lexer, TOKEN_WORD).name;
    if (ptx_is(name, "generic") && hri_ptx_accept(lexer, '(')) {
        name = hri_ptx_expect(lexer, TOKEN_WORD).name;
        hri_ptx_expect(lexer, ')');
    }
    const ptx_term term = hri_ptx_look_up(parser, name);
    relocation->symbol = term.kind == TERM_SYMBOL ? term.index : 0;
    ptx_symbol *target = &parser->module->symbols.items[relocation->symbol];
    if (!relocation->symbol || target->space == PTX_SHARED)
        hri_ptx_malformed(lexer, "`%.*s` has no fixed address", PTX_SHOW(name));
    target->is_used = target->is_address_taken = true;
    if (lexer->token.kind == '+' || lexer->token.kind == '-')
        relocation->addend = hri_ptx_read_constant(lexer).bits;
}

/* Returns the bits of one element. An address is left for later, as 0. */
static uint64_t read_initial_element(ptx_parser *parser, ptx_type type, ptx_relocation relocation) {
    ptx_lexer *lexer = &parser->lexer;
    if (lexer->token.kind == TOKEN_WORD) {
        read_address(parser, &relocation);
    } else {
        const ptx_token number = hri_ptx_read_constant(lexer);
        if (!hri_ptx_accept(lexer, '('))
            return type.family == TYPE_FLOAT && type.bits >= 32 && !type.is_pair
                       ? hri_ptx_float_bits(number, type.bits)
                       : number.bits;
        /* A mask, such as 0xff00(name), picks one byte of an address. */
        relocation.shift = (uint8_t)__builtin_ctzll(number.bits | UINT64_C(1) << 63);
        read_address(parser, &relocation);
        hri_ptx_expect(lexer, ')');
    }
    if (relocation.variable) PTX_APPEND(parser, &parser->relocations, relocation);
    return 0;
}

typedef HRI_VECTOR(char) byte_vector;

/* `variable` is 0 for a definition that is not kept. */
static void read_initial_value(ptx_parser *parser, ptx_type type, uint32_t variable,
                               byte_vector *bytes) {
    ptx_lexer *lexer = &parser->lexer;
    const uint8_t size = type.bits / 8;
    if (size > 8) hri_ptx_malformed(lexer, "a .b128 variable cannot have an initial value");
    size_t depth = 0;
    do {
        while (hri_ptx_accept(lexer, '{'))
            depth++;
        if (lexer->token.kind != '}') {
            const uint64_t bits = read_initial_element(
                parser, type,
                (ptx_relocation){.variable = variable, .offset = bytes->count, .size = size});
            if (!hri_ptx_check(lexer, HRI_RESERVE(bytes, bytes->count + size + 1))) return;
            memcpy(bytes->items + bytes->count, &bits, size);
            bytes->count += size;
        }
        while (depth && hri_ptx_accept(lexer, '}'))
            depth--;
    } while (depth && hri_ptx_expect(lexer, ',').kind == ',');
}

/* The slack after a variable keeps a small overrun from landing in the next one. */
static void give_memory(ptx_parser *parser, ptx_symbol *symbol, const byte_vector *initial) {
    free(symbol->allocation);
    symbol->memory = NULL;
    const size_t alignment = symbol->alignment > 256 ? symbol->alignment : 256;
    symbol->allocation = hri_alloc(symbol->size + alignment, 1);
    if (!symbol->allocation) {
        hri_ptx_check(&parser->lexer, HR_ERROR_OUT_OF_MEMORY);
        return;
    }
    symbol->memory = symbol->allocation + (-(uintptr_t)symbol->allocation & (alignment - 1));
    if (initial->count) memcpy(symbol->memory, initial->items, initial->count);
}

/* Drops the addresses in a weak definition that has been replaced. */
static void forget_relocations(ptx_parser *parser, uint32_t variable) {
    for (size_t i = 0; i < parser->relocations.count; i++)
        if (parser->relocations.items[i].variable == variable)
            parser->relocations.items[i].size = 0;
}

static void read_variable(ptx_parser *parser, ptx_declaration element, ptx_space space,
                          ptx_linkage linkage) {
    ptx_declaration declared = hri_ptx_read_declarator(parser, element);
    const uint32_t index = hri_ptx_declare(parser, declared.name, space, linkage);
    if (!index) return;
    ptx_symbol *symbol = &parser->module->symbols.items[index];
    if (declared.alignment > symbol->alignment) symbol->alignment = (uint32_t)declared.alignment;
    if (linkage == LINK_EXTERN) {
        symbol->is_dynamic = space == PTX_SHARED && !symbol->is_defined;
        return;
    }
    const bool is_kept = hri_ptx_define(parser, index, linkage);
    if (is_kept && symbol->memory) forget_relocations(parser, index);
    byte_vector initial = {0};
    if (space != PTX_SHARED && hri_ptx_accept(&parser->lexer, '='))
        read_initial_value(parser, declared.type, is_kept ? index : 0, &initial);
    if (declared.is_unsized) declared.size = initial.count;
    if (initial.count > declared.size)
        hri_ptx_malformed(&parser->lexer, "`%.*s` has too many initial values",
                          PTX_SHOW(declared.name));
    if (is_kept && ptx_is_well(parser)) {
        symbol->size = declared.size;
        symbol->is_dynamic = false;
        if (space != PTX_SHARED) give_memory(parser, symbol, &initial);
    }
    free(initial.items);
}

/* Reads a declaration of global, constant or shared variables, if one comes next. */
bool hri_ptx_read_variables(ptx_parser *parser, ptx_linkage linkage) {
    static const ptx_space spaces[] = {PTX_GLOBAL, PTX_CONSTANT, PTX_SHARED, PTX_GLOBAL};
    ptx_lexer *lexer = &parser->lexer;
    const int which = hri_ptx_word_index(lexer->token.name, "global const shared tex");
    if (which < 0 || !hri_ptx_accept(lexer, TOKEN_DOTTED)) return false;
    const ptx_declaration element = hri_ptx_read_element(parser);
    do
        read_variable(parser, element, spaces[which], linkage);
    while (hri_ptx_accept(lexer, ','));
    hri_ptx_expect(lexer, ';');
    return true;
}
