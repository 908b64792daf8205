"""The candidates of a search: listing them, and building them."""

from __future__ import annotations

import itertools
import math
import os
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from ._code import compile
from ._core import CompileError, Device, Kernel

Config = dict[str, Any]
MOST_CANDIDATES = 100_000


def list_configs(space: Mapping[str, Iterable[Any]] | Iterable[Mapping[str, Any]]) -> list[Config]:
    if isinstance(space, Mapping):
        for name, values in space.items():
            if isinstance(values, str) or not isinstance(values, Iterable):
                raise TypeError(f"space[{name!r}] must be a list of values, not {values!r}")
        axes = [list(values) for values in space.values()]
        if math.prod(map(len, axes)) > MOST_CANDIDATES:
            raise ValueError(f"a space can have {MOST_CANDIDATES:,} candidates; list fewer values")
        configs = [dict(zip(space, each, strict=True)) for each in itertools.product(*axes)]
    else:
        configs = [dict(each) for each in space]
    if not configs:
        raise ValueError("the space has no candidates")
    return configs


def show_progress(text: str) -> None:
    if sys.stderr and sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


class Builds:
    """Each candidate's kernel, or the error that it does not build with."""

    def __init__(self, source: Any, name: str, configs: list[Config], options: Config) -> None:
        self.name, self.configs = name, configs
        self._source, self._options, self._device = source, options, Device()
        self._built: dict[int, Kernel | Exception] = {}
        self._first = next((i for i in range(len(configs)) if isinstance(self[i], Kernel)), None)
        if self._first is None:
            raise self._built[0]  # type: ignore[misc]
        model = self[self._first]
        assert isinstance(model, Kernel)
        self.model = model

    def _build(self, config: Config) -> Kernel | Exception:
        name = self.name
        for key, value in config.items():
            text = str(value).lower() if isinstance(value, bool) else str(value)
            name = name.replace(f"{{{key}}}", text)
        # A macro would spoil a template's parameter of the same name.
        macros = {key: value for key, value in config.items() if not self._is_parameter(key)}
        options = self._options | {"define_macro": [self._options.get("define_macro"), macros]}
        try:
            names = [name] if "<" in name else []
            return compile(self._source, name_expressions=names, **options).get_kernel(name)
        except (CompileError, LookupError, NotImplementedError) as error:
            return error

    def _is_parameter(self, key: str) -> bool:
        if f"{{{key}}}" not in self.name:
            return False
        source = self._source
        if isinstance(source, os.PathLike):
            with open(source, "rb") as file:
                source = file.read()
        text = source if isinstance(source, str) else source.decode(errors="replace")
        pattern = rf"\btemplate\s*<[^;{{}}()]*?[\w>]\s+{re.escape(key)}\s*[,>=]"
        return re.search(pattern, text) is not None

    def __getitem__(self, index: int) -> Kernel | Exception:
        if index not in self._built:
            self._built[index] = self._build(self.configs[index])
        return self._built[index]

    def build_all(self, indices: Sequence[int]) -> None:
        missing = [index for index in indices if index not in self._built]
        pool = ThreadPoolExecutor(
            len(os.sched_getaffinity(0)), "headrace-tune", self._device.set_current
        )
        try:
            for count, _ in enumerate(pool.map(self.__getitem__, missing), 1):
                show_progress(f"Tuning {self.name}: {count} of {len(missing)} built")
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
