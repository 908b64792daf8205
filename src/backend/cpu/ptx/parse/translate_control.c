/* Branches and calls. */
#include "backend/cpu/ptx/parse/emit.h"

static void jump(ptx_parser *parser, uint32_t label) {
    hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_JUMP, .next = label});
}

void hri_ptx_branch(ptx_parser *parser, unsigned variant) {
    (void)variant;
    has(parser, "uni");
    const ptx_term label = hri_ptx_term(parser, 0, 0);
    if (label.token.kind == TOKEN_WORD)
        jump(parser, hri_ptx_named_label(parser, label.token.name));
    else
        hri_ptx_bad_operands(parser, "needs a label");
}

/* Finds entry `index` among `count` labels from `first`, by halving. */
static void search_targets(ptx_parser *parser, uint32_t index, ptx_term targets, uint32_t first,
                           uint32_t count) {
    if (count == 1) {
        jump(parser, targets.index + first);
        return;
    }
    const uint32_t lower = count / 2, upper_half = hri_ptx_new_label(parser);
    const uint32_t is_upper = binary(parser, OP_AT_MOST_U32, number(parser, first + lower), index);
    hri_ptx_end_block(
        parser, (ptx_instruction){.kind = PTX_BRANCH, .sources = {is_upper}, .target = upper_half},
        0);
    search_targets(parser, index, targets, first, lower);
    hri_ptx_place(parser, upper_half);
    search_targets(parser, index, targets, first + lower, count - lower);
}

void hri_ptx_branch_by_index(ptx_parser *parser, unsigned variant) {
    (void)variant;
    has(parser, "uni");
    require(parser, has(parser, "idx"));
    const uint32_t index = hri_ptx_source(parser, 0, B32);
    const ptx_term targets = hri_ptx_term(parser, 1, 0);
    if (targets.kind == TERM_TARGETS)
        search_targets(parser, index, targets, 0, targets.size);
    else
        hri_ptx_bad_operands(parser, "needs a list of targets");
}

void hri_ptx_return(ptx_parser *parser, unsigned variant) {
    (void)variant;
    has(parser, "uni");
    jump(parser, parser->epilogue);
}

void hri_ptx_end(ptx_parser *parser, unsigned variant) {
    hri_ptx_emit(parser, (ptx_instruction){.kind = (uint8_t)variant});
}

void hri_ptx_sleep(ptx_parser *parser, unsigned variant) {
    (void)variant;
    require(parser, hri_ptx_take_type(parser).bits == 32);
    hri_ptx_end_block(
        parser, (ptx_instruction){.kind = PTX_SLEEP, .sources = {hri_ptx_source(parser, 0, B32)}},
        0);
}

void hri_ptx_ignore(ptx_parser *parser, unsigned variant) {
    (void)variant;
    parser->statement.taken = (unsigned)ptx_low_bits(parser->statement.modifier_count);
    parser->statement.read = UINT32_MAX;
}

/* Which operands of a call are its results and its arguments. An absent one has no terms. */
typedef struct call_shape {
    unsigned results, arguments;
} call_shape;

static uint32_t cell_count(ptx_term term) {
    return term.kind == TERM_CELLS ? (term.size + 7) / 8 : 1;
}

static uint32_t argument_cell(ptx_parser *parser, ptx_term term, uint32_t cell) {
    if (term.kind == TERM_CELLS) return term.index + cell;
    const bool is_narrow =
        term.kind == TERM_REGISTER ? term.size < 8 : term.token.kind == TOKEN_FLOAT;
    return hri_ptx_read(parser, term, is_narrow ? B32 : B64);
}

static void set_result_cell(ptx_parser *parser, ptx_term term, uint32_t cell, uint32_t value) {
    if (term.kind == TERM_CELLS)
        term = (ptx_term){.kind = TERM_REGISTER, .index = term.index + cell, .size = 8};
    hri_ptx_write(parser, term, value, (ptx_type){TYPE_BITS, (uint8_t)(term.size * 8), false});
}

/* A function that the interpreter provides. Its sizes are those of a hri_host_math. */
typedef struct service {
    const char *name;
    ptx_kind kind;
    uint8_t result_size, argument_sizes[PTX_SOURCES];
} service;

static const service services[] = {
    {"vprintf", PTX_PRINTF, 4, {8, 8}},
    {"__assertfail", PTX_ASSERT, 0, {8, 8, 4, 8}},
    {"malloc", PTX_MALLOC, 8, {8}},
    {"free", PTX_FREE, 0, {8}},
    {"cudaGraphSetConditional", PTX_SET_CONDITION, 0, {8, 4}},
    {"cudaGraphLaunch", PTX_LAUNCH_GRAPH, 4, {8, 8}},
    {"__hr_misaligned", PTX_MISALIGNED, 0, {0}},
    {"__hr_grid_sync", PTX_GRID_BARRIER, 0, {0}},
};

