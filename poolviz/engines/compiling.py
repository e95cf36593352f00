"""How kernels are compiled: free of the GIL, and cached on disk where that is possible."""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching, ccallback, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock

Kernel = Callable[..., Any]

if hasattr(os, "register_at_fork"):  # a fork waits for a compile, or the child would inherit a lock that nobody frees
    _lock = global_compiler_lock
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:16].encode()


_FILES = {path: path.stat().st_mtime_ns for path in sorted(Path(__file__).parent.rglob("[!.]*.py"))}
_SOURCES = _digest(b"".join(map(Path.read_bytes, _FILES))).decode()


class _DiskCache(caching.NullCache):  # type: ignore[misc]
    """One file for each kernel. Numba's own cache misses edits to what a kernel calls, and trusts damaged files."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _path(self, signature: Any, codegen: Any) -> Path:
        if any(path.stat().st_mtime_ns != written for path, written in _FILES.items()):
            raise OSError("The sources have changed since they were hashed, perhaps before an import.")
        try:
            folder = Path(caching.FunctionCache(_digest).cache_path)
        except RuntimeError as error:
            raise OSError("None of the folders that Numba tries is writable.") from error
        key = self.name, signature, codegen.magic_tuple(), numba.__version__, np.__version__, sys.version
        return folder / f"{_SOURCES}-{_digest(repr(key).encode()).decode()}.kernel"

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            checksum, _, data = self._path(signature, context.codegen()).read_bytes().partition(b"\n")
            if checksum == _digest(data):
                return compiler.CompileResult._rebuild(context, *pickle.loads(data))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(OSError):
            path, data = self._path(signature, result.codegen), serialize.dumps(result._reduce())
            path.write_bytes(_digest(data) + b"\n" + data)
            for other in path.parent.glob("*.kernel"):
                if not other.name.startswith(_SOURCES):
                    other.unlink()


def compiled(function: Kernel, signature: Any) -> Kernel:
    """Compile `function` for Python to call, or load it from disk."""
    with global_compiler_lock:
        dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
        dispatcher._cache = _DiskCache(f"{function.__module__}.{function.__qualname__}")
        dispatcher.compile(signature)
        dispatcher.disable_compile()
    return dispatcher  # type: ignore[no-any-return]


def compiled_for_c(function: Kernel, name: str, arguments: tuple[Any, ...]) -> Any:
    """The same for compiled code to call, at the result's `address`. `name` tells one closure from another."""
    function.__qualname__ = name
    callback: Any = ccallback.CFunc(function, (arguments, numba.int64), {}, {"error_model": "numpy", "_nrt": False})
    callback._cache = _DiskCache(name)
    callback.compile()
    return callback


def general_kernel(inputs: int) -> Callable[[Kernel], Kernel]:
    """Compile a function on its first call, once for all strides. It only reads its first `inputs` arrays.

    The number types of its first two arrays must settle all its other types.
    """

    def type_of(place: int, value: Any) -> Any:
        kind = numba.typeof(value)
        return kind.copy(layout="A", readonly=place < inputs) if isinstance(value, np.ndarray) else kind

    def decorate(function: Kernel) -> Kernel:
        versions: dict[Any, Kernel] = {}

        def run(*arguments: Any) -> None:
            if (key := (arguments[0].dtype, arguments[1].dtype)) not in versions:
                versions[key] = compiled(function, tuple(type_of(*each) for each in enumerate(arguments)))
            versions[key](*arguments)

        return run

    return decorate


def helper(function: Kernel) -> Kernel:
    """Let general kernels call `function`."""
    return numba.njit(error_model="numpy")(function)  # type: ignore[no-any-return]
