"""Other layouts, types and kinds, each as a call of poolviz and of PyTorch."""

from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torchvision import ops

import poolviz
from benchmarks import peers

STEM = {"kernel": 3, "stride": 2, "padding": 1}


def calls():
    torch.set_num_threads(peers.THREADS)
    x = np.random.default_rng(0).standard_normal((1, 64, 112, 112), np.float32)
    last, t = np.ascontiguousarray(x.transpose(0, 2, 3, 1)), torch.from_numpy
    pools = {"max": partial(F.max_pool2d, kernel_size=3, stride=2, padding=1)}
    pools["avg"] = partial(F.avg_pool2d, kernel_size=3, stride=2, padding=1)
    for op, pool in pools.items():
        own = partial(poolviz.pool, last, op, **STEM, layout="channels_last")
        yield f"{op}, channels last", own, lambda pool=pool: pool(t(last).permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        for dtype in ("float64", "float16", "uint8") if op == "max" else ("float64", "float16"):
            typed = (np.abs(x) * 40 if dtype == "uint8" else x).astype(dtype)
            yield f"{op}, {dtype}", partial(poolviz.pool, typed, op, **STEM), partial(pool, t(typed))
    wide = x.astype(np.float64)
    yield (
        "max with indices, float64",
        *(
            partial(f, return_indices=True)
            for f in (partial(poolviz.pool, wide, "max", **STEM), partial(pools["max"], t(wide)))
        ),
    )
    yield (
        "max, dilation 2",
        partial(poolviz.pool, x, "max", **STEM, dilation=2),
        partial(pools["max"], t(x), dilation=2),
    )
    positive = np.abs(x)
    for p in (2, 3, 1.5):
        yield (
            f"Lp, p = {p}",
            partial(poolviz.pool, positive, "lp", p=p, kernel=3, stride=2),
            partial(F.lp_pool2d, t(positive), p, 3, 2),
        )
    yield _backward(
        "avg, padding not counted",
        x,
        partial(pools["avg"], count_include_pad=False),
        "avg",
        **STEM,
        count_include_pad=False,
    )
    name, own, theirs = _backward(
        "max with no saved indices, against both of PyTorch's passes", x, pools["max"], "max", **STEM
    )
    yield name, own, lambda: (pools["max"](t(x)), theirs())[1]
    yield _backward("adaptive avg", x, partial(F.adaptive_avg_pool2d, output_size=10), "avg", output_size=10)
    yield _backward("global avg", x, partial(F.adaptive_avg_pool2d, output_size=1), "avg", kernel="global")
    yield _backward(
        "L2", positive, partial(F.lp_pool2d, norm_type=2, kernel_size=3, stride=2), "lp", kernel=3, stride=2
    )
    for op, call, channels in (
        ("roi_align", ops.roi_align, 256),
        ("roi", ops.roi_pool, 256),
        ("psroi", ops.ps_roi_pool, 1029),
    ):
        features, rois = peers.inputs({"op": "roi", "shape": (1, channels, 38, 50), "n_rois": 300})
        pool, layer = (
            partial(lambda x, call, rois: call(x, t(rois), 7), call=call, rois=rois),
            {"rois": rois, "output_size": 7},
        )
        if op == "roi_align":
            yield "RoIAlign, 300 boxes", partial(poolviz.pool, features, op, **layer), partial(pool, t(features))
        saved = {"indices": poolviz.pool(features, op, **layer, return_indices=True)[1]} if op == "roi" else {}
        yield _backward(op, features, pool, op, **layer, **saved)


def _backward(name, x, pool, op, **layer):
    """PyTorch's time is that of its backward pass alone, with whatever its forward pass saved."""
    leaf = torch.tensor(x, requires_grad=True)
    y = pool(leaf)
    dy = np.random.default_rng(1).standard_normal(y.shape, np.float32)
    theirs = partial(torch.autograd.grad, y, leaf, torch.from_numpy(dy), retain_graph=True)
    return f"backward: {name}", partial(poolviz.pool_backward, x, dy, op, **layer), theirs
