"""Send values to their indices."""

import numpy as np

from poolviz.engines.eager.folding import TILE_CELLS
from poolviz.plan.layout import Array

SECONDS_A_VALUE = 5e-9


def scatter(values: Array, argmax: Array, target: Array, adds: bool) -> bool:
    """Fill `target` with zeros, and each value at its index in its plane unless that is −1.

    Arrays are C-contiguous (planes, cells, interleaved channels). Values that share an index add up, or else the last
    stays. Returns whether an index is outside its plane.
    """
    _, cells, channels = target.shape
    step = max(TILE_CELLS // max(cells * channels, 1), 1)
    target.fill(0)
    for low in range(0, len(values) if values.size else 0, step):
        indices, part = argmax[low : low + step], values[low : low + step]
        if (least := indices.min()) < -1 or indices.max() >= cells:
            return True
        places = indices + np.arange(low, low + len(part))[:, None, None] * cells
        places = places * channels + np.arange(channels) if channels > 1 else places
        places, part = (places[indices >= 0], part[indices >= 0]) if least < 0 else (places.ravel(), part.ravel())
        if adds:
            with np.errstate(all="ignore"):
                np.add.at(target.reshape(-1), places, part)
        else:
            target.put(places, part)
    return False
