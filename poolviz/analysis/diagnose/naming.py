"""Names the mistakes that turn a layer's right answer into the user's array."""

import math
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from poolviz.analysis.diagnose import places
from poolviz.analysis.diagnose.attempt import ROUNDINGS, Attempt
from poolviz.analysis.diagnose.checking import Check
from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.analysis.diagnose.trial import Form, Trial, can_try
from poolviz.analysis.explain.number_text import for_arithmetic
from poolviz.plan.axis import Ints
from poolviz.plan.layout import Array

SAMPLE, SAMPLE_READS = 128, 2**15
PAIR_READS = 2**24  # for all the pairs that are tried
MOST_PAIRS = 3  # that are reported
# Mistakes with many forms and few takers. Each is paired only with the slips that code has whatever else it does.
RARE = {"not_reset", "window_off_by_one", "wrong_divisor", "wrong_operation", "wrong_stride"}
RARE |= {"edge_repeated", "negative_index", "planes_mixed", "wrong_reshape", "clamped", "shift_for_division"}
RARE |= {"gradient_times_input"}
_EVERYDAY = {*ROUNDINGS, "max_starts_at_zero"}
PLENTY = 8  # wrong cells to explain, where most cells come from stray memory
PAIR_BITS = 10  # of evidence, below which some pair fits anything


class Explanation(NamedTuple):
    """Mistakes that are made together, and how many cells they leave unexplained."""

    forms: tuple[Form, ...]
    left: int = 0

    @property
    def names(self) -> frozenset[str]:
        return frozenset(form.mistake.name for form in self.forms)