static void call_service(ptx_parser *parser, call_shape shape, ptx_instruction instruction,
                         unsigned result_size, const uint8_t *argument_sizes) {
    for (unsigned i = 0; i < PTX_SOURCES && argument_sizes[i]; i++) {
        const ptx_term term = hri_ptx_term(parser, shape.arguments, i);
        if (!cell_count(term)) hri_ptx_bad_operands(parser, "has an empty argument");
        instruction.sources[i] =
            hri_ptx_resize(parser, argument_cell(parser, term, 0), argument_sizes[i]);
    }
    const uint32_t result = (ptx_ends_block(instruction.kind)
                                 ? hri_ptx_end_block
                                 : hri_ptx_emit_for_result)(parser, instruction, result_size);
    if (!hri_ptx_operand(parser, shape.results).count) return;
    const ptx_term term = hri_ptx_term(parser, shape.results, 0);
    if (cell_count(term)) set_result_cell(parser, term, 0, result);
}

static bool starts_with(ptx_name name, const char *prefix) {
    return (size_t)name.size > strlen(prefix) && strncmp(name.text, prefix, strlen(prefix)) == 0;
}

/* Translates a call to a function that the code does not define, if the name is known. */
static bool call_known(ptx_parser *parser, call_shape shape, ptx_name name) {
    for (size_t i = 0; i < HRI_COUNT(services); i++) {
        const service *known = &services[i];
        if (!ptx_is(name, known->name)) continue;
        call_service(parser, shape, (ptx_instruction){.kind = known->kind}, known->result_size,
                     known->argument_sizes);
        return true;
    }
    if (starts_with(name, "cudaLaunch") || starts_with(name, "cudaGetParameterBuffer") ||
        starts_with(name, "__cudaCDP") || ptx_is(name, "cudaDeviceSynchronize")) {
        hri_ptx_refuse(parser, "dynamic parallelism (`%.*s`)", PTX_SHOW(name));
        return true;
    }
    const hri_host_math *math = starts_with(name, "__hr_")
                                    ? hri_host_math_find(name.text + 5, (size_t)name.size - 5)
                                    : NULL;
    if (math)
        call_service(parser, shape, (ptx_instruction){.kind = PTX_HOST_MATH, .math = math},
                     math->result_size, math->argument_sizes);
    return math;
}

/* Moves the arguments to the transfer cells, or the results from them. */
static void transfer_list(ptx_parser *parser, unsigned operand, bool are_results) {
    uint32_t next = 1;
    for (unsigned i = 0; i < hri_ptx_operand(parser, operand).count; i++) {
        const ptx_term term = hri_ptx_term(parser, operand, i);
        for (uint32_t cell = 0; cell < cell_count(term); cell++) {
            const uint32_t shared = hri_ptx_transfer(parser, next++);
            if (are_results)
                set_result_cell(parser, term, cell, shared);
            else
                hri_ptx_move(parser, shared, argument_cell(parser, term, cell));
        }
    }
}

void hri_ptx_call(ptx_parser *parser, unsigned variant) {
    (void)variant;
    has(parser, "uni");
    const unsigned callee = hri_ptx_operand(parser, 0).shape == '(';
    const call_shape shape = {.results = callee ? 0 : PTX_MAX_OPERANDS,
                              .arguments = hri_ptx_operand(parser, callee + 1).shape == '('
                                               ? callee + 1
                                               : PTX_MAX_OPERANDS};
    const ptx_term term = hri_ptx_term(parser, callee, 0);
    parser->statement.read = UINT32_MAX;

    ptx_instruction call = {.kind = PTX_CALL};
    if (term.kind == TERM_SYMBOL) {
        ptx_symbol *symbol = &parser->module->symbols.items[term.index];
        if (symbol->space != PTX_CODE) hri_ptx_bad_operands(parser, "needs a function");
        if (!symbol->is_defined && call_known(parser, shape, symbol->name)) return;
        symbol->is_used = true;
        call.sources[0] =
            hri_ptx_fixed(parser, (ptx_value){.kind = PTX_SYMBOL, .width = 8, .index = term.index});
    } else {
        call.sources[0] = hri_ptx_read(parser, term, B64);
    }
    transfer_list(parser, shape.arguments, false);
    call.result = hri_ptx_transfer(parser, 0);
    hri_ptx_end_block(parser, call, 0);
    transfer_list(parser, shape.results, true);
}
