"""Plans and runners for the public functions' own arguments, cached so that a repeated call parses nothing."""

from collections.abc import Callable
from functools import lru_cache
from marshal import dumps
from types import NoneType
from typing import Any

import numpy as np

from poolviz.engines import forward
from poolviz.engines.cuda import forward as gpu_forward
from poolviz.engines.dtypes import DType, as_numbers
from poolviz.engines.tuning import FASTEST
from poolviz.frameworks import KEPT_PLANS, any_plan, backward_plan, check_layout
from poolviz.frameworks.unpooling import unpooling_plan
from poolviz.plan.backward import Backward
from poolviz.plan.checks import flag, read_shape
from poolviz.plan.layout import Array
from poolviz.plan.options import Options, read_options
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan

Shape = tuple[int, ...]
type Maker[T] = Callable[[Shape, DType, Options, bool], T]
MOST_CALLS = 256
_SCALARS = frozenset((int, float, bool, str, NoneType))
_calls: dict[tuple[Any, ...], Any] = {}


def cached[T](make: Maker[T], shape: Shape, dtype: DType, return_indices: Any, keywords: dict[str, Any]) -> T:
    """What `make` gives for a call's keywords.

    The values' key is their bytes by `marshal`, which is quick, cannot change, and tells 2 from 2.0 even in a tuple.
    """
    made: T
    values = return_indices, *keywords.values()
    try:
        made = _calls[make, shape, dtype, dumps(values, 2), *keywords]
        return made
    except (KeyError, ValueError):
        pass
    options, wants_indices = read_options(keywords), flag("return_indices", return_indices)
    made = (_by_options if options.rois is None else _by_boxes)(make, shape, dtype, options, wants_indices)
    if options.rois is None and _is_plain(values):
        _remember((make, shape, dtype, dumps(values, 2), *keywords), made)
    return made


def cached_unpooling(shape: Shape, output_shape: Any, keywords: dict[str, Any]) -> Plan:
    """The plan for unpooling values of `shape`. The keywords always have the same names."""
    values = output_shape, *keywords.values()
    try:
        plan: Plan = _calls[shape, dumps(values, 2)]
        return plan
    except (KeyError, ValueError):
        pass
    plan = unpooling_plan(shape, read_options(keywords), None if output_shape is None else read_shape(output_shape))
    if _is_plain(values):
        _remember((shape, dumps(values, 2)), plan)
    return plan


def _remember(key: tuple[Any, ...], made: object) -> None:
    if len(_calls) >= MOST_CALLS:
        _calls.clear()
    _calls[key] = made


def _is_plain(value: Any) -> bool:
    """Whether its bytes say all about it, as an array's do not."""
    return all(map(_is_plain, value)) if type(value) in (tuple, list) else type(value) in _SCALARS


def _make(make: Maker[Any], shape: Shape, dtype: DType, options: Options, return_indices: bool) -> Any:
    check_layout(shape, options)
    return make(shape, dtype, options, return_indices)


_by_options, _by_boxes = lru_cache(maxsize=MOST_CALLS)(_make), lru_cache(maxsize=KEPT_PLANS)(_make)


def clear_caches() -> None:
    """Forget every plan and runner, as a benchmark of first calls must."""
    _calls.clear()
    for cache in (_by_options, _by_boxes, any_plan, backward_plan):
        cache.cache_clear()


def plan_for(shape: Shape, dtype: DType, options: Options, return_indices: bool) -> AnyPlan:
    """The plan alone, for an engine that prepares its own work."""
    return any_plan(shape, options, return_indices)


def runner_for(shape: Shape, dtype: DType, options: Options, return_indices: bool) -> Callable[[Array], forward.Answer]:
    """The CPU engine's function from an array of this shape and type to what `pool` returns."""
    if (wide := as_numbers(np.empty(0, dtype)).dtype) != dtype:  # bfloat16
        runner = runner_for(shape, wide, options, return_indices)
        return lambda x: runner(x.astype(wide))
    return forward.prepare_answer(any_plan(shape, options, return_indices), dtype, FASTEST)


def gpu_runner_for(shape: Shape, dtype: DType, options: Options, return_indices: bool) -> Callable[[Any], Any]:
    """The same for a CuPy array."""
    as_numbers(np.empty(0, dtype))
    return gpu_forward.prepare_answer(any_plan(shape, options, return_indices))


def backward_for(shape: Shape, dtype: DType, options: Options, has_indices: bool) -> tuple[Backward, AnyPlan | None]:
    """The backward pass, and the plan that numbered the saved indices, if there are any."""
    return backward_plan(shape, options), any_plan(shape, options, True) if has_indices else None
