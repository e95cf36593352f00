"""Measures what a layer loses in float16 and in int8, and what it costs."""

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
    """Count a plan's bytes, and its operations as OpenCV's getFLOPS does: the kernel, and one more unless a max."""
    outputs, planes = math.prod(plan.output_shape), plan.layout.batch * plan.layout.channels
    operations = outputs * (math.prod(axis.kernel for axis in plan.axes) + (plan.op != "max"))
    written = outputs * (output_bytes + 8 if plan.return_indices else output_bytes)
    return Cost(operations, planes * cells_read(plan) * input_bytes, written)


def in_float16(plan: Plan, x: Array) -> Array:
    """Run a plan on its input rounded to float16."""
    with np.errstate(over="ignore"):
        return run(plan, x.astype(np.float16)).output


def calibrated(values: Array) -> tuple[float, int]:
    """The scale and zero point that spread these values, and 0, over the range of int8."""
    finite = values[np.abs(values) < 1e38]
    low, high = float(finite.min(initial=0)), float(finite.max(initial=0))
    scale = float(f"{max((high - low) / 255, 1e-30) if high > low else 1:.4g}")
    return scale, min(round(-128 - low / scale), 127)


def int8_options(options: Options, x: Array, y: Array) -> Options:
    """Fill in the scales and zero points that were left out, calibrated on the float32 input and output."""
    scale, zero = _given_or_calibrated(options.input_scale, options.input_zero_point, x)
    out = _given_or_calibrated(options.output_scale, options.output_zero_point, y)
    out = (scale, zero) if options.op == "max" else out
    return replace(options, input_scale=scale, input_zero_point=zero, output_scale=out[0], output_zero_point=out[1])


def _given_or_calibrated(scale: float | None, zero: int | None, values: Array) -> tuple[float, int]:
    own_scale, own_zero = calibrated(values)
    return scale or own_scale, own_zero if zero is None else zero


def quantise(options: Options, x: Array) -> tuple[Plan, Array]:
    """Return the int8 plan for these options, and `x` in its int8 steps."""
    plan = make_plan(x.shape, options)
    assert plan.quantised
    with np.errstate(all="ignore"):
        steps = np.nan_to_num(np.rint(x / np.float32(plan.quantised.input_scale))) + plan.quantised.input_zero_point
    return plan, steps.clip(-128, 127).astype(np.int8)


def dequantise(plan: Plan, output: Array) -> Array:
    """Turn an int8 plan's output back into float32."""
    assert plan.quantised
    steps = output.astype(np.float32) - plan.quantised.output_zero_point
    return np.asarray(steps * np.float32(plan.quantised.output_scale))


def errors(output: Array, reference: Array) -> tuple[float, float]:
    """Return the largest and the mean error, over the outputs that are ordinary numbers in float32."""
    ordinary = np.abs(reference) < 1e38
    gaps = np.abs(output[ordinary].astype(np.float32) - reference[ordinary])
    return (float(gaps.max()), float(gaps.mean(dtype=np.float64))) if gaps.size else (0, 0)
