"""A loss's complaint that the output does not match the targets. The model runs, so its trace must show the cause."""

import re
from dataclasses import replace
from typing import NamedTuple

from poolviz.models.trace.result import Problem, Trace
from poolviz.plan.steps import times

_OUT, _TARGET = (rf"[(\[]+(?P<{name}>[\d ,?None]{{1,80}})[)\]]+" for name in ("output", "target"))
# Each message has its framework, words that mark its line, and the rest of its pattern.
TARGET_MESSAGES = [
    ("pytorch", "Expected input batch_size", rf" {_OUT} to match target batch_size {_TARGET}"),
    ("pytorch", r"[Tt]arget size \(torch\.Size", rf"{_TARGET} [a-z ]{{,40}} input size \(torch\.Size{_OUT}"),
    ("pytorch", r"size mismatch \(got input:", rf" {_OUT} ?, target: {_TARGET}"),
    ("tensorflow", r"\bShapes (?=\()", rf"{_TARGET} and {_OUT} are incompatible"),
    ("tensorflow", r"Received: target\.shape=", rf"{_TARGET}, output\.shape={_OUT}"),
    ("tensorflow", "`?logits`? and `?labels`? must have the same shape", rf"[a-z, ]{{,12}}{_OUT} vs {_TARGET}"),
    ("tensorflow", "got logits shape", rf" {_OUT} and labels shape {_TARGET}"),
]
_FLATTEN = "Put a Flatten, or a global pool, before"
_LABELS = "If the targets are class numbers, use a loss that takes those, such as sparse_categorical_crossentropy."


class Mismatch(NamedTuple):
    """The shapes that a message names. A size that it leaves open is "batch"."""

    framework: str
    output: tuple[int | str, ...]
    target: tuple[int | str, ...]

    @property
    def batches(self) -> tuple[int, int] | None:
        """The output's batch and the targets', if they differ."""
        made, wanted = self.output[0], self.target[0]
        return (made, wanted) if isinstance(made, int) and isinstance(wanted, int) and made != wanted else None

    def explained(self) -> Problem:
        """What the numbers alone say."""
        if self.batches:
            made, wanted = self.batches
            sentence = f"The loss is given {made} outputs for {wanted} targets, so the batch has changed on the way."
            ratio = f"{wanted} ÷ {made}" if made < wanted else f"{made} ÷ {wanted}"
            cause = f"a view(-1, n) or reshape whose n is {ratio} times too {'large' if made < wanted else 'small'}"
            fix = (
                f"The usual cause is {cause}. Flatten each sample instead, and give the next layer that many features."
            )
            return Problem(None, sentence, fix)
        sentence = f"The loss is given an output of {times(self.output)}, but targets of {times(self.target)}."
        if len(self.output) > max(len(self.target), 2):
            return Problem(None, sentence, f"The output is still a map. {_FLATTEN} the last layers.")
        if len(self.output) != len(self.target):
            return Problem(None, sentence, "Reshape the targets, or the output, so that both have the same axes.")
        labels = f" {_LABELS}" if self.target[1:] == (1,) else ""
        return Problem(None, sentence, f"Make the last layer give {times(self.target[1:])} for each sample.{labels}")

    def cause_in(self, found: Trace) -> Problem | None:
        """The line of a model that runs which gives the message's numbers, if there is one."""
        told, output = self.explained(), found.output_shape or ()
        linears = [layer for layer in found.layers if layer.kind == "linear"]
        if self.batches and found.warning and found.input_shape:
            made, wanted = self.batches
            if made * found.input_shape[0] == wanted * output[0]:
                return replace(found.warning, sentence=f"{found.warning.sentence} {told.sentence}")
        if self.batches or output[1:] != self.output[1:] or not linears:
            return None
        on_maps = [layer for layer in linears if len(layer.input_shape) > 2 and layer.name in ("Dense", "Linear")]
        if on_maps and len(output) > max(len(self.target), 2):
            first = on_maps[0]
            sentence = f"{first.name} is given {times(first.input_shape)}, and works on its last axis alone."
            return Problem(first.line, f"{sentence} {told.sentence}", f"{_FLATTEN} it.")
        is_width = len(output) == len(self.target) == 2 and linears[-1].output_shape == output
        return replace(told, line=linears[-1].built_line or linears[-1].line) if is_width else None


def _shape(text: str) -> tuple[int | str, ...]:
    return tuple(int(size) if size.isdigit() else "batch" for size in re.findall(r"\d{1,15}|None|\?", text))


def read_mismatch(text: str) -> Mismatch | None:
    """The shapes in a loss's error message, if `text` has one."""
    flowing = " ".join(text.split())
    for framework, mark, rest in TARGET_MESSAGES:
        if found := re.search(mark + rest, flowing):
            output, target = _shape(found["output"]), _shape(found["target"])
            if output and target and 0 not in (*output, *target):
                return Mismatch(framework, output, target)
    return None
