"""Python's operators, built-in functions and containers, on a paste's values and within its budget."""

from __future__ import annotations

import ast
import math
import operator
import re
import string
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from poolviz.errors import PastLimit
from poolviz.models.trace.unknowns import Failure, Opaque, Stop, combined, resolved
from poolviz.models.trace.values import MISSING, Bound, Builtin, Class, Function, Instance, Tensor, described, is_module

if TYPE_CHECKING:
    from poolviz.models.trace.objects import Objects

MOST_ITEMS = 10_000
LONGEST_STRING = 1000
_NESTED = (tuple, list, dict, set)
CONTAINERS = (*_NESTED, range, str)
OPERATORS: dict[type, tuple[str, Callable[[Any, Any], Any]]] = {
    ast.Add: ("+", operator.add),
    ast.Sub: ("-", operator.sub),
    ast.Mult: ("*", operator.mul),
    ast.Div: ("/", operator.truediv),
    ast.FloorDiv: ("//", operator.floordiv),
    ast.Mod: ("%", operator.mod),
    ast.Pow: ("**", lambda base, power: base ** _small(power)),
    ast.LShift: ("<<", lambda number, bits: number << _small(bits)),
    ast.RShift: (">>", operator.rshift),
    ast.BitAnd: ("&", operator.and_),
    ast.BitOr: ("|", operator.or_),
    ast.BitXor: ("^", operator.xor),
    ast.MatMult: ("@", operator.matmul),
    ast.Eq: ("==", operator.eq),
    ast.NotEq: ("!=", operator.ne),
    ast.Lt: ("<", operator.lt),
    ast.LtE: ("<=", operator.le),
    ast.Gt: (">", operator.gt),
    ast.GtE: (">=", operator.ge),
}


def _small(power: Any) -> Any:
    if power > 256:
        raise PastLimit("The paste has an expression too large to work out.")
    return power


def leaves(run: Objects, value: Any) -> list[Any]:
    """All that a value holds. Comparing, hashing or printing it visits as much, so it is paid for first."""
    found = []
    for entry in value if isinstance(value, _NESTED) else [value]:
        if isinstance(entry, _NESTED):
            found += leaves(run, entry)
        elif isinstance(entry, slice):
            found += leaves(run, (entry.start, entry.stop, entry.step))
        elif isinstance(entry, str) and len(entry) > LONGEST_STRING:
            raise Stop(f"A string is past the limit of {LONGEST_STRING:,} characters.")
        else:
            found.append(entry)
    run.budget.spend(1 + len(found))
    return found + leaves(run, [*value.values()]) if isinstance(value, dict) else found


