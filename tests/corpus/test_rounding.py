"""Every rounding mode of every floating-point type, against exact fractions."""

import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest
from ml_dtypes import bfloat16

TO_INTEGER = {"rn": round, "rz": math.trunc, "rd": math.floor, "ru": math.ceil}
NARROW = pytest.mark.parametrize(
    ("dtype", "word", "header"),
    [(np.float16, "half", "cuda_fp16.h"), (bfloat16, "bfloat16", "cuda_bf16.h")],
    ids=["half", "bfloat16"],
)


def exact(array):
    return [Fraction(x) for x in array.astype(np.float64).tolist()]


def rounded(values, dtype, mode="rn"):
    """Fractions or integers, none past the largest of the type, each rounded once."""
    limits, results = ml_dtypes.finfo(dtype), []
    for value in map(Fraction, values):
        exponent = value.numerator.bit_length() - value.denominator.bit_length()
        exponent -= abs(value) < Fraction(2) ** exponent
        unit = Fraction(2) ** (max(exponent, limits.minexp) - limits.nmant)
        results.append(math.copysign(TO_INTEGER[mode](value / unit) * unit, value))
    return results


def root(value):
    """So near the square root that it rounds in the same way."""
    return Fraction(math.isqrt(int(value * 4**200)), 2**200)


def scattered(rng, shape, low, high):
    return rng.choice([-1, 1], shape) * 2 ** rng.uniform(low, high, shape)


@pytest.mark.parametrize(
    ("dtype", "f", "fma"), [(np.float32, "f", "fmaf"), (np.float64, "d", "fma")]
)
def test_arithmetic_rounds_in_each_mode(check, rng, dtype, f, fma):
    x, y, z = scattered(rng, (3, 64), -20, 20).astype(dtype)
    operations = {
        f"__{f}add_MODE(x, y)": lambda a, b, _: a + b,
        f"__{f}sub_MODE(x, y)": lambda a, b, _: a - b,
        f"__{f}mul_MODE(x, y)": lambda a, b, _: a * b,
        f"__{f}div_MODE(x, y)": lambda a, b, _: a / b,
        f"__{f}rcp_MODE(x)": lambda a, *_: 1 / a,
        f"__{f}sqrt_MODE(fabs(x))": lambda a, *_: root(abs(a)),
        f"__{fma}_MODE(x, y, z)": lambda a, b, c: a * b + c,
    }
    expected = {
        call.replace("MODE", mode): rounded(map(operation, *map(exact, (x, y, z))), dtype, mode)
        for call, operation in operations.items()
        for mode in TO_INTEGER
    }
    check(expected, dtype, x=x, y=y, z=z)


def test_conversions_to_floats_round_in_each_mode(check, rng):
    x, n = scattered(rng, 64, -140, 100), rng.integers(-(2**63), 2**63, 64)
    sources = {
        "double2float_MODE(x)": exact(x),
        "int2float_MODE(n >> 32)": (n >> 32).tolist(),
        "uint2float_MODE(n)": n.astype(np.uint32).tolist(),
        "ll2float_MODE(n)": n.tolist(),
        "ull2float_MODE(n)": n.view(np.uint64).tolist(),
        "ll2double_MODE(n)": n.tolist(),
        "ull2double_MODE(n)": n.view(np.uint64).tolist(),
    }
    expected = {
        "__" + call.replace("MODE", mode): rounded(
            values, np.float32 if "2float" in call else np.float64, mode
        )
        for call, values in sources.items()
        for mode in TO_INTEGER
    }
    check(expected, np.float64, x=x, n=n)


def saturated(values, mode, integer):
    limits = np.iinfo(integer)
    clamped = [max(limits.min, min(TO_INTEGER[mode](value), limits.max)) for value in values]
    return [value % 2**64 for value in clamped]


INTEGERS = {"int": np.int32, "uint": np.uint32, "ll": np.int64, "ull": np.uint64}


@pytest.mark.parametrize(("dtype", "word"), [(np.float32, "float"), (np.float64, "double")])
def test_conversions_to_integers_round_and_saturate(check, rng, dtype, word):
    x = np.append(scattered(rng, 100, -3, 70), np.arange(-3, 3, 0.5)).astype(dtype)
    expected = {
        f"__{word}2{name}_{mode}(x)": saturated(exact(x), mode, integer)
        for name, integer in INTEGERS.items()
        for mode in TO_INTEGER
    }
    check(expected, np.uint64, x=x)


