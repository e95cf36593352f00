"""Caffe's `pooling_param` block."""

import re
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks.pasted import Pasted, pasted_layer
from poolviz.plan.option_text import read_flag, read_sizes
from poolviz.plan.options import flag, one_of, quoted, suggestion

_OPS = {"max": "max", "ave": "avg", "stochastic": "stochastic", "0": "max", "1": "avg", "2": "stochastic"}
_SIZES = {"kernel": "kernel_size", "stride": "stride", "pad": "pad"}
_FIELDS = ["pool", "global_pooling", "round_mode", "ceil_mode", "engine", *_SIZES.values()]
_FIELDS += [f"{name}_{axis}" for name in _SIZES for axis in "hw"]
_FIELD = re.compile(r"(\w+)\s*:\s*[\"']?([-\w.]+)[\"']?")


def is_caffe(text: str) -> bool:
    return bool(re.search(r"\bpooling_param\b|^[ \t]*(pool|kernel_size)[ \t]*:[ \t]*(MAX|AVE|\d)", text, re.MULTILINE))


def read(text: str) -> Pasted:
    text = re.sub("#.*", "", text)
    if (count := len(re.findall(r"\bpooling_param\b", text))) > 1:
        raise PoolingError(f"There are {count} pooling_param blocks here. Paste one.")
    if count:
        if not (block := re.search(r"\bpooling_param[\s:]*\{([^{}]*)\}", text)):
            raise PoolingError("The pooling_param block has no matching braces. Was the paste cut off?")
        text = block[1]
    fields: dict[str, Any] = {}
    for word in re.finditer(rf"{_FIELD.pattern}|[^\s,;]+", text):
        if word[1] not in _FIELDS:
            raise PoolingError(f"{quoted(word[0])} is not understood. {suggestion(word[1] or word[0], _FIELDS)}")
        if word[1] in fields:
            raise PoolingError(f"{word[1]} is given twice.")
        fields[word[1]] = word[2]
    kernel, stride, padding = (_size(fields, *names) for names in _SIZES.items())
    if flag("global_pooling", read_flag("", fields.get("global_pooling", "false"))):
        if kernel is not None:
            raise PoolingError("Caffe takes a kernel size or global_pooling, not both.")
        kernel = "global"
    ceil = read_flag("", fields["ceil_mode"]) if "ceil_mode" in fields else None
    if "round_mode" in fields:
        ceil = one_of("round_mode", fields["round_mode"], ["ceil", "floor", "0", "1"]) in ("ceil", "0")
    op = _OPS[one_of("pool", fields.get("pool", "max"), list(_OPS))]
    return pasted_layer(2, op=op, framework="caffe", kernel=kernel, stride=stride, padding=padding, ceil_mode=ceil)


def _size(fields: dict[str, str], stem: str, both: str) -> object:
    pair = [read_sizes(name, fields[name]) for name in (f"{stem}_h", f"{stem}_w") if name in fields]
    if len(pair) == 1 or (pair and both in fields):
        raise PoolingError(f"Caffe takes {both}, or both {stem}_h and {stem}_w.")
    return pair or (read_sizes(both, fields[both]) if both in fields else None)
