"""With the check on, each device bounds an access by the array that its pointer came from."""

import numpy as np
import pytest

import headrace as hr
from support import HOST_CODE, cached_per_device, finish_python, run_python

pytestmark = pytest.mark.usefixtures("device", "checking")

# The line that a kernel's report must name has a comment with the kernel's name.
SOURCE = r"""#include <headrace/tensor.cuh>
__device__ int counts[8];
__constant__ int table[8];
__global__ void write(int *a, int *b, int i) {
    if (blockIdx.y == 1 && threadIdx.x == 5) a[i] = -1; // write
}
__global__ void read(int *a, int *b, int i) {
    a[0] = b[i - 1] + b[i]; // read
}
__global__ void update(int *a, int *b, int i) {
    atomicAdd(b - i, 1); // update
}
__global__ void choose(int *a, int *b, int i) {
    (a[1] ? a : b)[i] = -1; // choose
}
__global__ void wide(int *a, int *b, int i) {
    int4 v = *(int4 *)(b + i); a[0] = v.x + v.y + v.z + v.w; // wide
}
__global__ void tile(int *a, int *b, int i) {
    __shared__ int first[8], second[8];
    first[threadIdx.x] = second[threadIdx.x] = 0;
    __syncthreads();
    a[threadIdx.x] = first[i] + second[b[0] % 8]; // tile
}
__global__ void dynamic(int *a, int *b, int i) {
    extern __shared__ int room[];
    room[i] = 1; // dynamic
}
__global__ void variable(int *a, int *b, int i) {
    counts[i] = table[0] + counts[0]; // variable
}
__global__ void axis(hr::tensor<int, 2> a, int *b, int i) {
    a(0, i) = -1; // axis
}
template <class T> __global__ void generic(T *a, T *b, int i) {
    a[i] = -1; // generic
}
__global__ void fetch(int *a) { *a = *counts; }
__global__ void follow(int **rows) { rows[0][0] = 7; }
__global__ void __launch_bounds__(1024) sum(const int *a, int *b) { atomicAdd(b, a[threadIdx.x % 8]); }
"""
ONE = {"grid": 1, "block": 1}


@cached_per_device
def code():
    return hr.compile(SOURCE, name="bounds.cu")


def neighbours():
    """Two arrays of one allocation, as PyTorch packs them."""
    both = hr.to_device(np.arange(16, dtype="int32"))
    return both, both[:8], both[8:]


def report_of(work):
    with pytest.raises(hr.DeviceError) as raised:
        work()
        hr.Device().sync()
    return str(raised.value)


def place_of(name):
    line = next(n for n, text in enumerate(SOURCE.split("\n"), 1) if text.endswith(f"// {name}"))
    return f" at bounds.cu:{line}, block "


@pytest.mark.parametrize(
    ("name", "good", "bad", "reason"),
    [
        ("read", 7, 8, "read of 4 bytes at byte 32 of argument 2, which has 32 bytes"),
        ("update", 0, 1, "atomic update of 4 bytes at byte -4 of argument 2"),
        ("choose", 7, 8, "write of 4 bytes at byte 32 of argument 1"),
        ("wide", 4, 1, "misaligned read of 16 bytes at byte 4 of argument 2"),
        ("tile", 7, 8, "byte 32 of the shared variable `first`, which has 32 bytes"),
        ("dynamic", 3, 4, "byte 16 of dynamic shared memory, which has 16 bytes"),
        ("variable", 7, 8, "byte 32 of the device variable `counts`, which has 32 bytes"),
        ("generic", 7, 1 << 28, "byte 1073741824 of argument 1"),
    ],
)
def test_a_bad_access_is_reported_and_touches_nothing(name, good, bad, reason):
    kernel, (both, a, b) = code().get_kernel(name), neighbours()
    shape = {"grid": 1, "block": 8 if name == "tile" else 1, "shmem_size": 16}
    message = report_of(lambda: kernel(a, b, bad, **shape))
    assert place_of(name) in message
    assert reason in message
    assert both.numpy()[8:].tolist() == list(range(8, 16))
    kernel(a, b, good, **shape)
    hr.Device().sync()


def test_the_report_is_the_same_on_both_devices():
    _, a, b = neighbours()
    assert report_of(lambda: code().get_kernel("write")(a, b, 8, grid=(2, 2), block=8)).endswith(
        ", 1, 0), thread (5, 0, 0): out-of-bounds write of 4 bytes at byte 32 of argument 1, "
        "which has 32 bytes"
    )


def test_a_tensors_index_is_held_to_its_axis():
    both, kernel = hr.zeros((2, 4), "int32"), code().get_kernel("axis")
    message = report_of(lambda: kernel(both, None, 4, **ONE))
    assert place_of("axis") in message
    assert "index 4 on axis 1 of an hr::tensor, whose extent is 4" in message
    kernel(both[:, ::-1], None, 3, **ONE)
    assert both.numpy().tolist() == [[-1, 0, 0, 0], [0] * 4]


