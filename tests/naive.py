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


def pool(plane, op, count_include_pad=True, **geometry):
    """The output, and for a max each winner's index, with −1 for an empty window."""
    shape, found = windows(plane.shape, **geometry)
    output, indices = [], []
    for real, padded in found:
        values = [float(plane[cell]) for cell in real]
        if op == "max":
            output.append(max(values, default=-math.inf))
            indices.append(np.ravel_multi_index(real[values.index(output[-1])], plane.shape) if real else -1)
        else:
            divisor = 1 if op == "sum" else padded if count_include_pad else len(real)
            output.append(math.fsum(values) / divisor if divisor else math.nan)
    return np.reshape(output, shape), np.reshape(indices, shape) if op == "max" else None
