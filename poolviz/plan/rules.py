"""The named rules that frameworks are made of.

Each takes an axis and returns it changed, with a step that shows the calculation it made.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from poolviz.errors import PoolingError
from poolviz.plan.axis import AdaptiveAxis, Axis, Divisor
from poolviz.plan.steps import step


class Quotient(NamedTuple):
    """A division shown before it is rounded."""

    top: int
    bottom: int

    def __format__(self, spec: str) -> str:
        places = max(2, len(str(self.bottom)))  # enough that a remainder never shows as .00
        scaled, rest = divmod(abs(self.top) * 10**places, self.bottom)
        digits = f"{scaled // 10**places}.{scaled % 10**places:0{places}}"
        return ("−" if self.top < 0 else "") + (f"{digits}…" if rest else digits.rstrip("0").rstrip("."))


def ceil_div(top: int, bottom: int) -> int:
    """Divide whole numbers, rounding up."""
    return -(-top // bottom)


def truncated_div(top: int, bottom: int) -> int:
    """Division as C does it, toward zero."""
    return ceil_div(top, bottom) if top < 0 else top // bottom


def describe_kernel(axis: Axis) -> Axis:
    if axis.is_global:
        axis = axis.after(step("global", "A global kernel is as large as the input: {n:cells}.", n=axis.size))
    if axis.span != axis.kernel:
        text = "With dilation {d}, a kernel of {k} spans {d} × ({k} − 1) + 1 = {span:cells}."
        axis = axis.after(step("span", text, d=axis.dilation, k=axis.kernel, span=axis.span))
    return axis


def fill_padding(axis: Axis, before: int, after: int) -> Axis:
    """Turn that much of the padding into cells that count as data."""
    if not before and not after:
        return axis
    size = before + axis.size + after
    text = "A padding layer comes first, so the pool sees {b} + {n} + {e} = {size:cells}."
    return axis.after(
        step("fill", text, b=before, n=axis.size, e=after, size=size),
        size=size,
        is_global=False,  # the kernel no longer covers all that the pool sees
        begin=axis.begin - before,
        end=axis.end - after,
        fill=(axis.fill[0] + before, axis.fill[1] + after),
    )


def count_windows(axis: Axis, ceil: bool) -> Axis:
    """Count the windows that fit the padded axis, rounding down or up."""
    room = axis.size + axis.begin + axis.end - axis.span
    count = (ceil_div(room, axis.stride) if ceil else room // axis.stride) + 1
    pads = "".join(f" {'−' if pad < 0 else '+'} {abs(pad)}" for pad in (axis.begin, axis.end))
    left, right = "⌈⌉" if ceil else "⌊⌋"
    text = left + "({n}{pads} − {span}) ÷ {s}" + f"{right} + 1 = {left}{{q}}{right} + 1 = **{{count}}**"
    values = {"n": axis.size, "span": axis.span, "s": axis.stride, "q": Quotient(room, axis.stride)}
    shown_pads = pads if axis.begin or axis.end else ""
    return axis.after(step("count", text, pads=shown_pads, count=count, **values), count=count)


def count_windows_toward_zero(axis: Axis, ceil: bool) -> Axis:
    """C's division rounds a negative quotient up, so a kernel slightly too large still gets a window."""
    if not ceil and -axis.stride < axis.size + axis.begin + axis.end - axis.span < 0:
        text = "The kernel is too large, but the division rounds toward zero, which is up here."
        return count_windows(axis.after(step("toward_zero", text)), ceil=True)
    return count_windows(axis, ceil)


def drop_last_window(axis: Axis, allowance: int | None = None) -> Axis:
    """Drop the last window if it starts past the input.

    Frameworks test (count − 1) × stride ≥ size + begin. `allowance` stands in for `begin`.
    """
    limit = axis.size + (axis.begin if allowance is None else allowance) - axis.begin
    start, count = axis.start(axis.count - 1), axis.count
    values = {"start": start - axis.fill[0], "limit": limit - axis.fill[0], "count": count, "left": count - 1}
    if start >= limit:
        where = "past the input" if limit == axis.size else "and the limit is {cell} {limit}"
        text = "The last window would start at {cell} {start}, " + where + ": {count} − 1 = **{left}**"
        return axis.after(step("drop", text, **values), count=count - 1, dropped=True)
    if start >= axis.size:
        text = "The last window starts at {cell} {start}, past the input, but the limit is {cell} {limit}."
    elif start < 0:
        text = "The last window starts at {cell} {start}, not past the input, so it stays."
    else:
        text = "The last window starts at {cell} {start}, inside the input, so it stays."
    return axis.after(step("keep", text, **values))


