"""Building graphs node by node, changing them, and printing them."""

import ctypes
import gc
import weakref

import numpy as np
import pytest

import headrace as hr
from graph_support import ONE, SHAPE, N, Owner, arithmetic, conditions, floats, integer, value_of
from headrace import graph as g
from support import eventually, kernels, run_python, stalled


def test_nodes_and_edges_can_be_read_and_edited(stream):
    k, y, definition = arithmetic(), floats(1), g.GraphDefinition()
    scale = definition.launch(SHAPE, k.scale, y, 10)
    add = definition.launch(SHAPE, k.add, y, 1)
    end = definition.join(scale, add, add)
    assert definition.edges() == {(scale, end), (add, end)}
    assert (add.grid, add.block, add.graph) == ((1, 1, 1), (N, 1, 1), definition)
    scale.pred.add(add)
    add.succ.discard(end)
    assert definition.edges() == {(add, scale), (scale, end)}
    definition.instantiate().launch(stream)
    assert value_of(y) == 20
    add.destroy()
    assert (definition.nodes(), add.is_valid) == ({scale, end}, False)
    with pytest.raises(RuntimeError, match="removed"):
        add.join()


def test_a_cycle_and_a_node_of_another_graph_are_refused_whole(device):
    definition = g.GraphDefinition()
    first, free = definition.empty(), definition.empty()
    last = first.join().join()
    edges = definition.edges()
    with pytest.raises(
        ValueError, match=r"node 3 \(empty\) to node 0 \(empty\) would make a cycle"
    ):
        first.pred = [free, last]
    with pytest.raises(ValueError, match="another graph"):
        last.join(g.GraphDefinition().empty())
    assert (definition.edges(), len(definition.nodes())) == (edges, 4)


@pytest.mark.parametrize("part", [np.s_[1, 2], np.s_[1, :, 2:7], np.s_[:, 1:4, 2:7]])
def test_copies_have_one_two_or_three_dimensions(stream, part):
    values = np.arange(240, dtype=np.int32).reshape(4, 6, 10)
    source, target = hr.to_device(values), hr.to_device(np.zeros_like(values))
    node = g.GraphDefinition().memcpy(target[part], source[part])
    assert (type(node), node.size) == (g.MemcpyNode, values[part].nbytes)
    node.graph.instantiate().launch(stream)
    expected = np.zeros_like(values)
    expected[part] = values[part]
    np.testing.assert_array_equal(target.numpy(), expected)


def test_an_allocation_is_filled_by_rows_copied_to_the_host_and_freed(stream):
    host, definition = (ctypes.c_uint16 * 12)(), g.GraphDefinition()
    memory = definition.allocate(24)
    rows = memory.memset(memory.dptr, 0, 24).memset(memory.buffer, np.uint16(513), 2, 3, 8)
    free = rows.memcpy(ctypes.addressof(host), memory.dptr, 24).deallocate(memory.dptr)
    assert (rows.value, rows.element_size, rows.width, rows.height, rows.pitch) == (513, 2, 2, 3, 8)
    with pytest.raises(ValueError, match="free node already"):
        free.deallocate(memory.dptr)
    with pytest.raises(RuntimeError, match="allocates or frees"):
        rows.destroy()
    definition.instantiate().launch(stream)
    stream.sync()
    assert list(host) == [513, 513, 0, 0] * 3


def test_one_graph_frees_what_another_allocates(stream):
    memory = g.GraphDefinition().allocate(256)
    makes = memory.graph.instantiate()
    frees = g.GraphDefinition().deallocate(memory.dptr).graph.instantiate()
    for graph in makes, frees, makes, frees:
        graph.launch(stream)
    with pytest.raises(RuntimeError, match="not allocated"):
        frees.launch(stream)


def test_record_nodes_time_the_work_between_them(device, stream):
    start, end = (device.create_event({"timing_enabled": True}) for _ in range(2))
    node = (
        g.GraphDefinition().record(start).launch(ONE, kernels().hold, None, 5_000_000).record(end)
    )
    assert node.event.handle == end.handle
    node.graph.instantiate().launch(stream)
    end.sync()
    assert end - start >= 4.5


