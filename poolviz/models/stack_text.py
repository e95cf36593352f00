"""A stack from text: typed rows, an `nn.Sequential` or Keras list, or a printed model."""

import ast
import re
import textwrap
import warnings
from collections.abc import Iterator
from typing import Any

from poolviz.errors import PoolingError
from poolviz.frameworks.calls import Call
from poolviz.frameworks.pytorch import pasted as pytorch
from poolviz.frameworks.tensorflow import pasted as tensorflow
from poolviz.models.trace.rows import MOST_ROWS as MOST_LAYERS
from poolviz.models.trace.rows import Row, _conv, _count, _typed_row
from poolviz.models.trace.tidy import check_length
from poolviz.plan.checks import is_sequence, quoted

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
    """The rows of typed text, a list of layers or a printout."""
    check_length(text)
    lines = [line for line in re.sub("#.*", "", text).splitlines() if line.strip()]
    if lines and "(" not in text:
        rows = [_typed_row(number, line) for number, line in enumerate(lines[: MOST_LAYERS + 1], 1)]
    else:
        if re.search(r"(?m)^[ \t]*(class|def|for|while|if) ", text):
            raise PoolingError("Paste the layers alone, or the model's printout: classes and loops are not followed.")
        source = layers_of(text, in_order=True) if is_printout(text) else text
        rows = [row for call in calls_in(source) if (row := _called_row(call))]
    if len(rows) > MOST_LAYERS:
        raise PoolingError(f"The stack is past the limit of {MOST_LAYERS} layers.")
    if not rows:
        raise PoolingError("There is no layer here that changes a size. Type a row such as: conv 3 channels=16")
    return rows


def _called_row(call: Call) -> Row | None:
    name = call.name
    if layer := tensorflow.read(call) or pytorch.read(call):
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


def _literal(name: str, node: ast.expr) -> Any:
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError, OverflowError):
        source = _path(node) if isinstance(node, ast.Name | ast.Attribute) else "an expression"
        raise PoolingError(f"{name} is {source[:40]}, whose value is not in the paste. Write the number.") from None


def calls_in(text: str) -> list[Call]:
    """In the order in which they run: a call's arguments come before it."""
    source = re.sub(r"(?m)^\s*(```\w*|>>> |\.\.\. )", "", text.translate(str.maketrans("‘’“”−\u00a0", "''\"\"- ")))
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_calls(ast.parse(textwrap.dedent(source).strip())))
    except SyntaxError as error:
        raise PoolingError(f"Line {error.lineno or 1} is not understood as Python: {error.msg}.") from None
    except (ValueError, RecursionError, MemoryError):
        raise PoolingError("The paste is not understood as Python: it nests too deeply, or is not text.") from None


def _calls(node: ast.AST) -> Iterator[Call]:
    for child in ast.iter_child_nodes(node):
        yield from _calls(child)
    if isinstance(node, ast.Call) and (path := _path(node.func)):
        yield Call(path, node.args, {str(each.arg): each.value for each in node.keywords}, _literal)


def _path(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_path(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


_MEMBER = re.compile(r"[ \t]*\(([\w-]+)\):[ \t]*(?:(\d{1,3}) x )?(.*)")


def is_printout(text: str) -> bool:
    return any(map(_MEMBER.match, text.splitlines()))


def layers_of(text: str, in_order: bool = False) -> str:
    """Python, with a call for each layer. `in_order` refuses a block whose order of running cannot be seen."""
    blocks: list[tuple[str, int, list[str]]] = [("", 1, [])]  # each has a class, a number of repeats, and lines
    for line in (line.rstrip() for line in text.splitlines() if line.strip() and not line.startswith("```")):
        member = _MEMBER.fullmatch(line)
        name, repeats, call = member.groups() if member else ("0", None, line.strip())
        if in_order and blocks[2:] and not name[0].isdigit() and blocks[-1][0] != "Sequential":
            raise PoolingError(
                f"{quoted(blocks[-1][0])} has a forward pass of its own, which a printout does not show. "
                "Paste the layers of one path through it."
            )
        if call.endswith("("):
            blocks.append((call[:-1], int(repeats or 1), []))
        elif call == ")" and blocks[1:]:
            _, times, lines = blocks.pop()
            blocks[-1][2].extend(lines * times)
        elif call != ")":
            # Some modules print their strings without quotes.
            blocks[-1][2].extend([re.sub(r"=(same|valid)\b", r"='\1'", call)] * int(repeats or 1))
        if len(blocks[-1][2]) > 5000:
            raise PoolingError("The model is past the limit of 5,000 layers.")
    return "\n".join(line for _, _, lines in blocks for line in lines)
