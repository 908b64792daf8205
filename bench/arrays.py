"""The time to make, and drop, a view of another library's array that is ordered on our stream."""

import cuda.core as cc
import cupy
import numpy as np
import torch
from cuda.core.utils import StridedMemoryView
from harness import measure, statement, target

import headrace as hr

cc.Device().set_current()
stream = hr.Device().create_stream()
arrays = {
    "PyTorch": (torch.ones(256, device="cuda"), 0.6),
    "CuPy": (cupy.ones(256, "float32"), 0.6),
    "NumPy": (np.ones(256, "float32"), 0.8),
}
cases = {}
for name, (array, _) in arrays.items():
    handle = -1 if name == "NumPy" else stream.handle  # cuda.core refuses a stream for NumPy
    for who, kind in (("Headrace", hr.StridedMemoryView), ("cuda.core", StridedMemoryView)):
        names = {"view": kind.from_any_interface, "array": array, "handle": handle}
        cases[f"{who}, {name}"] = statement("view(array, handle)", names)
times = measure(cases, torch.cuda.synchronize)
for name, (_, limit) in arrays.items():
    target(
        f"a view of {name} / cuda.core",
        times[f"Headrace, {name}"] / times[f"cuda.core, {name}"],
        limit,
    )
