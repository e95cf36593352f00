"""Caffe's `pooling_param` block, read by protobuf's own parser."""

import re
from functools import cache
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks.pasted import Pasted, TextForm, pasted_layer
from poolviz.plan.checks import suggestion

_ENUMS = {"pool": "MAX AVE STOCHASTIC", "round_mode": "CEIL FLOOR", "engine": "DEFAULT CAFFE CUDNN"}
_SIZES = {"kernel": "kernel_size", "stride": "stride", "pad": "pad"}
_FIELDS = {
    **dict.fromkeys(_ENUMS, "TYPE_ENUM"),
    **dict.fromkeys(("global_pooling", "ceil_mode"), "TYPE_BOOL"),  # ceil_mode is in well-known forks
    **{name: "TYPE_UINT32" for stem, both in _SIZES.items() for name in (both, f"{stem}_h", f"{stem}_w")},
}
_OPS = ("max", "avg", "stochastic")


def is_caffe(text: str) -> bool:
    """Whether the text has a `pooling_param` block, or the lines from inside one."""
    block = r"\bpooling_param\b[ \t:]*(\{|$)|\A\s*(pool[ \t]*:[ \t]*(MAX|AVE|STOCHASTIC|\d)|kernel_size[ \t]*:[ \t]*\d)"
    return bool(re.search(block, text, re.MULTILINE))


@cache
def _message_class() -> Any:
    from google.protobuf import descriptor_pb2, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="pooling.proto")
    message = file.message_type.add(name="PoolingParameter")
    for number, (name, kind) in enumerate(_FIELDS.items(), 1):
        field = message.field.add(name=name, number=number, type=kind, label="LABEL_OPTIONAL")
        if name in _ENUMS:
            values = [{"name": word, "number": at} for at, word in enumerate(_ENUMS[name].split())]
            field.type_name = message.enum_type.add(name=name.title(), value=values).name
    return message_factory.GetMessages([file])["PoolingParameter"]


def read(text: str) -> Pasted:
    """The layer in a paste that has one block."""
    from google.protobuf import text_format

    text = re.sub("#.*", "", text)
    if len(layers := re.findall(r"\b(?:pooling|convolution|inner_product)_param\b", text)) > 1:
        raise PoolingError(f"There are {len(layers)} layers here. Paste one pooling_param block.")
    if layers:
        if not (block := re.search(r"\bpooling_param[\s:]*\{([^{}]*)\}", text)):
            raise PoolingError("The pooling_param block has no matching braces. Was the paste cut off?")
        text = block[1]
    try:
        message = text_format.Parse(text.encode(errors="replace"), _message_class()())
    except text_format.ParseError as error:
        stranger = re.search(r'no field named "(\w+)"', str(error))
        hint = suggestion(stranger[1], _FIELDS) if stranger else ""
        raise PoolingError(f"The pooling_param block is not understood: {str(error)[-160:]} {hint}".strip()) from None
    fields = {field.name: value for field, value in message.ListFields()}
    kernel, stride, padding = (_size(fields, *names) for names in _SIZES.items())
    if fields.get("global_pooling"):
        if kernel is not None:
            raise PoolingError("Caffe takes a kernel size or global_pooling, not both.")
        kernel = "global"
    ceil = fields["round_mode"] == 0 if "round_mode" in fields else fields.get("ceil_mode")
    op = _OPS[fields.get("pool", 0)]
    return pasted_layer(2, op=op, framework="caffe", kernel=kernel, stride=stride, padding=padding, ceil_mode=ceil)


def _size(fields: dict[str, int], stem: str, both: str) -> object:
    pair = [fields[name] for name in (f"{stem}_h", f"{stem}_w") if name in fields]
    if len(pair) == 1 or (pair and both in fields):
        raise PoolingError(f"Caffe takes {both}, or both {stem}_h and {stem}_w.")
    return pair or fields.get(both)


FORM = TextForm(is_caffe, read)
