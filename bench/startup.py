"""What a new process pays: the import, and a compile that the disk cache answers."""

import statistics
import subprocess
import sys

from harness import ROOT, SAXPY, target

IMPORT = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
COMPILE = """
import time, headrace as hr
from pathlib import PosixPath
hr.Device()
start = time.perf_counter()
code = hr.compile({!r})
seconds = time.perf_counter() - start
assert not code.is_from_cache or "libnvrtc" not in open("/proc/self/maps").read()
print(seconds if code.is_from_cache else "inf")
"""
FETCH = """
import time, headrace as hr
names = [f"k{{i}}" for i in range({})]
code = hr.compile("".join(f"__global__ void {{name}}(int *x) {{{{}}}}" for name in names))
start = time.perf_counter()
kernels = [code.get_kernel(name) for name in names]
print(time.perf_counter() - start)
"""


def median_ms(label, script, runs):
    command = [sys.executable, "-c", script]
    times = [1e3 * float(subprocess.check_output(command)) for _ in range(runs + 1)]
    time = statistics.median(times[1:])
    print(f"  {label:<64} {time:12.3f} ms")
    return time


ours = median_ms("import headrace", IMPORT.format("headrace"), 5)
theirs = median_ms("import cuda.core", IMPORT.format("cuda.core"), 3)
warm = median_ms("compile, warm cache, NVRTC not loaded", COMPILE.format(SAXPY), 3)
program = median_ms("the same, softmax.cu", COMPILE.format(ROOT / "examples" / "softmax.cu"), 3)
few, many = (median_ms(f"fetch {n} kernels", FETCH.format(n), 1) / n for n in (400, 4000))
target("import headrace / import cuda.core", ours / theirs, 0.05)
target("compile with a warm cache, in a new process", warm, 1, "ms")
target("the same, for a file that includes the C++ library", program, 20, "ms")
target("fetching each of 4,000 kernels / each of 400", many / few, 1.5)
