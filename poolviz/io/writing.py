"""Write an array as CSV or .npy, in forms that `reading` takes back."""

import io

import numpy as np

from poolviz.plan.layout import Array


def number_texts(values: Array) -> list[str]:
    """Write each value with the fewest digits that give it back exactly."""
    numbers = values.astype(np.uint8) if values.dtype.kind == "b" else values
    return [str(value).removesuffix(".0") for value in numbers.ravel()]


def to_csv(array: Array) -> str:
    """Write a row for each run of the last axis. A comment gives the shape where rows alone would leave it unclear."""
    rows = array.reshape(-1, array.shape[-1])
    is_plain = array.ndim == 1 or (array.ndim == 2 and 1 not in array.shape and not _may_be_misread(rows))
    comment = "" if is_plain else f"# shape: {' x '.join(map(str, array.shape))}\n"
    return comment + "".join(",".join(number_texts(row)) + "\n" for row in rows)


def _may_be_misread(rows: Array) -> bool:
    """A first row that counts up may be taken for a header, and 0,5 for one number."""
    top = rows[:1].astype(np.float64)
    with np.errstate(invalid="ignore"):
        is_numbered = (np.diff(top) == 1).all() and ((top[:, :1] == 0).all() or (rows[1:] % 1 != 0).all())
    return len(rows) > 1 and bool(is_numbered or (rows.shape[1] == 2 and (rows[:, 0] == 0).any()))


def to_npy(array: Array) -> bytes:
    """Write an array as the content of a .npy file."""
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()
