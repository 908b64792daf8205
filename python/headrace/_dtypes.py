"""Element types by name. NumPy is imported only where a NumPy object is asked for."""

from __future__ import annotations

import sys
from typing import Any

from ._core import dtype_from_name as from_name

# From hr_dtype_code.
INT = 0
UINT = 1
FLOAT = 2
OPAQUE = 3
BOOL = 6
_LARGEST_RECORD = 65535


def record(dtype: object) -> Any:
    import numpy

    return numpy.dtype(dtype)  # type: ignore[call-overload]


def describe(dtype: object) -> tuple[int, int, int, bool]:
    """An hr_dtype, and whether each element is padded to a byte, as NumPy's narrow ones are."""
    is_torch = type(dtype).__module__ == "torch"
    found = (
        from_name(str(dtype).removeprefix("torch.")) if is_torch or isinstance(dtype, str) else None
    )
    if found is None:
        if dtype is None:
            raise TypeError("a dtype is needed, not None")
        known = record(dtype)
        found = from_name(known.name)
        is_plain = known.kind in "VS" and not known.hasobject and known.subdtype is None
        if found is None and is_plain and 0 < known.itemsize <= _LARGEST_RECORD:
            found = OPAQUE, 8, known.itemsize
        if found is None or not known.isnative:
            raise TypeError(
                f"elements of type {known} cannot go to a device; use numbers or records of "
                "numbers, in native byte order"
            )
    return *found, found[1] * found[2] % 8 != 0


def as_bytes(interface: object, dtype: object) -> object:
    """An array interface whose typestr is only a size, if the array has a NumPy dtype to ask."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(dtype, numpy.dtype) and isinstance(interface, dict):
        return interface | {"typestr": f"|V{max(dtype.itemsize, 1)}"}
    return interface


def to_numpy(name: str, item_size: int, source: object) -> Any:
    import numpy

    if not item_size:
        raise TypeError(f"NumPy has no dtype for packed {name}; view it as uint8")
    if name.startswith("void"):
        own = getattr(source, "dtype", None)
        is_same = isinstance(own, numpy.dtype) and own.kind in "VS" and own.itemsize == item_size
        return own if is_same else numpy.dtype((numpy.void, item_size))
    if name in numpy.sctypeDict and from_name(name):
        return numpy.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError(f"NumPy has no {name}; pip install ml_dtypes") from None
    if not hasattr(ml_dtypes, name):
        raise TypeError(f"neither NumPy nor ml_dtypes has {name}; view it as another dtype")
    return numpy.dtype(getattr(ml_dtypes, name))


def empty_like(view: Any) -> Any:
    import numpy

    return numpy.empty(view.shape, view.dtype)


def as_array(view: Any, is_on_host: bool, keywords: dict[str, object] | None) -> Any:
    import numpy

    if not is_on_host:
        raise TypeError("NumPy cannot see device memory; copy it with .numpy()")
    array = numpy.asarray(memoryview(view.view(dtype=f"u{view.dtype.itemsize}"))).view(view.dtype)
    return array.copy() if keywords and keywords.get("copy") else array
