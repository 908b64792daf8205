#include "compile/template.h"

#include "base/dtype.h"
#include "compile/build/recipe.h"
#include "compile/types/parameter.h"

static void destroy(void *self) {
    hri_template *template = self;
    hri_release(template->signature);
    free(template->slots.items);
    free(template->rules.items);
    hri_strings_free(&template->pool);
    free(template);
}

static const char *keep(hri_template *template, const char *start, const char *end) {
    return hri_strings_add_bytes(&template->pool, start, (size_t)(end - start));
}

static size_t find_slot(const hri_template *template, const hri_lexer *word) {
    size_t slot = 0;
    while (slot < template->slots.count && !hri_lex_is(word, template->slots.items[slot].name))
        slot++;
    return slot;
}

static hr_status read_slots(hri_template *template, const char *declared, const char *arguments) {
    hri_declarator given = {.rest = arguments};
    for (hri_declarator item = {.rest = declared}; hri_declarator_next(&item);) {
        const hri_lexer *name = &item.name;
        hri_template_slot slot = {
            .name = name->length ? keep(template, name->text, name->text + name->length)
                                 : keep(template, item.first.text, item.end)};
        if (hri_declarator_next(&given))
            slot.given = keep(template, given.first.text,
                              item.is_pack ? arguments + strlen(arguments) : given.value_end);
        if (item.default_value) slot.fallback = keep(template, item.default_value, item.value_end);
        HRI_TRY(template->pool.status);
        HRI_TRY(HRI_PUSH(&template->slots, slot));
    }
    if (template->slots.count <= HRI_MAX_TEMPLATE_PARAMETERS) return HR_OK;
    return hri_fail(HR_ERROR_UNSUPPORTED,
                    "`%s` has over %d template parameters; list its instance in name_expressions",
                    template->name, HRI_MAX_TEMPLATE_PARAMETERS);
}

/* What the tokens of one parameter say. */
typedef struct shape {
    size_t pointers;
    bool is_span, is_const;
} shape;

static shape shape_of(const hri_declarator *item) {
    shape found = {0};
    for (hri_lexer token = item->first; token.text < item->end; hri_lex_next(&token)) {
        found.is_const |= !found.pointers && hri_lex_is(&token, "const");
        found.is_span |=
            hri_lex_is_among(&token, "tensor span mdspan") && token.text != item->name.text;
        found.pointers += hri_lex_is(&token, "*") || (hri_lex_is(&token, "[") && !found.pointers);
    }
    return found;
}

/* Adds the rules that one parameter gives: those for scalars, or all the others. */
static hr_status add_rules(hri_template *template, const hri_declarator *item, uint32_t argument,
                           bool wants_scalars) {
    const size_t pointers = shape_of(item).pointers;
    hri_lexer outer = {.text = ""}, previous = outer, next;
    size_t depth = 0, position = 0;
    for (hri_lexer token = item->first; token.text < item->end; previous = token, token = next) {
        next = token;
        hri_lex_next(&next);
        if (hri_lex_is(&token, "<") && !depth++) outer = previous;
        depth -= depth && hri_lex_is(&token, ">");
        position += depth == 1 && hri_lex_is(&token, ",");
        const size_t slot = find_slot(template, &token);
        if (slot == template->slots.count || template->slots.items[slot].given || item->is_pack ||
            token.text == item->name.text || hri_lex_is_among(&next, ":: ] <") ||
            hri_lex_is_among(&previous, ":: [") || pointers > 1 || depth > 1)
            continue;
        hri_deduction from = pointers ? HRI_FROM_ELEMENT : HRI_FROM_SCALAR;
        if (depth && hri_lex_is(&outer, "complex") && pointers)
            from = HRI_FROM_PART;
        else if (depth && hri_lex_is_among(&outer, "tensor span mdspan") && !pointers && !position)
            from = HRI_FROM_ELEMENT;
        else if (depth && hri_lex_is(&outer, "tensor") && !pointers && hri_lex_is(&next, ">") &&
                 hri_lex_is(&previous, ","))
            from = HRI_FROM_RANK;
        else if (depth)
            continue;
        if ((from == HRI_FROM_SCALAR) == wants_scalars)
            HRI_TRY(
                HRI_PUSH(&template->rules, (hri_deduction_rule){from, (uint32_t)slot, argument}));
    }
    return HR_OK;
}

/* The declaration less its name, with one space between two words. */
static hr_status write_type(const hri_declarator *item, char **type_name) {
    hri_text text = {0};
    bool follows_word = false;
    for (hri_lexer token = item->first; token.text < item->end; hri_lex_next(&token)) {
        if (token.text == item->name.text || hri_lex_is_among(&token, "__restrict__ __restrict"))
            continue;
        const bool is_word = token.kind != HRI_TOKEN_MARK;
        hri_text_format(&text, "%s%.*s", is_word && follows_word ? " " : "", (int)token.length,
                        token.text);
        follows_word = is_word || hri_lex_is(&token, ",");
    }
    return hri_text_take(&text, type_name);
}

