"""Checks of single values that a user gave. Each returns the value in its one plain form, or says what is wrong."""

import difflib
import math
import numbers
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeGuard

import numpy as np

from poolviz.errors import PoolingError
from poolviz.plan.steps import listed

Check = Callable[[str, object], object]  # takes the option's name and its value
LARGEST_OPTION = 2**31 - 1  # keeps every position in a table inside int64
PADDING_MODES = ("valid", "same", "same_lower")
# The frameworks' own words for poolviz's options and their values.
SYNONYMS = {
    "avg": ("mean", "average", "ave", "avgpool", "avg_pool", "averagepool"),
    "max": ("maximum", "maxpool", "max_pool"),
    "lp": ("l2", "lppool", "norm"),
    "roi": ("roi_pool", "roipool", "maxroipool"),
    "kernel": ("kernel_size", "pool_size", "ksize", "kernel_shape", "window_shape", "window_dimensions", "size"),
    "stride": ("strides",),
    "dilation": ("dilations", "dilation_rate"),
    "padding": ("pad", "pads", "auto_pad", "pad_mode"),
    "ceil_mode": ("ceil", "round_mode", "rounding_type"),
    "layout": ("data_format",),
    "op": ("pool", "pooling_type"),
    "p": ("norm_type",),
    "rois": ("boxes",),
    "channels_first": ("ncw", "ncl", "nchw", "ncdhw", "chw"),
    "channels_last": ("nwc", "nlc", "nhwc", "ndhwc", "hwc"),
    "same": ("same_upper",),
    "replicate": ("edge",),
}


def quoted(value: object) -> str:
    """A user's value as a message shows it, shortened if it is long."""
    return reprlib.repr(value)


def suggestion(word: object, known: Iterable[str], synonyms: Mapping[str, Sequence[str]] = SYNONYMS) -> str:
    """Say what poolviz calls `word`, or else the choice that it is a misspelling of, and list the choices."""
    choices, typed = list(known), str(word)[:40].lower()
    meanings = {other: choice for choice in choices for other in synonyms.get(choice, ())}
    if typed in meanings:
        return f"poolviz calls it {meanings[typed]!r}."
    meanings |= {choice: choice for choice in choices}
    as_long = [each for each in meanings if abs(len(each) - len(typed)) <= 1]  # or median would be taken for mean
    close = difflib.get_close_matches(typed, as_long, n=1, cutoff=0.75)
    return (f"Did you mean {meanings[close[0]]!r}? " if close else "") + f"The choices are {listed(choices)}."


def one_of(name: str, value: object, choices: Sequence[str], synonyms: Mapping[str, Sequence[str]] = SYNONYMS) -> Any:
    """One of the `choices`, given in either letter case."""
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise PoolingError(f"{name} cannot be {quoted(value)}. {suggestion(value, choices, synonyms)}")


def whole(name: str, value: object, least: int = 1, most: int = LARGEST_OPTION) -> int:
    """An integer from `least` to `most`. A float or a boolean is not one."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise PoolingError(f"{name} takes whole numbers, not {quoted(value)}.")
    if value < least:
        raise PoolingError(f"{name} must be at least {least}.")
    if value > most:
        raise PoolingError(f"{name} can be at most {most:,}.")
    return int(value)


def flag(name: str, value: object) -> bool:
    """True or False, also given as 1 or 0."""
    if isinstance(value, int | np.integer | np.bool_) and value in (0, 1):
        return bool(value)
    raise PoolingError(f"{name} is True or False, not {quoted(value)}.")


def is_sequence(value: object) -> TypeGuard[Sequence[object]]:
    """Whether a value is a list, a tuple or an array with an axis. Text is none of these."""
    return isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim > 0)


def read_shape(shape: object) -> tuple[int, ...]:
    """An array's shape, from a sequence of sizes or from one size."""
    sizes = shape if is_sequence(shape) else [shape]
    if len(sizes) > 32 or any(is_sequence(size) for size in sizes):
        raise PoolingError("A shape is a few whole numbers, such as (1, 3, 224, 224). For an array, pass x.shape.")
    return tuple(whole("shape", size, least=0, most=2**48) for size in sizes)


def per_axis(check: Check) -> Check:
    """Extend a check to take one value, or one for each axis."""

    def check_all(name: str, value: object) -> object:
        if not is_sequence(value):
            return check(name, value)
        if not 1 <= len(value) <= 3:
            raise PoolingError(f"{name} has {len(value)} entries, but pooling has one to three axes.")
        return tuple(check(name, entry) for entry in value)

    return check_all


def kernel_size(name: str, value: object) -> object:
    return one_of(name, value, ["global"]) if isinstance(value, str) else whole(name, value)


def _padding_pair(name: str, value: object) -> tuple[int, int]:
    pair = value if is_sequence(value) else (value, value)
    if len(pair) != 2:
        raise PoolingError(f"An axis's padding is a number or a (begin, end) pair, not {quoted(value)}.")
    return whole(name, pair[0], least=0), whole(name, pair[1], least=0)


def padding(name: str, value: object) -> object:
    if isinstance(value, str):
        return one_of(name, value, PADDING_MODES)
    return per_axis(_padding_pair)(name, value) if is_sequence(value) else whole(name, value, least=0)


def pad_fill(name: str, value: object) -> object:
    if isinstance(value, str):
        return one_of(name, value, ["reflect", "replicate"])
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        try:
            return float(value) + 0.0  # −0 equals 0, so no cache could tell them apart
        except OverflowError:
            raise PoolingError("pad_fill is too large for a float.") from None
    raise PoolingError(f"pad_fill is a number, 'reflect' or 'replicate', not {quoted(value)}.")


def number(name: str, value: Any) -> float:
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not is_real or not 1e-38 < abs(value) < 1e38:
        is_max_norm = name == "p" and is_real and value == math.inf
        hint = " For the largest magnitude, take a max of abs(x)." if is_max_norm else ""
        raise PoolingError(f"{name} takes a finite number other than 0, not {quoted(value)}.{hint}")
    return float(value)


def positive(name: str, value: object) -> float:
    if (checked := number(name, value)) < 0:
        raise PoolingError(f"{name} must be above 0.")
    return checked


def divisor(name: str, value: object) -> int:
    if not (checked := whole(name, value, least=-LARGEST_OPTION)):
        raise PoolingError(f"{name} cannot be 0.")
    return checked


def word(name: str, value: object) -> str:
    if isinstance(value, str):
        return value.lower()
    raise PoolingError(f"{name} takes a name, not {quoted(value)}.")
