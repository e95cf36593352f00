"""Hold one layer, change an option, and see both."""

from dataclasses import replace

from poolviz.analysis.explain.pooled import Run
from poolviz.errors import PoolingError
from poolviz.ui.state.pairs import Half
from poolviz.ui.state.view import View
from poolviz.ui.widgets.frame import warning
from poolviz.ui.widgets.inputs import button
from poolviz.ui.widgets.pair import show_difference, show_pair
from poolviz.ui.widgets.picture import show_picture
from poolviz.ui.widgets.running import run_view


def pin_button(view: View) -> None:
    if view.pinned:
        button("Unpin", lambda v: replace(v, pinned=None), icon=":material/keep_off:")
    else:
        button("Pin", lambda v: replace(v, pinned=v.options, window=(), corner=()), icon=":material/keep:")


def show_pinned(view: View, run: Run) -> None:
    assert view.pinned_view
    try:
        pinned = Half("The pinned layer", view.pinned_view, run_view(view.pinned_view, "other run"))
    except PoolingError as error:
        warning(f"The pinned layer does not run on this input. {error}", "block")
        show_picture(view, run)
        return
    now, difference = Half("The current layer", view, run), None
    same = "Both give the same answer on every finite input."
    if pinned.view.options == view.options:
        same = "The layer on the left is pinned. Change an option in the sidebar to see what it does."
    if pinned.run.plan.op == run.plan.op:
        difference = show_difference(pinned, now, same)
    show_pair(view, pinned, now, difference)
