"""The public functions."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, overload

import numpy as np
from numpy.typing import ArrayLike

from poolviz.analysis.compare.comparison import Comparison, framework_names
from poolviz.analysis.explain.explanation import Explanation
from poolviz.engines import choice
from poolviz.engines.choice import EngineName
from poolviz.engines.cuda.device import adopt, hand_back
from poolviz.engines.dtypes import as_numbers
from poolviz.engines.prepared import backward_for, cached, cached_unpooling, gpu_runner_for, plan_for, runner_for
from poolviz.engines.tuning import FASTEST
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan, check_layout, framework_named
from poolviz.io.live_images import unwrap_image
from poolviz.io.size_limit import check_size
from poolviz.models.live.objects import has_no_values, sizes_of, unwrap_layer
from poolviz.plan.checks import flag, is_sequence, read_shape
from poolviz.plan.kinds import Op
from poolviz.plan.layer import layout_of
from poolviz.plan.layout import Array
from poolviz.plan.options import OPTIONS, LayoutName, Options, PaddingMode, read_options
from poolviz.render.exports.notebook import ShownComparison, ShownExplanation

if TYPE_CHECKING:
    from poolviz.analysis.diagnose.results import Diagnosis
    from poolviz.analysis.port.port import Port
    from poolviz.analysis.vectors.vector import Vectors
    from poolviz.models.repair import Repair
    from poolviz.models.report import Audit
    from poolviz.models.trace.result import Trace
    from poolviz.render.exports.figure import Figure

OpOrLayer = Op | Callable[..., Any]  # a live pooling layer of PyTorch or Keras stands for `op` and its options


def _listing_layer_keywords[F: Callable[..., Any]](function: F) -> F:
    """Show the layer's options, in place of `**options`, to `help` and to notebooks."""
    signature = inspect.signature(function)
    *named, _ = signature.parameters.values()
    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in OPTIONS
        if name not in signature.parameters
    ]
    function.__signature__ = signature.replace(parameters=[*named, *keywords])  # type: ignore[attr-defined]
    return function


@overload
def pool(
    x: ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = ...,
    engine: EngineName = ...,
    return_indices: Literal[False] = ...,
    **options: Any,
) -> Array: ...
@overload
def pool(
    x: ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = ...,
    engine: EngineName = ...,
    return_indices: Literal[True],
    **options: Any,
) -> tuple[Array, Array]: ...
@_listing_layer_keywords
def pool(
    x: ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = None,
    engine: EngineName = "auto",
    return_indices: bool = False,
    **options: Any,
) -> Array | tuple[Array, Array]:
    """Pool `x` as `framework` does, which is "textbook" if it is left out. `op` may be a live pooling layer.

    `x` is (N, C, *spatial) with one to three spatial axes, or a single 1-D or 2-D plane. An option that
    is left out takes the framework's own default. With `return_indices`, a max also returns its
    indices, in the framework's numbering.

    Raises `PoolingError` for bad options or a layer that the framework refuses, and `NotModelled`
    where the framework's answer is unknown.
    """
    if type(x) is np.ndarray and type(op) is str:  # there is nothing to unwrap, and a small layer takes microseconds
        array, options["op"], options["framework"] = x, op, framework
    elif type(x).__module__ == "cupy" and type(op) is str and engine in ("auto", "gpu"):
        options["op"], options["framework"] = op, framework
        return cached(gpu_runner_for, x.shape, x.dtype, return_indices, options)(x)
    else:
        call = _Call(x, op, framework, options, return_indices)
        array, return_indices = adopt(call.x), call.return_indices
    if type(array) is np.ndarray and engine in ("auto", "cpu"):
        return cached(runner_for, array.shape, array.dtype, return_indices, options)(array)
    plan = cached(plan_for, array.shape, array.dtype, return_indices, options)
    result = choice.pool(engine, plan, array, False, FASTEST)
    hand_back(x, array)
    return result.answer


