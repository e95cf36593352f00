"""The limits on the work that the app takes on. The library has no limit but memory."""

import math

from poolviz.engines.dtypes import DType
from poolviz.engines.simd.scope import is_separable
from poolviz.errors import NotModelled, PoolingError
from poolviz.io.size_limit import MOST_VALUES, check_size
from poolviz.plan.axis import AdaptiveAxis
from poolviz.plan.options import Options
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan

MOST_FILE_BYTES = 200 * 2**20
READS_A_SECOND = 500_000_000  # the general kernel, rounded down
MOST_SECONDS = 10
MOST_BOXES = 10_000
MOST_DESCRIBED = 2048  # windows whose cells a page reads once more, for their arithmetic
# Each of these is a row in a table.
MOST_BINS = 2**20
MOST_ADAPTIVE_WINDOWS = 2**24


def seconds_for(plan: AnyPlan, dtype: DType | None = None) -> float:
    """Estimate a layer's running time. Given the input's `dtype`, allow for a fast forward kernel."""
    is_slow = isinstance(plan, Plan) and plan.power not in (1, 2)  # a power for each read
    reads = plan.reads
    if dtype is not None and isinstance(plan, Plan) and is_separable(plan, dtype):
        cells = math.prod(plan.layout.shape_with(tuple(max(axis.size, axis.count) for axis in plan.axes)))
        depth, window = (math.prod(axis.kernel for axis in axes) for axes in (plan.axes[:-2], plan.axes))
        reads = min(reads, 8 * cells * depth + MOST_DESCRIBED * window)
    return reads / READS_A_SECOND * (12 if is_slow else 1)


def check_boxes(options: Options) -> None:
    """Refuse too many boxes or bins. Call it before planning, which makes tables for every box."""
    if options.is_regions and options.rois is not None:
        if len(options.rois) > MOST_BOXES:
            raise PoolingError(f"There are {len(options.rois):,} boxes, past the limit of {MOST_BOXES:,}.")
        bins = options.output_size if isinstance(options.output_size, tuple) else (options.output_size or 1,) * 2
        check_size("The output", (max(len(options.rois), 1), *bins))
        check_size("The number of bins along one axis", (max(len(options.rois), 1), max(bins)), MOST_BINS)


def check_plan(plan: AnyPlan, dtype: DType | None = None) -> None:
    """Refuse a layer that needs too much memory or time for one view."""
    check_size("The output", plan.output_shape)
    if isinstance(plan, Plan):
        padded = tuple(axis.size + max(axis.begin, 0) + max(axis.end, 0) for axis in plan.axes)
        # Padding holds no data, but a padding layer does, and a picture has to walk along it.
        check_size("The padded input", plan.layout.shape_with(tuple(axis.size for axis in plan.axes)))
        check_size("One padded axis", (max(padded),), 2 * MOST_VALUES)
        if isinstance(plan.axes[0], AdaptiveAxis):
            check_size("One adaptive axis", (max(plan.counts),), MOST_ADAPTIVE_WINDOWS)
    if seconds_for(plan, dtype) > MOST_SECONDS:
        raise PoolingError(
            f"This layer reads {plan.reads:,} cells, which is past the limit of about {MOST_SECONDS} s "
            "of work for one view."
        )


def check_plan_among_many(plan: AnyPlan) -> None:
    """Refuse a layer that is too slow to run in every framework, as NaN and infinities require."""
    check_plan(plan)
    if seconds_for(plan) > MOST_SECONDS / 10:
        raise NotModelled("With NaN or extreme values, a layer this large takes too long to run in every framework.")
