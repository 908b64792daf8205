#include "compile/types/type.h"

#include "compile/lexer.h"

hri_type *hri_type_new(hri_type_pool *pool, hri_type_kind kind, const char *text, size_t length,
                       const hri_type *inner) {
    hri_type *type = HRI_NEW(hri_type);
    if (!type) {
        pool->status = HR_ERROR_OUT_OF_MEMORY;
        return NULL;
    }
    *type = (hri_type){
        .kind = kind, .text = text, .length = length, .inner = inner, .older = pool->newest};
    return pool->newest = type;
}

hri_type *hri_type_name(hri_type_pool *pool, const char *name) {
    return hri_type_new(pool, HRI_TYPE_NAME, name, strlen(name), NULL);
}

hri_type *hri_type_wrap(hri_type_pool *pool, hri_type_kind kind, const char *text,
                        const hri_type *inner) {
    return inner ? hri_type_new(pool, kind, text, strlen(text), inner) : NULL;
}

bool hri_type_append(hri_type_pool *pool, hri_type *list, const hri_type *item) {
    if (!list || !item) return false;
    const hr_status status = HRI_PUSH(list, item);
    if (status != HR_OK) pool->status = status;
    return status == HR_OK;
}

hr_status hri_type_pool_free(hri_type_pool *pool) {
    while (pool->newest) {
        hri_type *type = pool->newest;
        pool->newest = type->older;
        free(type->items);
        free(type);
    }
    return pool->status;
}

bool hri_type_has_text(const hri_type *type, const char *text) {
    return type->length == strlen(text) && memcmp(type->text, text, type->length) == 0;
}

static bool has_prefix(const hri_type *type, const char *prefix) {
    return type->length >= strlen(prefix) && memcmp(type->text, prefix, strlen(prefix)) == 0;
}

static bool is_transparent(const hri_type *scope) {
    static const char *const prefixes[] = {"_GLOBAL__N", "_INTERNAL_", "THRUST_",
                                           "CUB_",       "_V_",        "__version_bump"};
    if (scope->kind != HRI_TYPE_NAME) return false;
    for (size_t i = 0; i < HRI_COUNT(prefixes); i++)
        if (has_prefix(scope, prefixes[i])) return true;
    return scope->length == 3 && has_prefix(scope, "__") && hri_is_digit(scope->text[2]);
}

static const hri_type *scope_of(const hri_type *name) {
    const hri_type *scope = name->inner;
    while (scope && is_transparent(scope))
        scope = scope->inner;
    return scope;
}

bool hri_type_is(const hri_type *type, const char *qualified_name) {
    if (type->kind == HRI_TYPE_INSTANCE) type = type->inner;
    for (size_t left = strlen(qualified_name); type; type = scope_of(type), left -= 2) {
        if (type->kind != HRI_TYPE_NAME || type->length > left) return false;
        left -= type->length;
        if (memcmp(qualified_name + left, type->text, type->length) != 0) return false;
        if (left < 2) return left == 0 && !scope_of(type);
        if (qualified_name[left - 1] != ':') return false;
    }
    return false;
}

const hri_type *hri_type_root(const hri_type *name) {
    while (scope_of(name))
        name = scope_of(name);
    return name;
}

const hri_type *hri_type_unqualified(const hri_type *type, bool *is_const) {
    for (; type->kind == HRI_TYPE_QUALIFIED; type = type->inner)
        if (is_const && hri_type_has_text(type, "const")) *is_const = true;
    return type;
}

bool hri_type_number(const hri_type *literal, uint64_t *number) {
    if (literal->kind != HRI_TYPE_LITERAL || !literal->length) return false;
    uint64_t value = 0;
    for (size_t i = 0; i < literal->length; i++)
        if (!hri_is_digit(literal->text[i]) || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, literal->text[i] - '0', &value))
            return false;
    *number = value;
    return true;
}

/* Substitutions let a short name stand for an exponentially large tree, so printing has a budget.
 */
enum { PRINT_STEPS = 1 << 15, PRINT_BYTES = 1 << 18 };

typedef struct printer {
    hri_text *text;
    size_t steps, size_limit;
    unsigned depth;
    bool is_cut;
} printer;

static void print(printer *p, const hri_type *type);

static bool enter(printer *p) {
    if (++p->steps > PRINT_STEPS || p->depth >= HRI_MAX_TYPE_DEPTH || p->text->size > p->size_limit)
        p->is_cut = true;
    if (!p->is_cut) p->depth++;
    return !p->is_cut;
}

