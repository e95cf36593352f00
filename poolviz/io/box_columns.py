"""Which columns of a table hold a box, as its header names them."""

import re

from poolviz.errors import PoolingError
from poolviz.plan.boxes import COLUMNS
from poolviz.plan.checks import quoted
from poolviz.plan.steps import listed

_BATCH = re.compile(r"(batch|image|img|im)(id|idx|ind|inds|index)?|b|n")
_NOT_A_BATCH = re.compile(r"(class|cls|label|category)(id|name)?|score|conf(idence)?|prob|name|area|unnamed0|")
_SIZE = re.compile(r"w|h|.*width|.*height")
_COORDINATE = re.compile(r"(c|cent(er|re))?[xy](c|cent(er|re))?")
_CORNERS = (
    ("x1", "y1", "x2", "y2"),
    ("x0", "y0", "x1", "y1"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("minx", "miny", "maxx", "maxy"),
    ("mincol", "minrow", "maxcol", "maxrow"),
    ("left", "top", "right", "bottom"),
)


def box_columns(header: list[str], width: int) -> list[int] | None:
    """The columns of (batch, x1, y1, x2, y2), or of the corners alone, in a table `width` columns wide.

    Returns None for a title, or for columns that are only numbered, so that their order decides.
    """
    names = [re.sub(r"^(b?box|roi)|\(.*\)|\[.*\]|[\W_]", "", cell.lower()) for cell in header]
    missing = min(([name for name in each if name not in names] for each in _CORNERS), key=len)
    shown = quoted(" ".join(header))
    if missing:
        if sum(bool(_SIZE.fullmatch(name)) for name in names) > 1 or {"xywh", "cxcywh"} & {*names}:
            raise PoolingError(f"The header gives a width and a height. Give two corners: {listed(COLUMNS)}.")
        if len(missing) <= 2:
            raise PoolingError(f"The header has no column named {listed(missing, 'or')}.")
        named = [name for name in names if not re.fullmatch(r"[vx]?\d*", name)]
        has_coordinates = sum(bool(_COORDINATE.fullmatch(name)) for name in names) > 1
        if has_coordinates or (named and len(names) >= 4 and width - 1 <= len(names) <= width):
            raise PoolingError(f"The header {shown} does not name the corners. Name the columns {listed(COLUMNS)}.")
        return None
    corners = next([names.index(name) for name in each] for each in _CORNERS if set(each) <= set(names))
    others = [j for j in range(len(names)) if j not in corners]
    batch = [j for j in others if _BATCH.fullmatch(names[j])]
    if len(batch) > 1 or not (batch or all(_NOT_A_BATCH.fullmatch(names[j]) for j in others)):
        raise PoolingError(f"The header {shown} needs one column named batch, with 0 for one image.")
    if any(names.count(names[j]) > 1 for j in corners):
        raise PoolingError(f"The header {shown} names a corner twice.")
    return [*batch, *corners]
