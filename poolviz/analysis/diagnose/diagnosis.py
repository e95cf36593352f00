"""Reports the layers that turn an input into an output, or failing that, the mistake."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from poolviz.analysis.diagnose import axis_guesses, hints
from poolviz.analysis.diagnose.checking import Check, check_gradient, check_indices, check_output
from poolviz.analysis.diagnose.mistakes import MISTAKES
from poolviz.analysis.diagnose.naming import evidence, explanations
from poolviz.analysis.diagnose.other_layers import (
    ODD_BITS,
    fit_of,
    found_fit,
    in_another_framework,
    is_no_accident,
    is_odd,
    nearest_miss,
    other_layers,
)
from poolviz.analysis.diagnose.results import Diagnosis, Fit
from poolviz.analysis.diagnose.rounding import usual_roundings
from poolviz.analysis.diagnose.search import MOST_CLASSES, SEARCHED_OPS, Search, Tried
from poolviz.analysis.diagnose.tolerance import Allowance, tolerance_for
from poolviz.analysis.diagnose.usual_layers import is_a_layer, meant_layer, usual_layers
from poolviz.analysis.explain.words import option_in_words
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named, make_plan
from poolviz.plan.layout import Array
from poolviz.plan.options import Options, read_options
from poolviz.plan.plan import Plan
from poolviz.plan.steps import listed, times

SECONDS = 8
FEW_CLASSES = 3  # of each kind, when the layer is given: one that fits is nearly always the first to be tried
SEARCHED = (
    f"Searched: max, average, sum and L2; on each axis, kernels to {axis_guesses.MOST_KERNEL} and larger ones "
    f"that the sizes suggest, strides to {axis_guesses.MOST_STRIDE}, dilation to {axis_guesses.MOST_DILATION}, "
    "and padding up to the kernel or SAME; floor and ceil; each framework's divisor; padding by zeros, "
    "reflection or the edge; global and adaptive; both layouts."
)
_SEARCHABLE = ["op", "framework", "kernel", "stride", "dilation", "padding", "ceil_mode", "count_include_pad"]
_SEARCHABLE += ["pad_fill", "layout", "output_size", "p"]
_OPEN = {mistake.option for mistake in MISTAKES.values()} - {""}


def read_known(keywords: dict[str, Any]) -> dict[str, Any]:
    """Check the options that the user holds fixed. Raises PoolingError for any that cannot be used."""
    given = {name: value for name, value in keywords.items() if value is not None}
    options = read_options({"op": "max", **given})
    if options.op not in SEARCHED_OPS:
        raise PoolingError(f"diagnose searches {listed(SEARCHED_OPS)}, not {options.op!r}.")
    if not is_a_layer(given) and (others := [name for name in given if name not in _SEARCHABLE]):
        raise PoolingError(f"diagnose can use {listed(others)} only with the layer: give op and kernel too.")
    framework_named(options.framework)
    return {name: value for name, value in options.keywords().items() if name in given}


@np.errstate(invalid="ignore")  # junk in memory holds signalling NaNs
def diagnose_arrays(
    x: Array,
    y: Array,
    known: dict[str, Any],
    allowance: Allowance,
    indices: Array | None = None,
    upstream: Array | None = None,
) -> Diagnosis:
    """Diagnose an output, and then any `indices`. Given the `upstream` gradient, `y` is the input's gradient."""
    if not x.size or not y.size:
        raise PoolingError("The input and the output must each hold a number.")
    if indices is not None and upstream is not None:
        raise PoolingError("Check the indices with the output, and the gradient in a call of its own.")
    if upstream is not None:
        if not is_a_layer(known):
            raise PoolingError("To check a gradient, give the layer: at least op and kernel.")
        return _of_a_layer(x, upstream.shape, known, lambda layer: check_gradient(layer, x, upstream, y, allowance))
    search = _search(x, y, known, allowance)
    found = _with_a_layer(search, known, allowance) if is_a_layer(known) else _without_a_layer(search, allowance)
    if indices is None or not found:
        return found
    check = check_indices(found[0].layer, x, indices)
    if not check.passes:
        return why_it_fails(check, allowance)
    found.verdict += f" {check.sentence}"
    return found


@np.errstate(invalid="ignore")
def why_it_fails(check: Check, allowance: Allowance) -> Diagnosis:
    """Diagnose a failed check of a layer that has nothing left open."""
    if found := explanations([check]):
        return hints.named(*found)
    return _as_another_layer(check, _search(check.x, check.y, check.options.keywords(), allowance), allowance)


