"""What a paste is read into."""

from typing import Any, NamedTuple

from poolviz.errors import PoolingError
from poolviz.plan.options import Options, is_sequence, read_options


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
