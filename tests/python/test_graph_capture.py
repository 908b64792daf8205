"""Building graphs by capture."""

import contextvars
import gc
import threading
import weakref

import numpy as np
import pytest

import headrace as hr
from graph_support import ONE, SHAPE, N, arithmetic, conditions, floats, integer, value_of
from headrace.graph import GraphBuilder
from support import delay, eventually, kernels, settle, stalled


@pytest.mark.parametrize("mode", ["relaxed", "thread_local", "global"])
def test_captured_work_runs_at_each_launch_and_not_before(device, stream, mode):
    add, y = arithmetic().add, floats()
    builder = device.create_graph_builder().begin_building(mode)
    hr.launch(builder, SHAPE, add, y, 1)
    hr.launch(builder.stream, SHAPE, add, y, 2)
    graph = builder.end_building().complete({"upload_stream": stream})
    assert value_of(y) == 0
    graph.launch(stream)
    graph.launch(stream)
    assert value_of(y) == 6


def test_a_with_block_takes_launches_copies_fills_and_allocations(device, stream):
    k, y, eager, raw = arithmetic(), floats(1), floats(), device.allocate(4 * N)
    with device.create_graph_builder() as builder:
        scratch = hr.empty(N, "float32")
        raw.fill(np.float32(2))
        scratch.copy_from(hr.StridedMemoryView.from_buffer(raw, (N,), dtype="float32"))
        k.accumulate(y, scratch, threads=N, block=N)
        k.add(eager, 5, threads=N, block=N, stream=stream)
    assert (value_of(y), value_of(eager)) == (1, 5)
    graph = builder.complete()
    for _ in range(3):
        graph.launch(stream)
    assert (value_of(y), value_of(scratch), value_of(eager)) == (7, 2, 5)


def test_a_context_copied_in_a_block_does_not_keep_its_builder(device):
    add, y = arithmetic().add, floats()
    with device.create_graph_builder():
        context = contextvars.copy_context()
    with device.create_graph_builder() as other:
        context.run(add, y, 1, grid=1, block=N)
    assert (value_of(y), other.graph_definition.nodes()) == (1, set())


def test_split_branches_run_between_what_is_before_and_after(device, stream):
    k, a, b = arithmetic(), floats(), floats()
    with device.create_graph_builder() as builder:
        hr.launch(builder, SHAPE, k.add, a, 1)
        first, second = builder.split(2)
        with second:
            hr.launch(None, SHAPE, k.add, b, 10)
        hr.launch(first, SHAPE, k.scale, a, 3)
        assert GraphBuilder.join(second, first) is builder
        hr.launch(builder, SHAPE, k.accumulate, a, b)
    assert second.is_closed
    assert len(builder.graph_definition.edges()) == 4
    builder.complete().launch(stream)
    assert value_of(a) == 13


def test_an_exception_with_an_unjoined_fork_ends_the_capture(device, stream):
    add, y, side = arithmetic().add, floats(), device.create_stream()
    with pytest.raises(KeyError), stream.create_graph_builder() as builder:
        side.wait(stream)
        hr.launch(side, SHAPE, add, y, 100)
        hr.launch(builder.split(2)[1], SHAPE, add, y, 100)
        body = builder.if_then(builder.create_condition(1)).begin_building()
        raise KeyError
    assert not body.is_building
    for each in stream, side:
        hr.launch(each, SHAPE, add, y, 1)
        each.sync()
    assert value_of(y) == 2


def test_a_builder_that_is_dropped_ends_its_capture(device, stream):
    stream.create_graph_builder().begin_building()
    assert stream.is_done


def test_waits_are_refused_in_a_capture_which_survives_them(device, stream):
    add, y, earlier = arithmetic().add, floats(), stream.record()
    with (
        device.create_graph_builder() as builder,
        builder.if_then(builder.create_condition(1)) as body,
    ):
        add(y, 1, grid=1, block=N)
        refused = [
            body.stream.sync,
            device.sync,
            body.stream.record().sync,
            lambda: body.stream.wait(earlier),
            lambda: body.stream.wait(stream),
            lambda: y.copy_from(np.zeros(N, np.float32)),
            lambda: hr.graph.GraphDefinition().instantiate().launch(body),
            builder.complete,
        ]
        for call in refused:
            with pytest.raises(RuntimeError, match=r"captur|building"):
                call()
    builder.complete().launch(stream)
    assert value_of(y) == 1


