"""Of tied zeros a max gives the first. This mends the outputs of kernels that take cells out of order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from poolviz.engines.simd.control import Variable, as_long_as, when
from poolviz.engines.simd.pointers import Pointer
from poolviz.engines.simd.reductions import Reduction
from poolviz.engines.simd.values import Value, lesser


class Signs:
    """Which zeros a kernel has met. As a signed integer −0 is the least float, and as an unsigned one +0 is."""

    def __init__(self, reduction: Reduction) -> None:
        self._kinds = [f"{kind}{reduction.formula.total.itemsize}" for kind in "iu"]
        self._least = [Variable(reduction.identity.view(kind)) for kind in self._kinds]

    def watch(self, total: Value) -> None:
        for least, kind in zip(self._least, self._kinds, strict=True):
            least.value = lesser(least.value, total.view(kind))

    def has_both(self) -> Any:
        negative, positive = (least.value for least in self._least)
        return (negative == np.iinfo(negative.dtype).min).any() & (positive == 0).any()


def put_first_zero(reduction: Reduction, output: Any, corner: Pointer, axes: Sequence[tuple[Any, Any]]) -> None:
    """If that output is zero, copy its window's first zero to it. Each axis is the taps, and the cells between them."""
    y, is_missing = reduction.call.y, Variable(reduction.read(reduction.call.y[output]) == 0)

    def search(x: Pointer, axes: Sequence[tuple[Any, Any]]) -> None:
        if not axes:
            with when(reduction.read(x[0]) == 0):
                y[output], is_missing.value = x[0], False
            return
        (taps, step), tap = axes[0], Variable(0)
        for _ in as_long_as(lambda: is_missing.value & (tap.value < taps)):
            search(x + tap.value * step, axes[1:])
            tap.value += 1

    search(corner, axes)
