"""Layers to start from."""

from dataclasses import replace
from typing import Any, NamedTuple

from poolviz.plan.options import read_options
from poolviz.views.source import Source
from poolviz.views.view import View


class Example(NamedTuple):
    view: View
    hint: str  # what to try


def _example(hint: str, source: Source, window: tuple[int, ...], **options: Any) -> Example:
    return Example(View(read_options(options), source, window=window), hint)


EXAMPLES = {
    "A first max pool": _example(
        "Hover an output to see its window, or an input to see who reads it. Double-click an input to edit it.",
        Source((6, 6), seed=3),
        (),
        op="max",
        kernel=2,
        stride=2,
    ),
    "Ceil mode's last window": _example(
        "Ceil mode adds a window on both axes, but keeps only the one that starts inside the input. Try Floor.",
        Source((5, 6), seed=1),
        (1, 3),
        op="avg",
        framework="pytorch",
        kernel=(2, 3),
        stride=2,
        padding=1,
        ceil_mode=True,
    ),
    "SAME against VALID": _example(
        "SAME pads just enough to cover the input. Switch the padding to Valid to see what goes unread.",
        Source((6, 7), seed=2),
        (2, 3),
        op="max",
        framework="tensorflow",
        kernel=3,
        stride=2,
        padding="same",
    ),
    "The two divisors": _example(
        "Counted padding pulls the edges toward zero. Switch to Not counted and watch the corner.",
        Source((4, 4), seed=4),
        (),
        op="avg",
        framework="pytorch",
        kernel=3,
        stride=1,
        padding=1,
        count_include_pad=True,
    ),
    "The ResNet stem": _example(
        "Overlapping windows halve 112 × 112. Drag the box in the overview to move the detail.",
        Source((1, 64, 112, 112), "rings"),
        (),
        op="max",
        framework="pytorch",
        kernel=3,
        stride=2,
        padding=1,
    ),
    "VGG": _example(
        "Each cell is read exactly once. Drag the box in the overview to move the detail.",
        Source((1, 64, 224, 224), "rings"),
        (),
        op="max",
        framework="pytorch",
        kernel=2,
        stride=2,
    ),
    "Zeros before a max": _example(
        "A padding layer's zeros are data, and beat every negative cell. Set the fill to None under More options.",
        Source((5, 5), "negative"),
        (),
        op="max",
        kernel=3,
        stride=2,
        padding=1,
        pad_fill=0,
    ),
}
FIRST_VIEW = next(iter(EXAMPLES.values())).view


def example_shown(view: View) -> str | None:
    """The example whose layer and data these are."""
    source = replace(view.source, own=None)
    matches = (n for n, (v, _) in EXAMPLES.items() if v.options == view.options and v.source == source)
    return next(matches, None)


def open_example(view: View, name: str) -> View:
    example = EXAMPLES[name].view
    return replace(example, source=replace(example.source, own=view.source.own), lowerings=view.lowerings, tab=view.tab)
