"""One-node models that a real runtime gets wrong, repaired and run there again."""

import random

import numpy as np
import onnx

import poolviz
from conformance import importers
from conformance.running import real_answers
from poolviz.engines.forward import run
from poolviz.engines.tuning import GENERAL
from poolviz.models.audit import audit_model
from poolviz.models.onnx_file import open_model
from poolviz.models.repair import repair_model

HELD_TO_THE_FIGURE = ("opencv", "openvino")
LEAST_MENDED = 0.95


def specified(model, x):
    """What the specification gives, or None where it gives nothing."""
    dims = {"x": x.shape}
    plan = audit_model(open_model(model.SerializeToString()), dims, ["onnx"])[0].plan
    return None if plan is None or plan.unknown else run(plan, x, tuning=GENERAL).output


def repaired(model, targets):
    content = model.SerializeToString()
    try:
        repair = repair_model(open_model(content), content, targets, {})
    except poolviz.PoolingError as error:
        return error
    return onnx.load_from_string(repair.to_bytes())


def _as_float16(rng, model):
    for value in (model.graph.input[0], model.graph.output[0]):
        value.type.tensor_type.elem_type = onnx.TensorProto.FLOAT16


def fixed_models(count, seed):
    """An input, a model and its answer."""
    rng, found = random.Random(f"{seed} repair"), []
    while len(found) < count:
        x, model = importers.draw_model(rng)
        if rng.random() < 0.15:
            rng.choice([_as_float16, importers.in_function, importers.of_another_opset])(rng, model)
        if (expected := specified(model, x)) is not None:
            found.append((x, model, expected))
    return found


def open_models(count, seed):
    """The same with sizes left open, each with an input of another size, from the kernel's up."""
    rng, found = random.Random(seed), []
    for x, model, _ in fixed_models(count, f"{seed} open"):
        axes = audit_model(open_model(model.SerializeToString()), {}, ["onnx"])[0].plan.axes
        shape, dims = list(x.shape), model.graph.input[0].type.tensor_type.shape.dim
        for number in rng.choice([(), (0,), (0,), (0, 1)]):
            dims[number].dim_param = f"size{number}"
        for number, axis in enumerate(axes, 2):
            if rng.random() < 0.7:
                dims[number].dim_param = f"size{number}"
                shape[number] = axis.span + rng.randint(0, 9)
        x = np.random.default_rng(rng.getrandbits(32)).integers(-9, 10, shape).astype(np.float32)
        if (expected := specified(model, x)) is not None:
            found.append((x, model, expected))
    return found


def _faults(pythons, target, jobs):
    answers = real_answers(
        pythons[target], [{"code": importers.code_for(target, m), "x": x.tolist()} for x, m, _ in jobs]
    )
    return [importers.fault_in(m, x, expected, real) for (x, m, expected), real in zip(jobs, answers, strict=True)]


def _check(pythons, target, jobs, title, show):
    """Return how many models the runtime gets wrong, how many of those are mended, and how many repairs are wrong."""
    before = _faults(pythons, target, jobs)
    results = [repaired(model, [target]) for _, model, _ in jobs]
    changed = [i for i, new in enumerate(results) if not isinstance(new, Exception) and new != jobs[i][1]]
    after = dict(enumerate(before)) | dict(
        zip(changed, _faults(pythons, target, [(jobs[i][0], results[i], jobs[i][2]) for i in changed]), strict=True)
    )
    wrong = [i for i, new in enumerate(results) if not isinstance(new, Exception) and after[i]]
    refused = [i for i, new in enumerate(results) if isinstance(new, Exception) and before[i]]
    faulty = sum(map(bool, before))
    mended = sum(bool(before[i]) and not after[i] for i in changed)
    lines = [f"  {jobs[i][0].shape} {importers.one_line(results[i])}: {after[i]}" for i in wrong]
    lines += [f"  refused {importers.one_line(jobs[i][1])}: {results[i]}" for i in refused if title == "fixed"]
    summary = f"{faulty} of {len(jobs)} were wrong; {mended} mended, {len(refused)} refused, {len(wrong)} repairs wrong"
    print(f"repair for {target}, {title} sizes: {summary}", *lines[:show], sep="\n", flush=True)
    return faulty, mended, len(wrong)


def check(pythons, arguments):
    fixed, opened = (
        fixed_models(arguments.cases // 4, arguments.seed),
        open_models(arguments.cases // 12, arguments.seed),
    )
    faults = 0
    for target in importers.READERS:
        faulty, mended, wrong = _check(pythons, target, fixed, "fixed", arguments.show)
        faults += wrong + (target in HELD_TO_THE_FIGURE and mended < LEAST_MENDED * faulty)
        faults += _check(pythons, target, opened, "open", arguments.show)[2]
    return faults
