"""Nobody waits for a compile that their job does not repay.

A stand-in answers first, with the same bits. Once it is called again and again, its kernel compiles in the background.
"""

import os
import time
import warnings
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

from poolviz.engines import background
from poolviz.plan.checks import one_of

MODE = os.environ.get("POOLVIZ_COMPILE") or "background"
HOT_CALLS, HOT_SECONDS = 4, 0.2
_mode: ContextVar[str | None] = ContextVar("mode", default=None)


def mode() -> str:
    return _mode.get() or MODE


@contextmanager
def in_mode(name: str) -> Iterator[None]:
    """Override `MODE` in this thread: "wait" for each compile, or "never" start one that the job can do without."""
    token = _mode.set(name)
    try:
        yield
    finally:
        _mode.reset(token)


class Compilable(Protocol):
    """What a recipe makes."""

    def is_compiled(self) -> bool: ...

    def compile(self) -> Callable[..., Any]: ...


Recipe = Callable[[], Compilable]  # it can be pickled, and may import a compiler


@dataclass
class _Use:
    """How much the stand-ins for one kernel have been called."""

    since: float = 0
    calls: int = 0
    seconds: float = 0
    was_compiled: bool = False
    has_failed: bool = False

    def is_hot(self, now: float, is_costly: bool) -> bool:
        """A burst of calls in a script that is about to end does not count."""
        keeps_coming = self.calls >= HOT_CALLS and now - self.since >= HOT_SECONDS
        return self.seconds >= HOT_SECONDS or (keeps_coming and not is_costly)


@lru_cache(maxsize=1024)
def _use_of(key: Hashable) -> _Use:
    return _Use()


class Staged:
    """Runs `stand_in` at first, and then the kernel of `recipe`. Those with one `key` share a kernel, as a rule.

    A job that `repays` its compile, since the stand-in would take longer, waits for it. A kernel that
    `is_costly` even to load is not earned by a few quick calls.
    """

    def __init__(
        self, recipe: Recipe, key: Hashable, stand_in: Callable[..., Any], repays: bool = False, is_costly: bool = False
    ) -> None:
        self.recipe, self._use, self._stand_in, self._repays = recipe, _use_of(key), stand_in, repays
        self._is_costly = is_costly
        self._made: Compilable | None = None
        self.kernel: Callable[..., Any] | None = None

    def ready(self) -> Callable[..., Any] | None:
        """The kernel, if it is compiled or worth waiting for. Otherwise, this counts a call of the stand-in."""
        name, use = one_of("POOLVIZ_COMPILE", mode(), ("background", "wait", "never")), self._use
        if use.was_compiled and name != "never":
            self._made = self._made or self.recipe()
            if self._made.is_compiled():
                self.kernel = self._made.compile()
                return self.kernel
        if name == "wait" or self._repays:
            self.compile()
            return self.kernel
        now = time.monotonic()
        use.since, use.calls = use.since or now, use.calls + 1
        if name == "background" and not use.has_failed and use.is_hot(now, self._is_costly):
            background.request(id(use), self.recipe, self.compile)
        return None

    def stand_in(self, *arguments: Any) -> Any:
        start = time.monotonic()
        result = self._stand_in(*arguments)
        self._use.seconds += time.monotonic() - start
        return result

    def run(self, *arguments: Any) -> Any:
        return (self.kernel or self.ready() or self.stand_in)(*arguments)

    def compile(self) -> None:
        """Compile the kernel or load it, in this thread."""
        use = self._use
        with background.COMPILING:
            if use.has_failed:
                return
            try:
                self.kernel = (self._made or self.recipe()).compile()
            except MemoryError:
                raise
            except Exception as error:  # the kernels lean on Numba's or LLVM's internals
                use.has_failed = True
                message = f"A fast kernel failed to compile, so a slower one answers. {error}"
                warnings.warn(message, RuntimeWarning, stacklevel=1)
                return
            use.since, use.calls, use.seconds, use.was_compiled = 0, 0, 0, True
