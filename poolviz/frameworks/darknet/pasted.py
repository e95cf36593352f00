"""A pooling block of a Darknet .cfg file."""

import re

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.pasted import Pasted, TextForm, fields_of, pasted_layer, whole_field
from poolviz.plan.checks import quoted, suggestion

_HEADER = re.compile(r"^[ \t]*\[(\w+)\][ \t]*$", re.MULTILINE)
_OPS = {"maxpool": "max", "max": "max", "local_avgpool": "avg", "local_avg": "avg", "avgpool": "avg", "avg": "avg"}
_UNMODELLED = ("maxpool_depth", "antialiasing", "maxpool_zero_nonmax")
# `pad` is a convolution's, and a pool ignores it.
_FIELDS = ("size", "stride", "stride_x", "stride_y", "padding", "pad", "out_channels", *_UNMODELLED)


def is_darknet(text: str) -> bool:
    """Whether the text has such a block."""
    return any(name in _OPS for name in _HEADER.findall(text))


def read(text: str) -> Pasted:
    """The layer in a paste that has one block."""
    _, name, body, *others = _HEADER.split(text)
    if others:
        raise PoolingError(f"There are {1 + len(others) // 2} blocks here. Paste one, such as [maxpool].")
    lines = [re.sub(r"\s|[#;].*", "", line) for line in body.splitlines()]
    given = fields_of(line.partition("=")[::2] for line in lines if line)
    if stranger := next((each for each in given if each not in _FIELDS), None):
        raise PoolingError(f"[{name}] has no field {quoted(stranger)}. {suggestion(stranger, _FIELDS)}".strip())
    fields = {each: whole_field(each, value) for each, value in given.items()}
    if name in ("avgpool", "avg"):  # it reads no field
        return pasted_layer(2, op="avg", framework="darknet", kernel="global")
    if used := next(filter(fields.get, _UNMODELLED), None):
        raise NotModelled(f"poolviz does not model Darknet's {used}.")
    stride = fields.get("stride", 1)
    size = fields.get("size", stride)
    total, strides = fields.get("padding", size - 1), [fields.get(each, stride) for each in ("stride_y", "stride_x")]
    padding = [(total // 2, total - total // 2)] * 2
    return pasted_layer(2, op=_OPS[name], framework="darknet", kernel=size, stride=strides, padding=padding)


FORM = TextForm(is_darknet, read)