static hr_status describe(const hri_declarator *item, hri_parameter *parameter) {
    const shape found = shape_of(item);
    hri_signature *plain = NULL;
    HRI_TRY(write_type(item, &parameter->type_name));
    if (hri_signature_parse(parameter->type_name, &plain) == HR_ERROR_OUT_OF_MEMORY)
        return HR_ERROR_OUT_OF_MEMORY;
    if (plain && plain->count) parameter->dtype = plain->parameters[0].dtype;
    hri_release(plain);
    parameter->kind =
        found.pointers || found.is_span ? HRI_PARAMETER_POINTER : HRI_PARAMETER_UNTYPED;
    parameter->element_is_const = found.is_const;
    return hri_parameter_set_name(parameter, item->name.text, item->name.length);
}

static hr_status read_template(hri_template *template, const hri_outlined_kernel *kernel,
                               const char *arguments) {
    template->name = hri_strings_add(&template->pool, kernel->name);
    HRI_TRY(template->pool.status);
    HRI_TRY(read_slots(template, kernel->template, arguments));
    uint32_t count = 0;
    for (hri_declarator item = {.rest = kernel->parameters}; hri_declarator_next(&item); count++)
        HRI_TRY(add_rules(template, &item, count, false));
    HRI_TRY(hri_signature_new(count, &template->signature));
    count = 0;
    for (hri_declarator item = {.rest = kernel->parameters}; hri_declarator_next(&item); count++) {
        HRI_TRY(add_rules(template, &item, count, true));
        HRI_TRY(describe(&item, &template->signature->parameters[count]));
    }
    return HR_OK;
}

static hr_status get_outline(hri_recipe *recipe, const hri_outline **outline) {
    hri_outline *known = recipe->outline, *made = known;
    if (!known) HRI_TRY(hri_unit_outline(recipe->source, recipe->headers, &made));
    if (!known && !atomic_compare_exchange_strong(&recipe->outline, &known, made))
        hri_release(made);
    *outline = recipe->outline;
    return HR_OK;
}

static bool has_same_tokens(const char *left, const char *right) {
    hri_lexer a = hri_lex(left), b = hri_lex(right);
    for (; a.kind != HRI_TOKEN_END && hri_lex_same(&a, &b); hri_lex_next(&b))
        hri_lex_next(&a);
    return hri_lex_same(&a, &b);
}

typedef struct request {
    const char *name;
    hri_text qualified; /* the name before any arguments, with no spaces */
    hri_lexer bare;
    const char *bracket; /* NULL if there are no arguments */
    const hri_outlined_kernel *found;
    bool has_others; /* several templates have that name */
} request;

/* A template of exactly that name wins over those that have it in some namespace. */
static void match(const hri_outline *outline, request *r) {
    bool is_exact = false;
    for (const hri_outlined_kernel *each = NULL;
         (each = hri_outline_next(outline, r->bare.text, r->bare.length, each));) {
        const bool is_same = strcmp(each->name, hri_text_string(&r->qualified)) == 0;
        if (!each->template || hri_lex(each->template).kind == HRI_TOKEN_END ||
            (!is_same && (is_exact || r->qualified.size > r->bare.length)))
            continue;
        const hri_outlined_kernel *other = is_same == is_exact ? r->found : NULL;
        r->has_others = other && (r->has_others || strcmp(other->name, each->name) != 0 ||
                                  !has_same_tokens(other->template, each->template) ||
                                  !has_same_tokens(other->parameters, each->parameters));
        r->found = each;
        is_exact = is_same;
    }
}

static hr_status answer(const hri_outline *outline, const request *r, hri_template **template,
                        hri_text *expression) {
    if (!r->found || r->has_others) {
        if (r->bracket && (r->found || outline->has_hidden_kernels))
            hri_text_add(expression, r->name);
        if (r->bracket || !r->found) return expression->status;
        return hri_fail(HR_ERROR_INVALID,
                        "several templates are called `%s`, so its arguments cannot be deduced; "
                        "write them, as in `%s<float>`",
                        r->name, r->found->name);
    }
    hri_template *made = HRI_NEW(hri_template);
    if (!made) return HR_ERROR_OUT_OF_MEMORY;
    hri_object_init(made, destroy);
    const char *end = r->bracket ? strrchr(r->bracket, '>') : NULL;
    const char *arguments = end ? keep(made, r->bracket + 1, end) : "";
    hr_status status = arguments ? read_template(made, r->found, arguments) : made->pool.status;
    if (status == HR_OK && (!r->bracket || made->rules.count)) {
        *template = made;
        return HR_OK;
    }
    hri_release(made);
    HRI_TRY(status);
    hri_text_format(expression, "%s%s", r->found->name, r->bracket);
    return expression->status;
}

