"""Capturing PyTorch's and CuPy's operations inside a builder's block.

Each library's current stream becomes the builder's. What they allocate there comes from a pool
that the graph keeps, or a replay would overwrite whatever had been given that memory since.
"""

from __future__ import annotations

import contextlib
import sys
import weakref
from collections.abc import Callable
from typing import Any


class _TorchPool:
    def __init__(self, torch: Any, index: int, stack: contextlib.ExitStack) -> None:
        pool = torch.cuda.graph_pool_handle()
        torch._C._cuda_beginAllocateCurrentStreamToPool(index, pool)
        stack.callback(torch._C._cuda_endAllocateToPool, index, pool)
        weakref.finalize(self, torch._C._cuda_releasePool, index, pool).atexit = False


def capture(index: int, handle: int, attach: Callable[[object], None]) -> contextlib.ExitStack:
    """Turns the libraries that use a GPU to a capturing stream, until the result is closed."""
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    with contextlib.ExitStack() as stack:
        if torch and torch.cuda.is_initialized():
            stack.enter_context(torch.cuda.stream(torch.cuda.ExternalStream(handle, index)))
            attach(_TorchPool(torch, index, stack))
        if cupy:
            pool = cupy.cuda.MemoryPool()
            attach(pool)
            stack.enter_context(cupy.cuda.ExternalStream(handle, index))
            stack.enter_context(cupy.cuda.using_allocator(pool.malloc))
        return stack.pop_all()
