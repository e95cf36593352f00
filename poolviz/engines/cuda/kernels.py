"""The CUDA source of each variant of a kernel, the job that it is given, and its launch."""

from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.arithmetic import Arithmetic, Rounds, Route
from poolviz.engines.cuda import device
from poolviz.engines.dtypes import DType

BLOCK = 256
MOST_BLOCKS = 1 << 20
LARGEST_NARROW_INDEX = 2**30  # leaves room for the sum of two
OPTIONS = ("--std=c++17",)
FILLINGS = ("NO_FILL", "CONSTANT", "REFLECT", "REPLICATE")
NO_ARGMAX_RULES = ("MINUS_ONE", "FIRST_TAP", "STAND_IN")


def _fields(names: str, kind: Any = np.int64) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


# Every field has eight bytes, so NumPy and C lay these out alike. The C structs are written from them.
_AXIS_FIELDS = "size count step inner_low inner_high start stride taps edges fill own shift has_empty empty"
AXIS_TABLE = np.dtype(_fields(_AXIS_FIELDS))
JOB = np.dtype(
    [
        ("axes", (AXIS_TABLE, 3)),
        *_fields("x_strides dy_strides dx_strides index_strides", (np.int64, 5)),
        *_fields("threads parts rank channels channels_last op route divides absolute seed filling fill"),
        *_fields("start first_starts nan_wins has_unbeaten unbeaten reports_errors rounding input_zero output_zero"),
        *_fields("wants_indices no_argmax stand_in counts_from_window batch_step channel_step cell_step"),
        *_fields("fixed_divisor scale power multiplier largest", np.float64),
    ]
)
_C_TYPES = {"float16": "Half", "float32": "float", "float64": "double", "bool": "unsigned char"}
for _bits, _name in ((8, "char"), (16, "short"), (32, "int"), (64, "long long")):
    _C_TYPES |= {f"int{_bits}": f"signed {_name}", f"uint{_bits}": f"unsigned {_name}"}


class Variant(NamedTuple):
    file: str
    types: tuple[tuple[str, DType], ...]
    constants: tuple[tuple[str, int], ...] = ()

    def source(self) -> str:
        lines = ["#ifdef __CUDACC_RTC__", "struct Half { unsigned short bits; };", "#endif"]
        lines += [f"using {name} = {_C_TYPES[dtype.name]};" for name, dtype in self.types]
        lines += [f"#define {name} {int(value)}" for name, value in self.constants]
        named = [[f"{each.name} = {each.value}" for each in kind] for kind in (Arithmetic, Route, Rounds)]
        lines += [f"enum {{ {', '.join(names)} }};" for names in (*named, FILLINGS, NO_ARGMAX_RULES)]
        parts = ["common.cuh", *([] if self.file == "boxes" else ["window.cuh"]), f"{self.file}.cu"]
        texts = [(files(__package__) / "source" / part).read_text(encoding="utf-8") for part in parts]
        return "\n".join([*lines, _struct("AxisTable", AXIS_TABLE), _struct("Job", JOB), *texts])


def _struct(name: str, dtype: DType) -> str:
    def field(name: str) -> str:
        kind = "AxisTable" if dtype[name].base == AXIS_TABLE else _C_TYPES[dtype[name].base.name]
        return f"{kind} {name}{''.join(f'[{size}]' for size in dtype[name].shape)};"

    return f"struct {name} {{ {' '.join(map(field, dtype.names or ()))} }};"


def as_field(value: Any, dtype: DType) -> int:
    """A constant of any number type, in the low bytes of a field."""
    return int.from_bytes(np.array(value, dtype).tobytes().ljust(8, b"\0"), "little", signed=True)


@cache
def _kernel(module: Any, variant: Variant, name: str) -> Any:
    return module.RawKernel(variant.source(), name, OPTIONS)


def launch(variant: Variant, name: str, job: Any, threads: int, *arrays: Any) -> None:
    """Launch on the current device and stream. `job` goes by value, so the caller may change it at once."""
    if threads:
        job["threads"] = threads
        _kernel(device.cupy(), variant, name)((min(-(-threads // BLOCK), MOST_BLOCKS),), (BLOCK,), (job, *arrays))
