/* The vectorised arithmetic against plain references, on many inputs. */
#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/half.h"
#include "trial.h"

enum { ROWS = 1 << 14 };

static _Alignas(16) uint64_t rows[ROWS][4];

static float as_float(uint64_t bits) {
    const uint32_t low = (uint32_t)bits;
    float value;
    memcpy(&value, &low, sizeof value);
    return value;
}

static uint64_t bits_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return isnan(value) ? 0x7fffffff : bits;
}

static uint64_t to_half(double value) {
    return isnan(value) ? 0x7fff : hri_half_from_double(value);
}

static double half(uint64_t bits) {
    return hri_half_to_float((uint16_t)bits);
}

static uint64_t divide_unsigned(const uint64_t *in) {
    return (uint32_t)in[2] ? (uint32_t)in[1] / (uint32_t)in[2] : UINT32_MAX;
}

static uint64_t divide_signed(const uint64_t *in) {
    return (int32_t)in[2] ? (uint32_t)((int64_t)(int32_t)in[1] / (int32_t)in[2]) : UINT32_MAX;
}

static uint64_t remainder_signed(const uint64_t *in) {
    return (int32_t)in[2] ? (uint32_t)((int64_t)(int32_t)in[1] % (int32_t)in[2]) : UINT32_MAX;
}

static uint64_t truncate_to_int(const uint64_t *in) {
    const double value = as_float(in[1]);
    return isnan(value) ? 0 : (uint32_t)(int32_t)fmax(INT32_MIN, fmin(value, INT32_MAX));
}

static uint64_t round_to_whole(const uint64_t *in) {
    return bits_of(nearbyintf(as_float(in[1])));
}

static uint64_t fuse(const uint64_t *in) {
    return bits_of(fmaf(as_float(in[1]), as_float(in[2]), as_float(in[3])));
}

static uint64_t widen_half(const uint64_t *in) {
    return bits_of((float)half(in[1]));
}

static uint64_t narrow_to_half(const uint64_t *in) {
    return to_half(as_float(in[1]));
}

static uint64_t narrow_to_bfloat(const uint64_t *in) {
    return isnan(as_float(in[1])) ? 0x7fff : hri_bfloat_from_double(as_float(in[1]));
}

static uint64_t multiply_halves(const uint64_t *in) {
    return to_half(half(in[1]) * half(in[2]));
}

/* Halves are multiples of 2^-24, so 128-bit integers hold the exact result. */
static uint64_t fuse_halves(const uint64_t *in) {
    const double a = half(in[1]), b = half(in[2]), c = half(in[3]), rough = a * b + c;
    if (!isfinite(rough) || rough == 0) return to_half(rough);
    const __int128 exact = (__int128)ldexp(a * b, 48) + (__int128)ldexp(c, 48);
    const __int128 sticky = (exact & 0xfffff) != 0;
    return to_half(ldexp((double)(exact >> 20 | sticky), -28));
}

static const struct {
    const char *instruction;
    uint64_t (*reference)(const uint64_t *row);
} cases[] = {
    {"div.u32 %r0, %r1, %r2", divide_unsigned},     {"div.s32 %r0, %r1, %r2", divide_signed},
    {"rem.s32 %r0, %r1, %r2", remainder_signed},    {"cvt.rzi.s32.f32 %r0, %r1", truncate_to_int},
    {"cvt.rni.f32.f32 %r0, %r1", round_to_whole},   {"fma.rn.f32 %r0, %r1, %r2, %r3", fuse},
    {"cvt.f32.f16 %r0, %h1", widen_half},           {"cvt.rn.f16.f32 %h0, %r1", narrow_to_half},
    {"cvt.rn.bf16.f32 %h0, %r1", narrow_to_bfloat}, {"mul.f16 %h0, %h1, %h2", multiply_halves},
    {"fma.rn.f16 %h0, %h1, %h2, %h3", fuse_halves},
};

/* Long runs of equal bits make the ties, the extremes and the small numbers that matter. */
static uint64_t awkward_number(uint64_t *seed) {
    const uint64_t shape = next_random(seed), bits = next_random(seed);
    const uint64_t low = (UINT64_C(1) << (shape >> 8) % 33) - 1;
    const uint64_t forms[] = {bits, bits & low, bits & ~low, bits | low, bits | ~low};
    return forms[shape % HRI_COUNT(forms)];
}

