"""The CPU device's compiler and NVIDIA's take the same source, and refuse the same source."""

import numpy as np
import pytest

import headrace as hr
from support import HOST_CODE, needs_nvidias_compilers

C_HEADERS = ["stdint", "stddef", "limits", "float", "math", "stdio", "stdlib", "string", "assert"]
C_NAMES = """int n = 0; memset(&n, 0, sizeof n); assert(n == 0); if (n) printf("%d", n);
    struct S { int a, b; }; free(malloc(n));
    return offsetof(S, b) + UINT8_MAX - 255 + (INT_MAX > DBL_EPSILON) + int(M_PI) +
        int_fast8_t(34)"""

# The text before the kernel, and the body of a function that gives 42.
TAKEN = {
    "c-headers": ("".join(f"#include <{name}.h>\n" for name in C_HEADERS), C_NAMES),
    "c++-spellings": (
        "".join(f"#include <c{name}>\n" for name in C_HEADERS),
        C_NAMES + " + std::size_t(std::sqrt(0.f)) + std::uint64_t(std::abs(0))",
    ),
    "no-include": ("", "return uint32_t(40) + ushort(1) + uint(-INFINITY < 0) + int64_t(NAN == 0)"),
    "own-types": (
        "typedef unsigned long uint64_t; typedef char int8_t; struct uint { int v; };",
        "return uint{40}.v + uint64_t(1) + int8_t(1)",
    ),
    "own-constants": (
        "#ifndef INFINITY\n#define INFINITY 40\n#endif\n__device__ const int NAN = 2;",
        "return INFINITY + NAN",
    ),
    "own-std": (
        "namespace std { template <class T> __device__ T min(T a, T b) { return a + b; } }",
        "return std::min(40, 2)",
    ),
    "own-traits": (
        "namespace std { template <class T> struct is_same { enum { value = 42 }; }; }",
        "return std::is_same<int>::value",
    ),
    "library": (
        "#include <algorithm>\n#include <limits>\n#include <type_traits>\n#include <utility>",
        """std::conditional_t<std::is_signed_v<int>, int, void> a = 0, b = 35; std::swap(a, b);
        return std::max(a, b) + std::min(std::numeric_limits<signed char>::digits, 9)""",
    ),
    "beside-cccl": (
        "#include <stdint.h>\n#include <float.h>\n#include <cuda/std/limits>\n"
        "#include <cuda/std/cstdint>\n#include <cuda/std/cmath>\n#include <limits.h>\n"
        "#include <math.h>\n#include <assert.h>\n#include <cuda_fp16.h>\n#include <cuda.h>",
        "return uint64_t(41) + cuda::std::isinf(INFINITY)",
    ),
    "cub": (
        "#include <cub/cub.cuh>",
        """using Sum = cub::BlockReduce<int, 1>; __shared__ Sum::TempStorage room;
        return Sum(room).Sum(42)""",
    ),
    "thrust": ("#include <thrust/complex.h>", "return (thrust::complex<float>(6, 0) * 7.f).real()"),
    "host-helper": ("inline int twice(int v) { return 2 * v; }", "return 42"),
    "full-shared": (
        "",
        "__shared__ volatile char a[47 << 10], b[1024]; a[blockIdx.x] = b[blockIdx.x] = 21;"
        "return a[0] + b[0]",
    ),
    "full-constant": ("__constant__ int table[16384] = {42};", "return table[blockIdx.x]"),
    "large-const-table": ("__device__ const int table[20000] = {42};", "return table[blockIdx.x]"),
}

SHARED = "__shared__ volatile char s[30000]; s[threadIdx.x] = 1; return s[blockIdx.x]"
REFUSED = {
    "shared": ("", SHARED.replace("30000", "49153"), "shared"),
    "shared-of-callees": (
        f"__device__ __noinline__ int other() {{ {SHARED}; }}",
        SHARED + " + other()",
        "shared",
    ),
    "constant": ("__constant__ int a[9000], b[9000];", "return a[blockIdx.x] + b[1]", "const"),
    "parameters": (
        "struct Big { char bytes[32765]; }; __global__ void big(Big) {}",
        "return 0",
        "(?i)parameter",
    ),
    "host-function": ("int host() { return 1; }", "return host()", "host"),
    "host-variable": ("int host = 1;", "return host", "host"),
    "host-table": (HOST_CODE + "const int table[] = {1, 2};", "return table[blockIdx.x]", "table"),
    "undefined": ("__device__ int absent();", "return absent()", "absent"),
    "exception": ("", "throw 1", "exception|throw"),
}


def source_of(head, body):
    return f"{head}\n__device__ int f() {{ {body}; }}\n__global__ void k(int *x) {{ *x = f(); }}\n"


