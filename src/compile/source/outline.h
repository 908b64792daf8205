/* The kernels and variables that a source seems to declare, read from its text. Nothing is
 * preprocessed, so an outline can be wrong, and whoever uses it lets the compiler confirm it. */
#ifndef HRI_COMPILE_SOURCE_OUTLINE_H
#define HRI_COMPILE_SOURCE_OUTLINE_H

#include "base/alloc.h"
#include "base/map.h"
#include "base/object.h"
#include "base/string_list.h"
#include "compile/lexer.h"

typedef struct hri_outlined_kernel {
    const char *name;       /* with its namespaces, and no template arguments */
    const char *parameters; /* the text between the parentheses */
    const char *template;   /* the text between the angle brackets, or NULL for a plain kernel */
    size_t earlier;         /* one more than the index of the last with the same bare name, or 0 */
} hri_outlined_kernel;

typedef enum hri_variable_kind {
    HRI_DEVICE_VARIABLE,
    HRI_CONSTANT_VARIABLE,
    HRI_HOST_TABLE /* a const array with no mark */
} hri_variable_kind;

typedef struct hri_outlined_variable {
    const char *name;
    hri_variable_kind kind;
    bool is_const;
} hri_outlined_variable;

/* Counted, and immutable once it is shared. It lists definitions only. */
typedef struct hri_outline {
    hri_object object;
    HRI_VECTOR(hri_outlined_kernel) kernels;
    HRI_VECTOR(hri_outlined_variable) variables;
    hri_map by_bare_name;    /* one more than the index of the last kernel of that name */
    bool has_hidden_kernels; /* the preprocessor makes or changes the head of some kernel */
    hri_strings pool;
} hri_outline;

hr_status hri_outline_new(hri_outline **outline);

/* Adds what one file declares. */
hr_status hri_outline_read(hri_outline *outline, const char *text);

/* Steps through the kernels whose name, less its namespaces, is the token. Start from NULL. */
const hri_outlined_kernel *hri_outline_next(const hri_outline *outline, const char *bare_name,
                                            size_t length, const hri_outlined_kernel *after);

/* One item of a list of parameters, a function's or a template's. */
typedef struct hri_declarator {
    hri_lexer first;
    const char *end; /* of its declaration, where a default value would start */
    hri_lexer name;  /* of no length if it has none */
    const char *default_value, *value_end; /* the first is NULL if it has none */
    const char *rest;                      /* of the list */
    bool is_pack;
} hri_declarator;

/* Moves to the next item. Start from {.rest = list}. */
bool hri_declarator_next(hri_declarator *item);

#endif
