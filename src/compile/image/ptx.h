/* The kernels, functions and variables of PTX, which may be several units one after another. */
#ifndef HRI_COMPILE_IMAGE_PTX_H
#define HRI_COMPILE_IMAGE_PTX_H

#include "compile/lexer.h"

typedef enum hri_item_kind {
    HRI_ITEM_KERNEL,
    HRI_ITEM_FUNCTION,
    HRI_ITEM_GLOBAL,
    HRI_ITEM_CONSTANT,
    HRI_ITEM_SHARED
} hri_item_kind;

/* One declaration outside all functions. Start from {.token = hri_lex(text)}. */
typedef struct hri_item {
    hri_lexer token; /* the first after it */
    hri_item_kind kind;
    bool is_extern, is_visible;
    hri_lexer name;
    uint64_t size, alignment; /* of a variable, or of all a kernel's parameters */
    const char *start, *end;
    const char *body; /* a function's brace or a variable's equals sign; NULL if it has none */
} hri_item;

bool hri_item_next(hri_item *item);

/* From the token after a state space, such as `.shared`, to the one after the extents. */
void hri_item_read_variable(hri_lexer *token, hri_item *variable);

/* The size of a list of variables, once one more has been added to it. */
uint64_t hri_item_append(uint64_t size, const hri_item *variable);

/* Steps through the names that a body uses, which leaves out opcodes, modifiers and registers.
 * Start from hri_lex(item->body). */
bool hri_item_next_name(const hri_item *item, hri_lexer *name);

#endif
