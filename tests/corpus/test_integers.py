"""Integer and SIMD intrinsics, against Python's integers and NumPy's small ones."""

import operator

import numpy as np
import pytest


def signed(value, bits):
    return (value + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def mirrored(value, bits):
    return int(f"{value:0{bits}b}"[::-1], 2)


def quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def operands(rng, bits):
    """Three rows of every magnitude, which begin with each pair of the extreme values."""
    dtype, top = f"uint{bits}", 2 ** (bits - 1)
    rows = rng.integers(0, 2**bits, (3, 128), dtype)
    rows[:, 64:] >>= rng.integers(0, bits, (3, 64), dtype)
    rows[:2, :25] = np.reshape(
        np.meshgrid(*[np.array([0, 1, top - 1, top, 2 * top - 1], dtype)] * 2), (2, -1)
    )
    return rows


WORDS = {
    "__popc(x)": lambda x, y, z: x.bit_count(),
    "__clz(x)": lambda x, y, z: 32 - x.bit_length(),
    "__ffs(x)": lambda x, y, z: (x & -x).bit_length(),
    "__brev(x)": lambda x, y, z: mirrored(x, 32),
    "__fns(x, 0, 3)": lambda x, y, z: [*(i for i in range(32) if x >> i & 1), -1, -1, -1][2],
    "__byte_perm(x, y, z & 0x7777)": lambda x, y, z: sum(
        ((y << 32 | x) >> 8 * (z >> 4 * i & 7) & 255) << 8 * i for i in range(4)
    ),
    "__funnelshift_l(x, y, z)": lambda x, y, z: (y << 32 | x) << z % 32 >> 32,
    "__funnelshift_r(x, y, z)": lambda x, y, z: (y << 32 | x) >> z % 32,
    "__funnelshift_lc(x, y, z % 64)": lambda x, y, z: (y << 32 | x) << min(z % 64, 32) >> 32,
    "__funnelshift_rc(x, y, z % 64)": lambda x, y, z: (y << 32 | x) >> min(z % 64, 32),
    "__mul24(x, y)": lambda x, y, z: signed(x, 24) * signed(y, 24),
    "__umul24(x, y)": lambda x, y, z: (x % 2**24) * (y % 2**24),
    "__mulhi(x, y)": lambda x, y, z: signed(x, 32) * signed(y, 32) >> 32,
    "__umulhi(x, y)": lambda x, y, z: x * y >> 32,
    "__hadd(int(x), int(y))": lambda x, y, z: signed(x, 32) + signed(y, 32) >> 1,
    "__rhadd(x, y)": lambda x, y, z: signed(x, 32) + signed(y, 32) + 1 >> 1,
    "__uhadd(x, y)": lambda x, y, z: x + y >> 1,
    "__urhadd(x, y)": lambda x, y, z: x + y + 1 >> 1,
    "__sad(x, y, z)": lambda x, y, z: abs(signed(x, 32) - signed(y, 32)) + z,
    "__usad(x, y, z)": lambda x, y, z: abs(x - y) + z,
    "__dp4a(x, y, z)": lambda x, y, z: (
        z + sum((x >> i & 255) * (y >> i & 255) for i in (0, 8, 16, 24))
    ),
    "__dp2a_hi(int(x), int(y), int(z))": lambda x, y, z: (
        z + signed(x, 16) * signed(y >> 16, 8) + signed(x >> 16, 16) * signed(y >> 24, 8)
    ),
    "min(int(x), y)": lambda x, y, z: min(x, y),
    "int(x | 1) / int(y | 1)": lambda x, y, z: quotient(signed(x | 1, 32), signed(y | 1, 32)),
    "x % (y | 1)": lambda x, y, z: x % (y | 1),
    "int(x) >> 28 & 255": lambda x, y, z: signed(x, 32) >> 28 & 255,
    "int(x) >> z % 32": lambda x, y, z: signed(x, 32) >> z % 32,
    "__vimax3_s32_relu(x, y, z)": lambda x, y, z: max(0, *(signed(v, 32) for v in (x, y, z))),
    "__viaddmin_u32(x, y, z)": lambda x, y, z: min((x + y) % 2**32, z),
}

LONG_WORDS = {
    "__popcll(x)": lambda x, y, z: x.bit_count(),
    "__clzll(x)": lambda x, y, z: 64 - x.bit_length(),
    "__ffsll(x)": lambda x, y, z: (x & -x).bit_length(),
    "__brevll(x)": lambda x, y, z: mirrored(x, 64),
    "__mul64hi(x, y)": lambda x, y, z: signed(x, 64) * signed(y, 64) >> 64,
    "__umul64hi(x, y)": lambda x, y, z: x * y >> 64,
    "llabs(x | 1)": lambda x, y, z: abs(signed(x | 1, 64)),
    "llmin(x, y)": lambda x, y, z: min(signed(x, 64), signed(y, 64)),
    "(long long)(x | 1) / (long long)(y | 1)": lambda x, y, z: quotient(
        signed(x | 1, 64), signed(y | 1, 64)
    ),
    "(long long)x >> 52 & 0xffff": lambda x, y, z: signed(x, 64) >> 52 & 0xFFFF,
    "x >> z % 64 | x << -z % 64": lambda x, y, z: x >> z % 64 | x << -z % 64,
    "x % 1000003": lambda x, y, z: x % 1000003,
    "x << z % 64 | x >> -z % 64": lambda x, y, z: x << z % 64 | x >> -z % 64,
    "__double_as_longlong(__hiloint2double(x & 0x3fffffff, y))": lambda x, y, z: (
        x % 2**30 << 32 | y % 2**32
    ),
}


@pytest.mark.parametrize(("bits", "table"), [(32, WORDS), (64, LONG_WORDS)], ids=["32", "64"])
def test_integer_intrinsics_are_exact(check, rng, bits, table):
    x, y, z = rows = operands(rng, bits)
    expected = {call: [f(*at) % 2**bits for at in rows.T.tolist()] for call, f in table.items()}
    check(expected, x.dtype, x=x, y=y, z=z)


@pytest.mark.parametrize("count", [2, 4])
def test_simd_intrinsics_work_lane_by_lane(check, rng, count):
    x, y, _ = operands(rng, 32)
    expected = {}

    def add(name, lanes, arguments="x, y"):
        expected[f"__v{name}{count}({arguments})"] = lanes.astype(f"u{4 // count}").view(np.uint32)

    for sign, lane in [("u", f"u{4 // count}"), ("s", f"i{4 // count}")]:
        a, b, limits = x.view(lane).astype(int), y.view(lane).astype(int), np.iinfo(lane)
        add(f"add{sign}s", np.clip(a + b, limits.min, limits.max))
        add(f"sub{sign}s", np.clip(a - b, limits.min, limits.max))
        add(f"absdiff{sign}", abs(a - b))
        add(f"avg{sign}", np.sign(a + b) * ((abs(a + b) + 1) // 2))
        add(f"min{sign}", np.minimum(a, b))
        add(f"max{sign}", np.maximum(a, b))
        expected[f"__vsad{sign}{count}(x, y)"] = abs(a - b).reshape(-1, count).sum(1)
        for test in ["lt", "le", "gt", "ge"]:
            add(f"cmp{test}{sign}", -1 * getattr(operator, test)(a, b))
            add(f"set{test}{sign}", getattr(operator, test)(a, b))
        if sign == "u":
            add("add", a + b)
            add("sub", a - b)
            add("haddu", (a + b) // 2)
            add("cmpeq", -1 * (a == b))
            add("setne", a != b)
        else:
            add("neg", -a, "x")
            add("abs", abs(a), "x")
            add("negss", np.minimum(-a, limits.max), "x")
            add("absss", np.minimum(abs(a), limits.max), "x")
    check(expected, np.uint32, x=x, y=y)
