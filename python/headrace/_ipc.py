"""Buffers and events in other processes, under cuda.core's names.

A descriptor is enough to import a buffer, so a resource in another process is only a name.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from uuid import UUID

from . import _core
from ._core import Buffer, Device, Event, Stream
from ._memory import DeviceMemoryResource, PinnedMemoryResource, SharableResource, check_resource


@dataclass(frozen=True)
class IPCBufferDescriptor:
    """Names a buffer to other processes. `bytes()` of it is C's hr_ipc_descriptor."""

    _data: bytes = field(repr=False)
    size: int

    def __bytes__(self) -> bytes:
        return self._data


@dataclass(frozen=True)
class IPCEventDescriptor:
    """Names an event to other processes. `bytes()` of it is C's hr_ipc_descriptor."""

    _data: bytes = field(repr=False)

    def __bytes__(self) -> bytes:
        return self._data


@dataclass(frozen=True)
class IPCAllocationHandle:
    """Names a resource to other processes. It pickles, and is not a file descriptor."""

    uuid: UUID

    def close(self) -> None:
        """Does nothing, as it holds nothing."""


def _data_of(descriptor: object) -> bytes:
    if isinstance(
        descriptor, (IPCBufferDescriptor, IPCEventDescriptor, bytes, bytearray, memoryview)
    ):
        return bytes(descriptor)
    raise TypeError(f"an IPC descriptor or its bytes are needed, not {type(descriptor).__name__}")


def describe_buffer(buffer: Buffer) -> IPCBufferDescriptor:
    return IPCBufferDescriptor(_core.export_buffer(buffer, False), buffer.size)


def import_buffer(resource: object, descriptor: object, stream: Stream | None = None) -> Buffer:
    if resource is not None and not getattr(check_resource(resource), "is_ipc_enabled", False):
        raise ValueError("mr must be a resource with ipc_enabled, or None")
    return _core.import_buffer(_data_of(descriptor), stream, resource)


def reduce_buffer(buffer: Buffer) -> tuple[object, ...]:
    """Waits for the work on it, as the receiver has no way to."""
    descriptor, resource = _core.export_buffer(buffer, True), buffer.memory_resource
    is_named = isinstance(resource, SharableResource) and not resource.is_closed
    return import_buffer, (resource if is_named else None, descriptor)


def describe_event(event: Event) -> IPCEventDescriptor:
    return IPCEventDescriptor(_core.export_event(event))


def import_event(descriptor: object) -> Event:
    return _core.import_event(_data_of(descriptor))


def reduce_event(event: Event) -> tuple[object, ...]:
    return import_event, (_core.export_event(event),)


def find_resource(device_uuid: str | None, handle: IPCAllocationHandle) -> SharableResource:
    """The resource of that name here: the original, or a mapped one, which it makes if need be."""
    if device_uuid is None:
        return PinnedMemoryResource.from_allocation_handle(handle).register(handle.uuid)
    cpu = Device("cpu")
    for device in (cpu,) if device_uuid == cpu.uuid else Device.get_all_devices():
        if device.uuid == device_uuid:
            return DeviceMemoryResource.from_allocation_handle(device, handle).register(handle.uuid)
    raise ValueError(f"GPU {device_uuid} is not visible here; check CUDA_VISIBLE_DEVICES")
