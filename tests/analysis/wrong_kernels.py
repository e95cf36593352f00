"""Pooling as people write it, with their bugs, in plain loops. It shares no code with poolviz's table of mistakes."""

import math
from typing import NamedTuple

import numpy as np


class Layer(NamedTuple):
    op: str
    shape: tuple  # N, C, H, W
    kernel: tuple
    stride: tuple
    pad: tuple
    counts_padding: bool = True
    nhwc: bool = False

    @property
    def keywords(self):
        window = {"kernel": self.kernel, "stride": self.stride, "padding": self.pad, "layout": self.layout}
        return {"op": self.op, **window} | ({"count_include_pad": self.counts_padding} if self.op == "avg" else {})

    @property
    def layout(self):
        return "channels_last" if self.nhwc else "channels_first"

    @property
    def array_shape(self):
        n, c, h, w = self.shape
        return (n, h, w, c) if self.nhwc else self.shape


def random_layer(rng, op, padded=False, kernel=None):
    """Not square, with several channels, so that every bug can show."""
    kernel = kernel or [(2, 3), (3, 2), (3, 4), (4, 2), (2, 5)][rng.integers(5)]
    pad = tuple(int(rng.integers(padded, size // 2 + 1)) for size in kernel)
    stride = tuple(int(rng.integers(1, min(size, 3) + 1)) for size in kernel)
    height = int(rng.integers(7, 10))
    shape = int(rng.integers(1, 3)), int(rng.integers(2, 4)), height, height + int(rng.integers(1, 4))
    return Layer(op, shape, kernel, stride, pad, bool(rng.integers(2)), bool(rng.integers(2)))


def random_input(rng, layer, dtype):
    if np.dtype(dtype).kind == "f":
        return (rng.standard_normal(layer.array_shape) - 1).astype(dtype)
    limits = np.iinfo(dtype)
    low = rng.integers(limits.min, limits.min // 2 + limits.max // 2, layer.array_shape)
    mixed = rng.integers(limits.min, limits.max, layer.array_shape, endpoint=True)
    return np.where(rng.random(layer.array_shape) < 0.5, low, mixed).astype(dtype)


def windows(layer, bugs):
    """Each output's place, and the (row, column) positions under its window."""
    (n, c, h, w), (kh, kw), (sh, sw), (ph, pw) = layer[1:5]
    sizes = n, c, (h + 2 * ph - kh) // sh + 1, (w + 2 * pw - kw) // sw + 1
    if "swapped_height_width" in bugs:
        kh, kw = kw, kh
    if "padding_ignored" in bugs:
        ph = pw = 0
    kw += "window_off_by_one" in bugs
    under = lambda i, j: [(i * sh - ph + a, j * sw - pw + b) for a in range(kh) for b in range(kw)]  # noqa: E731
    return sizes, [(at, under(*at[2:])) for at in np.ndindex(sizes)]


def divide(total, count, bugs):
    if "truncation" in bugs:
        return int(total / count)
    if "floor" in bugs:
        return total // count
    if "half_up" in bugs:
        return (2 * total + count) // (2 * count)
    if "half_even" in bugs:
        return round(total / count)
    return int(math.copysign((abs(total) + count // 2) // count, total))


def pool(x, layer, *bugs, junk=0):
    planes = (x.transpose(0, 3, 1, 2) if layer.nhwc else x).copy()
    (h, w), is_whole = planes.shape[2:], x.dtype.kind != "f"
    rows = (planes.view(np.uint8) if "unsigned" in bugs else planes).reshape(*planes.shape[:2], -1).tolist()
    sizes, every = windows(layer, bugs)
    y = np.zeros(sizes)
    for (n, c, i, j), positions in every:
        plane, cells = rows[0 if "batch_offset" in bugs else n][0 if "channel_offset" in bugs else c], []
        for row, column in positions:
            if 0 <= row < h and (0 <= column < w or ("row_wrap" in bugs and 0 <= row * w + column < h * w)):
                cells.append(plane[row * w + column])
            elif "zero_padding" in bugs:
                cells.append(0)
        if layer.op == "max":
            y[n, c, i, j] = max(cells + [0] * ("max_starts_at_zero" in bugs), default=-128)
            continue
        total = (sum(cells) + 128) % 256 - 128 if "overflow" in bugs else sum(cells)
        count = len(positions) if layer.counts_padding != ("other_divisor" in bugs) else max(len(cells), 1)
        count = 1 if "no_division" in bugs else count
        y[n, c, i, j] = divide(total, count, bugs) if is_whole else total / count
    y = (y.astype(np.int64) if is_whole else y).astype(x.dtype)
    if "unwritten" in bugs:
        y[..., -1] = junk
    return np.ascontiguousarray(y.transpose(0, 2, 3, 1)) if layer.nhwc else y


def winners(plane, positions, bugs):
    inside = [at for at in positions if 0 <= at[0] < plane.shape[0] and 0 <= at[1] < plane.shape[1]]
    best = max(plane[at] for at in inside)
    ties = [at for at in inside if plane[at] == best]
    return inside, ties if "every_tie" in bugs else ties[-1:] if "last_tie" in bugs else ties[:1]


def argmax(x, layer, *bugs):
    planes, (sizes, every) = x.transpose(0, 3, 1, 2) if layer.nhwc else x, windows(layer, bugs)
    indices = np.zeros(sizes, np.int32)
    for at, positions in every:
        (cell,) = winners(planes[at[:2]], positions, bugs)[1]
        indices[at] = positions.index(cell) if "index_numbering" in bugs else cell[0] * planes.shape[3] + cell[1]
    return indices.transpose(0, 2, 3, 1) if layer.nhwc else indices


def backward(x, dy, layer, *bugs):
    planes, dy = (each.transpose(0, 3, 1, 2) if layer.nhwc else each for each in (x, dy))
    dx = np.zeros(planes.shape, x.dtype)
    for at, positions in windows(layer, bugs)[1]:
        inside, chosen = winners(planes[at[0], 0 if "channel_offset" in bugs else at[1]], positions, bugs)
        share = 1 if "upstream_ignored" in bugs else dy[at]
        if layer.op == "avg" and "no_division" not in bugs:
            share /= len(positions) if layer.counts_padding != ("other_divisor" in bugs) else len(inside)
        for cell in chosen if layer.op == "max" else inside:
            dx[at[:2] + cell] = share + (0 if "gradient_overwritten" in bugs else dx[at[:2] + cell])
    return dx.transpose(0, 2, 3, 1) if layer.nhwc else dx
