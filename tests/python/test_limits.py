"""A kernel's stack, heap and printf buffer. Limits last, so each test has its own process."""

from support import finish_python, run_python

START = r"""
import numpy as np, headrace as hr
code = hr.compile('''
__device__ __noinline__ int descend(int depth, volatile int *above) {
    volatile int own[4] = {*above + 1};
    return depth ? descend(depth - 1, own) + own[depth % 3 + 1] : own[0];
}
__global__ void recurse(int *x, int depth) { *x = 0; *x = descend(depth, x); }
__global__ void allocate(int *x, size_t size) { *x = *(volatile int *)malloc(size) = 1; }
__global__ void talk(int *x, int lines) { for (*x = 0; *x < lines; ++*x) printf("%d\\n", *x); }
''')
limits = hr.Device().limits
def run(name, argument):
    x = hr.empty(1, "int32")
    code.get_kernel(name)(x, argument, grid=1, block=1)
    return x.numpy()[0]
"""


def test_the_defaults_are_those_of_a_gpu(device):
    script = START + "print(limits.stack_size, limits.heap_size, run('recurse', 5))"
    assert run_python(script, device).split() == ["1024", str(8 << 20), "6"]


def test_deep_recursion_needs_a_larger_stack(device):
    status, _, errors = finish_python(START + "run('recurse', 200)", device)
    assert status != 0 and "DeviceError" in errors
    assert "stack_size" in errors or not device.is_cpu
    script = START + "limits.stack_size = 32 << 10; print(limits.stack_size, run('recurse', 200))"
    assert run_python(script, device).split() == [str(32 << 10), "201"]


def test_a_large_allocation_needs_a_larger_heap(device):
    status, _, errors = finish_python(START + "run('allocate', 16 << 20)", device)
    assert status != 0 and "DeviceError" in errors
    assert "heap_size" in errors or not device.is_cpu
    script = START + "limits.heap_size = 64 << 20; print(run('allocate', 16 << 20))"
    assert run_python(script, device) == "1\n"


def test_much_output_needs_a_larger_buffer(device):
    _, output, errors = finish_python(START + "run('talk', 300_000)", device)
    assert output
    if device.is_cpu:  # a GPU may empty its buffer in time
        assert output.count("\n") < 300_000 and "printf_size" in errors
    script = START + "limits.printf_size = 128 << 20; run('talk', 300_000)"
    assert run_python(script, device).count("\n") == 300_000
