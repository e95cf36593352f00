"""Textbook pooling by plain loops over one plane. It shares no code with poolviz."""

import itertools
import math

import numpy as np


def pads_for(size, kernel, stride, dilation, padding):
    if padding == "valid":
        return 0, 0
    if padding in ("same", "same_lower"):
        total = 0
        while len(range(0, size + total - (kernel - 1) * dilation, stride)) < math.ceil(size / stride):
            total += 1
        small, large = total // 2, total - total // 2
        return (small, large) if padding == "same" else (large, small)
    return padding


def starts(size, kernel, stride, dilation, begin, end, ceil_mode):
    span = (kernel - 1) * dilation + 1
    allowed_overhang = stride - 1 if ceil_mode else 0
    found = list(range(-begin, size + end + allowed_overhang - span + 1, stride))
    if ceil_mode and found and found[-1] >= size:
        found.pop()
    return found


def windows(shape, kernel, stride, dilation, padding, ceil_mode):
    """The output's shape, and each window's input cells with its count of cells inside the padding."""
    paddings = [padding] * len(shape) if isinstance(padding, str) else padding
    pads = list(map(pads_for, shape, kernel, stride, dilation, paddings))
    axes = [
        starts(n, k, s, d, *pad, ceil_mode and padding not in ("same", "same_lower"))
        for n, k, s, d, pad in zip(shape, kernel, stride, dilation, pads, strict=True)
    ]
    found = []
    for corner in itertools.product(*axes):
        taps = [[at + i * d for i in range(k)] for at, k, d in zip(corner, kernel, dilation, strict=True)]
        cells = list(itertools.product(*taps))
        real = [cell for cell in cells if all(0 <= at < n for at, n in zip(cell, shape, strict=True))]
        padded = sum(all(at < n + pad[1] for at, n, pad in zip(cell, shape, pads, strict=True)) for cell in cells)
        found.append((real, padded))
    return tuple(map(len, axes)), found


def adaptive_windows(shape, output_size):
    axes = [
        [range(i * size // count, math.ceil((i + 1) * size / count)) for i in range(count)]
        for size, count in zip(shape, output_size, strict=True)
    ]
    found = [list(itertools.product(*taps)) for taps in itertools.product(*axes)]
    return tuple(output_size), [(cells, len(cells)) for cells in found]


def one_window(values, padded, op, count_include_pad, p, area):
    """A window's output, and its derivative with respect to each of its cells."""
    if op == "max":
        best = max(values, default=-math.inf)  # the first of equals, which tells −0 from +0
        return best, [float(i == values.index(best)) for i in range(len(values))]
    if op == "lp":  # as in PyTorch: the average of the powers, times the kernel's area
        norm = (math.fsum(value**p for value in values) * area / padded) ** (1 / p)
        return norm, [area / padded * (value / norm) ** (p - 1) if norm else 0.0 for value in values]
    divisor = 1 if op == "sum" else padded if count_include_pad else len(values)
    return math.fsum(values) / divisor if divisor else math.nan, [1 / divisor for _ in values]


def every_window(plane, op, count_include_pad=True, p=2, layout="channels_first", **geometry):
    """The output's shape, and each window's cells, output and derivatives."""
    assert layout == "channels_first"
    shape, found = (adaptive_windows if "output_size" in geometry else windows)(plane.shape, **geometry)
    area = math.prod(geometry.get("kernel", ()))
    return shape, [
        (cells, *one_window([float(plane[cell]) for cell in cells], padded, op, count_include_pad, p, area))
        for cells, padded in found
    ]


def pool(plane, op, **options):
    """The output, and for a max each argmax, with −1 for an empty window."""
    shape, found = every_window(plane, op, **options)
    output = np.reshape([value for _, value, _ in found], shape)
    if op != "max":
        return output, None
    indices = [np.ravel_multi_index(cells[slopes.index(1)], plane.shape) if cells else -1 for cells, _, slopes in found]
    return output, np.reshape(indices, shape)


def gradient(plane, dy, op, **options):
    """The gradient with respect to the plane, given that of the output."""
    dx = np.zeros(plane.shape)
    for (cells, _, slopes), upstream in zip(every_window(plane, op, **options)[1], dy.flat, strict=True):
        for cell, slope in zip(cells, slopes, strict=True):
            dx[cell] += upstream * slope
    return dx
