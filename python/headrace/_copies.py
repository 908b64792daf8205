"""Options of copies, and calls on several buffers at once."""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ._core import Buffer, Device, Stream
from ._managed import Host, _location
from ._options import read
from ._peers import own
from .typing import _Choice


class MemcpySrcAccessOrder(_Choice):
    """When a copy may read its source."""

    STREAM = "stream"
    DURING_API_CALL = "during_api_call"
    ANY = "any"


class MemcpyOverlapMode(_Choice):
    """Whether a copy should leave the SMs to kernels."""

    DEFAULT = "default"
    PREFER_OVERLAP_WITH_COMPUTE = "prefer_overlap_with_compute"


@dataclass(frozen=True)
class CopyOptions:
    """With "during_api_call" the call waits for the copy. The rest are hints, which go unused."""

    src_access_order: MemcpySrcAccessOrder | str = "stream"
    src_location_hint: Device | Host | None = None
    dst_location_hint: Device | Host | None = None
    overlap_mode: MemcpyOverlapMode | str = "default"

    def __post_init__(self) -> None:
        object.__setattr__(self, "src_access_order", MemcpySrcAccessOrder(self.src_access_order))
        object.__setattr__(self, "overlap_mode", MemcpyOverlapMode(self.overlap_mode))
        for place in self.src_location_hint, self.dst_location_hint:
            if place is not None:
                _location(place)


def heed(options: object, stream: Stream | None, copied: Buffer | None) -> None:
    """Checks the options; and given a buffer that the copy has used, does what they promise."""
    if read(CopyOptions, options).src_access_order == "during_api_call" and copied is not None:
        stream.sync() if isinstance(stream, Stream) else copied._sync()


def _buffers(given: Sequence[Buffer], *, are_managed: bool = False) -> list[Buffer]:
    if not isinstance(given, Sequence):
        raise TypeError(f"a list of buffers is needed, not {type(given).__name__}")
    buffers = [own(each) for each in given]
    if not all(isinstance(each, Buffer) for each in buffers):
        raise TypeError("each item of a batch must be a Buffer")
    if not buffers or any(
        each.is_closed or (are_managed and not each.is_managed) for each in buffers
    ):
        raise ValueError(
            f"a batch needs one or more open buffers{' of managed memory' * are_managed}"
        )
    return buffers


def _one_for_each(given: Any, count: int, name: str) -> Sequence[Any]:
    items = given if isinstance(given, Sequence) else [given] * count
    if len(items) != count:
        raise ValueError(f"there are {count} buffers, and {len(items)} {name}")
    return items


def copy_batch(
    stream: Stream,
    srcs: Sequence[Buffer],
    dsts: Sequence[Buffer],
    *,
    options: CopyOptions | Sequence[CopyOptions] | None = None,
) -> None:
    """Copy each source to its target, in order. If any pair is refused, none is copied."""
    sources, targets = _buffers(srcs), _buffers(dsts)
    choices = [read(CopyOptions, each) for each in _one_for_each(options, len(sources), "options")]
    if [each.size for each in sources] != [each.size for each in targets]:
        raise ValueError("srcs and dsts must be as many, and have the same sizes pair by pair")
    with stream.batch() if isinstance(stream, Stream) else contextlib.nullcontext():
        for source, target in zip(sources, targets, strict=True):
            target.copy_from(source, stream=stream)
    for target, choice in zip(targets, choices, strict=True):
        heed(choice, None, target)


def _move(stream: Stream, buffers: Sequence[Buffer], locations: Any, discards: bool) -> None:
    managed = _buffers(buffers, are_managed=True)
    places = [_location(each) for each in _one_for_each(locations, len(managed), "locations")]
    if discards:
        discard_batch(stream, managed)
    for buffer, place in zip(managed, places, strict=True):
        buffer._prefetch(place, stream)


def discard_batch(stream: Stream, buffers: Sequence[Buffer]) -> None:
    """Say that the contents of some managed buffers are no longer needed."""
    for buffer in _buffers(buffers, are_managed=True):
        buffer._prefetch((0, 0), stream)


def prefetch_batch(
    stream: Stream, buffers: Sequence[Buffer], locations: Device | Host | Sequence[Device | Host]
) -> None:
    """Move managed buffers to one place, or each to its own."""
    _move(stream, buffers, locations, False)


def discard_prefetch_batch(
    stream: Stream, buffers: Sequence[Buffer], locations: Device | Host | Sequence[Device | Host]
) -> None:
    """Move managed buffers without their contents."""
    _move(stream, buffers, locations, True)
