/* Saving and loading a module. If the host has had any of its variables, the recipe's bytes go
 * inside a wrapper that has their values too. docs/processes.md has the format. */
#include "base/bytes.h"
#include "core/kernel/module.h"
#include <headrace/copy.h>
#include <stdlib.h>

#define MAGIC "\x89HRvalues"

enum { VERSION = 1, MAGIC_SIZE = sizeof MAGIC - 1 };

static hr_status refuse_addresses(const char *name, const char *bytes, size_t size) {
    uintptr_t word;
    for (size_t at = 0; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, bytes + at, sizeof word);
        if (word >> 32 && word < (uintptr_t)1 << 56 &&
            hri_locate((void *)word).memory != HR_MEMORY_PAGEABLE)
            return hri_fail(HR_ERROR_TYPE,
                            "the variable `%s` holds an address, which means nothing to a copy of "
                            "the module; clear it first, and set it again in the copy",
                            name);
    }
    return HR_OK;
}

static hr_status put_value(hr_module *module, const char *name, hri_text *out) {
    hr_buffer *variable;
    HRI_TRY(hr_module_get_global(module, NULL, name, &variable));
    char *bytes = hri_alloc(1, variable->size);
    hr_stream *stream = hri_default_stream(hr_buffer_device(variable));
    hr_status status =
        bytes ? hr_buffer_read(stream, bytes, variable, variable->size) : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK) status = refuse_addresses(name, bytes, variable->size);
    hri_put_string(out, name);
    if (status == HR_OK) hri_put_bytes(out, bytes, variable->size);
    free(bytes);
    hri_release(variable);
    return status;
}

static hr_status write_module(hr_module *module, hri_text *out) {
    const size_t count = HRI_LOCKED(&module->lock, module->asked_names.count);
    char *recipe;
    size_t size;
    HRI_TRY(hri_recipe_save(module->main.recipe, &recipe, &size));
    if (count) {
        hri_text_add(out, MAGIC);
        hri_put_number(out, VERSION);
    }
    (count ? hri_put_bytes : hri_text_append)(out, recipe, size);
    free(recipe);
    if (count) hri_put_number(out, count);
    for (size_t i = 0; i < count; i++)
        HRI_TRY(put_value(module, HRI_LOCKED(&module->lock, module->asked_names.items[i]), out));
    if (count) hri_put_seal(out);
    return out->status;
}

static const char *keep(hr_module *module, const hri_text *text) {
    const char *last = module->saves.count ? module->saves.items[module->saves.count - 1] : NULL;
    if (last && module->saved_size == text->size && memcmp(last, text->data, text->size) == 0)
        return last;
    last = hri_strings_add_bytes(&module->saves, text->data, text->size);
    if (last) module->saved_size = text->size;
    module->saves.status = HR_OK;
    return last;
}

hr_status hr_module_save(hr_module *module, const void **bytes, size_t *size) {
    HRI_REQUIRE(module);
    if (!module->main.image->size)
        return hri_fail(HR_ERROR_INVALID, "a kernel from a handle has no code to save");
    HRI_REQUIRE(bytes);
    HRI_REQUIRE(size);
    HRI_TRY(hri_check_process());
    hri_text text = {0};
    const hr_status status = write_module(module, &text);
    const char *kept = status == HR_OK ? HRI_LOCKED(&module->lock, keep(module, &text)) : NULL;
    if (kept) *bytes = kept, *size = text.size;
    hri_text_free(&text);
    return status != HR_OK || kept ? status : HR_ERROR_OUT_OF_MEMORY;
}

static hr_status check_whole(const hri_reader *in) {
    return in->is_bad ? hri_fail(HR_ERROR_INVALID,
                                 "the saved module is cut short or damaged; save it again")
                      : HR_OK;
}

static hr_status set_value(hr_module *module, hri_reader *in) {
    size_t size = 0;
    hr_buffer *variable;
    const char *name = hri_get_string(in), *bytes = hri_get_bytes(in, &size);
    HRI_TRY(check_whole(in));
    HRI_TRY(hr_module_get_global(module, NULL, name, &variable));
    const hr_status status =
        size == variable->size
            ? hr_buffer_write(hri_default_stream(hr_buffer_device(variable)), variable, bytes, size)
            : hri_fail(HR_ERROR_INVALID,
                       "the variable `%s` was saved with %zu bytes, and has %zu on this device",
                       name, size, variable->size);
    hri_release(variable);
    return status;
}

hr_status hr_module_load(hr_device *device, const void *code, size_t size,
                         const hr_load_options *given, hr_module **loaded) {
    HRI_REQUIRE(code);
    HRI_REQUIRE(loaded);
    hr_load_options options;
    hri_reader in = {0};
    hri_recipe *recipe;
    hr_module *module;
    size_t count = 0;
    HRI_TRY(hri_read_options(&options, sizeof options, given, "hr_load_options"));
    if (size >= MAGIC_SIZE && memcmp(code, MAGIC, MAGIC_SIZE) == 0) {
        in = hri_read_sealed(code, size);
        in.is_bad |= in.left < MAGIC_SIZE;
        HRI_TRY(check_whole(&in));
        in.at += MAGIC_SIZE;
        in.left -= MAGIC_SIZE;
        if (hri_get_number(&in, UINT64_MAX) != VERSION)
            return hri_fail(HR_ERROR_UNSUPPORTED,
                            "a later release saved this module; upgrade Headrace");
        code = hri_get_bytes(&in, &size);
        count = hri_get_number(&in, in.left);
        HRI_TRY(check_whole(&in));
    }
    HRI_TRY(
        hri_recipe_from_code(code, size, options.kind, options.name ? options.name : "", &recipe));
    HRI_TRY(hri_module_create(device, recipe, &module));
    hr_status status = HR_OK;
    for (; count && status == HR_OK; count--)
        status = set_value(module, &in);
    if (status == HR_OK)
        *loaded = module;
    else
        hri_keeping_message(hri_release, module);
    return status;
}