@pytest.mark.conditional
def test_a_condition_needs_exactly_one_conditional_of_its_graph(device):
    definition = g.GraphDefinition()
    condition = definition.create_condition(1)
    with pytest.raises(ValueError, match="no conditional node"):
        definition.instantiate()
    with pytest.raises(ValueError, match="another graph"):
        g.GraphDefinition().if_then(condition)
    with pytest.raises(ValueError, match="1 to 65536 branches"):
        definition.switch(condition, 0)
    node = definition.if_else(condition)
    assert (node.condition, node.branches) == (condition, (node.then, node.else_))
    with pytest.raises(ValueError, match="only one"):
        definition.while_loop(condition)
    node.destroy()
    with pytest.raises(ValueError, match="no conditional node"):
        definition.instantiate()


def test_updating_a_definition_changes_only_later_graphs(device, stream):
    k, y, definition = arithmetic(), floats(), g.GraphDefinition()
    a, b = device.allocate(4 * N, stream), device.allocate(4 * N, stream)
    fill = definition.memset(a, np.float32(1), N)
    copy = fill.memcpy(b, a, 4 * N)
    node = copy.launch(SHAPE, k.add, y, 100)
    first = definition.instantiate()
    fill.update(value=np.float32(2))
    copy.update(size=8)
    node.update(kernel=k.accumulate, args=(y, b))
    node.update(config=hr.LaunchConfig(grid=1, block=3))
    first.launch(stream)
    definition.instantiate().launch(stream)
    assert list(y.numpy()[:4]) == [102, 102, 101, 100]


def adding(y, value):
    return g.GraphDefinition().launch(SHAPE, arithmetic().add, y, value)


def test_nodes_of_an_executable_are_updated_and_disabled(device, stream):
    y, calls, raw = floats(), [], device.allocate(8, stream)
    node = adding(y, 1)
    child = node.embed(adding(y, 10).graph)
    call = child.callback(lambda: calls.append("old"))
    fill = call.memset(raw, 1, 8)
    graph = node.graph.instantiate()
    graph[node].update(config=SHAPE, kernel=arithmetic().add, args=(y, 2))
    graph[child].update(adding(y, 20).graph)
    graph[call].update(lambda: calls.append("new"))
    graph[fill].update(dst=raw, value=7, width=8)
    graph.launch(stream)
    graph[node].disable()
    graph.launch(stream)
    stream.sync()
    assert (value_of(y), calls, graph[node].is_enabled) == (42, ["new"] * 2, False)
    assert value_of(hr.StridedMemoryView.from_buffer(raw, (8,), dtype="uint8")) == 7
    with pytest.raises(ValueError, match="another graph"):
        graph[adding(y, 1)]


def test_a_child_node_takes_another_graph(stream):
    y = floats()
    node = g.GraphDefinition().embed(adding(y, 1).graph)
    old = node.child_graph
    node.update(adding(y, 2).launch(SHAPE, arithmetic().scale, y, 3).graph)
    assert (old.is_valid, len(node.child_graph.nodes())) == (False, 2)
    node.graph.instantiate().launch(stream)
    assert value_of(y) == 6


def looping(y, value, left):
    definition = g.GraphDefinition()
    more = definition.create_condition(1)
    body = definition.while_loop(more).body
    body.launch(SHAPE, arithmetic().add, y, value).launch(ONE, conditions().count_down, more, left)
    return definition


@pytest.mark.conditional
def test_a_whole_update_reaches_into_bodies(stream):
    y = floats()
    graph = looping(y, 1, integer(2)).instantiate()
    graph.launch(stream)
    graph.update(looping(y, 10, integer(3)))
    graph.launch(stream)
    assert value_of(y) == 32


def test_a_failed_update_names_the_node_and_changes_nothing(device, stream):
    y, add = floats(), arithmetic().add
    graph = adding(y, 1).launch(SHAPE, add, y, 1).graph.instantiate()
    with pytest.raises(ValueError, match=r"node 1 \(kernel add\): its kind cannot change to fill"):
        graph.update(adding(y, 50).memset(device.allocate(4), 0, 4).graph)
    with pytest.raises(ValueError, match=r"node 1 \(kernel add\): its edges"):
        graph.update(adding(y, 50).graph.launch(SHAPE, add, y, 50).graph)
    graph.launch(stream)
    assert value_of(y) == 2


def owned(y):
    """The same memory, and a weak reference to what lives as long as that is in use."""
    owner = Owner()
    return hr.Buffer.from_handle(y.ptr, 4 * N, owner=owner), weakref.ref(owner)


