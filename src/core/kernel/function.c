/* Finding a kernel in loaded code, and settling its signature. */
#include "backend/attributes.h"
#include "base/alloc.h"
#include "base/dtype.h"
#include "core/kernel/module.h"

void hri_function_free(hri_function *function) {
    for (size_t i = 0; i < HRI_COUNT(function->checked); i++)
        if (function->checked[i] && function->checked[i] != function)
            hri_function_free(function->checked[i]);
    hri_release(function->signature);
    free(function->variables.items);
    free(function);
}

/* The parameters as the loaded code has them. */
typedef struct layout {
    size_t count;
    uint32_t offsets[HRI_MAX_PARAMETERS], sizes[HRI_MAX_PARAMETERS];
} layout;

static hr_status read_layout(hr_device *device, void *native, layout *out) {
    for (out->count = 0;; out->count++) {
        size_t offset, size;
        const hr_status status =
            HRI_CALL(device, code->parameter, native, out->count, &offset, &size);
        if (status != HR_OK) return status == HR_ERROR_NOT_FOUND ? HR_OK : status;
        if (out->count == HRI_MAX_PARAMETERS || offset + size > HRI_MAX_PARAMETER_BYTES)
            return hri_fail(HR_ERROR_UNSUPPORTED,
                            "a kernel can have %d parameters of %d bytes in all",
                            HRI_MAX_PARAMETERS, HRI_MAX_PARAMETER_BYTES);
        out->offsets[out->count] = (uint32_t)offset;
        out->sizes[out->count] = (uint32_t)size;
    }
}

static bool contradicts(const hri_parameter *claimed, const hri_parameter *known) {
    if (known->kind == HRI_PARAMETER_UNTYPED || known->kind == HRI_PARAMETER_STRUCT) return false;
    if (claimed->kind != known->kind) return true;
    if (!known->dtype.bits || !claimed->dtype.bits) return false;
    return !hri_dtype_equal(claimed->dtype, known->dtype) ||
           (claimed->element_is_const && !known->element_is_const);
}

/* Whether `claimed` fits the loaded code, and all that is `known` of it. */
static hr_status check_signature(const hri_signature *claimed, const hri_signature *known,
                                 const layout *actual) {
    if (claimed->count != actual->count)
        return hri_fail(HR_ERROR_INVALID, "the signature has %zu parameters, but the code has %zu",
                        claimed->count, actual->count);
    for (size_t i = 0; i < actual->count; i++) {
        const hri_parameter *parameter = &claimed->parameters[i];
        if (parameter->size != actual->sizes[i])
            return hri_fail(
                HR_ERROR_INVALID,
                "parameter %zu is %s in the signature, which takes %u bytes, but it has "
                "%u in the code",
                i + 1, parameter->type_name, parameter->size, actual->sizes[i]);
        if (known && contradicts(parameter, &known->parameters[i]))
            return hri_fail(HR_ERROR_INVALID,
                            "parameter %zu is %s in the signature, but %s in the code", i + 1,
                            parameter->type_name, known->parameters[i].type_name);
    }
    return HR_OK;
}

static hr_status settle_signature(const hr_kernel *kernel, const hri_symbol *symbol,
                                  const char *lowered_name, const layout *actual,
                                  hri_function *function) {
    if (symbol && symbol->signature)
        function->signature = hri_retain(symbol->signature);
    else
        HRI_TRY(
            hri_signature_infer(lowered_name, actual->sizes, actual->count, &function->signature));
    HRI_TRY(check_signature(function->signature, NULL, actual));
    if (!kernel->declared) return HR_OK;
    /* A declaration names a struct without its size, which the first device's code gives. */
    for (size_t i = 0; !kernel->first && i < kernel->declared->count && i < actual->count; i++)
        if (!kernel->declared->parameters[i].size)
            kernel->declared->parameters[i].size = actual->sizes[i];
    HRI_TRY(check_signature(kernel->declared, function->signature, actual));
    hri_release(function->signature);
    function->signature = hri_retain(kernel->declared);
    return HR_OK;
}

static hr_status read_attributes(hri_function *function) {
    int dynamic_shared_limit = 0;
    const struct {
        hri_attribute number;
        int *value;
    } wanted[] = {
        {HRI_ATTRIBUTE_max_threads_per_block, &function->max_threads},
        {HRI_ATTRIBUTE_shared_size_bytes, &function->static_shared},
        {HRI_ATTRIBUTE_max_dynamic_shared_size_bytes, &dynamic_shared_limit},
        {HRI_ATTRIBUTE_required_cluster_width, &function->required_cluster[0]},
        {HRI_ATTRIBUTE_required_cluster_height, &function->required_cluster[1]},
        {HRI_ATTRIBUTE_required_cluster_depth, &function->required_cluster[2]},
    };
    for (size_t i = 0; i < HRI_COUNT(wanted); i++)
        HRI_TRY(HRI_CALL(function->device, code->get_attribute, function->native,
                         (int)wanted[i].number, wanted[i].value));
    function->dynamic_shared_limit = dynamic_shared_limit;
    return HR_OK;
}

static hr_status find_label(const hr_kernel *kernel, const hri_signature *traced,
                            hri_function *function) {
    HRI_TRY(hri_label_of(kernel->name, &function->label));
    if (!traced || !traced->is_traced || traced->may_assert) function->label->may_assert = true;
    return HR_OK;
}

hr_status hri_function_create(const hr_kernel *kernel, hri_loaded_module *loaded,
                              bool may_have_bounds, hri_function **made) {
    const hri_symbol *symbol;
    const char *lowered_name;
    void *native = NULL;
    layout actual;
    HRI_TRY(
        hri_module_resolve(loaded->image, hri_name_in_code(kernel), true, &symbol, &lowered_name));
    hr_status status =
        HRI_CALL(loaded->device, code->function, loaded->native, lowered_name, &native);
    if (status == HR_OK) status = read_layout(loaded->device, native, &actual);
    if (status != HR_OK) return hri_fail_within(status, "kernel %s", kernel->name);

    hri_function *function = hri_alloc(1, sizeof *function + actual.count * sizeof(uint32_t));
    if (!function) return HR_ERROR_OUT_OF_MEMORY;
    function->device = loaded->device;
    function->module = loaded;
    function->native = native;
    function->may_overlap = symbol && symbol->signature && symbol->signature->may_overlap;
    function->is_known_to_sample = symbol && symbol->signature && symbol->signature->may_sample;
    function->may_sample = function->is_known_to_sample || !symbol || !symbol->signature ||
                           !symbol->signature->is_traced;
    for (size_t i = 0; i < actual.count; i++) {
        function->offsets[i] = actual.offsets[i];
        function->parameters_size = (size_t)actual.offsets[i] + actual.sizes[i];
    }
    if (may_have_bounds && symbol && symbol->signature &&
        actual.count == symbol->signature->count + 1) {
        function->bounded = symbol->signature;
        function->bounds_offset = actual.offsets[--actual.count];
    }
    status = settle_signature(kernel, symbol, lowered_name, &actual, function);
    if (status == HR_OK) status = read_attributes(function);
    if (status == HR_OK && loaded->device->backend.traits.faults_stick)
        status = find_label(kernel, symbol ? symbol->signature : NULL, function);
    if (status == HR_OK)
        status = hri_find_variables(kernel->module, symbol ? symbol->signature : NULL, function);
    if (status != HR_OK) {
        hri_function_free(function);
        return hri_fail_within(status, "kernel %s", kernel->name);
    }
    *made = function;
    return HR_OK;
}
