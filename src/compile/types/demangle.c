/* The part of the Itanium C++ ABI's mangling that names of kernels, variables and complete types
 * use. Dependent expressions are not understood. Every step gives NULL when it fails. */
#include "compile/lexer.h"
#include "compile/types/type.h"

typedef struct reader {
    hri_type_pool *pool;
    const char *at;
    hri_type *substitutions;
    const hri_type *instance; /* whose arguments T_, T0_ and so on refer to */
    unsigned depth;
} reader;

static const struct {
    const char *code, *name;
} builtins[] = {
    {"v", "void"},
    {"b", "bool"},
    {"c", "char"},
    {"a", "signed char"},
    {"h", "unsigned char"},
    {"s", "short"},
    {"t", "unsigned short"},
    {"i", "int"},
    {"j", "unsigned int"},
    {"l", "long"},
    {"m", "unsigned long"},
    {"x", "long long"},
    {"y", "unsigned long long"},
    {"n", "__int128"},
    {"o", "unsigned __int128"},
    {"f", "float"},
    {"d", "double"},
    {"e", "long double"},
    {"g", "__float128"},
    {"w", "wchar_t"},
    {"z", "..."},
    {"Du", "char8_t"},
    {"Ds", "char16_t"},
    {"Di", "char32_t"},
    {"Dh", "__fp16"},
    {"DF16_", "_Float16"},
    {"DF16b", "__bf16"},
    {"Dn", "decltype(nullptr)"},
};

static const struct {
    const char *code, *text;
    hri_type_kind kind;
} wrappers[] = {
    {"r", "__restrict__", HRI_TYPE_QUALIFIED},
    {"V", "volatile", HRI_TYPE_QUALIFIED},
    {"K", "const", HRI_TYPE_QUALIFIED},
    {"P", "*", HRI_TYPE_POINTER},
    {"R", "&", HRI_TYPE_POINTER},
    {"O", "&&", HRI_TYPE_POINTER},
};

static const hri_type *read_type(reader *r);
static const hri_type *read_argument(reader *r);
static hri_entity read_entity(reader *r);

static bool accept(reader *r, const char *code) {
    if (!hri_starts_with(r->at, code)) return false;
    r->at += strlen(code);
    return true;
}

static void skip_digits(reader *r) {
    while (hri_is_digit(*r->at))
        r->at++;
}

static const hri_type *deeper(reader *r, const hri_type *(*step)(reader *)) {
    if (r->depth >= HRI_MAX_TYPE_DEPTH) return NULL;
    r->depth++;
    const hri_type *type = step(r);
    r->depth--;
    return type;
}

static const hri_type *remember(reader *r, const hri_type *type) {
    return hri_type_append(r->pool, r->substitutions, type) ? type : NULL;
}

/* Reads items up to an 'E'. */
static hri_type *read_list(reader *r, hri_type *list, const hri_type *(*read_item)(reader *)) {
    while (list && !accept(r, "E"))
        if (!hri_type_append(r->pool, list, read_item(r))) return NULL;
    return list;
}

static hri_type *new_pack(reader *r) {
    return hri_type_new(r->pool, HRI_TYPE_PACK, "", 0, NULL);
}

static hri_type *drop_lone_void(hri_type *list) {
    if (list && list->count == 1 && hri_type_is(list->items[0], "void")) list->count = 0;
    return list;
}

/* "_" is the first item, "0_" the second, and so on. */
static const hri_type *read_reference(reader *r, const hri_type *list, size_t base) {
    if (!list) return NULL;
    size_t index = 0;
    const bool is_first = *r->at == '_';
    for (; !accept(r, "_"); r->at++) {
        const char c = *r->at;
        if ((!hri_is_digit(c) && (c < 'A' || c > 'Z')) || index > list->count) return NULL;
        index = index * base + (size_t)(hri_is_digit(c) ? c - '0' : c - 'A' + 10);
    }
    index += !is_first;
    return index < list->count ? list->items[index] : NULL;
}

static const hri_type *read_identifier(reader *r, const hri_type *scope) {
    enum { LONGEST = 1 << 20 };
    size_t length = 0;
    for (; hri_is_digit(*r->at) && length < LONGEST; r->at++)
        length = length * 10 + (size_t)(*r->at - '0');
    if (!length || strnlen(r->at, length) < length) return NULL;
    r->at += length;
    return hri_type_new(r->pool, HRI_TYPE_NAME, r->at - length, length, scope);
}

