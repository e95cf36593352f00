"""Mistakes in integer types and their rounding."""

import numpy as np

from poolviz.analysis.diagnose.attempt import Attempt
from poolviz.analysis.diagnose.mistakes.rows import ALL_PARTS, VALUE_PARTS, Forms, Mistake, Numbers, row
from poolviz.analysis.diagnose.rounding import ROUNDING_WORDS, own_rounding, whose_rounding
from poolviz.analysis.explain.number_text import exact
from poolviz.engines.dtypes import DType


def _taken_for(other: DType, a: Attempt, own: DType, example: str) -> Forms:
    sentence = f"The {own} cells were read as {other}, in which {example}."
    yield a.but(cell_type=other, saturates=False), sentence
    yield a.but(cell_type=other, saturates=False, shown_as=other), sentence
    yield a.but(shown_as=other), f"The {own} results are right, but were printed or read as {other}: {example}."


@row("`uint8_t*` or plain `char`, which is unsigned on ARM, for `int8_t`.", ALL_PARTS)
def unsigned(a: Attempt, numbers: Numbers) -> Forms:
    if (own := numbers.integers) is not None and own in (np.int8, np.int16):
        yield from _taken_for(other := np.dtype(f"u{own}"), a, own, f"−1 is {np.iinfo(other).max}")


@row("`int8_t*` or plain `char`, for `uint8_t`.", ALL_PARTS)
def signed(a: Attempt, numbers: Numbers) -> Forms:
    if (own := numbers.integers) is not None and own in (np.uint8, np.uint16):
        yield from _taken_for(np.dtype(str(own)[1:]), a, own, f"{np.iinfo(own).max} is −1")


@row("`int8_t sum` or `int16_t sum`, or a cast with no clamp. Add in `int32_t`.")
def overflow(a: Attempt, numbers: Numbers) -> Forms:
    if numbers.integers is not None and a.plan.traits.is_linear:
        names = ["int8", "uint8", "int16", "uint16", "int32"]
        for name in sorted(names, key=lambda name: name != str(numbers.integers)):
            if name[0] != "u" or numbers.integers != np.int8:
                low, high = (exact(end) for end in (np.iinfo(name).min, np.iinfo(name).max))
                yield a.but(accumulator=np.dtype(name)), f"The sum wraps around in {name}, which holds {low} to {high}."
        if a.saturates:
            yield a.but(saturates=False), f"Results past the range of {a.stored_as} wrap around, and are not clamped."


@row("`(sum - count * zero_in) * scale_in / scale_out / count + zero_out`, and which terms are missing.")
def rescaling_ignored(a: Attempt, _: Numbers) -> Forms:
    if (rule := a.plan.quantised) and a.plan.op != "max" and (rule[:2] != rule[2:4] or rule.input_zero_point):
        zeros = {"input_zero_point": 0, "output_zero_point": 0}
        for what, changes in (
            ("scales and zero points", zeros | {"output_scale": rule.input_scale}),
            (f"zero points, {exact(rule.input_zero_point)} and {exact(rule.output_zero_point)},", zeros),
            ("scales", {"output_scale": rule.input_scale}),
        ):
            yield a.with_plan(quantised=rule._replace(**changes)), f"The {what} were left out."


def _rounding_row(name: str, look_for: str, *others: str) -> Mistake:
    def forms(a: Attempt, numbers: Numbers) -> Forms:
        if a.plan.op == "max" or not numbers.is_rounded or not (a.plan.op == "avg" or a.plan.quantised):
            return
        rule = a.plan.quantised
        has_zero = bool(rule and rule.output_zero_point)
        instead = f" {a.plan.who} {rule.rounding.value}." if rule else ""
        instead = f" The layer {ROUNDING_WORDS[a.rounding]}." if a.rounding else instead
        for way in (name, *others):
            for is_centred in (False, True) if has_zero else (False,):
                when = f", {'before' if is_centred else 'after'} the zero point is added" if has_zero else ""
                sentence = f"Your average {ROUNDING_WORDS[way]}{when}{whose_rounding(way)}.{instead}"
                if way != a.rounding and not (rule and own_rounding(rule) == (way, is_centred)):
                    yield a.but(rounding=way, rounds_centred=is_centred), sentence

    return row(look_for)(forms)._replace(name=name)


_TO_NEAREST = "Halves go away from zero with `(sum + (sum < 0 ? -n : n) / 2) / n`."
truncation = _rounding_row(
    "truncation", f"`sum / n` in integers, a cast from float, or an integer array for the output. {_TO_NEAREST}"
)
floor = _rounding_row("floor", f"`sum >> 2`, or Python's `sum // n`. {_TO_NEAREST}")
half_up = _rounding_row("half_up", f"`(sum + n / 2) / n` or `(sum + 2) >> 2`. {_TO_NEAREST}", "add_half_and_truncate")
half_even = _rounding_row("half_even", f"`rint`, `nearbyint` or `np.round`. {_TO_NEAREST}")
half_away = _rounding_row("half_away", "`round` or `(sum ± n / 2) / n`. Halves go to even with `nearbyint`.")


@row("`sum += x[i] / n`. Divide once, after the loop.")
def early_division(a: Attempt, numbers: Numbers) -> Forms:
    if a.plan.op == "avg" and numbers.is_rounded and numbers.integers is not None:
        yield a.but(divides_first=True), f"Each cell was divided by {a.taps} in integers, before it was added."


@row("`sum >> 3` or `sum * 28 >> 8` for a division. Divide, or use 16 bits of the reciprocal and round.")
def shift_for_division(a: Attempt, numbers: Numbers) -> Forms:
    if a.plan.op == "avg" and numbers.is_rounded and numbers.integers is not None and a.taps.bit_count() > 1:
        bits = a.taps.bit_length()
        for factor, shift in ((1, bits - 1), (1, bits), (256 // a.taps, 8), (256 // a.taps + 1, 8)):
            if factor:
                code = f"sum{f' * {factor}' if factor > 1 else ''} >> {shift}"
                sentence = f"The average is {code}, which divides by {2**shift / factor:.4g} and not by {a.taps}."
                yield a.but(divisor=2**shift / factor, rounding="floor"), sentence


@row("`np.zeros_like(x)` of an integer `x`, or an `int` array for the result.", VALUE_PARTS)
def integer_array(a: Attempt, _: Numbers) -> Forms:
    for what in ("result", "terms"):
        yield a.but(truncates=what), "The results lost their fractions, as in an array of integers."
