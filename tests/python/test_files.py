"""Files as people save them: with host code, headers beside them, and any encoding."""

import copy
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import HOST_CODE, needs_nvidias_compilers, run_python

both_compilers = pytest.mark.parametrize("host", ["", HOST_CODE], ids=["plain", "host"])
PUT = '#include "value.h"\n__global__ void put(int *x) { *x = VALUE; }\n'

PROGRAM = r"""
#include <sys/time.h>
#include <omp.h>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <cstdio>
#include <vector>

__constant__ int offset = 40;
template <class T, int N> __global__ void put(T *x) { *x = offset + N; }

static double seconds() { timeval now; gettimeofday(&now, nullptr); return now.tv_sec; }
struct Loud { Loud() { abort(); } } loud;

int main() {
    std::vector<int> values(4);
    #pragma omp parallel for
    for (int i = 0; i < 4; i++) values[i] = omp_get_thread_num();
    int *x;
    cudaStream_t stream;
    cublasHandle_t handle;
    cublasCreate(&handle);
    cudaStreamCreate(&stream);
    cudaMalloc(&x, sizeof *x);
    cudaMemcpyToSymbol(offset, values.data(), sizeof(int));
    put<int, 2><<<dim3(1), 1, 0, stream>>>(x);
    if (cudaDeviceSynchronize() != cudaSuccess) throw seconds();
}"""


def result(code, name="put"):
    x = hr.to_device(np.zeros(1, "int32"))
    code.get_kernel(name)(x, grid=1, block=1)
    return x.numpy()[0]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def test_a_whole_program_gives_its_kernels_and_never_runs(device, tmp_path):
    write(tmp_path, {"k.cu": PROGRAM})
    code = hr.compile(tmp_path / "k.cu")
    assert (code.name, code.log) == (str(tmp_path / "k.cu"), "")
    assert code.get_kernel("put").signature == "put(int*)"
    assert result(code) == result(copy.deepcopy(code), "put<int, 2>") == 42
    assert hr.compile(tmp_path / "k.cu").is_from_cache


def test_a_hit_for_a_program_starts_no_compiler(device, tmp_path):
    write(tmp_path, {"k.cu": PUT + HOST_CODE, "value.h": "#define VALUE 1"})
    assert result(hr.compile(tmp_path / "k.cu")) == 1
    script = f"""
        import pathlib, resource, headrace as hr
        hr.Device()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert hr.compile(pathlib.Path({str(tmp_path / "k.cu")!r})).is_from_cache
        assert resource.getrusage(resource.RUSAGE_CHILDREN) == before
        assert "libnvrtc" not in open("/proc/self/maps").read()"""
    run_python(script, device)
    write(tmp_path, {"value.h": "#define VALUE 2"})
    assert result(hr.compile(tmp_path / "k.cu")) == 2


@both_compilers
def test_a_quoted_include_is_beside_its_file_or_in_include_path(
    device, host, tmp_path, monkeypatch
):
    files = {
        "my $(app) `x`; 'a,b'/k.cu": '#include "near.h"\n#include "far.h"\n' + PUT + host,
        "my $(app) `x`; 'a,b'/near.h": "#define NEAR 1",
        "my $(app) `x`; 'a,b'/inner.h": "#error beside the source, but not beside far.h",
        'a $lib "b"/near.h': "#error hidden by the one beside the source",
        'a $lib "b"/far.h': '#include "inner.h"',
        'a $lib "b"/inner.h': "#define INNER 20",
        'a $lib "b"/value.h': "#define VALUE NEAR + INNER",
        "value.h": "#error in the current folder",
    }
    write(tmp_path, files)
    monkeypatch.chdir(tmp_path)
    assert result(hr.compile(Path(next(iter(files))), include_path='a $lib "b"')) == 21


@both_compilers
def test_messages_name_the_real_file_and_line(device, host, tmp_path):
    write(tmp_path, {"k.cu": PUT + host, "value.h": "\n\n__device__ int f() { return oops; }"})
    with pytest.raises(hr.CompileError, match=rf"{tmp_path}/value\.h[:(]3\b.*oops"):
        hr.compile(tmp_path / "k.cu", define_macro="VALUE=1")
    write(tmp_path, {"value.h": ""})
    with pytest.raises(hr.CompileError, match=rf"{tmp_path}/k\.cu[:(]2\b.*VALUE"):
        hr.compile(tmp_path / "k.cu")


@pytest.mark.cpu
@both_compilers
def test_a_fault_names_the_header_that_it_is_in(device, host, tmp_path):
    header = "\n__device__ int past(int *x) { return x[1]; }\n#define VALUE past(x)"
    write(tmp_path, {"k.cu": PUT + host, "value.h": header})
    with pytest.raises(hr.DeviceError, match=rf"{tmp_path}/value\.h:2"):
        result(hr.compile(tmp_path / "k.cu"))


def test_what_is_no_file_of_source_is_refused(device, tmp_path):
    with pytest.raises(ValueError, match="Path"):
        hr.compile("kernels/softmax.cu")
    with pytest.raises(FileNotFoundError, match=r"absent\.cu"):
        hr.compile(tmp_path / "absent.cu")
    with pytest.raises(ValueError, match="not a regular file"):
        hr.compile(tmp_path)


TEXT = "__device__ int value() {{\n  int v = 40; // {}\n  v += 2;\n  return v;\n}}\n"


def save(folder, place, text, encoding, line_end):
    files = {"k.cu": PUT, "value.h": "__device__ int value();"}
    files[place] += "\n" + text
    files[place] = files[place].replace("\n", line_end).encode(encoding)
    write(folder, files)
    return hr.compile(folder / "k.cu", define_macro="VALUE=value()")


@pytest.mark.parametrize("place", ["k.cu", "value.h"])
@pytest.mark.parametrize(
    ("comment", "encoding", "line_end"),
    [
        ("é", "utf-8-sig", "\r\n"),
        ("é", "cp1252", "\r\n"),
        ("e", "utf-8", "\r"),
        ("值", "gbk", "\n"),
    ],
)
def test_a_file_from_any_editor_gives_the_same(
    device, tmp_path, place, comment, encoding, line_end
):
    assert result(save(tmp_path, place, TEXT.format(comment), encoding, line_end)) == 42


@pytest.mark.parametrize("place", ["k.cu", "value.h"])
@pytest.mark.parametrize(
    ("comment", "encoding"),
    [("可能", "cp932"), ("成功", "big5"), ("e", "utf-16"), ("e", "utf-16-le")],
)
def test_text_that_would_be_misread_is_refused(device, tmp_path, place, comment, encoding):
    with pytest.raises(ValueError, match=rf"{place}.*UTF-8"):
        save(tmp_path, place, TEXT.format(comment), encoding, "\r\n")


@needs_nvidias_compilers
@pytest.mark.cpu
def test_a_missing_host_compiler_is_named(device):
    script = f"""
        import headrace as hr, pytest
        with pytest.raises(RuntimeError, match=r"g\\+\\+"):
            hr.compile({HOST_CODE!r}, arch="sm_90", no_cache=True).code"""
    run_python(script, device, NVCC_CCBIN="/nowhere/c++")
