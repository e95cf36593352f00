"""Mistakes in a max's indices, and in gradients."""

from dataclasses import replace

from poolviz.analysis.diagnose.attempt import Attempt
from poolviz.analysis.diagnose.mistakes.rows import Forms, Numbers, is_regular, per_axis, row
from poolviz.analysis.explain.words import sizes_in_words
from poolviz.plan.maximum import Numbering


@row(
    "`>=` in `if (v >= best)`. The first of equal cells wins with `>`.",
    ("indices", "gradient"),
    "",
    "You chose a cell that ties for the max, but the first in reading order gets the gradient.",
)
def last_tie(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max" and a.ties != "last":
        yield a.but(ties="last"), "Of cells that tie for the max, the last was taken."


@row(
    "What is stored when a cell wins: for most frameworks, `h * W + w` in the input's own plane.",
    ("indices",),
    "",
    "You counted from 1. Rows and columns count from 0.",
    "You counted from the window's corner. Count from the input's.",
    "You counted the padding. The input's own first cell is number 0.",
)
def index_numbering(a: Attempt, _: Numbers) -> Forms:
    own = f"Here they {a.plan.maximum.numbering.value}."
    for numbering in Numbering:
        if numbering is not a.plan.maximum.numbering:
            maximum = replace(a.plan.maximum, numbering=numbering)
            yield a.with_plan(maximum=maximum), f"Your indices {numbering.value}. {own}"
    for way, words in (
        ("window", f"count through the window's {a.taps} cells. {own}"),
        ("padded", f"count through the padded plane. {own}"),
        ("column_major", "count down the columns, and not along the rows."),
        ("from_one", "count from 1, and not from 0."),
    ):
        yield a.but(numbering=way), f"Your indices {words}"
    if len(a.plan.axes) > 1:
        height, width = a.plan.layout.spatial[-2:]
        yield a.but(numbering="by_height"), f"Your indices take a row for {height} cells, the height, and not {width}."


@row("`dx[i] = g` or `dx[window] = mask * g`, for `+=`. On a GPU, that needs `atomicAdd`.", ("gradient",))
def gradient_overwritten(a: Attempt, _: Numbers) -> Forms:
    sentence = "Where windows overlap, the last one's gradient replaced the others'. They add up."
    yield a.but(overwrites="winners"), sentence
    if a.plan.op == "max":  # a mask also writes zeros over the window's other cells
        yield a.but(overwrites="window"), sentence


@row("The address in `dx`: for a window's cell `(i, j)`, it is `(oh * s - pad + i, ow * s - pad + j)`.", ("gradient",))
def gradient_address(a: Attempt, _: Numbers) -> Forms:
    if is_regular(a) and a.plan.fill is None:
        yield a.but(scatter="no_corner"), "A cell's place in its window was taken for its place in the input."
        stride = sizes_in_words(per_axis(a, "stride"))
        yield a.but(scatter="no_stride"), f"The gradient went to windows that are 1 apart, and not {stride}."
        if len(a.plan.axes) > 1:
            yield a.but(scatter="swapped"), "Within each window, the gradient's row and column were swapped."


@row("`dx += mask * x * dy`. The cell's value has no part in it.", ("gradient",))
def gradient_times_input(a: Attempt, _: Numbers) -> Forms:
    yield a.but(times_input=True), "Each cell's gradient was multiplied by the cell's own value."


@row("A mask such as `window == window.max()`. Use the argmax.", ("gradient",))
def every_tie(a: Attempt, _: Numbers) -> Forms:
    for ties, words in (("all", "each got the whole gradient"), ("shared", "shared the gradient")):
        if a.plan.op == "max" and a.ties != ties:
            yield a.but(ties=ties), f"Cells that tie for the max {words}."


@row("An argmax. This framework compares every cell with the max.", ("gradient",))
def first_tie(a: Attempt, _: Numbers) -> Forms:
    if a.plan.op == "max" and a.ties != "first":
        yield a.but(ties="first"), "Of cells that tie for the max, only the first got the gradient."


@row("`dx += mask`, with no `* dy[o]`.", ("gradient",))
def upstream_ignored(a: Attempt, _: Numbers) -> Forms:
    yield a.but(ignores_upstream=True), "Each window passed back 1, and not its output's gradient."
