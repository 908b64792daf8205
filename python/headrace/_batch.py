"""The `with` block of Stream.batch()."""

from __future__ import annotations

from contextvars import Token
from typing import Any

from ._core import Stream, enclosing


class Batch:
    __slots__ = ("_open", "_stream")

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._open: list[tuple[Stream, list[Stream], Token[list[Any]]]] = []

    def __enter__(self) -> Stream:
        own, cell = self._stream._begin_batch(), [self._stream]
        self._open.append((own, cell, enclosing.set(cell)))
        return self._stream

    def __exit__(self, *exception: object) -> None:
        own, cell, token = self._open.pop()
        cell.clear()
        try:
            enclosing.reset(token)
        finally:
            own._end_batch()
