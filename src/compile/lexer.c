#include "compile/lexer.h"

static bool is_word_part(char c) {
    return hri_is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
           c == '$' || (unsigned char)c >= 0x80;
}

/* The length of a backslash that joins two lines, or 0. */
static size_t splice_length(const char *at) {
    if (at[0] != '\\') return 0;
    if (at[1] == '\n') return 2;
    return at[1] == '\r' && at[2] == '\n' ? 3 : 0;
}

static const char *skip_space(const char *at, bool *starts_line) {
    for (;;) {
        if (*at == ' ' || (*at >= '\t' && *at <= '\r')) {
            if (*at == '\n' || *at == '\r') *starts_line = true;
            at++;
        } else if (splice_length(at)) {
            at += splice_length(at);
        } else if (at[0] == '/' && at[1] == '/') {
            while (*at && *at != '\n' && *at != '\r')
                at += splice_length(at) ? splice_length(at) : 1;
        } else if (at[0] == '/' && at[1] == '*') {
            at += 2;
            while (*at && !(at[0] == '*' && at[1] == '/'))
                at++;
            if (*at) at += 2;
        } else {
            return at;
        }
    }
}

/* An open quote ends with its line, as an apostrophe under `#if 0` must. */
static const char *skip_quoted(const char *at) {
    const char quote = *at++;
    while (*at && *at != quote && *at != '\n') {
        if (splice_length(at))
            at += splice_length(at);
        else
            at += at[0] == '\\' && at[1] ? 2 : 1;
    }
    return *at == quote ? at + 1 : at;
}

static const char *skip_raw_string(const char *quote) {
    enum { LONGEST_DELIMITER = 16 };
    size_t length = 0;
    while (length < LONGEST_DELIMITER && quote[1 + length] && quote[1 + length] != '(')
        length++;
    if (quote[1 + length] != '(') return skip_quoted(quote);
    const char *at = quote + 1 + length;
    for (; *at; at++)
        if (*at == ')' && strncmp(at + 1, quote + 1, length) == 0 && at[1 + length] == '"')
            return at + length + 2;
    return at;
}

static bool is_raw_prefix(const hri_lexer *word) {
    static const char *const prefixes[] = {"R", "LR", "uR", "UR", "u8R"};
    for (size_t i = 0; i < HRI_COUNT(prefixes); i++)
        if (hri_lex_is(word, prefixes[i])) return true;
    return false;
}

void hri_lex_next(hri_lexer *lexer) {
    lexer->starts_line = false;
    const char *at = skip_space(lexer->text + lexer->length, &lexer->starts_line);
    lexer->text = at;
    if (!*at) {
        lexer->kind = HRI_TOKEN_END;
        lexer->starts_line = true;
    } else if (hri_is_digit(*at)) {
        lexer->kind = HRI_TOKEN_NUMBER;
        while (is_word_part(*at) || *at == '.' || (*at == '\'' && is_word_part(at[1])))
            at++;
    } else if (is_word_part(*at)) {
        lexer->kind = HRI_TOKEN_WORD;
        while (is_word_part(*at))
            at++;
        lexer->length = (size_t)(at - lexer->text);
        if (*at == '"' && is_raw_prefix(lexer)) {
            lexer->kind = HRI_TOKEN_QUOTED;
            at = skip_raw_string(at);
        }
    } else if (*at == '"' || *at == '\'') {
        lexer->kind = HRI_TOKEN_QUOTED;
        at = skip_quoted(at);
    } else {
        lexer->kind = HRI_TOKEN_MARK;
        at += at[0] == ':' && at[1] == ':' ? 2 : 1;
    }
    lexer->length = (size_t)(at - lexer->text);
}

hri_lexer hri_lex(const char *text) {
    hri_lexer lexer = {.text = text};
    hri_lex_next(&lexer);
    lexer.starts_line = true;
    return lexer;
}

bool hri_lex_accept(hri_lexer *lexer, const char *token) {
    if (!hri_lex_is(lexer, token)) return false;
    hri_lex_next(lexer);
    return true;
}

void hri_lex_skip_parentheses(hri_lexer *lexer) {
    if (!hri_lex_accept(lexer, "(")) return;
    for (size_t depth = 1; depth && lexer->kind != HRI_TOKEN_END; hri_lex_next(lexer)) {
        if (hri_lex_is(lexer, "(")) depth++;
        if (hri_lex_is(lexer, ")")) depth--;
    }
}

bool hri_lex_is_among(const hri_lexer *lexer, const char *words) {
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (length == lexer->length && memcmp(words, lexer->text, length) == 0) return true;
    }
    return false;
}
