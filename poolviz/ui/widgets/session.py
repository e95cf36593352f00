"""One browser tab's view, kept in step with its address and its history."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from poolviz.errors import PoolingError
from poolviz.render.picture import asset
from poolviz.ui.state import links
from poolviz.ui.state.boxes import with_family
from poolviz.ui.state.edits import shown_layer
from poolviz.ui.state.examples import FIRST_VIEW, open_example
from poolviz.ui.state.history import History
from poolviz.ui.state.photographs import with_mark_kept
from poolviz.ui.state.source import LOST
from poolviz.ui.state.view import View
from poolviz.ui.widgets.binding import RECEIPT, Bindings, reported
from poolviz.ui.widgets.frame import warning

Change = Callable[[View], View]
ADDRESS_RECEIPT, PAGE_RECEIPT = "addresses received", "page received"  # hidden widgets
RECEIPTS = RECEIPT, ADDRESS_RECEIPT, PAGE_RECEIPT
EVENTS = "events"
_SCRIPT = f"<script>{asset('history.js', 'poolviz.ui.widgets')}</script>"
_EVENTS_SCRIPT = asset("events.js", "poolviz.ui.widgets")


@dataclass
class Session:
    """Callbacks keep their results here, since a newer request can abort one that uses `st.session_state`."""

    bindings: Bindings = field(default_factory=Bindings)
    history: History = field(default_factory=History)
    views: dict[str, View] = field(default_factory=dict)  # the user's own, and a lesson's
    edited: str = "own"  # which of them this page's controls change
    problems: list[str] = field(default_factory=list)
    problems_shown: list[str] | None = None  # by the last run
    problems_in_a_box: list[str] | None = None  # those that a text box gives beside itself
    page: str = ""
    next_page: str = ""
    tabs: dict[str, str] = field(default_factory=dict)  # the open one, by page
    is_new_page: bool = False
    must_read_address: bool = True
    address: tuple[dict[str, str], ...] | None = None  # the last one made, and how the browser spells it
    addresses_written: int = 0
    old_addresses: dict[int, dict[str, str]] = field(default_factory=dict)  # the browser may still show these
    before_change: View | None = None  # the user's own view
    # The views before and on arrival. If the boxes are left untouched, other pages go back to the first.
    look_at_regions: tuple[View, View] | None = None
    cache: dict[str, tuple[object, Any]] = field(default_factory=dict)
    slots_used: set[str] = field(default_factory=set)
    extras: dict[str, Any] = field(default_factory=dict)  # what a control keeps apart from the view
    actions: dict[str, Callable[[], object]] = field(default_factory=dict)  # of the buttons in our own markup
    last_action: int = 0
    is_phone: bool = False  # the sidebar is hidden, so the main controls are in the dock
    dock: Any = None  # this run's container for them

    def apply(self, change: Change) -> bool:
        """Change the view, and return whether that worked. If not, the view stays and the page says why."""
        try:
            view = with_mark_kept(old := self.views[self.edited], change(old))
            if not view.options.is_regions:
                shown_layer(view)  # two quick changes may not fit together, and the controls must still be drawn
            # An edit can arrive after the click that left its page.
            if self.edited == "own" and (page := reported(PAGE_RECEIPT, self.page)) != self.page:
                with suppress(PoolingError):
                    self.history.amend(page, change)
        except PoolingError as error:
            self.problems = [str(error)]
            return False
        self.before_change = self.views.get("own")
        self.views[self.edited], self.problems = view, []
        return True

    def go(self, page: str, change: Change) -> None:
        """Open another page on a changed view."""
        if self.apply(lambda view: change(replace(view, tab=""))):
            self.next_page, self.tabs[page], self.look_at_regions = page, self.views["own"].tab, None

    def take_action(self) -> None:
        action = reported(EVENTS, {}).get("action")
        # After an interrupted run, Streamlit reports the last one once more.
        if action and action["id"] > self.last_action and action["name"] in self.actions:
            self.last_action = action["id"]
            self.actions[action["name"]]()

    def take_screen(self) -> None:
        if (is_phone := reported(EVENTS, {}).get("phone")) is not None:
            self.is_phone = is_phone

    def leave_page(self) -> None:
        """Keep the page's view for Back, since an edit that comes with the click never gets an address of its own."""
        view = self.before_change if self.next_page else self.views.get("own")  # a button's change is for the next page
        if view and self.address:
            self.history.leave(self.page, [self.address[1], *self.old_addresses.values()], view)


def current() -> Session:
    """Return this tab's session. Call it while the page is drawn, and not in a callback."""
    session: Session = st.session_state["session"]
    return session


