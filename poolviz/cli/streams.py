"""Standard output and error that do not decide the exit status when no one reads them."""

import contextlib
import io
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, TextIO


class _Stream:
    """After its first failure, a stream discards all, so that Python's own last flush cannot fail."""

    def __init__(self, stream: TextIO, ignored: type[OSError]) -> None:
        self._stream, self._ignored = stream, ignored
        if isinstance(stream, io.TextIOWrapper):  # a redirected stream on Windows has no ⌈ or →
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(lambda: self._stream.write(text))
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OSError as error:
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            if not isinstance(error, self._ignored):
                raise


@contextlib.contextmanager
def surviving_closed_pipes() -> Iterator[None]:
    """Let a command run to its end, and so to its own status, when the reader of its output has gone."""
    output: Any = _Stream(sys.stdout or io.StringIO(), BrokenPipeError)
    errors: Any = _Stream(sys.stderr or io.StringIO(), OSError)
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
        yield
