"""ObjectCode and compile(). A cached compile runs through this module, so it imports little."""

from __future__ import annotations

import os

from . import _core

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping

    Source = str | bytes | os.PathLike[str]
    Code = bytes | bytearray | memoryview | str | os.PathLike[str]

# In the order of hr_code_kind.
KINDS = ("", "cubin", "ptx", "fatbin", "ltoir", "object", "library")


def _macro(name: object, value: object) -> str:
    """To the preprocessor `True` is an unknown word, which is false, so a bool becomes a digit."""
    if type(value).__name__ in ("bool", "bool_"):
        value = int(bool(value))
    return str(name) if value is None else f"{name}={value}"


def _texts(name: str, value: object) -> Iterator[str | bytes]:
    if name == "define_macro" and isinstance(value, dict):
        value = list(value.items())
    if name == "define_macro" and isinstance(value, tuple) and len(value) == 2:
        yield _macro(*value)
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from _texts(name, item)
    elif isinstance(value, bool):
        yield "true" if value else "false"
    elif isinstance(value, (str, bytes, os.PathLike)):
        yield os.fsencode(value)
    elif isinstance(value, int):
        yield str(int(value))
    elif value is not None:
        raise TypeError(f"option {name} takes text, a number, a bool or a list, not {value!r}")


def option_pairs(options: Mapping[str, object]) -> tuple[str | bytes, ...]:
    """Options as the extension takes them: a name, its value as text, a name, and so on."""
    return tuple(
        part
        for name, value in options.items()
        for text in _texts(name, value)
        for part in (name, text)
    )


def expression_tuple(name_expressions: Iterable[str]) -> tuple[str, ...]:
    return (name_expressions,) if isinstance(name_expressions, str) else tuple(name_expressions)


class ObjectCode:
    """Device code: compiled here, or loaded by a `from_` method. It serves every device."""

    __slots__ = ("__weakref__", "_aliases", "_module")
    _module: _core.Module
    _aliases: dict[str, str]

    def __init__(self) -> None:
        raise TypeError(
            "ObjectCode comes from compile(), Program, Linker or ObjectCode.from_cubin()"
        )

    @classmethod
    def _wrap(cls, module: _core.Module, aliases: Mapping[str, str] | None = None) -> ObjectCode:
        self = object.__new__(cls)
        self._module = module
        self._aliases = dict(aliases or {})
        return self

    @classmethod
    def _load(
        cls, kind: str, code: Code, name: str, aliases: Mapping[str, str] | None
    ) -> ObjectCode:
        if isinstance(code, str) and kind == "ptx" and ".version" in code and "\n" in code:
            code = code.encode()
        if isinstance(code, (str, os.PathLike)):
            name = name or os.path.basename(code)
            with open(code, "rb") as file:
                code = file.read()
        return cls._wrap(_core.load(bytes(memoryview(code)), KINDS.index(kind), name), aliases)

    @classmethod
    def from_cubin(
        cls, module: Code, *, name: str = "", symbol_mapping: Mapping[str, str] | None = None
    ) -> ObjectCode:
        """Load a cubin, from bytes or a path."""
        return cls._load("cubin", module, name, symbol_mapping)

    @classmethod
    def from_ptx(
        cls, module: Code, *, name: str = "", symbol_mapping: Mapping[str, str] | None = None
    ) -> ObjectCode:
        """Load PTX, from bytes or a path."""
        return cls._load("ptx", module, name, symbol_mapping)

    @classmethod
    def from_fatbin(
        cls, module: Code, *, name: str = "", symbol_mapping: Mapping[str, str] | None = None
    ) -> ObjectCode:
        """Load a fatbin, from bytes or a path."""
        return cls._load("fatbin", module, name, symbol_mapping)

    @classmethod
    def from_ltoir(
        cls, module: Code, *, name: str = "", symbol_mapping: Mapping[str, str] | None = None
    ) -> ObjectCode:
        """Load LTO IR for a Linker, from bytes or a path."""
        return cls._load("ltoir", module, name, symbol_mapping)

    @classmethod
    def from_object(
        cls, module: Code, *, name: str = "", symbol_mapping: Mapping[str, str] | None = None
    ) -> ObjectCode:
        """Load a host object file for a Linker, from bytes or a path."""
        return cls._load("object", module, name, symbol_mapping)

    @classmethod
    def from_library(
        cls, module: Code, *, name: str = "", symbol_mapping: Mapping[str, str] | None = None
    ) -> ObjectCode:
        """Load an archive for a Linker, from bytes or a path."""
        return cls._load("library", module, name, symbol_mapping)

    def _resolve(self, name: str | bytes) -> str:
        name = name.decode() if isinstance(name, bytes) else name
        return self._aliases.get(name, name)

    def get_kernel(self, name: str | bytes, signature: str | None = None) -> _core.Kernel:
        """Find a kernel by its name, a name expression or its mangled name.

        A template's instance, "scale<float, 4>", is built if need be. With the bare name "scale",
        each call picks the instance by its arrays' dtypes.

        `signature` declares the parameters of someone else's code: `"float a, const float *x"`.
        """
        return self._module.get_kernel(self._resolve(name), signature)

    def get_global(self, name: str | bytes, device: _core.Device | None = None) -> _core.Buffer:
        """A __device__ or __constant__ variable. Each device has its own."""
        return self._module.get_global(self._resolve(name), device)

    def get_module(self) -> int:
        """The CUmodule on the current device."""
        return self._module.get_current_handle()

    @property
    def code(self) -> bytes:
        """The code's bytes, which the matching `from_` method takes back."""
        return self._module.code

    @property
    def code_type(self) -> str:
        """The kind of code, such as "cubin" or "ptx"."""
        return KINDS[self._module.kind]

    @property
    def name(self) -> str:
        """The name that messages use for it."""
        return self._module.name

    @property
    def log(self) -> str:
        """The compiler's or the linker's warnings."""
        return self._module.log

    @property
    def is_from_cache(self) -> bool:
        """Whether it came from the disk cache, so that no compiler ran."""
        return self._module.is_from_cache

    @property
    def symbol_mapping(self) -> dict[str, str]:
        """The mangled name of each kernel and variable."""
        return self._module.symbols | self._aliases

    @property
    def handle(self) -> int:
        """The CUlibrary, which is loaded on the device that it was made for."""
        return self._module.handle

    def __reduce__(self) -> tuple[object, ...]:
        from . import _pickles

        return _pickles.object_code, (self._module, self._aliases)

    def __eq__(self, other: object) -> bool:
        return self._module is other._module if isinstance(other, ObjectCode) else NotImplemented

    def __hash__(self) -> int:
        return id(self._module)

    def __repr__(self) -> str:
        return f"<ObjectCode {self.name!r}, {self.code_type}>"


def build(
    source: Source, kind: int, options: tuple[str | bytes, ...], expressions: tuple[str, ...]
) -> ObjectCode:
    if not isinstance(source, os.PathLike):
        return ObjectCode._wrap(_core.compile(source, kind, options, expressions))
    try:
        module = _core.compile(os.fsencode(source), kind, options, expressions, True)
    except LookupError as error:
        raise FileNotFoundError(str(error)) from None
    return ObjectCode._wrap(module)


def compile(
    source: Source, *, name_expressions: Iterable[str] = (), **options: object
) -> ObjectCode:
    """Compile CUDA C++ for the current device, or read the result from the disk cache.

    `source` is the text, or the `pathlib.Path` of a file, which may hold host code too.
    `name_expressions` are templates to instantiate now, and `options` are ProgramOptions' fields.
    """
    return build(source, 0, option_pairs(options), expression_tuple(name_expressions))
