"""The GPU engine against PyTorch's CUDA pooling, on resident data. Run with `make gpu`."""

import argparse
import itertools
import statistics
import sys
import timeit
from functools import partial
from unittest import mock

import cupy
import numpy as np
import torch
import torch.nn.functional as F
from torchvision import ops

import poolviz
from benchmarks import workloads
from benchmarks.workloads import STEM, as_tuple
from poolviz.engines.cuda import device, kernels

CALLS = 20
PAST_THE_CACHE = 2**28  # bytes of inputs that the calls take in turn
LARGE = 2**26  # bytes, past which a launch's own microseconds no longer hide the bandwidth
VARIANTS = {
    f"{name}, {variant}": workload | change
    for variant, change in [
        ("channels last", {"format": torch.channels_last}),
        ("float16", {"dtype": torch.float16}),
        ("bfloat16, channels last", {"dtype": torch.bfloat16, "format": torch.channels_last}),
    ]
    for name, workload in workloads.FIXED.items()
    if name.startswith(("max 3 s2 p1", "avg 3 ", "max 13", "global", "adaptive"))
}


def milliseconds(calls):
    """The median over five batches of calls, by CUDA events, so the longer of Python's time and the GPU's."""
    times, start, stop = [], cupy.cuda.Event(), cupy.cuda.Event()
    for _ in range(6):
        start.record()
        for call in itertools.islice(itertools.cycle(calls), CALLS):
            call()
        stop.record()
        stop.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, stop) / CALLS)
    return statistics.median(times[1:])


def calls(workload, t):
    """poolviz's and PyTorch's, each with no arguments."""
    op, layer, x = workload["op"], workloads.keywords(workload), cupy.from_dlpack(t)
    if "n_rois" in workload:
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


def inputs(workload):
    """Enough random ones that none is still in the cache when its turn comes."""
    shape, dtype = (workloads.GPU_BATCH, *workload["shape"][1:]), workload.get("dtype", torch.float32)
    count = min(-(-PAST_THE_CACHE // (int(np.prod(shape)) * dtype.itemsize)), CALLS)
    memory_format = workload.get("format", torch.contiguous_format)
    return [
        torch.randn(shape, device="cuda", dtype=dtype).contiguous(memory_format=memory_format) for _ in range(count)
    ]


def checked_bytes(workload, t, own, theirs):
    """Compare the answers, and return the least that must be read and written."""
    results, tolerance = as_tuple(own()), 1e-5 if t.dtype == torch.float32 else 1e-2
    for ours, other in zip(results, as_tuple(theirs()), strict=True):
        torch.testing.assert_close(torch.from_dlpack(ours), other, rtol=tolerance, atol=tolerance)
    if "backward" in workload["op"]:
        return t.nbytes + sum(each.nbytes for each in (own.args[1], own.keywords["indices"]) if each is not None)
    return t.nbytes + sum(result.nbytes for result in results)


def table(title, rows, bandwidth):
    """Print it, and return each row's ratio, and the shares of those that are large and have no overlap."""
    print(f"\n| {title} | PyTorch, µs | poolviz, µs | Ratio | Share of copy bandwidth |\n|---|---|---|---|---|")
    ratios, shares = [], []
    for name, workload in rows.items():
        tensors = inputs(workload)
        own, theirs = zip(*(calls(workload, t) for t in tensors), strict=True)
        moved = checked_bytes(workload, tensors[0], own[0], theirs[0])
        ours, other = milliseconds(own), milliseconds(theirs)
        ratios.append(other / ours)
        share = "" if "n_rois" in workload else f"{moved / ours / bandwidth:.0%}"
        is_tiled = workload["op"] == "global_avg" or workload.get("stride") in (None, workload.get("kernel"))
        if is_tiled and "output_size" not in workload and moved >= LARGE:
            shares.append(moved / ours / bandwidth)
        name = name.replace("×".join(map(str, workload["shape"])), "×".join(map(str, workload["shape"][1:])))
        print(f"| {name} | {other * 1e3:,.1f} | {ours * 1e3:,.1f} | {ratios[-1]:.2f} | {share} |", flush=True)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}.")
    return ratios, shares


def print_call_times():
    def microseconds(call):
        call()
        return f"{min(timeit.repeat(call, torch.cuda.synchronize, number=200, repeat=9)) / 200 * 1e6:.1f}"

    t = torch.randn(1, 4, 8, 8, device="cuda")
    pool = partial(poolviz.pool, op="max", kernel=3, stride=2, padding=1)
    x, rng = cupy.from_dlpack(t), np.random.default_rng(0)
    maps, boxes = cupy.ones((1, 4, 38, 50), np.float32), workloads.boxes({"n_rois": 300, "shape": (1, 4, 38, 50)}, rng)
    shifts = itertools.count()
    rows = {
        "PyTorch's own": partial(F.max_pool2d, t, 3, 2, 1),
        "A CuPy array": partial(pool, x),
        "A PyTorch tensor": partial(pool, t),
        "`pool_backward`": partial(poolviz.pool_backward, x, pool(x), **pool.keywords),
        "300 new boxes": lambda: poolviz.pool(
            maps, "roi", output_size=7, rois=boxes + np.float32([0, 0, 0, 0, next(shifts) / 64])
        ),
    }
    print("\n| One small call | µs |\n|---|---|")
    for name, call in rows.items():
        print(f"| {name} | {microseconds(call)} |")
    with (
        mock.patch.object(kernels, "compiled", lambda *key: lambda *arguments: None),
        mock.patch.object(device, "_made", {}),
    ):
        print(f"| A CuPy array, with the launch stubbed | {microseconds(partial(pool, x))} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="for the layers of real networks")
    seed = parser.parse_args().seed
    source = cupy.random.default_rng(0).random(2**28, np.float32)
    bandwidth = 2 * source.nbytes / milliseconds([partial(cupy.copyto, cupy.empty_like(source), source)])
    versions = f"PyTorch {torch.__version__}, CuPy {cupy.__version__}"
    print(f"{torch.cuda.get_device_name()}, {versions}: copies at {bandwidth / 1e6:.0f} GB/s.")
    fixed = {
        name: workload for name, workload in workloads.FIXED.items() if workload["shape"] != (16, *STEM["shape"][1:])
    }
    tables = [
        table(*each, bandwidth) for each in (("Workload", fixed), (f"Drawn by seed {seed}", workloads.drawn(seed)))
    ]
    ratios, shares = (list(itertools.chain(*each)) for each in zip(*tables, strict=True))
    table("Variant", VARIANTS, bandwidth)
    print_call_times()
    figures = {"Geometric mean": (statistics.geometric_mean(ratios), 2), "Least ratio": (min(ratios), 1)}
    figures["Least share of copy bandwidth, where large windows do not overlap"] = min(shares), 0.8
    print(
        "",
        *(f"{name}: {figure:.2f}, for a target of {target}." for name, (figure, target) in figures.items()),
        sep="\n",
    )
    sys.exit(any(figure < target for figure, target in figures.values()))


if __name__ == "__main__":
    main()
