"""A PyTorch op, y = x * sigmoid(gate), over strided bf16 and fp32 tensors with no copy.

It runs on whatever stream PyTorch is using, so also inside torch.cuda.graph, and with CPU tensors
it runs on the CPU device.
"""

import torch

import headrace as hr

SOURCE = r"""
#include <cuda_bf16.h>
#include <headrace/tensor.cuh>

template <class T> using matrix = hr::tensor<T, 2>;

template <class T>
__global__ void forward(matrix<const T> x, matrix<const T> gate, matrix<T> y) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= y.extent(0) || j >= y.extent(1)) return;
    y(i, j) = T(float(x(i, j)) / (1 + expf(-float(gate(i, j)))));
}

template <class T>
__global__ void backward(matrix<const T> x, matrix<const T> gate, matrix<const T> dy,
                         matrix<T> dx, matrix<T> dgate) {
    int j = blockIdx.x * blockDim.x + threadIdx.x, i = blockIdx.y * blockDim.y + threadIdx.y;
    if (i >= dy.extent(0) || j >= dy.extent(1)) return;
    float open = 1 / (1 + expf(-float(gate(i, j)))), slope = float(dy(i, j));
    dx(i, j) = T(slope * open);
    dgate(i, j) = T(slope * float(x(i, j)) * open * (1 - open));
}
"""

TYPES = {torch.float32: "float", torch.bfloat16: "__nv_bfloat16"}
NAMES = {
    (step, dtype): f"{step}<{name}>"
    for step in ("forward", "backward")
    for dtype, name in TYPES.items()
}
CODE = hr.compile(SOURCE, name_expressions=NAMES.values())
KERNELS = {key: CODE.get_kernel(name) for key, name in NAMES.items()}


def run(step, x, *others):
    # A CUDA tensor brings its stream. A CPU tensor has none, so name the device that is to run it.
    stream = None if x.is_cuda else hr.Device("cpu").default_stream
    KERNELS[step, x.dtype](x, *others, threads=x.shape[::-1], stream=stream)


class Gate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x, gate):
        if x.shape != gate.shape:
            raise ValueError(f"x is {tuple(x.shape)}, and gate is {tuple(gate.shape)}")
        y = x.new_empty(x.shape)
        run("forward", x, gate, y)
        ctx.save_for_backward(x, gate)
        return y

    @staticmethod
    def backward(ctx, dy):
        x, gate = ctx.saved_tensors
        dx, dgate = x.new_empty(x.shape), x.new_empty(x.shape)
        run("backward", x, gate, dy, dx, dgate)
        return dx, dgate


def value_and_gradient(op, weights):
    """Both inputs are strided views of `weights`, and sum() sends back a broadcast gradient."""
    y = op(weights[:, ::2].t(), weights[:, 1::2].t())
    return y.detach(), *torch.autograd.grad(y.sum(), weights)


def check(label, found, weights):
    exact = weights.detach().float().requires_grad_()
    expected = value_and_gradient(lambda x, gate: x * gate.sigmoid(), exact)
    torch.testing.assert_close(found, [each.to(weights.dtype) for each in expected])
    print(f"{weights.dtype}, {weights.device}, {label}: right")


def main():
    place = "cpu" if hr.Device().is_cpu else "cuda"
    for dtype in TYPES:
        weights = torch.randn(50, 70, device=place, dtype=dtype, requires_grad=True)
        check("default stream", value_and_gradient(Gate.apply, weights), weights)
        if place == "cpu":
            continue

        weights = weights.detach().requires_grad_()
        side = torch.cuda.Stream()
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            check("side stream", value_and_gradient(Gate.apply, weights), weights)

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=side):
            found = value_and_gradient(Gate.apply, weights)
        weights.data.normal_()
        graph.replay()
        check("graph replay", found, weights)


if __name__ == "__main__":
    main()
