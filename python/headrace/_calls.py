"""What the wrappers of a kernel share. `import headrace` loads this, so it imports little."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SETTINGS = (
    "grid",
    "block",
    "threads",
    "cluster",
    "shmem_size",
    "is_cooperative",
    "programmatic_stream_serialization",
    "stream",
)
_holders: dict[str, dict[int, tuple[int, object]]] = {}


def traced_call(self: Any, /, *args: object, **arguments: object) -> None:
    """Launch the kernel."""
    # torch.compile traces this in place of the call in C.
    if "torch" in sys.modules and sys.modules["torch"].compiler.is_dynamo_compiling():
        self._torch_op(*args, **arguments)
    else:
        self(*args, **arguments)


def forward(
    module: str, name: str, self: object, args: tuple[Any, ...], keywords: dict[str, Any] | None
) -> object:
    """Runs a method of one of the extension's classes that is written in Python."""
    __import__(f"headrace.{module}")
    return getattr(sys.modules[f"headrace.{module}"], name)(self, *args, **(keywords or {}))


def arrange(
    callee: str, names: tuple[str | None, ...], args: tuple[Any, ...], keywords: dict[str, Any]
) -> tuple[list[Any], dict[str, Any]]:
    """A call's arguments in the parameters' order, and the launch's own keywords."""
    rest = {key: value for key, value in keywords.items() if key not in SETTINGS}
    values = list(args)
    for name in names[len(args) :]:
        if name is None or name not in rest:
            raise TypeError(f"{callee} argument {len(values) + 1}, `{name}`, is missing")
        values.append(rest.pop(name))
    if len(values) > len(names):
        raise TypeError(f"{callee} takes {len(names)} arguments, got {len(values)}")
    if rest:
        raise TypeError(f"{callee}() has no keyword '{next(iter(rest))}', or got it twice")
    settings = {key: keywords[key] for key in SETTINGS if keywords.get(key) is not None}
    return values, settings


def refuse_hidden_writes(callee: str, parameters: Any) -> None:
    """A framework is told what a kernel writes by its declaration, so that must be true."""
    for index, each in enumerate(parameters):
        if each.access == "read" and each.is_written:
            raise TypeError(
                f"{callee} argument {index + 1}, `{each.name}`, is {each.type}, but the kernel "
                "casts the const away and writes it; take the const off"
            )


def lasting_name(kernel: Any) -> str:
    """An identifier that is the same for the same code in every process.

    Two modules of the same code can hold different values in their variables, so each after the
    first gets a number. They are kept, as their addresses tell them apart.
    """
    import hashlib
    import re

    digest, address, _ = kernel._identity
    code = hashlib.sha256(f"{digest} {kernel.name} {kernel.signature}".encode()).hexdigest()[:16]
    name = "_".join([*re.findall("[A-Za-z][A-Za-z0-9]*", kernel.name)[:4], "x" + code])
    holders = _holders.setdefault(name, {})
    number = holders.setdefault(address, (len(holders), kernel))[0]
    return f"{name}_{number + 1}" if number else name
