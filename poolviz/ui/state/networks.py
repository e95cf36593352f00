"""The network on the Model page: the examples, how its controls change it, and what its trace comes to."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import SequenceMatcher
from importlib.resources import files
from typing import NamedTuple

from poolviz.errors import PastLimit, PoolingError
from poolviz.io.text import decode_text
from poolviz.models.trace import trace
from poolviz.models.trace.input_shape import read_input_shape
from poolviz.models.trace.result import NeedsKeyword, NotFollowed, Shape, Trace
from poolviz.ui.state.view import Network, View

_EXAMPLES = tomllib.loads((files("poolviz.ui.state") / "network_examples.toml").read_text(encoding="utf-8"))
NETWORKS = {name: Network(each["text"], tuple(each.get("input_shape", ()))) for name, each in _EXAMPLES.items()}
FIRST_NETWORK, FIRST_ROWS = next(iter(NETWORKS.values())), NETWORKS["Typed rows"]
BLANK = " "  # an emptied box; with no text at all, the page has its first example
LEAST_SHARED = 0.8  # of their words, for one text to be an edit of another


class Outcome(NamedTuple):
    """The layers that were followed, if any, and the question, stop or refusal that came after them."""

    trace: Trace | None
    error: PoolingError | None = None


def network_of(view: View) -> Network:
    """Return the network that the Model page shows."""
    return view.network if view.network.text else view.network._replace(text=FIRST_NETWORK.text)


def outcome_of(network: Network) -> Outcome:
    """Trace a network. Nothing is raised."""
    try:
        return Outcome(trace(network.text, network.input_shape or None, framework=network.framework or None))
    except PoolingError as error:
        return Outcome(error.trace if isinstance(error, NotFollowed) else None, error)


def own_input(network: Network) -> Shape | None:
    """Return the input that the text itself names, if it does."""
    found = outcome_of(network._replace(input_shape=())).trace
    return found.input_shape if found else None


def is_input_fixed(network: Network, own: Shape) -> bool:
    """Return whether the text's `own` input wins over a typed one, as a Keras `Input` does."""
    other = tuple(size + 1 if at and isinstance(size, int) else 1 for at, size in enumerate(own))
    found = outcome_of(network._replace(input_shape=other)).trace
    return bool(found and found.input_shape and found.input_shape[1:] == own[1:])


def usual_inputs(network: Network) -> list[tuple[int, ...]]:
    """Return common input shapes that suit the network's first layer."""
    from poolviz.models.trace.usual_inputs import suited_inputs  # the other pages start sooner without it

    return suited_inputs(network.text, network.framework or None)


def with_network(view: View, text: str, input_shape: tuple[int, ...] = (), framework: str = "") -> View:
    """Return the view of another network, with nothing left of what was chosen for this one."""
    from poolviz.models.trace.tidy import MOST_CHARACTERS  # the other pages start sooner without it

    if len(text) > MOST_CHARACTERS:
        raise PastLimit(f"The network is unchanged. The text is past the limit of {MOST_CHARACTERS:,} characters.")
    return replace(view, network=Network(text or BLANK, input_shape, framework), row="", unfolded=())


def with_text(view: View, text: str) -> View:
    """Return the view with the network's text changed.

    A named framework stays while the text needs it. A typed input stays unless the text brings one of its own.
    """
    old, new = network_of(view), with_network(view, text, view.network.input_shape).network
    if old.framework and isinstance(error := outcome_of(new).error, NeedsKeyword) and old.framework in error.choices:
        new = new._replace(framework=old.framework)
    if old.input_shape and (own := own_input(new)):
        is_edit = SequenceMatcher(None, old.text.split(), text.split()).quick_ratio() >= LEAST_SHARED
        if not is_edit or own_input(old) not in (own, None):
            new = new._replace(input_shape=())
    return with_network(view, *new)


def with_input(view: View, typed: str) -> View:
    """Return the view with the network's input shape as typed. With none, the text must give it."""
    shape = read_input_shape(typed) if typed.strip() else ()
    return replace(view, network=view.network._replace(input_shape=shape))


def with_file(view: View, name: str, content: bytes) -> View:
    """Return the view of the network in a Python file."""
    text = decode_text(
        content, f"{name} is not text. Open the .py file that builds the model, or use the tab for a model file."
    )
    return with_network(view, text.replace("\r\n", "\n").replace("\r", "\n"))


def in_own_order(network: Network, shape: Sequence[int]) -> tuple[int, ...]:
    """Return one sample whose channels come first as the network takes it: with a batch axis, and in its own order."""
    from poolviz.models.trace.text import Paste  # the other pages start sooner without it

    with suppress(PoolingError):
        return Paste(network.text, network.framework or None).in_own_order((1, *shape))
    return 1, *shape
