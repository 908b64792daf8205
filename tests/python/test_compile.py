"""compile() and ObjectCode: each result is checked by launching it."""

import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import headrace as hr
from support import ROOT, run_python

pytestmark = pytest.mark.usefixtures("device")

SCALE = """
extern "C" __global__ void plain(float *x, float a) { x[threadIdx.x] *= a; }
namespace n { __global__ void mangled(float *x, float a) { x[threadIdx.x] *= a; } }
"""


def run(kernel, values, *rest, dtype=np.float32):
    array = hr.to_device(np.array(values, dtype))
    kernel(array, *rest, grid=1, block=len(values))
    return array.numpy().tolist()


def test_each_instance_of_a_template_has_its_own_signature():
    code = hr.compile(
        "template <class T, int n> __global__ void add(T *x, T a) { x[threadIdx.x] += n * a; }",
        name_expressions=["add<double, 2>", "add<short, -1>"],
    )
    assert run(code.get_kernel("add<double,2>"), [1], 0.25, dtype=np.float64) == [1.5]
    assert run(code.get_kernel("add<short, -1>"), [1], 5, dtype=np.int16) == [-4]
    with pytest.raises(OverflowError):
        run(code.get_kernel("add<short, -1>"), [1], 40000, dtype=np.int16)


def test_overloaded_hidden_and_macro_made_kernels_are_found():
    code = hr.compile("""
        __global__ void set(float *x) { *x = 1; }
        __global__ void set(int *x) { *x = 2; }
        static __global__ void max(float *x, char c) { *x = c; }
        #define MAKE(name) extern "C" __global__ void name(float *x, double d) { *x = d; }
        MAKE(made)
        namespace { __global__ void unnamed(float *x) { *x = 5; } }""")
    assert run(code.get_kernel("set(float*)"), [0]) == [1]
    assert run(code.get_kernel("set(int*)"), [0], dtype=np.int32) == [2]
    assert run(code.get_kernel("max"), [0], 3) == [3]
    assert run(code.get_kernel("made"), [0], 4) == [4]
    assert run(code.get_kernel("unnamed"), [0]) == [5]


def test_errors_and_warnings_give_the_users_line():
    with pytest.raises(hr.CompileError, match=r"k\.cu[:(]2\b.*oops"):
        hr.compile("\n__global__ void k() { oops; }", name="k.cu")
    assert "division by zero" in hr.compile("__global__ void k(int *x) { *x = 1 / 0; }").log
    assert hr.compile(SCALE).log == ""


def test_fp16_and_cooperative_groups_need_no_set_up():
    code = hr.compile("""
        #include <cooperative_groups.h>
        #include <cuda_bf16.h>
        #include <cuda_fp16.h>
        __global__ void k(half *x, half a, __nv_bfloat16 b) {
            auto block = cooperative_groups::this_thread_block();
            half other = x[1 - block.thread_rank()];
            block.sync();
            x[block.thread_rank()] = __float2half(__half2float(other * a) + __bfloat162float(b));
        }""")
    assert run(code.get_kernel("k"), [1, 2], 1.5, 4.0, dtype=np.float16) == [7, 5.5]


def test_cccl_needs_no_set_up():
    code = hr.compile("""
        #include <cub/block/block_reduce.cuh>
        #include <cuda/std/complex>
        __global__ void k(float *x, cuda::std::complex<float> z) {
            using Reduce = cub::BlockReduce<float, 64>;
            __shared__ Reduce::TempStorage room;
            float sum = Reduce(room).Sum(x[threadIdx.x]);
            if (threadIdx.x == 0) *x = sum * z.real() + z.imag();
        }""")
    assert run(code.get_kernel("k"), [1] * 64, 2 + 3j)[0] == 131


def test_arithmetic_options_change_the_result():
    source = "__global__ void k(float *x, float a, float b) { *x = *x * a + b; }"
    near_one = 1 + 2**-12
    fused, apart = (hr.compile(source, fma=fma).get_kernel("k") for fma in (True, False))
    assert run(fused, [near_one], near_one, -(1 + 2**-11)) == [2**-24]
    assert run(apart, [near_one], near_one, -(1 + 2**-11)) == [0]
    assert run(fused, [2**-126], 0.5, 0) == [2**-127]
    assert run(hr.compile(source, ftz=True).get_kernel("k"), [2**-126], 0.5, 0) == [0]


