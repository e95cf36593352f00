"""Runs test vectors through a user's function, and reports why it fails."""

from collections.abc import Callable
from typing import Any

from poolviz.analysis.diagnose.checking import Check, check_gradient, check_indices, check_output
from poolviz.analysis.diagnose.diagnosis import why_it_fails
from poolviz.analysis.diagnose.results import Diagnosis
from poolviz.analysis.diagnose.tolerance import Allowance, read_allowance
from poolviz.analysis.vectors.vector import Vector, Vectors
from poolviz.engines.dtypes import as_numbers, on_host
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.options import Options


def failure_report(function: Callable[..., Any], vectors: Vectors, atol: float | None, rtol: float | None) -> str:
    """The diagnosis of what `function` gets wrong, or "" if it passes every vector."""
    given, failures = read_allowance(atol, rtol), list[tuple[str, Diagnosis]]()
    for number, vector in enumerate(vectors):
        # A vector's own bound, and not one that its short numbers would suggest.
        allowance = Allowance(vector.atol if given.atol is None else given.atol, given.rtol or 0.0)
        if not (check := _checked(function, vector, vectors.layer, allowance)).passes:
            failures.append((f"Vector {number} ({vector.name})", why_it_fails(check, allowance)))
    if not failures:
        return ""
    # One vector may fit a cause by chance, so those that most vectors agree on come first, and the clearest of them.
    names = [{hint.mistake for hint in diagnosis.hints if hint.mistake} for _, diagnosis in failures]
    support = [max((sum(name in others for others in names) for name in own), default=0) for own in names]
    shown, told = list[str](), set[str]()
    for at in sorted(range(len(failures)), key=lambda at: (-support[at], len(names[at]))):
        is_news = bool(names[at]) and not names[at] & told
        if not shown or is_news:
            shown.append(": ".join(map(str, failures[at])))
            told |= names[at]
    notes = [note for note in vectors.notes if "halves" in note and any(name.startswith("half") for name in told)]
    return "\n".join([f"Failed {len(failures)} of {vectors.headline}", *shown, *notes])


def _checked(function: Callable[..., Any], vector: Vector, layer: Options, allowance: Allowance) -> Check:
    x = as_numbers(vector.input)
    if vector.grad_output is not None:
        dx = _array(function(vector.input.copy(), vector.grad_output.copy()))
        return check_gradient(layer, x, as_numbers(vector.grad_output), dx, allowance)
    y = function(vector.input.copy())
    if vector.indices is not None and not (isinstance(y, tuple) and len(y) == 2):
        raise PoolingError("With return_indices, the function must return (output, indices).")
    # A framework's halves go by its rule. Where poolviz has none, a guess must not fail anyone's code.
    is_strict = not framework_named(layer.framework).is_real
    check = check_output(layer, x, _array(y if vector.indices is None else y[0]), allowance, is_strict)
    return check_indices(layer, x, _array(y[1])) if check.passes and vector.indices is not None else check


def _array(result: Any) -> Any:
    if result is None:
        raise PoolingError("The function returned None. It must return its result.")
    if isinstance(result, tuple):
        raise PoolingError("The function returned a tuple. Give its array alone, as with `lambda x: function(x)[0]`.")
    return as_numbers(on_host(result), "The function's result")
