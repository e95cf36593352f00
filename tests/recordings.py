"""What the real frameworks returned. `recorded/README.md` gives the format and versions."""

import gzip
import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "recorded"
STALE = "This code has not been run in its framework. Run: make conformance ARGS=--record"


def unpack(packed):
    return np.array(packed["values"], packed.get("dtype", "float32")).reshape(packed["shape"])


def rows(name):
    with gzip.open(FOLDER / f"{name}.jsonl.gz", "rt") as file:
        return [json.loads(line) for line in file]


def real_answer(row):
    """A row's answer as `conformance.judging.fault` takes it."""
    return {"arrays": [unpack(row[name]) for name in ("output", "indices") if name in row]}


def recorded_windows():
    """The input and output of every answered case that has windows."""
    every = (row for path in sorted(FOLDER.glob("*.gz")) for row in rows(path.name.partition(".")[0]))
    answered = (row for row in every if "kernel" in row["case"] and not row.get("refused") and row["output"]["values"])
    return [(unpack(row["x"]), unpack(row["output"])) for row in answered]
