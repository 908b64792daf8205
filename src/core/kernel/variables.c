/* A module's variables. Each has one buffer, by which all work on it is ordered. */
#include "core/kernel/module.h"

static hr_status keep_variable(hr_module *module, hri_loaded_module *loaded, void *address,
                               size_t size, hr_buffer **buffer) {
    hri_assert_held(HRI_RANK_MODULE);
    const uintptr_t *known =
        hri_map_find(&module->variables_by_address, (void *)&address, sizeof address);
    *buffer = known ? (hr_buffer *)*known : NULL;
    if (known) return HR_OK;
    const hr_wrap_options options = {
        sizeof options, HR_MEMORY_DEVICE, loaded->device, NULL, {hri_release, loaded}};
    HRI_TRY(HRI_RESERVE(&module->variables, module->variables.count + 1));
    HRI_TRY(hr_buffer_wrap(address, size, &options, buffer));
    hri_retain(loaded);
    module->variables.items[module->variables.count++] = *buffer;
    return hri_map_set(&module->variables_by_address, (void *)&(*buffer)->address, sizeof address,
                       (uintptr_t)*buffer);
}

/* The buffer lives as long as the module. `symbol` may be NULL. */
static hr_status find_variable(hr_module *module, hri_loaded_module *loaded,
                               const char *lowered_name, const hri_symbol *symbol,
                               hr_buffer **buffer) {
    void *address = NULL, *shared = NULL;
    size_t size = 0;
    HRI_TRY(HRI_CALL(loaded->device, code->global, loaded->native, lowered_name, &address, &size));
    if (symbol) HRI_TRY(hri_find_storage(loaded, symbol, &shared));
    return HRI_LOCKED(&module->lock,
                      keep_variable(module, loaded, shared ? shared : address, size, buffer));
}

hr_status hr_module_get_global(hr_module *module, hr_device *device, const char *name,
                               hr_buffer **buffer) {
    HRI_REQUIRE(name);
    HRI_REQUIRE(buffer);
    hri_loaded_module *loaded;
    const hri_symbol *symbol;
    const char *lowered_name;
    hr_buffer *found;
    HRI_TRY(hri_module_on(module, NULL, device, &loaded));
    HRI_TRY(hri_module_resolve(loaded->image, name, false, &symbol, &lowered_name));
    const hr_status status = find_variable(module, loaded, lowered_name, symbol, &found);
    if (status != HR_OK) return hri_fail_within(status, "variable %s", name);
    hri_take(&module->lock);
    if (symbol && symbol->signature && symbol->signature->count && !found->allocation->dtype.bits)
        found->allocation->dtype = symbol->signature->parameters[0].dtype;
    const bool is_new =
        !found->allocation->is_asked_for && (!module->device || loaded->device == module->device);
    const bool is_noted = !is_new || hri_strings_add(&module->asked_names, name);
    found->allocation->is_asked_for |= is_new && is_noted;
    if (!is_noted) module->asked_names.status = HR_OK;
    hri_drop(&module->lock);
    if (!is_noted) return HR_ERROR_OUT_OF_MEMORY;
    *buffer = hri_retain(found);
    return HR_OK;
}

/* One byte of the module's own stands for all variables that the loader cannot find. */
static hr_status add_variable(hr_module *module, hri_function *function,
                              const hri_reached *reached) {
    hri_loaded_module *loaded = function->module;
    const hri_symbol *symbol = NULL;
    hr_buffer *buffer;
    hr_status status = hri_image_find(loaded->image, reached->lowered_name, false, &symbol);
    if (status != HR_ERROR_OUT_OF_MEMORY)
        status = find_variable(module, loaded, reached->lowered_name,
                               status == HR_OK ? symbol : NULL, &buffer);
    if (status == HR_ERROR_NOT_FOUND)
        status = HRI_LOCKED(&module->lock,
                            keep_variable(module, loaded, &module->saved_size, 1, &buffer));
    HRI_TRY(status);
    hri_operand operand = hri_buffer_operand(buffer, reached->is_written);
    operand.parameter = HRI_HIDDEN;
    if (reached->is_volatile) operand.ordering = HRI_ORDER_VOLATILE;
    return HRI_PUSH(&function->variables, operand);
}

hr_status hri_find_variables(hr_module *module, const hri_signature *traced,
                             hri_function *function) {
    const hri_image *image = function->module->image;
    function->is_opaque = image->has_mutable_globals;
    if (traced && traced->is_traced) {
        function->is_opaque = traced->variables.count || traced->follows_addresses;
        for (size_t i = 0; i < traced->variables.count; i++)
            HRI_TRY(add_variable(module, function, &traced->variables.items[i]));
        return HR_OK;
    }
    for (size_t i = 0; image->has_mutable_globals && i < image->symbol_count; i++)
        if (!image->symbols[i].is_kernel)
            HRI_TRY(add_variable(module, function,
                                 &(hri_reached){image->symbols[i].lowered_name, true, false}));
    return HR_OK;
}
