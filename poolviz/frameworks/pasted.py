"""What a paste is read into."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.checks import is_sequence, quoted
from poolviz.plan.options import Options, read_options


class CallStyle(NamedTuple):
    """How to tell that code is a framework's.

    Where imports are left out, `pattern` is tried on each call, written as in `nn.max_pool ksize= 'SAME'`.
    """

    title: str
    packages: tuple[str, ...]
    pattern: str


class Pasted(NamedTuple):
    options: Options
    rank: int | None  # None where the layer takes any
    return_indices: bool = False


class TextForm(NamedTuple):
    """A way to write one layer that is not Python, such as a block of a model's file."""

    is_in: Callable[[str], bool]
    read: Callable[[str], Pasted]


def fields_of(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """A layer's fields by name. One that is given twice is refused."""
    fields: dict[str, str] = {}
    for name, value in pairs:
        if name in fields:
            raise PoolingError(f"The field {quoted(name)} is given twice. Paste one layer.")
        fields[name] = value
    return fields


def whole_field(name: str, value: str) -> int:
    """The value of a field that holds a whole number."""
    if not re.fullmatch(r"-?[0-9]{1,10}", value):
        raise PoolingError(f"The field {quoted(name)} is {quoted(value)}, which is not a whole number.")
    return int(value)


def pasted_layer(rank: int | None, return_indices: bool = False, /, **keywords: Any) -> Pasted:
    """A list of one stands for every axis, as it does in the frameworks."""
    for name in ("kernel", "stride", "dilation", "padding", "output_size"):
        if is_sequence(value := keywords.get(name)):
            if len(value) == 1 and not is_sequence(value[0]):
                keywords[name] = value[0]
            elif len(value) != (rank := rank or len(value)):
                raise PoolingError(f"{name} has {len(value)} entries, but the layer is {rank}-D.")
    return Pasted(read_options(keywords), rank, return_indices)


def for_rank(options: Options, rank: int) -> Options:
    """The layer with channels first and a size for each axis, which settles how a 3-D shape is read."""
    name = "output_size" if options.is_adaptive else "kernel"
    size = getattr(options, name) or framework_named(options.framework).defaults.kernel.get(options.op)
    sizes = {name: (size,) * rank} if size and not isinstance(size, tuple) else {}
    return replace(options, layout=None, **sizes)  # type: ignore[arg-type]
