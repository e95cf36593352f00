"""Keeps a photograph's mark in sight, and on its place in the picture, while the zoom and the layer change."""

from contextlib import suppress
from dataclasses import replace

from poolviz.analysis.explain.pooled import Run
from poolviz.errors import PoolingError
from poolviz.frameworks import make_plan
from poolviz.plan.plan import Plan
from poolviz.render.before_after import Zoom, middle_of, place_at
from poolviz.ui.state.view import View


def with_point(view: View, plan: Plan, point: tuple[float, ...]) -> View:
    """Return the view with the mark on the window nearest to that point of the input."""
    window, corner = place_at(plan, point)
    return replace(view, window=window, corner=corner)


def with_mark(view: View, run: Run) -> View:
    """Return the view to draw. Until the user picks a pixel, the mark is in the middle of what is shown."""
    if view.shown != "picture" or view.window:
        return view
    return with_point(view, run.windows, Zoom.within(view.zoom, view.layout.spatial).middle)


def with_zoom(view: View, plan: Plan, wanted: tuple[int, ...]) -> View:
    """Return the view of that part. A mark that it leaves out goes back to the middle."""
    zoom = Zoom.within(wanted, sizes := view.layout.spatial)
    view = replace(view, zoom=() if zoom[2:] == sizes else tuple(zoom))
    is_in_sight = len(view.window) == 2 and zoom.nearest(point := middle_of(plan, view.window)) == point
    return view if is_in_sight else replace(view, window=(), corner=())


def with_mark_kept(old: View, new: View) -> View:
    """Another stride gives the marked place another window, so the mark moves to that one."""
    is_same_place = old.shown == new.shown == "picture" and (old.source, old.window) == (new.source, new.window)
    if is_same_place and len(new.window) == 2 and old.options != new.options:
        with suppress(PoolingError):
            before, after = (make_plan(view.source.shape, view.layer_options) for view in (old, new))
            if (point := middle_of(before, old.window)) != middle_of(after, new.window):
                return with_point(new, after, Zoom.within(new.zoom, after.layout.spatial).nearest(point))
    return new
