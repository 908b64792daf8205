"""The bugs that the CPU device reports in kernels, and the features that it refuses."""

import os
import signal

import numpy as np
import pytest

import headrace as hr
from support import run_python, start_python

pytestmark = [pytest.mark.cpu, pytest.mark.usefixtures("device")]

# The line that a kernel's fault must name has a comment with the kernel's name.
SOURCE = r"""
__constant__ int table[4];
__global__ void overrun(int *out, int *next) {
    out[blockIdx.x * blockDim.x + threadIdx.x] = 1; // overrun
}
__global__ void underrun(int *out, int *next) {
    atomicAdd(next + threadIdx.x - 1, 1); // underrun
}
__global__ void shared_overrun(int *out, int *) {
    __shared__ int tile[30];
    tile[threadIdx.x] = out[0]; // shared_overrun
    __syncthreads();
    out[threadIdx.x] = tile[out[1]];
}
__global__ void local_overrun(int *out, int *) {
    int own[20] = {};
    own[threadIdx.x] = 1; // local_overrun
    out[threadIdx.x] = own[out[1]];
}
__global__ void constant_overrun(int *out, int *) {
    out[0] = table[threadIdx.x]; // constant_overrun
}
__global__ void misaligned(int *out, int *) {
    out[0] = *(volatile long long *)(out + threadIdx.x); // misaligned
}
__global__ void skipped_barrier(int *out, int *) {
    if (threadIdx.x < 16)
        __syncthreads(); // skipped_barrier
    out[threadIdx.x] = 0;
}
__global__ void two_barriers(int *out, int *) {
    if (threadIdx.x < 16) __syncthreads();
    __syncthreads(); // two_barriers
}
__global__ void asserts(int *, int *) {
    assert(threadIdx.x != 5); // asserts
}
__global__ void freed_in_kernel(int *out, int *) {
    volatile int *volatile own = (int *)malloc(4);
    free((void *)own);
    out[0] = *own; // freed_in_kernel
}
__global__ void returns_early(int *out, int n) {
    __shared__ int tile[64];
    if (threadIdx.x >= n) {
        out[threadIdx.x] = -1;
        return;
    }
    tile[threadIdx.x] = threadIdx.x;
    __syncthreads();
    out[threadIdx.x] = tile[n - 1 - threadIdx.x];
}
__global__ void returns_in_line(int *out, int n) {
    if (threadIdx.x >= n) { atomicAdd(out, 1); return; } __syncthreads(); atomicAdd(out, n);
}
__device__ __noinline__ void store(const int *p) { *(int *)p = 1; }
__global__ void casts_const_away(const int *in) { store(in); }
__global__ void through_address(int *p) { *p = 7; }
struct Holder { int *p; };
__global__ void through_struct(Holder holder) { *holder.p = 7; }
"""


def launch(name, *arguments, grid=1, block=32):
    hr.compile(SOURCE).get_kernel(name)(*arguments, grid=grid, block=block)
    hr.Device().sync()


def line_of(name):
    return next(n for n, line in enumerate(SOURCE.split("\n"), 1) if line.endswith(f"// {name}"))


@pytest.mark.parametrize(
    ("name", "thread", "reason"),
    [
        ("underrun", 0, "out-of-bounds atomic update of 4 bytes at byte -4 of argument 2"),
        ("shared_overrun", 30, "byte 120 of the shared variable `tile`, which has 120 bytes"),
        ("local_overrun", 20, "out-of-bounds write of 4 bytes at byte 80 of local memory"),
        ("constant_overrun", 4, "byte 16 of the constant variable `table`"),
        ("misaligned", 1, "misaligned read of 8 bytes"),
        ("skipped_barrier", 16, "a barrier that not all threads can reach"),
        ("two_barriers", 16, "a barrier that not all threads can reach"),
        ("asserts", 5, "the assertion `threadIdx.x != 5` failed"),
        ("freed_in_kernel", 0, "use after free"),
    ],
)
def test_a_fault_names_the_kernel_line_block_and_thread(name, thread, reason):
    memory = np.zeros(200, np.int32)
    with pytest.raises(hr.DeviceError) as raised:
        launch(name, memory[:100], memory[100:])
    message = str(raised.value)
    assert f"kernel `{name}` at " in message
    assert f":{line_of(name)}, block (0, 0, 0), thread ({thread}, 0, 0): " in message
    assert reason in message
    assert not memory[99:].any()


def test_an_overrun_stops_at_the_end_of_its_own_slice_and_is_reported_once():
    memory = np.zeros(200, np.int32)
    with pytest.raises(hr.DeviceError, match=r"block \(3, 0, 0\), thread \(4, 0, 0\).*argument 1"):
        launch("overrun", memory[:100], memory[100:], grid=4)
    assert not memory[100:].any()
    launch("overrun", memory, memory, grid=4)
    assert memory.sum() == 128


