/* Scalars: exact where the types agree, and otherwise converted only if the value survives. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/dtype.h"
#include "base/half.h"
#include "core/kernel/pack.h"

__extension__ typedef unsigned __int128 wide;

typedef struct integer {
    wide magnitude;
    bool is_negative;
} integer;

static wide low_bits(unsigned bits) {
    return bits >= 128 ? ~(wide)0 : ((wide)1 << bits) - 1;
}

static bool read_integer(const hr_arg *arg, integer *value) {
    const hr_dtype dtype = arg->dtype;
    if ((!hri_dtype_is_integer(dtype) && dtype.code != HR_BOOL) || dtype.lanes != 1 ||
        !dtype.bits || dtype.bits > 128)
        return false;
    const wide bits = ((wide)arg->as.bits[1] << 64 | arg->as.bits[0]) & low_bits(dtype.bits);
    value->is_negative = dtype.code == HR_INT && bits >> (dtype.bits - 1);
    value->magnitude = value->is_negative ? -bits & low_bits(dtype.bits) : bits;
    return true;
}

static bool read_float(const void *bytes, unsigned code, unsigned bits, double *value) {
    union {
        uint16_t half;
        float single;
        double full;
    } stored;
    if (bits > 64) return false;
    memcpy(&stored, bytes, bits / 8);
    if (code == HR_BFLOAT && bits == 16)
        *value = hri_bfloat_to_float(stored.half);
    else if (code == HR_FLOAT && (bits == 16 || bits == 32 || bits == 64))
        *value = bits == 16   ? hri_half_to_float(stored.half)
                 : bits == 32 ? stored.single
                              : stored.full;
    else
        return false;
    return true;
}

static bool read_real(const hr_arg *arg, double *value) {
    integer whole;
    if (!read_integer(arg, &whole))
        return arg->dtype.lanes == 1 &&
               read_float(arg->as.bits, arg->dtype.code, arg->dtype.bits, value);
    *value = whole.is_negative ? -(double)whole.magnitude : (double)whole.magnitude;
    return true;
}

static hr_status out_of_range(integer value, const char *range) {
    if (value.magnitude >> 64)
        return hri_fail(HR_ERROR_RANGE, "got %s%g, which is %s", value.is_negative ? "-" : "",
                        (double)value.magnitude, range);
    return hri_fail(HR_ERROR_RANGE, "got %s%" PRIu64 ", which is %s", value.is_negative ? "-" : "",
                    (uint64_t)value.magnitude, range);
}

static hr_status pack_integer(hr_dtype dtype, const hr_arg *arg, void *target) {
    integer value;
    double real;
    /* An untyped integer of more than 128 bits can only come as a double. */
    if (arg->kind == HR_ARG_NUMBER && arg->dtype.code == HR_FLOAT && read_real(arg, &real) &&
        isfinite(real) && fabs(real) >= 0x1p127)
        return hri_fail(HR_ERROR_RANGE, "got %g, which is out of its range", real);
    if (!read_integer(arg, &value)) return hri_mismatch(arg, "; only an integer will do");
    const bool is_signed = dtype.code == HR_INT;
    const wide largest = dtype.code == HR_BOOL ? 1 : low_bits(dtype.bits - is_signed);
    if (value.is_negative ? !is_signed || value.magnitude - 1 > largest
                          : value.magnitude > largest) {
        char range[80] = "out of its range";
        if (dtype.bits <= 64)
            snprintf(range, sizeof range, "outside %s%" PRIu64 " to %" PRIu64, is_signed ? "-" : "",
                     is_signed ? (uint64_t)largest + 1 : 0, (uint64_t)largest);
        return out_of_range(value, range);
    }
    const wide bits = value.is_negative ? -value.magnitude : value.magnitude;
    memcpy(target, &bits, dtype.bits / 8u);
    return HR_OK;
}

static hr_status pack_float(unsigned code, unsigned bits, double value, void *target) {
    double kept = value;
    if (bits == 64) {
        memcpy(target, &value, sizeof value);
    } else if (bits == 32) {
        const float single = (float)value;
        memcpy(target, &single, sizeof single);
        kept = single;
    } else {
        const uint16_t half =
            code == HR_BFLOAT ? hri_bfloat_from_double(value) : hri_half_from_double(value);
        memcpy(target, &half, sizeof half);
        kept = code == HR_BFLOAT ? hri_bfloat_to_float(half) : hri_half_to_float(half);
    }
    if (HRI_LIKELY(!isinf(kept) || isinf(value))) return HR_OK;
    return hri_fail(HR_ERROR_RANGE, "got %g, which is too large, and would become infinity", value);
}

