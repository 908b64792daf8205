"""A host function that copies bytes, and needs no GIL."""

import ctypes
import struct
from typing import Any

from . import _core

HOST_COPY_FN = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(_core.host_copy_address())


def _address(memory: Any, size: int, is_written: bool) -> int:
    if isinstance(memory, int):
        return memory
    view = _core.view(memory, -1)
    if view.__dlpack_device__()[0] == 2 or view.nbytes < size or (is_written and view.readonly):
        raise ValueError(
            f"a host copy needs {size} bytes that the host can reach, and a writable target"
        )
    return view.ptr


def pack_host_copy_args(dst: object, src: object, nbytes: int) -> bytes:
    """The `user_data` of HOST_COPY_FN. Keep both sides alive until the copy has run."""
    if nbytes < 0:
        raise ValueError(f"nbytes is {nbytes}")
    return struct.pack("@PPN", _address(dst, nbytes, True), _address(src, nbytes, False), nbytes)
