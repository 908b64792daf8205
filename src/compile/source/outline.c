#include "compile/source/outline.h"

enum { DEEPEST_NAMESPACE = 64, LONGEST_SCOPE = 4096 };

#define TYPE_WORDS "void bool char short int long signed unsigned float double auto __int128 size_t"
#define QUALIFIERS                                                                               \
    "const volatile constexpr static inline struct class union enum typename register restrict " \
    "__restrict __restrict__ __grid_constant__"

typedef struct scanner {
    hri_lexer token;
    hri_outline *outline;
    hri_text scope;                        /* "outer::inner::" */
    size_t outer_sizes[DEEPEST_NAMESPACE]; /* of `scope`, outside each open brace */
    size_t depth;
    const char *template, *template_end; /* of the declaration that is being read, or NULL */
} scanner;

static void destroy(void *self) {
    hri_outline *outline = self;
    free(outline->kernels.items);
    free(outline->variables.items);
    hri_map_free(&outline->by_bare_name);
    hri_strings_free(&outline->pool);
    free(outline);
}

hr_status hri_outline_new(hri_outline **outline) {
    *outline = HRI_NEW(hri_outline);
    if (!*outline) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(*outline, destroy);
    return HR_OK;
}

/* Moves past directives, if the cursor is on one. */
static void skip_directives(scanner *s) {
    while (s->token.starts_line && hri_lex_is(&s->token, "#")) {
        do {
            hri_lex_next(&s->token);
            if (!s->token.starts_line && hri_lex_is(&s->token, "__global__"))
                s->outline->has_hidden_kernels = true;
        } while (!s->token.starts_line);
    }
}

static void advance(scanner *s) {
    hri_lex_next(&s->token);
    skip_directives(s);
}

static bool is_mark(const hri_lexer *token, const char *marks) {
    return token->kind == HRI_TOKEN_MARK && token->length == 1 && strchr(marks, token->text[0]);
}

static bool ends_declaration(const hri_lexer *token) {
    return token->kind == HRI_TOKEN_END || is_mark(token, "{};");
}

/* Steps over a bracket and all that it holds, and gives the place of the closing one. No list of a
 * template holds a semicolon, so one ends what only looked like such a list. */
static const char *skip_brackets(scanner *s) {
    const bool is_angle = s->token.text[0] == '<';
    const char *last = s->token.text;
    size_t depth = !is_angle, angles = is_angle;
    for (advance(s); (depth || angles) && s->token.kind != HRI_TOKEN_END; advance(s)) {
        last = s->token.text;
        if (is_angle && !depth && is_mark(&s->token, ";}")) break;
        if (is_mark(&s->token, "([{")) depth++;
        if (is_mark(&s->token, ")]}") && depth) depth--;
        if (is_angle && !depth)
            angles += (size_t)(is_mark(&s->token, "<") - is_mark(&s->token, ">"));
        /* A kernel inside brackets is a macro's argument, or follows an #if that unbalanced them.
         */
        s->outline->has_hidden_kernels |= hri_lex_is(&s->token, "__global__");
    }
    return last;
}

static bool is_attribute(const hri_lexer *word) {
    return hri_lex_is_among(word, "noexcept alignas decltype") ||
           (word->length > 4 && hri_starts_with(word->text, "__") &&
            hri_starts_with(word->text + word->length - 2, "__"));
}

static const char *keep(scanner *s, const char *scope, const char *start, const char *end) {
    hri_text text = {.status = s->scope.status};
    hri_text_add(&text, scope);
    hri_text_append(&text, start, (size_t)(end - start));
    return hri_strings_take(&s->outline->pool, &text);
}

/* What has been seen of one declaration. */
typedef struct declaration {
    const char *start; /* of the qualified name that `word` ends */
    hri_lexer word;    /* the last that could be the name */
    const char *name_start, *parameters, *parameters_end;
    hri_lexer name; /* before the last parenthesis */
    bool is_kernel, is_device, is_constant, is_const, is_no_definition, has_unknown_word;
} declaration;

