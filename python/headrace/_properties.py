"""What a device tells of itself."""

from typing import NamedTuple

from ._core import Device


class ComputeCapability(NamedTuple):
    major: int
    minor: int


class DeviceProperties:
    """The driver's CU_DEVICE_ATTRIBUTE_* values, as attributes in lower case."""

    __slots__ = ("_device",)

    def __init__(self, device: Device) -> None:
        self._device = device

    def __getattr__(self, name: str) -> int:
        try:
            return object.__getattribute__(self, "_device")._read_property(name)  # type: ignore[no-any-return]
        except LookupError as error:
            raise AttributeError(str(error)) from None

    def __dir__(self) -> list[str]:
        return self._device._list_properties()

    def __repr__(self) -> str:
        return f"<DeviceProperties of {self._device!r}>"


def _limit(number: int, doc: str) -> property:
    return property(
        lambda self: self._device._read_limit(number),
        lambda self, size: self._device._write_limit(number, size),
        doc=doc,
    )


class DeviceLimits:
    """The memory that kernels have for themselves, in bytes. Setting one waits for the device."""

    __slots__ = ("_device",)

    def __init__(self, device: Device) -> None:
        self._device = device

    stack_size = _limit(0, "Each thread's stack, for recursive calls.")
    printf_size = _limit(1, "The buffer that holds what one launch prints.")
    heap_size = _limit(2, "What malloc and new take their memory from.")

    def __repr__(self) -> str:
        sizes = f"stack_size={self.stack_size}, heap_size={self.heap_size}"
        return f"DeviceLimits({sizes}, printf_size={self.printf_size})"
