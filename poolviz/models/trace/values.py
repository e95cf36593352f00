"""What pasted code handles besides Python's own constants and containers. None of it is a real object of a library."""

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from poolviz.errors import PastLimit
from poolviz.models.trace.unknowns import Opaque, Stop, known, resolved
from poolviz.plan.steps import times

MOST_AXES = 16
LARGEST_SIZE = 2**40
MOST_ANCESTORS = 30
NO_VALUES = "This depends on a tensor's values, and a trace has only shapes."
MISSING: Any = object()


@dataclass(eq=False, repr=False)
class Tensor:
    """A shape with no data."""

    shape: tuple[Any, ...]  # whole numbers and unknowns
    source: int | None = None  # the layer that gave it; negative for an input; None if no input leads to it
    strides: tuple[int, ...] | None = None  # None if it is contiguous

    def __post_init__(self) -> None:
        self.shape = tuple(map(as_size, self.shape))
        if len(self.shape) > MOST_AXES:
            raise PastLimit(f"A tensor is past the limit of {MOST_AXES} axes.")

    @property
    def rank(self) -> int:
        return len(self.shape)

    def __bool__(self) -> bool:
        raise Stop(NO_VALUES)

    def __repr__(self) -> str:
        return times(map(resolved, self.shape)) or "a single number"


def as_size(value: Any) -> Any:
    """A size along an axis, which may be unknown."""
    if (type(value) is int and 0 <= value <= LARGEST_SIZE) or isinstance(value := resolved(value), Opaque):
        return value
    if (size := integer("A size", value)) < 0:
        raise Stop(f"A size is {size}, which is negative.")
    return size


def integer(role: str, value: Any) -> int:
    if not isinstance(value := resolved(value), int):
        known(role, value if isinstance(value, Opaque) else None)
        hint = " Divide with // to keep it whole." if isinstance(value, float) else ""
        raise Stop(f"{role} is {described(value)}, where a whole number is needed.{hint}")
    if abs(value) > LARGEST_SIZE:
        raise PastLimit("A size is past the limit of 2⁴⁰.")
    return int(value)


def integers(role: str, value: Any, count: int) -> tuple[int, ...]:
    """One number for each of `count` axes. A single number stands for them all."""
    entries = value if isinstance(value, tuple | list) else [value]
    if len(entries) not in (1, count):
        raise Stop(f"{role} has {len(entries)} entries, where {count} are needed.")
    return tuple(integer(role, entry) for entry in entries) * (count // len(entries))


def described(value: Any) -> str:
    if value is None or isinstance(value, int | float | str | Opaque):
        return repr(value)[:40]
    return f"a {value.cls.name if isinstance(value, Instance) else type(value).__name__.lower()}"


@dataclass(eq=False)
class Scope:
    names: dict[str, Any]
    parent: "Scope | None" = None
    borrowed: set[str] = field(default_factory=set)  # global and nonlocal names

    def find(self, name: str) -> Any:
        return self.names[name] if name in self.names else self.parent.find(name) if self.parent else MISSING

    def store(self, name: str, value: Any) -> None:
        scope = self
        while name in self.borrowed and scope.parent and (scope is self or name not in scope.names):
            scope = scope.parent
        scope.names[name] = value


@dataclass(eq=False, repr=False)
class Function:
    """A pasted function or lambda."""

    name: str
    parameters: ast.arguments
    body: list[ast.stmt]
    scope: Scope
    defaults: dict[str, Any]
    owner: "Class | None" = None
    form: str = "method"  # in a class: or staticmethod, classmethod or property


@dataclass(eq=False, repr=False)
class Builtin:
    """A function that poolviz stands in for. Its rule takes the run, and then the call's arguments."""

    name: str
    rule: Callable[..., Any]
    form: str = ""  # in a class: method or property


@dataclass(eq=False, repr=False)
class Bound:
    """A method, or a partial function, with the arguments that it already has."""

    function: Any
    values: tuple[Any, ...]
    keywords: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False, repr=False)
class Class:
    """A pasted class, or a library's, which has no line."""

    name: str
    bases: list["Class"]
    attributes: dict[str, Any]
    line: int | None = None
    doubt: Stop | None = None  # why it cannot be built

    def __post_init__(self) -> None:
        ancestors = [ancestor for base in self.bases for ancestor in base.order]
        self.order: list[Class] = [self, *reversed(dict.fromkeys(reversed(ancestors)))]  # a shared base comes last
        if len(self.order) > MOST_ANCESTORS:
            raise PastLimit(f"A class is past the limit of {MOST_ANCESTORS} ancestors.")

    def find(self, name: str, after: "Class | None" = None) -> Any:
        for each in self.order[self.order.index(after) + 1 :] if after in self.order else self.order:
            if name in each.attributes:
                return each.attributes[name]
        return MISSING


@dataclass(eq=False, repr=False)
class Instance:
    cls: Class
    line: int | None
    attributes: dict[str, Any] = field(default_factory=dict)
    members: dict[str, Any] = field(default_factory=dict)  # the modules in a module, in order
    parent: "Instance | None" = None  # the first module that took it in, and under which name
    label: str = ""
    doubt: Stop | None = None  # why it cannot be run
    is_started: bool = False  # its library's own __init__ has run
    built_by: ast.Call | None = None

    @property
    def lineage(self) -> list["Instance"]:
        """The modules around this one, outermost first, and then itself."""
        return [*self.parent.lineage, self] if self.parent else [self]

    def adopt(self, label: str, member: Any) -> None:
        self.members[label] = member
        if isinstance(member, Instance) and member.parent is None and member not in self.lineage:
            member.parent, member.label = self, label


class Super(NamedTuple):
    after: Class
    receiver: Instance


MODULE = Class("Module", [], {})  # what every framework's layers and models descend from


def is_module(value: Any) -> bool:
    return isinstance(value, Instance) and MODULE in value.cls.order


def tensors_in(value: Any, depth: int = 3) -> list[Tensor]:
    """The tensors in a value, or in the first few levels of its containers."""
    if isinstance(value, tuple | list | dict) and depth:
        entries = list(value.values() if isinstance(value, dict) else value)[:32]
        return [tensor for entry in entries for tensor in tensors_in(entry, depth - 1)]
    return [value] if isinstance(value, Tensor) else []


def is_traced(value: Any) -> bool:
    return any(tensor.source is not None for tensor in tensors_in(value))