def test_a_tensor_is_bounded_by_the_array_that_it_views():
    kernel = hr.compile("""
        #include <headrace/tensor.cuh>
        __global__ void one_row_more(hr::tensor<int, 2> top, int *bottom) {
            top(top.extent(0), 0) = 1;
        }""").get_kernel("one_row_more")
    memory = np.zeros((4, 4), np.int32)
    is_checked = os.environ.get("HEADRACE_CHECK") == "1"
    reason = "index 2 on axis 0" if is_checked else "byte 32 of argument 1"
    with pytest.raises(hr.DeviceError, match=f":4, block.*{reason}"):
        kernel(memory[:2], memory[2:], grid=1, block=1)
        hr.Device().sync()
    assert not memory.any()


def test_threads_may_return_before_a_barrier():
    out = np.zeros(64, np.int32)
    launch("returns_early", out, 40, block=64)
    assert out.tolist() == [*range(39, -1, -1), *[-1] * 24]
    launch("returns_in_line", out, 40, block=64)
    assert out[0] == 39 + 24 + 40 * 40


def test_a_read_only_array_is_not_written():
    array = np.zeros(1, np.int32)
    array.flags.writeable = False
    with pytest.raises(hr.DeviceError, match="argument 1, which is read-only"):
        launch("casts_const_away", array)
    assert array[0] == 0


def test_a_freed_buffer_is_not_reached_through_its_address(device):
    buffer = device.allocate(256, stream=device.default_stream)
    address = int(buffer.handle)
    launch("through_address", address)
    buffer.close()
    device.sync()
    with pytest.raises(hr.DeviceError, match="use after free"):
        launch("through_address", address)


def test_a_pointer_in_a_struct_reaches_host_memory_only_if_it_is_mapped():
    array = np.zeros(1, np.int32)
    launch("through_struct", np.uint64(array.ctypes.data).tobytes())
    assert array[0] == 7
    for wild in (0, 1 << 46, 1 << 63):
        with pytest.raises(hr.DeviceError, match="out-of-bounds write"):
            launch("through_struct", np.uint64(wild).tobytes())


SHARED_BUGS = """
    import numpy as np
    import headrace as hr

    code = hr.compile('''
    template <bool writes, bool syncs> __global__ void reverse(int *out) {
        __shared__ int tile[64];
        if (writes || threadIdx.x) tile[threadIdx.x] = out[threadIdx.x];
        if (syncs) __syncthreads();
        out[threadIdx.x] = tile[63 - threadIdx.x];
    }''', name_expressions=(names := [f"reverse<{how}>" for how in ("1, 1", "1, 0", "0, 1")]))
    for name in names:
        try:
            code.get_kernel(name)(np.arange(64, dtype=np.int32), grid=1, block=64)
            hr.Device().sync()
            print("sound")
        except hr.DeviceError as error:
            print(error)
"""


def test_shared_memory_is_checked_on_request(device):
    sound, race, unwritten = run_python(SHARED_BUGS, device, HEADRACE_CHECK="1").splitlines()
    assert sound == "sound"
    assert ":6, block (0, 0, 0), thread (0, 0, 0): race on shared memory" in race
    assert ":4, with no __syncthreads() between" in race
    assert "thread (63, 0, 0): read of shared memory that nothing wrote" in unwritten
    assert run_python(SHARED_BUGS, device, HEADRACE_CHECK=None).split() == ["sound"] * 3


def test_ctrl_c_stops_a_kernel_that_never_ends(device):
    script = r"""
        import signal
        import numpy as np
        import headrace as hr

        signal.signal(signal.SIGINT, signal.default_int_handler)
        code = hr.compile('''
        __global__ void endless(volatile int *count) {
            if (!blockIdx.x) printf("running\\n");
            for (;;) ++*count;
        }
        __global__ void mark(int *out) { *out = 7; }''')
        out = np.zeros(2, np.int32)
        try:
            code.get_kernel("endless")(out[1:], grid=8, block=1)
            hr.Device().sync()
        except KeyboardInterrupt:
            code.get_kernel("mark")(out, grid=1, block=1)
            hr.Device().sync()
            print(out[0])
    """
    with start_python(script, device) as process:
        try:
            assert process.stdout.readline() == "running\n"
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == ("7\n", "")
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("body", "feature"),
    [
        ('asm volatile("txq.width.b32 %0, [%1];" : "=r"(*p) : "l"(0ll));', "textures"),
        (
            'asm volatile("tcgen05.fence::before_thread_sync;");',
            "tensor cores",
        ),
        ('asm volatile("barrier.cluster.arrive;");', "sm_90a"),
    ],
)
def test_a_missing_feature_is_refused_by_name_before_anything_runs(body, feature):
    with pytest.raises((hr.CompileError, NotImplementedError), match=feature):
        hr.compile(f"__global__ void k(int *p) {{ {body} }}").get_kernel("k")
