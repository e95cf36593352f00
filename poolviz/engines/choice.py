"""Which engine runs. An array comes back where it came from, and no engine ever stands in for another."""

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
from poolviz.plan.options import one_of
from poolviz.plan.plan import Plan
from poolviz.plan.regions import AnyPlan

EngineName = Literal["auto", "cpu", "gpu"]


def uses_gpu(engine: object, x: Any, *others: Any) -> bool:
    """The arrays are NumPy's or CuPy's."""
    name = one_of("engine", engine, get_args(EngineName))
    is_resident = any(array is not None and not isinstance(array, np.ndarray) for array in (x, *others))
    if is_resident and name == "cpu":
        raise PoolingError("An array is on a GPU, and engine is 'cpu'. Copy it to the host, or leave engine out.")
    return bool(is_resident or name == "gpu")


def _back(x: Any, result: Any) -> Any:
    return device.to_host(result) if isinstance(x, np.ndarray) else result


def pool(engine: object, plan: AnyPlan, x: Any, keep_winners: bool, tuning: Tuning) -> Result:
    if not uses_gpu(engine, x):
        return forward.run(plan, x, keep_winners, tuning)
    with device.working_beside(x):
        return Result(*(_back(x, array) for array in gpu_forward.run(plan, device.to_device(x), keep_winners)))


def pool_backward(engine: object, plan: Backward, x: Any, dy: Any, saved: backward.Saved | None, tuning: Tuning) -> Any:
    if not uses_gpu(engine, x, dy, saved and saved[1]):
        return backward.run(plan, x, dy, saved, tuning)
    with device.working_beside(x):
        saved = saved and (saved[0], device.to_device(saved[1]))
        return _back(
            x, gpu_backward.run(plan, device.to_device(x), device.to_device(dy), saved, isinstance(x, np.ndarray))
        )


def unpool(engine: object, numbering: Plan, y: Any, indices: Any) -> Any:
    if not uses_gpu(engine, y, indices):
        return backward.unpool(numbering, y, indices)
    with device.working_beside(y):
        return _back(
            y, gpu_backward.unpool(numbering, device.to_device(y), device.to_device(indices), isinstance(y, np.ndarray))
        )
