"""Memory resources: the built-in ones, and the base for a user's."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, MutableSet
from typing import TYPE_CHECKING, Any, ClassVar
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
        """A buffer of `size` bytes, which work on `stream` can use."""
        raise NotImplementedError(f"{type(self).__name__} must define allocate()")

    def deallocate(self, ptr: int, size: int, *, stream: Stream | None = None) -> None:
        """Take memory back. Headrace calls this when all work on a dropped buffer is done."""
        raise NotImplementedError(f"{type(self).__name__} must define deallocate()")

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can use the memory."""
        raise NotImplementedError(f"{type(self).__name__} must define is_device_accessible")

    @property
    def is_host_accessible(self) -> bool:
        """Whether host code can read and write the memory."""
        raise NotImplementedError(f"{type(self).__name__} must define is_host_accessible")

    @property
    def device_id(self) -> int:
        """The number of the device that the memory belongs to."""
        raise NotImplementedError(f"{type(self).__name__} must define device_id")

    @property
    def is_managed(self) -> bool:
        """Whether the memory moves between the host and the GPU on demand."""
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


class PoolAttributes(MemoryCounts):
    """A resource's counts, and the settings of its pool."""

    __slots__ = ("_resource",)

    def __init__(self, resource: BuiltInResource) -> None:
        super().__init__(lambda: resource._counts)
        self._resource = resource

    def _setting(self, number: int) -> int:
        return self._resource._read_setting(number) if self._resource.handle else 0

    @property
    def reuse_follow_event_dependencies(self) -> bool:
        return bool(self._setting(1))

    @property
    def reuse_allow_opportunistic(self) -> bool:
        return bool(self._setting(2))

    @property
    def reuse_allow_internal_dependencies(self) -> bool:
        return bool(self._setting(3))

    @property
    def release_threshold(self) -> int:
        return self._setting(4)


class Peers(MutableSet[Device]):
    """The other GPUs that can use a pool's memory, as a set that can be changed."""

    def __init__(self, resource: BuiltInResource) -> None:
        self._resource = resource

    @classmethod
    def _from_iterable(cls, devices: Iterable[Any]) -> set[Any]:
        return set(devices)

    def __iter__(self) -> Iterator[Device]:
        bits = self._resource._peers
        return (Device(f"cuda:{i}") for i in range(bits.bit_length()) if bits >> i & 1)

    def __len__(self) -> int:
        return self._resource._peers.bit_count()

    def __contains__(self, device: object) -> bool:
        return any(device is each or device == each.device_id for each in self)

    def add(self, value: Device | int) -> None:
        if Device(value) is not self._resource._device:
            self._resource._set_peer_access(value, True)

    def discard(self, value: Device | int) -> None:
        if value in self:
            self._resource._set_peer_access(value, False)

    def __repr__(self) -> str:
        return f"<the peers {list(self)}>"


class BuiltInResource(_core.Resource, MemoryResource):
    _memory: int
    _uuid: UUID | None = None
    _is_owned = False

    def deallocate(self, ptr: int, size: int, *, stream: Stream | None = None) -> None:
        """Refuse, since a buffer of this resource frees its own memory."""
        raise TypeError("a built-in resource's buffer frees its own memory; close it or drop it")

    @property
    def attributes(self) -> PoolAttributes:
        """The bytes that it has in use and in reserve, and the settings of its pool."""
        return PoolAttributes(self)

    @property
    def is_handle_owned(self) -> bool:
        """Whether it has memory of its own, and is not the device's shared resource."""
        return self._is_owned

    @property
    def is_device_accessible(self) -> bool:
        """Whether kernels can use the memory."""
        return True

    @property
    def is_host_accessible(self) -> bool:
        """Whether host code can read and write the memory."""
        return self._memory != DEVICE

    @property
    def is_managed(self) -> bool:
        """Whether the memory moves between the host and the GPU on demand."""
        return self._memory == MANAGED

    @property
    def device_id(self) -> int:
        """The number of the device that the memory belongs to."""
        return -1 if self._memory == PINNED else self._device.device_id

    @property
    def is_ipc_enabled(self) -> bool:
        """Whether its buffers can be shared with other processes."""
        return self._uuid is not None

    @property
    def is_mapped(self) -> bool:
        """Whether it stands for a resource of another process, and so cannot allocate."""
        return isinstance(self, MappedResource)

    @property
    def uuid(self) -> UUID | None:
        """Its name in all processes, if it has ipc_enabled."""
        return self._uuid


