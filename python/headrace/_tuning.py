"""Kernels that search for their own fastest form."""

from __future__ import annotations

import contextlib
import dis
import hashlib
import inspect
import json
import os
import tempfile
import threading
import types
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from . import _calls, _core
from ._core import Device, Kernel, LaunchConfig
from ._kernel import Parameter
from ._space import Builds, Config, list_configs, show_progress
from ._timing import format_time

# From HR_TUNE_*.
_RTOL, _ATOL, _COMPARE_ONLY = 1, 2, 4
_STORE_VERSION = 1
_MOST_SHAPES = 65536


class Candidate(NamedTuple):
    config: Config
    time: float | None
    """In seconds. None if it cannot win."""
    error: str | None
    """Why it cannot win."""


class Results(tuple[Candidate, ...]):
    """A search's candidates, in the order of the space. It prints as a table, fastest first."""

    def __str__(self) -> str:
        keys = list(dict.fromkeys(key for each in self for key in each.config))
        rows = [[*keys, "time"]]
        for each in sorted(self, key=lambda each: (each.time is None, each.time or 0)):
            outcome = _first_error(each.error) if each.error else format_time(each.time or 0)
            rows.append([*(str(each.config.get(key, "")) for key in keys), outcome])
        widths = [max(len(row[i]) for row in rows) for i in range(len(keys))]
        return "\n".join("  ".join([*map(str.rjust, row, widths), row[-1]]) for row in rows)


def _first_error(text: str) -> str:
    lines = text.splitlines()
    return next((line for line in lines if "error" in line), lines[0]).strip()


def _arguments_read(function: object) -> int:
    """A bit for each of a kernel's arguments that `function(config, *args)` may read."""
    if function is None or isinstance(function, Mapping):
        return 0
    if not isinstance(function, types.FunctionType):
        return 2**64 - 1
    code, used = function.__code__, set(function.__code__.co_cellvars)
    for step in dis.get_instructions(code):
        used.update(step.argval if isinstance(step.argval, tuple) else [step.argval])
    names = code.co_varnames[1 : code.co_argcount]
    bits = sum(1 << i for i, name in enumerate(names) if name in used or "locals" in used)
    rest = code.co_argcount + code.co_kwonlyargcount
    if code.co_flags & inspect.CO_VARARGS and code.co_varnames[rest] in used:
        bits |= -1 << len(names)
    return bits % 2**64


def _takes_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind({}, None)
    except TypeError as error:
        return "too many" not in str(error)
    return True


class _Store:
    """Winners on disk, one file each. Any trouble is a miss."""

    def __init__(self, key: object) -> None:
        name = hashlib.sha256(repr((_STORE_VERSION, key)).encode()).hexdigest()[:32]
        self.path: Path | None = None
        with contextlib.suppress(RuntimeError):
            self.path = Path(_core.cache_folder(), "tuned", name)

    def read(self, configs: list[Config]) -> tuple[int, Results] | None:
        with contextlib.suppress(OSError, ValueError, TypeError, LookupError):
            winner, rows = json.loads(self.path.read_bytes() if self.path else "")
            results = Results(Candidate(a, *b) for a, b in zip(configs, rows, strict=True))
            return range(len(configs))[winner], results
        return None

    def write(self, winner: int, results: Results) -> None:
        if not self.path:
            return
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=self.path.parent, delete=False) as file:
                json.dump([winner, [each[1:] for each in results]], file)
            os.replace(file.name, self.path)


