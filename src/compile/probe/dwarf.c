/* The little of DWARF 2 to 4 that it takes to list each function's parameters. PTX holds the
 * sections as lists of numbers, and its compilers write every string in place. */
#include "base/bytes.h"
#include "compile/probe/probe.h"

enum { TAG_PARAMETER = 0x05, TAG_FUNCTION = 0x2e };
enum { AT_NAME = 0x03, AT_LOW_PC = 0x11, AT_LINKAGE_NAME = 0x6e, AT_MIPS_LINKAGE_NAME = 0x2007 };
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

/* Steps over a value. Gives it if it is a string, and "" if not. */
static const char *read_value(hri_reader *in, uint64_t form) {
    static const uint8_t sizes[] = {[0x01] = 8, [0x05] = 2, [0x06] = 4, [0x07] = 8, [0x0b] = 1,
                                    [0x0c] = 1, [0x0e] = 4, [0x10] = 8, [0x11] = 1, [0x12] = 2,
                                    [0x13] = 4, [0x14] = 8, [0x17] = 4};
    const char *start = in->at;
    switch (form) {
    case FORM_STRING: take(in, strnlen(start, in->left) + 1); return in->is_bad ? "" : start;
    case FORM_BLOCK1: take(in, take(in, 1)); break;
    case FORM_BLOCK2: take(in, take(in, 2)); break;
    case FORM_BLOCK4: take(in, take(in, 4)); break;
    case FORM_BLOCK:
    case FORM_EXPRLOC: take(in, number(in)); break;
    case FORM_SDATA:
    case FORM_UDATA:
    case FORM_REF_UDATA: number(in); break;
    case FORM_FLAG_PRESENT: break;
    default: take(in, form < HRI_COUNT(sizes) && sizes[form] ? sizes[form] : UINT64_MAX);
    }
    return "";
}

typedef struct entry {
    uint64_t tag;
    bool has_children, has_code;
    const char *name, *linkage_name;
} entry;

/* `shape` stands after the code of the entry's abbreviation. With no `in`, this only steps over it.
 */
static entry read_entry(hri_reader *shape, hri_reader *in) {
    entry found = {.tag = number(shape), .name = ""};
    found.has_children = take(shape, 1);
    for (;;) {
        const uint64_t attribute = number(shape), form = number(shape);
        if (!attribute) return found;
        const char *value = in ? read_value(in, form) : "";
        found.has_code |= attribute == AT_LOW_PC;
        if (attribute == AT_NAME) found.name = value;
        if (attribute == AT_LINKAGE_NAME || attribute == AT_MIPS_LINKAGE_NAME)
            found.linkage_name = value;
    }
}

typedef struct walker {
    HRI_VECTOR(hri_reader) shapes; /* abbreviations, which are numbered from 1 */
    HRI_VECTOR(const char *) names;
    hri_dwarf_visitor *visit;
    void *context;
} walker;

static hr_status walk(walker *w, hri_reader shapes, hri_reader in) {
    enum { UNIT_HEADER = 11 };
    while (number(&shapes) == w->shapes.count + 1) {
        HRI_TRY(HRI_PUSH(&w->shapes, shapes));
        read_entry(&shapes, NULL);
    }
    take(&in, UNIT_HEADER);
    const char *function = NULL;
    for (size_t depth = 0, function_depth = 0; in.left && !in.is_bad;) {
        const uint64_t code = hri_get_number(&in, w->shapes.count);
        if (!code) {
            if (in.is_bad || depth-- <= 1) break;
            if (!function || depth != function_depth) continue;
            HRI_TRY(w->visit(w->context, function, w->names.items, w->names.count));
            function = NULL;
            continue;
        }
        hri_reader shape = w->shapes.items[code - 1];
        const entry found = read_entry(&shape, &in);
        if (function && found.tag == TAG_PARAMETER && depth == function_depth + 1)
            HRI_TRY(HRI_PUSH(&w->names, found.name));
        if (!function && found.tag == TAG_FUNCTION && found.has_code && found.has_children) {
            function = found.linkage_name ? found.linkage_name : found.name;
            function_depth = depth;
            w->names.count = 0;
        }
        depth += found.has_children;
    }
    return HR_OK;
}

hr_status hri_dwarf_read(const char *ptx, hri_dwarf_visitor *visit, void *context) {
    hri_text shapes = {0}, entries = {0};
    walker w = {.visit = visit, .context = context};
    read_section(ptx, "debug_abbrev", &shapes);
    read_section(ptx, "debug_info", &entries);
    hr_status status = shapes.status == HR_OK ? entries.status : shapes.status;
    if (status == HR_OK)
        status = walk(&w, (hri_reader){shapes.data, shapes.size, false},
                      (hri_reader){entries.data, entries.size, false});
    free(w.shapes.items);
    free((void *)w.names.items);
    hri_text_free(&shapes);
    hri_text_free(&entries);
    return status;
}
