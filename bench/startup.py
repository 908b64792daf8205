"""What a new process pays: the import, and a compile that the disk cache answers."""

import statistics
import subprocess
import sys

from harness import SAXPY, target

IMPORT = "import time; start = time.perf_counter(); import {}; print(time.perf_counter() - start)"
COMPILE = f"""
import time, headrace as hr
hr.Device()
start = time.perf_counter()
code = hr.compile({SAXPY!r})
seconds = time.perf_counter() - start
assert not code.is_from_cache or "libnvrtc" not in open("/proc/self/maps").read()
print(seconds if code.is_from_cache else "inf")
"""


def median_ms(label, script, runs):
    command = [sys.executable, "-c", script]
    times = [1e3 * float(subprocess.check_output(command)) for _ in range(runs + 1)]
    time = statistics.median(times[1:])
    print(f"  {label:<64} {time:12.3f} ms")
    return time


ours = median_ms("import headrace", IMPORT.format("headrace"), 5)
theirs = median_ms("import cuda.core", IMPORT.format("cuda.core"), 3)
warm = median_ms("compile, warm cache, NVRTC not loaded", COMPILE, 3)
target("import headrace / import cuda.core", ours / theirs, 0.05)
target("compile with a warm cache, in a new process", warm, 1, "ms")
