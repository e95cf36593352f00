"""A raw dump: bytes with no header, whose shape and type the user gives."""

import math

import numpy as np

from poolviz.errors import PoolingError
from poolviz.io.size_limit import MOST_VALUES, check_size
from poolviz.plan.checks import one_of, read_shape
from poolviz.plan.layout import Array
from poolviz.plan.option_text import read_sizes
from poolviz.plan.steps import times

SUFFIXES = ("bin", "raw", "dat")
DTYPES = [f"float{bits}" for bits in (32, 16, 64)]
DTYPES += [f"{sign}int{bits}" for bits in (8, 16, 32, 64) for sign in ("", "u")]
DUMP_TYPES = [*DTYPES[:3], "bfloat16", *DTYPES[3:]]


def is_raw(file_name: str) -> bool:
    """Whether a file's name marks it as a raw dump."""
    return file_name.lower().rpartition(".")[2] in SUFFIXES


def widened(bits: Array) -> Array:
    """The float32 numbers that bfloat16's bits stand for, which are their upper halves."""
    return (bits.astype(np.uint32) << 16).view(np.float32)


def in_shape(array: Array, shape_text: str) -> Array:
    """The same numbers in a shape that the user has typed, with the last axis fastest."""
    shape = read_shape(read_sizes("shape", shape_text))
    if math.prod(shape) != array.size or len(shape) > 5:
        raise PoolingError(f"The shape {times(shape)} does not hold the {array.size:,} numbers in up to five axes.")
    return array.reshape(shape)


def read_raw(
    content: bytes, shape_text: str, dtype_name: str, most: int | None = MOST_VALUES, is_flat: bool = False
) -> Array:
    """Read a little-endian dump whose last axis runs fastest. One that `is_flat` needs no shape."""
    name = one_of("dtype", dtype_name, DUMP_TYPES)
    dtype = np.dtype("uint16" if name == "bfloat16" else name)
    count, rest = divmod(len(content), dtype.itemsize)
    if not shape_text.strip() and (rest or not count or not is_flat):
        raise PoolingError(f"A raw dump needs its shape. It has {len(content) / dtype.itemsize:,.10g} {name} values.")
    shape = read_shape(read_sizes("shape", shape_text)) if shape_text.strip() else (count,)
    check_size("The array", shape, most)
    if (needed := math.prod(shape) * dtype.itemsize) != len(content) or not needed or len(shape) > 5:
        raise PoolingError(f"{times(shape)} {name} values take {needed:,} bytes, but the file has {len(content):,}.")
    array = np.frombuffer(content, dtype.newbyteorder("<")).reshape(shape).astype(dtype, copy=False)
    return widened(array) if name == "bfloat16" else array
