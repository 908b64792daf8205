"""The host's time to queue one five-argument saxpy, of one block of 256 threads."""

import cuda.core as cc
import cupy
import numpy as np
import torch
import triton
import triton.language as tl
from cuda.core.utils import StridedMemoryView
from harness import SAXPY, measure, native, statement, target

import headrace as hr

N = 256


@triton.jit
def triton_saxpy(a, x, y, out, n, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    inside = at < n
    tl.store(out + at, a * tl.load(x + at, inside) + tl.load(y + at, inside), inside)


device = hr.Device()
device.set_current()
stream, config = device.create_stream(), hr.LaunchConfig(grid=1, block=N)
saxpy = hr.compile(SAXPY).get_kernel("saxpy")
template = hr.compile(SAXPY.replace("float", "T").replace('extern "C"', "template <class T>"))
template = template.get_kernel("saxpy")
launch = hr.launch
x, y, out = (hr.empty(N, "float32", stream=stream) for _ in range(3))
tx, ty, tout = (torch.ones(N, device="cuda") for _ in range(3))
cx, cy, cout = (cupy.ones(N, "float32") for _ in range(3))
raw_kernel = cupy.RawKernel(SAXPY, "saxpy")
a32, n32 = np.float32(2), np.int32(N)

peer_device = cc.Device()
peer_device.set_current()
peer_stream, peer_config = peer_device.create_stream(), cc.LaunchConfig(grid=1, block=N)
peer_options = cc.ProgramOptions(arch=f"sm_{peer_device.arch}")
peer_saxpy = cc.Program(SAXPY, "c++", peer_options).compile("cubin").get_kernel("saxpy")
peer_launch, peer_view, peer_handle = (
    cc.launch,
    StridedMemoryView.from_any_interface,
    int(peer_stream.handle),
)
px, py, pout = (peer_device.allocate(4 * N, stream=peer_stream) for _ in range(3))
torch_stream = torch.cuda.Stream()


def python(code):
    return statement(code, globals())


def on_torch_stream(case):
    def run(calls):
        with torch.cuda.stream(torch_stream):
            return case(calls)

    return run


RAW, FROM_C = "cuLaunchKernel from C", "hr_launch from C"
OWN, OWN_CALL = "launch(), our own arrays", "kernel(), our own arrays"
TEMPLATE = "kernel(), our own arrays, a template that they instantiate"
TORCH = "kernel(), PyTorch tensors, on their default stream"
TORCH_SIDE = "kernel(), PyTorch tensors, on their side stream"
BOTH_WAYS = "launch(), PyTorch tensors, on another stream, ordered both ways"
CUPY, RAW_KERNEL = "kernel(), CuPy arrays", "CuPy RawKernel, its own arrays"
PEER_TORCH = "cuda.core, PyTorch tensors, ordered one way"

times = measure(
    {
        RAW: native().raw_launches,
        FROM_C: native().launches,
        OWN: python("launch(stream, config, saxpy, 2.0, x, y, out, N)"),
        OWN_CALL: python("saxpy(2.0, x, y, out, N, threads=N)"),
        TEMPLATE: python("template(2.0, x, y, out, N, threads=N)"),
        TORCH: python("saxpy(2.0, tx, ty, tout, N, threads=N)"),
        TORCH_SIDE: on_torch_stream(python("saxpy(2.0, tx, ty, tout, N, threads=N)")),
        BOTH_WAYS: python("launch(stream, config, saxpy, 2.0, tx, ty, tout, N)"),
        CUPY: python("saxpy(2.0, cx, cy, cout, N, threads=N)"),
        "cuda.core, its own buffers": python(
            "peer_launch(peer_stream, peer_config, peer_saxpy, a32, px, py, pout, n32)"
        ),
        PEER_TORCH: python(
            "peer_launch(peer_stream, peer_config, peer_saxpy, a32, peer_view(tx, peer_handle).ptr,"
            " peer_view(ty, peer_handle).ptr, peer_view(tout, peer_handle).ptr, n32)"
        ),
        RAW_KERNEL: python("raw_kernel((1,), (N,), (a32, cx, cy, cout, n32))"),
        "Triton, PyTorch tensors": python("triton_saxpy[(1,)](2.0, tx, ty, tout, N, N)"),
    },
    torch.cuda.synchronize,
)
assert tout.eq(3).all() and (cout == 3).all()

for name, limit in (
    (FROM_C, 1.05),
    (OWN, 1.15),
    (OWN_CALL, 1.15),
    (TORCH, 1.35),
    (TORCH_SIDE, 1.35),
):
    target(f"{name} / raw", times[name] / times[RAW], limit)
target("A template, over a plain kernel", times[TEMPLATE] - times[OWN_CALL], 0.2, "us")
target("PyTorch tensors, ordered both ways / cuda.core", times[BOTH_WAYS] / times[PEER_TORCH], 0.55)
target("CuPy arrays / RawKernel", times[CUPY] / times[RAW_KERNEL], 1.0)
