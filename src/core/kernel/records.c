/* Holding a caller's record against the struct that a kernel takes. */
#include "base/dtype.h"
#include "core/kernel/pack.h"

static size_t size_of(hr_dtype dtype) {
    return (size_t)dtype.bits / 8 * dtype.lanes;
}

static bool fits(const hri_field *wanted, hr_dtype given) {
    const bool is_whole = hri_dtype_is_integer(given) || given.code == HR_BOOL;
    if (given.code == HR_COMPLEX) given = HR_DTYPE(HR_FLOAT, given.bits / 2u);
    if (is_whole && (wanted->has_any_sign || wanted->dtype.code == HR_BOOL))
        return given.bits == wanted->dtype.bits;
    return hri_same_element(wanted->dtype, given);
}

bool hri_struct_holds(const hri_parameter *parameter, hr_dtype given) {
    bool is_held = !parameter->fields.count || given.bits <= 8;
    for (size_t i = 0; i < parameter->fields.count && !is_held; i++)
        is_held =
            !parameter->fields.items[i].dtype.bits || fits(&parameter->fields.items[i], given);
    return is_held;
}

/* The given field that covers a byte; or NULL. */
static const hr_field *field_at(const hr_record *record, size_t offset) {
    size_t low = 0, high = record->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (record->fields[middle].offset <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    const hr_field *field = low ? &record->fields[low - 1] : NULL;
    return field && offset - field->offset < size_of(field->dtype) * field->count ? field : NULL;
}

/* Names may differ, but a name that the struct has must be where the struct has it. */
static hr_status check_name(const hri_field *fields, size_t count, const hri_field *wanted,
                            const hr_field *given) {
    if (!given->name || !strcmp(given->name, wanted->name)) return HR_OK;
    for (size_t i = 0; i < count; i++)
        if (!strcmp(given->name, fields[i].name) && fields[i].offset != given->offset)
            return hri_fail(HR_ERROR_TYPE,
                            "got a record with `%s` at byte %zu, where the struct has it at byte "
                            "%u; put the fields in the struct's order",
                            given->name, given->offset, fields[i].offset);
    return HR_OK;
}

static hr_status check_field(const hri_field *fields, size_t count, const hri_field *wanted,
                             const hr_record *record) {
    const size_t size = size_of(wanted->dtype), end = wanted->offset + size * wanted->count;
    for (size_t offset = wanted->offset; offset < end;) {
        const hr_field *given = field_at(record, offset);
        if (!given)
            return hri_fail(HR_ERROR_TYPE,
                            "got a record with no field at byte %zu, where the struct has `%s`; "
                            "give it the struct's fields and padding, as NumPy's align=True does",
                            offset, wanted->name);
        HRI_TRY(check_name(fields, count, wanted, given));
        if (given->dtype.code != HR_OPAQUE &&
            (!fits(wanted, given->dtype) || (offset - given->offset) % size))
            return hri_fail(HR_ERROR_TYPE,
                            "got a record with %s `%s` at byte %zu, where the struct has %s `%s` "
                            "at byte %u; give it the struct's types and padding",
                            hr_dtype_name(given->dtype).text, given->name ? given->name : "",
                            given->offset, hr_dtype_name(wanted->dtype).text, wanted->name,
                            wanted->offset);
        offset = given->offset + size_of(given->dtype) * given->count;
    }
    return HR_OK;
}

static hr_status check_record(const hri_parameter *parameter, const hr_record *record) {
    hri_field lanes[4];
    const hri_field *fields = parameter->fields.items;
    size_t count = parameter->fields.count;
    if (parameter->kind == HRI_PARAMETER_STRUCT && parameter->dtype.bits) {
        static char names[][2] = {"x", "y", "z", "w"};
        const hr_dtype lane = HR_DTYPE(parameter->dtype.code, parameter->dtype.bits);
        for (fields = lanes, count = 0; count < parameter->dtype.lanes; count++)
            lanes[count] =
                (hri_field){names[count], (uint32_t)(count * size_of(lane)), 1, lane, false};
    }
    if ((count || hri_record_size(parameter) > 1) && record->size != hri_record_size(parameter))
        return hri_fail(
            HR_ERROR_TYPE,
            "got a record of %zu bytes for its %zu; check the fields' types and padding",
            record->size, hri_record_size(parameter));
    for (size_t i = 0; i < count; i++)
        HRI_TRY(check_field(fields, count, &fields[i], record));
    return HR_OK;
}

hr_status hr_kernel_check_record(hr_kernel *kernel, hr_args args, size_t index,
                                 const hr_record *record) {
    HRI_REQUIRE(kernel);
    HRI_REQUIRE(record);
    if (record->count) HRI_REQUIRE(record->fields);
    for (size_t i = 1; i < record->count; i++)
        if (record->fields[i].offset < record->fields[i - 1].offset)
            return hri_fail(HR_ERROR_INVALID, "a record's fields must be in order of offset");
    if (kernel->template) HRI_TRY(hri_kernel_deduce(kernel, args, &kernel));
    if (index >= kernel->signature->count)
        return hri_refuse_count(kernel, kernel->signature->count, index + 1);
    const hri_parameter *parameter = &kernel->signature->parameters[index];
    if (parameter->kind != HRI_PARAMETER_STRUCT && parameter->dtype.bits) return HR_OK;
    const hr_status status = check_record(parameter, record);
    return status == HR_OK ? HR_OK : hri_blame_argument(status, kernel->name, parameter, index);
}
