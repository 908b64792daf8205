/* Reads what probe.cuh spelt. */
#include "compile/probe/probe.h"
#include "compile/types/parameter.h"

/* The items of a __list or a __words, or NULL. */
static const hri_type *unpack(const hri_type *type) {
    const bool is_list = type->kind == HRI_TYPE_INSTANCE && type->count == 1 &&
                         type->items[0]->kind == HRI_TYPE_PACK;
    return is_list ? type->items[0] : NULL;
}

static bool read_facts(const hri_type *type, hri_type_facts *facts) {
    const hri_type *parts = unpack(type);
    const hri_type *numbers = parts && parts->count == 2 ? unpack(parts->items[0]) : NULL;
    uint64_t size, alignment, is_plain;
    if (!numbers || numbers->count != 3 || !hri_type_number(numbers->items[0], &size) ||
        !hri_type_number(numbers->items[1], &alignment) ||
        !hri_type_number(numbers->items[2], &is_plain))
        return false;
    if (size <= UINT32_MAX)
        *facts = (hri_type_facts){(uint32_t)size, (uint32_t)alignment,
                                  hri_type_is(parts->items[1], "void") ? NULL : parts->items[1],
                                  is_plain != 0};
    return true;
}

static hr_status read_parameters(const hri_type *list, hri_signature *signature, bool *is_read) {
    for (size_t i = 0; i < list->count; i++) {
        const hri_type *parts = unpack(list->items[i]);
        hri_parameter_facts facts = {0};
        if (!parts || parts->count != 4 || !read_facts(parts->items[1], &facts.own) ||
            !read_facts(parts->items[2], &facts.element))
            return HR_OK;
        facts.sample = unpack(parts->items[3]);
        HRI_TRY(hri_parameter_describe(parts->items[0], &facts, &signature->parameters[i]));
    }
    *is_read = true;
    return HR_OK;
}

hr_status hri_probe_decode(const char *lowered_name, hri_signature **signature, bool *is_kernel) {
    hri_type_pool pool = {0};
    const hri_type *name = hri_demangle(&pool, lowered_name).name;
    const hri_type *list = name && name->count == 1 ? unpack(name->items[0]) : NULL;
    *is_kernel = list && hri_type_is(name->items[0], "__hr_probe::__list");
    hri_signature *made = NULL;
    bool is_read = false;
    hr_status status = pool.status;
    if (status == HR_OK && list && list->count <= HRI_MAX_PARAMETERS) {
        status = hri_signature_new(list->count, &made);
        if (status == HR_OK) status = read_parameters(list, made, &is_read);
    }
    hri_type_pool_free(&pool);
    if (!is_read) hri_release(made);
    *signature = is_read ? made : NULL;
    return status;
}
