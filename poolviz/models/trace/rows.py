"""A network typed as rows, such as `conv 3 channels=16` and `max 2`."""

import re
from typing import Any, Literal, NamedTuple

from poolviz.errors import PoolingError
from poolviz.frameworks.pasted import Pasted, for_rank, pasted_layer
from poolviz.models.trace import shapes, windows
from poolviz.models.trace.run import RunningStep, TraceRun
from poolviz.models.trace.unknowns import Failure
from poolviz.models.trace.values import Tensor
from poolviz.plan.checks import one_of, whole
from poolviz.plan.option_text import read_sizes
from poolviz.plan.options import OPTION_READERS, Options

MOST_ROWS = 500
_WORDS = {"conv": "Conv", "max": "Max pool", "avg": "Average pool", "flatten": "Flatten", "linear": "Linear"}
_SHORT = {"k": "kernel", "s": "stride", "p": "padding", "d": "dilation", "c": "channels", "ceil": "ceil_mode"}
_SETTINGS = ["kernel", "stride", "padding", "dilation", "ceil_mode", "output_size", "framework", "channels"]


class TypedRow(NamedTuple):
    """A convolution or a padding layer has the windows of a sum."""

    title: str
    kind: Literal["conv", "pool", "pad", "flatten", "linear"]
    options: Options | None = None
    rank: int | None = None
    takes: int | None = None  # channels or features
    gives: int | None = None


def is_rows(text: str) -> bool:
    """Whether the text is typed rows, which have no brackets and start with a word."""
    code = re.sub("#.*", "", text)
    return "(" not in code and bool(re.match(r"(?!import|from|class|while|for|if)[A-Za-z]+\b(?! *[=.])", code.strip()))


def follow_rows(run: TraceRun, text: str) -> Tensor:
    """The output of the rows. A linear row flattens what it is given."""
    lines = enumerate(re.sub("#.*", "", text).splitlines(), 1)
    typed = [(number, line) for number, line in lines if line.strip()]
    if len(typed) > MOST_ROWS:
        raise PoolingError(f"The stack is past the limit of {MOST_ROWS} layers.")
    rows = {number: _typed_row(number, line) for number, line in typed}
    x = run.new_input()
    for run.line, row in rows.items():
        run.step, rank = RunningStep(row.title), row.rank or x.rank - 2
        if row.options is None:
            x = run.record("linear", [x], (x.shape[0], row.gives)) if row.gives else shapes.flatten(run, x, 1)
        elif not 1 <= rank <= 3:
            raise Failure(f"{row.title} takes a batch, channels and one to three more axes, but is given {x}.")
        elif row.kind == "pool":
            x = windows.pool(run, x, Pasted(row.options, rank), needs_batch=True)
        else:
            seen = windows.as_map(run, x, rank, needs_batch=True)
            x = windows.convolve(run, seen, row.gives or seen.channels, **for_rank(row.options, rank).keywords())
    return x


def _conv(title: str, rank: int | None, takes: object, gives: object, **window: Any) -> TypedRow:
    """A convolution's row. Unlike a pool, it moves one cell at a time by default."""
    options, rank, _ = pasted_layer(rank, op="sum", **window | {"stride": window.get("stride") or 1})
    return TypedRow(title, "conv", options, rank, _count(takes), _count(gives))


def _count(value: object) -> int | None:
    return None if value is None else whole("The number of channels or features", value)


def _typed_row(number: int, line: str) -> TypedRow:
    try:
        word, *parts = re.sub(r"\s*=\s*", "=", re.sub(r",\s", " ", " ".join(line.split()))).split()
        kind, given = one_of("The layer", word.rstrip(",:"), list(_WORDS)), dict[str, Any]()
        for part in parts:
            name, has_value, value = part.partition("=")
            if not has_value:
                name, value = (
                    ("ceil", "true") if part.lower() == "ceil" else ("channels" if kind == "linear" else "kernel", part)
                )
            name = one_of("A setting", _SHORT.get(name.lower(), name), _SETTINGS)
            if name in given:
                raise PoolingError(f"{name} is given twice. Name each setting, as in stride=2.")
            given[name] = OPTION_READERS.get(name, read_sizes)(name, value)
        if kind in ("max", "avg") and "channels" not in given:
            options, rank, _ = pasted_layer(None, op=kind, **given)
            return TypedRow(_WORDS[kind], "pool", options, rank)
        channels = given.pop("channels", None)
        if channels is not None and kind not in ("conv", "linear"):
            raise PoolingError(f"{kind} takes no channels.")
        if extra := given.keys() - (_SETTINGS[:4] if kind == "conv" else []):
            raise PoolingError(f"{kind} takes no {min(extra)}.")
        if kind == "conv" and "kernel" not in given:
            raise PoolingError("conv needs a kernel, as in conv 3.")
        return (
            _conv("Conv", None, None, channels, **given)
            if kind == "conv"
            else TypedRow(_WORDS[kind], kind, gives=_count(channels))
        )
    except PoolingError as error:
        raise PoolingError(f"Row {number}: {error}") from None
