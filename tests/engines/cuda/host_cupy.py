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

_FOLDER = tempfile.TemporaryDirectory()
sources, launched, waits = set(), [], []


class Device:
    id = 0

    def __enter__(self):
        return self

    def __exit__(self, *error):
        return False


cuda = SimpleNamespace(
    Device=Device,
    runtime=SimpleNamespace(getDeviceCount=lambda: 1),
    get_current_stream=lambda: SimpleNamespace(ptr=0, synchronize=lambda: waits.append(None)),
)


class ndarray:
    """Not a NumPy array, so that the engine cannot use it as one unnoticed."""

    def __init__(self, host):
        self.host, self.device, self.data = host, Device(), SimpleNamespace(ptr=host.ctypes.data)
        self.shape, self.dtype, self.strides, self.size, self.flags = (
            host.shape,
            host.dtype,
            host.strides,
            host.size,
            host.flags,
        )

    def __getitem__(self, index):
        return ndarray(self.host[index])

    def clip(self, low, high, out):
        self.host.clip(low, high, out=out.host)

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
def _library(source):
    path = Path(_FOLDER.name, hashlib.sha1(source.encode()).hexdigest())
    entries = re.findall(
        r"KERNEL (\w+)\(", source if "IS_BACKWARD 0" not in source else source.partition("#if IS_BACK")[0]
    )
    text = (
        Path(__file__).with_name("host.h").read_text("utf-8") + source + "".join(f"\nENTRY({name})" for name in entries)
    )
    command = [
        "g++",
        "-std=c++17",
        "-shared",
        "-fPIC",
        "-fvisibility-inlines-hidden",
        "-Wl,-Bsymbolic",
        "-w",
        "-o",
        path,
        "-xc++",
        "-",
    ]
    subprocess.run(command, input=text.encode(), check=True)
    return ctypes.CDLL(str(path))


def RawKernel(source, name, options):
    def launch(grid, block, arguments):
        sources.add(source)
        launched.append(name)
        values = []
        for argument in arguments:
            if isinstance(argument, ndarray):
                bounds = np.lib.array_utils.byte_bounds(argument.host)
                values.append(np.array([argument.data.ptr, *bounds, argument.dtype.itemsize], np.int64))
            else:
                assert argument.size == 1, "CuPy passes a NumPy array by value, and only if it has one element"
                values.append(argument)
        addresses, sizes = (
            np.array(each, np.uint64) for each in zip(*((v.ctypes.data, v.nbytes) for v in values), strict=True)
        )
        entry = getattr(_library(source), f"run_{name}")
        entry.restype = ctypes.c_longlong
        faults = entry(addresses.ctypes, sizes.ctypes, ctypes.c_size_t(len(values)), *grid, *block)
        assert faults == 0, f"{name}: {faults} accesses out of range" if faults > 0 else f"{name}: wrong arguments"

    return launch
