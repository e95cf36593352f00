"""What a layer loses in float16 and in int8, and what it costs."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poolviz.analysis.explain.coverage import cells_read
from poolviz.engines.forward import run
from poolviz.frameworks import make_plan
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan


class Cost(NamedTuple):
    operations: int
    bytes_read: int
    bytes_written: int


def cost(plan: Plan, input_bytes: int, output_bytes: int) -> Cost:
    """Operations as OpenCV's getFLOPS counts them: the whole kernel for each output, and one more unless a max."""
    outputs, planes = math.prod(plan.output_shape), plan.layout.batch * plan.layout.channels
    operations = outputs * (math.prod(axis.kernel for axis in plan.axes) + (plan.op != "max"))
    written = outputs * (output_bytes + 8 * plan.return_indices)
    return Cost(operations, planes * cells_read(plan) * input_bytes, written)


def in_float16(plan: Plan, x: Array) -> Array:
    with np.errstate(over="ignore"):
        return run(plan, x.astype(np.float16)).output


def calibrated(values: Array) -> tuple[float, int]:
    """The scale and zero point that spread these values, and 0, over the range of int8."""
    finite = values[np.abs(values) < 1e38]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
    scale = float(f"{max((high - low) / 255, 1e-30) if high > low else 1:.4g}")
    return scale, min(round(-128 - low / scale), 127)


def int8_options(options: Options, x: Array, y: Array) -> Options:
    """Scales and zero points that were left out are calibrated on the float32 input and output."""
    own = calibrated(x)
    scale, zero = (
        options.input_scale or own[0],
        own[1] if options.input_zero_point is None else options.input_zero_point,
    )
    out_scale, out_zero = (scale, zero) if options.op == "max" else calibrated(y)
    if options.op != "max":
        out_scale = options.output_scale or out_scale
        out_zero = out_zero if options.output_zero_point is None else options.output_zero_point
    return replace(
        options, input_scale=scale, input_zero_point=zero, output_scale=out_scale, output_zero_point=out_zero
    )


def quantise(options: Options, x: Array) -> tuple[Plan, Array]:
    """The int8 plan, and its input."""
    plan = make_plan(x.shape, options)
    assert plan.quantised
    with np.errstate(all="ignore"):
        steps = np.nan_to_num(np.rint(x / np.float32(plan.quantised.input_scale))) + plan.quantised.input_zero_point
    return plan, steps.clip(-128, 127).astype(np.int8)


def dequantise(plan: Plan, output: Array) -> Array:
    assert plan.quantised
    return np.asarray(
        (output.astype(np.float32) - plan.quantised.output_zero_point) * np.float32(plan.quantised.output_scale)
    )


def errors(output: Array, reference: Array) -> tuple[float, float]:
    """The largest and the mean, over the outputs that are ordinary numbers in float32."""
    ordinary = np.abs(reference) < 1e38
    gaps = np.abs(output[ordinary].astype(np.float32) - reference[ordinary])
    return (float(gaps.max()), float(gaps.mean(dtype=np.float64))) if gaps.size else (0, 0)
