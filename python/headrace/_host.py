"""Reading the function that a stream or a graph is to call."""

import sys


def resolve(fn: object, user_data: object) -> tuple[int, int, object]:
    """A C function's address, its argument, and what keeps both alive. Zeros mean Python code."""
    ctypes = sys.modules.get("ctypes")
    if ctypes is None or not isinstance(fn, ctypes._CFuncPtr):
        if not callable(fn):
            raise TypeError(f"a host function must be callable, and this is {type(fn).__name__}")
        if user_data is not None:
            raise ValueError(
                "user_data is only for a ctypes function; bind a Python function's arguments "
                "with functools.partial"
            )
        return 0, 0, fn
    if fn.restype is not None or tuple(fn.argtypes or ()) != (ctypes.c_void_p,):
        raise TypeError(
            "a ctypes host function must be a CUhostFn: ctypes.CFUNCTYPE(None, ctypes.c_void_p)"
        )
    address = ctypes.cast(fn, ctypes.c_void_p).value
    if not address:
        raise ValueError("the host function is a null pointer")
    if user_data is None or isinstance(user_data, int):
        if not 0 <= (user_data or 0) < 2**64:
            raise OverflowError(f"user_data is {user_data}, which is no address")
        return address, user_data or 0, fn
    try:
        content = bytes(memoryview(user_data))  # type: ignore[arg-type]
    except TypeError:
        kind = type(user_data).__name__
        raise TypeError(f"user_data must be an address or bytes-like, not {kind}") from None
    copy = ctypes.create_string_buffer(content)
    return address, ctypes.addressof(copy), (fn, copy)
