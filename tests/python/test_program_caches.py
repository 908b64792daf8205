"""`Program.compile(cache=)`, NVVM IR, and options as flags."""

import pytest

import headrace as hr
from headrace import utils
from support import NVVM_IR, needs_nvidias_compilers

SOURCE = 'extern "C" __global__ void put(float *x, float value) { *x = value; }'


@pytest.fixture(params=["memory", "files"])
def make_cache(request, tmp_path):
    if request.param == "memory":
        return utils.InMemoryProgramCache
    return lambda **options: utils.FileStreamProgramCache(tmp_path, **options)


def test_a_hit_has_the_code_and_its_signature(device, make_cache):
    cache, options = make_cache(), hr.ProgramOptions()
    built, hit = (hr.Program(SOURCE, "c++").compile("cubin", cache=cache) for _ in range(2))
    key = utils.make_program_cache_key(
        code=SOURCE, code_type="c++", options=options, target_type="cubin"
    )
    assert len(cache) == 1 and cache[key] == built.code == hit.code
    out = hr.zeros(1, "float32")
    hit.get_kernel("put")(out, 3, grid=1, block=1)
    assert out.numpy() == 3
    cache[key] = hr.compile(SOURCE.replace("put", "other"))
    assert hr.Program(SOURCE, "c++").compile("cubin", cache=cache).get_kernel("other")
    cache[key] = b"damaged"
    assert hr.Program(SOURCE, "c++").compile("cubin", cache=cache).code == built.code
    hr.Program(SOURCE, "c++", hr.ProgramOptions(fma=False)).compile("cubin", cache=cache)
    assert len(cache) == 2


def test_it_is_a_mapping_that_keeps_to_its_size(make_cache):
    with make_cache(max_size_bytes=10) as cache:
        cache.update({"a": b"1234", b"b": bytearray(b"5678")})
        assert (cache[b"a"], cache.get("c"), len(cache)) == (b"1234", None, 2)
        cache["c"] = b"9abc"
        assert len(cache) == 2
        cache.clear()
        with pytest.raises(KeyError):
            del cache["c"]


def test_headers_that_a_key_cannot_see_are_refused(device):
    with pytest.raises(ValueError, match="extra_digest"):
        hr.Program('#include "mine.h"', "c++").compile("cubin", cache=utils.InMemoryProgramCache())


def test_options_become_flags():
    options = hr.ProgramOptions(arch="sm_90", ftz=True)
    assert options.as_bytes("nvvm", "ltoir") == [b"-arch=compute_90", b"-ftz=1", b"-gen-lto"]
    assert options.as_bytes("nvrtc") == [b"-arch=sm_90", b"--ftz=true"]
    assert hr.LinkerOptions(arch="sm_90", verbose=True).as_bytes() == [b"-arch=sm_90", b"-verbose"]


@needs_nvidias_compilers
def test_nvvm_ir_compiles_for_a_gpu(device):
    options = hr.ProgramOptions(arch="sm_80", use_libdevice=True)
    code = hr.Program(NVVM_IR, "nvvm", options).compile("ptx")
    assert b".entry root" in code.code and b"sqrt." in code.code
    assert hr.Program(NVVM_IR, "nvvm", options).compile("ltoir").code_type == "ltoir"
    with pytest.raises(hr.CompileError, match="does not compile"):
        hr.Program("rubbish", "nvvm", options).compile("ptx")
    if not device.is_cpu:
        x = hr.empty(1, "float32")
        x.fill(9)
        code.get_kernel("root", "float*")(x, grid=1, block=1)
        assert x.numpy() == 3


@needs_nvidias_compilers
def test_options_that_nvidias_tools_stumble_over(device):
    arch = "sm_90" if device.is_cpu else f"sm_{device.arch}"
    code = hr.compile(
        SOURCE + " // cudaGraph", arch=arch, minimal=True, relocatable_device_code=True
    )
    options = hr.LinkerOptions(arch=arch, link_time_optimization=True, optimization_level=2)
    assert hr.Linker(code, options=options).link("cubin").code[:4] == b"\x7fELF"
