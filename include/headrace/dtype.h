/* Element types. Codes and layout are DLPack's, so a DLDataType converts field by field. */
#ifndef HEADRACE_DTYPE_H
#define HEADRACE_DTYPE_H

#include <headrace/status.h>

HR_BEGIN_DECLS

typedef enum hr_dtype_code {
    HR_INT = 0,
    HR_UINT = 1,
    HR_FLOAT = 2,
    HR_OPAQUE = 3, /* records and other bytes with no meaning to Headrace */
    HR_BFLOAT = 4,
    HR_COMPLEX = 5, /* `bits` counts both parts */
    HR_BOOL = 6,
    HR_FLOAT8_E3M4 = 7,
    HR_FLOAT8_E4M3 = 8,
    HR_FLOAT8_E4M3B11FNUZ = 9,
    HR_FLOAT8_E4M3FN = 10,
    HR_FLOAT8_E4M3FNUZ = 11,
    HR_FLOAT8_E5M2 = 12,
    HR_FLOAT8_E5M2FNUZ = 13,
    HR_FLOAT8_E8M0FNU = 14,
    HR_FLOAT6_E2M3FN = 15,
    HR_FLOAT6_E3M2FN = 16,
    HR_FLOAT4_E2M1FN = 17,
    HR_BCOMPLEX = 18
} hr_dtype_code;

/* An element is `lanes` values of `bits` bits each. A record of n bytes is {HR_OPAQUE, 8, n}.
 * All zeros means "no type". */
typedef struct hr_dtype {
    uint8_t code; /* an hr_dtype_code */
    uint8_t bits;
    uint16_t lanes;
} hr_dtype;

/* HR_DTYPE(HR_FLOAT, 32) is float. */
#define HR_DTYPE(code, bits) hr_dtype_make(code, bits, 1)

static inline hr_dtype hr_dtype_make(hr_dtype_code code, unsigned bits, unsigned lanes) {
    hr_dtype dtype = {(uint8_t)code, (uint8_t)bits, (uint16_t)lanes};
    return dtype;
}

typedef struct hr_dtype_label {
    char text[32];
} hr_dtype_label;

/* The name that NumPy and ml_dtypes use, such as "float32" or "bfloat16"; "float32x4" with lanes,
 * and "void96" for a record of 12 bytes. */
HR_API hr_dtype_label hr_dtype_name(hr_dtype dtype);

/* The dtype that NumPy, ml_dtypes or PyTorch calls `name`, such as "bfloat16"; or
 * HR_ERROR_NOT_FOUND. */
HR_API hr_status hr_dtype_parse(const char *name, hr_dtype *dtype);

HR_END_DECLS

#endif
