"""The one frozen value that widgets edit and the address holds."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self, get_args

from poolviz.analysis.explain.box_steps import BoxStage
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named, has_two_gradients
from poolviz.plan.layer import layout_of
from poolviz.plan.layout import Layout, read_layout
from poolviz.plan.options import INT8_OPTIONS, GradientName, Options, read_options
from poolviz.render.scene import MOST_CELLS, Focus, Show
from poolviz.ui.state.source import OwnData, Source

SHOWS: tuple[Show, ...] = get_args(Show)
PER_AXIS = ("kernel", "stride", "dilation", "padding", "output_size")
HIDDEN = ("controls", "output", "size", "padding")
UPSTREAM = Source(pattern="ramp")


class Network(NamedTuple):
    """What the Model page traces. The input and the framework are empty unless the user has given them."""

    text: str = ""
    input_shape: tuple[int, ...] = ()
    framework: str = ""


class PastedText(NamedTuple):
    """A layer's text on Check, the layer that was current after it, and why it gave none, if so."""

    text: str
    options: Options
    error: PoolingError | None = None


class Geometry(NamedTuple):
    """The input's size, and the options that have a value for each axis."""

    spatial: tuple[int, ...]
    options: dict[str, Any]


@dataclass(frozen=True)
class View:
    options: Options
    source: Source = field(default_factory=Source)
    show: Show = "values"
    batch: int = 0
    channel: int = 0
    window: tuple[int, ...] = ()  # the current one; in 3-D its first entry picks the slice
    corner: tuple[int, ...] = ()  # the first input cell of a large input's detail
    zoom: tuple[int, ...] = ()  # the top, left, height and width of the part of a photograph that is shown
    pinned: Options | None = None  # a layer held beside this one
    between: tuple[str, ...] = ()  # the two frameworks that Compare shows
    lowerings: bool = False
    engine: Literal["cpu", "gpu"] = "cpu"
    tab: str = ""  # the open one
    hide: tuple[str, ...] = ()  # of HIDDEN
    box: int = 0  # the current one
    stage: BoxStage = "pooled"  # how far Regions has followed it
    upstream: Source = field(default_factory=lambda: UPSTREAM)  # the gradient that reaches the output
    mine: OwnData | None = None  # an output of the user's, to check
    checked: str = "output"  # what `mine` is, which may also be "indices" or "gradient"
    dy: OwnData | None = None  # the output's gradient, from which the user's own came
    atol: float | None = None
    rtol: float | None = None
    vector_type: str = "float32"  # of test vectors
    from_: str = ""  # the source of a port
    to: str = ""  # its target
    code: str = ""  # the framework whose own code is shown
    uneven: bool = False  # whether padding has separate controls for before and after
    split: bool = False  # whether each axis has its own controls, even where the axes are equal
    default_size: bool = False  # whether unpooling is left to work out its size
    known: tuple[str, ...] = ()  # the options that the search for a layer holds fixed
    sizes: tuple[int, ...] = ()  # the two between which Check looks for layers
    network: Network = field(default_factory=Network)
    row: str = ""  # the key of the current one in the network's picture
    unfolded: tuple[int, ...] = ()  # the numbers of its open blocks
    model: str = ""  # the name of the open ONNX file
    model_sizes: tuple[int, ...] = ()  # of its dynamic axes
    node: int = 0  # the one of its pooling nodes that is open, counted from 1
    runtime: str = ""  # whose finding on that node is drawn
    repair_for: tuple[str, ...] = ()  # the runtimes
    fixes_size: bool = False  # whether a repair may fix the model's input at its sizes
    avoid: tuple[str, ...] = ()  # the options that a port does without
    # No link holds the rest. They bring back what the user had before.
    other_layer: Options | None = field(default=None, compare=False)  # of boxes if this has windows, and vice versa
    explicit_padding: Any = field(default=0, compare=False)  # from before VALID or SAME was chosen
    before_global: Geometry | None = field(default=None, compare=False)
    before_joining: Geometry | None = field(default=None, compare=False)  # the axes
    pasted: PastedText | None = field(default=None, compare=False)
    dock: str = field(default="Kernel", compare=False)  # the open part of a phone's controls
    slide: int = field(default=0, compare=False)  # how many columns a lesson has moved its data to the right

    @property
    def layout(self) -> Layout:
        return layout_of(self.source.shape, self.options)

    @property
    def geometry(self) -> Geometry:
        return Geometry(self.layout.spatial, {name: getattr(self.options, name) for name in PER_AXIS})

    @property
    def shows_mask(self) -> bool:
        return self.show == "mask" and self.options.op == "max"

    @property
    def shown(self) -> Show:
        return self.show if self.show in self.shows else "values"

    @property
    def focus(self) -> Focus:
        return Focus(self.shown, self.batch, self.channel, self.box, self.window, self.corner)

    @property
    def shows(self) -> list[Show]:
        """The ways in which this layer can be shown."""
        is_picture = len(spatial := self.layout.spatial) == 2 and min(spatial) > MOST_CELLS
        able = {"mask": self.options.op == "max", "picture": is_picture}
        return ["values"] if self.options.is_regions else [show for show in SHOWS if able.get(show, True)]

    @cached_property
    def layer_options(self) -> Options:
        """The options, less those that do not apply to this operation or this data."""
        options, own = self.options, self.source.shown_own
        idle = [*options.misfits(), "gradient"]
        if options.op != "avg":
            idle.append("count_include_pad")
        if own is None or own.array.dtype != "int8":
            idle += INT8_OPTIONS
        return replace(options, **dict.fromkeys(idle))  # type: ignore[arg-type]

    @property
    def hides_output(self) -> bool:
        return any(name != "controls" for name in self.hide)

    @property
    def gradient(self) -> GradientName | None:
        """The choice of backward pass, if the framework has one to make."""
        framework = framework_named(self.options.framework)
        return self.options.gradient if self.options.gradient == "true" or has_two_gradients(framework) else None

    @property
    def pinned_view(self) -> Self | None:
        if self.pinned is None:
            return None
        return replace(self, options=replace(self.pinned, layout=self.options.layout), pinned=None)

    @property
    def is_beside(self) -> bool:
        """Whether Regions shows ROI pooling beside RoIAlign."""
        return self.tab == "beside" and self.options.op != "psroi" and not self.hides_output

    def with_layer(self, options: Options, **changes: Any) -> Self:
        """Return the view of another layer, with nothing left of what was chosen for this one."""
        place: dict[str, Any] = {"window": (), "corner": (), "batch": 0, "channel": 0, "box": 0, "stage": "pooled"}
        place |= {"split": False, "zoom": ()}
        return replace(self, options=options, pinned=None, between=(), from_="", upstream=UPSTREAM, **place | changes)

    def with_options(self, **changes: Any) -> Self:
        """Return the view with those options changed. None leaves an option out."""
        return replace(self, options=read_options(self.options.keywords() | changes))

    def with_source(self, source: Source, rank: int | None = None) -> Self:
        """Return the view of other data, with the options for each axis made to fit. `rank` reads a 3-D or 4-D one."""
        if self.options.is_regions:
            return replace(self, source=source)
        kernel = self.options.kernel
        sizes = self.options.output_size if self.options.is_adaptive else kernel
        rank = rank or (len(sizes) if isinstance(sizes, tuple) else 2)
        rank = len(read_layout(source.shape, rank, self.options.layout == "channels_last").spatial)
        given = self.options.keywords()
        for name, value in (("kernel", kernel or 2), ("output_size", self.options.output_size)):
            if (len(source.shape) == 3 or (len(source.shape), rank) == (4, 3)) and isinstance(value, int | str):
                given[name] = (value,)
        fitted = {
            name: ((value[0],) * rank + value)[-rank:]
            for name in PER_AXIS
            if isinstance(value := given.get(name), tuple)
        }
        pinned = self.pinned_view.with_source(source, rank).options if self.pinned_view else None
        return replace(self, source=source, pinned=pinned).with_options(**fitted)

    def resized(self, **changes: Any) -> Self:
        """Return the same pattern with another `batch`, `channels` or `spatial`."""
        if self.source.shown_own:
            return self
        layout = replace(self.layout, **changes)
        is_plane = layout.batch == layout.channels == 1 and len(layout.spatial) < 3
        is_last = self.options.layout == "channels_last"
        shape = replace(layout, outer_axes=0 if is_plane else 2, channels_last=is_last).shape
        return self.with_source(replace(self.source, pattern_shape=shape), len(layout.spatial))

    def with_layout(self, name: str | None) -> Self:
        """Return the view in that layout. A pattern is laid out anew, and the user's array is read the other way."""
        old, view = self.layout, self.with_options(layout=name)
        return view.resized(batch=old.batch, channels=old.channels, spatial=old.spatial)
