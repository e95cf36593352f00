"""How kernels are compiled: free of the GIL, and cached on disk where that is possible."""

import hashlib
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import caching, compiler, registry, serialize
from numba.extending import register_jitable

from poolviz.engines.background import COMPILING
from poolviz.engines.simd.building import object_code

Kernel = Callable[..., Any]
MOST_FILES = 2000
_in_memory: list[dict[str, bytes]] = []


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:16].encode()


_FILES = {path: path.stat().st_mtime_ns for path in sorted(Path(__file__).parent.rglob("[!.]*.py"))}
_SOURCES = _digest(b"".join(map(Path.read_bytes, _FILES))).decode()


@contextmanager
def in_memory(files: dict[str, bytes]) -> Iterator[dict[str, bytes]]:
    """Look in `files` before the disk, and add to it all that is loaded or compiled. This needs no writable folder."""
    with COMPILING:
        _in_memory.append(files)
        try:
            yield files
        finally:
            _in_memory.pop()


def _file_name(*description: Any) -> str:
    processor = registry.cpu_target.target_context.codegen().magic_tuple()
    key = *description, processor, numba.__version__, np.__version__, sys.version
    return f"{_SOURCES}-{_digest(repr(key).encode()).decode()}.kernel"


def _folder() -> Path:
    if any(path.stat().st_mtime_ns != written for path, written in _FILES.items()):
        raise OSError("The sources have changed since they were hashed, perhaps before an import.")
    try:
        return Path(caching.FunctionCache(_digest).cache_path)
    except RuntimeError as error:
        raise OSError("None of the folders that Numba tries is writable.") from error


def _read(name: str) -> bytes | None:
    files = _in_memory[-1] if _in_memory else {}
    if name not in files:
        with suppress(OSError):
            checksum, _, data = (_folder() / name).read_bytes().partition(b"\n")
            if checksum == _digest(data):
                files[name] = data
    return files.get(name)


def _write(name: str, data: bytes) -> None:
    for files in _in_memory:
        files[name] = data
    with suppress(OSError):
        (_folder() / name).write_bytes(_digest(data) + b"\n" + data)
        paths = list(_folder().glob("*.kernel"))
        oldest = sorted(paths, key=lambda path: path.stat().st_mtime)[:-MOST_FILES] if len(paths) > MOST_FILES else []
        for path in paths:
            if not path.name.startswith(_SOURCES) or path in oldest:
                path.unlink()


class _DiskCache(caching.NullCache):  # type: ignore[misc]
    """One file for each kernel. Numba's own cache misses edits to what a kernel calls, and trusts damaged files."""

    def __init__(self, name: str) -> None:
        self.name = name

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        data = _read(_file_name(self.name, signature))
        return compiler.CompileResult._rebuild(context, *pickle.loads(data)) if data else None

    def save_overload(self, signature: Any, result: Any) -> None:
        _write(_file_name(self.name, signature), serialize.dumps(result._reduce()))


def compiled(function: Kernel, signature: Any) -> Kernel:
    """Compile `function` for Python to call, or load it from disk."""
    with COMPILING:
        dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
        dispatcher._cache = _DiskCache(f"{function.__module__}.{function.__qualname__}")
        dispatcher.compile(signature)
        dispatcher.disable_compile()
    return dispatcher  # type: ignore[no-any-return]


def for_any_strides(function: Kernel, examples: Sequence[Any], inputs: int) -> Kernel:
    """Compile `function` for arguments like these. It only reads the arrays among its first `inputs`."""

    def type_of(place: int, value: Any) -> Any:
        kind = numba.typeof(value)
        return kind.copy(layout="A", readonly=place < inputs) if isinstance(value, np.ndarray) else kind

    return compiled(function, tuple(type_of(*each) for each in enumerate(examples)))


def let_kernels_call(function: Kernel) -> None:
    register_jitable(error_model="numpy")(function)


class MachineCode:
    """A kernel for compiled code to call at `address`. Numba never frees code, so each has an engine of its own."""

    def __init__(self, symbol: str, code: bytes) -> None:
        machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
        module = llvm.parse_assembly("")
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address = self._engine.get_function_address(symbol)
        if not self.address:
            raise OSError(f"The compiled code has no {symbol}.")


def machine_code(name: str, build: Callable[[], Any]) -> MachineCode:
    """Load the kernel of that name, or compile the one that `build` gives."""
    with COMPILING:
        if not (data := _read(file_name := _file_name(name))):
            data = b"kernel\n" + object_code(build())
            _write(file_name, data)
        symbol, _, code = data.partition(b"\n")
        return MachineCode(symbol.decode(), code)
