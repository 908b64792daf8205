/* mbarriers, bulk copies and clusters. */
#include "backend/cpu/ptx/parse/emit.h"

static void take_order(ptx_parser *parser) {
    while (has(parser, "acquire release relaxed cta cluster b64 aligned"))
        continue;
}

static uint32_t word(ptx_parser *parser, uint32_t value) {
    return hri_ptx_number(parser, value, 4);
}

static void test_phase(ptx_parser *parser, ptx_space space) {
    const uint32_t address = hri_ptx_address(parser, space, 1);
    const uint32_t phase =
        has(parser, "parity")
            ? hri_ptx_source(parser, 2, B32)
            : hri_ptx_resize(parser,
                             with_number(parser, OP_SHIFT_RIGHT_U64, hri_ptx_source(parser, 2, B64),
                                         PTX_PHASE_BIT),
                             4);
    if (parser->statement.operand_count > 3) hri_ptx_term(parser, 3, 0);
    const ptx_instruction test = {PTX_TEST_PHASE, PTX_PHASE_OF_MBARRIER,
                                  .sources = {address, phase}};
    hri_ptx_assign(parser, hri_ptx_end_block(parser, test, 4), PREDICATE);
}

void hri_ptx_mbarrier(ptx_parser *parser, unsigned variant) {
    (void)variant;
    take_order(parser);
    const ptx_space space = hri_ptx_take_space(parser);
    if (has(parser, "test_wait try_wait")) {
        test_phase(parser, space);
        return;
    }
    if (has(parser, "pending_count")) {
        hri_ptx_assign(parser,
                       with_number(parser, OP_AND_32, hri_ptx_source(parser, 1, B64),
                                   ptx_low_bits(PTX_COUNT_BITS)),
                       B32);
        return;
    }
    const int mode = hri_ptx_take(parser, "init inval expect_tx complete_tx arrive arrive_drop");
    if (!require(parser, mode >= 0)) return;
    const unsigned arrives = mode >= PTX_MBARRIER_ARRIVE;
    const bool counts_bytes =
        mode == PTX_MBARRIER_EXPECT || mode == PTX_MBARRIER_COMPLETE || has(parser, "expect_tx");
    has(parser, "noComplete");
    ptx_instruction change = {
        PTX_MBARRIER, (uint8_t)mode,
        .sources = {hri_ptx_address(parser, space, arrives), word(parser, 1)}};
    if (parser->statement.operand_count > arrives + 1)
        change.sources[1 + counts_bytes] = hri_ptx_source(parser, arrives + 1, B32);
    const bool has_result = arrives && hri_ptx_term(parser, 0, 0).kind != TERM_SINK;
    const uint32_t state = hri_ptx_emit_for_result(parser, change, has_result ? 8 : 0);
    if (has_result) hri_ptx_assign(parser, state, B64);
}

/* The count is the number of arrivals to expect for it: none, if its maker has counted it. */
void hri_ptx_arrive_after_copies(ptx_parser *parser, unsigned variant) {
    (void)variant;
    require(parser, has(parser, "arrive") && has(parser, "b64"));
    const uint32_t count = word(parser, !has(parser, "noinc"));
    const uint32_t address = hri_ptx_address(parser, hri_ptx_take_space(parser), 0);
    hri_ptx_emit(parser, (ptx_instruction){PTX_MBARRIER, PTX_MBARRIER_AFTER_COPIES,
                                           .sources = {address, count}});
}

/* A tensor map gives the type of a reduction, so only the operation is known here. */
static void take_reduction(ptx_parser *parser, ptx_bulk_form *form) {
    const ptx_type type = form->rank ? B32 : hri_ptx_take_type(parser);
    form->reduction = hri_ptx_take_atomic(parser, type);
    form->size = type.bits / 8;
}