@_listing_layer_keywords
def pool_backward(
    x: ArrayLike,
    grad_output: ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = None,
    engine: EngineName = "auto",
    indices: ArrayLike | None = None,
    **options: Any,
) -> Array:
    """The gradient with respect to `x`, as `framework` computes it, given the gradient of the output.

    A framework with no backward pass gets the true derivative of its forward pass, and so does any with
    `gradient="true"`. `indices` saved from `pool` spare a max from a second search. `op` may be a live layer.
    """
    options["op"], options["framework"] = op, framework
    array = adopt(x if type(x) is np.ndarray and type(op) is str else _Call(x, op, framework, options).x)
    plan, numbering = cached(backward_for, array.shape, array.dtype, indices is not None, options)
    saved = None if numbering is None else (numbering, adopt(indices, "indices"))
    gradient: Array = choice.pool_backward(engine, plan, array, dy := adopt(grad_output, "grad_output"), saved, FASTEST)
    hand_back(x, array, grad_output, dy, indices, saved and saved[1])
    return gradient


def unpool(
    y: ArrayLike,
    indices: ArrayLike,
    *,
    output_shape: Sequence[int] | None = None,
    kernel: int | Sequence[int] | None = None,
    stride: int | Sequence[int] | None = None,
    padding: int | Sequence[int | Sequence[int]] | PaddingMode | None = None,
    dilation: int | Sequence[int] | None = None,
    ceil_mode: bool | None = None,
    layout: LayoutName | None = None,
    framework: str = "textbook",
    engine: EngineName = "auto",
) -> Array:
    """Put each value of a max pool back where its index points, with zeros elsewhere.

    `output_shape` is the shape that was pooled, whole or only its spatial sizes. Without it, each axis is
    (n − 1) × stride + kernel − padding, which is one of several sizes that pool to n. `framework` gives the
    numbering of the indices and the default stride. A size that PyTorch refuses is refused for "pytorch".
    """
    values, saved = adopt(y, "y"), adopt(indices, "indices")
    window = {"kernel": kernel, "stride": stride, "padding": padding, "dilation": dilation, "ceil_mode": ceil_mode}
    keywords = {"op": "max", "framework": framework, "layout": layout, **window}
    plan = cached_unpooling(values.shape, output_shape, keywords)
    unpooled: Array = choice.unpool(engine, plan, values, saved)
    hand_back(y, values, indices, saved)
    return unpooled


@_listing_layer_keywords
def explain(
    shape: Sequence[int] | ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = None,
    return_indices: bool = False,
    **options: Any,
) -> Explanation:
    """Derive the output shape for an input of `shape`, with no data. Options are those of `pool`."""
    call = _Call(sizes_of(shape), op, framework, options, return_indices, is_shape=True)
    return ShownExplanation(any_plan(*call.checked(call.x), call.return_indices))


@_listing_layer_keywords
def compare(
    shape_or_x: Sequence[int] | ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = None,
    frameworks: Sequence[str] | None = None,
    lowerings: bool = False,
    return_indices: bool = False,
    **options: Any,
) -> Comparison:
    """Group frameworks by their answer to one layer, and say why the groups differ.

    Takes a shape, as a tuple, or an input. Frameworks share a group only if they agree on every finite
    input. `frameworks` names those to compare; by default they are all the real ones, with their other
    back ends if `lowerings` is set. The group of `framework` comes first.
    """
    call = _Call.on_shape_or_input(shape_or_x, op, framework, options, return_indices)
    given = read_options(options)
    if isinstance(frameworks, str):
        frameworks = [frameworks]
    names = framework_names(flag("lowerings", lowerings)) if frameworks is None else list(frameworks)
    first = [] if options["framework"] is None else [options["framework"]]
    names = list(dict.fromkeys(framework_named(name).name for name in first + names))
    x = None if _is_shape(call.x, (1, 1) if given.is_regions else given.kernel) else as_numbers(call.x)
    shape, given = call.checked(call.x if x is None else x.shape)
    return ShownComparison(shape, replace(given, framework="textbook"), names, call.return_indices, x)


