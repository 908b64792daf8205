/* A signature from the parameter list that a user wrote. */
#include "compile/lexer.h"
#include "compile/types/parameter.h"

static const struct {
    const char *alias, *name;
} aliases[] = {
    {"int8_t", "signed char"},
    {"uint8_t", "unsigned char"},
    {"int16_t", "short"},
    {"uint16_t", "unsigned short"},
    {"int32_t", "int"},
    {"uint32_t", "unsigned int"},
    {"uint", "unsigned int"},
    {"int64_t", "long"},
    {"uint64_t", "unsigned long"},
    {"size_t", "unsigned long"},
    {"ssize_t", "long"},
    {"ptrdiff_t", "long"},
    {"intptr_t", "long"},
    {"uintptr_t", "unsigned long"},
    {"__int128_t", "__int128"},
    {"__uint128_t", "unsigned __int128"},
    {"half", "__half"},
    {"half2", "__half2"},
    {"nv_bfloat16", "__nv_bfloat16"},
    {"nv_bfloat162", "__nv_bfloat162"},
    {"cuComplex", "float2"},
    {"cuFloatComplex", "float2"},
    {"cuDoubleComplex", "double2"},
    {"cudaTextureObject_t", "unsigned long long"},
    {"cudaSurfaceObject_t", "unsigned long long"},
    {"cudaGraphConditionalHandle", "unsigned long long"},
};

typedef struct parser {
    hri_type_pool pool;
    hri_lexer token;
    unsigned depth;
    bool is_volatile;    /* that has been read, and is yet to qualify a type */
    hri_type *names;     /* a pack, with one for each parameter */
    const char *unknown; /* where an unknown type starts, if that was the fault */
} parser;

static const hri_type *read_type(parser *p);

static bool accept(parser *p, const char *token) {
    return hri_lex_accept(&p->token, token);
}

/* Returns whether one of them was const. */
static bool read_qualifiers(parser *p) {
    static const char *const ignored[] = {"restrict", "__restrict", "__restrict__",
                                          "__grid_constant__"};
    bool is_const = false;
    for (const char *before = NULL; before != p->token.text;) {
        before = p->token.text;
        is_const |= accept(p, "const");
        p->is_volatile |= accept(p, "volatile");
        for (size_t i = 0; i < HRI_COUNT(ignored); i++)
            accept(p, ignored[i]);
    }
    return is_const;
}

static const hri_type *qualify(parser *p, const hri_type *type, bool is_const) {
    is_const |= read_qualifiers(p);
    if (p->is_volatile) type = hri_type_wrap(&p->pool, HRI_TYPE_QUALIFIED, "volatile", type);
    p->is_volatile = false;
    return is_const ? hri_type_wrap(&p->pool, HRI_TYPE_QUALIFIED, "const", type) : type;
}

/* The words of an integer type come in any order. Gives NULL if they make none. */
static const char *read_integer(parser *p, bool *is_const) {
    enum { UNSIGNED, SIGNED, INT, CHAR, SHORT, INT128, LONG, WORDS };
    static const char *const words[WORDS] = {"unsigned", "signed",   "int", "char",
                                             "short",    "__int128", "long"};
    size_t seen[WORDS] = {0};
    const char *before;
    do {
        before = p->token.text;
        for (size_t i = 0; i < WORDS; i++)
            seen[i] += accept(p, words[i]);
        *is_const |= read_qualifiers(p);
    } while (before != p->token.text);
    const bool is_unsigned = seen[UNSIGNED];
    if (seen[UNSIGNED] + seen[SIGNED] > 1 || seen[INT] + seen[CHAR] + seen[INT128] > 1 ||
        seen[CHAR] + seen[SHORT] + seen[INT128] + (seen[LONG] + 1) / 2 > 1 ||
        hri_lex_is(&p->token, "double") || hri_lex_is(&p->token, "float"))
        return NULL;
    if (seen[CHAR] && seen[SIGNED]) return "signed char";
    if (seen[CHAR]) return is_unsigned ? "unsigned char" : "char";
    if (seen[SHORT]) return is_unsigned ? "unsigned short" : "short";
    if (seen[INT128]) return is_unsigned ? "unsigned __int128" : "__int128";
    if (seen[LONG] == 2) return is_unsigned ? "unsigned long long" : "long long";
    if (seen[LONG]) return is_unsigned ? "unsigned long" : "long";
    if (is_unsigned) return "unsigned int";
    return seen[INT] || seen[SIGNED] ? "int" : NULL;
}

/* A node whose text is the current token, which must be of the given kind. */
static const hri_type *read_token(parser *p, hri_token_kind wanted, hri_type_kind kind,
                                  const hri_type *inner) {
    if (p->token.kind != wanted) return NULL;
    const hri_type *type = hri_type_new(&p->pool, kind, p->token.text, p->token.length, inner);
    hri_lex_next(&p->token);
    return type;
}

static const hri_type *read_arguments(parser *p, const hri_type *template) {
    hri_type *instance = hri_type_wrap(&p->pool, HRI_TYPE_INSTANCE, "", template);
    do {
        const hri_type *argument =
            p->token.kind == HRI_TOKEN_NUMBER
                ? read_token(p, HRI_TOKEN_NUMBER, HRI_TYPE_LITERAL, hri_type_name(&p->pool, "int"))
                : read_type(p);
        if (!hri_type_append(&p->pool, instance, argument)) return NULL;
    } while (accept(p, ","));
    return accept(p, ">") ? instance : NULL;
}

