"""An ONNX model whose pools give the specification's numbers on the chosen runtimes."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import onnx
from onnx import shape_inference

from poolviz.analysis.explain.words import as_sentence, options_in_words
from poolviz.errors import PoolingError
from poolviz.frameworks import framework_named
from poolviz.models import onnx_editing, onnx_file, onnx_nodes
from poolviz.models.audit import RUNTIMES, needed_sizes, read_model_file, target_names
from poolviz.models.findings import sentences_of
from poolviz.models.model_formats import is_tflite
from poolviz.models.node_repair import STEP_TYPES, NodeRepair, OpenSize
from poolviz.models.onnx_editing import Edits, Replacement
from poolviz.models.onnx_shapes import Site, Sizes, fill_in, forget_shapes, sites_in
from poolviz.models.recipe_nodes import NodeWriter
from poolviz.models.report import ONLY_POOLING, html_report
from poolviz.plan.checks import is_sequence, quoted
from poolviz.plan.steps import counted, listed, times

MOST_NAMED = 5  # of the nodes that stop a repair


class NoRepair(PoolingError):
    """Some node has no proved recipe. `needs` has the input's open sizes, if fixing them may give it one."""

    def __init__(self, reasons: str, needs: dict[str, str] | None = None) -> None:
        super().__init__(reasons, needs)
        self.reasons, self.needs = reasons, needs or {}

    def __str__(self) -> str:
        advice = " Give the input's sizes, and they are fixed in the repaired model." if self.needs else ""
        return self.reasons + advice


@dataclass(frozen=True)
class Change:
    """One change to the model: to a pooling node, to its inputs, or to its local functions."""

    name: str
    steps: tuple[str, ...]
    why: str
    nodes: tuple[str, ...] = ()  # the operators that now stand in a pool's place
    pool: str = ""  # the new pool, in words
    every_size: bool = False  # proved for every size of the open axes that is at least the kernel's

    @property
    def action(self) -> str:
        steps = [f"pool ({self.pool})" if step == "pool" else step for step in self.steps]
        return as_sentence(f"now {self.pool}" if self.steps == ("pool",) else listed(steps))

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"{self.name}: {self.action} {self.why}"


@dataclass(frozen=True, repr=False)
class Repair:
    """A repaired model. `changes` is empty if its pools needed none."""

    targets: tuple[str, ...]
    changes: tuple[Change, ...]
    edits: Edits = field(compare=False)
    original: bytes
    weight_files: tuple[str, ...]
    path: Path | None = None  # of the original

    @property
    def summary(self) -> str:
        titles = listed([framework_named(name).title for name in self.targets])
        if not self.changes:
            return f"Nothing needs a change: every pool gives the specification's numbers in {titles}."
        return (
            f"After {counted(len(self.changes), 'change')}, every pool gives the specification's numbers in {titles}."
        )

    @property
    def notes(self) -> tuple[str, ...]:
        frameworks = [framework_named(name) for name in self.targets]
        not_run = [each.title for each in frameworks if not each.importer or each.importer.evidence.level != "run"]
        notes = [f"The rules of {listed(not_run)} were not run, so test the model there."] if not_run else []
        if any(change.every_size for change in self.changes):
            notes.append("On an open axis, the changes hold for every size that is at least the kernel's.")
        if self.weight_files:
            notes.append(f"Its weights stay in {listed(self.weight_files[:MOST_NAMED])}, which must lie beside it.")
            unable = [each.title for each in frameworks if each.importer and not each.importer.reads_external_weights]
            notes += [
                f"{title} reads no external weights. Embed them with onnx.load and onnx.save." for title in unable
            ]
        return (*notes, ONLY_POOLING)

    def to_bytes(self) -> bytes:
        """The repaired ONNX file."""
        return onnx_editing.edited(self.original, self.edits)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the repaired model. This replaces a file, but never the original or its weights."""
        onnx_editing.save_model(Path(path), self.to_bytes(), self.path, self.weight_files)

    def as_dict(self) -> dict[str, Any]:
        changes = [change.as_dict() for change in self.changes]
        return {"summary": self.summary, "targets": self.targets, "changes": changes, "notes": self.notes}

    def __str__(self) -> str:
        return "\n".join([self.summary, *(f"  {change}" for change in self.changes), *self.notes])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        rows = [[[change.name], [change.action], [change.why]] for change in self.changes]
        return html_report([self.summary, *self.notes], ("Where", "Change", "Why"), rows)


def repair_file(path: str | os.PathLike[str], targets: str | Sequence[str], sizes: Sizes) -> Repair:
    """Repair an ONNX file for `targets`. Raises NoRepair, with each node's reason, where there is no proof."""
    content = read_model_file(path)
    if is_tflite(content):
        raise PoolingError("repair writes ONNX models, and this is a .tflite file. Convert it with tf2onnx.")
    repair = repair_model(onnx_file.open_model(content, os.fspath(path)), content, targets, sizes)
    return replace(repair, path=Path(path).absolute())


def repair_model(model: onnx.ModelProto, content: bytes, targets: str | Sequence[str], sizes: Sizes) -> Repair:
    """Repair the file `content`, opened as `model`. `sizes` are fixed in it only if it has no repair for every size."""
    if not (names := target_names(targets)):
        raise PoolingError(f"Name the targets to repair the model for, such as {listed(RUNTIMES, 'or')}.")
    if not fill_in(onnx_file.copy_of(model), sizes):
        try:
            return _fitting(model, content, names, {})
        except NoRepair as error:
            if not (sizes and error.needs):
                raise
    return _fitting(model, content, names, sizes)


