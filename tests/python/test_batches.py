"""A batch gives the results of the same calls without one."""

import asyncio
import ctypes
import random
import threading
import time

import numpy as np
import pytest
import torch

import headrace as hr
from support import cached_per_device, eventually, kernels, run_python

SOURCE = r"""
__global__ void mix(int *to, const int *from, int salt) {
    to[threadIdx.x] = (to[threadIdx.x] * 3 + from[threadIdx.x] + salt) % 1009;
}
__global__ void signal(volatile int *flag) { *flag = 1; }
"""
loaded = cached_per_device(lambda name: hr.compile(SOURCE).get_kernel(name))


@pytest.fixture
def flag(device):
    """Pinned memory, and a way to see it that no call of Headrace's knows of."""
    array = hr.zeros(1, "float32", resource=hr.PinnedMemoryResource())
    kernels(), device.sync()
    return array, ctypes.c_float.from_address(array.ptr)


@pytest.mark.parametrize("seed", range(4))
def test_a_loop_whose_arguments_change_gives_the_plain_result(device, stream, seed):
    choose, mix = random.Random(seed), loaded("mix")
    twins = [np.arange(32, dtype="int32") + i for i in range(4)]
    arrays = [hr.to_device(twin) for twin in twins]
    bodies = [choose.choices("mmmmfc", k=choose.randrange(3, 30)) for _ in range(3)]
    for turn in range(40):
        with (stream if seed else device.default_stream).batch():
            for kind in choose.choice(bodies):
                (a, b), n = choose.sample(range(4), 2), choose.choice([8, 32])
                if kind == "m":
                    mix(arrays[a], arrays[b], turn, grid=1, block=n)
                    twins[a][:n] = (twins[a][:n] * 3 + twins[b][:n] + turn) % 1009
                elif kind == "f":
                    arrays[a][:n].fill(turn)
                    twins[a][:n] = turn
                else:
                    arrays[a][:n].copy_from(arrays[b][:n])
                    twins[a][:n] = twins[b][:n]
            if turn % 7 == 0:
                arrays[0] = hr.to_device(arrays[0], stream=device.create_stream())
    assert [array.numpy().tolist() for array in arrays] == [twin.tolist() for twin in twins]


async def await_it(stream):
    await stream.async_done()


OBSERVERS = {
    "sync": lambda stream, array: stream.sync(),
    "device sync": lambda stream, array: stream.device.sync(),
    "event": lambda stream, array: stream.record(),
    "await": lambda stream, array: asyncio.run(await_it(stream)),
    "is_done": lambda stream, array: stream.is_done,
    "read": lambda stream, array: array.numpy(),
    "export": lambda stream, array: np.from_dlpack(array),
    "handle": lambda stream, array: stream.handle,
    "other stream": lambda stream, array: hr.empty(1, "float32").copy_from(
        array, stream=stream.device.create_stream(), blocking=False
    ),
    "other thread": lambda stream, array: threading.Thread(target=stream.sync).start(),
    "host function": lambda stream, array: hr.host_launch(stream, lambda: None),
}


@pytest.mark.parametrize("observer", OBSERVERS)
def test_whatever_could_observe_the_work_sends_it_first(stream, flag, observer):
    array, seen = flag
    with stream.batch():
        kernels().fill(array, 7, 1, threads=1)
        time.sleep(0.02)
        assert seen.value == 0
        OBSERVERS[observer](stream, array)
        assert eventually(lambda: seen.value == 7, 5)


def test_an_exception_a_closed_stream_and_an_exit_lose_nothing(device, stream, flag):
    array, seen = flag
    with pytest.raises(TypeError), stream.batch():
        kernels().fill(array, 7, 1, threads=1)
        kernels().fill(array, "wrong", 1, threads=1)
    assert eventually(lambda: seen.value == 7, 5)
    with stream.batch(), stream.batch():
        kernels().fill(array, 8, 1, threads=1)
        stream.close()
    assert eventually(lambda: seen.value == 8, 5)
    script = """
        import headrace as hr
        hr.Device().create_stream().batch().__enter__()
        hr.compile('__global__ void k() { printf("ran"); }').get_kernel("k")(grid=1, block=1)
    """
    assert run_python(script, device) == "ran"


def test_what_is_dropped_inside_lives_until_it_has_run(device, stream):
    y = hr.zeros(32, "int32")
    for turn in range(6):
        with stream.batch():
            x = hr.empty(32, "int32")
            x.fill(turn)
            hr.compile(SOURCE).get_kernel("mix")(y, x, 0, grid=1, block=32)
            del x
            hr.empty(32, "int32").fill(999)
    assert (y.numpy() == 179).all()


@pytest.mark.parametrize("how", ["bare", "view", "exported"])
@pytest.mark.parametrize("is_default", [False, True])
def test_another_library_may_act_between_two_calls(device, stream, how, is_default):
    stream = device.default_stream if is_default else stream
    own, saxpy = hr.zeros(4, "float32"), kernels().saxpy
    y = torch.from_dlpack(own) if how == "exported" else torch.from_dlpack(own).clone()
    if how == "exported" and (device.is_cpu or not is_default):
        own = y
    x = hr.to_device(np.ones(4, "float32"))
    for _ in range(4):
        with stream.batch():
            for _ in range(4):
                saxpy(1, x, {"bare": y, "view": hr.view(y), "exported": own}[how], 4, threads=4)
                if device.is_cpu:
                    stream.sync()
                y *= 2
    assert y.tolist() == [2**17 - 2] * 4


def test_views_on_a_stream_of_ours_are_held_until_their_scope_ends(device, stream, flag):
    (array, seen), y = flag, torch.zeros(4, device="cpu" if device.is_cpu else "cuda")
    with stream.batch():
        with hr.view(y, stream) as view:
            kernels().fill(array, 7, 1, threads=1)
            kernels().fill(view, 3, 4, threads=4)
            time.sleep(0.02)
            assert seen.value == 0
        assert y.tolist() == [3] * 4


def test_a_kernel_that_the_host_may_poll_is_sent_at_once(stream, flag):
    (array, seen), signal = flag, loaded("signal")
    with stream.batch():
        signal(array.view(dtype="int32"), threads=1)
        assert eventually(lambda: seen.value != 0, 5)


def test_a_batch_and_a_capture_nest_either_way(device, stream):
    x, y = hr.to_device(np.ones(4, "float32")), hr.zeros(4, "float32")
    with stream.batch():
        kernels().saxpy(1, x, y, 4, threads=4)
        with stream.create_graph_builder() as builder, builder.stream.batch():
            kernels().saxpy(10, x, y, 4, threads=4)
        builder.complete().launch(stream)
        kernels().saxpy(100, x, y, 4, threads=4)
    assert y.numpy()[0] == 111
