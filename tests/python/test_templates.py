"""Instances of templates that are built on demand, by name or from the arguments of a call."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr
from support import HOST_CODE

pytestmark = pytest.mark.usefixtures("device")
both_compilers = pytest.mark.parametrize("host", ["", HOST_CODE], ids=["plain", "host"])

SCALE = """template <class T, int N = 2>
__global__ void scale(T *x, T more) { x[threadIdx.x] = x[threadIdx.x] * N + more; }"""


def run(kernel, values, dtype, *arguments):
    x = hr.to_device(np.array(values, dtype))
    kernel(x, *arguments, grid=1, block=len(values))
    return x.numpy().tolist()


@both_compilers
def test_an_instance_is_built_by_its_name(host):
    code = hr.compile(SCALE + host)
    kernel = code.get_kernel("scale<float, 4>")
    assert run(kernel, [1, 2], "float32", 0.5) == [4.5, 8.5]
    assert kernel.signature == "scale<float, 4>(float*, float)"
    assert kernel.handle == code.get_kernel("scale<float, 4>").handle
    with pytest.raises(TypeError, match="argument 1, `x`"):
        run(kernel, [1], "float64", 0)
    with pytest.raises(hr.CompileError, match="nothing"):
        code.get_kernel("scale<nothing>")


def test_types_come_from_the_arrays_at_each_call():
    scale = hr.compile(SCALE).get_kernel("scale")
    for dtype in 2 * ["float32", "float64", "int8", "uint16", "int64"]:
        assert run(scale, [1, 2], dtype, 3) == [5, 7]
    with pytest.raises(OverflowError, match="`more`"):
        run(scale, [1], "int8", 300)
    with pytest.raises(ValueError, match=r"scale<float>"):
        _ = scale.handle


def test_what_is_not_deduced_is_given_or_named():
    code = hr.compile("template <int Step, class T> __global__ void add(T *x) { *x += Step; }")
    assert run(code.get_kernel("add<5>"), [1], "float64") == [6]
    with pytest.raises(TypeError, match="`Step`"):
        run(code.get_kernel("add"), [1], "float64")
    with pytest.raises(TypeError, match="`T`"):
        code.get_kernel("add<5>")(None, grid=1, block=1)


def test_several_types_and_a_rank_are_deduced():
    convert = hr.compile("""#include <cuda_fp16.h>
        #include <headrace/tensor.cuh>
        namespace ops {
        template <class To, class From, int Rank>
        __global__ void convert(To *__restrict__ to, hr::tensor<const From, Rank> from) {
            *to = float(*from.data()) + Rank;
        }}""").get_kernel("convert")
    assert run(convert, [0], "float16", hr.to_device(np.full((1, 1), 5, "int32"))) == [7]
    assert run(convert, [0], "int32", hr.to_device(np.full(1, 5, "float16"))) == [6]


def test_arrays_that_disagree_are_refused():
    code = hr.compile("template <class T> __global__ void k(T *to, const T *from) { *to = *from; }")
    with pytest.raises(TypeError, match=r"`from`.*float64"):
        run(code.get_kernel("k"), [0], "float32", hr.empty(1, "float64"))


def test_a_bare_name_keeps_the_one_instance_that_exists():
    code = hr.compile(SCALE, name_expressions=["scale<float, 7>"])
    bare, full = code.get_kernel("scale"), code.get_kernel("scale<float, 7>")
    assert (bare.handle, bare.signature) == (full.handle, "scale(float*, float)")
    assert bare.attributes.max_threads_per_block == full.attributes.max_threads_per_block
    assert run(bare, [1], "float32", 0) == [7]


@both_compilers
def test_instances_share_the_modules_variables(host):
    code = hr.compile(
        """__constant__ float weights[2];
        __device__ int calls;
        namespace { __device__ int hidden = 10; }
        template <class T> __device__ T total;
        __global__ void count(int *x) { *x = ++calls + hidden++; }
        template <class T> __global__ void use(T *x) {
            *x = weights[1] + ++calls + hidden++ + (total<int> += 1000);
        }"""
        + host
    )
    code.get_global("weights").copy_from(np.float32([0, 100]))
    assert run(code.get_kernel("count"), [0], "int32") == [11]
    assert run(code.get_kernel("use"), [0], "float32") == [1113]
    code.get_global("weights").copy_from(np.float32([0, 200]))
    assert run(code.get_kernel("use<double>"), [0], "float64") == [2215]
    assert run(code.get_kernel("count"), [0], "int32") == [17]


def test_a_variable_that_cannot_be_shared_is_refused():
    source = """__device__ int value = 1; __device__ int *pointer = &value;
        template <class T> __global__ void k(T *x) { *x = *pointer++; }"""
    with pytest.raises(NotImplementedError, match="name_expressions"):
        hr.compile(source).get_kernel("k<int>")
    assert run(hr.compile(source, name_expressions=["k<int>"]).get_kernel("k"), [0], "i4") == [1]


@both_compilers
def test_an_instance_is_built_from_the_files_as_they_were(host, tmp_path, monkeypatch):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner" / "value.h").write_text("#pragma once\nconstexpr int value = 1;")
    (tmp_path / "put.cuh").write_text(
        '#include "inner/value.h"\n#include <value.h>\n'
        "template <class T> __global__ void put(T *x) { *x = value; }"
    )
    (tmp_path / "k.cu").write_text('#include "put.cuh"' + host)
    monkeypatch.chdir(tmp_path)
    put = hr.compile(tmp_path / "k.cu", include_path="inner").get_kernel("put")
    monkeypatch.chdir("/")
    (tmp_path / "inner" / "value.h").write_text("#pragma once\nconstexpr int value = 2;")
    assert run(put, [0], "int32") == [1]
    for name in ("k.cu", "put.cuh", "inner/value.h"):
        (tmp_path / name).unlink()
    assert run(copy.deepcopy(put), [0], "float32") == [1]


def test_threads_may_ask_for_one_instance_at_once():
    scale, device = hr.compile(SCALE + "// threads").get_kernel("scale"), hr.Device()

    def call(dtype):
        device.set_current()
        return run(scale, [1], dtype, 1)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(call, 4 * ["float32", "int32"])) == 8 * [[3]]


def test_a_graph_keeps_the_instance_of_its_call(stream):
    scale, x = hr.compile(SCALE).get_kernel("scale"), hr.to_device(np.ones(1), stream=stream)
    with stream.create_graph_builder() as builder:
        scale(x, 1, grid=1, block=1, stream=builder)
    del scale
    builder.complete().launch(stream)
    assert x.numpy()[0] == 3
