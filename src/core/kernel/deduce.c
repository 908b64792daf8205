/* Choosing a template's instance by the arguments of a call. */
#include "base/dtype.h"
#include "core/kernel/module.h"

static hri_deduced deduce(hri_deduction from, const hr_arg *arg) {
    const hr_tensor *tensor = arg->kind == HR_ARG_TENSOR ? arg->as.tensor : NULL;
    const bool is_pointer = arg->kind == HR_ARG_POINTER || arg->kind == HR_ARG_CONST_POINTER;
    const hr_dtype none = {0}, element = tensor ? tensor->dtype : is_pointer ? arg->dtype : none;
    switch (from) {
    case HRI_FROM_ELEMENT: return element.bits ? element : none;
    case HRI_FROM_PART:
        return element.code == HR_COMPLEX ? HR_DTYPE(HR_FLOAT, element.bits / 2u) : none;
    case HRI_FROM_RANK: return (hri_deduced){.lanes = tensor ? (uint16_t)(tensor->rank + 1) : 0};
    default:
        return arg->kind == HR_ARG_SCALAR ? arg->dtype : tensor && !tensor->rank ? element : none;
    }
}

/* Whether an argument that gives `deduced` is for this very parameter. A pointer to a vector or a
 * struct takes the elements that it is made of. */
static bool suits(const hri_parameter *parameter, hri_deduction from, hri_deduced deduced) {
    const hr_dtype own = parameter->dtype;
    if (from == HRI_FROM_RANK) return parameter->span && parameter->span->rank + 1 == deduced.lanes;
    if (from == HRI_FROM_PART) return own.bits == 2 * deduced.bits;
    return from == HRI_FROM_SCALAR || !own.bits ||
           (own.code == deduced.code && own.bits == deduced.bits) ||
           (own.code == HR_FLOAT && own.lanes == 2 && deduced.code == HR_COMPLEX &&
            deduced.bits == 2 * own.bits);
}

/* A bare name that matched one instance goes on meaning it, until the arrays ask for another. */
static bool suits_own_instance(const hr_kernel *kernel, const hri_deduced *deduced) {
    const hri_template *template = kernel->template;
    if (!kernel->part) return false;
    for (size_t i = 0; i < template->rules.count; i++) {
        const hri_deduction_rule *rule = &template->rules.items[i];
        if (deduced[rule->slot].lanes && rule->argument < kernel->signature->count &&
            !suits(&kernel->signature->parameters[rule->argument], rule->from, deduced[rule->slot]))
            return false;
    }
    return true;
}

/* Keyword arguments have been put in order by the names in the template's text. */
static hr_status check_names(const hr_kernel *kernel, const hr_kernel *instance) {
    const hri_signature *written = kernel->signature, *built = instance->signature;
    for (size_t i = 0; i < written->count && i < built->count; i++) {
        const char *name = written->parameters[i].name;
        for (size_t j = 0; name && j < built->count; j++)
            if (j != i && built->parameters[j].name && !strcmp(built->parameters[j].name, name))
                return hri_fail(HR_ERROR_UNSUPPORTED,
                                "the parameters of %s are not those that its template seems to "
                                "have; ask for it by that name",
                                instance->name);
    }
    return HR_OK;
}

/* An instance that the module has comes before one that must be built. */
static hr_status get_instance(hr_kernel *kernel, const hri_deduced *deduced, hr_kernel **instance) {
    hri_text names[2] = {{0}, {0}};
    const hri_image *image = kernel->module->main.image;
    const hri_symbol *symbol;
    hr_status status = hri_template_spell(kernel->template, deduced, false, &names[0]);
    if (status == HR_OK) status = hri_template_spell(kernel->template, deduced, true, &names[1]);
    if (status == HR_OK) {
        const bool is_second = hri_image_find(image, names[0].data, true, &symbol) != HR_OK &&
                               hri_image_find(image, names[1].data, true, &symbol) == HR_OK;
        status = hri_kernel_create(kernel->module, names[is_second].data, kernel->declaration,
                                   false, instance);
    }
    hri_text_free(&names[0]);
    hri_text_free(&names[1]);
    HRI_TRY(status);
    status = check_names(kernel, *instance);
    if (status != HR_OK) hri_release(*instance);
    return status;
}

/* Threads that race here each add an equal entry, which does no harm. */
static HRI_APART hr_status add_instance(hr_kernel *kernel, const hri_deduced *deduced, size_t size,
                                        hr_kernel **instance) {
    hri_instance *added = hri_alloc(1, sizeof *added + size);
    if (!added) return HR_ERROR_OUT_OF_MEMORY;
    memcpy(added->deduced, deduced, size);
    const hr_status status =
        suits_own_instance(kernel, deduced) ? HR_OK : get_instance(kernel, deduced, &added->kernel);
    if (status != HR_OK) {
        free(added);
        return status;
    }
    *instance = added->kernel ? added->kernel : kernel;
    hri_instance *head = kernel->instances;
    do {
        added->next = head;
    } while (!atomic_compare_exchange_weak(&kernel->instances, &head, added));
    return HR_OK; // NOLINT(clang-analyzer-unix.Malloc): the list now holds it
}

HRI_HOT hr_status hri_kernel_deduce(hr_kernel *kernel, hr_args args, hr_kernel **instance) {
    const hri_template *template = kernel->template;
    hri_deduced deduced[HRI_MAX_TEMPLATE_PARAMETERS];
    const size_t size = template->slots.count * sizeof *deduced;
    if (HRI_UNLIKELY(args.count < kernel->signature->count))
        return hri_refuse_count(kernel, kernel->signature->count, args.count);
    if (args.count) HRI_REQUIRE(args.items);
    memset(deduced, 0, size);
    for (size_t i = 0; i < template->rules.count; i++) {
        const hri_deduction_rule *rule = &template->rules.items[i];
        if (!deduced[rule->slot].lanes && rule->argument < args.count)
            deduced[rule->slot] = deduce(rule->from, &args.items[rule->argument]);
    }
    for (const hri_instance *each = kernel->instances; each; each = each->next) {
        if (memcmp(each->deduced, deduced, size) != 0) continue;
        *instance = each->kernel ? each->kernel : kernel;
        return HR_OK;
    }
    return add_instance(kernel, deduced, size, instance);
}

hr_status hr_kernel_instance(hr_kernel *kernel, hr_args args, hr_kernel **instance) {
    HRI_REQUIRE(kernel);
    HRI_REQUIRE(instance);
    *instance = kernel;
    return kernel->template ? hri_kernel_deduce(kernel, args, instance) : HR_OK;
}

bool hr_kernel_is_template(const hr_kernel *kernel) {
    return kernel->template;
}
