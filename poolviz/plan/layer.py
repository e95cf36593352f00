"""A layer with every option resolved for one input shape: what a framework's rules start from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from fractions import Fraction
from functools import cached_property
from typing import Any, Literal, Self

from poolviz.errors import MissingOption, PoolingError
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.kinds import Op, Traits
from poolviz.plan.layout import Layout, read_layout
from poolviz.plan.options import INT8_OPTIONS, Options, PaddingMode, PadFill
from poolviz.plan.plan import Evidence, Halves, Plan, Quantised
from poolviz.plan.steps import AXIS_CELLS, Step, counted, listed, step, times


class Feature(Enum):
    """Something that not every framework can say. The value completes "PyTorch has no …"."""

    SUM = "sum pooling"
    ONE_AXIS = "1-D pooling"
    THREE_AXES = "3-D pooling"
    DILATION = "dilation"
    SAME = "SAME padding"
    SAME_LOWER = "SAME_LOWER padding"
    UNEVEN_PADDING = "uneven padding"
    CEIL_MODE = "ceil mode"
    COUNTED_PADDING = "average that counts padding"
    UNCOUNTED_PADDING = "average that leaves padding out"
    INDICES = "indices for a max"
    PADS_VECTOR = "pads vector"
    LP = "Lp pooling"
    STOCHASTIC = "stochastic pooling"
    ADAPTIVE = "adaptive pooling"
    DIVISOR_OVERRIDE = "divisor_override"
    INT8 = "int8 path with scales and zero points"
    GRADIENT_CHOICE = "choice of a legacy or current gradient"
    ROI = "ROI pooling"
    PSROI = "position-sensitive ROI pooling"
    ROI_ALIGN = "RoIAlign"


# Few frameworks have these, so a framework lists those that it has. Of the rest, it lists those that it lacks.
RARE = tuple(Feature)[list(Feature).index(Feature.PADS_VECTOR) :]


@dataclass(frozen=True)
class Defaults:
    stride: int | Literal["kernel"]
    ceil_mode: bool
    count_include_pad: bool
    kernel: Mapping[Op, int | Literal["global"]] = field(default_factory=dict)  # absent: required
    assumed: tuple[str, ...] = ()  # options that the framework requires, so that poolviz has to choose
    # For a default that depends on the rest of the layer.
    counts_padding: Callable[[Options], bool] | None = None
    pads: bool = False  # with padding left out, it pads by the kernel less 1, the odd cell last
    kernel_is_stride: bool = False  # if the kernel is left out


@dataclass(frozen=True)
class Layer:
    options: Options  # as given
    layout: Layout
    axes: tuple[Axis, ...]  # sizes and explicit padding; no windows are counted yet
    padding: PaddingMode | Literal["explicit"]
    ceil_mode: bool
    count_include_pad: bool
    return_indices: bool
    who: str
    evidence: Evidence
    fill: PadFill | None = None
    notes: tuple[Step, ...] = ()

    @property
    def op(self) -> Op:
        return self.options.op

    @property
    def traits(self) -> Traits:
        return self.options.traits

    @property
    def rank(self) -> int:
        return len(self.axes)

    @property
    def is_padded(self) -> bool:
        return any(axis.begin or axis.end for axis in self.axes)

    @property
    def is_same(self) -> bool:
        return self.padding in ("same", "same_lower")

    @property
    def is_global(self) -> bool:
        return all(a.is_global and a.span == a.size for a in self.axes) and not (self.is_padded or self.is_same)

    @property
    def is_adaptive(self) -> bool:
        return self.options.is_adaptive

    @cached_property
    def features(self) -> frozenset[Feature]:
        options, is_average = self.options, self.op == "avg" and not self.is_adaptive
        used = {
            Feature.SUM: self.op == "sum",
            Feature.ONE_AXIS: self.rank == 1,
            Feature.THREE_AXES: self.rank == 3,
            Feature.DILATION: any(axis.dilation > 1 for axis in self.axes),
            Feature.SAME: self.padding == "same",
            Feature.SAME_LOWER: self.padding == "same_lower",
            Feature.UNEVEN_PADDING: any(axis.begin != axis.end for axis in self.axes),
            Feature.CEIL_MODE: self.ceil_mode,
            Feature.COUNTED_PADDING: is_average and self.count_include_pad,
            Feature.UNCOUNTED_PADDING: is_average and not self.count_include_pad,
            Feature.INDICES: self.return_indices,
            Feature.PADS_VECTOR: options.pads_vector,
            Feature.LP: self.traits.has_power,
            Feature.STOCHASTIC: self.traits.is_random,
            Feature.ADAPTIVE: self.is_adaptive,
            Feature.DIVISOR_OVERRIDE: options.divisor_override,
            Feature.INT8: any(getattr(options, name) is not None for name in INT8_OPTIONS),
            Feature.GRADIENT_CHOICE: options.gradient in ("legacy", "current"),
        }
        return frozenset(feature for feature, is_used in used.items() if is_used)

    def uses(self, feature: Feature) -> bool:
        return feature in self.features

    @property
    def power(self) -> float:
        return self.options.p or (2.0 if self.traits.has_power else 1.0)

    @property
    def quantised(self) -> Quantised | None:
        if not self.uses(Feature.INT8):
            return None
        given = self.options
        scale, zero = given.input_scale or 1.0, given.input_zero_point or 0
        out = given.output_scale or scale, zero if given.output_zero_point is None else given.output_zero_point
        if self.op == "max" and out != (scale, zero):
            raise PoolingError("An int8 max shares its scale and zero point with its input: leave the output's out.")
        if self.return_indices or self.fill is not None:
            raise PoolingError("The int8 path gives no indices, and takes no pad_fill.")
        return Quantised(scale, zero, *out)

    def quantised_as_input(self, rounding: Halves) -> Quantised | None:
        """For a framework that takes int8 and uint8, and whose output keeps its input's scale and zero point."""
        if (rule := self.quantised) and rule[:2] != rule[2:4]:
            raise self.missing("pool that changes the scale or the zero point")
        return rule and rule._replace(rounding=rounding, takes_uint8=True)

    def missing(self, what: str) -> MissingOption:
        return MissingOption(f"{self.who} has no {what}.")

    def refusal(self, why: str) -> PoolingError:
        return PoolingError(f"{self.who} {why}.")

    def refuse_any(self, features: Iterable[Feature]) -> None:
        if lacking := [feature.value for feature in features if self.uses(feature)]:
            raise self.missing(" and no ".join(lacking))

    def noting(self, template: str, **changes: Any) -> Self:
        """This layer as a framework changes it, with a sentence about `{who}` that says so."""
        return replace(self, notes=(*self.notes, step("note", template, who=self.who)), **changes)

    def plan(self, axes: Iterable[Axis], **rules: Any) -> Plan:
        parts: dict[str, Any] = {"fill": self.fill, "return_indices": self.return_indices, "notes": self.notes}
        override = self.options.divisor_override
        parts |= {"divides": self.op == "avg" and not override, "scale": Fraction(1, override or 1)}
        parts |= {"power": self.power, "seed": self.options.seed, "quantised": self.quantised}
        plan = Plan(self.op, self.layout, tuple(axes), self.who, self.evidence, **(parts | rules))
        for axis, cell in zip(plan.axes, plan.cell_names, strict=True):
            if axis.count < 1:
                raise PoolingError(no_window_fits(axis, cell))
        return plan


