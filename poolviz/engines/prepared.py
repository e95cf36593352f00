"""Plans and runners for the public functions' own arguments, kept so that a repeated call parses nothing."""

import inspect
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from poolviz.engines import forward
from poolviz.engines.dtypes import DType, as_numbers
from poolviz.engines.tuning import FASTEST
from poolviz.frameworks import KEPT_PLANS, any_plan, backward_plan
from poolviz.plan.backward import Backward
from poolviz.plan.options import Op, flag, read_options
from poolviz.plan.regions import AnyPlan

T = TypeVar("T")


@lru_cache(maxsize=128, typed=True)
def plan_for(shape: tuple[int, ...], op: Op, framework: str, return_indices: bool, /, **options: object) -> AnyPlan:
    given = read_options({"op": op, "framework": framework, **options})
    return any_plan(shape, given, flag("return_indices", return_indices))


def remembered(make: Callable[..., T], /, *arguments: Any, **options: Any) -> T:
    """A repeated call is only looked up. Options that cannot be a key, such as lists, are read first."""
    try:
        return make(*arguments, **options)
    except TypeError:
        checked = read_options({"op": "max", **options}).keywords()
        make = partial(with_boxes, inspect.unwrap(make)) if "rois" in checked else make
        return make(*map(_as_key, arguments), **{name: checked[name] for name in options if name in checked})


@lru_cache(maxsize=KEPT_PLANS, typed=True)
def with_boxes(make: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    return make(*arguments, **options)


def _as_key(value: object) -> object:
    """No valid argument is unhashable, so this need only let the check that follows refuse it."""
    return value if isinstance(value, Hashable) else repr(value)


@lru_cache(maxsize=128, typed=True)
def runner_for(
    shape: tuple[int, ...], dtype: DType, op: Op, framework: str, return_indices: bool, /, **options: object
) -> forward.Runner:
    as_numbers(np.empty(0, dtype))
    return forward.prepare(plan_for.__wrapped__(shape, op, framework, return_indices, **options), dtype, tuning=FASTEST)


@lru_cache(maxsize=128, typed=True)
def backward_for(
    shape: tuple[int, ...], op: Op, framework: str, has_indices: bool, /, **options: object
) -> tuple[Backward, AnyPlan | None]:
    given = read_options({"op": op, "framework": framework, **options})
    return backward_plan(shape, given), any_plan(shape, given, True) if has_indices else None
