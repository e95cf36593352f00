"""What the modules that generate fast kernels build with. Each has a `Job`, and a `build` that returns a `Kernel`."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


class Kernel(NamedTuple):
    """A function to compile, with the types that its pointers point to.

    It takes pointers to its job, x, y, the argmax and this thread's scratch, then a range of tasks. It returns flags.
    """

    function: Callable[..., int]
    job: Callable[[], Any]
    x: Any
    y: Any
    scratch: Any = numba.uint8

    @property
    def arguments(self) -> tuple[Any, ...]:
        kinds = numba.typeof(self.job()), self.x, self.y, numba.int64, self.scratch
        return *map(numba.types.CPointer, kinds), numba.int64, numba.int64


def inline(function: F) -> F:
    """Compile `function` into each kernel that calls it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    jitted: F = numba.njit(error_model="numpy", **options)(function)
    return jitted