static void check_cases(void) {
    uint64_t seed = 1;
    for (size_t i = 0; i < ROWS; i++)
        for (int k = 1; k < 4; k++)
            rows[i][k] = awkward_number(&seed);
    for (size_t c = 0; c < HRI_COUNT(cases); c++) {
        evaluate(cases[c].instruction, rows, ROWS);
        for (size_t i = 0; i < ROWS; i++)
            if (rows[i][0] != cases[c].reference(rows[i]))
                fail_msg("%s of 0x%jx, 0x%jx, 0x%jx gave 0x%jx, not 0x%jx", cases[c].instruction,
                         rows[i][1], rows[i][2], rows[i][3], rows[i][0],
                         cases[c].reference(rows[i]));
    }
}

TEST(every_vector_width_matches_the_references) {
    for_each_vector_width(check_cases);
}

/* Rounds in integers, by the letter of a PTX rounding mode, so that the last cast is exact. */
static uint64_t float_bits_of(__int128 value, int width, char mode) {
    const uint64_t magnitude = (uint64_t)(value < 0 ? -value : value);
    const int digits = width == 64 ? 53 : 24;
    const int dropped = magnitude >> digits ? 64 - digits - __builtin_clzll(magnitude) : 0;
    const uint64_t unit = UINT64_C(1) << dropped, rest = magnitude % unit;
    uint64_t kept = magnitude >> dropped;
    if (mode == 'n') kept += 2 * rest + kept % 2 > unit;
    if (mode == (value < 0 ? 'm' : 'p')) kept += rest != 0;
    const double result = ldexp(value < 0 ? -(double)kept : (double)kept, dropped);
    uint64_t bits;
    memcpy(&bits, &result, sizeof bits);
    return width == 64 ? bits : bits_of((float)result);
}

static void check_conversion(char mode, int to, bool is_signed, int from) {
    char text[64];
    snprintf(text, sizeof text, "cvt.r%c.f%d.%c%d %%%c0, %%%c1", mode, to, "us"[is_signed], from,
             "hrd"[to / 32], "hrd"[from / 32]);
    evaluate(text, rows, ROWS);
    const __int128 range = (__int128)1 << from;
    for (size_t i = 0; i < ROWS; i++) {
        __int128 value = rows[i][1] % range;
        if (is_signed && value >= range / 2) value -= range;
        const uint64_t expected = float_bits_of(value, to, mode);
        if (rows[i][0] != expected)
            fail_msg("%s of 0x%jx gave 0x%jx, not 0x%jx", text, rows[i][1], rows[i][0], expected);
    }
}

static void check_conversions(void) {
    uint64_t seed = 2;
    for (size_t i = 0; i < ROWS; i++)
        rows[i][1] = awkward_number(&seed) << (i % 2 ? i / 2 % 64 : 0);
    for (const char *mode = "nzmp"; *mode; mode++)
        for (int to = 32; to <= 64; to *= 2)
            for (int from = 16; from <= 64; from *= 2) {
                check_conversion(*mode, to, false, from);
                check_conversion(*mode, to, true, from);
            }
}

TEST(integers_become_floats_exactly_in_every_rounding_mode) {
    for_each_vector_width(check_conversions);
}

TEST(the_callers_rounding_mode_is_neither_used_nor_changed) {
    fesetround(FE_UPWARD);
    run((trial){.body = "add.rz.f32 %r1, 1.0, 1.0; add.f32 %r0, 0f3F800000, 0f30800000;"});
    const int after = fegetround();
    fesetround(FE_TONEAREST);
    assert_int_equal(after, FE_UPWARD);
    expect_results(64, 0x3f800000);
}

TEST(host_math_runs_for_just_the_threads_that_call_it) {
    run((trial){.declarations = ".extern .func (.param .b32 r) __hr_expf(.param .b32 x);",
                .body = "cvt.rn.f32.u32 %r0, %t; setp.lt.u32 %p0, %t, 5; @%p0 bra done;"
                        "{ .param .b32 x, r; st.param.b32 [x], %r0; call (r), __hr_expf, (x);"
                        "ld.param.b32 %r0, [r]; } done:",
                .threads = 70});
    for (int i = 0; i < 70; i++)
        assert_true(fabs(as_float(results[i]) - (i < 5 ? i : exp(i))) <= 2e-7 * exp(i));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_vector_width_matches_the_references),
        cmocka_unit_test(integers_become_floats_exactly_in_every_rounding_mode),
        cmocka_unit_test(the_callers_rounding_mode_is_neither_used_nor_changed),
        cmocka_unit_test(host_math_runs_for_just_the_threads_that_call_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
