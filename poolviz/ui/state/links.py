"""A view to and from the address. Links outlive releases: a change of meaning needs a new VERSION."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote_plus

import numpy as np

from poolviz.analysis.explain.box_steps import BOX_STAGES
from poolviz.analysis.port.avoiding import read_avoided
from poolviz.analysis.port.port import TARGETS
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.io.cells import read_number
from poolviz.io.patterns import PATTERNS
from poolviz.io.raw import DTYPES, DUMP_TYPES
from poolviz.io.size_limit import check_size
from poolviz.io.writing import number_texts
from poolviz.plan.checks import LARGEST_OPTION, flag, is_sequence, one_of, quoted, whole
from poolviz.plan.layer import each_axis
from poolviz.plan.layout import Array
from poolviz.plan.option_text import option_text, read_flag, read_sizes
from poolviz.plan.options import OPTION_READERS, Options
from poolviz.plan.steps import times
from poolviz.ui.state.boxes import completed
from poolviz.ui.state.networks import BLANK, FIRST_ROWS, in_own_order
from poolviz.ui.state.source import LOST, OWN, Cell, OwnData, Source
from poolviz.ui.state.view import HIDDEN, PER_AXIS, SHOWS, UPSTREAM, Network, View

VERSION = "1"
PINNED = "pinned_"
MOST_LINKED_VALUES = 1024
MOST_LINKED_CHARACTERS = 6000  # servers and chat programs cut addresses at about 8,000
LOST_DATA = "Your numbers were too large for a link, so random numbers stand in. Open or paste them again."
LOST_NETWORK = "It was too long for a link. Paste or open it again."
KNOWABLE = ("op", "framework", "kernel", "stride", "padding")

_PLAIN = View(Options("max"))
_NAME_LISTS = ("between", "hide", "known", "repair_for", "avoid")
_OWN_FIELDS = {
    "model": ("network", "row", "unfolded", "model", "model_sizes", "node", "runtime", "repair_for", "fixes_size"),
    "check": ("mine", "dy", "checked", "atol", "rtol"),
}
# The fields of a view that are one parameter each, with their readers, which take its name and its text.
_FIELDS: dict[str, Callable[[str, str], Any]] = {
    **dict.fromkeys(("batch", "channel", "box", "node"), lambda name, text: _wholes(name, text)[0]),
    **dict.fromkeys(
        ("lowerings", "uneven", "split", "default_size", "fixes_size"),
        lambda name, text: flag(name, read_flag(name, text)),
    ),
    **dict.fromkeys(("tab", "code", "model", "row", "runtime"), lambda name, text: text[:60]),
    **dict.fromkeys(("window", "zoom", "sizes", "model_sizes", "unfolded"), lambda name, text: _wholes(name, text)),
    "corner": lambda name, text: _wholes(name, text, least=-LARGEST_OPTION),
    "show": lambda name, text: one_of(name, text, SHOWS),
    "stage": lambda name, text: one_of(name, text, BOX_STAGES),
    "engine": lambda name, text: one_of(name, text, ["cpu", "gpu"]),
    "between": lambda name, text: tuple(framework_named(each).name for each in text.split(",")[:2]),
    "repair_for": lambda name, text: tuple(dict.fromkeys(framework_named(each).name for each in text.split(","))),
    "avoid": lambda name, text: read_avoided(text),
    "hide": lambda name, text: read_hidden(text),
    "known": lambda name, text: tuple(one_of(name, each, KNOWABLE) for each in text.split(",")),
    "checked": lambda name, text: one_of(name, text, ["output", "indices", "gradient"]),
    **dict.fromkeys(("atol", "rtol"), lambda name, text: read_tolerance(name, text)),
    "vector_type": lambda name, text: one_of(name, text, DUMP_TYPES),
    "from_": lambda name, text: framework_named(text).name,
    "to": lambda name, text: one_of(name, text, TARGETS),
}


def for_page(view: View, page: str) -> View:
    """Return the view without the work that only other pages show, which a link would give away unseen."""
    others = [name for owner, names in _OWN_FIELDS.items() if owner != page for name in names]
    return replace(view, **{name: getattr(_PLAIN, name) for name in others})


def encode(view: View) -> dict[str, str]:
    """Return the address's parameters. What is too large for a link is marked as lost."""
    source = view.source
    params = {
        "v": VERSION,
        "shape": option_text(source.shape),
        "data": OWN if source.pattern == LOST else source.pattern,
    }
    if source.seed and not source.shown_own:
        params["data_seed"] = str(source.seed)
    params |= _linked_numbers(source) or ({"edits": LOST} if source.edits and not source.shown_own else {})
    for name in _FIELDS:
        if (value := getattr(view, name)) != getattr(_PLAIN, name):
            params[name.rstrip("_")] = ",".join(value) if name in _NAME_LISTS else option_text(value)
    if view.upstream.pattern != UPSTREAM.pattern:
        params["upstream"] = view.upstream.pattern
    if view.upstream.edits:
        params["upstream_edits"] = (_linked_numbers(view.upstream) or {"edits": LOST})["edits"]
    for role, own in _checked_arrays(view).items():
        numbers = _linked_array(own.array) if holds_output(view) else None
        params[f"{role}_shape"] = option_text(own.array.shape)
        params |= {f"{role}_{name}": text for name, text in (numbers or {"values": LOST}).items()}
    text, input_shape, framework = view.network
    network = {
        "network": text if holds_network(view) else LOST,
        "input": option_text(input_shape),
        "read_as": framework,
    }
    params |= {name: value for name, value in network.items() if value}
    layers = (_linked_options(view.pinned, PINNED) if view.pinned else {}) | _linked_options(view.options)
    if LOST in (params | layers).values() or (source.shown_own and "values" not in params):
        # Two views that differ only in what is lost need two addresses, for Back to tell them apart.
        params["id"] = f"{hash((source, view.upstream, view.mine, view.dy, view.network, view.options.rois)) % 2**32:x}"
    # `op` comes last, so that a link which was cut off can be told from a whole one.
    return params | layers


