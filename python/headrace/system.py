"""The machine's devices and its driver."""

from ._core import Device

__all__ = ["get_num_devices", "get_user_mode_driver_version"]


def get_num_devices() -> int:
    """How many GPUs there are; or 1, where the CPU device stands in."""
    return len(Device.get_all_devices())


def get_user_mode_driver_version() -> tuple[int, int]:
    """The version of CUDA that the driver serves, such as (13, 0); zeros for the CPU device."""
    version = Device(0)._driver_version
    return version // 1000, version % 1000 // 10
