"""Kernels as PyTorch's operators."""

from __future__ import annotations

import re
import threading
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.compiler import is_dynamo_compiling

from . import _calls, _core

__all__ = ["op"]

_SETTINGS = (
    "SymInt[]? grid=None, SymInt[]? block=None, SymInt[]? threads=None, SymInt[]? cluster=None, "
    "SymInt? shmem_size=None, bool? is_cooperative=None, "
    "bool? programmatic_stream_serialization=None"
)
_NUMBERS = (int, float, complex, torch.SymInt, torch.SymFloat, torch.SymBool)
_STRIDES = getattr(torch.Tag, "needs_exact_strides", torch.Tag.needs_fixed_stride_order)
_count_modes = torch._C._len_torch_dispatch_stack

_library = torch.library.Library("headrace", "FRAGMENT")
_lock = threading.RLock()
_by_name: dict[str, Callable[..., None]] = {}
_by_kernel: weakref.WeakKeyDictionary[Any, Callable[..., None]] = weakref.WeakKeyDictionary()
_tokens: dict[int, torch.Tensor] = {}


def _kind_of(parameter: Any) -> str:
    """A "value" is a struct or a template's own type, and takes a number or bytes."""
    if parameter.access:
        return str(parameter.access)
    if parameter.dtype is None:
        return "value"
    if not re.fullmatch(r"\w+[234](_\d+a)?", parameter.type):
        return "number"
    return "integers" if "int" in str(parameter.dtype) else "floats"


def _declare(index: int, kind: str) -> str:
    return {
        "read": "Tensor? p{0}",
        "write": "Tensor(a{0}!)? p{0}",
        "number": "Scalar p{0}",
        "integers": "SymInt[] p{0}",
        "floats": "float[] p{0}",
        "value": "Scalar? p{0}, str bytes{0}",
    }[kind].format(index)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _hex(value: bytes) -> str:
    return value.hex()


def _encode(kind: str, value: Any) -> list[Any] | None:
    """The operator's arguments for one of the kernel's; None if it cannot take that."""
    if kind in ("read", "write"):
        is_refused = kind == "write" and torch.is_grad_enabled()
        if isinstance(value, torch.Tensor) and not (is_refused and value.requires_grad):
            return [value]
        return [None] if value is None else None
    if kind in ("number", "value") and isinstance(value, _NUMBERS):
        return [value] if kind == "number" else [value, ""]
    if kind == "value":
        return [None, _hex(value)] if isinstance(value, bytes) else None
    if kind == "floats" and isinstance(value, complex):
        return [[value.real, value.imag]]
    return [list(value)] if kind != "number" and isinstance(value, (tuple, list)) else None


def _decoding(kernel: Any, kinds: tuple[str, ...]) -> Callable[..., None]:
    def run(*given: Any, **settings: Any) -> None:
        rest = iter(given)
        values = []
        for kind in kinds:
            value = next(rest)
            text = next(rest) if kind == "value" else ""
            values.append(bytes.fromhex(text) if text else value)
        kernel(*values, **settings)

    return run


def _refusing(template: Any) -> Callable[..., None]:
    """What a template writes is known only once a call has picked an instance."""
    seen = set()

    def run(*values: Any, **settings: Any) -> None:
        types = tuple([getattr(each, "dtype", None) for each in values])
        if types not in seen:
            _calls.refuse_hidden_writes(template.name, template._parameters_for(*values))
            seen.add(types)
        template(*values, **settings)

    return run


def _define(name: str, declared: list[str], run: Callable[..., None]) -> Any:
    tags = _STRIDES, torch.Tag.pt2_compliant_tag
    _library.define(f"{name}({', '.join(declared)}) -> ()", tags=tags)
    _library.impl(name, run, "CompositeExplicitAutograd")
    _library.impl(name, torch.library.fallthrough_kernel, "Autograd")
    torch.library.register_fake(f"headrace::{name}", lambda *_, **__: None, lib=_library)
    return getattr(torch.ops.headrace, name).default


