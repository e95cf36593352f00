"""A layer's options as the user gave them: checked and hashable, with what was left out still left out."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict, TypeGuard, get_args

import numpy as np
from numpy.typing import ArrayLike

from poolviz.errors import PoolingError
from poolviz.plan.boxes import Boxes
from poolviz.plan.steps import listed

Op = Literal["max", "avg", "sum", "lp", "stochastic", "roi", "psroi", "roi_align"]
PaddingMode = Literal["valid", "same", "same_lower"]
PadFill = float | Literal["reflect", "replicate"]
LayoutName = Literal["channels_first", "channels_last"]
KernelSize = int | Literal["global"]
GradientName = Literal["current", "legacy", "true"]

OPS: tuple[Op, ...] = get_args(Op)
REGION_OPS: tuple[Op, ...] = ("roi", "psroi", "roi_align")
WINDOW_OPS = tuple(op for op in OPS if op not in REGION_OPS)
PADDING_MODES: tuple[PaddingMode, ...] = get_args(PaddingMode)
LARGEST_OPTION = 2**31 - 1  # keeps every position in a table inside int64
MOST_SAMPLES = 256
INT8_OPTIONS = ("input_scale", "input_zero_point", "output_scale", "output_zero_point")
WINDOW_OPTIONS = (
    "kernel",
    "stride",
    "dilation",
    "padding",
    "ceil_mode",
    "count_include_pad",
    "pad_fill",
    "pads_vector",
)
# The operations that take an option, where not all do.
TAKEN_BY: dict[str, tuple[Op, ...]] = {
    **dict.fromkeys(WINDOW_OPTIONS, WINDOW_OPS),
    **dict.fromkeys(INT8_OPTIONS, ("max", "avg", "sum")),
    "output_size": ("max", "avg", *REGION_OPS),
    "rois": REGION_OPS,
    "spatial_scale": REGION_OPS,
    "sampling_ratio": ("roi_align",),
    "aligned": ("roi_align",),
    "output_dim": ("psroi",),
    "p": ("lp",),
    "seed": ("stochastic",),
    "divisor_override": ("avg",),
}


class LayerKeywords(TypedDict, total=False):
    """The keywords that describe a layer. One that is left out, or None, takes the framework's default."""

    kernel: KernelSize | Sequence[KernelSize] | None
    stride: int | Sequence[int] | None
    dilation: int | Sequence[int] | None
    padding: int | Sequence[int | Sequence[int]] | PaddingMode | None
    ceil_mode: bool | None
    count_include_pad: bool | None
    pad_fill: PadFill | None
    layout: LayoutName | None
    pads_vector: bool | None
    output_size: int | Sequence[int] | None
    rois: ArrayLike | None
    spatial_scale: float | None
    sampling_ratio: int | None
    aligned: bool | None
    output_dim: int | None
    p: float | None
    seed: int | None
    divisor_override: int | None
    input_scale: float | None
    input_zero_point: int | None
    output_scale: float | None
    output_zero_point: int | None
    gradient: GradientName | None


@dataclass(frozen=True)
class Options:
    op: Op
    framework: str = "textbook"
    kernel: KernelSize | tuple[KernelSize, ...] | None = None
    stride: int | tuple[int, ...] | None = None
    dilation: int | tuple[int, ...] | None = None
    padding: int | tuple[tuple[int, int], ...] | PaddingMode | None = None
    ceil_mode: bool | None = None
    count_include_pad: bool | None = None
    pad_fill: PadFill | None = None
    layout: LayoutName | None = None
    pads_vector: bool | None = None
    output_size: int | tuple[int, ...] | None = None
    rois: Boxes | None = None
    spatial_scale: float | None = None
    sampling_ratio: int | None = None
    aligned: bool | None = None
    output_dim: int | None = None
    p: float | None = None
    seed: int | None = None
    divisor_override: int | None = None
    input_scale: float | None = None
    input_zero_point: int | None = None
    output_scale: float | None = None
    output_zero_point: int | None = None
    gradient: GradientName | None = None

    @property
    def is_regions(self) -> bool:
        return self.op in REGION_OPS

    @property
    def is_adaptive(self) -> bool:
        return self.output_size is not None and self.op in ("max", "avg")

    def misfits(self) -> dict[str, str]:
        """The given options that mean nothing for this kind of pooling, each with the reason."""
        reasons = {}
        for name in (name for name, value in vars(self).items() if value is not None):
            if self.op not in TAKEN_BY.get(name, OPS):
                reasons[name] = f"{name} is for {listed(map(repr, TAKEN_BY[name]))}, and op is {self.op!r}."
            elif self.is_adaptive and name in (*WINDOW_OPTIONS, "divisor_override"):
                reasons[name] = f"output_size makes the pool adaptive, which chooses its own windows: drop {name}."
        return reasons

    def keywords(self) -> dict[str, Any]:
        """What was given, as keywords for `pool`."""
        return {f.name: value for f in fields(self) if (value := getattr(self, f.name)) is not None}


def read_options(keywords: Mapping[str, object]) -> Options:
    checked: dict[str, Any] = {}
    for name, value in keywords.items():
        if name not in _READERS:
            raise PoolingError(f"There is no option {quoted(name)}. {suggestion(name, _READERS)}")
        if value is not None or name == "op":
            checked[name] = _READERS[name](name, value)
    return Options(**checked)


