"""The number types and constants of each reduction. This needs no Numba, so a first call can read it."""

from typing import Any, NamedTuple

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.dtypes import DType
from poolviz.plan.maximum import MaxRule, Nan

LOW_WORD = 2**32 - 1


class Formula(NamedTuple):
    """A reduction by name, with its number types and its constants."""

    name: str
    source: DType
    total: DType
    result: DType
    identity: Any
    empty: Any = 0  # for an empty bin

    @property
    def description(self) -> tuple[str, ...]:
        return self.name, self.source.name, self.total.name, self.result.name


def max_formula(rule: MaxRule, dtype: DType, wants_argmax: bool) -> Formula:
    total = dtypes.kernel_dtype(dtype)
    stored, (start, first_starts, _) = total if dtype.kind == "b" else dtype, dtypes.max_constants(rule, total)
    nan = "" if dtype.kind != "f" else "_skip_nan" if rule.nan is Nan.SKIP else "_keep_nan"
    if not wants_argmax:
        return Formula(f"max{nan}", stored, total, stored, start.item())
    keys = argmax_key(start, not first_starts), argmax_key(total.type(0), True)
    return Formula(f"argmax{nan}", stored, np.dtype(np.int64), stored, *keys)


def sum_formulas(dtype: DType, result: DType, divides: bool, is_wide: bool) -> list[Formula]:
    """A sum, and then one with float64 totals for when float32 overflows."""
    name, source = "mean" if divides else "sum", np.dtype(np.uint8) if dtype.kind == "b" else dtype
    wide = np.dtype(np.float64) if result.kind == "f" else result
    totals = wide if is_wide else dtypes.kernel_dtype(result), wide
    return [Formula(name, source, total, result, 0) for total in totals]


def argmax_key(value: np.generic, wins_ties: bool) -> int:
    """The total that stands for `value` with no argmax."""
    sign = int(value.dtype.kind == "f" and np.signbit(value))
    size = int(np.abs(np.array(value)).view(np.int32) if value.dtype.kind == "f" else value)
    return (-size if sign else size) << 32 | (sign ^ LOW_WORD if wins_ties else sign)
