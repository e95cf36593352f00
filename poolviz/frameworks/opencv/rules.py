"""OpenCV 4: the "Pooling" layer of `cv2.dnn` on the CPU."""

from dataclasses import replace

from poolviz.errors import NotModelled, PoolingError
from poolviz.plan import rules
from poolviz.plan.axis import Axis
from poolviz.plan.layer import Layer, no_window_fits
from poolviz.plan.maximum import LOWEST_FLOAT32, MaxRule, Nan, Numbering
from poolviz.plan.plan import Evidence, Plan, Quantised
from poolviz.plan.steps import AXIS_CELLS, step


def plan(layer: Layer) -> Plan:
    if layer.is_same and layer.rank == 1:
        raise layer.refusal("refuses SAME padding in 1-D")
    if layer.padding != "explicit" and layer.options.ceil_mode:
        layer = layer.noting("{who} ignores ceil_mode with VALID and SAME.")

    def windows(axis: Axis, cell: str) -> Axis:
        if layer.rank == 1 and axis.is_global and layer.is_padded:
            raise NotModelled("OpenCV's check for padding on a global axis misses 1-D, and what follows is unknown.")
        rules.require_plain_global(axis, layer.who)
        if layer.is_same:
            axis = _pad_same_evenly(axis)
        elif layer.padding == "valid":
            axis = rules.count_windows(axis, ceil=False)
        else:
            if axis.kernel > axis.size + axis.begin + axis.end:
                raise PoolingError(no_window_fits(axis, cell))
            axis = rules.count_windows(axis, layer.ceil_mode)
            if axis.end:  # Caffe's test, but with the end padding where the begin padding belongs
                axis = rules.drop_last_window(axis, allowance=axis.end)
                if (axis.count - 1) * axis.stride >= axis.size + axis.end:
                    raise layer.refusal("drops one window past the input, and refuses a second")
        # An empty max is 0, but the test for it leaves out the depth.
        empty = 0.0 if layer.op == "max" and cell != "slice" else None
        return replace(rules.divide_by(axis, layer.count_include_pad), empty=empty)

    axes = list(map(windows, layer.axes, AXIS_CELLS[layer.rank]))
    result, row = layer.plan(axes, maximum=_maximum(axes)), axes[-1]
    if result.quantised:
        result = _int8(result, result.quantised)
    if layer.rank == 1 and layer.op != "max" and (row.start(row.count - 1) > row.size or row.begin > row.kernel):
        return replace(result, unknown=f"A 1-D window lies beyond the input, and {layer.who} reads out of range there.")
    return result


def refuse_volumes(layer: Layer) -> None:
    """Its own 3-D code runs only if the target is the CPU, so another target has nothing to fall back to."""
    if layer.rank == 3:
        raise layer.refusal("refuses 3-D pooling, and does not fall back to its CPU code")


def _int8(plan: Plan, quantised: Quantised) -> Plan:
    """An empty max gives the zero point. Vector code takes 16 windows at once, and may round halves to even."""
    is_vectorised = len(plan.axes) == 2 and _vector_code_can_run(plan.axes[1], lanes=16)
    axes = tuple(axis if axis.empty is None else replace(axis, empty=quantised.output_zero_point) for axis in plan.axes)
    evidence = Evidence("read", "OpenCV 4.7.0's int8 pooling_layer.cpp")
    return replace(plan, axes=axes, evidence=evidence, quantised=quantised._replace(ties_are_known=not is_vectorised))


def _pad_same_evenly(axis: Axis) -> Axis:
    count = rules.ceil_div(axis.size, axis.stride)
    needed = (count - 1) * axis.stride + axis.kernel - axis.size
    pad = needed // 2 if axis.stride <= axis.kernel else 0
    axis = rules.set_count(axis, count, "SAME gives ⌈{n} ÷ {s}⌉ =")
    if axis.stride > axis.kernel:
        text = "The stride is larger than the kernel, so OpenCV's SAME pads nothing."
    else:
        text = "That needs {needed:cells} of padding. OpenCV pads both ends alike, with {pad}."
        text += " The odd one is left as overhang." if needed % 2 else ""
    return axis.after(step("same", text, needed=needed, pad=pad), begin=pad, end=pad)


def _maximum(axes: list[Axis]) -> MaxRule:
    if len(axes) == 1:
        return MaxRule("first", Nan.LEADING, Numbering.WINDOW)
    vectorised = len(axes) == 2 and _vector_code_can_run(axes[1])
    return MaxRule(LOWEST_FLOAT32, Nan.UNKNOWN if vectorised else Nan.SKIP)


def _vector_code_can_run(row: Axis, lanes: int = 8) -> bool:
    """It takes several windows at once, all strictly inside the row, and may keep a NaN."""
    last = row.begin // row.stride + lanes
    return last < row.count and row.start(last) + row.kernel < row.size
