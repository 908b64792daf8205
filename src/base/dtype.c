#include "base/dtype.h"

#include <stdio.h>
#include <string.h>

#include "base/status.h"

static const struct {
    const char *name;
    uint8_t fixed_bits; /* 0 where the width varies, and is part of the name */
    uint8_t widths;     /* the sum of those that have a name */
} codes[] = {
    [HR_INT] = {"int", 0, 255},
    [HR_UINT] = {"uint", 0, 255},
    [HR_FLOAT] = {"float", 0, 16 + 32 + 64},
    [HR_OPAQUE] = {"void", 0, 0},
    [HR_BFLOAT] = {"bfloat", 0, 16},
    [HR_COMPLEX] = {"complex", 0, 32 + 64 + 128},
    [HR_BOOL] = {"bool", 8, 0},
    [HR_FLOAT8_E3M4] = {"float8_e3m4", 8, 0},
    [HR_FLOAT8_E4M3] = {"float8_e4m3", 8, 0},
    [HR_FLOAT8_E4M3B11FNUZ] = {"float8_e4m3b11fnuz", 8, 0},
    [HR_FLOAT8_E4M3FN] = {"float8_e4m3fn", 8, 0},
    [HR_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 8, 0},
    [HR_FLOAT8_E5M2] = {"float8_e5m2", 8, 0},
    [HR_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 8, 0},
    [HR_FLOAT8_E8M0FNU] = {"float8_e8m0fnu", 8, 0},
    [HR_FLOAT6_E2M3FN] = {"float6_e2m3fn", 6, 0},
    [HR_FLOAT6_E3M2FN] = {"float6_e3m2fn", 6, 0},
    [HR_FLOAT4_E2M1FN] = {"float4_e2m1fn", 4, 0},
    [HR_BCOMPLEX] = {"bcomplex", 0, 32},
};

hr_dtype_label hr_dtype_name(hr_dtype dtype) {
    hr_dtype_label label;
    const size_t room = sizeof label.text;
    int length;
    if (dtype.code >= HRI_COUNT(codes)) {
        length = snprintf(label.text, room, "code%u_%u", dtype.code, dtype.bits);
    } else if (dtype.code == HR_OPAQUE) {
        snprintf(label.text, room, "void%u", (unsigned)dtype.bits * dtype.lanes);
        return label;
    } else if (codes[dtype.code].fixed_bits == dtype.bits) {
        length = snprintf(label.text, room, "%s", codes[dtype.code].name);
    } else {
        length = snprintf(label.text, room, "%s%u", codes[dtype.code].name, dtype.bits);
    }
    if (dtype.lanes != 1) snprintf(label.text + length, room - (size_t)length, "x%u", dtype.lanes);
    return label;
}

hr_status hr_dtype_parse(const char *name, hr_dtype *dtype) {
    HRI_REQUIRE(name);
    HRI_REQUIRE(dtype);
    for (size_t code = 0; code < HRI_COUNT(codes); code++) {
        const size_t length = strlen(codes[code].name);
        if (strncmp(name, codes[code].name, length) != 0) continue;
        const char *rest = name + length;
        *dtype = HR_DTYPE(code, codes[code].fixed_bits);
        if (code > HR_BOOL && dtype->bits && !strcmp(rest, "_x2")) dtype->lanes = 2;
        if (dtype->bits && (!*rest || dtype->lanes == 2)) return HR_OK;
        /* The widths are powers of two, so each is a bit of their sum. */
        for (unsigned bits = 1; bits <= 128; bits *= 2) {
            dtype->bits = (uint8_t)bits;
            if (codes[code].widths & bits && !strcmp(name, hr_dtype_name(*dtype).text))
                return HR_OK;
        }
    }
    return hri_fail(HR_ERROR_NOT_FOUND, "no dtype is called \"%s\"", name);
}

hr_status hri_dtype_check_rare(hr_dtype dtype) {
    if (dtype.code < HRI_COUNT(codes) && dtype.bits && dtype.lanes) {
        const uint8_t fixed = codes[dtype.code].fixed_bits;
        if (!fixed || fixed == dtype.bits || (dtype.code == HR_BOOL && dtype.bits == 1))
            return HR_OK;
    }
    return hri_fail(HR_ERROR_INVALID, "no dtype has code %u, %u bits and %u lanes", dtype.code,
                    dtype.bits, dtype.lanes);
}
