"""What `audit` says of a .tflite file, against the runtimes reading files that TensorFlow's converter wrote."""

import random

import numpy as np

from conformance.judging import fault
from conformance.running import real_answers
from poolviz.engines.forward import run
from poolviz.engines.tuning import GENERAL
from poolviz.models.audit import audit_model, open_any_model

_WRITER = """import numpy as np, signal, tensorflow as tf
def pool(x):
    signal.alarm(0)  # the converter is slow
    layer = tf.function(lambda x: tf.nn.{op}_pool2d(x, {kernel}, {stride}, {padding!r}))
    function = layer.get_concrete_function(tf.TensorSpec(x.shape))
    model = tf.lite.TFLiteConverter.from_concrete_functions([function], layer).convert()
    return np.frombuffer(model, np.uint8), layer(x)"""
_NETWORK = """import numpy as np, signal, tensorflow as tf
@tf.function
def network(x):
    x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [0, 1], [0, 0]]), 3, 2, 'VALID')
    return tf.nn.max_pool3d(tf.nn.avg_pool2d(x, 3, 1, 'SAME')[..., None], 2, 2, 'VALID')
def pool(x):
    signal.alarm(0)
    function = network.get_concrete_function(tf.TensorSpec([None, 8, 8, 2]))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], network)
    converter.allow_custom_ops = True
    return np.frombuffer(converter.convert(), np.uint8)"""
READERS = {
    "opencv": """import cv2
def pool(x):
    net = cv2.dnn.readNetFromTFLite(np.frombuffer(MODEL, np.uint8))
    net.setInput(cv2.Mat(np.moveaxis(x, 3, 1).copy(), wrap_channels=False))
    return np.moveaxis(net.forward(), 1, 3)""",
    "openvino": """import openvino, tempfile
def pool(x):
    with tempfile.NamedTemporaryFile(suffix='.tflite', buffering=0) as file:
        file.write(MODEL)
        return openvino.compile_model(file.name, 'CPU', {'INFERENCE_PRECISION_HINT': 'f32'})(x)[0]""",
}
READERS["opencv5"] = READERS["opencv"]


def converted(python, count, seed):
    """An input, a .tflite file and TensorFlow's own answer."""
    rng, jobs = random.Random(f"{seed} tflite"), []
    for _ in range(count):
        size = [rng.randint(2, 9) for _ in "hw"]
        layer = {"op": rng.choice(["max", "avg"]), "padding": rng.choice(["SAME", "SAME", "VALID"])}
        layer |= {"kernel": [rng.randint(1, min(n, 4)) for n in size], "stride": [rng.randint(1, 4) for _ in size]}
        x = np.random.default_rng(rng.getrandbits(32)).integers(-9, 10, (1, *size, rng.choice([1, 3]))).astype("f")
        jobs.append((x, _WRITER.format(**layer)))
    answers = real_answers(python, [{"code": code, "x": x.tolist()} for x, code in jobs])
    return [
        (x, bytes(real["arrays"][0]), {"arrays": real["arrays"][1:]})
        for (x, _), real in zip(jobs, answers, strict=True)
    ]


def network(python):
    """A file with a padding layer, an open batch and a custom operator."""
    return bytes(real_answers(python, [{"code": _NETWORK, "x": []}])[0]["arrays"][0])


def audited(target, content, x):
    """What `audit` says that the runtime gives, or None if the converter found the pool idle and left it out."""
    nodes = audit_model(open_any_model(content), {}, [target])
    return run(nodes[0].findings[target].plan, x, tuning=GENERAL).output if nodes else None


def answers_of(pythons, target, files):
    if target not in READERS:
        return [real for _, _, real in files]
    jobs = [{"code": f"import numpy as np\nMODEL = {m!r}\n{READERS[target]}", "x": x.tolist()} for x, m, _ in files]
    return real_answers(pythons[target], jobs)


def check(pythons, arguments):
    files, faults = converted(pythons["tensorflow"], arguments.cases // 25, arguments.seed), 0
    for target in ("litert", *READERS):
        lines = [
            f"  {audit_model(open_any_model(content), {}, [target])[0].description} on {x.shape}: {why}"
            for (x, content, _), real in zip(files, answers_of(pythons, target, files), strict=True)
            if (expected := audited(target, content, x)) is not None and (why := fault(x, expected, real))
        ]
        print(
            f".tflite in {target}: {len(lines)} wrong in {len(files)}", *lines[: arguments.show], sep="\n", flush=True
        )
        faults += len(lines)
    return faults
