"""The race check refuses unordered commands whatever the timing, and passes correct programs."""

import asyncio
import sys
import threading
import time

import numpy as np
import pytest
from producers import Interface, floats

import headrace as hr
from support import kernels, run_python

N = 16


pytestmark = pytest.mark.usefixtures("checking")


@pytest.fixture
def other(device):
    return device.create_stream()


@pytest.fixture
def x(device):
    """A view that the test orders."""
    return hr.view(floats([0] * N), device.default_stream)


def write(array, stream, value=1):
    size = array.shape[0]
    kernels().fill(array, value, size, threads=size, stream=stream)


def read(array, stream):
    copied = hr.empty(array.shape, "float32", stream=stream)
    copied.copy_from(array, stream=stream)
    return copied


def test_a_race_names_both_commands_and_the_wait_and_queues_nothing(stream, other, x):
    fill, line = kernels().fill, sys._getframe().f_lineno
    fill(x, 1, N, threads=N, stream=stream)
    time.sleep(0.05)
    with pytest.raises(hr.RaceError) as caught:
        fill(x[4:8], 2, 4, threads=4, stream=other)
    first, second = hex(stream.handle), hex(other.handle)
    for part in (
        f"bytes 16 to 32 of the buffer at {x.ptr:#x}",
        f"earlier, fill argument 1 writes them on stream {first}, at {__file__}:{line + 1}\n",
        f"now, fill argument 1 writes them on stream {second}, at {__file__}:{line + 4}\n",
        f"Make stream {second} wait for stream {first}",
    ):
        assert part in str(caught.value)
    assert (x.numpy() == 1).all()


def by_await(stream, other, x):
    async def wait():
        await stream.async_done()

    asyncio.run(wait())


def by_polling(stream, other, x):
    while not stream.is_done:
        pass


def by_signal(ask):
    signal = threading.Event()
    ask(lambda *_: signal.set())
    assert signal.wait(10)


ORDERS = {
    "stream": lambda stream, other, x: other.wait(stream),
    "event": lambda stream, other, x: other.wait(stream.record()),
    "sync": lambda stream, other, x: stream.sync(),
    "event sync": lambda stream, other, x: stream.record().sync(),
    "device sync": lambda stream, other, x: stream.device.sync(),
    "view": lambda stream, other, x: hr.view(x, other),
    "numpy": lambda stream, other, x: x.numpy(),
    "export": lambda stream, other, x: x.__dlpack__(),
    "on_done": lambda stream, other, x: by_signal(stream.on_done),
    "host function": lambda stream, other, x: by_signal(lambda fn: hr.host_launch(stream, fn)),
    "await": by_await,
    "polling": by_polling,
}


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("first", "second"), [(write, read), (read, write)])
def test_each_way_to_order_ends_a_race(stream, other, x, first, second, order):
    first(x, stream)
    with pytest.raises(hr.RaceError):
        second(x, other)
    ORDERS[order](stream, other, x)
    second(x, other)
    assert (x.numpy() == 1).all()


def test_the_librarys_own_fences_are_no_order(stream, other, x):
    y = floats([0] * N)
    write(y, stream)
    write(x, stream)
    # Each of these waits for more than it promises: the allocation, and a fence behind both writes.
    write(hr.empty(N, "float32", stream=stream), other)
    hr.view(y, other)
    write(y, other)
    with pytest.raises(hr.RaceError):
        write(x, other)


