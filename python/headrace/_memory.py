"""Memory resources: the built-in ones, and the base for a user's."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakValueDictionary

from . import _core
from ._core import Buffer, Device, Stream
from ._options import DeviceMemoryResourceOptions, PinnedMemoryResourceOptions, read

if TYPE_CHECKING:
    from uuid import UUID

    from ._ipc import IPCAllocationHandle

# From HR_RESOURCE_*, hr_memory_kind and hr_location_kind.
IPC = 1
PINNED, MANAGED, DEVICE = 2, 3, 4
NOWHERE, ON_DEVICE, ON_HOST, ON_NUMA_NODE, ON_CURRENT_NUMA_NODE = range(5)


class MemoryResource:
    """Where buffers come from. A subclass defines `allocate`, and usually `deallocate`.

    `allocate` returns any Buffer, such as `Buffer.from_handle(ptr, size, mr=self)`. For that one,
    `deallocate` is called when the buffer is dropped and all work on it is done.
    """

    def allocate(self, size: int, *, stream: Stream | None = None) -> Buffer:
        raise NotImplementedError(f"{type(self).__name__} must define allocate()")

    def deallocate(self, ptr: int, size: int, *, stream: Stream | None = None) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define deallocate()")

    @property
    def is_device_accessible(self) -> bool:
        raise NotImplementedError(f"{type(self).__name__} must define is_device_accessible")

    @property
    def is_host_accessible(self) -> bool:
        raise NotImplementedError(f"{type(self).__name__} must define is_host_accessible")

    @property
    def device_id(self) -> int:
        raise NotImplementedError(f"{type(self).__name__} must define device_id")

    @property
    def is_managed(self) -> bool:
        return False


class MemoryCounts:
    """Bytes in buffers, and bytes held in all; now, and at their highest. Each is read anew."""

    __slots__ = ("_read",)

    def __init__(self, read: Callable[[], tuple[int, int, int, int]]) -> None:
        self._read = read

    @property
    def used_mem_current(self) -> int:
        return self._read()[0]

    @property
    def used_mem_high(self) -> int:
        return self._read()[1]

    @property
    def reserved_mem_current(self) -> int:
        return self._read()[2]

    @property
    def reserved_mem_high(self) -> int:
        return self._read()[3]

    def __repr__(self) -> str:
        return "<{} bytes used, at most {}; {} reserved, at most {}>".format(*self._read())


class BuiltInResource(_core.Resource, MemoryResource):
    _memory: int
    _uuid: UUID | None = None

    def deallocate(self, ptr: int, size: int, *, stream: Stream | None = None) -> None:
        raise TypeError("a built-in resource's buffer frees its own memory; close it or drop it")

    @property
    def attributes(self) -> MemoryCounts:
        return MemoryCounts(lambda: self._counts)

    @property
    def is_device_accessible(self) -> bool:
        return True

    @property
    def is_host_accessible(self) -> bool:
        return self._memory != DEVICE

    @property
    def is_managed(self) -> bool:
        return self._memory == MANAGED

    @property
    def device_id(self) -> int:
        return -1 if self._memory == PINNED else self._device.device_id

    @property
    def is_ipc_enabled(self) -> bool:
        return self._uuid is not None

    @property
    def is_mapped(self) -> bool:
        """Whether it stands for a resource of another process, and so cannot allocate."""
        return isinstance(self, MappedResource)

    @property
    def uuid(self) -> UUID | None:
        """Its name in all processes, if it has ipc_enabled."""
        return self._uuid


class DeviceMemoryResource(BuiltInResource):
    """A pool of device memory. With no options, the device's shared one."""

    _memory = DEVICE
    _registry: ClassVar[WeakValueDictionary[UUID, DeviceMemoryResource]] = WeakValueDictionary()

    def __init__(
        self, device_id: Device | int, options: DeviceMemoryResourceOptions | None = None
    ) -> None:
        given = read(DeviceMemoryResourceOptions, options)
        flags = IPC if given.ipc_enabled else 0
        self._open(device_id, DEVICE, options is None, given.max_size, (NOWHERE, 0), Buffer, flags)
        if given.ipc_enabled:
            from uuid import uuid4

            self._uuid = uuid4()
            self.register(self._uuid)

    @property
    def allocation_handle(self) -> IPCAllocationHandle:
        """What names it to other processes."""
        from ._ipc import IPCAllocationHandle

        if self._uuid is None:
            raise RuntimeError("this resource cannot be shared; create it with ipc_enabled")
        return IPCAllocationHandle(self._uuid)

    @classmethod
    def from_allocation_handle(
        cls, device_id: Device | int, alloc_handle: IPCAllocationHandle
    ) -> DeviceMemoryResource:
        """A mapped resource, which stands for that of another process."""
        from ._ipc import IPCAllocationHandle

        if not isinstance(alloc_handle, IPCAllocationHandle):
            raise TypeError("alloc_handle must be a resource's allocation_handle; pickle that")
        mapped = MappedResource(device_id)
        mapped._uuid = alloc_handle.uuid
        return mapped

    def register(self, uuid: UUID) -> DeviceMemoryResource:
        """Let from_registry find it while it lives. Gives the one that had the name first."""
        if uuid != self.allocation_handle.uuid:
            raise ValueError(f"this resource's uuid is {self._uuid}, not {uuid}")
        known = self._registry.get(uuid)
        if known is None or known.is_closed:
            known = self._registry[uuid] = self
        return known

    @staticmethod
    def from_registry(uuid: UUID) -> DeviceMemoryResource:
        known = DeviceMemoryResource._registry.get(uuid)
        if known is None or known.is_closed:
            raise RuntimeError(f"no resource {uuid} is registered in this process")
        return known

    def __reduce__(self) -> tuple[object, ...]:
        from ._ipc import find_resource

        return find_resource, (self._device.uuid, self.allocation_handle)


