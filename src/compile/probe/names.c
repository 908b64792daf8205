/* The names of kernels' parameters. A keyword argument goes by these, so a wrong one would be a
 * wrong result. The text gives them where it leaves no doubt, and the compiler gives the rest. */
#include "compile/probe/probe.h"
#include "compile/types/type.h"

static bool is_open(const hri_symbol *symbol) {
    return symbol->is_kernel && symbol->signature && symbol->signature->count;
}

/* Reads a definition's names into `names`, if it has that many parameters. `*is_sure` is cleared if
 * they differ from those already there. */
static bool read_names(const char *parameters, size_t count, hri_lexer *names, bool is_first,
                       bool *is_sure) {
    size_t found = 0;
    for (hri_declarator item = {.rest = parameters}; hri_declarator_next(&item); found++) {
        *is_sure &= !item.is_pack;
        if (found >= count) continue;
        *is_sure &= is_first || hri_lex_same(&names[found], &item.name);
        names[found] = item.name.length ? item.name : (hri_lexer){.text = ""};
    }
    return found == count;
}

static hr_status name_from_text(const hri_outline *outline, const hri_symbol *symbol,
                                bool *is_sure) {
    hri_signature *signature = symbol->signature;
    hri_lexer *names = hri_alloc(signature->count, sizeof *names);
    if (!names) return HR_ERROR_OUT_OF_MEMORY;
    hri_type_pool pool = {0};
    const hri_type *tree = hri_demangle(&pool, symbol->lowered_name).name;
    if (tree && tree->kind == HRI_TYPE_INSTANCE) tree = tree->inner;
    const char *bare = tree ? tree->text : symbol->lowered_name;
    const size_t length = tree ? tree->length : strlen(bare);
    hr_status status = hri_type_pool_free(&pool);

    /* A macro can stand for several parameters, so even a definition with too few casts doubt. */
    size_t definitions = 0;
    *is_sure = !outline->has_hidden_kernels;
    for (const hri_outlined_kernel *each = hri_outline_next(outline, bare, length, NULL);
         *is_sure && each; each = hri_outline_next(outline, bare, length, each))
        if (!read_names(each->parameters, signature->count, names, !definitions++, is_sure))
            *is_sure = false;
    *is_sure &= definitions > 0;
    for (size_t i = 0; i < signature->count && *is_sure && status == HR_OK; i++)
        status = hri_parameter_set_name(&signature->parameters[i], names[i].text, names[i].length);
    free(names);
    return status;
}

hr_status hri_name_from_outline(const hri_outline *outline, const hri_symbol_list *symbols,
                                bool *has_doubts) {
    *has_doubts = false;
    for (size_t i = 0; i < symbols->count; i++) {
        bool is_sure = true;
        const hri_symbol *symbol = &symbols->items[i];
        if (!is_open(symbol)) continue;
        HRI_TRY(name_from_text(outline, symbol, &is_sure));
        *has_doubts |= !is_sure;
        for (size_t j = 0; j < symbol->signature->count; j++)
            *has_doubts |= hri_takes_struct(&symbol->signature->parameters[j]);
    }
    return HR_OK;
}

static hr_status read_function(const hri_dwarf *dwarf, const hri_dwarf_entry *function,
                               const hri_symbol_list *symbols) {
    const hri_symbol *symbol = hri_symbol_list_find(
        symbols, *function->linkage_name ? function->linkage_name : function->name);
    size_t count = 0;
    HRI_EACH_CHILD(each, function) count += each->tag == HRI_TAG_PARAMETER;
    if (!symbol || !is_open(symbol) || symbol->signature->count != count) return HR_OK;
    hri_parameter *parameter = symbol->signature->parameters;
    HRI_EACH_CHILD(each, function) {
        if (each->tag != HRI_TAG_PARAMETER) continue;
        HRI_TRY(hri_parameter_set_name(parameter, each->name, strlen(each->name)));
        HRI_TRY(hri_read_fields(dwarf, each, parameter++));
    }
    return HR_OK;
}

hr_status hri_name_from_debug(const char *ptx, hri_symbol_list *symbols) {
    hri_dwarf dwarf = {0};
    hr_status status = hri_dwarf_read(ptx, &dwarf);
    for (size_t i = 0; i < dwarf.entries.count && status == HR_OK; i++)
        if (dwarf.entries.items[i].tag == HRI_TAG_FUNCTION && dwarf.entries.items[i].has_code)
            status = read_function(&dwarf, &dwarf.entries.items[i], symbols);
    hri_dwarf_free(&dwarf);
    return status;
}