def test_disjoint_slices_interleaved_views_and_shared_reads_pass(stream, other, x):
    source = floats(range(N // 2))
    x[::2].copy_from(source, stream=stream)
    x[1::2].copy_from(source, stream=other)
    with pytest.raises(hr.RaceError):
        x[3::4].copy_from(source[:4], stream=stream)
    assert x.numpy().tolist() == [i // 2 for i in range(N)]
    write(x[:8], stream, 1)
    write(x[8:], other, 2)
    assert x.numpy().tolist() == [1] * 8 + [2] * 8


def test_atomics_pass_once_they_are_marked(stream, other):
    count = hr.compile("__global__ void count(int *n) { atomicAdd(n, 1); }").get_kernel("count")
    totals = hr.view(hr.to_device(np.zeros(2, np.int32)), stream)
    marked = hr.allow_races(totals[:1])
    for each in (stream, other):
        count(marked, grid=1, block=32, stream=each)
    count(totals[1:], grid=1, block=32, stream=stream)
    with pytest.raises(hr.RaceError):
        count(totals[1:], grid=1, block=32, stream=other)
    assert totals.numpy().tolist() == [64, 32]
    with pytest.raises(TypeError, match="mark a view"):
        hr.allow_races(np.zeros(1))


def test_two_views_of_a_foreign_array_race_and_the_bare_array_does_not(device, stream, other, x):
    producer = device.create_stream()
    foreign = Interface(x, producer)
    with hr.view(foreign, stream) as first, hr.view(foreign, other) as second:
        write(first, stream)
        with pytest.raises(hr.RaceError):
            write(second, other)
    for value, each in enumerate((other, stream, other)):
        kernels().fill(foreign, value, N, threads=N, stream=each)
    other.sync()
    assert (x.numpy() == 2).all()


def test_work_from_while_it_was_off_counts_as_done(stream, other, x):
    write(x, stream)
    assert hr.set_checking(False) is True
    other.wait(stream)
    assert hr.set_checking(True) is False
    write(x, other, 2)
    assert (x.numpy() == 2).all()


def graph_of(device, work):
    with device.create_graph_builder() as builder:
        work(builder)
    return builder.complete()


def test_a_graph_launch_is_a_command_that_follows_its_own_launches(device, stream, other, x):
    graph = graph_of(device, lambda builder: write(x, builder))
    graph.launch(stream)
    with pytest.raises(hr.RaceError, match=r"earlier, fill argument 1 writes them in node 0 of a"):
        read(x, other)
    graph.launch(other)
    read(x, other)
    with pytest.raises(hr.RaceError, match=r"a copy reads them"):
        graph.launch(stream)


def test_unordered_nodes_race_once_an_update_makes_them_share(device, stream, x):
    y = floats([0] * N)

    def side_by_side(second):
        with device.create_graph_builder() as builder:
            left, right = builder.split(2)
            write(x, left)
            write(second, right)
            type(builder).join(left, right)
        return builder

    graph = side_by_side(y).complete()
    graph.launch(stream)
    graph.update(side_by_side(x))
    with pytest.raises(hr.RaceError, match=r"(?s)test_races.py:\d+.*Make node \d follow node \d"):
        graph.launch(stream)


@pytest.mark.conditional
def test_the_branches_of_a_conditional_do_not_race(device, stream, x):
    def either(builder):
        for value, body in enumerate(builder.if_else(builder.create_condition(default_value=0))):
            with body:
                write(x, body, 1 + value)

    graph_of(device, either).launch(stream)
    assert (x.numpy() == 2).all()


@pytest.mark.gpu
def test_pytorchs_own_waits_and_syncs_raise_no_alarm(stream, other, x):
    import torch

    tensor, side = torch.zeros(N, device="cuda"), torch.cuda.Stream()
    kernels().copy(tensor, x, N, threads=N)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        kernels().copy(x, tensor, N, threads=N)
    side.synchronize()
    write(x, stream, 3)
    side.wait_stream(torch.cuda.ExternalStream(stream.handle))
    with torch.cuda.stream(side):
        kernels().copy(tensor, x, N, threads=N)
        assert tensor.sum().item() == 3 * N
    write(x, other, 4)
    assert torch.from_dlpack(x).sum().item() == 4 * N
    write(x, stream)


@pytest.mark.cpu
def test_the_variable_switches_it_on_and_memory_stays_flat(device):
    script = """
        import resource, headrace as hr
        streams = [hr.Device().create_stream() for _ in range(2)]
        buffer = hr.Device().allocate(1 << 20)
        def peak(start, count):
            for at in range(start, start + count):
                buffer[at : at + 1].fill(0, stream=streams[at % 2])
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        first = peak(0, 70_000)
        print(peak(70_000, 130_000) - first < 12)
        try:
            hr.view(buffer, -1).fill(0, stream=streams[0])
        except hr.RaceError:
            print("race")
    """
    assert run_python(script, device, HEADRACE_CHECK="1") == "True\nrace\n"