hr_status hri_template_find(hri_recipe *recipe, const char *name, hri_template **template,
                            hri_text *expression) {
    *template = NULL;
    request r = {.name = name};
    hri_lexer token = hri_lex(name);
    hri_lex_accept(&token, "&");
    hri_lex_accept(&token, "::");
    for (; token.kind == HRI_TOKEN_WORD || hri_lex_is(&token, "::"); hri_lex_next(&token)) {
        hri_text_append(&r.qualified, token.text, token.length);
        r.bare = token;
    }
    if (hri_lex_is(&token, "<")) r.bracket = token.text;
    const hri_outline *outline = NULL;
    hr_status status = r.qualified.status;
    if (status == HR_OK && r.bare.length && (r.bracket || token.kind == HRI_TOKEN_END))
        status = get_outline(recipe, &outline);
    if (outline) match(outline, &r);
    if (outline) status = answer(outline, &r, template, expression);
    hri_text_free(&r.qualified);
    return status;
}

static const char *type_of(hr_dtype dtype, bool is_second) {
    static const struct {
        uint8_t code, bits;
        const char *names[2];
    } types[] = {
        {HR_FLOAT, 32, {"float"}},
        {HR_FLOAT, 64, {"double"}},
        {HR_FLOAT, 16, {"__half", "c10::Half"}},
        {HR_BFLOAT, 16, {"__nv_bfloat16", "c10::BFloat16"}},
        {HR_BOOL, 8, {"bool"}},
        {HR_INT, 8, {"signed char"}},
        {HR_UINT, 8, {"unsigned char"}},
        {HR_INT, 16, {"short"}},
        {HR_UINT, 16, {"unsigned short"}},
        {HR_INT, 32, {"int"}},
        {HR_UINT, 32, {"unsigned int"}},
        {HR_INT, 64, {"long long", "long"}},
        {HR_UINT, 64, {"unsigned long long", "unsigned long"}},
        {HR_COMPLEX, 64, {"cuda::std::complex<float>", "thrust::complex<float>"}},
        {HR_COMPLEX, 128, {"cuda::std::complex<double>", "thrust::complex<double>"}},
        {HR_FLOAT8_E4M3FN, 8, {"__nv_fp8_e4m3"}},
        {HR_FLOAT8_E5M2, 8, {"__nv_fp8_e5m2"}},
    };
    for (size_t i = 0; i < HRI_COUNT(types) && dtype.lanes == 1; i++)
        if (types[i].code == dtype.code && types[i].bits == dtype.bits)
            return types[i].names[is_second && types[i].names[1]];
    return NULL;
}

/* Appends a slot's argument. A default may use the slots before it. */
static hr_status spell_slot(const hri_template *template, size_t slot, const hri_deduced *deduced,
                            bool is_second, hri_text *text) {
    const hri_template_slot *own = &template->slots.items[slot];
    const char *type = own->given ? own->given : type_of(deduced[slot], is_second);
    if (type) {
        hri_text_add(text, type);
    } else if (deduced[slot].bits) {
        return hri_fail(HR_ERROR_TYPE,
                        "no C++ type stands for %s, which is given for the template parameter `%s` "
                        "of %s; name the instance, as in get_kernel(\"%s<...>\")",
                        hr_dtype_name(deduced[slot]).text, own->name, template->name,
                        template->name);
    } else if (deduced[slot].lanes) {
        hri_text_format(text, "%d", deduced[slot].lanes - 1);
    } else if (!own->fallback) {
        return hri_fail(HR_ERROR_TYPE,
                        "the template parameter `%s` of %s cannot be deduced, as no array's dtype "
                        "gives it; name the instance, as in get_kernel(\"%s<...>\")",
                        own->name, template->name, template->name);
    } else {
        const char *from = own->fallback;
        for (hri_lexer token = hri_lex(from); token.kind != HRI_TOKEN_END; hri_lex_next(&token)) {
            const size_t earlier = find_slot(template, &token);
            if (token.text != from) hri_text_add(text, " ");
            from = token.text + token.length;
            if (earlier < slot && text->size < HRI_LONGEST_EXPRESSION)
                HRI_TRY(spell_slot(template, earlier, deduced, is_second, text));
            else
                hri_text_append(text, token.text, token.length);
        }
    }
    return text->status;
}

hr_status hri_template_spell(const hri_template *template, const hri_deduced *deduced,
                             bool is_second, hri_text *expression) {
    const hri_template_slot *slots = template->slots.items;
    size_t count = template->slots.count;
    while (count && !slots[count - 1].given && !deduced[count - 1].lanes &&
           slots[count - 1].fallback)
        count--;
    hri_text_format(expression, "%s<", template->name);
    for (size_t slot = 0; slot < count; slot++) {
        if (slot) hri_text_add(expression, ", ");
        HRI_TRY(spell_slot(template, slot, deduced, is_second, expression));
    }
    hri_text_add(expression, ">");
    return expression->status;
}
