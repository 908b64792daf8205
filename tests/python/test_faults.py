"""Threads under garbage collection, and leaving with every kind of object alive."""

import gc
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from producers import floats

import headrace as hr
from support import kernels, run_python, settle

N = 8


class Cycle:
    """Leaves its contents to the collector, on whichever thread that runs."""

    def __init__(self, *contents):
        self.contents, self.itself = contents, self


def test_sixteen_threads_capture_share_and_drop_under_forced_collections(device):
    settle(device)
    saxpy, rounds = kernels().saxpy, 12
    shelves = [(device.create_stream(), floats([1] * N)) for _ in range(4)]

    def work(seed):
        device.set_current()
        choices, total = random.Random(seed), floats([0] * N)
        for _ in range(rounds):
            (stream, _), (_, ones) = choices.choice(shelves), choices.choice(shelves)
            hr.view(total, stream)
            if choices.random() < 0.5:
                saxpy(1, ones, total, N, threads=N, stream=stream)
            else:
                with device.create_graph_builder() as builder:
                    gc.collect(0)
                    saxpy(1, ones, total, N, threads=N)
                graph = builder.complete()
                graph.launch(stream)
                Cycle(builder, graph)
            Cycle(stream, ones, stream.record(), hr.PinnedMemoryResource().allocate(N))
            shelves[choices.randrange(4)] = device.create_stream(), floats([1] * N)
        return total.numpy().tolist()

    interval, thresholds = sys.getswitchinterval(), gc.get_threshold()
    sys.setswitchinterval(1e-5)
    gc.set_threshold(5, 5, 10**6)
    try:
        with ThreadPoolExecutor(16) as pool:
            assert list(pool.map(work, range(16))) == [[rounds] * N] * 16
    finally:
        sys.setswitchinterval(interval)
        gc.set_threshold(*thresholds)


EVERYTHING = """
import gc, os, sys, warnings, numpy as np, headrace as hr
from support import delay, kernels
warnings.simplefilter("ignore")
device = hr.Device()
crash = hr.compile("__global__ void crash(int *p, long at) { p[at] = 1; }").get_kernel("crash")
stream, pool, fill = device.create_stream(), hr.DeviceMemoryResource(device, {}), kernels().fill
target = hr.empty(4, "int32")
arrays = [
    pool.allocate(64, stream=stream),
    hr.PinnedMemoryResource({}).allocate(64),
    hr.ManagedMemoryResource().allocate(64),
    hr.register(np.zeros(4096, np.float32)),
]
with device.create_graph_builder() as builder:
    fill(hr.empty(16, "float32"), 1, 16, threads=16)
    fill(arrays[0], 1, 16, threads=16)
graph = builder.complete()
unfinished = device.create_graph_builder().begin_building()
fill(arrays[0], 1, 16, threads=16, stream=unfinished)
capsule, view = target.__dlpack__(), hr.view(np.zeros(4), stream)
delay(stream, 2 if FAULTS else 0.1)  # all that follows must be queued before the fault
if FAULTS:
    crash(target, 1 << 40, threads=1, stream=stream)
graph.launch(stream)
for array in arrays:
    fill(array, 1, 16, threads=16, stream=stream)
event = stream.record()
stream.on_done(lambda stream, error: None)

def drop_all():
    names = "crash stream pool fill target arrays array builder graph unfinished capsule view event"
    for name in names.split():
        del globals()[name]
    gc.collect()
"""

ENDINGS = {
    "exit": "",
    "teardown": "drop_all()",
    "fork": "if os.fork() == 0:\n    sys.exit(drop_all())\nassert os.wait()[1] == 0",
    "fault": "try:\n    stream.sync()\n    print('no')\nexcept hr.DeviceError:\n    drop_all()",
}
MARKS = {
    "fork": pytest.mark.no_memcheck("the tool's own exit handler crashes in the child"),
    "fault": pytest.mark.no_memcheck("its kernel faults on purpose"),
}


@pytest.mark.parametrize(
    "ending", [pytest.param(name, marks=MARKS.get(name, ())) for name in ENDINGS]
)
def test_with_every_kind_of_object_alive_and_work_in_flight_it_ends_quietly(device, ending):
    script = f"FAULTS = {ending == 'fault'}\n{EVERYTHING}\n{ENDINGS[ending]}\nprint('leaving')"
    is_checking = "1" if ending in ("fork", "fault") else None
    assert run_python(script, device, HEADRACE_CHECK=is_checking) == "leaving\n"
