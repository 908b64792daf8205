#include "compile/types/parameter.h"

#include "compile/lexer.h"

static const struct {
    const char *name;
    hr_dtype dtype;
} named_types[] = {
    {"float", {HR_FLOAT, 32, 1}},
    {"double", {HR_FLOAT, 64, 1}},
    {"bool", {HR_BOOL, 8, 1}},
    {"char", {HR_INT, 8, 1}},
    {"signed char", {HR_INT, 8, 1}},
    {"unsigned char", {HR_UINT, 8, 1}},
    {"short", {HR_INT, 16, 1}},
    {"unsigned short", {HR_UINT, 16, 1}},
    {"int", {HR_INT, 32, 1}},
    {"unsigned int", {HR_UINT, 32, 1}},
    {"long", {HR_INT, 64, 1}},
    {"unsigned long", {HR_UINT, 64, 1}},
    {"long long", {HR_INT, 64, 1}},
    {"unsigned long long", {HR_UINT, 64, 1}},
    {"__int128", {HR_INT, 128, 1}},
    {"unsigned __int128", {HR_UINT, 128, 1}},
    {"wchar_t", {HR_INT, 32, 1}},
    {"char8_t", {HR_UINT, 8, 1}},
    {"char16_t", {HR_UINT, 16, 1}},
    {"char32_t", {HR_UINT, 32, 1}},
    {"_Float16", {HR_FLOAT, 16, 1}},
    {"__fp16", {HR_FLOAT, 16, 1}},
    {"__bf16", {HR_BFLOAT, 16, 1}},
    {"__half", {HR_FLOAT, 16, 1}},
    {"__half2", {HR_FLOAT, 16, 2}},
    {"__nv_bfloat16", {HR_BFLOAT, 16, 1}},
    {"__nv_bfloat162", {HR_BFLOAT, 16, 2}},
    {"__nv_fp8_e4m3", {HR_FLOAT8_E4M3FN, 8, 1}},
    {"__nv_fp8x2_e4m3", {HR_FLOAT8_E4M3FN, 8, 2}},
    {"__nv_fp8x4_e4m3", {HR_FLOAT8_E4M3FN, 8, 4}},
    {"__nv_fp8_e5m2", {HR_FLOAT8_E5M2, 8, 1}},
    {"__nv_fp8x2_e5m2", {HR_FLOAT8_E5M2, 8, 2}},
    {"__nv_fp8x4_e5m2", {HR_FLOAT8_E5M2, 8, 4}},
    {"__nv_fp8_e8m0", {HR_FLOAT8_E8M0FNU, 8, 1}},
    {"__nv_fp8x2_e8m0", {HR_FLOAT8_E8M0FNU, 8, 2}},
    {"__nv_fp8x4_e8m0", {HR_FLOAT8_E8M0FNU, 8, 4}},
    {"c10::Half", {HR_FLOAT, 16, 1}},
    {"c10::BFloat16", {HR_BFLOAT, 16, 1}},
    {"dim3", {HR_UINT, 32, 3}},
};

/* A vector type is one of these with a count of lanes, such as float4 or double4_32a. */
static const struct {
    const char *stem;
    uint8_t code, bits;
} vector_stems[] = {
    {"char", HR_INT, 8},     {"uchar", HR_UINT, 8},      {"short", HR_INT, 16},
    {"ushort", HR_UINT, 16}, {"int", HR_INT, 32},        {"uint", HR_UINT, 32},
    {"long", HR_INT, 64},    {"ulong", HR_UINT, 64},     {"longlong", HR_INT, 64},
    {"float", HR_FLOAT, 32}, {"ulonglong", HR_UINT, 64}, {"double", HR_FLOAT, 64},
};

static const char *const complex_templates[] = {"cuda::std::complex", "cuda::complex",
                                                "thrust::complex", "std::complex", "c10::complex"};

static bool has_suffix(const hri_type *name, const char *suffix) {
    const size_t length = strlen(suffix);
    return name->length >= length && !memcmp(name->text + name->length - length, suffix, length);
}

static hr_dtype vector_dtype(const hri_type *name) {
    const size_t suffix = has_suffix(name, "4_16a") || has_suffix(name, "4_32a") ? 4 : 0;
    const size_t length = name->length - suffix - 1;
    const char lanes = name->text[length];
    for (size_t i = 0; i < HRI_COUNT(vector_stems) && lanes >= '1' && lanes <= '4'; i++)
        if (strlen(vector_stems[i].stem) == length &&
            hri_starts_with(name->text, vector_stems[i].stem))
            return (hr_dtype){vector_stems[i].code, vector_stems[i].bits, (uint16_t)(lanes - '0')};
    return (hr_dtype){0};
}

static hr_dtype complex_dtype(const hri_type *instance) {
    if (instance->count != 1 || instance->items[0]->kind != HRI_TYPE_NAME) return (hr_dtype){0};
    const hr_dtype part = hri_type_dtype(instance->items[0]);
    if (part.lanes != 1 || (part.code != HR_FLOAT && part.code != HR_BFLOAT)) return (hr_dtype){0};
    for (size_t i = 0; i < HRI_COUNT(complex_templates); i++)
        if (hri_type_is(instance, complex_templates[i]))
            return HR_DTYPE(part.code == HR_FLOAT ? HR_COMPLEX : HR_BCOMPLEX, 2u * part.bits);
    return (hr_dtype){0};
}

