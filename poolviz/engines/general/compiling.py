"""How Numba compiles a general kernel: free of the GIL, and through the disk cache. Only this module imports Numba."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any

import numba
import numpy as np
from numba.core import caching, compiler, serialize
from numba.extending import register_jitable

from poolviz.engines import cache

Kernel = Callable[..., Any]


class _DiskCache(caching.NullCache):  # type: ignore[misc]
    def __init__(self, function: Kernel) -> None:
        self.name = f"{function.__module__}.{function.__qualname__}"

    def _file_name(self, signature: Any, codegen: Any) -> str:
        return cache.file_name(self.name, signature, codegen.magic_tuple(), numba.__version__, np.__version__)

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        data = cache.read(self._file_name(signature, context.codegen()))
        return compiler.CompileResult._rebuild(context, *pickle.loads(data)) if data else None

    def save_overload(self, signature: Any, result: Any) -> None:
        cache.write(self._file_name(signature, result.codegen), serialize.dumps(result._reduce()))


def compiled(function: Kernel, examples: Sequence[Any], inputs: int) -> Kernel:
    """Compile or load `function` for arguments like these, with any strides. It only reads its first `inputs`."""

    def type_of(place: int, value: Any) -> Any:
        kind = numba.typeof(value)
        return kind.copy(layout="A", readonly=place < inputs) if isinstance(value, np.ndarray) else kind

    dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
    dispatcher._cache = _DiskCache(function)
    dispatcher.compile(tuple(type_of(*each) for each in enumerate(examples)))
    dispatcher.disable_compile()
    return dispatcher  # type: ignore[no-any-return]


def let_kernels_call(function: Kernel) -> None:
    register_jitable(error_model="numpy")(function)
