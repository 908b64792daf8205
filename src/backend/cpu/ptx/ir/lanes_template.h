/* The body of each lanes_*.c, which defines PTX_LANES as the name of its table. */
#include <string.h>

#include "backend/cpu/ptx/ir/lanes.h"
#include "backend/cpu/ptx/ir/numbers.h"

#if defined(__AVX512F__)
#include <immintrin.h>
typedef u64 vector __attribute__((vector_size(64)));
#define is_zero(v) (!_mm512_test_epi64_mask((__m512i)(v), (__m512i)(v)))
#elif defined(__AVX2__)
#include <immintrin.h>
typedef u64 vector __attribute__((vector_size(32)));
#define is_zero(v) _mm256_testz_si256((__m256i)(v), (__m256i)(v))
#else
typedef u64 vector __attribute__((vector_size(16)));
#define is_zero(v) (!((v)[0] | (v)[1]))
#endif

enum { HALF = PTX_WARP / 2 };

#define DEFINE(name, R, A, B, C, rule, expression) \
    static PTX_DEFINE_LOOP(loop_##name, R, A, B, C, expression)

PTX_VECTOR_OPERATIONS(DEFINE)

#define EIGHT_BITS(first)                                                                       \
    1u << (first), 2u << (first), 4u << (first), 8u << (first), 16u << (first), 32u << (first), \
        64u << (first), 128u << (first)

static const u32 lane_bits[PTX_WARP] = {EIGHT_BITS(0), EIGHT_BITS(8), EIGHT_BITS(16),
                                        EIGHT_BITS(24)};

#define BLEND(T)                                                            \
    for (size_t i = 0; i < PTX_WARP; i++) {                                 \
        const T old = ((T *)to)[at + i], fresh = ((const T *)from)[at + i]; \
        ((T *)to)[at + i] = mask & lane_bits[i] ? fresh : old;              \
    }

static void blend(char *restrict to, const char *restrict from, size_t width, const u32 *masks,
                  size_t first, size_t end) {
    for (size_t warp = first; warp < end; warp++) {
        const u32 mask = masks[warp];
        const size_t at = warp * PTX_WARP;
        if (mask && width == 4) BLEND(u32)
        if (mask && width == 8) BLEND(u64)
    }
}

PTX_INLINE u32 true_lanes(const u32 *lanes) {
    u32 mask = 0;
#if defined(__AVX512F__)
    for (size_t i = 0; i < PTX_WARP; i += 16) {
        const __m512i part = _mm512_loadu_si512(lanes + i);
        mask |= (u32)_mm512_test_epi32_mask(part, part) << i;
    }
#else
    for (size_t i = 0; i < PTX_WARP; i++)
        mask |= -(u32)(lanes[i] != 0) & lane_bits[i];
#endif
    return mask;
}

static void test(u32 *restrict masks, const ptx_register *predicate, size_t first, size_t end) {
    for (size_t warp = first; warp < end; warp++)
        masks[warp] = true_lanes((const u32 *)(predicate->data + warp * predicate->step));
}

static void shuffle(char *restrict out, u32 mode, const ptx_register *in, const u32 *operands,
                    const u32 *clamps, size_t first, size_t end) {
    u32 sources[PTX_WARP];
    for (u32 lane = 0; lane < PTX_WARP; lane++)
        sources[lane] = ptx_shuffle_source(mode, lane, operands[lane], clamps[lane]) % PTX_WARP;
    for (size_t warp = first; warp < end; warp++) {
        const u32 *from = (const u32 *)(in->data + warp * in->step);
        u32 *to = (u32 *)out + warp * PTX_WARP;
#if defined(__AVX512F__)
        const __m512i low = _mm512_loadu_si512(from), high = _mm512_loadu_si512(from + 16);
        for (size_t i = 0; i < PTX_WARP; i += 16)
            _mm512_storeu_si512(
                to + i, _mm512_permutex2var_epi32(low, _mm512_loadu_si512(sources + i), high));
#else
        for (size_t i = 0; i < PTX_WARP; i++)
            to[i] = from[sources[i]];
#endif
    }
}

#define SPREAD(T)                                                                            \
    for (size_t warp = first; warp < end; warp++) {                                          \
        PTX_INDEPENDENT                                                                      \
        for (size_t i = 0; i < PTX_WARP; i++)                                                \
            ((T *)column)[warp * PTX_WARP + i] = ((const T *)single)[i] + (T)(warp * slope); \
    }

static void spread(const ptx_register *reg, size_t first, size_t end) {
    char *column = reg->column;
    const char *single = reg->single;
    const u64 slope = reg->slope;
    if (reg->width == 4) {
        SPREAD(u32)
    } else {
        SPREAD(u64)
    }
}

#define SURVEY(T)                           \
    T any = 0, all = (T) - 1;               \
    for (size_t i = 0; i < PTX_WARP; i++) { \
        any |= ((const T *)reg->single)[i]; \
        all &= ((const T *)reg->single)[i]; \
    }                                       \
    return (ptx_survey){any, any == all};

static ptx_survey survey(const ptx_register *reg) {
    if (reg->width == 4) {
        SURVEY(u32)
    }
    SURVEY(u64)
}

/* Whether the addresses rise by `stride` within each half of a warp. */
PTX_INLINE bool are_halves_even(const u64 *addresses, u64 stride) {
    enum { COUNT = sizeof(vector) / sizeof(u64) };
    vector ramp, differences = {0};
    for (size_t i = 0; i < COUNT; i++)
        ramp[i] = i * stride;
    for (size_t i = 0; i < PTX_WARP; i += COUNT)
        differences |=
            *(const vector *)(addresses + i) ^ (ramp + i % HALF * stride + addresses[i - i % HALF]);
    return is_zero(differences);
}

/* An element is `size` bytes of memory, and a lane of at least 4. */
PTX_INLINE void move_element(char *lanes, size_t lane, char *element, size_t size, bool is_store) {
    char *held = lanes + lane * (size == 8 ? 8 : 4);
#define MOVE(Lane, Element)                                   \
    if (size == sizeof(Element) && is_store)                  \
        *(Element *)element = (Element)(*(const Lane *)held); \
    else if (size == sizeof(Element))                         \
        *(Lane *)held = *(const Element *)element;
    MOVE(u32, uint8_t)
    MOVE(u32, uint16_t)
    MOVE(u32, u32)
    MOVE(u64, u64)
#undef MOVE
}

/* One warp's part of a transfer. */
typedef struct stretch {
    const u64 *addresses;
    char *lanes, *memory;
    u64 to_offset, to_generic;
} stretch;

/* Zero if an access at `address` is sound. No region is near 2^63 bytes, so a sign bit shows an
 * offset that is out of bounds on either side. */
PTX_INLINE u64 flaws(const ptx_transfer *t, const stretch *s, u64 address) {
    const u64 offset = address + s->to_offset;
    return (offset | (t->last_offset - offset)) >> 63 |
           ((address + s->to_generic) & t->misalignment);
}

PTX_INLINE bool move_scattered(const ptx_transfer *t, const stretch *s, size_t first, size_t count,
                               size_t size, bool is_store) {
    u64 found = 0;
    for (size_t i = first; i < first + count; i++)
        found |= flaws(t, s, s->addresses[i]);
    if (found) return false;
    for (size_t i = first; i < first + count; i++)
        move_element(s->lanes, i,
                     s->memory + i * t->thread_stride + (s->addresses[i] + s->to_offset), size,
                     is_store);
    return true;
}

/* How the addresses of a warp lie. Each half may lie apart, since blocks 16 threads wide are
 * common. */
typedef enum pattern { SCATTERED, CONSECUTIVE_HALVES, REPEATED_HALVES } pattern;

/* A loop this short would be unrolled before it could be vectorised. */
#ifdef __clang__
#define EACH_OF_HALF \
    PTX_INDEPENDENT  \
    for (size_t i = 0; i < HALF; i++)
#else
#define EACH_OF_HALF \
    PTX_INDEPENDENT  \
    _Pragma("GCC unroll 4") for (size_t i = 0; i < HALF; i++)
#endif

PTX_INLINE pattern pattern_of(const ptx_transfer *t, const u64 *addresses, size_t size,
                              bool is_store) {
    const u64 stride = addresses[1] - addresses[0];
    if (t->thread_stride || (stride && (stride != size || t->misalignment >= size)))
        return SCATTERED;
    if (!stride) return !is_store && are_halves_even(addresses, 0) ? REPEATED_HALVES : SCATTERED;
    return are_halves_even(addresses, size) ? CONSECUTIVE_HALVES : SCATTERED;
}

PTX_INLINE bool is_sound(const ptx_transfer *t, const stretch *s, pattern lie, size_t size) {
    const u64 low = s->addresses[0], high = s->addresses[HALF];
    const u64 reach = lie == REPEATED_HALVES ? 0 : (HALF - 1) * size;
    return !(flaws(t, s, low) | flaws(t, s, low + reach) | flaws(t, s, high) |
             flaws(t, s, high + reach));
}

/* Moves a warp that is not scattered, and has been checked. */
PTX_INLINE void move_warp(char *lanes, char *low, char *high, pattern lie, size_t lookahead,
                          size_t size, bool is_store) {
    for (size_t half = 0; half < 2; half++) {
        char *memory = half ? high : low, *own = lanes + half * HALF * (size == 8 ? 8 : 4);
        if (lie == REPEATED_HALVES) {
            u64 value;
            move_element((char *)&value, 0, memory, size, false);
            EACH_OF_HALF move_element(own, i, (char *)&value, size == 8 ? 8 : 4, false);
            continue;
        }
        for (size_t line = 0; line < HALF * size; line += 64)
            __builtin_prefetch((const char *)((uintptr_t)memory + lookahead + line), 0, 2);
        EACH_OF_HALF move_element(own, i, memory + i * size, size, is_store);
    }
}

PTX_INLINE stretch stretch_of(const ptx_transfer *t, size_t warp) {
    const ptx_register *reg = t->addresses;
    return (stretch){.addresses =
                         (const u64 *)(reg->slope ? reg->single : reg->data + warp * reg->step),
                     .lanes = t->values + warp * t->value_step,
                     .memory = t->memory + warp * PTX_WARP * t->thread_stride,
                     .to_offset = t->to_offset + warp * reg->slope,
                     .to_generic = t->to_generic + warp * reg->slope};
}

/* Moves full warps that all lie as the first does, each `slope` further on, if the ends are sound.
 */
PTX_INLINE bool move_alike(const ptx_transfer *t, size_t first, size_t end, pattern lie,
                           size_t size, bool is_store) {
    const stretch s = stretch_of(t, first), last = stretch_of(t, end - 1);
    const u64 slope = t->addresses->slope;
    if (!is_sound(t, &s, lie, size) ||
        (end - first > 1 && (slope & t->misalignment || (slope + (UINT64_C(1) << 56)) >> 57 ||
                             !is_sound(t, &last, lie, size))))
        return false;
    const size_t value_step = t->value_step, lookahead = t->lookahead;
    const u64 low = s.addresses[0] + s.to_offset, high = s.addresses[HALF] + s.to_offset;
    for (size_t i = 0; i < end - first; i++)
        move_warp(s.lanes + i * value_step, s.memory + (low + i * slope),
                  s.memory + (high + i * slope), lie, lookahead, size, is_store);
    return true;
}

PTX_INLINE size_t transfer(const ptx_transfer *restrict t, size_t first, size_t end, size_t size,
                           bool is_store) {
    const bool are_alike = t->addresses->slope || !t->addresses->step;
    for (size_t warp = first, next; warp < end; warp = next) {
        const stretch s = stretch_of(t, warp);
        next = warp + 1;
        if (t->masks[warp] != UINT32_MAX) {
            for (u32 mask = t->masks[warp]; mask; mask &= mask - 1)
                if (!move_scattered(t, &s, (size_t)__builtin_ctz(mask), 1, size, is_store))
                    return warp;
            continue;
        }
        const pattern lie = pattern_of(t, s.addresses, size, is_store);
        if (lie == SCATTERED) {
            if (!move_scattered(t, &s, 0, PTX_WARP, size, is_store)) return warp;
            continue;
        }
        while (are_alike && next < end && t->masks[next] == UINT32_MAX)
            next++;
        if (!move_alike(t, warp, next, lie, size, is_store)) return warp;
    }
    return end;
}

#define DEFINE_TRANSFERS(size)                                                    \
    static size_t load_##size(const ptx_transfer *t, size_t first, size_t end) {  \
        return transfer(t, first, end, size, false);                              \
    }                                                                             \
    static size_t store_##size(const ptx_transfer *t, size_t first, size_t end) { \
        return transfer(t, first, end, size, true);                               \
    }

