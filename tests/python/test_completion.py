import asyncio
import contextlib
import contextvars
import gc
import os
import queue
import threading
import time
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import headrace as hr
from support import delay, eventually, kernels, stalled


@pytest.fixture(params=["asyncio", "uvloop"])
def new_loop(request):
    try:
        return __import__(request.param).new_event_loop
    except ImportError:
        return asyncio.new_event_loop


def run_on(new_loop, coroutine, seconds=20):
    loop = new_loop()
    try:
        return loop.run_until_complete(asyncio.wait_for(coroutine, seconds))
    finally:
        loop.close()


@pytest.fixture
def run(new_loop):
    return lambda coroutine: run_on(new_loop, coroutine)


async def stays_pending(future):
    await asyncio.sleep(0.02)
    return not future.done()


def open_descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.mark.parametrize("seconds", [0, 0.0005, 0.03])
def test_an_await_gives_the_stream_once_its_work_is_done(run, stream, seconds):
    value = hr.empty(1, "float32", resource=hr.PinnedMemoryResource())
    host = np.asarray(value)

    async def main():
        for number in range(3):
            delay(stream, seconds)
            kernels().fill(value, number, 1, threads=1, stream=stream)
            future = stream.async_done()
            assert isinstance(future, asyncio.Future)
            assert await future is stream
            assert host[0] == number

    run(main())


def test_idle_streams_and_unrecorded_events_are_done(run, device, stream):
    async def main():
        for each in (
            stream,
            device.default_stream,
            hr.LEGACY_DEFAULT_STREAM,
            hr.PER_THREAD_DEFAULT_STREAM,
            device.create_event(),
            stream.record(options={"timing_enabled": True}),
        ):
            assert await each.async_done() is each

    run(main())


def test_the_first_stream_to_finish_comes_first(run, device, stream):
    quick = device.create_stream()

    async def main():
        with stalled(stream):
            delay(quick, 0.005)
            futures = [stream.async_done(), quick.async_done()]
            done, _ = await asyncio.wait(futures, return_when=asyncio.FIRST_COMPLETED)
            assert [future.result() for future in done] == [quick]
        assert {await each for each in asyncio.as_completed(futures)} == {stream, quick}

    run(main())


def test_an_await_covers_only_the_work_queued_before_it(run, stream):
    async def main():
        delay(stream, 0.01)
        early = stream.async_done()
        with stalled(stream):
            late = stream.async_done()
            await early
            assert await stays_pending(late)
        await late

    run(main())


def test_an_await_keeps_to_its_record_when_the_event_is_recorded_again(run, device, stream):
    idle = device.create_stream()

    async def main():
        delay(stream, 0.01)
        event = stream.record()
        early = event.async_done()
        with stalled(stream):
            stream.record(event)
            late = event.async_done()
            idle.record(event)
            await asyncio.gather(early, event.async_done())
            assert await stays_pending(late)
        assert await late is event

    run(main())


def test_an_await_of_a_record_node_ends_at_that_node(run, device, stream):
    event, idle = device.create_event(), device.create_stream()
    flag = hr.empty(1, "int32", resource=hr.PinnedMemoryResource())
    host, config = np.asarray(flag), hr.LaunchConfig(grid=1, block=1)
    node = hr.graph.GraphDefinition().record(event).launch(config, kernels().hold, flag, 10**10)
    graph = node.graph.instantiate()
    graph.upload(stream)

    async def main():
        host[0] = 0
        with stalled(stream):
            graph.launch(stream)
            first = event.async_done()
            assert await stays_pending(first)
        await first
        assert not stream.is_done
        graph.launch(stream)
        second = event.async_done()
        idle.record(event)
        assert await stays_pending(second)
        host[0] = 1
        assert await second is event

    run(main())


def test_a_loop_that_only_awaits_streams_still_runs_its_timers(run, stream):
    async def spin():
        while True:
            await stream.async_done()

    with pytest.raises(asyncio.TimeoutError):
        run(asyncio.wait_for(spin(), 0.02))


def naps_of_the_polling_thread():
    for path in Path("/proc/self/task").glob("*/status"):
        with contextlib.suppress(OSError):  # another thread may be ending
            if "headrace-watch" in (status := path.read_text()):
                return int(status.split("\nvoluntary_ctxt_switches:")[1].split()[0])
    raise AssertionError("there is no polling thread")


