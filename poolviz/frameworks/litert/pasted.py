"""A LiteRT operator with its options, as the converter's MLIR, the schema's JSON or a model viewer shows it."""

import re

from poolviz.errors import NotModelled, PoolingError
from poolviz.frameworks.litert.code import OPERATORS
from poolviz.frameworks.pasted import Pasted, TextForm, fields_of, pasted_layer, whole_field
from poolviz.plan.checks import one_of
from poolviz.plan.steps import listed

_OPERATOR = re.compile(r"\b(?:tfl\.(max|average|l2)_pool_2d|(MAX|AVERAGE|L2)_POOL_2D)\b")
_SIZES = ("filter_height", "filter_width", "stride_h", "stride_w")
_FIELD = re.compile(rf"\b({'|'.join(_SIZES)}|padding|fused_activation_function)\"?[ \t]*[:=][ \t]*\"?([\w.-]+)")


def is_litert(text: str) -> bool:
    """Whether the text names such an operator."""
    return bool(_OPERATOR.search(text))


def read(text: str) -> Pasted:
    """The layer in a paste that has one operator. Padding that is left out is SAME, as in the schema."""
    if len(names := ["".join(each).upper() for each in _OPERATOR.findall(text)]) > 1 or text.count("tfl.") > 1:
        raise PoolingError("There are several operators here. Paste one pool.")
    fields = fields_of(_FIELD.findall(text))
    if missing := [name for name in _SIZES if name not in fields]:
        raise PoolingError(f"{names[0]}_POOL_2D needs {listed(missing)}.")
    if fields.get("fused_activation_function", "NONE") != "NONE":
        raise NotModelled("poolviz does not model a fused activation. Write NONE to see the pool alone.")
    sizes = [whole_field(name, fields[name]) for name in _SIZES]
    op = next(op for op, name in OPERATORS.items() if name.startswith(names[0]))
    padding = one_of("padding", fields.get("padding", "same"), ["same", "valid"])
    window = {"kernel": sizes[:2], "stride": sizes[2:], "padding": padding}
    return pasted_layer(2, op=op, framework="litert", layout="channels_last", **window)


FORM = TextForm(is_litert, read)
