"""What a node does, as the extension takes it: its kind, its arrays, and the rest."""

from __future__ import annotations

import operator
import sys
import weakref
from collections.abc import Iterable
from enum import IntEnum
from itertools import chain
from typing import Any, NamedTuple

from .._core import Buffer, Event, Kernel, LaunchConfig, StridedMemoryView
from . import _native

Work = tuple[int, tuple[object, ...], object]

# Graph memory by its address. The driver may not know an address before its graph is launched.
allocations: weakref.WeakValueDictionary[int, Buffer] = weakref.WeakValueDictionary()


class Kind(IntEnum):
    """hr_node_kind."""

    EMPTY = 0
    KERNEL = 1
    COPY = 2
    FILL = 3
    HOST = 4
    RECORD = 5
    WAIT = 6
    CHILD = 7
    ALLOCATE = 8
    FREE = 9
    IF = 10
    IF_ELSE = 11
    WHILE = 12
    SWITCH = 13
    OTHER = 14


class Facts(NamedTuple):
    """hr_node_info."""

    kind: int
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    cluster: tuple[int, int, int]
    shmem_size: int
    is_cooperative: int
    kernel: Kernel | None
    target: int
    source: int
    target_buffer: Buffer | None
    source_buffer: Buffer | None
    width: int
    rows: int
    slices: int
    pitch: int
    pattern: int
    pattern_size: int
    callback: Any
    event: Event | None
    condition: int


class GraphCondition:
    """A value that a kernel sets with cudaGraphSetConditional, and a conditional node reads.

    Pass it to the kernel for a cudaGraphConditionalHandle.
    """

    def __init__(self, *args: object) -> None:
        raise TypeError("create_condition() makes a GraphCondition")

    _graph: _native.Definition
    _address: int

    @classmethod
    def _at(cls, graph: _native.Definition, address: int) -> GraphCondition:
        self = object.__new__(cls)
        self._graph, self._address = graph, address
        return self

    @property
    def handle(self) -> int:
        """The `cudaGraphConditionalHandle`, as an integer."""
        return _native.condition_handle(self._address)

    def __index__(self) -> int:
        return self.handle

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GraphCondition) and other._address == self._address

    def __hash__(self) -> int:
        return self._address

    def __repr__(self) -> str:
        return f"<GraphCondition {self.handle:#x}>"


def count_of(value: int, name: str) -> int:
    count = operator.index(value)
    if count < 0:
        raise ValueError(f"{name} must not be negative, and is {count}")
    if count > sys.maxsize:
        raise OverflowError(f"{name} is too large: {count}")
    return count


def launch(config: LaunchConfig, kernel: Kernel, args: Iterable[object]) -> Work:
    return Kind.KERNEL, tuple(args), (config, kernel)


def conditional(kind: Kind, condition: GraphCondition, count: int = 0) -> Work:
    if not isinstance(condition, GraphCondition):
        raise TypeError(f"a GraphCondition is needed, not {type(condition).__name__}")
    return kind, (), (condition._address, count_of(count, "count"))


def allocation_at(address: int) -> Buffer:
    buffer = allocations.get(address)
    if buffer is None or buffer.is_closed:
        raise ValueError(f"no graph that is alive allocates memory at {address:#x}")
    return buffer


def wrap(address: int, size: int, owner: object) -> Buffer:
    plain = Buffer.from_handle(address, size, owner=owner)
    if plain.is_device_accessible and address not in allocations:
        return plain
    for start, buffer in chain([(address, allocations.get(address))], allocations.items()):
        if buffer is not None and not buffer.is_closed and start <= address < start + buffer.size:
            return buffer[address - start :]
    return plain


def is_raw(memory: object) -> bool:
    return isinstance(memory, Buffer | int)


def region(memory: object, size: int | None, owner: object, name: str) -> Buffer:
    """A Buffer of at least `size` bytes, from one or from an address."""
    if isinstance(memory, int):
        if size is None:
            raise TypeError(f"{name} is an address, so a size is needed")
        memory, owner = wrap(memory, size, owner), None
    if not isinstance(memory, Buffer):
        raise TypeError(
            f"{name} must be a Buffer or an address, not {type(memory).__name__}; "
            "arrays go only with arrays, and with no size"
        )
    if owner is not None:
        raise ValueError(f"{name}_owner is for an address; a Buffer is kept alive anyway")
    if size is not None and size > memory.size:
        raise ValueError(f"{size} bytes do not fit {name}, a buffer of {memory.size}")
    return memory


def as_bytes(buffer: Buffer, size: int | None = None) -> StridedMemoryView:
    return StridedMemoryView.from_buffer(
        buffer, (buffer.size if size is None else size,), dtype="uint8"
    )


def memcpy(
    dst: object, src: object, size: int | None, dst_owner: object = None, src_owner: object = None
) -> Work:
    if size is None and not is_raw(dst) and not is_raw(src):
        return Kind.COPY, (dst, src), None
    size = None if size is None else count_of(size, "size")
    target, source = region(dst, size, dst_owner, "dst"), region(src, size, src_owner, "src")
    return Kind.COPY, (as_bytes(target, size), as_bytes(source, size)), None


def pattern_of(value: Any) -> bytes:
    if isinstance(value, int) and not 0 <= value < 256:
        raise OverflowError(
            f"an integer fills with one byte, 0 to 255, not {value}; pass 2 or 4 bytes for more"
        )
    pattern = bytes([value] if isinstance(value, int) else memoryview(value))
    if len(pattern) not in (1, 2, 4):
        raise ValueError(f"a fill's pattern has 1, 2 or 4 bytes, not {len(pattern)}")
    return pattern


def memset(
    dst: object, value: object, width: int, height: int, pitch: int, dst_owner: object = None
) -> Work:
    pattern = pattern_of(value)
    width, height = count_of(width, "width"), count_of(height, "height")
    row = width * len(pattern)
    pitch = count_of(pitch, "pitch") if height > 1 else row
    if pitch < row or pitch % len(pattern):
        raise ValueError(
            f"a pitch of {pitch} bytes must hold a row of {row}, and be whole elements"
        )
    target = StridedMemoryView.from_buffer(
        region(dst, pitch * (height - 1) + row if height else 0, dst_owner, "dst"),
        (height, width),
        (pitch // len(pattern), 1),
        dtype=f"uint{8 * len(pattern)}",
    )
    return Kind.FILL, (target,), int.from_bytes(pattern, sys.byteorder)
