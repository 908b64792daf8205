"""The math library, against mpmath, within the errors that CUDA's programming guide states."""

import math

import mpmath as mp
import numpy as np
import pytest

TYPES = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def length(*parts):
    return mp.sqrt(sum(part**2 for part in parts))


# A call, its reference, the range of its arguments, and its error in ulps for float and double.
FUNCTIONS = [
    ("sin(x)", mp.sin, -1e4, 1e4, 2, 2),
    ("cos(x)", mp.cos, -1e4, 1e4, 2, 2),
    ("tan(x)", mp.tan, -100, 100, 4, 2),
    ("sinpi(x)", mp.sinpi, -100, 100, 1, 2),
    ("cospi(x)", mp.cospi, -100, 100, 1, 2),
    ("asin(x)", mp.asin, -1, 1, 2, 2),
    ("acos(x)", mp.acos, -1, 1, 2, 2),
    ("atan(x)", mp.atan, -50, 50, 2, 2),
    ("atan2(x, y)", mp.atan2, -50, 50, 3, 2),
    ("sinh(x)", mp.sinh, -80, 80, 3, 2),
    ("cosh(x)", mp.cosh, -80, 80, 2, 1),
    ("tanh(x)", mp.tanh, -10, 10, 2, 1),
    ("asinh(x)", mp.asinh, -1e3, 1e3, 3, 3),
    ("acosh(x)", mp.acosh, 1, 1e3, 4, 3),
    ("atanh(x)", mp.atanh, -1, 1, 3, 2),
    ("exp(x)", mp.exp, -80, 80, 2, 1),
    ("exp2(x)", lambda x: 2**x, -120, 120, 2, 1),
    ("exp10(x)", lambda x: 10**x, -35, 35, 2, 1),
    ("expm1(x)", mp.expm1, -10, 10, 1, 1),
    ("log(x)", mp.log, 0, 100, 1, 1),
    ("log2(x)", lambda x: mp.log(x, 2), 0, 100, 1, 1),
    ("log10(x)", mp.log10, 0, 100, 2, 1),
    ("log1p(x)", mp.log1p, -1, 10, 1, 1),
    ("pow(x, y)", mp.power, 0.1, 20, 4, 2),
    ("rsqrt(x)", lambda x: 1 / mp.sqrt(x), 0, 1e6, 2, 1),
    ("cbrt(x)", lambda x: mp.sign(x) * mp.cbrt(abs(x)), -1e6, 1e6, 1, 1),
    ("rcbrt(x)", lambda x: mp.sign(x) / mp.cbrt(abs(x)), -1e6, 1e6, 1, 1),
    ("hypot(x, y)", length, -1e30, 1e30, 3, 2),
    ("rhypot(x, y)", lambda x, y: 1 / length(x, y), -1e30, 1e30, 2, 1),
    ("norm3d(x, y, x)", lambda x, y: length(x, y, x), -1e30, 1e30, 3, 2),
    ("rnorm3d(x, y, x)", lambda x, y: 1 / length(x, y, x), -1e30, 1e30, 2, 1),
    ("norm4d(x, y, x, 3)", lambda x, y: length(x, y, x, 3), -10, 10, 3, 2),
    ("rnorm4d(x, y, x, 3)", lambda x, y: 1 / length(x, y, x, 3), -10, 10, 2, 1),
    ("erf(x)", mp.erf, -5, 5, 2, 2),
    ("erfc(x)", mp.erfc, -3, 9, 4, 5),
    ("erfcx(x)", lambda x: mp.exp(x * x) * mp.erfc(x), -5, 40, 4, 4),
    ("erfinv(x)", mp.erfinv, -1, 1, 2, 5),
    ("erfcinv(x)", lambda x: mp.erfinv(1 - x), 0, 2, 4, 6),
    ("normcdf(x)", mp.ncdf, -12, 5, 5, 5),
    ("normcdfinv(x)", lambda x: mp.sqrt(2) * mp.erfinv(2 * x - 1), 0, 1, 5, 8),
    ("lgamma(x)", mp.loggamma, 0, 100, 6, 4),
    ("tgamma(x)", mp.gamma, -10, 30, 5, 10),
    ("j0(x)", mp.j0, -2, 2, 9, 7),
    ("j1(x)", mp.j1, -3, 3, 9, 7),
    ("y0(x)", lambda x: mp.bessely(0, x), 1.2, 3.5, 9, 7),
    ("y1(x)", lambda x: mp.bessely(1, x), 0.1, 2, 9, 7),
    ("cyl_bessel_i0(x)", lambda x: mp.besseli(0, x), -60, 60, 6, 6),
    ("cyl_bessel_i1(x)", lambda x: mp.besseli(1, x), -60, 60, 6, 6),
]


def spelt_for(dtype, call):
    return call.replace("(", "f(", 1) if dtype is np.float32 else call


@TYPES
def test_functions_are_within_their_stated_error(evaluate, rng, dtype):
    low, high = np.array([row[2:4] for row in FUNCTIONS]).T[..., None]
    scales = np.where(np.arange(48) % 2, 1, 10 ** rng.uniform(-4, 0, 48))
    nearest_zero = np.clip(0, low, high)
    spread = rng.uniform(low, high, (2, len(FUNCTIONS), 48)) - nearest_zero
    xs, ys = (nearest_zero + spread * scales).astype(dtype)
    results = evaluate([spelt_for(dtype, row[0]) for row in FUNCTIONS], dtype, x=xs, y=ys)
    excesses = {}
    for row, x, y, values in zip(FUNCTIONS, xs, ys, results.values(), strict=True):
        call, reference, _, _, *bounds = row
        points = zip(*([x.tolist(), y.tolist()] if ", y" in call else [x.tolist()]), strict=True)
        with mp.workprec(90):
            expected = np.array([float(reference(*map(mp.mpf, point))) for point in points], dtype)
        bits = f"i{expected.itemsize}"
        ulps = abs(values.view(bits) - expected.view(bits))
        if ulps.max() > bounds[dtype is np.float64]:
            excesses[call] = f"{ulps.max()} ulps at {x[ulps.argmax()]!r}"
    assert not excesses


