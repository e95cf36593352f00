"""The one frozen value that widgets edit and the address holds."""

from dataclasses import dataclass, field, replace
from typing import Any, Self, get_args

from poolviz.drawing.scene import Show
from poolviz.plan.layer import layout_of
from poolviz.plan.layout import Layout, read_layout
from poolviz.plan.options import Options, read_options
from poolviz.views.source import Source

SHOWS: tuple[Show, ...] = get_args(Show)
PER_AXIS = ("kernel", "stride", "dilation", "padding")


@dataclass(frozen=True)
class View:
    options: Options
    source: Source = field(default_factory=Source)
    show: Show = "values"
    batch: int = 0
    channel: int = 0
    window: tuple[int, ...] = ()  # the current one; in 3-D its first entry picks the slice
    corner: tuple[int, ...] = ()  # the first input cell of a large input's detail
    pinned: Options | None = None  # a layer held beside this one
    between: tuple[str, ...] = ()  # the two frameworks that Compare shows
    lowerings: bool = False
    tab: str = ""  # the part of a page that is open

    @property
    def layout(self) -> Layout:
        return layout_of(self.source.shape, self.options)

    @property
    def shows_mask(self) -> bool:
        return self.show == "mask" and self.options.op == "max"

    @property
    def shown(self) -> Show:
        return "values" if self.show == "mask" and not self.shows_mask else self.show

    @property
    def layer_options(self) -> Options:
        """The divisor's setting waits in the view while another operation is shown."""
        return self.options if self.options.op == "avg" else replace(self.options, count_include_pad=None)

    @property
    def pinned_view(self) -> Self | None:
        if self.pinned is None:
            return None
        return replace(self, options=replace(self.pinned, layout=self.options.layout), pinned=None)

    @property
    def plane(self) -> tuple[int, int]:
        """The batch item and channel shown. The chosen ones outlive a smaller input."""
        return min(self.batch, self.layout.batch - 1), min(self.channel, self.layout.channels - 1)

    def with_options(self, **changes: Any) -> Self:
        """None leaves an option out."""
        return replace(self, options=read_options(self.options.keywords() | changes))

    def with_source(self, source: Source, rank: int | None = None) -> Self:
        """Other data, with the options for each axis made to fit it. `rank` settles a 3-D array."""
        kernel = self.options.kernel
        rank = rank or (len(kernel) if isinstance(kernel, tuple) else 2)
        rank = len(read_layout(source.shape, rank, self.options.layout == "channels_last").spatial)
        given = self.options.keywords()
        if len(source.shape) == 3 and not isinstance(kernel, tuple):
            given["kernel"] = (kernel or 2,)
        fitted = {
            name: ((value[0],) * rank + value)[-rank:]
            for name in PER_AXIS
            if isinstance(value := given.get(name), tuple)
        }
        pinned = self.pinned_view.with_source(source, rank).options if self.pinned_view else None
        return replace(self, source=source, pinned=pinned).with_options(**fitted)

    def resized(self, **changes: Any) -> Self:
        """The same pattern with another `batch`, `channels` or `spatial`."""
        layout = replace(self.layout, **changes)
        is_plane = layout.batch == layout.channels == 1 and len(layout.spatial) < 3
        shape = replace(layout, outer_axes=0 if is_plane else 2, channels_last=self.is_channels_last).shape
        return self.with_source(replace(self.source, pattern_shape=shape), len(layout.spatial))

    @property
    def is_channels_last(self) -> bool:
        return self.options.layout == "channels_last"

    def with_layout(self, name: str | None) -> Self:
        """A pattern is laid out anew. The user's own array stays as it is, and is read the other way."""
        old, view = self.layout, self.with_options(layout=name)
        if self.source.shown_own:
            return view
        return view.resized(batch=old.batch, channels=old.channels, spatial=old.spatial)
