#include "base/half.h"

#include <string.h>

/* Rounds to a 16-bit IEEE format that has `fraction_bits` bits after the point. */
static uint16_t narrow(double value, int fraction_bits) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t sign = (bits >> 48) & 0x8000;
    const int largest_exponent = (1 << (15 - fraction_bits)) - 1;
    const uint64_t infinity = (uint64_t)largest_exponent << fraction_bits;
    const uint64_t fraction = bits & ((UINT64_C(1) << 52) - 1);
    const int stored_exponent = (int)((bits >> 52) & 0x7ff);
    int dropped = 52 - fraction_bits;

    if (stored_exponent == 0x7ff) {
        uint64_t payload = fraction >> dropped;
        if (fraction && !payload) payload = UINT64_C(1) << (fraction_bits - 1);
        return (uint16_t)(sign | infinity | payload);
    }
    int exponent = stored_exponent - 1023 + largest_exponent / 2;
    if (exponent < 1) {
        dropped += 1 - exponent;
        exponent = 1;
    }
    if (dropped > 53) return (uint16_t)sign;
    const uint64_t significand = fraction | UINT64_C(1) << 52;
    const uint64_t below_half = (UINT64_C(1) << (dropped - 1)) - 1;
    const uint64_t rounded = (significand + below_half + ((significand >> dropped) & 1)) >> dropped;
    /* The leading bit, and any carry out of it, adds to the exponent. */
    const uint64_t magnitude = ((uint64_t)(exponent - 1) << fraction_bits) + rounded;
    return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

static float float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

uint16_t hri_half_from_double(double value) {
    return narrow(value, 10);
}

uint16_t hri_bfloat_from_double(double value) {
    return narrow(value, 7);
}

float hri_half_to_float(uint16_t bits) {
    const uint32_t sign = (uint32_t)(bits & 0x8000) << 16;
    const uint32_t exponent = (bits >> 10) & 0x1f, fraction = bits & 0x3ff;
    if (exponent == 0) return (sign ? -0x1p-24f : 0x1p-24f) * (float)fraction;
    return float_from_bits(sign | (exponent == 0x1f ? 0xff : exponent + 112) << 23 |
                           fraction << 13);
}

float hri_bfloat_to_float(uint16_t bits) {
    return float_from_bits((uint32_t)bits << 16);
}