@_listing_layer_keywords
def port(
    shape: Sequence[int] | ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = None,
    to: str,
    avoid: str | Collection[str] | None = None,
    **options: Any,
) -> "Port":
    """Code for the framework `to` that gives the numbers of this layer in `framework`.

    The result's `code` defines `pool(x)`, NumPy in and out. It has the plain parameters if they exist, and
    otherwise the shortest recipe. `avoid` names options that the target's pool must do without, such as
    "ceil_mode" or "adaptive". Raises `PoolingError`, with the reason, if there is no port.
    """
    from poolviz.analysis.port.port import find_port

    call = _Call(sizes_of(shape), op, framework, options, is_shape=True)
    return find_port(*call.checked(call.x), to, avoid)


@_listing_layer_keywords
def diagnose(
    x: ArrayLike,
    y: ArrayLike,
    op: OpOrLayer | None = None,
    *,
    framework: str | None = None,
    indices: ArrayLike | None = None,
    grad_output: ArrayLike | None = None,
    atol: float | None = None,
    rtol: float | None = None,
    **known: Any,
) -> "Diagnosis":
    """Find the layers that turn `x` into `y`, or name the mistake. Any option that is given is held fixed.

    The result is a list of exact fits, the simplest first: `pool(x, **fits[0].options)` gives `y`. If it is empty,
    its `hints` say why, each with the name of its `mistake`. A max's `indices` are checked too. With `grad_output`,
    `y` is the gradient with respect to `x`.
    """
    from poolviz.analysis.diagnose.diagnosis import diagnose_arrays, read_known
    from poolviz.analysis.diagnose.tolerance import read_allowance
    from poolviz.engines.dtypes import is_bfloat16, on_host

    def read(array: Any, name: str) -> Any:
        return None if array is None else as_numbers(on_host(array), name)

    allowance = read_allowance(atol, rtol, any(map(is_bfloat16, (x, y, grad_output))))
    x, y = on_host(_Call(x, op, framework, known).x), on_host(unwrap_image(y, dict(known)))
    given, more = read_known(known), (read(indices, "indices"), read(grad_output, "grad_output"))
    return diagnose_arrays(as_numbers(x), as_numbers(y, "The output"), given, allowance, *more)


@_listing_layer_keywords
def vectors(
    shape: Sequence[int] | ArrayLike,
    op: OpOrLayer,
    *,
    dtype: Any = "float32",
    framework: str | None = None,
    return_indices: bool = False,
    backward: bool = False,
    **options: Any,
) -> "Vectors":
    """A few inputs of `shape`, with their right outputs, on which every usual mistake in this layer shows.

    Each has `input`, `output`, and the names of the mistakes that it `catches`. `return_indices` adds a max's
    `indices`, and `backward` adds `grad_output` and `grad_input`. `save(path)` writes .npz, .bin or a C header.
    """
    from poolviz.analysis.vectors.choosing import choose_vectors, read_dtype

    call = _Call(sizes_of(shape), op, framework, options, return_indices, is_shape=True)
    return choose_vectors(*call.checked(call.x), read_dtype(dtype), call.return_indices, flag("backward", backward))


def trace(model: Any, input_shape: Sequence[int] | ArrayLike | None = None, *, framework: str | None = None) -> "Trace":
    """Every layer's shapes, and the first failure, for an input of `input_shape`, which has its batch axis.

    `model` is a live PyTorch or Keras model or layer, which is left as it is, or a text, which is never run: code, one
    call, a printed model, typed rows or an error message. `NotModelled` names a line that is not followed.
    """
    from poolviz.models.live.steps import trace_live
    from poolviz.models.trace.text import trace_text

    if isinstance(model, str):
        return trace_text(model, None if input_shape is None else sizes_of(input_shape), framework)
    return trace_live(model, input_shape, framework)


def audit(
    onnx_path: str | os.PathLike[str],
    *,
    sizes: Mapping[str, int | Sequence[int]] | None = None,
    targets: Sequence[str] | None = None,
    source: "Trace | None" = None,
) -> "Audit":
    """List an ONNX or .tflite model's pooling nodes, each with the runtimes that would give another answer.

    `sizes` fills in dynamic dimensions, or whole inputs, by name. `source` is the `trace` of the model that the
    file was exported from, whose pools are then compared too. External weights are never opened.
    """
    from poolviz.models.audit import audit_file

    return audit_file(onnx_path, sizes or {}, targets, source)


