"""Ports of random window layers, run in the real targets."""

import random
from contextlib import suppress
from dataclasses import replace

import numpy as np

import poolviz
from conformance.cases import draw_case, squared
from conformance.judging import fault
from conformance.running import real_answers
from poolviz.analysis.port.avoiding import AVOIDABLE
from poolviz.analysis.port.port import TARGETS

SOURCES = ("pytorch", "tensorflow", "onnxruntime", "opencv", "caffe", "openvino", "mnn", "textbook")
SOURCES += ("litert", "ncnn", "flax", "paddle", "darknet")
MAIN_TARGETS = TARGETS[:4]  # these may decline one layer in ten


def layers(count, seed):
    """Finite inputs, and layers that their framework runs, from each framework in turn."""
    rng, found = random.Random(f"{seed} ports"), []
    while len(found) < count:
        x, case = draw_case(rng)
        case = {name: value for name, value in case.items() if name != "return_indices"}
        source = SOURCES[len(found) % len(SOURCES)]
        case = (squared(rng, case) if source == "darknet" else case) | {"framework": source}
        try:
            if "rois" not in case and poolviz.pool(x := _finite(rng, x.shape, case), **case).size:
                found.append((x, case))
        except poolviz.PoolingError:
            continue
    return found


def _finite(rng, shape, case):
    x = np.random.default_rng(rng.getrandbits(32)).integers(-9, rng.choice([10, 0]), shape).astype(np.float32)
    return x + 9.25 * (case["op"] == "lp") * (rng.random() < 0.7)  # or most roots are of a negative sum


def jobs_for(target, cases, rng):
    """Each port also runs on another batch and channels, and at another size if it claims every size."""
    jobs, declined = [], 0
    for x, case in cases:
        try:
            port = poolviz.port(x.shape, **case, to=target)
        except poolviz.PoolingError:
            declined += 1
            continue
        if rng.random() < 0.3:
            with suppress(poolviz.PoolingError):
                port = poolviz.port(x.shape, **case, to=target, avoid=rng.sample(list(AVOIDABLE), 3))
        jobs.append((x, case, port, poolviz.pool(x, **case)))
        layout = replace(port.source.layout, batch=3, channels=rng.choice([2, 16]), outer_axes=2)
        if port.every_size:
            sizes = tuple(max(axis.span, axis.count) + rng.randint(0, 12) for axis in port.source.axes)
            layout = replace(layout, spatial=sizes)
        other = _finite(rng, layout.shape, case)
        with suppress(poolviz.PoolingError):
            jobs.append((other, case, port, poolviz.pool(other, **case)))
    return jobs, declined


def check(pythons, arguments):
    cases, faults = layers(arguments.ports, arguments.seed), 0
    for target in arguments.to or TARGETS:
        if python := pythons[target]:
            jobs, declined = jobs_for(target, cases, random.Random(arguments.seed))
            answers = real_answers(python, [{"code": port.code, "x": x.tolist()} for x, _, port, _ in jobs])
            lines = [
                f"  {x.shape} {case} {port.steps}: {why}"
                for (x, case, port, expected), real in zip(jobs, answers, strict=True)
                if (why := fault(x, expected, real))
            ]
            summary = f"{len(cases) - declined} ported, {declined} declined, {len(lines)} wrong in {len(jobs)} runs"
            print(f"port to {target}: {summary}", *lines[: arguments.show], sep="\n", flush=True)
            faults += len(lines) + (target in MAIN_TARGETS and declined > len(cases) / 10)
    return faults
