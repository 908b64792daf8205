"""The methods that add a node, which a definition and its nodes share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, cast

from .._core import Buffer, Device, Event, Kernel, LaunchConfig
from . import _native, _work
from ._work import GraphCondition, Kind, Work, allocations

if TYPE_CHECKING:
    from . import _kinds as kinds
    from ._definition import GraphDefinition
    from ._node import GraphNode


class AddsNodes:
    """On a definition, each method adds a node that follows nothing; on a node, one after it."""

    def _origin(self) -> tuple[GraphDefinition, list[int]]:
        raise NotImplementedError

    def _add(self, work: Work, *others: GraphNode) -> Any:
        graph, after = self._origin()
        after += map(graph._address_of, others)
        return graph._node(_native.add(graph, after, work))

    def launch(self, config: LaunchConfig, kernel: Kernel, *args: object) -> kinds.KernelNode:
        """Add a kernel, whose arguments are checked as in a launch."""
        return cast("kinds.KernelNode", self._add(_work.launch(config, kernel, args)))

    def join(self, *nodes: GraphNode) -> kinds.EmptyNode:
        """Add an empty node that follows these too."""
        return cast("kinds.EmptyNode", self._add((Kind.EMPTY, (), None), *nodes))

    def memcpy(
        self,
        dst: object,
        src: object,
        size: int | None = None,
        *,
        dst_owner: object = None,
        src_owner: object = None,
    ) -> kinds.MemcpyNode:
        """Add a copy: of `size` bytes between Buffers or addresses, or between two whole arrays.

        Arrays of rows and slices make a 2-D or 3-D copy, and any other layout a kernel node.
        """
        work = _work.memcpy(dst, src, size, dst_owner, src_owner)
        return cast("kinds.MemcpyNode", self._add(work))

    def memset(
        self,
        dst: Buffer | int,
        value: object,
        width: int,
        height: int = 1,
        pitch: int = 0,
        *,
        dst_owner: object = None,
    ) -> kinds.MemsetNode:
        """Add a fill with a byte, or with 1, 2 or 4 bytes. `width` counts those; `pitch` bytes."""
        work = _work.memset(dst, value, width, height, pitch, dst_owner)
        return cast("kinds.MemsetNode", self._add(work))

    def allocate(
        self,
        size: int,
        *,
        device: Device | int | None = None,
        memory_type: str = "device",
        peer_access: list[Device | int] | None = None,
    ) -> kinds.AllocNode:
        """Add an allocation, which has the same address in each launch.

        The graph holds any but its own device's plain memory for all its life, as no pool has it.
        """
        graph = self._origin()[0]
        is_here = device is None or int(device) == graph.device.device_id
        if memory_type != "device" or peer_access or not is_here:
            return self._allocate_lasting(
                size, graph.device if is_here else device, memory_type, peer_access or []
            )
        node = cast("kinds.AllocNode", self._add((Kind.ALLOCATE, (), size)))
        buffer = allocations[node.dptr] = node.buffer
        graph._allocations.append(buffer)
        return node

    def _allocate_lasting(
        self, size: int, device: Any, memory_type: str, peers: list[Any]
    ) -> kinds.AllocNode:
        from .. import _managed, _memory, typing
        from .._options import DeviceMemoryResourceOptions
        from ._kinds import LastingAllocNode

        kind = typing.GraphMemoryType(memory_type)
        resource: _memory.MemoryResource
        if kind == "device":
            resource = _memory.DeviceMemoryResource(device, DeviceMemoryResourceOptions())
            resource.peer_accessible_by = peers
        else:
            resource = (
                _memory.PinnedMemoryResource()
                if kind == "host"
                else _managed.ManagedMemoryResource()
            )
        buffer = resource.allocate(size, stream=Device(device).default_stream)
        allocations[buffer.handle] = buffer
        self._origin()[0]._allocations.append(buffer)
        node: kinds.AllocNode = self._stand_in(LastingAllocNode, buffer)
        node.memory_type, node.peer_access = kind, tuple(map(int, peers))
        return node

    def _stand_in(self, kind: type, buffer: Buffer) -> Any:
        node = self._add((Kind.EMPTY, (), None))
        node.__class__, node._buffer = kind, buffer
        node._graph._stand_ins.append(node)
        return node

    def deallocate(self, dptr: int | Buffer) -> kinds.FreeNode:
        """Add a free of what this graph, or another, allocates."""
        buffer = _work.allocation_at(dptr) if isinstance(dptr, int) else dptr
        if any(getattr(each, "_buffer", None) is buffer for each in self._origin()[0]._stand_ins):
            from ._kinds import LastingFreeNode

            return cast("kinds.FreeNode", self._stand_in(LastingFreeNode, buffer))
        return cast("kinds.FreeNode", self._add((Kind.FREE, (), buffer)))

    def embed(self, child: GraphDefinition) -> kinds.ChildGraphNode:
        """Add a copy of another graph."""
        return cast("kinds.ChildGraphNode", self._add((Kind.CHILD, (), child)))

    def record(self, event: Event) -> kinds.EventRecordNode:
        """Add a record of an event, for work outside the graph to wait for."""
        return cast("kinds.EventRecordNode", self._add((Kind.RECORD, (), event)))

    def wait(self, event: Event) -> kinds.EventWaitNode:
        """Add a wait for what an event has last recorded when the graph is launched."""
        return cast("kinds.EventWaitNode", self._add((Kind.WAIT, (), event)))

    def callback(self, fn: object, *, user_data: object = None) -> kinds.HostCallbackNode:
        """Add a call on the host, as host_launch() makes."""
        return cast("kinds.HostCallbackNode", self._add((Kind.HOST, (), (fn, user_data))))

    def if_then(self, condition: GraphCondition) -> kinds.IfNode:
        """Add a body that runs if the condition is not 0."""
        return cast("kinds.IfNode", self._add(_work.conditional(Kind.IF, condition)))

    def if_else(self, condition: GraphCondition) -> kinds.IfElseNode:
        """Add two bodies, of which the second runs if the condition is 0."""
        return cast("kinds.IfElseNode", self._add(_work.conditional(Kind.IF_ELSE, condition)))

    def while_loop(self, condition: GraphCondition) -> kinds.WhileNode:
        """Add a body that runs for as long as the condition is not 0."""
        return cast("kinds.WhileNode", self._add(_work.conditional(Kind.WHILE, condition)))

    def switch(self, condition: GraphCondition, count: int) -> kinds.SwitchNode:
        """Add `count` bodies, of which the condition's number runs, if there is such a one."""
        return cast("kinds.SwitchNode", self._add(_work.conditional(Kind.SWITCH, condition, count)))
