/* Finding a symbol by any of its names. Each way to spell names gets an index when it is first
 * needed, so that fetching every kernel takes time in proportion to their number. */
#include "base/string_list.h"
#include "compile/image/image.h"
#include "compile/lexer.h"
#include "compile/types/type.h"

/* From the most exact. The first that matches anything decides. */
typedef enum spelling {
    LOWERED,         /* _ZN2ns5scaleIfEEvPT_ */
    WRITTEN,         /* the name expression, or else as QUALIFIED */
    WITH_PARAMETERS, /* ns::scale<float>(float*) */
    QUALIFIED,       /* ns::scale<float> */
    TEMPLATE,        /* ns::scale */
    UNSCOPED,        /* scale<float> */
    BARE,            /* scale */
    SPELLINGS
} spelling;

_Static_assert(SPELLINGS == HRI_COUNT(((hri_image *)0)->indexes), "an index for each spelling");

struct hri_name_index {
    hri_map first; /* by key: the index of the first symbol, or AMBIGUOUS */
    hri_strings keys;
};

#define AMBIGUOUS UINTPTR_MAX

static void spell_tree(const hri_entity *entity, spelling way, hri_text *text) {
    hri_type name = *entity->name, last;
    const bool is_instance = name.kind == HRI_TYPE_INSTANCE;
    if (way == UNSCOPED || way == BARE) {
        last = is_instance ? *name.inner : name;
        if (last.kind == HRI_TYPE_NAME) last.inner = NULL;
        if (is_instance)
            name.inner = &last;
        else
            name = last;
    }
    hri_type_print(is_instance && (way == TEMPLATE || way == BARE) ? name.inner : &name, text);
    if (way != WITH_PARAMETERS || !entity->parameters) return;
    hri_text_add(text, "(");
    hri_type_print(entity->parameters, text);
    hri_text_add(text, ")");
}

static void spell(const hri_symbol *symbol, spelling way, hri_text *text) {
    hri_type_pool pool = {0};
    const hri_entity entity =
        way > WRITTEN ? hri_demangle(&pool, symbol->lowered_name) : (hri_entity){0};
    if (entity.name)
        spell_tree(&entity, way, text);
    else
        hri_text_add(text, way == LOWERED ? symbol->lowered_name : symbol->name);
    if (hri_type_pool_free(&pool) != HR_OK) text->status = pool.status;
}

void hri_spell_in_full(const char *lowered_name, hri_text *text) {
    spell(&(hri_symbol){.name = (char *)lowered_name, .lowered_name = (char *)lowered_name},
          WITH_PARAMETERS, text);
}

/* The kind of symbol, then the name's tokens with one space before each. */
static void write_key(const char *name, bool is_kernel, hri_text *key) {
    hri_lexer token = hri_lex(name);
    hri_lex_accept(&token, "&");
    hri_lex_accept(&token, "::");
    hri_text_add(key, is_kernel ? "k" : "v");
    for (; token.kind != HRI_TOKEN_END; hri_lex_next(&token)) {
        hri_text_add(key, " ");
        hri_text_append(key, token.text, token.length);
    }
}

static hr_status add_symbol(const hri_image *image, size_t number, spelling way,
                            hri_name_index *index) {
    const hri_symbol *symbol = &image->symbols[number];
    hri_text name = {0};
    spell(symbol, way, &name);
    hri_text text = {.status = name.status};
    write_key(hri_text_string(&name), symbol->is_kernel, &text);
    hri_text_free(&name);
    const char *key = hri_strings_take(&index->keys, &text);
    if (!key) return index->keys.status;
    uintptr_t *first = hri_map_find(&index->first, key, strlen(key));
    if (!first) return hri_map_set(&index->first, key, strlen(key), number);
    if (*first != AMBIGUOUS &&
        strcmp(image->symbols[*first].lowered_name, symbol->lowered_name) != 0)
        *first = AMBIGUOUS;
    return HR_OK;
}

void hri_name_index_free(hri_name_index *index) {
    if (!index) return;
    hri_map_free(&index->first);
    hri_strings_free(&index->keys);
    free(index);
}

