"""Objects of cuda.core and cuda.bindings, where ours are expected."""

import ctypes
import gc
import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._code import ObjectCode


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


def handle_of(peers: Any) -> int:
    return int(getattr(peers, "handle", peers))


def _object_code(code: Any) -> ObjectCode:
    names = {
        name: each.decode() if isinstance(each, bytes) else each
        for name, each in code.symbol_mapping.items()
    }
    return ObjectCode._load(str(code.code_type), code.code, code.name, names)


def _config(config: Any) -> _core.LaunchConfig:
    names = [name for name in dir(_core.LaunchConfig) if not name.startswith("_")]
    fields: dict[str, Any] = {name: getattr(config, name, None) for name in names}
    return _core.LaunchConfig(**fields)


def _buffer(buffer: Any) -> _core.Buffer:
    return _core.Buffer.from_handle(handle_of(buffer), buffer.size, owner=buffer)


_OURS: dict[str, Callable[[Any], object]] = {
    "Buffer": _buffer,
    "ObjectCode": _object_code,
    "LaunchConfig": _config,
    "Kernel": lambda kernel: _core.Kernel.from_handle(kernel.handle, kernel),
}
_ARGUMENTS: dict[str, Callable[[Any], tuple[object, bytes | None]]] = {
    "Buffer": lambda buffer: (_buffer(buffer), None),
    "CUdeviceptr": lambda address: (ctypes.c_void_p(int(address)), None),
    "CUgraphConditionalHandle": lambda handle: (ctypes.c_uint64(int(handle)), None),
    "CUtensorMap": lambda native: (ctypes.string_at(native.getPtr(), 128), None),
    "SurfaceObject": lambda surface: (ctypes.c_uint64(surface.handle), None),
    "TensorMapDescriptor": _tensor_map,
    "TextureObject": lambda texture: (ctypes.c_uint64(texture.handle), None),
}


def _find(table: dict[str, Any], kind: type) -> Any:
    theirs = (each.__name__ for each in kind.__mro__ if each.__module__.startswith("cuda."))
    return next((table[name] for name in theirs if name in table), None)


def own(given: Any) -> Any:
    """Our object for one of theirs. Any other comes back as it is."""
    convert = _find(_OURS, type(given))
    return convert(given) if convert else given


def takes(kind: type) -> bool:
    return _find(_ARGUMENTS, kind) is not None


def as_argument(peers: Any) -> object:
    """What to pass in its place, and the tensor map of that, if it is one."""
    return _find(_ARGUMENTS, type(peers))(peers)


def _launch(stream: Any = None, config: Any = None, kernel: Any = None, *args: object) -> None:
    config, kernel = own(config), own(kernel)
    if not isinstance(config, _core.LaunchConfig) or not isinstance(kernel, _core.Kernel):
        raise TypeError(
            "launch() takes a stream, a LaunchConfig, a Kernel, and then the kernel's arguments"
        )
    _core.launch(stream, config, kernel, *args)


def launcher() -> object:
    return _launch


def class_of_stream() -> object:
    """Numba takes no stream but its own and cuda.core's, whose interface ours have."""
    caller = sys._getframe().f_back
    is_numbas = caller and caller.f_globals.get("__name__", "").startswith("numba")
    return getattr(sys.modules.get("cuda.core") if is_numbas else None, "Stream", _core.Stream)
