"""A layer in float16 and int8, and what it costs."""

from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import streamlit as st

from poolviz.analysis.compare.causes import settings
from poolviz.analysis.explain import precision
from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.number_text import for_arithmetic, rounded
from poolviz.analysis.explain.pooled import Run, pooled_plane, subscript
from poolviz.engines import forward
from poolviz.errors import PoolingError
from poolviz.io.cells import read_number
from poolviz.plan.layout import Array
from poolviz.plan.option_text import option_text
from poolviz.plan.options import INT8_OPTIONS, Options
from poolviz.render.scene import make_scene
from poolviz.ui import limits
from poolviz.ui.state import edits
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import as_text, table
from poolviz.ui.widgets.inputs import button, expander, number, set_option, text
from poolviz.ui.widgets.running import working_on

COSTS = ("Largest error", "Mean error", "Operations", "Bytes read", "Bytes written")


def precision_and_cost(view: View, run: Run) -> None:
    """Draw the folded section that compares number types."""
    if (section := expander("Precision and cost")).open:
        with section, working_on(run.plan):
            if run.windows.quantised:
                st.caption("Your input is int8, so the picture above is the int8 path itself.")
                _scales(precision.int8_options(view.layer_options, run.x, run.result.output))
            elif limits.seconds_for(run.plan) > limits.MOST_SECONDS:
                st.caption(f"In other number types, this layer may be past the limit of about {limits.MOST_SECONDS} s.")
            else:
                _precision(view, run)


def _precision(view: View, run: Run) -> None:
    plan, x = replace(run.windows, return_indices=False), run.x.astype(np.float32, copy=False)
    place, window = view.focus.plane_in(plan), make_scene(plan, view.window, view.corner).current
    reference = forward.run(plan, x).output

    def row(name: str, output: Array, size: int) -> list[str]:
        cost = precision.cost(run.windows, size, size)
        value = for_arithmetic(plan.layout.planes(output)[(*place, *window)].astype(np.float32))[0]
        errors = (rounded(error, 3) for error in precision.errors(output, reference))
        return [name, value, *errors, *(f"{amount:,}" for amount in cost)]

    rows, notes = [row("float32", reference, 4)], []
    given = {name: getattr(view.options, name) for name in INT8_OPTIONS}
    options = precision.int8_options(replace(view.layer_options, framework="opencv", **given), x, reference)
    try:
        rows.append(row("float16", precision.in_float16(plan, x), 2))
        int8_plan, steps = precision.quantise(_in_opencv(view, options), x)
        if int8_plan.output_shape != plan.output_shape:
            raise PoolingError(f"OpenCV gives this layer another shape than {plan.whom} does.")
        result = forward.run(int8_plan, steps, keep_argmax=True)
        rows.append(row("int8, as in OpenCV", precision.dequantise(int8_plan, result.output), 1))
        arithmetic = Calculator(pooled_plane(int8_plan, steps, result, *place)).describe(window)
        notes.append(f"In int8, {arithmetic}. That path is {int8_plan.evidence}.")
    except PoolingError as error:
        notes.append(f"There is no int8 row. {error}")
    table(["Type", subscript("out", window), *COSTS], [list(map(escape, each)) for each in rows])
    notes.append("Errors are against float32. Operations are counted as OpenCV does, and each cell is read once.")
    st.caption(as_text(" ".join(notes)))
    if options.op in ("max", "avg", "sum"):
        _scales(options)


def _in_opencv(view: View, options: Options) -> Options:
    """Give every option, so that a default in which OpenCV differs does not pass for an error of int8."""
    given: dict[str, Any] = settings(edits.shown_layer(view))
    return replace(options, pads_vector=None, **given)


def _scales(options: Options) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        for name in INT8_OPTIONS[: 2 if options.op == "max" else 4]:
            value = getattr(options, name)
            if name.endswith("scale"):
                text(name, option_text(value), set_option(name, read_number))
            else:
                number(name, value, set_option(name), -128, 127)
        button("Fit to the data", lambda v: v.with_options(**dict.fromkeys(INT8_OPTIONS)))
