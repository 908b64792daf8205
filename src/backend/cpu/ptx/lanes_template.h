/* The body of each lanes_*.c, which defines PTX_LANES as the name of its table. */
#include "backend/cpu/ptx/lanes.h"
#include "backend/cpu/ptx/numbers.h"

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define DEFINE(name, R, A, B, C, rule, expression) \
    static PTX_DEFINE_LOOP(loop_##name, PTX_INDEPENDENT, R, A, B, C, expression)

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

/* Whether the addresses of `count` lanes rise evenly, by `stride`. */
PTX_INLINE bool is_even(const u64 *addresses, size_t count, u64 stride) {
#if defined(__AVX512F__)
    const __m512i ramp = _mm512_mullo_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7),
                                            _mm512_set1_epi64((long long)stride));
    __m512i expected = _mm512_add_epi64(_mm512_set1_epi64((long long)addresses[0]), ramp);
    __m512i differences = _mm512_setzero_si512();
    for (size_t i = 0; i < count; i += 8) {
        differences |= _mm512_loadu_si512(addresses + i) ^ expected;
        expected = _mm512_add_epi64(expected, _mm512_set1_epi64((long long)(8 * stride)));
    }
    return !_mm512_test_epi64_mask(differences, differences);
#elif defined(__AVX2__)
    const long long step = (long long)stride;
    __m256i expected = _mm256_add_epi64(_mm256_set1_epi64x((long long)addresses[0]),
                                        _mm256_setr_epi64x(0, step, 2 * step, 3 * step));
    __m256i differences = _mm256_setzero_si256();
    for (size_t i = 0; i < count; i += 4) {
        differences |= _mm256_loadu_si256((const __m256i *)(addresses + i)) ^ expected;
        expected = _mm256_add_epi64(expected, _mm256_set1_epi64x(4 * step));
    }
    return _mm256_testz_si256(differences, differences);
#else
    u64 differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= (addresses[i] - i * stride) ^ addresses[0];
    return !differences;
#endif
}

/* Zero if an access at `address` is sound. No region is near 2^63 bytes, so a sign bit shows an
 * offset that is out of bounds on either side. */
PTX_INLINE u64 flaws(const ptx_transfer *t, u64 address) {
    const u64 offset = address + t->to_offset;
    return (offset | (t->last_offset - offset)) >> 63 |
           ((address + t->to_generic) & t->misalignment);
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

/* Moves `count` lanes from `first`, if their addresses are sound and rise evenly by `stride`. */
PTX_INLINE bool move_even(const ptx_transfer *t, const u64 *addresses, char *lanes, size_t first,
                          size_t count, size_t stride, size_t size, bool is_store) {
    const u64 start = addresses[first], last = start + (count - 1) * stride;
    if (addresses[first + count - 1] != last || !is_even(addresses + first, count, stride) ||
        flaws(t, start) || flaws(t, last))
        return false;
    char *memory = t->memory + (start + t->to_offset);
    PTX_INDEPENDENT
    for (size_t i = 0; i < count; i++)
        move_element(lanes, first + i, memory + i * stride, size, is_store);
    return true;
}

PTX_INLINE bool move_scattered(const ptx_transfer *t, const u64 *addresses, char *lanes,
                               char *memory, size_t first, size_t count, size_t size,
                               bool is_store) {
    u64 found = 0;
    for (size_t i = first; i < first + count; i++)
        found |= flaws(t, addresses[i]);
    if (found) return false;
    for (size_t i = first; i < first + count; i++)
        move_element(lanes, i, memory + i * t->thread_stride + (addresses[i] + t->to_offset), size,
                     is_store);
    return true;
}

/* Half a warp is the unit, since blocks 16 threads wide are common. */
PTX_INLINE size_t transfer(const ptx_transfer *given, size_t first, size_t end, size_t size,
                           bool is_store) {
    enum { HALF = PTX_WARP / 2 };
    const ptx_transfer copy = *given, *t = &copy;
    const bool may_be_even = !t->thread_stride && t->misalignment < size;
    for (size_t warp = first; warp < end; warp++) {
        const u64 *addresses = (const u64 *)(t->addresses.data + warp * t->addresses.step);
        char *lanes = t->values + warp * t->value_step;
        char *memory = t->memory + warp * PTX_WARP * t->thread_stride;
        u32 mask = t->masks[warp];
        if (mask == UINT32_MAX) {
            if (may_be_even && move_even(t, addresses, lanes, 0, PTX_WARP, size, size, is_store))
                continue;
            for (size_t half = 0; half < PTX_WARP; half += HALF) {
                if (may_be_even &&
                    ((!is_store && move_even(t, addresses, lanes, half, HALF, 0, size, false)) ||
                     move_even(t, addresses, lanes, half, HALF, size, size, is_store)))
                    continue;
                if (!move_scattered(t, addresses, lanes, memory, half, HALF, size, is_store))
                    return warp;
            }
            continue;
        }
        for (; mask; mask &= mask - 1)
            if (!move_scattered(t, addresses, lanes, memory, (size_t)__builtin_ctz(mask), 1, size,
                                is_store))
                return warp;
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

#define LIST_VECTOR(name, ...) loop_##name,
#define LIST_SCALAR(name, ...) hri_ptx_loop_##name,

const ptx_lanes PTX_LANES = {
    .operations = {PTX_VECTOR_OPERATIONS(LIST_VECTOR) PTX_SCALAR_OPERATIONS(LIST_SCALAR)},
    .loads = {load_1, load_2, load_4, load_8},
    .stores = {store_1, store_2, store_4, store_8},
    .blend = blend,
    .test = test,
    .shuffle = shuffle,
};
