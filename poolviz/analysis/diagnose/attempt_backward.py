"""What an attempt gives as a max's indices, and as a gradient."""

import math
from typing import Any

import numpy as np

from poolviz.analysis.diagnose.attempt import Attempt, Windows, best
from poolviz.engines.indices import index_formula
from poolviz.plan.axis import Ints
from poolviz.plan.layout import Array


def _shares(attempt: Attempt, windows: Windows) -> Array:
    """How much of its window's gradient each tap gets."""
    if attempt.plan.op != "max":
        return np.asarray(windows.is_read / windows.divisors)
    ties = windows.is_read & (windows.values == best(attempt, windows))
    if attempt.ties in ("all", "shared"):
        return np.asarray(ties / (np.maximum(ties.sum(axis=0), 1) if attempt.ties == "shared" else 1))
    chosen = ties.argmax(axis=0) if attempt.ties == "first" else len(ties) - 1 - ties[::-1].argmax(axis=0)
    return np.asarray(ties & (np.arange(len(ties))[:, None] == chosen), np.float64)


def indices(attempt: Attempt, windows: Windows, places: list[Ints]) -> tuple[Array, Array]:
    """Each window's index, and whether it has one: where no cell wins, code may leave anything."""
    shares, axes, every = _shares(attempt, windows), attempt.plan.axes, np.arange(len(places[0]))
    taps = np.unravel_index(shares.argmax(axis=0), [len(each) for each in windows.positions])
    at, sizes = [each[tap, every] for each, tap in zip(windows.positions, taps, strict=True)], [a.size for a in axes]

    has_index = np.asarray(shares.any(axis=0))

    def flat(at: list[Any], sizes: list[int]) -> Any:
        return sum(each * math.prod(sizes[number + 1 :]) for number, each in enumerate(at))

    if attempt.numbering == "window":
        starts = [axis.start(window) for axis, window in zip(axes, places[2:], strict=True)]  # type: ignore[arg-type]
        at = [(each - start) // axis.dilation for each, start, axis in zip(at, starts, axes, strict=True)]
        return flat(at, [axis.kernel for axis in axes]), has_index
    if attempt.numbering == "padded":
        at = [each + axis.begin for each, axis in zip(at, axes, strict=True)]
        sizes = [axis.size + axis.begin + axis.end for axis in axes]
    if attempt.numbering == "by_height":
        sizes[-1] = sizes[-2]
    index = flat(at[::-1], sizes[::-1]) if attempt.numbering == "column_major" else flat(at, sizes)
    formula, first = index_formula(attempt.plan), flat([each[0] for each in windows.positions], sizes)
    index = index * formula.cell_step + formula.offset(first, *places[:2]) + (attempt.numbering == "from_one")
    return index, has_index


def _targets(attempt: Attempt, windows: Windows, places: list[Ints]) -> Ints:
    """The cell of its plane to which each tap's gradient goes, or a negative number if there is none."""
    if attempt.scatter == "own":
        return windows.offsets // min(attempt.steps[2:])
    axes, sizes = attempt.plan.axes, attempt.plan.layout.spatial
    taps = np.indices([len(each) for each in windows.positions]).reshape(len(axes), -1)
    corners = [at * axis.stride - axis.begin for axis, at in zip(axes, places[2:], strict=True)]
    within = [each[tap] - corner for each, tap, corner in zip(windows.positions, taps, corners, strict=True)]
    if attempt.scatter == "swapped":
        within[-2:] = within[:-3:-1]
    else:
        moves = attempt.scatter == "no_stride"
        corners = [(at - axis.begin) * moves for axis, at in zip(axes, places[2:], strict=True)]
    cells = [corner + each for corner, each in zip(corners, within, strict=True)]
    is_inside = np.all([(at >= 0) & (at < size) for at, size in zip(cells, sizes, strict=True)], axis=0)
    return np.where(is_inside, np.ravel_multi_index(cells, sizes, mode="clip"), -1)


def gradient(
    attempt: Attempt, windows: Windows, places: list[Ints], upstream: Array, planes: Ints
) -> tuple[Array, Array]:
    """The gradient of whole planes, end to end, and the size of its terms. `planes` numbers each window's, from 0."""
    cells, shares = math.prod(attempt.plan.layout.spatial), _shares(attempt, windows)
    targets = _targets(attempt, windows, places)
    reached = ((windows.is_read if attempt.overwrites == "window" else shares != 0) & (targets >= 0)).T
    terms = shares if attempt.ignores_upstream else shares * upstream
    terms = terms * windows.values if attempt.times_input else terms
    targets, terms = (targets + planes * cells).T[reached], terms.T[reached]
    terms = np.trunc(terms) if attempt.truncates == "terms" else terms
    dx, size = (np.bincount(targets, each, (int(planes[-1]) + 1) * cells) for each in (terms, np.abs(terms)))
    if attempt.overwrites:
        dx[targets] = terms  # of repeated targets, the last stays
    return np.trunc(dx) if attempt.truncates else dx, size
