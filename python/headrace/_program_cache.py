"""Program caches: places of a user's choice for what `Program.compile(cache=)` builds.

The built-in cache still answers every compile that one of these does not.
"""

from __future__ import annotations

import abc
import contextlib
import hashlib
import os
import re
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from . import _core
from ._code import ObjectCode

if TYPE_CHECKING:
    from ._program import ProgramOptions

Key = bytes | str
Value = bytes | bytearray | memoryview | ObjectCode
_Self = TypeVar("_Self", bound="ProgramCacheResource")


class Code(bytes):
    """Raw code that also has its saved module, from which a hit gets its signatures back."""

    saved = b""

    @classmethod
    def of(cls, code: bytes, saved: bytes) -> Code:
        self = cls(code)
        self.saved = saved
        return self


def _key(key: object) -> bytes:
    if not isinstance(key, (bytes, str)):
        raise TypeError(f"a key is bytes or a str, not {type(key).__name__}")
    return key.encode() if isinstance(key, str) else key


def _value(value: object) -> bytes:
    if isinstance(value, ObjectCode):
        return value.code
    if not isinstance(value, (bytes, bytearray, memoryview)):
        raise TypeError(f"a value is bytes or an ObjectCode, not {type(value).__name__}")
    return value if isinstance(value, Code) else bytes(value)


def _check_limit(limit: int | None) -> float:
    if limit is not None and limit <= 0:
        raise ValueError(f"max_size_bytes must be positive or None, not {limit}")
    return limit or float("inf")


class ProgramCacheResource(abc.ABC):
    """A mapping from keys to compiled code. A subclass defines its five abstract methods."""

    @abc.abstractmethod
    def __getitem__(self, key: Key) -> bytes: ...

    @abc.abstractmethod
    def __setitem__(self, key: Key, value: Value) -> None: ...

    @abc.abstractmethod
    def __delitem__(self, key: Key) -> None: ...

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @abc.abstractmethod
    def clear(self) -> None:
        """Remove every entry."""

    def get(self, key: Key, default: bytes | None = None) -> bytes | None:
        """The entry, or `default`."""
        try:
            return self[key]
        except KeyError:
            return default

    def update(self, items: Mapping[Key, Value] | Iterable[tuple[Key, Value]], /) -> None:
        """Store several entries."""
        for key, value in dict(items).items():
            self[key] = value

    def close(self) -> None:  # noqa: B027
        """Let go of what a subclass holds open."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class InMemoryProgramCache(ProgramCacheResource):
    """A cache in this process. Past `max_size_bytes`, it drops what was used longest ago."""

    def __init__(self, *, max_size_bytes: int | None = None) -> None:
        self._limit, self._size = _check_limit(max_size_bytes), 0
        self._entries: OrderedDict[bytes, bytes] = OrderedDict()
        self._lock = threading.Lock()

    def __getitem__(self, key: Key) -> bytes:
        with self._lock:
            self._entries.move_to_end(_key(key))
            return self._entries[_key(key)]

    def __setitem__(self, key: Key, value: Value) -> None:
        name, code = _key(key), _value(value)
        with self._lock:
            self._size += len(code) - len(self._entries.pop(name, b""))
            self._entries[name] = code
            while self._size > self._limit:
                self._size -= len(self._entries.popitem(last=False)[1])

    def __delitem__(self, key: Key) -> None:
        with self._lock:
            self._size -= len(self._entries.pop(_key(key)))

    def __len__(self) -> int:
        return len(self._entries)

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._size = 0


class FileStreamProgramCache(ProgramCacheResource):
    """A cache in a folder, by default within the built-in cache's, which processes can share.

    Each file of `entries` is raw code. Past `max_size_bytes`, it drops what was used longest ago.
    """

    def __init__(
        self, path: str | os.PathLike[str] | None = None, *, max_size_bytes: int | None = None
    ) -> None:
        self._limit = _check_limit(max_size_bytes)
        self._root = Path(_core.cache_folder(), "programs") if path is None else Path(path)
        for folder in "entries", "modules":
            (self._root / folder).mkdir(0o700, parents=True, exist_ok=True)

    def _path(self, key: Key) -> Path:
        return self._root / "entries" / hashlib.sha256(_key(key)).hexdigest()

    def _module_path(self, entry: Path, code: bytes) -> Path:
        """Its name depends on the code, so it is never paired with a newer entry."""
        return self._root / "modules" / f"{entry.name}-{hashlib.sha256(code).hexdigest()}"

    def _write(self, path: Path, content: bytes) -> None:
        with tempfile.TemporaryDirectory(dir=self._root) as folder:
            Path(folder, "new").write_bytes(content)
            os.replace(Path(folder, "new"), path)

    def _remove(self, entry: Path) -> None:
        with contextlib.suppress(FileNotFoundError):
            module = self._module_path(entry, entry.read_bytes())
            entry.unlink()
            module.unlink()

    def __getitem__(self, key: Key) -> bytes:
        entry = self._path(key)
        try:
            code = entry.read_bytes()
        except FileNotFoundError:
            raise KeyError(key) from None
        with contextlib.suppress(OSError):
            os.utime(entry)
        with contextlib.suppress(FileNotFoundError):
            return Code.of(code, self._module_path(entry, code).read_bytes())
        return code

    def __setitem__(self, key: Key, value: Value) -> None:
        entry, code = self._path(key), _value(value)
        self._remove(entry)
        if isinstance(code, Code):
            self._write(self._module_path(entry, code), code.saved)
        self._write(entry, code)
        if self._limit < float("inf"):
            self._evict()

    def _evict(self) -> None:
        found = []
        for entry in self._root.glob("entries/*"):
            with contextlib.suppress(FileNotFoundError):
                facts = entry.stat()
                found.append((facts.st_mtime_ns, facts.st_size, entry))
        kept = 0
        for _, size, entry in sorted(found, reverse=True):
            kept += size
            if kept > self._limit:
                self._remove(entry)

    def __delitem__(self, key: Key) -> None:
        if not self._path(key).exists():
            raise KeyError(key)
        self._remove(self._path(key))

    def __len__(self) -> int:
        return len(list(self._root.glob("entries/*")))

    def clear(self) -> None:
        for entry in self._root.glob("entries/*"):
            self._remove(entry)


def make_program_cache_key(
    *,
    code: str | bytes,
    code_type: str,
    options: ProgramOptions,
    target_type: str,
    name_expressions: Sequence[str | bytes | bytearray] = (),
    extra_digest: bytes | None = None,
) -> bytes:
    """A key for all that decides a compile on the current device, but for the user's own headers.

    A compile that has such headers needs `extra_digest`, which must change whenever they do.
    """
    from ._program import TARGETS, choose, pairs_of

    language = choose("code_type", code_type, tuple(TARGETS))
    target = choose("target_type", target_type, TARGETS[language])
    text = code.encode() if isinstance(code, str) else bytes(code)
    has_headers = (
        options.include_path
        or options.pre_include
        or options.use_pch
        or re.search(rb'#\s*include\s*"', text)
    )
    if has_headers and extra_digest is None:
        raise ValueError(
            "a key cannot see your headers change; give extra_digest, or leave cache= out, "
            "as the built-in cache sees them"
        )
    device = _core.Device()
    names = sorted(
        each.encode() if isinstance(each, str) else bytes(each) for each in name_expressions
    )
    parts = (
        _core.__version__,
        device.is_cpu,
        device.arch,
        device._driver_version,
        language,
        target,
        text,
    )
    return hashlib.sha256(
        repr((*parts, pairs_of(options), options.extra_sources, names, extra_digest)).encode()
    ).digest()
