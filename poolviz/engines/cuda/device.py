"""CuPy, if there is a GPU for it, and arrays on their way there and back."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from poolviz.engines.dtypes import as_numbers
from poolviz.errors import PoolingError

DeviceArray = Any
_CUDA_KINDS = (2, 13)  # in DLPack: device memory, and managed memory
_INSTALL = "In poolviz's folder, run pip install '.[cuda13]', or '.[cuda12]' for an older driver."


def cupy() -> Any:
    """Import CuPy, or raise PoolingError, with what to do, if there is no GPU to run on."""
    try:
        module = importlib.import_module("cupy")
    except ImportError:
        raise PoolingError(f"The GPU engine needs CuPy, which is not installed. {_INSTALL}") from None
    try:
        count, why = module.cuda.runtime.getDeviceCount(), ""
    except RuntimeError as error:
        count, why = 0, f" ({str(error).partition(':')[0]})"
    if not count:
        raise PoolingError(f"CuPy finds no GPU{why}. The GPU engine needs an NVIDIA GPU: install its driver.")
    return module


def why_unavailable() -> str:
    """Why the GPU engine cannot run here, or "" if it can."""
    try:
        cupy()
    except PoolingError as error:
        return str(error)
    return ""


def is_on_gpu(x: Any) -> bool:
    return not isinstance(x, np.ndarray) and hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] in _CUDA_KINDS


def adopt(x: Any, name: str = "The input") -> Any:
    """`x` as a CuPy array, with no copy, if it is on a GPU, and otherwise as a NumPy array."""
    if not is_on_gpu(x):
        return as_numbers(x, name)
    try:
        array = x if isinstance(x, cupy().ndarray) else cupy().from_dlpack(x.detach() if hasattr(x, "detach") else x)
    except (TypeError, BufferError, NotImplementedError) as error:
        raise PoolingError(f"{name} cannot be shared with CuPy: {error}") from None
    as_numbers(np.empty(0, array.dtype), name)
    return array


def to_device(x: Any) -> DeviceArray:
    """`x` on the current GPU, copied there if it is on the host."""
    if isinstance(x, np.ndarray):
        return cupy().asarray(np.ascontiguousarray(x, x.dtype.newbyteorder("=")))
    if x.device.id != cupy().cuda.Device().id:
        raise PoolingError(f"The arrays are on different GPUs: {cupy().cuda.Device().id} and {x.device.id}.")
    return x


def to_host(x: Any) -> Any:
    """`x` as a NumPy array, copied back if it is on a GPU."""
    return x if x is None or isinstance(x, np.ndarray) else x.get()


def finished(x: DeviceArray) -> DeviceArray:
    """Wait until the GPU has computed `x`."""
    cupy().cuda.get_current_stream().synchronize()
    return x


@contextmanager
def working_beside(x: Any) -> Iterator[None]:
    """Work on the array's own GPU, or on the current one for an array on the host."""
    cuda = cupy().cuda
    try:
        with cuda.Device() if isinstance(x, np.ndarray) else x.device:
            yield
    except MemoryError as error:  # CuPy's OutOfMemoryError is one
        raise PoolingError(f"The GPU is out of memory. Try a smaller batch, or engine='cpu'. {error}") from None
