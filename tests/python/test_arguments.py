"""Arguments are packed by the kernel's signature, never by the caller's type."""

import ctypes
import enum
import fractions
import functools
import struct

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from producers import floats

import headrace as hr
from support import kernels

INTEGERS = {
    "signed char": "int8",
    "unsigned char": "uint8",
    "short": "int16",
    "unsigned short": "uint16",
    "int": "int32",
    "unsigned": "uint32",
    "long long": "int64",
    "unsigned long": "uint64",
}
OTHERS = [
    "bool",
    "float",
    "double",
    "half",
    "__nv_bfloat16",
    "colour",
    "mixed",
    "float3",
    "float4",
    "complex",
    "__int128",
]
POINTEES = [
    "int",
    "const float",
    "float4",
    "float2",
    "void",
    "char",
    "unsigned char",
    "signed char",
    "mixed",
    "bool",
    "half",
]
SOURCE = r"""
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda/std/complex>
typedef cuda::std::complex<float> complex;
enum colour : unsigned char { red, green };
struct mixed { char tag; double value; };
template <class T> __global__ void echo(char before, T value, char after, unsigned char *out) {
    memcpy(out, &value, sizeof value);
    out[sizeof value] = before + after;
}
template <class T> __global__ void address(T *pointer, unsigned long long *out) {
    *out = (unsigned long long)pointer;
}
"""


@functools.cache
def code():
    names = [f"echo<{name}>" for name in [*INTEGERS, *OTHERS]] + [
        f"address<{name}>" for name in POINTEES
    ]
    return hr.compile(SOURCE, name_expressions=names, device_int128=True)


def echo(kind, value):
    """The bytes that a parameter of this type receives."""
    kernel, out = code().get_kernel(f"echo<{kind}>"), hr.empty(64, "uint8")
    kernel(3, value, 4, out, grid=1, block=1)
    received, size = out.numpy(), kernel.arguments_info[1].size
    assert received[size] == 7
    return received[:size].tobytes()


def address(kind, value):
    out = hr.empty((), "uint64")
    code().get_kernel(f"address<{kind}>")(value, out, grid=1, block=1)
    return int(out.numpy())


def test_a_python_float_for_a_float_gives_the_right_answer(device):
    y = floats([1])
    kernels().saxpy(2.0, floats([1]), y, 1, threads=1)
    assert y.numpy() == [3.0]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (
            lambda x, y: (2.0, x, y, 2**32),
            OverflowError,
            "saxpy argument 4, `n`, is int, got 4294967296",
        ),
        (
            lambda x, y: (2.0, x, y, 4.0),
            TypeError,
            "saxpy argument 4, `n`, is int, got the float 4",
        ),
        (
            lambda x, y: (2.0, hr.empty(4, "float64"), y, 4),
            TypeError,
            r"^saxpy argument 2, `x`, is const float\*, got a float64 array$",
        ),
        (lambda x, y: (2.0, x[::2], y, 4), ValueError, "saxpy argument 2,.* not C-contiguous"),
        (
            lambda x, y: (2.0, x, y, 4, 0),
            TypeError,
            r"saxpy\(float, const float\*, float\*, int\) takes 4 arguments, got 5",
        ),
        (lambda x, y: (), TypeError, r"saxpy\(.*\) takes 4 arguments, got 0"),
        (
            lambda x, y: (x, x, y, 4),
            TypeError,
            "saxpy argument 1, `a`, is float, got a float32 array",
        ),
        (lambda x, y: (2j, x, y, 4), TypeError, "saxpy argument 1, `a`, is float, got a complex"),
        (
            lambda x, y: (None, x, y, 4),
            TypeError,
            "saxpy argument 1, `a`, is float, got a null pointer",
        ),
        (lambda x, y: (1e39, x, y, 4), OverflowError, "saxpy argument 1,.* infinity"),
        (lambda x, y: ("2", x, y, 4), TypeError, "saxpy argument 1, `a`: a str"),
        (lambda x, y: (2.0, [1.0], y, 4), TypeError, "saxpy argument 2, `x`: a list"),
        (lambda x, y: (2.0, 1.5, y, 4), TypeError, "saxpy argument 2,.* got the float 1.5"),
        (lambda x, y: (2.0, True, y, 4), TypeError, "saxpy argument 2,.* got the bool"),
        (lambda x, y: (2.0, -8, y, 4), OverflowError, "saxpy argument 2,.* no address"),
        (
            lambda x, y: (2.0, x, y.exporting_obj[2:], 1),
            ValueError,
            "saxpy argument 3,.* not aligned to 4",
        ),
    ],
)
def test_a_wrong_call_is_refused_before_anything_runs(device, arguments, error, message):
    x, y = floats([1] * 8), floats([1] * 8)
    with pytest.raises(error, match=message):
        kernels().saxpy(*arguments(x, y), threads=4)
    assert (y.numpy() == 1).all()


