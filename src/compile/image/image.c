#include "compile/image/image.h"

#include "compile/lexer.h"
#include "compile/types/type.h"

static void destroy_image(void *self) {
    hri_image *image = self;
    hri_symbol_list_free(&(hri_symbol_list){.items = image->symbols, .count = image->symbol_count});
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
    image->needs_link = facts->needs_link || image->kind == HR_CODE_LTOIR;
    image->has_mutable_globals = facts->has_mutable_globals;
    image->symbols = symbols->items;
    image->symbol_count = symbols->count;
    hri_map_free(&symbols->by_lowered_name);
    *symbols = (hri_symbol_list){0};
    return HR_OK;
}

/* The ways to name a symbol, from the most exact. The first that matches anything decides. */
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
    const hri_entity entity = hri_demangle(&pool, symbol->lowered_name);
    if (entity.name)
        spell_tree(&entity, way, text);
    else
        hri_text_add(text, symbol->name);
    if (hri_type_pool_free(&pool) != HR_OK) text->status = pool.status;
}

hr_status hri_image_require_whole(const hri_image *image) {
    if (!image->needs_link) return HR_OK;
    hri_symbol_list symbols = {0};
    hri_code_facts facts;
    hr_status status = hri_code_inspect(image->code, image->size, &symbols, &facts);
    hri_symbol_list_free(&symbols);
    if (status != HR_OK) return status;
    hri_text name = {0};
    spell(&(hri_symbol){.name = facts.undefined, .lowered_name = facts.undefined}, WITH_PARAMETERS,
          &name);
    status = hri_fail(HR_ERROR_COMPILE,
                      "%s uses `%s`, which it does not define; to define it in another unit, "
                      "compile both with relocatable_device_code and link them",
                      image->name, hri_text_string(&name));
    hri_text_free(&name);
    return status;
}

static hri_lexer first_token(const char *name) {
    hri_lexer token = hri_lex(name);
    hri_lex_accept(&token, "&");
    hri_lex_accept(&token, "::");
    return token;
}

static bool has_same_tokens(const char *left, const char *right) {
    hri_lexer a = first_token(left), b = first_token(right);
    for (; a.length == b.length && !memcmp(a.text, b.text, a.length); hri_lex_next(&a)) {
        if (a.kind == HRI_TOKEN_END) return true;
        hri_lex_next(&b);
    }
    return false;
}

static hr_status matches(const hri_symbol *symbol, spelling way, const char *name, bool *result) {
    if (way <= WRITTEN) {
        *result = way == LOWERED ? strcmp(symbol->lowered_name, name) == 0
                                 : has_same_tokens(symbol->name, name);
        return HR_OK;
    }
    hri_text text = {0};
    spell(symbol, way, &text);
    *result = has_same_tokens(hri_text_string(&text), name);
    const hr_status status = text.status;
    hri_text_free(&text);
    return status;
}

/* Lists the symbols of one kind that match `name`, or all of them if it is NULL. */
static size_t list_symbols(const hri_image *image, bool is_kernel, spelling way, const char *name,
                           hri_text *text) {
    enum { MOST_LISTED = 20 };
    size_t count = 0;
    for (size_t i = 0; i < image->symbol_count && text->status == HR_OK; i++) {
        const hri_symbol *symbol = &image->symbols[i];
        bool is_match = true;
        if (name) text->status = matches(symbol, way, name, &is_match);
        if (symbol->is_kernel != is_kernel || !is_match || ++count > MOST_LISTED) continue;
        if (count > 1) hri_text_add(text, ", ");
        if (name)
            spell(symbol, WITH_PARAMETERS, text);
        else
            hri_text_add(text, symbol->name);
    }
    if (count > MOST_LISTED) hri_text_format(text, " and %zu more", count - MOST_LISTED);
    return count;
}

static hr_status refuse(const hri_image *image, const char *name, bool is_kernel, spelling way) {
    const char *noun = is_kernel ? "kernel" : "variable";
    const bool is_ambiguous = way < SPELLINGS;
    hri_text list = {0};
    const size_t count = list_symbols(image, is_kernel, way, is_ambiguous ? name : NULL, &list);
    hr_status status = list.status;
    if (status == HR_OK && is_ambiguous)
        status = hri_fail(HR_ERROR_INVALID, "%s has several %ss called `%s`; ask for one of: %s",
                          image->name, noun, name, hri_text_string(&list));
    else if (status == HR_OK)
        status = hri_fail(HR_ERROR_NOT_FOUND, "%s has no %s called `%s`; it has %s%s", image->name,
                          noun, name, count ? list.data : "none",
                          !count || strchr(name, '<')
                              ? " (a template's instance must be listed in name_expressions)"
                              : "");
    hri_text_free(&list);
    return status;
}

hr_status hri_image_find(const hri_image *image, const char *name, bool is_kernel,
                         const hri_symbol **symbol) {
    for (spelling way = LOWERED; way < SPELLINGS; way++) {
        const hri_symbol *found = NULL;
        for (size_t i = 0; i < image->symbol_count; i++) {
            const hri_symbol *each = &image->symbols[i];
            bool is_match = false;
            if (each->is_kernel == is_kernel) HRI_TRY(matches(each, way, name, &is_match));
            if (!is_match) continue;
            if (found && strcmp(found->lowered_name, each->lowered_name) != 0)
                return refuse(image, name, is_kernel, way);
            if (!found) found = each;
        }
        if (found) {
            *symbol = found;
            return HR_OK;
        }
    }
    return refuse(image, name, is_kernel, SPELLINGS);
}
