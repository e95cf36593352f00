"""One description of each reduction, from which every fast kernel is generated.

Cells are lifted into totals, totals are combined in any order, and a total is finished into outputs. A sum flags an
overflow. Of tied zeros a max should give the first, so one that loses their order lets −0 win, and flags that.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from poolviz.engines.simd import vectors
from poolviz.engines.simd.building import inline
from poolviz.engines.simd.signed_zero import bits_of_both, is_negative_zero
from poolviz.engines.simd.vectors import LANES, bits, convert, load, ramp, reinterpret, splat, store, where

TOP = 2**31 - 1


class Reduction(NamedTuple):
    source: Any  # number types
    total: Any
    result: Any
    lift: Callable[..., Any]  # (cells, the first one's place in its plane)
    combine: Callable[..., Any]
    finish: Callable[..., Any]  # (Target, at, total, divisors, lanes that are meant); nonzero to raise the flag
    first_of: Callable[..., Any]  # (identity, total): what `combine` gives, but cheaper


class Target(NamedTuple):
    y: Any
    argmax: Any
    limit: int  # a whole vector may be stored up to here: what is not meant is overwritten later
    channels: int  # interleaved


@inline
def load_before(start: Any, at: int, limit: int) -> Any:
    return load(start, at) if at + LANES <= limit else vectors.load_masked(start, at, ramp() < limit - at)


@inline
def store_before(start: Any, at: int, vector: Any, limit: int) -> None:
    if at + LANES <= limit:
        store(start, at, vector)
    else:
        vectors.store_masked(start, at, vector, ramp() < limit - at)


@inline
def _second(identity: Any, total: Any) -> Any:
    return total


@inline
def _larger(best: Any, value: Any) -> Any:
    return where(value > best, value, best)


@inline
def _larger_keeping_nan(best: Any, value: Any) -> Any:
    """Unless one is larger, this has the bits of both: so a NaN wins, and −0 beats +0."""
    return bits_of_both(_larger(best, value), _larger(value, best))


@inline
def _larger_skipping_nan(best: Any, value: Any) -> Any:
    return bits_of_both(_larger(best, value), where(value == best, value, 0))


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


def _maximum(cells: _Cells, name: str) -> Reduction:
    """The plain "max" is for integers, and for floats that come in order. "max_keep_nan" starts from −inf."""
    stored, computed, read, written = cells
    combine = _larger if name == "max" else _larger_skipping_nan if name == "max_skip_nan" else _larger_keeping_nan
    flag = inline((lambda total: 0) if name == "max" else lambda total: bits(is_negative_zero(total)) != 0)

    @inline
    def finish(target: Target, at: int, total: Any, divisors: Any, lanes: int) -> int:
        store_before(target.y, at, written(total), target.limit)
        return int(flag(total))

    first_of = {"max_keep_nan": _second, "max_keep_nan_from_start": combine}.get(name, _larger)
    return Reduction(stored, computed, stored, inline(lambda values, place: read(values)), combine, finish, first_of)


def _sum(source: _Cells, total_kind: Any, result: _Cells, divides: bool) -> Reduction:
    read, written, can_overflow = source.read, result.written, total_kind == numba.float32

    @inline
    def finish(target: Target, at: int, total: Any, divisors: Any, lanes: int) -> int:
        store_before(target.y, at, written(total / divisors if divides else total), target.limit)
        return int(bits(total - total != 0) & ((1 << min(lanes, LANES)) - 1)) if can_overflow else 0

    lift, add = inline(lambda values, place: convert(read(values), total_kind)), inline(lambda a, b: a + b)
    return Reduction(source.stored, total_kind, result.stored, lift, add, finish, _second)


@inline
def _key(order: Any, rank: Any) -> Any:
    return (convert(order, np.int64) << 32) | convert(reinterpret(rank, np.uint32), np.int64)


def _argmax(source: _Cells, keeps_nan: bool) -> Reduction:
    """A max with its index is one 64-bit key, whose high word orders the values and whose low word breaks ties.

    The low word is 2 × (place + 1), inverted so that the first wins. A float's sign is its last bit, since −0 ties +0.
    """
    stored, kind, read, written = source

    @inline
    def lift_float(values: Any, place: int) -> Any:
        cells = read(values)
        word, is_number = reinterpret(cells, np.int32), cells == cells
        sign = word >> 31
        order, rank = ((word & TOP) ^ sign) - sign, ramp() * 2 + 2 * (place + 1) - sign
        rank = where(is_number, rank ^ -1, rank)  # but of NaNs, the last wins
        return _key(where(is_number, order, TOP if keeps_nan else -TOP), rank)

    @inline
    def lift_integer(cells: Any, place: int) -> Any:
        return _key(convert(cells, np.int32), (ramp() * 2 + 2 * (place + 1)) ^ -1)

    @inline
    def float_of(order: Any, rank: Any) -> Any:
        return reinterpret(where(order < 0, order * -1, order) | (rank << 31), kind)

    is_float = kind == numba.float32
    value_of: Any = float_of if is_float else inline(lambda order, rank: convert(order, kind))

    @inline
    def finish(target: Target, at: int, total: Any, divisors: Any, lanes: int) -> int:
        rank = convert(total, np.int32)
        rank = rank ^ (rank >> 31)
        places = (rank >> 1) - 1
        if target.channels > 1:
            cells = convert((convert(places, np.float64) + 0.5) * (1 / target.channels), np.int32)
            places = where(places < 0, places, cells)
        store_before(target.y, at, written(value_of(convert(total >> 32, np.int32), rank)), target.limit)
        store_before(target.argmax, at, convert(places, np.int64), target.limit)
        return 0

    return Reduction(stored, numba.int64, stored, lift_float if is_float else lift_integer, _larger, finish, _larger)


def reduction(name: str, source: str, total: str, result: str) -> Reduction:
    """The reduction that a `Formula` describes."""
    if name in ("sum", "mean"):
        return _sum(_cells(source), _cells(total).stored, _cells(result), divides=name == "mean")
    cells = _cells(source, is_max=True)
    return _argmax(cells, name.endswith("keep_nan")) if name.startswith("argmax") else _maximum(cells, name)
