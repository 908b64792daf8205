/* Loads, stores, atomics and addresses. */
#include "backend/cpu/ptx/parse/emit.h"

ptx_space hri_ptx_take_space(ptx_parser *parser) {
    static const ptx_space spaces[] = {PTX_GENERIC,   PTX_GLOBAL,   PTX_SHARED,   PTX_SHARED,
                                       PTX_SHARED,    PTX_LOCAL,    PTX_CONSTANT, PTX_PARAMETER,
                                       PTX_PARAMETER, PTX_PARAMETER};
    return spaces[1 + hri_ptx_take(parser,
                                   "global shared shared::cta shared::cluster local const param "
                                   "param::entry param::func")];
}

/* Takes the modifiers that only steer caches. A cache policy comes as one more operand. */
void hri_ptx_take_hints(ptx_parser *parser) {
    ptx_statement *statement = &parser->statement;
    for (unsigned i = 0; i < statement->modifier_count; i++) {
        const ptx_name name = statement->modifiers[i];
        if (name.size > 4 && name.text[0] == 'L' && name.text[2] == ':')
            statement->taken |= 1u << i;
        if (ptx_is(name, "L2::cache_hint") && statement->operand_count)
            statement->read |= 1u << --statement->operand_count;
    }
    while (has(parser, "nc ca cs lu wb weak cta cluster gpu sys"))
        continue;
}

static void emit_fence(ptx_parser *parser) {
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_FENCE});
}

/* An instruction that has the address in `operand`. */
static ptx_instruction access(ptx_parser *parser, ptx_kind kind, ptx_space space,
                              unsigned operand) {
    if (hri_ptx_operand(parser, operand).shape != '[' ||
        (hri_ptx_operand(parser, operand).count != 1 && kind != PTX_BULK_COPY))
        hri_ptx_bad_operands(parser, "needs an address in brackets");
    ptx_term term = hri_ptx_term(parser, operand, 0);
    if (space == PTX_PARAMETER) space = parser->function->is_entry ? PTX_GLOBAL : PTX_LOCAL;
    if (space == PTX_GENERIC && term.kind == TERM_LOCAL) space = PTX_LOCAL;
    if (space == PTX_GENERIC && term.kind == TERM_SYMBOL)
        space = parser->module->symbols.items[term.index].space;
    if (space == PTX_CONSTANT || space == PTX_CODE) space = PTX_GLOBAL;

    ptx_instruction instruction = {.kind = kind, .space = space, .offset = ptx_window(space)};
    if (term.kind == TERM_REGISTER && term.size < 8) {
        instruction.sources[0] = hri_ptx_resize(parser, hri_ptx_read(parser, term, B32), 8);
    } else {
        instruction.offset += term.offset;
        term.offset = 0;
        instruction.sources[0] = hri_ptx_read(parser, term, B64);
    }
    return instruction;
}

uint32_t hri_ptx_address(ptx_parser *parser, ptx_space space, unsigned operand) {
    const ptx_instruction found = access(parser, PTX_BULK_COPY, space, operand);
    return with_number(parser, OP_ADD_64, found.sources[0], found.offset);
}

/* What a load and a store have in common. */
typedef struct transfer {
    ptx_type type;
    ptx_space space;
    unsigned count, size;
    bool is_strong, is_ordered;
    ptx_term parameter; /* of kind TERM_UNKNOWN unless the address names one */
} transfer;

