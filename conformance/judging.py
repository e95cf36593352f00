"""Holds an answer against the real framework's."""

import numpy as np


def fault(x, expected, real):
    """What is wrong with poolviz's answer, if anything."""
    arrays = [np.array(array) for array in real.get("arrays", [])]
    has_answer = bool(arrays) and arrays[0].size > 0
    if isinstance(expected, Exception):
        return has_answer and f"refused what the framework answers: {expected}"
    if not has_answer:
        return f"answered what the framework does not: {real}"
    scale = np.abs(x[np.isfinite(x)].astype(float)).max(initial=1)
    for name, ours, theirs in zip(
        ("values", "indices"), expected if isinstance(expected, tuple) else [expected], arrays, strict=False
    ):
        if ours.shape != theirs.shape:
            return f"shape {ours.shape}, really {theirs.shape}"
        tolerance = (1e-5, 2e-6 * scale) if name == "values" and x.dtype.kind == "f" else (0, 0)
        if not (close := np.isclose(ours, theirs, *tolerance, equal_nan=True)).all():
            at = tuple(np.argwhere(~close)[0].tolist())
            return f"{name} at {at}: {ours[at]}, really {theirs[at]}"
    return None
