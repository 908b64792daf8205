"""The headers that the CPU device has in place of the toolkit's."""

import string

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import headrace as hr

pytestmark = [pytest.mark.cpu, pytest.mark.usefixtures("device")]

ABSENT = {
    "cuRAND": "#include <curand_kernel.h>",
    "dynamic parallelism": "__global__ void c() {}\n__global__ void k() { c<<<1, 1>>>(); }",
    "tiles of more than 32": """
        #include <cooperative_groups.h>
        using namespace cooperative_groups;
        __global__ void k() { tiled_partition<64>(this_thread_block()).sync(); }""",
}


@pytest.mark.parametrize("feature", ABSENT)
def test_what_is_absent_is_refused_by_name(feature):
    with pytest.raises(hr.CompileError, match=f"the CPU device has no {feature}"):
        hr.compile(ABSENT[feature])


HEADERS = """assert.h cassert cfloat climits cmath cstddef cstdint cstdio cstdlib cstring
cuComplex.h cuda.h cuda_bf16.h cuda_fp8.h cuda_pipeline.h cuda_runtime.h device_launch_parameters.h
new math_constants.h cooperative_groups/reduce.h cooperative_groups/memcpy_async.h"""


def test_headers_work_together_under_a_users_macros(launch):
    source = "".join(f"#include <{name}>\n" for name in HEADERS.split())
    source += """
        __global__ void k(double *out) {
            for (double each : {std::sqrt(M_PI), double(FLT_EPSILON), double(INT64_MIN),
                                double(USHRT_MAX), 1.0 * sizeof(std::uintptr_t), 1.0 * N})
                *out++ = each;
        }"""
    words = ["value", "mask", "lane", "width", "result", "device", "shared", "Group", "a", "i", "n"]
    macros = [f"{name}=4" for name in [*string.ascii_uppercase, *words]]
    out = np.zeros(6)
    launch(hr.compile(source, define_macro=macros).get_kernel("k"), out, grid=1, block=1)
    assert_array_equal(out, [np.sqrt(np.pi), 2.0**-23, -(2.0**63), 65535, 8, 4])


def test_narrowing_in_braces_is_allowed_as_in_nvrtc(launch):
    source = """
        __global__ void k(int2 *out) {
            out[threadIdx.x] = {threadIdx.x, blockDim.x};
        }"""
    out = np.zeros((2, 2), np.int32)
    launch(hr.compile(source).get_kernel("k"), out, grid=1, block=2)
    assert_array_equal(out, [[0, 2], [1, 2]])
