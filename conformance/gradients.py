"""Backward passes, run in the real frameworks for an upstream gradient of 1, 2, 3, …"""

import random
import re

import numpy as np

import poolviz
from conformance.cases import draw_case
from conformance.generators import code_for

_UPSTREAM = "np.arange(1, np.prod(y.shape) + 1, dtype=np.float32).reshape(y.shape)"
# In each framework's code, the line that makes `y`, and the lines that put the input's gradient there instead.
_CHANGES = {
    "flax/gradient": (
        r"y = np.array\((nn\..*?)\)\n    return",
        [r"y, backward = jax.vjp(lambda x: \1, x)", f"y = np.array(backward({_UPSTREAM})[0])"],
    ),
    "paddle/gradient": (
        r"y = (F\.\w+\()paddle.to_tensor\(x\)(.*?)\.numpy\(\)\n    return",
        [
            "t = paddle.to_tensor(x, stop_gradient=False)",
            r"y = \1t\2",
            f"y.backward(paddle.to_tensor({_UPSTREAM}))",
            "y = t.grad.numpy()",
        ],
    ),
    "mnn/gradient": (
        r"data = F.convert.*?(pooled = .*?first).*?return",
        [
            "F.lazy_eval(True)  # or it keeps no graph",
            "t = F.const(x, x.shape, F.NCHW, F.float)",
            "t.fix_as_trainable()",
            "data = F.convert(t, F.NC4HW4)",
            r"\1",
            "y = F.convert(pooled, F.NCHW)",
            f"upstream = F.const({_UPSTREAM}, y.shape, F.NCHW, F.float)",
            "_, (gradient,) = _mnncengine._optim.Grad().grad([y], [upstream], [t])",
            "y = np.array(gradient.read())",
        ],
    ),
}
GRADIENTS = tuple(_CHANGES)
_IMPORTS = {"flax": "import jax\n", "mnn": "import _mnncengine\n"}


def code_on(name, shape, case):
    pattern, lines = _CHANGES[name]
    code, count = re.subn(
        pattern, "\n    ".join([*lines, "return"]), code_for(case["framework"], shape, case), flags=re.S
    )
    assert count == 1
    return _IMPORTS.get(case["framework"], "") + code


def answer(x, case):
    layer = poolviz.explain(x.shape, **case).plan
    upstream = np.empty(layer.output_shape, np.float32)
    planes = layer.layout.planes(upstream)
    if case["framework"] == "flax":
        planes = np.moveaxis(planes, 1, -1)
    planes[...] = np.arange(1, upstream.size + 1).reshape(planes.shape)
    return poolviz.pool_backward(x, upstream, **case)


def jobs_for(name, count, seed):
    rng, jobs, unknown = random.Random(f"{seed} {name}"), [], 0
    while len(jobs) < count:
        x, case = draw_case(rng)
        case = {key: value for key, value in case.items() if key != "return_indices"}
        case["framework"] = name.partition("/")[0]
        if "pad_fill" in case or not np.isfinite(x).all():
            continue
        x = abs(x) + 1 if case["op"] == "lp" else x
        try:
            jobs.append((x, case, code_on(name, x.shape, case), answer(x, case)))
        except poolviz.NotModelled as error:
            unknown += "does not model" not in str(error)
        except poolviz.PoolingError:
            continue
    return jobs, unknown
