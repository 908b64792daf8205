"""The option classes of streams, events and memory resources. A dict of their fields works too."""

from dataclasses import dataclass
from typing import TypeVar

_Options = TypeVar("_Options")


@dataclass
class StreamOptions:
    """Settings of a `Stream`."""

    nonblocking: bool = True
    """Whether the stream runs apart from the legacy default stream."""
    priority: int | None = None
    """0, the default, is the lowest, and a negative number is higher."""


@dataclass
class EventOptions:
    """Settings of an `Event`."""

    timing_enabled: bool | None = False
    """Whether `later - earlier` gives milliseconds."""
    blocking_sync: bool | None = False
    """Whether sync() sleeps from the start, and does not spin."""
    ipc_enabled: bool | None = False
    """Whether other processes can have it. Such an event cannot be timed."""


@dataclass(kw_only=True)
class DeviceMemoryResourceOptions:
    """Settings of a `DeviceMemoryResource`."""

    ipc_enabled: bool = False
    """Whether other processes can map its buffers. It is then no pool, and allocation blocks."""
    max_size: int = 0
    """The most bytes that may be in use; 0 for no limit."""


@dataclass(kw_only=True)
class PinnedMemoryResourceOptions:
    """Settings of a `PinnedMemoryResource`."""

    ipc_enabled: bool = False
    """Whether other processes can map its buffers. Allocation then blocks."""
    max_size: int = 0
    """The most bytes that may be pinned; 0 for no limit."""
    numa_id: int | None = None
    """The NUMA node that holds the memory."""


@dataclass
class ManagedMemoryResourceOptions:
    """Settings of a `ManagedMemoryResource`."""

    preferred_location: int | None = None
    """A device's index, or -1 for the host; with the type "host_numa", a NUMA node."""
    preferred_location_type: str | None = None
    """None, "device", "host" or "host_numa"."""


def read(kind: type[_Options], options: object) -> _Options:
    if options is None:
        return kind()
    if isinstance(options, dict):
        return kind(**options)
    if isinstance(options, kind):
        return options
    raise TypeError(f"options must be {kind.__name__} or a dict, not {type(options).__name__}")


def stream_fields(given: object) -> tuple[int, bool]:
    options = read(StreamOptions, given)
    return options.priority or 0, not options.nonblocking


def event_flags(given: object) -> int:
    options = read(EventOptions, given)
    switches = options.timing_enabled, options.blocking_sync, options.ipc_enabled
    return sum(bool(is_on) << bit for bit, is_on in enumerate(switches))