@pytest.mark.parametrize(("kind", "dtype"), INTEGERS.items())
def test_an_integer_passes_exactly_if_it_fits(device, kind, dtype):
    limits = np.iinfo(dtype)
    for value in (limits.min, limits.max, 0, 1):
        assert echo(kind, value) == np.array(value, dtype).tobytes()
    for value in (limits.min - 1, limits.max + 1, 2**100, -(2**100)):
        with pytest.raises(
            OverflowError, match=f"argument 2, `value`, is .* outside {limits.min} to {limits.max}"
        ):
            echo(kind, value)
    with pytest.raises(OverflowError, match="argument 2"):
        echo(kind, 10**60)


class Index:
    def __index__(self):
        return 1


@pytest.mark.parametrize(
    "one",
    [
        True,
        np.int64(1),
        np.uint8(1),
        np.True_,
        ctypes.c_short(1),
        Index(),
        enum.IntEnum("E", "A").A,
        np.array(1),
    ],
)
def test_any_integer_passes_for_an_integer_an_enum_a_bool_or_a_float(device, one):
    assert echo("int", one) == struct.pack("i", 1)
    assert echo("colour", one) == echo("bool", one) == b"\1"
    assert echo("double", one) == struct.pack("d", 1)


def test_a_bool_takes_only_zero_and_one(device):
    assert echo("bool", False) == b"\0"
    with pytest.raises(OverflowError, match="outside 0 to 1"):
        echo("bool", 2)


def test_128_bit_integers_pass(device):
    assert echo("__int128", -(2**100)) == (-(2**100)).to_bytes(16, "little", signed=True)
    assert echo("__int128", -5) == (-5).to_bytes(16, "little", signed=True)


@pytest.mark.parametrize(
    "half",
    [
        0.5,
        np.float64(0.5),
        np.float16(0.5),
        ml_dtypes.bfloat16(0.5),
        ctypes.c_float(0.5),
        fractions.Fraction(1, 2),
        np.longdouble(0.5),
    ],
)
def test_any_real_number_is_converted(device, half):
    assert echo("float", half) == struct.pack("f", 0.5)
    assert echo("half", half) == struct.pack("e", 0.5)
    assert echo("__nv_bfloat16", half) == b"\x00\x3f"
    assert echo("complex", half) == struct.pack("ff", 0.5, 0)
    with pytest.raises(TypeError, match="only an integer"):
        echo("int", half)


@given(value=st.floats(-65519, 65519) | st.floats(-1e-4, 1e-4))
def test_a_double_is_rounded_once_to_half(device, value):
    assert echo("half", value) == struct.pack("e", value)


@pytest.mark.parametrize("bits", [0x8000, 0x7E01, 0xFD55, 0x7C00, 0x0001])
def test_a_half_arrives_bit_for_bit(device, bits):
    raw = struct.pack("H", bits)
    assert echo("half", np.frombuffer(raw, np.float16)[0]) == raw
    assert echo("__nv_bfloat16", np.frombuffer(raw, ml_dtypes.bfloat16)[0]) == raw


def test_negative_zero_and_nan_survive_conversion(device):
    assert echo("half", -0.0) == b"\x00\x80"
    assert np.isnan(np.frombuffer(echo("half", float("nan")), np.float16))
    assert echo("float", float("-inf")) == struct.pack("f", float("-inf"))


def test_a_complex_number_passes_for_complex(device):
    assert (
        echo("complex", 1 - 2j) == echo("complex", np.complex64(1 - 2j)) == struct.pack("ff", 1, -2)
    )


class Mixed(ctypes.Structure):
    _fields_ = (("tag", ctypes.c_char), ("value", ctypes.c_double))


def test_a_struct_keeps_the_kernels_padding_and_alignment(device):
    record = np.array((7, 2.5), np.dtype([("tag", "i1"), ("value", "f8")], align=True))
    for value in (Mixed(b"\7", 2.5), record, record[()], record.tobytes()):
        assert struct.unpack("bd", echo("mixed", value)) == (7, 2.5)
    assert echo("float3", struct.pack("3f", 1, 2, 3)) == struct.pack("3f", 1, 2, 3)
    assert echo("float4", struct.pack("4f", 1, 2, 3, 4)) == struct.pack("4f", 1, 2, 3, 4)


