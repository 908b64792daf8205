"""Who listens to a completion queue: an event loop, or the thread that serves on_done."""

from __future__ import annotations

import contextvars
import select
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import asyncio

Waiter = Callable[[int], None]


def loop_finder() -> Callable[[], asyncio.AbstractEventLoop | None]:
    import asyncio

    return asyncio._get_running_loop


def watch_from_loop(descriptor: int, waiter: Waiter, loop: asyncio.AbstractEventLoop) -> None:
    """The loop's reference is the waiter's only one, so closing the loop drops its waits."""
    contextvars.Context().run(loop.add_reader, descriptor, waiter, descriptor)


def watch_from_thread(descriptor: int, waiter: Waiter, _: None) -> None:
    def serve() -> None:
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        while poller.poll():
            waiter(descriptor)

    threading.Thread(target=serve, name="headrace-on-done", daemon=True).start()


def fail(future: asyncio.Future[object], error: BaseException) -> None:
    if isinstance(error, StopIteration):  # which a future refuses
        cause, error = error, RuntimeError("a host function raised StopIteration")
        error.__cause__ = cause
    future.set_exception(error)
