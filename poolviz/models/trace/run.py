"""One pass over a paste: where it is, what it may still spend, and the layers that it has met."""

import ast
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from poolviz.errors import PastLimit
from poolviz.frameworks.pasted import Pasted
from poolviz.models.trace.recorder import MOST_LAYERS, Recorder
from poolviz.models.trace.result import INPUT, Kind, NeedsKeyword, Shape, Trace, TracedLayer, Unknown
from poolviz.models.trace.strides import inherited_strides
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, as_multiple, resolved
from poolviz.models.trace.values import Tensor, as_size, described
from poolviz.plan.options import LayoutName, PadFill
from poolviz.plan.steps import times

MOST_STEPS = 600_000  # DenseNet-201 takes 90,000. Each value that is made costs a step, so this bounds memory too
MOST_SECONDS = 1.0  # of this thread's own processor time


class Budget:
    def __init__(self, seconds: float = MOST_SECONDS) -> None:
        self.deadline, self.spent, self.next_look = time.thread_time() + seconds, 0, 0

    def spend(self, steps: int = 1) -> None:
        self.spent += steps
        if self.spent > self.next_look:  # reading the clock costs more than a step
            self.next_look = self.spent + 30
            if self.spent > MOST_STEPS or time.thread_time() > self.deadline:
                raise PastLimit("The paste is past the limit of work for a trace. Does a loop never end?")


class Request(NamedTuple):
    """The input that the caller gives, and how far it holds."""

    shape: tuple[Any, ...] | None
    overrides: bool = False  # it wins over the text's own input
    fits_any_call: bool = False  # whatever unknown thing feeds the first layer is the input
    keeps_results: bool = False  # a lone `pool(x)` is read as `x = pool(x)`


class RunningStep(NamedTuple):
    """The function or built-in layer that is running."""

    name: str
    label: str = ""
    built_line: int | None = None
    built_by: ast.Call | None = None


