/* Every pure operation on columns. Each is X(name, result, a, b, c, origin, expression), where the
 * four types are those of one lane, and `origin` is its ptx_origin_rule.
 *
 * An operation also runs on lanes whose threads are elsewhere, so it must be safe on any input. */
#ifndef HRI_PTX_OPERATIONS_H
#define HRI_PTX_OPERATIONS_H

#include "backend/cpu/ptx/ir/code.h"

typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t s32;
typedef int64_t s64;
typedef float f32;
typedef double f64;

/* How an operation hands on the origin of a pointer. */
typedef enum ptx_origin_rule {
    ORIGIN_LOST,       /* a result made from a pointer could point anywhere */
    ORIGIN_SCALED,     /* the same, but a number that only looked like a pointer is an index */
    ORIGIN_OF_B,       /* that of b */
    ORIGIN_NONE,       /* the result is no pointer */
    ORIGIN_SUM,        /* that of whichever operand has one */
    ORIGIN_DIFFERENCE, /* that of a */
    ORIGIN_ADDEND,     /* that of c */
    ORIGIN_CHOICE,     /* the one that a and b share */
} ptx_origin_rule;

/* clang-format off */
#define PTX_INTEGER_OPERATIONS(X, N) \
    X(MOVE_##N,              u##N, u##N, u32,  u32,  SUM,        a) \
    X(ADD_##N,               u##N, u##N, u##N, u32,  SUM,        a + b) \
    X(SUBTRACT_##N,          u##N, u##N, u##N, u32,  DIFFERENCE, a - b) \
    X(MULTIPLY_##N,          u##N, u##N, u##N, u32,  SCALED,     a * b) \
    X(MULTIPLY_ADD_##N,      u##N, u##N, u##N, u##N, ADDEND,     a * b + c) \
    X(AND_##N,               u##N, u##N, u##N, u32,  LOST,       a & b) \
    X(OR_##N,                u##N, u##N, u##N, u32,  SUM,        a | b) \
    X(XOR_##N,               u##N, u##N, u##N, u32,  LOST,       a ^ b) \
    X(SHIFT_LEFT_##N,        u##N, u##N, u##N, u32,  SCALED,     (a << (b & ((N) - 1))) & -(u##N)(b < (N))) \
    X(SHIFT_RIGHT_U##N,      u##N, u##N, u##N, u32,  LOST,       (a >> (b & ((N) - 1))) & -(u##N)(b < (N))) \
    X(SHIFT_RIGHT_S##N,      s##N, s##N, u##N, u32,  LOST,       a >> (b < (N) ? b : (N) - 1)) \
    X(MIN_U##N,              u##N, u##N, u##N, u32,  LOST,       a < b ? a : b) \
    X(MIN_S##N,              s##N, s##N, s##N, u32,  LOST,       a < b ? a : b) \
    X(MAX_U##N,              u##N, u##N, u##N, u32,  LOST,       a > b ? a : b) \
    X(MAX_S##N,              s##N, s##N, s##N, u32,  LOST,       a > b ? a : b) \
    X(SELECT_##N,            u##N, u##N, u##N, u32,  CHOICE,     c ? a : b) \
    X(EQUAL_##N,             u32,  u##N, u##N, u32,  NONE,       a == b) \
    X(UNEQUAL_##N,           u32,  u##N, u##N, u32,  NONE,       a != b) \
    X(LESS_U##N,             u32,  u##N, u##N, u32,  NONE,       a < b) \
    X(LESS_S##N,             u32,  s##N, s##N, u32,  NONE,       a < b) \
    X(AT_MOST_U##N,          u32,  u##N, u##N, u32,  NONE,       a <= b) \
    X(AT_MOST_S##N,          u32,  s##N, s##N, u32,  NONE,       a <= b)

/* F is the suffix of libm's functions for the type. */
#define PTX_FLOAT_OPERATIONS(X, N, F) \
    X(ADD_F##N,              f##N, f##N, f##N, u32,  NONE, canonical##F(a + b)) \
    X(SUBTRACT_F##N,         f##N, f##N, f##N, u32,  NONE, canonical##F(a - b)) \
    X(MULTIPLY_F##N,         f##N, f##N, f##N, u32,  NONE, canonical##F(a * b)) \
    X(FUSED_F##N,            f##N, f##N, f##N, f##N, NONE, canonical##F(fma##F(a, b, c))) \
    X(DIVIDE_F##N,           f##N, f##N, f##N, u32,  NONE, canonical##F(a / b)) \
    X(ROOT_F##N,             f##N, f##N, u32,  u32,  NONE, canonical##F(sqrt##F(a))) \
    X(MIN_F##N,              f##N, f##N, f##N, u32,  NONE, canonical##F(smaller##F(a, b))) \
    X(MAX_F##N,              f##N, f##N, f##N, u32,  NONE, canonical##F(-smaller##F(-a, -b))) \
    X(ROUND_F##N,            f##N, f##N, u32,  u32,  NONE, canonical##F(rint##F(a))) \
    X(TRUNCATE_F##N,         f##N, f##N, u32,  u32,  NONE, canonical##F(trunc##F(a))) \
    X(FLOOR_F##N,            f##N, f##N, u32,  u32,  NONE, canonical##F(floor##F(a))) \
    X(CEILING_F##N,          f##N, f##N, u32,  u32,  NONE, canonical##F(ceil##F(a))) \
    X(SATURATE_F##N,         f##N, f##N, u32,  u32,  NONE, a > 1 ? 1 : a > 0 ? a : 0) \
    X(EQUAL_F##N,            u32,  f##N, f##N, u32,  NONE, a == b) \
    X(LESS_F##N,             u32,  f##N, f##N, u32,  NONE, a < b) \
    X(AT_MOST_F##N,          u32,  f##N, f##N, u32,  NONE, a <= b) \
    X(DIFFERENT_F##N,        u32,  f##N, f##N, u32,  NONE, (a < b) | (a > b)) \
    X(ORDERED_F##N,          u32,  f##N, f##N, u32,  NONE, !isunordered(a, b)) \
    X(S32_TO_F##N,           f##N, s32,  u32,  u32,  NONE, (f##N)a) \
    X(U32_TO_F##N,           f##N, u32,  u32,  u32,  NONE, (f##N)a) \
    X(S64_TO_F##N,           f##N, s64,  u32,  u32,  NONE, (f##N)a) \
    X(U64_TO_F##N,           f##N, u64,  u32,  u32,  NONE, (f##N)a)

/* These are compiled once for each set of vector instructions. */
#define PTX_VECTOR_OPERATIONS(X) \
    PTX_INTEGER_OPERATIONS(X, 32) \
    PTX_INTEGER_OPERATIONS(X, 64) \
    PTX_FLOAT_OPERATIONS(X, 32, f) \
    PTX_FLOAT_OPERATIONS(X, 64, ) \
    X(NARROW,                u32, u64, u32, u32, SUM,  (u32)a) \
    X(CONFINE,               u64, u64, u64, u32, OF_B, a) \
    X(WIDEN_U32,             u64, u32, u32, u32, SUM,  a) \
    X(WIDEN_S32,             s64, s32, u32, u32, SUM,  a) \
    X(MULTIPLY_WIDE_U32,     u64, u32, u32, u32, SCALED, (u64)a * b) \
    X(MULTIPLY_WIDE_S32,     s64, s32, s32, u32, SCALED, (s64)a * b) \
    X(MULTIPLY_HIGH_U32,     u32, u32, u32, u32, LOST, (u32)(((u64)a * b) >> 32)) \
    X(MULTIPLY_HIGH_S32,     s32, s32, s32, u32, LOST, (s32)(((s64)a * b) >> 32)) \
    X(DIVIDE_U32,            u32, u32, u32, u32, LOST, quotient(a, b) | -(u32)!b) \
    X(DIVIDE_S32,            u32, s32, s32, u32, LOST, signed_quotient(a, b) | -(u32)!b) \
    X(REMAINDER_U32,         u32, u32, u32, u32, LOST, (a - quotient(a, b) * b) | -(u32)!b) \
    X(REMAINDER_S32,         u32, s32, s32, u32, LOST, ((u32)a - signed_quotient(a, b) * (u32)b) | -(u32)!b) \
    X(FLUSH,                 u32, u32, u32, u32, NONE, a & b ? a : a & c) \
    X(SHUFFLE_SOURCE,        u32, u32, u32, u32, NONE, ptx_shuffle_source(a / PTX_WARP, a % PTX_WARP, b, c)) \
    X(F32_TO_F64,            f64, f32, u32, u32, NONE, a) \
    X(F64_TO_F32,            f32, f64, u32, u32, NONE, (f32)a) \
    X(F32_TO_S32,            s32, f32, u32, u32, NONE, float_to_s32(a)) \
    X(HALF_TO_F32,           f32, u32, u32, u32, NONE, widen_half(a)) \
    X(F32_TO_HALF,           u32, f32, u32, u32, NONE, narrow_to_half(a)) \
    X(F32_TO_BFLOAT,         u32, u32, u32, u32, NONE, narrow_to_bfloat(a)) \
    X(FUSED_TO_ODD,          f32, f32, f32, f32, NONE, fused_to_odd(a, b, c))

/* These gain little from vector instructions, or are rare. */
#define PTX_SCALAR_OPERATIONS(X) \
    X(MULTIPLY_HIGH_U64,     u64, u64, u64, u32, LOST, (u64)(((unsigned __int128)a * b) >> 64)) \
    X(MULTIPLY_HIGH_S64,     s64, s64, s64, u32, LOST, (s64)(((__int128)a * b) >> 64)) \
    X(DIVIDE_U64,            u64, u64, u64, u32, LOST, b ? a / b : UINT64_MAX) \
    X(DIVIDE_S64,            u64, s64, s64, u32, LOST, !b ? UINT64_MAX : b == -1 ? -(u64)a : (u64)(a / b)) \
    X(REMAINDER_U64,         u64, u64, u64, u32, LOST, b ? a % b : UINT64_MAX) \
    X(REMAINDER_S64,         u64, s64, s64, u32, LOST, !b ? UINT64_MAX : b == -1 ? 0 : (u64)(a % b)) \
    X(COUNT_ONES,            s32, u64, u32, u32, NONE, __builtin_popcountll(a)) \
    X(HIGHEST_ONE,           s32, u64, u32, u32, NONE, a ? 63 - __builtin_clzll(a) : -1) \
    X(REVERSE,               u64, u64, u32, u32, LOST, reverse(a)) \
    X(FIND_NTH_ONE,          u32, u32, u32, s32, NONE, find_nth_one(a, b, c)) \
    X(PERMUTE,               u32, u32, u32, u32, LOST, permute(a, b, c)) \
    X(F64_TO_SIGNED,         s64, f64, u32, u32, NONE, to_signed(a, b)) \
    X(F64_TO_UNSIGNED,       u64, f64, u32, u32, NONE, to_unsigned(a, b)) \
    X(F64_TO_HALF,           u32, f64, u32, u32, NONE, narrow(a, b, false)) \
    X(F64_TO_BFLOAT,         u32, f64, u32, u32, NONE, narrow(a, b, true)) \
    X(INTEGER_TO_ODD,        f64, u64, u32, u32, NONE, integer_to_odd(a, b)) \
    X(DIVIDE_ROUGHLY,        f32, f32, f32, u32, NONE, canonicalf(fabsf(b) > 0x1p126f ? a * copysignf(0, b) : a / b)) \
    X(SINE,                  f32, f32, u32, u32, NONE, canonicalf(sinf(a))) \
    X(COSINE,                f32, f32, u32, u32, NONE, canonicalf(cosf(a))) \
    X(LOGARITHM,             f32, f32, u32, u32, NONE, canonicalf(log2f(a))) \
    X(EXPONENTIAL,           f32, f32, u32, u32, NONE, canonicalf(exp2f(a))) \
    X(HYPERBOLIC_TANGENT,    f32, f32, u32, u32, NONE, canonicalf(tanhf(a)))
/* clang-format on */

#define PTX_OPERATION_NAME(name, ...) OP_##name,
typedef enum ptx_operation {
    PTX_VECTOR_OPERATIONS(PTX_OPERATION_NAME) PTX_SCALAR_OPERATIONS(PTX_OPERATION_NAME) OP_COUNT
} ptx_operation;

/* Adding these to an operation on 32 bits gives its twin on 64. Each signed operation follows its
 * unsigned twin. */
enum { OP_WIDER = OP_MOVE_64 - OP_MOVE_32, OP_WIDER_FLOAT = OP_ADD_F64 - OP_ADD_F32 };

typedef struct ptx_operation_info {
    uint8_t result_width, source_widths[3], origin_rule;
} ptx_operation_info;

extern const ptx_operation_info hri_ptx_operations[OP_COUNT];

#endif
