/* Names, in nested scopes. */
#include "backend/cpu/ptx/parse/emit.h"

void hri_ptx_open_scope(ptx_parser *parser) {
    if (parser->depth == PTX_MAX_NESTING)
        hri_ptx_malformed(&parser->lexer, "braces are nested over %d deep", PTX_MAX_NESTING);
    else
        parser->scopes[++parser->depth] = (ptx_scope){.first_use = parser->uses.count};
}

static const ptx_term *find(const ptx_parser *parser, const hri_map *map, ptx_name name) {
    const uintptr_t *binding = hri_map_find(map, name.text, (size_t)name.size);
    return binding ? &parser->bindings.items[*binding] : NULL;
}

/* A label may be used before it is defined, so uses are settled as the scopes close. */
void hri_ptx_close_scope(ptx_parser *parser) {
    ptx_scope *scope = &parser->scopes[parser->depth];
    size_t kept = scope->first_use;
    for (size_t i = kept; i < parser->uses.count; i++) {
        const ptx_label_use use = parser->uses.items[i];
        const ptx_term *term = find(parser, &scope->names, use.name);
        if (term && term->kind == TERM_LABEL)
            parser->labels.items[use.label] = term->index;
        else
            parser->uses.items[kept++] = use;
    }
    parser->uses.count = kept;
    hri_map_free(&scope->names);
    hri_map_free(&scope->families);
    if (parser->depth) parser->depth--;
}

static void bind_in(ptx_parser *parser, hri_map *map, ptx_name name, ptx_term term) {
    PTX_APPEND(parser, &parser->bindings, term);
    if (ptx_is_well(parser))
        hri_ptx_check(&parser->lexer,
                      hri_map_set(map, name.text, (size_t)name.size, parser->bindings.count - 1));
}

void hri_ptx_bind(ptx_parser *parser, ptx_name name, ptx_term term) {
    ptx_scope *scope = &parser->scopes[parser->depth];
    hri_map *map = term.kind == TERM_FAMILY ? &scope->families : &scope->names;
    if (find(parser, map, name) && !ptx_is(name, "_"))
        hri_ptx_malformed(&parser->lexer, "`%.*s` is declared twice", PTX_SHOW(name));
    bind_in(parser, map, name, term);
}

/* The family, such as %r<9>, that `name` belongs to. */
static const ptx_term *find_family(const ptx_parser *parser, const ptx_scope *scope,
                                   ptx_name name) {
    uint64_t number = 0;
    for (uint64_t scale = 1; name.size > 1 && scale < UINT32_MAX; scale *= 10) {
        const char digit = name.text[--name.size];
        if (digit < '0' || digit > '9') break;
        number += (uint64_t)(digit - '0') * scale;
        const ptx_term *family = find(parser, &scope->families, name);
        if (family && number < family->size) return family;
    }
    return NULL;
}

ptx_term hri_ptx_look_up(ptx_parser *parser, ptx_name name) {
    for (unsigned depth = parser->depth + 1; depth-- > 0;) {
        ptx_scope *scope = &parser->scopes[depth];
        const ptx_term *found = find(parser, &scope->names, name);
        if (found) return *found;
        const ptx_term *family = find_family(parser, scope, name);
        if (family) {
            ptx_term member = hri_ptx_new_register(parser, family->index);
            member.is_predicate = family->is_predicate;
            bind_in(parser, &scope->names, name, member);
            return member;
        }
    }
    return (ptx_term){.kind = TERM_UNKNOWN};
}

uint32_t hri_ptx_new_label(ptx_parser *parser) {
    PTX_APPEND(parser, &parser->labels, 0);
    return ptx_is_well(parser) ? (uint32_t)parser->labels.count - 1 : 0;
}

uint32_t hri_ptx_named_label(ptx_parser *parser, ptx_name name) {
    const uint32_t label = hri_ptx_new_label(parser);
    if (ptx_is_well(parser)) PTX_APPEND(parser, &parser->uses, (ptx_label_use){name, label});
    return label;
}