class TraceRun:
    def __init__(self, framework: str, layout: LayoutName, request: Request, budget: Budget) -> None:
        self.framework, self.layout, self.request, self.budget = framework, layout, request, budget
        self.line: int | None = None
        self.step, self.blocks = RunningStep(""), tuple[str, ...]()
        self.layers: list[TracedLayer] = []  # of every model in the text; each input has a negative number of its own
        self.inputs: list[Tensor] = []
        self.first_layer = 0  # of those since the latest input
        self.ends: list[int | None] | None = None  # the model's last layers; None for all since the latest input
        self.notes: list[str] = []
        self.learnt: list[Opaque] = []
        self.pools: list[Pasted] = []  # as written, with any padding before them
        self.paddings: dict[int | None, tuple[Sequence[tuple[int, int]], PadFill]] = {}  # by layer
        self.input_place: tuple[int | None, str] | None = None  # the line that sizes the input, and its spelling
        self.unused: dict[int, str] = {}  # the lines that throw a result away, and how each would keep it
        self.takes_input = False  # whether a loose layer's first argument becomes the input

    def note(self, sentence: str) -> None:
        if sentence not in self.notes[-50:]:
            self.notes.append(sentence)

    def new_input(self, own: Sequence[Any] | None = None) -> Tensor:
        """The model's input. `own` is the shape that the text gives it, with None for each open size."""
        given = self.request.shape
        if own is None or (self.request.overrides and given):
            shape = given
        else:
            fits = given is not None and len(given) == len(own)
            shape = tuple(given[at] if size is None and given and fits else size for at, size in enumerate(own))
            shape = (1, *shape[1:]) if shape and shape[0] is None else shape
        if shape is None or any(size is None for size in shape):
            example = "1x28x28x1" if self.layout == "channels_last" else "1x3x32x32"
            raise NeedsKeyword(
                f"What is the input's shape? Give it with its batch axis, as in {example}.", "input_shape"
            )
        if given and times(shape[1:]) != times(given[1:]):
            self.note(f"The model has its own input, {times(shape)}, which is used.")
        self.inputs.append(Tensor(shape, -len(self.inputs) - 1))
        self.first_layer = len(self.layers)
        return replace(self.inputs[-1])

    def tensor(self, value: Any, may_be_empty: bool = False) -> Tensor:
        """A layer's argument. In code that has no model around it, the first one is the input."""
        value, is_first = resolved(value), self.takes_input and not self.inputs
        if isinstance(value, Opaque):
            if not is_first or not (value.is_name or self.request.fits_any_call):
                raise value.stop()
            value.value = value = self.new_input()
        elif not isinstance(value, Tensor):
            self._refuse_pair(value)
            raise Stop(f"{self.step.name} is given {described(value)}, where it takes a tensor.")
        elif is_first:
            self.adopt(value)
        assert isinstance(value, Tensor)
        value.shape = tuple(map(resolved, value.shape))
        if not may_be_empty and any(isinstance(size, int) and not size for size in value.shape):
            raise Stop(f"{self.step.name} is given an empty tensor, {value}, which is not followed.")
        return value

    def _refuse_pair(self, value: Any) -> None:
        """A pool's indices, or a recurrent layer's state, may be passed on with its output by mistake."""
        first = value[0] if isinstance(value, tuple) and len(value) == 2 else None
        if not isinstance(first, Tensor) or first.source is None or first.source < 0 or self.step.name == "Identity":
            return
        maker, taker = self.layers[first.source], f"{self.step.name} takes one tensor, but is given a pair:"
        if maker.layout == "channels_first" and maker.returns_indices:
            sentence = f"{taker} {maker.name}{on_line(maker.line)} has return_indices, and gives its indices too."
            fix = "Leave return_indices out, or take the pair apart in forward: x, indices = pool(x)."
            raise Failure(sentence, fix, maker.built_line or maker.line)
        if maker.layout == "channels_first" and maker.name in ("LSTM", "GRU"):
            sentence = f"{taker} {maker.name}{on_line(maker.line)} gives its last state too."
            raise Failure(sentence, "Take the pair apart in forward: x, state = rnn(x).", maker.line)

    def adopt(self, x: Tensor) -> None:
        """Make a tensor that the text has made the input."""
        vars(x).update(vars(self.new_input(x.shape)))

    def record(self, kind: Kind, inputs: Sequence[Tensor], shape: Sequence[Any], *reasons: str, **more: Any) -> Tensor:
        """The running step's output. Work on weights and constants is no layer, unless it is a pool."""
        self.budget.spend(20 + len(inputs))
        made = Tensor(tuple(shape), strides=inherited_strides(kind, inputs[0], shape))
        feeds = tuple(each.source for each in inputs if each.source is not None)
        if feeds or kind == "pool":
            if len(self.layers) >= MOST_LAYERS:
                raise PastLimit(f"The model is past the limit of {MOST_LAYERS:,} layers.")
            name, label, built_line, _ = self.step
            more = {"label": label, "blocks": self.blocks, "layout": self.layout, "reasons": reasons} | more
            shapes = tuple(each.shape for each in inputs)
            made.source = len(self.layers)
            self.layers.append(
                TracedLayer(name, kind, shapes, made.shape, feeds, line=self.line, built_line=built_line, **more)
            )
        return made

    def forget(self, made: Tensor) -> None:
        """Take back the layer that was just recorded."""
        if made.source is not None:
            del self.layers[made.source :]
            self.paddings.pop(made.source, None)

    def agree(self, wanted: Any, given: Any) -> bool:
        """Whether two sizes are equal. If one is unknown, it is learnt from the other."""
        (first, a), (second, b) = as_multiple(wanted := as_size(wanted)), as_multiple(given := as_size(given))
        if first is second:
            return a == b
        if first is None:
            return self.agree(given, wanted)
        if first.cause or first.is_tied or (second is not None and (first.recipe or a != 1)):
            raise first.stop()
        if second is None and (not a or b % a):
            return False
        _tie(first)
        first.value = b // a if second is None else given
        self.learnt.append(first)
        return True

    def ancestors(self, ends: Sequence[int | None]) -> set[int]:
        """The layers and inputs that lead to `ends`, and those themselves."""
        found = {end for end in ends if end is not None}
        for at in reversed(range(len(self.layers))):
            if at in found:
                found.update(self.layers[at].feeds)
        return found

    def finish(self, **ending: Any) -> tuple[Trace, dict[int, int]]:
        """The trace of what leads to the model's ends, and each layer's place in it."""
        kept = sorted(self.ancestors(range(self.first_layer, len(self.layers)) if self.ends is None else self.ends))
        inputs = [self.inputs[-at - 1] for at in kept if at < 0] or self.inputs
        recorder = Recorder(self.framework, named(inputs[-1].shape) if inputs else None, self.layout)
        places = {at: INPUT for at in kept if at < 0}
        for at in kept[len(places) :]:
            layer = self.layers[at]
            shapes: Any = {
                "input_shapes": tuple(map(named, layer.input_shapes)),
                "output_shape": named(layer.output_shape),
            }
            places[at] = recorder.add(replace(layer, feeds=tuple(places[feed] for feed in layer.feeds), **shapes))
        recorder.notes = self.notes
        sizes = (resolved(size) for at in kept if at >= 0 for size in self.layers[at].output_shape)
        still_open = [as_multiple(size)[0] for size in sizes if isinstance(size, Opaque)]
        unknowns = [Unknown(each.name, each.line, named([each])[0]) for each in self.learnt]
        unknowns += [Unknown(each.name, each.line) for each in still_open if each is not None]
        found = recorder.trace(unknowns=tuple(dict.fromkeys(unknowns)), **ending)
        warning = next((layer.warning for layer in found.layers if layer.warning), None)
        keeps_batch = found.output_shape and found.input_shape and found.output_shape[0] == found.input_shape[0]
        if warning and not keeps_batch:
            found = found.warned(warning) if found.output_shapes else replace(found, notes=(str(warning), *found.notes))
        return found, places


def on_line(line: int | None) -> str:
    """Words to put after a layer's name. A live model's layers may have no line."""
    return f" on line {line}" if line else ""


def _tie(unknown: Opaque) -> None:
    for operand in unknown.recipe[1:] if unknown.recipe else ():
        if isinstance(operand, Opaque):
            operand.is_tied = True
            _tie(operand)


def named(shape: Sequence[Any]) -> Shape:
    """A shape with each unknown size as its name."""
    return tuple(size if isinstance(size, int) else str(size) for size in map(resolved, shape))
