"""Textures, which a kernel samples, and surfaces, which it reads and writes by coordinates."""

from __future__ import annotations

import ctypes
import math
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _core
from ._core import Device
from ._options import read
from ._protocols import as_view
from .typing import AddressModeType, ArrayFormatType, FilterModeType, ReadModeType

__all__ = [
    "MipmappedArray",
    "MipmappedArrayOptions",
    "OpaqueArray",
    "OpaqueArrayOptions",
    "ResourceDescriptor",
    "SurfaceObject",
    "TextureObject",
    "TextureObjectOptions",
]

_Self = TypeVar("_Self", bound="_Handle")
_ADDRESS_MODES = ("clamp", "border", "wrap", "mirror")  # as in hr_address_mode


def _read_format(given: Any, channels: int) -> ArrayFormatType:
    if isinstance(channels, bool) or channels not in (1, 2, 4):
        raise ValueError(f"num_channels must be 1, 2 or 4, not {channels!r}")
    name = getattr(given, "__name__", str(given)).rpartition(".")[2]
    if name.upper() not in ArrayFormatType.__members__:
        raise ValueError(f"format must be one of {', '.join(ArrayFormatType)}, not {given!r}")
    return ArrayFormatType(name)


def _dtype(name: ArrayFormatType, channels: int) -> tuple[int, int, int]:
    code, bits, _ = _core.dtype_from_name(name.value) or (0, 0, 0)
    return code, bits, channels


def _element_bytes(name: ArrayFormatType, channels: int) -> int:
    return _dtype(name, channels)[1] // 8 * channels


def _read_shape(given: Any) -> tuple[int, ...]:
    shape = tuple(given)
    if not 1 <= len(shape) <= 3 or min(shape) < 1:
        raise ValueError(f"shape must have 1 to 3 sizes of 1 or more, the width first, not {shape}")
    return shape


@dataclass
class OpaqueArrayOptions:
    """The options of `Device.create_opaque_array`."""

    shape: tuple[int, ...]
    """The width, then any height and depth. That is the reverse of NumPy's order."""
    format: Any
    """An ArrayFormatType, or a dtype."""
    num_channels: int
    is_surface_load_store: bool = False
    """Whether surfaces can be made of it."""

    def __post_init__(self) -> None:
        self.shape, self.format = (
            _read_shape(self.shape),
            _read_format(self.format, self.num_channels),
        )


@dataclass
class MipmappedArrayOptions:
    """The options of `Device.create_mipmapped_array`. Each level is half as large on each axis."""

    shape: tuple[int, ...]
    format: Any
    num_channels: int
    num_levels: int
    is_surface_load_store: bool = False

    def __post_init__(self) -> None:
        self.shape, self.format = (
            _read_shape(self.shape),
            _read_format(self.format, self.num_channels),
        )
        if not 1 <= self.num_levels <= 64:
            raise ValueError(f"num_levels must be 1 to 64, not {self.num_levels}")


@dataclass
class TextureObjectOptions:
    """How a texture is sampled."""

    address_mode: AddressModeType | str | tuple[AddressModeType | str, ...] = AddressModeType.CLAMP
    """For all axes, or one for each. Wrapping and mirroring need normalized coordinates."""
    filter_mode: FilterModeType | str = FilterModeType.POINT
    read_mode: ReadModeType | str = ReadModeType.ELEMENT_TYPE
    normalized_coords: bool = False
    """Whether coordinates run from 0 to 1. Those of a mipmapped array always do."""
    srgb: bool = False
    disable_trilinear_optimization: bool = False
    seamless_cubemap: bool = False
    max_anisotropy: int = 0
    mipmap_filter_mode: FilterModeType | str = FilterModeType.POINT
    mipmap_level_bias: float = 0.0
    min_mipmap_level_clamp: float = 0.0
    max_mipmap_level_clamp: float = 0.0
    """The highest level that is sampled. Raise it to use any but the first."""
    border_color: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        self.filter_mode = FilterModeType(self.filter_mode)
        self.read_mode = ReadModeType(self.read_mode)
        self.mipmap_filter_mode = FilterModeType(self.mipmap_filter_mode)


