"""Kernels and object code travel to other processes, other devices and later releases."""

import copy
import multiprocessing
import os
import pickle
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest

import headrace as hr
from support import ROOT, run_python

SOURCE = r"""
#include <headrace/tensor.cuh>
__device__ int calls;
template <class T> __global__ void scale(hr::tensor<T, 1> y, T a) { y(threadIdx.x) *= a * FACTOR; }
extern "C" __global__ void count(int *y) { *y = ++calls; }
extern "C" __global__ void read(int *y) { *y = calls; }
"""


def build():
    return hr.compile(SOURCE, name_expressions=["scale<double>"], define_macro="FACTOR=3")


def scaled(kernel):
    y = hr.to_device(np.arange(8.0))
    kernel(y[::2], 2, grid=1, block=4)
    return y.numpy().tolist()


def result_of(kernel):
    y = hr.to_device(np.zeros(1, np.int32))
    kernel(y, grid=1, block=1)
    return y.numpy()[0]


SCALED = [0, 1, 12, 3, 24, 5, 36, 7]


@pytest.mark.parametrize("protocol", [2, pickle.HIGHEST_PROTOCOL])
def test_a_kernel_keeps_its_signature(device, protocol):
    kernel = pickle.loads(pickle.dumps(build().get_kernel("scale<double>"), protocol))
    assert scaled(kernel) == SCALED
    with pytest.raises(TypeError, match="argument 1"):
        kernel(hr.empty(4, "float32"), 2, grid=1, block=4)


def test_kernels_pickled_together_share_new_variables(device):
    code = build()
    assert result_of(code.get_kernel("count")) == 1
    again, count, read = copy.deepcopy((code, code.get_kernel("count"), code.get_kernel("read")))
    assert (result_of(read), result_of(count), result_of(count)) == (0, 1, 2)
    assert result_of(read) == result_of(again.get_kernel("read")) == 2
    assert result_of(code.get_kernel("read")) == 1


def test_loaded_code_keeps_its_aliases_and_a_declared_signature(device):
    code = hr.ObjectCode.from_cubin(build().code, name="theirs", symbol_mapping={"next": "count"})
    code, kernel = copy.deepcopy((code, code.get_kernel("next", "int *y")))
    assert (code.name, kernel.signature) == ("theirs", "count(int*)")
    assert (result_of(kernel), result_of(code.get_kernel("next"))) == (1, 2)


def test_inputs_of_a_link_and_its_result_pickle(device):
    sources = (
        "extern __device__ int seven(); __global__ void k(int *y) { *y = seven(); }",
        "__device__ int seven() { return 7; }",
    )
    parts = copy.deepcopy([hr.compile(each, relocatable_device_code=True) for each in sources])
    linked = copy.deepcopy(hr.Linker(*parts).link("cubin"))
    assert result_of(linked.get_kernel("k")) == 7


def test_the_kernel_of_a_graph_node_pickles(device):
    y, config = hr.empty(1, "int32"), hr.LaunchConfig(grid=1, block=1)
    node = hr.graph.GraphDefinition().launch(config, build().get_kernel("count"), y)
    assert result_of(copy.deepcopy(node.kernel)) == 1


def test_workers_run_a_kernel_with_no_compiler_cache_or_header(device, tmp_path, monkeypatch):
    (tmp_path / "factor.h").write_text("#define FACTOR 3")
    source = '#include "factor.h"\n' + SOURCE
    code = hr.compile(source, name_expressions=["scale<double>"], include_path=tmp_path)
    (tmp_path / "factor.h").unlink()
    monkeypatch.setenv("HEADRACE_DEVICE", "cpu" if device.is_cpu else "cuda")
    monkeypatch.setenv("HEADRACE_CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("HEADRACE_CLANG", os.devnull)
    monkeypatch.delenv("CUDA_DEVICE_MAX_CONNECTIONS")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert list(pool.map(scaled, [code.get_kernel("scale<double>")] * 2)) == [SCALED] * 2


def test_the_first_format_opens_on_every_device(device):
    """It was saved on the CPU device, so a GPU compiles its source and that device does not."""
    script = f"""
        import pickle
        from pathlib import Path
        from test_pickling import SCALED, result_of, scaled
        saved = Path({str(ROOT / "tests" / "python" / "saved" / "format-1.pickle")!r})
        code, kernel, linked = pickle.loads(saved.read_bytes())
        print(scaled(kernel) == SCALED, result_of(code.get_kernel("count")), result_of(linked))"""
    assert run_python(script, device, HEADRACE_CLANG=os.devnull) == "True 1 7\n"


def test_the_second_format_builds_an_instance_from_the_headers_that_it_holds(device):
    code = pickle.loads((ROOT / "tests" / "python" / "saved" / "format-2.pickle").read_bytes())
    assert [each.name for each in code.get_kernel("scale").parameters] == ["y", "a"]
    assert scaled(code.get_kernel("scale")) == SCALED
    assert result_of(code.get_kernel("count")) == 1


def test_a_damaged_or_newer_pickle_is_refused(device):
    saved = pickle.dumps(build())
    with pytest.raises(ValueError, match="cut short or damaged"):
        pickle.loads(saved.replace(b"FACTOR=3", b"FACTOR=4"))
    with pytest.raises(NotImplementedError, match=r"format 3, .* upgrade"):
        pickle.loads(saved.replace(b"HRmodule\2", b"HRmodule\3"))
