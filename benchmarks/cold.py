"""First calls: whole scripts with nothing compiled, imports included. `make bench ARGS=cold` runs it."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import workloads

ROUNDS = 3
INPUT = "np.random.default_rng(0).random({}, np.float32)"
# Calls one layer until it has been fast for a while, and prints when that began.
REPEATED = """
import time
import numpy as np
import poolviz

x, layer = np.random.default_rng(0).random((1, 64, 112, 112), np.float32), {{"kernel": 3, "stride": 2, "padding": 1}}
y, start, calls = x[..., ::2, ::2].copy(), time.perf_counter(), []
first = {call}
while (now := time.perf_counter()) < start + 6:
    result = {call}
    calls.append((now - start, time.perf_counter() - now))
    assert np.array_equal(result.view(np.int32), first.view(np.int32))
when, took = np.array(calls).T
best = np.median(took[-200:])
is_fast = np.median(np.lib.stride_tricks.sliding_window_view(took, 9), axis=1) < 1.25 * best
print(1000 * np.median(took[:9]), 1000 * best, when[is_fast.argmax()], 1000 * took.max())
"""
SHAPES = """
import re
import numpy as np
import poolviz

for number in range(1000):
    x = np.ones((1, 4, 16 + number // 40, 16 + number % 40), np.float32)
    for _ in range({calls}):
        poolviz.pool(x, "max", kernel=3, stride=2)
    if number + 1 in (100, 500, 1000):
        # Linux's own peak, since `getrusage` would count the parent's.
        print(int(re.search(r"VmHWM:.*?([0-9]+)", open("/proc/self/status").read())[1]) / 1024)
"""


def run(*arguments, **environment):
    """The seconds that Python takes with these arguments and an empty cache, and the numbers that it prints."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "POOLVIZ_COMPILE": "background"} | environment
        start = time.perf_counter()
        done = subprocess.run([sys.executable, *arguments], env=environment, check=True, stdout=subprocess.PIPE)
        return time.perf_counter() - start, done.stdout.split()


def median_seconds(*commands):
    rounds = [[run(*command)[0] for command in commands] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def scripts(layers):
    """One that pools each layer once with poolviz, and one with PyTorch."""
    ours, theirs = ["import numpy as np, poolviz"], ["import numpy as np, torch, torch.nn.functional as F"]
    for layer in layers:
        x = INPUT.format(layer["shape"])
        ours.append(f"poolviz.pool({x}, **{workloads.keywords(layer)})")
        if layer["op"] == "global_avg":
            theirs.append(f"F.adaptive_avg_pool2d(torch.from_numpy({x}), 1)")
        else:
            window = f"{layer['kernel']}, {layer['stride']}, {layer['pad']}, ceil_mode={layer['ceil']}"
            theirs.append(f"F.{layer['op']}_pool2d(torch.from_numpy({x}), {window})")
    return ("-c", "\n".join(theirs)), ("-c", "\n".join(ours))


def time_scripts(seed):
    print("| From cold, s | PyTorch | poolviz | Ratio |\n|---|---|---|---|")
    for name, count in (("Imports alone", 0), ("One layer", 1), ("Twelve layers", 12), ("Thirty-six layers", 36)):
        theirs, ours = median_seconds(*scripts(workloads.drawn(seed, count).values()))
        print(f"| {name} | {theirs:.2f} | {ours:.2f} | {theirs / ours:.1f} |", flush=True)


def time_commands():
    print("\n| From cold, 1×64×112×112 | s |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        x, y, picture = (str(Path(folder, name)) for name in ("x.npy", "y.npy", "x.png"))
        np.save(x, np.random.default_rng(0).random((1, 64, 112, 112), np.float32))
        layer = "avg", "--kernel", "3", "--stride", "2", "--padding", "1", "--force", "-o"
        for command in (("run", x, *layer, y), ("diagnose", x, y), ("draw", x, *layer, picture)):
            print(f"| `poolviz {command[0]}` | {median_seconds(('-m', 'poolviz', *command))[0]:.2f} |", flush=True)


def time_repeats():
    print("\n| Called again and again | At first, ms | In the end, ms | Full speed after, s | Slowest call, ms |")
    print("|---|---|---|---|---|")
    calls = {
        "max 3 s2 p1, 1×64×112×112": "poolviz.pool(x, 'max', **layer)",
        "the same as avg": "poolviz.pool(x, 'avg', **layer)",
        "the same as avg, backward": "poolviz.pool_backward(x, y, 'avg', **layer)",
    }
    for name, call in calls.items():
        figures = run("-c", REPEATED.format(call=call))[1]
        print(f"| {name} | {' | '.join(f'{float(each):.3g}' for each in figures)} |", flush=True)


def measure_memory():
    print("\n| Peak memory, MB | After 100 shapes | 500 | 1,000 |\n|---|---|---|---|")
    for name, calls, mode in (("Each called 50 times", 50, "background"), ("Each one compiled", 1, "wait")):
        figures = run("-c", SHAPES.format(calls=calls), POOLVIZ_COMPILE=mode)[1]
        print(f"| {name} | {' | '.join(f'{float(each):.0f}' for each in figures)} |", flush=True)


def main(seed=0):
    time_scripts(seed)
    time_commands()
    time_repeats()
    measure_memory()


if __name__ == "__main__":
    main()