def checked(run: Objects, value: Any) -> Any:
    """A value that was just made, if it is of a size that a model could need."""
    if isinstance(value, int) and value.bit_length() > 256:
        raise Stop("This is an expression too large to work out.")
    if isinstance(value, CONTAINERS):
        if len(value) > MOST_ITEMS:
            raise Stop(f"A sequence is past the limit of {MOST_ITEMS:,} items.")
        run.budget.spend(len(value) // 8)
    return value


def _apply(run: Objects, function: Callable[..., Any], /, *values: Any, **keywords: Any) -> Any:
    """Call one of the real functions listed here. If it has to look inside an unknown, its result is unknown."""
    leaves(run, [values, keywords])
    try:
        result = function(*values, **keywords)
    except Stop as stop:
        stop.line = stop.line or run.line
        return Opaque("an expression", run.line, stop)
    except (ZeroDivisionError, LookupError) as error:
        raise Failure(f"Python raises {type(error).__name__} here.") from None
    return checked(run, result)


def arithmetic(run: Objects, kind: type, left: Any, right: Any) -> Any:
    symbol, apply = OPERATORS[kind]
    if isinstance(left, Tensor) or isinstance(right, Tensor):
        return run.call(run.library.operator(symbol), [left, right])
    if symbol == "%" and isinstance(left, str):
        return _text(run, lambda: left % right, right, left)
    if isinstance(left, Opaque) or isinstance(right, Opaque):
        if issubclass(kind, ast.cmpop):
            return _apply(run, lambda: (left is right and symbol == "==") or apply(left, right))
        return combined(apply, symbol, left, right)
    if symbol == "*":
        for sequence, count in ((left, right), (right, left)):
            if isinstance(sequence, CONTAINERS) and isinstance(count, int):
                checked(run, range(max(len(sequence), 1) * min(count, MOST_ITEMS + 1)))
    return _apply(run, apply, left, right)


def contains(run: Objects, container: Any, item: Any) -> Any:
    if isinstance(container, Instance):
        container = run.items(container)
    return _apply(run, operator.contains, container, item)


def is_same(run: Objects, left: Any, right: Any) -> Any:
    for unknown, other in ((left, right), (right, left)):
        if isinstance(unknown, Opaque) and unknown is not other and not (unknown.path or unknown.is_number):
            return unknown.part(f"{unknown} is {described(other)}")
    return left is right or (type(left) is type(right) and isinstance(left, int | str) and left == right)


def _text(run: Objects, write: Callable[[], str], values: Any, pattern: str = "") -> Any:
    """Only constants are written into strings, and only in narrow fields."""
    parts = leaves(run, [values, pattern])
    is_plain = len(parts) < 50 and all(part is None or isinstance(part, int | float | str) for part in parts)
    return _apply(run, write) if is_plain and not re.search(r"\d{3}|\*", pattern) else Opaque("a string", run.line)


def formatted(run: Objects, value: Any, spec: Any = "") -> Any:
    return _text(run, lambda: format(value, spec), value, spec) if isinstance(spec, str) else spec


def _format(run: Objects, pattern: str, /, *values: Any, **keywords: Any) -> Any:
    """A field such as {0.name} would reach into a real object, so only plain fields are filled."""
    fields = [f"{name}{spec}" for _, name, spec, _ in string.Formatter().parse(pattern) if name is not None]
    names = [name for _, name, _, _ in string.Formatter().parse(pattern) if name]
    if not all(name.isalnum() or name.isidentifier() for name in names) or "{" in "".join(fields):
        return Opaque("a string", run.line)
    return _text(run, lambda: pattern.format(*values, **keywords), [values, keywords], pattern)


def _numeric(name: str, function: Callable[..., Any]) -> Builtin:
    def rule(run: Objects, /, *values: Any) -> Any:
        if any(isinstance(value, Tensor) for value in values):
            return run.call(run.attribute(values[0], "abs" if name == "abs" else "item"), [])
        if unknowns := [leaf for leaf in leaves(run, values) if isinstance(leaf, Opaque)]:
            return unknowns[0].part(f"{name}({', '.join(map(described, values))})", is_number=True)
        return _apply(run, function, *values)

    return Builtin(name, rule)


def _over_items(name: str, function: Callable[..., Any]) -> Builtin:
    """A function of iterables. Each is handed over as a list, and a lazy result comes back as one."""

    def rule(run: Objects, /, *values: Any, **keywords: Any) -> Any:
        if values and isinstance(values[0], Opaque):
            return values[0].part(f"{name}({values[0]})")
        lists = [value if isinstance(value, int) else run.items(value) for value in values]
        return _apply(run, function, *lists, **keywords)

    return Builtin(name, rule)


def _len(run: Objects, value: Any) -> Any:
    if isinstance(value, Opaque):
        return value.part(f"len({value})", is_number=True)
    if isinstance(value, Instance):
        return run.call(run.attribute(value, "__len__"), [])
    return value.shape[0] if isinstance(value, Tensor) else len(value)


def _dict(run: Objects, source: Any = (), /, **keywords: Any) -> Any:
    return _apply(run, dict, source if isinstance(source, dict) else run.items(source), **keywords)


def _reduce(run: Objects, function: Any, values: Any, *start: Any) -> Any:
    total, *rest = [*start, *run.items(values)]
    for value in rest:
        total = run.call(function, [total, value])
    return total


def _map(run: Objects, function: Any, *iterables: Any) -> list[Any]:
    return [run.call(function, list(values)) for values in zip(*map(run.items, iterables), strict=False)]


def _filter(run: Objects, function: Any, values: Any) -> list[Any]:
    return [each for each in run.items(values) if run.is_true(each if function is None else run.call(function, [each]))]


def _type(run: Objects, value: Any) -> Any:
    if isinstance(value, Opaque):
        return value.part(f"type({value})")
    return value.cls if isinstance(value, Instance) else TYPES.get(type(value)) or Opaque("a type", run.line)


def _isinstance(run: Objects, value: Any, kinds: Any) -> Any:
    if isinstance(value, Opaque):
        return value.part(f"the type of {value}")
    for kind in leaves(run, kinds):
        if isinstance(kind, Class):
            is_one = isinstance(value, Instance) and kind in value.cls.order
        elif isinstance(kind, Builtin | Opaque) and (real := _REAL_TYPES.get(kind.name.rpartition(".")[2])):
            is_one = isinstance(value, real)
        elif isinstance(kind, Opaque) and re.match(r"torch\.nn\.[A-Z]", kind.path):
            is_one = False  # a layer that is not followed has no instances
        else:
            return Opaque("isinstance(…)", run.line)
        if is_one:
            return True
    return False


def _has(run: Objects, owner: Any, name: str) -> Any:
    found = run.attribute(owner, name)
    if not isinstance(found, Opaque):
        return True
    if isinstance(owner, Instance) and found is owner.attributes.get(f"missing {name}"):
        return False
    return isinstance(owner, Instance) or found


def _getattr(run: Objects, owner: Any, name: str, default: Any = MISSING) -> Any:
    return run.attribute(owner, name) if default is MISSING or run.is_true(_has(run, owner, name)) else default


def _copy(run: Objects, value: Any, copies: dict[int, Any] | None = None) -> Any:
    """A deep copy, in which what was shared stays shared."""
    run.budget.spend(5)
    copies = {} if copies is None else copies
    if isinstance(value, tuple | list):
        return type(value)(_copy(run, entry, copies) for entry in value)
    if isinstance(value, dict):
        return {key: _copy(run, entry, copies) for key, entry in value.items()}
    if isinstance(value, Bound):
        return Bound(value.function, _copy(run, value.values, copies), value.keywords)
    if isinstance(value, Instance) and id(value) not in copies:
        twin = copies[id(value)] = replace(value, members={}, parent=None)
        twin.attributes = _copy(run, value.attributes, copies)
        for label, member in value.members.items():
            twin.adopt(label, _copy(run, member, copies))
    return Tensor(value.shape, value.source) if isinstance(value, Tensor) else copies.get(id(value), value)


def _shallow_copy(run: Objects, value: Any) -> Any:
    if not isinstance(value, Instance):
        return run.call(run.attribute(value, "copy"), [])
    run.budget.spend(len(value.attributes) + len(value.members))
    return replace(value, attributes=dict(value.attributes), members=dict(value.members), parent=None)


def _is_callable(run: Objects, value: Any) -> Any:
    return (
        value
        if isinstance(value, Opaque)
        else isinstance(value, Function | Builtin | Bound | Class) or is_module(value)
    )


def _pure(name: str, function: Callable[..., Any]) -> Builtin:
    return Builtin(name, lambda run, /, *values, **keywords: _apply(run, function, *values, **keywords))


def _changing(name: str, method: Callable[..., Any]) -> Builtin:
    """A method that changes its container, so that an unknown in its way must stop the trace."""

    def rule(run: Objects, container: Any, /, *values: Any, **keywords: Any) -> Any:
        if name == "extend":
            values = (run.items(values[0]),)
        leaves(run, values if name in ("append", "extend", "insert") else [container, values])
        result = method(container, *values, **keywords)
        if len(container) > MOST_ITEMS:
            raise PastLimit(f"A list is past the limit of {MOST_ITEMS:,} items.")
        return result

    return Builtin(name, rule)


def _methods(kind: type, make: Callable[[str, Any], Builtin], names: str) -> dict[str, Builtin]:
    return {name: make(name, vars(kind)[name]) for name in names.split()}


def ignore(run: Objects, /, *values: Any, **keywords: Any) -> None:
    """The rule of a function that changes no shape and returns nothing."""


def unchanged(run: Objects, value: Any, /, *values: Any, **keywords: Any) -> Any:
    """The rule of a function that returns its first argument."""
    return value


_ADD, _MULTIPLY = (
    Builtin("", lambda run, a, b, kind=kind: arithmetic(run, kind, a, b)) for kind in (ast.Add, ast.Mult)
)
_PRODUCT = Builtin("prod", lambda run, values: _reduce(run, _MULTIPLY, values, 1))
_STRING_METHODS = "lower upper strip split startswith endswith find replace isdigit join capitalize"
METHODS: dict[type, dict[str, Builtin]] = {
    list: _methods(list, _changing, "append extend insert pop remove reverse clear sort")
    | _methods(list, _pure, "index count copy"),
    tuple: _methods(tuple, _pure, "index count") | {"numel": _PRODUCT, "as_list": _pure("as_list", list)},
    dict: _methods(dict, _changing, "pop update setdefault")
    | _methods(dict, _pure, "get copy")
    | _methods(dict, lambda name, view: _pure(name, lambda of: list(view(of))), "items keys values"),
    set: _methods(set, _changing, "add discard"),
    str: _methods(str, _pure, _STRING_METHODS) | {"format": Builtin("format", _format)},
}
_BUILTINS = [
    *(_numeric(each.__name__, each) for each in (int, float, abs, min, max, divmod)),
    _numeric("round", lambda number, *digits: round(number, *(_small(abs(each)) and each for each in digits))),
    _over_items("list", list),
    _over_items("tuple", tuple),
    *(_over_items(each.__name__, each) for each in (set, sorted, any, all)),
    _over_items("reversed", lambda values: values[::-1]),
    _over_items("enumerate", lambda *values, **start: list(enumerate(*values, **start))),
    _over_items("zip", lambda *values, strict=False: list(zip(*values, strict=strict))),
    _pure("range", range),
    _pure("slice", slice),
    Builtin("bool", lambda run, value: value if isinstance(value, Opaque) else run.is_true(value)),
    Builtin("str", formatted),
    Builtin("dict", _dict),
    Builtin("len", _len),
    Builtin("type", _type),
    Builtin("isinstance", _isinstance),
    Builtin("callable", _is_callable),
    Builtin("hasattr", _has),
    Builtin("getattr", _getattr),
    Builtin("setattr", lambda run, owner, name, value: run.set_attribute(owner, name, value)),
    Builtin("map", _map),
    Builtin("filter", _filter),
    Builtin("pow", lambda run, base, power: arithmetic(run, ast.Pow, base, power)),
    Builtin("sum", lambda run, values, start=0: _reduce(run, _ADD, values, start)),
    Builtin("print", ignore),
]
BUILTINS: dict[str, Any] = {each.name: each for each in _BUILTINS} | {"__name__": "__main__"}
BUILTINS |= {
    "xrange": BUILTINS["range"],
    "object": Class("object", [], {"__init__": Builtin("__init__", ignore, "method")}),
}
TYPES = {kind: BUILTINS[kind.__name__] for kind in (int, float, bool, str, list, tuple, dict, set)}
_REAL_TYPES: dict[str, Any] = {kind.__name__: kind for kind in TYPES} | {
    "Iterable": CONTAINERS,
    "Sequence": (tuple, list, range, str),
    "List": list,
    "Number": (int, float),
    "Tensor": Tensor,
}
_MATH = (math.ceil, math.floor, math.sqrt, math.log, math.log2, math.log10, math.exp, math.pow, math.gcd)
STANDARD: dict[str, Any] = {
    **{f"math.{each.__name__}": _numeric(each.__name__, each) for each in _MATH},
    **{f"numpy.{each.__name__}": _numeric(each.__name__, lambda x, f=each: float(f(x))) for each in _MATH[:7]},
    **dict.fromkeys(("math.prod", "numpy.prod"), _PRODUCT),
    **dict.fromkeys(("math.pi", "numpy.pi"), math.pi),
    "math.inf": math.inf,
    "operator.add": _ADD,
    "operator.mul": _MULTIPLY,
    "abc.ABC": BUILTINS["object"],
    "collections.OrderedDict": BUILTINS["dict"],
    "copy.deepcopy": Builtin("deepcopy", lambda run, value: _copy(run, resolved(value))),
    "copy.copy": Builtin("copy", _shallow_copy),
    "functools.reduce": Builtin("reduce", _reduce),
    "functools.partial": Builtin("partial", lambda run, function, /, *values, **named: Bound(function, values, named)),
    "itertools.repeat": Builtin("repeat", lambda run, value, count: arithmetic(run, ast.Mult, [value], count)),
    "typing.cast": Builtin("cast", lambda run, kind, value: value),
}
