"""What the tests of graphs share."""

import types

import numpy as np

import headrace as hr
from support import cached_per_device

N = 64
SHAPE = hr.LaunchConfig(grid=1, block=N)
ONE = hr.LaunchConfig(grid=1, block=1)

SOURCE = r"""
#include <headrace/tensor.cuh>
__global__ void add(float *y, float value) { y[threadIdx.x] += value; }
__global__ void scale(float *y, float value) { y[threadIdx.x] *= value; }
__global__ void accumulate(float *y, const float *x) { y[threadIdx.x] += x[threadIdx.x]; }
__global__ void mix(hr::tensor<unsigned, 1> y, hr::tensor<const unsigned, 1> x) {
    for (int i = threadIdx.x; i < y.extent(0); i += blockDim.x) y(i) = 31 * y(i) + x(i) + 1;
}
"""

CONDITIONS = r"""
__global__ void choose(cudaGraphConditionalHandle condition, const int *value) {
    cudaGraphSetConditional(condition, *value);
}
__global__ void settle(cudaGraphConditionalHandle condition, int value) {
    cudaGraphSetConditional(condition, value);
}
__global__ void count_down(cudaGraphConditionalHandle more, int *left) {
    cudaGraphSetConditional(more, --*left > 0);
}
"""


@cached_per_device
def _load(source, names):
    code = hr.compile(source)
    return types.SimpleNamespace(**{name: code.get_kernel(name) for name in names.split()})


def arithmetic():
    return _load(SOURCE, "add scale accumulate mix")


def conditions():
    return _load(CONDITIONS, "choose settle count_down")


def floats(value=0.0):
    """N of them, ready on every stream."""
    array = hr.to_device(np.full(N, value, np.float32))
    hr.Device().default_stream.sync()
    return array


def integer(value):
    return hr.to_device(np.array([value], np.int32))


def value_of(array):
    """What all elements hold, once pending work is done."""
    (value,) = set(array.numpy().flat)
    return value


class Owner:
    """Something to take a weak reference to."""
