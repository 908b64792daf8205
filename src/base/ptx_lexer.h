/* PTX text as tokens. The first failure sticks, and from then on every token is the end. */
#ifndef HRI_BASE_PTX_LEXER_H
#define HRI_BASE_PTX_LEXER_H

#include <string.h>

#include "base/status.h"

enum { PTX_MAX_NESTING = 64 };

/* With the check on, hr::tensor marks each index by `mad.lo.s64 MARK, index, extent, axis`. */
#define PTX_INDEX_MARK "__hr_index"
#define PTX_BAD_INDEX "out-of-bounds index %lld on axis %lld of an hr::tensor, whose extent is %lld"

/* A piece of the module's text. */
typedef struct ptx_name {
    const char *text;
    int size;
} ptx_name;

/* The arguments for %.*s. */
#define PTX_SHOW(name) ((name).size < 400 ? (name).size : 400), (name).text

/* A punctuation mark's kind is its character. */
enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_DOTTED,
    TOKEN_INTEGER,
    TOKEN_FLOAT,
    TOKEN_DOUBLE,
    TOKEN_STRING
};

typedef struct ptx_token {
    int kind;
    ptx_name name; /* without the dot or the quotes */
    uint64_t bits; /* of a number */
} ptx_token;

typedef struct ptx_lexer {
    const char *start, *cursor, *end; /* a NUL lies at the end */
    ptx_token token;                  /* the next one */
    hr_status status;
} ptx_lexer;

static inline bool ptx_is(ptx_name name, const char *text) {
    return name.size && name.text[0] == text[0] &&
           strncmp(name.text, text, (size_t)name.size) == 0 && !text[name.size];
}

static inline bool ptx_same(ptx_name a, ptx_name b) {
    return a.size == b.size && memcmp(a.text, b.text, (size_t)a.size) == 0;
}

/* Where `name` stands in a list of words with spaces between, from 0; or -1. */
int hri_ptx_word_index(ptx_name name, const char *words);

/* The name that a variable has in the source: the last one that its mangled name spells out. */
ptx_name hri_ptx_source_name(ptx_name name);

/* Returns the next token, and moves past it. */
ptx_token hri_ptx_advance(ptx_lexer *lexer);

bool hri_ptx_accept(ptx_lexer *lexer, int kind);
bool hri_ptx_accept_dotted(ptx_lexer *lexer, const char *name);
ptx_token hri_ptx_expect(ptx_lexer *lexer, int kind);
uint64_t hri_ptx_expect_integer(ptx_lexer *lexer, uint64_t largest, const char *what);

/* Moves past the next token of `kind`. */
void hri_ptx_skip_past(ptx_lexer *lexer, int kind);

/* Reads a number, or a constant integer expression. */
ptx_token hri_ptx_read_constant(ptx_lexer *lexer);

/* The bits of a number, as a value of a floating type of 32 or 64 bits. */
uint64_t hri_ptx_float_bits(ptx_token number, unsigned bits);

void hri_ptx_malformed(ptx_lexer *lexer, const char *format, ...) HRI_PRINTF(2);

/* Makes a failure stick. Returns whether all is still well. */
bool hri_ptx_check(ptx_lexer *lexer, hr_status status);

#endif
