"""From a kernel's Python to object code. Each module of kernels has a `Job`, and a `build` that returns a `Kernel`."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from poolviz.engines.simd import target
from poolviz.engines.simd.pointers import ADDRESS, Pointer
from poolviz.engines.simd.values import BUILDER, INT64, Value, as_value, llvm_type


class Call(NamedTuple):
    """A kernel's arguments: its job, the arrays, this thread's scratch, and a range of tasks."""

    job: Any
    x: Pointer
    y: Pointer
    argmax: Pointer
    scratch: Pointer
    low: Value
    high: Value


class Kernel(NamedTuple):
    """A function from a `Call` to a flag, with the types that its pointers point to."""

    function: Callable[[Call], Any]
    job: Callable[[], Any]
    x: Any
    y: Any
    scratch: Any = np.uint8


def _read(fields: Any, record: Pointer, places: Iterator[int]) -> Any:
    """A job's nested tuples, from a row of integers."""
    if isinstance(fields, tuple):
        return type(fields)(*(_read(field, record, places) for field in fields))
    return record[next(places)]


@contextmanager
def emitting(function: Any) -> Iterator[None]:
    """Within this, what is computed becomes the code of LLVM's `function`."""
    function.attributes.add("nounwind")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.branch(body := function.append_basic_block())  # the first block is for the variables
    builder.position_at_end(body)
    token = BUILDER.set(builder)
    try:
        yield
    finally:
        BUILDER.reset(token)


def traced(kernel: Kernel) -> Any:
    """LLVM's module, whose one C function is named "kernel"."""
    module, word = ir.Module(), llvm_type(INT64)
    function = ir.Function(module, ir.FunctionType(word, [*[ADDRESS] * 5, word, word]), "kernel")
    for argument in function.args[:5]:
        argument.add_attribute("noalias")
    function.attributes.alignstack = target.VECTOR_BYTES  # or a spilled vector may straddle two cache lines
    with emitting(function):
        record, *arrays = map(Pointer, function.args, (INT64, kernel.x, kernel.y, INT64, kernel.scratch))
        low, high = (Value(argument, INT64) for argument in function.args[5:])
        call = Call._make([_read(kernel.job(), record, itertools.count()), *arrays, low, high])
        BUILDER.get().ret(as_value(kernel.function(call)).code)
    return module


def optimised(source: Any, machine: Any) -> Any:
    module = llvm.parse_assembly(str(source), llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_vectorization = options.slp_vectorization = options.loop_interleaving = options.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, options)
    manager = passes.getModulePassManager()
    manager.run(module, passes)
    llvm.newpassmanagers.NewPassManager._dispose(manager)  # its own `close` frees nothing, which leaks 100 kB a kernel
    manager.detach()
    return module


def object_code(source: Any) -> bytes:
    machine = target.machine()
    return bytes(machine.emit_object(optimised(source, machine)))
