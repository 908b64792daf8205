/* Barriers, and what the threads of a warp do together. */
#include "backend/cpu/ptx/parse/emit.h"

static uint32_t active_mask(ptx_parser *parser) {
    return hri_ptx_emit_for_result(parser, (ptx_instruction){.kind = PTX_ACTIVE_MASK}, 4);
}

void hri_ptx_active_mask(ptx_parser *parser, unsigned variant) {
    (void)variant;
    hri_ptx_assign(parser, active_mask(parser), hri_ptx_take_type(parser));
}

/* The forms without .sync take in whichever threads are there. */
static ptx_instruction collective(ptx_parser *parser, int mode, unsigned members) {
    require(parser, mode >= 0);
    const uint32_t mask =
        has(parser, "sync") ? hri_ptx_source(parser, members, B32) : active_mask(parser);
    return (ptx_instruction){.kind = PTX_COLLECTIVE, .mode = (uint8_t)mode, .sources = {mask}};
}

/* Whether the lane that a shuffle reads is within its segment. */
static uint32_t is_in_range(ptx_parser *parser, const ptx_instruction *shuffle) {
    const uint32_t lane =
        hri_ptx_fixed(parser, (ptx_value){.kind = PTX_SPECIAL, .width = 4, .index = PTX_LANE_ID});
    const uint32_t mode_and_lane =
        with_number(parser, OP_ADD_32, lane, (uint64_t)shuffle->mode * PTX_WARP);
    const uint32_t source =
        ternary(parser, OP_SHUFFLE_SOURCE, mode_and_lane, shuffle->sources[2], shuffle->sources[3]);
    return with_number(parser, OP_LESS_U32, source, PTX_WARP);
}

void hri_ptx_shuffle(ptx_parser *parser, unsigned variant) {
    (void)variant;
    ptx_instruction shuffle = collective(parser, hri_ptx_take(parser, "up down bfly idx"), 4);
    require(parser, hri_ptx_take_type(parser).bits == 32);
    for (unsigned i = 1; i < PTX_SOURCES; i++)
        shuffle.sources[i] = hri_ptx_source(parser, i, B32);
    const uint32_t flag = hri_ptx_operand(parser, 0).count > 1 ? is_in_range(parser, &shuffle) : 0;
    hri_ptx_assign_pair(parser, hri_ptx_end_block(parser, shuffle, 4), flag);
}

void hri_ptx_vote(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const int which = hri_ptx_take(parser, "ballot all any uni");
    ptx_instruction vote = collective(parser, which < 0 ? which : PTX_BALLOT + which, 2);
    require(parser, hri_ptx_take_type(parser).bits == 32);
    vote.sources[1] = hri_ptx_source(parser, 1, PREDICATE);
    hri_ptx_assign(parser, hri_ptx_end_block(parser, vote, 4), B32);
}

void hri_ptx_match(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const int which = hri_ptx_take(parser, "any all");
    ptx_instruction match = collective(parser, which < 0 ? which : PTX_MATCH_ANY + which, 2);
    match.sources[1] = hri_ptx_source(parser, 1, hri_ptx_take_type(parser));
    const uint32_t mask = hri_ptx_end_block(parser, match, 4);
    hri_ptx_assign_pair(parser, mask, binary(parser, OP_UNEQUAL_32, mask, 0));
}

void hri_ptx_reduce(ptx_parser *parser, unsigned variant) {
    (void)variant;
    const ptx_type type = hri_ptx_take_type(parser);
    ptx_instruction reduce = collective(parser, PTX_REDUCE, 2);
    require(parser, type.bits == 32);
    reduce.operation = hri_ptx_take_atomic(parser, type);
    reduce.sources[1] = hri_ptx_source(parser, 1, B32);
    hri_ptx_assign(parser, hri_ptx_end_block(parser, reduce, 4), B32);
}

/* Variant 1 is `bar`, which is always aligned. */
void hri_ptx_barrier(ptx_parser *parser, unsigned variant) {
    if (has(parser, "warp")) {
        hri_ptx_end_block(parser, collective(parser, PTX_WARP_BARRIER, 0), 0);
        return;
    }
    if (has(parser, "cluster")) {
        hri_ptx_cluster_barrier(parser, variant);
        return;
    }
    has(parser, "cta");
    const bool reduces = has(parser, "red");
    const int which = hri_ptx_take(parser, reduces ? "popc and or" : "sync arrive");
    if (!require(parser, which >= 0)) return;
    const unsigned first = reduces, count = parser->statement.operand_count;
    const bool has_count = count > (reduces ? 3u : 1u);
    ptx_instruction barrier = {.kind = PTX_BARRIER,
                               .mode = (uint8_t)(which + (reduces ? PTX_BARRIER_COUNT : 0)),
                               .is_aligned = (has(parser, "aligned") || variant) && !has_count,
                               .sources = {hri_ptx_source(parser, first, B32)}};
    if (has_count) barrier.sources[1] = hri_ptx_source(parser, first + 1, B32);
    if (reduces) {
        hri_ptx_take_type(parser);
        barrier.sources[2] = hri_ptx_source(parser, first + 1 + has_count, PREDICATE);
    }
    const uint32_t result = hri_ptx_end_block(parser, barrier, reduces ? 4 : 0);
    if (reduces) hri_ptx_assign(parser, result, B32);
}

void hri_ptx_elect(ptx_parser *parser, unsigned variant) {
    (void)variant;
    ptx_instruction ballot = collective(parser, PTX_BALLOT, 1);
    ballot.sources[1] = hri_ptx_number(parser, 1, 4);
    const uint32_t lanes = hri_ptx_end_block(parser, ballot, 4);
    const uint32_t lowest =
        binary(parser, OP_AND_32, lanes, binary(parser, OP_SUBTRACT_32, 0, lanes));
    const uint32_t own =
        hri_ptx_fixed(parser, (ptx_value){PTX_SPECIAL, 4, .index = PTX_LANES_EQUAL});
    const uint32_t is_leader = binary(parser, OP_EQUAL_32, lowest, own);
    hri_ptx_assign_pair(parser, unary(parser, OP_HIGHEST_ONE, lowest), is_leader);
}

void hri_ptx_gather_warp(ptx_parser *parser) {
    const uint32_t all = hri_ptx_number(parser, UINT32_MAX, 4);
    hri_ptx_end_block(parser, (ptx_instruction){PTX_COLLECTIVE, PTX_WARP_BARRIER, .sources = {all}},
                      0);
}

/* Its `operation` of 1 says that the number is not the user's. */
void hri_ptx_gather_warpgroup(ptx_parser *parser) {
    const uint32_t warp = hri_ptx_fixed(parser, (ptx_value){PTX_SPECIAL, 4, .index = PTX_WARP_ID});
    const uint32_t which = with_number(
        parser, OP_ADD_32, with_number(parser, OP_SHIFT_RIGHT_U32, warp, 2), PTX_BARRIERS);
    const uint32_t threads = hri_ptx_number(parser, (uint64_t)PTX_WARPGROUP * PTX_WARP, 4);
    hri_ptx_end_block(
        parser, (ptx_instruction){PTX_BARRIER, PTX_BARRIER_WAIT, 1, .sources = {which, threads}},
        0);
}
