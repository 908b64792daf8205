/* Proving that a kernel never writes through a parameter, or that it does. */
#include "compile/image/origins.h"

typedef struct verdict {
    uint64_t doubted, written;
    bool writes_elsewhere; /* through a pointer that may be made of anything */
    uint64_t stored_maps;  /* the parameters that are tensor maps which it stores through */
    bool may_store_any_map;
} verdict;

static bool is_only_read(const hri_statement *statement, size_t operand) {
    if (ptx_is(statement->opcode, "cp"))
        return operand == 1 || hri_find_modifier(statement, "prefetch");
    return hri_is_opcode(statement, "ld ldu ldmatrix prefetch prefetchu") ||
           (ptx_is(statement->opcode, "wmma") && hri_find_modifier(statement, "load"));
}

/* The parameter whose address a register has been given, by moves alone; or SIZE_MAX. */
static size_t parameter_behind(const hri_origins *origins, const hri_item *kernel, ptx_name name) {
    enum { MOST_MOVES = 4 };
    for (int moves = 0; name.size && moves < MOST_MOVES; moves++) {
        const uintptr_t *index = hri_map_find(&origins->inner, name.text, (size_t)name.size);
        if (index && origins->declared.items[*index].space == HRI_PARAM)
            return origins->declared.items[*index].parameter;
        ptx_name source = {0};
        for (hri_statement each = hri_statements_of(kernel); hri_statement_next(&each);) {
            hri_ptx_operand operands[HRI_MAX_OPERANDS];
            if (!each.opcode.size || hri_read_operands(&each, operands) < 2 || operands[0].shape ||
                !ptx_same(operands[0].name, name))
                continue;
            if (source.size || !hri_is_opcode(&each, "mov cvta")) return SIZE_MAX;
            source = operands[1].name;
        }
        name = source;
    }
    return SIZE_MAX;
}

static void note_map(const hri_origins *origins, const hri_item *kernel,
                     const hri_statement *statement, verdict *found) {
    hri_ptx_operand operands[HRI_MAX_OPERANDS];
    found->may_store_any_map |= ptx_is(statement->opcode, "call") &&
                                !memmem(statement->start, strcspn(statement->start, ";"),
                                        "__assertfail", strlen("__assertfail"));
    if (found->may_store_any_map || !ptx_is(statement->opcode, "cp") ||
        !hri_find_modifier(statement, "tensor") || !hri_find_modifier(statement, "bulk_group") ||
        !hri_read_operands(statement, operands))
        return;
    const size_t parameter = parameter_behind(origins, kernel, operands[0].name);
    if (parameter < 64)
        found->stored_maps |= UINT64_C(1) << parameter;
    else
        found->may_store_any_map = true;
}

static void note(hri_origins *origins, const hri_statement *statement, verdict *found) {
    hri_ptx_operand operands[HRI_MAX_OPERANDS];
    const size_t count = hri_read_operands(statement, operands);
    bool passes_on = ptx_is(statement->opcode, "call");
    for (size_t i = 0; i < count; i++) {
        const bool is_address = operands[i].shape == '[';
        const bool is_read = is_address && is_only_read(statement, i);
        passes_on |= is_address && !is_read;
        for (ptx_name name = {0}; passes_on && !is_read && hri_next_name(&operands[i], &name);)
            found->doubted |= hri_pointing_of(origins, name).origins;
        if (!is_address || is_read || hri_space_of(statement) > HRI_GLOBAL) continue;
        const hri_pointing target = hri_pointing_of(origins, operands[i].name);
        found->writes_elsewhere |= target.is_foreign;
        if (hri_is_certain(target) && hri_is_opcode(statement, "st atom red"))
            found->written |= target.origins;
    }
}

/* A kernel that follows addresses may write what a parameter leads to, which counts as writing it.
 * A parameter that is never used keeps its declaration: it can only be there to order the launch.
 */
static hr_status prove(hri_origins *origins, const hri_item *kernel, hri_signature *signature) {
    verdict found = {0};
    HRI_TRY(hri_origins_find(origins, kernel, signature));
    for (hri_statement each = hri_statements_of(kernel); hri_statement_next(&each);) {
        if (!each.opcode.size) continue;
        note(origins, &each, &found);
        note_map(origins, kernel, &each, &found);
    }
    const bool sees_all = signature->is_traced && !signature->follows_addresses &&
                          !found.writes_elsewhere && !(found.doubted >> HRI_MAX_ORIGINS);
    for (size_t i = origins->module_count; i < origins->declared.count && !origins->is_confused;
         i++) {
        const hri_origin *each = &origins->declared.items[i];
        if (each->space != HRI_PARAM || each->parameter >= signature->count) continue;
        hri_parameter *parameter = &signature->parameters[each->parameter];
        const uint64_t bit = each->bit < 0 ? 0 : UINT64_C(1) << each->bit;
        if (hri_takes_tensor_map(parameter)) {
            parameter->element_is_const =
                each->parameter < 64 && found.stored_maps >> each->parameter & 1;
            parameter->defies_declaration = parameter->element_is_const || !found.may_store_any_map;
        }
        if (parameter->kind != HRI_PARAMETER_POINTER && parameter->kind != HRI_PARAMETER_SPAN)
            continue;
        parameter->defies_declaration = parameter->element_is_const
                                            ? found.written & bit
                                            : sees_all && bit && !(found.doubted & bit);
    }
    return HR_OK;
}

static hr_status prove_all(hri_origins *origins, const char *ptx, const hri_symbol_list *symbols) {
    for (hri_item item = {.token = hri_lex(ptx)}; hri_item_next(&item);) {
        HRI_TRY(hri_origins_declare(origins, &item));
        const uintptr_t *index =
            hri_map_find(&symbols->by_lowered_name, item.name.text, item.name.length);
        hri_signature *signature = index ? symbols->items[*index].signature : NULL;
        if (item.kind != HRI_ITEM_KERNEL || !item.body || !signature) continue;
        HRI_TRY(prove(origins, &item, signature));
    }
    return HR_OK;
}

hr_status hri_prove_writes(const char *ptx, const hri_symbol_list *symbols) {
    hri_origins origins = {0};
    const hr_status status = prove_all(&origins, ptx, symbols);
    hri_origins_free(&origins);
    return status;
}
