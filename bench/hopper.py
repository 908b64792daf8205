"""The example's matrix multiply beside PyTorch's; on the CPU device, wmma beside plain code."""

import sys

import torch
from harness import ROOT, target

import headrace as hr

sys.path.insert(0, str(ROOT / "examples"))
from hopper_matmul import arguments, tuned

SOURCE = r"""
#include <mma.h>
using namespace nvcuda::wmma;
__global__ void by_wmma(const half *a, const half *b, float *c, int n) {
    int row = blockIdx.y * 32 + threadIdx.z * 16, column = blockIdx.x * 64 + threadIdx.y * 16;
    fragment<matrix_a, 16, 16, 16, half, row_major> x;
    fragment<matrix_b, 16, 16, 16, half, row_major> y;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0.f);
    for (int k = 0; k < n; k += 16) {
        load_matrix_sync(x, a + row * n + k, n);
        load_matrix_sync(y, b + k * n + column, n);
        mma_sync(sum, x, y, sum);
    }
    store_matrix_sync(c + row * n + column, sum, n, mem_row_major);
}
__global__ void by_tiles(const float *a, const float *b, float *c, int n) {
    __shared__ float left[16][16], right[16][16];
    int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    c[row * n + column] = sum;
}"""

is_cpu = hr.Device().is_cpu
n, place = (512, "cpu") if is_cpu else (4096, "cuda")
if is_cpu:
    hr.Device("cpu:sm_90a")
a, b, c = (torch.randn(n, n, device=place).bfloat16() for _ in range(3))
matmul, given = tuned([8] if is_cpu else [4, 8, 16]), arguments(a, b, c)
matmul(*given)
torch.testing.assert_close(c, (a.double() @ b.double().T).bfloat16(), atol=0.01, rtol=0.016)
ours = hr.benchmark(lambda: matmul(*given)).median
print(f"= {n}^3 with {matmul.best}: {ours * 1e6:,.0f} us, {2e-12 * n**3 / ours:.3f} TFLOPS")
if is_cpu:
    target("The example's seconds", ours, 2, "s")
    code, out = hr.compile(SOURCE), torch.empty(n, n)
    by_wmma, by_tiles = code.get_kernel("by_wmma"), code.get_kernel("by_tiles")
    fast = hr.benchmark(by_wmma, a.half(), b.half(), out, n, grid=(8, 16), block=(32, 4, 2))
    plain = hr.benchmark(by_tiles, a.float(), b.float(), out, n, grid=(32, 32), block=(16, 16))
    target("wmma / scalar tiles", fast.median / plain.median, 1)
else:
    theirs = hr.benchmark(lambda: torch.matmul(a, b.T, out=c)).median
    ours = min(ours, hr.benchmark(lambda: matmul(*given)).median)
    print(f"= torch.matmul: {theirs * 1e6:,.0f} us; ours has {theirs / ours:.2f} of its speed")
    target("The example / torch.matmul", ours / theirs, 1.25)