def _token_for(kernel: Any, kinds: tuple[str, ...]) -> torch.Tensor | None:
    """PyTorch keeps and orders a call only by the tensors that it writes. So a kernel that writes
    none, or that may talk to others through its module's variables, pretends to write this one."""
    _, address, has_state = kernel._identity
    if "write" in kinds and not has_state:
        return None
    if address not in _tokens:
        device = _core.Device()
        with torch.inference_mode(False):
            place = "cpu" if device.is_cpu else f"cuda:{device.device_id}"
            _tokens[address] = torch.zeros(1, device=place)
    return _tokens[address]


def _register(kernel: Any, name: str) -> Callable[..., None]:
    callee = kernel.name
    _calls.refuse_hidden_writes(callee, kernel.parameters)
    names = tuple(each.name for each in kernel.parameters)
    kinds = tuple(_kind_of(each) for each in kernel.parameters)
    token = _token_for(kernel, kinds)
    declared = [_declare(*each) for each in enumerate(kinds)]
    declared += [] if token is None else ["Tensor(t!) token"]
    checked = _refusing(kernel) if getattr(kernel, "_is_template", False) else kernel
    run = checked if "value" not in kinds and token is None else _decoding(checked, kinds)
    is_tuned = isinstance(kernel, _core.Dispatcher)
    operator = _define(name, declared if is_tuned else [*declared, "*", _SETTINGS], run)
    # PyTorch takes longer over keywords and lists than a launch does, so most shapes avoid them.
    by_threads = _define(
        f"{name}_threads", [*declared, "SymInt threads"], lambda *a: run(*a[:-1], threads=a[-1])
    )
    by_grid = _define(
        f"{name}_grid",
        [*declared, "SymInt grid", "SymInt block"],
        lambda *a: run(*a[:-2], grid=a[-2], block=a[-1]),
    )

    @torch.compiler.disable(  # type: ignore[untyped-decorator]
        reason=f"headrace.torch.op({callee}) traces only with tensors, Python's numbers, tuples "
        "and bytes, and with no stream=. A tensor that requires grad can be written only inside "
        "an autograd.Function, or under no_grad()."
    )
    def untraced(*args: Any, **keywords: Any) -> None:
        kernel(*args, **keywords)

    def traced(args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
        values, settings = _calls.arrange(callee, names, args, keywords)
        encoded = [_encode(kind, values[i]) for i, kind in enumerate(kinds)]
        if "stream" in settings or (is_tuned and settings) or any(each is None for each in encoded):
            untraced(*args, **keywords)
            return
        flat = [item for each in encoded for item in each or ()] + (
            [] if token is None else [token]
        )
        sizes = [key for key in settings if isinstance(settings[key], (int, torch.SymInt))]
        if len(settings) == 1 and sizes == ["threads"]:
            by_threads(*flat, settings["threads"])
        elif len(settings) == 2 and sizes == ["grid", "block"]:
            by_grid(*flat, settings["grid"], settings["block"])
        else:
            for key in "grid", "block", "threads", "cluster":
                if key in settings:
                    settings[key] = [settings[key]] if key in sizes else list(settings[key])
            operator(*flat, **settings)

    def call(*args: Any, **keywords: Any) -> None:
        if is_dynamo_compiling() or _count_modes():
            traced(args, keywords)
        else:
            kernel(*args, **keywords)

    call.operator = operator  # type: ignore[attr-defined]
    call.__doc__ = f"{kernel.signature}, as torch.ops.headrace.{name}."
    return call


def op(kernel: Any) -> Callable[..., None]:
    """A kernel, tuned or not, as a function that PyTorch can compile and export.

    It is called as the kernel is. While PyTorch traces, it is the registered operator `.operator`,
    which mutates the arguments that the kernel writes. That keeps the kernel for good.
    """
    if not isinstance(kernel, (_core.Kernel, _core.Dispatcher)):
        raise TypeError(f"op takes a Kernel or what autotune gives, not {kernel!r}")
    with _lock:
        if kernel not in _by_kernel:
            name = _calls.lasting_name(kernel)
            if name not in _by_name:
                _by_name[name] = _register(kernel, name)
            _by_kernel[kernel] = _by_name[name]
        return _by_kernel[kernel]
