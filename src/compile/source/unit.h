/* A unit: one source made ready for any compiler. Each then finds the same headers, with the text
 * that the record has, and sees the user's macros in the user's code alone. */
#ifndef HRI_COMPILE_SOURCE_UNIT_H
#define HRI_COMPILE_SOURCE_UNIT_H

#include "compile/source/outline.h"
#include "compile/source/scan.h"

typedef struct hri_unit {
    hri_text text;       /* the macros, the pre-includes, then the source */
    hri_strings flags;   /* -D and -U, for the macros that libraries must see */
    hri_strings folders; /* for includes */
    hri_outline *outline;

    /* Each name that the user's files include. */
    hri_strings names;
    hri_map meanings; /* of those names: the flags below */

    hri_text hide, show;  /* directives that take the macros away, and bring them back */
    uint32_t given_names; /* those of hri_given_names_in that the user's files mention */
    bool uses_torch, has_cluster_dims;
    hri_error wide_header; /* why a build may fail */
    hri_path copies;       /* a scratch folder, if the headers on the disk would not do */
} hri_unit;

enum { HRI_NAMES_USERS_HEADER = 1, HRI_NAME_IS_TESTED = 2 };

/* `is_current` tells whether the headers on the disk are as the record has them. Free the unit,
 * whatever the result. */
hr_status hri_unit_prepare(hri_unit *unit, const hri_source *source, const hri_headers *headers,
                           bool is_current);
void hri_unit_free(hri_unit *unit);

bool hri_unit_has_own(const hri_unit *unit, const char *name);

/* Whether a compiler must read the library header `name` through hri_unit_wrap. */
bool hri_unit_wraps(const hri_unit *unit, const char *name);

/* Appends a header that hides the macros from `body`, which includes the real one. */
void hri_unit_wrap(const hri_unit *unit, const char *body, hri_text *header);

/* The same for a compiler that has #include_next, and that finds this header first. */
hr_status hri_unit_wrap_next(const hri_unit *unit, const char *name, hri_text *header);

/* Appends the text as a C string, which is a YAML one too. */
void hri_add_quoted(hri_text *text, const char *string);

/* Only the outline of a source and its headers. */
hr_status hri_unit_outline(const char *text, const hri_headers *headers, hri_outline **outline);

#endif
