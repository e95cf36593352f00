"""Compiles in a child process, and loads what it made in a thread.

A thread that compiled would hold the GIL against the caller for seconds, keep the compiler's memory for good, and
could not be stopped at exit.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from pathlib import Path
from typing import Any

from poolviz.engines.threads import per_process

MOST_REQUESTS = 64  # a layer that is turned away asks again on its next call
# Held while this process imports a compiler or runs LLVM. A fork or an exit waits for it: a child would inherit locks
# that nobody frees, and LLVM crashes if it is torn down under a thread.
COMPILING = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=COMPILING.acquire, after_in_parent=COMPILING.release, after_in_child=COMPILING.release)


class _Compiler:
    def __init__(self) -> None:
        self.requests: dict[Hashable, tuple[Any, Callable[[], object]]] = {}
        self.lock = threading.Lock()
        self.child: subprocess.Popen[bytes] | None = None
        self.is_working = False

    def work(self) -> None:
        while True:
            with self.lock:
                if not self.requests:
                    child, self.child, self.is_working = self.child, None, False
                    break
                key, (recipe, load) = next(iter(self.requests.items()))
            files = self._ask_child(recipe)
            try:
                with COMPILING:
                    from poolviz.engines import cache

                    with cache.in_memory(files):
                        load()  # which compiles here whatever the child did not
            except Exception:  # nobody is there to catch it, and other requests wait
                sys.excepthook(*sys.exc_info())
            del self.requests[key]
        _end(child)

    def _ask_child(self, recipe: Any) -> dict[str, bytes]:
        try:
            with COMPILING:
                self.child = child = self.child or _start_child()
            assert child.stdin and child.stdout
            pickle.dump(recipe, child.stdin)
            child.stdin.flush()
            return dict(pickle.load(child.stdout))
        except Exception:  # it could not start, it failed, or an exit has closed its pipes and now holds the lock
            with COMPILING:
                _end(self.child)
                self.child = None
            return {}


_compiler = per_process(_Compiler)


def request(key: Hashable, recipe: Any, load: Callable[[], object]) -> None:
    """Have the child compile `recipe`, and then call `load` in the background. One `key` waits only once."""
    compiler = _compiler()
    with compiler.lock, suppress(RuntimeError):  # no thread starts while Python exits
        if len(compiler.requests) < MOST_REQUESTS:
            compiler.requests.setdefault(key, (recipe, load))
        if not compiler.is_working:
            threading.Thread(target=compiler.work, name="poolviz-compiler", daemon=True).start()
            compiler.is_working = True


def _start_child() -> subprocess.Popen[bytes]:
    if getattr(sys, "frozen", False) or not sys.executable:
        raise OSError("There is no Python to start.")
    path = os.pathsep.join([*map(str, sys.path), str(Path(__file__).parents[2])])
    command = [sys.executable, "-P", "-c", f"import {__name__} as background; background.serve()"]
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    # In a process group of its own, it is spared the Ctrl-C that interrupts a cell of a notebook.
    return subprocess.Popen(command, env=os.environ | {"PYTHONPATH": path}, process_group=0, **pipes)


def _end(child: subprocess.Popen[bytes] | None) -> None:
    if child:
        with suppress(OSError), child:
            child.kill()


@atexit.register
def _stop() -> None:
    COMPILING.acquire()  # for good, so that the thread starts nothing more
    _end(_compiler().child)


def serve() -> None:
    """The child's side: answer each recipe with the cache files of its kernel."""
    from poolviz.engines import cache

    while True:  # until the parent's end of a pipe closes
        with cache.in_memory({}) as files:
            pickle.load(sys.stdin.buffer)().compile()
        pickle.dump(files, sys.stdout.buffer)
        sys.stdout.buffer.flush()
