"""Reports the layers that turn an input into an output, or failing that, the likely mistake."""

import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from poolviz.analysis.compare.comparison import framework_names
from poolviz.analysis.compare.difference import find_difference
from poolviz.analysis.diagnose import axis_guesses
from poolviz.analysis.diagnose.mistakes import ZEROS, mistaken_layers, other_layouts
from poolviz.analysis.diagnose.search import SEARCHED_OPS, Search, Tried, are_alike
from poolviz.analysis.diagnose.tolerance import tolerance_for
from poolviz.analysis.explain.words import as_sentence, options_in_words
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named, layer_for, make_plan, with_layout
from poolviz.plan.layout import Array
from poolviz.plan.options import Options, read_options
from poolviz.plan.steps import listed, times

SECONDS = 8
SEARCHED = (
    f"Searched: max, average, sum and L2; on each axis, kernels to {axis_guesses.MOST_KERNEL} and larger ones "
    f"that the sizes suggest, strides to {axis_guesses.MOST_STRIDE}, dilation to {axis_guesses.MOST_DILATION}, "
    "and padding up to the kernel or SAME; floor and ceil; each framework's divisor; padding by zeros, "
    "reflection or the edge; global and adaptive; both layouts."
)
_KNOWABLE = ["op", "framework", "kernel", "stride", "dilation", "padding", "ceil_mode", "count_include_pad"]
_KNOWABLE += ["pad_fill", "layout", "output_size", "p"]


@dataclass(frozen=True, repr=False)
class Fit:
    """A layer that gives the output, or nearly. `frameworks` behave so when given `options`, keywords for `pool`."""

    layer: Options
    input_shape: tuple[int, ...]
    frameworks: tuple[str, ...]
    cause: str = ""  # for a hint, or a usual mistake
    wrong: int = 0  # output cells
    is_rearranged: bool = False  # it fits only once the arrays are laid out anew

    @property
    def options(self) -> dict[str, Any]:
        return with_layout(self.input_shape, self.layer).keywords()

    @property
    def description(self) -> str:
        return as_sentence(options_in_words(self.layer))

    def as_dict(self) -> dict[str, Any]:
        return {"options": self.options, "frameworks": list(self.frameworks), "cause": self.cause, "wrong": self.wrong}

    def __str__(self) -> str:
        frameworks = f" ({', '.join(self.frameworks)})" if self.frameworks else ""
        return f"{self.cause} {self.description}{frameworks}".lstrip()

    __repr__ = __str__


class Diagnosis(list[Fit]):
    """The exact fits, the simplest first. If there is none, `hints` has the near misses. `str()` gives the report."""

    hints: list[Fit]
    searched: str
    tolerance: str
    obstacle: str = ""

    @property
    def verdict(self) -> str:
        if len(self) > 1:
            return f"This data cannot tell {len(self)} or more layers apart. A larger or more varied input would."
        return "One layer fits." if self else f"No layer that was searched fits. {self.obstacle}".strip()

    def as_dict(self) -> dict[str, Any]:
        lists = {"fits": [fit.as_dict() for fit in self], "hints": [hint.as_dict() for hint in self.hints]}
        return {"verdict": self.verdict, **lists, "searched": self.searched, "tolerance": self.tolerance}

    def __str__(self) -> str:
        lines = [self.verdict, *(f"  {each}" for each in self or self.hints)]
        return "\n".join([*lines, f"Outputs were compared {self.tolerance}.", self.searched])

    __repr__ = __str__


def read_known(keywords: dict[str, Any]) -> dict[str, Any]:
    """Check the options that the user holds fixed. Raises PoolingError for any that the search cannot use."""
    given = {name: value for name, value in keywords.items() if value is not None}
    options = read_options({"op": "max", **given})
    if options.op not in SEARCHED_OPS:
        raise PoolingError(f"diagnose searches {listed(SEARCHED_OPS)}, not {options.op!r}.")
    if others := [name for name in given if name not in _KNOWABLE]:
        raise PoolingError(f"diagnose cannot use {listed(others)}. It takes {listed(_KNOWABLE)}.")
    framework_named(options.framework)
    return {name: getattr(options, name) for name in _KNOWABLE if name in given}


def find_layers(x: Array, y: Array, known: dict[str, Any], meant: Options | None = None) -> Diagnosis:
    """Search for layers from `x` to `y`. Given a layer that was `meant` but does not fit, look only for hints."""
    if not x.size or not y.size:
        raise PoolingError("The input and the output must each hold a number.")
    search = Search(x, y, known, tolerance_for(x, y), time.perf_counter() + SECONDS)
    fits = [] if meant else search.fits()
    diagnosis = Diagnosis(_fit(tried, _zeros(tried) if tried is fits[0] else "") for tried in fits)
    if meant is None and "kernel" in known:
        meant = read_options({"op": "max", **known}) if "op" in known else None
    diagnosis.hints = [] if diagnosis else next(filter(None, _hints(search, meant)), [])
    used = f" Held fixed: {listed(known)}." if known else ""
    diagnosis.searched = SEARCHED + used + (" The search was cut short, at its limits." if search.is_cut else "")
    diagnosis.tolerance = search.tolerance.reason
    if not search.layouts:
        shapes = f"{times(x.shape)} became {times(y.shape)}"
        diagnosis.obstacle = f"Pooling keeps the axes, the batch and the channels, but {shapes}."
    return diagnosis


