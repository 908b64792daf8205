"""Building a graph by capturing streams."""

from __future__ import annotations

import contextlib
import operator
import os
import threading
from contextlib import ExitStack
from contextvars import Token
from typing import Any

from .._core import Device, Stream, enclosing
from . import _libraries, _native, _work
from ._definition import GraphDefinition
from ._executable import Graph
from ._options import GraphCompleteOptions, GraphDebugPrintOptions
from ._work import GraphCondition, Kind

MODES = ("relaxed", "thread_local", "global")
MOST_BRANCHES = 4096


class Capture:
    """What a builder shares with those split from it. It ends when the last of them is gone."""

    def __init__(self, definition: GraphDefinition, infers: bool) -> None:
        self.definition, self.infers = definition, infers
        self.is_open = self.has_begun = False
        self.thread: int | None = None  # the only one that can end it
        self.forks: list[Stream] = []
        self.unjoined = 0
        self.bodies: list[Capture] = []

    def begin(self, stream: Stream, mode: str) -> None:
        self.definition._begin_capture(stream, MODES.index(mode), self.infers)
        _native.count_capture(True)
        self.is_open = self.has_begun = True
        self.thread = None if mode == "relaxed" else threading.get_ident()

    def end(self) -> None:
        if self.thread not in (None, threading.get_ident()):
            raise RuntimeError("only the thread that began building can end it, unless relaxed")
        self.is_open = False
        try:
            self.definition._end_capture()
        finally:
            _native.count_capture(False)
            self.forks.clear()

    def abandon(self) -> None:
        """Ends it, and its bodies' before it, come what may."""
        for body in self.bodies:
            body.abandon()
        if self.is_open:
            with contextlib.suppress(RuntimeError):
                self.end()

    __del__ = abandon


