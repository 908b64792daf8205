/* Kernels: finding one by its name, and describing it. */
#include "base/alloc.h"
#include "base/text.h"
#include "core/kernel/module.h"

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
    info->is_written = (info->access || hri_takes_tensor_map(own)) && hri_is_written(own);
    return true;
}

hr_status hri_refuse_count(const hr_kernel *kernel, size_t wanted, size_t given) {
    return hri_fail(HR_ERROR_TYPE, "%s takes %zu argument%s, got %zu", kernel->description, wanted,
                    wanted == 1 ? "" : "s", given);
}

hr_status hr_kernel_wrap(hr_device *device, void *native, const char *signature,
                         const hr_owner *owner, hr_kernel **kernel) {
    HRI_REQUIRE(device);
    HRI_REQUIRE(native);
    HRI_REQUIRE(kernel);
    if (!device->backend.code->borrow)
        return hri_fail(HR_ERROR_UNSUPPORTED, "the CPU device cannot run a GPU's kernel");
    const char *name = NULL;
    void *borrowed = NULL;
    hri_recipe *recipe;
    hr_module *module = NULL;
    HRI_TRY(HRI_CALL(device, code->borrow, native, &name, &borrowed));
    hr_status status = hri_recipe_of_nothing(name, &recipe);
    if (status == HR_OK) status = hri_module_create(device, recipe, &module);
    if (status == HR_OK) status = hri_module_adopt(module, borrowed);
    if (status == HR_OK)
        status = hri_kernel_create(module, name, signature, false, kernel);
    else
        device->backend.code->unload(device->handle, borrowed);
    if (status == HR_OK && owner) module->loaded->owner = *owner;
    hri_release(module);
    return status;
}