@pytest.mark.parametrize("on_thread", [False, True])
@pytest.mark.no_memcheck("unloading a module breaks a capture under the tool")
def test_garbage_collection_does_not_break_a_capture(device, stream, on_thread):
    settle(device)
    add, y = arithmetic().add, floats()
    old = hr.graph.GraphDefinition()
    old.launch(SHAPE, hr.compile("__global__ void f(float *) {}").get_kernel("f"), floats())
    garbage = [old.instantiate(), old, device.allocate(64, stream), device.create_stream()]
    garbage += [hr.ManagedMemoryResource().allocate(64), device.create_event(), garbage]
    garbage[0].launch(stream)
    builder = stream.create_graph_builder().begin_building("global")
    del garbage, old
    collector = threading.Thread(target=gc.collect)
    if on_thread:
        collector.start()
        collector.join()
    gc.collect()
    hr.launch(builder, SHAPE, add, y, 1)
    builder.end_building().complete().launch(stream)
    assert value_of(y) == 1


@pytest.mark.parametrize("value", [0, 1, 2, 5])
@pytest.mark.conditional
def test_conditionals_run_the_body_that_a_kernel_chooses(device, stream, value):
    add, choose, y, chosen = arithmetic().add, conditions().choose, floats(), integer(value)
    with device.create_graph_builder() as builder:
        first, second, third = handles = [builder.create_condition() for _ in range(3)]
        for handle in handles:
            hr.launch(builder, ONE, choose, handle, chosen)
        bodies = builder.if_then(first), *builder.if_else(second), *builder.switch(third, 3)
        for bit, body in enumerate(bodies):
            with body:
                add(y, 2**bit, grid=1, block=N)
    builder.complete().launch(stream)
    assert value_of(y) == (1 + 2 if value else 4) + (8 << value if value < 3 else 0)


@pytest.mark.parametrize("infers", [False, True])
@pytest.mark.conditional
def test_loops_nest(device, stream, infers):
    add, k, y = arithmetic().add, conditions(), floats()
    outer_left, inner_left, three = integer(4), integer(0), integer(3)
    with device.create_graph_builder(infer_dependencies=infers) as builder:
        outer, inner = builder.create_condition(1), builder.create_condition()
        with builder.while_loop(outer) as body:
            inner_left.copy_from(three)
            k.settle(inner, 0, grid=1, block=1)
            k.settle(inner, 1, grid=1, block=1)
            with body.while_loop(inner):
                add(y, 1, grid=1, block=N)
                k.count_down(inner, inner_left, grid=1, block=1)
            k.count_down(outer, outer_left, grid=1, block=1)
    builder.complete().launch(stream)
    assert value_of(y) == 12


@pytest.mark.conditional
def test_a_body_refuses_what_cuda_does_not_allow_there(device):
    with (
        device.create_graph_builder() as builder,
        builder.if_then(builder.create_condition()) as body,
    ):
        with pytest.raises(ValueError, match="body cannot hold an allocation"):
            hr.empty(4, "int32")
        with pytest.raises(ValueError, match="body cannot hold a host callback"):
            body.callback(print)
    with device.create_graph_builder() as outer, pytest.raises(ValueError, match=r"node 0 \(if\)"):
        outer.embed(builder)


def test_a_child_is_a_copy_that_keeps_its_arrays(device, stream):
    k, y = arithmetic(), floats()
    with device.create_graph_builder() as child:
        k.accumulate(y, hr.view(np.asarray(pinned(2))), grid=1, block=N)
    with device.create_graph_builder() as builder:
        builder.embed(child)
        builder.embed(child)
    child.close()
    pinned(100)
    builder.complete().launch(stream)
    assert value_of(y) == 4


def pinned(value):
    array = hr.empty(N, "float32", resource=hr.PinnedMemoryResource())
    np.asarray(array)[:] = value
    return array


def test_a_callback_runs_in_order_and_its_exception_reaches_the_next_sync(device, stream):
    add, y, seen = arithmetic().add, pinned(0), []
    host = np.asarray(y)
    with device.create_graph_builder() as builder:
        add(y, 1, grid=1, block=N)
        builder.callback(lambda: seen.append(host[0]))
        hr.host_launch(builder, lambda: 1 / (2 - len(seen)))
    graph = builder.complete()
    graph.launch(stream)
    stream.sync()
    graph.launch(stream)
    with pytest.raises(ZeroDivisionError):
        stream.sync()
    assert seen == [1, 2]


