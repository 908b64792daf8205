"""Calls the kernel of softmax.cu, a whole CUDA program, as it is saved."""

from pathlib import Path

import numpy as np

import headrace as hr

softmax = hr.compile(Path(__file__).with_name("softmax.cu")).get_kernel("softmax")

# The program's main() launches softmax<float>. softmax<double> is built at its first call.
for dtype in ("float32", "float64"):
    values = np.random.default_rng(0).normal(size=(8, 100)).astype(dtype)
    out = hr.empty(values.shape, dtype)
    softmax(hr.to_device(values), out=out, columns=100, grid=8, block=32)
    expected = np.exp(values) / np.exp(values).sum(axis=1, keepdims=True)
    np.testing.assert_allclose(out.numpy(), expected, rtol=100 * np.finfo(dtype).eps)
    print(f"softmax.cu, on {hr.Device().name}: 8 of 8 rows are right in {dtype}")