def result(code):
    x = hr.empty(1, "int32")
    code.get_kernel("k")(x, grid=1, block=1)
    return x.numpy()[0]


@pytest.mark.parametrize("case", TAKEN)
def test_a_device_takes(device, case):
    code = hr.compile(source_of(*TAKEN[case]))
    assert (result(code), code.log) == (42, "")


@needs_nvidias_compilers
@pytest.mark.parametrize("case", TAKEN)
def test_nvidias_compiler_takes(case):
    code = hr.compile(source_of(*TAKEN[case]), arch="sm_90")
    assert (code.code[:4], code.log) == (b"\x7fELF", "")


@pytest.mark.parametrize("case", REFUSED)
def test_a_device_refuses(device, case):
    with pytest.raises(hr.CompileError, match=REFUSED[case][2]):
        hr.compile(source_of(*REFUSED[case][:2]))


@needs_nvidias_compilers
@pytest.mark.parametrize("case", REFUSED)
def test_nvidias_compiler_refuses(case):
    with pytest.raises(hr.CompileError, match=REFUSED[case][2]):
        hr.compile(source_of(*REFUSED[case][:2]), arch="sm_90")


NAMES = ["T", "x", "a", "b", "value", "size", "mask", "width", "type", "n", "i", "N", "data"]
TUNED = f"""#include <cuda_fp16.h>
#include <cooperative_groups.h>
#include <headrace/tensor.cuh>
__global__ void k(int *out) {{ *out = __shfl_sync(1, int(__half({"+".join(NAMES)})), 0) + ON; }}
#if !ON || OFF
#error a boolean
#endif
"""
MACROS = dict.fromkeys(NAMES, 2) | {"ON": True, "OFF": False}


@pytest.mark.parametrize("host", ["", HOST_CODE], ids=["plain", "host"])
def test_a_macro_may_have_any_name(device, host):
    assert result(hr.compile(TUNED + host, define_macro=MACROS)) == 2 * len(NAMES) + 1


@needs_nvidias_compilers
@pytest.mark.parametrize("host", ["", HOST_CODE], ids=["plain", "host"])
def test_a_macro_may_have_any_name_for_nvidias_compilers(host):
    assert hr.compile(TUNED + host, define_macro=MACROS, arch="sm_90").code[:4] == b"\x7fELF"


@needs_nvidias_compilers
@pytest.mark.cpu
def test_code_for_an_absent_gpu_is_built_at_once_and_clang_builds_what_runs(device):
    code = hr.compile(source_of("", "return __CUDA_ARCH__"), arch="sm_90")
    assert code.code[:4] == b"\x7fELF"
    assert result(code) == 800
    with pytest.raises(hr.CompileError, match="this chip"):
        hr.compile("#if __CUDA_ARCH__ == 900\n#error this chip\n#endif", arch="sm_90")


RANDOM = source_of(
    "#include <curand_kernel.h>",
    "curandState state; curand_init(1, 0, 0, &state); return 41 + (curand_uniform(&state) > 0)",
)


@needs_nvidias_compilers
def test_curand_builds_for_a_gpu():
    assert hr.compile(RANDOM, arch="sm_90").code[:4] == b"\x7fELF"


@pytest.mark.gpu
def test_curand_runs_on_a_gpu(device):
    assert result(hr.compile(RANDOM)) == 42


@pytest.mark.gpu
@pytest.mark.parametrize("host", ["", HOST_CODE], ids=["plain", "host"])
def test_only_a_final_cubin_gets_the_features_of_its_very_chip(device, host):
    source = source_of("", "\n#ifdef __CUDA_ARCH_FEAT_SM90_ALL\nreturn 1;\n#endif\nreturn 0") + host
    assert result(hr.compile(source)) == (device.arch == "90")
    assert result(hr.Program(source, "c++").compile("ptx")) == 0
    assert result(hr.compile(source, relocatable_device_code=True)) == 0
    assert result(hr.Linker(hr.Program(source, "c++").compile("ltoir")).link("cubin")) == 0


@pytest.mark.gpu
@pytest.mark.parametrize("host", ["", HOST_CODE], ids=["plain", "host"])
def test_a_kernel_launches_another_with_no_link(device, host):
    source = """template <class T> __global__ void child(T *x) { *x = 42; }
        template <class T> __global__ void parent(T *x) { child<<<1, 1>>>(x); }
        __global__ void k(int *x) { child<<<1, 1>>>(x); }"""
    code = hr.compile(source + host, relocatable_device_code=True)
    assert result(code) == 42
    x = hr.to_device(np.zeros(1))
    code.get_kernel("parent")(x, grid=1, block=1)
    assert x.numpy()[0] == 42
