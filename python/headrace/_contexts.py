"""Contexts, and the shares of a device that green ones are made of."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from . import _core
from ._core import Device, Stream
from ._options import StreamOptions, read
from .typing import WorkqueueSharingScopeType

_thread = threading.local()  # .green is its current green context


@dataclass
class SMResourceOptions:
    """How `SMResource.split` divides the SMs."""

    count: int | Sequence[int] | None = None
    """The SMs of one group, or of each of several equal ones. None takes all that it can."""
    coscheduled_sm_count: int | Sequence[int] | None = None
    """This and the next two must be left out: the device's own alignment holds."""
    preferred_coscheduled_sm_count: int | Sequence[int] | None = None
    backfill: bool | Sequence[bool] = False


@dataclass
class WorkqueueResourceOptions:
    """Hints on how a green context uses the GPU's work queues."""

    sharing_scope: WorkqueueSharingScopeType | str | None = None
    """With "green_ctx_balanced", it avoids the queues of other green contexts."""
    concurrency_limit: int | None = None
    """How many of its streams are busy at once."""

    def __post_init__(self) -> None:
        if self.sharing_scope is not None:
            self.sharing_scope = WorkqueueSharingScopeType(self.sharing_scope)
        if self.concurrency_limit is not None and self.concurrency_limit < 1:
            raise ValueError(f"concurrency_limit must be 1 or more, not {self.concurrency_limit}")


@dataclass
class ContextOptions:
    """The options of `Device.create_context`."""

    resources: Sequence[SMResource | WorkqueueResource]
    """One group of SMs, and at most one WorkqueueResource."""


class _Given:
    def __init__(self, *args: object, **keywords: object) -> None:
        raise RuntimeError(f"a {type(self).__name__} comes from a Device or a Stream")


def _make(kind: type, **fields: object) -> Any:
    made: object = object.__new__(kind)
    vars(made).update(fields)
    return made


def _sms(device: Device, described: tuple[bytes, int, int, int, int]) -> SMResource:
    value, start, count, least, alignment = described
    native = ctypes.create_string_buffer(value[start:])
    numbers = {"sm_count": count, "min_partition_size": least, "coscheduled_alignment": alignment}
    made: SMResource = _make(SMResource, _device=device, _value=value, _native=native, **numbers)
    return made


class SMResource(_Given):
    """Some of a device's multiprocessors."""

    sm_count: int
    min_partition_size: int
    coscheduled_alignment: int
    flags: int = 0
    _device: Device
    _value: bytes
    _native: ctypes.Array[ctypes.c_char]

    @property
    def handle(self) -> int:
        """The address of its CUdevResource."""
        return ctypes.addressof(self._native)

    def split(
        self, options: SMResourceOptions, *, dry_run: bool = False
    ) -> tuple[list[SMResource], SMResource]:
        """Divide it into groups, each rounded up as the device needs, and the rest.

        A split takes nothing from the device, so `dry_run` changes nothing.
        """
        given = read(SMResourceOptions, options)
        counts = list(given.count) if isinstance(given.count, Sequence) else [given.count]
        if not 1 <= len(counts) <= 255 or any(count is not None and count < 0 for count in counts):
            raise ValueError(f"count must give 1 to 255 groups of SMs, not {given.count}")
        if (
            len(set(counts)) > 1
            or given.coscheduled_sm_count
            or given.preferred_coscheduled_sm_count
            or given.backfill
        ):
            raise NotImplementedError(
                "a split takes one count for all its groups; use the rest as another group"
            )
        most = (
            self.sm_count // len(counts) // self.coscheduled_alignment * self.coscheduled_alignment
        )
        *groups, rest = (
            _sms(self._device, each)
            for each in _core.split_sms(self._value, counts[0] or most, len(counts))
        )
        return groups, rest

    def __repr__(self) -> str:
        return f"<SMResource of {self.sm_count} SMs>"


class WorkqueueResource(_Given):
    """How a context uses the GPU's work queues. Drivers before CUDA 13.1 ignore it."""

    device: Device
    sharing_scope: WorkqueueSharingScopeType
    concurrency_limit: int

    def configure(self, options: WorkqueueResourceOptions) -> None:
        """Change it, for the contexts that are made of it afterwards."""
        given = read(WorkqueueResourceOptions, options)
        self.sharing_scope = WorkqueueSharingScopeType(given.sharing_scope or self.sharing_scope)
        self.concurrency_limit = given.concurrency_limit or self.concurrency_limit


