"""Virtual memory: buffers that can grow without a copy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import cast

from . import _core, _memory
from ._core import Buffer, Device, Stream
from ._options import read
from .typing import (
    VirtualMemoryAccessType,
    VirtualMemoryAllocationType,
    VirtualMemoryGranularityType,
    VirtualMemoryHandleType,
    VirtualMemoryLocationType,
)


@dataclass
class VirtualMemoryResourceOptions:
    """The options of a VirtualMemoryResource."""

    allocation_type: VirtualMemoryAllocationType | str = VirtualMemoryAllocationType.PINNED
    location_type: VirtualMemoryLocationType | str = VirtualMemoryLocationType.DEVICE
    handle_type: VirtualMemoryHandleType | str | None = None
    """It changes nothing, as virtual memory is not shared with other processes."""
    granularity: VirtualMemoryGranularityType | str = VirtualMemoryGranularityType.RECOMMENDED
    """Sizes are rounded up to the recommended page, which is a multiple of the least one."""
    gpu_direct_rdma: bool = False
    addr_hint: int | None = 0
    addr_align: int | None = None
    peers: Iterable[Device | int] = ()
    """The other GPUs whose kernels may use it."""
    self_access: VirtualMemoryAccessType | str = VirtualMemoryAccessType.READ_WRITE
    peer_access: VirtualMemoryAccessType | str = VirtualMemoryAccessType.READ_WRITE
    numa_id: int | None = None

    def __post_init__(self) -> None:
        self.allocation_type = VirtualMemoryAllocationType(self.allocation_type)
        self.location_type = VirtualMemoryLocationType(self.location_type)
        self.handle_type = self.handle_type and VirtualMemoryHandleType(self.handle_type)
        self.granularity = VirtualMemoryGranularityType(self.granularity)
        self.self_access = VirtualMemoryAccessType(self.self_access)
        self.peer_access = VirtualMemoryAccessType(self.peer_access)
        self.peers = tuple(self.peers)


class VirtualMemoryBuffer(Buffer):
    """A buffer that its VirtualMemoryResource can grow."""

    __slots__ = ()


class VirtualMemoryResource(_memory.MemoryResource):
    """Memory in whole pages, whose buffers can grow where they are. Allocation blocks."""

    device: Device
    config: VirtualMemoryResourceOptions

    def __init__(
        self, device_id: Device | int, config: VirtualMemoryResourceOptions | None = None
    ) -> None:
        self.device, self.config = Device(device_id), read(VirtualMemoryResourceOptions, config)
        if self.config.allocation_type != "pinned":
            raise ValueError(
                "virtual memory is pinned; use ManagedMemoryResource for managed memory"
            )

    def _allocate(self, earlier: Buffer | None, size: int) -> VirtualMemoryBuffer:
        given = self.config
        place = (
            (_memory.ON_NUMA_NODE, given.numa_id or 0)
            if self.is_host_accessible
            else (_memory.NOWHERE, 0)
        )
        access = given.gpu_direct_rdma, given.self_access == "r", given.peer_access == "r"
        peers = sum({1 << Device(peer).device_id for peer in given.peers})
        address = given.addr_align or 0, given.addr_hint or 0
        made = _core.allocate_virtual(
            VirtualMemoryBuffer, self, earlier, self.device, size, place, *access, peers, *address
        )
        return cast("VirtualMemoryBuffer", made)

    def allocate(self, size: int, *, stream: Stream | None = None) -> VirtualMemoryBuffer:
        """Allocate at least `size` bytes. They are freed after the work on `stream`."""
        buffer = self._allocate(None, size)
        if stream is not None:
            buffer.set_deallocation_stream(stream)
        return buffer

    def modify_allocation(
        self, buf: Buffer, new_size: int, config: VirtualMemoryResourceOptions | None = None
    ) -> VirtualMemoryBuffer:
        """A buffer of `new_size` bytes or more that starts with `buf`, which stays valid."""
        if config is not None and read(VirtualMemoryResourceOptions, config) != self.config:
            raise ValueError(
                "a buffer grows with the options that it was allocated with; leave config out"
            )
        return self._allocate(buf, new_size)

    def deallocate(self, ptr: int, size: int, *, stream: Stream | None = None) -> None:
        """Refuses, as each of its buffers frees its own memory."""
        raise TypeError("a virtual buffer frees its own memory; close it or drop it")

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can use the memory."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """Whether host code can read and write the memory."""
        return self.config.location_type != "device"

    @property
    def is_ipc_enabled(self) -> bool:
        """False: other processes cannot map its buffers."""
        return False

    @property
    def device_id(self) -> int:
        """The number of the device that the memory belongs to."""
        return -1 if self.is_host_accessible else self.device.device_id

    def __repr__(self) -> str:
        return f"<VirtualMemoryResource of {self.device!r}>"