static transfer take_transfer(ptx_parser *parser, unsigned address, unsigned data) {
    transfer taken = {.type = hri_ptx_take_type(parser), .space = hri_ptx_take_space(parser)};
    taken.count = 1u << (1 + hri_ptx_take(parser, "v2 v4 v8"));
    taken.size = taken.type.bits / 8u;
    taken.is_ordered = has(parser, "acquire release");
    taken.is_strong = taken.is_ordered;
    while (has(parser, "volatile relaxed mmio cg cv wt"))
        taken.is_strong = true;
    hri_ptx_take_hints(parser);
    if (hri_ptx_operand(parser, data).count != taken.count)
        hri_ptx_bad_operands(parser, "has the wrong number of elements");

    const ptx_term term = hri_ptx_term(parser, address, 0);
    if (taken.space != PTX_PARAMETER ||
        (term.kind != TERM_CELLS && term.kind != TERM_KERNEL_PARAMETER))
        return taken;
    const uint64_t size =
        term.kind == TERM_CELLS ? term.size : parser->function->parameter_sizes.items[term.index];
    if (term.offset > size ||
        (uint64_t)taken.count * taken.size > ptx_round_up(size, 8) - term.offset ||
        term.offset % taken.size)
        hri_ptx_bad_operands(parser, "reaches outside its parameter, or is misaligned");
    else
        taken.parameter = term;
    return taken;
}

static ptx_instruction element_access(ptx_instruction whole, const transfer *taken, unsigned i) {
    whole.size = (uint8_t)taken->size;
    whole.span = (uint8_t)(i ? 0 : taken->size * taken->count);
    whole.is_strong = taken->is_strong;
    whole.offset += (uint64_t)i * taken->size;
    return whole;
}

static uint32_t read_parameter(ptx_parser *parser, const transfer *taken, unsigned i) {
    const ptx_term *term = &taken->parameter;
    const uint64_t offset = term->offset + (uint64_t)i * taken->size;
    if (term->kind == TERM_KERNEL_PARAMETER)
        return hri_ptx_fixed(
            parser,
            (ptx_value){.kind = PTX_ARGUMENT,
                        .width = (uint8_t)width_of(taken->type),
                        .size = (uint16_t)taken->size,
                        .index = term->index,
                        .bits = parser->function->parameter_offsets.items[term->index] + offset});
    const uint32_t cell = term->index + (uint32_t)(offset / 8);
    return offset % 8 ? with_number(parser, OP_SHIFT_RIGHT_U64, cell, offset % 8 * 8) : cell;
}

static void write_parameter(ptx_parser *parser, const transfer *taken, unsigned i, uint32_t value) {
    const ptx_term *term = &taken->parameter;
    const uint64_t offset = term->offset + (uint64_t)i * taken->size, shift = offset % 8 * 8;
    const ptx_term cell = {
        .kind = TERM_REGISTER, .index = term->index + (uint32_t)(offset / 8), .size = 8};
    if (taken->size < 8 && taken->size < term->size) {
        const uint64_t mask = ptx_low_bits(taken->type.bits) << shift;
        value = with_number(parser, OP_AND_64, with_number(parser, OP_SHIFT_LEFT_64, value, shift),
                            mask);
        value = binary(parser, OP_OR_64, value, with_number(parser, OP_AND_64, cell.index, ~mask));
    }
    hri_ptx_write(parser, cell, value, B64);
}

void hri_ptx_load_from(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const transfer taken = take_transfer(parser, 1, 0);
    const bool is_parameter = taken.parameter.kind != TERM_UNKNOWN;
    ptx_instruction whole =
        is_parameter ? (ptx_instruction){0} : access(parser, PTX_LOAD, taken.space, 1);
    for (unsigned i = 0; i < taken.count; i++) {
        const ptx_term to = hri_ptx_term(parser, 0, i);
        if (to.kind == TERM_REGISTER && to.index == whole.sources[0] && i + 1 < taken.count)
            whole.sources[0] = unary(parser, OP_MOVE_64, to.index);
        const uint32_t value =
            is_parameter ? read_parameter(parser, &taken, i)
                         : hri_ptx_emit_for_result(parser, element_access(whole, &taken, i),
                                                   width_of(taken.type));
        /* A load from memory has already filled its lane with zeros. */
        const bool is_filled = !is_parameter && taken.type.family != TYPE_SIGNED &&
                               taken.size < to.size && to.size <= 4;
        hri_ptx_write(parser, to, value,
                      is_filled ? (ptx_type){TYPE_BITS, (uint8_t)(to.size * 8), false}
                                : taken.type);
    }
    if (taken.is_ordered) emit_fence(parser);
}

