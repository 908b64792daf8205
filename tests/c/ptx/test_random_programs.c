/* Random programs with branches, loops and calls give what running each thread alone would. This
 * covers the masks, and the registers that are kept as one warp or as a slope. */
#include <string.h>

#include "base/text.h"
#include "trial.h"

enum { PROGRAMS = 60, STEPS = 40, REGISTERS = 6, TABLE = 4096 };

typedef enum step_kind {
    MOVE,
    ADD,
    SUBTRACT,
    MULTIPLY_ADD,
    SHIFT,
    XOR,
    WIDE_SIGNED,
    WIDE_UNSIGNED,
    SELECT,
    LOOK_UP,
    CALL,
    SKIP_SIGNED,
    SKIP_UNSIGNED,
    LOOP,
    KINDS
} step_kind;

/* Operands are registers, then the thread's indexes, then these. */
static const uint32_t constants[] = {1, 3, 4, 40, 200, 0x7fffff80, 0xffffff00, 0x02000000};

enum { THREAD = REGISTERS, GLOBAL_THREAD, CONSTANTS, OPERANDS = CONSTANTS + HRI_COUNT(constants) };

typedef struct step {
    step_kind kind;
    unsigned result, operands[3], target;
} step;

static uint32_t table[TABLE];

static step random_step(uint64_t *seed, unsigned position) {
    step s = {.kind = (step_kind)(next_random(seed) % KINDS),
              .result = next_random(seed) % REGISTERS};
    for (int i = 0; i < 3; i++)
        s.operands[i] = next_random(seed) % 5 ? next_random(seed) % OPERANDS : THREAD;
    const unsigned distance = 1 + next_random(seed) % 8;
    if (s.kind == LOOP)
        s.target = position > distance ? position - distance : 0;
    else
        s.target = position + distance < STEPS ? position + distance : STEPS;
    return s;
}

/* In each, D is the result, A, B and C are the operands, and L is the target. */
static const char *const spellings[KINDS] = {
    [MOVE] = "mov.b32 D, A;",
    [ADD] = "add.u32 D, A, B;",
    [SUBTRACT] = "sub.u32 D, A, B;",
    [MULTIPLY_ADD] = "mad.lo.u32 D, A, B, C;",
    [SHIFT] = "shl.b32 D, A, B;",
    [XOR] = "{ .reg .b32 x, y; mov.b32 x, A; mov.b32 y, x; xor.b32 D, y, B; }",
    [WIDE_SIGNED] = "{ .reg .b64 w; mul.wide.s32 w, A, B; shr.u64 w, w, 16; cvt.u32.u64 D, w; }",
    [WIDE_UNSIGNED] = "cvt.u64.u32 %d0, A; mad.wide.u32 %d0, B, C, %d0; mov.b64 {_, D}, %d0;",
    [SELECT] = "setp.le.s32 %p1, A, B; selp.b32 D, C, 7, %p1;",
    [LOOK_UP] = "setp.lt.u32 %p0, A, 4096; mad.wide.u32 %d1, A, 4, %a; @%p0 ld.u32 D, [%d1];",
    [CALL] = "call (D), halve, (A);",
    [SKIP_SIGNED] = "setp.lt.s32 %p0, A, B; @%p0 bra L;",
    [SKIP_UNSIGNED] = "setp.gt.u32 %p0, A, B; @!%p0 bra L;",
    [LOOP] = "and.b32 %r9, A, 15; add.u32 %r8, %r8, 1; setp.lt.u32 %p0, %r8, %r9; @%p0 bra L;",
};

static const char halve[] = ".func (.reg .b32 y) halve(.reg .b32 x) { .reg .pred p; mov.b32 y, x;"
                            "setp.lt.u32 p, x, 100; @p ret; shr.u32 y, x, 1; }";

static void spell_operand(hri_text *text, unsigned operand) {
    if (operand < REGISTERS)
        hri_text_format(text, "%%r%u", operand);
    else if (operand < CONSTANTS)
        hri_text_add(text, operand == THREAD ? "%t" : "%i");
    else
        hri_text_format(text, "%u", constants[operand - CONSTANTS]);
}

