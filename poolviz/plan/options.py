"""A layer's options as the user gave them: checked and hashable, with what was left out still left out."""

import difflib
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict, TypeGuard, get_args

import numpy as np

from poolviz.errors import PoolingError
from poolviz.plan.steps import listed

Op = Literal["max", "avg", "sum"]
PaddingMode = Literal["valid", "same", "same_lower"]
PadFill = float | Literal["reflect", "replicate"]
LayoutName = Literal["channels_first", "channels_last"]
KernelSize = int | Literal["global"]

OPS: tuple[Op, ...] = get_args(Op)
PADDING_MODES: tuple[PaddingMode, ...] = get_args(PaddingMode)
LARGEST_OPTION = 2**31 - 1  # keeps every position in a table inside int64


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
    "layout": lambda name, value: one_of(name, value, get_args(LayoutName)),
}
