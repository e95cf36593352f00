"""Makes endless exercises. A seed and a number give the same one in every release, so links and worksheets hold."""

import itertools
from collections.abc import Sequence
from typing import Any

from poolviz.analysis.explain.words import layer_in_words, option_in_words
from poolviz.engines.draws import hashed
from poolviz.frameworks import make_plan
from poolviz.models.trace import trace
from poolviz.plan.options import Options, read_options
from poolviz.ui.learn.questions import Ask
from poolviz.ui.learn.steps import LessonStep
from poolviz.ui.state.source import Source
from poolviz.ui.state.view import View

ASKS: tuple[Ask, ...] = ("size", "value", "padding", "gradient")  # a mixed set takes them in turn
TOPICS = {
    "mixed": "A bit of everything",
    "size": "The output size",
    "value": "One cell's value",
    "padding": "The padding that SAME adds",
    "gradient": "The cell that gets the gradient",
    "stack": "A stack of layers",
}


class _Dice:
    def __init__(self, seed: int, number: int) -> None:
        self._throws = (int(hashed(seed, (number, throw))[0]) for throw in itertools.count())

    def pick[T](self, choices: Sequence[T]) -> T:
        return choices[next(self._throws) % len(choices)]


def exercise(topic: str, seed: int, number: int) -> LessonStep:
    """Make exercise `number`, counted from 1, of the set that a topic and a seed name."""
    if topic == "stack":
        return _stack_exercise(_Dice(seed, number), asks_field=number % 3 == 0)
    ask: Ask = next((each for each in ASKS if each == topic), ASKS[(number - 1) % len(ASKS)])
    dice = _Dice(seed, number)
    kernel = dice.pick([2, 3, 3, 4, 5] if ask in ("size", "padding") else [2, 3, 3])
    layer: dict[str, Any] = {"op": "max", "kernel": kernel, "stride": dice.pick([1, 2, 2, 2, 3])}
    if ask == "padding":
        shape: tuple[int, ...] = (dice.pick(range(5, 15)),)
        layer["padding"] = "same"
    else:
        is_line = ask == "size" and dice.pick([True, False])
        shape = (dice.pick(range(7, 19)),) if is_line else (dice.pick(range(max(kernel, 4), 7)), dice.pick(range(5, 9)))
        layer |= {"padding": dice.pick([0, 1, kernel // 2]), "ceil_mode": dice.pick([False, True])}
    pattern = "ties" if ask == "gradient" and dice.pick([True, False]) else "random"
    if ask == "value":
        layer["op"], pattern = dice.pick([("avg", "random")] * 3 + [("max", "negative"), ("max", "random")])
        layer["count_include_pad"] = dice.pick([True, False]) if layer["op"] == "avg" else None
    options = read_options(layer)
    # Edges are where the mistakes are.
    window = tuple(dice.pick([0, count - 1, count - 1, count // 2]) for count in make_plan(shape, options).counts)
    source = Source(shape, pattern, dice.pick(range(1000)))
    view = View(options, source, window=window if ask in ("value", "gradient") else ())
    kind = option_in_words("op", options.op).capitalize()
    text = f"{kind} pool of {{input}} cells. {layer_in_words(shape, options)}"
    return LessonStep(view, text, ask, cards=ask in ("size", "padding"), backward=ask == "gradient")


def _stack_exercise(dice: _Dice, asks_field: bool) -> LessonStep:
    rows: list[str] = []
    layers, lines, size = [], [], dice.pick(range(28, 41))
    for is_conv in (True, False, True, False)[: dice.pick([2, 3, 3, 4])]:
        kernel = dice.pick([3, 3, 5] if is_conv else [2, 2, 3])
        stride = dice.pick([1, 1, 2] if not rows else [1]) if is_conv else 2
        padding = kernel // 2 if is_conv else 0
        if kernel > 2 and len(rows) != 2:
            padding = dice.pick([0, kernel // 2])
        title = "Conv" if is_conv else "Max pool"
        layers.append(options := Options("max", kernel=kernel, stride=stride, padding=padding))
        rows.append(f"x = nn.{'Conv1d(1, 1, ' if is_conv else 'MaxPool1d('}{kernel}, {stride}, {padding})(x)")
        lines.append(f"{len(rows)}. **{title}.** {layer_in_words((size,), options)}")
    text = "\n".join([f"A signal of {size} cells goes through these layers.", "", *lines])
    view = View(layers[0], Source((size,)))
    return LessonStep(view, text, "field" if asks_field else "size", trace=trace("\n".join(rows), (1, 1, size)))
