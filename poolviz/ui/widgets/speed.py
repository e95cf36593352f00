"""The Speed page: run the timings, and say what they show."""

import math
from contextlib import closing

import streamlit as st

from poolviz.analysis.explain.number_text import rounded
from poolviz.engines.cuda import device
from poolviz.plan.steps import times
from poolviz.render.speed_chart import HEIGHT, OwnInput, count, duration, time_against_size, time_by_part
from poolviz.ui.state.view import View
from poolviz.ui.timing.sweep import CPU, FLOOR, GPU, NUMPY, SIZES, TRANSFER, Timing, own_shape, shapes_up_to, sweep
from poolviz.ui.widgets.frame import caption, prose, table
from poolviz.ui.widgets.inputs import choice, set_field
from poolviz.ui.widgets.picture import palette


def speed(view: View) -> None:
    """Draw the choice of size, and the timings once they have been asked for."""
    sizes = {count(size).replace(" ", ""): size for size in SIZES[3:]}  # by their names in a link
    titles = {name: count(size) for name, size in sizes.items()}
    chosen = view.tab if view.tab in titles else list(titles)[3]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        choice("Grow the input to this many values", titles, chosen, set_field("tab"), width="content")
        is_asked = st.button("Time it", type="primary")
    shapes = shapes_up_to(view.layout, view.layer_options, sizes[chosen])
    key, place = (view.layer_options, shapes), st.empty()
    if is_asked:
        timings: list[Timing] = []

        def report(step: str) -> None:
            done = len(timings)
            place.progress(done / len(shapes), f"Size {done + 1} of {len(shapes)}, {times(shapes[done])}. {step}…")

        try:
            with closing(sweep(shapes, view.layer_options, report=report)) as measured:
                for timing in measured:
                    timings.append(timing)
        finally:
            place.empty()
        st.session_state["timings"] = key, timings
    done, timings = st.session_state.get("timings", (None, []))
    if done == key:
        _results(view, timings, is_whole=len(timings) == len(shapes))
    else:
        prose(
            "Pooling does one comparison or addition for each value that it reads, so memory sets its pace. "
            "Time your layer on random float32 inputs of growing size, to see how near each engine comes to the "
            "memory floor: the time to read the input and write the output, with no arithmetic."
        )
    if why := device.why_unavailable():
        caption(f"No GPU is timed. {why}")


def _results(view: View, timings: list[Timing], is_whole: bool) -> None:
    names, last = (FLOOR, NUMPY, CPU, GPU, TRANSFER), timings[-1]
    lines = {name: {each.values: each.seconds[name] for each in timings if name in each.seconds} for name in names}
    engines = [name for name in (NUMPY, CPU, GPU) if name in last.seconds]
    # A kernel is compiled, or loaded from disk, at whichever size first needs it.
    compiles = {name: max(each.first[name] for each in timings) for name in engines if name != NUMPY}
    parts = {
        "Compile or load, once": {name: seconds for name, seconds in compiles.items() if seconds > 0.01},
        "Transfer": {GPU: last.seconds[TRANSFER]} if GPU in engines else {},
        "Compute": {name: last.seconds[name] for name in engines},
    }
    own = next((each for each in timings if each.shape == own_shape(view.layout, view.layer_options)), None)
    mark = OwnInput(times(view.layout.shape), math.prod(view.layout.shape), own.seconds[CPU] if own else None)
    prose(_verdict(timings))
    figures = time_against_size(lines, mark, palette()), time_by_part(parts, engines, palette())
    for column, figure in zip(st.columns([3, 2], gap="medium"), figures, strict=True):
        column.plotly_chart(figure, height=HEIGHT, config={"displayModeBar": False})
    rows = []
    for name in (NUMPY, CPU, GPU):
        if lines[name]:
            at = [each for each in timings if name in each.seconds]
            difference = "" if name == CPU else rounded(max(each.differences[name] for each in at), 3)
            seconds, floor = at[-1].seconds[name], at[-1].seconds[FLOOR]
            rows.append([name, times(at[-1].shape), duration(seconds), f"{seconds / floor:.1f}", difference])
    table(["Engine", "Largest input", "Time", "Times the CPU's floor", "Largest difference"], rows)
    notes = last.notes if is_whole else [*last.notes, "The run stopped early, at the limits of time and size."]
    method = "Each time is the fastest of several calls, once compiled. Differences are from the CPU engine's result."
    caption(" ".join([method, *notes]))


def _verdict(timings: list[Timing]) -> str:
    last = timings[-1]
    text = (
        f"At {count(last.values)} values, just reading the input and writing the output takes "
        f"{duration(last.seconds[FLOOR])}. The CPU engine takes {duration(last.seconds[CPU])}."
    )
    if GPU not in last.seconds:
        return text
    for parts, where in (((GPU,), "With the data already there"), ((GPU, TRANSFER), "Counting the transfer")):
        wins = [each.values for each in timings if sum(each.seconds[name] for name in parts) < each.seconds[CPU]]
        text += f" {where}, the GPU {f'first pays at {count(wins[0])} values' if wins else 'never pays'}."
    return text
