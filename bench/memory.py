"""Allocation, and copies large, small and transposing."""

import ctypes
import functools

import cuda.core as cc
import cupy
import numpy as np
import torch
from harness import measure, native, statement, target

import headrace as hr

MIB, GIB = 1 << 20, 1 << 30
device, peer_device = hr.Device(), cc.Device()
peer_device.set_current()
stream, peer_stream = device.create_stream(), peer_device.create_stream()
pinned, sync, uint8 = hr.PinnedMemoryResource(), torch.cuda.synchronize, torch.uint8


def compare(label, limit, ours, peers, **how):
    """Our statement against the fastest of the peers'."""
    cases = {
        f"{who}: {label}": statement(code, globals())
        for who, code in ({"Headrace": ours} | peers).items()
    }
    own, *others = measure(cases, sync, **how).values()
    target(f"{label} / the fastest peer", own / min(others), limit)


compare(
    "allocate and free 1 MiB",
    0.5,
    "device.allocate(MIB, stream=stream)",
    {
        "cuda.core": "peer_device.allocate(MIB, stream=peer_stream)",
        "CuPy": "cupy.empty(MIB, 'uint8')",
        "PyTorch": "torch.empty(MIB, dtype=uint8, device='cuda')",
    },
)
compare(
    "allocate and free 1 MiB, pinned",
    1.0,
    "pinned.allocate(MIB, stream=stream)",
    {"PyTorch": "torch.empty(MIB, dtype=uint8, pin_memory=True)"},
)

host = np.ones(GIB, "uint8")
tensor_host, ours = torch.from_numpy(host), hr.empty(GIB, "uint8")
tensor, array = torch.empty(GIB, dtype=uint8, device="cuda"), cupy.empty(GIB, "uint8")
compare(
    "1 GiB of pageable memory to the device",
    0.33,
    "ours.copy_from(host)",
    {"PyTorch": "tensor.copy_(tensor_host); sync()", "CuPy": "array.set(host); sync()"},
    calls=1,
    rounds=5,
)
compare(
    "1 GiB back to pageable memory",
    0.33,
    "ours.copy_to(host)",
    {"PyTorch": "tensor_host.copy_(tensor); sync()", "CuPy": "array.get(out=host); sync()"},
    calls=1,
    rounds=5,
)

square = torch.rand(8192, 8192, device="cuda")
assert torch.equal(torch.from_dlpack(hr.to_device(square.t())), square.t())
compare(
    "transposing 8192 x 8192 floats",
    1.0,
    "hr.to_device(square.t()); sync()",
    {"PyTorch": "square.t().contiguous(); sync()"},
    calls=5,
    rounds=11,
)

copies = native().copies
copies.argtypes = [ctypes.c_long, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_bool]
copies.restype = ctypes.c_double
SIDES = ("device", "pinned", "pageable")


def small_copies(size, to, source, is_raw, calls):
    return copies(calls, size, to, source, is_raw)


for to, source in ((0, 0), (0, 1), (1, 0), (0, 2), (2, 0)):
    for size in (4 << 10, 64 << 10, MIB):
        label = f"{size >> 10} KiB, {SIDES[source]} to {SIDES[to]}"
        cases = {
            f"{who}: {label}": functools.partial(small_copies, size, to, source, who == "driver")
            for who in ("Headrace", "driver")
        }
        own, raw = measure(cases, sync, calls=50, rounds=21).values()
        target(f"{label} / the driver", own / raw, 1.1)
