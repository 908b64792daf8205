"""Waits beside other libraries on a GPU: their streams, their records and their captures."""

import asyncio
import ctypes
import time

import pytest

import headrace as hr
from support import delay, kernels, stalled

pytestmark = pytest.mark.gpu

GLOBAL_MODE = 0


def driver(name, *arguments):
    result = getattr(ctypes.CDLL("libcuda.so.1"), name)(*arguments)
    assert result == 0, f"{name} gave {result}"


def handle(thing):
    return ctypes.c_void_p(thing.handle)


def end_capture(stream):
    graph = ctypes.c_void_p()
    driver("cuStreamEndCapture", handle(stream), ctypes.byref(graph))
    driver("cuGraphDestroy", graph)


def run(coroutine):
    return asyncio.run(asyncio.wait_for(coroutine, 20))


def test_a_foreign_stream_may_be_destroyed_while_it_is_awaited(device):
    async def main():
        native = ctypes.c_void_p()
        driver("cuStreamCreate", ctypes.byref(native), 1)
        stream = hr.Stream.from_handle(native.value)
        kernels()
        start = time.monotonic()
        delay(stream, 0.05)
        future = stream.async_done()
        driver("cuStreamDestroy_v2", native)
        assert await future is stream
        assert time.monotonic() - start >= 0.049

    run(main())


def test_an_await_covers_work_that_another_library_queued(stream):
    import torch

    async def main():
        with torch.cuda.stream(torch.cuda.ExternalStream(stream.handle)):
            await stream.async_done()
            torch.cuda._sleep(100_000_000)
        await stream.async_done()
        assert stream.is_done

    run(main())


@pytest.mark.parametrize("was_recorded", [False, True])
def test_an_await_covers_a_record_that_another_library_made(device, stream, was_recorded):
    async def main():
        event = stream.record() if was_recorded else device.create_event()
        with stalled(stream):
            driver("cuEventRecord", handle(event), handle(stream))
            future = event.async_done()
            await asyncio.sleep(0.02)
            assert not future.done()
        await future

    run(main())


def test_awaiting_what_is_captured_is_refused_and_the_capture_survives(stream):
    async def main():
        driver("cuStreamBeginCapture_v2", handle(stream), GLOBAL_MODE)
        try:
            for subject in (stream, stream.record()):
                with pytest.raises(RuntimeError, match="captur"):
                    subject.async_done()
                with pytest.raises(RuntimeError, match="captur"):
                    subject.on_done(print)
        finally:
            end_capture(stream)

    run(main())


@pytest.mark.parametrize("captured", ["another stream", "a blocking stream", "the awaited stream"])
@pytest.mark.parametrize("seconds", [0, 0.03])
def test_polling_does_not_break_a_capture(device, stream, captured, seconds):
    awaited, capturing = {
        "another stream": (device.create_stream(), stream),
        "a blocking stream": (
            device.default_stream,
            device.create_stream(options={"nonblocking": False}),
        ),
        "the awaited stream": (stream, stream),
    }[captured]

    async def main():
        delay(awaited, seconds)
        event = awaited.record()
        futures = [awaited.async_done(), event.async_done()]
        driver("cuStreamBeginCapture_v2", handle(capturing), GLOBAL_MODE)
        try:
            delay(capturing, 0)
            await asyncio.gather(*futures, event.async_done(), device.create_stream().async_done())
        finally:
            end_capture(capturing)

    run(main())
