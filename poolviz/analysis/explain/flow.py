"""Runs a backward pass, and follows each drawn output's gradient to the cells. The shares are the engine's own."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from poolviz.analysis.explain.arithmetic import Calculator
from poolviz.analysis.explain.box_steps import bin_cells, bin_weights
from poolviz.analysis.explain.equation import Arithmetic, Part, equation, joined, statement
from poolviz.analysis.explain.number_text import for_arithmetic
from poolviz.analysis.explain.pooled import Index, PooledPlane, Run, subscript
from poolviz.engines import choice
from poolviz.engines.tuning import PRECISE
from poolviz.plan.backward import Backward, Ties
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import RegionPlan
from poolviz.plan.steps import counted, listed

MOST_TERMS = 9
MOST_BOXES = 40


class GradientRun(NamedTuple):
    """A finished backward pass."""

    backward: Backward
    run: Run  # with the backward plan and its argmax, but the forward output
    dy: Array
    dx: Array


def run_gradient(backward: Backward, run: Run, dy: Array, engine: str = "cpu") -> GradientRun:
    """Run the backward pass of a finished run, for the upstream gradient `dy`."""
    result, plan = run.result._replace(indices=None), backward.plan
    if isinstance(plan, Plan) and plan.has_argmax and backward.ties is Ties.FIRST and plan != backward.forward:
        result = result._replace(argmax=choice.pool(engine, plan, run.x, True, PRECISE).argmax)
    dx = choice.pool_backward(engine, backward, run.x, dy, None, PRECISE)
    return GradientRun(backward, Run(plan, run.x, result), dy, dx)


class Sender(NamedTuple):
    name: str
    window: Index
    amount: Any
    is_drawn: bool = True


class Route(NamedTuple):
    shares: dict[Index, float]  # of the drawn cells that get one
    receivers: int  # drawn or not
    why: str


class Flow:
    """Records where each drawn output's gradient goes, and what each cell receives."""

    def __init__(self, backward: Backward, dy: Array) -> None:
        self.backward, self.dy = backward, dy
        self.routes: dict[Index, Route] = {}
        self.tied: set[Index] = set()
        self._senders: dict[tuple[int, Index], list[Sender]] = defaultdict(list)

    def add(self, window: Index, route: Route, channel: int = 0) -> None:
        self.routes[window] = route
        for at, amount in self.amounts(window).items():
            self._senders[channel, at].append(Sender(subscript("dy", window), window, amount))

    def add_elsewhere(self, name: str, dy: Any, shares: dict[Index, float], channel: int) -> None:
        for at, share in shares.items():
            self._senders[channel, at].append(Sender(name, (), dy * share, is_drawn=False))

    def amounts(self, window: Index) -> dict[Index, Any]:
        with np.errstate(all="ignore"):
            return {at: self.dy.dtype.type(self.dy[window] * share) for at, share in self.routes[window].shares.items()}

    def senders(self, at: Index, channel: int = 0) -> list[Sender]:
        return self._senders.get((channel, at), [])

    def describe_window(self, window: Index) -> Arithmetic:
        route, amounts = self.routes[window], self.amounts(window)
        parts: list[Part] = [(f"{subscript('dy', window)} = ", "plain"), (for_arithmetic(self.dy[window])[0], "result")]
        texts = [for_arithmetic(amount)[0] for amount in amounts.values()]
        if not route.receivers:
            parts.append((" goes nowhere", "plain"))
        elif len(texts) > 3 and len(set(texts)) == 1:
            parts += [(" sends ", "plain"), (texts[0], "key"), (f" to each of {route.receivers:,} cells", "plain")]
        else:
            for i, (at, text) in enumerate(itertools.islice(zip(amounts, texts, strict=True), 4)):
                parts += [(", " if i else " sends ", "plain"), (text, "key"), (f" to {subscript('x', at)}", "plain")]
            if (rest := route.receivers - min(len(texts), 4)) > 0:
                parts.append((f"{', and more' if texts else ' goes'} to {counted(rest, 'other cell')}", "plain"))
        return Arithmetic(tuple(parts), route.why)

    def describe_cell(self, at: Index, gradient: Any, channel: int = 0) -> Arithmetic:
        senders, name = self.senders(at, channel), subscript("dx", at)
        if not senders and not gradient:
            why = "It ties for a max, but is not chosen." if at in self.tied else "No output sends it anything."
            return statement(name, "0", why)
        terms = [for_arithmetic(self.dy.dtype.type(sender.amount)) for sender in senders[:MOST_TERMS]]
        total, size = (math.fsum(f(float(s.amount)) for s in senders if np.isfinite(s.amount)) for f in (float, abs))
        is_whole = not abs(total - gradient) > 1e-4 * size
        names = [sender.name for sender in senders[:MOST_TERMS]]
        if len(senders) == 1 and is_whole:
            return statement(name, for_arithmetic(gradient)[0], f"It all comes from {names[0]}.")
        if len(senders) > MOST_TERMS or not is_whole:
            names.append("others")
        working = joined([text for text, _ in terms], len(senders)) + ("" if is_whole else " + …")
        sentence = f"Where outputs overlap, their gradients add up. These come from {listed(names)}."
        return equation(name, [(working, "plain")], gradient, all(is_exact for _, is_exact in terms), sentence)


