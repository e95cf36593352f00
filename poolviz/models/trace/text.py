"""Tells what form a paste has, follows it, and makes the trace."""

import ast
import contextlib
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from poolviz.errors import PastLimit, PoolingError
from poolviz.frameworks import framework_named
from poolviz.models.trace import keras_library, pool_libraries, torch_library, windows
from poolviz.models.trace.assumed import follow_printout, is_printout, without_printouts
from poolviz.models.trace.choosing import follow_code
from poolviz.models.trace.fixes import note_odd_layout, problem_of
from poolviz.models.trace.interpreter import MISUSE
from poolviz.models.trace.messages import explain_message
from poolviz.models.trace.recognise import CALL_STYLES, LAYER_WORDS, TEXT_FORMS, framework_of
from poolviz.models.trace.result import NeedsKeyword, NotFollowed, Problem, Trace
from poolviz.models.trace.rows import follow_rows, is_rows
from poolviz.models.trace.run import Budget, Request, RunningStep, TraceRun, named
from poolviz.models.trace.script import Script
from poolviz.models.trace.targets import read_mismatch
from poolviz.models.trace.tidy import check_length, code_lines, error_line, parse
from poolviz.models.trace.unknowns import Failure, Opaque, Stop
from poolviz.models.trace.values import tensors_in
from poolviz.plan.checks import one_of, read_shape
from poolviz.plan.steps import listed

SEARCH_SECONDS = 0.25  # for finding inputs that run
_LIBRARIES = {"pytorch": torch_library.LIBRARY, "tensorflow": keras_library.LIBRARY}
_LIBRARIES |= {"flax": pool_libraries.FLAX, "paddle": pool_libraries.PADDLE}
_SUMMARY = re.compile(r"Layer \(type[^)]{0,20}\)[\s┃│|]+(Input Shape\s+)?Output Shape")
_FILE_NAME = re.compile(r"[^\n()=#]{1,300}\.(py|txt|onnx|tflite)")
_UNEXPLAINED = "The shapes fit on this input, but the paste has an error message that the trace does not reproduce."
_CHECK_INPUT = "Check that the input's shape is your data's. If the code is mended already, delete the message."
_NOT_BUILT = "The code fails before the model is given an input, so there are no shapes yet."
_TOO_DEEP = "The paste is past the limit of depth: it nests too deeply, or a function calls itself without end."


class Paste:
    """A text that is parsed once, and may be followed on several inputs."""

    def __init__(self, text: str, framework: str | None = None) -> None:
        check_length(text)
        named_framework = framework and one_of(
            "framework", "tensorflow" if framework == "keras" else framework, list(CALL_STYLES)
        )
        self.lines = code_lines(text)
        self.code, self.tree, self.form = "\n".join(self.lines), ast.Module([], []), "code"
        self.framework = named_framework or "pytorch"
        if _SUMMARY.search(text) and not re.search(r"(?i)(pool|conv)\w*\(", self.code):
            raise PoolingError(
                "A summary leaves out kernels, strides and padding. Paste the code that builds the model."
            )
        if written_for := next((name for name, form in TEXT_FORMS.items() if form.is_in(self.code)), None):
            self.form, self.framework = "block", written_for
        elif is_printout(self.lines):
            self.form, self.framework = "printout", "pytorch"
        elif is_rows(self.code):
            self.form, self.framework = "rows", "textbook"
        else:
            self._read_code(named_framework)

    def _read_code(self, framework: str | None) -> None:
        try:
            self.tree = parse(without_printouts(self.lines))
            self.framework = framework or framework_of(self.tree)
        except Stop as stop:
            raise NotFollowed(stop.reason, stop.line, Trace(self.framework, None, ())) from None
        except Failure as slip:
            broken = Trace(self.framework, None, (), (), Problem(slip.line, slip.sentence, slip.fix), (_NOT_BUILT,))
            raise NotFollowed(slip.sentence, slip.line, broken) from None
        except RecursionError:
            raise PastLimit(_TOO_DEEP) from None

    def in_own_order(self, shape: tuple[Any, ...]) -> tuple[Any, ...]:
        """A shape of batch, channels and space, in the order that this text's framework has."""
        return (shape[0], *shape[2:], shape[1]) if framework_named(self.framework).is_channels_last else shape

    def follow(self, request: Request, budget: Budget) -> tuple[TraceRun, Any]:
        """The run, and the model's output or the Failure or Stop that ended it."""
        runs: list[TraceRun] = []

        def new_run() -> Script:
            runs.append(run := Script(_LIBRARIES[self.framework], request, budget, self.tree))
            return run

        try:
            if self.form in ("code", "printout"):
                ending = (
                    follow_code(new_run, self.tree) if self.form == "code" else follow_printout(new_run(), self.lines)
                )
            else:
                is_last = framework_named(self.framework).is_channels_last
                runs.append(
                    run := TraceRun(self.framework, "channels_last" if is_last else "channels_first", request, budget)
                )
                ending = follow_rows(run, self.code) if self.form == "rows" else self._follow_block(run)
            if not tensors_in(ending):
                raise ending.stop() if isinstance(ending, Opaque) else Stop("The model returns no tensor.")
        except Failure as failure:
            (ending := failure).failing_line = failure.failing_line or runs[-1].line
        except Stop as stop:
            (ending := stop).line = stop.line or runs[-1].line
        except PoolingError:
            raise
        except RecursionError:
            raise PastLimit(_TOO_DEEP) from None
        except MISUSE:
            ending = Stop("poolviz cannot follow this with the values that it is given.", runs[-1].line)
        return runs[-1], ending

    def _follow_block(self, run: TraceRun) -> Any:
        run.step, layer = RunningStep("Pooling"), TEXT_FORMS[self.framework].read(self.code)
        run.line = next(at for at, line in enumerate(self.lines, 1) if re.search(r"(?i:pool)|kernel|\[", line))
        return windows.pool(run, run.new_input(), layer)


