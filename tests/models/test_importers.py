import onnx.parser
import pytest

from conformance.importers import READERS, audited, fault_in
from tests.recordings import real_answer, rows, unpack


@pytest.mark.parametrize("target", READERS)
def test_audit_says_what_the_runtime_gave(target):
    recorded = rows(f"importers/{target}")
    assert len(recorded) > 200
    for row in recorded:
        x, text = unpack(row["x"]), row["case"]["model"]
        expected = audited(target, model := onnx.parser.parse_model(text), x)
        assert expected is not None and not fault_in(model, x, expected, real_answer(row)), text