static void print_text(printer *p, const hri_type *type) {
    if (!p->is_cut) hri_text_append(p->text, type->text, type->length);
}

/* Packs are flattened. */
static void print_items(printer *p, const hri_type *list, size_t *printed) {
    if (!enter(p)) return;
    for (size_t i = 0; i < list->count && !p->is_cut; i++) {
        if (list->items[i]->kind == HRI_TYPE_PACK) {
            print_items(p, list->items[i], printed);
        } else {
            if ((*printed)++) hri_text_add(p->text, ", ");
            print(p, list->items[i]);
        }
    }
    p->depth--;
}

static void print_list(printer *p, const char *open, const hri_type *list, const char *close) {
    size_t printed = 0;
    hri_text_add(p->text, open);
    print_items(p, list, &printed);
    hri_text_add(p->text, close);
}

static void print_literal(printer *p, const hri_type *literal) {
    static const char *const plain[] = {"int",           "unsigned int", "long",
                                        "unsigned long", "long long",    "unsigned long long"};
    bool is_plain = false;
    for (size_t i = 0; i < HRI_COUNT(plain); i++)
        is_plain |= hri_type_is(literal->inner, plain[i]);
    uint64_t number = 0;
    hri_type_number(literal, &number);
    if (hri_type_is(literal->inner, "bool")) {
        hri_text_add(p->text, number ? "true" : "false");
        return;
    }
    if (!is_plain) {
        hri_text_add(p->text, "(");
        print(p, literal->inner);
        hri_text_add(p->text, ")");
    }
    const size_t sign = has_prefix(literal, "n");
    hri_text_format(p->text, "%s%.*s%s", sign ? "-" : "", (int)(literal->length - sign),
                    literal->text + sign, number > INT64_MAX ? "u" : "");
}

static bool needs_parentheses(const hri_type *pointer) {
    const hri_type_kind kind = hri_type_unqualified(pointer->inner, NULL)->kind;
    return kind == HRI_TYPE_ARRAY || kind == HRI_TYPE_FUNCTION;
}

/* A declarator wraps its name: this is the part to the left of where the name would be. */
static void print_left(printer *p, const hri_type *type) {
    if (!enter(p)) return;
    switch (type->kind) {
    case HRI_TYPE_NAME:
        if (scope_of(type)) {
            print(p, scope_of(type));
            hri_text_add(p->text, "::");
        }
        print_text(p, type);
        break;
    case HRI_TYPE_INSTANCE:
        print(p, type->inner);
        print_list(p, "<", type, ">");
        break;
    case HRI_TYPE_QUALIFIED:
        if (hri_type_unqualified(type, NULL)->kind == HRI_TYPE_POINTER) {
            print_left(p, type->inner);
            hri_text_add(p->text, " ");
            print_text(p, type);
        } else {
            print_text(p, type);
            hri_text_add(p->text, " ");
            print_left(p, type->inner);
        }
        break;
    case HRI_TYPE_POINTER:
        print_left(p, type->inner);
        if (needs_parentheses(type)) hri_text_add(p->text, " (");
        print_text(p, type);
        break;
    case HRI_TYPE_ARRAY:
    case HRI_TYPE_FUNCTION: print_left(p, type->inner); break;
    case HRI_TYPE_LITERAL: print_literal(p, type); break;
    case HRI_TYPE_ADDRESS:
        hri_text_add(p->text, "&");
        print(p, type->inner);
        break;
    case HRI_TYPE_PACK: print_list(p, "", type, ""); break;
    }
    p->depth--;
}

static void print_right(printer *p, const hri_type *type) {
    for (; enter(p); type = type->inner) {
        if (type->kind == HRI_TYPE_POINTER && needs_parentheses(type)) hri_text_add(p->text, ")");
        if (type->kind == HRI_TYPE_FUNCTION) print_list(p, "(", type, ")");
        if (type->kind == HRI_TYPE_ARRAY)
            hri_text_format(p->text, "[%.*s]", (int)type->length, type->text);
        p->depth--;
        if (type->kind < HRI_TYPE_QUALIFIED || type->kind > HRI_TYPE_FUNCTION) return;
    }
}

static void print(printer *p, const hri_type *type) {
    print_left(p, type);
    print_right(p, type);
}

void hri_type_print(const hri_type *type, hri_text *text) {
    printer p = {.text = text, .size_limit = text->size + PRINT_BYTES};
    print(&p, type);
    if (p.is_cut) hri_text_add(text, "...");
}
