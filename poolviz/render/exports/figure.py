"""Makes the picture that `poolviz.show` returns, which can be displayed or saved."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from poolviz.analysis.explain.flow import run_gradient
from poolviz.analysis.explain.pooled import Run
from poolviz.engines import forward
from poolviz.errors import PoolingError
from poolviz.frameworks import any_plan, backward_plan
from poolviz.io import saving
from poolviz.plan.checks import one_of, whole
from poolviz.plan.layout import Array
from poolviz.plan.options import Options
from poolviz.plan.steps import listed, times
from poolviz.render import svg
from poolviz.render.before_after import Photograph
from poolviz.render.choice import draw_backward, draw_forward
from poolviz.render.drawing import Panel
from poolviz.render.exports import images, latex, pages
from poolviz.render.palette import DARK, LIGHT
from poolviz.render.scene import Focus, Show


def _page(panels: Sequence[Panel], photographs: Sequence[Photograph]) -> str:
    drawing = panels[-1].drawing
    shapes, width, height = images.photographs_in_a_row(photographs, panels, drawing.current)
    above = svg.document(width, height, shapes, style="max-width:100%;height:auto") if photographs else ""
    return pages.html_page(drawing.title, above + pages.fragment(panels), drawing.palette)


_MAKERS: dict[str, Callable[[Sequence[Panel], Sequence[Photograph]], str | bytes]] = {
    "svg": images.still,
    "png": images.png,
    "gif": images.gif,
    "html": _page,
    "tex": lambda panels, _: latex.derivation(panels),
}


@dataclass(frozen=True, repr=False)
class Figure:
    """A picture of a layer. A notebook displays it live, and `save` writes it to a file."""

    panels: Sequence[Panel]
    photographs: Sequence[Photograph] = ()  # the input, and then each panel's output

    def __repr__(self) -> str:
        return f"<Figure: {self.panels[-1].drawing.title}>"

    def _repr_html_(self) -> str:
        return pages.fragment(self.panels)

    def export(self, kind: str) -> bytes:
        """Return a file's content. `kind` is svg, png, gif, html, or tex for the derivation."""
        content = _MAKERS[one_of("The format", kind, list(_MAKERS))](self.panels, self.photographs)
        return content.encode() if isinstance(content, str) else content

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the figure in the format that the file's name ends in."""
        saving.save(Path(path), self.export(kind_of(Path(path))))


def kind_of(path: Path) -> str:
    """Return the format that a file's name asks for. Raises PoolingError if there is no such export."""
    if (kind := path.suffix[1:].lower()) not in _MAKERS:
        raise PoolingError(f"{path} must end in {listed((f'.{each}' for each in _MAKERS), 'or')}.")
    return kind


def figure_of(
    x: Array,
    options: Options,
    show: str,
    window: tuple[int, ...],
    place: dict[str, int],
    theme: str,
    upstream: Array | None,
) -> Figure:
    """Check the arguments of `poolviz.show`, run the layer, and draw it; backward if `upstream` is given."""
    palette = {"light": LIGHT, "dark": DARK}[one_of("theme", theme, ("light", "dark"))]
    shown: Show = one_of("show", show, ("values", "mask", "coverage"))
    plan = any_plan(x.shape, options, shown == "mask" and upstream is None)
    if not x.size or 0 in plan.output_shape:
        raise PoolingError("There is nothing to draw: the input or the output is empty.")
    if window and (len(window) != len(plan.counts) or any(map(int.__ge__, window, plan.counts))):
        raise PoolingError(f"window is {window}, but the output is {times(plan.counts)}.")
    layout = plan.output_layout
    sizes = {"box" if options.is_regions else "batch": layout.batch, "channel": layout.channels}
    batch, channel, box = (whole(name, at, 0, sizes.get(name, 1) - 1) for name, at in place.items())
    shown = "values" if shown == "mask" and options.op != "max" else shown  # only a max has a mask to draw
    focus, run = Focus(shown, batch, channel, box, window), Run(plan, x, forward.run(plan, x, keep_argmax=True))
    if upstream is None:
        return Figure([Panel(draw_forward(run, focus, palette))])
    dy = upstream if upstream.dtype.kind == "f" else upstream.astype(float)
    return Figure([Panel(draw_backward(run_gradient(backward_plan(x.shape, options), run, dy), focus, palette))])