class MappedResource(DeviceMemoryResource):
    def __init__(self, device_id: Device | int) -> None:
        self._open(device_id, DEVICE, False, 0, (NOWHERE, 0), Buffer, IPC)

    def allocate(self, size: int, stream: object = None) -> Buffer:
        raise TypeError("a mapped resource cannot allocate; do that in the process that made it")


class PinnedMemoryResource(BuiltInResource):
    """Pinned host memory, which is cached when it is freed. With no options, the shared cache."""

    _memory = PINNED

    def __init__(self, options: PinnedMemoryResourceOptions | None = None) -> None:
        given = read(PinnedMemoryResourceOptions, options)
        self._numa_id = -1 if given.numa_id is None else given.numa_id
        place = (NOWHERE, 0) if given.numa_id is None else (ON_NUMA_NODE, given.numa_id)
        self._open(None, PINNED, options is None, given.max_size, place, Buffer)

    @property
    def numa_id(self) -> int:
        """The NUMA node, or -1 where the system chooses."""
        return self._numa_id


class LegacyPinnedMemoryResource(BuiltInResource):
    """The shared cache of pinned memory, as PinnedMemoryResource() is."""

    _memory = PINNED

    def __init__(self) -> None:
        self._open(None, PINNED, True, 0, (NOWHERE, 0), Buffer)


def check_resource(resource: object) -> MemoryResource:
    if isinstance(resource, MemoryResource):
        return resource
    raise TypeError(f"a MemoryResource is needed, not {type(resource).__name__}")


def allocate_from(resource: object, size: int, stream: Stream) -> Buffer:
    buffer = check_resource(resource).allocate(size, stream=stream)
    name = type(resource).__name__
    if not isinstance(buffer, Buffer):
        raise TypeError(f"{name}.allocate() must return a Buffer, not {type(buffer).__name__}")
    if buffer.size < size:
        raise ValueError(f"{name}.allocate() gave {buffer.size} bytes when asked for {size}")
    return buffer


def deallocator(resource: object, ptr: int, size: int, stream: Stream | None) -> Callable[[], None]:
    owner = check_resource(resource)
    if type(owner).deallocate is BuiltInResource.deallocate:
        raise TypeError(
            "a built-in resource cannot free memory that it did not allocate; give owner="
        )
    device = Device()
    return lambda: owner.deallocate(ptr, size, stream=stream or device.default_stream)
