"""What the race check adds to a launch. With --soak, its memory over ten million commands."""

import sys
from itertools import cycle

from harness import SAXPY, Case, measure, resident_kib, statement, target

import headrace as hr

N, SLICES = 256, 4096

device = hr.Device()
device.set_current()
stream, other = device.create_stream(), device.create_stream()
config, launch = hr.LaunchConfig(grid=1, block=N), hr.launch
saxpy = hr.compile(SAXPY).get_kernel("saxpy")
x, y, out = (hr.empty(N, "float32", stream=stream) for _ in range(3))
rows = hr.empty((SLICES, N), "float32")
turns = cycle([(other if i % 2 else stream, rows[i]) for i in range(SLICES)])

PROGRAMS = {
    "one stream": "launch(stream, config, saxpy, 2.0, x, y, out, N)",
    f"two streams, {SLICES} slices": (
        "s, row = next(turns); launch(s, config, saxpy, 2.0, x, y, row, N)"
    ),
}


def checked(code: str, is_on: bool) -> Case:
    case = statement(code, globals())

    def run(calls: int) -> float:
        hr.set_checking(is_on)
        return case(calls)

    return run


def soak() -> None:
    """Each command has bytes of its own, and nothing waits, so nothing can be forgotten as done."""
    hr.set_checking(True)
    million, streams, sizes = 10**6, (stream, other), []
    buffer = device.allocate(million)
    for _ in range(10):
        for at in range(million):
            buffer[at : at + 1].fill(0, stream=streams[at % 2])
        sizes.append(resident_kib())
    target("growth from the first million commands to the tenth", sizes[-1] - sizes[0], 8192, "KiB")


if "--soak" in sys.argv:
    soak()
else:
    for name, code in PROGRAMS.items():
        off, on = measure(
            {f"{name}, off": checked(code, False), f"{name}, on": checked(code, True)},
            device.sync,
            rounds=51,
        ).values()
        target(f"{name}: a launch with the check on / off", on / off, 2)
