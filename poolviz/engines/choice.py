"""Whether the CPU or the GPU runs. An array comes back where it came from, and neither stands in for the other."""

from typing import Any, Literal, get_args

import numpy as np

from poolviz.engines import backward, forward
from poolviz.engines.cuda import backward as gpu_backward
from poolviz.engines.cuda import device
from poolviz.engines.cuda import forward as gpu_forward
from poolviz.engines.forward import Result
from poolviz.engines.tuning import Tuning
from poolviz.errors import PoolingError
from poolviz.plan.backward import Backward
from poolviz.plan.checks import one_of
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan

EngineName = Literal["auto", "cpu", "gpu"]


def uses_gpu(engine: object, x: Any, *others: Any) -> bool:
    """Whether the GPU runs, given the engine that was asked for and the arrays, which are NumPy's or CuPy's."""
    if type(engine) is str and engine == "auto":  # a call takes microseconds
        return not isinstance(x, np.ndarray) or _is_resident(others)
    name = one_of("engine", engine, get_args(EngineName))
    is_resident = _is_resident((x, *others))
    if is_resident and name == "cpu":
        raise PoolingError("An array is on a GPU, and engine is 'cpu'. Copy it to the host, or leave engine out.")
    return bool(is_resident or name == "gpu")


def _is_resident(arrays: tuple[Any, ...]) -> bool:
    return any(array is not None and not isinstance(array, np.ndarray) for array in arrays)


def _beside(x: Any, result: Any) -> Any:
    return device.to_host(result) if isinstance(x, np.ndarray) else result


def pool(engine: object, plan: AnyPlan, x: Any, keep_argmax: bool, tuning: Tuning) -> Result:
    """Pool `x` by `plan`, on the engine of that name."""
    if not uses_gpu(engine, x):
        return forward.run(plan, x, keep_argmax, tuning)
    result = gpu_forward.run(plan, x, keep_argmax, tuning.is_precise)
    return Result(*map(device.to_host, result)) if isinstance(x, np.ndarray) else result


def pool_backward(engine: object, plan: Backward, x: Any, dy: Any, saved: backward.Saved | None, tuning: Tuning) -> Any:
    """The gradient with respect to `x`, on the engine of that name."""
    if not uses_gpu(engine, x, dy, saved and saved[1]):
        return backward.run(plan, x, dy, saved, tuning)
    return _beside(x, gpu_backward.run(plan, x, dy, saved, tuning.is_precise))


def unpool(engine: object, numbering: Plan, y: Any, indices: Any) -> Any:
    """Put values back at their indices, on the engine of that name."""
    if not uses_gpu(engine, y, indices):
        return backward.unpool(numbering, y, indices)
    return _beside(y, gpu_backward.unpool(numbering, y, indices))
