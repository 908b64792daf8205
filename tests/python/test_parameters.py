"""Parameters' names, and the arguments that pass for vectors and spans."""

import copy

import numpy as np
import pytest

import headrace as hr
from support import HOST_CODE

pytestmark = pytest.mark.usefixtures("device")

AXPY = """__global__ void axpy(float a, const float *__restrict__ x, float y[], int block, int) {
    *y += a * *x + block;
}"""


def result(parameter, value, argument, head=""):
    source = f"{head}\n__global__ void k({parameter}, double *out) {{ *out = {value}; }}"
    out = hr.empty(1, "float64")
    hr.compile(source).get_kernel("k")(argument, out, grid=1, block=1)
    return out.numpy()[0]


def test_a_kernel_describes_its_parameters():
    kernel = copy.deepcopy(hr.compile(AXPY).get_kernel("axpy"))
    assert [(each.name, each.type, each.access) for each in kernel.parameters] == [
        ("a", "float", None),
        ("x", "const float*", "read"),
        ("y", "float*", "write"),
        ("block", "int", None),
        (None, "int", None),
    ]
    assert kernel.parameters[1].dtype == hr.empty(1, "float32").dtype


@pytest.mark.parametrize("host", ["", HOST_CODE], ids=["plain", "host"])
def test_names_are_those_that_the_compiler_saw(host):
    code = hr.compile(
        """#define MAKE(name, first) __global__ void name(int first, int *second) {}
        MAKE(made, mine)
        #define ARGUMENTS int left, int right
        __global__ void hidden(ARGUMENTS) {}
        #if 0
        __global__ void chosen(int b, int a) {}
        #else
        __global__ void chosen(int a, int b) {}
        #endif
        __global__ void declared(int early, int late);
        __global__ void declared(int late, int early) {}
        __global__ void twice(int whole) {}
        __global__ void twice(float real) {}
        __global__ void calls(void (*function)(int inner), float (*rows)[4]) {}"""
        + host
    )
    expected = {
        "made": ["mine", "second"],
        "hidden": ["left", "right"],
        "chosen": ["a", "b"],
        "declared": ["late", "early"],
        "twice(int)": ["whole"],
        "twice(float)": ["real"],
        "calls": ["function", "rows"],
    }
    found = {name: [each.name for each in code.get_kernel(name).parameters] for name in expected}
    assert found == expected


def test_arguments_pass_by_keyword():
    source = (
        "__global__ void k(int a, int b, int *out, int grid) { *out = 100 * a + 10 * b + grid; }"
    )
    named = hr.compile(source.replace("grid", "c")).get_kernel("k")
    out, shape = hr.empty(1, "int32"), {"grid": 1, "block": 1}
    named(1, c=3, out=out, b=2, **shape)
    assert out.numpy()[0] == 123
    hr.compile(source).get_kernel("k")(4, 5, out, 6, **shape)
    assert out.numpy()[0] == 456
    with pytest.raises(TypeError, match=r"\bb\b"):
        named(1, out=out, c=3, **shape)
    with pytest.raises(TypeError, match=r"\ba\b"):
        named(1, 2, out, 3, a=1, **shape)
    with pytest.raises(TypeError, match=r"\bd\b"):
        named(1, 2, out, d=3, **shape)


@pytest.mark.parametrize(
    ("parameter", "value", "argument", "expected"),
    [
        ("float3 v", "v.x + 10 * v.y + 100 * v.z", (1, 2.0, 3), 321),
        ("float3 v", "v.x + 10 * v.y + 100 * v.z", np.float64([1, 2, 3]), 321),
        ("int2 v", "v.x + 10 * v.y", [1, -2], -19),
        ("int2 v", "v.x + 10 * v.y", np.arange(4)[1::2], 31),
        ("uchar4 v", "v.w", (0, 0, 0, 255), 255),
        ("dim3 v", "v.x + 10 * v.y + 100 * v.z", (4, 5, 6), 654),
        ("dim3 v", "v.x + 10 * v.y + 100 * v.z", (4, 5), 154),
        ("float2 v", "v.x + 10 * v.y", 1 + 2j, 21),
        ("double2 v", "v.x + 10 * v.y", np.complex64(1 + 2j), 21),
    ],
)
def test_numbers_pass_for_a_vector(parameter, value, argument, expected):
    assert result(parameter, value, argument) == expected


@pytest.mark.parametrize(
    ("parameter", "argument", "error"),
    [
        ("float3 v", (1, 2), TypeError),
        ("int2 v", (1, 2.5), TypeError),
        ("int2 v", np.float32([1, 2]), TypeError),
        ("int2 v", 1j, TypeError),
        ("uchar4 v", (0, 0, 0, 256), OverflowError),
        ("dim3 v", (-1, 1, 1), OverflowError),
        ("int v", (1,), TypeError),
    ],
)
def test_numbers_that_a_vector_cannot_hold_are_refused(parameter, argument, error):
    with pytest.raises(error, match="`v`"):
        result(parameter, "0", argument)


def test_an_array_passes_for_a_span():
    head, x = "#include <cuda/std/span>", hr.to_device(np.arange(6, dtype="float32"))
    free, fixed = "cuda::std::span<const float> v", "cuda::std::span<float, 3> v"
    assert result(free, "v.back() + 10 * v.size()", x[:4], head) == 43
    assert result(fixed, "v[2]", x[3:], head) == 5
    for parameter, wrong in ((free, x[::2]), (fixed, x)):
        with pytest.raises(ValueError, match="`v`"):
            result(
                parameter, "v[2]" if parameter == fixed else "v.back() + 10 * v.size()", wrong, head
            )


def test_a_variable_takes_an_array_of_its_own_type():
    code = hr.compile("__constant__ float w[2][2]; __global__ void k(float *x) { *x = w[0][1]; }")
    code.get_global("w").copy_from(np.float32([[1, 2], [3, 4]]).T)
    x = hr.empty(1, "float32")
    code.get_kernel("k")(x, grid=1, block=1)
    assert x.numpy()[0] == 3
    with pytest.raises(TypeError, match="float64"):
        code.get_global("w").copy_from(np.ones(2))
    with pytest.raises(ValueError, match="16"):
        code.get_global("w").copy_from(np.ones(5, "float32"))
