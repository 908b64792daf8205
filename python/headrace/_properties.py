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
