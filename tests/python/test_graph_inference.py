"""Edges that come from what each call reads and writes, and moving a graph to another array."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import headrace as hr
from graph_support import SHAPE, N, arithmetic, floats, value_of
from headrace.graph import GraphDefinition

SIZE = 96


def edges_of(builder):
    """For each node in its order, the numbers of those that it follows."""
    lines = [line.partition("; after ")[2] for line in str(builder).splitlines()[1:]]
    return [sorted(map(int, line.split(", "))) if line else [] for line in lines]


def test_readers_run_side_by_side_and_writers_wait(device):
    k, x, a, b = arithmetic(), floats(), floats(), floats()
    with device.create_graph_builder(infer_dependencies=True) as builder:
        hr.launch(None, SHAPE, k.add, x, 1)
        hr.launch(None, SHAPE, k.accumulate, a, x)
        hr.launch(None, SHAPE, k.accumulate, b, x)
        hr.launch(None, SHAPE, k.add, x, 1)
        k.add(a[:32], 1, grid=1, block=32)
        k.add(a[32:], 1, grid=1, block=32)
    assert edges_of(builder) == [[], [0], [0], [1, 2], [1], [1]]


def test_opaque_work_is_a_barrier(device):
    add, arrays = arithmetic().add, [floats() for _ in range(5)]
    with device.create_graph_builder(infer_dependencies=True) as builder:
        for i, array in enumerate(arrays):
            hr.launch(None, SHAPE, add, array.ptr if i == 2 else array, 1)
    assert edges_of(builder) == [[], [], [0, 1], [2], [2]]


@pytest.mark.parametrize("table", ["float *const *", "const Job *", "hr::tensor<const Job, 1> "])
def test_an_array_that_holds_pointers_makes_its_kernel_opaque(device, stream, table):
    twice = hr.compile(f"""
        #include <headrace/tensor.cuh>
        struct Job {{ float *y; }};
        template <class T> __device__ float *first(T *jobs) {{ return *(float **)jobs; }}
        __device__ float *first(hr::tensor<const Job, 1> jobs) {{ return jobs(0).y; }}
        __global__ void twice({table}jobs) {{ first(jobs)[threadIdx.x] *= 2; }}""")
    y = floats(1)
    jobs = hr.to_device(np.array([y.ptr], np.uint64))
    with device.create_graph_builder(infer_dependencies=True) as builder:
        hr.launch(None, SHAPE, arithmetic().add, y, 1)
        hr.launch(None, SHAPE, twice.get_kernel("twice"), jobs)
    assert edges_of(builder) == [[], [0]]
    graph = builder.complete()
    with pytest.raises(ValueError, match=r"node 1 \(kernel twice\) is opaque"):
        graph.rebind(y, floats())
    graph.launch(stream)
    assert value_of(y) == 4


def test_independent_work_is_put_in_sixteen_chains(device):
    add, whole = arithmetic().add, hr.empty((128, N), "float32")
    with device.create_graph_builder(infer_dependencies=True) as builder:
        for i in range(128):
            hr.launch(None, SHAPE, add, whole[i], 1)
    assert edges_of(builder) == [[i - 16] if i >= 16 else [] for i in range(128)]


@st.composite
def steps(draw):
    count = draw(st.sampled_from([1, 2, 5, 24, SIZE]))
    ends = []
    for array in draw(st.permutations(range(3)))[:2]:
        step = draw(st.sampled_from([1, 1, 3])) if count < SIZE // 3 else 1
        start = draw(st.integers(0, SIZE - count * step))
        ends.append((array, slice(start, start + count * step, step)))
    return draw(st.sampled_from(["mix"] * 5 + ["copy", "copy", "fork", "opaque"])), *ends


@given(program=st.lists(steps(), max_size=40))
def test_a_random_program_gives_its_sequential_result(device, program):
    k, stream = arithmetic(), device.create_stream()
    expected = np.arange(3 * SIZE, dtype=np.uint32).reshape(3, SIZE)
    arrays = hr.to_device(expected, stream=stream)
    with stream.create_graph_builder(infer_dependencies=True) as builder:
        for kind, to, origin in program:
            if kind == "copy":
                arrays[to].copy_from(arrays[origin])
                expected[to] = expected[origin]
            elif kind == "opaque":
                k.scale(arrays[to].ptr, 0, grid=1, block=1)
                expected[to][:1] = (expected[to][:1].view(np.float32) * 0).view(np.uint32)
            else:
                branch = builder.split(2)[1] if kind == "fork" else builder
                hr.launch(branch, SHAPE, k.mix, arrays[to], arrays[origin])
                expected[to] = 31 * expected[to] + expected[origin] + 1
                if branch is not builder:
                    builder.join(builder, branch)
    builder.complete().launch(stream)
    np.testing.assert_array_equal(arrays.numpy(), expected)


def test_rebind_moves_kernels_copies_and_parts(device, stream):
    k, old, new, out = arithmetic(), floats(1), floats(100), floats()
    with device.create_graph_builder(infer_dependencies=True) as builder:
        k.add(old[:32], 1, grid=1, block=32)
        k.add(old[32:], 1, grid=1, block=32)
        out.copy_from(old)
    graph = builder.complete()
    graph.launch(stream)
    graph.rebind(old, new)
    graph.launch(stream)
    assert (value_of(old), value_of(new), value_of(out)) == (2, 101, 101)
    graph.rebind(new, old)
    graph.launch(stream)
    assert (value_of(old), value_of(new), value_of(out)) == (3, 101, 3)


@pytest.mark.parametrize("kind", ["child", "conditional"])
@pytest.mark.conditional
def test_rebind_reaches_into_bodies(device, stream, kind):
    old, new, definition = floats(), floats(), GraphDefinition()
    is_child = kind == "child"
    body = (
        GraphDefinition() if is_child else definition.if_then(definition.create_condition(1)).then
    )
    body.launch(SHAPE, arithmetic().add, floats(), 5).launch(SHAPE, arithmetic().add, old, 1)
    if is_child:
        definition.embed(body)
    graph = definition.instantiate()
    graph.rebind(old, new)
    graph.launch(stream)
    assert (value_of(old), value_of(new)) == (0, 1)


def test_rebind_tells_one_column_from_the_next(device, stream):
    old, new = (hr.to_device(np.zeros((8, 2), np.uint32)) for _ in range(2))
    with device.create_graph_builder() as builder:
        hr.launch(None, SHAPE, arithmetic().mix, old[:, 0], old[:, 1])
    graph = builder.complete()
    graph.rebind(old[:, 0], new[:, 1])
    graph.launch(stream)
    assert (value_of(old), new.numpy().tolist()) == (0, [[0, 1]] * 8)


def test_a_refused_rebind_changes_nothing(device, stream):
    k, x, y, spare = arithmetic(), floats(1), floats(), floats()
    node = GraphDefinition().launch(SHAPE, k.accumulate, y, x).launch(SHAPE, k.add, x, 1)
    graph = node.graph.instantiate()
    frozen = hr.StridedMemoryView.from_buffer(
        device.allocate(4 * N), (N,), dtype="float32", is_readonly=True
    )
    for error, words, old, new in [
        (TypeError, "float32 to one of int32", x, hr.empty(N, "int32")),
        (ValueError, "layout must be the same", x, spare[1:]),
        (ValueError, "pinned", x, hr.empty(N, "float32", resource=hr.PinnedMemoryResource())),
        (ValueError, r"node 1 \(kernel add\) writes the array", x, frozen),
        (ValueError, "only partly", x[:8], spare[:8]),
        (ValueError, "does not use", spare, floats()),
        (ValueError, "uses the new array already", x, y),
    ]:
        with pytest.raises(error, match=words):
            graph.rebind(old, new)
    graph.launch(stream)
    assert (value_of(x), value_of(y)) == (2, 1)
    opaque = node.launch(SHAPE, k.add, x.ptr, 1).graph.instantiate()
    with pytest.raises(ValueError, match=r"node 2 \(kernel add\) is opaque"):
        opaque.rebind(x, spare)