def test_a_struct_of_another_size_is_refused_naming_both(device):
    packed = np.zeros((), [("tag", "i1"), ("value", "f8")])
    with pytest.raises(TypeError, match=r"argument 2,.* got a record of 9 bytes for its 16"):
        echo("mixed", packed)
    with pytest.raises(TypeError, match="pass a record"):
        echo("mixed", 3)


@pytest.mark.parametrize(
    ("kind", "taken", "refused"),
    [
        ("int", ["int32"], ["uint32", "int64", "float32", "uint8"]),
        ("short", ["int16"], ["uint16"]),
        ("unsigned short", ["uint16"], ["int16"]),
        ("size_t", ["uint64", "int64"], ["int32"]),
        ("const float", ["float32"], ["int32", "float16", "complex64"]),
        ("float4", ["float32"], ["float64"]),
        ("float2", ["float32", "complex64"], ["complex128"]),
        ("half", ["float16"], ["bfloat16", "int16"]),
        ("bool", ["bool"], ["uint8"]),
        ("signed char", ["int8"], ["uint8", "float32"]),
        ("unsigned char", ["uint8", "bool"], ["int8", "float32"]),
        ("char", ["int8", "uint8"], ["float64"]),
        ("void", ["float64", "int8", "bfloat16"], []),
        ("mixed", ["uint8", "float64"], ["bfloat16"]),
    ],
)
def test_a_pointer_takes_arrays_of_its_dtype(device, kind, taken, refused):
    for dtype in taken:
        array = hr.empty((4, 4), dtype)
        assert address(kind, array) == array.ptr
    for dtype in refused:
        with pytest.raises(TypeError, match=f"got an? {dtype} array"):
            address(kind, hr.empty(4, dtype))


def test_a_pointer_takes_a_buffer_none_and_an_address(device):
    buffer = device.allocate(64)
    assert address("int", buffer) == buffer.handle
    assert address("int", buffer[16:]) == buffer.handle + 16
    assert address("int", None) == 0
    assert address("int", np.uint64(buffer.handle)) == buffer.handle
    with pytest.raises(ValueError, match="1000, which is no address"):
        address("int", 1000)
    assert address("int", ctypes.c_void_p(buffer.handle)) == buffer.handle
    with pytest.raises(TypeError, match="pointer to float64"):
        address("int", ctypes.cast(buffer.handle, ctypes.POINTER(ctypes.c_double)))


def test_a_vector_pointer_needs_its_alignment(device):
    with pytest.raises(ValueError, match="not aligned to 16"):
        address("float4", hr.empty(8, "float32")[1:])


def test_a_pointer_needs_c_order_but_ignores_axes_of_length_one(device):
    buffer, view = device.allocate(256), hr.StridedMemoryView.from_buffer
    assert address("int", view(buffer, (1, 4, 1), (99, 1, -7), dtype="int32")) == buffer.handle
    for strides in ((1, 4), (0, 1), (8, 2), (4, -1)):
        with pytest.raises(ValueError, match="not C-contiguous"):
            address("int", view(buffer, (4, 4), strides, dtype="int32"))


def test_a_read_only_array_needs_a_const_pointer(device):
    array = hr.StridedMemoryView.from_buffer(
        device.allocate(16), 4, dtype="float32", is_readonly=True
    )
    assert address("const float", array[1:]) == array.ptr + 4
    with pytest.raises(
        ValueError, match=r"argument 1, `pointer`, is void\*, got a read-only array"
    ):
        address("void", array[1:])


def test_host_memory_passes_only_where_the_device_can_reach_it(device):
    y = np.zeros(8, np.float32)
    if device.properties.pageable_memory_access:
        kernels().fill(y, 3, 8, threads=8)
        assert (y == 3).all()
    else:
        with pytest.raises(
            ValueError, match=r"fill argument 1,.* pageable host memory, which cuda:0 cannot reach"
        ):
            kernels().fill(y, 3, 8, threads=8)


def test_a_kernel_takes_hundreds_of_arguments(device):
    parameters = ", ".join(f"const float *p{i}, short s{i}" for i in range(150))
    total = " + ".join(f"*p{i} * s{i}" for i in range(150))
    kernel = hr.compile(
        f"__global__ void many(float *out, {parameters}) {{ *out = {total}; }}"
    ).get_kernel("many")
    out, two = floats([0]), floats([2])
    kernel(out, *(part for i in range(150) for part in (two, i)), threads=1, block=1)
    assert out.numpy() == [2 * sum(range(150))]
