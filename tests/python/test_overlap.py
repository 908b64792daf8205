"""A launch that overlaps the one before it is exactly as safe as a plain one."""

import os
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
import torch

import headrace as hr
from support import HOST_CODE, ROOT, needs_nvidias_compilers

# The low 12 bits of Hopper's instructions.
WAIT = 0x82E
GLOBAL_ACCESSES = {0x980, 0x981, 0x985, 0x986, 0x98A, 0x98E, 0x9A8, 0x3A8, 0x3A9, 0xFAE}
SOURCE = r"""
#define AT blockIdx.x * blockDim.x + threadIdx.x
__constant__ unsigned salt;
extern "C" {
__global__ void plain(const unsigned *x, unsigned *y) { y[AT] = x[(AT) ^ 4097] * 2654435761u + 1; }
__global__ void loose(const unsigned *__restrict__ x, unsigned *__restrict__ y) {
    y[AT] = x[(AT) ^ 4097] * 2654435761u + 1;
}
__global__ void loose_loop(const unsigned *__restrict__ x, unsigned *__restrict__ y) {
    for (int i = AT; i < x[0]; i += blockDim.x) y[i] = x[i];
}
__global__ void constant(const unsigned *x, unsigned *y) { y[AT] = x[(AT) ^ 4097] * 2654435761u + 1 + salt; }
__global__ void by_hand(unsigned *y) { asm volatile("griddepcontrol.launch_dependents;"); *y = 1; }
__global__ void texture(cudaTextureObject_t t, float *y) { *y = tex1Dfetch<float>(t, 0); }
__global__ void late(unsigned *y) {
    asm volatile("griddepcontrol.launch_dependents;");
    for (int i = 0; i < 20; i++) __nanosleep(1000000);
    y[AT] = 1;
}
__global__ void nothing() {}
}"""
N = 8192


def opcodes(cubin):
    """Those of each kernel, in order."""
    start, size, count, names = struct.unpack_from("<Q10xHHH", cubin, 0x28)
    sections = [struct.unpack_from("<I20xQQ", cubin, start + i * size) for i in range(count)]
    found = {}
    for name, offset, length in sections:
        name = cubin[sections[names][1] + name :].partition(b"\0")[0].decode()
        if name.startswith(".text."):
            words = struct.iter_unpack("<H14x", cubin[offset : offset + length])
            found[name.removeprefix(".text.")] = [word & 0xFFF for (word,) in words]
    return found


def patched(source, **options):
    kernels = opcodes(hr.compile(source, arch="sm_90", **options).code)
    for each in filter(lambda each: WAIT in each, kernels.values()):
        assert not GLOBAL_ACCESSES & set(each[: each.index(WAIT)])
    return {name for name, each in kernels.items() if WAIT in each}


@needs_nvidias_compilers
@pytest.mark.parametrize("source", [SOURCE, SOURCE + HOST_CODE], ids=["nvrtc", "nvcc"])
def test_the_wait_comes_before_any_access_in_each_kernel_that_is_patched(source):
    assert patched(source) == {"plain", "loose", "nothing"}
    assert patched(source, overlap_launches=False) == set()


@needs_nvidias_compilers
@pytest.mark.parametrize("name", ["atomics", "learning", "scans", "stencils"])
def test_so_it_does_in_the_corpus(name):
    assert len(patched(Path(ROOT, "tests", "corpus", f"{name}.cu"), lineinfo=True)) > 5


def expected(steps):
    """What so many steps make of the numbers from 0, for an even count."""
    factor, addend, result = 2654435761, 1, np.arange(N, dtype="uint32")
    while steps:
        if steps & 1:
            result = result * np.uint32(factor) + np.uint32(addend)
        factor, addend, steps = factor**2 % 2**32, addend * (factor + 1) % 2**32, steps >> 1
    return result


@pytest.mark.gpu
@pytest.mark.parametrize("way", ["stream", "batch", "graph"])
def test_a_chain_of_dependent_kernels_gives_the_same_bits(device, stream, way):
    """HEADRACE_TEST_STEPS makes it longer."""
    turns, code = int(os.environ.get("HEADRACE_TEST_STEPS", "100000")) // 200, hr.compile(SOURCE)
    steps = [code.get_kernel(name) for name in ("loose", "plain", "loose", "loose", "constant")]
    tensors = torch.arange(N, dtype=torch.int32, device="cuda").repeat(2, 1).unbind()
    a, b = (hr.view(each, stream) for each in tensors)
    event, theirs = device.create_event(), torch.cuda.ExternalStream(stream.handle)
    if way == "batch":
        a, b = hr.to_device(a), hr.to_device(b)

    def turn(where):
        for i in range(200):
            steps[i % 5](*((b, a) if i % 2 else (a, b)), threads=N, stream=where)
            if i == 51:
                b.copy_from(a, stream=where), a.copy_from(b, stream=where)
            if way == "stream" and i == 101:
                with torch.cuda.stream(theirs):
                    tensors[0].neg_().neg_()
            if way == "stream" and i == 150:
                stream.record(event)

    if way == "graph":
        with device.create_graph_builder() as builder:
            turn(builder)
        graph = builder.complete()
    for _ in range(turns):
        if way == "batch":
            with stream.batch():
                turn(stream)
        else:
            graph.launch(stream) if way == "graph" else turn(stream)
    assert np.array_equal(a.numpy().view("uint32"), expected(200 * turns))


@pytest.mark.gpu
@pytest.mark.parametrize("change", ["none", "node", "whole", "disable", "edit", "pickle", "loaded"])
def test_every_change_of_a_graph_still_waits_for_a_kernel_that_triggers_early(
    device, stream, change
):
    code, config = hr.compile(SOURCE), hr.LaunchConfig(threads=N)
    unpatched = hr.compile(SOURCE, overlap_launches=False).get_kernel("plain")
    x, y = hr.zeros(N, "uint32"), hr.zeros(N, "uint32")

    def chain(last):
        definition = hr.graph.GraphDefinition()
        first = definition.launch(config, code.get_kernel("late"), x)
        middle = first.launch(config, code.get_kernel("nothing")) if change == "disable" else first
        return definition, middle, middle.launch(config, last, x, y)

    last = code.get_kernel("plain")
    if change == "pickle":
        last = pickle.loads(pickle.dumps(unpatched))
    if change == "loaded":
        signature = "const unsigned *, unsigned *"
        last = hr.ObjectCode.from_cubin(code.code).get_kernel("plain", signature)
    definition, middle, node = chain(last)
    graph = definition.instantiate()
    if change == "edit":
        node.launch(config, code.get_kernel("nothing"))
    if change in ("node", "edit"):
        graph[node].update(config=config, kernel=unpatched, args=(x, y))
    if change == "whole":
        graph.update(chain(unpatched)[0])
    if change == "disable":
        graph[middle].disable()
    graph.launch(stream)
    assert (y.numpy() == 2654435762).all()


@pytest.mark.gpu
def test_a_launch_follows_all_that_a_programmatic_one_has_not_waited_for(device, stream):
    code, x, y = hr.compile(SOURCE), hr.zeros(N, "uint32"), hr.zeros(N, "uint32")
    late, plain = code.get_kernel("late"), code.get_kernel("plain")
    nothing = hr.compile(SOURCE, overlap_launches=False).get_kernel("nothing")
    late(x, threads=N, stream=stream)
    nothing(threads=1, stream=stream, programmatic_stream_serialization=True)
    plain(x, y, threads=N, stream=stream)
    assert (y.numpy() == 2654435762).all()