DEFINE_TRANSFERS(1)
DEFINE_TRANSFERS(2)
DEFINE_TRANSFERS(4)
DEFINE_TRANSFERS(8)

/* Four rows of the result stay in registers. */
#define MULTIPLY_STRIP(width)                                                           \
    for (; column + (width) <= n; column += (width)) {                                  \
        typedef float strip __attribute__((vector_size(4 * (width)), aligned(4)));      \
        strip sums[4] = {0};                                                            \
        for (size_t i = 0; i < k; i++)                                                  \
            for (size_t r = 0; r < 4; r++)                                              \
                sums[r] += a[(row + r) * k + i] * *(const strip *)(b + i * n + column); \
        for (size_t r = 0; r < 4; r++)                                                  \
            *(strip *)(out + (row + r) * n + column) = sums[r];                         \
    }

static void multiply(float *restrict out, const float *a, const float *b, size_t m, size_t n,
                     size_t k) {
    for (size_t row = 0; row < m; row += 4) {
        size_t column = 0;
        MULTIPLY_STRIP(sizeof(vector) / 4)
        MULTIPLY_STRIP(8)
    }
}

/* Its bits are those of a half that is 256 times smaller, but for its one NaN. */
PTX_INLINE f32 widen_e4m3(u32 a) {
    const f32 value = widen_half((a & 0x80) << 8 | (a & 0x7f) << 7) * 256;
    return (a & 0x7f) == 0x7f ? NAN : value;
}

