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
    """A node that does nothing, and so only joins edges."""

    _type = NodeType.EMPTY


class KernelNode(GraphNode):
    """A node that launches a kernel."""

    _type = NodeType.KERNEL

    @property
    def grid(self) -> tuple[int, int, int]:
        """In blocks."""
        return self._facts.grid

    @property
    def block(self) -> tuple[int, int, int]:
        """The threads of a block, on three axes."""
        return self._facts.block

    @property
    def shmem_size(self) -> int:
        """The bytes of dynamic shared memory for each block."""
        return self._facts.shmem_size

    @property
    def kernel(self) -> Kernel:
        """The kernel that it launches."""
        return known(self._facts.kernel)

    @property
    def config(self) -> LaunchConfig:
        """The launch's shape, as a `LaunchConfig`."""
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
    """A node that copies memory."""

    _type = NodeType.MEMCPY

    @property
    def dst(self) -> int:
        """The address that it copies to."""
        return self._facts.target

    @property
    def src(self) -> int:
        """The address that it copies from."""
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
    """A node that fills memory."""

    _type = NodeType.MEMSET

    @property
    def dptr(self) -> int:
        """The address of the memory."""
        return self._facts.target

    @property
    def value(self) -> int:
        """What each element is set to."""
        return self._facts.pattern

    @property
    def element_size(self) -> int:
        """The bytes of one element: 1, 2 or 4."""
        return self._facts.pattern_size

    @property
    def width(self) -> int:
        """In elements."""
        return self._facts.width // self.element_size

    @property
    def height(self) -> int:
        """The number of rows."""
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
    """A node that allocates memory."""

    _type = NodeType.MEM_ALLOC
    memory_type = "device"
    peer_access: tuple[int, ...] = ()

    @property
    def buffer(self) -> Buffer:
        """The memory. As an argument it is checked and kept alive, which `dptr` is not."""
        return known(self._facts.target_buffer)

    @property
    def dptr(self) -> int:
        """The address of the memory."""
        return self.buffer.handle

    @property
    def bytesize(self) -> int:
        """The size of the allocation, in bytes."""
        return self.buffer.size

    @property
    def device_id(self) -> int:
        """The number of the device that the memory belongs to."""
        return self._graph.device.device_id


class FreeNode(GraphNode):
    """A node that frees what an allocation node allocated."""

    _type = NodeType.MEM_FREE

    @property
    def dptr(self) -> int:
        """The address of the memory."""
        return known(self._facts.target_buffer).handle


class LastingAllocNode(AllocNode):
    """To the driver it is an empty node, as its memory is there for the graph's whole life."""

    _buffer: Buffer

    @property
    def buffer(self) -> Buffer:
        return self._buffer

    @property
    def device_id(self) -> int:
        """The number of the device that the memory belongs to."""
        return self._buffer.device_id


class LastingFreeNode(FreeNode):
    _buffer: Buffer

    @property
    def dptr(self) -> int:
        """The address of the memory."""
        return self._buffer.handle


class ChildGraphNode(GraphNode):
    """A node that runs a copy of another graph."""

    _type = NodeType.GRAPH

    @property
    def child_graph(self) -> GraphDefinition:
        """The node's own copy."""
        return known(next(self._graph._bodies(self._address), None))

    def update(self, child: GraphDefinition) -> None:
        """Run a copy of `child` instead."""
        _native.update(self._address, (Kind.CHILD, (), child))


class EventNode(GraphNode):
    @property
    def event(self) -> Event:
        """The event that it records or waits for."""
        return known(self._facts.event)

    def update(self, event: Event) -> None:
        """Use another event."""
        _native.update(self._address, (self._facts.kind, (), event))


class EventRecordNode(EventNode):
    """A node that records an event."""

    _type = NodeType.EVENT_RECORD


class EventWaitNode(EventNode):
    """A node that waits for an event."""

    _type = NodeType.WAIT_EVENT


class HostCallbackNode(GraphNode):
    """A node that calls a function on the host."""

    _type = NodeType.HOST

    # As in cuda.core, this hides the method; node.join().callback(fn) adds a second call.
    @property
    def callback(self) -> Any:
        """The Python callable; None for a C function."""
        return self._facts.callback

    def update(self, fn: object, *, user_data: object = None) -> None:
        """Call another function."""
        _native.update(self._address, (Kind.HOST, (), (fn, user_data)))


class ConditionalNode(GraphNode):
    """A node that runs its bodies as a condition says."""

    _type = NodeType.CONDITIONAL
    cond_type: str

    @property
    def condition(self) -> GraphCondition:
        """The `GraphCondition` that decides what runs."""
        return GraphCondition._at(self._graph, self._facts.condition)

    @property
    def branches(self) -> tuple[GraphDefinition, ...]:
        """The graph of each body, in order."""
        return tuple(self._graph._bodies(self._address))


class IfNode(ConditionalNode):
    """A conditional that runs its body if the condition is not zero."""

    cond_type = "if"

    @property
    def then(self) -> GraphDefinition:
        """The body that runs if the condition is not zero."""
        return self.branches[0]


class IfElseNode(ConditionalNode):
    """A conditional that runs one of two bodies."""

    cond_type = "if"

    @property
    def then(self) -> GraphDefinition:
        """The body that runs if the condition is not zero."""
        return self.branches[0]

    @property
    def else_(self) -> GraphDefinition:
        """The body that runs if the condition is zero."""
        return self.branches[1]


class WhileNode(ConditionalNode):
    """A conditional that repeats its body while the condition is not zero."""

    cond_type = "while"

    @property
    def body(self) -> GraphDefinition:
        """The graph that is repeated."""
        return self.branches[0]


class SwitchNode(ConditionalNode):
    """A conditional that runs the body whose number is the condition."""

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