static hr_status get_index(const hri_image *image, spelling way, hri_name_index **index) {
    hri_name_index *_Atomic *slot = &((hri_image *)image)->indexes[way];
    *index = *slot;
    if (*index) return HR_OK;
    hri_name_index *made = HRI_NEW(hri_name_index);
    hr_status status = made ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < image->symbol_count && status == HR_OK; i++)
        status = add_symbol(image, i, way, made);
    if (status == HR_OK && atomic_compare_exchange_strong(slot, index, made))
        *index = made;
    else
        hri_name_index_free(made);
    return status;
}

/* Lists the symbols of one kind whose key in `index` is `key`, or all of them if that is NULL. */
static size_t list_symbols(const hri_image *image, bool is_kernel, const hri_name_index *index,
                           const char *key, hri_text *text) {
    enum { MOST_LISTED = 20 };
    size_t count = 0;
    for (size_t i = 0; i < image->symbol_count; i++) {
        const hri_symbol *symbol = &image->symbols[i];
        const bool is_match = !key || strcmp(index->keys.items[i], key) == 0;
        if (symbol->is_kernel != is_kernel || !is_match || ++count > MOST_LISTED) continue;
        if (count > 1) hri_text_add(text, ", ");
        spell(symbol, key ? WITH_PARAMETERS : WRITTEN, text);
    }
    if (count > MOST_LISTED) hri_text_format(text, " and %zu more", count - MOST_LISTED);
    return count;
}

static hr_status refuse(const hri_image *image, const char *name, bool is_kernel,
                        const hri_name_index *index, const char *key) {
    const char *noun = is_kernel ? "kernel" : "variable";
    hri_text list = {0};
    const size_t count = list_symbols(image, is_kernel, index, key, &list);
    hr_status status = list.status;
    if (status == HR_OK && key)
        status = hri_fail(HR_ERROR_INVALID, "%s has several %ss called `%s`; ask for one of: %s",
                          image->name, noun, name, hri_text_string(&list));
    else if (status == HR_OK)
        status = hri_fail(HR_ERROR_NOT_FOUND, "%s has no %s called `%s`; it has %s%s", image->name,
                          noun, name, count ? list.data : "none",
                          strchr(name, '<') ? ". Code that is linked or loaded has only the "
                                              "instances that were in name_expressions"
                                            : "");
    hri_text_free(&list);
    return status;
}

static hr_status find_key(const hri_image *image, const char *name, bool is_kernel,
                          const hri_text *key, const hri_symbol **symbol) {
    HRI_TRY(key->status);
    for (spelling way = LOWERED; way < SPELLINGS; way++) {
        hri_name_index *index;
        HRI_TRY(get_index(image, way, &index));
        const uintptr_t *first = hri_map_find(&index->first, key->data, key->size);
        if (!first) continue;
        if (*first == AMBIGUOUS) return refuse(image, name, is_kernel, index, key->data);
        *symbol = &image->symbols[*first];
        return HR_OK;
    }
    return refuse(image, name, is_kernel, NULL, NULL);
}

hr_status hri_image_find(const hri_image *image, const char *name, bool is_kernel,
                         const hri_symbol **symbol) {
    hri_text key = {0};
    write_key(name, is_kernel, &key);
    const hr_status status = find_key(image, name, is_kernel, &key, symbol);
    hri_text_free(&key);
    return status;
}

hr_status hri_image_find_twin(const hri_image *image, const hri_symbol *symbol,
                              const hri_symbol **twin) {
    /* The lowered name of a symbol that is private to its file can differ from build to build. */
    const char *name = symbol->lowered_name;
    const bool is_private =
        strstr(name, "_GLOBAL__N") || strstr(name, "_INTERNAL_") || strstr(name, "__nv_static_");
    const spelling way = is_private ? WITH_PARAMETERS : LOWERED;
    hri_name_index *index;
    HRI_TRY(get_index(image, way, &index));
    hri_text text = {0};
    spell(symbol, way, &text);
    hri_text key = {.status = text.status};
    write_key(hri_text_string(&text), symbol->is_kernel, &key);
    const hr_status status = key.status;
    const uintptr_t *first =
        status == HR_OK ? hri_map_find(&index->first, key.data, key.size) : NULL;
    hri_text_free(&text);
    hri_text_free(&key);
    *twin = first && *first != AMBIGUOUS ? &image->symbols[*first] : NULL;
    if (!first || *twin) return status;
    return hri_fail(HR_ERROR_UNSUPPORTED,
                    "several variables are called `%s`, so an instance that is built later cannot "
                    "share them; list the instance in name_expressions",
                    symbol->name);
}
