"""The public functions."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, Unpack, get_args, overload

import numpy as np
from numpy.typing import ArrayLike

from poolviz.analysis.explanation import Explanation
from poolviz.comparing.comparison import Comparison, framework_names
from poolviz.engines import forward
from poolviz.engines.dtypes import as_numbers
from poolviz.engines.forward import EngineName
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named, make_plan
from poolviz.plan.layout import Array
from poolviz.plan.options import LayerKeywords, Op, flag, one_of, read_options, read_shape
from poolviz.plan.plan import Plan

F = TypeVar("F", bound=Callable[..., Any])


def _listing_layer_keywords(function: F) -> F:
    """Type checkers read `Unpack`; this shows the same keywords to `help` and to notebooks."""
    signature = inspect.signature(function)
    *named, _ = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in LayerKeywords.__annotations__.items()
    ]
    function.__signature__ = signature.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
    return function


def _plan(shape: tuple[int, ...], op: Op, framework: str, return_indices: bool, options: Mapping[str, object]) -> Plan:
    given = read_options({"op": op, "framework": framework, **options})
    return make_plan(shape, given, flag("return_indices", return_indices))


@overload
def pool(
    x: ArrayLike,
    op: Op,
    *,
    framework: str = ...,
    engine: EngineName = ...,
    return_indices: Literal[False] = ...,
    **options: Unpack[LayerKeywords],
) -> Array: ...
@overload
def pool(
    x: ArrayLike,
    op: Op,
    *,
    framework: str = ...,
    engine: EngineName = ...,
    return_indices: Literal[True],
    **options: Unpack[LayerKeywords],
) -> tuple[Array, Array]: ...
@_listing_layer_keywords
def pool(
    x: ArrayLike,
    op: Op,
    *,
    framework: str = "textbook",
    engine: EngineName = "auto",
    return_indices: bool = False,
    **options: Unpack[LayerKeywords],
) -> Array | tuple[Array, Array]:
    """Pool `x` as `framework` does.

    `x` is (N, C, *spatial) with one to three spatial axes, or a single 1-D or 2-D plane. An option that
    is left out takes the framework's own default. With `return_indices`, a max also returns its
    winners, in the framework's numbering.

    Raises `PoolingError` for bad options or a layer that the framework refuses, and `NotModelled`
    where the framework's answer is unknown.
    """
    one_of("engine", engine, get_args(EngineName))
    array = as_numbers(x)
    result = forward.run(_plan(array.shape, op, framework, return_indices, options), array)
    return result.output if result.indices is None else (result.output, result.indices)


@_listing_layer_keywords
def explain(
    shape: Sequence[int],
    op: Op,
    *,
    framework: str = "textbook",
    return_indices: bool = False,
    **options: Unpack[LayerKeywords],
) -> Explanation:
    """Derive the output shape for an input of `shape`, with no data. Options are those of `pool`."""
    return Explanation(_plan(read_shape(shape), op, framework, return_indices, options))


@_listing_layer_keywords
def compare(
    shape_or_x: Sequence[int] | ArrayLike,
    op: Op,
    *,
    framework: str | None = None,
    frameworks: Sequence[str] | None = None,
    lowerings: bool = False,
    return_indices: bool = False,
    **options: Unpack[LayerKeywords],
) -> Comparison:
    """Group frameworks by their answer to one layer, and say why the groups differ.

    Takes a shape, as a tuple, or an input. Frameworks share a group only if they agree on every finite
    input. `frameworks` names those to compare; by default they are all the real ones, with their other
    back ends if `lowerings` is set. The group of `framework` comes first.
    """
    given = read_options({"op": op, **options})
    if isinstance(frameworks, str):
        frameworks = [frameworks]
    names = framework_names(flag("lowerings", lowerings)) if frameworks is None else list(frameworks)
    names = list(dict.fromkeys(framework_named(name).name for name in [framework] * bool(framework) + names))  # type: ignore[arg-type]
    x = None if _is_shape(shape_or_x, given.kernel) else as_numbers(shape_or_x)
    shape = read_shape(shape_or_x) if x is None else x.shape
    return Comparison(shape, given, names, flag("return_indices", return_indices), x)


def _is_shape(value: object, kernel: object) -> bool:
    if not isinstance(value, tuple | list) or not all(isinstance(size, int | np.integer) for size in value):
        return isinstance(value, int)
    if isinstance(value, tuple) or not 1 <= len(value) <= 5 or min(value) < 1:
        return isinstance(value, tuple)
    if isinstance(kernel, tuple) and len(kernel) > 1:  # a signal has one axis
        return True
    raise PoolingError(f"{value} may be a shape or a signal. Pass a shape as a tuple, and a signal as a NumPy array.")
