"""A recipe as code in its target framework."""

from dataclasses import replace
from fractions import Fraction

from poolviz.analysis.port.recipe import Patch, Recipe, Runs
from poolviz.frameworks.port_code import StepWriter
from poolviz.frameworks.script import Body, framed, literal
from poolviz.plan.layer import Layer
from poolviz.plan.layout import Layout
from poolviz.plan.steps import times

_HEAD = "def pool(x):\n"


def write(recipe: Recipe, layer: Layer, counts: tuple[int, ...], code: StepWriter) -> Body:
    """Write a recipe's steps in order. `layer` is its pool, and `counts` are the sizes of the result."""
    recipe, none = recipe.merged, (0,) * layer.rank
    if recipe.fill:
        code.pad(*recipe.fill)
    if recipe.absolute:
        code.absolute()
    if recipe.power != 1:
        code.power(repr(recipe.power))
    if any(recipe.skip):
        code.cut(recipe.skip, none)
    if recipe.pad:
        code.pad(*recipe.pad)
    for number, cells in enumerate(recipe.gather):
        if cells:
            code.gather(number, str(list(cells)))
    code.pool(layer)
    if any(recipe.crop):
        code.cut(none, recipe.crop)
    if recipe.scale != 1:
        code.multiply(str(recipe.scale) if recipe.scale.denominator == 1 else f"({_factor(recipe.scale)})")
    for number, runs in enumerate(recipe.factors):
        if runs:
            code.multiply(code.along(number, _vector(runs)))
    if recipe.power != 1:
        code.power(f"1 / {recipe.power!r}")
    for patch in recipe.patches:
        code.where(code.along(patch.axis, _mask(patch, counts)), literal(patch.value))
    return code.body()


def port_script(body: Body, layout: Layout, channels_last: bool, least: tuple[int, ...] | None) -> str:
    """Write a script whose `pool(x)` takes any batch and channels, and refuses a size that was not proved.

    `least` has the smallest sizes of a port that holds for all larger ones.
    """
    rank, own = len(layout.spatial), layout.spatial
    batched = replace(layout, outer_axes=2, channels_last=channels_last)
    space = ("L", "H, W", "D, H, W")[rank - 1]
    planes = f"{space}, C" if channels_last else f"C, {space}"
    sizes = "x.shape[1:-1]" if channels_last else "x.shape[2:]"
    unproved, proved = f"{sizes} != {own}", times(own)
    if least:
        is_smaller, larger = f"np.less({sizes}, {least}).any()", f"{times(least)} and larger"
        is_among = all(map(int.__ge__, own, least))
        unproved, proved = (
            (is_smaller, larger) if is_among else (f"({unproved} and {is_smaller})", f"{proved}, {larger}")
        )
    takes, lines = f"a batch (N, {planes})", ["x = np.asarray(x, np.float32)"]
    if layout.outer_axes < 2:
        channel = "[None, ..., None])[0, ..., 0]" if channels_last else "[None, None])[0, 0]"
        takes += f", or one input ({planes if layout.outer_axes else space})"
        lines += [
            f"if x.ndim == {len(layout.shape)}:",
            f"    return pool(x{'[None])[0]' if layout.outer_axes else channel}",
        ]
    message = f"This port is proved for ({space}) of {proved}. The input (N, {planes}) is {{x.shape}}."
    lines += [f"if x.ndim != {rank + 2} or {unproved}:", f'    raise ValueError(f"{message}")']
    return framed(body, batched, batched, opening=[f'"""Pool {takes}."""', *lines], example=layout.shape)


def boxes_script(code: str, layout: Layout) -> str:
    """Make a script for boxes refuse another size of map, to which other bins would be clipped."""
    fixed = layout.shape[1:] if layout.outer_axes == 2 else layout.shape
    shape = "np.shape(x)[1:]" if layout.outer_axes == 2 else "np.shape(x)"
    message = f"This port is proved for maps of {times(fixed)}. The input is {{np.shape(x)}}."
    return code.replace(_HEAD, f'{_HEAD}    if {shape} != {fixed}:\n        raise ValueError(f"{message}")\n')


def _factor(factor: Fraction | str) -> str:
    return "np.nan" if isinstance(factor, str) else str(factor).replace("/", " / ")


def _vector(runs: Runs) -> str:
    factors, lengths = [factor for factor, _ in runs], [length for _, length in runs]
    return f"np.float32([{', '.join(map(_factor, factors))}])" + (f".repeat({lengths})" if max(lengths) > 1 else "")


def _mask(patch: Patch, counts: tuple[int, ...]) -> str:
    return f"np.isin(np.arange({counts[patch.axis]}), {list(patch.windows)})"
