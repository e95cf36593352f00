"""Finds the kernels, strides and paddings that turn one size into another."""

import itertools
from contextlib import suppress

import numpy as np

from poolviz.analysis.diagnose import axis_guesses
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.layout import Layout
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan


def layers_between(size: int, count: int, name: str = "textbook") -> list[tuple[Options, Plan]]:
    """List the max pools from `size` to `count` with no empty window. Those that read every cell come first."""
    framework, found = framework_named(name), {}
    layout = Layout(1, 1, (size, size), 0)  # not every framework has one axis
    windows = axis_guesses.windows(size, count, axis_guesses.Known(dilation=1))
    for (kernel, stride, _), ceil in itertools.product(windows, (False, True)):
        for padding in (*range(min(kernel // 2, axis_guesses.MOST_KERNEL) + 1), "same"):
            options = Options("max", name, kernel, stride, padding=padding, ceil_mode=ceil)  # type: ignore[arg-type]
            with suppress(PoolingError):
                plan = framework.plan(framework.layer(layout, options))
                axis = plan.axes[0]
                if axis.count == count and not plan.has_empty_window and (not ceil or axis.has_overhang()):
                    guess = np.array([[kernel, stride, 1, axis.begin, axis.end, padding == "same", ceil, 0]])
                    found[options, plan] = (not reads_every_cell(plan), float(axis_guesses.guess_cost(guess)[0]))
    return sorted(found, key=found.__getitem__)


def reads_every_cell(plan: Plan) -> bool:
    """Tell whether an undilated plan leaves no cell of its first axis unread."""
    axis = plan.axes[0]
    return axis.stop(axis.count - 1) >= axis.size and (axis.stride <= axis.kernel or axis.count == 1)