static const hri_type *read_name(parser *p) {
    const hri_type *name = NULL;
    accept(p, "::");
    do {
        name = read_token(p, HRI_TOKEN_WORD, HRI_TYPE_NAME, name);
    } while (name && accept(p, "::"));
    if (!name || accept(p, "<")) return read_arguments(p, name);
    const bool may_be_alias = !name->inner || hri_type_has_text(name->inner, "std");
    for (size_t i = 0; i < HRI_COUNT(aliases) && may_be_alias; i++)
        if (hri_type_has_text(name, aliases[i].alias))
            return hri_type_name(&p->pool, aliases[i].name);
    return name;
}

static bool is_known(const hri_type *type) {
    hri_span_layout layout;
    uint32_t size;
    return hri_type_dtype(type).lanes || hri_type_is(type, "void") ||
           hri_span_recognise(type, &(hri_parameter_facts){0}, &layout, &size);
}

static const hri_type *read_base_type(parser *p) {
    bool is_const = read_qualifiers(p);
    const char *start = p->token.text;
    const char *integer = read_integer(p, &is_const);
    if (integer) return qualify(p, hri_type_name(&p->pool, integer), is_const);
    if (p->token.text != start) return NULL;
    const bool is_struct = accept(p, "struct");
    const hri_type *type = read_name(p);
    if (type && !is_struct && !is_known(type)) {
        p->unknown = start;
        return NULL;
    }
    return qualify(p, type, is_const);
}

static const hri_type *read_type(parser *p) {
    if (p->depth >= HRI_MAX_TYPE_DEPTH) return NULL;
    p->depth++;
    const hri_type *type = read_base_type(p);
    p->depth--;
    while (type && accept(p, "*"))
        type = qualify(p, hri_type_wrap(&p->pool, HRI_TYPE_POINTER, "*", type), false);
    return type;
}

static const hri_type *read_parameter(parser *p) {
    const hri_type *type = read_type(p);
    if (!type) return NULL;
    const hri_type *name = p->token.kind == HRI_TOKEN_WORD
                               ? read_token(p, HRI_TOKEN_WORD, HRI_TYPE_NAME, NULL)
                               : hri_type_name(&p->pool, "");
    if (!hri_type_append(&p->pool, p->names, name)) return NULL;
    if (!accept(p, "[")) return hri_type_is(hri_type_unqualified(type, NULL), "void") ? NULL : type;
    if (p->token.kind == HRI_TOKEN_NUMBER) hri_lex_next(&p->token);
    return accept(p, "]") ? hri_type_wrap(&p->pool, HRI_TYPE_POINTER, "*", type) : NULL;
}

/* Steps over `__global__ void name(` and the like, and says whether there was a parenthesis. */
static bool skip_head(parser *p) {
    hri_lexer ahead = p->token;
    for (; ahead.kind != HRI_TOKEN_END; hri_lex_next(&ahead)) {
        if (hri_lex_accept(&ahead, "__launch_bounds__")) hri_lex_skip_parentheses(&ahead);
        if (!hri_lex_accept(&ahead, "(")) continue;
        if (hri_lex_is(&ahead, "*")) return false; /* a function pointer, which is refused */
        p->token = ahead;
        return true;
    }
    return false;
}

static const hri_type *read_parameters(parser *p) {
    const bool has_parentheses = skip_head(p);
    const char *close = has_parentheses ? ")" : "";
    hri_type *list = hri_type_new(&p->pool, HRI_TYPE_PACK, "", 0, NULL);
    p->names = hri_type_new(&p->pool, HRI_TYPE_PACK, "", 0, NULL);
    hri_lexer ahead = p->token;
    hri_lex_accept(&ahead, "void");
    if (hri_lex_is(&ahead, close)) {
        p->token = ahead;
    } else {
        do {
            if (!hri_type_append(&p->pool, list, read_parameter(p))) return NULL;
        } while (accept(p, ","));
    }
    if (!accept(p, close)) return NULL;
    accept(p, ";");
    return p->token.kind == HRI_TOKEN_END ? list : NULL;
}

static hr_status explain(const parser *p) {
    if (p->unknown)
        return hri_fail(HR_ERROR_INVALID,
                        "the signature has an unknown type at `%.40s`; write a typedef or an enum "
                        "as the type behind it, and a struct as `struct name`",
                        p->unknown);
    return hri_fail(HR_ERROR_INVALID,
                    "cannot read the signature at `%.40s`; write it like `float a, const float *x`",
                    p->token.kind == HRI_TOKEN_END ? "(its end)" : p->token.text);
}

hr_status hri_signature_parse(const char *declaration, hri_signature **signature) {
    parser p = {.token = hri_lex(declaration)};
    const hri_type *types = read_parameters(&p);
    hri_signature *made = NULL;
    hr_status status = p.pool.status;
    if (status == HR_OK) status = types ? hri_signature_new(types->count, &made) : explain(&p);
    for (size_t i = 0; made && i < made->count && status == HR_OK; i++) {
        hri_parameter *parameter = &made->parameters[i];
        const hri_type *name = p.names->items[i];
        status = hri_parameter_describe(types->items[i], &(hri_parameter_facts){0}, parameter);
        if (status == HR_OK) status = hri_parameter_set_name(parameter, name->text, name->length);
    }
    hri_type_pool_free(&p.pool);
    if (status == HR_OK)
        *signature = made;
    else
        hri_release(made);
    return status;
}
