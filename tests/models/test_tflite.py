"""The files here were written by TensorFlow's converter, and the answers are the real runtimes'."""

import contextlib
import random

import pytest

import poolviz
from conformance.judging import fault
from conformance.tflite_models import READERS, audited
from poolviz.models.audit import audit_model, open_any_model
from tests.recordings import FOLDER, real_answer, rows, unpack

NETWORK = FOLDER / "importers" / "network.tflite"


@pytest.mark.parametrize("target", ["litert", *READERS])
def test_audit_says_what_the_runtime_gave(target):
    recorded = rows(f"importers/tflite-{target}")
    assert len(recorded) > 20
    for row in recorded:
        x = unpack(row["x"])
        assert not fault(x, audited(target, bytes.fromhex(row["case"]["model"]), x), real_answer(row))


def test_a_network():
    audit = poolviz.audit(NETWORK)
    padded, average, volume = audit
    assert (padded.input_shape, padded.output_shape) == (("?", 10, 9, 2), ("?", 4, 4, 2))
    assert padded.pad.widths[2:] == ((1, 1), (0, 1)) and "zeros compete" in padded.notes[0]
    assert poolviz.explain((1, 4, 4, 2), **average.options).output_shape == (1, 4, 4, 2)
    assert [average.findings[name].verdict for name in ("litert", "opencv", "openvino")] == ["same", "values", "same"]
    assert "MaxPool3D is not one of LiteRT's own" in volume.unchecked
    assert audit.verdict.startswith("Some runtime departs from LiteRT in 1 of 3") and not audit.is_clean
    with pytest.raises(poolviz.PoolingError, match="repair writes ONNX"):
        poolviz.repair(NETWORK, targets=["opencv"])


def test_a_damaged_file_gives_a_plain_error():
    rng, whole = random.Random(0), NETWORK.read_bytes()
    with pytest.raises(poolviz.PoolingError, match="damaged or cut off"):
        open_any_model(whole[:200])
    for _ in range(150):
        content = bytearray(whole)
        for _ in range(5):
            content[rng.randrange(8, len(content))] = rng.randrange(256)
        with contextlib.suppress(poolviz.PoolingError):
            str(audit_model(open_any_model(bytes(content)), {}))
