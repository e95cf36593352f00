"""Sets two layers side by side on the same data, with the cells that differ marked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from poolviz.analysis.compare.difference import Difference, find_difference, first_extra_output, unshared_cells
from poolviz.analysis.explain.pooled import Run
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan
from poolviz.plan.steps import times
from poolviz.render.arrangement import HALF_PAGE, Room, shared_room
from poolviz.render.choice import draw_forward
from poolviz.render.drawing import Panel
from poolviz.render.palette import Palette
from poolviz.render.scene import make_scene
from poolviz.ui.state.view import View


class Half(NamedTuple):
    """One layer of a pair, with its title."""

    title: str
    view: View
    run: Run


def difference_between(left: Half, right: Half) -> Difference | None:
    """Explain how the two layers of a pair differ, calling each by its title."""
    a, b = ((half.view.layer_options, replace(half.run.plan, who=half.title)) for half in (left, right))
    return find_difference(a, b, left.run.x, (left.run.result, right.run.result))


def at_difference(view: View, left: Half, right: Half, difference: Difference | None) -> View:
    """Move the view to an output where the two layers differ, unless the user has chosen a place."""
    if difference and not (view.window or view.batch or view.box or view.channel):
        item, channel = difference.plane
        view = replace(view, channel=channel, box=item, batch=item)
    window = view.window or (difference and difference.window) or first_extra_output(left.run.plan, right.run.plan)
    return replace(view, window=window)


def pair_panels(view: View, left: Half, right: Half, palette: Palette, room: Room = HALF_PAGE) -> list[Panel]:
    """Draw both layers of a pair. The left leads, unless only the right has the current window."""
    plans = left.run.plan, right.run.plan
    leader = int([all(map(int.__lt__, view.window, plan.counts)) for plan in plans] == [False, True])
    results = [half.run.result_at(view.focus.plane_in(half.run.plan)) for half in (left, right)]
    panels, room = [], room_for(view, *plans, room=room)
    for number, half in enumerate((left, right)):
        marks = unshared_cells(results[number], results[1 - number])
        title = f"{half.title}: {times(half.run.plan.counts)}"
        if count := int(np.count_nonzero(marks)):
            title += f", of which {count:,} {'differs' if count == 1 else 'differ'}"
            title += " in this channel" if half.run.plan.output_layout.channels > 1 else ""
        drawing = draw_forward(half.run, replace(view, options=half.view.options).focus, palette, room, marks)
        panels.append(Panel(drawing, title, number == leader))
    return panels


def room_for(view: View, *plans: AnyPlan, room: Room = HALF_PAGE) -> Room:
    """Return half a page of room, or a phone's, in which these plans get cells of one size."""
    scenes = [make_scene(plan, view.window, view.corner, is_narrow=True) for plan in plans if isinstance(plan, Plan)]
    return shared_room(*scenes, room=room) if scenes else room._replace(height=260)