hr_dtype hri_type_dtype(const hri_type *type) {
    if (type->kind == HRI_TYPE_POINTER) return HR_DTYPE(HR_UINT, 64);
    if (type->kind == HRI_TYPE_INSTANCE) return complex_dtype(type);
    if (type->kind != HRI_TYPE_NAME) return (hr_dtype){0};
    for (size_t i = 0; i < HRI_COUNT(named_types); i++)
        if (hri_type_is(type, named_types[i].name)) return named_types[i].dtype;
    return type->inner ? (hr_dtype){0} : vector_dtype(type);
}

typedef struct element {
    hr_dtype dtype;
    uint32_t size, alignment;
} element;

/* CUDA aligns vectors of 2 and 4 lanes to their size, up to 16 bytes unless the name says more. */
static uint32_t natural_alignment(const hri_type *type, hr_dtype dtype, uint32_t size) {
    if (has_suffix(type, "_32a")) return 32;
    if (dtype.lanes == 3) return dtype.bits / 8u;
    return size < 16 ? size : 16;
}

static element describe_element(const hri_type *type, const hri_type_facts *facts) {
    const hr_dtype dtype = hri_type_dtype(facts->underlying ? facts->underlying : type);
    const uint32_t size = dtype.bits / 8u * dtype.lanes;
    if (facts->size)
        return (element){size == facts->size ? dtype : (hr_dtype){0}, facts->size,
                         facts->alignment};
    return (element){dtype, size, size ? natural_alignment(type, dtype, size) : 1};
}

static void set_element(hri_parameter *parameter, const hri_type *type,
                        const hri_type_facts *facts) {
    type = hri_type_unqualified(type, &parameter->element_is_const);
    while (type->kind == HRI_TYPE_ARRAY)
        type = hri_type_unqualified(type->inner, &parameter->element_is_const);
    const bool is_byte = hri_type_is(type, "char") || hri_type_is(type, "std::byte") ||
                         hri_type_is(type, "cuda::std::byte");
    const element found =
        is_byte ? (element){.size = 1, .alignment = 1} : describe_element(type, facts);
    parameter->dtype = found.dtype;
    parameter->element_size = found.size;
    parameter->element_alignment = found.alignment;
    parameter->element_may_point =
        type->kind == HRI_TYPE_POINTER ||
        !(found.dtype.bits || facts->is_plain || is_byte || hri_type_is(type, "void"));
}

static void set_value(hri_parameter *parameter, const hri_type *type, const hri_type_facts *facts) {
    const element found = describe_element(type, facts);
    parameter->dtype = found.dtype;
    parameter->kind = parameter->dtype.lanes == 1 ? HRI_PARAMETER_SCALAR : HRI_PARAMETER_STRUCT;
    parameter->size = found.size;
    parameter->alignment = found.alignment;
    parameter->element_alignment = 1;
}

static void print_span(const hri_type *element_type, const hri_span_layout *layout,
                       hri_text *text) {
    static const char *const orders[] = {"right", "left", "stride"};
    hri_text_add(text, layout->order == HRI_SPAN_FLAT ? "span<" : "mdspan<");
    hri_type_print(element_type, text);
    if (layout->order == HRI_SPAN_FLAT) {
        const long long extent = layout->axes[0].fixed_extent;
        if (extent >= 0) hri_text_format(text, ", %lld", extent);
        hri_text_add(text, ">");
        return;
    }
    hri_text_format(text, ", extents<%sint%u_t", layout->index_is_signed ? "" : "u",
                    8u * layout->index_size);
    for (size_t axis = 0; axis < layout->rank; axis++) {
        if (layout->axes[axis].fixed_extent < 0)
            hri_text_add(text, ", dynamic_extent");
        else
            hri_text_format(text, ", %lld", (long long)layout->axes[axis].fixed_extent);
    }
    hri_text_format(text, ">, layout_%s>", orders[layout->order]);
}

/* Calls __half by its usual name, and cuts a name that would drown a message. */
static hr_status take_type_name(hri_text *text, char **name) {
    enum { LONGEST = 400 };
    HRI_TRY(hri_text_take(text, name));
    for (hri_lexer token = hri_lex(*name); token.kind != HRI_TOKEN_END; hri_lex_next(&token)) {
        if (!hri_lex_is(&token, "__half") && !hri_lex_is(&token, "__half2")) continue;
        char *at = *name + (token.text - *name);
        memmove(at, at + 2, strlen(at + 2) + 1);
        token.length -= 2;
    }
    if (strlen(*name) > LONGEST) memcpy(*name + LONGEST - 3, "...", 4);
    return HR_OK;
}

hr_status hri_parameter_describe(const hri_type *type, const hri_parameter_facts *facts,
                                 hri_parameter *parameter) {
    type = hri_type_unqualified(type, NULL);
    hri_span_layout layout = {0};
    const hri_type *span_element = hri_span_recognise(type, facts, &layout, &parameter->size);
    if (span_element) {
        parameter->span = HRI_NEW(hri_span_layout);
        if (!parameter->span) return HR_ERROR_OUT_OF_MEMORY;
        *parameter->span = layout;
        parameter->kind = HRI_PARAMETER_SPAN;
        parameter->alignment = sizeof(uint64_t);
        set_element(parameter, span_element, &facts->element);
    } else if (type->kind == HRI_TYPE_POINTER && type->inner->kind != HRI_TYPE_FUNCTION) {
        parameter->kind = HRI_PARAMETER_POINTER;
        parameter->size = parameter->alignment = sizeof(uint64_t);
        set_element(parameter, type->inner, &facts->element);
    } else {
        set_value(parameter, type, &facts->own);
    }
    hri_text name = {0};
    if (span_element && !layout.any_stride)
        print_span(span_element, &layout, &name);
    else
        hri_type_print(type, &name);
    HRI_TRY(take_type_name(&name, &parameter->type_name));
    hri_parameter_note_volatile(parameter);
    return HR_OK;
}
