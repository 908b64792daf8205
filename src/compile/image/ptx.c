#include "compile/image/ptx.h"

#include <stdlib.h>

#include "compile/image/code.h"

static uint64_t product(uint64_t a, uint64_t b) {
    return __builtin_mul_overflow(a, b, &a) || a > UINT32_MAX ? UINT32_MAX : a;
}

void hri_item_read_variable(hri_lexer *token, hri_item *variable) {
    variable->size = 1;
    variable->alignment = 0;
    while (hri_lex_accept(token, ".") && token->kind != HRI_TOKEN_END) {
        const hri_lexer word = *token;
        hri_lex_next(token);
        hri_lex_skip_parentheses(token);
        if (token->kind == HRI_TOKEN_NUMBER) {
            variable->alignment = product(strtoull(token->text, NULL, 0), 1);
            hri_lex_next(token);
        } else if (word.length > 1 && hri_is_digit(word.text[1])) {
            const uint64_t number = strtoull(word.text + 1, NULL, 10);
            variable->size = product(variable->size, word.text[0] == 'v' ? number : number / 8);
        }
    }
    if (!variable->alignment) variable->alignment = variable->size ? variable->size : 1;
    variable->name = *token;
    if (token->kind == HRI_TOKEN_WORD) hri_lex_next(token);
    while (hri_lex_accept(token, "[")) {
        variable->size = product(variable->size, strtoull(token->text, NULL, 0));
        if (token->kind == HRI_TOKEN_NUMBER) hri_lex_next(token);
        hri_lex_accept(token, "]");
    }
}

uint64_t hri_item_append(uint64_t size, const hri_item *variable) {
    return (size + variable->alignment - 1) / variable->alignment * variable->alignment +
           variable->size;
}

static void read_function(hri_lexer *token, hri_item *item) {
    hri_lex_skip_parentheses(token);
    item->name = *token;
    hri_lex_next(token);
    if (!hri_lex_accept(token, "(")) return;
    while (token->kind != HRI_TOKEN_END && !hri_lex_accept(token, ")")) {
        hri_item parameter;
        if (hri_lex_accept(token, "param")) {
            hri_item_read_variable(token, &parameter);
            item->size = hri_item_append(item->size, &parameter);
        } else {
            hri_lex_next(token);
        }
    }
}

static void read_to_end(hri_lexer *token, hri_item *item) {
    const bool is_function = item->kind <= HRI_ITEM_FUNCTION;
    item->end = token->text;
    for (size_t depth = 0; token->kind != HRI_TOKEN_END;) {
        const char mark = token->text[0];
        if (!item->body && mark == (is_function ? '{' : '=')) item->body = token->text;
        item->end = token->text + token->length;
        hri_lex_next(token);
        depth += (size_t)((mark == '{') - (depth && mark == '}'));
        if (!depth && (mark == ';' || (mark == '}' && is_function))) return;
    }
}

bool hri_item_next(hri_item *item) {
    static const char *const kinds[] = {"entry", "func", "global", "const", "shared"};
    hri_lexer *token = &item->token;
    *item = (hri_item){.token = *token};
    for (size_t depth = 0; token->kind != HRI_TOKEN_END;) {
        const char *mark = token->text;
        hri_lex_next(token);
        depth += (size_t)((*mark == '{') - (depth && *mark == '}'));
        if (*mark != '.' || depth) continue;
        if (!item->start) item->start = mark;
        item->is_extern |= hri_lex_is(token, "extern");
        item->is_visible |= hri_lex_is(token, "visible");
        if (hri_lex_is_among(token, "extern visible weak common")) continue;
        for (size_t kind = 0; kind < HRI_COUNT(kinds); kind++) {
            if (!hri_lex_accept(token, kinds[kind])) continue;
            item->kind = (hri_item_kind)kind;
            (kind <= HRI_ITEM_FUNCTION ? read_function : hri_item_read_variable)(token, item);
            read_to_end(token, item);
            if (item->name.kind == HRI_TOKEN_WORD) return true;
            break;
        }
        *item = (hri_item){.token = *token};
    }
    return false;
}

bool hri_item_next_name(const hri_item *item, hri_lexer *name) {
    for (hri_lex_next(name); name->text < item->end; hri_lex_next(name))
        if (name->kind == HRI_TOKEN_WORD && !strchr(".%:", name->text[-1]) &&
            name->text[name->length] != '.')
            return true;
    return false;
}

/* `defined` maps each name to whether some unit defines it. */
static hr_status list_item(const hri_item *item, hri_map *defined, hri_listing *listing) {
    const hri_lexer *name = &item->name;
    if (item->kind == HRI_ITEM_SHARED) return HR_OK;
    if (!item->is_extern || !hri_map_find(defined, name->text, name->length))
        HRI_TRY(hri_map_set(defined, name->text, name->length, !item->is_extern));
    if (item->is_extern || item->kind == HRI_ITEM_FUNCTION) return HR_OK;
    return hri_listing_add(listing, name->text, name->length,
                           item->kind == HRI_ITEM_KERNEL ? HRI_KERNEL : HRI_VARIABLE);
}

hr_status hri_ptx_list(const char *text, hri_listing *listing) {
    hri_map defined = {0};
    hr_status status = HR_OK;
    for (hri_item item = {.token = hri_lex(text)}; status == HR_OK && hri_item_next(&item);)
        status = list_item(&item, &defined, listing);
    for (size_t i = 0; i < defined.capacity && status == HR_OK; i++) {
        const hri_map_entry *entry = &defined.entries[i];
        if (entry->key && !entry->value)
            status = hri_listing_add(listing, entry->key, entry->key_size, HRI_UNDEFINED);
    }
    hri_map_free(&defined);
    listing->facts->is_listed = true;
    return status;
}
