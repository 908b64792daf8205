/* Laying out a function's basic blocks. The scheduler always runs the threads that are earliest in
 * the code, so in this order threads that part at a branch meet again as soon as they can. */
#include "backend/cpu/ptx/ir/module.h"
#include "backend/cpu/ptx/ir/order.h"

enum { MAX_JUMPS_FOLLOWED = 16 };

typedef struct basic_block {
    uint32_t start, end; /* in the old code */
    ptx_instruction last;
    uint32_t rank, address;
    uint32_t back_edges, last_looper; /* edges to it from later blocks, and the latest of those */
    uint32_t latch;
} basic_block;

typedef struct arrangement {
    const ptx_instructions *old;
    uint32_t *block_at; /* for each position in the old code */
    HRI_VECTOR(basic_block) blocks;
    ptx_graph graph;
    ptx_instructions code;
} arrangement;

/* The successors of a block's last instruction, in `edges`. */
static int edges_of(ptx_instruction *last, uint32_t *edges[2]) {
    edges[0] = &last->next;
    edges[1] = &last->target;
    return last->kind == PTX_BRANCH ? 2 : ptx_has_next(last->kind);
}

static uint32_t follow_jumps(const ptx_instruction *code, uint32_t position) {
    for (int i = 0; i < MAX_JUMPS_FOLLOWED && code[position].kind == PTX_JUMP; i++)
        position = code[position].next;
    return position;
}

/* Turns labels into positions, and marks each position that starts a block. */
static void mark_starts(arrangement *a, const uint32_t *labels) {
    ptx_instruction *code = a->old->items;
    uint32_t *edges[2];
    for (size_t i = 0; i < a->old->count; i++)
        for (int k = edges_of(&code[i], edges); k--;)
            *edges[k] = labels[*edges[k]];
    for (size_t i = 0; i < a->old->count; i++) {
        for (int k = edges_of(&code[i], edges); k--;) {
            *edges[k] = follow_jumps(code, *edges[k]);
            a->block_at[*edges[k]] = 1;
        }
        if (!i || ptx_ends_block(code[i - 1].kind)) a->block_at[i] = 1;
    }
}

static hr_status find_blocks(arrangement *a) {
    const ptx_instruction *code = a->old->items;
    for (uint32_t start = 0, end = 1; end <= a->old->count; end++) {
        if (end < a->old->count && !a->block_at[end]) continue;
        basic_block block = {.start = start, .end = end - 1, .last = code[end - 1]};
        if (!ptx_ends_block(block.last.kind)) {
            block.end = end;
            block.last =
                (ptx_instruction){.kind = PTX_JUMP, .next = end, .location = block.last.location};
        }
        a->block_at[start] = (uint32_t)a->blocks.count;
        HRI_TRY(HRI_PUSH(&a->blocks, block));
        start = end;
    }
    for (size_t i = 0; i < a->blocks.count; i++) {
        uint32_t *edges[2];
        HRI_TRY(ptx_add_node(&a->graph));
        for (int k = edges_of(&a->blocks.items[i].last, edges); k--;) {
            *edges[k] = a->block_at[*edges[k]];
            HRI_TRY(HRI_PUSH(&a->graph.edges, *edges[k]));
        }
    }
    return hri_ptx_order(&a->graph, a->block_at[code[0].next]);
}

static basic_block *ranked(const arrangement *a, uint32_t rank) {
    return &a->blocks.items[a->graph.order[rank]];
}

static void find_loops(const arrangement *a) {
    for (uint32_t rank = 0; rank < a->graph.reached; rank++)
        ranked(a, rank)->rank = rank;
    for (uint32_t rank = 0; rank < a->graph.reached; rank++) {
        uint32_t *edges[2];
        for (int k = edges_of(&ranked(a, rank)->last, edges); k--;) {
            basic_block *head = &a->blocks.items[*edges[k]];
            if (head->rank > rank) continue;
            head->back_edges++;
            head->last_looper = rank;
        }
    }
}

/* A loop with several edges back gets one latch at its end, where threads gather for the next lap.
 */
static hr_status copy_block(arrangement *a, uint32_t rank) {
    basic_block *block = ranked(a, rank);
    block->address = (uint32_t)a->code.count;
    for (uint32_t i = block->start; i < block->end; i++)
        HRI_TRY(HRI_PUSH(&a->code, a->old->items[i]));
    HRI_TRY(HRI_PUSH(&a->code, block->last));
    uint32_t *edges[2];
    for (int k = edges_of(&block->last, edges); k--;) {
        basic_block *head = &a->blocks.items[*edges[k]];
        if (head->back_edges < 2 || head->last_looper != rank || head->latch) continue;
        head->latch = (uint32_t)a->code.count;
        HRI_TRY(HRI_PUSH(&a->code, (ptx_instruction){.kind = PTX_JUMP,
                                                     .next = head->address,
                                                     .location = block->last.location}));
    }
    return HR_OK;
}

static hr_status lay_out(arrangement *a, const uint32_t *labels) {
    mark_starts(a, labels);
    HRI_TRY(find_blocks(a));
    find_loops(a);
    for (uint32_t rank = 0; rank < a->graph.reached; rank++)
        HRI_TRY(copy_block(a, rank));
    for (uint32_t rank = 0; rank < a->graph.reached; rank++) {
        const basic_block *block = ranked(a, rank);
        uint32_t *edges[2];
        for (int k = edges_of(&a->code.items[block->address + block->end - block->start], edges);
             k--;) {
            const basic_block *to = &a->blocks.items[*edges[k]];
            *edges[k] = to->latch && to->rank <= rank ? to->latch : to->address;
        }
    }
    return HR_OK;
}

hr_status hri_ptx_arrange(ptx_function *function, const uint32_t *labels) {
    arrangement a = {.old = &function->code,
                     .block_at = hri_alloc(function->code.count, sizeof *a.block_at)};
    const hr_status status = a.block_at ? lay_out(&a, labels) : HR_ERROR_OUT_OF_MEMORY;
    free(a.block_at);
    free(a.blocks.items);
    hri_ptx_free_graph(&a.graph);
    free(function->code.items);
    function->code = a.code;
    return status == HR_OK ? hri_ptx_find_temporaries(function) : status;
}
