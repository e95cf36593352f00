"""The CUDA source of each variant of a kernel, the job that it is given, and its compile."""

from functools import cache, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np

from poolviz.engines.arithmetic import Arithmetic, Rounds, Route
from poolviz.engines.cuda import device
from poolviz.engines.dtypes import DType

BLOCK = 256
OPTIONS = ("--std=c++17",)
FILLINGS = ("NO_FILL", "CONSTANT", "REFLECT", "REPLICATE")
NO_ARGMAX_RULES = ("MINUS_ONE", "FIRST_TAP", "STAND_IN")
_HEADERS = ("device.cuh", "numbers.cuh", "places.cuh", "partials.cuh", "bins.cuh")


def _fields(names: str, kind: Any = np.int64) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


# Every field has eight bytes, so NumPy and C lay these out alike. The C structs are written from them.
DIVIDER = np.dtype(_fields("value multiplier shift"))
AXIS_TABLE = np.dtype(
    [
        *_fields("size count step inner_low inner_high start stride taps edges fill own shift has_empty empty"),
        *_fields("slope low_offset high_offset"),
        ("spacing", DIVIDER),
    ]
)
JOB = np.dtype(
    [
        ("axes", (AXIS_TABLE, 3)),
        ("extents", (DIVIDER, 4)),
        *_fields("x_strides y_strides dx_strides index_strides line_strides", (np.int64, 5)),
        *_fields("threads channels route absolute seed filling fill has_owners reports_errors"),
        *_fields("start least highest shrink fixed_divisor first_starts keeps_leading_nan has_unbeaten unbeaten"),
        *_fields("saturates rounding input_zero output_zero"),
        *_fields("no_argmax stand_in counts_from_window batch_step channel_step cell_step"),
        *_fields("scale power multiplier largest", np.float64),
    ]
)
_STRUCTS = {DIVIDER: "Divider", AXIS_TABLE: "AxisTable", JOB: "Job"}
_C_TYPES = {"float16": "Float16", "bfloat16": "BFloat16", "float32": "float", "float64": "double"}
for _bits, _name in ((8, "char"), (16, "short"), (32, "int"), (64, "long long")):
    _C_TYPES |= {f"int{_bits}": f"signed {_name}", f"uint{_bits}": f"unsigned {_name}"}
_C_TYPES["bool"] = _C_TYPES["uint8"]


class Variant(NamedTuple):
    """A kernel, which has a file of its name, with what is compiled into it. Sizes never are."""

    name: str
    types: tuple[tuple[str, DType], ...]
    constants: tuple[tuple[str, int], ...]

    def source(self) -> str:
        lines = [f"struct {name} {{ unsigned short bits; }};" for name in ("Float16", "BFloat16")]
        lines += [f"using {name} = {_C_TYPES[dtype.name]};" for name, dtype in self.types]
        lines += [f"constexpr int {name} = {int(value)};" for name, value in self.constants]
        return "\n".join([*lines, f"enum {{ BLOCK = {BLOCK} }};", _headers(), source_file(f"{self.name}.cu")])


@cache
def _headers() -> str:
    named = [[f"{each.name} = {each.value}" for each in kind] for kind in (Arithmetic, Route, Rounds)]
    enums = [f"enum {{ {', '.join(names)} }};" for names in (*named, FILLINGS, NO_ARGMAX_RULES)]
    return "\n".join([*enums, *map(_struct, _STRUCTS), *map(source_file, _HEADERS)])


@cache
def source_file(name: str) -> str:
    """The text of one file of the kernels."""
    return (files(__package__) / "source" / name).read_text(encoding="utf-8")


def _struct(dtype: DType) -> str:
    def field(name: str) -> str:
        kind = _STRUCTS.get(dtype[name].base) or _C_TYPES[dtype[name].base.name]
        return f"{kind} {name}{''.join(f'[{size}]' for size in dtype[name].shape)};"

    return f"struct {_STRUCTS[dtype]} {{ {' '.join(map(field, dtype.names or ()))} }};"


def as_field(value: Any, dtype: DType) -> int:
    """A constant of any number type, in the low bytes of a field."""
    return int.from_bytes(np.array(value, dtype).tobytes().ljust(8, b"\0"), "little", signed=True)


def as_divider(value: int) -> tuple[int, int, int]:
    """With the multiplier and the shift that divide any number under 2³¹ by `value`."""
    value = max(value, 1)
    shift = 31 + (value - 1).bit_length()
    return value, -(-(1 << shift) // value), shift


@lru_cache(maxsize=256)
def compiled(variant: Variant, gpu: int) -> Any:
    """The kernel, loaded on the current GPU, whose number is `gpu`. CuPy keeps what it compiles on disk."""
    with device.compiling():
        return device.cupy().RawKernel(variant.source(), variant.name, OPTIONS).kernel
