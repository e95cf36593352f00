"""The GPU engine against PyTorch's CUDA pooling, on resident data. Run with `make gpu`."""

import importlib.util
import statistics
from functools import partial

import cupy
import numpy as np
import torch
import torch.nn.functional as F

import poolviz
from benchmarks import workloads
from benchmarks.workloads import as_tuple

BATCH = 32
CALLS = 20


def milliseconds(call):
    """The least over five batches of calls, by CUDA events. Both libraries use the default stream."""
    call()
    times, start, stop = [], cupy.cuda.Event(), cupy.cuda.Event()
    for _ in range(5):
        start.record()
        for _ in range(CALLS):
            call()
        stop.record()
        stop.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, stop) / CALLS)
    return min(times)


def calls(workload, x):
    """poolviz's and PyTorch's, each with no arguments."""
    op, layer, t = workload["op"], workloads.keywords(workload), torch.from_dlpack(x)
    if "n_rois" in workload:
        from torchvision import ops

        rois = workloads.boxes(workload | {"shape": x.shape}, np.random.default_rng(0))
        pool = partial(ops.roi_pool if op == "roi" else ops.ps_roi_pool, t, torch.from_numpy(rois).cuda(), 7)
        return partial(poolviz.pool, x, **layer, rois=rois), pool
    if op in ("adaptive_avg", "global_avg"):
        return partial(poolviz.pool, x, **layer), partial(F.adaptive_avg_pool2d, t, workload.get("output_size", 1))
    window = workload["kernel"], workload.get("stride"), workload.get("pad", 0)
    pool = partial(getattr(F, f"{op[:3]}_pool{x.ndim - 2}d"), ceil_mode=workload.get("ceil", False))
    if not op.endswith("_backward"):
        indices = {"return_indices": True} if op == "max_indices" else {}
        return partial(poolviz.pool, x, **layer), partial(pool, t, *window, **indices)
    y = pool(leaf := t.clone().requires_grad_(), *window)
    saved = poolviz.pool(x, **layer, return_indices=True)[1] if op == "max_backward" else None
    dy = torch.randn_like(y)
    own = partial(poolviz.pool_backward, x, cupy.from_dlpack(dy), **layer, indices=saved)
    return own, partial(torch.autograd.grad, y, leaf, dy, retain_graph=True)


def main():
    source = cupy.zeros(2**28, np.float32)
    bandwidth = 2 * source.nbytes / milliseconds(partial(cupy.copyto, cupy.empty_like(source), source))
    print(f"{torch.cuda.get_device_name()}: copies at {bandwidth / 1e6:.0f} GB/s.\n")
    print(
        "| Workload, at batch 32 | PyTorch, ms | poolviz, ms | Ratio | Share of copy bandwidth |\n|---|---|---|---|---|"
    )
    ratios = []
    for name, workload in (workloads.FIXED | workloads.drawn(0)).items():
        if "n_rois" in workload and not importlib.util.find_spec("torchvision"):
            print(f"| {name} | needs torchvision | | | |")
            continue
        x = cupy.asarray(np.random.default_rng(0).standard_normal((BATCH, *workload["shape"][1:]), np.float32))
        own, theirs = calls(workload, x)
        results = as_tuple(own())
        for ours, other in zip(results, as_tuple(theirs()), strict=True):
            np.testing.assert_allclose(ours.get(), other.cpu().numpy(), 1e-4, 1e-5, err_msg=name)
        ours, other = milliseconds(own), milliseconds(theirs)
        moved = x.nbytes + sum(result.nbytes for result in results)
        share = "" if "n_rois" in workload or "backward" in workload["op"] else f"{moved / ours / bandwidth:.0%}"
        ratios.append(other / ours)
        print(f"| {name} | {other:.3g} | {ours:.3g} | {ratios[-1]:.2f} | {share} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}.")


if __name__ == "__main__":
    main()
