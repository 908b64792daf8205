"""A feed of frames of very uneven size, each blurred on whichever of 8 streams is free first.

Taking the streams in turn, with syncs, leaves seven of them idle behind each large frame.
"""

import asyncio
import time

import numpy as np

import headrace as hr

STREAMS, RADIUS, TIMEOUT = 8, 7, 30.0

device = hr.Device()
FRAMES, SMALL, LARGE = (40, 8, 64) if device.is_cpu else (1000, 64, 1024)

# One block for a frame, so that the device has room for several frames at once.
blur = hr.compile(r"""
__global__ void blur(unsigned char *out, const unsigned char *in, int side, int radius) {
    for (int i = threadIdx.x; i < side * side; i += blockDim.x) {
        int sum = 0, width = 2 * radius + 1;
        for (int y = i / side - radius; y <= i / side + radius; y++)
            for (int x = i % side - radius; x <= i % side + radius; x++)
                sum += in[min(max(y, 0), side - 1) * side + min(max(x, 0), side - 1)];
        out[i] = sum / (width * width);
    }
}""").get_kernel("blur")


class Lane:
    """A stream, with pinned and device memory for one frame."""

    def __init__(self) -> None:
        self.stream = device.create_stream()
        self.staging = hr.empty(
            LARGE**2, "uint8", stream=self.stream, resource=hr.PinnedMemoryResource()
        )
        self.host = np.asarray(self.staging)
        self.source = hr.empty(LARGE**2, "uint8", stream=self.stream)

    def submit(self, frame: np.ndarray) -> None:
        """Queues the upload and the kernel, and does not block.

        The kernel writes straight to the pinned memory. A download that waits for a long kernel
        could hold up the copies of other streams, which share the GPU's copy engines.
        """
        self.shape, size, stream = frame.shape, frame.size, self.stream
        self.host[:size] = frame.ravel()
        self.source[:size].copy_from(self.staging[:size], stream, blocking=False)
        blur(self.staging, self.source, len(frame), RADIUS, grid=1, block=1024, stream=stream)

    def result(self) -> np.ndarray:
        return self.host[: self.shape[0] * self.shape[1]].reshape(self.shape).copy()


async def first_free(frames: list[np.ndarray], lanes: list[Lane]) -> dict[int, np.ndarray]:
    # The bound is the back-pressure: the camera waits while the lanes are behind.
    backlog: asyncio.Queue[int | None] = asyncio.Queue(maxsize=2 * STREAMS)
    results = {}

    async def camera() -> None:
        for number in [*range(len(frames)), *[None] * STREAMS]:
            await backlog.put(number)

    async def serve(lane: Lane) -> None:
        while (number := await backlog.get()) is not None:
            lane.submit(frames[number])
            await asyncio.wait_for(lane.stream.async_done(), TIMEOUT)
            results[number] = lane.result()

    await asyncio.gather(camera(), *map(serve, lanes))
    return results


def round_robin(frames: list[np.ndarray], lanes: list[Lane]) -> dict[int, np.ndarray]:
    results = {}
    for number in range(len(frames) + STREAMS):
        lane = lanes[number % STREAMS]
        if number >= STREAMS:
            lane.stream.sync()
            results[number - STREAMS] = lane.result()
        if number < len(frames):
            lane.submit(frames[number])
    return results


def blurred(frame: np.ndarray) -> np.ndarray:
    width = 2 * RADIUS + 1
    sums = np.pad(np.pad(frame, RADIUS, "edge"), (1, 0)).cumsum(0).cumsum(1)
    rows = sums[width:] - sums[:-width]
    return (rows[:, width:] - rows[:, :-width]) // width**2


def main() -> None:
    random = np.random.default_rng(0)
    sides = [SMALL] * 12 + [2 * SMALL] * 3 + [LARGE]
    pictures = [random.integers(256, size=(side, side), dtype=np.uint8) for side in sides]
    expected = [blurred(picture) for picture in pictures]
    choices = random.integers(len(pictures), size=FRAMES)
    frames, lanes = [pictures[choice] for choice in choices], [Lane() for _ in range(STREAMS)]
    round_robin(pictures, lanes)  # warms up

    print(f"{FRAMES} frames of {SMALL}x{SMALL} to {LARGE}x{LARGE} pixels, on {device.name}")
    for name, process in {
        "round-robin, with syncs": lambda: round_robin(frames, lanes),
        "first free, with async_done": lambda: asyncio.run(first_free(frames, lanes)),
    }.items():
        start = time.perf_counter()
        results = process()
        rate = FRAMES / (time.perf_counter() - start)
        for number, choice in enumerate(choices):
            np.testing.assert_array_equal(results[number], expected[choice])
        print(f"  {name:<28} {rate:8.0f} frames a second, all right")


main()