def window_flow(
    backward: Backward, plane: PooledPlane, dy: Array, windows: Iterable[Index], drawn: list[range]
) -> Flow:
    """Follow the gradient from these windows of a backward plan's `plane` to the positions that are `drawn`."""
    from poolviz.engines.general import cpu

    flow, plan, calculator = Flow(backward, dy), plane.plan, Calculator(plane)
    shift = backward.shift or (0,) * len(plan.axes)
    is_saved = plan.has_argmax and backward.ties is Ties.FIRST
    for window in windows:
        reaches = calculator.reaches(window)
        cells, output = calculator.values(reaches), plane.output[window]
        if is_saved:
            shares = np.zeros(cells.shape)
            if chosen := plane.chosen_cell(window):
                shares[tuple(reach.reads.index(at) for reach, at in zip(reaches, chosen, strict=True))] = 1
        else:
            shares = cpu.route_window(plan, backward.ties, cells, output, math.prod(r.divisor for r in reaches))
        # For each axis: a drawn cell's place in the window, and the input cell that it stands for.
        places = [
            [(reach.reads.index(at - by), _own_cell(plane, n, at)) for at in band if at - by in reach.reads]
            for n, (reach, band, by) in enumerate(zip(reaches, drawn, shift, strict=True))
        ]
        ties = int(np.count_nonzero(cells == output)) if plan.op == "max" else 0
        routed: dict[Index, float] = defaultdict(float)
        for pairs in itertools.product(*places):
            inside, own = zip(*pairs, strict=True)
            if None not in own:
                if shares[inside]:
                    routed[own] += shares[inside]
                if ties > 1 and cells[inside] == output:
                    flow.tied.add(tuple(at - by for at, by in zip(own, shift, strict=True)))
        why = _window_rule(backward, ties, calculator.divisor(reaches), cells.size)
        is_lost = plan.fill is not None and cells.size <= math.prod(map(len, places))
        flow.add(window, Route(routed, len(routed) if is_lost else int(np.count_nonzero(shares)), why))
    return flow


def _own_cell(plane: PooledPlane, number: int, position: int) -> int | None:
    axis, fill = plane.plan.axes[number], plane.plan.fill
    at = position - axis.fill[0]
    return at if 0 <= at < axis.input_size else int(axis.copied_cell(at, fill)) if isinstance(fill, str) else None


def _window_rule(backward: Backward, ties: int, divisor: int, cells: int) -> str:
    plan = backward.plan
    if not cells:
        return "The window holds no input cell, so its gradient is lost."
    if plan.op == "max":
        if ties > 1 and backward.is_true_derivative:
            return f"{ties} cells tie, so there is no true derivative. By convention, the first gets it all."
        if ties > 1:
            return f"{ties} cells tie for the max. {plan.who} {backward.ties.value}."
        return "Only the max moves the output, so it gets the whole gradient." if ties else "No cell here is the max."
    if plan.op == "avg":
        lost = f" The window has only {counted(cells, 'cell')} of data, so the rest is lost."
        return f"The average divides by {divisor}, so each cell gets that share.{lost if cells < divisor else ''}"
    if plan.op == "stochastic":
        return "The cell that was drawn gets it all." if plan.has_argmax else "Each cell gets dy × (2x − y) ÷ the sum."
    if isinstance(plan, Plan) and plan.traits.has_power and plan.divides and plan.scale == 1:
        return "Each cell gets dy × (x ÷ y)^(p − 1) ÷ the number of cells."
    return "Each cell of a sum gets it all." if plan.op == "sum" else "Each cell gets dy × (x ÷ y)^(p − 1)."


def box_flow(gradient: GradientRun, box: int, channel: int, bins: list[Index]) -> Flow:
    """Follow the gradient from these bins of one box and output channel back to the map."""
    backward, (plan, _, result) = gradient.backward, gradient.run
    assert isinstance(plan, RegionPlan)
    dy = plan.output_layout.planes(gradient.dy)[:, channel]
    argmax = None if result.argmax is None else plan.output_layout.planes(result.argmax)[:, channel]
    flow, width = Flow(backward, dy[box]), plan.layout.spatial[1]
    rules = {"roi": "The bin's max gets it all.", "psroi": "The bin's cells share it, in the bin's own channel."}

    def shares(number: int, at: Index) -> tuple[dict[Index, float], int]:
        if argmax is None:
            return bin_weights(plan, number, at, most=1024)
        rows, columns = bin_cells(plan, number, at)
        row, column = divmod(int(argmax[number][at]), width)
        return ({(row, column): 1.0}, 1) if row in rows and column in columns else ({}, 0)

    for at in bins:
        routed, receivers = shares(box, at)
        why = rules.get(plan.op, "Each cell gets it times its weight.") if receivers else "The bin is empty."
        flow.add(at, Route(routed, receivers, why), plan.source_channel(channel, *at))
    items = plan.boxes.array[:, 0]
    others = [n for n in np.flatnonzero(items == items[box])[:MOST_BOXES].tolist() if n != box]
    for number, at in itertools.product(others if max(plan.layout.spatial) <= 32 else (), bins):
        name = f"box {number}'s {subscript('dy', at)}"
        flow.add_elsewhere(name, dy[number][at], shares(number, at)[0], plan.source_channel(channel, *at))
    return flow