def _linked_options(options: Options, prefix: str = "") -> dict[str, str]:
    given = options.keywords() | ({} if holds_boxes(options) else {"rois": LOST})
    return {prefix + name: option_text(given[name]) for name in OPTION_READERS if name in given}


def holds_boxes(options: Options) -> bool:
    return options.rois is None or (
        len(options.rois) < 500 and len(option_text(options.rois)) <= MOST_LINKED_CHARACTERS / 2
    )


def holds_data(source: Source) -> bool:
    return not (source.shown_own or source.edits) or _linked_numbers(source) is not None


def holds_output(view: View) -> bool:
    """Whether a link has room for the user's output, beside the input."""
    numbers = [_linked_array(own.array) for own in _checked_arrays(view).values()]
    length = sum(map(_length, [*numbers, _linked_numbers(view.source)]))
    return bool(numbers) and all(numbers) and length <= MOST_LINKED_CHARACTERS


def _checked_arrays(view: View) -> dict[str, OwnData]:
    return {role: own for role, own in (("mine", view.mine), ("dy", view.dy)) if own}


def holds_network(view: View) -> bool:
    """Whether a link has room for the network's text, beside the user's numbers."""
    return len(quote_plus(view.network.text)) + _length(_linked_numbers(view.source)) <= MOST_LINKED_CHARACTERS


def _length(params: dict[str, str] | None) -> int:
    return sum(map(len, (params or {}).values()))


def _linked_array(array: Array) -> dict[str, str] | None:
    if array.size > MOST_LINKED_VALUES:
        return None
    return {"dtype": array.dtype.name, "values": "_".join(number_texts(array))}


def _linked_numbers(source: Source) -> dict[str, str] | None:
    if own := source.shown_own:
        params = _linked_array(own.array)
    elif source.edits:
        params = {"edits": "_".join(f"{option_text(cell)}~{option_text(v)}" for cell, v in source.edits)}
    else:
        return None
    return params if _length(params) <= MOST_LINKED_CHARACTERS else None


def decode(params: Mapping[str, str]) -> tuple[View, list[str]]:
    """Return as much of the view as can be read, and a sentence for each part that cannot."""
    view, problems, known = _PLAIN, [], {"v", "id", "dtype", "mine_dtype", "mine_shape", "dy_dtype", "dy_shape"}
    if params.get("v", VERSION) != VERSION:
        problems.append(f"This link has format {quoted(params['v'])}, which this version may misread.")
    elif "v" in params and "op" not in params:
        problems.append("This link seems to be cut off, so some of its settings may be missing.")

    def read(name: str, change: Callable[[View, str], View]) -> None:
        nonlocal view
        known.add(name)
        try:
            view = change(view, params[name]) if name in params else view
        except PoolingError as error:
            problems.append(f"The link's {name} was left out. {error}")

    for name in OPTION_READERS:
        read(name, partial(_with_option, name))
        read(PINNED + name, partial(_with_pinned, name))
    read("shape", lambda v, text: _with_data(v, pattern_shape=_shape(text)))
    read("data_seed", lambda v, text: _with_data(v, seed=_wholes("data_seed", text)[0]))
    read("data", _with_pattern)
    read("values", lambda v, text: _with_values(v, text, params.get("dtype", "float32")))
    read("mine_values", lambda v, text: replace(v, mine=_linked_output("mine", text, params)))
    read("dy_values", lambda v, text: replace(v, dy=_linked_output("dy", text, params)))
    read("stack", lambda v, text: _with_stack(v, _not_lost(text, LOST_NETWORK), "1x28x28"))
    read("stack_shape", lambda v, text: _with_stack(v, v.network.text, text))
    read("input", lambda v, text: _with_network(v, input_shape=_wholes("input", text, least=1)))
    read("read_as", lambda v, text: _with_network(v, framework=text[:60]))
    read("network", lambda v, text: _with_network(v, text=BLANK if text == LOST else text))
    if params.get("network") == LOST:
        problems.append(f"The link's network was left out. {LOST_NETWORK}")
    read("edits", lambda v, text: _with_data(v, edits=_edits(text)))
    read(
        "upstream",
        lambda v, text: replace(v, upstream=replace(UPSTREAM, pattern=one_of("upstream", text, [*PATTERNS]))),
    )
    read("upstream_edits", lambda v, text: replace(v, upstream=replace(v.upstream, edits=_edits(text))))
    for name in _FIELDS:
        read(name.rstrip("_"), partial(_with_field, name))
    if view.source.pattern == LOST:
        problems.append(LOST_DATA)
    try:
        for layer, name in itertools.product(filter(None, (view, view.pinned_view)), PER_AXIS):
            each_axis(name, getattr(layer.options, name), layer.layout)
    except PoolingError as error:
        problems.append(f"The link's layer was changed to fit its input. {error}")
        view = (view.with_options(output_size=None) if view.options.is_regions else view).with_source(view.source)
    if view.options.is_regions:
        view = completed(view)
    unknown = params.keys() - known
    problems += [f"The link's {quoted(name)} is not a setting, and was left out." for name in sorted(unknown)[:5]]
    return view, problems