static const hri_type *read_unqualified(reader *r, const hri_type *scope) {
    const char *stand_in = NULL;
    accept(r, "L");
    if (accept(r, "cl")) {
        stand_in = "operator()";
    } else if (accept(r, "Ut")) {
        stand_in = "(unnamed)";
    } else if (accept(r, "Ul")) {
        if (!read_list(r, new_pack(r), read_type)) return NULL;
        stand_in = "(lambda)";
    }
    if (stand_in && stand_in[0] == '(') {
        skip_digits(r);
        if (!accept(r, "_")) return NULL;
    }
    const hri_type *name =
        stand_in ? hri_type_new(r->pool, HRI_TYPE_NAME, stand_in, strlen(stand_in), scope)
                 : read_identifier(r, scope);
    while (name && accept(r, "B"))
        if (!read_identifier(r, NULL)) return NULL;
    return name;
}

static const hri_type *read_instance(reader *r, const hri_type *template) {
    return read_list(r, hri_type_wrap(r->pool, HRI_TYPE_INSTANCE, "", template), read_argument);
}

static const hri_type *read_nested(reader *r) {
    const hri_type *name = NULL;
    r->at += strspn(r->at, "rVKRO");
    for (unsigned parts = 0; !accept(r, "E"); parts++) {
        bool is_new = true;
        if (accept(r, "S")) {
            is_new = false;
            name = accept(r, "t") ? hri_type_name(r->pool, "std")
                                  : read_reference(r, r->substitutions, 36);
        } else if (accept(r, "T")) {
            name = read_reference(r, r->instance, 10);
        } else {
            name = accept(r, "I") ? read_instance(r, name) : read_unqualified(r, name);
        }
        if (is_new && *r->at != 'E') name = remember(r, name);
        if (!name || parts > HRI_MAX_TYPE_DEPTH) return NULL;
    }
    return name;
}

static const hri_type *read_name(reader *r) {
    if (accept(r, "N")) return read_nested(r);
    if (accept(r, "Z")) {
        const hri_type *function = read_entity(r).name;
        const hri_type *local = function && accept(r, "E") ? deeper(r, read_name) : NULL;
        if (r->at[0] == '_' && hri_is_digit(r->at[1])) r->at += 2;
        if (!local || local->kind != HRI_TYPE_NAME || local->inner) return local;
        return hri_type_new(r->pool, HRI_TYPE_NAME, local->text, local->length, function);
    }
    const hri_type *name =
        read_unqualified(r, accept(r, "St") ? hri_type_name(r->pool, "std") : NULL);
    return name && accept(r, "I") ? read_instance(r, remember(r, name)) : name;
}

/* A run of qualifiers makes one substitution, not one each. */
static const hri_type *read_qualified(reader *r) {
    for (size_t i = 0; wrappers[i].kind == HRI_TYPE_QUALIFIED; i++)
        if (accept(r, wrappers[i].code))
            return hri_type_wrap(r->pool, HRI_TYPE_QUALIFIED, wrappers[i].text,
                                 deeper(r, read_qualified));
    return read_type(r);
}

/* "4_f": the extent of an array or a vector, and its element. */
static const hri_type *read_array(reader *r) {
    const char *extent = r->at;
    skip_digits(r);
    const size_t length = (size_t)(r->at - extent);
    const hri_type *element = accept(r, "_") ? read_type(r) : NULL;
    return element ? hri_type_new(r->pool, HRI_TYPE_ARRAY, extent, length, element) : NULL;
}

static const hri_type *read_compound(reader *r) {
    for (size_t i = 0; i < HRI_COUNT(wrappers); i++) {
        if (*r->at != wrappers[i].code[0]) continue;
        if (wrappers[i].kind == HRI_TYPE_QUALIFIED) return read_qualified(r);
        r->at++;
        return hri_type_wrap(r->pool, HRI_TYPE_POINTER, wrappers[i].text, read_type(r));
    }
    if (accept(r, "F") || accept(r, "DoF")) {
        accept(r, "Y");
        hri_type *function = hri_type_wrap(r->pool, HRI_TYPE_FUNCTION, "", read_type(r));
        return drop_lone_void(read_list(r, function, read_type));
    }
    if (accept(r, "A")) return read_array(r);
    if (accept(r, "Dv")) return read_array(r) ? hri_type_name(r->pool, "(vector)") : NULL;
    if (accept(r, "C")) return read_type(r) ? hri_type_name(r->pool, "_Complex") : NULL;
    if (accept(r, "M")) {
        const hri_type *owner = read_type(r);
        return owner && read_type(r) ? hri_type_wrap(r->pool, HRI_TYPE_NAME, "*", owner) : NULL;
    }
    if (accept(r, "Dp")) {
        const hri_type *pack = read_type(r);
        return pack && pack->kind == HRI_TYPE_PACK ? pack : NULL;
    }
    if (accept(r, "T")) {
        const hri_type *argument = read_reference(r, r->instance, 10);
        return accept(r, "I") ? read_instance(r, remember(r, argument)) : argument;
    }
    accept(r, "u");
    return read_name(r);
}

