"""The main job from Python: compile a kernel, launch it, and see a wrong call refused."""

import numpy as np

import headrace as hr

saxpy = hr.compile(r"""
__global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}""").get_kernel("saxpy")

values = np.arange(1000, dtype=np.float32)
x, y = hr.to_device(values), hr.to_device(np.ones_like(values))
saxpy(2.0, x, y, 1000, threads=1000)
np.testing.assert_array_equal(y.numpy(), 2 * values + 1)
print(f"Python, on {hr.Device().name}: 1000 of 1000 results are right")

try:
    saxpy(2.0, hr.to_device(values.astype(np.float64)), y, 1000, threads=1000)
except TypeError as error:
    print(f"A wrong call is refused: {error}")
else:
    raise SystemExit("a float64 array was accepted for const float*")
