"""An assertion for the tests of someone's own pooling code."""

from collections.abc import Callable, Sequence
from typing import Any

from poolviz.api import OpOrLayer, vectors


def assert_pools_like(
    function: Callable[..., Any],
    shape: Sequence[int],
    op: OpOrLayer,
    *,
    dtype: Any = "float32",
    atol: float | None = None,
    rtol: float | None = None,
    return_indices: bool = False,
    backward: bool = False,
    **layer: Any,
) -> None:
    """Run the layer's test vectors through `function`, and raise AssertionError, with the diagnosis, if any fails.

    `function` takes a NumPy array, and returns the output as an array or a tensor. With `return_indices` it returns
    `(output, indices)`. With `backward` it takes the output's gradient too, and returns the input's.
    """
    from poolviz.analysis.vectors.running import failure_report

    __tracebackhide__ = True  # pytest then points at the caller's line
    chosen = vectors(shape, op, dtype=dtype, return_indices=return_indices, backward=backward, **layer)
    if report := failure_report(function, chosen, atol, rtol):
        raise AssertionError(report)
