"""Tensor maps, by which a kernel for Hopper copies boxes of an array to and from shared memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from . import _core
from ._core import Device, StridedMemoryView
from ._options import read
from ._protocols import as_view


class TensorMapDataType(IntEnum):
    """The type of an element, by the driver's numbers."""

    UINT8 = 0
    UINT16 = 1
    UINT32 = 2
    INT32 = 3
    UINT64 = 4
    INT64 = 5
    FLOAT16 = 6
    FLOAT32 = 7
    FLOAT64 = 8
    BFLOAT16 = 9
    FLOAT32_FTZ = 10
    TFLOAT32 = 11
    TFLOAT32_FTZ = 12


class TensorMapInterleave(IntEnum):
    """How channels are interleaved in the array."""

    NONE = 0
    INTERLEAVE_16B = 1
    INTERLEAVE_32B = 2


class TensorMapSwizzle(IntEnum):
    """The width over which pieces of 16 bytes are permuted in shared memory."""

    NONE = 0
    SWIZZLE_32B = 1
    SWIZZLE_64B = 2
    SWIZZLE_128B = 3


class TensorMapL2Promotion(IntEnum):
    """How many bytes the L2 cache fetches at a time."""

    NONE = 0
    L2_64B = 1
    L2_128B = 2
    L2_256B = 3


class TensorMapOOBFill(IntEnum):
    """What lies outside the array: zero, or NaN."""

    NONE = 0
    NAN_REQUEST_ZERO_FMA = 1


@dataclass
class TensorMapDescriptorOptions:
    """The options of `as_tensor_map`. A width is a member of its enum, or a number of bytes."""

    box_dim: Sequence[int]
    """The elements that one copy takes on each axis, in the array's order."""
    element_strides: Sequence[int] | None = None
    """A copy takes every so-manyth element of each axis."""
    data_type: object = None
    """A dtype or a TensorMapDataType of the same size, in place of the array's own."""
    interleave: int = TensorMapInterleave.NONE
    swizzle: int = TensorMapSwizzle.NONE
    l2_promotion: int = TensorMapL2Promotion.NONE
    oob_fill: int = TensorMapOOBFill.NONE


def _bytes_of(width: int | None, kind: type[IntEnum], least: int) -> int:
    if isinstance(width, IntEnum) and type(width).__name__ != kind.__name__:
        raise TypeError(f"a {kind.__name__} or a number of bytes is needed, not {width!r}")
    if not width:
        return 0
    if isinstance(width, IntEnum):
        return least << width - 1
    if not 0 < width <= 256:
        raise ValueError(f"{width} bytes is no {kind.__name__}")
    return width


def _type_number(data_type: Any) -> int:
    if data_type is None:
        return 0
    if isinstance(data_type, IntEnum):
        return data_type + 1
    name = getattr(data_type, "__name__", str(data_type)).rpartition(".")[2].upper()
    if name not in TensorMapDataType.__members__:
        raise ValueError(f"a tensor map has no data type {data_type!r}; leave data_type out")
    return TensorMapDataType[name] + 1


def _for_each_axis(name: str, values: Sequence[int], count: int) -> tuple[int, ...]:
    if len(values) != count:
        raise ValueError(f"{name} must have {count} elements for this array, not {len(values)}")
    return tuple(values)


class TensorMapDescriptor:
    """The argument for a CUtensorMap parameter, from `view.as_tensor_map`.

    A launch keeps and orders the array behind it. `bytes()` of it is the CUtensorMap.
    """

    __slots__ = ("__weakref__", "_as_argument", "_device", "_shape")
    _as_argument: tuple[StridedMemoryView, bytes]
    _device: Device
    _shape: str

    def __init__(self) -> None:
        raise RuntimeError("a TensorMapDescriptor comes from view(array).as_tensor_map(box_dim)")

    @classmethod
    def _make(
        cls,
        view: StridedMemoryView,
        options: TensorMapDescriptorOptions,
        shape: str,
        *pixels: object,
    ) -> TensorMapDescriptor:
        rank = len(view.shape)
        steps = options.element_strides
        if rank > 5 or (steps is not None and 0 in steps):
            raise ValueError("a tensor map's rank must be 1 to 5, and its element strides 1 to 8")
        made, device = _core.make_tensor_map(
            view,
            _type_number(options.data_type),
            () if steps is None else _for_each_axis("element_strides", steps, rank),
            _bytes_of(options.interleave, TensorMapInterleave, 16),
            _bytes_of(options.swizzle, TensorMapSwizzle, 32),
            _bytes_of(options.l2_promotion, TensorMapL2Promotion, 64),
            TensorMapOOBFill(options.oob_fill or 0),
            () if pixels else _for_each_axis("box_dim", options.box_dim, rank),
            *pixels,
        )
        self = object.__new__(cls)
        self._as_argument, self._device, self._shape = (view, made), device, shape
        return self

    @classmethod
    def _from_tiled(
        cls,
        view: object,
        box_dim: Sequence[int] | None = None,
        *,
        options: object = None,
        **fields: Any,
    ) -> TensorMapDescriptor:
        given = read(TensorMapDescriptorOptions, {"box_dim": box_dim, **fields})
        if (box_dim is None) == (options is None) or (options and any(fields.values())):
            raise TypeError("give either box_dim and the other options by keyword, or options")
        given = read(TensorMapDescriptorOptions, options) if options else given
        return cls._make(as_view(view), given, f"tiled, box {tuple(given.box_dim)}")

    @classmethod
    def from_im2col(
        cls,
        view: object,
        pixel_box_lower_corner: Sequence[int],
        pixel_box_upper_corner: Sequence[int],
        channels_per_pixel: int,
        pixels_per_column: int,
        **options: Any,
    ) -> TensorMapDescriptor:
        """A map for convolutions, of an array whose first axis counts images and last channels.

        The corners have a number for each axis between. The options are those of `as_tensor_map`.
        """
        array = as_view(view)
        count = max(len(array.shape) - 2, 0)
        return cls._make(
            array,
            TensorMapDescriptorOptions((), **options),
            f"im2col, {pixels_per_column} pixels of {channels_per_pixel} channels",
            _for_each_axis("pixel_box_lower_corner", pixel_box_lower_corner, count),
            _for_each_axis("pixel_box_upper_corner", pixel_box_upper_corner, count),
            channels_per_pixel,
            pixels_per_column,
        )

    _from_im2col = from_im2col  # cuda.core's name

    @property
    def device(self) -> Device:
        """The device that it can be launched on."""
        return self._device

    def replace_address(self, tensor: object) -> None:
        """Move it to an array of the same dtype, shape and strides. Queued work is unchanged."""
        view = as_view(tensor)
        self._as_argument = view, _core.move_tensor_map(self._as_argument[1], view)[0]

    def __bytes__(self) -> bytes:
        return _core.native_tensor_map(self._as_argument[1])

    def __repr__(self) -> str:
        return f"<TensorMapDescriptor {self._shape}, of {self._as_argument[0]!r}>"


as_tensor_map = TensorMapDescriptor._from_tiled
