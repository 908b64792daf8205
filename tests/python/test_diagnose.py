"""`python -m headrace` says what is there, and how to mend what is not."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

import headrace as hr
from fake_driver import build_fake_driver
from support import finish_python

NO_DEVICE, DRIVER_MISMATCH = 100, 803


def diagnose(is_ready: bool, prologue: str = "", **environment: str | None) -> str:
    """With each run of spaces as one."""
    script = f"import runpy\n{prologue}\nrunpy.run_module('headrace', run_name='__main__')"
    status, output, errors = finish_python(script, **environment)
    assert (status, errors) == (0 if is_ready else 1, ""), output + errors
    assert output.splitlines()[-1].startswith("Ready" if is_ready else "Not ready")
    return re.sub(" +", " ", output)


def diagnose_with_driver(folder: Path, is_ready: bool, prologue: str = "") -> str:
    return diagnose(is_ready, prologue, LD_LIBRARY_PATH=str(folder), HEADRACE_DEVICE=None)


def test_it_names_the_device_its_compiler_and_the_cache(device: hr.Device, tmp_path: Path) -> None:
    kind = "cpu" if device.is_cpu else "cuda"
    report = diagnose(True, HEADRACE_DEVICE=kind, HEADRACE_CACHE_DIR=str(tmp_path))
    assert f"Headrace {hr.__version__}" in report
    assert device.name in report
    assert re.search(rf" {'clang' if device.is_cpu else 'NVRTC'} \d+\.\d+, /", report)
    assert f"folder {tmp_path}\n" in report
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


if clang := shutil.which("clang"):

    @pytest.mark.cpu
    def test_the_version_is_clangs_own() -> None:
        major = subprocess.check_output([clang, "-dumpversion"], text=True).split(".")[0]
        assert f" clang {major}." in diagnose(True, HEADRACE_DEVICE="cpu", HEADRACE_CLANG=clang)


@pytest.mark.parametrize(
    ("program", "advice"),
    [("absent", "which is not a program"), ("false", 'pip install "headrace[cpu]"')],
)
def test_without_a_working_clang_the_cpu_device_is_not_ready(program: str, advice: str) -> None:
    assert advice in diagnose(False, HEADRACE_DEVICE="cpu", HEADRACE_CLANG=program)


@pytest.mark.cpu
def test_a_driver_with_no_gpu_leaves_the_cpu_device(tmp_path: Path) -> None:
    report = diagnose_with_driver(build_fake_driver(tmp_path, 13000, NO_DEVICE), True)
    assert "finds no GPU" in report
    assert "current cpu" in report


@pytest.mark.parametrize(
    ("version", "result", "advice"),
    [(12020, 0, "serves CUDA 12.2"), (13000, DRIVER_MISMATCH, "a fake failure")],
)
@pytest.mark.no_memcheck("the tool loads the real driver into each process")
def test_an_old_or_broken_driver_is_named(
    tmp_path: Path, version: int, result: int, advice: str
) -> None:
    report = diagnose_with_driver(build_fake_driver(tmp_path, version, result), False)
    assert advice in report
    assert "HEADRACE_DEVICE=cpu" in report


@pytest.mark.no_memcheck("the tool loads the real driver into each process")
def test_gpus_are_listed_with_no_context_and_a_broken_nvrtc_is_named(tmp_path: Path) -> None:
    wheel = tmp_path / "nvidia" / "cu13"
    for name in (
        "lib/libnvrtc.so.13",
        "lib/libnvJitLink.so.13",
        "include/cuda_fp16.h",
        "include/cuda/std/version",
        "include/crt/mma.h",
    ):
        (wheel / name).parent.mkdir(parents=True, exist_ok=True)
        (wheel / name).touch()
    prologue = f"import sys; sys.path.insert(0, {str(tmp_path)!r})"
    report = diagnose_with_driver(build_fake_driver(tmp_path, 13010), False, prologue)
    assert "driver CUDA 13.1\n cuda:0 Fake GPU 0, sm_90, 132 multiprocessors\n" in report
    assert "cuda:1 Fake GPU 1, sm_80" in report
    assert f"NVRTC cannot load {wheel}" in report
    assert "pip install" in report.split("\n\n")[2]


@pytest.mark.cpu
@pytest.mark.parametrize("has_home", [True, False])
def test_an_unusable_cache_is_named_but_stops_nothing(tmp_path: Path, has_home: bool) -> None:
    (tmp_path / "file").touch()
    home = str(tmp_path / "file") if has_home else None
    report = diagnose(
        True, HEADRACE_DEVICE="cpu", HEADRACE_CACHE_DIR=None, XDG_CACHE_HOME=None, HOME=home
    )
    assert ("Not a directory" if has_home else "are unset") in report
    assert "Set HEADRACE_CACHE_DIR" in report


def test_get_include_has_the_headers() -> None:
    assert Path(hr.get_include(), "headrace", "tensor.cuh").is_file()