static hr_status pack_complex(hr_dtype dtype, const hr_arg *arg, char *target) {
    double parts[2] = {0, 0};
    const unsigned given = arg->dtype.bits / 2u, wanted = dtype.bits / 2u;
    const bool is_read =
        arg->dtype.code == HR_COMPLEX
            ? read_float(arg->as.bits, HR_FLOAT, given, &parts[0]) &&
                  read_float((const char *)arg->as.bits + given / 8, HR_FLOAT, given, &parts[1])
            : read_real(arg, &parts[0]);
    if (!is_read) return hri_mismatch(arg, "");
    const unsigned code = dtype.code == HR_BCOMPLEX ? HR_BFLOAT : HR_FLOAT;
    HRI_TRY(pack_float(code, wanted, parts[0], target));
    return pack_float(code, wanted, parts[1], target + wanted / 8);
}

hr_status hri_pack_scalar(const hri_parameter *parameter, const hr_arg *arg, void *target) {
    const hr_dtype dtype = parameter->dtype;
    double real;
    if (hri_dtype_equal(arg->dtype, dtype) && dtype.code != HR_BOOL) {
        memcpy(target, arg->as.bits, parameter->size);
        return HR_OK;
    }
    if (hri_dtype_is_integer(dtype) || dtype.code == HR_BOOL)
        return pack_integer(dtype, arg, target);
    if (dtype.code == HR_COMPLEX || dtype.code == HR_BCOMPLEX)
        return pack_complex(dtype, arg, target);
    if (dtype.code != HR_FLOAT && dtype.code != HR_BFLOAT)
        return hri_mismatch(arg, "; only a scalar of that very type will do");
    if (dtype.bits > 64 || !read_real(arg, &real)) return hri_mismatch(arg, "");
    return pack_float(dtype.code, dtype.bits, real, target);
}

hr_status hri_scalar_address(const hr_arg *arg, uint64_t *address) {
    integer value;
    if (arg->dtype.code == HR_BOOL || !read_integer(arg, &value))
        return hri_mismatch(arg, "; pass an array, a buffer or an integer address");
    if (value.is_negative || value.magnitude >> 64) return out_of_range(value, "no address");
    *address = (uint64_t)value.magnitude;
    return HR_OK;
}

static const char *article(const char *word) {
    return word[0] == 'i' ? "an" : "a";
}

static void set_scalar_mismatch(const hr_arg *arg, const char *advice) {
    const hr_dtype_label type = hr_dtype_name(arg->dtype);
    const char *sort = arg->kind == HR_ARG_SCALAR         ? type.text
                       : hri_dtype_is_integer(arg->dtype) ? "integer"
                       : arg->dtype.code == HR_FLOAT      ? "float"
                       : arg->dtype.code == HR_BOOL       ? "bool"
                                                          : "complex number";
    double value;
    if (read_real(arg, &value))
        hri_set_error(0, "got the %s %.15g%s", sort, value, advice);
    else
        hri_set_error(0, "got %s %s%s", article(sort), sort, advice);
}

void hri_set_mismatch(const hr_arg *arg, const char *advice) {
    const hr_dtype_label type =
        hr_dtype_name(arg->kind == HR_ARG_TENSOR ? arg->as.tensor->dtype : arg->dtype);
    switch (arg->kind) {
    case HR_ARG_SCALAR:
    case HR_ARG_NUMBER: set_scalar_mismatch(arg, advice); break;
    case HR_ARG_POINTER:
    case HR_ARG_CONST_POINTER:
        if (arg->dtype.bits)
            hri_set_error(0, "got a pointer to %s%s", type.text, advice);
        else
            hri_set_error(0, "got a %spointer%s", arg->as.pointer ? "" : "null ", advice);
        break;
    case HR_ARG_BUFFER: hri_set_error(0, "got a buffer%s", advice); break;
    case HR_ARG_TENSOR:
        hri_set_error(0, "got %s %s array%s", article(type.text), type.text, advice);
        break;
    case HR_ARG_TENSOR_MAP:
        hri_set_error(0,
                      "got a tensor map, which only a `const __grid_constant__ CUtensorMap` takes");
        break;
    case HR_ARG_LIST: hri_set_error(0, "got a tuple or a list of numbers%s", advice); break;
    case HR_ARG_BYTES:
        hri_set_error(0, "got a struct of %zu bytes%s", arg->as.bytes.size, advice);
        break;
    default: hri_set_error(0, "got an hr_arg of unknown kind %d", (int)arg->kind);
    }
}

hr_status hri_blame_argument(hr_status status, const char *kernel, const hri_parameter *parameter,
                             size_t index) {
    if (parameter->name)
        return hri_fail(status, "%s argument %zu, `%s`, is %s, %s", kernel, index + 1,
                        parameter->name, parameter->type_name, hr_error_message());
    return hri_fail(status, "%s argument %zu is %s, %s", kernel, index + 1, parameter->type_name,
                    hr_error_message());
}