void hri_ptx_copy_bulk(ptx_parser *parser, unsigned variant) {
    const int grouping = hri_ptx_take(parser, "commit_group wait_group prefetch");
    has(parser, "read");
    if (grouping == 2) hri_ptx_ignore(parser, variant);
    if (grouping == 0 || grouping == 1)
        hri_ptx_emit(parser,
                     (ptx_instruction){PTX_GROUP, (uint8_t)(PTX_COMMIT_STORES + grouping),
                                       .sources = {grouping ? hri_ptx_source(parser, 0, B32) : 0}});
    if (grouping >= 0) return;

    hri_ptx_take_hints(parser);
    const int completion = hri_ptx_take(parser, "mbarrier::complete_tx::bytes bulk_group");
    if (!require(parser, completion >= 0)) return;
    ptx_instruction copy = {.kind = PTX_BULK_COPY, .mode = (uint8_t)completion};
    ptx_bulk_form *form = &copy.list.bulk;
    const bool loads = completion == PTX_BULK_LOAD;
    if (has(parser, "tensor")) form->rank = (uint8_t)(1 + hri_ptx_take(parser, "1d 2d 3d 4d 5d"));
    form->is_im2col = hri_ptx_take(parser, "tile im2col im2col_no_offs") > 0;
    form->is_multicast = has(parser, "multicast::cluster");
    form->reduces = has(parser, "reduce");
    if (form->reduces) take_reduction(parser, form);
    for (unsigned i = 0; i < 2; i++) {
        const ptx_space space = hri_ptx_take_space(parser);
        require(parser, i != loads
                            ? space == PTX_SHARED
                            : space == PTX_GLOBAL || (loads && space == PTX_SHARED && !form->rank));
        copy.sources[i] =
            hri_ptx_address(parser, form->rank && i == loads ? PTX_GENERIC : space, i);
    }
    unsigned next = 2;
    if (hri_ptx_list_inputs(parser, &copy, loads, 1, B32) != form->rank)
        hri_ptx_bad_operands(parser, "has the wrong number of coordinates");
    if (!form->rank) copy.sources[2] = hri_ptx_source(parser, next++, B32);
    if (loads) copy.sources[3] = hri_ptx_address(parser, PTX_SHARED, next++);
    if (loads && form->is_im2col &&
        hri_ptx_list_inputs(parser, &copy, next++, 0, B32) + 2 != form->rank)
        hri_ptx_bad_operands(parser, "has the wrong number of offsets");
    if (form->is_multicast) hri_ptx_list_input(parser, &copy, hri_ptx_source(parser, next, B32));
    hri_ptx_emit(parser, copy);
}

void hri_ptx_cluster_barrier(ptx_parser *parser, unsigned variant) {
    (void)variant;
    take_order(parser);
    if (has(parser, "arrive")) {
        hri_ptx_emit(parser, (ptx_instruction){.kind = PTX_CLUSTER_ARRIVE});
        return;
    }
    require(parser, has(parser, "wait"));
    const uint32_t again = hri_ptx_new_label(parser);
    hri_ptx_end_block(parser, (ptx_instruction){.kind = PTX_JUMP}, 0);
    hri_ptx_place(parser, again);
    const uint32_t is_open = hri_ptx_end_block(
        parser, (ptx_instruction){PTX_TEST_PHASE, PTX_PHASE_OF_CLUSTER, .result = 0}, 4);
    const uint32_t is_shut = binary(parser, OP_EQUAL_32, is_open, 0);
    hri_ptx_end_block(
        parser, (ptx_instruction){.kind = PTX_BRANCH, .sources = {is_shut}, .target = again}, 0);
}

/* The address keeps its origin, so it has the bounds of the same variable in the other block. */
void hri_ptx_map_address(ptx_parser *parser, unsigned variant) {
    (void)variant;
    has(parser, "shared::cluster");
    const ptx_type type = hri_ptx_take_type(parser);
    const uint32_t own = hri_ptx_resize(parser, hri_ptx_source(parser, 1, type), 8);
    const uint32_t rank = with_number(parser, OP_ADD_64, hri_ptx_source(parser, 2, B32), 1);
    const uint32_t other =
        binary(parser, OP_ADD_64, with_number(parser, OP_AND_64, own, ptx_with_rank(UINT64_MAX, 0)),
               with_number(parser, OP_SHIFT_LEFT_64, rank, PTX_RANK_SHIFT));
    hri_ptx_assign(parser, binary(parser, OP_CONFINE, other, own), type);
}

void hri_ptx_rank_of_address(ptx_parser *parser, unsigned variant) {
    (void)variant;
    has(parser, "shared::cluster");
    const uint32_t address = hri_ptx_source(parser, 1, hri_ptx_take_type(parser));
    const uint32_t mark = with_number(parser, OP_SHIFT_RIGHT_U32, address, PTX_RANK_SHIFT);
    const uint32_t own = hri_ptx_cluster_special(parser, (ptx_name){"%cluster_ctarank", 16});
    const uint32_t is_marked = binary(parser, OP_UNEQUAL_32, mark, 0);
    hri_ptx_assign(
        parser,
        ternary(parser, OP_SELECT_32, with_number(parser, OP_SUBTRACT_32, mark, 1), own, is_marked),
        B32);
}
