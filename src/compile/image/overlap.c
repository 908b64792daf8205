/* ptxas takes some memory to be constant for the whole kernel, and may read it before the wait. So
 * a kernel that uses constants, textures or tensor maps is left alone. Its non-coherent loads
 * become plain ones, but only if no store can come before one, as they could then no longer pass
 * it. */
#include "compile/image/overlap.h"

#include "base/map.h"
#include "compile/image/statements.h"

#define WAIT "{ griddepcontrol.wait; /* overlapped */"

typedef struct facts {
    bool is_unfit, calls, stores;
    const char *last_loose_load;
} facts;

static const char *loose_modifier(const hri_statement *statement) {
    return ptx_is(statement->opcode, "ld") ? hri_find_modifier(statement, "nc") : NULL;
}

static hr_status note(const hri_statement *each, hri_map *labels, facts *found) {
    if (each->label.size)
        return hri_map_set(labels, each->label.text, (size_t)each->label.size,
                           (uintptr_t)each->start);
    found->is_unfit |= hri_is_opcode(each, "griddepcontrol ldu tex tld4 txq suld sust sured suq") ||
                       hri_find_modifier(each, "const tensor tensormap");
    found->calls |= ptx_is(each->opcode, "call");
    found->stores |=
        hri_is_opcode(each, "st atom red call") && !hri_find_modifier(each, "shared local param");
    if (loose_modifier(each)) {
        found->is_unfit |= found->stores;
        found->last_loose_load = each->start;
    }
    if (!ptx_is(each->opcode, "bra") || !found->stores) return HR_OK;
    const ptx_name target = each->operands.token.name;
    const uintptr_t *earlier = hri_map_find(labels, target.text, (size_t)target.size);
    found->is_unfit |= earlier && *earlier < (uintptr_t)found->last_loose_load;
    return HR_OK;
}

static hr_status examine(const hri_item *function, facts *found) {
    hri_map labels = {0};
    hri_statement each = hri_statements_of(function);
    hr_status status = HR_OK;
    *found = (facts){0};
    while (status == HR_OK && hri_statement_next(&each))
        status = note(&each, &labels, found);
    hri_map_free(&labels);
    found->is_unfit |= each.lexer.status != HR_OK;
    return status;
}

/* Whether a kernel may call any of the module's functions. Those of the driver that launch work or
 * set conditions are not known to mix with an overlap. */
static hr_status examine_functions(const char *ptx, bool *are_fit) {
    *are_fit = true;
    for (hri_item item = {.token = hri_lex(ptx)}; *are_fit && hri_item_next(&item);) {
        facts found = {0};
        if (item.kind != HRI_ITEM_FUNCTION) continue;
        if (item.body) HRI_TRY(examine(&item, &found));
        *are_fit = item.is_extern ? hri_lex_is_among(&item.name, "vprintf malloc free __assertfail")
                                  : !found.is_unfit && !found.last_loose_load;
    }
    return HR_OK;
}

static hr_status patch_all(const char *ptx, hri_rewriter *rewriter) {
    bool may_call;
    HRI_TRY(examine_functions(ptx, &may_call));
    for (hri_item item = {.token = hri_lex(ptx)}; hri_item_next(&item);) {
        facts found;
        if (item.kind != HRI_ITEM_KERNEL || !item.body) continue;
        HRI_TRY(examine(&item, &found));
        if (found.is_unfit || (found.calls && !may_call)) continue;
        hri_text_add(hri_rewrite_at(rewriter, item.body, 1), WAIT);
        for (hri_statement each = hri_statements_of(&item);
             found.last_loose_load && hri_statement_next(&each);)
            if (loose_modifier(&each))
                hri_rewrite_at(rewriter, loose_modifier(&each), strlen(".nc"));
    }
    return HR_OK;
}

hr_status hri_overlap_rewrite(hri_text *ptx) {
    hri_rewriter rewriter = {.rest = hri_text_string(ptx)};
    const hr_status status = patch_all(rewriter.rest, &rewriter);
    if (status == HR_OK) return hri_rewrite_finish(&rewriter, ptx);
    hri_text_free(&rewriter.out);
    return status;
}

hr_status hri_overlap_note(const char *ptx, const hri_symbol_list *symbols) {
    if (!strstr(ptx, WAIT)) return HR_OK;
    for (hri_item item = {.token = hri_lex(ptx)}; hri_item_next(&item);) {
        if (item.kind != HRI_ITEM_KERNEL || !item.body || !hri_starts_with(item.body, WAIT))
            continue;
        char *name = hri_copy_bytes(item.name.text, item.name.length);
        if (!name) return HR_ERROR_OUT_OF_MEMORY;
        const hri_symbol *symbol = hri_symbol_list_find(symbols, name);
        free(name);
        if (symbol && symbol->signature) symbol->signature->may_overlap = true;
    }
    return HR_OK;
}
