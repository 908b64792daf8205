"""Program and Linker: compiling and linking in the call shapes of cuda.core."""

import contextlib
import copy
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Protocol

from . import _core
from ._code import KINDS, ObjectCode, build, expression_tuple, option_pairs
from ._options import read
from ._peers import own
from .typing import CompilerBackendType

if TYPE_CHECKING:
    from ._program_cache import ProgramCacheResource

TARGETS = {"c++": ("cubin", "ptx", "ltoir"), "ptx": ("cubin", "ptx"), "nvvm": ("ptx", "ltoir")}
Texts = str | Sequence[str]
Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
Numbers = int | Sequence[int]
Macro = str | tuple[str, str]


class Writable(Protocol):
    def write(self, text: str, /) -> object: ...


@dataclass
class ProgramOptions:
    """Options of a compile. None leaves the compiler's default. docs/compiling.md lists them."""

    name: str | None = "default_program"
    arch: str | None = None
    relocatable_device_code: bool | None = None
    extensible_whole_program: bool | None = None
    debug: bool | None = None
    lineinfo: bool | None = None
    device_code_optimize: bool | None = None
    ptxas_options: Texts | None = None
    max_register_count: int | None = None
    ftz: bool | None = None
    prec_sqrt: bool | None = None
    prec_div: bool | None = None
    fma: bool | None = None
    use_fast_math: bool | None = None
    extra_device_vectorization: bool | None = None
    link_time_optimization: bool | None = None
    gen_opt_lto: bool | None = None
    define_macro: Macro | Sequence[Macro] | dict[str, object] | None = None
    undefine_macro: Texts | None = None
    include_path: Paths | None = None
    use_bundled_headers: bool | None = None
    pre_include: Paths | None = None
    no_source_include: bool | None = None
    std: str | None = None
    builtin_move_forward: bool | None = None
    builtin_initializer_list: bool | None = None
    disable_warnings: bool | None = None
    restrict: bool | None = None
    device_as_default_execution_space: bool | None = None
    device_int128: bool | None = None
    optimization_info: str | None = None
    no_display_error_number: bool | None = None
    diag_error: Numbers | None = None
    diag_suppress: Numbers | None = None
    diag_warn: Numbers | None = None
    brief_diagnostics: bool | None = None
    time: str | None = None
    split_compile: int | None = None
    fdevice_syntax_only: bool | None = None
    minimal: bool | None = None
    no_cache: bool | None = None
    fdevice_time_trace: str | None = None
    device_float128: bool | None = None
    frandom_seed: str | None = None
    ofast_compile: str | None = None
    pch: bool | None = None
    create_pch: str | None = None
    use_pch: str | None = None
    pch_dir: str | None = None
    pch_verbose: bool | None = None
    pch_messages: bool | None = None
    instantiate_templates_in_pch: bool | None = None
    extra_sources: Sequence[tuple[str, str | bytes]] | None = None
    use_libdevice: bool | None = None
    numba_debug: bool | None = None
    overlap_launches: bool | None = None

    def as_bytes(self, backend: str, target_type: str | None = None) -> list[bytes]:
        """The flags that "nvrtc" or "nvvm" is given for these options."""
        is_lto = backend.lower() == "nvvm" and target_type == "ltoir"
        return _flags(self, choose("backend", backend, ("nvrtc", "nvvm"))) + [b"-gen-lto"] * is_lto


@dataclass
class LinkerOptions:
    """Options of a link. None leaves the linker's default. docs/compiling.md lists them."""

    name: str | None = "<default linker>"
    arch: str | None = None
    max_register_count: int | None = None
    time: bool | None = None
    verbose: bool | None = None
    link_time_optimization: bool | None = None
    ptx: bool | None = None
    optimization_level: int | None = None
    debug: bool | None = None
    lineinfo: bool | None = None
    ftz: bool | None = None
    prec_div: bool | None = None
    prec_sqrt: bool | None = None
    fma: bool | None = None
    kernels_used: Texts | None = None
    variables_used: Texts | None = None
    optimize_unused_variables: bool | None = None
    ptxas_options: Texts | None = None
    split_compile: int | None = None
    split_compile_extended: int | None = None
    no_cache: bool | None = None
    incremental: bool | None = None
    numba_debug: bool | None = None
    """It changes nothing in a link."""

    def as_bytes(self, backend: str = "nvjitlink") -> list[bytes]:
        """The flags that nvJitLink is given for these options."""
        return _flags(self, choose("backend", backend, ("nvjitlink",)))


def pairs_of(options: ProgramOptions | LinkerOptions) -> tuple[str | bytes, ...]:
    left_out = "numba_debug" if isinstance(options, LinkerOptions) else "extra_sources"
    return option_pairs(
        {
            each.name: getattr(options, each.name)
            for each in fields(options)
            if each.name != left_out
        }
    )


def _flags(options: ProgramOptions | LinkerOptions, tool: str) -> list[bytes]:
    arch = () if options.arch else ("arch", f"sm_{_core.Device().arch}")
    return _core.as_flags(pairs_of(options) + arch, tool).split(b"\0")[:-1]


def choose(argument: str, given: str, choices: tuple[str, ...]) -> str:
    if not isinstance(given, str):
        raise TypeError(f"{argument} must be a str, not {type(given).__name__}")
    if given.lower() not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(choices)}; got {given!r}")
    return given.lower()


def _link(
    inputs: Sequence[ObjectCode], target_type: str, options: tuple[str | bytes, ...]
) -> ObjectCode:
    kind = KINDS.index(choose("target_type", target_type, ("cubin", "ptx")))
    modules = tuple(each._module for each in inputs)
    aliases = {name: lowered for each in inputs for name, lowered in each._aliases.items()}
    return ObjectCode._wrap(_core.link(modules, kind, options), aliases)


