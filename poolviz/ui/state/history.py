"""The views behind the addresses that a tab has shown, so that Back and Forward return what no link can hold."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from poolviz.ui.state import links
from poolviz.ui.state.examples import FIRST_VIEW
from poolviz.ui.state.view import View

MOST_VIEWS = 100  # browsers keep about 50
MOST_BYTES = 256 * 2**20  # of the user's arrays


class History:
    def __init__(self) -> None:
        self._views: dict[tuple[str, frozenset[tuple[str, str]]], View] = {}
        self._left: dict[str, tuple[list[Mapping[str, str]], View]] = {}  # by page

    def add(self, address: Mapping[str, str], view: View, page: str = "") -> None:
        """Keep `view`, and drop the oldest ones that are past the limits."""
        self._views.pop(key := (page, frozenset(address.items())), None)
        self._views[key] = view
        while len(self._views) > 1 and (len(self._views) > MOST_VIEWS or self._bytes() > MOST_BYTES):
            del self._views[next(iter(self._views))]

    def leave(self, page: str, addresses: Iterable[Mapping[str, str]], view: View) -> None:
        """Keep the view that `page` is left with, for whichever of `addresses` the browser still has for it."""
        self._left[page] = list(addresses), view

    def amend(self, page: str, change: Callable[[View], View]) -> None:
        """Change the view that `page` was left with."""
        if page in self._left:
            addresses, view = self._left[page]
            self._left[page] = addresses, change(view)

    def arrive(self, page: str, address: Mapping[str, str]) -> View | None:
        """Return the view that `page` was left with at `address`, if any, and forget it."""
        addresses, view = self._left.pop(page, ([], None))
        return view if address in addresses else None

    def open(
        self, address: Mapping[str, str], last: View | None, left: View | None = None, page: str = ""
    ) -> tuple[View, list[str]]:
        """Return the view at `address`, and its problems. The `last` view's own array stays on offer."""
        view = left or (self._views.get((page, frozenset(address.items()))) if address else FIRST_VIEW)
        view, problems = (view, []) if view else links.decode(address)
        if last and not view.source.own:
            view = replace(view, source=replace(view.source, own=last.source.own))
        return view, problems

    def _bytes(self) -> int:
        arrays = {own for view in self._views.values() for own in (view.source.own, view.mine, view.dy) if own}
        return sum(own.array.nbytes for own in arrays)
