"""Plans and runners for the public functions' own arguments, cached so that a repeated call parses nothing."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from types import NoneType
from typing import Any, TypeVar

import numpy as np

from poolviz.engines import forward
from poolviz.engines.dtypes import DType, as_numbers
from poolviz.engines.tuning import FASTEST
from poolviz.frameworks import KEPT_PLANS, any_plan, backward_plan, check_layout
from poolviz.plan.backward import Backward
from poolviz.plan.checks import flag
from poolviz.plan.options import Options, read_options
from poolviz.plan.regions import AnyPlan

T = TypeVar("T")
Shape = tuple[int, ...]
Maker = Callable[[Shape, DType, Options, bool], T]
_SCALARS = frozenset((int, float, bool, str, NoneType))
_ENTRIES = frozenset((int, str))


def cached(make: Maker[T], shape: Shape, dtype: DType, return_indices: Any, keywords: dict[str, Any]) -> T:
    """What `make` gives for a call's keywords. A key holds only values that cannot change, and that equal no others."""
    made: T
    if type(return_indices) is not bool or not _are_safe_keys(keywords.values()):
        options, return_indices = read_options(keywords), flag("return_indices", return_indices)
        if options.rois is not None:
            made = _by_options(make, shape, dtype, options, return_indices)
            return made
        keywords = options.keywords()
    made = _by_keywords(make, shape, dtype, return_indices, **keywords)
    return made


def _are_safe_keys(values: Iterable[Any]) -> bool:
    """`lru_cache` tells 2 from 2.0, but not inside a tuple, and it would know a tensor by its identity."""
    for value in values:
        if type(value) not in _SCALARS and not (type(value) is tuple and _ENTRIES.issuperset(map(type, value))):
            return False
    return True


def _make(make: Maker[Any], shape: Shape, dtype: DType, options: Options, return_indices: bool) -> Any:
    check_layout(shape, options)
    return make(shape, dtype, options, return_indices)


_by_options = lru_cache(maxsize=KEPT_PLANS)(_make)


@lru_cache(maxsize=256, typed=True)
def _by_keywords(make: Maker[Any], shape: Shape, dtype: DType, return_indices: bool, /, **keywords: object) -> Any:
    return _make(make, shape, dtype, read_options(keywords), return_indices)


def clear_caches() -> None:
    """Forget every plan and runner, as a benchmark of first calls must."""
    for cache in (_by_options, _by_keywords, any_plan, backward_plan):
        cache.cache_clear()


def plan_for(shape: Shape, dtype: DType, options: Options, return_indices: bool) -> AnyPlan:
    """The plan alone, for an engine that prepares its own work."""
    return any_plan(shape, options, return_indices)


def runner_for(shape: Shape, dtype: DType, options: Options, return_indices: bool) -> forward.Runner:
    """The CPU engine's function for arrays of this shape and type."""
    as_numbers(np.empty(0, dtype))
    return forward.prepare(any_plan(shape, options, return_indices), dtype, tuning=FASTEST)


def backward_for(shape: Shape, dtype: DType, options: Options, has_indices: bool) -> tuple[Backward, AnyPlan | None]:
    """The backward pass, and the plan that numbered the saved indices, if there are any."""
    return backward_plan(shape, options), any_plan(shape, options, True) if has_indices else None