class _Handle:
    _capsule: object
    _handle: int
    _device: Device

    def __init__(self, *args: object, **keywords: object) -> None:
        raise RuntimeError(f"a {type(self).__name__} comes from one of Device's create_ methods")

    @classmethod
    def _of(cls: type[_Self], device: Device, made: tuple[object, int], **fields: object) -> _Self:
        self = object.__new__(cls)
        vars(self).update(fields, _device=device, _capsule=made[0], _handle=made[1])
        return self

    def _open(self) -> object:
        capsule = self._capsule
        if capsule is None:
            raise ValueError(f"the {type(self).__name__} has been closed")
        return capsule

    @property
    def handle(self) -> int:
        """The driver's handle; 0 once it is closed."""
        return self._handle

    @property
    def device(self) -> Device:
        """The device that it was made on."""
        return self._device

    @property
    def is_closed(self) -> bool:
        """Whether `close` has been called."""
        return self._capsule is None

    def close(self) -> None:
        """Let go of it. It is destroyed once no texture and no queued work uses it."""
        self._capsule, self._handle = None, 0

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} handle={self._handle:#x}>"


class _Array(_Handle):
    shape: tuple[int, ...]
    format: ArrayFormatType
    num_channels: int
    is_surface_load_store: bool

    def __repr__(self) -> str:
        fields = f"shape={self.shape}, format={self.format}, num_channels={self.num_channels}"
        return f"{type(self).__name__}({fields})"


class OpaqueArray(_Array):
    """Memory in the device's own layout, which only copies, textures and surfaces reach."""

    @property
    def element_bytes(self) -> int:
        """The size of one element, with all its channels."""
        return _element_bytes(self.format, self.num_channels)

    @property
    def size_bytes(self) -> int:
        """The size of all its elements."""
        return math.prod(self.shape) * self.element_bytes

    def copy_from(self, src: object, *, stream: object = None) -> None:
        """Fill it from the start of any contiguous array of its format, or of bytes."""
        _core.copy_array(self._open(), _as_array(src), stream, False)

    def copy_to(self, dst: Any, *, stream: object = None) -> Any:
        """Copy it to the start of such an array, which it returns."""
        _core.copy_array(self._open(), _as_array(dst), stream, True)
        return dst


def _as_array(given: object) -> object:
    return _core.view(given) if isinstance(given, (_core.Buffer, bytes)) else given


class MipmappedArray(_Array):
    """Opaque arrays of halving sizes, which one texture samples."""

    num_levels: int

    def get_level(self, level: int) -> OpaqueArray:
        """One level, which keeps the whole alive."""
        if not 0 <= level < self.num_levels:
            raise ValueError(f"there is no level {level}; the array has {self.num_levels}")
        return OpaqueArray._of(
            self._device,
            _core.array_level(self._open(), level),
            shape=tuple(max(size >> level, 1) for size in self.shape),
            format=self.format,
            num_channels=self.num_channels,
            is_surface_load_store=self.is_surface_load_store,
        )


class ResourceDescriptor:
    """The memory behind a texture or a surface. Make one with a `from_` method."""

    kind: str
    source: Any
    format: ArrayFormatType | None = None
    num_channels: int | None = None
    size_bytes: int | None = None
    width: int | None = None
    height: int | None = None
    pitch_bytes: int | None = None

    def __init__(self) -> None:
        raise RuntimeError("a ResourceDescriptor comes from one of its from_ methods")

    @classmethod
    def _of(
        cls, kind: str, source: object, wanted: type = object, **fields: object
    ) -> ResourceDescriptor:
        if not isinstance(source, wanted):
            raise TypeError(f"a {wanted.__name__} is needed, not {type(source).__name__}")
        self = object.__new__(cls)
        vars(self).update(fields, kind=kind, source=source)
        return self

    @classmethod
    def from_opaque_array(cls, array: OpaqueArray) -> ResourceDescriptor:
        """For a texture or a surface."""
        return cls._of("array", array, OpaqueArray)

    @classmethod
    def from_mipmapped_array(cls, mipmapped_array: MipmappedArray) -> ResourceDescriptor:
        """For a texture."""
        return cls._of("mipmapped_array", mipmapped_array, MipmappedArray)

    @classmethod
    def from_linear(
        cls, buffer: object, *, format: object, num_channels: int, size_bytes: int | None = None
    ) -> ResourceDescriptor:
        """A Buffer or any contiguous array, as one line that `tex1Dfetch` reads."""
        name = _read_format(format, num_channels)
        element, whole = _element_bytes(name, num_channels), _size_of(buffer)
        size = whole if size_bytes is None else size_bytes
        if not 0 < size <= whole or size % element:
            raise ValueError(
                f"size_bytes is {size}, and must be a multiple of {element} from that to {whole}"
            )
        return cls._of("linear", buffer, format=name, num_channels=num_channels, size_bytes=size)

    @classmethod
    def from_pitch2d(
        cls,
        buffer: object,
        *,
        format: object,
        num_channels: int,
        width: int,
        height: int,
        pitch_bytes: int,
    ) -> ResourceDescriptor:
        """A Buffer or any contiguous array, as rows that are `pitch_bytes` apart."""
        name = _read_format(format, num_channels)
        row = width * _element_bytes(name, num_channels)
        if min(width, height) < 1 or pitch_bytes < row or pitch_bytes * height > _size_of(buffer):
            raise ValueError(
                f"{height} rows of {row} bytes with a pitch of {pitch_bytes} do not fit the buffer"
            )
        sizes = {"width": width, "height": height, "pitch_bytes": pitch_bytes}
        return cls._of("pitch2d", buffer, object, format=name, num_channels=num_channels, **sizes)

    def _describe(self) -> tuple[object, ...]:
        if self.format is None or self.num_channels is None:
            return self.source._open(), (0, 0, 0), 0, 0, 0
        width = self.width or (self.size_bytes or 0) // _element_bytes(
            self.format, self.num_channels
        )
        return (
            as_view(self.source),
            _dtype(self.format, self.num_channels),
            width,
            self.height or 0,
            self.pitch_bytes or 0,
        )

    def __repr__(self) -> str:
        return f"ResourceDescriptor(kind={self.kind!r}, source={self.source!r})"


