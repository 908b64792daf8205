/* Most registers live within one basic block. No other thread can run meanwhile, so they need no
 * mask and can share a few columns, which then stay in the cache. */
#include <string.h>

#include "backend/cpu/ptx/ir/module.h"
#include "backend/cpu/ptx/ir/operations.h"

typedef struct lifetime {
    uint32_t block, last; /* both from 1; 0 if unused */
    uint32_t writes, written_at;
    uint32_t original; /* one more than the value that this is a copy of, or 0 */
    bool is_read, escapes;
} lifetime;

/* The columns of one width. */
typedef struct pool {
    uint32_t *free_columns;
    uint32_t free_count, count;
} pool;

static void note_use(lifetime *life, uint32_t block, uint32_t position, bool is_read) {
    life->escapes |= life->block ? life->block != block : is_read;
    life->is_read |= is_read;
    life->writes += !is_read;
    if (!is_read) life->written_at = position;
    life->block = block;
    life->last = position + 1;
}

/* An operand in a list keeps a register of its own, and no move is taken away from it. */
static void note_listed(lifetime *life, uint32_t block, uint32_t position) {
    note_use(life, block, position, true);
    life->escapes = true;
    life->writes += 2;
}

static void find_lifetimes(const ptx_function *function, lifetime *lives) {
    memset(lives, 0, function->values.count * sizeof *lives);
    for (uint32_t i = 0, block = 1; i < function->code.count; i++) {
        const ptx_instruction *instruction = &function->code.items[i];
        for (int k = 0; k < PTX_SOURCES; k++)
            note_use(&lives[instruction->sources[k]], block, i, true);
        note_use(&lives[instruction->result], block, i, false);
        for (unsigned k = 0; ptx_has_list(instruction->kind) &&
                             k < instruction->list.outputs + instruction->list.inputs;
             k++)
            note_listed(&lives[function->lists.items[instruction->list.first + k]], block, i);
        if (!ptx_ends_block(instruction->kind)) continue;
        lives[instruction->result].escapes = true;
        block++;
    }
}

static uint32_t original_of(const lifetime *lives, uint32_t value) {
    return lives[value].original ? lives[value].original - 1 : value;
}

/* Whether the instruction at `position` is a move whose result can be read from its source. */
static bool is_needless_move(const ptx_function *function, const lifetime *lives,
                             uint32_t position) {
    const ptx_instruction *move = &function->code.items[position];
    const uint32_t source = original_of(lives, move->sources[0]);
    const lifetime *from = &lives[source], *to = &lives[move->result];
    if (move->kind != PTX_COMPUTE ||
        (move->operation != OP_MOVE_32 && move->operation != OP_MOVE_64) ||
        function->values.items[move->result].kind != PTX_REGISTER || to->writes != 1)
        return false;
    const ptx_value_kind kind = function->values.items[source].kind;
    if (kind != PTX_REGISTER) return kind != PTX_TRANSFER;
    return !to->escapes && from->writes == 1 &&
           (from->written_at < position || from->written_at >= to->last);
}

/* A compiler may round a load up to a whole vector, whose unused end can lie past the array's. */
static bool is_unused_element(const ptx_instruction *load, const lifetime *lives) {
    return load->kind == PTX_LOAD && !load->span && !lives[load->result].is_read;
}

/* Compilers leave many moves, for the GPU's assembler to remove. `moved` is room for positions. */
static void remove_moves(ptx_function *function, lifetime *lives, uint32_t *moved) {
    ptx_instruction *code = function->code.items;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < function->code.count; i++) {
        moved[i] = kept;
        if (is_needless_move(function, lives, i))
            lives[code[i].result].original = original_of(lives, code[i].sources[0]) + 1;
        else if (!is_unused_element(&code[i], lives))
            code[kept++] = code[i];
    }
    function->code.count = kept;
    for (uint32_t i = 0; i < kept; i++) {
        for (int k = 0; k < PTX_SOURCES; k++)
            while (lives[code[i].sources[k]].original)
                code[i].sources[k] = original_of(lives, code[i].sources[k]);
        code[i].next = moved[code[i].next];
        code[i].target = moved[code[i].target];
    }
}

static void release(const ptx_value *value, lifetime *life, uint32_t position, pool pools[2]) {
    if (value->kind != PTX_TEMPORARY || life->last != position + 1) return;
    pool *own = &pools[value->width / 8];
    own->free_columns[own->free_count++] = value->index;
    life->last = 0;
}

static void release_sources(ptx_function *function, lifetime *lives, uint32_t position,
                            pool pools[2]) {
    const ptx_instruction *instruction = &function->code.items[position];
    for (int k = 0; k < PTX_SOURCES; k++) {
        const uint32_t source = instruction->sources[k];
        release(&function->values.items[source], &lives[source], position, pools);
    }
}

static void assign_columns(ptx_function *function, lifetime *lives, pool pools[2]) {
    for (uint32_t i = 0; i < function->code.count; i++) {
        ptx_instruction *instruction = &function->code.items[i];
        ptx_value *result = &function->values.items[instruction->result];
        lifetime *life = &lives[instruction->result];

        /* Only a pure operation can write over its operand. */
        if (instruction->kind == PTX_COMPUTE) release_sources(function, lives, i, pools);
        if (result->kind == PTX_REGISTER && !life->escapes) {
            pool *own = &pools[result->width / 8];
            result->kind = PTX_TEMPORARY;
            result->index = own->free_count ? own->free_columns[--own->free_count] : own->count++;
        }
        release_sources(function, lives, i, pools);
        release(result, life, i, pools);
        if (instruction->kind == PTX_ATOMIC && !life->is_read) instruction->result = 0;
    }
}

hr_status hri_ptx_find_temporaries(ptx_function *function) {
    const size_t count = function->values.count;
    lifetime *lives = hri_alloc(count, sizeof *lives);
    uint32_t *columns = hri_alloc(2 * count + function->code.count, sizeof *columns);
    hr_status status = lives && columns ? HR_OK : HR_ERROR_OUT_OF_MEMORY;
    if (status == HR_OK) {
        find_lifetimes(function, lives);
        remove_moves(function, lives, columns);
        status = hri_ptx_mark_addresses(function);
        find_lifetimes(function, lives);
        for (size_t i = 0; i < count; i++)
            if (!lives[i].block) function->values.items[i] = function->values.items[0];
        assign_columns(function, lives,
                       (pool[2]){{.free_columns = columns}, {.free_columns = columns + count}});
    }
    free(lives);
    free(columns);
    return status;
}
