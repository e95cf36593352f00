"""One description of each reduction, from which every fast kernel is generated.

Cells are lifted into totals, totals are combined in any order, and a total is finished into outputs.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from poolviz.engines.simd.building import inline
from poolviz.engines.simd.vectors import (
    LANES,
    bits,
    convert,
    load,
    load_masked,
    ramp,
    reinterpret,
    splat,
    store,
    store_masked,
    where,
)

TOP, LOW_WORD = 2**31 - 1, 2**32 - 1


class Reduction(NamedTuple):
    source: Any  # number types
    total: Any
    result: Any
    lift: Callable[..., Any]  # (cells, the first one's place in its plane)
    combine: Callable[..., Any]
    finish: Callable[..., Any]  # (Target, at, total, divisors, lanes that are meant); nonzero if one is not finite
    first_of: Callable[..., Any]  # (identity, total): what `combine` gives, but cheaper


class Target(NamedTuple):
    y: Any
    winners: Any
    limit: int  # a whole vector may be stored up to here: what is not meant is overwritten later
    channels: int  # interleaved


@inline
def load_before(start: Any, at: int, limit: int) -> Any:
    return load(start, at) if at + LANES <= limit else load_masked(start, at, ramp() < limit - at)


@inline
def store_before(start: Any, at: int, vector: Any, limit: int) -> None:
    if at + LANES <= limit:
        store(start, at, vector)
    else:
        store_masked(start, at, vector, ramp() < limit - at)


@inline
def _larger(best: Any, value: Any) -> Any:
    return where(value > best, value, best)


@inline
def _larger_or_nan(best: Any, value: Any) -> Any:
    return where(value == value, where(value > best, value, best), np.nan)


@inline
def _from_half(halves: Any) -> Any:
    """Numba has no float16, so its bits are moved into place, and a product mends the exponent."""
    word = convert(halves, np.int32)
    shifted = (word & 0x7FFF) << 13
    size = reinterpret(reinterpret(shifted, np.float32) * 2.0**112, np.int32)
    return reinterpret(where(shifted < 0x7C00 << 13, size, shifted | 0x7F800000) | ((word & 0x8000) << 16), np.float32)


@inline
def _to_half(values: Any) -> Any:
    word = reinterpret(convert(values, np.float32), np.int32)
    size = word & TOP
    tiny = reinterpret(reinterpret(size, np.float32) + 0.5, np.int32) - 0x3F000000  # the sum rounds it
    normal = (size - (112 << 23) + 0xFFF + ((size >> 13) & 1)) >> 13  # to nearest, and ties to even
    finite = where(size < 113 << 23, tiny, where(size < 143 << 23, normal, 0x7C00))
    return convert(where(size < 0x7F800001, finite, 0x7E00) | ((word >> 16) & 0x8000), np.uint16)


@inline
def _max_to_half(values: Any) -> Any:
    """A start value below float16's range stands for its lowest."""
    return _to_half(where((values < -65504) & (values > -np.inf), splat(np.float32(-65504)), values))


class _Cells(NamedTuple):
    """How an array's numbers are held, and the way to and from a type that can be computed in."""

    stored: Any
    computed: Any
    read: Callable[..., Any]
    written: Callable[..., Any]


def _cells(name: str, is_max: bool = False) -> _Cells:
    if name == "float16":
        return _Cells(numba.uint16, numba.float32, _from_half, _max_to_half if is_max else _to_half)
    kind = numba.from_dtype(np.dtype(name))
    return _Cells(kind, kind, inline(lambda cells: cells), inline(lambda values: convert(values, kind)))


def _maximum(cells: _Cells, keeps_nan: bool) -> Reduction:
    read, written = cells.read, cells.written

    @inline
    def finish(target: Target, at: int, total: Any, divisors: Any, lanes: int) -> int:
        store_before(target.y, at, written(total), target.limit)
        return 0

    lift, combine = inline(lambda values, place: read(values)), _larger_or_nan if keeps_nan else _larger
    first_of = inline(lambda identity, total: _larger(total, identity)) if keeps_nan else _larger
    return Reduction(cells.stored, cells.computed, cells.stored, lift, combine, finish, first_of)


def _sum(source: _Cells, total_kind: Any, result: _Cells, divides: bool) -> Reduction:
    read, written, can_overflow = source.read, result.written, total_kind == numba.float32

    @inline
    def finish(target: Target, at: int, total: Any, divisors: Any, lanes: int) -> int:
        store_before(target.y, at, written(total / divisors if divides else total), target.limit)
        return int(bits(total - total != 0) & ((1 << min(lanes, LANES)) - 1)) if can_overflow else 0

    lift = inline(lambda values, place: convert(read(values), total_kind))
    return Reduction(
        source.stored, total_kind, result.stored, lift, inline(lambda a, b: a + b), finish, inline(lambda _, b: b)
    )


def _winner(source: _Cells, keeps_nan: bool) -> Reduction:
    """A max with its index: one 64-bit key, whose high word orders the values and whose low word breaks ties."""
    stored, kind, read, written = source

    @inline
    def flipped(word: Any) -> Any:
        """A float's bits order as integers once those of a negative one are flipped."""
        return word ^ ((word >> 31) & TOP)

    @inline
    def key(order: Any, rank: Any) -> Any:
        return (convert(order, np.int64) << 32) | convert(reinterpret(rank, np.uint32), np.int64)

    @inline
    def lift_float(values: Any, place: int) -> Any:
        cells = read(values)
        is_number, places = cells == cells, ramp() + (place + 1)
        order = where(is_number, flipped(reinterpret(cells + 0, np.int32)), TOP if keeps_nan else -TOP)
        return key(order, where(is_number, places ^ -1, places))  # the first of equals wins, but the last NaN

    @inline
    def lift_whole(cells: Any, place: int) -> Any:
        return key(convert(cells, np.int32), (ramp() + (place + 1)) ^ -1)

    is_float = kind == numba.float32
    from_bits, from_whole = (
        inline(lambda order: reinterpret(flipped(order), kind)),
        inline(lambda order: convert(order, kind)),
    )
    value_of: Any = from_bits if is_float else from_whole

    @inline
    def finish(target: Target, at: int, total: Any, divisors: Any, lanes: int) -> int:
        rank = convert(total, np.int32)
        places = where(rank < 0, rank ^ -1, rank) - 1
        if target.channels > 1:
            cells = convert((convert(places, np.float64) + 0.5) * (1 / target.channels), np.int32)
            places = where(places < 0, places, cells)
        store_before(target.y, at, written(value_of(convert(total >> 32, np.int32))), target.limit)
        store_before(target.winners, at, convert(places, np.int64), target.limit)
        return 0

    return Reduction(stored, numba.int64, stored, lift_float if is_float else lift_whole, _larger, finish, _larger)


def winner_key(value: np.generic, wins_ties: bool) -> int:
    """The total that stands for `value` with no winner."""
    order = int(value) if value.dtype.kind != "f" else int(np.array(value).view(np.int32))
    return (order ^ TOP if value.dtype.kind == "f" and order < 0 else order) << 32 | LOW_WORD * wins_ties


def reduction(name: str, source: str, total: str, result: str) -> Reduction:
    if name in ("sum", "mean"):
        return _sum(_cells(source), _cells(total).stored, _cells(result), divides=name == "mean")
    return (_winner if name.startswith("winner") else _maximum)(_cells(source, is_max=True), name.endswith("nan"))
