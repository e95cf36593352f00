"""A stack from text: typed rows, an `nn.Sequential` or Keras list, or a printed model."""

import re
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks.calls import Call, calls_in, check_length
from poolviz.frameworks.pasted import pasted_layer
from poolviz.frameworks.pytorch import printout
from poolviz.models.pasting import read_call
from poolviz.models.stack import MOST_LAYERS, Row
from poolviz.plan.option_text import read_sizes
from poolviz.plan.options import OPTION_READERS, is_sequence, one_of, quoted, whole

_WORDS = {"conv": "Conv", "max": "Max pool", "avg": "Average pool", "flatten": "Flatten", "linear": "Linear"}
_SHORT = {"k": "kernel", "s": "stride", "p": "padding", "d": "dilation", "c": "channels", "ceil": "ceil_mode"}
_SETTINGS = ["kernel", "stride", "padding", "dilation", "ceil_mode", "output_size", "framework", "channels"]
_KEEPS_THE_SHAPE = re.compile(
    r"Sequential|OrderedDict|add|append|Input(Layer)?|Identity|Activation|Rescaling|\w*Dropout\w*|GaussianNoise"
    r"|\w*Norm(alization)?([123]d)?|\w*ReLU6?|[CGS]?ELU|SiLU|Mish|Tanh|Sigmoid|Hard\w+|(Log)?Soft\w+|StochasticDepth"
)
_TORCH_CONV = "out_channels! kernel_size! stride padding dilation groups bias padding_mode"
_KERAS_CONV = "filters! kernel_size! strides padding data_format dilation_rate"
_KERAS_REST = (
    "activation use_bias groups input_shape data_format kernel_initializer bias_initializer kernel_regularizer "
    "bias_regularizer activity_regularizer kernel_constraint bias_constraint"
)


def read_stack(text: str) -> list[Row]:
    check_length(text)
    lines = [line for line in re.sub("#.*", "", text).splitlines() if line.strip()]
    if lines and "(" not in text:
        rows = [_typed_row(number, line) for number, line in enumerate(lines[: MOST_LAYERS + 1], 1)]
    else:
        if re.search(r"(?m)^[ \t]*(class|def|for|while|if) ", text):
            raise PoolingError("Paste the layers alone, or the model's printout: classes and loops are not followed.")
        source = printout.layers_of(text, in_order=True) if printout.is_printout(text) else text
        rows = [row for call in calls_in(source) if (row := _called_row(call))]
    if len(rows) > MOST_LAYERS:
        raise PoolingError(f"The stack is past the limit of {MOST_LAYERS} layers.")
    if not rows:
        raise PoolingError("There is no layer here that changes a size. Type a row such as: conv 3 channels=16")
    return rows


def _conv(title: str, rank: int | None, takes: object, gives: object, **window: Any) -> Row:
    """Unlike a pool, it moves one cell at a time by default."""
    options, rank, _ = pasted_layer(rank, op="sum", **window | {"stride": window.get("stride") or 1})
    return Row(title, "conv", options, rank, _count(takes), _count(gives))


def _count(value: object) -> int | None:
    return None if value is None else whole("The number of channels or features", value)


def _typed_row(number: int, line: str) -> Row:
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
            return Row(_WORDS[kind], "pool", options, rank)
        channels = given.pop("channels", None)
        if extra := given.keys() - (_SETTINGS[:4] if kind == "conv" else []) or ["channels"] * (
            kind not in ("conv", "linear") and channels is not None
        ):
            raise PoolingError(f"{kind} takes no {min(extra)}.")
        if kind == "conv" and "kernel" not in given:
            raise PoolingError("conv needs a kernel, as in conv 3.")
        return (
            _conv("Conv", None, None, channels, **given)
            if kind == "conv"
            else Row(_WORDS[kind], kind, gives=_count(channels))
        )
    except PoolingError as error:
        raise PoolingError(f"Row {number}: {error}") from None


def _called_row(call: Call) -> Row | None:
    name = call.name
    if layer := read_call(call):
        if layer.options.is_regions:
            raise PoolingError(f"{name} takes boxes too, so it cannot be part of a stack.")
        return Row(name, "pool", layer.options, layer.rank)
    if found := re.fullmatch(r"(Lazy)?Conv([123])d", name):
        given = call.arguments("in_channels! " * (not found[1]) + _TORCH_CONV, unread="groups bias padding_mode")
        window = {each: given.get(each) for each in ("stride", "padding", "dilation")}
        if window["padding"] == "same" and window["stride"] not in (None, 1, (1,) * int(found[2]), [1] * int(found[2])):
            raise PoolingError(f"{name} refuses padding='same' with a stride.")
        channels = given.get("in_channels") or None, given["out_channels"]
        return _conv(name, int(found[2]), *channels, kernel=given["kernel_size"], **window)
    if found := re.fullmatch(r"(?:Separable)?Conv(?:olution)?([123])D", name):
        given = call.arguments(_KERAS_CONV, unread=_KERAS_REST)
        window = {
            "stride": given.get("strides"),
            "padding": given.get("padding"),
            "dilation": given.get("dilation_rate"),
        }
        return _conv(name, int(found[1]), None, given["filters"], kernel=given["kernel_size"], **window)
    if found := re.fullmatch(r"(?:Zero|Constant|Reflection|Replication)Pad(ding)?([123])[dD]", name):
        padding = call.arguments("padding value" if found[1] else "padding! value", "input_shape").get("padding", 1)
        if is_sequence(padding) and not found[1]:  # PyTorch lists the last axis first
            if len(padding) != 2 * int(found[2]):
                raise PoolingError(f"{name} takes one number or {2 * int(found[2])}, not {quoted(padding)}.")
            padding = [padding[at : at + 2] for at in range(len(padding) - 2, -1, -2)]
        elif is_sequence(padding) and found[2] == "1":
            padding = [padding]
        return _conv(name, int(found[2]), None, None, kernel=1, padding=padding)._replace(kind="pad")
    if name == "Flatten":
        given = call.arguments("start_dim end_dim", unread="input_shape data_format")
        if (given.get("start_dim", 1), given.get("end_dim", -1)) != (1, -1):
            raise PoolingError("Flatten is followed only from the channels to the last axis.")
        return Row(name, "flatten")
    if name in ("Linear", "LazyLinear", "Dense"):
        signature = "in_features! " * (name == "Linear") + (
            "units! activation" if name == "Dense" else "out_features! bias"
        )
        given = call.arguments(signature, unread=f"bias {_KERAS_REST}")
        gives = given.get("units") or given.get("out_features")
        return Row(name, "linear", takes=_count(given.get("in_features") or None), gives=_count(gives))
    if _KEEPS_THE_SHAPE.fullmatch(name) or re.search(r"\b(regularizers|initializers|constraints)\.", call.path):
        return None
    raise PoolingError(
        f"{quoted(name)} is not understood, so the sizes after it are unknown. Leave it out if it keeps them."
    )
