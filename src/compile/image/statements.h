/* Reading the instructions of a function's PTX, and writing the text again with changes. */
#ifndef HRI_COMPILE_IMAGE_STATEMENTS_H
#define HRI_COMPILE_IMAGE_STATEMENTS_H

#include "base/ptx_lexer.h"
#include "base/text.h"
#include "compile/image/ptx.h"

/* An instruction or a label. Declarations, braces and other directives are passed over. */
typedef struct hri_statement {
    ptx_lexer lexer;      /* after it */
    const char *start;    /* of its guard, if it has one */
    ptx_name label;       /* if it is one, the rest is empty */
    ptx_name guard;       /* such as "@!%p1" */
    ptx_name opcode;      /* "ld" */
    ptx_name modifiers;   /* ".global.nc.f32" */
    ptx_lexer operands;   /* on the first token after those */
    uint32_t file, line;  /* by the last .loc that names one of the user's files */
    const bool *is_users; /* by a file's number; or NULL, for no lines */
    size_t file_count;
} hri_statement;

enum { HRI_MAX_OPERANDS = 8 };

/* Its shape is the mark that it starts with, if that is `[`, `{` or `(`; otherwise 0. */
typedef struct hri_ptx_operand {
    int shape;
    const char *start, *end;
    ptx_name name;  /* the first in it; empty for a number */
    int64_t number; /* its value, or what is added to the name */
} hri_ptx_operand;

/* Reads an instruction's operands, and returns their number. The last one takes in any more. */
size_t hri_read_operands(const hri_statement *statement,
                         hri_ptx_operand operands[HRI_MAX_OPERANDS]);

/* Steps through an operand's names. Start from {0}. */
bool hri_next_name(const hri_ptx_operand *operand, ptx_name *name);

static inline bool hri_is_opcode(const hri_statement *statement, const char *opcodes) {
    return hri_ptx_word_index(statement->opcode, opcodes) >= 0;
}

/* The bytes of one element of an instruction's type, or 0; and its number of elements. */
unsigned hri_element_size(const hri_statement *statement);
unsigned hri_element_count(const hri_statement *statement);

/* Stands before the first statement of an item that has a body. */
hri_statement hri_statements_of(const hri_item *function);

/* False at the end, and for text that is malformed, which `lexer.status` then tells. */
bool hri_statement_next(hri_statement *statement);

/* The dot of the first modifier that is one of some words, which are set apart by spaces; or NULL.
 * What follows "::" in a modifier does not count. */
const char *hri_find_modifier(const hri_statement *statement, const char *words);

/* Start from {.rest = text}. Changes must come in the order of the text. */
typedef struct hri_rewriter {
    hri_text out;
    const char *rest;
} hri_rewriter;

/* Copies the text up to `at`, and passes over `removed` characters. Add new text to the result. */
hri_text *hri_rewrite_at(hri_rewriter *rewriter, const char *at, size_t removed);

/* Copies the rest, and puts the whole in the place of `text`. */
hr_status hri_rewrite_finish(hri_rewriter *rewriter, hri_text *text);

#endif
