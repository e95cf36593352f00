"""What a trace gives: its layers in running order, the first failure, and what was assumed."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from html import escape
from typing import Any, Literal

from poolviz.analysis.explain.explanation import axis_sentences
from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.axis import Axis
from poolviz.plan.options import LayoutName, Options
from poolviz.plan.plan import Plan
from poolviz.plan.steps import counted, listed, times

Shape = tuple[int | str, ...]  # a size that the text leaves open is its name, such as "num_classes"
Kind = Literal["pool", "unpool", "conv", "pad", "resize", "linear", "reshape", "reduce", "merge", "elementwise"]
INPUT = -1  # among a layer's feeds, the model's own input


@dataclass(frozen=True)
class TracedLayer:
    """One step of a forward pass. A module that runs twice gives two."""

    name: str  # the class or function, such as MaxPool2d
    kind: Kind
    input_shapes: tuple[Shape, ...]
    output_shape: Shape
    feeds: tuple[int, ...] = ()  # where its inputs come from: places in `Trace.layers`, or INPUT
    label: str = ""  # what the model calls it, such as pool1
    blocks: tuple[str, ...] = ()  # the modules and functions around it, outermost first
    line: int | None = None  # where it runs, counting from 1
    built_line: int | None = None  # where its module is made
    layout: LayoutName = "channels_first"
    pool: Options | None = None
    padded_pool: Options | None = None  # the pool and the padding layer that feeds it, as one layer
    returns_indices: bool = False
    plan: Plan | None = field(default=None, compare=False, repr=False)  # a pool's or a convolution's windows
    reasons: tuple[str, ...] = ()  # the part of the derivation that no plan gives
    warning: "Problem | None" = None  # it runs, but mixes up the samples of a batch
    receptive_field: tuple[int, ...] | None = None  # in input cells; None once cells are moved or resampled

    @property
    def input_shape(self) -> Shape:
        return self.input_shapes[0]

    @property
    def options(self) -> dict[str, Any] | None:
        """A pool's keywords for `poolviz.pool`, on an array of `input_shape`. Other layers have None."""
        return self.pool.keywords() if self.pool else None

    @property
    def title(self) -> str:
        path = ".".join((*self.blocks, self.label) if self.label else self.blocks)
        return f"{path}: {self.name}" if path else self.name

    @property
    def derivation(self) -> tuple[str, ...]:
        """Why the output has its shape. Axes that are worked out alike share a line."""
        if self.plan is None:
            return self.reasons
        alike: dict[tuple[str, ...], dict[str, Axis]] = {}
        for axis, cell in zip(self.plan.axes, self.plan.cell_names, strict=True):
            alike.setdefault(tuple(axis_sentences(axis, "cell")), {})[cell] = axis
        return (*map(_derived, alike.values()), *self.reasons)

    @property
    def dropped(self) -> tuple[int, ...]:
        """For each axis of a pool, how many cells at its end no window reaches. Other layers have ()."""
        if not (self.pool and self.plan):
            return ()
        return tuple(max(axis.size - axis.stop(axis.count - 1), 0) for axis in self.plan.axes)

    @property
    def dropped_text(self) -> str:
        """The dropped cells in words, such as "1 row and 1 column"."""
        cells = self.plan.cell_names if self.plan else ()
        return listed(counted(count, cell) for count, cell in zip(self.dropped, cells, strict=False) if count)

    def as_dict(self) -> dict[str, Any]:
        names = "name kind label blocks line built_line feeds input_shape input_shapes output_shape layout options"
        return {name: getattr(self, name) for name in f"{names} derivation dropped receptive_field".split()}


def _derived(axes: dict[str, Axis]) -> str:
    """One line for axes that are worked out alike, given by the names of their cells."""
    (cell, axis), *others = axes.items()
    text = " ".join(f"{each.removesuffix('.')}." for each in axis_sentences(axis, "cell" if others else cell))
    return f"{listed(f'{name}s' for name in axes).capitalize()}: {text.replace('**', '')}"


@dataclass(frozen=True)
class Problem:
    """The first failure. `line` is the one to change, and `failing_line` is where the framework raises."""

    line: int | None
    sentence: str
    fix: str = ""
    failing_line: int | None = None
    culprit: int | None = None  # the place in `Trace.layers` of the pool that lost a needed row

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return " ".join(filter(None, [f"Line {self.line}:" if self.line else "", self.sentence, self.fix]))


