"""What the benchmarks share. Cases take turns, round after round, so that they see one machine."""

import ctypes
import functools
import os
import statistics
import timeit
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

SAXPY = r"""
extern "C" __global__ void saxpy(float a, const float *x, const float *y, float *out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = a * x[i] + y[i];
}"""

# Makes so many calls, and gives the seconds that they took.
Case = Callable[[int], float]


def statement(code: str, names: dict[str, object]) -> Case:
    """A case that runs Python code in a loop, with no function call around it."""
    return timeit.Timer(code, globals=names).timeit


@functools.cache
def native() -> ctypes.CDLL:
    """bench/native*.c."""
    library = ctypes.CDLL(str(ROOT / "build" / "release" / "bench" / "libbench_native.so"))
    library.set_up(SAXPY.encode())
    for function in (library.raw_launches, library.raw_capture, library.launches):
        function.argtypes, function.restype = [ctypes.c_long], ctypes.c_double
    return library


def measure(
    cases: dict[str, Case], sync: Callable[[], object], calls: int = 200, rounds: int = 101
) -> dict[str, float]:
    """The median microseconds per call of each case, which it also prints. `sync` is not timed."""
    times: dict[str, list[float]] = {name: [] for name in cases}
    warm_up = 1 + rounds // 10
    for _ in range(warm_up + rounds):
        for name, case in cases.items():
            times[name].append(case(calls) / calls * 1e6)
            sync()
    medians = {name: statistics.median(each[warm_up:]) for name, each in times.items()}
    for name, time in medians.items():
        print(f"  {name:<64} {time:12.3f} us")
    return medians


def resident_kib() -> int:
    """The memory in use now. A peak would hide growth below what starting up took."""
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") // 1024


def target(label: str, value: float, limit: float, unit: str = "x") -> None:
    """Prints a figure beside the most that it should be."""
    verdict = "met" if value <= limit else "MISSED"
    print(f"= {label:<64} {value:8.3f} {unit}  (at most {limit}: {verdict})")


TILED = r"""
#define TILE 16
__global__ void matmul(const float *a, const float *b, float *out, int n) {
    __shared__ float left[TILE][TILE], right[TILE][TILE];
    int x = threadIdx.x, y = threadIdx.y;
    int row = blockIdx.y * TILE + y, column = blockIdx.x * TILE + x;
    float sum = 0;
    for (int start = 0; start < n; start += TILE) {
        left[y][x] = a[row * n + start + x];
        right[y][x] = b[(start + y) * n + column];
        __syncthreads();
        for (int k = 0; k < TILE; k++) sum += left[y][k] * right[k][x];
        __syncthreads();
    }
    out[row * n + column] = sum;
}
"""