def trace_text(text: str, input_shape: Sequence[int] | None = None, framework: str | None = None) -> Trace:
    """The trace of a paste. An error message in it is explained, and stands in where the code shows no failure."""
    shape = None if input_shape is None else read_shape(input_shape)
    if not isinstance(text, str):
        raise PoolingError(f"A paste is text, not {type(text).__name__}.")
    check_length(text)
    if named_file := _FILE_NAME.fullmatch(text.strip()):
        is_code = named_file[1] in ("py", "txt")
        way = "Give its text: in Python, Path(name).read_text()." if is_code else "A model file is for audit."
        raise PoolingError(f"This is a file's name, and a trace takes the code itself. {way}")
    if (message := explain_message(text, code := "\n".join(code_lines(text)))) is None:
        found = _trace(text, framework, shape)
        if found.problem or not (error := error_line(text)):
            return found
        return found.warned(Problem(None, f"{_UNEXPLAINED} It reads: {error[:200]}", _CHECK_INPUT))
    alone = Trace(message[0], None, (), problem=message[1])
    if not any(LAYER_WORDS.search(name) for name in re.findall(r"(\w{1,40})\(", code)):
        return alone
    note = f"The error message: {message[1]}"
    try:
        found = _trace(text, framework, shape)
    except NeedsKeyword:
        return replace(alone, notes=("Only the error message is read. Give the input's shape to see every layer.",))
    except NotFollowed as stopped:
        raise NotFollowed(
            stopped.reason, stopped.line, replace(stopped.trace, notes=(*stopped.trace.notes, note))
        ) from None
    if found.problem:
        return replace(found, notes=(*found.notes, note))
    if (mismatch := read_mismatch(text)) and (cause := mismatch.cause_in(found)):
        notes = found.notes[1:] if found.warning else found.notes
        return replace(found, problem=cause, output_shapes=(), warning=None, notes=notes)
    return found.warned(Problem(None, f"{_UNEXPLAINED} {message[1].sentence}", _CHECK_INPUT))


def _trace(text: str, framework: str | None, shape: tuple[int, ...] | None) -> Trace:
    try:
        paste = Paste(text, framework)
    except NotFollowed as unread:
        if unread.trace.problem:
            return unread.trace
        raise
    run, ending = paste.follow(Request(shape), Budget())
    if isinstance(ending, Stop):
        raise NotFollowed(ending.reason, ending.line, run.finish()[0])
    if not isinstance(ending, Failure):
        note_odd_layout(run)
        return run.finish(output_shapes=tuple(named(each.shape) for each in tensors_in(ending)))[0]
    if not run.inputs:
        run.note(_NOT_BUILT)
    (partial, places), budget = run.finish(), Budget(SEARCH_SECONDS)
    with contextlib.suppress(PastLimit):
        if run.unused and tensors_in(paste.follow(Request(shape, keeps_results=True), budget)[1]):
            fix = f"A result is thrown away. Write {listed(f'{new} on line {at}' for at, new in run.unused.items())}."
            return replace(partial, problem=Problem(min(run.unused), ending.sentence, fix, ending.failing_line))
    problem = problem_of(ending, run, places, lambda other: paste.follow(Request(other, overrides=True), budget)[1])
    return replace(partial, problem=problem)
