"""The time until the work is done, for a chain of small kernels and a transformer's decoding."""

import contextlib
import ctypes
import time

import cuda.core as cc
import cupy
import numpy as np
import torch
from harness import ROOT, measure, native, target

import headrace as hr

SOURCE = (ROOT / "bench" / "decode.cu").read_text()
WIDTH, LAYERS, TOKENS = 128, 9, 32
RAW, GRAPH = "cuLaunchKernel from C", "The driver's graph, with nothing changing"
FROM_C = (RAW, "The same, overlapped by hand", GRAPH, "A kept, overlapped graph, by hand")
FROM_C += ("Plain calls from C", "A batch from C")

device, library = hr.Device(), native()
code, stream = hr.compile(SOURCE), device.create_stream()
library.wall_turns.restype = ctypes.c_double
peer_device = cc.Device()
peer_device.set_current()
peer_options = cc.ProgramOptions(arch=f"sm_{peer_device.arch}")
peer_code = cc.Program(SOURCE, "c++", peer_options).compile("cubin")
peer_stream, cupy_code = peer_device.create_stream(), cupy.RawModule(code=SOURCE)


def timed(turn, sync, scope=contextlib.nullcontext):
    def run(turns):
        start = time.perf_counter()
        for position in range(turns):
            with scope():
                turn(position)
        sync()
        return time.perf_counter() - start

    return run


def unrolled(launch, stream, calls):
    """A function of the position that makes the calls as a program would spell them."""
    names, lines = {"launch": launch, "home": stream}, ["def turn(position, stream=home):"]
    for i, (config, kernel, args) in enumerate(calls):
        given = {f"v{i}_{j}": value for j, value in enumerate([config, kernel, *args])}
        config, kernel, *rest = given
        lines.append(f" launch(stream, {config}, {kernel}, position, {', '.join(rest)})")
        names |= given
    exec("\n".join(lines), names)
    return names["turn"]


def our_turn(steps, arrays):
    calls = [(code.get_kernel(name), hr.LaunchConfig(grid, block=256), [arrays[i] for i in numbers])
             for name, grid, numbers in steps]  # fmt: skip

    return unrolled(hr.launch, stream, [(config, kernel, args) for kernel, config, args in calls])


def compare(steps, values, turns):
    """`steps` are each a kernel's name, its grid, and the numbers of its arrays."""
    library.wall_begin(SOURCE.encode())
    for number, each in enumerate(values):
        library.wall_add_array(number, each.tobytes(), ctypes.c_size_t(each.nbytes))
    for name, grid, numbers in steps:
        library.wall_add_step(name.encode(), grid, np.int32(numbers).tobytes(), len(numbers))
    cases = {name: lambda n, way=way: library.wall_turns(way, n) for way, name in enumerate(FROM_C)}

    own = [hr.to_device(each, stream=stream) for each in values]
    views = [hr.view(torch.tensor(each, device="cuda"), stream) for each in values]
    theirs = [cupy.asarray(each) for each in values]
    turn = our_turn(steps, own)
    with device.create_graph_builder() as builder:
        turn(0, stream=builder)
    graph = builder.complete()
    peer_calls = [
        (cc.LaunchConfig(grid=grid, block=256), peer_code.get_kernel(name),
         [theirs[i].data.ptr for i in numbers])
        for name, grid, numbers in steps
    ]  # fmt: skip
    cupy_calls = [
        (cupy_code.get_function(name), (grid,), [theirs[i] for i in numbers])
        for name, grid, numbers in steps
    ]

    peer_turn = unrolled(cc.launch, peer_stream, peer_calls)

    def cupy_turn(position):
        position = np.int32(position)
        for kernel, grid, args in cupy_calls:
            kernel(grid, (256,), (position, *args))

    cases |= {
        "Replay of a captured chain": timed(lambda _: graph.launch(stream), stream.sync),
        "Plain calls from Python": timed(turn, stream.sync),
        "A batch from Python": timed(turn, stream.sync, stream.batch),
        "A batch of views of tensors": timed(our_turn(steps, views), stream.sync, stream.batch),
        "cuda.core": timed(lambda position: peer_turn(np.int32(position)), peer_stream.sync),
        "CuPy": timed(cupy_turn, cupy.cuda.Device().synchronize),
    }
    times = measure(cases, lambda: None, calls=turns, rounds=15)
    for result in own[0], views[0]:
        np.testing.assert_allclose(result.numpy(), theirs[0].get(), rtol=1e-5)
    return times


print("Each turn of 200 dependent kernels")
chain = [("step", 1, (i % 2, 1 - i % 2)) for i in range(200)]
times = compare(chain, [np.zeros(256, "float32")] * 2, 10)
for name, limit in zip(
    ["Plain calls from C", "Plain calls from Python", "A batch from C", "A batch from Python"],
    [0.88, 1.0, 0.35, 0.45],
    strict=True,
):
    target(f"{name} / raw", times[name] / times[RAW], limit)
target("Replay / the driver's graph", times["Replay of a captured chain"] / times[GRAPH], 0.7)

print("Each token of the decode loop")
random, (X, A, B) = np.random.default_rng(0), range(3)
values, steps = [np.zeros(3 * WIDTH, "float32")] * 3, [("embed", 1, [X])]
for _ in range(LAYERS):
    qkv, out, up, down, cache = range(len(values), len(values) + 5)
    for rows in 3 * WIDTH, WIDTH, WIDTH, WIDTH, 2 * TOKENS:
        values.append(random.standard_normal((rows, WIDTH), "float32") / WIDTH)
    steps += [
        *[("normalize", 1, [X, A]), ("project", 3 * WIDTH // 8, [qkv, A, B])],
        *[("remember", 1, [B, cache]), ("attend", 1, [B, cache, A])],
        *[("project", WIDTH // 8, [out, A, B]), ("add", 1, [B, X]), ("normalize", 1, [X, A])],
        *[("project", WIDTH // 8, [up, A, B]), ("activate", 1, [B])],
        *[("project", WIDTH // 8, [down, B, A]), ("add", 1, [A, X])],
    ]
for name, microseconds in compare(steps, values, TOKENS).items():
    print(f"= {name:<64} {1e6 / microseconds:8.0f} tokens a second")
