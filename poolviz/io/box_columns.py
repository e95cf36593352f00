"""Which columns of a table hold a box, as its header names them."""

import re

from poolviz.errors import PoolingError
from poolviz.plan.boxes import COLUMNS
from poolviz.plan.options import quoted
from poolviz.plan.steps import listed

_BATCH = re.compile(r"(batch|image|img|im)(id|idx|ind|inds|index)?|b|n")
_CORNERS = (
    ("x1", "y1", "x2", "y2"),
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("minx", "miny", "maxx", "maxy"),
    ("left", "top", "right", "bottom"),
)


def box_columns(header: list[str]) -> list[int] | None:
    """The columns of (batch, x1, y1, x2, y2). None if the header does not say, so that their order decides."""
    names = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()) for cell in header]
    corners = next(([names.index(name) for name in each] for each in _CORNERS if set(each) <= set(names)), None)
    if corners is None:
        if {"w", "h"} <= set(names) or {"width", "height"} <= set(names):
            raise PoolingError(f"The header gives a width and a height. Give two corners: {listed(COLUMNS)}.")
        if len(missing := min(([name for name in each if name not in names] for each in _CORNERS), key=len)) <= 2:
            raise PoolingError(f"The header has no column named {listed(missing, 'or')}.")
        return None
    others = [j for j, name in enumerate(names) if name and j not in corners]
    batch = [j for j in others if _BATCH.fullmatch(names[j])] or [j for j in others if j == min(corners) - 1 == 0]
    if len(batch) != 1:
        raise PoolingError(f"The header {quoted(' '.join(header))} needs one column named batch, with 0 for one image.")
    return [*batch, *corners]