static hr_status add_kernel(scanner *s, const declaration *d) {
    hri_outline *outline = s->outline;
    const char *name_end = d->name.text + d->name.length;
    hri_outlined_kernel kernel = {
        .name = keep(s, hri_text_string(&s->scope), d->name_start, name_end),
        .parameters = keep(s, "", d->parameters, d->parameters_end),
        .template = s->template ? keep(s, "", s->template, s->template_end) : NULL};
    if (!kernel.name) return outline->pool.status;
    const char *bare = kernel.name + strlen(kernel.name) - d->name.length;
    const uintptr_t *earlier = hri_map_find(&outline->by_bare_name, bare, d->name.length);
    if (earlier) kernel.earlier = *earlier;
    HRI_TRY(outline->pool.status);
    HRI_TRY(HRI_PUSH(&outline->kernels, kernel));
    return hri_map_set(&outline->by_bare_name, bare, d->name.length, outline->kernels.count);
}

/* At the mark that follows a variable's name. */
static hr_status add_variable(scanner *s, declaration *d) {
    const bool is_table = d->is_const && !d->has_unknown_word && is_mark(&s->token, "[");
    const hri_lexer word = d->word;
    d->word.length = 0;
    if (!word.length || d->parameters || d->is_no_definition || s->template ||
        !(d->is_device || d->is_constant || is_table))
        return HR_OK;
    const hri_outlined_variable variable = {
        keep(s, hri_text_string(&s->scope), d->start, word.text + word.length),
        d->is_constant ? HRI_CONSTANT_VARIABLE
        : d->is_device ? HRI_DEVICE_VARIABLE
                       : HRI_HOST_TABLE,
        d->is_const};
    return variable.name ? HRI_PUSH(&s->outline->variables, variable) : s->outline->pool.status;
}

static void read_word(scanner *s, declaration *d, const hri_lexer *previous) {
    const hri_lexer *word = &s->token;
    d->is_kernel |= hri_lex_is(word, "__global__");
    d->is_device |= hri_lex_is_among(word, "__device__ __managed__");
    d->is_constant |= hri_lex_is(word, "__constant__");
    d->is_const |= hri_lex_is_among(word, "const constexpr");
    d->is_no_definition |= hri_lex_is_among(word, "extern typedef using operator __shared__");
    if (is_attribute(word)) return;
    d->has_unknown_word |= d->word.length && !hri_lex_is_among(&d->word, TYPE_WORDS " " QUALIFIERS);
    if (!hri_lex_is(previous, "::")) d->start = word->text;
    d->word = *word;
}

/* Up to the semicolon, or past the braces of a body. A function's name is the last one before a
 * parenthesis. */
