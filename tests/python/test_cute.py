"""A kernel that is written with CuTe, from the headers of the nvidia-cutlass package."""

import importlib.util
from pathlib import Path

import numpy as np
import pytest

import headrace as hr

SOURCE = r"""
#include <cute/tensor.hpp>
using namespace cute;

__global__ void tile(const void *left, const void *right, float *out) {
    auto mma = make_tiled_mma(ATOM{});
    auto layout = tile_to_shape(GMMA::Layout_K_SW128_Atom<half_t>{}, Shape<_64, _64>{});
    auto plain = make_layout(Shape<_64, _64>{}, LayoutRight{});
    __shared__ alignas(1024) half_t memory[2][64 * 64];
    Tensor a = make_tensor(make_smem_ptr(memory[0]), layout), b = make_tensor(make_smem_ptr(memory[1]), layout);
    for (int i = threadIdx.x; i < 64 * 64; i += blockDim.x) {
        a(i) = make_tensor((const half_t *)left, plain)(i);
        b(i) = make_tensor((const half_t *)right, plain)(i);
    }
    asm volatile("fence.proxy.async;" ::: "memory");
    __syncthreads();
    auto own = mma.get_slice(threadIdx.x);
    Tensor c = own.partition_C(make_tensor(make_gmem_ptr(out), plain));
    Tensor sums = own.make_fragment_C(c);
    clear(sums);
#if BY_WARPGROUP
    warpgroup_fence_operand(sums);
    warpgroup_arrive();
    gemm(mma, own.partition_fragment_A(a), own.partition_fragment_B(b), sums);
    warpgroup_commit_batch();
    warpgroup_wait<0>();
    warpgroup_fence_operand(sums);
#else
    gemm(mma, own.partition_A(a), own.partition_B(b), sums);
#endif
    copy(sums, c);
}"""


@pytest.mark.parametrize(
    ("atom", "threads"),
    [
        ("SM80_16x8x16_F32F16F16F32_TN", 32),
        ("SM90_64x64x16_F32F16F16_SS<GMMA::Major::K, GMMA::Major::K>", 128),
    ],
)
def test_a_tile_is_multiplied(hopper, atom, threads):
    package = importlib.util.find_spec("cutlass_library")
    if package is None:
        pytest.skip("nvidia-cutlass is not installed")
    headers = Path(package.submodule_search_locations[0], "source", "include")
    macros = {"ATOM": atom, "BY_WARPGROUP": threads == 128}
    kernel = hr.compile(SOURCE, include_path=[headers], define_macro=macros).get_kernel("tile")
    a, b = np.random.default_rng(1).integers(-8, 8, (2, 64, 64)).astype("float16")
    out = hr.empty((64, 64), "float32")
    kernel(hr.to_device(a), hr.to_device(b), out, grid=1, block=threads)
    assert (out.numpy() == a.astype("float32") @ b.T).all()
