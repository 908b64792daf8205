"""Kernels under PyTorch's compiler, exporter and autograd."""

import struct

import pytest
import torch
from torch.utils.checkpoint import checkpoint

import headrace as hr
import headrace.torch
from support import cached_per_device, run_python

SOURCE = r"""
#include <headrace/tensor.cuh>
#define EACH int i = blockIdx.x * blockDim.x + threadIdx.x; if (i < n)
struct Affine { float scale, shift; };
template <class T> __global__ void axpy(T a, const T *x, T *y, int n) { EACH y[i] += a * x[i]; }
__global__ void cube(const float *x, float *y, int n) { EACH y[i] = x[i] * x[i] * x[i]; }
__global__ void slope(const float *x, const float *dy, float *dx, int n) {
    EACH dx[i] = 3 * x[i] * x[i] * dy[i];
}
__global__ void odd(float *y, const float *absent, Affine f, float2 g, int2 size) {
    int n = size.x * size.y;
    EACH y[i] = y[i] * f.scale + f.shift + g.y + (absent ? 100 : 0);
}
__global__ void strides(hr::tensor<const float, 2> x, float *out) { *out = x.stride(0); }
"""
code = cached_per_device(lambda: hr.compile(SOURCE))


def op(name):
    return headrace.torch.op(code().get_kernel(name))


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


@pytest.fixture
def place(device):
    torch._dynamo.reset()
    return "cpu" if device.is_cpu else "cuda"


