"""Compiles a fast kernel, and shares its tasks out among the thread pool's workers.

Waking a Python thread takes as long as a small layer does. So after a job, workers poll some shared state for a moment
before they sleep. The caller takes tasks too, and waits only for workers that have joined. So a job ends even if all
are busy elsewhere, and a second caller that finds the state taken works alone.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from functools import cache, partial
from typing import Any
from weakref import WeakValueDictionary

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from poolviz.engines import compiling
from poolviz.engines.background import COMPILING
from poolviz.engines.threads import THREADS, per_process, thread_pool
from poolviz.plan.layout import Array
from poolviz.plan.rules import ceil_div

LEAST_SHARED_WORK = 50_000  # cells; below that, a second thread costs more than it saves
IDLE_POLLS = 400_000  # about a tenth of a millisecond
POLLS_PER_YIELD = 1 << 14
# Places in the shared state. Those that are written often have a cache line each, and so has each thread's `_NEXT`.
_OWNER, _AWAKE, _INSIDE, _FLAGS, _OPEN, _CALL, _NEXT, _LINE = 0, 1, 16, 17, 32, 33, 48, 16
_KERNEL, _SCRATCH_BYTES, _TASKS, _CHUNK, _THREADS, _JOB = range(6)  # places in a launch's record
# Where NumPy's C interface puts an array's address. `ctypes.data` takes 1.3 µs an array, and a small layer 13.
_DATA = object.__basicsize__
_yield = types.ExternalFunction("SwitchToThread" if os.name == "nt" else "sched_yield", types.int32())
# A kernel's code is freed once no launch holds it, and it is not among the latest.
_compiled: WeakValueDictionary[str, compiling.MachineCode] = WeakValueDictionary()
_latest: deque[compiling.MachineCode] = deque(maxlen=64)
builtin: Callable[[Any], Any] = intrinsic(prefer_literal=True)
inline: Callable[[Any], Any] = numba.njit(
    error_model="numpy", forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False
)


@builtin
def pointer(typing: Any, address: Any, kind: Any) -> Any:
    result = types.CPointer(kind.instance_type)
    return result(address, kind), lambda context, builder, _, v: builder.inttoptr(v[0], context.get_value_type(result))


@builtin
def _atomic(typing: Any, name: Any, state: Any, at: Any, value: Any) -> Any:
    """Apply the atomic operation of that name, and return what was there."""
    if not isinstance(name, types.StringLiteral):
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.gep(values[1], [values[2]])
        if name.literal_value == "load":
            return builder.load_atomic(address, "seq_cst", 8, typ=ir.IntType(64))
        return builder.atomic_rmw(name.literal_value, address, values[3], "seq_cst")

    return types.int64(name, state, types.int64, types.int64), emit


@builtin
def _call(typing: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * len(arguments))
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), cgutils.unpack_tuple(builder, values[1]))

    return types.int64(address, arguments), emit


@inline
def _take_tasks(state: Any, thread: int) -> None:
    """Take a thread's own part first, whose cells its cache may hold, and then what is left of the others'."""
    record, job = pointer(state[_CALL], np.int64), state[_CALL] + 8 * _JOB
    x, y, argmax = state[_CALL + 1], state[_CALL + 2], state[_CALL + 3]
    scratch, chunk = state[_CALL + 4] + thread * record[_SCRATCH_BYTES], record[_CHUNK]
    for step in range(record[_THREADS]):
        part = (thread + step) % record[_THREADS]
        stop = record[_TASKS] * (part + 1) // record[_THREADS]
        low = _atomic("add", state, _NEXT + part * _LINE, chunk)
        while low < stop:
            flags = _call(record[_KERNEL], (job, x, y, argmax, scratch, low, min(low + chunk, stop)))
            if flags:
                _atomic("or", state, _FLAGS, flags)
            low = _atomic("add", state, _NEXT + part * _LINE, chunk)


@inline
def _after_poll(polls: int) -> int:
    """Count a poll, and now and then offer the core to whoever else wants it."""
    if (polls + 1) % POLLS_PER_YIELD == 0:
        _yield()
    return polls + 1


@inline
def _data(array: int) -> int:
    return int(pointer(array + _DATA, np.int64)[0]) if array else 0


def _run_job(state_at: int, record_at: int, x: int, y: int, argmax: int, scratch: int) -> int:
    """The caller's side of a job. The arrays come as their `id`."""
    state, record, polls = pointer(state_at, np.int64), pointer(record_at, np.int64), 0
    arrays = _data(x), _data(y), _data(argmax), (_data(scratch) + 63) // 64 * 64
    if record[_THREADS] == 1 or _atomic("xchg", state, _OWNER, 1):
        return int(_call(record[_KERNEL], (record_at + 8 * _JOB, *arrays, np.int64(0), record[_TASKS])))
    state[_FLAGS], state[_CALL] = 0, record_at
    for number, address in enumerate(arrays):
        state[_CALL + 1 + number] = address
    for thread in range(record[_THREADS]):
        state[_NEXT + thread * _LINE] = record[_TASKS] * thread // record[_THREADS]
    _atomic("add", state, _OPEN, 1)  # odd while a job is open
    _take_tasks(state, 0)
    _atomic("add", state, _OPEN, 1)
    while _atomic("load", state, _INSIDE, 0):
        polls = _after_poll(polls)
    flags = state[_FLAGS]
    _atomic("xchg", state, _OWNER, 0)
    return int(flags)


