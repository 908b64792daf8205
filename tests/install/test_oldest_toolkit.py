"""The oldest wheels that the extra `cu12` allows compile and link. This needs no GPU."""

import re
import sys

import pytest

from commands import run
from support import NVVM_IR, ROOT

pytestmark = pytest.mark.timeout(600)

LINK = """
import headrace as hr
options = hr.ProgramOptions(arch="sm_89", link_time_optimization=True)
code = hr.Program("__global__ void k(int *x) { *x = 1; }", "c++", options).compile("ltoir")
link = lambda **options: hr.Linker(code, options=hr.LinkerOptions(arch="sm_89", **options))
print(link(no_cache=True).link("cubin").code[1:4])
try:
    link(incremental=True).link("cubin")
except ValueError as error:
    print(error)
"""


@pytest.fixture(scope="module")
def toolkit(tmp_path_factory):
    """The variables under which only these wheels are found."""
    folder = tmp_path_factory.mktemp("oldest")
    packages = folder / "lib" / "python3" / "site-packages"
    bounds = re.findall(r'"(nvidia-\S+-cu12)>=(\S+)"', (ROOT / "pyproject.toml").read_text())
    oldest = [f"{name}=={version}" for name, version in bounds]
    run(sys.executable, "-m", "pip", "install", "--target", packages, *oldest, cwd=folder)
    path = f"{packages}:{ROOT / 'python'}"
    return {"VIRTUAL_ENV": folder, "PYTHONPATH": path, "HEADRACE_CUDA_MAJOR": 12}


def test_the_compiler_tests_pass(toolkit, tmp_path):
    output = run(ROOT / "build/release/tests/c/compile_nvrtc", cwd=tmp_path, **toolkit)
    assert "PASSED" in output


def test_an_option_that_the_linker_lacks_is_left_out_or_refused(toolkit, tmp_path):
    output = run(sys.executable, "-c", LINK, cwd=tmp_path, **toolkit)
    assert "b'ELF'" in output
    assert "unrecognized option" in output


def test_a_product_that_it_would_build_wrongly_is_refused(toolkit, tmp_path):
    source = """__global__ void k(float *c, int a) {
        asm("mma.sync.aligned.m16n8k32.row.col.f32.e4m3.e4m3.f32 "
            "{%0, %1, %2, %3}, {%4, %4, %4, %4}, {%4, %4}, {%0, %1, %2, %3};"
            : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3]) : "r"(a));
    }"""
    script = "import sys, headrace as hr; hr.compile(sys.argv[1], arch=sys.argv[2]).code"
    command = sys.executable, "-c", script, source
    assert "builds wrongly" in run(*command, "sm_90", cwd=tmp_path, fails=True, **toolkit)
    assert "wrongly" not in run(*command, "sm_89", cwd=tmp_path, **toolkit)


def test_nvvm_ir_compiles_with_the_wheels_libraries(toolkit, tmp_path):
    script = """
import sys, headrace as hr
options = hr.ProgramOptions(arch="sm_80", use_libdevice=True)
print(hr.Program(sys.argv[1], "nvvm", options).compile("ptx").code.decode())
"""
    output = run(sys.executable, "-c", script, NVVM_IR, cwd=tmp_path, **toolkit)
    assert ".entry root" in output and "sqrt." in output