def repair(
    onnx_path: str | os.PathLike[str], *, targets: Sequence[str], sizes: Mapping[str, int | Sequence[int]] | None = None
) -> "Repair":
    """Rewrite an ONNX model's pools so that each gives the specification's numbers on all of `targets`.

    The result lists its `changes`, and `save(path)` writes the model. `sizes` fixes dynamic dimensions in it, for
    a recipe that holds at one size only. Raises `PoolingError`, with the reason, where there is no proof.
    """
    from poolviz.models.repair import repair_file

    return repair_file(onnx_path, targets, sizes or {})


@_listing_layer_keywords
def show(
    x: ArrayLike,
    op: OpOrLayer,
    *,
    framework: str | None = None,
    show: Literal["values", "mask", "coverage"] = "values",
    return_indices: bool = False,
    grad_output: ArrayLike | None = None,
    window: Sequence[int] = (),
    batch: int = 0,
    channel: int = 0,
    box: int = 0,
    theme: Literal["light", "dark"] = "light",
    **options: Any,
) -> "Figure":
    """The live picture of a layer, which a notebook displays with no server. `.save(path)` exports it.

    A tuple of whole numbers is a shape, which is filled with digits.
    `return_indices` shows the mask, and `grad_output` the backward pass. `window` is the output to light first.
    """
    # Drawing needs Pillow, which nothing else here does.
    from poolviz.io.patterns import make_pattern
    from poolviz.render.exports.figure import figure_of

    call = _Call.on_shape_or_input(x, op, framework, options, return_indices)
    if isinstance(call.x, tuple) and _is_shape(call.x, None):
        shape, given = call.checked(call.x)
        check_size("The input", shape)
        array = make_pattern("random", layout_of(shape, given), seed=0)
    else:
        array = as_numbers(call.x)
        given = call.checked(array.shape)[1]
    upstream = None if grad_output is None else as_numbers(grad_output, "grad_output")
    place = {"batch": batch, "channel": channel, "box": box}
    shown = "mask" if return_indices or (call.return_indices and show == "values") else show
    return figure_of(array, given, shown, read_shape(window), place, theme, upstream)


class _Call:
    """A call's input and layer. `keywords` gains `op` and `framework`, and what a live layer or an image implies."""

    def __init__(
        self,
        x: Any,
        op: object,
        framework: object,
        keywords: dict[str, Any],
        return_indices: object = False,
        is_shape: bool = False,
    ) -> None:
        keywords["op"], keywords["framework"] = op, framework
        self.x, has_indices = unwrap_layer(x, keywords, is_shape)
        self.keywords, self.return_indices = keywords, flag("return_indices", return_indices) or has_indices

    @classmethod
    def on_shape_or_input(
        cls, x: Any, op: object, framework: object, keywords: dict[str, Any], return_indices: object
    ) -> "_Call":
        x = sizes_of(x) if has_no_values(x) else x
        is_shape = isinstance(x, tuple | list) and not any(map(is_sequence, x))
        return cls(x, op, framework, keywords, return_indices, is_shape)

    def checked(self, shape: object) -> tuple[tuple[int, ...], Options]:
        """The shape and the options, unless they leave it unclear where the channels are."""
        sizes, options = read_shape(shape), read_options(self.keywords)
        check_layout(sizes, options)
        return sizes, options


def _is_shape(value: object, kernel: object) -> bool:
    if not isinstance(value, tuple | list) or not all(isinstance(size, int | np.integer) for size in value):
        return isinstance(value, int)
    if isinstance(value, tuple) or not 1 <= len(value) <= 5 or min(value) < 1:
        return isinstance(value, tuple)
    if isinstance(kernel, tuple) and len(kernel) > 1:  # a signal has one axis
        return True
    raise PoolingError(f"{value} may be a shape or a signal. Pass a shape as a tuple, and a signal as a NumPy array.")
