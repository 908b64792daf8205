"""Helpers for libraries that take any array, calls on several buffers, and program caches."""

import contextlib
import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from ._copies import (
    CopyOptions,
    MemcpyOverlapMode,
    MemcpySrcAccessOrder,
    copy_batch,
    discard_batch,
    discard_prefetch_batch,
    prefetch_batch,
)
from ._core import StridedMemoryView, view
from ._program_cache import (
    FileStreamProgramCache,
    InMemoryProgramCache,
    ProgramCacheResource,
    make_program_cache_key,
)

__all__ = [
    "CopyOptions",
    "FileStreamProgramCache",
    "InMemoryProgramCache",
    "MemcpyOverlapMode",
    "MemcpySrcAccessOrder",
    "ProgramCacheResource",
    "StridedMemoryView",
    "args_viewable_as_strided_memory",
    "copy_batch",
    "discard_batch",
    "discard_prefetch_batch",
    "make_program_cache_key",
    "prefetch_batch",
]

_Result = TypeVar("_Result")


class _Viewable:
    """An argument within a decorated function."""

    __slots__ = ("_scope", "obj")

    def __init__(self, obj: object, scope: list[StridedMemoryView | None]) -> None:
        self.obj = obj
        self._scope = scope

    def view(self, stream_ptr: Any = None) -> StridedMemoryView:
        """View the array on a stream or a handle, until the function returns."""
        if self._scope and self._scope[-1] is None:
            raise ValueError("the function that took this array has returned; use headrace.view()")
        made = view(self.obj, stream_ptr)
        self._scope.append(made)
        return made


def _give_back(scope: list[StridedMemoryView | None]) -> None:
    with contextlib.ExitStack() as views:
        for each in scope:
            if each is not None:
                views.push(each)
        scope[:] = [None]


def args_viewable_as_strided_memory(
    arg_indices: Iterable[int],
) -> Callable[[Callable[..., _Result]], Callable[..., _Result]]:
    """Give the positional arguments at these indices a `.view(stream)`.

    The stream waits for the array's producer, and when the function returns or raises, the producer
    waits for the stream.
    """
    indices = sorted(set(arg_indices))

    def decorate(function: Callable[..., _Result]) -> Callable[..., _Result]:
        @functools.wraps(function)
        def call(*args: object, **keywords: object) -> _Result:
            scope: list[StridedMemoryView | None] = []
            changed = list(args)
            for index in indices:
                if not -len(args) <= index < len(args):
                    raise TypeError(f"{function.__name__}() takes its argument {index} by position")
                changed[index] = _Viewable(args[index], scope)
            try:
                return function(*changed, **keywords)
            finally:
                _give_back(scope)

        return call

    return decorate


def __dir__() -> list[str]:
    return __all__