static const hri_type *read_type(reader *r) {
    for (size_t i = 0; i < HRI_COUNT(builtins); i++)
        if (*r->at == builtins[i].code[0] && accept(r, builtins[i].code))
            return hri_type_name(r->pool, builtins[i].name);
    if (r->at[0] == 'S' && r->at[1] != 't') {
        r->at++;
        const hri_type *known = read_reference(r, r->substitutions, 36);
        return accept(r, "I") ? remember(r, read_instance(r, known)) : known;
    }
    return remember(r, deeper(r, read_compound));
}

static const hri_type *read_literal(reader *r) {
    if (accept(r, "_Z")) {
        const hri_type *name = read_entity(r).name;
        return accept(r, "E") ? name : NULL;
    }
    const hri_type *type = read_type(r);
    const char *value = r->at;
    r->at += strspn(value, "n0123456789abcdef");
    const size_t length = (size_t)(r->at - value);
    if (!type || !accept(r, "E")) return NULL;
    return hri_type_new(r->pool, HRI_TYPE_LITERAL, value, length, type);
}

static const hri_type *read_any_argument(reader *r) {
    if (accept(r, "L")) return read_literal(r);
    if (accept(r, "J")) return read_list(r, new_pack(r), read_argument);
    if (accept(r, "Tn")) return accept(r, "Da") || read_type(r) ? read_argument(r) : NULL;
    if (accept(r, "X")) {
        const bool is_address = accept(r, "ad");
        const hri_type *value = *r->at == 'L' || *r->at == 'T' ? read_argument(r) : NULL;
        if (!accept(r, "E")) return NULL;
        return is_address ? hri_type_wrap(r->pool, HRI_TYPE_ADDRESS, "", value) : value;
    }
    return read_type(r);
}

static const hri_type *read_argument(reader *r) {
    return deeper(r, read_any_argument);
}

static bool is_at_end(const reader *r) {
    return !*r->at || *r->at == 'E';
}

static const hri_type *read_parameters(reader *r) {
    enum { MOST_PARAMETERS = 1 << 15 };
    hri_type *parameters = new_pack(r);
    while (parameters && !is_at_end(r)) {
        const hri_type *type = read_type(r);
        if (!type || parameters->count > MOST_PARAMETERS) return NULL;
        const bool is_pack = type->kind == HRI_TYPE_PACK;
        for (size_t i = 0; i < (is_pack ? type->count : 1); i++)
            if (!hri_type_append(r->pool, parameters, is_pack ? type->items[i] : type)) return NULL;
    }
    return drop_lone_void(parameters);
}

static hri_entity read_entity(reader *r) {
    hri_entity entity = {.name = deeper(r, read_name)};
    if (!entity.name || is_at_end(r)) return entity;
    const hri_type *outer = r->instance;
    const bool is_template = entity.name->kind == HRI_TYPE_INSTANCE;
    if (is_template) r->instance = entity.name;
    /* Only a template's name spells its result. */
    if (!is_template || read_type(r)) entity.parameters = read_parameters(r);
    r->instance = outer;
    return entity;
}

hri_entity hri_demangle(hri_type_pool *pool, const char *lowered_name) {
    reader r = {.pool = pool, .at = lowered_name};
    /* NVIDIA's relocatable code puts "__nv_static_N_", then N characters and '_', before a name. */
    if (accept(&r, "__nv_static_")) r.at = strstr(r.at, "__Z") ? strstr(r.at, "__Z") + 1 : "";
    if (!accept(&r, "_Z")) return (hri_entity){0};
    r.substitutions = new_pack(&r);
    return read_entity(&r);
}
