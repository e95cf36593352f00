"""The compiled code that shares a kernel's tasks out among the thread pool's workers.

Waking a Python thread takes as long as a small layer does. So after a job, workers poll some shared state for a moment
before they sleep. The caller takes tasks too, and waits only for workers that have joined. So a job ends even if all
are busy elsewhere, and a second caller that finds the state taken works alone.
"""

import os
from collections.abc import Callable
from typing import Any

from llvmlite import ir

from poolviz.engines.simd.building import emitting
from poolviz.engines.simd.control import Variable, as_long_as, cases, either, loop, when
from poolviz.engines.simd.pointers import Pointer, intrinsic
from poolviz.engines.simd.values import BUILDER, INT64, Value, as_value, lesser, llvm_type

IDLE_POLLS = 400_000  # about a tenth of a millisecond
POLLS_PER_YIELD = 1 << 14
# Places in the shared state. Those that are written often have a cache line each, and so has each thread's `NEXT`.
OWNER, AWAKE, INSIDE, FLAGS, OPEN, CALL, NEXT, LINE = 0, 1, 16, 17, 32, 33, 48, 16
KERNEL, STATE, SCRATCH_BYTES, TASKS, CHUNK, THREADS, JOB = range(7)  # places in a launch's record
_WORD = llvm_type(INT64)


def _call(function: str | Value, *arguments: Any) -> Value:
    """Call a C function, by name or by address, whose arguments and result are all words."""
    codes, builder = [as_value(argument).code for argument in arguments], BUILDER.get()
    if isinstance(function, str):
        return Value(intrinsic(function, _WORD, *codes), INT64)
    kind = ir.FunctionType(_WORD, [_WORD] * len(codes))
    return Value(builder.call(builder.inttoptr(function.code, kind.as_pointer()), codes), INT64)


def _atomic(name: str, place: Pointer, value: Any = 0) -> Value:
    """Apply the atomic operation of that name, and return what was there."""
    if name == "load":
        return Value(BUILDER.get().load_atomic(place.code, "seq_cst", 8, typ=_WORD), INT64)
    return Value(BUILDER.get().atomic_rmw(name, place.code, as_value(value).code, "seq_cst"), INT64)


def _data(array: Value) -> Value:
    """Where NumPy's C interface puts an array's address."""
    return Pointer(array + object.__basicsize__)[0]


def _count_poll(polls: Variable) -> None:
    """Now and then, offer the core to whoever else wants it."""
    polls.value += 1
    with when(polls.value % POLLS_PER_YIELD == 0):
        _call("SwitchToThread" if os.name == "nt" else "sched_yield")


def _take_tasks(state: Pointer, thread: Any) -> None:
    """Take a thread's own part first, whose cells its cache may hold, and then what is left of the others'."""
    record, *arrays, scratch = Pointer(state[CALL]), *(state[CALL + 1 + number] for number in range(4))
    job, scratch, chunk = (record + JOB).address, scratch + record[SCRATCH_BYTES] * thread, record[CHUNK]
    for step in loop(0, record[THREADS]):
        part = (step + thread) % record[THREADS]
        stop, following = record[TASKS] * (part + 1) // record[THREADS], state + (part * LINE + NEXT)
        low = Variable(_atomic("add", following, chunk))
        for _ in as_long_as(lambda: low.value < stop):  # noqa: B023
            flags = _call(record[KERNEL], job, *arrays, scratch, low.value, lesser(low.value + chunk, stop))
            with when(flags != 0):
                _atomic("or", state + FLAGS, flags)
            low.value = _atomic("add", following, chunk)


def _share(state: Pointer, record: Pointer, arrays: list[Value]) -> Value:
    """The caller's side of a job, once it owns the state."""
    state[FLAGS] = 0
    for place, address in enumerate([record.address, *arrays], CALL):
        state[place] = address
    for thread in loop(0, record[THREADS]):
        state[thread * LINE + NEXT] = record[TASKS] * thread // record[THREADS]
    _atomic("add", state + OPEN, 1)  # odd while a job is open
    _take_tasks(state, 0)
    _atomic("add", state + OPEN, 1)
    polls = Variable(0)
    for _ in as_long_as(lambda: _atomic("load", state + INSIDE) != 0):
        _count_poll(polls)
    flags = state[FLAGS]
    _atomic("xchg", state + OWNER, 0)
    return flags


def run_job(own: Value, arguments: Value, count: Value) -> Value:
    """A function in Python's own C convention, from (x, y, any argmax) to whether the kernel raised its flag.

    `own` is a tuple that begins with the launch's record, a function that wakes the workers, and None.
    """
    array, wake, none = (_call("PyTuple_GetItem", own, place) for place in range(3))
    record, (x, y, argmax) = Pointer(_data(array)), (Pointer(arguments)[place] for place in range(3))
    state, builder = Pointer(record[STATE]), BUILDER.get()
    with when(_atomic("load", state + AWAKE) + 1 < record[THREADS]):
        with when((woken := _call("PyObject_CallNoArgs", wake)) == 0):
            builder.ret(woken.code)
        _call("Py_DecRef", woken)
    size = record[SCRATCH_BYTES] * record[THREADS]
    (memory,) = either(size != 0, lambda needs: [_call("PyMem_RawMalloc", size + 64) if needs else size])
    with when((size != 0) & (memory == 0)):
        builder.ret(_call("PyErr_NoMemory").code)
    (found,) = either(argmax != none, lambda has: [_data(argmax) if has else as_value(0)])
    arrays, thread_state = [_data(x), _data(y), found, (memory + 63) & -64], _call("PyEval_SaveThread")
    (is_alone,) = either(record[THREADS] == 1, lambda one: [as_value(1) if one else _atomic("xchg", state + OWNER, 1)])
    flags = Variable(0)
    for alone in cases(is_alone != 0):
        whole = (record + JOB).address, *arrays, 0, record[TASKS]
        flags.value = _call(record[KERNEL], *whole) if alone else _share(state, record, arrays)
    _call("PyEval_RestoreThread", thread_state)
    _call("PyMem_RawFree", memory)
    return _call("PyBool_FromLong", flags.value != 0)


def join_jobs(address: Value, thread: Value) -> Value:
    """A worker's side: join each job that opens, until none has for a while."""
    state, done, polls = Pointer(address), Variable(0), Variable(0)
    _atomic("add", state + AWAKE, 1)
    for _ in as_long_as(lambda: polls.value < IDLE_POLLS):
        number = _atomic("load", state + OPEN)
        _count_poll(polls)
        with when((number % 2 == 1) & (number != done.value)):
            _atomic("add", state + INSIDE, 1)
            with when(_atomic("load", state + OPEN) == number):  # or the caller has left, and its arrays with it
                _take_tasks(state, thread)
            _atomic("sub", state + INSIDE, 1)
            done.value, polls.value = number, 0
    return _atomic("sub", state + AWAKE, 1)


def traced() -> Any:
    """LLVM's module, with `run_job` and `join_jobs`."""
    module = ir.Module()
    sides: list[Callable[..., Value]] = [run_job, join_jobs]
    for side in sides:
        function = ir.Function(module, ir.FunctionType(_WORD, [_WORD] * side.__code__.co_argcount), side.__name__)
        with emitting(function):
            BUILDER.get().ret(side(*(Value(argument, INT64) for argument in function.args)).code)
    return module
