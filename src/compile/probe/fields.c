/* The fields of the structs that kernels take, from their debugging information. What is not
 * understood, such as a union or a bit field, becomes a field that anything may fill. */
#include "compile/probe/probe.h"
#include "compile/types/parameter.h"

enum { MOST_DEPTH = 32, LONGEST_NAME = 256 };

typedef struct flattener {
    const hri_dwarf *dwarf;
    hri_parameter *parameter;
    hri_text name; /* the path to the member at hand: "light.position.x" */
} flattener;

static bool is_struct(const hri_dwarf_entry *type) {
    return type && (type->tag == HRI_TAG_STRUCT || type->tag == HRI_TAG_CLASS);
}

/* Strips arrays from a type, and multiplies `count` by their extents. */
static const hri_dwarf_entry *element_of(const hri_dwarf *dwarf, const hri_dwarf_entry *type,
                                         uint64_t *count) {
    for (int depth = 0; type && type->tag == HRI_TAG_ARRAY && depth < MOST_DEPTH; depth++) {
        HRI_EACH_CHILD(extent, type) *count *= extent->count;
        type = hri_dwarf_type(dwarf, type);
    }
    return type;
}

/* Fills in the dtype of one number, or leaves it all zeros. */
static void describe_number(const hri_dwarf_entry *type, hri_field *field) {
    enum {
        BOOLEAN = 2,
        FLOATING = 4,
        SIGNED = 5,
        SIGNED_CHAR = 6,
        UNSIGNED = 7,
        UNSIGNED_CHAR = 8
    };
    static const uint8_t codes[] = {[BOOLEAN] = HR_BOOL,  [FLOATING] = HR_FLOAT,
                                    [SIGNED] = HR_INT,    [SIGNED_CHAR] = HR_INT,
                                    [UNSIGNED] = HR_UINT, [UNSIGNED_CHAR] = HR_UINT};
    const unsigned bits = type->size <= 16 ? 8 * (unsigned)type->size : 0;
    const hr_dtype named =
        *type->name ? hri_type_dtype(&(hri_type){.text = type->name, .length = strlen(type->name)})
                    : (hr_dtype){0};
    field->has_any_sign =
        type->tag == HRI_TAG_POINTER || type->tag == HRI_TAG_ENUM || !strcmp(type->name, "char");
    if (field->has_any_sign)
        field->dtype = HR_DTYPE(HR_INT, type->tag == HRI_TAG_POINTER ? 64 : bits);
    else if (named.lanes == 1 && named.bits == bits && (!is_struct(type) || type->name[0] == '_'))
        field->dtype = named;
    else if (type->tag == HRI_TAG_NUMBER && type->encoding >= BOOLEAN && type->encoding != 3 &&
             type->encoding < HRI_COUNT(codes))
        field->dtype = HR_DTYPE(codes[type->encoding], bits);
}

static hr_status add_members(flattener *self, const hri_dwarf_entry *type, uint64_t offset,
                             int depth);

/* The first and the last struct of an array stand for the rest. */
static hr_status add_structs(flattener *self, const hri_dwarf_entry *type, uint64_t offset,
                             uint64_t count, int depth) {
    const size_t length = self->name.size;
    if (count > 1) hri_text_add(&self->name, "[0]");
    HRI_TRY(add_members(self, type, offset, depth));
    if (count == 1) return HR_OK;
    self->name.size = length;
    hri_text_format(&self->name, "[%llu]", (unsigned long long)count - 1);
    return add_members(self, type, offset + (count - 1) * type->size, depth);
}

static hr_status add_member(flattener *self, const hri_dwarf_entry *member, uint64_t offset,
                            int depth) {
    uint64_t count = 1;
    const hri_dwarf_entry *type =
        element_of(self->dwarf, hri_dwarf_type(self->dwarf, member), &count);
    hri_field field = {.offset = (uint32_t)offset, .count = (uint32_t)count};
    if (!count || count > HRI_MAX_RECORD_SIZE || offset > HRI_MAX_RECORD_SIZE) return HR_OK;
    if (type && !member->is_bit_field) describe_number(type, &field);
    if (!field.dtype.bits && is_struct(type) && type->descendants && depth < MOST_DEPTH)
        return add_structs(self, type, offset, count, depth + 1);
    HRI_TRY(self->name.status);
    return hri_parameter_add_field(self->parameter, field, hri_text_string(&self->name));
}

static hr_status add_members(flattener *self, const hri_dwarf_entry *type, uint64_t offset,
                             int depth) {
    const size_t length = self->name.size;
    HRI_EACH_CHILD(member, type) {
        const bool is_stored = member->tag == HRI_TAG_MEMBER || member->tag == HRI_TAG_BASE_CLASS;
        if (!is_stored || !member->has_offset || self->parameter->fields.count >= HRI_MAX_FIELDS)
            continue;
        /* NVIDIA's compilers write a base class as a member with a name of their own. */
        const char *name = hri_starts_with(member->name, "__b_") ? "" : member->name;
        self->name.size = length;
        hri_text_format(&self->name, "%s%.*s", length && *name ? "." : "", LONGEST_NAME, name);
        HRI_TRY(add_member(self, member, offset + member->offset, depth));
    }
    return HR_OK;
}

/* What the first pointer within a span points to. */
static const hri_dwarf_entry *pointee_of(const hri_dwarf *dwarf, const hri_dwarf_entry *type,
                                         int depth) {
    if (type && type->tag == HRI_TAG_POINTER) return hri_dwarf_type(dwarf, type);
    if (!type || !is_struct(type) || depth == MOST_DEPTH) return NULL;
    HRI_EACH_CHILD(member, type) {
        const hri_dwarf_entry *found =
            member->has_offset ? pointee_of(dwarf, hri_dwarf_type(dwarf, member), depth + 1) : NULL;
        if (found) return found;
    }
    return NULL;
}

bool hri_takes_struct(const hri_parameter *parameter) {
    const size_t size = hri_record_size(parameter);
    return !parameter->dtype.bits && size > 1 && size <= HRI_MAX_RECORD_SIZE;
}

hr_status hri_read_fields(const hri_dwarf *dwarf, const hri_dwarf_entry *entry,
                          hri_parameter *parameter) {
    if (!hri_takes_struct(parameter) || parameter->fields.count) return HR_OK;
    const hri_dwarf_entry *type = hri_dwarf_type(dwarf, entry);
    if (parameter->kind != HRI_PARAMETER_STRUCT) type = pointee_of(dwarf, type, 0);
    type = element_of(dwarf, type, &(uint64_t){1});
    if (!is_struct(type) || type->size != hri_record_size(parameter)) return HR_OK;
    flattener self = {dwarf, parameter, {0}};
    const hr_status status = add_members(&self, type, 0, 0);
    hri_text_free(&self.name);
    return status;
}