static void widen(float *restrict out, const u32 *words, size_t count, unsigned element,
                  unsigned part) {
    const unsigned shift = part * ptx_element_bits(element) % 32;
#define WIDEN(which, expression)             \
    case which:                              \
        for (size_t i = 0; i < count; i++) { \
            const u32 a = words[i] >> shift; \
            out[i] = (f32)(expression);      \
        }                                    \
        break;
    switch (element) {
        WIDEN(PTX_F16, widen_half(a))
        WIDEN(PTX_BF16, as_f32(a << 16))
        WIDEN(PTX_TF32, as_f32(a & 0xffffe000))
        WIDEN(PTX_E4M3, widen_e4m3(a))
        WIDEN(PTX_E5M2, widen_half(a << 8))
        WIDEN(PTX_S8, (s32)(a << 24) >> 24)
        WIDEN(PTX_U8, (s32)(a & 0xff))
        WIDEN(PTX_S4, (s32)(a << 28) >> 28)
        WIDEN(PTX_U4, (s32)(a & 0xf))
    default: memcpy(out, words, count * sizeof *out);
    }
#undef WIDEN
}

#define LIST_VECTOR(name, ...) loop_##name,
#define LIST_SCALAR(name, ...) hri_ptx_loop_##name,

const ptx_lanes PTX_LANES = {
    .operations = {PTX_VECTOR_OPERATIONS(LIST_VECTOR) PTX_SCALAR_OPERATIONS(LIST_SCALAR)},
    .loads = {load_1, load_2, load_4, load_8},
    .stores = {store_1, store_2, store_4, store_8},
    .spread = spread,
    .survey = survey,
    .blend = blend,
    .test = test,
    .shuffle = shuffle,
    .multiply = multiply,
    .widen = widen,
};
