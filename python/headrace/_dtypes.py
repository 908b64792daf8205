"""Element types by name. NumPy is imported only where a NumPy object is asked for."""

from __future__ import annotations

import re
import sys
from typing import Any

# From hr_dtype_code.
INT, UINT, FLOAT, OPAQUE, BFLOAT, COMPLEX, BOOL = range(7)
_SIZED = {
    "int": INT,
    "uint": UINT,
    "float": FLOAT,
    "bfloat": BFLOAT,
    "complex": COMPLEX,
    "bcomplex": 18,
}
_WIDTHS = {
    INT: (1, 2, 4, 8, 16, 32, 64, 128),
    FLOAT: (16, 32, 64),
    BFLOAT: (16,),
    COMPLEX: (32, 64, 128),
    18: (32,),
}
_NARROW_FLOATS = (
    "float8_e3m4",
    "float8_e4m3",
    "float8_e4m3b11fnuz",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "float8_e8m0fnu",
    "float6_e2m3fn",
    "float6_e3m2fn",
    "float4_e2m1fn",
)
_LARGEST_RECORD = 65535


def from_name(name: str) -> tuple[int, int, int] | None:
    """The code, bits and lanes of a name of NumPy's, ml_dtypes' or PyTorch's."""
    if name == "bool":
        return BOOL, 8, 1
    base = name.removesuffix("_x2")
    if base in _NARROW_FLOATS:
        return BOOL + 1 + _NARROW_FLOATS.index(base), int(base[5]), 1 + (base != name)
    match = re.fullmatch(r"([a-z]+)(\d+)", name)
    code = _SIZED.get(match[1]) if match else None
    if not match or code is None or int(match[2]) not in _WIDTHS[INT if code == UINT else code]:
        return None
    return code, int(match[2]), 1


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
