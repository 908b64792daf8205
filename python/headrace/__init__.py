"""Compile CUDA kernels, and launch them on any library's arrays: checked, ordered and fast."""

import gc as _gc
import sys as _sys

from . import _calls, _core, _exit
from ._code import ObjectCode, compile
from ._core import (
    LEGACY_DEFAULT_STREAM,
    PER_THREAD_DEFAULT_STREAM,
    Buffer,
    CompileError,
    Device,
    DeviceError,
    Event,
    Kernel,
    LaunchConfig,
    RaceError,
    Stream,
    StridedMemoryView,
    __version__,
    allow_races,
    empty,
    host_launch,
    launch,
    register,
    set_checking,
    to_device,
    view,
    zeros,
)

# `typing` and `dataclasses` take longer to import than all the rest, so what needs them loads on
# first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from . import graph, system, texture, typing, utils
    from ._contexts import (
        Context,
        ContextOptions,
        DeviceResources,
        SMResource,
        SMResourceOptions,
        WorkqueueResource,
        WorkqueueResourceOptions,
    )
    from ._host_copy import HOST_COPY_FN, pack_host_copy_args
    from ._include import get_include
    from ._managed import Host, ManagedBuffer, ManagedMemoryResource
    from ._memory import (
        DeviceMemoryResource,
        LegacyPinnedMemoryResource,
        MemoryResource,
        PinnedMemoryResource,
    )
    from ._options import (
        DeviceMemoryResourceOptions,
        EventOptions,
        ManagedMemoryResourceOptions,
        PinnedMemoryResourceOptions,
        StreamOptions,
    )
    from ._program import Linker, LinkerOptions, Program, ProgramOptions
    from ._tensor_map import TensorMapDescriptor, TensorMapDescriptorOptions
    from ._timing import Timing, benchmark
    from ._tuning import TunedKernel, autotune
    from ._virtual import VirtualMemoryBuffer, VirtualMemoryResource, VirtualMemoryResourceOptions
    from .graph._memory import GraphMemoryResource
del TYPE_CHECKING

# cuda.core's names for what is raised.
CUDAError, NVRTCError = DeviceError, CompileError
CUDAOutOfMemoryError, CUDAWarning = MemoryError, RuntimeWarning

_LAZY = {
    "_contexts": (
        "Context",
        "ContextOptions",
        "DeviceResources",
        "SMResource",
        "SMResourceOptions",
        "WorkqueueResource",
        "WorkqueueResourceOptions",
    ),
    "_host_copy": ("HOST_COPY_FN", "pack_host_copy_args"),
    "_virtual": ("VirtualMemoryBuffer", "VirtualMemoryResource", "VirtualMemoryResourceOptions"),
    "_include": ("get_include",),
    "_managed": ("Host", "ManagedBuffer", "ManagedMemoryResource"),
    "_memory": (
        "DeviceMemoryResource",
        "LegacyPinnedMemoryResource",
        "MemoryResource",
        "PinnedMemoryResource",
    ),
    "_options": (
        "DeviceMemoryResourceOptions",
        "EventOptions",
        "ManagedMemoryResourceOptions",
        "PinnedMemoryResourceOptions",
        "StreamOptions",
    ),
    "_program": ("Linker", "LinkerOptions", "Program", "ProgramOptions"),
    "_tensor_map": ("TensorMapDescriptor", "TensorMapDescriptorOptions"),
    "_timing": ("Timing", "benchmark"),
    "_tuning": ("TunedKernel", "autotune"),
    "graph": ("graph",),
    "graph._memory": ("GraphMemoryResource",),
    "system": ("system",),
    "texture": ("texture",),
    "typing": ("typing",),
    "utils": ("utils",),
}

__all__ = [
    "HOST_COPY_FN",
    "LEGACY_DEFAULT_STREAM",
    "PER_THREAD_DEFAULT_STREAM",
    "Buffer",
    "CUDAError",
    "CUDAOutOfMemoryError",
    "CUDAWarning",
    "CompileError",
    "Context",
    "ContextOptions",
    "Device",
    "DeviceError",
    "DeviceMemoryResource",
    "DeviceMemoryResourceOptions",
    "DeviceResources",
    "Event",
    "EventOptions",
    "GraphMemoryResource",
    "Host",
    "Kernel",
    "LaunchConfig",
    "LegacyPinnedMemoryResource",
    "Linker",
    "LinkerOptions",
    "ManagedBuffer",
    "ManagedMemoryResource",
    "ManagedMemoryResourceOptions",
    "MemoryResource",
    "NVRTCError",
    "ObjectCode",
    "PinnedMemoryResource",
    "PinnedMemoryResourceOptions",
    "Program",
    "ProgramOptions",
    "RaceError",
    "SMResource",
    "SMResourceOptions",
    "Stream",
    "StreamOptions",
    "StridedMemoryView",
    "TensorMapDescriptor",
    "TensorMapDescriptorOptions",
    "Timing",
    "TunedKernel",
    "VirtualMemoryBuffer",
    "VirtualMemoryResource",
    "VirtualMemoryResourceOptions",
    "WorkqueueResource",
    "WorkqueueResourceOptions",
    "__version__",
    "allow_races",
    "autotune",
    "benchmark",
    "compile",
    "empty",
    "get_include",
    "graph",
    "host_launch",
    "launch",
    "pack_host_copy_args",
    "register",
    "set_checking",
    "system",
    "texture",
    "to_device",
    "typing",
    "utils",
    "view",
    "zeros",
]


def __getattr__(name: str) -> object:
    for home, names in _LAZY.items():
        if name in names:
            __import__(f"{__name__}.{home}")
            module = _sys.modules[f"{__name__}.{home}"]
            value = globals()[name] = module if name == home else getattr(module, name)
            return value
    raise AttributeError(f"module 'headrace' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)


if not getattr(_sys, "_is_gil_enabled", lambda: True)():
    raise ImportError("headrace needs the GIL; unset PYTHON_GIL, and leave out -X gil=0")

# NVRTC, its headers and zig may be in wheels. Nothing is read there until a compile.
for _folder in _sys.path:
    if isinstance(_folder, str) and _folder.startswith("/"):
        _core.add_search_path(_folder)
_exit.install()
_core.show_call(Kernel, _calls.traced_call)
_gc.callbacks.append(_core.on_collection)
