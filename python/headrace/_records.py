"""The fields of NumPy's and ctypes' records, as hr_kernel_check_record takes them."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Iterator
from typing import Any

from . import _dtypes
from ._core import dtype_from_name
from ._protocols import c_dtype

# A name, an offset, a dtype and a count.
Field = tuple[str, int, tuple[int, int, int], int]
_BYTES = (_dtypes.OPAQUE, 8, 1)


def _members(kind: Any) -> list[tuple[str, int, Any]] | None:
    """Each member's name, offset and type; None for what is no struct. A bit field has no type."""
    if not isinstance(kind, type):
        return kind.names and [(name, *kind.fields[name][1::-1]) for name in kind.names]
    if not issubclass(kind, ctypes.Structure):
        return None
    return [
        (
            name,
            getattr(kind, name).offset,
            ctypes.c_char * ctypes.sizeof(member) if bits else member,
        )
        for base in reversed(kind.__mro__)
        for name, member, *bits in vars(base).get("_fields_", ())
    ]


def _size(kind: Any) -> int:
    return ctypes.sizeof(kind) if isinstance(kind, type) else int(kind.itemsize)


def _number(kind: Any, name: str) -> tuple[int, int, int] | None:
    if not isinstance(kind, type):
        is_swapped = not kind.isnative
        dtype = None if kind.kind in "SU" or is_swapped else dtype_from_name(kind.name)
    else:
        is_swapped = kind.__name__.endswith("_be") and ctypes.sizeof(kind) > 1
        dtype = None if kind is ctypes.c_char else c_dtype(kind)
        if issubclass(kind, (ctypes._Pointer, ctypes.c_void_p, ctypes.c_char_p)):
            dtype = (_dtypes.UINT, 64, 1)
    if is_swapped:
        raise TypeError(f"the record's field `{name}` is big-endian; use native byte order")
    return dtype if dtype and dtype[1] >= 8 else None


def _flatten(kind: Any, name: str, offset: int) -> Iterator[Field]:
    count = 1
    while isinstance(kind, type) and issubclass(kind, ctypes.Array):
        count, kind = count * kind._length_, kind._type_  # type: ignore[operator]
    while getattr(kind, "subdtype", None):
        count, kind = count * math.prod(kind.shape), kind.base
    members = _members(kind)
    if not members:
        dtype = _number(kind, name)
        yield name, offset, dtype or _BYTES, count if dtype else count * _size(kind)
    for i in range(count if members else 0):
        path = f"{name}[{i}]" if count > 1 else name
        for member, start, inner in members or ():
            yield from _flatten(
                inner, f"{path}.{member}".lstrip("."), offset + i * _size(kind) + start
            )


def fields_of(kind: Any) -> tuple[int, list[Field]] | None:
    """The size and the fields of a NumPy dtype or a ctypes type; None for bytes with no fields."""
    while isinstance(kind, type) and issubclass(kind, ctypes.Array):
        kind = kind._type_
    if not (isinstance(kind, type) or hasattr(kind, "names")) or not _members(kind):
        return None
    found = [field for field in _flatten(kind, "", 0) if field[3]]
    return _size(kind), sorted(found, key=lambda field: field[1])
