"""A pass through a live model. Its framework gives every shape and failure, and the rules of pasted text say why."""

import inspect
import math
import random
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from poolviz.errors import PastLimit, PoolingError
from poolviz.models.live.objects import is_tensor, package_of, sizes_of
from poolviz.models.trace.fixes import note_odd_layout, problem_of
from poolviz.models.trace.messages import explain_message
from poolviz.models.trace.result import NotFollowed, Trace
from poolviz.models.trace.run import Budget, Request, RunningStep, TraceRun
from poolviz.models.trace.unknowns import Failure, Stop
from poolviz.models.trace.values import NO_VALUES, Tensor, tensors_in
from poolviz.plan.checks import one_of
from poolviz.plan.options import LayoutName
from poolviz.plan.steps import listed, times

SEARCH_SECONDS = 5.0  # for finding inputs that run
_LIBRARIES = ("poolviz", "torch", "keras", "tensorflow", "contextlib")


class LiveStep(NamedTuple):
    """One call of a built-in layer or a function."""

    step: RunningStep
    arguments: tuple[Sequence[Any], dict[str, Any]]
    on_shapes: Callable[..., Any]  # the framework's own, on tensors with no values
    on_values: Callable[..., Any]  # the same on real arrays, whose checks are the final word
    rule: Callable[..., Any] | None  # takes the run, and the arguments with a `Tensor` for each of the framework's
    is_pool: bool = False


def mapped(change: Callable[[Any], Any], value: Any) -> Any:
    """`value`, with `change` applied to all that its tuples, lists and dicts hold."""
    if isinstance(value, dict):
        return {name: mapped(change, entry) for name, entry in value.items()}
    if isinstance(value, tuple | list):
        entries = [mapped(change, entry) for entry in value]
        return entries if isinstance(value, list) else getattr(value, "_make", tuple)(entries)
    return change(value)


def with_settings(rule: Callable[..., Any], layer: object) -> Callable[..., Any]:
    """A built-in layer's rule, whose parameters after the run and the input are read from `layer`."""
    names = list(inspect.signature(rule).parameters)[2:]
    settings = {name: getattr(layer, name) for name in names if hasattr(layer, name)}
    settings |= {name: Tensor(tuple(value.shape)) for name, value in settings.items() if hasattr(value, "shape")}
    return lambda run, x, **more: rule(run, x, **settings | more)