@NARROW
def test_conversions_to_narrow_floats_round_once(check, rng, dtype, word, header):
    tie = 1 + 2.0 ** -(ml_dtypes.finfo(dtype).nmant + 1)
    x = np.append(scattered(rng, 60, -27, 15), [tie, -tie, tie + 2**-40, tie - 2**-40])
    n = rng.integers(-60000, 60000, 64)
    if dtype is bfloat16:
        n = np.append(n[1:] << 40, 2**62 + 2**54 + 1)
    expected = {f"__double2{word}(x)": rounded(exact(x), dtype)}
    for mode in TO_INTEGER:
        expected[f"__float2{word}_{mode}(x)"] = rounded(exact(x.astype(np.float32)), dtype, mode)
        expected[f"__ll2{word}_{mode}(n)"] = rounded(n.tolist(), dtype, mode)
        expected[f"__int2{word}_{mode}(n >> 32)"] = rounded((n >> 32).tolist(), dtype, mode)
        expected[f"__short2{word}_{mode}(n)"] = rounded(n.astype(np.int16).tolist(), dtype, mode)
    check(expected, dtype, header, x=x, n=n)


@NARROW
def test_narrow_floats_convert_to_integers(check, rng, dtype, word, header):
    x = np.append(scattered(rng, 100, -3, 15.9), np.arange(-3, 3, 0.5)).astype(dtype)
    expected = {
        f"__{word}2{name}_{mode}(x)": saturated(exact(x), mode, integer)
        for name, integer in {**INTEGERS, "short": np.int16, "ushort": np.uint16}.items()
        for mode in TO_INTEGER
    }
    check(expected, np.uint64, header, x=x)


@NARROW
def test_narrow_arithmetic_is_correctly_rounded(check, rng, dtype, word, header):
    x, y, z = scattered(rng, (3, 128), -8, 7).astype(dtype)
    a, b, c = map(exact, (x, y, z))
    fused = [p * q + r for p, q, r in zip(a, b, c, strict=True)]
    pairs = f"__halves2{word}2(x, y), __halves2{word}2(y, z)"
    values = {
        "x + y": map(operator.add, a, b),
        "x - y": map(operator.sub, a, b),
        "x * y": map(operator.mul, a, b),
        "-x": map(operator.neg, a),
        "++x": (p + 1 for p in a),
        "__habs(x)": map(abs, a),
        "__hfma(x, y, z)": fused,
        "__hfma_relu(x, y, z)": (max(value, 0) for value in fused),
        "__hadd_sat(__habs(x), __habs(y))": (
            min(abs(p) + abs(q), 1) for p, q in zip(a, b, strict=True)
        ),
        "__hmax(x, y)": map(max, a, b),
        "x < y ? x : y": map(min, a, b),
        "hfloor(x)": map(math.floor, a),
        f"__low2{word}(__hmul2({pairs}))": map(operator.mul, a, b),
        f"__high2{word}(__hsub2({pairs}))": map(operator.sub, b, c),
        f"__lowhigh2highlow(__hgt2({pairs})).x": map(operator.gt, b, c),
    }
    check({call: rounded(v, dtype) for call, v in values.items()}, dtype, header, x=x, y=y, z=z)


@NARROW
def test_narrow_functions_are_close(evaluate, dtype, word, header):
    x = np.linspace(0.25, 3, 64).astype(dtype)
    wide = x.astype(np.float64)
    names = ["sqrt", "sin", "cos", "exp", "exp2", "log", "log2", "log10"]
    expected = {f"h{name}(x)": getattr(np, name)(wide) for name in names}
    expected |= {"hrcp(x)": 1 / wide, "hrsqrt(x)": wide**-0.5, f"__float2{word}(3) / x": 3 / wide}
    tolerance = 2 * float(ml_dtypes.finfo(dtype).eps)
    for call, values in evaluate(expected, dtype, header, x=x).items():
        assert values.astype(np.float64) == pytest.approx(expected[call], tolerance, 1e-4), call


@NARROW
def test_narrow_comparisons_tell_ordered_from_unordered(check, dtype, word, header):
    x, y = np.reshape(np.meshgrid(*[[-np.inf, -0.0, 0, 2, np.nan]] * 2), (2, -1))
    unordered = np.isnan(x) | np.isnan(y)
    expected = {"x != y": x != y, "__hisnan(x)": np.isnan(x), "__hisinf(x)": -1 * np.isinf(x)}
    for name in ["eq", "ne", "lt", "le", "gt", "ge"]:
        expected[f"__h{name}(x, y)"] = getattr(operator, name)(x, y) & ~unordered
        expected[f"__h{name}u(x, y)"] = getattr(operator, name)(x, y) | unordered
    check(expected, np.int32, header, x=x.astype(dtype), y=y.astype(dtype))


def test_eight_bit_floats_round_and_saturate(check, rng):
    x = np.append(scattered(rng, 250, -19, 18), [17, 19, 464, np.nan]).astype(np.float32)
    expected = {}
    for name, dtype in {"e4m3": ml_dtypes.float8_e4m3fn, "e5m2": ml_dtypes.float8_e5m2}.items():
        largest = float(ml_dtypes.finfo(dtype).max)
        nearest = np.clip(x, -largest, largest).astype(dtype).astype(np.float32)
        expected[f"float(__nv_fp8_{name}(x))"] = nearest
        expected[f"float4(__nv_fp8x4_{name}(make_float4(0, 1, x, 2))).z"] = nearest
    check(expected, np.float32, "cuda_fp8.h", x=x)
