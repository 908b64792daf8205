"""Kernels as JAX's functions, through XLA's foreign function interface."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy

from . import _calls, _core
from ._core import Device, LaunchConfig

__all__ = ["op"]

# A program holds its calls in a form that only this version reads.
_TARGET = f"headrace_launch_{_core.__version__}"
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(False), platform="cpu")
jax.ffi.register_ffi_target(_TARGET, _core.xla_handler(True), platform="CUDA")


def _device() -> Device:
    place = jax.default_device.value or jax.default_backend()
    if getattr(place, "platform", place) == "cpu":
        return Device("cpu")
    current = Device()
    return Device("cuda") if current.is_cpu else current


def _axes(parameter: Any, rank: int) -> tuple[int, ...]:
    """From the slowest to the fastest."""
    return tuple(range(rank))[:: -1 if parameter.type.endswith("layout_left>") else 1]


def _strides(shape: tuple[int, ...], axes: tuple[int, ...]) -> list[int]:
    return [math.prod(shape[a] for a in axes[axes.index(i) + 1 :]) for i in range(len(shape))]


def _sample(device: Device, parameter: Any, value: Any, random: Any) -> Any:
    """An array to tune on. A tracer has no values, so it gets some that any kernel can take."""
    if isinstance(value, jax.ShapeDtypeStruct):
        host = numpy.zeros(value.shape, value.dtype)
    elif not isinstance(value, jax.core.Tracer):
        host = numpy.asarray(value)
    elif jnp.issubdtype(value.dtype, jnp.inexact):
        host = (random.random(value.shape, "float32") + 0.5).astype(value.dtype)
    else:
        highest = parameter.access == "read"
        host = random.integers(highest, size=value.shape, endpoint=True).astype(value.dtype)
    axes = _axes(parameter, host.ndim)
    stream = device.default_stream
    return _core.to_device(host.transpose(axes), stream=stream).transpose(axes)


def _check(callee: str, index: int, parameter: Any, value: Any) -> Any:
    """An argument as JAX will have it."""
    is_array = isinstance(value, (jax.Array, numpy.ndarray))
    if parameter.access and is_array:
        return value if isinstance(value, jax.Array) else jnp.asarray(value)
    if parameter.access == "write" and isinstance(value, jax.ShapeDtypeStruct):
        return value
    subject = f"{callee} argument {index + 1}, `{parameter.name}`, is {parameter.type}"
    if parameter.access and value is not None:
        raise TypeError(f"{subject}, got a {type(value).__name__}; pass a JAX array")
    if any(isinstance(each, jax.core.Tracer) for each in jax.tree.leaves(value)):
        raise TypeError(
            f"{subject}, got a traced value; a kernel's values are constants of the trace, so "
            "make it a static argument, or pass it by a const pointer"
        )
    if is_array:
        return numpy.asarray(value)[()] if value.ndim == 0 else value.tolist()
    return value


def _varying_like(result: Any, operands: list[Any]) -> Any:
    """Inside shard_map, a result varies over the mesh's axes as the operands together do."""

    def axes_of(array: Any) -> frozenset[Any]:
        kind = jax.typeof(array)
        return frozenset(kind.mat.varying if hasattr(kind, "mat") else kind.vma)

    missing = frozenset().union(*map(axes_of, operands)) - axes_of(result)
    return jax.lax.pcast(result, tuple(missing), to="varying") if missing else result


def op(kernel: Any, *, zero: bool = True) -> Callable[..., Any]:
    """A kernel, tuned or not, as a function that JAX can trace.

    It is called as the kernel is, and gives a result for each parameter that is not const: one
    array, or a tuple. Pass an array for the result to start with its values, or a
    jax.ShapeDtypeStruct for zeros. With `zero` false, that starts with whatever was there.
    """
    if not isinstance(kernel, (_core.Kernel, _core.Dispatcher)):
        raise TypeError(f"op takes a Kernel or what autotune gives, not {kernel!r}")
    parameters, callee = kernel.parameters, kernel.name  # type: ignore[union-attr]
    _calls.refuse_hidden_writes(callee, parameters)
    names = tuple(each.name for each in parameters)
    has_state = kernel._identity[2]  # type: ignore[union-attr]

    def choose(device: Device, values: list[Any], settings: Any) -> tuple[Any, LaunchConfig]:
        if "stream" in settings:
            raise TypeError(f"{callee} runs on XLA's stream here, so it takes no stream=")
        if isinstance(kernel, _core.Kernel):
            return kernel, LaunchConfig(**settings)
        if settings:
            raise TypeError(f"{callee} is tuned, so its `launch` gives the shape of the launch")
        random = numpy.random.default_rng(0)
        samples = [
            _sample(device, parameter, value, random)
            if parameter.access and value is not None
            else value
            for parameter, value in zip(parameters, values, strict=True)
        ]
        return kernel._choice_for(*samples)[:2]

    def call(*args: Any, **keywords: Any) -> Any:
        given, settings = _calls.arrange(callee, names, args, keywords)
        values = [_check(callee, i, parameters[i], value) for i, value in enumerate(given)]
        device = _device()
        chosen, config = choose(device, values, settings)
        arrays = [value for value in values if isinstance(value, jax.Array)]
        operands: list[Any] = []
        results: list[Any] = []
        layouts: tuple[list[Any], list[Any]] = [], []
        aliases = {}
        for index, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
            if not parameter.access or value is None:
                continue
            is_written, axes = parameter.access == "write", _axes(parameter, len(value.shape))
            is_given = isinstance(value, jax.Array)
            array = _varying_like(
                value if is_given else jnp.zeros(value.shape, value.dtype), arrays
            )
            place = len(results if is_written else operands)
            values[index] = _core.xla_placeholder(
                device, array.shape, _strides(array.shape, axes), array.dtype, place, is_written
            )
            if is_written and (is_given or zero):
                aliases[len(operands)] = len(results)
            if is_given or zero:
                operands.append(array)
                layouts[0].append(axes)
            if is_written:
                results.append(jax.typeof(array).update(weak_type=False))
                layouts[1].append(axes)
        key = int(hashlib.sha256(_calls.lasting_name(chosen).encode()).hexdigest()[:16], 16)
        plan = _core.xla_plan(chosen, key, config, device, tuple(values))
        outputs = jax.ffi.ffi_call(
            _TARGET,
            results,
            has_side_effect=has_state or not results,
            vmap_method="sequential",
            input_layouts=layouts[0],
            output_layouts=layouts[1],
            input_output_aliases=aliases,
        )(*operands, plan=numpy.frombuffer(plan, numpy.uint64))
        return outputs[0] if len(outputs) == 1 else tuple(outputs)

    return call
