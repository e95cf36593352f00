"""Questions on a stack of layers, along one axis."""

from collections.abc import Callable, Iterator

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.models.stack import Stack, field_size
from poolviz.plan.axis import Axis
from poolviz.plan.rules import ceil_div
from poolviz.ui.learn.mistakes import Mistake
from poolviz.ui.learn.questions import Question


def stack_question(stack: Stack, asks_field: bool) -> Question:
    axes = [plan.axes[0] for plan in stack.plans]
    if asks_field:
        prompt = "How many input cells does one output of the last layer span, away from the edges?"
        sizes = [field_size(axes[at:]) for at in range(len(axes), -1, -1)]
        steps = (
            f"({a} − 1) × {axis.stride} + {axis.span} = {b}"
            for a, b, axis in zip(sizes, sizes[1:], axes[::-1], strict=False)
        )
        answer, usual, working = sizes[-1], _of_field(axes), f"From the last layer back: {', then '.join(steps)}."
    else:
        prompt, answer, usual = "How many cells come out of the last layer?", axes[-1].count, _of_size(stack, axes)
        working = ", then ".join(axis_sentences(axis, "cell")[0] for axis in axes).replace("**", "") + "."
    mistakes = tuple(each for each in usual if each.answer != (answer,))
    return Question("size", prompt, "one whole number", (answer,), mistakes, working)


def _of_size(stack: Stack, axes: list[Axis]) -> Iterator[Mistake]:
    def through(rule: Callable[[int, Axis], int], sentence: str) -> Mistake:
        size = stack.spatial[0]
        for axis in axes:
            size = rule(size, axis)
        return Mistake((size,), sentence)

    def room(size: int, axis: Axis) -> int:
        return size + axis.begin + axis.end - axis.span

    yield through(
        lambda n, a: (n - a.span) // a.stride + 1, "You left out the padding, which gives a window more room."
    )
    yield through(lambda n, a: ceil_div(room(n, a), a.stride) + 1, "You rounded up, but only whole windows count here.")
    yield through(lambda n, a: room(n, a) // a.stride, "You counted the moves, but not the first window: add 1.")
    yield through(lambda n, a: n // a.stride, "You only divided by the strides. A convolution's window needs room too.")
    for number, axis in enumerate(axes[:-1], 1):
        yield Mistake((axis.count,), f"That is the size after layer {number}. It is the next layer's input.")


def _of_field(axes: list[Axis]) -> Iterator[Mistake]:
    yield Mistake((1 + sum(a.span - 1 for a in axes),), "You left out the strides, which spread the later windows out.")
    yield Mistake((field_size(axes[::-1]),), "You went from the first layer on. Start at the last, and work back.")
    yield Mistake((sum(a.span for a in axes),), "You added the kernels. Each stride multiplies what comes after it.")
    yield Mistake((axes[-1].span,), "That is the last layer's own window. Each of its cells has a window too.")
