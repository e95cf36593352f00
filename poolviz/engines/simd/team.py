"""Threads that share a kernel's tasks.

Waking a Python thread takes as long as a small layer does. So after a job, helpers watch a shared board for a
moment before they sleep. The caller takes tasks too, and waits only for helpers that have joined. So a job ends
even if there are none, as in a forked child, and a second caller that finds the board taken works alone.
"""

import os
import threading
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from poolviz.engines.compiling import THREADS
from poolviz.engines.simd.building import inline, unpack
from poolviz.engines.simd.vectors import builtin, pointer
from poolviz.plan.layout import Array

WATCHES = 400_000  # about a tenth of a millisecond
# Places on the board. Those that are written often have cache lines of their own, and each seat has one for `_NEXT`.
_OWNER, _AWAKE, _INSIDE, _FLAGS, _OPEN, _CALL, _NEXT, _LINE = 0, 1, 16, 17, 32, 33, 48, 16
_TEN_NUMBERS = (0,) * 10
_DATA = object.__basicsize__  # where NumPy's C interface puts an array's address. Asking Python takes a microsecond


@builtin
def _atomic(typing: Any, name: Any, board: Any, at: Any, value: Any) -> Any:
    """Returns what was there."""
    if not isinstance(name, types.StringLiteral):
        return None

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = builder.gep(values[1], [values[2]])
        if name.literal_value == "load":
            return builder.load_atomic(address, "seq_cst", 8, typ=ir.IntType(64))
        return builder.atomic_rmw(name.literal_value, address, values[3], "seq_cst")

    return types.int64(name, board, types.int64, types.int64), emit


@builtin
def _call(typing: Any, address: Any, arguments: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * len(arguments))
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), cgutils.unpack_tuple(builder, values[1]))

    return types.int64(address, arguments), emit


@inline
def _take_tasks(address: int, seat: int) -> None:
    """A thread's own part first, whose cells its cache may hold. Then what is left of the others'."""
    board = pointer(address, np.int64)
    kernel, job, x, y, extra, scratch, room, tasks, share, seats = unpack(address + 8 * _CALL, _TEN_NUMBERS)
    for turn in range(seats):
        part = (seat + turn) % seats
        stop, low = tasks * (part + 1) // seats, _atomic("add", board, _NEXT + part * _LINE, share)
        while low < stop:
            flags = _call(kernel, (job, x, y, extra, scratch + seat * room, low, min(low + share, stop)))
            if flags:
                _atomic("or", board, _FLAGS, flags)
            low = _atomic("add", board, _NEXT + part * _LINE, share)


@inline
def _data(array: int) -> int:
    return int(pointer(array + _DATA, np.int64)[0]) if array else 0


@numba.njit("int64(" + "int64, " * 10 + "int64)", cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _lead(
    address: int,
    kernel: int,
    job: int,
    x: int,
    y: int,
    extra: int,
    scratch: int,
    room: int,
    tasks: int,
    share: int,
    seats: int,
) -> int:
    board, x, y, extra, scratch = (
        pointer(address, np.int64),
        _data(x),
        _data(y),
        _data(extra),
        (_data(scratch) + 63) // 64 * 64,
    )
    if seats == 1 or _atomic("xchg", board, _OWNER, 1):
        return int(_call(kernel, (job, x, y, extra, scratch, np.int64(0), tasks)))
    for i, value in enumerate((kernel, job, x, y, extra, scratch, room, tasks, share, seats)):
        board[_CALL + i] = value
    for seat in range(seats):
        board[_NEXT + seat * _LINE] = tasks * seat // seats
    board[_FLAGS] = 0
    _atomic("add", board, _OPEN, 1)  # odd while a job is open
    _take_tasks(address, 0)
    _atomic("add", board, _OPEN, 1)
    while _atomic("load", board, _INSIDE, 0):
        pass
    flags = board[_FLAGS]
    _atomic("xchg", board, _OWNER, 0)
    return int(flags)


@numba.njit("void(int64, int64)", cache=True, nogil=True)  # type: ignore[untyped-decorator]
def _help(address: int, seat: int) -> None:
    board, done, idle = pointer(address, np.int64), 0, 0
    _atomic("add", board, _AWAKE, 1)
    while idle < WATCHES:
        idle += 1
        turn = _atomic("load", board, _OPEN, 0)
        if turn % 2 and turn != done:
            _atomic("add", board, _INSIDE, 1)
            if _atomic("load", board, _OPEN, 0) == turn:  # or the caller has left, and its arrays with it
                _take_tasks(address, seat)
            _atomic("sub", board, _INSIDE, 1)
            done, idle = turn, 0
    _atomic("sub", board, _AWAKE, 1)


class _Team:
    def __init__(self) -> None:
        self.board = np.zeros(_NEXT + THREADS * _LINE, np.int64)
        self.address = self.board.ctypes.data
        self.places = self.board.data  # quicker to read one number from
        self.bells: list[threading.Event] = []
        self.lock = threading.Lock()

    def wake(self) -> None:
        with self.lock:
            while len(self.bells) < THREADS - 1:
                self.bells.append(bell := threading.Event())
                threading.Thread(target=self._serve, args=(bell, len(self.bells)), daemon=True).start()
        for bell in self.bells:
            bell.set()

    def _serve(self, bell: threading.Event, seat: int) -> None:
        while bell.wait():
            _help(self.address, seat)
            bell.clear()


_team = _Team()


def _start_afresh() -> None:
    global _team
    _team = _Team()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def run(kernel: int, job: int, x: Array, y: Array, extra: Array | None, room: int, tasks: int, share: int) -> int:
    """Each thread gets `room` bytes of scratch, and takes `share` tasks at a time. Returns the kernel's flags."""
    team, seats = _team, THREADS if share < tasks else 1
    if team.places[_AWAKE] < seats - 1:
        team.wake()
    scratch = np.empty(room * seats + 64, np.uint8) if room else y
    flags: int = _lead(
        team.address,
        kernel,
        job,
        id(x),
        id(y),
        0 if extra is None else id(extra),
        id(scratch),
        room,
        tasks,
        share,
        seats,
    )
    return flags
