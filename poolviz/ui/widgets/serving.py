"""What a server does once, as it starts."""

import itertools
import threading
from typing import Any

import numpy as np
from streamlit import net_util

import poolviz
from poolviz.plan.kinds import OPS, REGION_OPS


def stay_off_the_network() -> None:
    """Streamlit asks another host for this machine's address whenever a page of another origin tries to connect."""
    net_util.get_external_ip = net_util.get_internal_ip = lambda: None  # type: ignore[assignment]


def compile_ahead() -> None:
    """Compile the kernels while the browser is still loading, so that no control waits for one."""

    def compile_kernels() -> None:
        for dtype in (np.float32, np.float64):
            for op in ("max", "avg"):
                poolviz.pool(np.zeros(1, dtype), op, kernel=1)
        for name, op in itertools.product(("float32", "float64", "uint8"), OPS):
            x = np.ones((1, 1), name)
            layer: dict[str, Any] = {"rois": [[0] * 5], "output_size": 1} if op in REGION_OPS else {"kernel": 1}
            poolviz.pool_backward(x, poolviz.pool(x, op, **layer), op, **layer)

    threading.Thread(target=compile_kernels, daemon=True).start()