def test_long_work_is_not_polled(run, stream):
    async def main():
        await asyncio.sleep(0.01)
        with stalled(stream):
            future = stream.async_done()
            await asyncio.sleep(0.1)
            before = naps_of_the_polling_thread()
            await asyncio.sleep(0.1)
            assert naps_of_the_polling_thread() - before < 20
        await future

    run(main())


def test_no_wait_blocks_behind_a_long_kernel(run, stream):
    async def main():
        with stalled(stream):
            for _ in range(100):
                delay(stream, 0)
                stream.record()
                future = stream.async_done()
                await asyncio.sleep(0.0003)
            assert not stream.is_done
        await future

    run(main())


def test_more_busy_streams_than_sleeping_threads_are_all_heard(run, device, stream):
    followers = [device.create_stream() for _ in range(100)]

    async def main():
        futures = []
        with stalled(stream):
            for each in followers:
                each.wait(stream)
                futures.append(each.async_done())
                await asyncio.sleep(0.0002)
            assert not any(future.done() for future in futures)
        assert await asyncio.gather(*futures) == followers

    run(main())


def test_a_borrowed_stream_may_be_destroyed_while_it_is_awaited(run, device):
    async def main():
        borrowed = hr.PER_THREAD_DEFAULT_STREAM
        delay(borrowed, 0.1)
        return borrowed.record()

    async def wait_for(event):
        await event.async_done()
        assert event.is_done

    # A thread's default stream is borrowed on both devices, and ends with its thread.
    with ThreadPoolExecutor(1, initializer=device.set_current) as pool:
        event = pool.submit(run, main()).result()
    run(wait_for(event))


def test_cancelling_stops_only_the_wait(run, stream):
    async def main():
        with stalled(stream):
            cancelled, kept = stream.async_done(), stream.async_done()
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(cancelled, 0.01)
            assert cancelled.cancelled()
            assert not stream.is_done
        await kept
        return weakref.ref(cancelled)

    gone = run(main())
    gc.collect()
    assert gone() is None


def test_closing_a_stream_does_not_end_its_wait(run, stream):
    async def main():
        with stalled(stream):
            future = stream.async_done()
            stream.close()
            assert await stays_pending(future)
        assert await future is stream
        with pytest.raises(ValueError, match="closed"):
            stream.async_done()

    run(main())


@pytest.mark.parametrize("pause", [0, 0.005])
def test_closing_a_loop_drops_its_waits(run, device, pause, caplog):
    async def leave_waiting(stream):
        future = stream.async_done()
        if pause:
            await asyncio.sleep(pause)
        return weakref.ref(future)

    stream = device.create_stream()
    with stalled(stream):
        run(leave_waiting(stream))
        gc.collect()
        before = open_descriptors()
        futures = [run(leave_waiting(stream)) for _ in range(5)]
        gc.collect()
        assert [future() for future in futures] == [None] * 5
        assert open_descriptors() <= before
    assert caplog.text == ""


def test_a_wait_outlasts_a_pause_of_its_loop(new_loop, stream):
    async def start():
        delay(stream, 0.01)
        return stream.async_done()

    loop = new_loop()
    future = loop.run_until_complete(start())
    time.sleep(0.02)
    assert loop.run_until_complete(asyncio.wait_for(future, 10)) is stream
    loop.close()


def test_a_loop_keeps_no_context_of_a_task_that_has_awaited(run, stream):
    variable = contextvars.ContextVar("variable")

    async def task():
        variable.set(threading.Event())
        await stream.async_done()
        return weakref.ref(variable.get())

    async def main():
        value = await asyncio.create_task(task())
        await asyncio.sleep(0)
        gc.collect()
        assert value() is None

    run(main())


def test_an_await_needs_a_loop(stream):
    with pytest.raises(RuntimeError, match="running event loop"):
        stream.async_done()


