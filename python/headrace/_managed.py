"""Managed memory, and the hints that it takes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, MutableSet
from dataclasses import dataclass

from . import _memory
from ._core import Buffer, Device, Stream
from ._options import ManagedMemoryResourceOptions, read

# The hr_advice that sets each; the next number unsets it.
_READ_MOSTLY, _PREFERRED_LOCATION, _ACCESSED_BY = 1, 3, 5
_NOWHERE = (_memory.NOWHERE, 0)


@dataclass(frozen=True)
class Host:
    """The host as a place for managed memory, or one of its NUMA nodes."""

    numa_id: int | None = None
    is_numa_current: bool = False

    @staticmethod
    def numa_current() -> Host:
        """The node of the calling thread."""
        return Host(is_numa_current=True)


def _location(place: Device | Host) -> tuple[int, int]:
    if isinstance(place, Device):
        return _memory.ON_DEVICE, place.device_id
    if not isinstance(place, Host):
        raise TypeError(f"a location is a Device or a Host, not {type(place).__name__}")
    if place.numa_id is not None:
        return _memory.ON_NUMA_NODE, place.numa_id
    return _memory.ON_CURRENT_NUMA_NODE if place.is_numa_current else _memory.ON_HOST, 0


class ManagedBuffer(Buffer):
    """A buffer of managed memory. Its hints change speed, and never results."""

    __slots__ = ()

    def _place(self, kind: int, index: int) -> Device | Host | None:
        if kind == _memory.ON_DEVICE:
            return self._device if self._device and self._device.is_cpu else Device(f"cuda:{index}")
        if kind == _memory.NOWHERE:
            return None
        return Host(index if kind == _memory.ON_NUMA_NODE else None)

    def prefetch(self, location: Device | Host, *, stream: Stream | None = None) -> None:
        """Queue a move of the memory."""
        self._prefetch(_location(location), stream)

    def discard(self, *, stream: Stream | None = None) -> None:
        """Say that the contents are no longer needed, so that they are not moved."""
        self._prefetch(_NOWHERE, stream)

    def discard_prefetch(self, location: Device | Host, *, stream: Stream | None = None) -> None:
        """Queue a move of the memory without its contents."""
        place = _location(location)
        self.discard(stream=stream)
        self._prefetch(place, stream)

    @property
    def last_prefetch_location(self) -> Device | Host | None:
        """The `Device` or `Host` that it was last prefetched to, or None."""
        return self._place(*self._read_advice()[1])

    @property
    def read_mostly(self) -> bool:
        """Whether each reader keeps a copy."""
        return bool(self._read_advice()[4])

    @read_mostly.setter
    def read_mostly(self, is_set: bool) -> None:
        self._advise(_READ_MOSTLY + (not is_set), _NOWHERE)

    @property
    def preferred_location(self) -> Device | Host | None:
        """Where the memory should stay when it can, or None."""
        return self._place(*self._read_advice()[0])

    @preferred_location.setter
    def preferred_location(self, place: Device | Host | None) -> None:
        self._advise(
            _PREFERRED_LOCATION + (place is None), _NOWHERE if place is None else _location(place)
        )

    @property
    def accessed_by(self) -> MutableSet[Device | Host]:
        """A live set of the places that keep the memory mapped, wherever it is."""
        return _Accessors(self)

    @accessed_by.setter
    def accessed_by(self, places: Iterable[Device | Host]) -> None:
        wanted, live = set(places), _Accessors(self)
        for place in wanted:
            live.add(place)
        for place in set(live) - wanted:
            live.discard(place)


class _Accessors(MutableSet[Device | Host]):
    def __init__(self, buffer: ManagedBuffer) -> None:
        self._buffer = buffer

    def __iter__(self) -> Iterator[Device | Host]:
        _, _, devices, host, _ = self._buffer._read_advice()
        places = [(_memory.ON_DEVICE, i) for i in range(devices.bit_length()) if devices >> i & 1]
        return filter(
            None, (self._buffer._place(*at) for at in places + host * [(_memory.ON_HOST, 0)])
        )

    def __contains__(self, place: object) -> bool:
        return any(place == each for each in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def add(self, value: Device | Host) -> None:
        self._buffer._advise(_ACCESSED_BY, _location(value))

    def discard(self, value: Device | Host) -> None:
        self._buffer._advise(_ACCESSED_BY + 1, _location(value))


def _preference(options: ManagedMemoryResourceOptions) -> tuple[str, int | None] | None:
    kind, index = options.preferred_location_type, options.preferred_location
    if kind is None:
        return None if index is None else ("host", None) if index == -1 else ("device", index)
    if kind == "host_numa" or (kind, index is None) in (("device", False), ("host", True)):
        return kind, index
    raise ValueError(
        f"preferred_location_type {kind!r} with preferred_location {index!r} is no place: use "
        "'device' with an index, 'host' with None, or 'host_numa' with a node or None"
    )


class ManagedMemoryResource(_memory.BuiltInResource):
    """Managed memory of the current device, up to what that has free."""

    _memory = _memory.MANAGED

    def __init__(self, options: ManagedMemoryResourceOptions | None = None) -> None:
        self._preferred = _preference(read(ManagedMemoryResourceOptions, options))
        kind, index = self._preferred or (None, None)
        if kind == "device":
            place = (_memory.ON_DEVICE, index or 0)
        else:
            place = _location(Host(index, kind == "host_numa")) if kind else _NOWHERE
        self._open(None, _memory.MANAGED, options is None, 0, place, ManagedBuffer)
        self._is_owned = options is not None

    @property
    def preferred_location(self) -> tuple[str, int | None] | None:
        """Where the memory should stay when it can, or None."""
        return self._preferred
