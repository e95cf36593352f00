"""What a runtime's ONNX importer is given, and what it hands on to the runtime's own rules."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence


class OnnxNode(NamedTuple):
    options: Options  # by the specification
    attributes: frozenset[str]  # those that the file gives
    producer: str
    opset: int
    channels: int
    spatial: tuple[int, ...]

    @property
    def is_global(self) -> bool:
        return "kernel_shape" not in self.attributes and not self.options.is_regions

    @property
    def is_windowed_average(self) -> bool:
        return self.options.count_include_pad is not None


class Imported(NamedTuple):
    options: Options
    changes: tuple[str, ...] = ()  # each completes "Its importer …"
    drops: bool = False  # a last window that starts past the input, which the runtime's own rounding keeps

    def changed(self, why: str, **values: Any) -> Self:
        options = replace(self.options, **values)
        return self if options == self.options else self._replace(options=options, changes=(*self.changes, why))

    def with_one_same(self) -> Self:
        is_lower = self.options.padding == "same_lower"
        return self.changed("reads SAME_LOWER as SAME", padding="same") if is_lower else self


class Importer(NamedTuple):
    read: Callable[[OnnxNode], Imported]
    evidence: Evidence


ASSUMED = Importer(lambda node: Imported(node.options), Evidence("inferred", "the attributes, taken as they are"))
