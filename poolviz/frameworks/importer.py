"""What a runtime's model importer is given, and what it hands on to the runtime's own rules."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.layer import Layer
from poolviz.plan.options import Options
from poolviz.plan.plan import Evidence, Plan


class OnnxNode(NamedTuple):
    """All that an importer can see of a pooling node."""

    options: Options  # by the specification
    kind: str  # the operator, such as MaxPool
    attributes: frozenset[str]  # those that the file gives
    producer: str
    opset: int
    ir_version: int
    shape: tuple[int, ...]  # of its input, channels first
    dtype: str = "float"  # as ONNX names it
    has_indices: bool = False  # it lists a second output
    uses_indices: bool = False  # and something reads that
    is_column_major: bool = False  # storage_order is 1
    is_channels_last: bool = False  # as a quantised pool can be
    is_in_function: bool = False
    is_in_branch: bool = False
    invalid: str = ""  # how it breaks its opset's schema

    @property
    def spatial(self) -> tuple[int, ...]:
        return self.shape[2:]

    @property
    def is_global(self) -> bool:
        return "Global" in self.kind

    @property
    def is_quantised(self) -> bool:
        return self.kind.startswith("QLinear")

    @property
    def is_unpooling(self) -> bool:
        return self.kind == "MaxUnpool"

    @property
    def is_windowed_average(self) -> bool:
        return self.options.count_include_pad is not None

    @property
    def is_ordered_by_column(self) -> bool:
        """Whether storage_order changes an index that is read."""
        return self.uses_indices and self.is_column_major and sum(size > 1 for size in self.spatial) > 1

    def require_known_type(self, who: str, *floats: str) -> None:
        """Stop at an element type that was not tried. A max takes bytes too, and a quantised pool nothing else."""
        takes_bytes = self.is_quantised or self.kind == "MaxPool"
        if self.dtype not in ("float", *floats, *(("int8", "uint8") if takes_bytes else ())):
            raise NotModelled(f"What {who} does with a {self.kind} of type {self.dtype} is not modelled.")

    def refuse_function(self, who: str) -> None:
        if self.is_in_function:
            raise PoolingError(f"{who} does not read local functions, and this node lies in one.")


class Imported(NamedTuple):
    """A node as a runtime's importer hands it on."""

    options: Options
    changes: tuple[str, ...] = ()  # each completes "Its importer …"
    rules: Callable[[Layer], Plan] | None = None  # where it builds something other than the runtime's plain pool
    departs: str = ""  # a difference in its results that no plan holds

    def changed(self, why: str, **values: Any) -> Self:
        options = replace(self.options, **values)
        return self if options == self.options else self._replace(options=options, changes=(*self.changes, why))

    def with_unknown_values(self, rules: Callable[[Layer], Plan], why: str) -> Self:
        """For a node whose shape follows `rules`, and whose values are not modelled."""
        return self._replace(rules=lambda layer: replace(rules(layer), unknown=why))

    def with_one_same(self) -> Self:
        is_lower = self.options.padding == "same_lower"
        return self.changed("reads SAME_LOWER as SAME", padding="same") if is_lower else self


class Importer(NamedTuple):
    """How a runtime reads ONNX models, and .tflite ones if it does."""

    read: Callable[[OnnxNode], Imported]
    evidence: Evidence
    read_tflite: Callable[[Options], Imported] | None = None
    reads_external_weights: bool = True


def _as_it_is(node: OnnxNode) -> Imported:
    if node.is_quantised or node.is_unpooling or node.is_ordered_by_column:
        raise NotModelled(f"What a converter makes of this {node.kind} is not modelled.")
    node.require_known_type("a converter")
    return Imported(node.options)


ASSUMED = Importer(_as_it_is, Evidence("inferred", "the attributes, taken as they are"), Imported)
