"""How long the public functions and commands take. Run with `make bench-calls`."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import poolviz

GIF = Path(tempfile.gettempdir(), "poolviz-benchmark.gif")
STEM = {"kernel": 3, "stride": 2, "padding": 1}
IMAGE = np.random.default_rng(0).random((1, 3, 224, 224), np.float32)


def command(line):
    return lambda: subprocess.run([sys.executable, "-m", "poolviz", *line.split()], check=True, capture_output=True)


CALLS = {
    "`compare`, 224 × 224, all frameworks and lowerings, with causes": lambda: str(
        poolviz.compare(IMAGE.shape, "avg", **STEM, lowerings=True)
    ),
    "The same, on a 1 × 3 × 224 × 224 input": lambda: str(poolviz.compare(IMAGE, "avg", **STEM, lowerings=True)),
    "A GIF of 12 windows": lambda: poolviz.show(IMAGE[0, 0, :6, :8], "avg", **STEM).export("gif"),
    "The same through `poolviz draw`": command(f"draw 6x8 avg --kernel 3 --stride 2 --padding 1 --force -o {GIF}"),
    "`poolviz --help`": command("--help"),
    "`poolviz explain`": command("explain 224x224 max --kernel 3"),
    "`poolviz compare`": command("compare 224x224 max --kernel 3"),
}


def median_seconds(call, rounds=9):
    call()
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)


if __name__ == "__main__":
    print("| Call | ms |\n|---|---|")
    for name, call in CALLS.items():
        print(f"| {name} | {1000 * median_seconds(call):.0f} |", flush=True)