class _Closable:
    _is_closed = False

    def close(self) -> None:
        """Refuse further builds. What was built stays usable."""
        self._is_closed = True

    @property
    def handle(self) -> None:
        """None, as no object of the compiler's outlives a build."""

    @property
    def is_closed(self) -> bool:
        """Whether close() has been called."""
        return self._is_closed

    def _check_open(self) -> None:
        if self._is_closed:
            raise RuntimeError(f"this {type(self).__name__} is closed")


class Program(_Closable):
    """Source of `code_type` "c++", "ptx" or "nvvm", with its options, which are read now."""

    pch_status: None = None
    """None, as the disk cache stands in for precompiled headers."""

    def __init__(
        self, code: str | bytes | bytearray, code_type: str, options: ProgramOptions | None = None
    ) -> None:
        if not isinstance(code, (str, bytes, bytearray)):
            raise TypeError(f"code must be a str or bytes, not {type(code).__name__}")
        self._code = code if isinstance(code, str) else bytes(code)
        self._type = choose("code_type", code_type, tuple(TARGETS))
        self._given = copy.deepcopy(read(ProgramOptions, options))
        self._options = pairs_of(self._given)
        if self._given.extra_sources and self._type != "nvvm":
            raise ValueError("extra_sources is only for NVVM IR; use include_path, or a Linker")

    @property
    def backend(self) -> str:
        """What compiles it for the current device: "NVRTC", "nvJitLink", "NVVM" or "clang"."""
        if self._type != "c++":
            return Linker.which_backend() if self._type == "ptx" else CompilerBackendType.NVVM
        return "clang" if _core.Device().is_cpu else CompilerBackendType.NVRTC

    def _build(self, target: str, expressions: tuple[str, ...]) -> ObjectCode:
        if self._type == "c++":
            return build(self._code, KINDS.index(target), self._options, expressions)
        if expressions:
            raise ValueError("only C++ has templates; leave out name_expressions")
        sources = [(self._given.name or "", self._code), *(self._given.extra_sources or ())]
        parts = tuple(
            (name, text.encode() if isinstance(text, str) else bytes(text))
            for name, text in sources
        )
        if self._type == "ptx":
            return _link(
                [ObjectCode.from_ptx(parts[0][1], name=parts[0][0])], target, self._options
            )
        return ObjectCode._wrap(_core.compile_nvvm(parts, KINDS.index(target), self._options))

    def _build_through(
        self, cache: "ProgramCacheResource", target: str, expressions: tuple[str, ...]
    ) -> ObjectCode:
        from ._program_cache import Code, make_program_cache_key

        key = make_program_cache_key(
            code=self._code,
            code_type=self._type,
            options=self._given,
            target_type=target,
            name_expressions=expressions,
        )
        found = cache.get(key)
        if isinstance(found, Code) or (found and not expressions):
            with contextlib.suppress(ValueError, NotImplementedError):  # a damaged entry is a miss
                return ObjectCode._load(
                    target, getattr(found, "saved", found), self._given.name or "", None
                )
        built = self._build(target, expressions)
        saved: Any = built._module.__reduce__()[1][0]
        cache[key] = Code.of(built.code, saved)
        return built

    def compile(
        self,
        target_type: str,
        name_expressions: Iterable[str] = (),
        logs: Writable | None = None,
        *,
        cache: "ProgramCacheResource | None" = None,
    ) -> ObjectCode:
        """Build "cubin", "ptx" or "ltoir" for the current device, or read it from the disk cache.

        `name_expressions` are the templates to instantiate. Any warnings are written to `logs`.
        A `cache` is asked first, and is given what is built.
        """
        self._check_open()
        target, expressions = (
            choose("target_type", target_type, TARGETS[self._type]),
            expression_tuple(name_expressions),
        )
        result = (
            self._build(target, expressions)
            if cache is None
            else self._build_through(cache, target, expressions)
        )
        if logs is not None and result.log:
            logs.write(result.log)
        return result

    def __repr__(self) -> str:
        return f"<Program {self._given.name!r}, {self._type}>"


class Linker(_Closable):
    """Object codes to be linked into one, with the options, which are read now."""

    def __init__(self, *object_codes: ObjectCode, options: LinkerOptions | None = None) -> None:
        if not object_codes:
            raise ValueError("a Linker needs at least one ObjectCode")
        object_codes = tuple(map(own, object_codes))
        for position, each in enumerate(object_codes, 1):
            if not isinstance(each, ObjectCode):
                raise TypeError(f"input {position} must be ObjectCode, not {type(each).__name__}")
        self._inputs = object_codes
        self._options = pairs_of(read(LinkerOptions, options))
        self._error_log = self._info_log = ""

    @classmethod
    def which_backend(cls) -> str:
        """What links for the current device: "nvJitLink", or on the CPU device "headrace"."""
        return "headrace" if _core.Device().is_cpu else CompilerBackendType.NVJITLINK

    def link(self, target_type: str) -> ObjectCode:
        """Build "cubin" or "ptx" for the current device. Names and signatures carry through."""
        self._check_open()
        self._error_log = self._info_log = ""
        try:
            result = _link(self._inputs, target_type, self._options)
        except _core.CompileError as error:
            self._error_log = str(error)
            raise
        self._info_log = result.log
        return result

    def get_error_log(self) -> str:
        """Why the last link failed, or ""."""
        return self._error_log

    def get_info_log(self) -> str:
        """The last link's warnings, and what `verbose` and `time` ask for."""
        return self._info_log
