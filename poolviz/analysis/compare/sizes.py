"""Compares one layer over many input sizes."""

from typing import Literal, NamedTuple

from poolviz.analysis.compare.comparison import Comparison
from poolviz.plan.layer import layout_of
from poolviz.plan.options import Options

SIZES = 15
Agreement = Literal["same", "values", "shape", "no answer"]


class Answer(NamedTuple):
    """What one framework gives at one size, held against the reference."""

    verdict: Agreement
    counts: tuple[int, ...]
    why: str


def answers_by_size(
    shape: tuple[int, ...], options: Options, names: list[str], return_indices: bool = False
) -> dict[tuple[int, ...], dict[str, Answer]]:
    """Compare a layer at sizes around `shape`, against the first of `names` that answers."""
    layout = layout_of(shape, options)
    least = max(-(SIZES // 2), 1 - min(layout.spatial))
    sizes = [tuple(size + change for size in layout.spatial) for change in range(least, least + SIZES)]
    return {size: _answers(Comparison(layout.shape_with(size), options, names, return_indices)) for size in sizes}


def _answers(comparison: Comparison) -> dict[str, Answer]:
    reasons = comparison.refusals | comparison.not_modelled
    answers = {name: Answer("no answer", (), why) for name, why in reasons.items()}
    for group in comparison.groups:
        reference = comparison.groups[0]
        verdict: Agreement = "values" if group.output_shape == reference.output_shape else "shape"
        for name in group.plans:
            difference = comparison.difference(reference.frameworks[0], name)
            answers[name] = Answer(verdict if difference else "same", group.plan.counts, str(difference or ""))
    return answers