static hr_status read_declaration(scanner *s) {
    declaration d = {0};
    const char *start = s->token.text;
    for (hri_lexer previous = {.text = ""}, current; !ends_declaration(&s->token);
         previous = current) {
        current = s->token;
        if (hri_lex_is_among(&current, "namespace template") && previous.length) return HR_OK;
        if (current.kind == HRI_TOKEN_WORD) read_word(s, &d, &previous);
        if (is_mark(&current, "[=,") && current.text[1] != '[') HRI_TRY(add_variable(s, &d));
        if (is_mark(&current, "=")) {
            while (!is_mark(&s->token, ",;}") && s->token.kind != HRI_TOKEN_END)
                is_mark(&s->token, "([{") ? (void)skip_brackets(s) : advance(s);
        } else if (is_mark(&current, "(") && !is_attribute(&previous) && d.word.length) {
            d.name = d.word;
            d.name_start = d.start;
            d.parameters = current.text + 1;
            d.parameters_end = skip_brackets(s);
        } else if (is_mark(&current, "([") || (is_mark(&current, "<") && !d.is_no_definition)) {
            skip_brackets(s);
        } else {
            advance(s);
        }
    }
    HRI_TRY(add_variable(s, &d));
    if (!is_mark(&s->token, "{")) return HR_OK;
    if (d.is_kernel && (!d.parameters || memchr(start, '#', (size_t)(s->token.text - start))))
        s->outline->has_hidden_kernels = true;
    if (d.is_kernel && d.parameters && s->scope.size <= LONGEST_SCOPE) HRI_TRY(add_kernel(s, &d));
    skip_brackets(s);
    return HR_OK;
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

static hr_status read_next(scanner *s) {
    hri_lexer next = s->token;
    hri_lex_next(&next);
    if (hri_lex_is(&s->token, "extern") && next.kind == HRI_TOKEN_QUOTED) advance(s);
    if (hri_lex_is(&s->token, "namespace") || s->token.kind == HRI_TOKEN_QUOTED) {
        open_scope(s);
    } else if (hri_lex_is(&s->token, "template") && is_mark(&next, "<")) {
        s->token = next;
        s->template = next.text + 1;
        s->template_end = skip_brackets(s);
        if (s->template_end < s->template) s->template_end = s->template;
        return HR_OK;
    } else if (is_mark(&s->token, ";}")) {
        if (is_mark(&s->token, "}") && s->depth) cut_scope(s, s->outer_sizes[--s->depth]);
        advance(s);
    } else {
        HRI_TRY(read_declaration(s));
    }
    s->template = NULL;
    return s->scope.status;
}

hr_status hri_outline_read(hri_outline *outline, const char *text) {
    scanner s = {.token = hri_lex(text), .outline = outline};
    hr_status status = HR_OK;
    for (skip_directives(&s); s.token.kind != HRI_TOKEN_END && status == HR_OK;)
        status = read_next(&s);
    hri_text_free(&s.scope);
    return status;
}

const hri_outlined_kernel *hri_outline_next(const hri_outline *outline, const char *bare_name,
                                            size_t length, const hri_outlined_kernel *after) {
    const uintptr_t *last = after ? NULL : hri_map_find(&outline->by_bare_name, bare_name, length);
    const size_t number = after ? after->earlier : last ? *last : 0;
    return number ? &outline->kernels.items[number - 1] : NULL;
}

/* A name is a word that follows a type, outside all brackets but those of `(*name)`. */
bool hri_declarator_next(hri_declarator *item) {
    hri_lexer token = hri_lex(item->rest), previous = {.text = ""};
    *item = (hri_declarator){.first = token, .end = token.text, .rest = token.text};
    if (token.kind == HRI_TOKEN_END) return false;
    bool has_type = false;
    size_t depth = 0, angles = 0;
    for (; token.kind != HRI_TOKEN_END; previous = token, hri_lex_next(&token)) {
        const bool is_outside = !depth && !angles;
        if (is_outside && is_mark(&token, ",")) break;
        depth += (size_t)(is_mark(&token, "([{") - (depth && is_mark(&token, ")]}")));
        if (!depth) angles += (size_t)(is_mark(&token, "<") - (angles && is_mark(&token, ">")));
        if (is_outside && is_mark(&token, "=") && !item->default_value)
            item->default_value = token.text + 1;
        item->value_end = token.text + token.length;
        if (item->default_value) continue;
        item->end = item->value_end;
        item->is_pack |= is_outside && hri_starts_with(token.text, "...");
        const bool is_declarator = depth == 1 && !angles && token.text[token.length] == ')' &&
                                   !item->name.length && !hri_lex_is(&previous, "(");
        if (token.kind != HRI_TOKEN_WORD || !(is_outside || is_declarator)) continue;
        const bool is_kind = hri_lex_is_among(&token, "class typename") && !has_type;
        if (hri_lex_is_among(&token, QUALIFIERS) || is_attribute(&token)) {
            has_type |= is_kind || hri_lex_is(&token, "decltype");
            continue;
        }
        const bool is_name =
            has_type && !hri_lex_is_among(&token, TYPE_WORDS) && !hri_lex_is(&previous, "::");
        if (is_outside || is_name) item->name = is_name ? token : (hri_lexer){0};
        has_type = true;
    }
    item->rest = token.text + token.length;
    return !hri_lex_is(&item->first, "void") || item->first.text + 4 != item->end;
}
