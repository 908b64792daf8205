/* The symbols of PTX, which may be several units one after another. */
#include "compile/image/code.h"
#include "compile/lexer.h"

/* Steps over `.align 4 .b8`, `.attribute(.managed)` or a function's `(.param .b32 result)`. */
static void skip_to_name(hri_lexer *token) {
    while (token->kind != HRI_TOKEN_WORD && token->kind != HRI_TOKEN_END) {
        if (hri_lex_is(token, "(")) {
            hri_lex_skip_parentheses(token);
        } else {
            hri_lex_accept(token, ".");
            hri_lex_next(token);
        }
    }
}

/* `defined` maps each name to whether some unit defines it. */
static hr_status read_declaration(hri_lexer *token, hri_map *defined, hri_listing *listing) {
    const bool is_extern = hri_lex_accept(token, "extern") && hri_lex_accept(token, ".");
    const bool is_kernel = hri_lex_is(token, "entry"), is_function = hri_lex_is(token, "func");
    if (!is_kernel && !is_function && !hri_lex_is(token, "global") && !hri_lex_is(token, "const"))
        return HR_OK;
    hri_lex_next(token);
    skip_to_name(token);
    if (token->kind != HRI_TOKEN_WORD) return HR_OK;
    if (!is_extern || !hri_map_find(defined, token->text, token->length))
        HRI_TRY(hri_map_set(defined, token->text, token->length, !is_extern));
    if (is_extern || is_function) return HR_OK;
    return hri_listing_add(listing, token->text, token->length,
                           is_kernel ? HRI_KERNEL : HRI_VARIABLE);
}

hr_status hri_ptx_list(const char *text, hri_listing *listing) {
    hri_map defined = {0};
    hr_status status = HR_OK;
    size_t depth = 0;
    for (hri_lexer token = hri_lex(text); token.kind != HRI_TOKEN_END && status == HR_OK;) {
        const char mark = token.text[0];
        hri_lex_next(&token);
        if (mark == '{' || mark == '(') depth++;
        if ((mark == '}' || mark == ')') && depth) depth--;
        if (mark == '.' && !depth) status = read_declaration(&token, &defined, listing);
    }
    for (size_t i = 0; i < defined.capacity && status == HR_OK; i++) {
        const hri_map_entry *entry = &defined.entries[i];
        if (entry->key && !entry->value)
            status = hri_listing_add(listing, entry->key, entry->key_size, HRI_UNDEFINED);
    }
    hri_map_free(&defined);
    listing->facts->is_listed = true;
    return status;
}