def count_and_drop(axis: Axis, ceil: bool) -> Axis:
    """The rounding of PyTorch and ONNX: only ceil mode drops a window."""
    return drop_last_window(count_windows(axis, ceil)) if ceil else count_windows(axis, ceil)


def count_and_drop_if_padded(axis: Axis, ceil: bool, is_padded: bool) -> Axis:
    """Caffe's rounding: padding on any axis turns the drop rule on for all."""
    return drop_last_window(count_windows(axis, ceil)) if is_padded else count_windows(axis, ceil)


def pad_same(
    axis: Axis,
    lower: bool = False,
    clamp: bool = True,
    dilated: bool = True,
    divide: Callable[[int, int], int] = truncated_div,
) -> Axis:
    """Pad so that ⌈size ÷ stride⌉ windows fit. An odd cell goes at the end, or at the start if `lower`."""
    target, span = ceil_div(axis.size, axis.stride), axis.span if dilated else axis.kernel
    needed = (target - 1) * axis.stride + span - axis.size
    total = max(needed, 0) if clamp else needed
    begin = divide(total + lower, 2)
    aim = "SAME aims for ⌈{n} ÷ {s}⌉ = {target:window}, so it needs ({target} − 1) × {s} + {k} − {n} = "
    if needed <= 0 and not total:
        split = "{needed:cells} of padding, and adds none."
    elif needed < 0:
        split = "{needed:cells} of padding. That is not raised to 0: {begin} before and {end} after."
    else:
        odd = f" The odd one goes {'first' if lower else 'last'}." if total % 2 else ""
        split = "{needed:cells} of padding: {begin} before and {end} after." + odd
    if span != axis.span:
        split += " This ignores the dilation."
    values = {"n": axis.size, "s": axis.stride, "k": span, "target": target, "needed": needed}
    pads = {"begin": begin, "end": total - begin}
    return axis.after(step("same", aim + split, **values, **pads), **pads)


def same_windows(axis: Axis, lower: bool = False) -> Axis:
    """SAME as TensorFlow and ONNX define it."""
    return count_windows(pad_same(axis, lower), ceil=False)


def adaptive_windows(size: int, count: int) -> AdaptiveAxis:
    whole, rest = divmod(size, count)
    shortest, longest = whole + bool(rest), whole + bool(rest) + (rest > math.gcd(size, count))
    rule = "Window i runs from ⌊i × {n} ÷ {m}⌋ up to, not including, ⌈(i + 1) × {n} ÷ {m}⌉, for i below **{m}**."
    if not rest:
        result = "{n} ÷ {m} = {q} is whole, so this is a plain pool with kernel and stride {q}."
    else:
        lengths = "{longest:cells}" if shortest == longest else "{shortest} or {longest:cells}"
        result = "{n} ÷ {m} = {q} is not whole, so windows hold " + lengths + ", and neighbours can overlap."
    values = {"n": size, "m": count, "q": Quotient(size, count), "shortest": shortest, "longest": longest}
    steps = step("count", rule, **values), step("adaptive", result, **values)
    return AdaptiveAxis(size, longest, max(whole, 1), count=count, steps=steps)


def unpooled_size(count: int, span: int, stride: int, padding: int) -> int:
    """The size of the input that `count` windows cover exactly."""
    return (count - 1) * stride + span - padding


def set_count(axis: Axis, count: int, why: str) -> Axis:
    """A count that some other formula gives. `why` leads up to the number."""
    return axis.after(step("count", why + " **{count}**", n=axis.size, s=axis.stride, count=count), count=count)


def divide_by(axis: Axis, include_padding: bool, counted: Divisor = Divisor.PADDED) -> Axis:
    """Choose what an average's divisor counts: the cells that `counted` names, or only those of the input."""
    return replace(axis, divisor=counted if include_padding else Divisor.INPUT)


def require_padding_below_kernel(axis: Axis, who: str) -> None:
    """Refuse padding that a whole window could lie in."""
    if (pad := max(axis.begin, axis.end)) >= axis.kernel:
        raise PoolingError(f"{who} needs padding smaller than the kernel: {pad} is not below {axis.kernel}.")


def require_plain_global(axis: Axis, who: str) -> None:
    """Refuse a stride or padding on a global axis."""
    if axis.is_global and (axis.stride != 1 or axis.begin or axis.end):
        raise PoolingError(f"{who} needs stride 1 and no padding on a global axis.")
