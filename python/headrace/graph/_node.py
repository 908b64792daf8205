"""What all nodes share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSet
from enum import IntEnum
from typing import TYPE_CHECKING

from . import _native
from ._adding import AddsNodes
from ._work import Facts

if TYPE_CHECKING:
    from ._definition import GraphDefinition


class NodeType(IntEnum):
    """The driver's CUgraphNodeType."""

    CU_GRAPH_NODE_TYPE_KERNEL = KERNEL = 0
    CU_GRAPH_NODE_TYPE_MEMCPY = MEMCPY = 1
    CU_GRAPH_NODE_TYPE_MEMSET = MEMSET = 2
    CU_GRAPH_NODE_TYPE_HOST = HOST = 3
    CU_GRAPH_NODE_TYPE_GRAPH = GRAPH = 4
    CU_GRAPH_NODE_TYPE_EMPTY = EMPTY = 5
    CU_GRAPH_NODE_TYPE_WAIT_EVENT = WAIT_EVENT = 6
    CU_GRAPH_NODE_TYPE_EVENT_RECORD = EVENT_RECORD = 7
    CU_GRAPH_NODE_TYPE_MEM_ALLOC = MEM_ALLOC = 10
    CU_GRAPH_NODE_TYPE_MEM_FREE = MEM_FREE = 11
    CU_GRAPH_NODE_TYPE_CONDITIONAL = CONDITIONAL = 13


class GraphNode(AddsNodes):
    """A node of a GraphDefinition, which it keeps alive."""

    _graph: GraphDefinition
    _address: int
    _type: NodeType | None = None

    def __init__(self) -> None:
        raise TypeError("the methods of a GraphDefinition, and of its nodes, make nodes")

    def _origin(self) -> tuple[GraphDefinition, list[int]]:
        return self._graph, [self._address]

    @property
    def _facts(self) -> Facts:
        return Facts(*_native.describe(self._address))

    @property
    def type(self) -> NodeType | None:
        """The driver's number for its kind; None for a kind that only other libraries add."""
        return self._type

    @property
    def graph(self) -> GraphDefinition:
        """The definition that this node is in."""
        return self._graph

    @property
    def handle(self) -> int | None:
        """The native handle, as an integer; None once the node is destroyed."""
        return _native.node_handle(self._address) or None

    @property
    def is_valid(self) -> bool:
        """Whether the node is still in its graph."""
        return self.handle is not None

    def destroy(self) -> None:
        """Remove the node and its edges. Doing so twice is harmless."""
        _native.remove(self._address)

    @property
    def pred(self) -> Neighbours:
        """The nodes that it follows, as a set that can be changed."""
        return Neighbours(self, are_later=False)

    @pred.setter
    def pred(self, nodes: Iterable[GraphNode]) -> None:
        self.pred._become(nodes)

    @property
    def succ(self) -> Neighbours:
        """The nodes that follow it, as a set that can be changed."""
        return Neighbours(self, are_later=True)

    @succ.setter
    def succ(self, nodes: Iterable[GraphNode]) -> None:
        self.succ._become(nodes)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {f'{self.handle:#x}' if self.handle else 'destroyed'}>"


class Neighbours(MutableSet[GraphNode]):
    """A node's edges on one side. A change of several that is refused changes none."""

    def __init__(self, node: GraphNode, *, are_later: bool) -> None:
        self._node, self._are_later = node, are_later

    @classmethod
    def _from_iterable(cls, nodes: Iterable[GraphNode]) -> set[GraphNode]:  # type: ignore[override]
        return set(nodes)

    def _addresses(self) -> list[int]:
        node = self._node
        return node._graph._list(node._address, self._are_later) if node.is_valid else []

    def _link(self, other: GraphNode, is_linked: bool) -> None:
        ends = self._node._address, self._node._graph._address_of(other)
        _native.link(ends[not self._are_later], ends[self._are_later], is_linked)

    def _become(self, nodes: Iterable[GraphNode]) -> None:
        wanted, present = dict.fromkeys(nodes), dict.fromkeys(self)
        changes = [(node, False) for node in present if node not in wanted]
        changes += [(node, True) for node in wanted if node not in present]
        for done, change in enumerate(changes):
            try:
                self._link(*change)
            except Exception:
                for node, is_linked in reversed(changes[:done]):
                    self._link(node, not is_linked)
                raise

    def __contains__(self, node: object) -> bool:
        return isinstance(node, GraphNode) and node._address in self._addresses()

    def __iter__(self) -> Iterator[GraphNode]:
        return map(self._node._graph._node, self._addresses())

    def __len__(self) -> int:
        return len(self._addresses())

    def add(self, value: GraphNode) -> None:
        self._link(value, True)

    def discard(self, value: GraphNode) -> None:
        if value in self:
            self._link(value, False)

    def update(self, *others: Iterable[GraphNode]) -> None:
        self._become([*self, *(node for nodes in others for node in nodes)])

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}"
