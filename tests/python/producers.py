"""Stand-ins for other libraries' arrays, each speaking one protocol, well or badly."""

import ctypes

import numpy as np

import headrace as hr


class Interface:
    """Our array, seen only by __cuda_array_interface__ v3, as if `stream` were its library's."""

    def __init__(self, array, stream, **changes):
        self.array = array
        self.__cuda_array_interface__ = {
            "shape": array.shape,
            "strides": tuple(stride * array.dtype.itemsize for stride in array.strides),
            "typestr": array.dtype.str,
            "data": (array.ptr, array.readonly),
            "stream": stream and stream.handle,
            "version": 3,
        } | changes


class OnlyDLPack:
    """An array seen only through __dlpack__. It notes the keywords that it is asked with."""

    def __init__(self, array):
        self.array = array
        self.asked = []

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()

    def __dlpack__(self, **keywords):
        self.asked.append(keywords)
        return self.array.__dlpack__(**keywords)


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


Deleter = ctypes.CFUNCTYPE(None, ctypes.c_void_p)


class Versioned(ctypes.Structure):
    _fields_ = (
        ("major", ctypes.c_uint32),
        ("minor", ctypes.c_uint32),
        ("context", ctypes.c_void_p),
        ("deleter", Deleter),
        ("flags", ctypes.c_uint64),
        ("tensor", DLTensor),
    )


def _api(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


new_capsule = _api(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)
capsule_pointer = _api("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
rename_capsule = _api("PyCapsule_SetName", ctypes.c_int, ctypes.py_object, ctypes.c_char_p)
NAME, USED_NAME = b"dltensor_versioned", b"used_dltensor_versioned"


def contents(capsule):
    return Versioned.from_address(capsule_pointer(capsule, NAME))


def _int64s(values):
    return None if values is None else (ctypes.c_int64 * len(values))(*values)


class HandMade:
    """A capsule with any fields at all, over 64 floats that count up. It counts its deletions."""

    def __init__(self, shape=(4,), strides=None, major=1, flags=0, has_deleter=True, **fields):
        self.memory = np.arange(64, dtype=np.float32)
        self.deletions = 0
        self.axes = _int64s(shape), _int64s(strides)
        tensor = DLTensor(self.memory.ctypes.data, 1, 0, len(shape or ()), 2, 32, 1, *self.axes, 0)
        for name, value in fields.items():
            setattr(tensor, name, value)
        self.deleter = Deleter(self._delete) if has_deleter else Deleter()
        self.managed = Versioned(major, 2, None, self.deleter, flags, tensor)

    def _delete(self, _):
        self.deletions += 1

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **keywords):
        return new_capsule(ctypes.addressof(self.managed), NAME, None)


def floats(values, stream=None):
    return hr.to_device(np.asarray(values, np.float32), stream=stream)
