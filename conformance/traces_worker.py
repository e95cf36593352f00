"""Holds pasted traces against live ones, and both against a real forward pass, in a framework's own environment.

python -m conformance.traces_worker FRAMEWORK NETWORKS SEED SHOW PACKAGES   exits with 1 if anything is wrong

PACKAGES is the folder of poolviz's own dependencies, for those that this environment lacks.
"""

import inspect
import random
import re
import sys
import traceback
import warnings
from collections import Counter
from importlib import import_module
from unittest.mock import patch

import numpy as np

import poolviz
from conformance import traces_networks

# The lines of torchvision's files that register models, look up weights, and import the helpers that are pasted in.
_DOWNLOADING = (
    r"(?m)^(@register_model.*|@handle_legacy_interface(.*\)|\((\n .*)*\n\))|.*_Weights\.verify.*"
    r"|from \.(\.ops\.misc|_utils) .*)$"
)


def refusal(function, *values, **named):
    """The message of the error that a call must raise."""
    try:
        found = function(*values, **named)
    except poolviz.PoolingError as error:
        return str(error)
    raise AssertionError(f"It was not refused: {found}")


def _facts(trace):
    """What both tracers must agree on. They may name and divide other layers in their own ways."""
    windows = [
        (layer.kind, layer.input_shape, layer.output_shape, layer.dropped, layer.receptive_field, _rule(layer))
        for layer in trace.layers
        if layer.plan
    ]
    return {"output": trace.output_shapes, "windows": windows, "fix": trace.problem and trace.problem.fix}


def _rule(layer):
    """The same pool may be spelt with or without its defaults, so it is told by its numbers on a small input."""
    if not layer.pool:
        return None
    plan, layout = layer.plan, layer.plan.layout
    return layer.pool.op, layout.channels_last, [(axis.count, axis.stop(0), axis.span) for axis in plan.axes]


def _traced(model, shape):
    try:
        return poolviz.trace(model, shape)
    except poolviz.PoolingError as error:
        return error


def verdict(text, model, shape, real):
    """A word for how the traces compare, and the details. `real` is the true output shape, or None if it fails."""
    live, pasted = _traced(model, shape), _traced(text, shape)
    if isinstance(live, Exception):
        is_shared = isinstance(pasted, Exception) and "disagrees" not in str(live)
        return "not followed" if is_shared else "wrong", f"the live trace stops: {live}"
    if live.output_shape != real:
        return "wrong", f"the model gives {real}, and its live trace {live.problem or live.output_shape}"
    if isinstance(pasted, Exception):
        return "not followed", str(pasted)
    ours, theirs = _facts(pasted), _facts(live)
    for name in ours:
        if ours[name] != theirs[name]:
            pair = ours[name], theirs[name]
            pair = (
                next((two for two in zip(*pair, strict=False) if two[0] != two[1]), pair) if name == "windows" else pair
            )
            return "wrong", f"{name}: pasted {pair[0]}, live {pair[1]}. {pasted.problem or ''}"
    # Pasted text has a Sequential's layers on the lines that make them, which a live model does not keep.
    line = pasted.problem and pasted.problem.failing_line
    if line and "Sequential" not in text.split("\n")[line - 1] and live.problem.failing_line not in (None, line):
        return "wrong", f"pasted fails on line {line}, live on {live.problem.failing_line}"
    return "agree and run" if real else "agree and fail", ""


def _real_shape(model, x):
    try:
        return tuple(model(x).shape)
    except Exception:
        return None


def random_networks(framework, count, seed):
    rng = random.Random(f"{seed} traces")
    for _ in range(count):
        text, shape = getattr(traces_networks, framework)(rng)
        code, scopes = compile(text, "<paste>", "exec"), ({"__name__": "paste"}, {"__name__": "paste"})
        for scope in scopes:  # one to trace, and one to run
            exec(code, scope)
        model, x = scopes[1]["model"], np.zeros(shape, "float32")
        if framework == "pytorch":
            model, x = model.eval(), sys.modules["torch"].from_numpy(x)
        else:  # as fit and predict run it: called eagerly, a pool that is too large may give an empty map
            model = sys.modules["tensorflow"].function(model, autograph=False)
        yield f"{shape}\n{text}", verdict(text, scopes[0]["model"], shape, _real_shape(model, x))


def torchvision_models():
    """Each classification model, with its source file, the helpers that it imports, and a call as the paste."""
    import torch
    from torchvision import models, ops

    helpers = [ops.misc, models._utils._make_divisible, models._utils._ovewrite_named_param]

    for name in models.list_models(models):
        builder, shape = models.get_model_builder(name), (1, 3, 299, 299) if "inception" in name else (1, 3, 224, 224)
        settings = {"init_weights": False} if name in ("googlenet", "inception_v3") else {}
        # RegNet works out its widths with tensors, so it needs their values.
        with torch.device("cpu" if "regnet" in name else "meta"), patch.object(torch.nn.init, "normal_"):
            model = builder(**settings).eval()
        source = re.sub(_DOWNLOADING, "", inspect.getsource(sys.modules[builder.__module__]))
        source = source.replace("from ..ops", "from torchvision.ops").replace("SElayer", "SqueezeExcitation")
        text = "\n".join([*map(inspect.getsource, helpers), source, f"model = {name}(**{settings})"])
        yield name, verdict(text, model, shape, (1, 1000))


def checks(framework):
    for name, check in vars(import_module(f"conformance.traces_{framework}_checks")).copy().items():
        if name.startswith("check_"):
            try:
                check()
                yield name, ("pass", "")
            except Exception:
                yield name, ("wrong", traceback.format_exc(-4))


def main(framework, count, seed, show):
    warnings.simplefilter("ignore")
    import_module("poolviz.models.trace.text").SEARCH_SECONDS = 5  # as long as a live trace looks for a fix
    parts = {"checks of live tracing": checks(framework), "random networks": random_networks(framework, count, seed)}
    parts |= {"torchvision's models": torchvision_models()} if framework == "pytorch" else {}
    faults = 0
    for title, part in parts.items():
        results = sorted(part, key=lambda result: len(result[0]))
        counts = Counter(word for _, (word, _) in results)
        print(f"traces, {framework}, {title}:", ", ".join(f"{n} {word}" for word, n in sorted(counts.items())))
        for shown in ("wrong", "not followed"):
            for case, why in [(case, why) for case, (word, why) in results if word == shown][:show]:
                print(f"  {shown}: {why}\n    " + case.replace("\n", "\n    "), flush=True)
        faults += counts["wrong"]
    return int(faults > 0)


if __name__ == "__main__":
    sys.path.append(sys.argv[5])
    sys.exit(main(sys.argv[1], *map(int, sys.argv[2:5])))
