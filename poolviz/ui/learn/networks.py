"""Asks about a whole network: the size that comes out, the flattened features, and the receptive field."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.errors import PoolingError
from poolviz.models.field import field_size
from poolviz.models.trace.result import INPUT, Trace
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.steps import counted, listed, times
from poolviz.render.layer_chain import draw_chain
from poolviz.render.network import draw_network
from poolviz.render.palette import Palette
from poolviz.ui.learn.descriptions import near
from poolviz.ui.learn.mistakes import FIRST_WINDOW, ROUNDED_UP, count_with
from poolviz.ui.learn.questions import Ask, Question, make_question
from poolviz.ui.learn.replies import Mistakes, Replies, naming_all, reply_between, reply_to, reply_to_any

WHOLE = "one whole number"
Rule = Callable[[Axis], int]
_SLIPS: dict[str, Rule] = {
    "You left out the padding, which gives a window more room.": lambda a: count_with(a, begin=0, end=0),
    ROUNDED_UP: lambda a: count_with(a, ceil=True),
    FIRST_WINDOW: lambda a: count_with(a) - 1,
    "You only divided by the stride. A window needs room too.": lambda a: a.size // a.stride,
}


def _places(trace: Trace) -> list[int]:
    """Return the places of the layers that have windows."""
    places = [place for place, layer in enumerate(trace.layers) if layer.plan]
    if not places:
        raise PoolingError("The network needs a convolution or a pool.")
    return places


def _axes(trace: Trace) -> list[Axis]:
    """Return the last axis of each layer with windows, if those form a plain chain."""
    layers = trace.layers[: _places(trace)[-1] + 1]
    axes = [layer.plan.axes[-1] for layer in layers if layer.plan]
    is_chain = all(layer.feeds == (place - 1 if place else INPUT,) for place, layer in enumerate(layers))
    is_plain = all(layer.plan or layer.kind == "elementwise" for layer in layers)
    if not is_chain or not is_plain or any(isinstance(axis, AdaptiveAxis) for axis in axes):
        raise PoolingError("This question needs a plain chain of convolutions, pools with a kernel, and activations.")
    return axes


def _cell(trace: Trace) -> str:
    plan = trace.layers[_places(trace)[-1]].plan
    assert plan
    return plan.cell_names[-1]


def _through(axes: Sequence[Axis], slip: Rule, only: int | None = None) -> tuple[int]:
    """Return the size that comes out if `slip` is made at every layer, or at one only."""
    size = axes[0].size
    for number, axis in enumerate(axes):
        is_ceil = axis.count > count_with(axis)
        size = slip(replace(axis, size=size)) if only in (None, number) else count_with(axis, is_ceil, size=size)
    return (size,)


def _slips_at_one_layer(axes: Sequence[Axis]) -> Mistakes:
    for sentence, slip in _SLIPS.items():
        results = [_through(axes, slip, number) for number in range(len(axes))]
        for result in dict.fromkeys(results):
            numbers = [number for number, each in enumerate(results, 1) if each == result]
            yield result, f"At layer {listed(numbers, 'or')}, y{sentence[1:]}"


def _size(trace: Trace) -> Question:
    axes, cell = _axes(trace), _cell(trace)
    answer, last = axes[-1].count, axes[-1]

    def usual() -> Mistakes:
        yield from ((_through(axes, slip), sentence) for sentence, slip in _SLIPS.items())
        for number, axis in enumerate(axes[:-1], 1):
            yield (axis.count,), f"You stopped after layer {number}. Its output is the next layer's input."

    def others() -> Replies:
        yield from naming_all(_slips_at_one_layer(axes))
        divided = (axes[0].size // axes[0].span,), "You divided by the kernel. A window moves by its stride."
        yield from naming_all([((_last_map(trace)[0],), "You gave the number of channels."), divided])
        for count in near(answer):
            least = (count - 1) * last.stride + last.span - last.begin - last.end
            needs = f"To give {count}, the last layer would need about {counted(least, cell)} going in"
            yield reply_to([count], f"{needs}, and it gets {'more' if count < answer else 'fewer'}.")
        yield reply_between(
            near(answer)[0], near(answer)[-1], "Each layer gives a whole number. Round down before the next."
        )
        yield reply_to_any(1, "That is far off. Each layer's output is the next one's input: take them in turn.")

    lines = [axis_sentences(axis, cell)[0].replace("**", "") for axis in axes]
    prompt = f"How many {cell}s come out of the last layer?"
    return make_question("size", prompt, WHOLE, (answer,), usual(), others(), f"{', then '.join(lines)}.")


def _field(trace: Trace) -> Question:
    axes, cell = _axes(trace), _cell(trace)
    sizes = [field_size(axes[at:]) for at in range(len(axes), -1, -1)]

    def usual() -> Mistakes:
        yield (1 + sum(a.span - 1 for a in axes),), "You left out the strides, which spread the later windows out."
        yield (field_size(axes[::-1]),), "You went from the first layer on. Start at the last, and work back."
        yield (sum(a.span for a in axes),), "You added the kernels. Each stride multiplies what comes after it."
        yield (axes[-1].span,), "That is the last layer's own window. Each of its cells has a window too."

    def others() -> Replies:
        slips = [((math.prod(a.span for a in axes),), "You multiplied the kernels, as if no windows overlapped.")]
        slips += [
            ((math.prod(a.stride for a in axes),), "You multiplied the strides. That is how far the field moves.")
        ]
        slips += [((axes[-1].count,), "You gave the output's size, not the span of one of its cells.")]
        slips += [((sizes[-1] ** 2,), "You gave the field's area, not its span along one side.")]
        slips += [((axes[0].size,), "You gave the whole input. One output sees only a part of it.")]
        for back, size in enumerate(sizes[2:-1], 2):
            slips.append(((size,), f"You stopped after {back} layers. Go all the way back to the input."))
        yield from naming_all(slips)
        rule = "Going back, n cells come from n − 1 strides and one kernel."
        yield reply_between(-math.inf, sizes[-1], f"One output reaches further than that. {rule}")
        yield reply_to_any(1, f"One output does not reach that far. {rule}")

    prompt = f"How many input {cell}s does one output of the last layer span, away from the edges?"
    steps = (f"({sizes[i]} − 1) × {axis.stride} + {axis.span} = {sizes[i + 1]}" for i, axis in enumerate(axes[::-1]))
    working = f"From the last layer back: {', then '.join(steps)}."
    return make_question("field", prompt, WHOLE, (sizes[-1],), usual(), others(), working)


def _last_map(trace: Trace, back: int = 1) -> list[int]:
    """Return the channels and sizes that a layer with windows gives, counting `back` from the last."""
    layer = trace.layers[_places(trace)[-back]]
    sizes = [int(size) for size in layer.output_shape[1:]]
    return [sizes[-1], *sizes[:-1]] if layer.layout == "channels_last" else sizes


def _features(trace: Trace) -> Question:
    channels, *sizes = shape = _last_map(trace)
    answer = math.prod(shape)

    def usual() -> Mistakes:
        yield (math.prod(sizes),), "You counted one channel. Flattening lines up the cells of them all."
        yield (channels * sizes[0],), "You used one side of the map. It has rows and columns."
        yield (sum(shape),), "You added the sizes. Each channel has every row and column, so multiply."
        yield (channels,), "That is the number of channels. Each has a whole map of cells."
        inputs = math.prod(int(size) for size in (trace.input_shape or ())[1:])
        yield (inputs,), "You flattened the input. It is the last map that is flattened."
        if len(_places(trace)) > 1:
            yield (math.prod(_last_map(trace, 2)),), "You flattened the map before the last. One more layer shrinks it."

    def others() -> Replies:
        for side in near(sizes[0]):
            other = [side] * len(sizes)
            yield reply_to(
                [channels * math.prod(other)], f"That is for a last map of {times(other)}. This one differs."
            )
        for count in near(channels):
            yield reply_to(
                [count * math.prod(sizes)], f"That is for {count} channels. The last map has another number."
            )
        yield reply_to_any(len(shape), "That is a shape. Flattened, it is one number: multiply them.")
        rule = "Multiply the last map's channels by its sizes."
        yield reply_between(-math.inf, answer, f"The last map has more cells than that. {rule}")
        yield reply_to_any(1, f"The last map has fewer cells than that. {rule}")

    prompt = "How many features does the flattened map have?"
    return make_question("features", prompt, WHOLE, (answer,), usual(), others(), f"{times(shape)} = {answer}.")


NETWORK_QUESTIONS: dict[Ask, Callable[[Trace], Question]] = {"size": _size, "features": _features, "field": _field}


def network_numbers(trace: Trace) -> dict[str, str]:
    """Return what a step's words can name of a network."""
    numbers = {"input": times((trace.input_shape or ())[1:]), "map": times(_last_map(trace))}
    numbers["features"] = str(math.prod(_last_map(trace)))
    return numbers | ({"problem": trace.problem.sentence, "fix": trace.problem.fix} if trace.problem else {})


def question_picture(trace: Trace, ask: Ask, palette: Palette, is_hinted: bool) -> dict[str, Any]:
    """Draw the layers, with the sizes that the student is to work out hidden. A hint lights the first step."""
    places = _places(trace)
    known, lit, hint = (places if ask == "field" else places[:-1] if ask == "features" else []), None, ""
    if is_hinted and ask == "field":
        lit, hint = places[-1], f"Start here: one output spans {_axes(trace)[-1].span} in the map before. Then go back."
    elif is_hinted and ask == "features":
        known, lit, hint = places, places[-1], "Start with the last map. Flattening lines up all of its cells."
    elif is_hinted:
        line = axis_sentences(_axes(trace)[0], _cell(trace))[0].replace("**", "")
        lit, known = places[0], places[:1] if places[1:] else []
        hint = f"Start here: {line if known else line.partition(' = ')[0]}"
    return {"html": draw_chain(trace, places, known, palette, lit, hint)}


def answer_picture(trace: Trace, ask: Ask | None, palette: Palette) -> dict[str, Any]:
    """Draw the network with every size, and with the receptive field if that was asked for."""
    return {"html": draw_network(trace, palette, field_of=_places(trace)[-1] if ask == "field" else None)}
