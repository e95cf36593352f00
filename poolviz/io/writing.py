"""An array as CSV or .npy, in forms that `reading` takes back."""

import io

import numpy as np

from poolviz.plan.layout import Array


def number_texts(values: Array) -> list[str]:
    """Each value's shortest exact spelling."""
    numbers = values.astype(np.uint8) if values.dtype.kind == "b" else values
    return [str(value).removesuffix(".0") for value in numbers.ravel()]


def to_csv(array: Array) -> str:
    """One row for each run of the last axis. A comment gives the shape where rows alone would lose it."""
    rows = array.reshape(-1, array.shape[-1])
    is_plain = array.ndim == 1 or (array.ndim == 2 and 1 not in array.shape)
    comment = "" if is_plain else f"# shape: {' x '.join(map(str, array.shape))}\n"
    return comment + "".join(",".join(number_texts(row)) + "\n" for row in rows)


def to_npy(array: Array) -> bytes:
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()
