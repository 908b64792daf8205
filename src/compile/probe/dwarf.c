/* PTX holds the sections as lists of numbers, and its compilers write every string in place. */
#include "compile/probe/dwarf.h"

#include "base/bytes.h"
#include "compile/lexer.h"

enum {
    AT_NAME = 0x03,
    AT_BYTE_SIZE = 0x0b,
    AT_BIT_SIZE = 0x0d,
    AT_LOW_PC = 0x11,
    AT_UPPER_BOUND = 0x2f,
    AT_COUNT = 0x37,
    AT_MEMBER_LOCATION = 0x38,
    AT_ENCODING = 0x3e,
    AT_TYPE = 0x49,
    AT_LINKAGE_NAME = 0x6e,
    AT_MIPS_LINKAGE_NAME = 0x2007
};
enum {
    FORM_BLOCK2 = 0x03,
    FORM_BLOCK4 = 0x04,
    FORM_STRING = 0x08,
    FORM_BLOCK = 0x09,
    FORM_BLOCK1 = 0x0a,
    FORM_SDATA = 0x0d,
    FORM_UDATA = 0x0f,
    FORM_REF_UDATA = 0x15,
    FORM_EXPRLOC = 0x18,
    FORM_FLAG_PRESENT = 0x19
};

/* A label's value reads as zero. */
static void read_section(const char *ptx, const char *name, hri_text *bytes) {
    const char *at = strstr(ptx, ".section");
    for (; at; at = strstr(at + 1, ".section")) {
        hri_lexer token = hri_lex(at + strlen(".section"));
        if (hri_lex_accept(&token, ".") && hri_lex_is(&token, name)) break;
    }
    size_t width = 0;
    bool is_value = false;
    for (hri_lexer token = hri_lex(at ? at : ""); !strchr("}", token.text[0]);
         hri_lex_next(&token)) {
        const uint64_t value = is_value ? strtoull(token.text, NULL, 0) : 0;
        if (is_value) hri_text_append(bytes, &value, width);
        const bool is_width = hri_lex_is_among(&token, "b8 b16 b32 b64");
        if (is_width) width = strtoul(token.text + 1, NULL, 10) / 8;
        is_value = is_width || hri_lex_is(&token, ",");
    }
}

/* Gives the first eight bytes as a number. */
static uint64_t take(hri_reader *in, uint64_t size) {
    uint64_t value = 0;
    in->is_bad |= size > in->left;
    if (in->is_bad) return 0;
    memcpy(&value, in->at, size < sizeof value ? size : sizeof value);
    in->at += size;
    in->left -= size;
    return value;
}

static uint64_t number(hri_reader *in) {
    return hri_get_number(in, UINT64_MAX);
}

/* The one expression that matters is a member's offset: DW_OP_plus_uconst and a number. */
static uint64_t read_block(hri_reader *in, uint64_t size) {
    enum { OP_PLUS_CONSTANT = 0x23 };
    hri_reader block = {in->at, size, false};
    take(in, size);
    return !in->is_bad && take(&block, 1) == OP_PLUS_CONSTANT ? number(&block) : UINT64_MAX;
}

static uint64_t read_value(hri_reader *in, uint64_t form) {
    static const uint8_t sizes[] = {[0x01] = 8, [0x05] = 2, [0x06] = 4, [0x07] = 8, [0x0b] = 1,
                                    [0x0c] = 1, [0x0e] = 4, [0x10] = 8, [0x11] = 1, [0x12] = 2,
                                    [0x13] = 4, [0x14] = 8, [0x17] = 4};
    switch (form) {
    case FORM_STRING: return take(in, strnlen(in->at, in->left) + 1);
    case FORM_BLOCK1: return read_block(in, take(in, 1));
    case FORM_BLOCK2: return read_block(in, take(in, 2));
    case FORM_BLOCK4: return read_block(in, take(in, 4));
    case FORM_BLOCK:
    case FORM_EXPRLOC: return read_block(in, number(in));
    case FORM_SDATA: /* of which only the length matters, as it may not fit a number */
        while (take(in, 1) & 0x80) {
        }
        return 0;
    case FORM_UDATA:
    case FORM_REF_UDATA: return number(in);
    case FORM_FLAG_PRESENT: return 1;
    default: return take(in, form < HRI_COUNT(sizes) && sizes[form] ? sizes[form] : UINT64_MAX);
    }
}

/* `shape` stands after the code of the entry's abbreviation. With no `in`, this only steps over it.
 * Says whether children follow. */
