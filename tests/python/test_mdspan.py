"""Builds tests/cpp/mdspan.cpp with each mdspan, and passes a converted one to a kernel."""

import importlib.util
import subprocess
import sys

import pytest
from native import INCLUDES, build_and_run, find_cccl

from support import ROOT

SOURCE = ROOT / "tests" / "cpp" / "mdspan.cpp"


def test_with_cuda_std_mdspan(tmp_path):
    flags = ["-std=c++17", "-Wall", "-Werror", "-fsanitize=undefined", "-fno-sanitize-recover=all"]
    assert "checks" in build_and_run(["c++", *flags, "-isystem", find_cccl(), SOURCE], tmp_path)


# zig brings a standard library that has <mdspan>. Linking would first build all of that library.
if importlib.util.find_spec("ziglang"):

    def test_with_std_mdspan(tmp_path):
        compiler = [sys.executable, "-m", "ziglang", "c++", "-std=c++23", *INCLUDES]
        subprocess.run([*compiler, "-c", SOURCE, "-o", tmp_path / "mdspan.o"], check=True)
        assert b"3__16mdspan" in (tmp_path / "mdspan.o").read_bytes()


@pytest.mark.gpu
def test_a_device_span_is_a_kernels_argument(tmp_path):
    command = ["nvcc", "-std=c++17", "-arch=native", ROOT / "tests" / "cpp" / "mdspan_kernel.cu"]
    assert build_and_run(command, tmp_path) == "12\n"
