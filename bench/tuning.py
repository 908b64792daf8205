"""A search of 96 candidates for a tiled matrix multiply, beside Triton's, with empty caches."""

import itertools
import os
import tempfile
import time

os.environ["HEADRACE_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = tempfile.mkdtemp()

import torch
import triton
import triton.language as tl
from harness import target

import headrace as hr

N = 1024
SPACE = {"BM": [16, 32, 64, 128], "BN": [16, 32, 64, 128], "BK": [16, 32], "WARPS": [2, 4, 8]}
SOURCE = r"""
__global__ void matmul(const float *a, const float *b, float *c, int n) {
    constexpr int ROWS = 2 * WARPS, TM = BM / ROWS, TN = BN / 16;
    __shared__ float left[BM][BK + 1], right[BK][BN];
    const int x = threadIdx.x % 16, y = threadIdx.x / 16;
    const int row = blockIdx.y * BM, column = blockIdx.x * BN;
    float sums[TM][TN] = {};
    for (int k = 0; k < n; k += BK) {
        for (int i = threadIdx.x; i < BM * BK; i += 32 * WARPS)
            left[i / BK][i % BK] = a[(row + i / BK) * n + k + i % BK];
        for (int i = threadIdx.x; i < BK * BN; i += 32 * WARPS)
            right[i / BN][i % BN] = b[(k + i / BN) * n + column + i % BN];
        __syncthreads();
        for (int at = 0; at < BK; at++)
            for (int i = 0; i < TM; i++)
                for (int j = 0; j < TN; j++)
                    sums[i][j] += left[y + i * ROWS][at] * right[at][x + j * 16];
        __syncthreads();
    }
    for (int i = 0; i < TM; i++)
        for (int j = 0; j < TN; j++) c[(row + y + i * ROWS) * n + column + x + j * 16] = sums[i][j];
}"""


@triton.autotune(
    [
        triton.Config({"BM": m, "BN": n, "BK": k}, num_warps=warps, num_stages=1)
        for m, n, k, warps in itertools.product(*SPACE.values())
    ],
    key=["n"],
)
@triton.jit
def triton_matmul(a, b, c, n, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    rows = (tl.program_id(1) * BM + tl.arange(0, BM))[:, None]
    columns = (tl.program_id(0) * BN + tl.arange(0, BN))[None, :]
    sums = tl.zeros((BM, BN), tl.float32)
    for k in range(0, n, BK):
        at = k + tl.arange(0, BK)
        left, right = tl.load(a + rows * n + at[None, :]), tl.load(b + at[:, None] * n + columns)
        sums += tl.dot(left, right, input_precision="ieee")
    tl.store(c + rows * n + columns, sums)


def shape(config, *_):
    return {"grid": (N // config["BN"], N // config["BM"]), "block": 32 * config["WARPS"]}


def seconds_of(search):
    start = time.perf_counter()
    result = search()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - start
    torch.testing.assert_close(c, a @ b, rtol=1e-3, atol=1e-3)
    c.zero_()
    return seconds, result


def search():
    matmul = hr.autotune(SOURCE, "matmul", SPACE, shape)
    matmul(a, b, c, N)
    return matmul


def full_time(config):
    kernel = hr.compile(SOURCE, define_macro=config).get_kernel("matmul")
    return hr.benchmark(kernel, a, b, c, N, **shape(config)).median


a, b, c = torch.randn(3, N, N, device="cuda")
ours, matmul = seconds_of(search)
print(f"= Headrace's search took {ours:.1f} s", flush=True)
leaders = sorted((each for each in matmul.results if each.time), key=lambda each: each.time)[:16]
best = min(full_time(each.config) for each in leaders)
target(
    "The winner / the best of the 16 leaders, timed in full", full_time(matmul.best) / best, 1.03
)
theirs, _ = seconds_of(lambda: triton_matmul[lambda m: (N // m["BN"], N // m["BM"])](a, b, c, N))
target(f"The search / Triton's, which took {theirs:.1f} s", ours / theirs, 0.5)
