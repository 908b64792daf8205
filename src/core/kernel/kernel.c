/* Finding a kernel on each device, and settling its signature. */
#include "backend/attributes.h"
#include "base/alloc.h"
#include "base/dtype.h"
#include "base/text.h"
#include "core/kernel/module.h"

static void free_function(hri_function *function) {
    hri_release(function->signature);
    free(function);
}

static void destroy(void *self) {
    hr_kernel *kernel = self;
    for (hri_function *next, *each = kernel->functions; each; each = next) {
        next = each->next;
        free_function(each);
    }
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

static hr_status make_function(const hr_kernel *kernel, hri_loaded_module *loaded,
                               hri_function **made) {
    const hri_symbol *symbol;
    const char *lowered_name;
    void *native = NULL;
    layout actual;
    HRI_TRY(hri_module_resolve(loaded, kernel->name, true, &symbol, &lowered_name));
    hr_status status =
        HRI_CALL(loaded->device, code->function, loaded->native, lowered_name, &native);
    if (status == HR_OK) status = read_layout(loaded->device, native, &actual);
    if (status != HR_OK) return hri_fail_within(status, "kernel %s", kernel->name);

    hri_function *function = hri_alloc(1, sizeof *function + actual.count * sizeof(uint32_t));
    if (!function) return HR_ERROR_OUT_OF_MEMORY;
    function->device = loaded->device;
    function->module = loaded;
    function->native = native;
    for (size_t i = 0; i < actual.count; i++) {
        function->offsets[i] = actual.offsets[i];
        function->parameters_size = (size_t)actual.offsets[i] + actual.sizes[i];
    }
    status = settle_signature(kernel, symbol, lowered_name, &actual, function);
    if (status == HR_OK) status = read_attributes(function);
    if (status != HR_OK) {
        free_function(function);
        return hri_fail_within(status, "kernel %s", kernel->name);
    }
    *made = function;
    return HR_OK;
}

/* Threads that race here each add an equal entry, which does no harm. */
hr_status hri_kernel_add_device(hr_kernel *kernel, hr_device *device, hri_function **added) {
    hri_loaded_module *loaded;
    hri_function *function;
    HRI_TRY(hri_module_on(kernel->module, device, &loaded));
    HRI_TRY(make_function(kernel, loaded, &function));
    hri_function *head = kernel->functions;
    do {
        function->next = head;
    } while (!atomic_compare_exchange_weak(&kernel->functions, &head, function));
    *added = function;
    return HR_OK;
}

static hr_status set_up(hr_kernel *kernel, const char *name, const char *signature) {
    kernel->name = hri_copy_string(name);
    if (!kernel->name) return HR_ERROR_OUT_OF_MEMORY;
    if (signature) {
        HRI_TRY(hri_signature_parse(signature, &kernel->declared));
        kernel->declaration = hri_copy_string(signature);
        if (!kernel->declaration) return HR_ERROR_OUT_OF_MEMORY;
    }
    HRI_TRY(hri_kernel_add_device(kernel, NULL, &kernel->first));
    hri_text text = {0};
    hri_text_format(&text, "%s(", name);
    for (size_t i = 0; i < kernel->first->signature->count; i++)
        hri_text_format(&text, "%s%s", i ? ", " : "",
                        kernel->first->signature->parameters[i].type_name);
    hri_text_add(&text, ")");
    return hri_text_take(&text, &kernel->description);
}

hr_status hr_module_get_kernel(hr_module *module, const char *name, const char *signature,
                               hr_kernel **found) {
    HRI_REQUIRE(module);
    HRI_REQUIRE(name);
    HRI_REQUIRE(found);
    hr_kernel *kernel = HRI_NEW(hr_kernel);
    if (!kernel) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(kernel, destroy);
    kernel->module = hri_retain(module);
    const hr_status status = set_up(kernel, name, signature);
    if (status == HR_OK)
        *found = kernel;
    else
        hri_release(kernel);
    return status;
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
    const hri_function *function = kernel->first;
    if (index >= function->signature->count) return false;
    *offset = function->offsets[index];
    *size = function->signature->parameters[index].size;
    return true;
}