def _search(x: Array, y: Array, known: dict[str, Any], allowance: Allowance) -> Search:
    searchable = {name: value for name, value in known.items() if name in _SEARCHABLE}
    return Search(x, y, searchable, tolerance_for(x, y, allowance, known.get("op")), time.perf_counter() + SECONDS)


def _as_another_layer(check: Check, search: Search, allowance: Allowance) -> Diagnosis:
    search.most_classes = FEW_CLASSES
    others = [each for each in [next(in_another_framework(check, allowance), None)] if each]
    if not others and check.part == "output" and check.options.op in SEARCHED_OPS:
        others = other_layers(search, check)
    diagnosis = hints.failed(check, others) if others else hints.unknown(check)
    diagnosis.searched = "The search for another layer was cut short, at its limits." if search.is_cut else ""
    return diagnosis


def _of_a_layer(
    x: Array,
    pooled: tuple[int, ...],
    known: dict[str, Any],
    check: Callable[[Options], Check],
    otherwise: Callable[[Check], Diagnosis] = hints.unknown,
) -> Diagnosis:
    """Check the layer, and the usual ways to complete it. If all fail, a named mistake comes before `otherwise`."""
    meant, checks = meant_layer(x.shape, pooled, known), []
    for layer in usual_layers(x.shape, pooled, known) or [meant]:
        checks.append(last := check(layer))
        if last.passes:
            return passed(last, *_left_out(layer, x.shape, known))
    # Of the ways to complete it, the one with the defaults, and then those that come nearest.
    checks.sort(key=lambda each: (each.options != meant, each.count))
    if found := explanations(checks, _OPEN - known.keys()):
        diagnosis = hints.named(*found)
        diagnosis.searched = f"{_left_out(found[0].check.options, x.shape, known)[1]} {diagnosis.searched}".strip()
        return diagnosis
    return otherwise(checks[0])


def _left_out(layer: Options, shape: tuple[int, ...], known: dict[str, Any]) -> tuple[str, str]:
    """The options that are not the defaults though the user left them out, and a sentence that says so."""
    usual = meant_layer(shape, (), known)
    names = [name for name, value in layer.keywords().items() if name not in known and value != getattr(usual, name)]
    taken = listed(option_in_words(name, getattr(layer, name)) for name in names) if names else ""
    return taken, taken and f"You left out {listed(names)}, and this is with {taken}, not the default."


def passed(check: Check, taken: str = "", cause: str = "") -> Diagnosis:
    """Report a check that passes, with any doubt about its rounding. `taken` are options that had to be assumed."""
    if not taken and check.rounding and check.may_be_cut_off and check.rounded_by != "truncation":
        taken = "whole numbers"
    verdict = check.sentence.replace("Pass:", f"Pass, if you meant {taken}:") if taken else check.sentence
    diagnosis = Diagnosis([], [], verdict)
    diagnosis.rounding, diagnosis.tolerance = check.rounding, check.tolerance.reason
    if not isinstance(check.plan, Plan):
        return diagnosis
    fit = fit_of(check.options, make_plan(check.x.shape, check.options), cause=cause)
    if check.rounded_by == "truncation":
        fit = replace(fit, frameworks=(check.options.framework,))
    elif diagnosis.rounding:
        rules, ways = usual_roundings(), check.roundings
        agreeing = (n for n in fit.frameworks if n not in rules or rules[n] in ways or n == check.options.framework)
        fit = replace(fit, frameworks=tuple(agreeing))
        if not check.plan.quantised and (ways == ["half_up"] or check.may_be_cut_off):
            # Right to the nearest whole number, but perhaps by luck, or as no framework rounds.
            strict = check_output(check.options, check.x, check.y, Allowance(), is_strict=True)
            found = None if strict.passes else explanations([strict], is_quick=True)
            names = ("truncation", "floor") if check.may_be_cut_off else ("half_up",)
            diagnosis.hints = [hint for hint in hints.named(*found).hints if hint.mistake in names][:1] if found else []
        if check.may_be_cut_off and diagnosis.hints:
            doubt = "Your average may drop the fraction, and be right here by luck."
            diagnosis.hints = [replace(diagnosis.hints[0], cause=doubt, example="")]
    diagnosis.append(fit)
    return diagnosis