class GraphBuilder(_native.Builder):
    """Stands for a stream, whose work becomes a graph. create_graph_builder() makes one.

    `with builder:` begins building if need be, makes the builder the stream of each call that is
    given none, and ends building. On a builder from split() it only sets the stream.
    """

    _shared: Capture | None
    _is_fork: bool
    _blocks: list[tuple[list[_native.Builder], Token[list[Any]], ExitStack]]

    def __init__(self) -> None:
        raise TypeError("create_graph_builder(), of a Device or a Stream, makes a GraphBuilder")

    @classmethod
    def _on(cls, stream: Stream, capture: Capture, *, is_fork: bool = False) -> GraphBuilder:
        self = cls.__new__(cls)
        self._stream, self._shared, self._blocks = stream, capture, []
        self._is_fork = is_fork
        return self

    @property
    def _capture(self) -> Capture:
        if self._shared is None:
            raise RuntimeError("the graph builder has been closed, or joined to another")
        return self._shared

    @property
    def _open(self) -> Capture:
        if not self._capture.is_open:
            raise RuntimeError("the graph builder is not building; call begin_building() first")
        return self._capture

    @property
    def stream(self) -> Stream:
        """The stream that it captures, which other libraries can be given."""
        if self._stream is None:
            raise RuntimeError("the graph builder has been closed, or joined to another")
        return self._stream

    def __cuda_stream__(self) -> tuple[int, int]:
        return self.stream.__cuda_stream__()

    @property
    def is_closed(self) -> bool:
        """Whether close() has been called."""
        return self._shared is None

    @property
    def is_building(self) -> bool:
        """Whether work that is sent to it is being captured."""
        return self._capture.is_open

    @property
    def is_join_required(self) -> bool:
        """Whether it came from split()."""
        return self._is_fork

    @property
    def graph_definition(self) -> GraphDefinition:
        """The graph, or the body, that it builds."""
        return self._capture.definition

    def begin_building(self, mode: str | None = "relaxed") -> GraphBuilder:
        """From now on, work for the builder's stream is added to the graph, and does not run.

        With "thread_local" or "global", the driver refuses unsafe calls, such as cudaMalloc, from
        this thread or from all.
        """
        mode = "relaxed" if mode is None else mode
        if mode not in MODES:
            raise ValueError(f"mode must be one of {MODES}, not {mode!r}")
        if self._capture.has_begun:
            state = "is already building" if self.is_building else "has ended; make another"
            raise RuntimeError(f"the graph builder {state}")
        self._capture.begin(self.stream, mode)
        return self

    def end_building(self) -> GraphBuilder:
        """End the capture, and give this builder."""
        capture = self._open
        if self._is_fork:
            raise RuntimeError("a builder from split() does not end; join it to the first")
        capture.end()
        if capture.unjoined:
            raise RuntimeError("building has ended with a split that was not joined")
        return self

    def __enter__(self) -> GraphBuilder:
        if not self.is_building:
            self.begin_building()
        cell: list[_native.Builder] = [self]
        device = self.stream.device
        libraries = (
            ExitStack()
            if device.is_cpu
            else _libraries.capture(device.device_id, self.stream.handle, self.attach)
        )
        self._blocks.append((cell, enclosing.set(cell), libraries))
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        cell, token, libraries = self._blocks.pop()
        libraries.close()
        cell.clear()
        enclosing.reset(token)
        if self._blocks or self._is_fork or self.is_closed:
            return
        if kind is not None:
            self._capture.abandon()
        elif self.is_building:
            self.end_building()

    def close(self) -> None:
        """Ends any building, and lets go of the graph. What complete() has made stays."""
        if self._shared is not None and not self._is_fork:
            self._shared.abandon()
        self._shared = self._stream = None

    def _finished(self) -> GraphDefinition:
        if self.is_building or not self._capture.has_begun:
            raise RuntimeError("the graph has not finished building; call end_building() first")
        return self.graph_definition

    def complete(self, options: GraphCompleteOptions | dict[str, Any] | None = None) -> Graph:
        """Make a Graph of what was built."""
        return self._finished().instantiate(options)

    def debug_dot_print(
        self,
        path: str | os.PathLike[str],
        options: GraphDebugPrintOptions | dict[str, bool] | None = None,
    ) -> None:
        """Write the graph to a file, in Graphviz's DOT language."""
        self._finished().debug_dot_print(path, options)

    def split(self, count: int) -> tuple[GraphBuilder, ...]:
        """This builder and `count - 1` more, whose work runs side by side until join()."""
        if not 2 <= operator.index(count) <= MOST_BRANCHES:
            raise ValueError(f"a split has 2 to {MOST_BRANCHES} branches, not {count}")
        capture = self._open
        streams = [self.stream.device.create_stream() for _ in range(count - 1)]
        capture.forks += streams
        for stream in streams:
            stream.wait(self.stream)
        capture.unjoined += len(streams)
        return self, *(self._on(stream, capture, is_fork=True) for stream in streams)

    @staticmethod
    def join(*graph_builders: GraphBuilder) -> GraphBuilder:
        """Give the one that was split, or else the first, after all others, which are closed."""
        if not all(isinstance(builder, GraphBuilder) for builder in graph_builders):
            raise TypeError("join() takes only GraphBuilders")
        builders = sorted(dict.fromkeys(graph_builders), key=lambda builder: builder._is_fork)
        if len(builders) < 2:
            raise ValueError("join() needs at least two builders")
        first, *others = builders
        if any(builder._open is not first._open for builder in others):
            raise ValueError("only builders of one graph, or of one body, can be joined")
        for builder in others:
            first.stream.wait(builder.stream)
            first._open.unjoined -= 1
            builder.close()
        return first

    def attach(self, owner: object) -> None:
        """Keep an object alive as long as the graph, its executables and their launches."""
        self.graph_definition.attach(owner)

    def _add(self, work: _work.Work) -> int:
        return _native.capture(self.stream, work)

    def embed(self, child: GraphBuilder | GraphDefinition) -> None:
        """Add a copy of a graph that is built."""
        self._add((Kind.CHILD, (), child._finished() if isinstance(child, GraphBuilder) else child))

    def callback(self, fn: object, *, user_data: object = None) -> None:
        """Add a call on the host, as host_launch() makes."""
        self._add((Kind.HOST, (), (fn, user_data)))

    def create_condition(self, default_value: int | None = None) -> GraphCondition:
        """Make a value for one conditional node. Each launch starts it at the default, if any."""
        return self._open.definition.create_condition(default_value)

    def _branch(self, kind: Kind, condition: GraphCondition, count: int = 0) -> list[GraphBuilder]:
        capture, device = self._open, self.stream.device
        node = self._add(_work.conditional(kind, condition, count))
        bodies = [Capture(body, capture.infers) for body in capture.definition._bodies(node)]
        capture.bodies += bodies
        return [self._on(device.create_stream(), body) for body in bodies]

    def if_then(self, condition: GraphCondition) -> GraphBuilder:
        """A builder for a body that runs if the condition is not 0."""
        return self._branch(Kind.IF, condition)[0]

    def if_else(self, condition: GraphCondition) -> tuple[GraphBuilder, GraphBuilder]:
        """Builders for two bodies, of which the second runs if the condition is 0."""
        then, otherwise = self._branch(Kind.IF_ELSE, condition)
        return then, otherwise

    def while_loop(self, condition: GraphCondition) -> GraphBuilder:
        """A builder for a body that runs for as long as the condition is not 0."""
        return self._branch(Kind.WHILE, condition)[0]

    def switch(self, condition: GraphCondition, count: int) -> tuple[GraphBuilder, ...]:
        """Builders for `count` bodies, of which the condition's number runs, if there is one."""
        return tuple(self._branch(Kind.SWITCH, condition, count))

    def __str__(self) -> str:
        return repr(self) if self.is_closed else str(self.graph_definition)


def create(home: Device | Stream, infers: object) -> GraphBuilder:
    stream = home.create_stream() if isinstance(home, Device) else home
    return GraphBuilder._on(stream, Capture(GraphDefinition(stream.device), bool(infers)))
