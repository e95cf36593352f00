"""Variables, branches and loops that act when a kernel runs. Python's own act as it is compiled."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from poolviz.engines.simd.values import BOOL, BUILDER, Value, as_value, constant


class Variable:
    def __init__(self, first: Any) -> None:
        self._like = first if isinstance(first, Value) else constant(first)
        builder = BUILDER.get()
        with builder.goto_entry_block():
            self.place = builder.alloca(self._like.code.type)
        self.value = first

    @property
    def value(self) -> Any:
        return Value(BUILDER.get().load(self.place), self._like.dtype)

    @value.setter
    def value(self, new: Any) -> None:
        BUILDER.get().store(as_value(new, self._like.dtype, self._like.lanes).code, self.place)


def when(condition: Any) -> Any:
    """A context whose code runs only if `condition` holds."""
    return BUILDER.get().if_then(as_value(condition, BOOL).code)


def cases(condition: Any, likely: bool | None = None) -> Iterator[bool]:
    """Gives True, for the code that runs if `condition` holds, and then False, for the code that runs if not."""
    if not isinstance(condition, Value):
        yield bool(condition)
        return
    with BUILDER.get().if_else(condition.code, likely) as branches:
        for holds, branch in zip((True, False), branches, strict=True):
            with branch:
                yield holds


def either(condition: Any, compute: Callable[[bool], Sequence[Value]]) -> list[Value]:
    """The values that `compute` gives, when it is told whether `condition` holds."""
    if not isinstance(condition, Value):
        return list(compute(condition))
    results: list[Variable] = []
    for holds in cases(condition):
        values = compute(holds)
        results = results or [Variable(value) for value in values]
        assign(results, values)
    return [result.value for result in results]


def assign(variables: Sequence[Variable], values: Sequence[Any]) -> None:
    for variable, value in zip(variables, values, strict=True):
        variable.value = value


def as_long_as(condition: Callable[[], Any]) -> Iterator[None]:
    """A while loop, written `for _ in as_long_as(...)`."""
    builder = BUILDER.get()
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    builder.cbranch(as_value(condition(), BOOL).code, body, end)
    builder.position_at_end(body)
    yield
    builder.branch(test)
    builder.position_at_end(end)


def loop(start: Any, stop: Any, step: int = 1) -> Iterator[Any]:
    """Like `range`. The body must not `break` or `continue`."""
    if not isinstance(start, Value) and not isinstance(stop, Value) and len(range(start, stop, step)) < 2:
        yield from range(start, stop, step)
        return
    counter = Variable(start)
    for _ in as_long_as(lambda: counter.value < stop if step > 0 else counter.value > stop):
        yield (at := counter.value)
        counter.value = at + step


def split(number: Any, count: int) -> tuple[Any, Any]:
    """Like `divmod`, but what is known at once stays a Python number."""
    return (number, 0) if count == 1 else divmod(number, count)


def accumulate(
    first: Sequence[Value],
    count: Any,
    combine: Callable[[Value, Value], Value],
    values: Callable[[Any], Sequence[Value]],
) -> list[Value]:
    """Several totals at once: `first`, combined with `values(0)`, then `values(1)`, and so on up to `count`."""
    totals = [Variable(value) for value in first]
    for at in loop(0, count):
        assign(totals, [combine(total.value, value) for total, value in zip(totals, values(at), strict=True)])
    return [total.value for total in totals]
