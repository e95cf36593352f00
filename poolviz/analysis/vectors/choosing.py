"""Chooses a few inputs on which every mistake that can affect a layer shows."""

import math
from dataclasses import replace
from typing import Any

import ml_dtypes
import numpy as np

from poolviz.analysis.diagnose.checking import Check, right_output
from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.analysis.diagnose.mistakes.rows import Numbers
from poolviz.analysis.diagnose.rounding import ROUNDING_WORDS
from poolviz.analysis.diagnose.tolerance import EXACT, RELATIVE, Tolerance
from poolviz.analysis.diagnose.trial import LARGEST_UNIT, Form, Trial, can_try
from poolviz.analysis.explain.number_text import exact
from poolviz.analysis.vectors.inputs import candidates
from poolviz.analysis.vectors.vector import Vector, Vectors
from poolviz.engines import backward as backward_engine
from poolviz.engines import forward
from poolviz.engines.dtypes import DType, as_numbers
from poolviz.errors import PastLimit, PoolingError
from poolviz.frameworks import any_plan, backward_plan, framework_named
from poolviz.io.raw import DUMP_TYPES
from poolviz.io.size_limit import check_size
from poolviz.plan.checks import one_of
from poolviz.plan.layout import Array
from poolviz.plan.options import INT8_OPTIONS, Options
from poolviz.plan.plan import Plan
from poolviz.plan.steps import listed

MOST_VALUES = 2**22
MOST_READS = 2**28
SAMPLE, SAMPLE_READS = 8192, 2**17
Key = tuple[str, int]  # a part, and the number of a form among that part's


def read_dtype(dtype: Any) -> DType:
    """A number type, from its name, or from NumPy's or PyTorch's object for it."""
    name = np.dtype(dtype).name if isinstance(dtype, type | np.dtype) else str(dtype).removeprefix("torch.")
    name = one_of("dtype", name, DUMP_TYPES)
    return np.dtype(ml_dtypes.bfloat16) if name == "bfloat16" else np.dtype(str(name))


def choose_vectors(
    shape: tuple[int, ...], options: Options, dtype: DType, return_indices: bool = False, backward: bool = False
) -> Vectors:
    """Test vectors for a layer. They hold a max's indices, or a gradient, if asked to."""
    plan = _checked_plan(shape, options, dtype, return_indices, backward)
    whole = dtype if dtype.kind in "iu" else None
    floor = (
        -math.inf if dtype.kind == "u" else max(np.iinfo(dtype).min + 1.0 if whole is not None else -math.inf, -9999.0)
    )
    numbers = Numbers(whole, whole is not None, (floor if options.op == "max" else 0, 6))  # as ReLU6 clamps
    forms: dict[Key, Form] = {}
    kept: list[tuple[Vector, set[Key]]] = []
    rounded_by = ""
    for name, x in candidates(plan, dtype):
        vector, checks = _answered(name, x, options, return_indices, backward)
        trials = {check.part: Trial(check) for check in checks}
        if not kept:
            rounded_by = checks[0].rounded_by
            for part, trial in trials.items():
                trial.numbers = numbers
                forms |= {(part, at): form for at, form in enumerate(trial.forms(trial.right))}
        open_forms = {key: form for key, form in forms.items() if not any(key in caught for _, caught in kept)}
        shows_tail = _shows_unwritten(vector) and not any(_shows_unwritten(other) for other, _ in kept)
        if not kept or shows_tail or _caught(trials, open_forms):
            kept.append((vector, _caught(trials, forms)))
    return Vectors(_named(_without_spares(kept), forms), options, _notes(plan, options, rounded_by))


def _checked_plan(shape: tuple[int, ...], options: Options, dtype: DType, has_indices: bool, backward: bool) -> Plan:
    if options.is_regions or options.traits.is_random:
        raise PoolingError(f"There are test vectors for max, avg, sum and lp, and not for {options.op!r}.")
    check_size("A test vector", shape, MOST_VALUES)
    plan = any_plan(shape, options, has_indices)
    assert isinstance(plan, Plan)
    check_size("A test vector's output", plan.output_shape, MOST_VALUES)
    check_size("A test vector with its padding", plan.layout.shape_with(tuple(a.size for a in plan.axes)), MOST_VALUES)
    if not math.prod(shape):
        raise PoolingError("The shape holds no number.")
    if dtype.kind in "iu" and (backward or options.traits.has_power):
        raise PoolingError(f"{'A gradient' if backward else 'An Lp pool'} needs a float dtype, and this is {dtype}.")
    if backward and options.traits.has_power:
        raise PoolingError("There are no test vectors for the gradient of an Lp pool.")
    taps = math.prod(axis.kernel for axis in plan.axes)
    if plan.reads > MOST_READS or taps * (math.prod(plan.counts) if backward else 1) > LARGEST_UNIT:
        raise PastLimit("This layer reads too many cells for test vectors. A smaller shape shows the same mistakes.")
    return plan


