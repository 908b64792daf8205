"""Awaiting streams from asyncio, beside the peers' ways of doing it."""

import asyncio
import statistics
import threading
import time
from collections.abc import Awaitable, Callable
from typing import Any

import cupy
import numpy as np
from harness import SAXPY, Case, measure, target

import headrace as hr

# Runs until the host sets `flag`, or for five seconds.
HOLD = r"""
__global__ void hold(const volatile int *flag) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (!*flag && now - start < 5000000000ull);
}"""
OURS = "Headrace, async_done()"

device = hr.Device()
code = hr.compile(SAXPY + HOLD)
saxpy, hold = code.get_kernel("saxpy"), code.get_kernel("hold")
x, y, out = (device.allocate(1024) for _ in range(3))
config = hr.LaunchConfig(grid=1, block=256)
streams = [device.create_stream() for _ in range(64)]
cupy_streams = {stream: cupy.cuda.ExternalStream(stream.handle) for stream in streams}
flag = hr.empty(1, "int32", resource=hr.PinnedMemoryResource())
host_flag = np.asarray(flag)
device.sync()

Way = Callable[[hr.Stream], Awaitable[Any]]


def by_host_function(stream: hr.Stream) -> Awaitable[None]:
    loop = asyncio.get_running_loop()
    future = loop.create_future()
    cupy_streams[stream].launch_host_func(
        lambda _: loop.call_soon_threadsafe(future.set_result, None), None
    )
    return future


# All ways launch with Headrace, so that only the waiting differs.
WAYS: dict[str, Way] = {
    OURS: hr.Stream.async_done,
    "CuPy, launch_host_func and call_soon_threadsafe": by_host_function,
    "asyncio.to_thread of CuPy's synchronize": lambda stream: asyncio.to_thread(
        cupy_streams[stream].synchronize
    ),
}


def in_flight(loop: asyncio.AbstractEventLoop, way: Way, width: int) -> Case:
    async def feed(stream: hr.Stream, count: int) -> None:
        for _ in range(count):
            hr.launch(stream, config, saxpy, 2.0, x, y, out, 256)
            await way(stream)

    async def run(calls: int) -> float:
        start = time.perf_counter()
        await asyncio.gather(*(feed(stream, calls // width) for stream in streams[:width]))
        return time.perf_counter() - start

    return lambda calls: loop.run_until_complete(run(calls))


def compare(loop: asyncio.AbstractEventLoop, label: str, width: int, calls: int) -> None:
    print(label)
    cases = {name: in_flight(loop, way, width) for name, way in WAYS.items()}
    times = measure(cases, device.sync, calls=calls, rounds=11)
    ours = times.pop(OURS)
    target(f"{label}, over the fastest peer", ours / min(times.values()), 0.25)


async def await_long_kernel(way: Way, seconds: float) -> tuple[float, float]:
    """The share of a core that the process uses meanwhile, and how late it wakes, in us."""
    ended = []

    def end_kernel() -> None:
        time.sleep(seconds)
        ended.append(time.perf_counter())
        host_flag[0] = 1
        time.sleep(0.005)  # the end of a thread would compete for the GIL

    host_flag[0] = 0
    hold(flag, grid=1, block=1, stream=streams[0])
    thread = threading.Thread(target=end_kernel)
    thread.start()
    start, used = time.perf_counter(), time.process_time()
    await way(streams[0])
    woke, used = time.perf_counter(), time.process_time() - used
    thread.join()
    return used / (woke - start), (woke - ended[0]) * 1e6


async def after_burst() -> None:
    for _ in range(1000):
        await streams[0].async_done()
    share, late = await await_long_kernel(hr.Stream.async_done, 2)
    print(
        f"  {'Headrace, once, straight after 1,000 short awaits':<50} {share:7.2%} {late:9.0f} us"
    )


def long_work(loop: asyncio.AbstractEventLoop) -> None:
    print("A 2-second kernel: CPU used; and lateness, the median and worst of it and 20 of 50 ms")
    results = {}
    for name, way in WAYS.items():
        runs = [loop.run_until_complete(await_long_kernel(way, s)) for s in [2] + [0.05] * 20]
        share, late = 100 * runs[0][0], [each[1] for each in runs]
        results[name] = share, statistics.median(late)
        print(f"  {name:<50} {share:7.2f} % {statistics.median(late):8.0f} us {max(late):8.0f} us")
    loop.run_until_complete(after_burst())
    late = [loop.run_until_complete(await_long_kernel(WAYS[OURS], 0.005))[1] for _ in range(21)]
    print(f"  {'Headrace, after a kernel of 5 ms':<60} {statistics.median(late):8.0f} us")
    target("CPU used while awaiting a 2-second kernel", results[OURS][0], 2, "%")
    target("Waking after a long kernel's end", results[OURS][1], 200, "us")


async def pending(count: int) -> float:
    host_flag[0] = 0
    hold(flag, grid=1, block=1, stream=streams[0])
    start = time.perf_counter()
    futures = [streams[0].async_done() for _ in range(count)]
    host_flag[0] = 1
    for future in futures:
        await future
    return time.perf_counter() - start


def main() -> None:
    loop = asyncio.new_event_loop()
    compare(loop, "Launch, then await", 1, 500)
    compare(loop, "Time per completion with 64 streams in flight", 64, 64 * 20)
    long_work(loop)
    print("Time per future, from the call to the result")
    cases: dict[str, Case] = {
        f"{count:,} pending": lambda _, n=count: loop.run_until_complete(pending(n)) / n  # type: ignore[misc]
        for count in (100, 1000, 10000)
    }
    measure(cases, device.sync, calls=1, rounds=3)
    loop.close()


main()