class TunedKernel(_core.Dispatcher):
    """What autotune() gives. Call it with the kernel's arguments, and with stream= if need be."""

    _builds: Builds
    _launch: Any
    _where: Callable[..., Any] | None
    _options: tuple[int, float, float]
    _uses_disk: bool
    _lock: threading.RLock
    _winners: dict[str, tuple[int, Results]]  # by rounded sizes
    _compared: dict[bytes, tuple[int, Results]]  # by exact shape

    @property
    def name(self) -> str:
        """The kernel's name."""
        return self._builds.name

    @property
    def signature(self) -> str:
        """The kernel's name and parameter types, as text."""
        return self._builds.model.signature

    @property
    def parameters(self) -> tuple[Parameter, ...]:
        """A description of each of the kernel's parameters."""
        return self._builds.model.parameters

    @property
    def best(self) -> Config | None:
        """The last call's winner."""
        return dict(self._builds.configs[self._last[2][0]]) if self._last else None

    @property
    def results(self) -> Results:
        """The search that found it."""
        return self._last[2][1] if self._last else Results()

    @property
    def _identity(self) -> tuple[str, int, bool]:
        digest, _, has_state = self._builds.model._identity
        return f"{digest} {self._builds.configs}", id(self), has_state

    @property
    def _torch_op(self) -> Callable[..., None]:
        from .torch import op

        return op(self)

    def __repr__(self) -> str:
        return f"<TunedKernel {self.name}, {len(self._builds.configs)} candidates>"

    def _ask(self, function: Any, index: int, args: tuple[Any, ...]) -> Any:
        config = dict(self._builds.configs[index])
        return function(config, *args) if _takes_arguments(function) else function(config)

    def _is_allowed(self, index: int, args: tuple[Any, ...]) -> bool:
        return not self._where or bool(self._ask(self._where, index, args))

    def _candidate(self, index: int, args: tuple[Any, ...]) -> tuple[Kernel, LaunchConfig] | str:
        """A launch, or the reason why there is none."""
        if not self._is_allowed(index, args):
            return "`where` leaves it out"
        kernel = self._builds[index]
        if not isinstance(kernel, Kernel):
            return str(kernel)
        if [each.access for each in kernel.parameters] != [each.access for each in self.parameters]:
            return "it reads and writes other parameters than the first candidate"
        shape = self._ask(self._launch, index, args) if callable(self._launch) else self._launch
        try:
            return kernel, shape if isinstance(shape, LaunchConfig) else LaunchConfig(**shape)
        except ValueError as error:
            return str(error)

    def _search(self, args: tuple[Any, ...], stream: object) -> tuple[int, Results]:
        configs = self._builds.configs
        try:
            self._builds.build_all([i for i in range(len(configs)) if self._is_allowed(i, args)])
            found = [self._candidate(i, args) for i in range(len(configs))]
            valid = {i: each for i, each in enumerate(found) if not isinstance(each, str)}
            rows = [Candidate(a, None, str(b)) for a, b in zip(configs, found, strict=True)]
            if not valid:
                raise ValueError(f"{self.name} has no candidate for this call:\n{Results(rows)}")
            show_progress(f"Tuning {self.name}: timing {len(valid)} candidates")
            pairs = tuple(valid.values())
            _, winner, outcomes = _core.tune(pairs[0][0], pairs, args, stream, self._options)
        finally:
            show_progress("")
        for index, (time, error, _) in zip(valid, outcomes, strict=True):
            rows[index] = Candidate(configs[index], None if error else time, error or None)
        if wrong := [configs[i] for i, each in zip(valid, outcomes, strict=True) if each[2]]:
            warnings.warn(
                f"{self.name}: {len(wrong)} of {len(valid)} candidates give another output than "
                f"the rest, and cannot win; the first is {wrong[0]}",
                RuntimeWarning,
                stacklevel=3,
            )
        return list(valid)[winner], Results(rows)

    def _agrees(self, index: int, args: tuple[Any, ...], stream: object) -> bool:
        """Whether a winner gives what the first candidate that runs does."""
        winner = self._candidate(index, args)
        options = (self._options[0] | _COMPARE_ONLY, *self._options[1:])
        for other in range(len(self._builds.configs)):
            first = self._candidate(other, args)
            if isinstance(winner, str):
                break
            if isinstance(first, str):
                continue
            try:
                pairs = (first, winner) if other != index else (winner,)
                outcomes = _core.tune(first[0], pairs, args, stream, options)[2]
            except (ValueError, TypeError, _core.DeviceError):
                break
            if not outcomes[0][1] or other == index:
                return not outcomes[-1][1]
        return False

    def _find_winner(
        self, args: tuple[Any, ...], stream: object, sizes: list[tuple[str, tuple[int, ...]]]
    ) -> tuple[int, Results]:
        device: Device = _core.tune(self._builds.model, (), args, stream, self._options)[0]
        rounded = [(dtype, [(n - 1).bit_length() for n in shape]) for dtype, shape in sizes]
        key = repr((self._identity[0], self.name, device.name, rounded, self._rounded_grid(args)))
        store = _Store(key) if self._uses_disk else None
        known = self._winners.get(key) or (store and store.read(self._builds.configs))
        if known and self._agrees(known[0], args, stream):
            self._winners[key] = known
            return known
        found = self._winners[key] = self._search(args, stream)
        if store:
            store.write(*found)
        return found

    def _rounded_grid(self, args: tuple[Any, ...]) -> list[int]:
        """The size of the job, where the arrays do not tell it."""
        for index in range(len(self._builds.configs)):
            if not isinstance(first := self._candidate(index, args), str):
                return [(n - 1).bit_length() for n in first[1].grid or first[1].threads]
        return []

    def _choose(
        self, args: tuple[Any, ...], stream: object, exact: bytes, sizes: list[Any]
    ) -> tuple[Kernel, LaunchConfig, tuple[int, Results]]:
        with self._lock:
            found = self._compared.get(exact)
            launch = self._candidate(found[0], args) if found else ""
            if not found or isinstance(launch, str):
                found = self._find_winner(args, stream, sizes)
                if len(self._compared) == _MOST_SHAPES:
                    self._compared.clear()
                self._compared[exact] = found
                launch = self._candidate(found[0], args)
            if isinstance(launch, str):
                raise ValueError(f"{self.name}: `launch` and `where` must not change their answers")
            return *launch, found


_core.show_call(TunedKernel, _calls.traced_call)


def autotune(
    source: str | bytes | os.PathLike[str],
    name: str,
    space: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]],
    launch: Callable[..., Mapping[str, Any] | LaunchConfig] | Mapping[str, Any],
    *,
    where: Callable[..., object] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    **options: object,
) -> TunedKernel:
    """A kernel that tunes itself at the first call of each size, on copies of what it writes.

    Each key of `space` is a macro, and `name` may hold it, as in "scan<{TILE}>".
    `launch(config, *args)` gives the launch's keywords, and `where(config, *args)` tells whether a
    candidate may serve the call. Both may use the arguments' shapes, dtypes and numbers, but not
    the arrays' contents. `rtol` and `atol` say how far outputs may differ, and `options` are
    those of compile().
    """
    builds = Builds(source, name, list_configs(space), options)
    self = TunedKernel(builds.model, _arguments_read(launch) | _arguments_read(where))
    self._builds, self._launch, self._where = builds, launch, where
    flags = (rtol is not None) * _RTOL | (atol is not None) * _ATOL
    self._options = flags, rtol or 0.0, atol or 0.0
    self._uses_disk, self._lock = not options.get("no_cache"), threading.RLock()
    self._winners, self._compared = {}, {}
    return self