void hri_ptx_store_to(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const transfer taken = take_transfer(parser, 0, 1);
    const bool is_parameter = taken.parameter.kind == TERM_CELLS;
    ptx_instruction whole =
        is_parameter ? (ptx_instruction){0} : access(parser, PTX_STORE, taken.space, 0);
    if (taken.is_ordered) emit_fence(parser);
    for (unsigned i = 0; i < taken.count; i++) {
        whole.sources[1] = hri_ptx_read(parser, hri_ptx_term(parser, 1, i), taken.type);
        if (is_parameter)
            write_parameter(parser, &taken, i, whole.sources[1]);
        else
            hri_ptx_emit(parser, element_access(whole, &taken, i));
    }
}

ptx_atomic hri_ptx_take_atomic(ptx_parser *parser, ptx_type type) {
    const int which = hri_ptx_take(parser, "add and or xor exch cas inc dec min max");
    const bool is_extreme = which == PTX_ATOMIC_MIN || which == PTX_ATOMIC_MAX;
    if (!require(parser, which >= 0 && type.bits >= 16)) return PTX_ATOMIC_ADD;
    if (is_extreme && type.family == TYPE_SIGNED) return (ptx_atomic)(which + 2);
    if (!is_floating(type) || which == PTX_ATOMIC_EXCHANGE) return (ptx_atomic)which;
    require(parser, which == PTX_ATOMIC_ADD);
    has(parser, "noftz");
    if (type.family == TYPE_BFLOAT) return PTX_ATOMIC_ADD_BFLOAT;
    return type.bits == 16 || type.is_pair ? PTX_ATOMIC_ADD_HALF : PTX_ATOMIC_ADD_FLOAT;
}

/* Variant 1 gives the old value. A vector's elements are updated one by one. */
void hri_ptx_update(ptx_parser *parser, unsigned variant) {
    const ptx_type type = hri_ptx_take_type(parser);
    const bool is_ordered = has(parser, "acquire release acq_rel");
    has(parser, "relaxed");
    hri_ptx_take_hints(parser);
    const ptx_atomic mode = hri_ptx_take_atomic(parser, type);
    const unsigned count = 1u << (1 + hri_ptx_take(parser, "v2 v4 v8"));
    if (count > 1) hri_ptx_require_hopper(parser, parser->statement.spelling);
    ptx_instruction instruction = access(parser, PTX_ATOMIC, hri_ptx_take_space(parser), variant);
    instruction.mode = mode;
    instruction.size = instruction.span = type.bits / 8;
    instruction.is_strong = true;
    if (hri_ptx_operand(parser, variant + 1).count != count)
        hri_ptx_bad_operands(parser, "has the wrong number of elements");
    if (mode == PTX_ATOMIC_COMPARE_SWAP)
        instruction.sources[2] = hri_ptx_source(parser, variant + 2, type);
    if (is_ordered) emit_fence(parser);
    for (unsigned i = 0; i < count; i++, instruction.offset += instruction.size) {
        instruction.sources[1] = hri_ptx_read(parser, hri_ptx_term(parser, variant + 1, i), type);
        const uint32_t old =
            hri_ptx_emit_for_result(parser, instruction, variant ? width_of(type) : 0);
        if (variant) hri_ptx_write(parser, hri_ptx_term(parser, 0, i), old, type);
    }
}

void hri_ptx_convert_address(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    const uint64_t window = ptx_window(hri_ptx_take_space(parser));
    const bool is_to_space = has(parser, "to");
    uint32_t address = hri_ptx_source(parser, 1, type);
    if (window) address = with_number(parser, OP_ADD_64, address, is_to_space ? -window : window);
    hri_ptx_assign(parser, address, type);
}

static uint32_t is_in_window(ptx_parser *parser, uint32_t high_half, ptx_space space) {
    return with_number(parser, OP_EQUAL_64, high_half, ptx_window(space) >> 32);
}