def _fit(tried: Tried, cause: str = "", is_rearranged: bool = False) -> Fit:
    def behaves_so(name: str) -> bool:
        framework, options = framework_named(name), tried.options
        others = [options]
        if options.op == "avg" and not options.is_adaptive and name != options.framework:
            # Where nothing is padded, either divisor will do, and a framework may have only one.
            others = [replace(options, count_include_pad=counts) for counts in (True, False)]
        for each in others:
            with suppress(PoolingError):
                plan = framework.plan(framework.layer(tried.plan.layout, each))
                is_padded = any(axis.begin or axis.end for axis in plan.axes)
                if not plan.unknown and are_alike(plan, tried.plan) and (each == options or not is_padded):
                    return True
        return False

    frameworks = tuple(filter(behaves_so, framework_names()))
    return Fit(tried.options, tried.plan.layout.shape, frameworks, cause, int(tried.wrong.sum()), is_rearranged)


def _zeros(tried: Tried) -> str:
    return ZEROS if tried.options.op == "max" and tried.options.pad_fill == 0 else ""


def _hints(search: Search, meant: Options | None) -> Iterator[list[Fit]]:
    """Ever less of what the user said is kept."""
    x, y, known = search.x, search.y, search.known

    def another(x: Array, y: Array, known: dict[str, Any]) -> Search:
        return Search(x, y, known, search.tolerance, search.deadline)

    kept: dict[str, Any] = {name: known[name] for name in ("op", "p") if name in known}
    if meant:
        yield list(_mistakes(another(x, y, {}), meant))[:2]
        for text, other_x, other_y in other_layouts(x, y):
            moved = another(other_x, other_y, {"framework": meant.framework})
            yield [_fit(tried, text, True) for tried in _exact(moved, meant)]
    for fewer in (each for each in (kept, {}) if each != known):
        # On a few cells, empty windows can explain anything. That is a coincidence, unless the kind was meant.
        likely = [each for each in another(x, y, fewer).fits() if fewer or not each.plan.has_empty_window]
        yield [_fit(tried, _against(meant, tried, known)) for tried in likely[:3]]
    for text, other_x, other_y in other_layouts(x, y):
        yield [_fit(tried, text, True) for tried in another(other_x, other_y, kept).fits()[:1]]
    search.deadline = max(search.deadline, time.perf_counter() + 2)
    if miss := another(x, y, kept).nearest_miss():
        wrong = np.count_nonzero(miss.wrong)
        yield [_fit(miss, f"The nearest miss is wrong in {wrong:,} of {y.size:,} cells.")]


def _exact(search: Search, options: Options) -> Iterator[Tried]:
    with suppress(PoolingError):
        layout = layer_for(search.x.shape, options).layout
        yield from [tried for tried in search.attempts(options, layout) if not tried.wrong.any()][:1]


def _mistakes(search: Search, meant: Options) -> Iterator[Fit]:
    with suppress(PoolingError):
        for text, options in mistaken_layers(layer_for(search.x.shape, meant)):
            yield from (_fit(tried, text) for tried in _exact(search, options))
    # The same words, in another framework.
    yield from (_fit(tried, _against(meant, tried, {})) for tried in _exact(search, meant))
    other = "channels_first" if meant.layout == "channels_last" else "channels_last"
    text = f"A swapped layout: the arrays were pooled with {other.replace('_', ' ')}."
    yield from (_fit(tried, text) for tried in _exact(search, replace(meant, layout=other)))  # type: ignore[arg-type]


def _against(meant: Options | None, tried: Tried, known: dict[str, Any]) -> str:
    """Why the layer that fits is not the one that was meant."""
    if meant and meant.op == tried.options.op:
        with suppress(PoolingError):
            plan = make_plan(tried.plan.layout.shape, meant)
            is_real = framework_named(tried.options.framework).is_real
            own = tried.plan if is_real else replace(tried.plan, who="your output")
            if plan.layout == own.layout and (difference := find_difference((meant, plan), (tried.options, own))):
                return difference.sentence
    if meant and meant.op != tried.options.op:
        return "Another kind of pooling made this output."
    return _zeros(tried) or f"This fits, but not with the {listed(known, 'or')} that you gave." if known else ""
