/* The loops over lanes, which are compiled once for each set of vector instructions. Each works on
 * the warps from `first` to before `end`. */
#ifndef HRI_PTX_LANES_H
#define HRI_PTX_LANES_H

#include "backend/cpu/ptx/ir/operations.h"

/* A register whose lanes repeat from warp to warp is kept once, in `single`, with a step of 0. Loop
 * counters, parameters and much indexing are like that, and cost one warp's work. If instead each
 * warp has `slope` more than the one before, `single` holds the first warp. */
typedef struct ptx_register {
    const char *data; /* `single` or `column` */
    uint32_t step;    /* in bytes, from one warp to the next */
    uint8_t width;
    uint64_t origin, slope;
    char *single, *column;
    uint64_t *origins; /* of each thread, if `origin` is PTX_MIXED_ORIGIN */
    bool is_temporary;
    bool is_constant; /* every thread always has the same number */
    bool is_pending;  /* it has a slope, and its column has not been filled in */
    bool is_set;      /* it holds something that a thread may read later */
} ptx_register;

typedef void ptx_loop(char *out, const ptx_register *a, const ptx_register *b,
                      const ptx_register *c, size_t first, size_t end);

/* A load or a store, within one region. */
typedef struct ptx_transfer {
    const ptx_register *addresses; /* may be pending */
    char *values;
    size_t value_step;
    const uint32_t *masks;
    uint64_t to_offset;   /* adding it to an address gives the offset in the region */
    uint64_t last_offset; /* that is in bounds */
    uint64_t to_generic, misalignment;
    char *memory;
    size_t thread_stride; /* for local memory */
    size_t lookahead;     /* how far on a later block will probably come, or 0 */
} ptx_transfer;

/* Stops at or before the first warp that leaves the region or is misaligned, and returns where. */
typedef size_t ptx_transfer_loop(const ptx_transfer *transfer, size_t first, size_t end);

typedef struct ptx_survey {
    uint64_t any_bits;
    bool is_same;
} ptx_survey;

typedef struct ptx_lanes {
    ptx_loop *operations[OP_COUNT];
    ptx_transfer_loop *loads[4], *stores[4]; /* for 1, 2, 4 and 8 bytes */

    /* Writes out the column of a register that is kept in `single`. */
    void (*spread)(const ptx_register *reg, size_t first, size_t end);

    /* Looks over the lanes of `single`. */
    ptx_survey (*survey)(const ptx_register *reg);

    /* Copies the lanes that `masks` picks. */
    void (*blend)(char *to, const char *from, size_t width, const uint32_t *masks, size_t first,
                  size_t end);

    /* Gives, for each warp, a bit for each lane whose predicate is true. */
    void (*test)(uint32_t *masks, const ptx_register *predicate, size_t first, size_t end);

    /* Shuffles full warps, which all have the same `operands` and `clamps`. */
    void (*shuffle)(char *out, uint32_t mode, const ptx_register *in, const uint32_t *operands,
                    const uint32_t *clamps, size_t first, size_t end);

    /* Multiplies dense matrices of m by k and of k by n. n is a multiple of 8, and m of 4. */
    void (*multiply)(float *out, const float *a, const float *b, size_t m, size_t n, size_t k);

    /* Converts element `part` of each of `count` words to a float. */
    void (*widen)(float *out, const uint32_t *words, size_t count, unsigned element, unsigned part);
} ptx_lanes;

extern const ptx_lanes hri_ptx_baseline_lanes, hri_ptx_avx2_lanes, hri_ptx_avx512_lanes;

/* The widest that this processor has, within hri_ptx_vector_limit bits. Tests lower the limit. */
const ptx_lanes *hri_ptx_choose_lanes(void);
extern unsigned hri_ptx_vector_limit;

#define PTX_DECLARE_LOOP(name, ...) ptx_loop hri_ptx_loop_##name;
PTX_SCALAR_OPERATIONS(PTX_DECLARE_LOOP)

/* `out` may be the same column as an operand, but never overlaps one in any other way. */
#ifdef __clang__
#define PTX_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define PTX_INDEPENDENT _Pragma("GCC ivdep")
#endif

#define PTX_DEFINE_LOOP(function, R, A, B, C, expression)                                        \
    void function(char *out, const ptx_register *ra, const ptx_register *rb,                     \
                  const ptx_register *rc, size_t first, size_t end) {                            \
        const char *const data_a = ra->data, *const data_b = rb->data, *const data_c = rc->data; \
        const size_t step_a = ra->step, step_b = rb->step, step_c = rc->step;                    \
        for (size_t warp = first; warp < end; warp++) {                                          \
            PTX_INDEPENDENT                                                                      \
            for (size_t i = 0; i < PTX_WARP; i++) {                                              \
                const A a = ((const A *)(data_a + warp * step_a))[i];                            \
                __attribute__((unused)) const B b = ((const B *)(data_b + warp * step_b))[i];    \
                __attribute__((unused)) const C c = ((const C *)(data_c + warp * step_c))[i];    \
                ((R *)out)[warp * PTX_WARP + i] = (expression);                                  \
            }                                                                                    \
        }                                                                                        \
    }

#endif
