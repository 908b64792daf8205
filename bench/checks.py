"""What the checks inside a kernel cost, on the current device, beside compute-sanitizer."""

import shutil
import subprocess
import sys
import time

import numpy as np
from harness import SAXPY, TILED, target

import headrace as hr

SOURCE = r"""
__global__ void naive(const float *a, const float *b, float *out, int n) {
    int row = blockIdx.y * TILE + threadIdx.y, column = blockIdx.x * TILE + threadIdx.x;
    float sum = 0;
    for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
    out[row * n + column] = sum;
}"""

device = hr.Device()
count, side = (1 << 22, 512) if device.is_cpu else (1 << 24, 1024)
code = hr.compile(SAXPY + TILED + SOURCE)
x, y, out = (hr.to_device(np.ones(count, "float32")) for _ in range(3))
square = (x, y, out, side), {"threads": (side, side), "block": (16, 16)}
CASES = {
    "saxpy": ((2.0, x, y, out, count), {"threads": count}),
    "matmul": square,
    "naive": square,
}
GOALS = {"matmul": 8} if device.is_cpu else {"saxpy": 1.3, "matmul": 1.3, "naive": 2}


def seconds(name, launches, rounds):
    kernel, (arguments, shape) = code.get_kernel(name), CASES[name]
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        for _ in range(launches):
            kernel(*arguments, **shape)
        device.sync()
        times.append((time.perf_counter() - start) / launches)
    return min(times[1:])


if sys.argv[1:] == ["--once"]:
    print(*(seconds(name, 1, 1) for name in CASES))
    sys.exit()

plain = {}
for name in CASES:
    taken = []
    for is_on in False, True:
        hr.set_checking(is_on)
        taken.append(seconds(name, 1 if device.is_cpu else 20, 7))
    plain[name] = taken[0]
    print(f"= {name}: {taken[0] * 1e6:,.0f} us, and checked {taken[1] / taken[0]:.2f} x")
    if name in GOALS:
        target(f"{name}, checked / plain", taken[1] / taken[0], GOALS[name])

if not device.is_cpu and shutil.which("compute-sanitizer"):
    tool = ["compute-sanitizer", "--report-api-errors", "no"]
    printed = subprocess.check_output([*tool, sys.executable, __file__, "--once"], text=True)
    line = next(each for each in printed.splitlines() if not each.startswith("="))
    for name, taken in zip(CASES, line.split(), strict=True):
        print(f"= {name} under compute-sanitizer / plain: {float(taken) / plain[name]:.0f} x")