@TYPES
def test_bessel_functions_of_higher_order_are_close(evaluate, dtype):
    x = np.linspace(9, 30, 8, dtype=dtype)
    first, second = evaluate([spelt_for(dtype, f"{k}n(3, x)") for k in "jy"], dtype, x=x).values()
    tolerance = 1e-5 if dtype is np.float32 else 1e-11
    assert first == pytest.approx([float(mp.besselj(3, v)) for v in x.tolist()], abs=tolerance)
    assert second == pytest.approx([float(mp.bessely(3, v)) for v in x.tolist()], abs=tolerance)


@TYPES
def test_exact_functions_are_exact(check, rng, dtype):
    edges = [0.5, -0.5, 1.5, 2.5, -2.5, -3, np.nextafter(dtype(0.5), dtype(0)), 2**23 + 1]
    x = np.append(rng.standard_normal(120) * 10 ** rng.uniform(-3, 6, 120), edges).astype(dtype)
    y = rng.permutation(x)
    whole = np.trunc(x)
    away = np.copysign(abs(whole) + (abs(x - whole) >= 0.5), x)
    expected = {
        "x + y": x + y,
        "x * y": x * y,
        "x / y": x / y,
        "sqrt(fabs(x))": np.sqrt(abs(x)),
        "floor(x)": np.floor(x),
        "ceil(x)": np.ceil(x),
        "trunc(x)": whole,
        "rint(x)": np.rint(x),
        "nearbyint(x)": np.rint(x),
        "round(x)": away,
        "llrint(x)": np.rint(x) + 0,
        "lround(x)": away + 0,
        "fmin(x, y)": np.minimum(x, y),
        "max(x, y)": np.maximum(x, y),
        "fdim(x, y)": np.maximum(x - y, 0),
        "copysign(x, y)": np.copysign(x, y),
        "nextafter(x, y)": np.nextafter(x, y),
        "fmod(x, y)": np.fmod(x, y),
        "remainder(x, y)": list(map(math.remainder, x, y)),
        "[=] { int q; remquo(fmod(x, decltype(x)(15)), decltype(x)(2), &q); return q % 8; }()": (
            np.fmod(np.rint(np.fmod(x, 15) / 2), 8) + 0
        ),
        "ldexp(x, -140)": np.ldexp(x, -140),
        "scalbln(x, 9L)": x * 512,
        "logb(x)": np.frexp(x)[1] - 1,
        "ilogb(x)": np.frexp(x)[1] - 1,
        "[=] { int e; return frexp(x, &e); }()": np.frexp(x)[0],
        "[=] { int e; frexp(x, &e); return e; }()": np.frexp(x)[1],
        "[&] { return modf(x, &y); }()": np.modf(x)[0],
        "!!signbit(x)": x < 0,
    }
    check(expected, dtype, x=x, y=y)


@TYPES
def test_functions_have_their_documented_special_values(check, dtype):
    inf, nan = math.inf, math.nan
    expected = {
        "sin(-zero)": -0.0,
        "cos(inf)": nan,
        "sinpi(inf)": nan,
        "fabs(sinpi(3 * one))": 0,
        "cospi(3 * one)": -1,
        "exp(-inf)": 0,
        "log(zero)": -inf,
        "log(-one)": nan,
        "pow(nan, zero)": 1,
        "pow(-one, one / 2)": nan,
        "rsqrt(zero)": inf,
        "rcbrt(-inf)": -0.0,
        "hypot(inf, nan)": inf,
        "erfinv(-one)": -inf,
        "erfinv(2 * one)": nan,
        "erfcinv(zero)": inf,
        "erfcinv(2 * one)": -inf,
        "erfcx(inf)": 0,
        "erfcx(-inf)": inf,
        "normcdf(-inf)": 0,
        "normcdfinv(zero)": -inf,
        "normcdfinv(one)": inf,
        "lgamma(-one)": inf,
        "tgamma(-zero)": -inf,
        "jn(-1, one)": nan,
        "fmax(nan, one)": 1,
        "fmod(one, zero)": nan,
        "ilogb(zero)": -(2**31),
        "ilogb(nan)": -(2**31),
        "isnan(nan) && isinf(inf) && !isfinite(inf) && isfinite(one)": 1,
    }
    inputs = {"zero": 0, "one": 1, "inf": inf, "nan": nan}
    check(expected, dtype, **{name: np.array([value], dtype) for name, value in inputs.items()})


def test_fast_intrinsics_are_close(evaluate):
    x = np.linspace(0.5, 1.2, 64, dtype=np.float32)
    wide = x.astype(np.float64)
    expected = {
        "__sinf(x)": np.sin(wide),
        "__cosf(x)": np.cos(wide),
        "__tanf(x)": np.tan(wide),
        "__expf(x)": np.exp(wide),
        "__exp10f(x)": 10**wide,
        "__logf(x)": np.log(wide),
        "__log2f(x)": np.log2(wide),
        "__log10f(x)": np.log10(wide),
        "__powf(x, x)": wide**wide,
        "__fdividef(3, x)": 3 / wide,
        "__frsqrt_rn(x)": wide**-0.5,
        "__saturatef(3 * x - 2)": np.clip(3 * wide - 2, 0, 1),
    }
    for call, values in evaluate(expected, np.float32, x=x).items():
        assert values == pytest.approx(expected[call], rel=1e-5, abs=1e-6), call
