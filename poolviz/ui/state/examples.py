"""The examples that the sidebar offers to start from."""

from dataclasses import replace
from typing import Any, NamedTuple

from poolviz.plan.options import read_options
from poolviz.ui.state.source import Source
from poolviz.ui.state.view import View


class Example(NamedTuple):
    view: View
    hint: str  # what to try


def _view(source: Source, window: tuple[int, ...] = (), **options: Any) -> View:
    return View(read_options(options), source, window=window)


EXAMPLES = {
    "A first max pool": Example(
        _view(Source((6, 6), seed=3), op="max", kernel=2, stride=2),
        "Hover or tap an output to see its window. Drag the window's corner to resize it. Double-click edits a cell.",
    ),
    "Ceil mode's last window": Example(
        _view(
            Source((5, 6), seed=1),
            (1, 3),
            op="avg",
            framework="pytorch",
            kernel=(2, 3),
            stride=2,
            padding=1,
            ceil_mode=True,
        ),
        "Ceil mode adds a window on both axes, but keeps only the one that starts inside the input. Try Floor.",
    ),
    "SAME against VALID": Example(
        _view(Source((6, 7), seed=2), (2, 3), op="max", framework="tensorflow", kernel=3, stride=2, padding="same"),
        "SAME pads just enough to cover the input. Switch the padding to Valid to see what goes unread.",
    ),
    "The two divisors": Example(
        _view(
            Source((4, 4), seed=4), op="avg", framework="pytorch", kernel=3, stride=1, padding=1, count_include_pad=True
        ),
        "Counted padding pulls the edges toward zero. Switch to Not counted and watch the corner.",
    ),
    "The ResNet stem": Example(
        _view(Source((1, 64, 112, 112), "rings"), op="max", framework="pytorch", kernel=3, stride=2, padding=1),
        "Overlapping windows halve 112 × 112. Drag the box in the overview to move the detail.",
    ),
    "VGG": Example(
        _view(Source((1, 64, 224, 224), "rings"), op="max", framework="pytorch", kernel=2, stride=2),
        "Each cell is read exactly once. Drag the box in the overview to move the detail.",
    ),
    "Zeros before a max": Example(
        _view(Source((5, 5), "negative"), op="max", kernel=3, stride=2, padding=1, pad_fill=0),
        "A padding layer's zeros are data, and beat every negative cell. Set the fill to None under More options.",
    ),
    "Overlap and a tie": Example(
        _view(Source((4, 5), seed=6), op="max", kernel=3, stride=1),
        "The windows overlap, so one cell can win several. Where cells tie, the first in reading order wins.",
    ),
    "Adaptive: 7 to 3": Example(
        _view(Source((7, 8), seed=5), (1, 1), op="avg", output_size=3),
        "You choose the output's size, and the windows follow. They overlap unless it divides the input.",
    ),
    "A global pool": Example(
        _view(Source((1, 8, 5, 5), seed=2), op="avg", kernel="global"),
        "One window covers each channel, so the stack becomes a vector. Change the input's size: the output stays.",
    ),
    "Stochastic": Example(
        _view(Source((4, 6), seed=2), op="stochastic", kernel=2, seed=1),
        "Each cell's share of its window is its chance of being drawn. Change the seed, or switch to test time.",
    ),
    "A picture": Example(
        replace(_view(Source((1, 3, 240, 320), "harbour"), (28, 60), op="max", kernel=4, stride=4), show="picture"),
        "A max keeps the stars and loses the mast. Try Average, or Pin to see the two side by side.",
    ),
    "Two boxes": Example(
        _view(
            Source((8, 10), seed=6),
            op="roi",
            output_size=(2, 3),
            spatial_scale=0.25,
            rois=[[0, 5, 3, 25, 19], [0, 29, 14, 37, 27]],
        ),
        "Step through from the image to the output. Drag a box to move it, or a corner to resize it.",
    ),
    "A channel for each bin": Example(
        _view(Source((1, 9, 8, 10), seed=6), op="psroi", output_size=3, rois=[[0, 1, 1, 7.4, 6.6]]),
        "Position-sensitive pooling averages each bin in a channel of its own. Hover the outputs.",
    ),
    "RoIAlign's half pixel": Example(
        _view(
            Source((7, 9), seed=6),
            op="roi_align",
            output_size=2,
            sampling_ratio=2,
            aligned=False,
            rois=[[0, 1.3, 0.8, 6.9, 5.4]],
        ),
        "Without Aligned, every point sits half a cell right of and below its place in the box. Tick it.",
    ),
}
FIRST_REGIONS = EXAMPLES["Two boxes"].view
FIRST_GRADIENTS = "Overlap and a tie"
FIRST_VIEW = next(iter(EXAMPLES.values())).view


def example_shown(view: View, keeps_data: bool = False) -> str | None:
    """Return the name of the example that `view` shows. With `keeps_data`, only the layer has to match."""
    source = replace(view.source, own=None)
    for name, (example, _) in EXAMPLES.items():
        if example.options == view.options and (keeps_data or example.source == source):
            return name
    return None


def open_example(view: View, name: str, keeps_data: bool = False) -> View:
    """Return the view of an example. The user's array stays in use with `keeps_data`, and on offer without."""
    example = EXAMPLES[name].view
    if keeps_data:
        return view.with_layer(example.options).with_options(layout=view.options.layout).with_source(view.source)
    source = replace(example.source, own=view.source.own)
    return view.with_layer(example.options, source=source, show=example.show, window=example.window)


def examples_for(view: View) -> list[str]:
    """Return the names of the examples that pool boxes if `view` does, or else windows."""
    return [name for name, (example, _) in EXAMPLES.items() if example.options.is_regions == view.options.is_regions]
