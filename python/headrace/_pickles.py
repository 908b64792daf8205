"""What stored pickles of kernels and object code call. Names and arguments must never change."""

from __future__ import annotations

from . import _core
from ._code import ObjectCode


def module(saved: bytes) -> _core.Module:
    return _core.load(saved, 0, "")


def object_code(module: _core.Module, aliases: dict[str, str]) -> ObjectCode:
    return ObjectCode._wrap(module, aliases)


def kernel(module: _core.Module, name: str, signature: str | None) -> _core.Kernel:
    return module.get_kernel(name, signature)
