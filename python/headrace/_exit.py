"""The end of a process: queued work, host functions too, runs while the interpreter is whole."""

from __future__ import annotations

import atexit
import os
import sys

from . import _core


def _finish() -> bool:
    return _core.finish(isinstance(getattr(sys, "last_value", None), KeyboardInterrupt))


def _at_exit() -> None:
    _finish()
    _core.shut_down()


def _end_worker() -> None:
    is_whole = _finish()
    _core.shut_down()
    if not is_whole:
        sys.stdout.flush()
        os._exit(1)


def _watch_worker(_: object = None) -> None:
    sys.modules["multiprocessing.util"].Finalize(None, _end_worker, exitpriority=-100)


def _after_fork() -> None:
    """A worker starts by dropping its parent's finalizers, and then runs these hooks."""
    if util := sys.modules.get("multiprocessing.util"):
        util.register_after_fork(_core, _watch_worker)


def install() -> None:
    """multiprocessing's forked workers leave by os._exit, and so skip atexit."""
    atexit.register(_at_exit)
    os.register_at_fork(after_in_child=_after_fork)
    process = sys.modules.get("multiprocessing.process")
    if process and "multiprocessing.util" in sys.modules:
        if process.parent_process():
            _watch_worker()
        else:
            _after_fork()
