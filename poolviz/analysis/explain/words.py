"""Writes a layer's options in words, for reports, exercises and suggestions."""

from dataclasses import replace
from typing import Any

import numpy as np

from poolviz.analysis.explain.explanation import op_title
from poolviz.analysis.explain.number_text import exact
from poolviz.frameworks import any_plan, framework_named, layer_for
from poolviz.plan.options import Options
from poolviz.plan.steps import times

_OPS = {"avg": "an average", "max": "a max"}


def sizes_in_words(value: object) -> str:
    """Write an option that has an entry for each axis, as one entry where the axes agree."""
    entries = value if isinstance(value, tuple) else (value,)
    texts = [f"{at[0]} before and {at[1]} after" if at[0] != at[-1] else str(at[0]) for at in map(np.ravel, entries)]
    return texts[0] if len(set(texts)) == 1 else times(f"({text})" if " " in text else text for text in texts)


def option_in_words(name: str, value: Any, in_full: bool = False) -> str:
    """Write one option as a phrase, such as "stride 2". `in_full` adds what a newcomer may not know."""
    if value is None:
        return "fixed windows" if name == "output_size" else f"no {name}"
    match name, value:
        case "op", _:
            return _OPS.get(value, str(value))
        case "framework", _:
            return f"as in {framework_named(value).title}"
        case "ceil_mode", _:
            return "ceil mode" if value else "floor rounding"
        case "count_include_pad", _:
            return f"padding {'counted' if value else 'not counted'}{' in the divisor' if in_full else ''}"
        case "pad_fill", _:
            return f"padding filled by {value}" if isinstance(value, str) else f"padding filled with {exact(value)}"
        case "divisor_override", _:
            return f"divided by {value}"
        case "kernel", tuple() if in_full:
            return f"kernel {times(value)}"
        case "padding", str():
            return f"{value.upper()} padding"
        case "padding", _ if not np.any(value):
            return "no padding"
        case "padding", _ if in_full and "before" not in sizes_in_words(value):
            return f"padding {sizes_in_words(value)} on each side"
    return f"{name} {exact(value) if isinstance(value, float) else sizes_in_words(value)}"


def _phrases(options: Options, in_full: bool) -> list[str]:
    """Only the options that make a difference are named."""
    is_padded = options.padding != "valid" and (isinstance(options.padding, str) or np.any(options.padding))
    matters = {
        "kernel": True,
        "stride": True,
        "dilation": True,
        "padding": is_padded or in_full,
        "ceil_mode": options.ceil_mode,
        "pad_fill": True,
        "count_include_pad": options.op == "avg" and is_padded and options.pad_fill is None,
        "divisor_override": True,
    }
    given = options.keywords()
    phrases = [option_in_words(name, given[name], in_full) for name in matters if matters[name] and name in given]
    if options.layout == "channels_last" and not in_full:
        phrases.append("channels last")
    if framework_named(options.framework).is_real:
        phrases.append(option_in_words("framework", options.framework))
    return phrases


def options_in_words(options: Options) -> str:
    """Name a layer and the options that were given, as in "max pool, kernel 3, stride 2, padding 1, ceil mode"."""
    if options.is_regions:
        return op_title(options.op)
    title = f"L{options.p or 2:g} pool" if options.traits.has_power else op_title(options.op).lower()
    if options.is_adaptive:
        return f"adaptive {title} to {times(np.ravel(options.output_size or 1))}"
    if sizes_in_words(options.kernel) == "global" and not options.padding:
        return f"global {title}"
    return ", ".join([title, *_phrases(options, in_full=False)])


def layer_in_words(shape: tuple[int, ...], options: Options) -> str:
    """Write all that a student needs to work a layer out by hand, the framework's defaults included."""
    if options.is_regions or options.is_adaptive:
        scale = f" and spatial scale {exact(options.spatial_scale or 1)}" if options.is_regions else ""
        return f"Output {times(any_plan(shape, options).counts)}{scale}."
    layer = layer_for(shape, replace(options, pad_fill=None))
    kernel, stride, dilation = zip(*((axis.kernel, axis.stride, axis.dilation) for axis in layer.axes), strict=True)
    pads = tuple((axis.begin, axis.end) for axis in layer.axes)
    full = replace(options, kernel=kernel, stride=stride, dilation=dilation if max(dilation) > 1 else None)
    full = replace(full, padding=pads if layer.padding == "explicit" else layer.padding)
    full = replace(full, ceil_mode=layer.ceil_mode, count_include_pad=layer.count_include_pad)
    return as_sentence(", ".join(_phrases(full, in_full=True)))


def as_sentence(words: str) -> str:
    """Give a phrase its capital letter and full stop, and leave its other letters as they are."""
    return f"{words[0].upper()}{words[1:]}."
