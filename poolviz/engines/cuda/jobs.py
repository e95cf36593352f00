"""A plan as the kernels take it, and a launch that is ready but for its arrays."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from poolviz.engines import dtypes
from poolviz.engines.arithmetic import Rounds, arithmetic_of
from poolviz.engines.cuda import arrays, device, kernels
from poolviz.engines.cuda.device import DeviceArray
from poolviz.engines.cuda.kernels import FILLINGS, JOB, NO_ARGMAX_RULES, Variant, as_divider, as_field
from poolviz.engines.dtypes import DType
from poolviz.engines.indices import index_formula
from poolviz.engines.tables import BIN_MAX, bin_tables, point_table, three_axes
from poolviz.plan.axis import Axis
from poolviz.plan.layout import Array
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan, RegionPlan

Launch = Callable[..., None]
LARGEST_NARROW_INDEX = 2**30  # leaves room for the sum of two
_HIGHEST_BFLOAT16 = (2 - 2**-7) * 2.0**127


class Job:
    """What the kernels are told of a plan and its input. Indices count through each plane, until `number_as`."""

    def __init__(self, plan: AnyPlan, x: DeviceArray, sums: DType) -> None:
        """Floats are added in `sums`, or in float64 if the result is."""
        self.plan, self.record = plan, np.zeros(1, JOB)
        self.fields, self.weights, self.reach = self.record[0], np.zeros(0, np.float32), 0
        self.channels_last, self.is_dense = arrays.memory_order(x, plan.layout)
        dtype, is_max = arrays.computed_as(x.dtype), plan.op in ("max", "roi")
        seen = dtypes.pooled_dtype(plan, dtype)
        result = (
            seen if isinstance(plan, RegionPlan) else dtype if plan.quantised else dtypes.result_dtype(plan.op, seen)
        )
        cell, stored = dtypes.kernel_dtype(seen), result if dtype == x.dtype else x.dtype
        total = (
            cell
            if is_max
            else np.promote_types(result, sums)
            if result.kind == "f"
            else dtypes.result_dtype("sum", seen)
        )
        self.types = {"Source": x.dtype, "Cell": cell, "Total": total, "Result": stored}

        fields, rule = self.fields, BIN_MAX if isinstance(plan, RegionPlan) else plan.maximum
        start, first_starts, nan_wins = dtypes.max_constants(rule, cell)
        fields["start"], fields["first_starts"] = as_field(start, cell), first_starts
        fields["keeps_leading_nan"] = first_starts and not nan_wins and cell.kind == "f"
        fields["least"] = as_field(dtypes.nearest_value(-math.inf, dtype), x.dtype)
        fields["channels"], fields["cell_step"] = plan.output_layout.channels, 1
        fields["shrink"] = fields["fixed_divisor"] = as_field(1, total)
        if result.kind == "f":
            fields["highest"] = as_field(np.finfo(result).max if stored == result else _HIGHEST_BFLOAT16, total)
        has_own_start = is_max and (not first_starts or fields["keeps_leading_nan"] or rule.unbeaten is not None)
        self.constants = {"OP": arithmetic_of(plan), "IS_MAX": is_max, "NAN_WINS": nan_wins, "DIVIDES": True}
        self.constants |= {"IS_SPECIAL": has_own_start, "HAS_INDICES": False, "CHANNELS_LAST": self.channels_last}
        if isinstance(plan, RegionPlan):
            self._describe_boxes(plan)
        else:
            self._describe_windows(plan, seen, result)
        if self.is_dense:
            self.set_dense("x_strides", plan.layout.channels, plan.layout.spatial)
        else:
            self.set_strides("x_strides", x, plan.layout)
        self.set_dense("y_strides", plan.output_layout.channels, plan.counts)

    def _describe_windows(self, plan: Plan, seen: DType, result: DType) -> None:
        fields, total = self.fields, self.types["Total"]
        self.set_axes(plan.axes)
        for table, axis in zip(fields["axes"], three_axes(plan.axes), strict=True):
            if axis.empty is not None and (result.kind == "f" or plan.op == "max"):
                table["has_empty"], table["empty"] = 1, as_field(dtypes.nearest_value(axis.empty, result), total)
        self.constants["DIVIDES"] = plan.divides
        self.constants["IS_SPECIAL"] |= plan.saturates
        fields["saturates"] = plan.saturates and result.kind == "f"
        fields["seed"], fields["scale"], fields["power"] = plan.seed or 0, float(plan.scale), plan.power
        fields["absolute"] = plan.absolute and plan.traits.has_power
        cells = math.prod(min(axis.kernel, axis.size) for axis in plan.axes)
        self._keep_in_range(cells)
        if total.kind == "f":
            fields["fixed_divisor"] = as_field(float(1 / plan.scale), total)
        if isinstance(plan.fill, float):
            with np.errstate(over="ignore"):
                fields["fill"] = as_field(dtypes.nearest_value(plan.fill, seen), self.types["Cell"])
        if plan.fill is not None:
            fields["filling"] = FILLINGS.index(plan.fill.upper() if isinstance(plan.fill, str) else "CONSTANT")
        if plan.maximum.unbeaten is not None:
            fields["has_unbeaten"], fields["unbeaten"] = 1, as_field(plan.maximum.unbeaten, total)
        if rule := plan.quantised:
            fields["input_zero"], fields["output_zero"] = rule.input_zero_point, rule.output_zero_point
            fields["rounding"] = Rounds[rule.rounding.name]
            fields["multiplier"] = np.float32(rule.input_scale) / np.float32(rule.output_scale)
        if dtypes.may_overflow(plan, seen):
            fields["largest"] = dtypes.highest_integer(seen) / cells * 0.999

    def _describe_boxes(self, plan: RegionPlan) -> None:
        items, *bins = bin_tables(plan)
        tables, weights, axes = [items], [self.weights], self.fields["axes"]
        axes["size"], axes["count"] = (1, *plan.layout.spatial), (1, *plan.counts)
        for table, rows, cuts in zip(axes[1:], bins, plan.cuts, strict=True):
            table["edges"] = sum(map(len, tables))
            tables.append(rows.ravel())
            if (numbers := point_table(cuts) if plan.point_max else cuts.weights) is not None:
                table["start"], table["taps"] = sum(map(len, weights)), numbers.shape[2]
                weights.append(numbers.astype(np.float32).ravel())
        self.tables, self.weights, self.constants["RANK"] = np.concatenate(tables), np.concatenate(weights), 2
        self.reach = max(self.tables.size, self.weights.size)
        self._keep_in_range(math.prod(int(rows[..., 1:].max(initial=1)) for rows in bins))

    def _keep_in_range(self, cells: int) -> None:
        if self.types["Total"] == np.float32:
            self.fields["shrink"] = as_field(0.5 ** (cells - 1).bit_length(), self.types["Total"])

    def set_axes(self, axes: Sequence[Axis]) -> None:
        """Describe the windows, and make the tables of those at the edges."""
        tables: list[Array] = []
        for table, axis in zip(self.fields["axes"], three_axes(axes), strict=True):
            inner, edges = axis.compact_table()
            table["size"], table["count"], table["step"] = axis.size, axis.count, axis.dilation
            table["inner_low"], table["inner_high"], table["edges"] = inner.start, inner.stop, sum(map(len, tables))
            table["start"], table["stride"], table["taps"] = axis.start(0), axis.stride, axis.kernel
            table["fill"], table["own"] = axis.fill[0], axis.input_size
            tables.append(np.stack(edges, axis=1).ravel())
            self.reach = max(self.reach, abs(axis.start(0)) + axis.count * axis.stride + axis.kernel * axis.dilation)
        self.tables, self.constants["RANK"] = np.concatenate(tables), len(axes)
        self.reach = max(self.reach, self.tables.size, math.prod(axis.size for axis in axes))

    def set_strides(self, name: str, array: DeviceArray, layout: Any) -> None:
        """Describe an array that a caller gave."""
        self.fields[name] = arrays.strides_of(array, layout)
        self.reach = max(self.reach, array.size, int(np.abs(array.strides) @ array.shape) // array.dtype.itemsize)

    def set_dense(self, name: str, channels: int, sizes: Sequence[int]) -> None:
        """Describe an array with no gaps, in the input's order."""
        self.fields[name] = strides = arrays.dense_strides(channels, sizes, self.channels_last)
        self.reach = max(self.reach, strides[0] * max(self.plan.layout.batch, self.plan.output_layout.batch))

    def number_as(self, plan: AnyPlan) -> None:
        """Make the kernels give and take indices as the plan's framework numbers them."""
        if isinstance(plan, Plan):
            formula = index_formula(plan)
            name = formula.no_argmax.name if formula.no_argmax.name in NO_ARGMAX_RULES else "STAND_IN"
            for field, value in (formula._asdict() | {"no_argmax": NO_ARGMAX_RULES.index(name)}).items():
                self.fields[field] = value
            self.constants["IS_SPECIAL"] |= formula[:4] != (0, 0, 1, False)

    def report_errors(self, is_wanted: bool) -> Callable[[], DeviceArray]:
        """Gives each call a flag that a kernel raises if the input may have no answer, or None."""
        self.fields["reports_errors"], zeros = is_wanted, device.cupy().zeros
        self.constants["IS_SPECIAL"] |= is_wanted
        return lambda: zeros(1, np.int32) if is_wanted else None

    @property
    def index_dtype(self) -> DType:
        """The narrowest type that holds every position so far."""
        return np.dtype(np.int32 if self.reach < LARGEST_NARROW_INDEX else np.int64)

    def launch(
        self, name: str, batch: int, channels: int, sizes: Sequence[int], unused: int = 0, **constants: int
    ) -> Launch:
        """The kernel `name`, for the job as it is now, with a thread or a TEAM for each place in that shape.

        Its last arguments, if they are `unused`, are left out of each call.
        """
        module, threads = device.cupy(), batch * channels * math.prod(sizes) * constants.get("TEAM", 1)
        if not threads:
            return lambda *given: None
        self.fields["threads"] = threads
        self.fields["extents"] = [as_divider(size) for size in (channels, *arrays.three_sizes(sizes))]
        types = (*self.types.items(), ("Index", self.index_dtype))
        variant = Variant(name, types, tuple((self.constants | constants).items()))
        kernel, tables = kernels.compiled(variant, module.cuda.runtime.getDevice()), module.asarray(self.tables)
        grid, block = (-(-threads // kernels.BLOCK),), (kernels.BLOCK,)
        job = self.record.view(f"V{JOB.itemsize}").copy()  # as plain bytes, which CuPy passes on much faster
        first, last = (job, tables), (None,) * unused
        return lambda *given: kernel(grid, block, first + given + last)