class SharableResource(BuiltInResource):
    _registry: ClassVar[WeakValueDictionary[UUID, SharableResource]] = WeakValueDictionary()

    def _open_sharable(
        self, device: Device | int | None, options: Any, given: Any, place: tuple[int, int]
    ) -> None:
        self._open(
            device,
            self._memory,
            options is None,
            given.max_size,
            place,
            Buffer,
            IPC * bool(given.ipc_enabled),
        )
        self._is_owned = options is not None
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
    def _mapped(cls, device: Device | int | None, handle: IPCAllocationHandle) -> Any:
        from ._ipc import IPCAllocationHandle

        if not isinstance(handle, IPCAllocationHandle):
            raise TypeError("alloc_handle must be a resource's allocation_handle; pickle that")
        mapped = _core.Resource.__new__(cls)
        mapped._open(device, cls._memory, False, 0, (NOWHERE, 0), Buffer, IPC)
        mapped._uuid, mapped._is_owned = handle.uuid, True
        return mapped

    def register(self, uuid: UUID) -> SharableResource:
        """Let from_registry find it while it lives. Gives the one that had the name first."""
        if uuid != self.allocation_handle.uuid:
            raise ValueError(f"this resource's uuid is {self._uuid}, not {uuid}")
        known = self._registry.get(uuid)
        if known is None or known.is_closed:
            known = self._registry[uuid] = self
        return known

    @staticmethod
    def from_registry(uuid: UUID) -> SharableResource:
        """The resource that was registered under `uuid` in this process."""
        known = SharableResource._registry.get(uuid)
        if known is None or known.is_closed:
            raise RuntimeError(f"no resource {uuid} is registered in this process")
        return known

    def __reduce__(self) -> tuple[object, ...]:
        from ._ipc import find_resource

        return find_resource, (
            self._device.uuid if self._memory == DEVICE else None,
            self.allocation_handle,
        )


class DeviceMemoryResource(SharableResource):
    """A pool of device memory. With no options, the device's shared one."""

    _memory = DEVICE

    def __init__(
        self, device_id: Device | int, options: DeviceMemoryResourceOptions | None = None
    ) -> None:
        self._open_sharable(
            device_id, options, read(DeviceMemoryResourceOptions, options), (NOWHERE, 0)
        )

    @classmethod
    def from_allocation_handle(
        cls, device_id: Device | int, alloc_handle: IPCAllocationHandle
    ) -> DeviceMemoryResource:
        """A mapped resource, which stands for that of another process."""
        mapped: DeviceMemoryResource = MappedDeviceResource._mapped(device_id, alloc_handle)
        return mapped

    @property
    def peer_accessible_by(self) -> MutableSet[Device]:
        """The other GPUs whose kernels can use its memory, as a set that can be changed."""
        return Peers(self)

    @peer_accessible_by.setter
    def peer_accessible_by(self, devices: Iterable[Device | int]) -> None:
        wanted, live = {Device(each) for each in devices}, Peers(self)
        for device in wanted:
            live.add(device)
        for device in set(live) - wanted:
            live.discard(device)


class MappedResource(SharableResource):
    def allocate(self, size: int, stream: object = None) -> Buffer:
        raise TypeError("a mapped resource cannot allocate; do that in the process that made it")


class MappedDeviceResource(MappedResource, DeviceMemoryResource):
    pass


class PinnedMemoryResource(SharableResource):
    """Pinned host memory, which is cached when it is freed. With no options, the shared cache."""

    _memory = PINNED
    _numa_id = -1

    def __init__(self, options: PinnedMemoryResourceOptions | None = None) -> None:
        given = read(PinnedMemoryResourceOptions, options)
        self._numa_id = -1 if given.numa_id is None else given.numa_id
        place = (NOWHERE, 0) if given.numa_id is None else (ON_NUMA_NODE, given.numa_id)
        self._open_sharable(None, options, given, place)

    @classmethod
    def from_allocation_handle(cls, alloc_handle: IPCAllocationHandle) -> PinnedMemoryResource:
        """A mapped resource, which stands for that of another process."""
        mapped: PinnedMemoryResource = MappedPinnedResource._mapped(None, alloc_handle)
        return mapped

    @property
    def numa_id(self) -> int:
        """The NUMA node, or -1 where the system chooses."""
        return self._numa_id


class MappedPinnedResource(MappedResource, PinnedMemoryResource):
    pass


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


class Deallocator:
    """Gives memory back to a user's resource, on the stream that was named last."""

    def __init__(self, resource: object, ptr: int, size: int, stream: Stream | None) -> None:
        self._owner = check_resource(resource)
        if type(self._owner).deallocate is BuiltInResource.deallocate:
            raise TypeError(
                "a built-in resource cannot free memory that it did not allocate; give owner="
            )
        self._memory, self._device, self.stream = (ptr, size), Device(), stream

    def __call__(self) -> None:
        self._owner.deallocate(*self._memory, stream=self.stream or self._device.default_stream)
