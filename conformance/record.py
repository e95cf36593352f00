"""Saves code that the real frameworks have run, with their answers, for `make test` to hold poolviz against."""

import gzip
import json
import random
from pathlib import Path

import numpy as np
from onnx import printer

from conformance import back_ends, generators, gradients, importers, ports, tflite_models
from conformance.running import real_answers
from poolviz.analysis.port.port import TARGETS
from poolviz.frameworks.native import GENERATORS

FOLDER = Path(__file__).parents[1] / "tests" / "recorded"
# Checks that change a generator's code, each with the module that does so.
VARIANTS = dict.fromkeys(back_ends.BACK_ENDS, back_ends) | dict.fromkeys(gradients.GRADIENTS, gradients)
MOST_VALUES = 150  # keeps the files small


def _packed(array):
    return {"shape": np.shape(array), "values": np.ravel(array).tolist()}


def _rows(python, jobs):
    """Each of (input, case, code) in the format of `tests/recorded`."""
    jobs = [job for job in jobs if job[0].size <= MOST_VALUES]
    answers = real_answers(python, [{"code": code, "x": x.tolist(), "dtype": x.dtype.name} for x, _, code in jobs])
    for (x, case, code), real in zip(jobs, answers, strict=True):
        results = dict(zip(("output", "indices"), map(_packed, real.get("arrays", [])), strict=False))
        packed = _packed(x) | ({} if x.dtype == np.float32 else {"dtype": x.dtype.name})
        yield {"case": case, "x": packed, "code": code} | (results or {"refused": True})


def _save(name, rows):
    text = "".join(json.dumps(row, separators=",:") + "\n" for row in rows)
    (FOLDER / f"{name}.jsonl.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{name}: {len(text.splitlines())} recorded", flush=True)


def record_ports(pythons, targets, count):
    cases = [(x, case) for x, case in ports.layers(count, seed=0) if x.size <= MOST_VALUES]
    for target in filter(pythons.get, targets):
        jobs, _ = ports.jobs_for(target, cases, random.Random(0))
        # A few of each recipe, since most ports are a plain pool.
        kinds = {}
        for x, case, port, _ in jobs:
            if x.shape == port.source.layout.shape:
                kind = tuple(step.partition(" by ")[0] for step in port.steps), len(port.source.axes)
                kinds.setdefault(kind, []).append((x, case | {"avoid": port.avoided}, port.code))
        _save(
            f"ports/{target}",
            _rows(pythons[target], [job for each in kinds.values() for job in each[: max(3, 50 // len(kinds))]]),
        )


def record_importers(pythons):
    for target in importers.READERS:
        models = [(x, model) for x, model, _ in importers.jobs_for(target, 500, seed=0)]
        jobs = [(x, {"model": printer.to_text(model)}, importers.code_for(target, model)) for x, model in models]
        _save(f"importers/{target}", (row | {"code": None} for row in _rows(pythons[target], jobs)))


def record_tflite(pythons):
    files = tflite_models.converted(pythons["tensorflow"], 30, seed=0)
    files = [each for each in files if tflite_models.audited("litert", each[1], each[0]) is not None]
    for target in ("litert", *tflite_models.READERS):
        pairs = zip(files, tflite_models.answers_of(pythons, target, files), strict=True)
        rows = (
            {"case": {"model": m.hex()}, "x": _packed(x), "output": _packed(real["arrays"][0])}
            for (x, m, _), real in pairs
        )
        _save(f"importers/tflite-{target}", rows)
    (FOLDER / "importers" / "network.tflite").write_bytes(tflite_models.network(pythons["tensorflow"]))


def record(pythons, names, arguments):
    for name in filter(VARIANTS.get, names):
        jobs, _ = VARIANTS[name].jobs_for(name, 250, seed=0)
        _save(f"variants/{name.replace('/', '-')}", _rows(pythons[name], [job[:3] for job in jobs]))
    for name in filter(GENERATORS.get, names):
        jobs, _ = generators.jobs_for(name, 700 if name == "opencv5" else 250, seed=0)
        _save(f"code/{name}", _rows(pythons[name], [job[:3] for job in jobs]))
    if "ports" in names:
        record_ports(pythons, arguments.to or TARGETS, arguments.ports)
    if "importers" in names:
        record_importers(pythons)
    if "tflite" in names:
        record_tflite(pythons)
    return 0