def cached[T](slot: str, key: object, make: Callable[[], T]) -> T:
    """Return what `make` gives, made anew only when the slot's `key` changes. A run that skips a slot frees it."""
    session = current()
    session.slots_used.add(slot)
    if slot not in session.cache or session.cache[slot][0] != key:
        session.cache.pop(slot, None)  # free the old arrays first
        session.cache[slot] = key, make()
    value: T = session.cache[slot][1]
    return value


@contextmanager
def page_run(page: Callable[[], Any]) -> Iterator[Any]:
    """Surround one run of the app. `page` draws the navigation, and its result is yielded."""
    session, context = reported("session") or Session(), get_script_run_ctx()
    session.bindings.start_run()
    received = reported(ADDRESS_RECEIPT, 0)
    session.old_addresses = {number: old for number, old in session.old_addresses.items() if number >= received}
    if context and context.is_history_navigation:
        session.must_read_address, session.address, session.next_page = True, (), ""
    st.session_state["session"] = session
    chosen = page()
    name = chosen.url_path or "explore"
    if session.next_page not in ("", name):
        st.switch_page(f"pages/{session.next_page}.py")
    if session.page not in ("", name):
        session.leave_page()
        session.is_new_page, session.address, session.old_addresses = True, (), {}
        if session.problems is session.problems_shown:
            session.problems = []
    session.page, session.next_page = name, ""
    hidden = st.container(key="hidden")
    hidden.html(_SCRIPT, unsafe_allow_javascript=True)
    if reported(PAGE_RECEIPT) != name:
        st.session_state[PAGE_RECEIPT] = name
    hidden.text_input(PAGE_RECEIPT, key=PAGE_RECEIPT)
    with hidden:
        events = st.components.v2.component("poolviz_events", js=_EVENTS_SCRIPT, isolate_styles=False)
        data = {"phone": session.is_phone}
        events(key=EVENTS, data=data, on_action_change=session.take_action, on_phone_change=session.take_screen)
    session.dock = st.container(key="dock")
    yield chosen
    with hidden:
        if received != session.addresses_written:
            st.session_state[ADDRESS_RECEIPT] = session.addresses_written
        st.number_input(ADDRESS_RECEIPT, step=1, key=ADDRESS_RECEIPT)
        session.bindings.finish_run()
    session.cache = {slot: entry for slot, entry in session.cache.items() if slot in session.slots_used}
    session.slots_used.clear()
    session.problems_shown = session.problems


def open_view(is_regions: bool | None = None, example: str = "") -> View:
    """Return the view to draw. A page that takes only windows, or only boxes, says which.

    A page's own `example` is for a user who arrives with no link, and has set no layer yet.
    """
    session, address = current(), st.query_params.to_dict()
    view, is_opened = session.views.get("own"), session.must_read_address
    left = session.history.arrive(session.page, address)
    if view is None or is_opened:
        view, session.problems = session.history.open(address, view, left, session.page)
    elif session.is_new_page:
        if session.look_at_regions and not is_regions:
            before, shown = session.look_at_regions
            view = before if (view.options, view.source) == (shown.options, shown.source) else view
        view = replace(view, tab=session.tabs.get(session.page, ""))
    if not is_regions:
        session.look_at_regions = None
    is_arriving = not address if is_opened else session.is_new_page
    if example and is_arriving and (view.options, view.source) == (FIRST_VIEW.options, FIRST_VIEW.source):
        view = open_example(view, example)
    session.views["own"], session.edited = view, "own"
    session.must_read_address = session.is_new_page = False
    if is_opened and view.options.is_regions and is_regions is False:
        session.next_page, session.tabs["regions"] = "regions", view.tab
        st.switch_page("pages/regions.py")
    if is_regions is not None:
        before, view = view, with_family(view, is_regions)
        session.views["own"] = view
        if is_regions and view is not before:
            session.look_at_regions = before, view
    session.tabs[session.page], session.before_change = view.tab, view
    session.history.add(params := links.encode(links.for_page(view, session.page)), view, session.page)
    write_address(params)
    return view


def write_address(params: dict[str, str]) -> None:
    """Show `params` in the address bar. The link that began the session stays as it is until something changes."""
    session, shown = current(), st.query_params.to_dict()
    if session.address is None:
        session.address = params, shown
    elif session.address != (params, shown):
        if session.address:
            session.old_addresses[session.addresses_written] = session.address[1]
        session.addresses_written += 1
        st.query_params.from_dict(params)
        session.address = params, params


def show_problems() -> None:
    """Say what went wrong with the last change or link, in a container that is there even if nothing did."""
    session = current()
    view, problems = session.views[session.edited], session.problems
    with st.container():
        for problem in dict.fromkeys([links.LOST_DATA, *problems] if view.source.pattern == LOST else problems):
            warning(problem)
