"""A framework's error message, explained with its own numbers."""

import math
import re
from collections.abc import Callable

from poolviz.models.trace.result import Problem
from poolviz.models.trace.targets import TARGET_MESSAGES, read_mismatch
from poolviz.plan.steps import counted, listed, times

_N = r"(\d{1,15})"
_WIDEST_MAP = 64  # that is likely to reach a Linear
_SHAPE = r"([-\dx ,?None]{1,80})"


def _sizes(text: str) -> list[int]:
    return [int(each) for each in re.findall(r"-?\d{1,15}", text)]


def _maps(features: int) -> str:
    """The likeliest square maps with that many values, as a sentence."""
    sides = [side for side in range(2, 257) if features % side**2 == 0 and 3 <= features // side**2 <= 2048]
    shapes = [times((features // side**2, side, side)) for side in sides[::-1][:3]]
    return f" {features} may be a map of {listed(shapes, 'or')}." if shapes else ""


def _linear(code: str, rows: str, given: str, takes: str, gives: str) -> Problem:
    sentence = f"A Linear takes {takes} features and gives {gives}, but it is given {rows} rows of {given}."
    line = _line_with(code, rf"Linear\((in_features ?= ?)?{takes}\b")
    count, width, features = int(rows), int(given), int(takes)
    resize, flatten = f"nn.Linear({given}, {gives})", "put nn.Flatten(), or x = x.flatten(1), before it"
    fills = 0 < width < features and features % width == 0 and count * width % features == 0
    is_width = 0 < width <= _WIDEST_MAP and count % width == 0
    if fills:
        flatten += f": {rows} × {given} values are {counted(count * width // features, 'sample')} of {takes}"
    else:
        flatten += f", and make it take {count * width} ÷ the batch size"
    if not is_width:
        other = f" But if it is given a map that is {given} wide, {flatten}." if fills else ""
        return Problem(line, sentence + _maps(width), f"Write {resize}.{other}")
    other = f" But if it is flattened already, write {resize}." if width > 1 else ""
    return Problem(
        line, sentence, f"{given} looks like a map's width, so a Flatten is likely missing. If so, {flatten}.{other}"
    )


def _too_small(code: str, given: str, made: str) -> Problem:
    sentence = f"A pool's kernel is larger than its input, {times(_sizes(given))}, so it gives {times(_sizes(made))}."
    return Problem(None, sentence, "Give a larger input, pool fewer times, or pad. A pool of stride 2 halves the map.")


def _large_kernel(code: str, given: str, kernel: str) -> Problem:
    sentence = (
        f"A convolution's kernel is {times(_sizes(kernel))}, but its padded input is only {times(_sizes(given))}."
    )
    return Problem(None, sentence, "Give a larger input, pool fewer times before it, or pad.")


def _view(code: str, shape: str, total: str) -> Problem:
    sizes, count = _sizes(shape), int(total)
    part = math.prod(size for size in sizes if size != -1)
    fault = f"{count} is not a multiple of {part}" if -1 in sizes else f"that shape holds {part}"
    sentence = f"A tensor of {count} values cannot be viewed as {times(sizes)}: {fault}."
    batch = sizes[0] if sizes and sizes[0] > 0 and count % sizes[0] == 0 else None
    features = f"{count} ÷ {batch} = {count // batch}" if batch else f"{count} ÷ the batch size"
    fix = f"To flatten, write x.flatten(1). The Linear after it then takes {features} features."
    return Problem(_line_with(code, rf"\.(view|reshape)\(-1, ?{part}\)"), sentence, fix)


def _unequal(code: str, first: str, second: str) -> Problem:
    small, large = sorted((int(first), int(second)))
    sentence = f"Two tensors must be alike along an axis, but one has {first} where the other has {second}."
    if large - small == 1 and large % 2:
        sentence += (
            f" A pool of stride 2 turns {large} into {small // 2}, dropping a row, and doubling that gives {small}."
        )
    elif large - small == 1:
        sentence += f" Halving {small} and rounding up gives {large // 2}, and doubling that gives {large}."
    else:
        return Problem(None, sentence, "Crop, pad or resize one to the other's size.")
    return Problem(None, sentence, "Use input sizes that every pool divides evenly, or resize to the other's size.")


def _negative(code: str, kernel: str, size: str) -> Problem:
    sentence = f"A kernel of {kernel} meets an axis of only {counted(int(size), 'cell')}, so no window fits."
    fix = "Give a larger input, pool fewer times, or use padding='same'."
    mix_up = f" If the {size} is the channels, they are in the wrong place: TensorFlow takes them last."
    return Problem(None, sentence, fix + mix_up if size in ("1", "3") else fix)


def _empty(code: str, shape: str, kernel: str) -> Problem:
    sizes = _sizes(shape.replace("None", "1"))
    return _negative(code, kernel, str(min(sizes[1:-1], default=0)))


def _channels(code: str, given: str, takes: str, has: str) -> Problem:
    sentence = f"A convolution takes {counted(int(takes), 'channel')}, but {times(_sizes(given))} has {has}."
    is_last = _sizes(given)[-1:] == [int(takes)]
    return Problem(
        None, sentence, "The channels are last: write x.permute(0, 3, 1, 2)." if is_last else f"Make it take {has}."
    )


def _still_a_map(code: str) -> Problem:
    sentence = "The loss is given an output that is still a map, but one target for each sample."
    return Problem(None, sentence, "Put a Flatten, or a global pool and a Flatten, before the last layers.")


def _line_with(code: str, pattern: str) -> int | None:
    numbers = [number for number, line in enumerate(code.split("\n"), 1) if re.search(pattern, line)]
    return numbers[0] if len(numbers) == 1 else None


# Each message has its framework, words that mark its line, the rest of its pattern, and its explanation.
_MESSAGES: list[tuple[str, str, str, Callable[..., Problem]]] = [
    ("pytorch", "mat1 and mat2 shapes", rf" cannot be multiplied \({_N}x{_N} and {_N}x{_N}\)", _linear),
    ("pytorch", "size mismatch, m1:", rf" \[{_N} x {_N}\], m2: \[{_N} x {_N}\]", _linear),
    ("pytorch", "Given input size:", rf" \({_SHAPE}\)\. Calculated output size: \({_SHAPE}\)", _too_small),
    ("pytorch", "input size per channel:", rf" \({_SHAPE}\)\. Kernel size: \({_SHAPE}\)", _large_kernel),
    ("pytorch", r"shape ['‘]\[", rf"{_SHAPE}\]['’] is invalid for input of size {_N}", _view),
    ("pytorch", "Sizes of tensors must", rf" match [\w .]{{,40}}(?:size|Got) {_N} (?:but got size|and) {_N}", _unequal),
    ("pytorch", "The size of tensor a", rf" \({_N}\) must match the size of tensor b \({_N}\)", _unequal),
    ("pytorch", r"expected input ?\[", rf"{_SHAPE}\] to have {_N} channels, but got {_N}", _channels),
    ("pytorch", "only batches of spatial targets", r" [\w ()]{,60}dimension: 1\b", _still_a_map),
    ("tensorflow", "Negative dimension size", rf" caused by subtracting {_N} from {_N}", _negative),
    ("tensorflow", "output size would be", rf" [\w .:`]{{,60}}=[(\[]{_SHAPE}[)\]]`, `[\w ]{{,12}}=[(\[]{_N}", _empty),
]
MESSAGE_LINE = re.compile("|".join([row[1] for row in _MESSAGES] + [row[1] for row in TARGET_MESSAGES]))


def explain_message(text: str, code: str) -> tuple[str, Problem] | None:
    """The framework and the problem, if `text` has a message that is known. `code` is searched for its line."""
    flowing = " ".join(text.split())
    for framework, mark, rest, explain in _MESSAGES:
        if found := re.search(mark + rest, flowing):
            return framework, explain(code, *found.groups())
    mismatch = read_mismatch(text)
    return (mismatch.framework, mismatch.explained()) if mismatch else None
