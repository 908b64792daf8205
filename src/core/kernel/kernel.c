/* Finding a kernel on each device, and settling its signature. */
#include "backend/attributes.h"
#include "base/alloc.h"
#include "base/dtype.h"
#include "base/text.h"
#include "core/kernel/module.h"

void hri_function_free(hri_function *function) {
    for (size_t i = 0; i < HRI_COUNT(function->checked); i++)
        if (function->checked[i] && function->checked[i] != function)
            hri_function_free(function->checked[i]);
    hri_release(function->signature);
    free(function->variables.items);
    free(function);
}

static void destroy(void *self) {
    hr_kernel *kernel = self;
    for (hri_function *next, *each = kernel->functions; each; each = next) {
        next = each->next;
        hri_function_free(each);
    }
    for (hri_instance *next, *each = kernel->instances; each; each = next) {
        next = each->next;
        hri_release(each->kernel);
        free(each);
    }
    hri_release(kernel->template);
    hri_release(kernel->signature);
    hri_release(kernel->declared);
    hri_release(kernel->module);
    free(kernel->name);
    free(kernel->description);
    free(kernel->declaration);
    free(kernel);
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

/* Threads that race here each add an equal entry, which does no harm. */
hr_status hri_kernel_add_device(hr_kernel *kernel, hr_device *device, hri_function **added) {
    hri_loaded_module *loaded;
    hri_function *function;
    if (!kernel->part)
        return hri_fail(HR_ERROR_INVALID,
                        "%s is a template, and only an instance has code; name one, as in "
                        "get_kernel(\"%s<float>\")",
                        kernel->name, kernel->template->name);
    HRI_TRY(hri_module_on(kernel->module, kernel->part, device, &loaded));
    HRI_TRY(hri_function_create(kernel, loaded, false, &function));
    hri_function *head = kernel->functions;
    do {
        function->next = head;
    } while (!atomic_compare_exchange_weak(&kernel->functions, &head, function));
    *added = function;
    return HR_OK;
}

/* `status` and `symbol` are what the module's own code has under the name. */
static hr_status find_template(hr_kernel *kernel, bool may_deduce, hr_status status,
                               const hri_symbol *symbol) {
    hri_error unfound;
    hri_text expression = {0};
    hri_error_save(&unfound, status);
    status = hri_template_find(kernel->module->main.recipe, kernel->name, &kernel->template,
                               &expression);
    /* With nothing to deduce, the name means what the module has, if it has anything. */
    const bool is_fixed = !kernel->template || !kernel->template->rules.count;
    const bool is_taken = status != HR_ERROR_OUT_OF_MEMORY && is_fixed &&
                          (symbol || unfound.status == HR_ERROR_INVALID);
    if (is_taken || !may_deduce) {
        if (kernel->template && !is_taken) hri_text_add(&expression, kernel->name);
        hri_release(kernel->template);
        kernel->template = NULL;
    }
    if (is_taken) {
        status = hri_error_raise(&unfound);
    } else if (status == HR_OK && kernel->template) {
        if (!symbol) kernel->part = NULL;
    } else if (status == HR_OK && expression.size) {
        status = hri_module_instantiate(kernel->module, expression.data, &kernel->part);
    } else if (status == HR_OK) {
        status = expression.status == HR_OK ? hri_error_raise(&unfound) : expression.status;
    }
    hri_text_free(&expression);
    return status;
}

static hr_status find_part(hr_kernel *kernel, bool may_deduce) {
    const char *name = kernel->name;
    const hri_symbol *symbol = NULL;
    kernel->part = &kernel->module->main;
    if (!hri_recipe_has_source(kernel->part->recipe)) return HR_OK;
    const hr_status status = hri_image_find(kernel->part->image, name, true, &symbol);
    if (status == HR_ERROR_OUT_OF_MEMORY) return status;
    const bool is_exact = symbol && (strchr(name, '<') || !strchr(symbol->name, '<') ||
                                     strcmp(name, symbol->lowered_name) == 0);
    return is_exact ? HR_OK : find_template(kernel, may_deduce, status, symbol);
}

static hr_status find_signature(hr_kernel *kernel) {
    const hri_symbol *symbol = NULL;
    if (kernel->part && hri_module_is_for_absent_gpu(kernel->module) && !kernel->declared)
        HRI_TRY(hri_image_find(kernel->part->image, hri_name_in_code(kernel), true, &symbol));
    if (kernel->part && !(symbol && symbol->signature))
        HRI_TRY(hri_kernel_add_device(kernel, NULL, &kernel->first));
    /* Loading code can wait for the device, which a launch should not. */
    if (kernel->first && hri_checks())
        HRI_TRY(hri_choose_checked(kernel, NULL, &(hri_function *){kernel->first}));
    if (kernel->first || symbol)
        kernel->signature =
            hri_retain(kernel->first ? kernel->first->signature : symbol->signature);
    else if (kernel->template)
        kernel->signature = hri_retain(kernel->template->signature);
    else
        return hri_fail(HR_ERROR_NOT_FOUND, "no kernel is called `%s`", kernel->name);
    return HR_OK;
}

static hr_status set_up(hr_kernel *kernel, const char *name, const char *signature,
                        bool may_deduce) {
    kernel->name = hri_copy_string(name);
    if (!kernel->name) return HR_ERROR_OUT_OF_MEMORY;
    if (signature) {
        HRI_TRY(hri_signature_parse(signature, &kernel->declared));
        kernel->declaration = hri_copy_string(signature);
        if (!kernel->declaration) return HR_ERROR_OUT_OF_MEMORY;
    }
    HRI_TRY(find_part(kernel, may_deduce));
    HRI_TRY(find_signature(kernel));
    hri_text text = {0};
    hri_text_format(&text, "%s(", name);
    for (size_t i = 0; i < kernel->signature->count; i++)
        hri_text_format(&text, "%s%s", i ? ", " : "", kernel->signature->parameters[i].type_name);
    hri_text_add(&text, ")");
    return hri_text_take(&text, &kernel->description);
}

hr_status hri_kernel_create(hr_module *module, const char *name, const char *signature,
                            bool may_deduce, hr_kernel **found) {
    hr_kernel *kernel = HRI_NEW(hr_kernel);
    if (!kernel) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(kernel, destroy);
    kernel->module = hri_retain(module);
    const hr_status status = set_up(kernel, name, signature, may_deduce);
    if (status == HR_OK)
        *found = kernel;
    else
        hri_release(kernel);
    return status;
}

hr_status hr_module_get_kernel(hr_module *module, const char *name, const char *signature,
                               hr_kernel **found) {
    HRI_REQUIRE(module);
    HRI_REQUIRE(name);
    HRI_REQUIRE(found);
    return hri_kernel_create(module, name, signature, true, found);
}

hr_kernel *hr_kernel_retain(hr_kernel *kernel) {
    return hri_retain(kernel);
}

void hr_kernel_release(hr_kernel *kernel) {
    hri_release(kernel);
}

const char *hr_kernel_name(const hr_kernel *kernel) {
    return kernel->name;
}

const char *hr_kernel_signature(const hr_kernel *kernel) {
    return kernel->description;
}

hr_module *hr_kernel_module(const hr_kernel *kernel) {
    return kernel->module;
}

const char *hr_kernel_declared_signature(const hr_kernel *kernel) {
    return kernel->declaration;
}

bool hr_kernel_parameter(const hr_kernel *kernel, size_t index, size_t *offset, size_t *size) {
    const hri_parameter *parameters = kernel->signature->parameters;
    if (index >= kernel->signature->count || !kernel->part) return false;
    *size = parameters[index].size;
    *offset = kernel->first ? kernel->first->offsets[index] : 0;
    for (size_t i = 0; i < index && !kernel->first; i++) {
        *offset += parameters[i].size;
        *offset += -*offset % parameters[i + 1].alignment;
    }
    return true;
}

bool hr_kernel_describe_parameter(const hr_kernel *kernel, size_t index, hr_parameter_info *info) {
    if (index >= kernel->signature->count) return false;
    const hri_parameter *own = &kernel->signature->parameters[index];
    *info = (hr_parameter_info){own->name, own->type_name, own->dtype, HR_ACCESS_NONE, false};
    if (own->kind == HRI_PARAMETER_POINTER || own->kind == HRI_PARAMETER_SPAN)
        info->access = own->element_is_const ? HR_ACCESS_READ : HR_ACCESS_WRITE;
    info->is_written = info->access && hri_is_written(own);
    return true;
}

hr_status hri_refuse_count(const hr_kernel *kernel, size_t wanted, size_t given) {
    return hri_fail(HR_ERROR_TYPE, "%s takes %zu argument%s, got %zu", kernel->description, wanted,
                    wanted == 1 ? "" : "s", given);
}
