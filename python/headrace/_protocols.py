"""The slow paths of taking arguments: what the extension asks once per type, or rarely."""

from __future__ import annotations

import contextlib
import math
import operator
import os
import struct
import sys
from typing import Any

from . import _core, _dtypes

# From hrpy_sort and its flags.
_ARRAY, _SCALAR, _POINTER, _RECORD, _NUMBER, _BUFFER, _STAND_IN, _PEERS = range(8)
_MAY_HAVE_INTERFACE, _HAS_DLPACK, _IS_LAZY, _IS_IMMUTABLE, _IS_CUPY = 1, 2, 4, 8, 16
_IS_MASKED, _IS_NUMBA, _IS_OF_CALLBACK = 32, 64, 128
_NO_DTYPE = (0, 0, 0)
_ARRAY_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array_interface__")
_C_LETTERS = {"bhilq": _dtypes.INT, "BHILQ": _dtypes.UINT, "fd": _dtypes.FLOAT, "?": _dtypes.BOOL}
_FILE_NAMES: dict[str, bytes] = {}


def c_dtype(kind: Any) -> tuple[int, int, int]:
    letter = getattr(kind, "_type_", None)
    is_swapped = getattr(kind, "__ctype_le__", kind) is not kind and kind.__name__.endswith("_be")
    for letters, code in _C_LETTERS.items():
        if isinstance(letter, str) and letter.replace("c", "b") in letters and not is_swapped:
            return code, 8 * sys.modules["ctypes"].sizeof(kind), 1
    return _NO_DTYPE


def _value_sort(kind: type) -> tuple[int, tuple[int, int, int]] | None:
    numpy, ctypes = sys.modules.get("numpy"), sys.modules.get("ctypes")
    if issubclass(kind, _core.Buffer):
        return _BUFFER, _NO_DTYPE
    if hasattr(kind, "_as_argument"):
        return _STAND_IN, _NO_DTYPE
    if kind.__module__.startswith(("cuda.core", "cuda.bindings")):
        from ._peers import takes

        if takes(kind):
            return _PEERS, _NO_DTYPE
    if issubclass(kind, bytes) or (numpy and issubclass(kind, numpy.void)):
        return _RECORD, _NO_DTYPE
    if numpy and issubclass(kind, numpy.generic):
        dtype = _core.dtype_from_name(numpy.dtype(kind).name)
        return (_SCALAR, dtype) if dtype and dtype[1] >= 8 else (_NUMBER, _NO_DTYPE)
    if ctypes and issubclass(kind, (ctypes.Structure, ctypes.Union)):
        return _RECORD, _NO_DTYPE
    if ctypes and issubclass(kind, (ctypes._Pointer, ctypes.c_void_p, ctypes.c_char_p)):
        return _POINTER, c_dtype(getattr(kind, "_type_", None))
    if ctypes and issubclass(kind, ctypes._SimpleCData):
        dtype = c_dtype(kind)
        return (_SCALAR if dtype != _NO_DTYPE else _NUMBER), dtype
    is_number = any(hasattr(kind, name) for name in ("__index__", "__float__", "__complex__"))
    if is_number and not any(hasattr(kind, name) for name in _ARRAY_PROTOCOLS):
        return _NUMBER, _NO_DTYPE
    return None


def classify(kind: type) -> tuple[int, int, tuple[int, int, int], object, tuple[int, int, int]]:
    """A type's sort, its flags, its dtype, its DLPack exchange API and where its marks are."""
    sort, dtype = _value_sort(kind) or (_ARRAY, _NO_DTYPE)
    flags, marks = 0, (0, 0, 0)
    is_open = kind.__dictoffset__ or hasattr(kind, "__getattr__")
    if is_open or hasattr(kind, "__cuda_array_interface__"):
        flags |= _MAY_HAVE_INTERFACE
    if hasattr(kind, "__dlpack__"):
        flags |= _HAS_DLPACK
    if hasattr(kind, "is_neg") and hasattr(kind, "is_conj"):
        from ._torch import find_marks

        flags |= _IS_LAZY
        marks = find_marks(kind)
    if kind is getattr(sys.modules.get("cupy"), "ndarray", None):
        flags |= _IS_CUPY
    if issubclass(kind, getattr(sys.modules.get("jax.core"), "Tracer", ())):
        raise TypeError(
            "an array inside jax.jit, or any other transform, is a tracer with no memory; "
            "call headrace.jax.op(kernel) in the kernel's place"
        )
    if kind.__module__ == "jax.experimental.buffer_callback":
        flags |= _IS_OF_CALLBACK
    elif kind.__module__.partition(".")[0] in ("jax", "jaxlib"):
        flags |= _IS_IMMUTABLE
    if issubclass(kind, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())):
        flags |= _IS_MASKED
    if kind.__module__.partition(".")[0] in ("numba", "numba_cuda"):
        flags |= _IS_NUMBA
    return sort, flags, dtype, getattr(kind, "__dlpack_c_exchange_api__", None), marks


