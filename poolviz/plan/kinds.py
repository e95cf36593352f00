"""The kinds of pooling, and the traits by which other code tells them apart."""

from typing import Literal, NamedTuple

Op = Literal["max", "avg", "sum", "lp", "stochastic", "roi", "psroi", "roi_align"]


class Traits(NamedTuple):
    title: str
    pools_boxes: bool = False
    is_max: bool = False  # each output is the largest of its cells
    adds: bool = False  # each output comes from a sum over its cells, so a window can be added up axis by axis
    is_linear: bool = False  # so its gradient does not depend on the input
    has_power: bool = False  # it adds the cells' powers, and takes a root
    is_random: bool = False
    keeps_range: bool = False  # an output lies among its cells' values
    keeps_integers: bool = False


TRAITS: dict[Op, Traits] = {
    "max": Traits("Max", is_max=True, keeps_range=True, keeps_integers=True),
    "avg": Traits("Average", adds=True, is_linear=True, keeps_range=True),
    "sum": Traits("Sum", adds=True, is_linear=True, keeps_integers=True),
    "lp": Traits("Lp", adds=True, has_power=True),
    "stochastic": Traits("Stochastic", is_random=True, keeps_range=True),
    "roi": Traits("ROI max", pools_boxes=True, is_max=True, keeps_range=True, keeps_integers=True),
    "psroi": Traits("PSROI", pools_boxes=True, adds=True, is_linear=True, keeps_range=True),
    "roi_align": Traits("RoIAlign", pools_boxes=True, adds=True, is_linear=True, keeps_range=True),
}
OPS = tuple(TRAITS)
REGION_OPS = tuple(op for op in OPS if TRAITS[op].pools_boxes)
WINDOW_OPS = tuple(op for op in OPS if not TRAITS[op].pools_boxes)
