"""A record is held against the struct that the kernel takes, field by field."""

import ctypes
import pickle

import numpy as np
import pytest

import headrace as hr
from support import HOST_CODE, cached_per_device

SOURCE = r"""
#include <cuda_fp16.h>
#include <headrace/tensor.cuh>
struct Params { float scale; int count; };
struct Base { short id; };
enum class Mode : unsigned char { off };
struct Scene : Base {
    Mode mode; char letter; half weight; bool on; float2 at; Params lights[3]; double grid[2][2];
    const int *table; unsigned flags : 3; union { int whole; float real; };
    static constexpr int limit = -1;
};
struct Point { float x, y; };
__global__ void value(float *out, Params p) { *out = p.scale + p.count; }
__global__ void array(float *out, const Params *p) { *out = p[1].scale + p[1].count; }
__global__ void tensor(float *out, hr::tensor<const Params, 1> p) { *out = p(1).scale; }
__global__ void pair(float *out, float2 p) { *out = p.x; }
__global__ void point(float *out, Point p) { *out = p.x; }
__global__ void scene(float *out, Scene s) { *out = s.id + s.lights[2].scale + s.grid[1][1]; }
template <class T> struct Scaled { T scale; int count; };
template <class T> __global__ void scaled(T *out, Scaled<T> p) { *out = p.scale; }
"""
PARAMS = [("scale", "f4"), ("count", "i4")]
SCENE = [
    *[("id", "i2"), ("mode", "i1"), ("letter", "S1"), ("weight", "f2"), ("on", "?"), ("pad", "V1")],
    *[("at", "c8"), ("lights", PARAMS, 3), ("grid", "f8", (2, 2)), ("table", "u8")],
    *[("flags", "u4"), ("either", "f4")],
]
code = cached_per_device(lambda: hr.compile(SOURCE))


def call(name, argument, module=None):
    out = hr.zeros(1, "float32")
    (module or code()).get_kernel(name)(out, argument, threads=1)
    return out.numpy()[0]


def record(fields, *values, align=True):
    made = np.zeros((), np.dtype(fields, align=align))
    if values:
        made[()] = values
    return made[()]


def structure(*fields, base=ctypes.Structure):
    return type("Record", (base,), {"_fields_": list(fields)})


def test_the_right_fields_pass_under_any_names(device):
    assert call("value", record(PARAMS, 3, 1)) == call("value", record("f4,i4", 3, 1)) == 4
    assert call("value", structure(("a", ctypes.c_float), ("b", ctypes.c_int))(3, 1)) == 4
    assert call("pair", record([("xy", "f4", 2)], (3, 1))) == 3
    records = hr.to_device(np.array([(0, 0), (3, 1)], PARAMS))
    assert (call("array", records), call("tensor", records)) == (4, 3)


def test_raw_bytes_are_not_checked(device):
    raw = np.array([(0, 0), (3, 1)], PARAMS)
    assert call("value", raw[1].tobytes()) == call("value", raw.view("V8")[1]) == 4
    for dtype in "uint8", "V8", "V16":
        assert call("array", hr.to_device(raw).view(dtype=dtype)) == 4


@pytest.mark.parametrize(
    ("name", "fields", "message"),
    [
        ("value", "i4,i4", "int32 `f0` at byte 0, where the struct has float32 `scale`"),
        ("value", "f4,u4", "uint32 `f1` at byte 4"),
        ("value", "f8", "float64"),
        ("value", "f4,i2", "int16 `f1`"),
        ("value", ">f4,>i4", "`f0` is big-endian"),
        ("pair", "i4,i4", "where the struct has float32 `x`"),
        ("point", [("y", "f4"), ("x", "f4")], "`y` at byte 0, where the struct has it at byte 4"),
        ("scaled", "i4,i4", "where the struct has float32 `scale`"),
    ],
)
def test_a_value_with_other_fields_is_refused(device, name, fields, message):
    with pytest.raises(TypeError, match=f"argument 2, `p`.*{message}"):
        call(name, record(fields))


def test_a_ctypes_structure_is_checked_too(device):
    with pytest.raises(TypeError, match="int32 `a` at byte 0"):
        call("value", structure(("a", ctypes.c_int), ("b", ctypes.c_int))())
    fields = ("a", ctypes.c_float), ("b", ctypes.c_int)
    with pytest.raises(TypeError, match="big-endian"):
        call("value", structure(*fields, base=ctypes.BigEndianStructure)())


@pytest.mark.parametrize("name", ["array", "tensor"])
def test_an_array_with_other_fields_is_refused(device, name):
    for dtype in "i4,f4", "f8,i8", "float64":
        with pytest.raises(TypeError, match="argument 2"):
            call(name, hr.zeros(4, dtype)[1:])


@pytest.mark.parametrize("source", [SOURCE, SOURCE + HOST_CODE], ids=["plain", "program"])
def test_every_nested_field_is_checked_in_compiled_and_in_pickled_code(device, source):
    module = pickle.loads(pickle.dumps(hr.compile(source)))
    right = record(SCENE)
    right["id"], right["lights"]["scale"][2], right["grid"][1, 1] = 1, 2, 4
    assert call("scene", right, module) == 7
    wrong = {"id": "f2", "weight": "i2", "at": "i4,i4", "table": "f8", "grid": "i8"}
    for name, dtype in (wrong | {"lights": "f4,f4"}).items():
        fields = [(name, dtype, *each[2:]) if each[0] == name else each for each in SCENE]
        with pytest.raises(TypeError, match=f"where the struct has .* `{name}"):
            call("scene", record(fields), module)
