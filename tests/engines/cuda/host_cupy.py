"""A stand-in for the little of CuPy that the engine uses. Its kernels are the engine's CUDA, compiled for the host."""

import ctypes
import functools
import hashlib
import re
import subprocess
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from poolviz.engines.cuda import kernels

_FOLDER = tempfile.TemporaryDirectory()
_CONSTANT = re.compile(r"constexpr int (\w+) = (-?\d+);\n")
launched, waits = [], []


class Device:
    def __init__(self, number=0):
        self.id = number

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return False


class CompileException(Exception):
    pass


class CUDADriverError(RuntimeError):
    pass


cuda = SimpleNamespace(
    Device=Device,
    runtime=SimpleNamespace(getDeviceCount=lambda: 1, getDevice=lambda: 0),
    nvrtc=SimpleNamespace(getVersion=lambda: (13, 0)),
    compiler=SimpleNamespace(CompileException=CompileException),
    driver=SimpleNamespace(CUDADriverError=CUDADriverError),
    get_current_stream=lambda gpu=0: SimpleNamespace(ptr=0, synchronize=lambda: waits.append(None)),
)


class ndarray:
    """Not a NumPy array, so that the engine cannot use it as one unnoticed."""

    __module__ = "cupy"

    def __init__(self, host):
        self.host, self.device, self.data = host, Device(), SimpleNamespace(ptr=host.ctypes.data, device_id=0)
        self.shape, self.dtype, self.strides, self.size = host.shape, host.dtype, host.strides, host.size

    def __getitem__(self, index):
        return ndarray(self.host[index])

    def transpose(self, order):
        return ndarray(self.host.transpose(order))

    def reshape(self, shape):
        return ndarray(self.host.reshape(shape))

    def astype(self, dtype, copy):
        return ndarray(self.host.astype(dtype, copy=copy))

    def __dlpack_device__(self):
        return 2, 0

    def get(self):
        waits.append(self)
        return self.host.copy()


def empty(shape, dtype):
    """Aligned as CUDA's allocations are, and full of rubbish."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.full(size + 256, 0xA5, np.uint8)
    return ndarray(raw[-raw.ctypes.data % 256 :][:size].view(dtype).reshape(shape))


def asarray(host):
    (array := empty(host.shape, host.dtype)).host[...] = host
    return array


def zeros(shape, dtype):
    return asarray(np.zeros(shape, dtype))


def from_dlpack(other):
    return other.__dlpack__()


@functools.cache
def _library(source, name):
    path = Path(_FOLDER.name, hashlib.sha1(source.encode()).hexdigest())
    command = [
        "g++",
        "-std=c++17",
        "-shared",
        "-fPIC",
        "-fno-gnu-unique",
        "-Wl,-Bsymbolic",
        "-w",
        "-o",
        path,
        "-xc++",
        "-",
    ]
    text = source.replace(kernels.source_file("device.cuh"), Path(__file__).with_name("host.h").read_text("utf-8"))
    subprocess.run(command, input=f"{text}\nENTRY({name})".encode(), check=True)
    library = ctypes.PyDLL(str(path))  # which holds the GIL, since a kernel's state is global
    library.launch.restype = ctypes.c_longlong
    return library


def _as_argument(value):
    if value is None:
        return np.zeros(4, np.int64)
    if isinstance(value, ndarray):
        return np.array([value.data.ptr, *np.lib.array_utils.byte_bounds(value.host), value.dtype.itemsize], np.int64)
    assert value.size == 1, "CuPy passes a NumPy array by value, and only if it has one element"
    return value


def RawKernel(source, name, options):
    """Constants become variables here, so that one compile serves every window."""
    constants = dict(_CONSTANT.findall(source))
    variables = "".join(f"int {each};\n" for each in sorted(constants))

    def launch(grid, block, arguments):
        library = _library(variables + _CONSTANT.sub("", source), name)
        launched.append(name)
        for each, value in constants.items():
            ctypes.c_int.in_dll(library, each).value = int(value)
        values = list(map(_as_argument, arguments))
        addresses, sizes = np.array([(value.ctypes.data, value.nbytes) for value in values], np.uint64).T.copy()
        has_barriers = int(constants.get("TEAM", 1)) > 1
        faults = library.launch(addresses.ctypes, sizes.ctypes, ctypes.c_size_t(len(values)), *grid, has_barriers)
        assert faults == 0, f"{name}: {faults} accesses out of range" if faults > 0 else f"{name}: wrong arguments"

    return SimpleNamespace(kernel=launch)
