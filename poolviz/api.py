"""The public functions."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, TypeVar, Unpack, get_args, overload

from numpy.typing import ArrayLike

from poolviz.analysis.explanation import Explanation
from poolviz.engines import forward
from poolviz.engines.dtypes import as_numbers
from poolviz.engines.forward import EngineName
from poolviz.frameworks import make_plan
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
