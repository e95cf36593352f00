"""The boxes of a region layer, checked and hashable."""

import reprlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from poolviz.errors import PoolingError

COLUMNS = ("batch", "x1", "y1", "x2", "y2")


@dataclass(frozen=True, repr=False)
class Boxes:
    """Rows of (batch, x1, y1, x2, y2) in float32, as every framework holds them."""

    data: bytes

    @property
    def array(self) -> NDArray[np.float32]:
        return np.frombuffer(self.data, np.float32).reshape(-1, len(COLUMNS))

    def __len__(self) -> int:
        return len(self.array)

    def tolist(self) -> list[list[float]]:
        """With the digits that were typed, not those of the nearest float32."""
        return [[int(row[0]), *(float(str(cell)) for cell in row[1:])] for row in self.array]

    def __repr__(self) -> str:
        return repr(self.tolist())

    @classmethod
    def of(cls, rows: Any) -> Self:
        return rows if isinstance(rows, cls) else cls._checked(_as_rows(rows).tobytes())

    @classmethod
    @lru_cache(maxsize=4)  # the checks take longer than a GPU's launch
    def _checked(cls, data: bytes) -> Self:
        array = cls(data).array
        if not np.isfinite(array).all():
            box, column = np.argwhere(~np.isfinite(array))[0]
            raise PoolingError(f"Box {box}'s {COLUMNS[column]} is {array[box, column]}, and must be a finite float32.")
        if (is_bad := (array[:, 0] < 0) | (array[:, 0] % 1 != 0)).any():
            box = is_bad.argmax()
            raise PoolingError(f"Box {box} has batch index {array[box, 0]:g}. That is a whole number, from 0.")
        return cls(data)


def _as_rows(rows: Any) -> NDArray[np.float32]:
    if type(rows) is np.ndarray and rows.dtype == np.float32 and rows.shape[1:] == (len(COLUMNS),):
        return rows
    is_cupy = type(rows).__module__ == "cupy"
    try:
        on_host = rows.detach().cpu() if hasattr(rows, "detach") else rows.get() if is_cupy else rows
        with np.errstate(over="ignore"):
            array = np.asarray(on_host).astype(np.float32, casting="same_kind")
        if array.shape[1:] == (len(COLUMNS) - 1,):
            return np.insert(array, 0, 0, axis=1)
        if array.shape[1:] == (len(COLUMNS),) or array.shape == (0,):
            return array.reshape(-1, len(COLUMNS))
    except (ValueError, TypeError, RuntimeError):
        pass
    form = "rois is rows of (batch, x1, y1, x2, y2), or all without the batch"
    for box, row in enumerate(rows if isinstance(rows, list | tuple | np.ndarray) and np.iterable(rows) else ()):
        if isinstance(row, str) or not hasattr(row, "__len__") or getattr(row, "ndim", 1) == 0:
            raise PoolingError(f"{form}, but box {box} is just {reprlib.repr(row)}. One box is a list of one row.")
        if len(row) != len(COLUMNS):
            raise PoolingError(f"{form}, but box {box} has {len(row)} values.")
        for name, cell in zip(COLUMNS, row, strict=True):
            if not isinstance(cell, int | float | np.integer | np.floating):
                raise PoolingError(f"Box {box}'s {name} is {reprlib.repr(cell)}, which is not a number.")
    raise PoolingError(f"{form}, not {reprlib.repr(rows)}.")
