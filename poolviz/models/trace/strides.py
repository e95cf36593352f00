"""How a tensor lies in memory, which decides whether PyTorch's `view` takes it."""

import math
from collections.abc import Sequence
from typing import Any

from poolviz.models.trace.values import Tensor


def _sizes(shape: Sequence[Any]) -> list[int]:
    return [size if isinstance(size, int) else 2 for size in shape]


def _packed(shape: Sequence[Any], order: Sequence[int]) -> tuple[int, ...]:
    """The strides of an array with no gaps, whose axes lie in `order`, outermost first."""
    sizes = _sizes(shape)
    return tuple(math.prod(sizes[inner] for inner in order[order.index(axis) + 1 :]) for axis in range(len(sizes)))


def strides_of(x: Tensor) -> tuple[int, ...]:
    return x.strides or _packed(x.shape, range(x.rank))


def inherited_strides(kind: str, x: Tensor, shape: Sequence[Any]) -> tuple[int, ...] | None:
    """Work on each cell keeps any order of axes. Convolutions and pools keep only channels last."""
    if not (strides := x.strides) or len(shape) != x.rank or kind in ("reshape", "reduce", "linear") or 0 in strides:
        return None
    order = sorted(range(x.rank), key=lambda axis: -strides[axis])
    is_channels_last = x.rank > 3 and order == [0, *range(2, x.rank), 1]
    return _packed(shape, order) if is_channels_last or kind in ("elementwise", "merge") else None


def can_view(x: Tensor, shape: Sequence[Any]) -> bool:
    """Whether `shape` keeps every boundary between axes that do not follow on in memory."""
    if not x.strides:
        return True
    wanted = _sizes(shape)
    boundaries = {math.prod(wanted[:at]) for at in range(len(wanted))}
    axes = [(size, stride) for size, stride in zip(_sizes(x.shape), x.strides, strict=True) if size != 1]
    return all(
        axes[at - 1][1] == size * stride or math.prod(size for size, _ in axes[:at]) in boundaries
        for at, (size, stride) in enumerate(axes)
        if at
    )