def cupy_stream_getter() -> object:
    return sys.modules["cupy"].cuda.get_current_stream


def cupy_stream(index: int) -> int:
    return int(sys.modules["cupy"].cuda.get_current_stream(index).ptr)


def stream_keeper(handle: int) -> object:
    """What keeps a consumer's stream alive, or None if that is not known. PyTorch's never end."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    if torch and torch.cuda.is_initialized():
        stream = torch.cuda.current_stream()
        if stream.cuda_stream == handle and stream.stream_id % 2:
            return stream
    if cupy and (stream := cupy.cuda.get_current_stream()).ptr == handle:
        return None if isinstance(stream, cupy.cuda.ExternalStream) else stream
    return None


def plain_number(value: Any) -> int | float | complex:
    if type(value).__module__ == "ctypes":
        value = value.value
    if hasattr(value, "__index__"):
        return int(operator.index(value))
    if (
        isinstance(value, (str, bytes))
        or getattr(getattr(value, "dtype", None), "kind", "f") in "mMSU"
    ):
        raise TypeError(f"a {type(value).__name__} is no number")
    imaginary = getattr(value, "imag", 0)
    is_complex = isinstance(value, complex) or imaginary or not hasattr(value, "__float__")
    return complex(value) if is_complex else float(value)


def wide_integer(value: int) -> tuple[int, int, bytes]:
    """The dtype code, bits and bytes of an integer that does not fit an int64."""
    if not -(2**127) <= value < 2**128:
        return _dtypes.FLOAT, 64, struct.pack("d", float(value))
    code = _dtypes.INT if value < 0 else _dtypes.UINT
    return code, 128, value.to_bytes(16, "little", signed=value < 0)


def ask_for_capsule(array: Any, stream: int | None) -> object:
    """It asks for no copy, as a kernel's writes to one would be lost."""
    for keywords in {"max_version": (1, 2), "copy": False}, {"max_version": (1, 2)}:
        try:
            return array.__dlpack__(stream=stream, **keywords)
        except TypeError as error:
            # A producer from before DLPack 1.0 does not know the keywords.
            if "max_version" not in str(error) and "keyword" not in str(error):
                raise
    return array.__dlpack__() if stream is None else array.__dlpack__(stream=stream)


def read_layout(layout: Any, item_size: int) -> tuple[tuple[int, ...], tuple[int, ...], int]:
    """Its shape, its strides in elements, and the bytes by which it starts later."""
    if not hasattr(layout, "shape"):
        raise TypeError("a layout has a shape and strides; give a dtype by name, as dtype=")
    shape = tuple(layout.shape)
    if getattr(layout, "itemsize", item_size) != item_size:
        raise ValueError(f"the layout's itemsize is {layout.itemsize}, and the dtype's {item_size}")
    strides = getattr(layout, "strides", None) or [
        math.prod(shape[i + 1 :]) for i in range(len(shape))
    ]
    if len(strides) != len(shape):
        raise ValueError(f"the layout has {len(shape)} sizes and {len(strides)} strides")
    return shape, tuple(strides), getattr(layout, "slice_offset", 0) * item_size


def as_view(array: object) -> _core.StridedMemoryView:
    return array if isinstance(array, _core.StridedMemoryView) else _core.view(array)


def copy_for_export(array: Any, is_for_host: bool) -> _core.StridedMemoryView:
    from ._memory import PinnedMemoryResource

    source = as_view(array)
    kind, index = source.__dlpack_device__()
    resource = (
        PinnedMemoryResource()
        if is_for_host or kind != 2
        else _core.Device(f"cuda:{index}").memory_resource
    )
    copy = _core.empty(source.shape, source.dtype, resource=resource)
    copy.copy_from(source)
    return copy


def with_context(error: Exception, context: str) -> Exception:
    """An exception of the same type, if it can be made, that says where `error` came from."""
    # PyTorch appends its C++ stack, which stays in the cause.
    message = f"{context}: {error}".partition("\nException raised from")[0]
    result: Exception = BufferError(message)
    with contextlib.suppress(Exception):
        result = type(error)(message)
    result.__cause__ = error
    return result


def lasting_file_name(name: str) -> bytes | None:
    """A caller's file, as bytes that are never freed; None for one of this package."""
    if name.startswith(os.path.dirname(__file__) + os.sep):
        return None
    return _FILE_NAMES.setdefault(name, name.encode(errors="replace"))


class CallingThread:
    """The producer of pageable host memory. To make it wait is to block."""

    def wait(self, event_or_stream: Any) -> None:
        if not isinstance(event_or_stream, (_core.Event, _core.Stream)):
            event_or_stream = _core.Stream.from_handle(event_or_stream.__cuda_stream__()[1])
        event_or_stream.sync()

    def __repr__(self) -> str:
        return "<the calling thread, as a producer>"
