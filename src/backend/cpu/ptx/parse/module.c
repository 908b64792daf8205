#include "backend/cpu/ptx/ir/module.h"

#include <limits.h>
#include <string.h>

void hri_ptx_free_function(ptx_function *function) {
    if (!function) return;
    hri_ptx_free_kernel(function->kernel);
    free(function->code.items);
    free(function->values.items);
    free(function->parameter_offsets.items);
    free(function->parameter_sizes.items);
    free(function->variable_starts.items);
    free(function->lists.items);
    free(function);
}

void hri_ptx_unload(hri_ptx_module *module) {
    if (!module) return;
    for (size_t i = 0; i < module->symbols.count; i++) {
        hri_ptx_free_function(module->symbols.items[i].function);
        free(module->symbols.items[i].allocation);
    }
    free(module->symbols.items);
    free(module->files.items);
    free(module->locations.items);
    hri_map_free(&module->exported);
    hri_map_free(&module->by_name);
    pthread_mutex_destroy(&module->lock);
    free(module->text);
    free(module);
}

hr_status hri_ptx_load(const char *text, size_t size, hri_ptx_module **module) {
    *module = NULL;
    if (size > INT_MAX) return hri_fail(HR_ERROR_COMPILE, "the PTX is over the limit of 2 GiB");
    hri_ptx_module *loaded = HRI_NEW(hri_ptx_module);
    if (!loaded) return HR_ERROR_OUT_OF_MEMORY;
    pthread_mutex_init(&loaded->lock, NULL);
    loaded->text = hri_copy_bytes(text, size);
    hr_status status = loaded->text ? hri_ptx_parse(loaded, size) : HR_ERROR_OUT_OF_MEMORY;
    for (size_t i = loaded->symbols.count; status == HR_OK && i-- > 1;) {
        const ptx_name *name = &loaded->symbols.items[i].name;
        status = hri_map_set(&loaded->by_name, name->text, (size_t)name->size, i);
    }
    if (status == HR_OK)
        *module = loaded;
    else
        hri_ptx_unload(loaded);
    return status;
}

/* An exported symbol, or else the first that is private to its unit, or else the unused one. */
static uint32_t find_symbol(const hri_ptx_module *module, const char *name) {
    const size_t size = strlen(name);
    const uintptr_t *found = hri_map_find(&module->exported, name, size);
    if (!found) found = hri_map_find(&module->by_name, name, size);
    return found ? (uint32_t)*found : 0;
}

hr_status hri_ptx_find_kernel(hri_ptx_module *module, const char *name,
                              const hri_ptx_kernel **kernel) {
    const uint32_t symbol = find_symbol(module, name);
    ptx_function *function = module->symbols.items[symbol].function;
    if (!function || !function->is_entry)
        return hri_fail(HR_ERROR_NOT_FOUND, "the code has no kernel called `%s`", name);
    pthread_mutex_lock(&module->lock);
    const hr_status status =
        function->kernel ? HR_OK : hri_ptx_link(module, symbol, &function->kernel);
    *kernel = function->kernel;
    pthread_mutex_unlock(&module->lock);
    return status;
}

const hri_ptx_kernel_info *hri_ptx_describe(const hri_ptx_kernel *kernel) {
    return &kernel->info;
}

hr_status hri_ptx_find_global(hri_ptx_module *module, const char *name, void **address,
                              size_t *size) {
    const ptx_symbol *symbol = &module->symbols.items[find_symbol(module, name)];
    if (!symbol->memory)
        return hri_fail(HR_ERROR_NOT_FOUND,
                        "the code has no __device__ or __constant__ variable called `%s`", name);
    *address = symbol->memory;
    *size = symbol->size;
    return HR_OK;
}

void hri_ptx_bind_global(hri_ptx_module *module, const char *name, void *address) {
    ptx_symbol *symbol = &module->symbols.items[find_symbol(module, name)];
    if (symbol->memory) symbol->memory = address;
}
