/* An image as bytes, for the cache and inside saved modules. Raise VERSION with any change to the
 * form, or to the numbers of the enums in it, and go on reading the old one: users store these. */
#include "base/bytes.h"
#include "compile/image/image.h"
#include "compile/types/parameter.h"

#define MAGIC "\x89Headrace"

enum { VERSION = 2, MAGIC_SIZE = sizeof MAGIC - 1 };

/* Each field with its type and its largest value, so that writing and reading cannot disagree. */
#define IMAGE_FIELDS(X) X(needs_link, bool, 1) X(has_mutable_globals, bool, 1)
#define PARAMETER_FIELDS(X)                            \
    X(kind, hri_parameter_kind, HRI_PARAMETER_UNTYPED) \
    X(size, uint32_t, UINT32_MAX)                      \
    X(alignment, uint32_t, UINT32_MAX)                 \
    X(dtype.code, uint8_t, HR_BCOMPLEX)                \
    X(dtype.bits, uint8_t, UINT8_MAX)                  \
    X(dtype.lanes, uint16_t, 4)                        \
    X(element_size, uint32_t, UINT32_MAX)              \
    X(element_alignment, uint32_t, UINT32_MAX)         \
    X(element_is_const, bool, 1)                       \
    X(element_may_point, bool, 1)
#define MEMBER_FIELDS(X)                     \
    X(offset, uint32_t, HRI_MAX_RECORD_SIZE) \
    X(count, uint32_t, HRI_MAX_RECORD_SIZE)  \
    X(dtype.code, uint8_t, HR_BCOMPLEX)      \
    X(dtype.bits, uint8_t, UINT8_MAX)        \
    X(dtype.lanes, uint16_t, 1)              \
    X(has_any_sign, bool, 1)
#define SPAN_FIELDS(X)                       \
    X(order, hri_span_order, HRI_SPAN_FLAT)  \
    X(rank, uint8_t, HRI_MAX_SPAN_RANK)      \
    X(index_size, uint8_t, sizeof(uint64_t)) \
    X(index_is_signed, bool, 1)              \
    X(any_stride, bool, 1)                   \
    X(pointer_offset, uint16_t, UINT16_MAX)
#define AXIS_FIELDS(X)                                \
    X(axes[axis].fixed_extent, int64_t, UINT64_MAX)   \
    X(axes[axis].extent_offset, uint16_t, UINT16_MAX) \
    X(axes[axis].stride_offset, uint16_t, UINT16_MAX)

#define PUT(field, type, most) hri_put_number(out, (uint64_t)item->field);
#define GET(field, type, most) item->field = (type)hri_get_number(in, most);

static void put_span(hri_text *out, const hri_span_layout *item) {
    SPAN_FIELDS(PUT)
    for (size_t axis = 0; axis < item->rank; axis++) {
        AXIS_FIELDS(PUT)
    }
}

static void put_members(hri_text *out, const hri_parameter *parameter) {
    hri_put_number(out, parameter->fields.count);
    for (size_t i = 0; i < parameter->fields.count; i++) {
        const hri_field *item = &parameter->fields.items[i];
        MEMBER_FIELDS(PUT)
        hri_put_string(out, item->name);
    }
}

static void put_symbol(hri_text *out, const hri_symbol *symbol) {
    hri_put_string(out, symbol->name);
    hri_put_string(out, symbol->lowered_name);
    hri_put_number(out, symbol->is_kernel);
    hri_put_number(out, symbol->signature ? symbol->signature->count + 1 : 0);
    for (size_t i = 0; symbol->signature && i < symbol->signature->count; i++) {
        const hri_parameter *item = &symbol->signature->parameters[i];
        PARAMETER_FIELDS(PUT)
        hri_put_string(out, item->type_name);
        hri_put_string(out, item->name ? item->name : "");
        put_members(out, item);
        hri_put_number(out, item->defies_declaration);
        if (item->kind == HRI_PARAMETER_SPAN) put_span(out, item->span);
    }
    const hri_signature *signature = symbol->signature;
    if (!signature) return;
    hri_put_number(out, signature->is_traced | signature->follows_addresses << 1 |
                            signature->may_overlap << 2 | signature->may_assert << 3 |
                            signature->may_sample << 4);
    hri_put_number(out, signature->variables.count);
    for (size_t i = 0; i < signature->variables.count; i++) {
        const hri_reached *each = &signature->variables.items[i];
        hri_put_string(out, each->lowered_name);
        hri_put_number(out, each->is_written | each->is_volatile << 1);
    }
}

hr_status hri_image_save(const hri_image *image, char **bytes, size_t *size) {
    hri_text text = {0}, *out = &text;
    const hri_image *item = image;
    hri_text_add(out, MAGIC);
    hri_put_number(out, VERSION);
    hri_put_string(out, image->name);
    hri_put_number(out, image->kind);
    hri_put_number(out, image->is_for_cpu);
    IMAGE_FIELDS(PUT)
    hri_put_bytes(out, image->code, image->size);
    hri_put_string(out, image->log);
    hri_put_number(out, image->symbol_count);
    for (size_t i = 0; i < image->symbol_count; i++)
        put_symbol(out, &image->symbols[i]);
    hri_put_seal(out);
    const size_t written = text.size;
    HRI_TRY(hri_text_take(out, bytes));
    *size = written;
    return HR_OK;
}

static bool is_power_of_two(uint32_t number) {
    return number && !(number & (number - 1));
}

static void get_span(hri_reader *in, size_t size, hri_span_layout *item) {
    SPAN_FIELDS(GET)
    in->is_bad |=
        !is_power_of_two(item->index_size) || item->pointer_offset + sizeof(void *) > size;
    for (size_t axis = 0; axis < item->rank; axis++) {
        AXIS_FIELDS(GET)
        in->is_bad |= (size_t)item->axes[axis].extent_offset + item->index_size > size ||
                      (size_t)item->axes[axis].stride_offset + item->index_size > size;
    }
}