static hri_text spell(const step *steps) {
    hri_text text = {0};
    hri_text_add(&text, "mov.b32 %r8, 0;");
    for (unsigned r = 0; r < REGISTERS; r++)
        hri_text_format(&text, "mov.b32 %%r%u, %u;", r, r);
    for (unsigned i = 0; i < STEPS; i++) {
        hri_text_format(&text, "\nstep%u: ", i);
        for (const char *c = spellings[steps[i].kind]; *c; c++) {
            if (*c >= 'A' && *c <= 'D')
                spell_operand(&text, *c == 'D' ? steps[i].result : steps[i].operands[*c - 'A']);
            else if (*c == 'L')
                hri_text_format(&text, "step%u", steps[i].target);
            else
                hri_text_append(&text, c, 1);
        }
    }
    hri_text_format(&text, "\nstep%u:", STEPS);
    for (unsigned r = 1; r < REGISTERS; r++)
        hri_text_format(&text, "mad.lo.u32 %%r0, %%r0, 31, %%r%u;", r);
    return text;
}

static uint32_t run_alone(const step *steps, uint32_t thread, uint32_t global_thread) {
    uint32_t values[OPERANDS] = {0, 1, 2, 3, 4, 5, thread, global_thread}, laps = 0;
    memcpy(values + CONSTANTS, constants, sizeof constants);
    for (unsigned next = 0; next < STEPS;) {
        const step *s = &steps[next++];
        const uint32_t a = values[s->operands[0]], b = values[s->operands[1]],
                       c = values[s->operands[2]];
        uint32_t *d = &values[s->result];
        switch (s->kind) {
        case MOVE: *d = a; break;
        case ADD: *d = a + b; break;
        case SUBTRACT: *d = a - b; break;
        case MULTIPLY_ADD: *d = a * b + c; break;
        case SHIFT: *d = b < 32 ? a << b : 0; break;
        case XOR: *d = a ^ b; break;
        case WIDE_SIGNED: *d = (uint32_t)((int64_t)(int32_t)a * (int32_t)b >> 16); break;
        case WIDE_UNSIGNED: *d = (uint32_t)(((uint64_t)b * c + a) >> 32); break;
        case SELECT: *d = (int32_t)a <= (int32_t)b ? c : 7; break;
        case LOOK_UP: *d = a < TABLE ? table[a] : *d; break;
        case CALL: *d = a < 100 ? a : a / 2; break;
        case SKIP_SIGNED: next = (int32_t)a < (int32_t)b ? s->target : next; break;
        case SKIP_UNSIGNED: next = a <= b ? s->target : next; break;
        default: next = ++laps < (a & 15) ? s->target : next;
        }
    }
    for (unsigned r = 1; r < REGISTERS; r++)
        values[0] = values[0] * 31 + values[r];
    return values[0];
}

static void check_programs(void) {
    static const uint32_t shapes[][3] = {
        {2, 256, 1}, {3, 200, 1}, {1, 1024, 1}, {1, 16, 16}, {2, 33, 1}};
    static uint64_t seed = 7;
    for (uint32_t i = 0; i < TABLE; i++)
        table[i] = i * 37 % 1000;
    for (unsigned program = 0; program < PROGRAMS; program++) {
        const uint32_t *shape = shapes[program % HRI_COUNT(shapes)], threads = shape[1] * shape[2];
        step steps[STEPS];
        for (unsigned i = 0; i < STEPS; i++)
            steps[i] = random_step(&seed, i);
        hri_text body = spell(steps);
        run((trial){.declarations = halve,
                    .body = body.data,
                    .blocks = shape[0],
                    .threads = shape[1],
                    .a = ARRAY(table),
                    .launch.block[1] = shape[2]});
        for (uint32_t i = 0; i < shape[0] * threads; i++)
            if (results[i] != run_alone(steps, i % threads, i))
                fail_msg("thread %u of program %u is wrong:\n%s", i, program, body.data);
        hri_text_free(&body);
    }
}

TEST(a_block_gives_what_each_thread_would_alone) {
    for_each_vector_width(check_programs);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_gives_what_each_thread_would_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
