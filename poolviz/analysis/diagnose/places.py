"""Says where in an array the wrong cells lie, and whether they look as if nothing was ever written there."""

from collections.abc import Iterator

import numpy as np

from poolviz.plan.layout import Array, Layout
from poolviz.plan.steps import AXIS_CELLS, counted, listed

Region = tuple[str, Array]  # its name, and a mask in the array's own shape
NEARLY_ALL = 0.85  # a wrong kernel is right in some cells by luck


def _some(count: int, noun: str) -> str:
    return noun if count == 1 else counted(count, noun)


def _region(layout: Layout, axis: int, chosen: Array | slice) -> Array:
    mask = np.zeros(layout.shape, bool)
    layout.planes(mask)[(slice(None),) * axis + (chosen,)] = True
    return mask


def _share_along(planes: Array, axis: int) -> Array:
    return np.asarray(np.count_nonzero(np.moveaxis(planes, axis, 0).reshape(planes.shape[axis], -1), axis=1))


def _run(flags: Array) -> int:
    """How many flags are set before the first that is not."""
    return len(flags) if flags.all() else int(flags.argmin())


def _ends(layout: Layout, mask: Array, share: float) -> Iterator[Region]:
    """The first and last rows, columns and so on, and the tails, in which at least `share` of the cells are set."""
    planes = layout.planes(mask)
    for axis, noun in enumerate(("batch item", "channel", *AXIS_CELLS[len(layout.spatial)])):
        size = planes.shape[axis]
        is_full = _share_along(planes, axis) >= share * (mask.size // size)
        for end, count in (("last", _run(is_full[::-1])), ("first", _run(is_full) if axis > 1 else 0)):
            if 0 < count < size:
                name = f"the {end} {_some(count, noun)}"
                yield name, _region(layout, axis, slice(-count, None) if end == "last" else slice(count))
    first = int(mask.argmax()) if share < 1 else mask.size - _run(mask.ravel()[::-1])
    if 0 < first < mask.size and mask.ravel()[first:].mean() >= share:
        tail = np.zeros(mask.size, bool)
        tail[first:] = True
        yield f"the tail, the last {_some(mask.size - first, 'cell')} in memory", tail.reshape(mask.shape)
    is_full = planes.sum(axis=(0, 1)).ravel() >= share * layout.batch * layout.channels
    if 0 < (count := _run(is_full[::-1])) < len(is_full):
        tail = np.zeros(layout.shape, bool)
        layout.planes(tail)[...] = (np.arange(len(is_full)) >= len(is_full) - count).reshape(layout.spatial)
        yield f"the tail of each plane, its last {_some(count, 'cell')}", tail


def covering(regions: list[Region], wrong: Array) -> Region | None:
    """One region that holds every wrong cell, or else the few that do together."""
    for name, mask in regions:
        if not (wrong & ~mask).any():
            return name, mask
    names, union = [], np.zeros(wrong.shape, bool)
    for name, mask in regions:
        if (wrong & mask & ~union).any():
            names.append(name)
            union |= mask
    return None if (wrong & ~union).any() else (listed(names), union)


def where_wrong(layout: Layout, wrong: Array, borders: list[range] | None = None) -> str:
    """A sentence on where the wrong cells are. `borders` has, for each axis, the windows that stay inside the input."""
    count, planes = int(np.count_nonzero(wrong)), layout.planes(wrong)
    if count == 1:
        return f"The one wrong cell is [{', '.join(map(str, np.argwhere(wrong)[0]))}]."
    if count == wrong.size:
        return "The wrong cells are everywhere."
    places = []
    for axis, noun in enumerate(("batch item", "channel")):
        hit, size = np.flatnonzero(_share_along(planes, axis)), planes.shape[axis]
        # A few cells fall in one channel, or miss one, by chance.
        if len(hit) < size and (len(hit) / size) ** count * size < 0.1:
            if len(hit) == 1:
                places.append(f"in one {noun}, number {hit[0]}")
            elif len(hit) == size - 1:
                places.append(f"in every {noun} but number {np.setdiff1d(range(size), hit)[0]}")
            elif hit[0] + len(hit) == size or len(hit) <= 4:
                places.append(f"in {noun}s {listed(hit) if len(hit) <= 4 else f'{hit[0]} to {hit[-1]}'}")
    edge = _on_the_border(layout, wrong, borders)
    tails = [name for name, mask in _ends(layout, wrong, NEARLY_ALL) if "tail" in name and not (wrong & ~mask).any()]
    is_few = count <= NEARLY_ALL * wrong.size
    if tails and is_few and (not (places or edge) or ("memory" in tails[0] and "but" not in "".join(places[:1]))):
        places.insert(0, f"in {tails[0]}")
    elif edge:
        places.append(edge)
    spread = "scattered" if is_few else "nearly everywhere"
    return f"The wrong cells are {', '.join(places) or spread}."


def _on_the_border(layout: Layout, wrong: Array, borders: list[range] | None) -> str:
    plane, sides = np.asarray(layout.planes(wrong).any(axis=(0, 1))), []
    for axis, (size, noun) in enumerate(zip(layout.spatial, AXIS_CELLS[plane.ndim], strict=True)):
        inner = borders[axis] if borders and len(borders[axis]) else range(size)
        for end, count in (("last", max(size - inner.stop, 1)), ("first", max(inner.start, 1))):
            if count < size:
                mask = np.zeros(plane.shape, bool)
                mask[(slice(None),) * axis + (slice(-count, None) if end == "last" else slice(count),)] = True
                sides.append((f"the {end} {_some(count, noun)}", mask))
    sides.sort(key=lambda side: -plane[side[1]].mean())
    if not (found := covering(sides, plane)) or found[1].mean() ** np.count_nonzero(wrong) > 0.1:
        return ""
    return "on the border" if "," in found[0] else f"on the border, in {found[0]}"


def _is_junk(y: Array, largest: float) -> Array:
    """Cells that hold what cleared or uninitialised memory does, and no pool of this input would."""
    with np.errstate(invalid="ignore"):
        size = np.abs(y.astype(np.float64))
    return np.asarray(~((size > 1e-9 * largest) & (size <= largest)))


def untouched(layout: Layout, y: Array, largest: float) -> list[Region]:
    """The regions at an array's ends that hold one number throughout, or junk. No true value passes `largest`."""
    is_junk = _is_junk(y, largest)
    # Zeros among another number are what a gradient or a ReLU gives, and not what memory holds.
    is_blank = is_junk if is_junk.flat[-1] else y == y.flat[-1]
    if is_blank.all() and (y.size > 2 or is_junk.all()):
        return [("the whole array", is_blank)]
    regions = [each for each in _ends(layout, is_blank, 1) if np.count_nonzero(each[1]) > 2 or is_junk[each[1]].all()]
    # Random bits are now and then an ordinary number.
    return regions + (list(_ends(layout, is_junk & (y != 0), 0.6)) if y.dtype.kind == "f" else [])


def full_of_junk(layout: Layout, y: Array, wrong: Array, largest: float) -> list[Region]:
    """The regions at an array's ends that are wrong, if most wrong cells hold junk."""
    is_junk = y.dtype.kind == "f" and (_is_junk(y[wrong], largest) & (y[wrong] != 0)).mean() > 0.6
    whole = [("the whole array", wrong)] if wrong.mean() > 0.95 else []
    return [*whole, *_ends(layout, wrong, NEARLY_ALL)] if is_junk else []


def unrelated(layout: Layout, y: Array, expected: Array, wrong: Array) -> Region | None:
    """In integers any bits are a number, so uninitialised memory shows only in owing nothing to the right answer."""
    if y.dtype.kind != "f" and (found := covering(list(_ends(layout, wrong, NEARLY_ALL)), wrong)):
        ours, theirs = expected[found[1]].astype(np.float64), y[found[1]].astype(np.float64)
        is_far = np.abs(ours - theirs).mean() > 0.5 * ours.std() > 0 and theirs.std() > 0
        if (
            8 <= len(ours) <= y.size / 2
            and is_far
            and abs(np.corrcoef(ours, theirs)[0, 1]) < min(0.6, 3 / len(ours) ** 0.5)
        ):
            return found
    return None


def uncleared(dx: Array, expected: Array, largest: float) -> list[Region]:
    """The cells that get no gradient, if they hold one number throughout, or mostly junk."""
    left = dx[idle := expected == 0]
    if len(left) > 2 and ((left == left[0]).all() or (_is_junk(left, largest) & (left != 0)).mean() > 0.6):
        return [("the cells that get no gradient", idle)]
    return []
