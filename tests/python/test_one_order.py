"""Work on the same bytes runs in the order of the calls, whatever the streams, and other work runs
side by side."""

import random

import numpy as np
import pytest
import torch

import headrace as hr
from support import cached_per_device, delay, eventually, kernels, stalled

SIZE = 24
SOURCE = r"""
#include <headrace/tensor.cuh>
__global__ void mix(hr::tensor<int, 1> to, hr::tensor<const int, 1> from, int salt) {
    int i = threadIdx.x;
    to(i) = (to(i) * 3 + from(i) + salt) % 1009;
}
__global__ void await_flag(const volatile int *flag, int *out) { while (!*flag); *out = 1; }
__global__ void set_flag(volatile int *flag) { *flag = 1; }
__global__ void poll_plainly(int *flag) { while (!atomicAdd(flag, 0)); }
__global__ void set_plainly(int *flag) { atomicExch(flag, 1); }
"""


@cached_per_device
def loaded():
    code = hr.compile(SOURCE)
    names = "mix", "await_flag", "set_flag", "poll_plainly", "set_plainly"
    return {name: code.get_kernel(name) for name in names}


class RandomProgram:
    """Makes each call on the device, and at once on a NumPy twin of each array."""

    def __init__(self, device, seed, with_torch):
        self.random, self.device, self.graphs, self.exports = random.Random(seed), device, [], []
        self.streams = [device.create_stream() for _ in range(3)] + [device.default_stream, None]
        self.twins = [np.arange(SIZE, dtype="int32") + i for i in range(4)]
        self.arrays = [hr.to_device(twin, stream=self.stream()) for twin in self.twins]
        if with_torch:
            self.arrays[0] = torch.tensor(self.twins[0], device="cpu" if device.is_cpu else "cuda")
        self.steps = [self.work] * 6 + [self.wait, self.read, self.export, self.replace]
        self.steps += [self.capture, self.replay, self.replay, self.pause, self.pause]
        self.steps += [self.torch_work] * (2 * with_torch)

    def stream(self):
        return self.random.choice(self.streams)

    def part(self, index, count):
        step = self.random.choice([1, 1, 2, 3]) if count < SIZE // 3 else 1
        start = self.random.randrange(SIZE - (count - 1) * step)
        key = slice(start, start + (count - 1) * step + 1, step)
        return self.arrays[index][key], self.twins[index][key]

    def make(self, stream, first=0):
        """Queues one operation, and gives its twin."""
        count = self.random.choice([1, 4, 7, 12, SIZE])
        a, b = self.random.sample(range(first, len(self.arrays)), 2)
        (to, to_twin), (source, source_twin) = self.part(a, count), self.part(b, count)
        salt, kind = self.random.randrange(100), self.random.randrange(4)
        if kind == 0 and not torch.is_tensor(to):
            to.fill(salt, stream=stream)
            return lambda: to_twin.fill(salt)
        if kind == 1 and not torch.is_tensor(to):
            to.copy_from(source, stream=stream)
            return lambda: np.copyto(to_twin, source_twin)
        loaded()["mix"](to, source, salt, grid=1, block=count, stream=stream)
        return lambda: np.copyto(to_twin, (to_twin * 3 + source_twin + salt) % 1009)

    def work(self):
        self.make(self.stream())()

    def torch_work(self):
        self.arrays[0][::2] += 1
        self.twins[0][::2] += 1

    def pause(self):
        delay(self.stream(), self.random.random() / 500)

    def wait(self):
        self.random.choice(self.streams[:-1]).wait(self.random.choice(self.streams[:-1]))

    def read(self):
        part, twin = self.part(self.random.randrange(1, len(self.arrays)), 5)
        assert part.numpy().tolist() == twin.tolist()

    def export(self):
        part, twin = self.part(self.random.randrange(1, len(self.arrays)), 9)
        self.exports.append((torch.from_dlpack(part).clone(), twin.tolist()))

    def replace(self):
        index = self.random.randrange(1, len(self.arrays))
        self.twins[index] = self.twins[index].copy()
        self.arrays[index] = hr.to_device(self.arrays[index], stream=self.stream())

    def capture(self):
        infers = self.random.random() < 0.5
        with self.device.create_graph_builder(infer_dependencies=infers) as builder:
            twins = [self.make(None, first=self.device.is_cpu) for _ in range(4)]
        self.graphs.append((builder.complete(), twins))

    def replay(self):
        if self.graphs:
            graph, twins = self.random.choice(self.graphs)
            graph.launch(self.random.choice(self.streams[:-1]))
            for twin in twins:
                twin()


@pytest.mark.parametrize("with_torch", [False, True], ids=["alone", "torch"])
@pytest.mark.parametrize("seed", range(12))
def test_a_random_program_gives_what_running_it_in_order_gives(device, seed, with_torch):
    program = RandomProgram(device, seed, with_torch)
    for _ in range(250):
        program.random.choice(program.steps)()
    for array, twin in zip(program.arrays, program.twins, strict=True):
        assert (array if torch.is_tensor(array) else array.numpy()).tolist() == twin.tolist()
    for exported, expected in program.exports:
        assert exported.tolist() == expected


