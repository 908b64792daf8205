/* The little of DWARF 2 to 4 that it takes to read functions' parameters and their types. */
#ifndef HRI_COMPILE_PROBE_DWARF_H
#define HRI_COMPILE_PROBE_DWARF_H

#include "base/alloc.h"
#include "base/text.h"

enum {
    HRI_TAG_ARRAY = 0x01,
    HRI_TAG_CLASS = 0x02,
    HRI_TAG_ENUM = 0x04,
    HRI_TAG_PARAMETER = 0x05,
    HRI_TAG_MEMBER = 0x0d,
    HRI_TAG_POINTER = 0x0f,
    HRI_TAG_STRUCT = 0x13,
    HRI_TAG_TYPEDEF = 0x16,
    HRI_TAG_BASE_CLASS = 0x1c,
    HRI_TAG_EXTENT = 0x21,
    HRI_TAG_NUMBER = 0x24,
    HRI_TAG_CONST = 0x26,
    HRI_TAG_FUNCTION = 0x2e,
    HRI_TAG_VOLATILE = 0x35,
    HRI_TAG_RESTRICT = 0x37
};

/* An entry's descendants follow it directly. What it does not say is zero, or "". */
typedef struct hri_dwarf_entry {
    uint64_t position, tag;
    size_t descendants;
    const char *name, *linkage_name;
    uint64_t type; /* the position of that entry */
    uint64_t size, encoding, count, offset;
    bool has_code, has_offset, is_bit_field;
} hri_dwarf_entry;

typedef struct hri_dwarf {
    HRI_VECTOR(hri_dwarf_entry) entries;
    hri_text bytes; /* which hold the strings */
} hri_dwarf;

/* Fills a zeroed hri_dwarf with as much as can be read. Free it whatever happens. */
hr_status hri_dwarf_read(const char *ptx, hri_dwarf *dwarf);
void hri_dwarf_free(hri_dwarf *dwarf);

/* An entry's type, without typedefs and qualifiers; or NULL. */
const hri_dwarf_entry *hri_dwarf_type(const hri_dwarf *dwarf, const hri_dwarf_entry *entry);

// NOLINTBEGIN(bugprone-macro-parentheses): `child` is a name
#define HRI_EACH_CHILD(child, parent)                                                            \
    for (const hri_dwarf_entry *child = (parent) + 1; child <= (parent) + (parent)->descendants; \
         child += 1 + child->descendants)
// NOLINTEND(bugprone-macro-parentheses)

#endif