def _with_a_layer(search: Search, known: dict[str, Any], allowance: Allowance) -> Diagnosis:
    x, y, is_searchable = search.x, search.y, known.keys() <= set(_SEARCHABLE)

    def otherwise(check: Check) -> Diagnosis:
        search.most_classes = MOST_CLASSES if check.wrong is None else FEW_CLASSES
        is_rounded = isinstance(check.plan, Plan) and (check.plan.quantised or check.rounded_by)
        fits = search.fits() if is_searchable and not is_rounded else []
        # Where the layer as given has the right shape, one that only happens to fit must not pass for right.
        fits = [each for each in fits if check.wrong is None or is_no_accident(each.plan, y, known)]
        if not fits:
            return _as_another_layer(check, search, allowance)
        found = _found(search, fits)
        found[0] = replace(found[0], cause=found[0].cause or "This is not the default for what you left out.")
        return found

    search.check_limits()
    is_strict = "framework" in known and not framework_named(known["framework"]).is_real
    try:
        return _of_a_layer(x, y.shape, known, lambda layer: check_output(layer, x, y, allowance, is_strict), otherwise)
    except PoolingError:
        # The defaults give no layer, as on three axes with one number for a kernel, but a search may.
        if is_searchable and (fits := search.fits()):
            return _found(search, fits)
        raise


def _found(search: Search, fits: list[Tried]) -> Diagnosis:
    many = f"This data cannot tell {len(fits)} or more layers apart. A larger or more varied input would."
    verdict = many if len(fits) > 1 else "One layer fits."
    if is_odd(fits[0].plan, search.known) and not is_no_accident(fits[0].plan, search.y, search.known):
        verdict += f" {hints.ACCIDENT}"
    diagnosis = Diagnosis([found_fit(each, each is fits[0], search.known) for each in fits], [], verdict)
    if search.tolerance.absolute == 0.5 and fits[0].options.op == "avg":
        diagnosis.rounding = check_output(fits[0].options, search.x, search.y, Allowance()).rounding
    return _with_search(diagnosis, search)


def _with_search(diagnosis: Diagnosis, search: Search) -> Diagnosis:
    used = f" Held fixed: {listed(search.known)}." if search.known else ""
    diagnosis.searched = SEARCHED + used + (" The search was cut short, at its limits." if search.is_cut else "")
    diagnosis.tolerance = search.tolerance.reason
    return diagnosis


def _without_a_layer(search: Search, allowance: Allowance) -> Diagnosis:
    x, y, known, fits = search.x, search.y, search.known, search.fits()
    if fits and (not is_odd(fits[0].plan, known) or is_no_accident(fits[0].plan, y, known)):
        return _found(search, fits)
    checks = []
    for layer in usual_layers(x.shape, y.shape, known):
        with suppress(PoolingError):
            checks += [] if search.is_late else [check_output(layer, x, y, allowance)]
    checks.sort(key=lambda each: each.count)
    if checks and checks[0].passes and not fits:  # the search takes only an output with the input's axes
        return passed(checks[0])
    guess = _mistake_in_a_guess([each for each in checks if not each.passes], known, bool(fits))
    if fits:
        found = _found(search, fits)
        if guess is not None:
            found.hints = guess.hints
            found.verdict += f" A usual layer with a mistake gives this output too. {guess.verdict}"
        return found
    if guess is not None:
        guess.verdict = f"No layer fits. {guess.verdict}"
        return guess
    diagnosis = Diagnosis([], other_layers(search, None), "No layer that was searched fits.")
    if not diagnosis.hints and (miss := nearest_miss(search)):
        diagnosis.hints, diagnosis.where = [miss[0]], miss[1]
    if not search.layouts:
        shapes = f"{times(x.shape)} became {times(y.shape)}"
        diagnosis.verdict += f" Pooling keeps the axes, the batch and the channels, but {shapes}."
    if not diagnosis.hints:
        diagnosis.verdict += " The cause is unknown. Give the layer that you meant, to see which cells are wrong."
    return _with_search(diagnosis, search)


def _mistake_in_a_guess(checks: list[Check], known: dict[str, Any], is_quick: bool) -> Diagnosis | None:
    """A named mistake in a usual layer, if the data is enough to tell both."""
    checks = [each for each in checks if evidence(each.y, each.plan.op) >= ODD_BITS / 4]
    if not (found := explanations(checks, _OPEN - known.keys(), is_quick)):
        return None
    check = found[0].check
    # Unwritten cells fit any layer, so the others must show which it is.
    if (
        any("unwritten" in each.names for each in found[1])
        and 2 * check.count > check.y.size
        and not found[1][0].forms[1:]
    ):
        return None
    diagnosis = hints.named(*found)
    meant = Fit(check.options, check.x.shape).description
    diagnosis.verdict = f"This seems to be meant: {meant} {diagnosis.verdict}"
    return diagnosis