class LiveRun(TraceRun):
    """Each framework's tracer extends this with `forward`, and hands each step of it to `perform`."""

    title: str
    tensor_types: tuple[type, ...]

    def __init__(self, framework: str, layout: LayoutName, request: Request) -> None:
        super().__init__(framework, layout, request, Budget(math.inf))
        self.sources: dict[int, tuple[Any, int | None]] = {}  # by id, with the tensor, so that no other takes its id
        self.is_busy = False  # within a step, whose parts are no steps
        self.ending: Failure | Stop | PastLimit | None = None  # kept, since frameworks wrap what is raised in them
        self.file = ""

    def forward(self, model: Any, dtype: Any) -> Any:
        """Run a copy of `model` on the request's input, and return its output."""
        raise NotImplementedError

    def follow(self, model: Any, dtype: Any) -> Any:
        """The model's output, or the Failure or Stop that ended it."""
        try:
            output = self.shadow(self.forward(model, dtype))
        except Exception as error:
            if isinstance(self.ending, PastLimit) or not (self.ending or self.inputs):
                raise self.ending or error from None
            return self.ending or self._outside_steps(error)
        if isinstance(self.ending, Stop):  # the model's own code caught it
            return self.ending
        return output if tensors_in(output) else Stop("The model returns no tensor.")

    def shadow(self, value: Any) -> Any:
        """`value`, with a `Tensor` in place of each of the framework's."""
        return mapped(
            lambda x: Tensor(_shape_of(x), self.source_of(x)) if isinstance(x, self.tensor_types) else x, value
        )

    def source_of(self, x: Any) -> int | None:
        """The layer that gave the framework's tensor `x`, or None for a weight or a constant."""
        return self.sources.get(id(x), (x, None))[1]

    def tensors(self, value: Any) -> list[Any]:
        """The framework's tensors in `value`."""
        found: list[Any] = []
        mapped(found.append, value)
        return [each for each in found if isinstance(each, self.tensor_types)]

    def perform(self, call: LiveStep) -> Any:
        """Run one step in the framework, record it, and return what the framework gave."""
        self.step, self.line, self.is_busy = call.step, self.running_line(), True
        mark = self.mark()
        try:
            return self._perform(call)
        except (Failure, Stop, PastLimit) as ending:
            self.roll_back(mark)
            if isinstance(ending, Failure):
                ending.failing_line = self.line
            elif isinstance(ending, Stop):
                ending.line = self.line
            self.ending = self.ending if isinstance(self.ending, Stop) else ending
            raise
        finally:
            self.is_busy = False

    def mark(self) -> tuple[int, int]:
        """The place to which `roll_back` returns."""
        return len(self.layers), len(self.notes)

    def roll_back(self, mark: tuple[int, int]) -> None:
        """Forget the layers and notes since `mark`."""
        del self.layers[mark[0] :], self.notes[mark[1] :]
        self.paddings.pop(mark[0], None)

    def _perform(self, call: LiveStep) -> Any:
        (values, named), mark, title = call.arguments, self.mark(), self.title
        shadows, named_shadows = self.shadow(call.arguments)
        inputs = [self.shadow(each) for each in self.tensors(call.arguments)]
        expected = _outcome(call.rule, self, *shadows, **named_shadows) if call.rule else None
        real = _outcome(call.on_shapes, *values, **named)
        if isinstance(expected, PastLimit):
            raise expected
        # Zeros cannot show that an unpool's indices may fall outside it.
        if isinstance(expected, Failure) and (isinstance(real, Exception) or expected.kind == "unpool"):
            raise expected
        if isinstance(real, Exception) or isinstance(expected, Failure):
            if isinstance(error := _outcome(call.on_values, *values, **named), Exception):
                raise expected if isinstance(expected, Failure) else self._failure(error)
            if isinstance(real, Exception):
                raise Stop(f"{title} runs {self.step.name} only on a tensor's values, and a trace has only shapes.")
        if not (outputs := self.tensors(real)):
            return real
        made, shapes = tensors_in(expected), [_shape_of(each) for each in outputs]
        # Only real kernels know what they make of an empty map.
        has_empty = any(0 in shape for shape in (*shapes, *(x.shape for x in inputs)))
        if isinstance(expected, Stop) and (call.is_pool or has_empty):
            raise expected
        if [each.shape for each in made] != shapes:
            if call.is_pool:
                why = expected.sentence if isinstance(expected, Failure) else f"its plan gives {listed(made)}."
                gives = f"{self.step.name} gives {times(shapes[0])} in {title}"
                raise Stop(f"{gives}, which disagrees with poolviz: {why}")
            self.roll_back(mark)
            why = f"{title} gives this shape. poolviz has no rule for it, and does not look inside."
            made = [self.record("resize", inputs, shapes[0], why) if inputs else Tensor(())] * len(outputs)
        self.sources |= {id(x): (x, each.source) for x, each in zip(outputs, made, strict=True)}
        self.ending = self.ending if isinstance(self.ending, Stop) else None
        return real

    def _failure(self, error: Exception, subject: str = "") -> Failure:
        """The framework's own error, explained if its message is a known one."""
        if known := explain_message(str(error), ""):
            return Failure(known[1].sentence, known[1].fix)
        lines = re.sub(r"\x1b\[\d+m|Exception encountered when calling .*", "", str(error)).strip().split("\n")
        return Failure(
            f"{subject or self.step.name} raises {type(error).__name__}: {lines[0][:300]}".rstrip(" .:") + "."
        )

    def _outside_steps(self, error: Exception) -> Failure | Stop:
        """An error in the model's own code."""
        line, entry = None, error.__traceback__
        while entry:
            line = entry.tb_lineno if self._is_models(entry.tb_frame) else line
            entry = entry.tb_next
        if isinstance(error, Stop):
            return Stop(error.reason, line)
        return replace(self._failure(error, "The model"), failing_line=line)

    def running_line(self) -> int | None:
        """The innermost line of the model's own code that is running."""
        frames, frame = [], inspect.currentframe()
        while frame and frame.f_code is not LiveRun.follow.__code__:
            frames.append(frame)
            frame = frame.f_back
        return [None, *(each.f_lineno for each in frames[::-1] if self._is_models(each))][-1]

    def _is_models(self, frame: Any) -> bool:
        """Whether a frame is in the first of the model's files to run. A trace has one file's lines."""
        if frame.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            return False
        self.file = self.file or frame.f_code.co_filename
        return bool(frame.f_code.co_filename == self.file)


def _shape_of(x: Any) -> tuple[int, ...]:
    if None in (shape := tuple(x.shape)):
        raise Stop(NO_VALUES)
    return shape


def _outcome(function: Callable[..., Any], /, *values: Any, **named: Any) -> Any:
    """What a call returns, or what it raises."""
    try:
        return function(*values, **named)
    except Exception as error:
        return error


def trace_live(model: Any, input_shape: Any = None, framework: str | None = None) -> Trace:
    """The trace of a live PyTorch or Keras model, or of one layer. Only a copy of it is run."""
    if (package := package_of(model)) is None:
        given = "a class. Build the model first" if isinstance(model, type) else type(model).__name__
        raise PoolingError(f"trace takes text, or a PyTorch or Keras 3 model, not {given}.")
    module = import_module(f"poolviz.models.live.{package}_tracer")  # only now is the framework imported
    tracer: Callable[[Request], LiveRun] = getattr(module, f"{package.title()}Tracer")
    shape = None if input_shape is None else sizes_of(input_shape)
    dtype, run = input_shape.dtype if is_tensor(input_shape) else None, tracer(Request(shape))
    if framework not in (None, package):
        one_of("For this model, framework", framework, [run.framework])

    def attempt(other: tuple[int, ...]) -> Any:
        if time.thread_time() > deadline:
            raise PastLimit("The search for an input that runs is out of time.")
        return tracer(Request(other, overrides=True)).follow(model, dtype)

    states = random.getstate(), np.random.get_state()
    try:
        ending = run.follow(model, dtype)
        if Path(run.file).suffix == ".py":
            run.note(f"Lines are those of {Path(run.file).name}.")
        if not isinstance(ending, Failure | Stop):
            note_odd_layout(run)
        found, places = run.finish()
        if isinstance(ending, Stop):
            raise NotFollowed(ending.reason, ending.line, found)
        if not isinstance(ending, Failure):
            return replace(found, output_shapes=tuple(each.shape for each in tensors_in(ending)))
        deadline = time.thread_time() + SEARCH_SECONDS
        return replace(found, problem=problem_of(ending, run, places, attempt))
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
