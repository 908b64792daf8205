"""Graphs that are built node by node."""

from __future__ import annotations

import dataclasses
import itertools
import operator
import os
import weakref
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from .._core import Buffer
from .._options import read
from . import _native
from ._adding import AddsNodes
from ._executable import Graph
from ._kinds import CLASSES, EmptyNode
from ._node import GraphNode
from ._options import GraphCompleteOptions, GraphDebugPrintOptions
from ._work import GraphCondition

# So that a node is one object for as long as anyone has it.
_nodes: weakref.WeakValueDictionary[int, GraphNode] = weakref.WeakValueDictionary()

AUTO_FREE, DEVICE_LAUNCH, NODE_PRIORITY = 1, 4, 8


class GraphDefinition(_native.Definition, AddsNodes):
    """Nodes and edges, for the current device or for `device`. str() gives an outline."""

    @cached_property
    def _allocations(self) -> list[Buffer]:
        return []

    @cached_property
    def _stand_ins(self) -> list[GraphNode]:
        return []

    def _origin(self) -> tuple[GraphDefinition, list[int]]:
        return self, []

    def _node(self, address: int) -> GraphNode:
        node = _nodes.get(address)
        if node is None:
            node = object.__new__(CLASSES[_native.describe(address)[0]])
            node._graph, node._address = self, address
        return _nodes.setdefault(address, node)

    @staticmethod
    def _address_of(node: object) -> int:
        if not isinstance(node, GraphNode):
            raise TypeError(f"a GraphNode is needed, not {type(node).__name__}")
        return node._address

    def _bodies(self, node: int) -> Iterator[GraphDefinition]:
        _native.describe(node)  # which refuses a node that is gone
        for index in itertools.count():
            if (body := self._body(node, index)) is None:
                return
            yield body

    def empty(self) -> EmptyNode:
        """Add a node that does nothing."""
        return self.join()

    def create_condition(self, default_value: int | None = None) -> GraphCondition:
        """Make a value for one conditional node. Each launch starts it at the default, if any."""
        initial = None if default_value is None else operator.index(default_value)
        if initial is not None and not 0 <= initial < 2**32:
            raise OverflowError(f"a condition holds 0 to 2**32 - 1, not {initial}")
        return GraphCondition._at(self, self._create_condition(initial))

    def nodes(self) -> set[GraphNode]:
        """All nodes, other libraries' too, but not those in bodies."""
        return set(map(self._node, self._list()))

    def edges(self) -> set[tuple[GraphNode, GraphNode]]:
        """Pairs of an earlier and a later node."""
        nodes = self.nodes()
        return {(earlier, later) for later in nodes for earlier in later.pred}

    def instantiate(self, options: GraphCompleteOptions | dict[str, Any] | None = None) -> Graph:
        """Make a Graph of the definition as it is now."""
        given = read(GraphCompleteOptions, options)
        graph = Graph._instantiate(
            self,
            AUTO_FREE * bool(given.auto_free_on_launch)
            | DEVICE_LAUNCH * bool(given.device_launch)
            | NODE_PRIORITY * bool(given.use_node_priority),
        )
        graph._allocations = tuple(self._allocations)
        if given.upload_stream is not None:
            graph.upload(given.upload_stream)
        return graph

    def debug_dot_print(
        self,
        path: str | os.PathLike[str],
        options: GraphDebugPrintOptions | dict[str, bool] | None = None,
    ) -> None:
        """Write DOT with names, arguments and bodies; with any option, a GPU driver's own."""
        switches = dataclasses.astuple(read(GraphDebugPrintOptions, options))
        flags = sum(bool(switch) << bit for bit, switch in enumerate(switches))
        Path(path).write_text(self._print(True), encoding="utf-8")
        if flags and not self.device.is_cpu:
            self._print_native(os.fsencode(path), flags)

    def __str__(self) -> str:
        return self._print(False).rstrip("\n") if self.is_valid else repr(self)

    def __repr__(self) -> str:
        return f"<GraphDefinition {self._address:#x}{'' if self.is_valid else ', not valid'}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GraphDefinition) and other._address == self._address

    def __hash__(self) -> int:
        return self._address
