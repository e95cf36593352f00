"""From a kernel's description to machine code, cached on disk."""

import importlib
import json
import re
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba import types
from numba.extending import overload

from poolviz.engines.simd.vectors import builtin

F = TypeVar("F", bound=Callable[..., Any])
# Addresses of the job, three arrays and this thread's scratch; the first task and the last. Returns flags.
SIGNATURE = types.int64(*[types.int64] * 7)
_compiled: dict[str, Any] = {}
_compiling: dict[str, threading.Thread] = {}


def inline(function: F) -> F:
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    jitted: F = numba.njit(error_model="numpy", **options)(function)
    return jitted


@builtin
def unpack(typing: Any, address: Any, like: Any) -> Any:
    """The tuple of whole numbers at an address, with the fields of `like`."""

    like = types.unliteral(like)

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.load(builder.inttoptr(values[0], context.get_value_type(like).as_pointer()))

    return like(address, like), emit


def _described(name: str, *arguments: int) -> int:
    raise NotImplementedError("Only compiled code calls this.")


@overload(_described, prefer_literal=True, strict=False, jit_options={"forceinline": True, "_nrt": False})  # type: ignore[untyped-decorator]
def _build(name: Any, job: Any, x: Any, y: Any, extra: Any, scratch: Any, low: Any, high: Any) -> Any:
    if not isinstance(name, types.StringLiteral):
        return None
    module, *description = json.loads(name.literal_value)
    body = importlib.import_module(f"{__package__}.{module}").build(*description)
    return lambda name, job, x, y, extra, scratch, low, high: body(job, x, y, extra, scratch, low, high)


def kernel_name(module: str, *description: object) -> str:
    """For the kernel that `build(*description)` in that module makes."""
    return json.dumps([module, *description])


def address_of(name: str) -> int:
    """Compiles the kernel, or loads it from disk."""
    if name not in _compiled:
        # Numba keys its cache by the closure, so that holds only a string, which is the same in every process.
        def kernel(job: int, x: int, y: int, extra: int, scratch: int, low: int, high: int) -> int:
            return _described(name, job, x, y, extra, scratch, low, high)

        kernel.__qualname__ = re.sub(r"\W+", "_", name)  # a cache file of its own, which no other process races for
        _compiled.setdefault(name, numba.cfunc(SIGNATURE, cache=True, error_model="numpy", _nrt=False)(kernel))
    return int(_compiled[name].address)


def is_ready(name: str) -> bool:
    """If it is not, it will be soon."""
    if name not in _compiled and name not in _compiling:
        _compiling[name] = threading.Thread(target=address_of, args=(name,), daemon=True)
        _compiling[name].start()
    return name in _compiled
