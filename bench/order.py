"""How the cost of keeping order grows. It runs on any device."""

import time

from harness import SAXPY, resident_kib, target

import headrace as hr

device = hr.Device()
saxpy = hr.compile(SAXPY).get_kernel("saxpy")
streams = device.create_stream(), device.create_stream()


def slices(array, first, count):
    start = time.perf_counter()
    for i in range(first, first + count):
        array[i : i + 1].fill(1, stream=streams[i % 2])
        if i % 1000 == 0:
            device.sync()
    device.sync()
    return time.perf_counter() - start, resident_kib()


def rebinds(count):
    old, new = ([hr.empty(1, "float32") for _ in range(count)] for _ in range(2))
    with device.create_graph_builder() as builder:
        for x in old:
            saxpy(2.0, x, x, x, 1, threads=1)
    graph, start = builder.complete(), time.perf_counter()
    for before, after in zip(old, new, strict=True):
        graph.rebind(before, after)
    return (time.perf_counter() - start) / count


array = hr.zeros(
    1_000_000, "float32"
)  # written, so that on the CPU device its pages count from the start
tenths = [slices(array, 100_000 * i, 100_000) for i in range(10)]
assert (array.numpy() == 1).all()
target("Time of the last 100,000 slices / the second", tenths[-1][0] / tenths[1][0], 1.2)
target("Growth of memory between them", tenths[-1][1] - tenths[1][1], 1024, "KiB")
target("Time of each rebind, of 20,000 / of 2,000", rebinds(20_000) / rebinds(2_000), 1.5)