def _fitting(model: onnx.ModelProto, content: bytes, targets: tuple[str, ...], sizes: Sizes) -> Repair:
    """Runtimes check a graph by ONNX's shape inference. Pools that it gets wrong change too, if they no longer fit."""
    for follows_inference in (False, True):
        repair = _Repairer(model, targets, sizes, follows_inference).repair(content)
        if not repair.edits.replacements:
            return repair
        before, after = onnx_file.copy_of(model), onnx_file.copy_of(model)
        fill_in(before, sizes)
        onnx_editing.apply(after, repair.edits)
        if all(_fits_together(after, each) or not _fits_together(before, each) for each in (True, False)):
            return repair
    raise NoRepair("There is no repair. Later layers do not fit the sizes that the specification gives.")


class _Repairer:
    def __init__(self, model: onnx.ModelProto, targets: tuple[str, ...], sizes: Sizes, follows_inference: bool) -> None:
        self.model, self.targets, self.sizes, self.follows_inference = model, targets, sizes, follows_inference
        self.reader, self.taken = onnx_nodes.NodeReader(model), onnx_editing.names_in(model)
        self.changes: list[Change] = []
        self.replacements: list[Replacement] = []
        self.why_inline = ""

    def repair(self, content: bytes) -> Repair:
        if self.sizes:
            fixed = [f"{name} at {times(size) if is_sequence(size) else size}" for name, size in self.sizes.items()]
            self.changes.append(Change("The input", (f"fix {listed(fixed)}",), "The proof holds for that size only."))
        reasons, are_all_open = [], True
        for place, site in enumerate(sites_in(self.model, self.sizes)):
            try:
                if onnx_file.is_pooling(site.node):
                    self._repair_node(place, site)
            except PoolingError as error:
                reasons.append(f"Node {quoted(onnx_nodes.name_of(site.node))}: {error}")
                are_all_open &= isinstance(error, OpenSize)
        if reasons:
            more = f" And {len(reasons) - MOST_NAMED} more." if reasons[MOST_NAMED:] else ""
            needs = needed_sizes(self.model, self.sizes) if are_all_open else None
            raise NoRepair(f"There is no repair. {' '.join(reasons[:MOST_NAMED])}{more}", needs)
        if self.why_inline:
            self._check_inlining()
            self.changes.append(Change("Local functions", ("put their nodes where they are called",), self.why_inline))
        edits = Edits(tuple(self.replacements), bool(self.why_inline), dict(self.sizes) or None)
        return Repair(self.targets, tuple(self.changes), edits, content, onnx_editing.weight_files(self.model))

    def _repair_node(self, place: int, site: Site) -> None:
        given, dims = self.reader.read(site), onnx_nodes.channels_first(site)
        if given.is_unpooling:
            onnx_nodes.check_pairing(site, given)
        node = NodeRepair(given._replace(is_in_function=False), dims)
        faults = [fault for target in self.targets if (fault := node.fault_in(target))]
        if given.is_in_function:
            inside = NodeRepair(given, dims)
            fault = next(filter(None, map(inside.fault_in, self.targets)), None)
            self.why_inline = self.why_inline or (fault.sentence if fault and not faults else "")
        why = " ".join(sentences_of(faults)) or (node.inference_note() if self.follows_inference else "")
        if not why:
            return
        self.why_inline = self.why_inline or ("A pool in one has to change." if given.is_in_function else "")
        try:
            recipe = node.recipe(self.targets)
        except PoolingError as error:
            differing = [fault.title for fault in faults if fault.verdict in ("shape", "values")]
            said = [f"It differs in {listed(differing)}."] if differing else []
            said += sentences_of(fault for fault in faults if fault.title not in differing)
            raise type(error)(" ".join([*said, str(error)])) from None
        name = onnx_nodes.name_of(site.node)
        dtype, rank = STEP_TYPES.get(given.dtype, ""), len(given.spatial)
        writer = NodeWriter(site.node, given.opset, dtype, rank, partial(self._fresh, name))
        writer.write(recipe)
        self.replacements.append(Replacement(place, tuple(writer.nodes), tuple(writer.constants)))
        dilation = None if recipe.pool.dilation == (1,) * rank else recipe.pool.dilation
        pool = replace(recipe.pool, ceil_mode=recipe.pool.ceil_mode or None, dilation=dilation)
        kinds = tuple(each.op_type for each in writer.nodes)
        self.changes.append(Change(name, tuple(recipe.steps), why, kinds, options_in_words(pool), bool(node.open_axes)))

    def _fresh(self, name: str, kind: str) -> str:
        names = (f"{name}/{kind}{number or ''}" for number in itertools.count())
        self.taken.add(found := next(each for each in names if not {each, f"{each}_output"} & self.taken))
        return found

    def _check_inlining(self) -> None:
        for node in onnx_file.nodes_in(self.model.graph):
            is_other = onnx_file.function_opset(node) not in (None, self.reader.opset)
            if node.domain == onnx_file.UNKNOWN_DOMAIN or (is_other and node.op_type == "RoiAlign"):
                raise NoRepair(
                    f"There is no repair. A local function has another opset than the model, which reads its "
                    f"{onnx_file.text_of(node.op_type)} otherwise. Convert the function to opset {self.reader.opset}."
                )


def _fits_together(model: onnx.ModelProto, keeps_declared: bool) -> bool:
    """Whether ONNX's shape inference passes, with the shapes that the file declares or without them."""
    model = onnx_file.copy_of(model)
    if not keeps_declared:
        forget_shapes(model, {}, is_resized=False)
    try:
        shape_inference.infer_shapes(model, strict_mode=True)
    except onnx_file.FAILURES:
        return False
    return True
