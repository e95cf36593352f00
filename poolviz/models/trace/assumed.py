"""Layers whose order of running is not shown, as in a printed model. Such evidence never makes a model broken."""

import ast
import re
from typing import Any, NamedTuple

from poolviz.models.trace import shapes
from poolviz.models.trace.objects import Objects
from poolviz.models.trace.run import RunningStep
from poolviz.models.trace.script import Script
from poolviz.models.trace.tidy import parse
from poolviz.models.trace.unknowns import Failure, Opaque, Stop
from poolviz.models.trace.values import Instance, Tensor

_MEMBER = re.compile(r"\s*\(([\w-]+)\):\s*(?:(\d{1,3}) x )?(.*)")
_IN_ORDER = ("Sequential", "ModuleList", "Conv2dNormActivation")
_ASK = "Paste the class with its forward, or the whole Sequential, to be sure."


class Part(NamedTuple):
    layer: Any
    line: int | None
    blocks: tuple[str, ...] = ()

    def is_a(self, pattern: str) -> bool:
        return isinstance(self.layer, Instance) and bool(re.search(pattern, self.layer.cls.name))


def is_printout(lines: list[str]) -> bool:
    """Whether this is what `print(model)` gives in PyTorch, with no code beside it."""
    has_code = any(re.match(r"\s*(class |def |[\w.]+ = )", line) for line in lines)
    return any(map(_MEMBER.match, lines)) and not has_code


def without_printouts(lines: list[str]) -> list[str]:
    """Code with its printed model left blank, since the code says more."""
    kept, depth = [], 0
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        is_printed = depth > 0 or _MEMBER.match(line) or (line.endswith("(") and _MEMBER.match(following))
        depth += line.count("(") - line.count(")") if is_printed else 0
        kept.append("" if is_printed else line)
    return kept


def follow_printout(run: Script, lines: list[str]) -> Any:
    """The output of a printed model's layers, taken in order."""
    blocks: list[tuple[str, str, int, list[Part]]] = [("", "", 1, [])]  # each has a label, a class and its repeats
    for run.line, line in enumerate(lines, 1):
        member, made = _MEMBER.fullmatch(line), list[Part]()
        label, repeats, call = member.groups("1") if member else ("", "1", line.strip())
        if call.endswith("("):
            blocks.append((label, call[:-1].strip(), int(repeats), []))
            if member and blocks[-1][1] not in _IN_ORDER:
                stop = Stop(f"{call[:-1][:40]} has a forward pass of its own, which is not printed. {_ASK}", run.line)
                made = [Part(Opaque(label, run.line, stop), run.line)]
        elif call == ")" and blocks[1:]:
            *_, times, inner = blocks.pop()
            made = inner * min(times, 5000 // max(len(inner), 1) + 1)
        elif member:
            made = [Part(_printed_layer(run, call, label), run.line, tuple(b[0] for b in blocks if b[0]))] * int(
                repeats
            )
        run.budget.spend(5 * len(made))
        blocks[-1][3].extend(made)
    return run_in_assumed_order(
        run, [part for *_, parts in blocks for part in parts], "A printout does not show forward"
    )


def _printed_layer(run: Script, call: str, label: str) -> Any:
    """Some modules print their strings without quotes, and old ones print arrows."""
    call = re.sub(r"\b(padding|mode|padding_mode)=([a-z]+)\b", r"\1='\2'", call).replace(" -> ", ", ")
    line = run.line or 1
    try:
        (statement,) = parse([call]).body
        layer = run.evaluate(ast.increment_lineno(statement, line - 1).value, run.scope)  # type: ignore[attr-defined]
    except (Stop, Failure, ValueError, AttributeError):
        return Opaque(label, line, Stop("This printed layer is not understood.", line))
    if isinstance(layer, Instance):
        layer.attributes["own name"] = label
    return layer


def run_in_assumed_order(run: Script, parts: list[Part], why: str) -> Any:
    """Try the order given, and then the usual other one: a single pool that is used after each convolution."""
    x, run.is_in_model = run.new_input(run.library.own_input(parts[0].layer)), True
    if len(parts) == 1:
        return _run_parts(run, parts, x)
    orders = {"in the order given": parts}
    pools, convs = ([part for part in parts if part.is_a(kind)] for kind in ("^(Max|Avg)Pool", "^Conv"))
    if len(pools) == 1 and len(convs) > 1:
        others = [part for part in parts if part is not pools[0]]
        again = [each for part in others for each in ([part, *pools] if part.is_a("^Conv") else [part])]
        orders["in the order given, but with the pool after each convolution"] = again
    start, firsts = len(run.layers), []
    for order, tried in orders.items():
        run.notes, run.layers = [f"{why}, so the layers are taken {order}. {_ASK}"], run.layers[:start]
        try:
            return _run_parts(run, tried, x)
        except Failure as failure:
            firsts.append((failure, run.line, run.notes, run.layers))
    first, line, run.notes, run.layers = firsts[0]
    reason = f"{why}, and in the order given the layers do not fit, though the model may well run."
    raise Stop(" ".join(filter(None, [reason, first.sentence, _ASK])), line)


def _run_parts(run: Objects, parts: list[Part], x: Any) -> Any:
    for part in parts:
        run.line, run.blocks = part.line, part.blocks
        if part.is_a("Linear") and isinstance(x, Tensor) and x.rank > 2:
            run.note(f"The map is taken to be flattened before the Linear on line {part.line}.")
            run.step = RunningStep("flatten")
            x = shapes.flatten(run, x, 0 if x.rank == 3 and parts[0].is_a("2d$") else 1)
        x = run.call(part.layer, [x])
        x = x[0] if isinstance(x, tuple) and part.is_a("Pool") else x
    return x
