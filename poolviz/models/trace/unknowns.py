"""Values that the text does not give, and the two ways in which following it ends early."""

import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any, Literal, NoReturn

LONGEST_NAME = 80


class Stop(Exception):
    """The text does something that is not followed. This says nothing about whether it runs."""

    def __init__(self, reason: str, line: int | None = None, is_final: bool = False) -> None:
        self.reason, self.line = reason, line
        self.is_final = is_final  # it cannot be passed over, even outside the model


@dataclass(eq=False)
class Failure(Exception):
    """The framework raises here. `line` is the one to change, where that is not the one that is running."""

    sentence: str
    fix: str = ""
    line: int | None = None
    kind: Literal["", "too small", "unequal", "unpool", "unapplied"] = ""
    sources: tuple[int | None, ...] = ()  # the layers whose outputs do not fit together
    axis: int = 0  # where they differ, counting back from the last
    failing_line: int | None = None
    wanted: Any = None  # the size that the input itself would need on `axis`


@dataclass(eq=False, repr=False)
class Opaque:
    """An undefined name, a placeholder, or whatever is made of one. Looking inside it stops the trace.

    It may pass through as a number of channels. A layer that needs a certain number then sets `value`.
    """

    name: str
    line: int | None = None
    cause: Stop | None = None  # why it is not known, if it comes from something that was not followed
    path: str = ""  # its full name, if it is part of a library, such as torch.nn
    is_name: bool = False  # never defined, so it may be the input
    is_number: bool = False
    is_tied: bool = False  # something made of it has been given a value
    alike: Collection[str] = ()  # the names that it may be a misspelling of
    value: Any = None
    recipe: tuple[Callable[[Any, Any], Any], Any, Any] | None = None
    parts: dict[str, Any] = field(default_factory=dict)  # so that the same expression gives the same unknown

    def part(self, name: str, **traits: Any) -> Any:
        """The unknown called `name` that is made of this one."""
        if len(name) > LONGEST_NAME:
            return Opaque(f"{name[:30]}…", self.line, self.cause or self.stop())
        if name not in self.parts:
            self.parts[name] = Opaque(name, self.line, self.cause, **traits)
        return self.parts[name]

    def stop(self, role: str = "") -> Stop:
        if self.path:
            return Stop(f"{self.name} is not something that poolviz follows.")
        subject = f"{role} is {self.name}, whose value" if role not in ("", self.name) else f"The value of {self.name}"
        return self.cause or Stop(f"{subject} is not in the paste, and what follows depends on it.")

    def _look_inside(self, *others: object) -> NoReturn:
        raise self.stop()

    __bool__ = __index__ = __iter__ = __hash__ = __eq__ = __lt__ = __le__ = __gt__ = __ge__ = _look_inside

    def __mul__(self, other: Any) -> Any:
        return combined(operator.mul, "*", self, other)

    def __add__(self, other: Any) -> Any:
        return combined(operator.add, "+", self, other)

    __rmul__, __radd__ = __mul__, __add__

    def __repr__(self) -> str:
        return self.name


def resolved(value: Any) -> Any:
    """`value`, with what has been learnt of it."""
    if not isinstance(value, Opaque):
        return value
    if value.value is not None:
        return resolved(value.value)
    if value.recipe:
        apply, *operands = value.recipe
        left, right = map(resolved, operands)
        if isinstance(left, int | float) and isinstance(right, int | float):
            return apply(left, right)
    return value


def known(role: str, value: Any) -> Any:
    """`value`, which must be given in full. `role` is what it is used as."""
    value = resolved(value)
    if isinstance(value, Opaque):
        raise value.stop(role)
    return type(value)(known(role, each) for each in value) if isinstance(value, tuple | list) else value


def as_multiple(size: Any) -> tuple[Opaque | None, int]:
    """A size as an unknown and a whole factor. A known size has None for the first."""
    if not isinstance(size, Opaque):
        return None, size
    if size.recipe and size.recipe[0] is operator.mul and isinstance(size.recipe[2], int):
        return size.recipe[1], size.recipe[2]
    return size, 1


def combined(apply: Callable[[Any, Any], Any], symbol: str, left: Any, right: Any) -> Any:
    """Arithmetic on unknowns. Multiples of one unknown stay multiples, so that `w * 4 * 4` is `16 * w`."""
    if not all(isinstance(each, int | float | Opaque) for each in (left, right)):
        unknown = left if isinstance(left, Opaque) else right
        return Opaque(unknown.name, unknown.line, unknown.stop())
    (first, a), (second, b) = as_multiple(left), as_multiple(right)
    base = first if first is not None else second
    assert base is not None
    if isinstance(a, int) and isinstance(b, int):
        if symbol == "*" and (first is None or second is None) and a * b:
            return _multiple(base, a * b)
        if symbol == "+" and (first is second or not a * b):
            return _multiple(base, a + b)
        if symbol == "//" and second is None and b and a % b == 0:
            return _multiple(base, a // b)
    words = [f"({each})" if " " in str(each) else str(each) for each in (left, right)]
    is_number = all(each is None or each.is_number for each in (first, second))
    made = base.part(f" {symbol} ".join(words), recipe=(apply, left, right), is_number=is_number)
    if second is not None and second.cause:
        made.cause = second.cause
    return made


def _multiple(base: Opaque, factor: int) -> Any:
    name = f"{factor} * ({base})" if " " in base.name else f"{factor} * {base}"
    return base if factor == 1 else base.part(name, recipe=(operator.mul, base, factor), is_number=base.is_number)