static bool read_entry(hri_reader *shape, hri_reader *in, hri_dwarf_entry *entry) {
    *entry = (hri_dwarf_entry){.tag = number(shape), .name = "", .linkage_name = ""};
    const bool has_children = take(shape, 1);
    for (;;) {
        const uint64_t attribute = number(shape), form = number(shape);
        if (!attribute) return has_children;
        if (!in) continue;
        const char *start = in->at;
        const uint64_t value = read_value(in, form);
        const char *text = form == FORM_STRING && !in->is_bad ? start : "";
        switch (attribute) {
        case AT_NAME: entry->name = text; break;
        case AT_LINKAGE_NAME:
        case AT_MIPS_LINKAGE_NAME: entry->linkage_name = text; break;
        case AT_BYTE_SIZE: entry->size = value; break;
        case AT_BIT_SIZE: entry->is_bit_field = true; break;
        case AT_LOW_PC: entry->has_code = true; break;
        case AT_UPPER_BOUND: entry->count = value + 1; break;
        case AT_COUNT: entry->count = value; break;
        case AT_ENCODING: entry->encoding = value; break;
        case AT_TYPE: entry->type = value; break;
        case AT_MEMBER_LOCATION:
            entry->offset = value;
            entry->has_offset = value != UINT64_MAX;
            break;
        default: break;
        }
    }
}

typedef struct walker {
    HRI_VECTOR(hri_reader) shapes; /* abbreviations, which are numbered from 1 */
    HRI_VECTOR(size_t) parents;
} walker;

static hr_status walk(walker *w, hri_reader shapes, hri_dwarf *dwarf) {
    enum { UNIT_HEADER = 11 };
    hri_reader in = {dwarf->bytes.data, dwarf->bytes.size, false};
    hri_dwarf_entry entry;
    while (number(&shapes) == w->shapes.count + 1) {
        HRI_TRY(HRI_PUSH(&w->shapes, shapes));
        read_entry(&shapes, NULL, &entry);
    }
    take(&in, UNIT_HEADER);
    while (in.left && !in.is_bad) {
        const uint64_t position = dwarf->bytes.size - in.left;
        const uint64_t code = hri_get_number(&in, w->shapes.count);
        if (!code) {
            if (in.is_bad || w->parents.count <= 1 || !dwarf->entries.items) break;
            const size_t parent = w->parents.items[--w->parents.count];
            dwarf->entries.items[parent].descendants = dwarf->entries.count - parent - 1;
            continue;
        }
        // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the code is within their count
        hri_reader shape = w->shapes.items[code - 1];
        if (read_entry(&shape, &in, &entry)) HRI_TRY(HRI_PUSH(&w->parents, dwarf->entries.count));
        entry.position = position;
        HRI_TRY(HRI_PUSH(&dwarf->entries, entry));
    }
    return HR_OK;
}

hr_status hri_dwarf_read(const char *ptx, hri_dwarf *dwarf) {
    hri_text shapes = {0};
    walker w = {0};
    read_section(ptx, "debug_abbrev", &shapes);
    read_section(ptx, "debug_info", &dwarf->bytes);
    hr_status status = shapes.status == HR_OK ? dwarf->bytes.status : shapes.status;
    if (status == HR_OK) status = walk(&w, (hri_reader){shapes.data, shapes.size, false}, dwarf);
    free(w.shapes.items);
    free(w.parents.items);
    hri_text_free(&shapes);
    return status;
}

void hri_dwarf_free(hri_dwarf *dwarf) {
    free(dwarf->entries.items);
    hri_text_free(&dwarf->bytes);
}

static int compare_position(const void *position, const void *entry) {
    const uint64_t a = *(const uint64_t *)position, b = ((const hri_dwarf_entry *)entry)->position;
    return (a > b) - (a < b);
}

const hri_dwarf_entry *hri_dwarf_type(const hri_dwarf *dwarf, const hri_dwarf_entry *entry) {
    for (size_t steps = 0; entry && steps < dwarf->entries.count; steps++) {
        entry = bsearch(&entry->type, dwarf->entries.items, dwarf->entries.count, sizeof *entry,
                        compare_position);
        if (entry && entry->tag != HRI_TAG_TYPEDEF && entry->tag != HRI_TAG_CONST &&
            entry->tag != HRI_TAG_VOLATILE && entry->tag != HRI_TAG_RESTRICT)
            return entry;
    }
    return NULL;
}
