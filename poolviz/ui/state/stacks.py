"""A stack, as the Model page and the exercises show it."""

from collections.abc import Sequence

from poolviz.models.stack import Stack, fields
from poolviz.render.palette import Palette
from poolviz.render.receptive_field import Map, draw_field

FIRST_STACK = """conv 5 padding=2 channels=6
max 2
conv 5 channels=16
max 2
flatten
linear 10"""
FIRST_SHAPE = (1, 28, 28)


def field_picture(stack: Stack, count: int, window: Sequence[int], palette: Palette) -> str:
    """For one output of the first `count` layers that have windows."""
    stages = [(number, stage) for number, stage in enumerate(stack.stages, 1) if stage.plan][:count]
    lit = [fields([plan.axes[axis] for plan in stack.plans[:count]], at) for axis, at in enumerate(window)]
    named = [("Input", stack.spatial), *((f"{number}. {stage.row.title}", stage.spatial) for number, stage in stages)]
    return draw_field([Map(*each, [axis[i] for axis in lit]) for i, each in enumerate(named)], palette)
