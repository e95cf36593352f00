"""What `diagnose` returns."""

from dataclasses import dataclass
from html import escape
from typing import Any

from poolviz.analysis.explain.words import as_sentence, options_in_words
from poolviz.frameworks import with_layout
from poolviz.plan.options import Options


@dataclass(frozen=True, repr=False)
class Fit:
    """A layer that gives the output, or a hint at why none does.

    `frameworks` behave so when given `options`, keywords for `pool`.
    """

    layer: Options
    input_shape: tuple[int, ...]
    frameworks: tuple[str, ...] = ()
    cause: str = ""
    wrong: int = 0  # cells that it leaves unexplained
    is_layer: bool = True  # otherwise `layer` is what was meant, and gives the output only with the mistake
    mistake: str | None = None  # its fixed name
    look_for: str = ""  # in the code, with backticks around what may stand there
    example: str = ""  # a wrong cell, in the user's numbers
    together_with: tuple[str, ...] = ()  # the other mistakes that this explanation needs

    @property
    def options(self) -> dict[str, Any]:
        return with_layout(self.input_shape, self.layer).keywords()

    @property
    def description(self) -> str:
        return as_sentence(options_in_words(self.layer))

    @property
    def sentence(self) -> str:
        return f"{self.cause} {self.example}".strip()

    def as_dict(self) -> dict[str, Any]:
        words = {name: getattr(self, name) for name in ("mistake", "cause", "sentence", "look_for", "wrong")}
        lists = {"frameworks": list(self.frameworks), "together_with": list(self.together_with)}
        return {"options": self.options, **words, **lists}

    @property
    def title(self) -> str:
        others = f" (with {', '.join(self.together_with)})" if self.together_with else ""
        return f"{self.mistake}{others}: " if self.mistake else ""

    @property
    def story(self) -> str:
        frameworks = f" ({', '.join(self.frameworks)})" if self.frameworks and self.layer.pad_fill is None else ""
        layer = f"{self.description}{frameworks}" if self.is_layer else ""
        return f"{self.sentence} {'Your output is this layer: ' if self.mistake and layer else ''}{layer}".strip()

    def __str__(self) -> str:
        return self.title + self.story + (f"\n    Look for: {self.look_for}" if self.look_for else "")

    __repr__ = __str__

    def _repr_html_(self) -> str:
        advice = f"<br><small>Look for: {with_code(self.look_for)}</small>" if self.look_for else ""
        return f"<b>{escape(self.title)}</b>{escape(self.story)}{advice}"


def with_code(text: str) -> str:
    """As HTML, with what stands between backticks marked as code."""
    parts = map(escape, text.split("`"))
    return "".join(f"<code>{part}</code>" if number % 2 else part for number, part in enumerate(parts))


class Diagnosis(list[Fit]):
    """The exact fits, the simplest first. If there is none, `hints` says why. `str()` gives the report."""

    def __init__(self, fits: list[Fit] | None = None, hints: list[Fit] | None = None, verdict: str = "") -> None:
        super().__init__(fits or [])
        self.hints, self.verdict = hints or [], verdict
        self.where = self.rounding = self.searched = self.tolerance = ""

    def as_dict(self) -> dict[str, Any]:
        lists = {"fits": [fit.as_dict() for fit in self], "hints": [hint.as_dict() for hint in self.hints]}
        words = {name: getattr(self, name) for name in ("where", "rounding", "searched", "tolerance")}
        return {"verdict": self.verdict, **lists, **words}

    @property
    def headline(self) -> str:
        return " ".join(filter(None, (self.verdict, self.where, self.rounding)))

    @property
    def footnote(self) -> str:
        compared = "" if self.tolerance in self.verdict else f"Outputs were compared {self.tolerance}."
        return f"{compared} {self.searched}".strip()

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"  {each}" for each in [*self, *self.hints]), self.footnote]).strip()

    __repr__ = __str__

    def _repr_html_(self) -> str:
        items = "".join(f"<li>{each._repr_html_()}</li>" for each in [*self, *self.hints])
        return f"<p><b>{escape(self.headline)}</b></p><ul>{items}</ul><p><small>{escape(self.footnote)}</small></p>"
