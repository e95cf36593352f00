"""How kernels are compiled: cached on disk, and free of the GIL."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np

Kernel = Callable[..., None]
THREADS = max(1, min(int(numba.config.NUMBA_NUM_THREADS), 16))
TABLES = (*[numba.int64[:, ::1]] * 3, numba.types.UniTuple(numba.int64, 3))


def tensor(dtype: Any, readonly: bool = False, axes: int = 5) -> Any:
    return numba.types.Array(numba.from_dtype(np.dtype(dtype)), axes, "A", readonly=readonly)


def compiled(function: Kernel, *arguments: Any) -> Kernel:
    # An explicit signature makes strided and read-only arrays share one compilation.
    jit = numba.njit(numba.void(*arguments), cache=True, nogil=True, error_model="numpy")
    kernel: Kernel = jit(function)
    return kernel


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function that kernels call."""
    jitted: Callable[..., Any] = numba.njit(error_model="numpy")(function)
    return jitted
