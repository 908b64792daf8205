/* Loading a module's code on a device. */
#include "core/buffer/buffer.h"
#include "core/kernel/module.h"

static void free_loaded(hri_loaded_module *loaded) {
    hri_usage_destroy(&loaded->usage);
    hri_release(loaded->image);
    hri_release(loaded->earlier);
    if (loaded->owner.release) loaded->owner.release(loaded->owner.data);
    free(loaded);
}

static void unload(void *self) {
    hri_loaded_module *loaded = self;
    loaded->device->backend.code->unload(loaded->device->handle, loaded->native);
    free_loaded(loaded);
}

static void retire(void *self) {
    hri_loaded_module *loaded = self;
    loaded->retiree = (hri_retiree){&loaded->usage, unload, loaded,
                                    loaded->device->backend.traits.free_blocks, .stalls = NULL};
    hri_retire(&loaded->retiree);
}

hr_status hri_find_storage(const hri_loaded_module *loaded, const hri_symbol *variable,
                           void **address) {
    *address = NULL;
    for (const hri_loaded_module *each = loaded->earlier; each; each = each->earlier) {
        const hri_symbol *twin;
        HRI_TRY(hri_image_find_twin(each->image, variable, &twin));
        if (twin)
            HRI_TRY(HRI_CALL(each->device, code->global, each->native, twin->lowered_name, address,
                             &(size_t){0}));
    }
    return HR_OK;
}

/* Binds in `code` before a GPU loads it, or with NULL, in what the CPU device has loaded. */
static hr_status bind_variables(const hri_loaded_module *loaded, char *code) {
    const hri_image *image = loaded->image;
    for (size_t i = 0; i < image->symbol_count; i++) {
        const hri_symbol *variable = &image->symbols[i];
        void *address;
        if (variable->is_kernel) continue;
        HRI_TRY(hri_find_storage(loaded, variable, &address));
        if (code)
            hri_image_bind(image, code, variable, address);
        else if (address)
            loaded->device->backend.code->bind(loaded->native, variable->lowered_name, address);
    }
    return HR_OK;
}

static hr_status load_image(hri_loaded_module *loaded) {
    hr_device *device = loaded->device;
    const hri_image *image = loaded->image;
    if (!loaded->earlier || device->backend.code->bind) {
        HRI_TRY(HRI_CALL(device, code->load, image->code, image->size, &loaded->native));
        const hr_status status = loaded->earlier ? bind_variables(loaded, NULL) : HR_OK;
        if (status != HR_OK) device->backend.code->unload(device->handle, loaded->native);
        return status;
    }
    char *code = hri_copy_bytes(image->code, image->size);
    hr_status status = code ? bind_variables(loaded, code) : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK) status = HRI_CALL(device, code->load, code, image->size, &loaded->native);
    free(code);
    return status;
}

static hri_loaded_module *find(const hr_module *module, const hri_part *part,
                               const hr_device *device) {
    hri_assert_held(HRI_RANK_MODULE);
    hri_loaded_module *found = module->loaded;
    while (found && (found->device != device || found->part != part))
        found = found->next;
    return found;
}

/* `main` is NULL unless the part uses the module's variables. */
static hr_status find_or_load(hr_module *module, const hri_part *part, hr_device *device,
                              hri_image *image, const hri_loaded_module *main,
                              hri_loaded_module **found) {
    *found = find(module, part, device);
    if (*found) return HR_OK;
    hri_loaded_module *loaded = HRI_NEW(hri_loaded_module);
    if (!loaded) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(loaded, retire);
    hri_usage_init(&loaded->usage);
    loaded->device = device;
    loaded->part = part;
    loaded->image = hri_retain(image);
    for (hri_loaded_module *each = module->loaded; main && each && !loaded->earlier;
         each = each->next)
        if (each->device == device && (each->earlier || each == main))
            loaded->earlier = hri_retain(each);
    const hr_status status = load_image(loaded);
    if (status != HR_OK) {
        free_loaded(loaded);
        return status;
    }
    loaded->next = module->loaded;
    *found = module->loaded = loaded;
    return HR_OK;
}

hr_status hri_module_on(hr_module *module, const hri_part *part, hr_device *device,
                        hri_loaded_module **loaded) {
    HRI_REQUIRE(module);
    HRI_TRY(hri_check_process());
    if (!device) device = module->device;
    if (!device) HRI_TRY(hr_device_open(NULL, &device));
    if (!part) part = &module->main;
    *loaded = HRI_LOCKED(&module->lock, find(module, part, device));
    if (*loaded) return HR_OK;
    if (!module->main.image->size)
        return hri_fail(HR_ERROR_INVALID,
                        "a kernel from a handle serves only %s; wrap it again for %s",
                        module->device->label, device->label);
    hri_image *image;
    hri_loaded_module *main = NULL;
    HRI_TRY(hri_build(part->recipe, device, true, &image));
    hr_status status = part != &module->main && image->has_mutable_globals
                           ? hri_module_on(module, NULL, device, &main)
                           : HR_OK;
    if (status == HR_OK)
        status = HRI_LOCKED(&module->lock, find_or_load(module, part, device, image, main, loaded));
    hri_release(image);
    return status;
}

static hr_status get_native(hr_module *module, hr_device *device, size_t which, void **native) {
    HRI_REQUIRE(native);
    hri_loaded_module *loaded;
    void *both[2] = {0};
    HRI_TRY(hri_module_on(module, NULL, device, &loaded));
    HRI_TRY(HRI_CALL(loaded->device, code->natives, loaded->native, NULL, both));
    *native = both[which];
    return HR_OK;
}

hr_status hr_module_native(hr_module *module, hr_device *device, void **native) {
    return get_native(module, device, 0, native);
}

hr_status hr_module_native_library(hr_module *module, hr_device *device, void **native) {
    return get_native(module, device, 1, native);
}

hr_status hri_module_adopt(hr_module *module, void *native) {
    hri_loaded_module *loaded = module->loaded = HRI_NEW(hri_loaded_module);
    if (!loaded) return HR_ERROR_OUT_OF_MEMORY;
    *loaded = (hri_loaded_module){
        .device = module->device, hri_retain(module->main.image), native, .part = &module->main};
    hri_object_init(loaded, retire);
    hri_usage_init(&loaded->usage);
    return HR_OK;
}

hr_status hri_module_resolve(const hri_image *image, const char *name, bool is_kernel,
                             const hri_symbol **symbol, const char **lowered_name) {
    *symbol = NULL;
    /* A packed fatbin lists no symbols, so its loader is asked. No loader knows a template's name.
     */
    if (image->symbol_count || (image->kind != HR_CODE_FATBIN && strchr(name, '<')))
        HRI_TRY(hri_image_find(image, name, is_kernel, symbol));
    *lowered_name = *symbol ? (*symbol)->lowered_name : name;
    return HR_OK;
}
