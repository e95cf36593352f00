"""The numbers of a layer that have a value for each axis, as one field for all axes or one for each."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from poolviz.plan.layer import Feature, Layer
from poolviz.ui.state import edits
from poolviz.ui.state.view import View


class Field(NamedTuple):
    option: str  # or "size", for the input's
    label: str  # of one field for all axes
    axis_label: str  # with a place for the axis's name
    values: Sequence[int]
    change: Callable[[View, int, int], View]  # takes the view, the axis and its new number
    least: int = 1
    fixed: Sequence[bool] = (False,) * 3  # by axis

    @property
    def differs(self) -> bool:
        return len(set(zip(self.values, self.fixed, strict=False))) > 1

    def with_all(self, view: View, value: int) -> View:
        """Return the view with that number on every axis."""
        for axis in range(len(view.layout.spatial)):
            view = self.change(view, axis, value)
        return view

    def with_one(self, view: View, axis: int, value: int) -> View:
        """Return the view with that number on one axis. The fields stay apart even if that makes them equal."""
        changed = self.change(view, axis, value)
        return replace(changed, split=not axes_differ(changed) and is_split(view))


def size_field(view: View, axis_label: str = "Input {}") -> Field:
    def change(view: View, axis: int, size: int) -> View:
        return view.resized(spatial=edits.replaced(view.layout.spatial, axis, size))

    return Field("size", "Input size", axis_label, view.layout.spatial, change, fixed=[bool(view.source.shown_own)] * 3)


def layer_fields(view: View, layer: Layer) -> list[Field]:
    """List the fields of a layer with windows, in the order of its controls."""
    axes, fields = layer.axes, [size_field(view)]
    if layer.is_adaptive:
        counts = [axis.count for axis in axes]
        return [*fields, Field("output_size", "Output size", "Output {}", counts, edits.with_output_size)]
    for name in ("kernel", "stride", "dilation"):
        values, fixed = [getattr(axis, name) for axis in axes], [axis.is_global and name == "kernel" for axis in axes]
        fields.append(Field(name, name.title(), f"{name.title()} {{}}", values, partial(_with_option, name), 1, fixed))
    if layer.padding != "explicit":
        return fields
    begins, ends = [axis.begin for axis in axes], [axis.end for axis in axes]
    if not view.uneven and not layer.uses(Feature.UNEVEN_PADDING):
        both = lambda view, axis, cells: edits.with_axis_padding(view, axis, cells, cells)  # noqa: E731
        return [*fields, Field("padding", "Padding", "Padding {}", begins, both, 0)]
    after = lambda view, axis, cells: edits.with_axis_padding(view, axis, end=cells)  # noqa: E731
    return [
        *fields,
        Field("padding", "Padding before", "Before, {}", begins, edits.with_axis_padding, 0),
        Field("padding", "Padding after", "After, {}", ends, after, 0),
    ]


def _with_option(name: str, view: View, axis: int, value: int) -> View:
    return edits.with_axis_option(view, name, axis, value)


def _unequal_fields(view: View) -> list[Field]:
    """The sides of a photograph or of the user's array are given, and say nothing of the layer."""
    size, *fields = layer_fields(view, edits.shown_layer(view))
    fields = fields if view.source.pattern == "harbour" else [size, *fields]
    fields = [field for field in fields if field.option != "stride" or view.options.stride]  # it follows the kernel
    return [field for field in fields if field.differs and not all(field.fixed)]


def axes_differ(view: View) -> bool:
    return bool(_unequal_fields(view))


def is_split(view: View) -> bool:
    """Whether each axis has its own fields."""
    return view.split or axes_differ(view)


def with_split(view: View, split: bool) -> View:
    """Joining the fields gives every axis the numbers of the first, and splitting them again at once undoes that."""
    if not split:
        return replace(_joined(view), split=False, before_joining=view.geometry)
    if (before := view.before_joining) and len(before.spatial) == len(view.layout.spatial):
        earlier = view.with_options(**before.options).resized(spatial=before.spatial)
        view = earlier if _joined(earlier).geometry == view.geometry else view
    return replace(view, split=True)


def _joined(view: View) -> View:
    for label in [field.label for field in _unequal_fields(view)]:
        # An earlier field may have evened this one out, as a kernel does a stride that follows it.
        for field in (field for field in _unequal_fields(view) if field.label == label):
            view = field.with_all(view, field.values[0])
    return view
