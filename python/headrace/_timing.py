"""Timing a kernel, a graph or a function."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from typing import Any

from . import _calls, _core
from ._core import Device, Kernel, LaunchConfig


def format_time(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.2f} {unit}"


@dataclass(frozen=True)
class Timing:
    """The time of one run, after a warm-up and with a cold L2 cache."""

    median: float
    """In seconds."""
    spread: float
    """The interquartile range, in seconds."""
    runs: int
    bandwidth: float | None
    """The bytes of a kernel's arrays, each counted once, per second. None for other work."""
    peak_bandwidth: float | None
    """That of the GPU's memory. None on the CPU device."""

    def __str__(self) -> str:
        text = f"{format_time(self.median)} ± {format_time(self.spread)} in {self.runs} runs"
        if self.bandwidth:
            text += f", {self.bandwidth / 1e9:.4g} GB/s"
        if self.bandwidth and self.peak_bandwidth:
            share = self.bandwidth / self.peak_bandwidth
            text += f" ({share:.0%} of the peak, {self.peak_bandwidth / 1e9:.0f} GB/s)"
        return text


def _timing(median: float, spread: float, runs: int, size: int, device: Device) -> Timing:
    peak = None
    if not device.is_cpu:
        # The clock is in kHz and the width in bits, with two transfers in a cycle.
        read = device._read_property
        peak = 2e3 * read("memory_clock_rate") * read("global_memory_bus_width") / 8
    return Timing(median, spread, runs, size / median if size and median else None, peak)


def benchmark(work: Any, /, *args: Any, **keywords: Any) -> Timing:
    """Time a kernel's call, a Graph, or any function with these arguments.

    A kernel runs on copies of the arrays that it writes. A graph and a function run as they are,
    many times. A function's time is the host's, until the current device is idle.
    """
    if isinstance(work, (Kernel, _core.Dispatcher)):
        names = tuple(each.name for each in work.parameters)  # type: ignore[union-attr]
        values, settings = _calls.arrange(work.name, names, args, keywords)  # type: ignore[union-attr]
        stream = settings.pop("stream", None)
        if isinstance(work, Kernel):
            kernel, config = work, LaunchConfig(**settings)
        else:
            kernel, config, _ = work._choice_for(*values)
        return _timing(*_core.benchmark_kernel(kernel, config, tuple(values), stream))
    graphs = sys.modules.get("headrace.graph")
    if graphs and isinstance(work, graphs.Graph):
        return _time_graph(work, *args, **keywords)
    if not callable(work):
        raise TypeError(f"benchmark takes a kernel, a Graph or a function, not {work!r}")

    def run() -> None:
        result = work(*args, **keywords)
        if result is not None and "jax" in sys.modules:
            sys.modules["jax"].block_until_ready(result)

    return _timing(*_core.benchmark_function(run))


def _time_graph(graph: Any, stream: object = None) -> Timing:
    graph.launch(stream)  # which follows the libraries that made its arrays
    return _timing(*_core.benchmark_graph(graph, stream))
