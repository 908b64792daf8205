"""Counts the captures of CuPy's, on a blocking stream, that Headrace's reaper breaks.

Each release of managed memory makes the reaper ask whether the device is idle.
"""

import contextlib
import sys

import cupy
from harness import target

import headrace as hr

CAPTURES = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000

device, managed = hr.Device(), hr.ManagedMemoryResource()
stream, x = cupy.cuda.Stream(non_blocking=False), cupy.zeros(4)
x += 1
broken = 0
for count in range(CAPTURES):
    if count % 50 == 0:
        managed.allocate(4096, stream=device.default_stream).fill(0)
    stream.begin_capture()
    with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError):
        cupy.cuda.runtime.memsetAsync(x.data.ptr, 0, 8, stream.ptr)  # its end fails too
    try:
        cupy.cuda.runtime.graphDestroy(cupy.cuda.runtime.streamEndCapture(stream.ptr))
    except cupy.cuda.runtime.CUDARuntimeError:
        broken += 1
target(f"broken captures, of {CAPTURES}", broken, 0, "")