def _answered(name: str, x: Array, options: Options, has_indices: bool, backward: bool) -> tuple[Vector, list[Check]]:
    """A vector for this input, and for each of its answers a check in which that answer is the user's."""
    cells, is_whole = as_numbers(x), x.dtype.kind in "iu"
    plan, output, rounded_by = right_output(options, cells, is_whole, is_strict=True)
    if is_whole and not np.isfinite(output).all():
        raise PoolingError(f"A window holds no input cell, and {x.dtype} has no number for its result.")
    output = output.astype(output.dtype if is_whole and options.op == "sum" else x.dtype)
    size = 0.0
    if not is_whole and options.op != "max":
        size = float(max(np.abs(cells).max(), np.abs(np.nan_to_num(as_numbers(output), posinf=0, neginf=0)).max()))
    vector = Vector(name, x, output, 0.0)
    if has_indices:
        vector = replace(vector, indices=forward.run(any_plan(x.shape, options, True), cells).indices)
    if backward:
        dy = (np.random.default_rng(0).integers(32, 128, output.shape) / 16).astype(x.dtype)
        dx = backward_engine.run(way_back := backward_plan(x.shape, options), cells, as_numbers(dy))
        vector, size = (
            replace(vector, grad_output=dy, grad_input=dx.astype(x.dtype)),
            max(size, float(np.abs(dx).max())),
        )
    vector = replace(vector, atol=float(f"{size * RELATIVE.get(x.dtype.name, 0):.2g}"))
    tolerance = Tolerance(0, vector.atol, "")

    def check(plan: Any, answer: Array, **more: Any) -> Check:
        answer = as_numbers(answer)
        return Check(options, plan, cells, answer, answer, np.zeros(answer.shape, bool), **more)

    checks = [check(plan, output, tolerance=tolerance, rounded_by=rounded_by)]
    if vector.indices is not None:
        checks.append(check(any_plan(x.shape, options, True), vector.indices, tolerance=EXACT, part="indices"))
    if backward:
        checks.append(check(way_back.plan, dx, tolerance=tolerance, part="gradient", upstream=as_numbers(dy)))
    assert all(map(can_try, checks))
    return vector, checks


def _caught(trials: dict[Any, Trial], forms: dict[Key, Form]) -> set[Key]:
    samples = {part: trial.sample(SAMPLE, SAMPLE_READS) for part, trial in trials.items()}

    def fails(part: str, form: Form) -> bool:
        trial = trials[part]
        return not trial.has_shape(form.attempt) or bool(trial.run(form.attempt, samples[part]).differs.any())

    return {key for key, form in forms.items() if fails(key[0], form)}


def _shows_unwritten(vector: Vector) -> bool:
    """Every last row, column and tail holds the last cell, which cleared memory must not get right."""
    return bool(abs(float(vector.output.flat[-1])) > vector.atol)


def _without_spares(kept: list[tuple[Vector, set[Key]]]) -> list[tuple[Vector, set[Key]]]:
    """Drop each vector that the others make needless. The first stays, since it is the best to diagnose."""
    for entry in kept[:0:-1]:
        others = [each for each in kept if each is not entry]
        is_covered = entry[1] <= set().union(*(caught for _, caught in others))
        if is_covered and (not _shows_unwritten(entry[0]) or any(_shows_unwritten(vector) for vector, _ in others)):
            kept = others
    return kept


def _named(kept: list[tuple[Vector, set[Key]]], forms: dict[Key, Form]) -> list[Vector]:
    """A vector is said to catch a mistake if it catches the most usual of its forms that can matter."""
    usual: dict[str, Key] = {}
    for key, form in forms.items():
        if any(key in caught for _, caught in kept):
            usual.setdefault(form.mistake.name, key)
    vectors = []
    for vector, caught in kept:
        names = [name for name in MISTAKES if usual.get(name) in caught]
        vectors.append(replace(vector, catches=(*names, *(["unwritten"] if _shows_unwritten(vector) else []))))
    return vectors


def _notes(plan: Plan, options: Options, rounded_by: str) -> list[str]:
    layout, notes = plan.layout, []
    hidden = {
        "two batch items": layout.batch == 1 and layout.outer_axes == 2,
        "two channels": layout.channels == 1 and layout.outer_axes > 0,
        "a height that differs from the width": len(layout.spatial) > 1 and layout.spatial[-1] == layout.spatial[-2],
    }
    if wishes := [name for name, is_so in hidden.items() if is_so]:
        notes.append(f"A shape with {listed(wishes)} would show more mistakes in addresses.")
    if rule := plan.quantised if options.keywords().keys() & set(INT8_OPTIONS) else None:
        scales = "The input has scale {} and zero point {}, and the output {} and {}."
        notes.append(scales.format(*map(exact, rule[:4])))
    if rounded_by:
        framework = framework_named(options.framework)
        why = f". That is a guess: poolviz has no rule for {framework.who}'s rounding in this layer"
        why = why if framework.is_real else ", since no framework is named"
        notes.append(f"The average {ROUNDING_WORDS[rounded_by]}{why}.")
    return notes