def no_window_fits(axis: Axis, cell: str) -> str:
    """Say that an axis is too short for its kernel. `cell` is what the axis counts, such as a row."""
    padded = axis.size + axis.begin + axis.end
    room = f"{counted(padded, cell)}{' with its padding' if padded != axis.input_size else ''}"
    return f"No window fits: the kernel spans {counted(axis.span, cell)}, but the input has only {room}."


def layout_of(shape: tuple[int, ...], options: Options) -> Layout:
    """Which axes of `shape` the options take for batch, channels and space."""
    sizes = (1, 1) if options.is_regions else options.output_size if options.is_adaptive else options.kernel
    kernel_axes = len(sizes) if isinstance(sizes, tuple) else None
    if (len(shape), kernel_axes) == (2, 1) and options.layout:  # one sample's signals, which are no plane
        return replace(read_layout((1, *shape), 1, options.layout == "channels_last"), outer_axes=1)
    return read_layout(shape, kernel_axes, options.layout == "channels_last")


def each_axis[T](name: str, value: T | tuple[T, ...], layout: Layout) -> tuple[T, ...]:
    """The option `name` with one entry for each spatial axis."""
    rank = len(layout.spatial)
    if not isinstance(value, tuple):
        return (value,) * rank
    if len(value) != rank:
        hint = " Uneven padding is a (begin, end) pair for each axis." if name == "padding" else ""
        raise PoolingError(
            f"{name} has entries for {len(value)} {'axis' if len(value) == 1 else 'axes'}, "
            f"but the input is pooled over {rank} ({times(layout.spatial)}).{hint}"
        )
    return value


def explicit_padding(options: Options, layout: Layout) -> tuple[tuple[int, int], ...]:
    """The padding at the begin and end of each axis, which is 0 for VALID and SAME."""
    if isinstance(options.padding, tuple):
        return each_axis("padding", options.padding, layout)
    amount = options.padding if isinstance(options.padding, int) else 0
    return ((amount, amount),) * len(layout.spatial)


def check_kind(options: Options, return_indices: bool) -> None:
    if misfits := options.misfits():
        raise PoolingError(next(iter(misfits.values())))
    if return_indices and not options.traits.is_max and options.seed is None:
        raise PoolingError(f"Only a max, an ROI pool and a seeded stochastic pool have indices: op is {options.op!r}.")