void hri_ptx_is_in_space(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_space space = hri_ptx_take_space(parser);
    const uint32_t address = hri_ptx_source(parser, 1, B64);
    const uint32_t high = with_number(parser, OP_SHIFT_RIGHT_U64, address, 32);
    uint32_t result;
    if (space == PTX_GLOBAL) {
        const uint32_t is_shared = is_in_window(parser, high, PTX_SHARED);
        result = binary(parser, OP_EQUAL_32, is_shared, is_in_window(parser, high, PTX_LOCAL));
    } else if (ptx_window(space)) {
        result = is_in_window(parser, high, space);
    } else {
        result = hri_ptx_emit_for_result(
            parser,
            (ptx_instruction){.kind = PTX_IS_IN_SPACE, .space = space, .sources = {address}}, 4);
    }
    hri_ptx_assign(parser, result, PREDICATE);
}

/* Every kind of fence is the strongest here. */
void hri_ptx_fence(ptx_parser *parser, unsigned variant) {
    hri_ptx_ignore(parser, variant);
    emit_fence(parser);
}

/* Copies piece `i` from the address of `load` to that of `store`. With no `load`, it is zeros. */
static void copy_piece(ptx_parser *parser, const ptx_instruction *load, ptx_instruction store,
                       const transfer *pieces, unsigned i) {
    if (load)
        store.sources[1] = hri_ptx_emit_for_result(parser, element_access(*load, pieces, i), 4);
    hri_ptx_emit(parser, element_access(store, pieces, i));
}

void hri_ptx_copy_async(ptx_parser *parser, unsigned variant) {
    if (!require(parser, has(parser, "async"))) return;
    const int other = hri_ptx_take(parser, "bulk mbarrier");
    if (other >= 0) {
        (other ? hri_ptx_arrive_after_copies : hri_ptx_copy_bulk)(parser, variant);
        return;
    }
    const int which = hri_ptx_take(parser, "commit_group wait_group wait_all");
    if (which >= 0) {
        hri_ptx_emit(parser, (ptx_instruction){
                                 .kind = which ? PTX_AWAIT_COPIES : PTX_COMMIT_COPIES,
                                 .mode = which == 2,
                                 .sources = {which == 1 ? hri_ptx_source(parser, 0, B32) : 0}});
        return;
    }
    has(parser, "cg");
    hri_ptx_take_hints(parser);
    ptx_instruction store = access(parser, PTX_STORE, hri_ptx_take_space(parser), 0);
    store.is_late = true;
    const ptx_instruction load = access(parser, PTX_LOAD, hri_ptx_take_space(parser), 1);
    const uint64_t size = hri_ptx_term(parser, 2, 0).token.bits;
    /* A size of 1 is for our own headers. */
    if (!require(parser, size == 1 || size == 4 || size == 8 || size == 16)) return;
    const bool is_partial = parser->statement.operand_count > 3;
    const transfer words = {.size = size < 4 ? 1 : 4, .count = (unsigned)(size + 3) / 4};
    for (unsigned i = 0; i < words.count; i++)
        copy_piece(parser, is_partial ? NULL : &load, store, &words, i);
    if (!is_partial) return;

    /* The last operand is the number of bytes to read, or a predicate that says to read none. */
    const transfer bytes = {.size = 1, .count = (unsigned)size};
    uint32_t wanted = hri_ptx_source(parser, 3, B32);
    if (hri_ptx_term(parser, 3, 0).is_predicate)
        wanted = ternary(parser, OP_SELECT_32, 0, number(parser, size), wanted);
    const uint32_t done = hri_ptx_new_label(parser);
    for (unsigned i = 0; i < size; i++) {
        const uint32_t is_done = with_number(parser, OP_AT_MOST_U32, wanted, i);
        hri_ptx_end_block(
            parser, (ptx_instruction){.kind = PTX_BRANCH, .sources = {is_done}, .target = done}, 0);
        copy_piece(parser, &load, store, &bytes, i);
    }
    hri_ptx_place(parser, done);
}
