"""A Pooling line of an ncnn .param file."""

import re

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.ncnn import code
from poolviz.frameworks.pasted import Pasted, TextForm, fields_of, pasted_layer, whole_field
from poolviz.plan.checks import quoted

_LINE = re.compile(r"^[ \t]*(\w+)[ \t]+\S+[ \t]+\d+[ \t]+\d+[ \t]+(\S.*)$", re.MULTILINE)
_RANKS = {name: rank for rank, name in code.LAYERS.items()}
_FEATURE_MASK = 31  # which any layer may have, and which chooses no window


def is_ncnn(text: str) -> bool:
    """Whether the text has such a line."""
    return any(kind in _RANKS for kind, _ in _LINE.findall(text))


def read(text: str) -> Pasted:
    """The layer in a paste that has one line, and perhaps the file's header and input."""
    lines = [line for line in _LINE.findall(text) if line[0] != "Input"]
    if len(lines) > 1:
        raise PoolingError(f"There are {len(lines)} layers here. Paste one Pooling line.")
    rank, words = _RANKS[lines[0][0]], lines[0][1].split()
    if len(words) < 2 or "=" in words[0] + words[1]:
        raise PoolingError("The line needs the names of its input and its output, before its fields.")
    given = fields_of(word.partition("=")[::2] for word in words[2:])
    fields = {whole_field(name, name): whole_field(name, value) for name, value in given.items()}
    known = {code.OP, code.GLOBAL, code.PAD_MODE, code.COUNTS_PADDING, code.ADAPTIVE, _FEATURE_MASK}
    known |= {number for numbers in (*code.AXIS_FIELDS.values(), code.OUTPUT_FIELDS) for number in numbers[:rank]}
    if strangers := fields.keys() - known:
        raise PoolingError(f"{lines[0][0]} has no field {quoted(min(strangers))}.")
    op, mode = fields.get(code.OP, 0), fields.get(code.PAD_MODE, 0)
    if op not in (0, 1) or mode not in range(len(code.PAD_MODES)):
        raise PoolingError("Field 0 is 0 for a max or 1 for an average, and field 5, the pad_mode, is from 0 to 3.")
    return pasted_layer(rank, op=("max", "avg")[op], framework="ncnn", **_window(fields, rank))


def _window(fields: dict[int, int], rank: int) -> dict[str, object]:
    def sizes(numbers: tuple[int, ...], default: int) -> list[int]:
        """Height and depth default to the width."""
        return [fields.get(number, fields.get(numbers[0], default)) for number in numbers[:rank]][::-1]

    if fields.get(code.GLOBAL):
        return {"kernel": "global"}
    if fields.get(code.ADAPTIVE):
        if -233 in (counts := sizes(code.OUTPUT_FIELDS, 0)):
            raise NotModelled("An output size of −233 keeps the input's size. Write that size.")
        return {"output_size": counts}
    kernel, stride, begins = (
        sizes(code.AXIS_FIELDS[name], int(name == "stride")) for name in code.AXIS_FIELDS if name != "end"
    )
    ends = [
        fields.get(number, begin) for number, begin in zip(code.AXIS_FIELDS["end"][:rank][::-1], begins, strict=True)
    ]
    mode, counts_padding = code.PAD_MODES[fields.get(code.PAD_MODE, 0)], bool(fields.get(code.COUNTS_PADDING))
    window = {"kernel": kernel, "stride": stride, "count_include_pad": counts_padding if fields.get(code.OP) else None}
    if mode in ("full", "valid"):
        return window | {"padding": list(zip(begins, ends, strict=True)), "ceil_mode": mode == "full"}
    if window["count_include_pad"] is False and any(begins + ends):
        raise NotModelled("With SAME, ncnn takes the padding's fields to choose which cells an average leaves out.")
    return window | {"padding": mode}


FORM = TextForm(is_ncnn, read)
