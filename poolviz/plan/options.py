"""The one table of a layer's options, which Python, the command line and links all read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any, Literal, NamedTuple, get_args

from poolviz.errors import PoolingError
from poolviz.plan import checks, option_text
from poolviz.plan.boxes import Boxes
from poolviz.plan.kinds import OPS, REGION_OPS, TRAITS, WINDOW_OPS, Op, Traits
from poolviz.plan.steps import listed

PaddingMode = Literal["valid", "same", "same_lower"]
PadFill = float | Literal["reflect", "replicate"]
LayoutName = Literal["channels_first", "channels_last"]
KernelSize = int | Literal["global"]
GradientName = Literal["current", "legacy", "true"]
AlignMode = Literal["avg", "max"]
MOST_SAMPLES = 256


class Reader(NamedTuple):
    """How one type of option is read."""

    check: checks.Check
    from_text: Callable[[str, str], object] = option_text.read_word  # gives a value for `check`


def _whole(least: int = 1, most: int = checks.LARGEST_OPTION) -> Reader:
    return Reader(partial(checks.whole, least=least, most=most), option_text.read_sizes)


def _choice(choices: tuple[str, ...]) -> Reader:
    return Reader(partial(checks.one_of, choices=choices))


def _sampling_ratio(name: str, value: object) -> int:
    return max(checks.whole(name, value, -checks.LARGEST_OPTION, MOST_SAMPLES), 0)  # PyTorch says −1 for 0


FLAG = Reader(checks.flag, option_text.read_flag)
_SIZES = Reader(checks.per_axis(checks.whole), option_text.read_sizes)
_SCALE = Reader(checks.positive, option_text.read_fraction)
_ZERO_POINT = _whole(-128, 255)
_INT8_OPS: tuple[Op, ...] = ("max", "avg", "sum")


class Option(NamedTuple):
    reader: Reader
    help: str
    ops: tuple[Op, ...] = OPS  # the kinds of pooling that take it
    suits_adaptive: bool = True


def _option(reader: Reader, help: str, ops: tuple[Op, ...] = OPS, default: object = None) -> Any:
    return field(default=default, metadata={"option": Option(reader, help, ops)})


def _window_option(reader: Reader, help: str, ops: tuple[Op, ...] = WINDOW_OPS) -> Any:
    return field(default=None, metadata={"option": Option(reader, help, ops, suits_adaptive=False)})


@dataclass(frozen=True)
class Options:
    """A layer's options as the user gave them: checked and hashable. None was left out, for the framework's default."""

    op: Op = field(metadata={"option": Option(_choice(OPS), ", ".join(OPS))})
    framework: str = _option(Reader(checks.word), "whose rules to follow", default="textbook")
    kernel: KernelSize | tuple[KernelSize, ...] | None = _window_option(
        Reader(checks.per_axis(checks.kernel_size), option_text.read_sizes), "3, 3x2 for each axis, or global"
    )
    stride: int | tuple[int, ...] | None = _window_option(_SIZES, "2, or 2x1 for each axis")
    dilation: int | tuple[int, ...] | None = _window_option(_SIZES, "2, or 2x1 for each axis")
    padding: int | tuple[tuple[int, int], ...] | PaddingMode | None = _window_option(
        Reader(checks.padding, option_text.read_sizes),
        "1, 1x0 for each axis, 0:1x0:1 for begin:end, valid, same or same_lower",
    )
    ceil_mode: bool | None = _window_option(FLAG, "round the output size up")
    count_include_pad: bool | None = _window_option(FLAG, "count padding in an average's divisor")
    pad_fill: PadFill | None = _window_option(
        Reader(checks.pad_fill, option_text.read_number),
        "pad in a separate layer first, with a number, reflect or replicate",
    )
    layout: LayoutName | None = _option(_choice(get_args(LayoutName)), "channels_first or channels_last")
    pads_vector: bool | None = _window_option(FLAG, "for MNN: give even padding as a pads vector too")
    output_size: int | tuple[int, ...] | None = _option(
        _SIZES, "7, or 7x5: makes a max or avg adaptive, and gives the bins of a box", ("max", "avg", *REGION_OPS)
    )
    rois: Boxes | None = _option(
        Reader(lambda name, value: Boxes.of(value), option_text.read_boxes),
        "boxes as batch,x1,y1,x2,y2 joined by _ or ;, or a file of such rows",
        REGION_OPS,
    )
    spatial_scale: float | None = _option(_SCALE, "from image coordinates to cells, such as 0.25 or 1/16", REGION_OPS)
    sampling_ratio: int | None = _option(
        Reader(_sampling_ratio, option_text.read_sizes), "points along each side of a bin", ("roi_align",)
    )
    aligned: bool | None = _option(FLAG, "shift by half a cell", ("roi_align",))
    mode: AlignMode | None = _option(_choice(get_args(AlignMode)), "avg or max of a bin's points", ("roi_align",))
    output_dim: int | None = _option(_whole(), "output channels", ("psroi",))
    p: float | None = _option(Reader(checks.number, option_text.read_fraction), "the power", ("lp",))
    seed: int | None = _option(_whole(0, 2**32 - 1), "draw a cell, as in training", ("stochastic",))
    divisor_override: int | None = _window_option(
        Reader(checks.divisor, option_text.read_sizes), "one divisor for every window", ("avg",)
    )
    input_scale: float | None = _option(_SCALE, "for 8-bit input", _INT8_OPS)
    input_zero_point: int | None = _option(_ZERO_POINT, "for 8-bit input", _INT8_OPS)
    output_scale: float | None = _option(_SCALE, "for 8-bit input", _INT8_OPS)
    output_zero_point: int | None = _option(_ZERO_POINT, "for 8-bit input", _INT8_OPS)
    gradient: GradientName | None = _option(_choice(get_args(GradientName)), "current, legacy or true")

    @property
    def traits(self) -> Traits:
        return TRAITS[self.op]

    @property
    def is_regions(self) -> bool:
        return self.traits.pools_boxes

    @property
    def is_adaptive(self) -> bool:
        return self.output_size is not None and not self.is_regions and self.takes("output_size")

    def takes(self, name: str) -> bool:
        """Whether this kind of pooling takes the option."""
        return self.op in OPTIONS[name].ops

    def misfits(self) -> dict[str, str]:
        """The given options that mean nothing for this kind of pooling, each with the reason."""
        reasons = {}
        for name in self.keywords():
            if not self.takes(name):
                reasons[name] = f"{name} is for {listed(map(repr, OPTIONS[name].ops))}, and op is {self.op!r}."
            elif self.is_adaptive and not OPTIONS[name].suits_adaptive:
                reasons[name] = f"output_size makes the pool adaptive, which chooses its own windows: drop {name}."
        return reasons

    def keywords(self) -> dict[str, Any]:
        """What was given, as keywords for `pool`."""
        return {name: value for name, value in vars(self).items() if value is not None}


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Options)}
INT8_OPTIONS = tuple(name for name, option in OPTIONS.items() if option.ops == _INT8_OPS)
# `op` comes last, so that a link which was cut off can be told from a whole one.
OPTION_READERS = {name: OPTIONS[name].reader.from_text for name in sorted(OPTIONS, key=lambda name: name == "op")}


def read_options(keywords: Mapping[str, object]) -> Options:
    """Check the keywords of a call. One that is None counts as left out."""
    checked: dict[str, Any] = {}
    for name, value in keywords.items():
        if name not in OPTIONS:
            raise PoolingError(f"There is no option {checks.quoted(name)}. {checks.suggestion(name, OPTIONS)}")
        if value is not None or name == "op":
            checked[name] = OPTIONS[name].reader.check(name, value)
    return Options(**checked)
