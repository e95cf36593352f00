"""A layer is given the wrong size or number of axes. What made the tensor tells which fix is the likely one."""

import ast
import copy
import re
from typing import Any

from poolviz.models.trace.result import TracedLayer
from poolviz.models.trace.run import TraceRun
from poolviz.models.trace.unknowns import Failure
from poolviz.models.trace.values import Tensor

_FEATURES_LAST = ("Linear", "linear", "Embedding", "LSTM", "GRU")
_KEEPING_AXES = ("elementwise", "merge", "pad", "pool", "unpool", "resize")


def _maker(run: TraceRun, x: Tensor, passed: tuple[str, ...] = _KEEPING_AXES) -> TracedLayer | None:
    """The last layer before `x` that is not of the `passed` kinds, or None if there is none."""
    at = x.source
    while at is not None and at >= 0:
        layer = run.layers[at]
        if layer.kind not in passed or len(layer.input_shape) != x.rank:
            return layer
        at = next(iter(layer.feeds), None)
    return None


def stray_axis(run: TraceRun, x: Tensor, axis: int, wanted: Any) -> int | None:
    """Where the channels or features of `x` are, if that is not `axis`, where the running layer looks for `wanted`."""
    maker, last = _maker(run, x), x.rank - 1
    if x.rank < 3:
        return None
    if maker and maker.kind == "conv" and maker.plan:
        found = last - len(maker.plan.axes)
    elif maker and maker.name in _FEATURES_LAST:
        found = last
    else:  # only the number can tell, and the side of a square map may equal it by chance
        found = 1 if axis == last else last
        if [at for at in range(1, x.rank) if str(x.shape[at]) == str(wanted)] != [found]:
            return None
    return None if found == axis else found


def moving(order: list[int]) -> str:
    """The statement that puts a tensor's axes in `order`."""
    moved = [axis for at, axis in enumerate(order) if at != axis]
    return f"x = x.transpose({moved[1]}, {moved[0]})" if len(moved) == 2 else f"x = x.permute{tuple(order)}"


def mismatch(
    run: TraceRun, x: Tensor, axis: int, wanted: Any, sentence: str, resize: str = "", steps_first: bool = False
) -> Failure:
    """The failure of a layer that needs `wanted` on `axis`. `resize` is what to write in it, if it is at fault."""
    if axis == 0 and str(wanted) == "1" and str(x.shape[0]) != "3":  # three are likelier an image's colours
        fix = f"With no channel axis, the batch of {x.shape[0]} is taken for one. Put x = x.unsqueeze(1) before it."
        return Failure(sentence, fix)
    if (stray := stray_axis(run, x, axis, wanted)) is None:
        fix, is_first = f"Write {resize or f'{x.shape[axis]} in place of {wanted}'}.", _maker(run, x) is None
        return Failure(sentence, fix, run.step.built_line, axis=axis - x.rank, wanted=wanted if is_first else None)
    order = [at for at in range(x.rank) if at != stray]
    order = order[::-1] if steps_first else order
    order.insert(axis, stray)
    size = x.shape[stray]
    also = "" if str(size) == str(wanted) else f", and write {size} in place of {wanted}"
    noun = "features" if stray == x.rank - 1 else "channels"
    return Failure(sentence, f"The {size} {noun} are on axis {stray}. Put {moving(order)} before it{also}.")


def written_linear(run: TraceRun, takes: Any, gives: Any) -> str:
    """The running Linear with another input size. Its other arguments stay as the paste writes them."""
    call = copy.deepcopy(run.step.built_by)
    keyword = next((each for each in call.keywords if each.arg == "in_features"), None) if call else None
    if call is None or not (keyword or call.args) or any(isinstance(each, ast.Starred) for each in call.args):
        return f"nn.Linear({takes}, {gives})"
    if keyword:
        keyword.value = ast.Name(str(takes))
    else:
        call.args[0] = ast.Name(str(takes))
    return ast.unparse(call)


def wrong_rank(run: TraceRun, x: Tensor, sentence: str) -> Failure:
    """The failure of a layer for another number of axes. It is at fault if the windows before it suit `x`."""
    name, maker = run.step.name, _maker(run, x, ("elementwise", "merge", "pad"))
    rank = len(maker.plan.axes) if maker and maker.plan else 0
    spatial = x.shape[1:-1] if run.layout == "channels_last" else x.shape[2:]
    is_map = rank and rank == len(spatial) and "1" not in map(str, spatial)  # an axis of 1 may be meant to go
    other = re.sub("[123](?=[dD])", str(rank or 1), name)
    if other != name and (is_map or (x.rank == 2 and "BatchNorm" in name)):
        return Failure(sentence, f"Write {other} in place of {name}.", run.step.built_line)
    return Failure(sentence)


def unapplied(run: TraceRun, name: str, call: ast.Call) -> Failure:
    """The failure of a built-in layer's class that is called on a tensor, as if it were a function."""
    if run.framework == "pytorch" and re.search(r"Pool\dd|^(Leaky)?ReLU|^(GELU|SiLU|Sigmoid|Tanh)", name):
        function = re.sub("(?<=[a-z])(?=[A-Z])|(?<=LP)", "_", name.replace("LU", "lu")).lower()
        fix = f"Write {ast.unparse(ast.Call(ast.Name(f'F.{function}'), call.args, call.keywords))}."
    elif run.framework == "pytorch":
        fix = f"Make the layer in __init__, with its settings alone, and call it here on {ast.unparse(call.args[0])}."
    else:
        fix = f"Write {ast.unparse(ast.Call(ast.Call(call.func, call.args[1:], call.keywords), call.args[:1], []))}."
    return Failure(
        f"This builds a {name} layer with a tensor as its setting, and never runs it.", fix, kind="unapplied"
    )
