"""Objects of cuda.core and cuda.bindings, as a kernel's arguments."""

import ctypes
import gc
import sys
from typing import Any

from . import _core


def _tensor_map(descriptor: Any) -> tuple[object, bytes | None]:
    # It has no public way to its bytes or its array, so they are taken as its own launch would.
    packer = sys.modules[type(descriptor).__module__.replace("_tensor_map", "_kernel_arg_handler")]
    packed = packer.ParamHolder([descriptor])
    native = ctypes.string_at(ctypes.c_void_p.from_address(packed.ptr).value or 0, 128)
    for held in gc.get_referents(descriptor):
        if type(held).__name__ == "StridedMemoryView" and held.exporting_obj is not None:
            view = _core.view(held.exporting_obj)
            if view.ptr == held.ptr:
                return view, _core.move_tensor_map(native, view)[0]
    return native, None


_CONVERTERS = {
    "TensorMapDescriptor": _tensor_map,
    "CUtensorMap": lambda native: (ctypes.string_at(native.getPtr(), 128), None),
    "TextureObject": lambda texture: (ctypes.c_uint64(texture.handle), None),
    "SurfaceObject": lambda surface: (ctypes.c_uint64(surface.handle), None),
}


def takes(kind: type) -> bool:
    return kind.__name__ in _CONVERTERS


def as_argument(peers: Any) -> tuple[object, bytes | None]:
    """What to pass in its place, and the tensor map of that, if it is one."""
    return _CONVERTERS[type(peers).__name__](peers)
