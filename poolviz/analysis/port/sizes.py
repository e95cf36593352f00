"""The few input sizes that settle whether a recipe holds for all."""

import itertools
import math
from collections.abc import Collection

from poolviz.analysis.port.recipe import Recipe
from poolviz.plan.axis import AdaptiveAxis, Axis
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan

MOST_SIZES = 600  # to prove a recipe for, of which each takes a fraction of a millisecond
# Some runtimes have other code for channels that fill the processor's vectors.
CHANNEL_COUNTS = (1, 16)


def least_size(axis: Axis) -> int:
    """The size from which a recipe for every size is proved: the kernel's, or an adaptive pool's output's."""
    return axis.count if axis.is_global or isinstance(axis, AdaptiveAxis) else axis.span


def names_a_size(recipe: Recipe, numbers: Collection[int]) -> bool:
    """Whether a step lists the cells or the windows of one of those axes."""
    tables = (table[number] for table in (recipe.gather, recipe.factors) if table for number in numbers)
    return any(tables) or any(patch.axis in numbers for patch in recipe.patches)


def deciding_sizes(source: Plan, options: Options, numbers: Collection[int]) -> list[tuple[int, ...]] | None:
    """List the spatial sizes that stand for all, if those axes vary. None if there are too many to try.

    One more stride of input is one more inner window, so a few strides past the padded kernel are enough.
    """
    own = source.layout.spatial
    ranges: list[range | tuple[int, ...]] = []
    for number, axis in enumerate(source.axes):
        if number not in numbers:
            ranges.append((own[number],))
        elif axis.is_global or isinstance(axis, AdaptiveAxis):  # then the target has the same rule, or fails at once
            ranges.append((axis.count, axis.count + 1, axis.size + 1, 2 * axis.size + 1))
        else:
            ranges.append(range(axis.span, 2 * axis.span + 2 * axis.stride + 1))
    # With SAME, whether one axis is padded can change the rule for another.
    periods = [
        each[-axis.stride :] if isinstance(options.padding, str) else each[-1:]
        for each, axis in zip(ranges, source.axes, strict=True)
    ]
    if sum(map(len, ranges)) + math.prod(map(len, periods)) > MOST_SIZES:
        return None
    alone = ((*own[:i], size, *own[i + 1 :]) for i, each in enumerate(ranges) for size in each)
    return list(dict.fromkeys(itertools.chain(alone, itertools.product(*periods))))
