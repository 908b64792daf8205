/* What the parts of the parser share. A failure sticks in the lexer, and functions go on returning
 * harmless results, so callers check only where it matters. */
#ifndef HRI_PTX_PARSER_H
#define HRI_PTX_PARSER_H

#include "backend/cpu/ptx/ir/module.h"
#include "base/ptx_lexer.h"

typedef enum ptx_family {
    TYPE_BITS,
    TYPE_UNSIGNED,
    TYPE_SIGNED,
    TYPE_PREDICATE,
    TYPE_FLOAT,
    TYPE_BFLOAT
} ptx_family;

typedef struct ptx_type {
    uint8_t family, bits;
    bool is_pair; /* two 16-bit numbers, in 32 bits */
} ptx_type;

typedef enum ptx_term_kind {
    TERM_UNKNOWN,          /* a name that nothing declared, so perhaps a label */
    TERM_SINK,             /* `_` */
    TERM_NUMBER,           /* in `token` */
    TERM_REGISTER,         /* value `index`, which has `size` bytes */
    TERM_VALUE,            /* value `index`, which cannot be written */
    TERM_SYMBOL,           /* symbol `index` */
    TERM_LOCAL,            /* at offset `index` of the frame */
    TERM_KERNEL_PARAMETER, /* number `index` */
    TERM_CELLS,            /* a parameter of a call: `size` bytes, in 8-byte values from `index` */
    TERM_FAMILY,           /* `size` registers with one prefix, of `index` bytes each */
    TERM_LABEL,            /* at position `index` */
    TERM_TARGETS,          /* `size` labels from number `index` */
} ptx_term_kind;

/* What a name stands for, or one part of an operand. */
typedef struct ptx_term {
    ptx_term_kind kind;
    uint32_t index, size;
    bool is_negated, is_predicate;
    uint64_t offset;
    ptx_token token;
} ptx_term;

/* Its shape is the mark that made it: 0, `|`, `{`, `[` or `(`. */
typedef struct ptx_operand {
    int shape;
    uint32_t first, count; /* among the statement's terms */
} ptx_operand;

enum { PTX_MAX_MODIFIERS = 16, PTX_MAX_OPERANDS = 8 };

typedef struct ptx_statement {
    ptx_name opcode, spelling; /* the spelling has the modifiers too */
    ptx_name modifiers[PTX_MAX_MODIFIERS];
    unsigned modifier_count;
    unsigned taken; /* a bit for each modifier that has been understood */
    ptx_operand operands[PTX_MAX_OPERANDS];
    unsigned operand_count;
    unsigned read; /* a bit for each operand that has been used */
    HRI_VECTOR(ptx_term) terms;
    uint32_t first_value; /* values from here on belong to this statement alone */
    bool is_refused;      /* it is unsupported, so its operands need make no sense */
} ptx_statement;

typedef struct ptx_scope {
    hri_map names, families; /* to an index into `bindings` */
    size_t first_use;
} ptx_scope;

typedef struct ptx_label_use {
    ptx_name name;
    uint32_t label;
} ptx_label_use;

/* A parameter or result of the device function being read. */
typedef struct ptx_formal {
    uint32_t first, size, alignment; /* as for TERM_CELLS */
    bool is_result, is_in_frame;     /* it is copied to the frame once its address is taken */
    uint32_t frame_offset;
} ptx_formal;

/* An address in a variable's initial value. */
typedef struct ptx_relocation {
    uint32_t variable, symbol;
    uint64_t offset, addend;
    uint8_t size, shift;
} ptx_relocation;

typedef struct ptx_declaration {
    ptx_name name;
    ptx_type type;
    uint64_t size, alignment;
    bool is_unsized;
} ptx_declaration;

typedef enum ptx_linkage { LINK_PRIVATE, LINK_EXTERN, LINK_VISIBLE, LINK_WEAK } ptx_linkage;

typedef struct ptx_parser {
    ptx_lexer lexer;
    hri_ptx_module *module;
    hri_map opcodes;
    HRI_VECTOR(ptx_relocation) relocations;
    HRI_VECTOR(ptx_term) bindings;
    ptx_scope scopes[PTX_MAX_NESTING + 1]; /* the first is the unit's */
    unsigned depth;                        /* the innermost */
    uint32_t first_file;                   /* of the unit */
    unsigned arch;                         /* of the unit: 80 for sm_80 */

    ptx_function *function;
    ptx_statement statement;
    ptx_indexes labels; /* positions in the code */
    HRI_VECTOR(ptx_label_use) uses;
    HRI_VECTOR(ptx_formal) formals;
    uint32_t recent[256]; /* values that never change, by a hash, so that most are made once */
    uint32_t carry, frame, return_address, epilogue;
} ptx_parser;

#define PTX_APPEND(parser, vector, ...) \
    hri_ptx_check(&(parser)->lexer, HRI_PUSH(vector, __VA_ARGS__))

static inline bool ptx_is_well(const ptx_parser *parser) {
    return parser->lexer.status == HR_OK;
}

/* scope.c */
void hri_ptx_open_scope(ptx_parser *parser);
void hri_ptx_close_scope(ptx_parser *parser);
void hri_ptx_bind(ptx_parser *parser, ptx_name name, ptx_term term);
ptx_term hri_ptx_look_up(ptx_parser *parser, ptx_name name);
uint32_t hri_ptx_new_label(ptx_parser *parser);
uint32_t hri_ptx_named_label(ptx_parser *parser, ptx_name name);

/* variable.c */
bool hri_ptx_type_named(ptx_name name, ptx_type *type);
ptx_declaration hri_ptx_read_element(ptx_parser *parser);
ptx_declaration hri_ptx_read_declarator(ptx_parser *parser, ptx_declaration element);
uint32_t hri_ptx_declare(ptx_parser *parser, ptx_name name, ptx_space space, ptx_linkage linkage);
bool hri_ptx_define(ptx_parser *parser, uint32_t symbol, ptx_linkage linkage);
bool hri_ptx_read_variables(ptx_parser *parser, ptx_linkage linkage);

/* unit.c */
uint32_t hri_ptx_read_file_number(ptx_parser *parser);

/* function.c */
void hri_ptx_read_function(ptx_parser *parser, ptx_linkage linkage, bool is_entry);
uint32_t hri_ptx_reserve_frame(ptx_parser *parser, uint64_t size, uint64_t alignment);

/* statement.c */
void hri_ptx_read_instruction(ptx_parser *parser, ptx_name opcode);

/* The value of one of the registers that describe clusters; or 0 for any other name. */
uint32_t hri_ptx_cluster_special(ptx_parser *parser, ptx_name name);

/* Refuses a feature unless the unit is for sm_90 or later, and returns whether it is. */
bool hri_ptx_require_hopper(ptx_parser *parser, ptx_name feature);

/* Records a feature that the interpreter lacks, so that kernels that can reach it are refused. */
void hri_ptx_refuse(ptx_parser *parser, const char *format, ...) HRI_PRINTF(2);

#endif
