"""Save files so that all are written whole, or none is touched."""

import contextlib
import errno
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path


def is_stream(path: Path) -> bool:
    """Whether `path` is a device, a pipe or this process's own output, which is written to and never replaced."""
    return path.exists() and not path.is_dir() and (not path.is_file() or is_standard_output(path))


def is_standard_output(path: Path) -> bool:
    """Whether `path` is where this process prints, as /dev/stdout is."""
    with contextlib.suppress(OSError):
        return os.path.samestat(path.stat(), os.fstat(1))
    return False


@contextlib.contextmanager
def saving(contents: Mapping[Path, bytes]) -> Iterator[None]:
    """Write each file beside its place, run the block, and only then move them all into place.

    A link is followed, and a file that is replaced keeps its permissions and, where allowed, its owner.
    """
    streams = [path for path in contents if is_stream(path)]
    with contextlib.ExitStack() as folders, contextlib.ExitStack() as undo:
        staged = {path: _stage(path, contents[path], folders) for path in contents if path not in streams}
        yield
        for path in streams:
            with contextlib.suppress(BrokenPipeError), path.open("ab") as stream:
                stream.write(contents[path])
        for left, (path, new) in zip(range(len(staged), 0, -1), staged.items(), strict=True):
            target = Path(os.path.realpath(path))
            with _naming(path):
                if not target.exists():
                    undo.callback(target.unlink, missing_ok=True)
                elif left > 1:  # kept until the others are in place
                    undo.callback(os.replace, target.replace(new.with_name("old")), target)
                new.replace(target)
        undo.pop_all()


def save(path: Path, content: bytes) -> None:
    """Write one file whole, or leave it as it was."""
    with saving({path: content}):
        pass


def _stage(path: Path, content: bytes, folders: contextlib.ExitStack) -> Path:
    target = Path(os.path.realpath(path))
    with _naming(path):
        if target.is_symlink():
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
        if target.exists():
            target.open("r+b").close()  # renaming alone would replace a read-only file
        new = Path(folders.enter_context(tempfile.TemporaryDirectory(prefix=".poolviz-", dir=target.parent)), "new")
        with new.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            with contextlib.suppress(OSError, AttributeError):  # Windows has no owners
                os.chown(new, target.stat().st_uid, target.stat().st_gid)
            shutil.copymode(target, new)
    return new


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    """An error names the user's file, not the temporary one."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