def _size_of(buffer: object) -> int:
    return int(_core.view(buffer, -1).nbytes)


class _Sampler(_Handle):
    resource: ResourceDescriptor

    @property
    def _as_argument(self) -> tuple[object, None]:
        self._open()
        return ctypes.c_uint64(self._handle), None


class TextureObject(_Sampler):
    """The argument for a cudaTextureObject_t. Its `handle` will do too, also inside a struct."""

    options: TextureObjectOptions


class SurfaceObject(_Sampler):
    """The argument for a cudaSurfaceObject_t. Its `handle` will do too, also inside a struct."""


def _create_array(device: Device, given: Any, levels: int) -> tuple[object, int]:
    dtype, extents = _dtype(given.format, given.num_channels), (*given.shape, 0, 0)[:3]
    return _core.create_array(device, dtype, extents, levels, given.is_surface_load_store)


def create_opaque_array(device: Device, options: object) -> OpaqueArray:
    given = read(OpaqueArrayOptions, options)
    return OpaqueArray._of(device, _create_array(device, given, 0), **vars(given))


def create_mipmapped_array(device: Device, options: object) -> MipmappedArray:
    given = read(MipmappedArrayOptions, options)
    return MipmappedArray._of(device, _create_array(device, given, given.num_levels), **vars(given))


def _check_resource(resource: object) -> ResourceDescriptor:
    if isinstance(resource, ResourceDescriptor):
        return resource
    raise TypeError(f"resource must be a ResourceDescriptor, not {type(resource).__name__}")


def create_texture_object(
    device: Device, *, resource: object, options: object = None
) -> TextureObject:
    given = read(TextureObjectOptions, options)
    modes = (
        (given.address_mode,) if isinstance(given.address_mode, str) else tuple(given.address_mode)
    )
    border = tuple(given.border_color or (0, 0, 0, 0))
    if not 1 <= len(modes) <= 3 or len(border) != 4 or given.max_anisotropy < 0:
        raise ValueError(
            "address_mode has 1 to 3 entries, border_color 4, and max_anisotropy is 0 or more"
        )
    numbers = [
        _ADDRESS_MODES.index(AddressModeType(mode)) for mode in (*modes, modes[-1], modes[-1])
    ]
    made = _core.create_texture(
        device,
        _check_resource(resource)._describe(),
        tuple(numbers[:3]),
        given.filter_mode == "linear",
        given.mipmap_filter_mode == "linear",
        given.read_mode == "normalized_float",
        given.normalized_coords,
        given.srgb,
        given.disable_trilinear_optimization,
        given.seamless_cubemap,
        given.max_anisotropy,
        given.mipmap_level_bias,
        given.min_mipmap_level_clamp,
        given.max_mipmap_level_clamp,
        border,
    )
    return TextureObject._of(device, made, resource=resource, options=given)


def create_surface_object(device: Device, *, resource: object) -> SurfaceObject:
    array = _check_resource(resource).source
    if not isinstance(array, OpaqueArray) or array.device is not device:
        raise ValueError("a surface needs an OpaqueArray of its device, from from_opaque_array")
    return SurfaceObject._of(device, _core.create_surface(array._open()), resource=resource)


def __dir__() -> list[str]:
    return __all__
