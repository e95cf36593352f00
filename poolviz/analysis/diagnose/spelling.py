"""From guesses to options, and from options to words."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from poolviz.analysis.diagnose import axis_guesses as guess
from poolviz.analysis.diagnose.axis_guesses import PADDINGS, AxisGuesses, Kind
from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.number_text import exact
from poolviz.frameworks import framework_named
from poolviz.plan.options import Options, read_options
from poolviz.plan.steps import times

MOST_MEMBERS = 3
MOST_SPELLINGS = 40
Guess = tuple[int, ...]


def spellings(axes: Sequence[AxisGuesses], leaders: Sequence[int], kind: Kind) -> list[tuple[float, Options]]:
    """Options that may make these windows, each with its cost. Which do depends on the framework."""
    members = [axis.members(leader) for axis, leader in zip(axes, leaders, strict=True)]
    choices: set[tuple[Guess, ...]] = set()
    for mode in set.intersection(*map(set, members)):
        each = [by_mode[mode] for by_mode in members]
        choices.update(itertools.product(*(guesses[:MOST_MEMBERS] for guesses in each)))
        shared = set.intersection(*map(set, each))
        choices.update((same,) * len(each) for same in [one for one in each[0] if one in shared][:MOST_MEMBERS])
    ordered = sorted(choices)
    if not ordered:
        return []
    costs = guess.cost(np.array(ordered).reshape(-1, len(ordered[0][0]))).reshape(len(ordered), -1).mean(axis=1)
    costs += [0.7 * (len({each[: guess.BEGIN] for each in choice}) > 1) for choice in ordered]
    spelt: dict[Options, float] = {}
    for at in np.argsort(costs, kind="stable")[: 4 * MOST_SPELLINGS]:
        spelt.setdefault(_options(ordered[at], kind), float(costs[at]))
    return [(cost, options) for options, cost in spelt.items()][:MOST_SPELLINGS]


def _options(choice: Sequence[Guess], kind: Kind) -> Options:
    kernel, stride, dilation, begin, end, (mode, *_), (ceil, *_), (divisor, *_) = zip(*choice, strict=True)
    keywords: dict[str, Any] = {"op": kind.op, "kernel": kernel, "stride": stride, "ceil_mode": ceil}
    keywords |= {"padding": PADDINGS[mode] if mode else list(zip(begin, end, strict=True)), "pad_fill": kind.fill}
    keywords |= {"dilation": dilation if max(dilation) > 1 else None, "p": kind.power if kind.op == "lp" else None}
    return read_options(keywords | {"count_include_pad": divisor > 0 if kind.op == "avg" else None})


def in_short(value: object) -> str:
    """One number where the axes agree."""
    entries = value if isinstance(value, tuple) else (value,)
    texts = [
        f"{e[0]} before and {e[1]} after" if isinstance(e, tuple) and e[0] != e[1] else str(np.ravel(e)[0])
        for e in entries
    ]
    return texts[0] if len(set(texts)) == 1 else times(f"({text})" if " " in text else text for text in texts)


def in_words(options: Options) -> str:
    """Such as "max pool, kernel 3, stride 2, padding 1, ceil mode"."""
    title = op_title(options.op).lower() if options.op != "lp" else f"L{options.p or 2:g} pool"
    if options.is_regions:
        return op_title(options.op)
    if options.is_adaptive:
        return f"adaptive {title} to {times(np.ravel(options.output_size or 1))}"
    if in_short(options.kernel) == "global" and not options.padding:
        return f"global {title}"
    parts = [
        title,
        *(
            f"{name} {in_short(getattr(options, name))}"
            for name in ("kernel", "stride", "dilation")
            if getattr(options, name)
        ),
    ]
    padding = options.padding.upper() if isinstance(options.padding, str) else in_short(options.padding or 0)
    is_padded = padding not in ("0", "VALID")
    parts += [f"padding {padding}"] * is_padded + ["ceil mode"] * bool(options.ceil_mode)
    if isinstance(fill := options.pad_fill, str | float):
        parts.append(f"padded first {f'by {fill}' if isinstance(fill, str) else f'with {exact(fill)}'}")
    elif options.op == "avg" and is_padded and options.count_include_pad is not None:
        parts.append(f"padding {'counted' if options.count_include_pad else 'not counted'}")
    parts += [f"divided by {options.divisor_override}"] * bool(options.divisor_override)
    parts += ["channels last"] * (options.layout == "channels_last")
    parts += [f"as in {framework_named(options.framework).title}"] * (options.framework != "textbook")
    return ", ".join(parts)