def read_shape(shape: object) -> tuple[int, ...]:
    sizes = shape if is_sequence(shape) else [shape]
    if len(sizes) > 32 or any(is_sequence(size) for size in sizes):
        raise PoolingError("A shape is a few whole numbers, such as (1, 3, 224, 224). For an array, pass x.shape.")
    return tuple(whole("shape", size, least=0, most=2**48) for size in sizes)


def quoted(value: object) -> str:
    return reprlib.repr(value)


def suggestion(word: object, known: Iterable[str]) -> str:
    choices = list(known)
    close = difflib.get_close_matches(str(word)[:40].lower(), choices, n=1, cutoff=0.5)
    return (f"Did you mean {close[0]!r}? " if close else "") + f"The choices are {listed(choices)}."


def one_of(name: str, value: object, choices: Sequence[str]) -> Any:
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise PoolingError(f"{name} cannot be {quoted(value)}. {suggestion(value, choices)}")


def whole(name: str, value: object, least: int = 1, most: int = LARGEST_OPTION) -> int:
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise PoolingError(f"{name} takes whole numbers, not {quoted(value)}.")
    if value < least:
        raise PoolingError(f"{name} must be at least {least}.")
    if value > most:
        raise PoolingError(f"{name} can be at most {most:,}.")
    return int(value)


def flag(name: str, value: object) -> bool:
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise PoolingError(f"{name} is True or False, not {quoted(value)}.")


def is_sequence(value: object) -> TypeGuard[Sequence[object]]:
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def _each_axis(read: Callable[[str, object], object]) -> Callable[[str, object], object]:
    def read_all(name: str, value: object) -> object:
        if not is_sequence(value):
            return read(name, value)
        if not 1 <= len(value) <= 3:
            raise PoolingError(f"{name} has {len(value)} entries, but pooling has one to three axes.")
        return tuple(read(name, entry) for entry in value)

    return read_all


def _kernel_size(name: str, value: object) -> object:
    return one_of(name, value, ["global"]) if isinstance(value, str) else whole(name, value)


def _padding_pair(name: str, value: object) -> tuple[int, int]:
    pair = value if is_sequence(value) else (value, value)
    if len(pair) != 2:
        raise PoolingError(f"An axis's padding is a number or a (begin, end) pair, not {quoted(value)}.")
    return whole(name, pair[0], least=0), whole(name, pair[1], least=0)


def _padding(name: str, value: object) -> object:
    if isinstance(value, str):
        return one_of(name, value, PADDING_MODES)
    return _each_axis(_padding_pair)(name, value) if is_sequence(value) else whole(name, value, least=0)


def _pad_fill(name: str, value: object) -> object:
    if isinstance(value, str):
        return one_of(name, value, ["reflect", "replicate"])
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        try:
            return float(value)
        except OverflowError:
            raise PoolingError("pad_fill is too large for a float.") from None
    raise PoolingError(f"pad_fill is a number, 'reflect' or 'replicate', not {quoted(value)}.")


def _number(name: str, value: Any) -> float:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_real or not 1e-38 < abs(value) < 1e38:
        hint = " For the largest magnitude, take a max of abs(x)." * (name == "p" and is_real and value == math.inf)
        raise PoolingError(f"{name} takes a finite number other than 0, not {quoted(value)}.{hint}")
    return float(value)


def _positive(name: str, value: object) -> float:
    if (number := _number(name, value)) < 0:
        raise PoolingError(f"{name} must be above 0.")
    return number


def _divisor(name: str, value: object) -> int:
    if not (divisor := whole(name, value, least=-LARGEST_OPTION)):
        raise PoolingError(f"{name} cannot be 0.")
    return divisor


def _name(name: str, value: object) -> str:
    if isinstance(value, str):
        return value.lower()
    raise PoolingError(f"{name} takes a name, not {quoted(value)}.")


_READERS: dict[str, Callable[[str, object], object]] = {
    "op": lambda name, value: one_of(name, value, OPS),
    "framework": _name,
    "kernel": _each_axis(_kernel_size),
    "stride": _each_axis(whole),
    "dilation": _each_axis(whole),
    "padding": _padding,
    "ceil_mode": flag,
    "count_include_pad": flag,
    "pad_fill": _pad_fill,
    "pads_vector": flag,
    "output_size": _each_axis(whole),
    "rois": lambda name, value: Boxes.of(value),
    "spatial_scale": _positive,
    "sampling_ratio": lambda name, value: max(whole(name, value, -LARGEST_OPTION, MOST_SAMPLES), 0),
    "aligned": flag,
    "output_dim": whole,
    "p": _number,
    "seed": lambda name, value: whole(name, value, 0, 2**32 - 1),
    "divisor_override": _divisor,
    "input_scale": _positive,
    "output_scale": _positive,
    "input_zero_point": lambda name, value: whole(name, value, -128, 127),
    "output_zero_point": lambda name, value: whole(name, value, -128, 127),
    "gradient": lambda name, value: one_of(name, value, get_args(GradientName)),
    "layout": lambda name, value: one_of(name, value, get_args(LayoutName)),
}
