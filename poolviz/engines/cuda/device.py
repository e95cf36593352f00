"""CuPy, if there is a GPU for it, and arrays on their way there and back."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from poolviz.engines.dtypes import as_numbers
from poolviz.errors import PoolingError

DeviceArray = Any
_CUDA_KINDS = (2, 13)  # in DLPack: device memory, and managed memory
WIDEST_LOAD = 16  # bytes
_MOST_MADE = 128
_made: dict[tuple[Any, ...], tuple[Callable[..., Any], object]] = {}
_INSTALL = "In poolviz's folder, run pip install '.[cuda13]', or '.[cuda12]' for an older driver."


def cupy() -> Any:
    """Import CuPy, or raise PoolingError, with what to do, if there is no GPU to run on."""
    try:
        module = importlib.import_module("cupy")
    except ImportError as error:
        state = "is not installed" if error.name == "cupy" else f"fails to load: {error.__cause__ or error}"
        raise PoolingError(f"The GPU engine needs CuPy, which {state}. {_INSTALL}") from None
    runtime = module.cuda.runtime
    try:
        count, why = runtime.getDeviceCount(), ""
    except RuntimeError as error:
        count, why = 0, f" ({str(error).partition(':')[0]})"
        if 0 < (driver := runtime.driverGetVersion() // 1000) < (needed := runtime.runtimeGetVersion() // 1000):
            advice = f", or replace CuPy with pip install '.[cuda{driver}]'" if driver >= 12 else ""
            raise PoolingError(
                f"NVIDIA's driver supports CUDA {driver}, and this CuPy needs CUDA {needed}. Update the driver{advice}."
            ) from None
    if not count:
        raise PoolingError(f"CuPy finds no GPU{why}. The GPU engine needs an NVIDIA GPU, and its driver.")
    return module


def why_unavailable() -> str:
    """Why the GPU engine cannot run here, or "" if it can."""
    try:
        cupy()
    except PoolingError as error:
        return str(error)
    return ""


@contextmanager
def compiling() -> Iterator[None]:
    """Name the cause if a kernel does not compile or load."""
    cuda = cupy().cuda
    try:
        cuda.nvrtc.getVersion()
    except RuntimeError as error:
        raise PoolingError(f"CuPy finds no NVRTC, which compiles the GPU's kernels. {_INSTALL} {error}") from None
    try:
        yield
    except cuda.compiler.CompileException as error:
        raise PoolingError(f"NVRTC cannot compile a kernel for this GPU. engine='cpu' needs none. {error}") from None
    except cuda.driver.CUDADriverError as error:
        raise PoolingError(f"NVIDIA's driver cannot load a kernel, and may be older than NVRTC. {error}") from None


def adopt(x: Any, name: str = "The input") -> Any:
    """`x` as a CuPy array, with no copy, if it is on a GPU, and otherwise as a NumPy array."""
    if type(x).__module__ == "cupy":
        array = x
    elif (
        isinstance(x, np.ndarray) or not hasattr(x, "__dlpack_device__") or x.__dlpack_device__()[0] not in _CUDA_KINDS
    ):
        return as_numbers(x, name)
    else:
        try:
            array = cupy().from_dlpack(x.detach() if hasattr(x, "detach") else x)
        except (TypeError, BufferError, NotImplementedError) as error:
            raise PoolingError(f"{name} cannot be shared with CuPy: {error}") from None
    if array.dtype.kind not in "biuf" and array.dtype.name != "bfloat16":
        as_numbers(np.empty(0, array.dtype), name)
    return array


def hand_back(*pairs: Any) -> None:
    """Keep a library from changing or reusing memory that the GPU has yet to read.

    Each of a caller's arrays is followed by what `adopt` made of it.
    """
    for original, array in zip(pairs[::2], pairs[1::2], strict=True):
        if array is original or isinstance(array, np.ndarray):
            continue
        stream = sys.modules["cupy"].cuda.get_current_stream(gpu := array.data.device_id)
        if not hasattr(original, "record_stream"):  # only PyTorch says which stream it works on
            stream.synchronize()
        elif (theirs := (cuda := sys.modules["torch"].cuda).current_stream(gpu)).cuda_stream != stream.ptr:
            theirs.wait_stream(cuda.ExternalStream(stream.ptr, gpu) if stream.ptr else cuda.default_stream(gpu))


def to_device(x: Any) -> DeviceArray:
    """`x` on a GPU, copied to the current one if it is on the host."""
    if not isinstance(x, np.ndarray):
        return x
    try:
        return cupy().asarray(np.ascontiguousarray(x, x.dtype.newbyteorder("=")))
    except MemoryError as error:
        raise _out_of_memory(error) from None


def to_host(x: Any) -> Any:
    """`x` as a NumPy array, copied back if it is on a GPU."""
    return x if x is None or isinstance(x, np.ndarray) else x.get()


def finished(x: DeviceArray) -> DeviceArray:
    """Wait until the GPU has computed `x`."""
    cupy().cuda.get_current_stream().synchronize()
    return x


def run[T](make: Callable[..., Callable[..., T]], settings: tuple[Any, ...], *arrays: Any) -> T:
    """Call, on the arrays' GPU, what `make(*settings, *arrays)` made for the first arrays of the same form.

    Settings are known by identity, since hashing a plan takes longer than a launch. Each stream has its own entry,
    since only that stream orders the upload of the tables before the kernels.
    """
    if isinstance(arrays[0], np.ndarray):
        return _run_beside(make, settings, arrays)
    cuda = sys.modules["cupy"].cuda
    gpu = cuda.runtime.getDevice()
    form = make, gpu, cuda.get_current_stream(gpu).ptr, *map(id, settings)
    for array in arrays:
        if isinstance(array, np.ndarray) or (data := array.data).device_id != gpu:
            return _run_beside(make, settings, arrays)
        form += array.shape, array.strides, array.dtype, data.ptr % WIDEST_LOAD
    try:
        return (_made.get(form) or _make(form, make, settings, arrays))[0](*arrays)  # type: ignore[no-any-return]
    except MemoryError as error:  # CuPy's OutOfMemoryError is one
        raise _out_of_memory(error) from None


def shortcut[T](make: Callable[..., Callable[..., T]], *settings: Any) -> Callable[[DeviceArray], T]:
    """`run`, for single CuPy arrays of one shape and type. A small layer's time is all Python's."""
    cuda = sys.modules["cupy"].cuda
    current_gpu, current_stream, name = cuda.runtime.getDevice, cuda.get_current_stream, id(settings)

    def call(x: DeviceArray) -> T:
        if (data := x.data).device_id != (gpu := current_gpu()):
            return run(make, settings, x)
        form = name, gpu, current_stream(gpu).ptr, x.strides, data.ptr % WIDEST_LOAD
        try:
            return (_made.get(form) or _make(form, make, settings, (x,)))[0](x)  # type: ignore[no-any-return]
        except MemoryError as error:
            raise _out_of_memory(error) from None

    return call


def _make(form: tuple[Any, ...], make: Callable[..., Any], settings: tuple[Any, ...], arrays: tuple[Any, ...]) -> Any:
    if len(_made) >= _MOST_MADE:
        _made.clear()
    entry = _made[form] = make(*settings, *arrays), settings  # held, so that no other object gets their ids
    return entry


def _run_beside[T](make: Callable[..., Callable[..., T]], settings: tuple[Any, ...], arrays: tuple[Any, ...]) -> T:
    gpus = {array.data.device_id for array in arrays if not isinstance(array, np.ndarray)}
    if len(gpus) > 1:
        raise PoolingError(f"The arrays are on different GPUs: {' and '.join(map(str, sorted(gpus)))}.")
    with cupy().cuda.Device(*gpus):
        return run(make, settings, *map(to_device, arrays))


def _out_of_memory(error: MemoryError) -> PoolingError:
    return PoolingError(f"The GPU is out of memory. Try a smaller batch, or engine='cpu'. {error}")
