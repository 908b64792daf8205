"""Graphs that can be launched, and their nodes. A change affects only later launches."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from .._core import Buffer, Event, Kernel, LaunchConfig
from . import _native, _work
from ._node import GraphNode
from ._work import Kind, Work

if TYPE_CHECKING:
    from ._builder import GraphBuilder
    from ._definition import GraphDefinition


class Graph(_native.Executable):
    """An executable graph, from GraphBuilder.complete() or GraphDefinition.instantiate().

    A kernel takes one, made with device_launch, for a cudaGraphExec_t.
    """

    _allocations: tuple[Buffer, ...] = ()

    def close(self) -> None:
        """Let go of the graph. Its queued launches still run."""
        super().close()
        self._allocations = ()

    def update(self, source: GraphBuilder | GraphDefinition) -> None:
        """Take all the work of a graph with the same topology, or change nothing."""
        self._update(source.graph_definition if isinstance(source, _native.Builder) else source)

    def rebind(self, old: object, new: object) -> None:
        """Make every use of one array, or Buffer, a use of another with the same layout."""
        before, after = (
            _work.as_bytes(each) if isinstance(each, Buffer) else each for each in (old, new)
        )
        _native.rebind(self, (before, after))

    def __getitem__(self, node: GraphNode) -> Any:
        """The ExecutableGraphNode for a node of the definition that was instantiated."""
        if not isinstance(node, GraphNode):
            raise TypeError(f"a GraphNode is needed, not {type(node).__name__}")
        kind = CLASSES.get(node._facts.kind)
        if kind is None:
            raise TypeError(f"a {type(node).__name__} cannot be changed in an executable graph")
        self._enabled(node._address)  # which refuses a node of another graph
        return kind(self, node)

    def __index__(self) -> int:
        return self.handle

    def __repr__(self) -> str:
        return "<Graph, closed>" if self.is_closed else f"<Graph {self.handle:#x}>"


class ExecutableGraphNode:
    """A node as one Graph has it. update() replaces all that it does."""

    def __init__(self, graph: Graph, node: GraphNode) -> None:
        self._graph, self._node = graph, node

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self._node!r}>"

    def _put(self, work: Work) -> None:
        _native.update(self._node._address, work, self._graph)


class SwitchableNode(ExecutableGraphNode):
    @property
    def is_enabled(self) -> bool:
        """Whether launches run this node."""
        return self._graph._enabled(self._node._address)

    def enable(self) -> None:
        """Let later launches run this node again."""
        self._graph._enabled(self._node._address, True)

    def disable(self) -> None:
        """Have it do nothing. Its edges stay."""
        self._graph._enabled(self._node._address, False)


class ExecutableKernelNode(SwitchableNode):
    """A launch within a `Graph`."""

    def update(self, *, config: LaunchConfig, kernel: Kernel, args: Iterable[object]) -> None:
        """Replace this node's work, for later launches."""
        self._put(_work.launch(config, kernel, args))


class ExecutableMemcpyNode(SwitchableNode):
    """A copy within a `Graph`."""

    def update(self, *, dst: object, src: object, size: int | None = None) -> None:
        """Replace this node's work, for later launches."""
        self._put(_work.memcpy(dst, src, size))


class ExecutableMemsetNode(SwitchableNode):
    """A fill within a `Graph`."""

    def update(
        self, *, dst: Buffer | int, value: object, width: int, height: int = 1, pitch: int = 0
    ) -> None:
        """Replace this node's work, for later launches."""
        self._put(_work.memset(dst, value, width, height, pitch))


class ExecutableHostCallbackNode(ExecutableGraphNode):
    """A host function within a `Graph`."""

    def update(self, fn: object, *, user_data: object = None) -> None:
        """Replace this node's work, for later launches."""
        self._put((Kind.HOST, (), (fn, user_data)))


class ExecutableChildGraphNode(ExecutableGraphNode):
    """A child graph within a `Graph`."""

    def update(self, child: GraphDefinition) -> None:
        """Replace this node's work, for later launches."""
        self._put((Kind.CHILD, (), child))


class ExecutableEventRecordNode(ExecutableGraphNode):
    """A record of an event within a `Graph`."""

    def update(self, event: Event) -> None:
        """Replace this node's work, for later launches."""
        self._put((Kind.RECORD, (), event))


class ExecutableEventWaitNode(ExecutableGraphNode):
    """A wait for an event within a `Graph`."""

    def update(self, event: Event) -> None:
        """Replace this node's work, for later launches."""
        self._put((Kind.WAIT, (), event))


CLASSES: dict[int, type[ExecutableGraphNode]] = {
    Kind.KERNEL: ExecutableKernelNode,
    Kind.COPY: ExecutableMemcpyNode,
    Kind.FILL: ExecutableMemsetNode,
    Kind.HOST: ExecutableHostCallbackNode,
    Kind.CHILD: ExecutableChildGraphNode,
    Kind.RECORD: ExecutableEventRecordNode,
    Kind.WAIT: ExecutableEventWaitNode,
}