def evidence(y: Array, op: str) -> float:
    """About how many bits an exact fit to `y` is worth. Two maxes of one input agree in many cells by chance."""
    values = y.flat[:: max(y.size // 4096, 1)]
    _, counts = np.unique(values, return_counts=True)
    with np.errstate(invalid="ignore"):
        return float((len(values) - counts.max() + 1) * (1 if op == "max" else 5 if (values % 1).any() else 2.5))


class Naming:
    """`left_open` are the options that the user has not fixed, whose other values are no mistakes."""

    def __init__(self, check: Check, left_open: Collection[str] = ()) -> None:
        self.check, self.trial = check, Trial(check)
        self.mistakes = [each for each in MISTAKES.values() if each.option not in left_open]
        self.forms = list(self.trial.forms(self.trial.right, self.mistakes))
        self.sample = self.trial.sample(SAMPLE, SAMPLE_READS)

    def singles(self) -> list[Explanation]:
        """Each mistake that gives the array by itself."""
        found = self._fitting(((form,) for form in self.forms), self.sample)
        # Memory may hold any one number, but a mistake that works that very number out is far likelier.
        is_worked_out = bool(found) and bool(np.nan_to_num(self.trial.actual[self.trial.wrong.argmax()]))
        if not is_worked_out and (unwritten := self._unwritten(self.check.wrong)):
            found.append(Explanation((unwritten,)))
        return found

    def pairs(self) -> list[Explanation]:
        if evidence(self.check.y, self.check.plan.op) < PAIR_BITS:
            return []
        return self._beside_unwritten() or self._fitting(self._pairs(), self.sample, most=MOST_PAIRS)

    def partial(self) -> list[Explanation]:
        """The mistakes that explain all but a tenth of the wrong cells, if there are enough to tell."""
        trial, found = self.trial, dict[str, Explanation]()
        for form in self.forms if self.check.count >= 16 and not trial.is_sampled else ():
            if trial.has_shape(form.attempt) and form.mistake.name not in found:
                outcome = trial.run(form.attempt, self.sample)
                is_wrong = trial.wrong[outcome.cells]
                if (outcome.differs | (is_wrong & ~outcome.is_known)).sum() <= is_wrong.sum() / 4:
                    left = self._left(form.attempt, None, self.check.count // 10)
                    found |= {} if left is None else {form.mistake.name: Explanation((form,), left)}
        return [each for each in found.values() if each.left == min(other.left for other in found.values())]

    def _fitting(
        self, tries: Iterator[tuple[Form, ...]], sample: Ints, leaving: Array | None = None, most: int = 6
    ) -> list[Explanation]:
        found: list[Explanation] = []
        for forms in tries:
            new, attempt = Explanation(forms), forms[-1].attempt
            if self.trial.has_shape(attempt) and all(new.names != old.names for old in found):
                outcome = self.trial.run(attempt, sample)
                differs = outcome.differs if leaving is None else outcome.differs & ~leaving[outcome.cells]
                if not differs.any() and self._left(attempt, leaving, 0) == 0 and self._each_matters(forms):
                    found.append(new)
            if len(found) == most:
                break
        # One that leans on stray memory gives way to one that accounts for every cell.
        whole = [each for each in found if self.trial.run(each.forms[-1].attempt, sample).is_known.all()]
        return sorted(whole or found, key=lambda each: bool(each.names & RARE))

    def _each_matters(self, forms: tuple[Form, ...]) -> bool:
        """Where the model and the engine differ, as on NaN, a change that does nothing could take the credit."""
        if not self.trial.has_shape(before := forms[-2].attempt if forms[1:] else self.trial.right):
            return True
        return self._left(before, None, 0) is None

    def _left(self, attempt: Attempt, leaving: Array | None, most: int) -> int | None:
        """How many cells the attempt gets wrong, or None if that is more than `most` or too little can be told."""
        left, known, cells, explained = 0, 0, 0, 0
        for chunk in self.trial.chunks:
            outcome = self.trial.run(attempt, chunk)
            counts = np.ones(len(outcome.cells), bool) if leaving is None else ~leaving[outcome.cells]
            if (left := left + int((outcome.differs & counts).sum())) > most:
                return None
            known, cells = known + int(outcome.is_known.sum()), cells + len(outcome.cells)
            explained += int((outcome.is_known & counts & self.trial.wrong[outcome.cells]).sum())
        # Stray memory can hold anything, so it is no evidence.
        enough = 1 if known == cells or explained == self.check.count else 2 if 3 * known >= cells else PLENTY
        return int(left) if explained - left >= enough else None

    def _pairs(self) -> Iterator[tuple[Form, ...]]:
        trial, firsts = self.trial, []
        right = trial.run(trial.right, self.sample).values if trial.has_shape(trial.right) else None
        for form in self.forms:
            if not trial.has_shape(form.attempt):
                firsts += [form] if right is None else []
            elif right is None or not np.array_equal(trial.run(form.attempt, self.sample).values, right, True):
                firsts.append(form)
        # A change of options plans the layer anew, so it must come before any other change.
        firsts.sort(key=lambda form: form.attempt.options is None)
        names = list(dict.fromkeys(form.mistake.name for form in firsts))
        # Rounding may show only after the other mistake, and a wrong shape hides what else matters.
        late = [each.name for each in self.mistakes if right is None or each.name in ROUNDINGS]
        reads = 0
        for first in firsts:
            at = names.index(first.mistake.name)
            done = {*names[: at + 1], *(() if self._is_near(first.attempt) else ROUNDINGS)}
            later = (name for name in [*names[at:], *late] if name not in done)
            pairs = {name: {name, first.mistake.name} for name in later}
            seconds = [MISTAKES[name] for name, pair in pairs.items() if pair & _EVERYDAY or not pair & RARE]
            for second in trial.forms(first.attempt, seconds):
                if (reads := reads + len(self.sample) * trial.unit_reads) > PAIR_READS:
                    return
                yield first, second

    def _is_near(self, attempt: Attempt) -> bool:
        """Whether another rounding could give the array: it moves a result by 1, which may then wrap around."""
        if not self.trial.numbers.is_rounded or not self.trial.has_shape(attempt):
            return self.trial.numbers.is_rounded
        outcome = self.trial.run(attempt, self.sample)
        return bool(((outcome.values - self.trial.actual[outcome.cells] + 2)[outcome.differs] % 256 < 4).all())

    @cached_property
    def _largest(self) -> float:
        check = self.check
        source = check.x if check.upstream is None else check.upstream
        sizes = (
            float(np.abs(each[np.isfinite(each)], dtype=float).max(initial=0)) for each in (source, check.expected)
        )
        return 4 * max(sizes) * (1 if check.plan.op == "max" else math.sqrt(self.trial.right.taps))

    def _unwritten(self, wrong: Array | None, regions: list[places.Region] | None = None) -> Form | None:
        check = self.check
        if wrong is None:
            return None
        regions = places.untouched(check.layout, check.y, self._largest) if regions is None else regions
        regions = [*regions, *places.full_of_junk(check.layout, check.y, wrong, self._largest)]
        if check.part == "gradient":
            regions = [*regions, *places.uncleared(check.y, check.expected, self._largest)]
        found = places.covering(regions, wrong)
        return found and self._left_unwritten(found, wrong)

    def stale(self) -> list[Explanation]:
        """Uninitialised integers. Any mistake can give such numbers, so this is the last resort."""
        check = self.check
        if check.wrong is None or not (found := places.unrelated(check.layout, check.y, check.expected, check.wrong)):
            return []
        return [Explanation((self._left_unwritten(found, check.wrong),))]

    def _left_unwritten(self, found: places.Region, wrong: Array) -> Form:
        held = np.unique(self.check.y[wrong])
        content = f"is only {for_arithmetic(held[0])[0]}" if len(held) == 1 else "are numbers unrelated to the input"
        sentence = f"Nothing was written to {found[0]}, where there {content}."
        return Form(MISTAKES["unwritten"], self.trial.right.but(), sentence)

    def _beside_unwritten(self) -> list[Explanation]:
        check, trial = self.check, self.trial
        regions = [] if check.wrong is None else places.untouched(check.layout, check.y, self._largest)
        if not regions or (leaving := np.logical_or.reduce([mask for _, mask in regions]).ravel()).mean() > 0.75:
            return []
        if np.count_nonzero(trial.wrong & ~leaving) < 2:
            return []
        found = []
        for each in self._fitting(((f,) for f in self.forms), trial.sample(SAMPLE, SAMPLE_READS, leaving), leaving):
            wrong = np.zeros(check.y.size, bool)
            for chunk in trial.chunks:
                outcome = trial.run(each.forms[0].attempt, chunk)
                wrong[outcome.cells] = outcome.differs
            if wrong.any() and (unwritten := self._unwritten(wrong.reshape(check.y.shape), regions)):
                found.append(Explanation((*each.forms, unwritten)))
        return found


def explanations(
    checks: list[Check], left_open: Collection[str] = (), is_quick: bool = False
) -> tuple[Naming, list[Explanation]] | None:
    """The simplest explanations of any of these checks, which are of one array against the layers that may be meant.

    If it `is_quick`, only single mistakes are tried.
    """
    namings = [Naming(check, left_open) for check in checks if can_try(check)]
    steps = (Naming.singles, len(namings)), (Naming.pairs, 2), (Naming.partial, 1), (Naming.stale, 1)
    for step, count in steps[:1] if is_quick else steps:
        for naming in namings[:count]:
            if found := step(naming):
                return naming, found
    return None