def test_what_an_update_replaces_lives_until_its_launch_is_done_and_no_longer(stream):
    y, add = floats(), arithmetic().add
    node = adding(y, 0)
    graph = node.graph.instantiate({"upload_stream": stream})

    def update(value):
        buffer, alive = owned(y)
        graph[node].update(config=SHAPE, kernel=add, args=(buffer, value))
        return alive

    launched = update(1)
    with stalled(stream):
        graph.launch(stream)
        never_launched = [update(2) for _ in range(2000)][:-1]
        assert launched() is not None
        assert not any(alive() for alive in never_launched)
    graph.launch(stream)
    stream.sync()
    assert value_of(y) == 3
    assert eventually(lambda: launched() is None)


def test_memory_stays_flat_over_a_hundred_thousand_updates(device):
    script = """
        import resource, headrace as hr
        from graph_support import SHAPE, arithmetic, floats, value_of
        add, y, stream = arithmetic().add, floats(), hr.Device().create_stream()
        node = hr.graph.GraphDefinition().launch(SHAPE, add, y, 0)
        graph = node.graph.instantiate()
        def peak(rounds):
            for _ in range(rounds):
                for value in range(100):
                    graph[node].update(config=SHAPE, kernel=add, args=(y, value))
                graph.launch(stream)
            stream.sync()
            return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        first = peak(100)
        print(peak(900) - first < 8, value_of(y))
    """
    assert run_python(script, device) == "True 99000.0\n"


@pytest.mark.parametrize("is_exposed", [False, True])
def test_an_attached_object_lives_as_long_as_any_copy(stream, is_exposed):
    owner, child, outer = Owner(), g.GraphDefinition(), g.GraphDefinition()
    alive = weakref.ref(owner)
    child.attach(owner)
    child.empty()
    assert not is_exposed or child.handle
    graph = outer.embed(child).graph.instantiate()
    del owner, child, outer
    gc.collect()
    graph.launch(stream)
    assert alive() is not None
    graph.close()
    assert eventually(lambda: alive() is None)


def test_the_outline_and_the_dot_show_kernels_arguments_and_bodies(device, tmp_path):
    definition = looping(floats(), 2.5, integer(1))
    assert str(definition).splitlines()[1:] == [
        "  0: while condition 0",
        "    body:",
        "      1: add(a1[64], 2.5) grid 1, block 64",
        "      2: count_down(condition 0, a2[1]) grid 1, block 1; after 1",
    ]
    path = tmp_path / "grâph one.dot"
    definition.debug_dot_print(path)
    assert (
        'subgraph cluster_0_0 {\n  label="body";\n  n1 [label="1: add(a1[64], 2.5)\\n'
        in path.read_text()
    )
    definition.debug_dot_print(path, g.GraphDebugPrintOptions(verbose=True))
    assert "digraph" in path.read_text()
    assert ("a1[64]" in path.read_text()) == device.is_cpu


@pytest.mark.conditional
def test_nesting_has_a_limit(device):
    body = g.GraphDefinition()
    for _ in range(64):
        body = body.if_then(body.create_condition()).then
    with pytest.raises(ValueError, match="at most 64 deep"):
        body.if_then(body.create_condition())


@pytest.mark.parametrize(
    ("error", "words", "call"),
    [
        (TypeError, "argument 2", lambda d, b: d.launch(SHAPE, arithmetic().add, b, "1")),
        (TypeError, "LaunchConfig", lambda d, b: d.launch(arithmetic().add, SHAPE)),
        (ValueError, "do not fit dst", lambda d, b: d.memset(b, 0, 65)),
        (ValueError, "pitch", lambda d, b: d.memset(b, 0, 8, 2, 4)),
        (OverflowError, "one byte", lambda d, b: d.memset(b, 256, 1)),
        (ValueError, "overlap", lambda d, b: d.memcpy(b, b[4:], 8)),
        (ValueError, "negative", lambda d, b: d.memcpy(b, b, -1)),
        (ValueError, "what a graph has allocated", lambda d, b: d.deallocate(b)),
        (ValueError, "itself", lambda d, b: d.embed(d)),
        (TypeError, "Event", lambda d, b: d.record(b)),
        (TypeError, "GraphNode", lambda d, b: d.join(b)),
    ],
)
def test_a_bad_node_is_refused_and_not_added(device, error, words, call):
    definition = g.GraphDefinition()
    with pytest.raises(error, match=words):
        call(definition, device.allocate(64))
    assert not definition.nodes()
