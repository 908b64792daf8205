"""The kinds of node. update() changes the definition, and so only graphs instantiated later."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from .._core import Buffer, Event, Kernel, LaunchConfig
from . import _native, _work
from ._node import GraphNode, NodeType
from ._work import GraphCondition, Kind

if TYPE_CHECKING:
    from ._definition import GraphDefinition

_Value = TypeVar("_Value")


def known(value: _Value | None) -> _Value:
    if value is None:
        raise ValueError("another library added this node, so only its kind and shape are known")
    return value


def given_or(value: _Value | None, default: _Value) -> _Value:
    return default if value is None else value


def held_from(address: int, buffer: Buffer | None) -> Buffer | int:
    """A node's memory again, with what keeps it alive."""
    return address if buffer is None else buffer[address - buffer.handle :]


class EmptyNode(GraphNode):
    _type = NodeType.EMPTY


class KernelNode(GraphNode):
    _type = NodeType.KERNEL

    @property
    def grid(self) -> tuple[int, int, int]:
        """In blocks."""
        return self._facts.grid

    @property
    def block(self) -> tuple[int, int, int]:
        return self._facts.block

    @property
    def shmem_size(self) -> int:
        return self._facts.shmem_size

    @property
    def kernel(self) -> Kernel:
        return known(self._facts.kernel)

    @property
    def config(self) -> LaunchConfig:
        facts = self._facts
        return LaunchConfig(
            grid=tuple(
                blocks // (each or 1)
                for blocks, each in zip(facts.grid, facts.cluster, strict=True)
            ),
            cluster=facts.cluster if facts.cluster[0] else None,
            block=facts.block,
            shmem_size=facts.shmem_size,
            is_cooperative=bool(facts.is_cooperative),
        )

    def update(
        self,
        *,
        config: LaunchConfig | None = None,
        kernel: Kernel | None = None,
        args: Iterable[object] | None = None,
    ) -> None:
        """Replace what is given. A new kernel needs its arguments."""
        config = given_or(config, self.config)
        if args is not None:
            _native.update(self._address, _work.launch(config, kernel or self.kernel, args))
        elif kernel is None:
            _native.update(self._address, (Kind.KERNEL, (), (config, ...)))
        else:
            raise ValueError("a new kernel needs its arguments; give args")


class MemcpyNode(GraphNode):
    _type = NodeType.MEMCPY

    @property
    def dst(self) -> int:
        return self._facts.target

    @property
    def src(self) -> int:
        return self._facts.source

    @property
    def size(self) -> int:
        """The bytes that it copies."""
        facts = self._facts
        return facts.width * facts.rows * facts.slices

    def update(
        self,
        *,
        dst: object = None,
        src: object = None,
        size: int | None = None,
        dst_owner: object = None,
        src_owner: object = None,
    ) -> None:
        """Replace what is given, or with two arrays, the whole copy."""
        facts = self._facts
        if any(side is None or _work.is_raw(side) for side in (dst, src)):
            if facts.rows * facts.slices > 1:
                raise ValueError("a copy of rows is replaced whole; give two arrays")
            size = given_or(size, facts.width)
            dst = held_from(facts.target, facts.target_buffer) if dst is None else dst
            src = held_from(facts.source, facts.source_buffer) if src is None else src
        _native.update(self._address, _work.memcpy(dst, src, size, dst_owner, src_owner))


class MemsetNode(GraphNode):
    _type = NodeType.MEMSET

    @property
    def dptr(self) -> int:
        return self._facts.target

    @property
    def value(self) -> int:
        return self._facts.pattern

    @property
    def element_size(self) -> int:
        return self._facts.pattern_size

    @property
    def width(self) -> int:
        """In elements."""
        return self._facts.width // self.element_size

    @property
    def height(self) -> int:
        return self._facts.rows

    @property
    def pitch(self) -> int:
        """In bytes; 0 for one row."""
        return self._facts.pitch

    def update(
        self,
        *,
        dst: Buffer | int | None = None,
        value: object = None,
        width: int | None = None,
        height: int | None = None,
        pitch: int | None = None,
        dst_owner: object = None,
    ) -> None:
        """Replace what is given."""
        facts = self._facts
        work = _work.memset(
            given_or(dst, held_from(facts.target, facts.target_buffer)),
            given_or(value, facts.pattern.to_bytes(facts.pattern_size, sys.byteorder)),
            given_or(width, self.width),
            given_or(height, facts.rows),
            given_or(pitch, facts.pitch),
            dst_owner,
        )
        _native.update(self._address, work)