@dataclass(frozen=True)
class Unknown:
    """A name or a placeholder that the text gives no value. `must_be` is None where any value runs."""

    name: str
    line: int | None
    must_be: int | str | None = None

    def __str__(self) -> str:
        subject = f"{self.name} on line {self.line}" if self.line else self.name
        return f"{subject} is not given." if self.must_be is None else f"{subject} must be {self.must_be}."


@dataclass(frozen=True, repr=False)
class Trace:
    """A model's layers in running order. `output_shape` is None if it fails, or was not followed to its end."""

    framework: str
    input_shape: Shape | None  # None for an error message alone
    layers: tuple[TracedLayer, ...]
    output_shapes: tuple[Shape, ...] = ()
    problem: Problem | None = None
    notes: tuple[str, ...] = ()  # what was assumed
    unknowns: tuple[Unknown, ...] = ()
    layout: LayoutName = "channels_first"  # of the input
    warning: Problem | None = None  # why a model that runs is still in doubt. It is the first note too

    def warned(self, warning: Problem) -> "Trace":
        """This trace with `warning` as its headline. An earlier one stays among the notes."""
        return replace(self, warning=warning, notes=(str(warning), *self.notes))

    @property
    def output_shape(self) -> Shape | None:
        """The shape of the model's output, or of the first if it has several."""
        return self.output_shapes[0] if self.output_shapes else None

    @property
    def pools(self) -> tuple[TracedLayer, ...]:
        return tuple(layer for layer in self.layers if layer.pool)

    def as_dict(self) -> dict[str, Any]:
        plain = ("framework", "layout", "input_shape", "output_shape", "output_shapes", "notes")
        return {name: getattr(self, name) for name in plain} | {
            "problem": self.problem.as_dict() if self.problem else None,
            "warning": self.warning.as_dict() if self.warning else None,
            "unknowns": [asdict(unknown) for unknown in self.unknowns],
            "layers": [layer.as_dict() for layer in self.layers],
        }

    def _table(self) -> Sequence[tuple[str, ...]]:
        if self.input_shape is None:
            return []
        rows = [("Line", "Layer", "Output", "Receptive field", "Why"), ("", "Input", times(self.input_shape), "", "")]
        return rows + [
            (
                str(layer.line or ""),
                layer.title,
                times(layer.output_shape),
                times(layer.receptive_field or ()),
                " ".join(layer.derivation),
            )
            for layer in self.layers
        ]

    def _sentences(self) -> list[str]:
        ending = [f"Output: {listed(map(times, self.output_shapes))}"] if self.output_shapes else []
        return [*self.notes, *map(str, self.unknowns), *([str(self.problem)] if self.problem else ending)]

    def __str__(self) -> str:
        rows = self._table()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        table = "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
        return "\n\n".join(filter(None, [table, "\n".join(self._sentences())]))

    __repr__ = __str__

    def _repr_html_(self) -> str:
        rows = "".join(_html_row(row, "td" if number else "th") for number, row in enumerate(self._table()))
        return f"<table>{rows}</table>" + "".join(f"<p>{escape(sentence)}</p>" for sentence in self._sentences())


def _html_row(cells: Sequence[str], tag: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{escape(cell)}</{tag}>' for cell in cells) + "</tr>"


class NotFollowed(NotModelled):
    """The trace stopped at `line`, at something that it cannot follow. `trace` has the layers before it."""

    def __init__(self, reason: str, line: int | None, trace: Trace) -> None:
        super().__init__(reason, line, trace)
        self.reason, self.line, self.trace = reason, line, trace

    def __str__(self) -> str:
        return f"Line {self.line}: {self.reason}" if self.line else self.reason


class NeedsKeyword(PoolingError):
    """The text leaves something open that a keyword of `trace` settles: `input_shape` or `framework`."""

    def __init__(self, question: str, keyword: str, choices: tuple[str, ...] = ()) -> None:
        super().__init__(question, keyword, choices)
        self.question, self.keyword, self.choices = question, keyword, choices

    def __str__(self) -> str:
        return self.question
