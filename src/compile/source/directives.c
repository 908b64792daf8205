#include "compile/source/directives.h"

bool hri_directive_read_file(hri_directive *found) {
    found->is_quoted = found->token.text[0] == '"';
    if (!found->is_quoted && found->token.text[0] != '<') return false;
    found->name = found->token.text + 1;
    found->length = 0;
    while (found->length < PATH_MAX &&
           !strchr(found->is_quoted ? "\"\n" : ">\n", found->name[found->length]))
        found->length++;
    return found->name[found->length] != '\n';
}

static bool give(hri_directive *found, hri_directive_kind kind) {
    found->kind = kind;
    return true;
}

/* From the word after the '#'. */
static bool read_directive(hri_directive *found) {
    const hri_lexer word = found->token, tested = found->tested;
    hri_lexer *token = &found->token;
    found->tested = (hri_lexer){0};
    if (word.starts_line) return false;
    hri_lex_next(token);
    if (word.text[word.length] == '\\') return give(found, HRI_UNREADABLE);
    if (hri_lex_is_among(&word, "include include_next import embed"))
        return give(found, hri_directive_read_file(found) ? HRI_INCLUDE : HRI_UNREADABLE);
    if (hri_lex_is(&word, "ifndef") || (hri_lex_is(&word, "if") && hri_lex_accept(token, "!") &&
                                        hri_lex_accept(token, "defined"))) {
        hri_lex_accept(token, "(");
        found->tested = *token;
    }
    if (!hri_lex_is_among(&word, "define undef") || token->starts_line) return false;
    const bool is_default = tested.text && hri_lex_same(&tested, token);
    found->name = token->text;
    found->length = token->length;
    hri_lex_next(token);
    return give(found, is_default ? HRI_DEFAULT : HRI_REDEFINE);
}

bool hri_directive_next(hri_directive *found) {
    hri_lexer *token = &found->token;
    while (token->kind != HRI_TOKEN_END) {
        const hri_lexer first = *token;
        hri_lex_next(token);
        if (first.starts_line && first.text[0] == '#' && read_directive(found)) return true;
        if (first.starts_line && hri_starts_with(first.text, "%:"))
            return give(found, HRI_UNREADABLE);
        if (first.text[0] != '_') continue;
        if (hri_starts_with(first.text, "__has_include") && hri_lex_accept(token, "("))
            return give(found, hri_directive_read_file(found) ? HRI_INCLUDE_TEST : HRI_UNREADABLE);
        if (hri_lex_is_among(&first, "__DATE__ __TIME__ __TIMESTAMP__"))
            return give(found, HRI_CLOCK);
    }
    return false;
}