class AllocNode(GraphNode):
    _type = NodeType.MEM_ALLOC
    memory_type = "device"
    peer_access: tuple[int, ...] = ()

    @property
    def buffer(self) -> Buffer:
        """The memory. As an argument it is checked and kept alive, which `dptr` is not."""
        return known(self._facts.target_buffer)

    @property
    def dptr(self) -> int:
        return self.buffer.handle

    @property
    def bytesize(self) -> int:
        return self.buffer.size

    @property
    def device_id(self) -> int:
        return self._graph.device.device_id


class FreeNode(GraphNode):
    _type = NodeType.MEM_FREE

    @property
    def dptr(self) -> int:
        return known(self._facts.target_buffer).handle


class LastingAllocNode(AllocNode):
    """To the driver it is an empty node, as its memory is there for the graph's whole life."""

    _buffer: Buffer

    @property
    def buffer(self) -> Buffer:
        return self._buffer

    @property
    def device_id(self) -> int:
        return self._buffer.device_id


class LastingFreeNode(FreeNode):
    _buffer: Buffer

    @property
    def dptr(self) -> int:
        return self._buffer.handle


class ChildGraphNode(GraphNode):
    _type = NodeType.GRAPH

    @property
    def child_graph(self) -> GraphDefinition:
        """The node's own copy."""
        return known(next(self._graph._bodies(self._address), None))

    def update(self, child: GraphDefinition) -> None:
        _native.update(self._address, (Kind.CHILD, (), child))


class EventNode(GraphNode):
    @property
    def event(self) -> Event:
        return known(self._facts.event)

    def update(self, event: Event) -> None:
        _native.update(self._address, (self._facts.kind, (), event))


class EventRecordNode(EventNode):
    _type = NodeType.EVENT_RECORD


class EventWaitNode(EventNode):
    _type = NodeType.WAIT_EVENT


class HostCallbackNode(GraphNode):
    _type = NodeType.HOST

    # As in cuda.core, this hides the method; node.join().callback(fn) adds a second call.
    @property
    def callback(self) -> Any:
        """The Python callable; None for a C function."""
        return self._facts.callback

    def update(self, fn: object, *, user_data: object = None) -> None:
        _native.update(self._address, (Kind.HOST, (), (fn, user_data)))


class ConditionalNode(GraphNode):
    _type = NodeType.CONDITIONAL
    cond_type: str

    @property
    def condition(self) -> GraphCondition:
        return GraphCondition._at(self._graph, self._facts.condition)

    @property
    def branches(self) -> tuple[GraphDefinition, ...]:
        return tuple(self._graph._bodies(self._address))


class IfNode(ConditionalNode):
    cond_type = "if"

    @property
    def then(self) -> GraphDefinition:
        return self.branches[0]


class IfElseNode(ConditionalNode):
    cond_type = "if"

    @property
    def then(self) -> GraphDefinition:
        return self.branches[0]

    @property
    def else_(self) -> GraphDefinition:
        return self.branches[1]


class WhileNode(ConditionalNode):
    cond_type = "while"

    @property
    def body(self) -> GraphDefinition:
        return self.branches[0]


class SwitchNode(ConditionalNode):
    cond_type = "switch"


# In the order of Kind.
CLASSES: tuple[type[GraphNode], ...] = (
    EmptyNode,
    KernelNode,
    MemcpyNode,
    MemsetNode,
    HostCallbackNode,
    EventRecordNode,
    EventWaitNode,
    ChildGraphNode,
    AllocNode,
    FreeNode,
    IfNode,
    IfElseNode,
    WhileNode,
    SwitchNode,
    GraphNode,
)
