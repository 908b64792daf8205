#include "compile/signature.h"

#include <string.h>

#include "compile/types/parameter.h"

static void clear_parameter(hri_parameter *parameter) {
    for (size_t i = 0; i < parameter->fields.count; i++)
        free(parameter->fields.items[i].name);
    free(parameter->fields.items);
    free(parameter->span);
    free(parameter->type_name);
    free(parameter->name);
    *parameter = (hri_parameter){0};
}

hr_status hri_parameter_set_name(hri_parameter *parameter, const char *name, size_t length) {
    free(parameter->name);
    parameter->name = length ? hri_copy_bytes(name, length) : NULL;
    return parameter->name || !length ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
}

hr_status hri_parameter_add_field(hri_parameter *parameter, hri_field field, const char *name) {
    HRI_TRY(HRI_RESERVE(&parameter->fields, parameter->fields.count + 1));
    field.name = hri_copy_string(name);
    if (!field.name) return HR_ERROR_OUT_OF_MEMORY;
    parameter->fields.items[parameter->fields.count++] = field;
    return HR_OK;
}

void hri_parameter_note_volatile(hri_parameter *parameter) {
    const char *last = NULL;
    for (const char *at = parameter->type_name; (at = strstr(at, "volatile")); at++)
        last = at;
    const bool is_pointer = parameter->kind == HRI_PARAMETER_POINTER;
    parameter->element_is_volatile = last &&
                                     (is_pointer || parameter->kind == HRI_PARAMETER_SPAN) &&
                                     strchr(last, '*') == strrchr(last, '*');
}

static void destroy_signature(void *self) {
    hri_signature *signature = self;
    for (size_t i = 0; i < signature->count; i++)
        clear_parameter(&signature->parameters[i]);
    for (size_t i = 0; i < signature->variables.count; i++)
        free(signature->variables.items[i].lowered_name);
    free(signature->variables.items);
    free(signature);
}

hr_status hri_signature_new(size_t count, hri_signature **signature) {
    if (count > HRI_MAX_PARAMETERS)
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "a kernel has %zu parameters, and the limit is %d; pass a struct", count,
                        HRI_MAX_PARAMETERS);
    hri_signature *made = hri_alloc(1, sizeof *made + count * sizeof(hri_parameter));
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(made, destroy_signature);
    made->count = count;
    *signature = made;
    return HR_OK;
}

static hr_status set_untyped(hri_parameter *parameter, uint32_t size) {
    clear_parameter(parameter);
    *parameter = (hri_parameter){
        .kind = HRI_PARAMETER_UNTYPED, .size = size, .alignment = 1, .element_alignment = 1};
    hri_text name = {0};
    hri_text_format(&name, "value of %u bytes", size);
    return hri_text_take(&name, &parameter->type_name);
}

static hr_status infer_parameter(const hri_type *type, uint32_t size, hri_parameter *parameter) {
    if (!type) return set_untyped(parameter, size);
    HRI_TRY(hri_parameter_describe(type, &(hri_parameter_facts){0}, parameter));
    if (parameter->size) return parameter->size == size ? HR_OK : set_untyped(parameter, size);
    /* A name does not tell an enum or a dependent typedef from a struct; only the size can. */
    const bool may_be_scalar = size == 1 || size == 2 || size == 4 || size == 8;
    if (may_be_scalar && type->kind != HRI_TYPE_INSTANCE) parameter->kind = HRI_PARAMETER_UNTYPED;
    parameter->size = size;
    return HR_OK;
}

hr_status hri_signature_infer(const char *lowered_name, const uint32_t *sizes, size_t count,
                              hri_signature **signature) {
    hri_signature *made = NULL;
    HRI_TRY(hri_signature_new(count, &made));
    hri_type_pool pool = {0};
    const hri_type *types = hri_demangle(&pool, lowered_name).parameters;
    hr_status status = pool.status;
    for (size_t i = 0; i < count && status == HR_OK; i++)
        status = infer_parameter(types && types->count == count ? types->items[i] : NULL, sizes[i],
                                 &made->parameters[i]);
    hri_type_pool_free(&pool);
    if (status == HR_OK)
        *signature = made;
    else
        hri_release(made);
    return status;
}

hr_status hri_signature_from_name(const char *lowered_name, hri_signature **signature) {
    hri_type_pool pool = {0};
    const hri_type *types = hri_demangle(&pool, lowered_name).parameters;
    hri_signature *made = NULL;
    bool is_settled = types && types->count <= HRI_MAX_PARAMETERS;
    hr_status status = is_settled ? hri_signature_new(types->count, &made) : pool.status;
    for (size_t i = 0; is_settled && status == HR_OK && i < types->count; i++) {
        hri_parameter *parameter = &made->parameters[i];
        status = hri_parameter_describe(types->items[i], &(hri_parameter_facts){0}, parameter);
        is_settled = parameter->dtype.bits && (parameter->kind == HRI_PARAMETER_SCALAR ||
                                               parameter->kind == HRI_PARAMETER_POINTER);
    }
    hri_type_pool_free(&pool);
    if (!is_settled || status != HR_OK) hri_release(made);
    *signature = is_settled && status == HR_OK ? made : NULL;
    return status;
}
