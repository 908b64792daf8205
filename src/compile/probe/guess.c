#include "compile/lexer.h"
#include "compile/probe/probe.h"

enum { DEEPEST_NAMESPACE = 64, LONGEST_SCOPE = 4096 };

typedef struct scanner {
    hri_lexer token;
    hri_strings *guesses;
    hri_text scope;                        /* "outer::inner::" */
    size_t outer_sizes[DEEPEST_NAMESPACE]; /* of `scope`, outside each open brace */
    size_t depth;
    size_t body_depth; /* of braces inside a function or a class */
} scanner;

/* Moves past directives, if the cursor is on one. */
static void skip_directives(scanner *s) {
    while (s->token.starts_line && hri_lex_is(&s->token, "#")) {
        do {
            hri_lex_next(&s->token);
        } while (!s->token.starts_line);
    }
}

static void advance(scanner *s) {
    hri_lex_next(&s->token);
    skip_directives(s);
}

static bool ends_declaration(const hri_lexer *token) {
    return token->kind == HRI_TOKEN_END ||
           (token->kind == HRI_TOKEN_MARK && strchr("{};", token->text[0]));
}

static bool is_attribute(const hri_lexer *word) {
    return hri_lex_is(word, "noexcept") || (word->length > 4 && hri_starts_with(word->text, "__") &&
                                            hri_starts_with(word->text + word->length - 2, "__"));
}

/* From __global__ to the end of the declaration. The name is the last one before a parenthesis. */
static void read_kernel(scanner *s, bool is_template) {
    const char *start = NULL, *name = NULL, *name_end = NULL;
    hri_lexer previous = s->token;
    for (advance(s); !ends_declaration(&s->token);) {
        if (s->token.kind == HRI_TOKEN_WORD && !hri_lex_is(&previous, "::")) start = s->token.text;
        const hri_lexer current = s->token;
        if (hri_lex_is(&current, "(")) {
            if (!is_attribute(&previous)) {
                name = previous.kind == HRI_TOKEN_WORD ? start : NULL;
                name_end = previous.text + previous.length;
            }
            hri_lex_skip_parentheses(&s->token);
            skip_directives(s);
        } else {
            advance(s);
        }
        previous = current;
    }
    if (name && !is_template && !s->body_depth && s->scope.size <= LONGEST_SCOPE &&
        hri_lex_is(&s->token, "{")) {
        hri_text text = {.status = s->scope.status};
        hri_text_append(&text, s->scope.data, s->scope.size);
        hri_text_append(&text, name, (size_t)(name_end - name));
        hri_strings_take(s->guesses, &text);
    }
}

static void cut_scope(scanner *s, size_t size) {
    s->scope.size = size;
    hri_text_append(&s->scope, "", 0);
}

/* From `namespace`, or the string of `extern "C"`, to the brace if there is one. */
static void open_scope(scanner *s) {
    const size_t outer_size = s->scope.size;
    const bool is_namespace = s->token.kind == HRI_TOKEN_WORD;
    for (advance(s); is_namespace && !ends_declaration(&s->token); advance(s))
        if (s->token.kind == HRI_TOKEN_WORD && !hri_lex_is(&s->token, "inline"))
            hri_text_format(&s->scope, "%.*s::", (int)s->token.length, s->token.text);
    if (hri_lex_is(&s->token, "{") && s->depth < DEEPEST_NAMESPACE) {
        s->outer_sizes[s->depth++] = outer_size;
        advance(s);
    } else {
        cut_scope(s, outer_size);
    }
}

static void close_brace(scanner *s) {
    if (s->body_depth)
        s->body_depth--;
    else if (s->depth)
        cut_scope(s, s->outer_sizes[--s->depth]);
}

void hri_guess_kernels(const char *source, hri_strings *guesses) {
    scanner s = {.token = hri_lex(source), .guesses = guesses};
    bool is_template = false;
    for (skip_directives(&s); s.token.kind != HRI_TOKEN_END;) {
        if (hri_lex_is(&s.token, "__global__")) {
            read_kernel(&s, is_template);
        } else if (!s.body_depth &&
                   (hri_lex_is(&s.token, "namespace") || s.token.kind == HRI_TOKEN_QUOTED)) {
            open_scope(&s);
        } else {
            if (hri_lex_is(&s.token, "template")) is_template = true;
            if (ends_declaration(&s.token)) is_template = false;
            if (hri_lex_is(&s.token, "{")) s.body_depth++;
            if (hri_lex_is(&s.token, "}")) close_brace(&s);
            advance(&s);
        }
    }
    hri_text_free(&s.scope);
}
