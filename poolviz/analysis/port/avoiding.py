"""The options that a port can be asked to do without, for a converter that rejects them."""

from collections.abc import Callable
from typing import NamedTuple

from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.plan.checks import is_sequence, one_of, quoted
from poolviz.plan.layer import Feature, Layer


class Avoidable(NamedTuple):
    title: str
    is_used_by: Callable[[Layer], bool]
    synonyms: tuple[str, ...] = ()


def _feature(feature: Feature, *synonyms: str) -> Avoidable:
    return Avoidable(feature.value, lambda layer: layer.uses(feature), synonyms)


def _is_adaptive(layer: Layer) -> bool:
    """A framework that has adaptive pooling may write a global pool as one."""
    return layer.is_adaptive or (layer.is_global and framework_named(layer.options.framework).adaptive is not None)


AVOIDABLE = {
    "ceil_mode": _feature(Feature.CEIL_MODE, "ceil"),
    "adaptive": Avoidable("adaptive pooling", _is_adaptive, ("output_size",)),
    "padding": Avoidable("padding", lambda layer: layer.is_padded or layer.is_same, ("pads",)),
    "same": Avoidable("SAME padding", lambda layer: layer.is_same, ("same_lower", "auto_pad")),
    "uneven_padding": _feature(Feature.UNEVEN_PADDING),
    "dilation": _feature(Feature.DILATION, "dilations"),
    "count_include_pad": _feature(Feature.COUNTED_PADDING)._replace(title="count_include_pad"),
    "divisor_override": _feature(Feature.DIVISOR_OVERRIDE),
    "lp": _feature(Feature.LP),
}
_NAMES = {each: name for name, avoidable in AVOIDABLE.items() for each in (name, *avoidable.synonyms)}


def read_avoided(value: object) -> tuple[str, ...]:
    """Read one name, names joined by commas, or a collection of names, into the table's own names and order."""
    names = [name.strip() for name in value.split(",") if name.strip()] if isinstance(value, str) else value
    if names is None:
        return ()
    if not is_sequence(names) and not isinstance(names, set | frozenset):
        raise PoolingError(f"avoid takes the names of options, such as 'ceil_mode', not {quoted(value)}.")
    chosen = {_NAMES.get(str(name).lower()) or one_of("avoid", name, list(AVOIDABLE)) for name in names}
    return tuple(name for name in AVOIDABLE if name in chosen)