class DeviceResources(_Given):
    """What a device or a context has."""

    sm: SMResource
    workqueue: WorkqueueResource


def _resources(sms: SMResource, queues: WorkqueueResource | None = None) -> DeviceResources:
    limit = int(os.environ.get("CUDA_DEVICE_MAX_CONNECTIONS") or 8)
    usual = {
        "device": sms._device,
        "sharing_scope": WorkqueueSharingScopeType.DEVICE_CTX,
        "concurrency_limit": limit,
    }
    made: DeviceResources = _make(
        DeviceResources,
        sm=sms,
        workqueue=_make(WorkqueueResource, **(vars(queues) if queues else usual)),
    )
    return made


def resources_of_device(device: Device) -> DeviceResources:
    return _resources(_sms(device, _core.device_sms(device)))


class Context(_Given):
    """A device's primary context, or a green one, whose streams have their own SMs."""

    is_green: bool
    _device: Device
    _native: int
    _capsule: object = None
    _resources: DeviceResources | None = None
    _is_closed = False

    @property
    def handle(self) -> int | None:
        """The CUcontext; None once it is closed."""
        return None if self._is_closed else self._native

    @property
    def is_closed(self) -> bool:
        """Whether `close` has been called."""
        return self._is_closed

    def _check_open(self) -> None:
        if self._is_closed:
            raise RuntimeError("the context has been closed")

    @property
    def resources(self) -> DeviceResources:
        """Its own SMs and work queues."""
        self._check_open()
        return self._resources or resources_of_device(self._device)

    def create_stream(self, options: StreamOptions | None = None) -> Stream:
        """Make a stream of a green context."""
        self._check_open()
        if not self.is_green:
            raise RuntimeError("only a green context makes streams; use Device.create_stream")
        return _core.context_stream(self._capsule, options)

    def close(self) -> None:
        """Let go of it. Its streams keep working."""
        if self == getattr(_thread, "green", None):
            raise RuntimeError("this context is current; call Device.set_current() first")
        self._is_closed, self._capsule = True, None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Context):
            return NotImplemented
        return self._native == other._native

    def __hash__(self) -> int:
        return hash(self._native)

    def __repr__(self) -> str:
        return f"<Context {self._native:#x}{', green' * self.is_green}, of {self._device!r}>"


def primary(device: Device) -> Context:
    made: Context = _make(
        Context, is_green=False, _device=device, _native=_core.primary_context(device)
    )
    return made


def _green(
    device: Device, described: tuple[object, int, Any], queues: WorkqueueResource | None = None
) -> Context:
    capsule, native, sms = described
    resources = _resources(_sms(device, sms), queues)
    made: Context = _make(
        Context,
        is_green=True,
        _device=device,
        _native=native,
        _capsule=capsule,
        _resources=resources,
    )
    return made


def create_context(device: Device, options: ContextOptions | None = None) -> Context:
    resources = () if options is None else read(ContextOptions, options).resources or ()
    sms = [each for each in resources if isinstance(each, SMResource)]
    queues = [each for each in resources if isinstance(each, WorkqueueResource)]
    if len(sms) + len(queues) < len(resources):
        raise TypeError("a context's resources are an SMResource and a WorkqueueResource")
    if len(sms) != 1 or len(queues) > 1 or sms[0]._device is not device:
        raise ValueError(
            "a context's resources are one SMResource of its device, from device.resources.sm.split"
        )
    hints = (
        (queues[0].concurrency_limit, queues[0].sharing_scope != "device_ctx")
        if queues
        else (0, False)
    )
    return _green(device, _core.create_context(sms[0]._value, *hints), *queues)


def current(device: Device) -> Context:
    green: Context | None = getattr(_thread, "green", None)
    return green if green and green._device is device else primary(device)


def current_green(device: Device) -> object:
    return current(device)._capsule


def set_current(device: Device, context: Context | None) -> Context | None:
    if context is not None and (not isinstance(context, Context) or context._device is not device):
        raise TypeError("ctx must be a Context of this device")
    previous = context and current(Device())
    if context:
        context._check_open()
    if context and context.is_green:
        _core.enter_context(context._capsule)
        _thread.green = _make(Context, **vars(context))
    else:
        device._choose()
        _thread.green = None
    return previous


def of_stream(stream: Stream) -> Context:
    described = _core.stream_context(stream)
    return _green(stream.device, described) if described else primary(stream.device)


def resources_of_stream(stream: Stream) -> DeviceResources:
    return of_stream(stream).resources