def resolve_defaults(
    layout: Layout, options: Options, return_indices: bool, defaults: Defaults, who: str, evidence: Evidence
) -> Layer:
    """Give each option that was left out the framework's default, and note that."""
    check_kind(options, return_indices)
    if options.output_size is not None:
        counts = each_axis("output_size", options.output_size, layout)
        windows = tuple(map(rules.adaptive_windows, layout.spatial, counts))
        return Layer(options, layout, windows, "explicit", False, False, return_indices, who, evidence)
    kernel = options.kernel or defaults.kernel.get(options.op)
    if kernel is None and defaults.kernel_is_stride:
        kernel = options.stride or 1
    if kernel is None:
        raise PoolingError(f"{who} has no default kernel. Give one, such as kernel=2 or kernel='global'.")
    stride: int | tuple[int, ...] | None = options.stride or (None if defaults.stride == "kernel" else defaults.stride)
    columns = zip(
        layout.spatial,
        each_axis("kernel", kernel, layout),
        each_axis("stride", stride, layout),
        each_axis("dilation", options.dilation or 1, layout),
        explicit_padding(options, layout),
        strict=True,
    )
    axes = []
    for size, given, axis_stride, dilation, (begin, end) in columns:
        width = given if isinstance(given, int) else size
        if defaults.pads and options.padding is None and given != "global":
            begin, end = (width - 1) // 2, width // 2
        axis = Axis(size, width, axis_stride or width, dilation, begin, end, is_global=given == "global")
        axes.append(rules.describe_kernel(axis))
    include = defaults.counts_padding(options) if defaults.counts_padding else defaults.count_include_pad
    layer = Layer(
        options,
        layout,
        tuple(axes),
        options.padding if isinstance(options.padding, str) else "explicit",
        defaults.ceil_mode if options.ceil_mode is None else options.ceil_mode,
        include if options.count_include_pad is None else options.count_include_pad,
        return_indices,
        who,
        evidence,
    )
    taken = _defaults_taken(layer, defaults)
    if own := [phrase for name, phrase in taken.items() if name not in defaults.assumed]:
        layer = layer.noting(f"{{who}} by default {listed(own)}.")
    if assumed := {name: phrase for name, phrase in taken.items() if name in defaults.assumed}:
        layer = layer.noting(f"{{who}} has no default {listed(assumed, 'or')}, so here it {listed(assumed.values())}.")
    if options.traits.has_power and options.p is None:
        layer = layer.noting("p is left out, so it is 2.")
    if options.divisor_override:
        layer = layer.noting(f"divisor_override makes every window divide by {options.divisor_override}.")
    if options.count_include_pad is not None and options.op != "avg":
        layer = layer.noting("count_include_pad has no effect: only an average has a divisor.")
    return layer if options.pad_fill is None else behind_padding_layer(layer, options.pad_fill)


def _defaults_taken(layer: Layer, defaults: Defaults) -> dict[str, str]:
    """The options that were left out and matter, each with words that complete "PyTorch by default …"."""
    kernel = defaults.kernel.get(layer.op)
    phrases = {"kernel": f"has kernel {kernel}" if kernel else "takes the stride as its kernel"}
    if not layer.is_global:
        phrases["stride"] = f"takes {'the kernel' if defaults.stride == 'kernel' else defaults.stride} as its stride"
        if defaults.pads:
            phrases["padding"] = "pads by 1 less than the kernel in all"
        if layer.padding == "explicit":
            phrases["ceil_mode"] = f"rounds {'up' if layer.ceil_mode else 'down'}"
        if layer.op == "avg" and not layer.options.divisor_override:
            phrases["count_include_pad"] = "counts padding" if layer.count_include_pad else "does not count padding"
    return {name: phrase for name, phrase in phrases.items() if getattr(layer.options, name) is None}


def behind_padding_layer(layer: Layer, fill: PadFill) -> Layer:
    """Move the padding into a layer of its own, which leaves the pool a larger input and no padding."""
    axes = layer.axes
    if layer.is_same:
        axes = tuple(rules.pad_same(axis, lower=layer.padding == "same_lower") for axis in axes)
    if not any(axis.begin or axis.end for axis in axes):
        layer = layer.noting("pad_fill has no effect: there is no padding to fill.")
        return replace(layer, axes=axes, padding="explicit") if layer.is_same else layer
    for axis, cell in zip(axes, AXIS_CELLS[layer.rank], strict=True):
        if fill == "reflect" and max(axis.begin, axis.end) >= axis.size:
            raise PoolingError(
                f"Reflecting does not repeat the edge, so {counted(axis.size, cell)} can fill "
                f"at most {axis.size - 1} of padding, not {max(axis.begin, axis.end)}."
            )
    filled = tuple(rules.fill_padding(axis, axis.begin, axis.end) for axis in axes)
    return replace(layer, axes=filled, padding="explicit", fill=fill)
