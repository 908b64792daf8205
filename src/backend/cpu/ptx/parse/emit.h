/* Translating one PTX instruction into the interpreter's. Values are indexes into the function's.
 */
#ifndef HRI_PTX_EMIT_H
#define HRI_PTX_EMIT_H

#include "backend/cpu/ptx/ir/operations.h"
#include "backend/cpu/ptx/parse/parser.h"

#define B32 ((ptx_type){.family = TYPE_BITS, .bits = 32})
#define B64 ((ptx_type){.family = TYPE_BITS, .bits = 64})
#define PREDICATE ((ptx_type){.family = TYPE_PREDICATE, .bits = 32})

static inline bool is_floating(ptx_type type) {
    return type.family >= TYPE_FLOAT;
}

static inline unsigned width_of(ptx_type type) {
    return type.bits > 32 ? 8 : 4;
}

/* emit.c: values and instructions. */

ptx_term hri_ptx_new_register(ptx_parser *parser, uint32_t size);
uint32_t hri_ptx_fixed(ptx_parser *parser, ptx_value value);
uint32_t hri_ptx_number(ptx_parser *parser, uint64_t bits, unsigned width);
uint32_t hri_ptx_transfer(ptx_parser *parser, uint32_t cell);
ptx_value hri_ptx_value(const ptx_parser *parser, uint32_t value);

void hri_ptx_emit(ptx_parser *parser, ptx_instruction instruction);
uint32_t hri_ptx_emit_for_result(ptx_parser *parser, ptx_instruction instruction, unsigned width);
void hri_ptx_place(ptx_parser *parser, uint32_t label);

/* Emits one that ends a basic block, whose `next` is what follows. A `width` of 0 means no result.
 */
uint32_t hri_ptx_end_block(ptx_parser *parser, ptx_instruction instruction, unsigned width);

/* Cuts or zero-extends each operand to the width that the operation takes. */
uint32_t hri_ptx_compute(ptx_parser *parser, unsigned operation, ptx_rounding rounding, uint32_t a,
                         uint32_t b, uint32_t c);
uint32_t hri_ptx_resize(ptx_parser *parser, uint32_t value, unsigned width);
void hri_ptx_move(ptx_parser *parser, uint32_t to, uint32_t from);

/* Fills `width` bytes from the low bits of `value`, by the sign of `type`. */
uint32_t hri_ptx_extend(ptx_parser *parser, uint32_t value, ptx_type type, unsigned width);

/* Each adds to the list of an instruction that is being made. The outputs must come first. */
void hri_ptx_list_outputs(ptx_parser *parser, ptx_instruction *instruction, unsigned operand);
void hri_ptx_list_input(ptx_parser *parser, ptx_instruction *instruction, uint32_t value);

/* The terms of an operand from `first` on. Gives their number. */
unsigned hri_ptx_list_inputs(ptx_parser *parser, ptx_instruction *instruction, unsigned operand,
                             unsigned first, ptx_type type);

static inline uint32_t ternary(ptx_parser *parser, unsigned operation, uint32_t a, uint32_t b,
                               uint32_t c) {
    return hri_ptx_compute(parser, operation, PTX_NEAREST, a, b, c);
}

static inline uint32_t binary(ptx_parser *parser, unsigned operation, uint32_t a, uint32_t b) {
    return ternary(parser, operation, a, b, 0);
}

static inline uint32_t unary(ptx_parser *parser, unsigned operation, uint32_t a) {
    return ternary(parser, operation, a, 0, 0);
}

static inline uint32_t number(ptx_parser *parser, uint64_t bits) {
    return hri_ptx_number(parser, bits, 8);
}

static inline uint32_t with_number(ptx_parser *parser, unsigned operation, uint32_t a, uint64_t b) {
    const unsigned width = hri_ptx_operations[operation].source_widths[1];
    return binary(parser, operation, a, hri_ptx_number(parser, b, width));
}

/* The twin, for `type`, of an integer operation on 32 bits. */
static inline unsigned sized(unsigned operation, ptx_type type) {
    return operation + (type.bits > 32 ? OP_WIDER : 0);
}

/* The same, for an unsigned operation that has a signed twin. */
static inline unsigned typed(unsigned operation, ptx_type type) {
    return sized(operation, type) + (type.family == TYPE_SIGNED);
}

/* operand.c: the statement's modifiers and operands. */

/* Takes the first modifier that is one of `words`, and returns its place among them; or -1. */
int hri_ptx_take(ptx_parser *parser, const char *words);
ptx_type hri_ptx_take_type(ptx_parser *parser);

static inline bool has(ptx_parser *parser, const char *words) {
    return hri_ptx_take(parser, words) >= 0;
}

/* Refuses the statement unless `condition` holds, and returns it. */
static inline bool require(ptx_parser *parser, bool condition) {
    if (!condition)
        hri_ptx_refuse(parser, "the instruction `%.*s`", PTX_SHOW(parser->statement.spelling));
    return condition;
}

void hri_ptx_bad_operands(ptx_parser *parser, const char *problem);

