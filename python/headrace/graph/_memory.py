"""Memory that a graph allocates."""

from __future__ import annotations

from .._core import Buffer, Device, Stream
from .._memory import MemoryCounts, MemoryResource
from . import _native
from ._work import Facts, Kind, allocation_at, allocations


class GraphMemoryResource(MemoryResource):
    """Allocates by a node of the graph that is being built, and `close(stream)` frees by one.

    Memory that the graph does not free is there from a launch until it is closed or dropped.
    """

    def __init__(self, device_id: Device | int) -> None:
        self._device = device_id if isinstance(device_id, Device) else Device(device_id)

    def allocate(self, size: int, *, stream: Stream | None = None) -> Buffer:
        """Add an allocation node to the capture of `stream`, and give its buffer."""
        if size == 0:
            return self._device.allocate(0, stream)
        node = _native.capture(stream, (Kind.ALLOCATE, (), size))
        buffer = Facts(*_native.describe(node, self)).target_buffer
        assert buffer is not None
        allocations[buffer.handle] = buffer
        return buffer

    def deallocate(self, ptr: int, size: int, *, stream: Stream | None = None) -> None:
        """Take memory back. Headrace calls this when all work on a dropped buffer is done."""
        allocation_at(ptr).close(stream)

    def trim(self) -> None:
        """Give the device's unused graph memory back to the system."""
        _native.trim_memory(self._device)

    def close(self) -> None:
        """Does nothing: graph memory is the device's."""

    @property
    def attributes(self) -> MemoryCounts:
        """The bytes that the device's graphs use and reserve."""
        return MemoryCounts(lambda: _native.count_memory(self._device))

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can use the memory."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """Whether host code can read and write the memory."""
        return False

    @property
    def device_id(self) -> int:
        """The number of the device that the memory belongs to."""
        return self._device.device_id
