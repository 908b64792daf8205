"""A kernel as an operator of PyTorch and of JAX: the cost of a call, and a whole layer."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

import jax
import torch
import triton
import triton.language as tl
from harness import ROOT, SAXPY, measure, statement, target

import headrace as hr
import headrace.jax
import headrace.torch

N = 256


@triton.jit
def triton_saxpy(a, x, y, out, n, block: tl.constexpr):
    at = tl.arange(0, block)
    tl.store(out + at, a * tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


saxpy = hr.compile(SAXPY).get_kernel("saxpy")
op = headrace.torch.op(saxpy)
operator = getattr(torch.ops.headrace, f"{op.operator._opname}_threads").default
tuned = hr.autotune(SAXPY, "saxpy", {"B": [N]}, lambda c, a, x, y, out, n: {"threads": n})
x, y, out = (torch.ones(N, device="cuda") for _ in range(3))


@torch.library.custom_op("bench::saxpy", mutates_args=["out"])
def by_hand(a: float, x: torch.Tensor, y: torch.Tensor, out: torch.Tensor, n: int) -> None:
    saxpy(a, x, y, out, n, threads=n)


calls = {
    "A bare call": "saxpy(2.0, x, y, out, N, threads=N)",
    "A tuned call": "tuned(2.0, x, y, out, N)",
    "The op, in eager mode": "op(2.0, x, y, out, N, threads=N)",
    "The registered operator": "operator(2.0, x, y, out, N, N)",
    "torch.library.custom_op around a bare call": "by_hand(2.0, x, y, out, N)",
    "Triton": "triton_saxpy[(1,)](2.0, x, y, out, N, N)",
}
cases = {name: statement(code, globals()) for name, code in calls.items()}
bare, tuned_time, eager, registered, *_ = measure(cases, torch.cuda.synchronize, rounds=51).values()
target("A tuned call, over a bare one", tuned_time - bare, 0.5, "us")
target("The op in eager mode, over a bare call", eager - bare, 0.5, "us")
target("The registered operator / a bare call", registered / bare, 2)

jax_op, ones = headrace.jax.op(saxpy, zero=False), jax.numpy.ones(N)
ours = jax.jit(lambda x, y: jax_op(2.0, x, y, jax.ShapeDtypeStruct((N,), "float32"), N, threads=N))
theirs = jax.jit(lambda x, y: 2 * x + y)
assert (ours(ones, ones) == theirs(ones, ones)).all()
calls = {"jit of the op": "ours", "jit of one operation of XLA's": "theirs"}
cases = {
    name: statement(f"{code}(ones, ones).block_until_ready()", globals())
    for name, code in calls.items()
}
our_time, their_time = measure(cases, lambda: None, rounds=31).values()
target("jit of the op / of XLA's own", our_time / their_time, 1.2)

norm = hr.autotune(
    ROOT / "examples" / "rms_norm.cu",
    "rms_norm",
    {"BLOCK": [64, 128, 256, 512, 1024]},
    lambda c, x, *rest: {"grid": x.shape[0], "block": c["BLOCK"]},
)
for dtype in torch.float32, torch.bfloat16:
    x, w = torch.randn(8192, 4096, device="cuda", dtype=dtype), torch.ones(4096, device="cuda")
    w = w.to(dtype)
    layers = {
        "the tuned kernel": lambda x, w: norm(x, w, torch.empty_like(x), 4096, 1e-5),
        "PyTorch's rms_norm": lambda x, w: torch.nn.functional.rms_norm(x, (4096,), w, 1e-5),
        "its formula in eager mode": lambda x, w: x * (x.square().mean(1, True) + 1e-5).rsqrt() * w,
    }
    for name, layer in layers.items():
        print(f"= RMSNorm, {dtype}, {name}: {hr.benchmark(layer, x, w)}")
print(f"= The kernel alone: {hr.benchmark(norm, x, w, torch.empty_like(x), 4096, 1e-5)}")