def _join_jobs(shared: Array, thread: int) -> None:
    """A worker's side: join each job that opens, until none has for a while."""
    state, done, polls = pointer(shared.ctypes.data, np.int64), 0, 0
    _atomic("add", state, _AWAKE, 1)
    while polls < IDLE_POLLS:
        job_number, polls = _atomic("load", state, _OPEN, 0), _after_poll(polls)
        if job_number % 2 and job_number != done:
            _atomic("add", state, _INSIDE, 1)
            if _atomic("load", state, _OPEN, 0) == job_number:  # or the caller has left, and its arrays with it
                _take_tasks(state, thread)
            _atomic("sub", state, _INSIDE, 1)
            done, polls = job_number, 0
    _atomic("sub", state, _AWAKE, 1)


@cache
def _both_sides() -> tuple[compiling.Kernel, compiling.Kernel]:
    caller = compiling.compiled(_run_job, (numba.int64,) * 6)
    return caller, compiling.compiled(_join_jobs, (numba.int64[::1], numba.int64))


class _Workers:
    def __init__(self) -> None:
        self.run_job, self.join_jobs = _both_sides()
        self.state = np.zeros(_NEXT + THREADS * _LINE, np.int64)
        self.address, self.view = self.state.ctypes.data, self.state.data  # a view is quicker to read one number from
        self.polling: dict[int, Future[None]] = {}
        self.lock = threading.Lock()  # two workers with one number would share their scratch

    def wake(self) -> None:
        with self.lock, suppress(RuntimeError):  # the pool takes no work while Python exits
            for thread in range(1, THREADS):
                if thread not in self.polling or self.polling[thread].done():
                    self.polling[thread] = thread_pool().submit(self.join_jobs, self.state, thread)


_workers = per_process(_Workers)


class Launch:
    """The kernel `build(*description)` with its job, whose addresses point into the arrays that are `kept`.

    `work` counts the cells that are read and written, and `scratch` the bytes that each thread needs.
    """

    def __init__(
        self, build: Any, description: Any, job: Any, tasks: int, work: int, scratch: int = 0, kept: object = None
    ) -> None:
        self.name, self._kept = f"{build.__module__}{description}", kept
        self._build = partial(build, *description)
        self._code: compiling.MachineCode | None = None
        # Several chunks for each thread, so that one that starts late or runs slowly holds nobody up.
        chunk = ceil_div(tasks, THREADS * min(work // LEAST_SHARED_WORK // 3 + 1, 4))
        self._threads = THREADS if work >= LEAST_SHARED_WORK and chunk < tasks else 1
        self._scratch = ceil_div(scratch, 128) * 128
        self._record = np.array([0, self._scratch, tasks, chunk, self._threads, *_flat(job)], np.int64)
        self._address = self._record.ctypes.data

    def is_compiled(self) -> bool:
        return self._code is not None or self._take(_compiled.get(self.name))

    def _take(self, code: compiling.MachineCode | None) -> bool:
        if code:
            self._record[_KERNEL], self._code = code.address, code
        return code is not None

    def compile(self) -> Callable[[Array, Array, Array | None], int]:
        """Compile or load the kernel, unless that is done, and return what runs it."""
        if not self.is_compiled():
            with COMPILING:
                if not self.is_compiled():
                    _both_sides()
                    code = _compiled[self.name] = compiling.machine_code(self.name, self._build)
                    _latest.append(code)
                    self._take(code)
        return self

    def __call__(self, x: Array, y: Array, argmax: Array | None = None) -> int:
        """Run on C-contiguous arrays of just the job's sizes, and return nonzero if the kernel raised a flag."""
        if not self._code:
            self.compile()
        workers = _workers()
        if workers.view[_AWAKE] < self._threads - 1:
            workers.wake()
        scratch = np.empty(self._scratch * self._threads + 64, np.uint8) if self._scratch else y
        argmax_id = 0 if argmax is None else id(argmax)
        flags: int = workers.run_job(workers.address, self._address, id(x), id(y), argmax_id, id(scratch))
        return flags


def _flat(job: Any) -> Iterator[int]:
    for part in job:
        yield from _flat(part) if isinstance(part, tuple) else [part]
