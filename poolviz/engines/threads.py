"""The thread pool of both CPU engines. A caller works too, and never waits for a worker that has not started."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_WANTED = os.environ.get("NUMBA_NUM_THREADS", "").strip()  # as Numba reads it, but without importing that
THREADS = max(1, min(int(_WANTED) if _WANTED.isdecimal() else _CORES, 16))


def per_process[T](function: Callable[..., T]) -> Callable[..., T]:
    """Cache a function's results until a fork, whose child has none of the parent's threads."""
    cached = cache(function)
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=cached.cache_clear)
    return cached


@per_process
def thread_pool() -> ThreadPoolExecutor:
    """The workers, which start when they are first needed."""
    return ThreadPoolExecutor(max(THREADS - 1, 1), "poolviz")


def for_each(function: Callable[[Any], object], parts: Sequence[Any]) -> None:
    """Call `function` on every part, in this thread and in any workers that are free."""
    futures = [thread_pool().submit(function, part) for part in parts[1:]]
    function(parts[0])
    for part, future in zip(parts[1:], futures, strict=True):
        if future.cancel():
            function(part)
        else:
            future.result()
