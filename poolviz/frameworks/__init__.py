"""Every framework by name, and the way from options to a plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from importlib import import_module

from poolviz.errors import AmbiguousLayout, MissingOption, PoolingError
from poolviz.frameworks.framework import Framework
from poolviz.plan.backward import Backward
from poolviz.plan.checks import one_of
from poolviz.plan.layer import Feature, Layer, layout_of
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import counted, listed, times

KEPT_PLANS = 8  # few, since a plan of boxes holds tables
# The most widely used come first: lists of frameworks keep this order.
_MODULES = [
    *("textbook", "pytorch", "tensorflow", "onnx", "onnxruntime", "opencv", "opencv5", "tensorrt", "openvino"),
    *("litert", "coreml", "flax", "paddle", "ncnn", "caffe", "mnn", "darknet", "cudnn", "webnn"),
    *(f"opencv.on_{name}" for name in ("cuda", "opencl", "halide", "vulkan", "openvino", "webnn")),
    *(f"mnn.on_{name}" for name in ("tensorrt", "coreml")),
]
FRAMEWORKS: dict[str, Framework] = {
    each.name: each for each in (import_module(f"{__name__}.{module}").FRAMEWORK for module in _MODULES)
}
SYNONYMS = {name: framework.synonyms for name, framework in FRAMEWORKS.items()}


def framework_named(name: str) -> Framework:
    """The framework of that name, or an error that says what poolviz calls it."""
    return FRAMEWORKS[one_of("framework", name, list(FRAMEWORKS), SYNONYMS)]


def needs_layout(shape: tuple[int, ...], options: Options) -> bool:
    """Whether `layout` is left out, though the channels of this input may well come last."""
    if options.layout is not None or layout_of(shape, options).outer_axes == 0:
        return False
    return framework_named(options.framework).is_channels_last or shape[-1] == 3 < min(shape[-3:-1])


def with_layout(shape: tuple[int, ...], options: Options) -> Options:
    """A layer from a link or a model, where channels come first by default, as options that `pool` takes."""
    return replace(options, layout="channels_first") if needs_layout(shape, options) else options


def check_layout(shape: tuple[int, ...], options: Options) -> None:
    """Refuse to guess where a caller's channels are, since a wrong guess would pool them in silence."""
    if needs_layout(shape, options):
        framework = framework_named(options.framework)
        why = f"{framework.title} puts channels last" if framework.is_channels_last else "Its last axis looks like RGB"
        readings = {}
        for name in ("channels_last", "channels_first"):
            layout = layout_of(shape, replace(options, layout=name))
            readings[name] = f"{counted(layout.channels, 'channel')} of {times(layout.spatial)}"
        raise AmbiguousLayout(f"The input ({times(shape)}) can be read in two ways. {why}.", readings)


def has_two_gradients(framework: Framework) -> bool:
    """Whether a framework has a legacy gradient beside its current one. The textbook ignores the choice."""
    return framework.offers(Feature.GRADIENT_CHOICE) and framework.is_real


def layer_for(shape: tuple[int, ...], options: Options, return_indices: bool = False) -> Layer:
    """A layer with its framework's defaults resolved, before any rule has counted its windows."""
    return framework_named(options.framework).layer(layout_of(shape, options), options, return_indices)


@lru_cache(maxsize=KEPT_PLANS)
def any_plan(shape: tuple[int, ...], options: Options, return_indices: bool = False) -> AnyPlan:
    """The plan of a layer for an input of `shape`, by its framework's rules, or that framework's refusal."""
    with _naming_alternatives(shape, options, return_indices):
        return framework_named(options.framework).any_plan(layout_of(shape, options), options, return_indices)


def make_plan(shape: tuple[int, ...], options: Options, return_indices: bool = False) -> Plan:
    """The plan of a layer that has windows. One that pools boxes is refused."""
    plan = any_plan(shape, options, return_indices)
    if not isinstance(plan, Plan):
        raise PoolingError(f"This takes a layer with windows, and {options.op!r} pools boxes.")
    return plan


@lru_cache(maxsize=KEPT_PLANS)
def backward_plan(shape: tuple[int, ...], options: Options) -> Backward:
    """How the layer's framework passes a gradient back to an input of `shape`."""
    with _naming_alternatives(shape, options, False):
        return framework_named(options.framework).backward_plan(layout_of(shape, options), options)


@contextmanager
def _naming_alternatives(shape: tuple[int, ...], options: Options, return_indices: bool) -> Iterator[None]:
    try:
        yield
    except MissingOption as error:
        able = [framework.name for framework in frameworks_that_run(shape, options, return_indices)]
        others = f"This layer runs in {listed(able)}." if able else "The textbook has every option."
        raise MissingOption(error.reason, others) from None


def frameworks_that_run(shape: tuple[int, ...], options: Options, return_indices: bool) -> list[Framework]:
    """The frameworks, lowerings aside, that have a known answer for this layer."""

    def runs(framework: Framework) -> bool:
        try:
            return not framework.any_plan(layout_of(shape, options), options, return_indices).unknown
        except PoolingError:
            return False

    return [framework for framework in FRAMEWORKS.values() if not framework.is_lowering and runs(framework)]
