"""A recipe as code in its target framework."""

from fractions import Fraction

from poolviz.analysis.port.recipe import Patch, Recipe, Runs
from poolviz.frameworks.port_code import StepWriter
from poolviz.frameworks.script import Body, literal
from poolviz.plan.layer import Layer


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


def _factor(factor: Fraction | str) -> str:
    return "np.nan" if isinstance(factor, str) else str(factor).replace("/", " / ")


def _vector(runs: Runs) -> str:
    factors, lengths = [factor for factor, _ in runs], [length for _, length in runs]
    return f"np.float32([{', '.join(map(_factor, factors))}])" + (f".repeat({lengths})" if max(lengths) > 1 else "")


def _mask(patch: Patch, counts: tuple[int, ...]) -> str:
    return f"np.isin(np.arange({counts[patch.axis]}), {list(patch.windows)})"
