"""The CPU engine against PyTorch, ONNX Runtime, OpenCV and OpenVINO. Run with `make bench`."""

import argparse
import functools
import statistics
import time
import tracemalloc

import numpy as np

import poolviz
from benchmarks import cold, peers, variants, workloads
from benchmarks.workloads import as_tuple
from poolviz.engines import staging
from poolviz.engines.simd.bandwidth import memory_floor
from poolviz.engines.threads import THREADS

PEERS = {"torch": "PyTorch", "ort": "ONNX Runtime", "opencv": "OpenCV", "openvino": "OpenVINO"}
ROUNDS = 2


def best_seconds(calls, budget=0.08):
    """The fastest call of each, taking turns. A pause lets the last one's threads stop spinning."""
    best = dict.fromkeys(calls, float("inf"))
    for _ in range(ROUNDS):
        for name, call in calls.items():
            if best[name] > 10 * min(best.values()) and best[name] != float("inf"):
                continue  # far from the fastest: once is enough
            time.sleep(0.06)
            count, deadline = 0, time.perf_counter() + budget
            while count < 2 or time.perf_counter() < deadline:
                start = time.perf_counter()
                call()
                best[name], count = min(best[name], time.perf_counter() - start), count + 1
    return best


def ms(seconds):
    return f"{1000 * seconds:.3g}" if seconds < 1 else f"{1000 * seconds:.0f}"


def time_workload(name, workload):
    arguments = peers.inputs(workload)
    calls = {"poolviz": workloads.own_call(workload, np.empty(workload["shape"], np.float32)), **peers.peers(workload)}
    own = calls["poolviz"](*arguments)
    for peer, call in calls.items():
        # Each library rounds PSROI's bins its own way, so only OpenCV, whose rule is run here, must match.
        if workload["op"] != "psroi" or peer == "opencv":
            share = peers.agree(workload, own, call(*arguments))
            assert share > (0.98 if workload["op"] == "roi" and peer == "openvino" else 0.999999), (name, peer, share)
    timed = {peer: functools.partial(call, *arguments) for peer, call in calls.items()}
    best = best_seconds(timed | {"floor": memory_floor(arguments, as_tuple(own))})
    fastest = {peer: min((t for way, t in best.items() if way.split("/")[0] == peer), default=None) for peer in PEERS}
    ratio = min(filter(None, fastest.values())) / best["poolviz"]
    cells = [ms(seconds) if seconds else "" for seconds in (*fastest.values(), best["floor"], best["poolviz"])]
    print(f"| {name} | {' | '.join(cells)} | {ratio:.2f} |", flush=True)
    return ratio


def time_set(chosen, unscored=()):
    print(f"| Workload | {' | '.join(PEERS.values())} | Floor | poolviz | Ratio |\n|{'---|' * 8}")
    ratios = [time_workload(*row) for row in chosen.items()]
    for row in dict(unscored).items():
        time_workload(*row)
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}.\n")


def time_variants():
    print("| Variant | PyTorch | poolviz | Ratio |\n|---|---|---|---|")
    for name, own, torch in variants.calls():
        for ours, theirs in zip(as_tuple(own()), as_tuple(torch()), strict=True):
            tolerance = 2e-3 if ours.dtype == np.float16 else 1e-4
            np.testing.assert_allclose(ours, theirs.detach().numpy(), tolerance, tolerance, err_msg=name)
        best = best_seconds({"poolviz": own, "torch": torch})
        print(
            f"| {name} | {ms(best['torch'])} | {ms(best['poolviz'])} | {best['torch'] / best['poolviz']:.2f} |",
            flush=True,
        )


def time_scaling():
    print(f"\n| Layer | ms at 16 M values | at 160 M | Ratio | The floor's | Extra memory ÷ input |\n{'|---' * 6}|")
    layers = {
        "max 3 s2 p1, one image": (lambda n: (n // 2000, 2000), {"op": "max", "kernel": 3, "stride": 2, "padding": 1}),
        "avg 101 s1, one image": (lambda n: (n // 2000, 2000), {"op": "avg", "kernel": 101, "stride": 1}),
        "max 4 s4, one signal": (lambda n: (n,), {"op": "max", "kernel": 4}),
        "L2 2 s2, planes": (lambda n: (1, n // 10_000, 100, 100), {"op": "lp", "kernel": 2}),
    }
    for name, (shape, layer) in layers.items():
        inputs = {n: np.random.default_rng(0).random(shape(n), np.float32) for n in (16_000_000, 160_000_000)}
        poolviz.pool(inputs[16_000_000], **layer)
        tracemalloc.start()
        extra = -poolviz.pool(inputs[160_000_000], **layer).nbytes + tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        calls = {n: functools.partial(poolviz.pool, x, **layer) for n, x in inputs.items()}
        small, large = best_seconds(calls).values()
        least, most = best_seconds({n: memory_floor([x], [calls[n]()]) for n, x in inputs.items()}).values()
        ratios = f"{large / small:.1f} | {most / least:.1f} | {extra / 640e6:.3f}"
        print(f"| {name} | {ms(small)} | {ms(large)} | {ratios} |", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.engine")
    parser.add_argument("parts", nargs="*", help="any of fixed, drawn, variants, scaling, cold (default: all)")
    parser.add_argument("--seed", type=int, default=0, help="for the drawn set")
    arguments = parser.parse_args()
    parts = {
        "fixed": lambda: time_set(workloads.FIXED, workloads.TINY),
        "drawn": lambda: time_set(workloads.drawn(arguments.seed)),
        "variants": time_variants,
        "scaling": time_scaling,
        "cold": lambda: cold.main(arguments.seed),
    }
    staging.MODE = "wait"  # all but the cold part, which starts processes of its own, time compiled kernels
    print(f"Least milliseconds, on {THREADS} threads.\n")
    for name in arguments.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