static hr_status get_members(hri_reader *in, hri_parameter *parameter) {
    for (size_t left = hri_get_number(in, HRI_MAX_FIELDS); left && !in->is_bad; left--) {
        hri_field field = {0}, *item = &field;
        MEMBER_FIELDS(GET)
        HRI_TRY(hri_parameter_add_field(parameter, field, hri_get_string(in)));
    }
    return HR_OK;
}

/* Arguments are packed by these numbers, so they are checked even though the seal matched. */
static hr_status get_parameter(hri_reader *in, uint64_t version, hri_parameter *item) {
    PARAMETER_FIELDS(GET)
    in->is_bad |= !is_power_of_two(item->alignment) || !is_power_of_two(item->element_alignment) ||
                  (item->kind == HRI_PARAMETER_POINTER && item->size != sizeof(uint64_t)) ||
                  (item->kind == HRI_PARAMETER_SCALAR && item->size != item->dtype.bits / 8u);
    item->type_name = hri_copy_string(hri_get_string(in));
    if (!item->type_name) return HR_ERROR_OUT_OF_MEMORY;
    hri_parameter_note_volatile(item);
    const char *name = version >= 2 ? hri_get_string(in) : "";
    HRI_TRY(hri_parameter_set_name(item, name, strlen(name)));
    if (version >= 2) HRI_TRY(get_members(in, item));
    item->defies_declaration = version >= 2 && hri_get_number(in, 1);
    if (item->kind != HRI_PARAMETER_SPAN) return HR_OK;
    item->span = HRI_NEW(hri_span_layout);
    if (!item->span) return HR_ERROR_OUT_OF_MEMORY;
    get_span(in, item->size, item->span);
    return HR_OK;
}

static hr_status get_reach(hri_reader *in, hri_signature *signature) {
    uint64_t bits = hri_get_number(in, 31);
    signature->may_sample = bits & 16;
    signature->may_assert = bits & 8;
    signature->may_overlap = bits & 4;
    signature->is_traced = bits & 1;
    signature->follows_addresses = bits & 2;
    for (size_t left = hri_get_number(in, in->left); left && !in->is_bad; left--) {
        HRI_TRY(HRI_RESERVE(&signature->variables, signature->variables.count + 1));
        char *name = hri_copy_string(hri_get_string(in));
        if (!name) return HR_ERROR_OUT_OF_MEMORY;
        bits = hri_get_number(in, 3);
        signature->variables.items[signature->variables.count++] =
            (hri_reached){name, bits & 1, bits & 2};
    }
    return HR_OK;
}

static hr_status get_symbol(hri_reader *in, uint64_t version, hri_symbol *symbol) {
    symbol->name = hri_copy_string(hri_get_string(in));
    symbol->lowered_name = hri_copy_string(hri_get_string(in));
    if (!symbol->name || !symbol->lowered_name) return HR_ERROR_OUT_OF_MEMORY;
    symbol->is_kernel = hri_get_number(in, 1);
    const size_t count = hri_get_number(in, HRI_MAX_PARAMETERS + 1);
    if (!count) return HR_OK;
    HRI_TRY(hri_signature_new(count - 1, &symbol->signature));
    for (size_t i = 0; i < count - 1; i++)
        HRI_TRY(get_parameter(in, version, &symbol->signature->parameters[i]));
    return version >= 2 ? get_reach(in, symbol->signature) : HR_OK;
}

static hr_status get_contents(hri_reader *in, uint64_t version, hri_image *item) {
    enum { SMALLEST_SYMBOL = 6 };
    IMAGE_FIELDS(GET)
    const char *code = hri_get_bytes(in, &item->size);
    item->code = hri_copy_bytes(code, item->size);
    item->log = hri_copy_string(hri_get_string(in));
    const size_t count = hri_get_number(in, in->left / SMALLEST_SYMBOL);
    item->symbols = hri_alloc(count, sizeof *item->symbols);
    if (!item->code || !item->log || !item->symbols) return HR_ERROR_OUT_OF_MEMORY;
    while (item->symbol_count < count && !in->is_bad)
        HRI_TRY(get_symbol(in, version, &item->symbols[item->symbol_count++]));
    if (in->is_bad || in->left || item->kind == HR_CODE_DEFAULT)
        return hri_fail(HR_ERROR_INVALID, "the saved module is cut short or damaged");
    return HR_OK;
}

hr_status hri_image_restore(const void *bytes, size_t size, hri_image **image) {
    hri_reader in = hri_read_sealed(bytes, size);
    in.is_bad |= in.left < MAGIC_SIZE || memcmp(bytes, MAGIC, MAGIC_SIZE) != 0;
    if (!in.is_bad) {
        in.at += MAGIC_SIZE;
        in.left -= MAGIC_SIZE;
    }
    const uint64_t version = hri_get_number(&in, UINT64_MAX);
    if (!in.is_bad && (!version || version > VERSION))
        return hri_fail(HR_ERROR_UNSUPPORTED,
                        "another version of Headrace saved this module; compile it again");
    const char *name = hri_get_string(&in);
    const hr_code_kind kind = (hr_code_kind)hri_get_number(&in, HR_CODE_LIBRARY);
    hri_image *made = NULL;
    HRI_TRY(hri_image_new(name, kind, hri_get_number(&in, 1), &made));
    const hr_status status = get_contents(&in, version, made);
    if (status == HR_OK)
        *image = made;
    else
        hri_release(made);
    return status;
}
