"""Kernels and helpers that many tests share."""

import contextlib
import functools
import gc
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import pytest

import headrace as hr

ROOT = Path(__file__).parent.parent
IS_UNDER_MEMCHECK = os.environ.get("HEADRACE_TEST_MEMCHECK") == "1"
STALL_SECONDS = 2 if IS_UNDER_MEMCHECK else 10
expired_stalls = []

NVVM_IR = """target triple = "nvptx64-nvidia-cuda"
target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-i128:128:128-f32:32:32-f64:64:64-v16:16:16-v32:32:32-v64:64:64-v128:128:128-n16:32:64"
declare float @__nv_sqrtf(float)
define void @root(float* %x) {
  %old = load float, float* %x
  %new = call float @__nv_sqrtf(float %old)
  store float %new, float* %x
  ret void
}
!nvvm.annotations = !{!0}
!0 = !{void (float*)* @root, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"""  # noqa: E501

# Only a compiler for whole programs takes source that ends with this.
HOST_CODE = "\n#include <sys/time.h>\nint main() { return cudaDeviceSynchronize(); }\n"
needs_nvidias_compilers = pytest.mark.skipif(
    not (shutil.which("nvcc") or Path("/usr/local/cuda/bin/nvcc").exists()),
    reason="there is no CUDA toolkit",
)

SOURCE = r"""
__device__ unsigned long long now() {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}
__global__ void hold(const volatile int *flag, unsigned long long nanoseconds) {
    for (unsigned long long start = now(); !(flag && *flag) && now() - start < nanoseconds;)
        __nanosleep(20000);
}
__global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}
__global__ void fill(float *y, float value, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = value;
}
__global__ void copy(float *y, const float *x, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i];
}
"""


class Kernels:
    """All loaded at once, as loading one can wait for a stream that a test is holding up."""

    def __init__(self):
        code = hr.compile(SOURCE)
        self.hold, self.saxpy = code.get_kernel("hold"), code.get_kernel("saxpy")
        self.fill, self.copy = code.get_kernel("fill"), code.get_kernel("copy")


def cached_per_device(function):
    """Keeps a result for each set of arguments and current device."""
    cached = functools.cache(lambda device, *arguments: function(*arguments))
    return lambda *arguments: cached(hr.Device(), *arguments)


kernels = cached_per_device(Kernels)


def delay(stream, seconds=0.05):
    """Keeps a stream busy, so that work which does not wait for it runs first."""
    kernels().hold(None, int(seconds * 1e9), grid=1, block=1, stream=stream)


@contextlib.contextmanager
def stalled(stream):
    """Holds a stream up until the block ends. A test that blocks behind it waits STALL_SECONDS."""
    flag = hr.empty(1, "int32", resource=hr.PinnedMemoryResource())
    host = np.asarray(flag)
    host[0] = 0
    hold, start = kernels().hold, time.monotonic()
    hold(flag, STALL_SECONDS * 10**9, grid=1, block=1, stream=stream)
    try:
        yield
    finally:
        host[0] = 1
        if time.monotonic() - start >= STALL_SECONDS:
            expired_stalls.append(start)


def eventually(condition, seconds=10):
    """Whether a condition comes true, as a release on the library's own thread does."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
        hr.Device()  # any call drops the references that have been released
    return True


def settle(device):
    """Clears garbage, whose other libraries' destructors could spoil a capture or a callback."""
    gc.collect()
    device.sync()


def child_environment(device=None, **changes):
    """This process's, for another. None removes a variable."""
    paths = [str(ROOT / "python"), str(ROOT / "tests"), *sys.path]
    # With more hardware queues than the default, a context takes seconds longer to make.
    ours = {"PYTHONPATH": os.pathsep.join(paths), "CUDA_DEVICE_MAX_CONNECTIONS": None}
    if device is not None:
        ours["HEADRACE_DEVICE"] = "cpu" if device.is_cpu else "cuda"
    merged = os.environ | ours | changes
    return {name: value for name, value in merged.items() if value is not None}


def start_python(script, device=None, **environment):
    """A new process, for what cannot be undone in this one: a fault on a GPU, a fork, an exit."""
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(script)],
        env=child_environment(device, **environment),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish_python(script, device=None, **environment):
    """A script's exit status, stdout and stderr. One that hangs is killed."""
    with start_python(script, device, **environment) as process:
        try:
            output, errors = process.communicate(timeout=100)
        finally:
            process.kill()
    return process.returncode, output, errors


def run_python(script, device=None, **environment):
    """What a script prints. It must exit with 0, and print nothing to stderr."""
    status, output, errors = finish_python(script, device, **environment)
    assert (status, errors) == (0, ""), errors
    return output
