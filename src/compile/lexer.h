/* Tokens of C++ and of PTX: enough to skip comments and literals, and to find names. */
#ifndef HRI_COMPILE_LEXER_H
#define HRI_COMPILE_LEXER_H

#include <string.h>

#include "base/status.h"

typedef enum hri_token_kind {
    HRI_TOKEN_END,
    HRI_TOKEN_WORD,
    HRI_TOKEN_NUMBER,
    HRI_TOKEN_QUOTED, /* a string or a character, with its quotes */
    HRI_TOKEN_MARK    /* "::", or any other one character */
} hri_token_kind;

/* A cursor that stands on one token. Copy it to look ahead. */
typedef struct hri_lexer {
    hri_token_kind kind;
    const char *text;
    size_t length;
    bool starts_line;
} hri_lexer;

/* Stands on the first token of a NUL-terminated text. */
hri_lexer hri_lex(const char *text);
void hri_lex_next(hri_lexer *lexer);

static inline bool hri_lex_is(const hri_lexer *lexer, const char *token) {
    return lexer->length == strlen(token) && memcmp(lexer->text, token, lexer->length) == 0;
}

/* Steps over the token if it is the one given. */
bool hri_lex_accept(hri_lexer *lexer, const char *token);

/* Steps over a parenthesis and all that it holds, if the cursor is on one. */
void hri_lex_skip_parentheses(hri_lexer *lexer);

static inline bool hri_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool hri_is_digit(char c) {
    return c >= '0' && c <= '9';
}

/* Whether the token is one of some words, which are set apart by spaces. */
bool hri_lex_is_among(const hri_lexer *lexer, const char *words);

static inline bool hri_lex_same(const hri_lexer *a, const hri_lexer *b) {
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

#endif
