#include "compile/image/symbol_list.h"

#include <string.h>

#include "compile/types/type.h"

static void free_symbol(hri_symbol *symbol) {
    free(symbol->name);
    free(symbol->lowered_name);
    hri_release(symbol->signature);
}

static char *demangled_name(const char *lowered_name) {
    hri_type_pool pool = {0};
    const hri_type *name = hri_demangle(&pool, lowered_name).name;
    hri_text text = {.status = pool.status};
    if (name)
        hri_type_print(name, &text);
    else
        hri_text_add(&text, lowered_name);
    hri_type_pool_free(&pool);
    char *string = NULL;
    return hri_text_take(&text, &string) == HR_OK ? string : NULL;
}

hr_status hri_symbol_list_add(hri_symbol_list *list, const char *name, const char *lowered_name,
                              bool is_kernel, hri_signature *signature) {
    const size_t length = strlen(lowered_name);
    const uintptr_t *index = hri_map_find(&list->by_lowered_name, lowered_name, length);
    if (index) {
        hri_symbol *known = &list->items[*index];
        known->is_kernel |= is_kernel;
        if (!known->signature) known->signature = hri_retain(signature);
        if (!name || strcmp(name, known->name) == 0) return HR_OK;
    }
    HRI_TRY(HRI_RESERVE(list, list->count + 1));
    hri_symbol symbol = {.name = name ? hri_copy_string(name) : demangled_name(lowered_name),
                         .lowered_name = hri_copy_string(lowered_name),
                         .signature = hri_retain(signature),
                         .is_kernel = is_kernel};
    hr_status status = symbol.name && symbol.lowered_name ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK && !index)
        status = hri_map_set(&list->by_lowered_name, symbol.lowered_name, length, list->count);
    if (status == HR_OK)
        list->items[list->count++] = symbol;
    else
        free_symbol(&symbol);
    return status;
}

const hri_symbol *hri_symbol_list_find(const hri_symbol_list *list, const char *lowered_name) {
    const uintptr_t *index =
        hri_map_find(&list->by_lowered_name, lowered_name, strlen(lowered_name));
    return index ? &list->items[*index] : NULL;
}

void hri_symbol_list_free(hri_symbol_list *list) {
    for (size_t i = 0; i < list->count; i++)
        free_symbol(&list->items[i]);
    free(list->items);
    hri_map_free(&list->by_lowered_name);
    *list = (hri_symbol_list){0};
}