def test_strided_copies_are_captured_and_can_be_rebound(device, stream):
    values = np.arange(48 * 256, dtype=np.float32).reshape(48, 256)
    source, flipped, rows = (
        hr.to_device(values),
        hr.empty((256, 48), "float32"),
        hr.empty((48, 200), "float32"),
    )
    with device.create_graph_builder() as builder:
        flipped.copy_from(source.transpose())
        rows.copy_from(source[:, :200])
    graph = builder.complete()
    graph.rebind(source, hr.to_device(-values))
    graph.launch(stream)
    np.testing.assert_array_equal(flipped.numpy(), -values.T)
    np.testing.assert_array_equal(rows.numpy(), -values[:, :200])


def test_graph_memory_is_freed_by_a_node_or_before_the_next_launch(device, stream):
    k, y, memory = arithmetic(), floats(), hr.GraphMemoryResource(device)
    with device.create_graph_builder() as builder:
        scratch, kept = memory.allocate(4 * N), memory.allocate(4 * N, stream=builder)
        scratch.fill(np.float32(3))
        k.accumulate(y, scratch, grid=1, block=N)
        scratch.close(builder)
    assert "free a" in str(builder)
    graph = builder.complete()
    with pytest.raises(RuntimeError, match="one executable at a time"):
        builder.complete()
    graph.launch(stream)
    assert memory.attributes.reserved_mem_current >= 4 * N
    with pytest.raises(RuntimeError, match="auto_free_on_launch"):
        graph.launch(stream)
    kept.close(stream)
    graph.launch(stream)
    assert value_of(y) == 6
    with pytest.raises(RuntimeError, match="not building"):
        memory.allocate(4, stream=stream)


def test_closing_with_no_stream_frees_only_in_the_graph_that_allocates(device, stream):
    with stream.create_graph_builder() as first, device.allocate(64):
        kept = device.allocate(64)
    with stream.create_graph_builder() as second:
        kept.close()
    assert [str(builder).count("free") for builder in (first, second)] == [1, 0]


def test_auto_free_lets_a_graph_that_allocates_run_again(device, stream):
    with device.create_graph_builder() as builder:
        result = hr.empty(N, "float32", resource=hr.GraphMemoryResource(device))
        kernels().fill(result, 4, N, threads=N)
    graph = builder.complete(hr.graph.GraphCompleteOptions(auto_free_on_launch=True))
    graph.launch(stream)
    graph.launch(stream)
    assert value_of(result) == 4


def test_a_launch_waits_for_allocations_and_an_export_for_the_launch(device, stream):
    fill, side = kernels().fill, device.create_stream()
    delay(side)
    y = hr.empty(1 << 20, "float32", stream=side)
    with device.create_graph_builder() as builder:
        delay(builder, 0.02)
        fill(y, 9, N, threads=N)
    builder.complete().launch(stream)
    assert value_of(y[:N]) == 9


@pytest.mark.cpu
def test_a_bare_host_array_lives_until_the_last_launch(device, stream):
    k, x, y = arithmetic(), np.ones(N, np.float32), np.zeros(N, np.float32)
    with device.create_graph_builder() as builder:
        k.accumulate(y, x, grid=1, block=N)
    alive = weakref.ref(x)
    with stalled(stream):
        builder.complete().launch(stream)
        del x, builder
        assert alive() is not None
    stream.sync()
    assert set(y) == {1}
    assert eventually(lambda: alive() is None)


def test_misuse_of_a_builder_is_refused(device):
    builder = device.create_graph_builder()
    for call in builder.end_building, builder.complete, lambda: builder.split(2):
        with pytest.raises(RuntimeError, match="building"):
            call()
    with pytest.raises(ValueError, match="mode"):
        builder.begin_building("strict")
    with pytest.raises(ValueError, match="default stream"):
        device.default_stream.create_graph_builder().begin_building()
    builder.begin_building().split(2)
    with pytest.raises(RuntimeError, match="not joined"):
        builder.end_building()
    builder.close()
    builder.close()
    with pytest.raises(RuntimeError, match="closed"):
        hr.launch(builder, SHAPE, arithmetic().add, floats(), 1)