/* Term `part` of an operand. Each operand that is read is marked, so that none is overlooked. */
ptx_term hri_ptx_term(ptx_parser *parser, unsigned operand, unsigned part);
ptx_operand hri_ptx_operand(const ptx_parser *parser, unsigned operand);

uint32_t hri_ptx_read(ptx_parser *parser, ptx_term term, ptx_type type);
uint32_t hri_ptx_source(ptx_parser *parser, unsigned operand, ptx_type type);

/* A register that is wider than `type` gets the value extended. */
void hri_ptx_write(ptx_parser *parser, ptx_term term, uint32_t value, ptx_type type);
void hri_ptx_assign(ptx_parser *parser, uint32_t value, ptx_type type);

/* The same for `d|p`, where `flag` may be 0 if no p was given. */
void hri_ptx_assign_pair(ptx_parser *parser, uint32_t value, uint32_t flag);

/* opcodes.c: the table of instructions. */

typedef void ptx_translator(ptx_parser *parser, unsigned variant);

typedef struct ptx_opcode {
    const char *name;
    ptx_translator *for_integers, *for_floats; /* the first serves both if the second is NULL */
    unsigned integer_variant, float_variant;
} ptx_opcode;

hr_status hri_ptx_index_opcodes(hri_map *index);

/* The statement's entry; or NULL, having refused it. */
const ptx_opcode *hri_ptx_find_opcode(ptx_parser *parser);
void hri_ptx_translate(ptx_parser *parser, const ptx_opcode *opcode);

/* translate_integer.c */
ptx_translator hri_ptx_add, hri_ptx_add_carry, hri_ptx_multiply, hri_ptx_multiply_24,
    hri_ptx_divide, hri_ptx_extreme, hri_ptx_negate, hri_ptx_absolute, hri_ptx_absolute_difference,
    hri_ptx_dot_product;
uint32_t hri_ptx_clamp(ptx_parser *parser, uint32_t wide, bool is_signed, ptx_type to);

/* translate_bits.c */
ptx_translator hri_ptx_logic, hri_ptx_not, hri_ptx_logical_not, hri_ptx_truth_table, hri_ptx_shift,
    hri_ptx_funnel_shift, hri_ptx_count_ones, hri_ptx_leading_zeros, hri_ptx_find_highest,
    hri_ptx_find_nth, hri_ptx_reverse, hri_ptx_extract_field, hri_ptx_insert_field,
    hri_ptx_field_mask, hri_ptx_extend_field, hri_ptx_permute, hri_ptx_copy;

/* translate_float.c */
ptx_translator hri_ptx_arithmetic, hri_ptx_reciprocal, hri_ptx_float_sign, hri_ptx_copy_sign,
    hri_ptx_classify;

/* Part 0 or 1 of a value of a floating type, as an f32 or f64. */
uint32_t hri_ptx_unpack(ptx_parser *parser, uint32_t value, ptx_type type, unsigned part,
                        bool flushes);
uint32_t hri_ptx_flush(ptx_parser *parser, uint32_t value, ptx_type type);
uint32_t hri_ptx_rectify(ptx_parser *parser, uint32_t value);
uint32_t hri_ptx_join(ptx_parser *parser, uint32_t low, uint32_t high);

/* translate_compare.c */
ptx_translator hri_ptx_set_predicate, hri_ptx_set, hri_ptx_select, hri_ptx_select_by_sign;

/* translate_convert.c */
ptx_translator hri_ptx_convert;

/* translate_memory.c */
ptx_translator hri_ptx_load_from, hri_ptx_store_to, hri_ptx_update, hri_ptx_convert_address,
    hri_ptx_is_in_space, hri_ptx_fence, hri_ptx_copy_async;
ptx_space hri_ptx_take_space(ptx_parser *parser);
void hri_ptx_take_hints(ptx_parser *parser);

/* The generic address that an operand in brackets starts with. */
uint32_t hri_ptx_address(ptx_parser *parser, ptx_space space, unsigned operand);
ptx_atomic hri_ptx_take_atomic(ptx_parser *parser, ptx_type type);

/* translate_control.c */
ptx_translator hri_ptx_branch, hri_ptx_branch_by_index, hri_ptx_call, hri_ptx_return, hri_ptx_end,
    hri_ptx_sleep, hri_ptx_ignore;

/* translate_sync.c */
ptx_translator hri_ptx_barrier, hri_ptx_shuffle, hri_ptx_vote, hri_ptx_match, hri_ptx_reduce,
    hri_ptx_active_mask, hri_ptx_elect;

/* Emits a wait for the whole warp, or for the whole warpgroup. */
void hri_ptx_gather_warp(ptx_parser *parser);
void hri_ptx_gather_warpgroup(ptx_parser *parser);

/* translate_async.c */
ptx_translator hri_ptx_mbarrier, hri_ptx_copy_bulk, hri_ptx_arrive_after_copies,
    hri_ptx_cluster_barrier, hri_ptx_map_address, hri_ptx_rank_of_address;

/* translate_matrix.c */
ptx_translator hri_ptx_multiply_matrices, hri_ptx_warpgroup, hri_ptx_move_rows, hri_ptx_fragment;

/* translate_texture.c */
ptx_translator hri_ptx_sample, hri_ptx_surface;

#endif
