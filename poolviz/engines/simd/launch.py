"""Loads a fast kernel, and makes of it and its job a function that Python calls as quickly as a built-in one."""

import ctypes
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache as once
from typing import Any
from weakref import WeakValueDictionary

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from poolviz.engines import cache
from poolviz.engines.background import COMPILING
from poolviz.engines.simd import building, sharing, target
from poolviz.engines.threads import THREADS, thread_pool
from poolviz.plan.layout import Array
from poolviz.plan.rules import ceil_div

LEAST_SHARED_WORK = 50_000  # cells; below that, a second thread costs more than it saves
_METH_FASTCALL = 0x80


class _Code:
    """A module's machine code, from disk or else from what `trace` gives. It lives as long as its own engine does."""

    def __init__(self, name: str, trace: Callable[[], Any]) -> None:
        file_name = cache.file_name(name, target.TRIPLE, target.CPU, target.FEATURES, llvmlite.__version__)
        if not (code := cache.read(file_name)):
            cache.write(file_name, code := building.object_code(trace()))
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.machine())
        self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address_of = once(self._engine.get_function_address)


# A kernel's code is freed once no launch holds it, and it is not among the latest.
_compiled: WeakValueDictionary[str, _Code] = WeakValueDictionary()
_latest: deque[_Code] = deque(maxlen=64)


class _Workers:
    """The state that the threads share, and the code of both sides."""

    def __init__(self) -> None:
        self._code, self.state = (
            _Code("sharing", sharing.traced),
            np.empty(sharing.NEXT + THREADS * sharing.LINE, np.int64),
        )
        self._join_jobs = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)(self._code.address_of("join_jobs"))
        self._name = np.frombuffer(b"launch\0", np.uint8)
        self._method = np.array([self._name.ctypes.data, self._code.address_of("run_job"), _METH_FASTCALL, 0], np.int64)
        kind = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)
        self._new_function = kind(("PyCFunction_NewEx", ctypes.pythonapi))
        self._reset()
        if hasattr(os, "register_at_fork"):  # the child has none of the parent's threads
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.state.fill(0)
        self._polling: dict[int, Future[None]] = {}
        self._lock = threading.Lock()  # two workers with one number would share their scratch

    def _wake(self) -> None:
        with self._lock, suppress(RuntimeError):  # the pool takes no work while Python exits
            for thread in range(1, THREADS):
                if thread not in self._polling or self._polling[thread].done():
                    self._polling[thread] = thread_pool().submit(self._join_jobs, self.state.ctypes.data, thread)

    def function(self, record: Array, *kept: object) -> Any:
        """`sharing.run_job` for this record. All that is `kept` lives as long as the function does."""
        record[sharing.STATE] = self.state.ctypes.data
        return self._new_function(self._method.ctypes.data, (record, self._wake, None, kept), None)


_workers = once(_Workers)


class Launch:
    """The kernel `build(*description)` with its job, whose addresses point into the arrays that are `kept`.

    `work` counts the cells that are read and written, and `scratch` the bytes that each thread needs.
    """

    def __init__(
        self, build: Any, description: Any, job: Any, tasks: int, work: int, scratch: int = 0, kept: object = None
    ) -> None:
        self.name, self._kept = f"{build.__module__}{description}", kept
        self._trace = lambda: building.traced(build(*description))
        # Several chunks for each thread, so that one that starts late or runs slowly holds nobody up.
        chunk = ceil_div(tasks, THREADS * min(work // LEAST_SHARED_WORK // 3 + 1, 4))
        threads = THREADS if work >= LEAST_SHARED_WORK and chunk < tasks else 1
        self._record = np.array([0, 0, ceil_div(scratch, 128) * 128, tasks, chunk, threads, *_flat(job)], np.int64)
        self._code: _Code | None = None

    def is_compiled(self) -> bool:
        self._code = self._code or _compiled.get(self.name)
        return self._code is not None

    def compile(self) -> Callable[[Array, Array, Array | None], bool]:
        """Compile or load the kernel, unless that is done, and return what runs it.

        That takes exactly three arguments, unchecked: x, y and any argmax, C-contiguous and of just the job's sizes.
        It returns whether the kernel raised its flag.
        """
        if not self.is_compiled():
            with COMPILING:
                if not self.is_compiled():
                    _workers()
                    code = _Code(self.name, self._trace)
                    code.address_of("kernel")
                    self._code = _compiled[self.name] = code
                    _latest.append(code)
        assert self._code
        self._record[sharing.KERNEL] = self._code.address_of("kernel")
        run: Callable[[Array, Array, Array | None], bool] = _workers().function(self._record, self._code, self._kept)
        return run


def _flat(job: Any) -> Iterator[int]:
    for part in job:
        yield from _flat(part) if isinstance(part, tuple) else [part]
