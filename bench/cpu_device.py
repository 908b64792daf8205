"""Kernels on the CPU device, against plain C loops, on one core and two, and against Numba."""

import contextlib
import ctypes
import functools
import importlib.util
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import SAXPY, TILED, target

import headrace as hr

COUNT, SIDE, TILE = 1 << 22, 512, 16
SECONDS = 6  # for each comparison

KERNELS = r"""
__global__ void reduce(const float *x, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    float sum = i < n ? x[i] : 0;
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}"""

LOOPS = r"""
void saxpy(float a, const float *x, const float *y, float *out, int n) {
    for (int i = 0; i < n; i++) out[i] = a * x[i] + y[i];
}
void matmul(const float *a, const float *b, float *out, int n) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
            out[row * n + column] = sum;
        }
}
void reduce(const float *x, float *out, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    *out += sum;
}"""

Work = Callable[[], object]
CORES = sorted(os.sched_getaffinity(0))

os.environ["HEADRACE_DEVICE"] = "cpu"
stream = hr.Device().create_stream()
code = hr.compile(f"{SAXPY}{TILED}{KERNELS}")

with tempfile.TemporaryDirectory() as folder:
    library = Path(folder) / "loops.so"
    command = ["cc", "-O3", "-shared", "-fPIC", "-x", "c", "-", "-o", str(library)]
    subprocess.run(command, input=LOOPS, text=True, check=True)
    loops = ctypes.CDLL(str(library))


def seconds(work: Work, cores: int = 1) -> float:
    for thread in os.listdir("/proc/self/task"):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), CORES[:cores])
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def as_kernel(name: str, arguments: tuple[object, ...], **shape: object) -> Work:
    kernel = code.get_kernel(name)
    return lambda: (kernel(*arguments, stream=stream, **shape), stream.sync())


def as_loop(name: str, arguments: tuple[object, ...]) -> Work:
    def for_c(value: object) -> object:
        if isinstance(value, np.ndarray):
            return ctypes.c_void_p(value.ctypes.data)
        return ctypes.c_float(value) if isinstance(value, float) else value

    converted = [for_c(value) for value in arguments]
    return lambda: loops[name](*converted)


def check_agreement(out: np.ndarray, *works: Work) -> None:
    results = []
    for work in works:
        out[...] = 0
        work()
        results.append(out.copy())
    np.testing.assert_array_equal(*results)


def compare(name: str, limit: float, out: np.ndarray, *arguments: object, **shape: object) -> None:
    kernel, loop = as_kernel(name, arguments, **shape), as_loop(name, arguments)
    check_agreement(out, kernel, loop)
    rounds, deadline = [], time.monotonic() + SECONDS
    while time.monotonic() < deadline:
        rounds.append((seconds(loop), seconds(kernel), seconds(kernel, 2)))
    plain, one, two = np.min(rounds, axis=0)
    print(f"  {name}: C {plain * 1e3:.2f} ms, one core {one * 1e3:.2f}, two {two * 1e3:.2f}")
    target(f"{name} on one core / the C loop", one / plain, limit)
    if len(CORES) > 1:
        target(f"{name} on two cores / one", two / one, round(1 / 1.7, 3))


def compare_with_numba(x: np.ndarray, y: np.ndarray) -> None:
    """The simulator starts a Python thread for each of the kernel's, so its problems are small."""
    os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
    # The simulator swaps this global for its own while a kernel runs.
    global cuda
    from numba import cuda, float32

    @cuda.jit
    def saxpy(a, x, y, out, n):
        i = cuda.grid(1)
        if i < n:
            out[i] = a * x[i] + y[i]

    @cuda.jit
    def matmul(a, b, out, n):
        left = cuda.shared.array((TILE, TILE), float32)
        right = cuda.shared.array((TILE, TILE), float32)
        x, y, (column, row), total = cuda.threadIdx.x, cuda.threadIdx.y, cuda.grid(2), 0.0
        for start in range(0, n, TILE):
            left[y, x] = a[row * n + start + x]
            right[y, x] = b[(start + y) * n + column]
            cuda.syncthreads()
            for k in range(TILE):
                total += left[y, k] * right[k, x]
            cuda.syncthreads()
        out[row * n + column] = total

    n, side = 1 << 14, 2 * TILE
    x, y, out = x[:n], y[:n], np.zeros(n, np.float32)
    for name, theirs, arguments, grid, block in (
        ("saxpy", saxpy, (2.0, x, y, out, n), n // 256, 256),
        ("matmul", matmul, (x, y, out, side), (2, 2), (TILE, TILE)),
    ):
        ours = as_kernel(name, arguments, grid=grid, block=block)
        simulated = functools.partial(theirs[grid, block], *arguments)
        check_agreement(out, ours, simulated)
        ratio = seconds(simulated) / min(seconds(ours) for _ in range(15))
        print(f"= {name} in Numba's simulator / here, on one core: {ratio:,.0f} x")


def main() -> None:
    # Small whole numbers add up exactly, in any order.
    x, y = np.random.default_rng(1).integers(0, 4, (2, COUNT)).astype(np.float32)
    out, side = np.zeros(COUNT, np.float32), SIDE // TILE
    compare("saxpy", 6, out, 2.0, x, y, out, COUNT, grid=COUNT // 256, block=256)
    compare("matmul", 0.7, out, x, y, out, SIDE, grid=(side, side), block=(TILE, TILE))
    compare("reduce", 10, out, x, out, COUNT, grid=COUNT // 256, block=256)
    if importlib.util.find_spec("numba"):
        compare_with_numba(x, y)
    else:
        print("Install numba to compare with its CUDA simulator.")


if __name__ == "__main__":
    main()
