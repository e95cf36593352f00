"""Explains why the size after unpooling is ambiguous."""

from dataclasses import replace

from poolviz.errors import PoolingError
from poolviz.frameworks import make_plan
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.rules import unpooled_size
from poolviz.plan.steps import counted

MOST_TRIES = 64


def default_sizes(plan: Plan) -> tuple[int, ...]:
    """Return the sizes that unpooling gives when it has no `output_shape`."""
    return tuple(unpooled_size(a.count, a.span, a.stride, a.begin + a.end) for a in plan.axes)


def size_sentence(plan: Plan, options: Options, number: int) -> str:
    """Say which input sizes along axis `number` pool to the same size, and which of them unpooling takes."""
    axis, cell, layout = plan.axes[number], plan.cell_names[number], plan.layout
    if options.is_adaptive or axis.is_global:
        return f"Any input pools to {counted(axis.count, cell)} here, so unpooling has to be given the size."

    def pools_alike(size: int) -> bool:
        spatial = tuple(size if i == number else other for i, other in enumerate(layout.spatial))
        try:
            return make_plan(replace(layout, spatial=spatial).shape, options).counts[number] == axis.count
        except PoolingError:
            return False

    own, reach = axis.input_size, min(2 * axis.stride, MOST_TRIES)
    sizes = [size for size in range(max(own - reach, 1), own + reach + 1) if pools_alike(size)]
    alike = f"Inputs of {sizes[0]} to {sizes[-1]} {cell}s all pool" if sizes[1:] else f"Only {counted(own, cell)} pool"
    default, padding = default_sizes(plan)[number], "".join(f" − {pad}" for pad in (axis.begin, axis.end) if pad > 0)
    verdict = "which is right here" if default == axis.size else f"but the pool saw {axis.size}"
    working = f"({axis.count} − 1) × {axis.stride} + {axis.span}{padding} = **{default}**"
    return f"{alike} to {axis.count}. Without output_shape, unpooling takes {working}, {verdict}."
