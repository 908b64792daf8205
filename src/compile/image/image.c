#include "compile/image/image.h"

#include "base/alloc.h"

static void destroy_image(void *self) {
    hri_image *image = self;
    hri_symbol_list_free(&(hri_symbol_list){.items = image->symbols, .count = image->symbol_count});
    for (size_t i = 0; i < HRI_COUNT(image->indexes); i++)
        hri_name_index_free(image->indexes[i]);
    free(image->code);
    free(image->name);
    free(image->log);
    free(image);
}

hr_status hri_image_new(const char *name, hr_code_kind kind, bool is_for_cpu, hri_image **image) {
    hri_image *made = HRI_NEW(hri_image);
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(made, destroy_image);
    made->kind = kind;
    made->is_for_cpu = is_for_cpu;
    made->name = hri_copy_string(name);
    if (!made->name) {
        hri_release(made);
        return HR_ERROR_OUT_OF_MEMORY;
    }
    *image = made;
    return HR_OK;
}

hr_status hri_image_fill(hri_image *image, hri_text *code, hri_text *log, hri_symbol_list *symbols,
                         const hri_code_facts *facts) {
    image->size = code->size;
    HRI_TRY(hri_text_take(code, &image->code));
    HRI_TRY(hri_text_take(log, &image->log));
    if (!image->is_for_cpu) image->kind = facts->kind;
    image->needs_link = facts->needs_link || image->kind == HR_CODE_LTOIR;
    image->has_mutable_globals = facts->has_mutable_globals;
    image->symbols = symbols->items;
    image->symbol_count = symbols->count;
    hri_map_free(&symbols->by_lowered_name);
    *symbols = (hri_symbol_list){0};
    return HR_OK;
}

hr_status hri_image_require_whole(const hri_image *image) {
    if (!image->needs_link) return HR_OK;
    hri_symbol_list symbols = {0};
    hri_code_facts facts;
    hr_status status = hri_code_inspect(image->code, image->size, &symbols, &facts);
    hri_symbol_list_free(&symbols);
    if (status != HR_OK) return status;
    hri_text name = {0};
    hri_spell_in_full(facts.undefined, &name);
    status = hri_fail(HR_ERROR_COMPILE,
                      "%s uses `%s`, which it does not define; to define it in another unit, "
                      "compile both with relocatable_device_code and link them",
                      image->name, hri_text_string(&name));
    hri_text_free(&name);
    return status;
}