@pytest.mark.parametrize(
    ("first", "second"),
    [(np.s_[:8], np.s_[8:16]), (np.s_[0:16:2], np.s_[1:16:2])],
    ids=["apart", "interleaved"],
)
def test_readers_and_slices_that_do_not_meet_run_side_by_side(device, stream, first, second):
    mix, other = loaded()["mix"], device.create_stream()
    x, source = hr.zeros(16, "int32"), hr.zeros(8, "int32")
    device.sync()
    with stalled(stream):
        mix(x[first], source, 1, grid=1, block=8, stream=stream)
        mix(x[second], source, 2, grid=1, block=8, stream=other)
        assert eventually(lambda: other.is_done, 5)
        assert not stream.is_done
    assert (x[first].numpy() == 1).all() and (x[second].numpy() == 2).all()


def test_a_writer_waits_for_an_earlier_reader(device, stream):
    x, y = hr.to_device(np.ones(4, "float32")), hr.empty(4, "float32")
    delay(stream)
    kernels().copy(y, x, 4, threads=4, stream=stream)
    x.fill(2, stream=device.create_stream())
    assert (y.numpy()[0], x.numpy()[0]) == (1, 2)


def test_a_modules_variable_orders_the_kernels_that_use_it(device, stream):
    code = hr.compile(
        "__device__ int value; __global__ void put() { value = 7; }"
        "__global__ void get(int *out) { *out = value; }"
    )
    put, get, out = code.get_kernel("put"), code.get_kernel("get"), hr.zeros(1, "int32")
    delay(stream)
    put(threads=1, stream=stream)
    get(out, threads=1, stream=device.create_stream())
    assert out.numpy()[0] == 7


def test_the_branches_of_a_capture_are_ordered_by_their_arrays(device):
    x, y = hr.zeros(4, "float32"), hr.zeros(4, "float32")
    with device.create_graph_builder() as builder:
        left, right = builder.split(2)
        delay(left.stream, 0.02)
        x.fill(7, stream=left)
        y.copy_from(x, stream=right)
        hr.graph.GraphBuilder.join(left, right)
    builder.complete().launch(device.default_stream)
    assert y.numpy()[0] == 7


def test_kernels_may_talk_through_volatile_parameters_or_allowed_races(device, stream):
    all_of, other = loaded(), device.create_stream()
    flag, out, shared = (hr.zeros(1, "int32") for _ in range(3))
    hr.allow_races(shared)
    all_of["await_flag"](flag, out, grid=1, block=1, stream=stream)
    all_of["set_flag"](flag, grid=1, block=1, stream=other)
    all_of["poll_plainly"](shared, grid=1, block=1, stream=stream)
    all_of["set_plainly"](shared, grid=1, block=1, stream=other)
    assert (out.numpy()[0], shared.numpy()[0]) == (1, 1)


@pytest.mark.cpu
def test_the_cpu_device_reports_kernels_that_talk_through_plain_memory(device, stream):
    flag = hr.zeros(1, "int32")
    loaded()["poll_plainly"](flag, grid=1, block=1, stream=stream)
    loaded()["set_plainly"](flag, grid=1, block=1, stream=device.create_stream())
    with pytest.raises(hr.DeviceError, match=r"poll_plainly.* wait for ever.* allow_races"):
        device.sync()


@pytest.mark.gpu
@pytest.mark.parametrize("library", ["torch", "cupy"])
def test_a_librarys_work_in_a_builder_is_captured_with_memory_of_its_own(device, stream, library):
    import cupy

    full = {
        "torch": lambda value: torch.full((256,), value, device="cuda"),
        "cupy": lambda value: cupy.full(256, value, "float32"),
    }[library]
    x, y = full(0.0), full(0.0)
    y[:] = x * 2 + 1
    with device.create_graph_builder() as builder:
        kernels().fill(x, 3, 256, threads=256)
        y[:] = x * 2 + 1
    graph = builder.complete()
    del builder
    others = [full(99.0) for _ in range(20)]
    assert float(y[0]) == 1
    graph.launch(stream)
    assert float(y[0]) == 7
    assert all(float(other.min()) == 99 for other in others)


@pytest.mark.gpu
def test_a_graph_asks_pytorch_for_its_stream_at_each_launch(device, stream):
    x, y = torch.zeros(4, device="cuda"), torch.zeros(4, device="cuda")
    with device.create_graph_builder() as builder:
        kernels().copy(y, x, 4, threads=4)
    graph = builder.complete()
    for value in 1, 2:
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            torch.cuda._sleep(50_000_000)
            x.fill_(value)
            graph.launch(stream)
            assert y[0].item() == value


@pytest.mark.gpu
def test_pytorchs_capture_takes_launches_on_our_own_arrays(device, stream):
    fill, x, graph = kernels().fill, hr.zeros(4, "float32"), torch.cuda.CUDAGraph()
    device.sync()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        fill(x, 7, 4, threads=4)
        with pytest.raises(RuntimeError, match="captur"):
            fill(x, 9, 4, threads=4, stream=stream)
    assert x.numpy()[0] == 0
    graph.replay()
    torch.cuda.synchronize()
    assert x.numpy()[0] == 7
