"""The network on the Model page: the examples, how its controls change it, and what its trace comes to."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import NamedTuple

from poolviz.errors import PastLimit, PoolingError
from poolviz.models.trace import trace
from poolviz.models.trace.result import NeedsKeyword, NotFollowed, Trace
from poolviz.plan.checks import read_shape
from poolviz.plan.option_text import read_sizes
from poolviz.ui.state.view import Network, View

_EXAMPLES = tomllib.loads((files("poolviz.ui.state") / "network_examples.toml").read_text(encoding="utf-8"))
NETWORKS = {name: Network(each["text"], tuple(each.get("input_shape", ()))) for name, each in _EXAMPLES.items()}
FIRST_NETWORK, FIRST_ROWS = next(iter(NETWORKS.values())), NETWORKS["Typed rows"]
BLANK = " "  # an emptied box; with no text at all, the page has its first example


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


def with_network(view: View, text: str, input_shape: tuple[int, ...] = (), framework: str = "") -> View:
    """Return the view of another network, with nothing left of what was chosen for this one."""
    from poolviz.models.trace.tidy import MOST_CHARACTERS  # the other pages start sooner without it

    if len(text) > MOST_CHARACTERS:
        raise PastLimit(f"The network is unchanged. The text is past the limit of {MOST_CHARACTERS:,} characters.")
    return replace(view, network=Network(text or BLANK, input_shape, framework), row="", unfolded=())


def with_text(view: View, text: str) -> View:
    """Return the view with the network's text changed. Its input stays, and so does a framework that it still needs."""
    changed = with_network(view, text, view.network.input_shape)
    if view.network.framework and isinstance(error := outcome_of(changed.network).error, NeedsKeyword):
        framework = view.network.framework if view.network.framework in error.choices else ""
        return with_network(view, text, view.network.input_shape, framework)
    return changed


def with_input(view: View, typed: str) -> View:
    """Return the view with the network's input shape as typed. With none, the text must give it."""
    shape = read_shape(read_sizes("The input", typed)) if typed.strip() else ()
    return replace(view, network=view.network._replace(input_shape=shape))


def with_file(view: View, name: str, content: bytes) -> View:
    """Return the view of the network in a Python file."""
    text = content.decode("utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    if "\0" in text:
        raise PoolingError(f"{name} is not text. Open the .py file that builds the model.")
    return with_network(view, text.replace("\r\n", "\n").replace("\r", "\n"))


def in_own_order(network: Network, shape: Sequence[int]) -> tuple[int, ...]:
    """Return one sample whose channels come first as the network takes it: with a batch axis, and in its own order."""
    from poolviz.models.trace.text import Paste  # the other pages start sooner without it

    with suppress(PoolingError):
        return Paste(network.text, network.framework or None).in_own_order((1, *shape))
    return 1, *shape
