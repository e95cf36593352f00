"""A general kernel is a plain function, compiled once for each pair of number types, whatever the sizes and strides."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from poolviz.engines import staging

Kernel = Callable[..., Any]
COMPILE_SECONDS = 1.5  # with Numba's import
SECONDS_A_READ = 1.5e-6  # as plain Python
_helpers: list[Kernel] = []  # that Numba has yet to hear of
_inputs: dict[Kernel, int] = {}
_compiled: dict[Any, Kernel] = {}


def general_kernel(inputs: int) -> Callable[[Kernel], Kernel]:
    """Mark a function that only reads its first `inputs` arrays. The types of its first two must settle all others.

    It must give the same bits as plain Python, where a `float` would not widen a float32: so it uses `np.float64`.
    """

    def decorate(function: Kernel) -> Kernel:
        _inputs[function] = inputs
        return function

    return decorate


def helper(function: Kernel) -> Kernel:
    """Let general kernels call `function`."""
    _helpers.append(function)
    return function


class _Version:
    def __init__(self, key: tuple[Any, ...], examples: Sequence[Any]) -> None:
        self.key, self.examples = key, examples

    def is_compiled(self) -> bool:
        return self.key in _compiled

    def compile(self) -> Kernel:
        if not self.is_compiled():
            from poolviz.engines.general import compiling

            while _helpers:
                compiling.let_kernels_call(_helpers.pop())
            function = self.key[0]
            _compiled[self.key] = compiling.compiled(function, self.examples, _inputs[function])
        return _compiled[self.key]


def _example(value: Any) -> Any:
    """A value of the same type, which holds none of the caller's memory."""
    if isinstance(value, np.ndarray):
        return np.empty((2,) * value.ndim, value.dtype)
    return tuple(map(_example, value)) if isinstance(value, tuple) else value


def _interpreted(kernel: Kernel, *arguments: Any) -> None:
    with np.errstate(all="ignore"):
        kernel(*arguments)


def compiled_for(kernel: Kernel, first: Any, second: Any) -> Kernel | None:
    """The kernel for arrays of these two types, if it is compiled."""
    return _compiled.get((kernel, first, second)) if staging.mode() != "never" else None


def run(
    kernel: Kernel,
    arguments: Sequence[Any],
    reads: int,
    drive: Callable[[Kernel], None] | None = None,
    eager: tuple[Callable[[], None], float] | None = None,
) -> None:
    """Call `kernel` on `arguments`, or have `drive` call it on others of their types.

    Until it is compiled, it runs as plain Python. `eager` is NumPy code to run instead, and roughly its seconds.
    """
    drive, key = drive or (lambda function: function(*arguments)), (kernel, arguments[0].dtype, arguments[1].dtype)
    if not (version := compiled_for(*key)):
        stand_in, seconds = eager or (partial(drive, partial(_interpreted, kernel)), reads * SECONDS_A_READ)
        recipe = partial(_Version, key, _example(tuple(arguments)))
        staged = staging.Staged(recipe, key, stand_in, seconds > COMPILE_SECONDS, is_costly=True)
        if not (version := staged.ready()):
            staged.stand_in()
            return
    drive(version)
