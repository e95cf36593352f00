"""What the app takes on. The library has no limit but memory."""

import math

from poolviz.errors import NotModelled, PoolingError
from poolviz.plan.plan import Plan
from poolviz.plan.steps import times

MOST_VALUES = 64 * 2**20
MOST_FILE_BYTES = 200 * 2**20
READS_A_SECOND = 500_000_000  # the general kernel, rounded down
MOST_SECONDS = 10


def check_size(what: str, shape: tuple[int, ...], most: int | None = MOST_VALUES) -> None:
    if most is not None and math.prod(shape) > most:
        raise PoolingError(f"{what} ({times(shape)}) is past the limit of {most / 2**20:g} M values.")


def seconds_for(plan: Plan) -> float:
    return plan.reads / READS_A_SECOND


def check_plan(plan: Plan) -> None:
    check_size("The output", plan.output_shape)
    padded = tuple(axis.size + max(axis.begin, 0) + max(axis.end, 0) for axis in plan.axes)
    # Padding holds no data, but a padding layer does, and a picture has to walk along it.
    check_size("The padded input", plan.layout.shape_with(tuple(axis.size for axis in plan.axes)))
    check_size("One padded axis", (max(padded),), 2 * MOST_VALUES)
    if seconds_for(plan) > MOST_SECONDS:
        raise PoolingError(
            f"This layer reads {plan.reads:,} cells, which is past the limit of about {MOST_SECONDS} s "
            "of work for one view."
        )


def check_plan_among_many(plan: Plan) -> None:
    """For NaN and infinities, where every framework has to be run."""
    check_plan(plan)
    if seconds_for(plan) > MOST_SECONDS / 10:
        raise NotModelled("With NaN or extreme values, a layer this large takes too long to run in every framework.")
