"""Which number types go in, which are computed with, and which come out."""

import math
from typing import Any, Literal

import numpy as np

from poolviz.errors import PoolingError
from poolviz.plan.kinds import TRAITS, Op
from poolviz.plan.layout import Array
from poolviz.plan.maximum import MaxRule, Nan
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

DType = np.dtype[Any]


def as_numbers(x: object, name: str = "The input") -> Array:
    """`x` as a NumPy array of real numbers. An error calls it `name`."""
    if type(x) is np.ndarray and x.dtype.kind in "biuf" and x.itemsize <= 8:
        return x
    if hasattr(x, "mask") and isinstance(x, np.ma.MaskedArray) and np.ma.is_masked(x):  # `np.ma` is slow to import
        raise PoolingError(f"{name} has masked cells. Give them a value first, with x.filled(value).")
    if hasattr(x, "detach"):  # a PyTorch tensor, which NumPy refuses if it wants a gradient or is bfloat16
        tensor = x.detach()
        x = tensor.float() if is_bfloat16(tensor) else tensor
    try:
        array = np.asarray(x)
    except (ValueError, TypeError, RuntimeError) as error:
        raise PoolingError(f"{name} is not a rectangular array of numbers: {error}") from None
    if array.dtype.kind == "V" and is_bfloat16(array):  # of ml_dtypes, as JAX and TensorFlow give
        return array.astype(np.float32)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise PoolingError(
            f"Pooling takes real numbers of up to 64 bits, but {name[0].lower()}{name[1:]} holds {array.dtype}."
        )
    return array


def is_bfloat16(x: object) -> bool:
    """Whether an array or a tensor is of that type, which `as_numbers` widens to float32."""
    return "bfloat16" in str(getattr(x, "dtype", ""))


def on_host(x: Any) -> Any:
    """A PyTorch tensor or a CuPy array, copied from its device. Anything else is returned as it is."""
    return x.cpu() if hasattr(x, "cpu") else x.get() if hasattr(x, "__cuda_array_interface__") else x


def lowest(dtype: DType) -> Any:
    """The lowest finite value of a number type."""
    return np.finfo(dtype).min if dtype.kind == "f" else 0 if dtype.kind == "b" else np.iinfo(dtype).min


def highest_integer(dtype: DType) -> int:
    return 1 if dtype.kind == "b" else int(np.iinfo(dtype).max)


def nearest_value(value: float | Literal["lowest"], dtype: DType) -> Any:
    """A rule's constant in `dtype`. One below the dtype's range becomes its lowest value."""
    if value == "lowest":
        return dtype.type(lowest(dtype))
    if dtype.kind == "f" and not math.isfinite(value):
        return dtype.type(value)
    return dtype.type(lowest(dtype) if value < float(lowest(dtype)) else value)


def max_start(rule: MaxRule, dtype: DType) -> Any:
    """The value that a max holds before it has met a cell."""
    return nearest_value(-math.inf if rule.start in ("first", "unknown") else rule.start, dtype)


def max_constants(rule: MaxRule, dtype: DType) -> tuple[Any, bool, bool]:
    """A max's start value, whether the first cell replaces that whatever it holds, and whether NaN wins."""
    start = max_start(rule, dtype)
    is_ordinary = dtype.kind != "f" and start == lowest(dtype)  # such as a black pixel, which must be able to win
    return start, bool(is_ordinary or rule.start in ("first", "unknown")), rule.nan in (Nan.KEEP, Nan.UNKNOWN)


def pooled_dtype(plan: AnyPlan, dtype: DType) -> DType:
    """The type of what the pool sees: the input's, unless it needs floats, for its arithmetic or for its fill."""
    if isinstance(plan, RegionPlan):
        return result_dtype(plan.op, dtype.newbyteorder("="))
    fill, traits = plan.fill, plan.traits
    if dtype.kind != "f" and (traits.has_power or traits.is_random):
        return np.dtype(np.float64)
    if dtype.kind == "f" or not isinstance(fill, float) or (fill == -math.inf and plan.op == "max"):
        return dtype.newbyteorder("=")
    fits = fill.is_integer() and lowest(dtype) <= fill <= highest_integer(dtype)
    return dtype.newbyteorder("=") if fits else np.dtype(np.float64)


def result_dtype(op: Op, dtype: DType) -> DType:
    """The type of the output, given that of what the pool sees."""
    if dtype.kind == "f" or TRAITS[op].is_max:
        return dtype
    return np.dtype(np.float64 if op != "sum" else np.uint64 if dtype == np.uint64 else np.int64)


def kernel_dtype(dtype: DType) -> DType:
    """The type that a kernel computes in: Numba has no float16, and no arithmetic on booleans."""
    return np.dtype(np.float32) if dtype == np.float16 else np.dtype(np.uint8) if dtype.kind == "b" else dtype


def may_overflow(plan: Plan, dtype: DType) -> bool:
    """Whether this is a sum of 64-bit integers, which would wrap around in silence."""
    return plan.op == "sum" and dtype.kind != "f" and dtype.itemsize == 8


def refuse_overflow(plan: Plan, x: Array) -> None:
    largest = max(int(x.max()), -int(x.min()), int(abs(plan.fill)) if isinstance(plan.fill, float) else 0)
    if largest * math.prod(min(axis.kernel, axis.size) for axis in plan.axes) > highest_integer(x.dtype):
        raise PoolingError(f"Sums of values as large as {largest:,} may overflow {x.dtype}. Pass floats.")


def narrow_into(target: Array, wide: Array, is_max: bool = False) -> None:
    """Copy a result from the type that a kernel computed in."""
    if wide is not target:
        if is_max and target.dtype.kind == "f":  # the lowest float32 stands for the lowest float16
            np.maximum(wide, lowest(target.dtype), out=wide, where=np.isfinite(wide))
        with np.errstate(over="ignore"):
            target[...] = wide


def workspace(target: Array) -> Array:
    """An array for a kernel to fill: `target` itself, if a kernel can compute in its type."""
    dtype = kernel_dtype(target.dtype)
    return target if dtype == target.dtype else np.empty(target.shape, dtype)