@pytest.mark.parametrize(("error", "raised"), [(KeyError, KeyError), (StopIteration, RuntimeError)])
def test_a_host_functions_exception_reaches_the_next_await_once(run, stream, error, raised):
    def fail():
        raise error

    async def main():
        before = stream.async_done()
        hr.host_launch(stream, fail)
        stream.async_done().cancel()
        futures = [before, stream.async_done(), stream.async_done()]
        assert eventually(lambda: stream.is_done)
        results = await asyncio.gather(*futures, return_exceptions=True)
        assert [type(each) for each in results] == [hr.Stream, raised, hr.Stream]

    run(main())


def test_ten_thousand_futures_come_in_order_and_leave_nothing(run, stream):
    order = []

    async def main():
        with stalled(stream):
            futures = [stream.async_done() for _ in range(10_000)]
            assert tracemalloc.get_traced_memory()[0] < 10_000 * 1000
            assert not stream.is_done
            for number in (0, 5000, 9999):
                futures[number].add_done_callback(lambda _, n=number: order.append(n))
        await futures[-1]
        assert all(future.done() for future in futures)

    tracemalloc.start()
    try:
        run(main())
        gc.collect()
        left = tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()
    assert order == [0, 5000, 9999]
    assert left < 200_000


def test_no_await_is_lost_over_several_loops(new_loop, device):
    """HEADRACE_TEST_AWAITS=1000000 makes it a soak test."""
    total = int(os.environ.get("HEADRACE_TEST_AWAITS", "10000"))
    threads, tasks = 4, 50
    shared, fill = [device.create_stream() for _ in range(8)], kernels().fill
    values = hr.empty(threads * tasks, "float32", resource=hr.PinnedMemoryResource())
    host = np.asarray(values)

    async def feed(number):
        stream, value, count = shared[number % 8], values[number : number + 1], 0
        for turn in range(total // threads // tasks):
            if turn % 16 == 0:
                fill(value, turn + 1, 1, threads=1, stream=stream)
            subject = stream.record() if turn % 64 == 0 else stream
            count += await subject.async_done() is subject and host[number] == turn // 16 * 16 + 1
        return count

    async def main(first):
        return sum(await asyncio.gather(*map(feed, range(first, first + tasks))))

    with ThreadPoolExecutor(threads) as pool:
        counts = pool.map(lambda n: run_on(new_loop, main(n * tasks), 100), range(threads))
        assert sum(counts) == total


def test_on_done_runs_on_another_thread_and_holds_nothing_up(stream):
    calls, may_return = queue.SimpleQueue(), threading.Event()

    def callback(subject, error):
        calls.put((subject, error, threading.current_thread() is threading.main_thread()))
        may_return.wait(10)

    with stalled(stream):
        stream.on_done(callback)
        event = stream.record()
        event.on_done(callback)
        delay(stream, 0.001)
        time.sleep(0.01)
        assert calls.empty()
    assert calls.get(timeout=10) == (stream, None, False)
    stream.sync()
    assert calls.empty()
    may_return.set()
    assert calls.get(timeout=10) == (event, None, False)


def test_on_done_may_queue_the_next_work(stream):
    left, finished = [20], threading.Event()
    hold = kernels().hold

    def step(subject, error):
        left[0] -= 1
        hold(None, 0, grid=1, block=1, stream=subject)
        subject.on_done(step if left[0] else lambda *_: finished.set())

    stream.on_done(step)
    assert finished.wait(10)


def test_an_exception_in_on_done_is_printed_and_stops_nothing(stream, monkeypatch):
    seen = queue.SimpleQueue()
    monkeypatch.setattr("sys.unraisablehook", lambda report: seen.put(report.exc_type))
    stream.on_done(lambda *_: 1 / 0)
    hr.host_launch(stream, lambda: [][0])
    stream.on_done(lambda _, error: seen.put(type(error)))
    assert [seen.get(timeout=10), seen.get(timeout=10)] == [ZeroDivisionError, IndexError]


def test_on_done_needs_a_function(stream):
    with pytest.raises(TypeError, match=r"fn\(subject, error\)"):
        stream.on_done(None)


def test_an_async_function_is_no_callback(stream):
    class Service:
        async def react(self, *details):
            pass

    for queue_call in stream.on_done, lambda fn: hr.host_launch(stream, fn):
        for fn in Service.react, Service().react:
            with pytest.raises(TypeError, match="async function would never run"):
                queue_call(fn)
