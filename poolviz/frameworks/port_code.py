"""The steps of a port, written as code. A framework with a tensor library of its own overrides these."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from poolviz.frameworks.script import Body, numpy_pad
from poolviz.plan.layer import Layer
from poolviz.plan.options import Options, PadFill

Pairs = Sequence[tuple[int, int]]


class StepWriter:
    """Writes steps that each turn `x` into `x`, in NumPy. `number` is always that of a spatial axis."""

    channels_last = False

    def __init__(self, rank: int, pool_body: Callable[[Layer], Body]) -> None:
        self.rank, self.pool_body, self.imports = rank, pool_body, ""
        self.lines: list[str] = []

    def assign(self, expression: str) -> None:
        self.lines.append(f"x = {expression}")

    def axis(self, number: int) -> int:
        return number + (1 if self.channels_last else 2)

    def along(self, number: int, vector: str) -> str:
        """Index a vector so that it broadcasts along that axis."""
        later = self.rank + 1 - self.axis(number)
        return f"{vector}[:{', None' * later}]" if later else vector

    def all_widths(self, widths: Pairs) -> list[tuple[int, int]]:
        return [(0, 0), *widths, (0, 0)] if self.channels_last else [(0, 0), (0, 0), *widths]

    def pad(self, widths: Pairs, fill: PadFill) -> None:
        self.assign(numpy_pad(self.all_widths(widths), fill))

    def absolute(self) -> None:
        self.assign("abs(x)")

    def power(self, power: str) -> None:
        self.assign(f"x ** ({power})" if "/" in power else f"x ** {power}")

    def cut(self, starts: Sequence[int], drops: Sequence[int]) -> None:
        parts = [f"{start or ''}:{-drop or ''}" for start, drop in zip(starts, drops, strict=True)]
        self.assign(f"x[{', '.join([':'] * self.axis(0) + parts)}]")

    def gather(self, number: int, cells: str) -> None:
        self.assign(f"np.take(x, {cells}, {self.axis(number)})")

    def multiply(self, factor: str) -> None:
        self.assign(f"x * {factor}")

    def where(self, mask: str, value: str) -> None:
        self.assign(f"np.where({mask}, {value}, x)")

    def pool(self, layer: Layer) -> None:
        if self.lines:
            self.assign("np.ascontiguousarray(x)")
        self.imports, lines, _ = self.pool_body(layer)
        self.lines += [*lines, "x = y"]

    def body(self) -> Body:
        lines = self.lines[:-1] if self.lines[-1] == "x = y" else [*self.lines, "y = x"]
        return Body(self.imports, lines, self.channels_last)


class ChannelsLastSteps(StepWriter):
    """Writes the same steps for a framework whose channels come last."""

    channels_last = True


class PortTarget(NamedTuple):
    """How layers are ported to a framework."""

    writer: type[StepWriter] = StepWriter
    fixes_size: Callable[[Options], bool] = lambda pool: False  # whether the code for this pool names the input's size
    runs_in: str = ""  # for a specification: the framework that runs its code, whose rules must hold too
