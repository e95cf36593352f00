"""The built-in picture, drawn at any size. Its thin lines show how max and average differ."""

import numpy as np

from poolviz.engines.draws import hashed
from poolviz.plan.layout import Array

WIDTH, HEIGHT, HORIZON = 320, 240, 160


def harbour(shape: tuple[int, ...], seed: int) -> Array:
    """Whole numbers from 0 to 255, by integer arithmetic alone. Channels cycle through red, green and blue."""
    rows, columns = (1, *shape[2:])[-2:]
    y, x = np.ix_(np.arange(rows) * HEIGHT // rows, np.arange(columns) * WIDTH // columns)
    noise = hashed(seed, np.ix_(range(HEIGHT), range(WIDTH)))
    v, u = np.ix_(range(HEIGHT), range(WIDTH))
    image = np.empty((HEIGHT, WIDTH, 3), np.int64)
    image[...] = (
        np.array([14, 22, 70]) * (HORIZON - v[..., None]) + np.array([240, 130, 90]) * v[..., None]
    ) // HORIZON

    def paint(where: Array, *colour: int) -> None:
        image[np.broadcast_to(where, (HEIGHT, WIDTH))] = colour

    paint((noise % 170 == 0) & (v < 90), 255, 255, 240)  # stars
    paint(((u - 252) ** 2 + (v - 46) ** 2 < 400) & ((u - 243) ** 2 + (v - 40) ** 2 > 330), 255, 244, 200)
    roofs = HORIZON - 22 - hashed(seed + 1 & 0xFFFFFFFF, [u // 22]).astype(np.int64) % 55
    town = (u < 176) & (v > roofs) & (u % 22 < 20)
    paint(town, 24, 24, 44)
    paint(
        town & (v > roofs + 3) & (v % 8 < 3) & (u % 22 % 6 > 3) & (hashed(seed, [v // 8, u // 2]) % 3 > 0),
        255,
        214,
        110,
    )
    mirrored = np.clip(u + noise[HORIZON:, :1].astype(np.int64) % 5 - 2, 0, WIDTH - 1)
    image[HORIZON:] = image[2 * HORIZON - 1 - v[HORIZON:], mirrored] * 3 // 5 + [0, 12, 30]
    paint((u > 243) & (u - 243 < (v - 112) * 2 // 5) & (v < 184), 250, 246, 235)  # a sail
    paint((v < 186) & (v > 108) & ((u == 242) | (u == 242 - (v - 108) // 2)), 10, 10, 20)  # a mast and its stay
    paint((v >= 186) & (v < 197) & (abs(u - 240) < 228 - v), 150, 30, 40)
    planes = np.moveaxis(image.astype(np.float32)[y, x], -1, 0)[np.arange(shape[1]) % 3]
    return planes.reshape(shape[1], *[1] * (len(shape) - 4), *shape[2:][-2:])
