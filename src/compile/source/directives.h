/* What a file asks of the preprocessor. Conditions are ignored, so this finds more than the
 * compiler acts on. */
#ifndef HRI_COMPILE_SOURCE_DIRECTIVES_H
#define HRI_COMPILE_SOURCE_DIRECTIVES_H

#include "base/file.h"
#include "compile/lexer.h"

typedef enum hri_directive_kind {
    HRI_INCLUDE,      /* of the file `name` */
    HRI_INCLUDE_TEST, /* __has_include of the file `name` */
    HRI_UNREADABLE,   /* an include by a macro, or a directive in a rare spelling */
    HRI_CLOCK,        /* __DATE__ or its like */
    HRI_DEFAULT,      /* a #define of `name`, straight after a test of that name */
    HRI_REDEFINE      /* any other #define of `name`, or an #undef */
} hri_directive_kind;

/* Start from {.token = hri_lex(text)}. After a #define, `token` is the first of the value. */
typedef struct hri_directive {
    hri_lexer token, tested;
    hri_directive_kind kind;
    const char *name; /* in the text */
    size_t length;
    bool is_quoted;
} hri_directive;

/* Moves to the next one. False at the end of the text. */
bool hri_directive_next(hri_directive *found);

/* Reads "name" or <name> at the token. False if it is neither. */
bool hri_directive_read_file(hri_directive *found);

static inline bool hri_directive_name(const hri_directive *found, hri_path *name) {
    return found->length && hri_path_format(name, "%.*s", (int)found->length, found->name);
}

#endif