@pytest.mark.parametrize("is_bare", [False, True], ids=["op", "bare"])
def test_one_graph_serves_every_size_and_a_template_deduces(place, is_bare):
    axpy, graphs = code().get_kernel("axpy") if is_bare else op("axpy"), []

    def step(x):
        y, n = x + 1, x.shape[0]
        axpy(n, x, y=y, n=n, grid=(n + 31) // 32, block=32)
        return y * 2

    def backend(graph, inputs):
        graphs.append(graph)
        return graph

    fast = compiled(step, backend, dynamic=True)
    for dtype in torch.float32, torch.int64:
        for n in 40, 70, 100:
            x = torch.arange(n, device=place).to(dtype)
            assert torch.equal(fast(x), (x + 1 + n * x) * 2) and torch.equal(fast(x), step(x))
    assert len(graphs) == 2


def test_inductor_keeps_strides_sizes_and_writes_to_inputs(place):
    cube, strides, axpy = op("cube"), op("strides"), op("axpy")

    def step(x, total):
        turned, n = (x.T + 1).contiguous(), x.numel()
        y, seen = torch.empty_like(turned), x.new_empty(1)
        cube(turned, y, n, threads=n)
        strides((x + 1).T, seen, threads=1)
        axpy(1 / n, y[1], total[1:], x.shape[0], threads=x.shape[0])
        return y + seen

    fast = compiled(step, "inductor", dynamic=True)
    for shape in (5, 7), (9, 4):
        x, totals = torch.rand(shape, device=place), torch.ones(2, shape[0] + 1, device=place)
        torch.testing.assert_close(fast(x, totals[0].clone()), (x.T + 1) ** 3 + 1)
        mine = totals[1].clone()
        fast(x, mine), step(x, totals[0])
        torch.testing.assert_close(mine, totals[0])


@pytest.mark.parametrize("how", ["eager", "compiled", "checkpointed"])
def test_an_autograd_function_has_kernels_both_ways(place, how):
    cube, slope = op("cube"), op("slope")

    class Cube(torch.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.save_for_backward(x)
            y = torch.empty_like(x)
            cube(x, y, len(x), threads=len(x))
            return y

        @staticmethod
        def backward(ctx, dy):
            (x,) = ctx.saved_tensors
            dx = torch.empty_like(x)
            slope(x, dy.contiguous(), dx, len(x), threads=len(x))
            return dx

    def layer(x):
        return Cube.apply(x * 2).sin()

    def loss(x):
        return (checkpoint(layer, x, use_reentrant=False) if how[1] == "h" else layer(x)).sum()

    x = torch.rand(10, device=place, requires_grad=True)
    (loss if how == "eager" else compiled(loss))(x).backward()
    torch.testing.assert_close(x.grad, torch.autograd.grad(((x * 2) ** 3).sin().sum(), x)[0])


@pytest.mark.parametrize("strict", [False, True])
def test_an_exported_program_runs_in_another_process(device, place, tmp_path, strict):
    cube = op("cube")

    class Model(torch.nn.Module):
        def forward(self, x):
            y = torch.empty_like(x)
            cube(x, y, x.shape[0], threads=x.shape[0])
            return y + 1

    x, sizes = torch.ones(8, device=place), ({0: torch.export.Dim("n")},)
    program = torch.export.export(Model(), (x,), dynamic_shapes=sizes, strict=strict)
    assert program.run_decompositions().module()(x[:3] * 2).tolist() == [9] * 3
    if not strict:
        torch.export.save(program, tmp_path / "model.pt2")
        script = f"""
        import warnings; warnings.simplefilter("ignore")
        import torch, headrace.torch
        headrace.torch.op(headrace.compile({SOURCE!r}).get_kernel("cube"))
        model = torch.export.load({str(tmp_path / "model.pt2")!r}).module()
        print(model(torch.full((2,), 3.0, device={place!r})).tolist())
        """
        assert run_python(script, device) == "[28.0, 28.0]\n"


def test_the_operator_passes_opcheck(place):
    x, y = torch.rand(2, 9, device=place).clone().unbind()
    report = torch.library.opcheck(op("cube").operator, (x.clone(), y.clone(), 9), {"threads": [9]})
    assert set(report.values()) == {"SUCCESS"}


def test_structs_vectors_and_none_trace(place):
    odd, affine = op("odd"), struct.pack("ff", 2, 3)

    def step(y):
        odd(y, None, affine, (0, 0.5), y.shape, threads=(y.numel(), 1), block=8, shmem_size=0)

    y = torch.ones(2, 3, device=place)
    compiled(step, dynamic=True)(y)
    assert (y == 5.5).all()


@pytest.mark.parametrize("is_bare", [False, True], ids=["op", "bare"])
def test_an_edited_kernel_or_other_constants_never_get_the_old_graph(place, is_bare):
    source = "__constant__ float c; __global__ void put(float *y) { *y = c + %d; }"

    @compiled
    def step(put, y):
        put(y, threads=1)

    for addend, constant in (1, 0), (2, 0), (2, 10):
        module, y = hr.compile(source % addend), torch.zeros(1, device=place)
        module.get_global("c").copy_from(torch.full((1,), float(constant)))
        put = module.get_kernel("put")
        step(put if is_bare else headrace.torch.op(put), y)
        assert y.item() == addend + constant


def test_the_same_code_is_the_same_operator(place):
    assert headrace.torch.op(hr.compile(SOURCE).get_kernel("cube")) is op("cube")


def test_kernels_that_talk_through_a_variable_stay_and_keep_their_order(place):
    module = hr.compile(
        "__device__ float kept; __global__ void put(const float *x) { kept = *x; }"
        "__global__ void get(float *y) { *y = kept; }"
    )
    put, get = (headrace.torch.op(module.get_kernel(name)) for name in ("put", "get"))

    def step(x):
        a, b = torch.empty_like(x), torch.empty_like(x)
        put(x, threads=1), get(a, threads=1), put(x + 1, threads=1), get(b, threads=1)
        return 10 * a + b

    assert compiled(step)(torch.ones(1, device=place)).item() == 12


def test_what_cannot_be_traced_breaks_the_graph_and_says_why(place):
    cube, own = code().get_kernel("cube"), hr.zeros(4, "float32")

    def step(x):
        y = torch.empty_like(x)
        cube(x + 1, own, 4, threads=4)
        cube(own, y, 4, threads=4)
        return y + 1

    x = torch.ones(4, device=place)
    with pytest.raises(Exception, match=r"headrace\.torch\.op"):
        compiled(step)(x)
    torch._dynamo.reset()
    assert torch.compile(step, backend="aot_eager")(x).tolist() == [513] * 4


def test_a_write_that_autograd_would_miss_is_refused_when_compiled_too(place):
    cube = op("cube")

    def step(x):
        y = x * 2
        cube(x, y, 4, threads=4)
        return y

    with pytest.raises(ValueError, match="requires grad"):
        torch.compile(step, backend="aot_eager")(torch.ones(4, device=place, requires_grad=True))


@pytest.mark.gpu
def test_reduce_overhead_replays_the_kernel(place):
    cube = op("cube")

    def step(x):
        y = torch.empty_like(x)
        cube(x + 1, y, 64, threads=64)
        return y + 1

    fast = compiled(step, "inductor", mode="reduce-overhead")
    for value in range(5):
        assert fast(torch.full((64,), float(value), device=place))[0] == (value + 1) ** 3 + 1
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]
