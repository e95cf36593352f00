"""What the real frameworks returned. `recorded/README.md` gives the format and versions."""

import gzip
import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "recorded"


def unpack(packed):
    return np.array(packed["values"], np.float32).reshape(packed["shape"])


def rows(name):
    with gzip.open(FOLDER / f"{name}.jsonl.gz", "rt") as file:
        return [json.loads(line) for line in file]