def read_tolerance(name: str, text: str) -> float:
    try:
        if 0 <= (value := read_number(text.strip())) < 1e300:
            return value
    except ValueError:
        pass
    raise PoolingError(f"{name} must be a finite number, 0 or more, not {quoted(text)}.")


def read_hidden(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(one_of("hide", name, HIDDEN) for name in text.split(",")))


def _with_field(name: str, view: View, text: str) -> View:
    return replace(view, **{name: _FIELDS[name](name.rstrip("_"), text)})


def _with_option(name: str, view: View, text: str) -> View:
    if (name, text) == ("rois", LOST):
        raise PoolingError("There were too many boxes for a link.")
    view = view.with_options(**{name: OPTION_READERS[name](name, text)})
    framework_named(view.options.framework)
    return view


def _with_pinned(name: str, view: View, text: str) -> View:
    return replace(view, pinned=_with_option(name, View(view.pinned or Options("max")), text).options)


def _with_network(view: View, **changes: Any) -> View:
    return replace(view, network=view.network._replace(**changes))


def _with_stack(view: View, text: str, shape_text: str) -> View:
    """A stack's input has no batch axis, and has its channels first in every framework."""
    shape, network = _wholes("stack_shape", shape_text), Network(text or FIRST_ROWS.text)
    if not 2 <= len(shape) <= 4 or not min(shape) or max(shape) > 2**24:
        raise PoolingError("A stack's input is its channels and one to three sizes up to 2²⁴, such as 3x224x224.")
    return replace(view, network=network._replace(input_shape=in_own_order(network, shape)))


def _with_data(view: View, **changes: Any) -> View:
    return replace(view, source=replace(view.source, **changes))


def _wholes(name: str, text: str, least: int = 0) -> tuple[int, ...]:
    sizes = read_sizes(name, text)
    return tuple(whole(name, size, least) for size in (sizes if is_sequence(sizes) else [sizes]))


def _shape(text: str) -> tuple[int, ...]:
    shape = _wholes("shape", text, least=1)
    if len(shape) > 5:
        raise PoolingError(f"It has {len(shape)} axes, and pooling takes one to five.")
    check_size("The input", shape)
    return shape


def _with_pattern(view: View, text: str) -> View:
    name = one_of("data", text, [*PATTERNS, OWN])
    return _with_data(view, pattern=LOST if name == OWN else name)  # until `values` has been read


def _not_lost(text: str, why: str) -> str:
    if text == LOST:
        raise PoolingError(why)
    return text


def _with_values(view: View, text: str, dtype_name: str) -> View:
    array = _array(text, view.source.shape, dtype_name)
    return replace(view, source=view.source.with_own(array, "the link's numbers"))


def _linked_output(role: str, text: str, params: Mapping[str, str]) -> OwnData:
    values, shape = _not_lost(text, "Your output was too large for a link."), _shape(params.get(f"{role}_shape", "1"))
    return OwnData(_array(values, shape, params.get(f"{role}_dtype", "float32")), "the link's numbers")


def _array(text: str, shape: tuple[int, ...], dtype_name: str) -> Array:
    cells = text.split("_")
    dtype = np.dtype(one_of("dtype", dtype_name, ["bool", *DTYPES]))
    if len(cells) != math.prod(shape):
        raise PoolingError(f"A {times(shape)} array needs {math.prod(shape)} values, not {len(cells)}.")
    try:
        with np.errstate(over="raise"):
            array = np.array([read_number(cell) if dtype.kind == "f" else int(cell) for cell in cells], dtype)
    except (ValueError, ArithmeticError):
        raise PoolingError(f"They are not all {dtype.name} numbers.") from None
    return array.reshape(shape)


def _edits(text: str) -> tuple[tuple[Cell, float], ...]:
    pairs = [edit.partition("~") for edit in _not_lost(text, "There were too many edited cells for a link.").split("_")]
    return tuple((_wholes("edits", at), read_number(value)) for at, _, value in pairs)
