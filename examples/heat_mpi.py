"""The heat equation on a plate, with its rows spread over MPI ranks and one device for each rank.

    mpiexec -n 4 python examples/heat_mpi.py [--rows 510] [--steps 200] [--output plate.npy]

In each step, one stream updates a rank's first and last rows, which MPI then swaps with the
neighbours, while another stream updates all the rows between. Rank 0 checks the result with NumPy.
"""

import argparse
import itertools

import numpy as np
from mpi4py import MPI

import headrace as hr

SOURCE = r"""
#include <headrace/tensor.cuh>

// Each row of `next` lies between the same row of `above` and of `below`. The side columns stay.
__global__ void diffuse(hr::tensor<float, 2> next, hr::tensor<const float, 2> above,
                        hr::tensor<const float, 2> now, hr::tensor<const float, 2> below) {
    const int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
    const int y = blockIdx.y * blockDim.y + threadIdx.y;
    if (y < next.extent(0) && x < next.extent(1) - 1)
        next(y, x) = 0.25f * ((above(y, x) + below(y, x)) + (now(y, x - 1) + now(y, x + 1)));
}"""


def choose_device(world: MPI.Intracomm) -> hr.Device:
    devices = hr.Device.get_all_devices()
    return devices[world.Split_type(MPI.COMM_TYPE_SHARED).rank % len(devices)]


def solve(world: MPI.Intracomm, strip: np.ndarray, steps: int) -> np.ndarray:
    """Advances this rank's rows, which come with one more row, a halo, on each side."""
    device = choose_device(world)
    device.set_current()
    diffuse = hr.compile(SOURCE).get_kernel("diffuse")
    edges, middle = device.create_stream(), device.create_stream()
    now, later = (hr.to_device(strip, stream=edges) for _ in range(2))
    last, columns = len(strip) - 2, strip.shape[1]

    # Where there is no neighbour, a halo is the plate's border, and MPI leaves it as it is.
    pinned = hr.PinnedMemoryResource()
    outgoing, incoming = (hr.empty((2, columns), "float32", resource=pinned) for _ in range(2))
    sent, received = np.asarray(outgoing), np.asarray(incoming)
    received[:] = strip[[0, -1]]
    up = world.rank - 1 if world.rank else MPI.PROC_NULL
    down = world.rank + 1 if world.rank + 1 < world.size else MPI.PROC_NULL

    def advance(stream: hr.Stream, start: int, stop: int, step: int = 1) -> None:
        rows = [now[start + shift : stop + shift : step] for shift in (-1, 0, 1)]
        target = later[start:stop:step]
        diffuse(target, *rows, threads=(columns, target.shape[0]), stream=stream)

    for _ in range(steps):
        middle.wait(edges)
        edges.wait(middle)
        advance(edges, 1, last + 1, last - 1)
        outgoing.copy_from(later[1 : last + 1 : last - 1], stream=edges)
        advance(middle, 2, last)
        edges.sync()
        world.Sendrecv(sent[0], up, recvbuf=received[1], source=down)
        world.Sendrecv(sent[1], down, recvbuf=received[0], source=up)
        later[:: last + 1].copy_from(incoming, stream=edges)
        now, later = later, now
    return now.numpy()[1:-1]


def solve_with_numpy(plate: np.ndarray, steps: int) -> np.ndarray:
    plate = plate.copy()
    for _ in range(steps):
        vertical = plate[:-2, 1:-1] + plate[2:, 1:-1]
        plate[1:-1, 1:-1] = 0.25 * (vertical + (plate[1:-1, :-2] + plate[1:-1, 2:]))
    return plate[1:-1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=510)
    parser.add_argument("--columns", type=int, default=512)
    parser.add_argument("--steps", type=int, default=200)
    parser.add_argument("--output", help="an .npy file for the result")
    options = parser.parse_args()
    world = MPI.COMM_WORLD
    if options.rows < 2 * world.size or options.columns < 3:
        parser.error(f"{world.size} ranks need {2 * world.size} rows and 3 columns at least")

    plate = np.random.default_rng(0).random((options.rows + 2, options.columns), np.float32)
    plate[0] = 100
    cuts = [options.rows * rank // world.size for rank in range(world.size + 1)]
    start, stop = list(itertools.pairwise(cuts))[world.rank]
    strips = world.gather(solve(world, plate[start : stop + 2], options.steps))
    if world.rank == 0:
        result = np.concatenate(strips)
        np.testing.assert_array_equal(result, solve_with_numpy(plate, options.steps))
        print(f"{options.steps} steps on {world.size} ranks: right; mean {result.mean():.4f}")
        if options.output:
            np.save(options.output, result)


if __name__ == "__main__":
    main()
