#include "compile/image/sharing.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/bytes.h"
#include "compile/image/code.h"
#include "compile/image/ptx.h"

typedef struct variable {
    hri_lexer name;
    bool holds_address, is_used;
    const char *last_user; /* the body whose start loads its address */
} variable;

typedef struct variables {
    HRI_VECTOR(variable) list;
    hri_map indexes; /* by name */
    bool is_any_used;
} variables;

static variable *find(const variables *all, const hri_lexer *name) {
    const uintptr_t *index = hri_map_find(&all->indexes, name->text, name->length);
    return index ? &all->list.items[*index] : NULL;
}

static hr_status is_own(const hri_lexer *name, bool *result) {
    char *copy = hri_copy_bytes(name->text, name->length);
    const hr_status status = copy ? hri_code_is_incidental(copy, result) : HR_ERROR_OUT_OF_MEMORY;
    *result = !*result;
    free(copy);
    return status;
}

static hr_status add_variable(variables *all, const hri_item *item) {
    variable found = {.name = item->name};
    bool is_shared = false;
    HRI_TRY(is_own(&item->name, &is_shared));
    if (!is_shared) return HR_OK;
    for (hri_lexer name = hri_lex(item->body ? item->body : "");
         item->body && !found.holds_address && hri_item_next_name(item, &name);)
        if (!hri_lex_is(&name, "generic")) HRI_TRY(is_own(&name, &found.holds_address));
    HRI_TRY(hri_map_set(&all->indexes, item->name.text, item->name.length, all->list.count));
    return HRI_PUSH(&all->list, found);
}

/* PTX declares a variable before it uses it. */
static hr_status study(const char *ptx, variables *all) {
    for (hri_item item = {.token = hri_lex(ptx)}; hri_item_next(&item);) {
        if ((item.kind == HRI_ITEM_GLOBAL || item.kind == HRI_ITEM_CONSTANT) && !item.is_extern)
            HRI_TRY(add_variable(all, &item));
        if (item.kind > HRI_ITEM_FUNCTION || !item.body || !all->list.count) continue;
        for (hri_lexer name = hri_lex(item.body); hri_item_next_name(&item, &name);) {
            variable *used = find(all, &name);
            if (!used) continue;
            all->is_any_used = used->is_used = true;
            if (used->holds_address)
                return hri_fail(HR_ERROR_UNSUPPORTED,
                                "the variable `%.*s` starts out holding an address, so an instance "
                                "that is built later cannot share it; list the instance in "
                                "name_expressions",
                                (int)name.length, name.text);
        }
    }
    return HR_OK;
}

static void forget(variables *all) {
    free(all->list.items);
    hri_map_free(&all->indexes);
}

hr_status hri_sharing_check(const char *ptx) {
    variables all = {0};
    const hr_status status = study(ptx, &all);
    forget(&all);
    return status;
}

/* What a slot holds until it is filled, and by which it is found in the code. */
static uint64_t placeholder(const char *name, size_t length) {
    return hri_hash(name, length).words[0];
}

/* Constant memory belongs to one loaded module, but any code can read it by its global address. */
static void copy_as_global(const char *from, const char *to, hri_text *out) {
    for (hri_lexer token = hri_lex(from); token.text < to; hri_lex_next(&token)) {
        if (!hri_lex_is(&token, "const") || token.text[-1] != '.') continue;
        hri_text_append(out, from, (size_t)(token.text - from));
        const bool is_load = token.text - from >= 3 && hri_starts_with(token.text - 3, "ld.");
        hri_text_add(out, is_load ? "global.nc" : "global");
        from = token.text + token.length;
    }
    hri_text_append(out, from, (size_t)(to - from));
}

/* An empty slot stands for this code's own copy of the variable. */
static void load_addresses(variables *all, const hri_item *item, hri_text *out) {
    for (hri_lexer name = hri_lex(item->body); hri_item_next_name(item, &name);) {
        variable *used = find(all, &name);
        if (!used || used->last_user == item->body) continue;
        used->last_user = item->body;
        const size_t i = (size_t)(used - all->list.items);
        hri_text_format(out,
                        "\n.reg .b64 %%hr_at%zu;\n{\n.reg .pred %%hr_is_own;\n"
                        "ld.const.u64 %%hr_at%zu, [__hr_slot_%zu];\n"
                        "setp.eq.u64 %%hr_is_own, %%hr_at%zu, 0;\n"
                        "@%%hr_is_own mov.u64 %%hr_at%zu, %.*s;\n}",
                        i, i, i, i, i, (int)name.length, name.text);
    }
}

static void rewrite(const char *from, variables *all, hri_text *out) {
    const char *end = from + strlen(from);
    for (hri_item item = {.token = hri_lex(from)}; hri_item_next(&item);) {
        const variable *own = item.kind > HRI_ITEM_FUNCTION ? find(all, &item.name) : NULL;
        if (own && own->is_used && own->name.text == item.name.text) {
            copy_as_global(from, item.end, out);
            from = item.end;
            hri_text_format(out, "\n.const .align 8 .u64 __hr_slot_%zu = 0x%016" PRIx64 ";",
                            (size_t)(own - all->list.items),
                            placeholder(own->name.text, own->name.length));
        }
        if (item.kind > HRI_ITEM_FUNCTION || !item.body) continue;
        copy_as_global(from, item.body + 1, out);
        from = item.body + 1;
        load_addresses(all, &item, out);
        for (hri_lexer name = hri_lex(item.body); hri_item_next_name(&item, &name);) {
            const variable *used = find(all, &name);
            if (!used) continue;
            copy_as_global(from, name.text, out);
            hri_text_format(out, "%%hr_at%zu", (size_t)(used - all->list.items));
            from = name.text + name.length;
        }
    }
    copy_as_global(from, end, out);
}

hr_status hri_sharing_rewrite(hri_text *ptx, bool *is_changed) {
    variables all = {0};
    hri_text out = {0};
    const hr_status status = study(hri_text_string(ptx), &all);
    *is_changed = status == HR_OK && all.is_any_used;
    if (*is_changed) {
        rewrite(ptx->data, &all, &out);
        hri_text_free(ptx);
        *ptx = out;
    }
    forget(&all);
    return status == HR_OK ? ptx->status : status;
}

void hri_image_bind(const hri_image *image, char *code, const hri_symbol *symbol, void *address) {
    const uint64_t values[] = {placeholder(symbol->lowered_name, strlen(symbol->lowered_name)),
                               (uintptr_t)address};
    char forms[2][19];
    const size_t size = image->kind == HR_CODE_PTX ? sizeof forms[0] - 1 : sizeof values[0];
    for (size_t i = 0; i < 2; i++) {
        snprintf(forms[i], sizeof forms[i], "0x%016" PRIx64, values[i]);
        if (image->kind != HR_CODE_PTX) memcpy(forms[i], &values[i], size);
    }
    for (char *at = code; (at = memmem(at, image->size - (size_t)(at - code), forms[0], size));)
        at = mempcpy(at, forms[1], size);
}
