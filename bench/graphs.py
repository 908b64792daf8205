"""Graphs: launching, building, inferred edges and a solver, beside the driver and cuda.core."""

import ctypes
import functools
import sys
import time
from collections.abc import Callable
from typing import Any

import cuda.core as peer
import harness
import numpy as np
from harness import measure, statement, target

import headrace as hr

sys.path.append(str(harness.ROOT / "examples"))
import conjugate_gradient as cg

N = 256
device, peer_device = hr.Device(), peer.Device()
device.set_current()
peer_device.set_current()
stream, peer_stream = device.create_stream(), peer_device.create_stream()
saxpy = hr.compile(harness.SAXPY).get_kernel("saxpy")
config = hr.LaunchConfig(grid=1, block=N)
x, y, out = (device.allocate(4 * N, stream) for _ in range(3))


def peer_code(source: str) -> Any:
    options = peer.ProgramOptions(arch=f"sm_{peer_device.arch}")
    return peer.Program(source, "c++", options).compile("cubin")


def build(outputs: list[hr.Buffer], *, infers: bool = False) -> hr.graph.GraphBuilder:
    builder = stream.create_graph_builder(infer_dependencies=infers).begin_building()
    for each in outputs:
        hr.launch(builder, config, saxpy, 2.0, x, y, each, N)
    return builder.end_building()


def timed(function: Callable[[], object]) -> harness.Case:
    """One call, without the destruction of what it gives."""

    def case(calls: int) -> float:
        start = time.perf_counter()
        kept = [function() for _ in range(calls)]
        seconds = time.perf_counter() - start
        kept.clear()
        return seconds

    return case


def launching() -> None:
    raw = harness.native().raw_graph_launches
    raw.argtypes, raw.restype = [ctypes.c_void_p, ctypes.c_void_p, ctypes.c_long], ctypes.c_double
    for nodes, calls, rounds in (1, 100, 201), (1000, 25, 41):
        graph = build([out] * nodes).complete()
        cases = {
            f"cuGraphLaunch from C, {nodes} nodes": functools.partial(
                raw, graph.handle, stream.handle
            ),
            "Graph.launch": statement("graph.launch(stream)", {"graph": graph, "stream": stream}),
        }
        driver, ours = measure(cases, stream.sync, calls, rounds).values()
        target(f"Graph.launch over the driver, {nodes} nodes", ours - driver, 0.3, "us")


def building() -> None:
    kernel = peer_code(harness.SAXPY).get_kernel("saxpy")
    shape, a, n = peer.LaunchConfig(grid=1, block=N), np.float32(2), np.int32(N)
    first, second, third = (peer_device.allocate(4 * N, stream=peer_stream) for _ in range(3))

    def ours() -> object:
        builder = build([out] * 1000)
        return builder, builder.complete()

    def theirs() -> object:
        builder = peer_stream.create_graph_builder().begin_building()
        for _ in range(1000):
            peer.launch(builder, shape, kernel, a, first, second, third, n)
        return builder, builder.end_building().complete()

    cases = {
        "Capture and instantiate 1,000 kernels": timed(ours),
        "The same in cuda.core": timed(theirs),
        "The same by the driver, from C": lambda _: harness.native().raw_capture(1000),
    }
    own, other, _ = measure(cases, device.sync, 1, 41).values()
    target("Capture and instantiate, to cuda.core", own / other, 0.8)


def replaying() -> None:
    outputs = [device.allocate(4 * N, stream) for _ in range(128)]
    for name, written in ("16 chains", outputs[:16] * 8), ("all independent", outputs):
        cases = {
            f"Replay of 128 kernels, {name}, {how}": statement(
                "graph.launch(stream); stream.sync()",
                {"graph": build(written, infers=how == "inferred").complete(), "stream": stream},
            )
            for how in ("plain", "inferred")
        }
        plain, inferred = measure(cases, stream.sync, 10, 41).values()
        target(f"Inferred to plain, {name}", inferred / plain, 0.33)


def scaling() -> None:
    whole = device.allocate(4 * N * 100_000, stream)
    parts = [whole[4 * N * i : 4 * N * (i + 1)] for i in range(100_000)]
    cases = {
        f"Building {count:,} nodes, inferred": timed(
            functools.partial(build, parts[:count], infers=True)
        )
        for count in (10_000, 100_000)
    }
    small, large = measure(cases, stream.sync, 1, 3).values()
    target("Time for each node, at 100,000 to that at 10,000", large / small / 10, 1.5)


def solving() -> None:
    matrix = cg.poisson(255)
    n = matrix.shape[0]
    solver = cg.Solver(matrix, matrix @ np.random.default_rng(1).standard_normal(n), stream)
    code = peer_code("#define cudaGraphSetConditional(handle, value) (void)(value)\n" + cg.SOURCE)
    multiply, advance = code.get_kernel("multiply"), code.get_kernel("advance")
    shape = peer.LaunchConfig(grid=min(-(-n // 256), 256), block=256)
    r, p, q, solution, state = (
        a.ptr for a in (solver.r, solver.p, solver.q, solver.x, solver.state)
    )
    first = (np.int32(n), *(part.ptr for part in solver.matrix), r, p, q, state, np.uint64(0))
    second = (np.int32(n), q, p, r, solution, state)
    on_device = peer.Buffer.from_handle(state, 8 * cg.RR_PARTS)
    on_host = peer.LegacyPinnedMemoryResource().allocate(8 * cg.RR_PARTS)
    seen = memoryview(np.from_dlpack(on_host).view(np.float64))

    def host_loop() -> None:
        solver.reset()
        stream.sync()
        while True:
            peer.launch(peer_stream, shape, multiply, *first)
            peer.launch(peer_stream, shape, advance, *second)
            on_host.copy_from(on_device, stream=peer_stream)
            peer_stream.sync()
            if not seen[cg.GOES_ON]:
                return

    cases = {
        "Conjugate gradient, a host loop on cuda.core": timed(host_loop),
        "Conjugate gradient, one graph": statement(
            "graph.launch(stream); stream.sync()", {"graph": solver.graph, "stream": stream}
        ),
    }
    theirs, ours = measure(cases, device.sync, 1, 21).values()
    turns = solver.state.numpy()[cg.TURNS]
    print(f"  {n} unknowns; {seen[cg.TURNS]:.0f} turns in the loop, {turns:.0f} in the graph")
    target("Conjugate gradient, to the host loop", ours / theirs, 0.4)


if __name__ == "__main__":
    for part in launching, building, replaying, scaling, solving:
        part()