def test_an_unknown_option_suggests_the_nearest():
    with pytest.raises(ValueError, match="nearest is `use_fast_math`"):
        hr.compile(SCALE, fast_math=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1"])
def test_files_work_as_editors_save_them(tmp_path, encoding):
    folder = tmp_path / "déjà vu"
    folder.mkdir()
    (folder / "value.h").write_bytes("// été\r\n#define VALUE 6\r\n".encode(encoding))
    source = '#include "value.h"\r\n// café\r\n__global__ void k(float *x) { *x = VALUE; }'
    code = hr.compile(source.encode(encoding), include_path=folder)
    assert run(code.get_kernel("k"), [0]) == [6]


def test_a_changed_header_is_compiled_again(tmp_path):
    source = "#include <value.h>\n__global__ void k(float *x) { *x = VALUE; }"
    for value, is_cached in [(1, False), (1, True), (2, False)]:
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        code = hr.compile(source, include_path=tmp_path)
        assert (code.is_from_cache, run(code.get_kernel("k"), [0])) == (is_cached, [value])


def test_a_new_process_reads_the_cache_and_loads_no_compiler(device, tmp_path):
    script = """
        import headrace as hr
        code = hr.compile("template <class T> __global__ void k(T *x) { *x = 3; }",
                          name_expressions=["k<int>"])
        has_nvrtc = "libnvrtc" in open("/proc/self/maps").read()
        x = hr.empty(1, "int32")
        code.get_kernel("k<int>")(x, grid=1, block=1)
        print(code.is_from_cache, has_nvrtc, x.numpy()[0])"""
    outputs = [run_python(script, device, HEADRACE_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert outputs == [f"False {not device.is_cpu} 3\n", "True False 3\n"]


def test_threads_compile_at_once(device):
    def build(value):
        device.set_current()
        return hr.compile(f"__global__ void k(float *x) {{ *x = {value}; }} // {uuid.uuid4()}")

    with ThreadPoolExecutor(6) as pool:
        codes = list(pool.map(build, range(6)))
    assert [run(code.get_kernel("k"), [9]) for code in codes] == [[value] for value in range(6)]


def test_globals_are_found_by_name(stream):
    code = hr.compile("""
        __device__ float total; namespace n { __constant__ float table[2]; }
        __global__ void k(float *x) { *x = total = n::table[0] + n::table[1]; }""")
    table = code.get_global("n::table")
    assert (table.size, code.get_global("table").handle) == (8, table.handle)
    table.fill(np.float32(1.5).tobytes(), stream=stream)
    stream.sync()
    assert run(code.get_kernel("k"), [0]) == [3]
    assert code.get_global("total").size == 4
    with pytest.raises(LookupError, match="total"):
        code.get_global("sum")


def check_foreign(code):
    assert run(code.get_kernel("plain", "float *x, float a"), [2], 3) == [6]
    assert run(code.get_kernel("plain"), [2], np.float32(3)) == [6]
    with pytest.raises(TypeError):
        run(code.get_kernel("plain"), [2], 3.0)
    with pytest.raises((TypeError, ValueError), match="signature"):
        code.get_kernel("plain", "float *x, double a")
    assert run(code.get_kernel("_ZN1n7mangledEPff"), [2], 3) == [6]


@pytest.mark.parametrize("kind", ["cubin", "ptx"])
def test_saved_code_loads_from_bytes_or_a_file(tmp_path, kind):
    saved = hr.Program(SCALE, "c++").compile(kind).code
    load = getattr(hr.ObjectCode, f"from_{kind}")
    check_foreign(load(saved))
    (tmp_path / "code").write_bytes(saved)
    kernel = load(tmp_path / "code").get_kernel("mangled")
    assert run(kernel, [2], 3) == [6]
    with pytest.raises(TypeError, match=r"float\*"):
        run(kernel, [2], 3, dtype=np.int32)


def test_get_module_gives_the_current_devices_handle(device):
    code = hr.compile("__global__ void nothing() {}")
    assert code.get_module() and code.handle


def test_bytes_that_are_no_code_are_refused():
    with pytest.raises(ValueError, match="not device code"):
        hr.ObjectCode.from_cubin(b"hello")
    with pytest.raises(ValueError, match="cut short"):
        hr.ObjectCode.from_cubin(b"\x7fELF\x02\x01")


def nvcc(device, folder, source, *flags):
    (folder / "in.cu").write_text(source)
    command = ["nvcc", f"-arch=sm_{device.arch}", f"-I{ROOT}/include", *flags, "in.cu", "-o", "out"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "out"


@pytest.mark.gpu
@pytest.mark.parametrize("flags", [(), ("-Xfatbin", "-compress-all")])
def test_a_fatbin_from_nvcc_loads(device, tmp_path, flags):
    check_foreign(hr.ObjectCode.from_fatbin(nvcc(device, tmp_path, SCALE, "-fatbin", *flags)))


@pytest.mark.gpu
def test_an_object_from_nvcc_links_and_its_tensors_are_filled(device, tmp_path):
    source = """#include <headrace/tensor.cuh>
        __device__ float twice(float);
        __global__ void k(hr::tensor<float, 1> x) { x(threadIdx.x) = twice(x(threadIdx.x)); }"""
    caller = hr.ObjectCode.from_object(nvcc(device, tmp_path, source, "-dc"))
    callee = hr.compile(
        "__device__ float twice(float x) { return 2 * x; }", relocatable_device_code=True
    )
    assert run(hr.Linker(caller, callee).link("cubin").get_kernel("k"), [1, 2]) == [2, 4]


@pytest.mark.gpu
def test_a_kernel_launches_a_kernel_once_linked():
    code = hr.compile(
        "__global__ void child(float *x) { *x = 8; }"
        "__global__ void parent(float *x) { child<<<1, 1>>>(x); }",
        relocatable_device_code=True,
    )
    assert run(hr.Linker(code).link("cubin").get_kernel("parent"), [0]) == [8]
