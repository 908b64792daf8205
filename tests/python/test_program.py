"""Program, Linker and their options."""

import dataclasses
import io
import re

import numpy as np
import pytest

import headrace as hr
from support import ROOT

pytestmark = pytest.mark.usefixtures("device")

FILL = "template <class T> __global__ void fill(T *x) { x[threadIdx.x] = VALUE; }"
CALLER = """__device__ int triple(int);
template <class T> __global__ void apply(T *x) { x[threadIdx.x] = triple(x[threadIdx.x]); }"""
CALLEE = "__device__ int triple(int x) { return 3 * x; }"
SEVEN = """.version 7.0
.target sm_75
.address_size 64
.visible .entry seven(.param .u64 x) {
    .reg .b64 %a;
    .reg .b32 %v;
    ld.param.u64 %a, [x];
    mov.u32 %v, 7;
    st.u32 [%a], %v;
    ret;
}
"""


def run(kernel, values):
    array = hr.to_device(np.array(values, np.int32))
    kernel(array, grid=1, block=len(values))
    return array.numpy().tolist()


def names_in_the_c_table(column):
    table = (ROOT / "src/compile/options/rules.c").read_text()
    table = table.replace("IN_THE_UNIT", ".nvrtc =")
    rules = re.findall(r"^    RULE\((\w+),(.*?)\),", table, re.MULTILINE | re.DOTALL)
    return {name for name, rest in rules if f".{column} =" in rest}


@pytest.mark.parametrize(
    ("options", "column"), [(hr.ProgramOptions, "nvrtc"), (hr.LinkerOptions, "linker")]
)
def test_the_fields_are_the_c_tables_and_the_manuals(options, column):
    names = {field.name for field in dataclasses.fields(options)}
    ignored = {"numba_debug"} if options is hr.LinkerOptions else set()
    assert names == names_in_the_c_table(column) | ignored
    manual = (ROOT / "docs/compiling.md").read_text()
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize("target", ["cubin", "ptx", "CUBIN"])
@pytest.mark.parametrize("macro", ["VALUE=5", ("VALUE", "5"), ["OTHER", ("VALUE", "5")]])
def test_a_program_compiles_with_its_options(target, macro):
    options = hr.ProgramOptions(name="fill.cu", define_macro=macro, std="c++17", ftz=False)
    code = hr.Program(FILL, "c++", options).compile(target, name_expressions=["fill<int>"])
    assert (code.name, code.code_type) == ("fill.cu", target.lower())
    assert run(code.get_kernel("fill<int>"), [0, 0]) == [5, 5]


def test_options_are_read_when_the_program_is_made(tmp_path):
    (tmp_path / "value.h").write_text("#define VALUE 9\n")
    options = hr.ProgramOptions(include_path=[tmp_path], pre_include="value.h")
    program = hr.Program(FILL.encode(), "c++", options)
    options.pre_include = "missing.h"
    assert run(program.compile("cubin", ("fill<int>",)).get_kernel("fill<int>"), [0]) == [9]


def test_warnings_reach_the_log_on_a_cache_hit_too():
    program = hr.Program("__global__ void k(int *x) { *x = 1 / 0; }", "c++")
    program.compile("cubin")
    logs = io.StringIO()
    assert program.compile("cubin", logs=logs).is_from_cache
    assert "division by zero" in logs.getvalue()


def test_an_error_holds_the_compilers_log():
    program = hr.Program(b"__global__ void k() { oops; } // caf\xe9", "c++", {"name": "bad.cu"})
    with pytest.raises(hr.CompileError, match=r"bad\.cu.*oops"):
        program.compile("cubin")


def test_ptx_goes_through_the_linker():
    code = hr.Program(SEVEN, "ptx", hr.ProgramOptions(max_register_count=32)).compile("cubin")
    assert run(code.get_kernel("seven", "int *x"), [0]) == [7]
    with pytest.raises(ValueError, match="`std` is an option of a compile"):
        hr.Program(SEVEN, "ptx", hr.ProgramOptions(std="c++17")).compile("cubin")
    with pytest.raises(ValueError, match="name_expressions"):
        hr.Program(SEVEN, "ptx").compile("cubin", ["seven"])


@pytest.mark.parametrize("target", ["cubin", "ptx", "ltoir"])
def test_linked_code_runs_and_keeps_its_signatures(target):
    options = hr.ProgramOptions(relocatable_device_code=True)
    caller = hr.Program(CALLER, "c++", options).compile(target, ["apply<int>"])
    callee = hr.Program(CALLEE, "c++", options).compile(target)
    linker = hr.Linker(caller, callee, options=hr.LinkerOptions(name="both"))
    linked = linker.link("cubin")
    assert (linked.name, linker.get_error_log()) == ("both", "")
    kernel = linked.get_kernel("apply<int>")
    assert run(kernel, [1, 2, 3]) == [3, 6, 9]
    with pytest.raises(TypeError, match=r"int\*"):
        kernel(hr.to_device(np.zeros(1, np.float32)), grid=1, block=1)


def test_a_failed_link_names_what_is_missing():
    options = hr.ProgramOptions(relocatable_device_code=True)
    linker = hr.Linker(hr.Program(CALLER, "c++", options).compile("cubin", ["apply<int>"]))
    with pytest.raises(hr.CompileError, match="triple"):
        linker.link("cubin")
    assert "triple" in linker.get_error_log()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hr.Program(None, "c++"), TypeError, "code must be"),
        (lambda: hr.Program("", "hip"), ValueError, "code_type must be one of"),
        (lambda: hr.Program("", "c++", hr.LinkerOptions()), TypeError, "ProgramOptions"),
        (lambda: hr.Program("", "c++", hr.ProgramOptions(std=1.5)), TypeError, "std"),
        (lambda: hr.Program("", "c++").compile("fatbin"), ValueError, "target_type"),
        (lambda: hr.Program("", "c++").compile(None), TypeError, "target_type"),
        (lambda: hr.Program("//\0", "c++").compile("cubin"), ValueError, "NUL|null"),
        (lambda: hr.Program("", "c++", {"arch": "new"}).compile("ptx"), ValueError, "sm_90"),
        (lambda: hr.Linker(), ValueError, "at least one"),
        (lambda: hr.Linker(b"code"), TypeError, "input 1"),
    ],
)
def test_misuse_is_refused_by_name(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_closing_stops_builds_and_spares_their_results():
    program = hr.Program(FILL, "c++", hr.ProgramOptions(define_macro="VALUE"))
    code = program.compile("cubin", ["fill<int>"])
    program.close()
    program.close()
    assert program.is_closed
    with pytest.raises(RuntimeError, match="closed"):
        program.compile("cubin")
    assert run(code.get_kernel("fill<int>"), [0]) == [1]


def test_the_backend_is_the_current_devices():
    expected = ("clang", "headrace") if hr.Device().is_cpu else ("NVRTC", "nvJitLink")
    assert (hr.Program("", "c++").backend, hr.Program(SEVEN, "ptx").backend) == expected
