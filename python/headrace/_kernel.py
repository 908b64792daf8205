"""What a kernel needs of a device, and how well it fills one."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from . import _dtypes
from ._core import Device, Kernel, LaunchConfig, Stream


class Parameter(NamedTuple):
    """One of a kernel's parameters, as it is declared."""

    name: str | None
    """None if it has none, or the code does not tell it."""
    type: str
    """Such as "const float*"."""
    dtype: Any
    """NumPy's dtype of the value or the elements, or without NumPy its name. None for a struct,
    for void and for a template's own type."""
    access: Literal["read", "write"] | None
    """What the kernel may do to the array. None for a value."""
    is_written: bool
    """Whether a launch counts as writing the array. It differs from `access` where the code proves
    that the kernel never writes it, or that it casts a const away and does."""


def describe_parameter(
    name: str | None, type: str, dtype: Any, access: int, is_written: int
) -> Parameter:
    with contextlib.suppress(ImportError, TypeError):
        dtype = dtype and _dtypes.to_numpy(dtype, 1, None)
    return Parameter(name, type, dtype, (None, "read", "write")[access], bool(is_written))


def find_by_handle(code: Any, handle: int) -> Kernel | None:
    """The kernel of our own code that has a handle, with all that is known of it."""
    for name in code.symbol_mapping if type(code).__module__ == "headrace._code" else ():
        with contextlib.suppress(LookupError, ValueError):
            kernel: Kernel = code.get_kernel(name)
            if kernel.handle == handle:
                return kernel
    return None


class ParamInfo(NamedTuple):
    offset: int
    size: int


class MaxPotentialBlockSizeOccupancyResult(NamedTuple):
    min_grid_size: int
    max_block_size: int


class _Attribute:
    def __init__(self, kind: type[int] = int) -> None:
        self._kind = kind

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, of: KernelAttributes | None, owner: type) -> int:
        if of is None:
            return self  # type: ignore[return-value]
        return self._kind(of._kernel._read_attribute(self._name, of._device))


class KernelAttributes:
    """The driver's CU_FUNC_ATTRIBUTE_* values. `attributes[device]` gives another device's."""

    def __init__(self, kernel: Kernel, device: Device | int | None = None) -> None:
        self._kernel = kernel
        self._device = device

    def __getitem__(self, device: Device | int) -> KernelAttributes:
        return KernelAttributes(self._kernel, device)

    max_threads_per_block = _Attribute()
    shared_size_bytes = _Attribute()
    const_size_bytes = _Attribute()
    local_size_bytes = _Attribute()
    num_regs = _Attribute()
    ptx_version = _Attribute()
    binary_version = _Attribute()
    max_dynamic_shared_size_bytes = _Attribute()
    preferred_shared_memory_carveout = _Attribute()
    required_cluster_width = _Attribute()
    required_cluster_height = _Attribute()
    required_cluster_depth = _Attribute()
    cluster_scheduling_policy_preference = _Attribute()
    cache_mode_ca = _Attribute(bool)
    cluster_size_must_be_set = _Attribute(bool)
    non_portable_cluster_size_allowed = _Attribute(bool)


class KernelOccupancy:
    """How many blocks fit the device that the kernel was compiled for, or a given stream's."""

    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def max_active_blocks_per_multiprocessor(
        self, block_size: int, dynamic_shared_memory_size: int
    ) -> int:
        return self._kernel._max_active_blocks(block_size, dynamic_shared_memory_size)

    def max_potential_block_size(
        self, dynamic_shared_memory_needed: int | Callable[[int], int], block_size_limit: int
    ) -> MaxPotentialBlockSizeOccupancyResult:
        """The block size that fills the device best, up to the limit unless that is 0.

        The shared memory is a number of bytes, or a function that gives it for a block's size.
        """
        needed: Any = dynamic_shared_memory_needed
        if hasattr(needed, "getPtr"):  # a CUoccupancyB2DSize
            sizes = self._kernel._best_block_size_by(needed.getPtr(), block_size_limit)
        elif callable(needed):
            # An exception could not pass through C, so the function is asked first.
            most = self._kernel.attributes.max_threads_per_block
            table = {
                size: int(needed(size))
                for size in {*range(32, most, 32), most, block_size_limit or most}
            }
            lookup = ctypes.CFUNCTYPE(ctypes.c_size_t, ctypes.c_int)(table.__getitem__)
            sizes = self._kernel._best_block_size_by(
                ctypes.cast(lookup, ctypes.c_void_p).value or 0, block_size_limit
            )
        else:
            sizes = self._kernel._best_block_size(needed, block_size_limit)
        return MaxPotentialBlockSizeOccupancyResult(*sizes)

    def available_dynamic_shared_memory_per_block(
        self, num_blocks_per_multiprocessor: int, block_size: int
    ) -> int:
        return self._kernel._available_shmem(num_blocks_per_multiprocessor, block_size)

    def max_potential_cluster_size(
        self, config: LaunchConfig, *, stream: Stream | None = None
    ) -> int:
        return self._kernel._ask_of_clusters(config, stream and stream.device, False)

    def max_active_clusters(self, config: LaunchConfig, *, stream: Stream | None = None) -> int:
        return self._kernel._ask_of_clusters(config, stream and stream.device, True)