def test_the_checked_build_shares_the_modules_variables():
    module, (_, a, b) = hr.compile(SOURCE), neighbours()
    module.get_global("table").copy_from(np.full(8, 3, "int32"))
    for is_on in True, False, True:
        hr.set_checking(is_on)
        module.get_kernel("variable")(a, b, 0, **ONE)
    module.get_kernel("fetch")(a, **ONE)
    assert a.numpy()[0] == 9


def test_a_file_with_host_code_is_checked():
    kernel, (_, a, b) = (
        hr.compile(SOURCE + HOST_CODE, name="bounds.cu").get_kernel("read"),
        neighbours(),
    )
    assert place_of("read") in report_of(lambda: kernel(a, b, 8, **ONE))


def test_a_graph_is_checked_and_its_bounds_follow_a_rebind(device, stream):
    kernel, (_, a, b), (other, _, moved) = code().get_kernel("update"), neighbours(), neighbours()
    graphs = []
    for index in 0, 1:
        with device.create_graph_builder() as builder:
            kernel(a, b, index, **ONE)
        graphs.append(builder.complete())
        graphs[-1].rebind(b, moved)
    graphs[0].launch(stream)
    stream.sync()
    assert place_of("update") in report_of(lambda: graphs[1].launch(stream))
    assert other.numpy()[7:9].tolist() == [7, 9]


def test_a_batch_is_checked(stream):
    kernel, (both, a, b) = code().get_kernel("choose"), neighbours()

    def turn(index):
        with stream.batch():
            for _ in range(8):
                kernel(a, b, index, **ONE)

    for _ in range(5):
        turn(7)
    stream.sync()
    assert place_of("choose") in report_of(lambda: turn(8))
    assert both.numpy()[7:9].tolist() == [-1, 8]


def test_a_read_of_the_result_raises_the_report():
    both, a, b = neighbours()
    code().get_kernel("choose")(a, b, 8, **ONE)
    with pytest.raises(hr.DeviceError, match="argument 1"):
        both.numpy()


def test_the_largest_block_still_runs():
    both, a, b = neighbours()
    code().get_kernel("sum")(a, b, grid=1, block=1024)
    assert both.numpy()[8] == 8 + 128 * 28


def test_both_ops_are_checked(device):
    script = """
        import jax.numpy as jnp, torch, headrace as hr, headrace.jax, headrace.torch
        kernel = hr.compile("__global__ void k(int *a, int *b, int i) { *a = b[i]; }").get_kernel("k")
        both = torch.zeros(16, dtype=torch.int32, device="cpu" if hr.Device().is_cpu else "cuda")
        for call in (
            lambda: headrace.torch.op(kernel).operator(both[8:], both[:8], 8, threads=[1]),
            lambda: headrace.jax.op(kernel)(*jnp.zeros((2, 8), "int32"), 8, threads=1)[0].block_until_ready(),
        ):
            try:
                call()
                hr.Device().sync()
            except Exception as error:
                print("byte 32 of argument 2" in str(error))
    """
    assert run_python(script, device, HEADRACE_CHECK="1").split() == ["True"] * 2


@pytest.mark.gpu
def test_what_cannot_be_checked_is_said_once(capfd):
    both, a, b = neighbours()
    follow = hr.compile(SOURCE, name="bounds.cu").get_kernel("follow")
    foreign = hr.ObjectCode.from_cubin(code().code).get_kernel("read")
    rows = hr.to_device(np.array([b.ptr], "uint64"))
    for _ in range(2):
        follow(rows, **ONE)
        foreign(a, b, 2, **ONE)
    hr.Device().sync()
    first, second = capfd.readouterr().err.splitlines()
    assert "`follow` is not checked in full: the access or call at bounds.cu:" in first
    assert "`read` is not checked on the GPU: it was loaded as code" in second
    assert both.numpy()[[0, 8]].tolist() == [19, 7]


@pytest.mark.gpu
@pytest.mark.no_memcheck
@pytest.mark.parametrize(
    ("culprit", "named"),
    [("wild", "These had not finished: slow, wild"), ("asserts", "have an assert: asserts.")],
)
def test_with_the_check_off_a_fault_names_the_launches(device, culprit, named):
    script = f"""
        import headrace as hr
        code = hr.compile('''
            __global__ void done(int *) {{}}
            __global__ void slow(int *) {{ for (int i = 0; i < 100; i++) __nanosleep(1000000); }}
            __global__ void wild(int *p) {{ p[1ll << 40] = 1; }}
            __global__ void asserts(int *p) {{ assert(!p); }}''')
        done, slow, culprit = map(code.get_kernel, ["done", "slow", "{culprit}"])
        x = hr.zeros(1, "int32")
        try:
            for kernel in done, slow, culprit:
                kernel(x, threads=1)
                if kernel is not slow:
                    hr.Device().sync()
        except hr.DeviceError as error:
            print(error)
    """
    _, message, _ = finish_python(script, device, HEADRACE_CHECK=None)
    assert "context is lost" in message
    assert named in message
