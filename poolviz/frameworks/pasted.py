"""What a paste is read into."""

from dataclasses import replace
from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.checks import is_sequence
from poolviz.plan.options import Options, read_options


class Spelling(NamedTuple):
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
