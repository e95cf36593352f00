"""A recipe: a pool in the target, and what has to be done around it."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import NamedTuple

from poolviz.plan.options import Options, PadFill

Pairs = tuple[tuple[int, int], ...]
Runs = tuple[tuple[Fraction | str, int], ...]  # a factor, or "nan", and how many outputs in a row take it


class Pad(NamedTuple):
    widths: Pairs
    fill: PadFill


class Patch(NamedTuple):
    """Outputs whose windows hold no input cell, and what the source gives there."""

    axis: int
    windows: tuple[int, ...]
    value: float


@dataclass(frozen=True)
class Recipe:
    """The fields are in the order of their steps."""

    fill: Pad | None = None  # the source's own padding layer
    absolute: bool = False
    power: float = 1
    skip: tuple[int, ...] = ()  # input cells before the first window, which a negative SAME leaves
    pad: Pad | None = None  # with a value that changes no result
    gather: tuple[tuple[int, ...] | None, ...] = ()  # each window's cells, one window after another
    pool: Options = Options("max")  # noqa: RUF009
    crop: tuple[int, ...] = ()  # outputs to drop from the end
    scale: Fraction = Fraction(1)
    factors: tuple[Runs | None, ...] = ()
    patches: tuple[Patch, ...] = ()

    @property
    def merged(self) -> "Recipe":
        """Two pads with one value are one."""
        if not (self.fill and self.pad and self.fill.fill == self.pad.fill and self.power > 0 and not any(self.skip)):
            return self
        widths = tuple((a + c, b + d) for (a, b), (c, d) in zip(self.fill.widths, self.pad.widths, strict=True))
        return replace(self, fill=Pad(widths, self.pad.fill), pad=None)

    @property
    def head(self) -> "Recipe":
        """The steps up to the pool, and the pool."""
        return replace(self, crop=(), scale=Fraction(1), factors=(), patches=())

    @property
    def steps(self) -> list[str]:
        own = self.merged
        steps = [
            (_padding(own.fill), own.fill),
            ("take absolute values", own.absolute),
            (f"raise to the power {own.power:g}", own.power != 1),
            ("skip the cells before the first window", any(own.skip)),
            (_padding(own.pad), own.pad),
            ("gather each window's cells", any(own.gather)),
            ("pool", True),
            ("crop", any(own.crop)),
            (
                "rescale the edges" if any(own.factors) else f"multiply by {own.scale}",
                any(own.factors) or own.scale != 1,
            ),
            ("take the root", own.power != 1),
            ("set the empty windows", own.patches),
        ]
        return [text for text, is_taken in steps if is_taken]

    @property
    def length(self) -> int:
        return len(self.steps) + (2 if any(self.gather) else 0)  # a gather copies the input several times over


def _padding(pad: Pad | None) -> str:
    if pad is None:
        return ""
    words = {"reflect": "by reflection", "replicate": "with the edge cells"}
    return f"pad {words[pad.fill] if isinstance(pad.fill, str) else f'with {pad.fill:g}'}".replace("-inf", "−∞")
