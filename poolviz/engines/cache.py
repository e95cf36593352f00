"""Compiled code on disk, one file for each kernel. This needs no compiler, and nothing that fails here stops an answer.

Numba's own cache misses edits to what a kernel calls, and trusts damaged files.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from poolviz.engines.background import COMPILING

MOST_FILES = 2000
_HERE = Path(__file__).parent
_in_memory: list[dict[str, bytes]] = []


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


_FILES = {path: path.stat().st_mtime_ns for path in sorted(_HERE.rglob("[!.]*.py"))}
_SOURCES = _digest(b"".join(map(Path.read_bytes, _FILES)))


def file_name(*description: object) -> str:
    """The name for a kernel, given all that it depends on besides the engines' sources and Python."""
    return f"{_SOURCES}-{_digest(repr((description, sys.version)).encode())}.kernel"


@contextmanager
def in_memory(files: dict[str, bytes]) -> Iterator[dict[str, bytes]]:
    """Look in `files` before the disk, and add to it all that is loaded or compiled. This needs no writable folder."""
    with COMPILING:
        _in_memory.append(files)
        try:
            yield files
        finally:
            _in_memory.pop()


def _folder() -> Path:
    if any(path.stat().st_mtime_ns != written for path, written in _FILES.items()):
        raise OSError("The sources have changed since they were hashed, perhaps before an import.")
    own = f"poolviz-{_digest(bytes(_HERE))}"  # since each installation deletes the files that are not its own
    chosen = os.environ.get("NUMBA_CACHE_DIR")
    users = os.environ.get("LOCALAPPDATA") or os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    for folder in (*([Path(chosen, own)] if chosen else []), _HERE / "__pycache__", Path(users, own)):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    raise OSError("No folder is writable.")


def read(name: str) -> bytes | None:
    """What was written under `name`, if it is there and whole."""
    files = _in_memory[-1] if _in_memory else {}
    if name not in files:
        with suppress(OSError):
            checksum, _, data = (_folder() / name).read_bytes().partition(b"\n")
            if checksum == _digest(data).encode():
                files[name] = data
    return files.get(name)


def write(name: str, data: bytes) -> None:
    """Save a kernel, and delete those of other sources, and the oldest of too many."""
    for files in _in_memory:
        files[name] = data
    with suppress(OSError):
        folder = _folder()
        (folder / name).write_bytes(_digest(data).encode() + b"\n" + data)
        names = [each for each in os.listdir(folder) if each.endswith(".kernel")]
        stale = [each for each in names if not each.startswith(_SOURCES)]
        if not stale and len(names) > MOST_FILES:
            stale = sorted(names, key=lambda each: (folder / each).stat().st_mtime)[: len(names) - MOST_FILES * 3 // 4]
        for each in stale:
            (folder / each).unlink()
